/* Collectives of two ranks, each on its own processor.
 * hop: barrier
 * floor: cached streaming returning
 */
#include "test/bench/collective-variants.h"

void bench_group(void)
{
    if (sweep()) {
        return;
    }
    for (form_t form = BLOCKING; form < FORMS; form++) {
        time_collective(BARRIER, 0, form);
        time_collective(ALLREDUCE, 64, form);
        time_collective(ALLREDUCE, BENCH_MIB, form);
        time_collective(ALLTOALL, BENCH_KIB, form);
    }
    time_collective(ALLREDUCE, sizeof(double), BLOCKING);
    time_collective(ALLREDUCE, 4 * BENCH_KIB, BLOCKING);
    time_collective(REDUCE, 128 * BENCH_KIB, BLOCKING);
    time_collective(SCAN, 32, BLOCKING);
    time_collective(BCAST, BENCH_MIB, BLOCKING);
    time_collective(ALLGATHER, 64 * BENCH_KIB, BLOCKING);
    time_collective(NEIGHBOR_ALLTOALL, 512, BLOCKING);
    for (collective_t collective = BCAST; collective < COLLECTIVE_COUNT; collective++) {
        for (scale_t scale = SMALL; scale < SCALES; scale++) {
            time_at_scale(collective, scale);
        }
    }
    time_variants();
}
