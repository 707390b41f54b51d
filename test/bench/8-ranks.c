/* Eight ranks that take turns on two processors.
 * ranks: 8
 * floor: yes
 */
#include "test/bench/collective-variants.h"
#include "test/bench/crowd.h"

static void split(void)
{
    for (bench_t bench = bench_start(1, "Comm_split and free"); bench_next(&bench);) {
        MPI_Comm half = MPI_COMM_NULL;
        int rank = 0;
        MPI_Comm_split(MPI_COMM_WORLD, bench_rank % 2, 0, &half);
        MPI_Comm_rank(half, &rank);
        BENCH_REQUIRE(rank == bench_rank / 2);
        MPI_Comm_free(&half);
    }
}

void bench_group(void)
{
    if (sweep()) {
        return;
    }
    time_collective(BARRIER, 0, BLOCKING);
    for (form_t form = BLOCKING; form < FORMS; form++) {
        time_collective(ALLREDUCE, sizeof(double), form);
    }
    time_collective(ALLREDUCE, 256 * BENCH_KIB, BLOCKING);
    time_collective(ALLTOALL, BENCH_KIB, BLOCKING);
    for (collective_t collective = BCAST; collective < COLLECTIVE_COUNT; collective++) {
        if (collective != ALLREDUCE) {
            time_at_scale(collective, collective % SCALES);
        }
    }
    time_variants();
    crowd_messages();
    split();
}
