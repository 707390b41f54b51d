/* Sixty-four ranks that take turns on two processors.
 * ranks: 64
 */
#include "test/bench/collectives.h"

void bench_group(void)
{
    if (sweep()) {
        return;
    }
    time_collective(ALLREDUCE, sizeof(double), BLOCKING);
    time_collective(BARRIER, 0, NONBLOCKING);
    time_collective(BCAST, 64 * BENCH_KIB, BLOCKING);
    time_collective(GATHERV, 1001, BLOCKING);
    time_collective(ALLGATHER, 256, PERSISTENT);
    time_collective(ALLTOALLV, 105, BLOCKING);
    time_collective(ALLREDUCE, 128 * BENCH_KIB, BLOCKING);
    time_collective(NEIGHBOR_ALLTOALL, 5003, NONBLOCKING);
}
