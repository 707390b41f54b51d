/* Sixty-four ranks that take turns on two processors.
 * ranks: 64
 * floor: yes
 */
#include "test/bench/collectives.h"

static void duplicate(MPI_Comm *comm)
{
    MPI_Comm_dup(MPI_COMM_WORLD, comm);
}

static void create_half(MPI_Comm *comm)
{
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group half = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{bench_rank % 2, bench_size - 1, 2}}, &half);
    MPI_Comm_create_group(MPI_COMM_WORLD, half, 0, comm);
    MPI_Group_free(&half);
    MPI_Group_free(&world);
}

static void create_ring(MPI_Comm *comm)
{
    const int next = (bench_rank + 1) % bench_size;
    const int one = 1;
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &bench_rank, &one, &next, &one, MPI_INFO_NULL, false, comm);
}

/* A communicator is used once, so that work which its constructor puts off counts too. */
static void time_constructor(const char *name, void (*construct)(MPI_Comm *comm))
{
    for (bench_t bench = bench_start(1, "%s, allreduce, free", name); bench_next(&bench);) {
        MPI_Comm comm = MPI_COMM_NULL;
        int size = 0;
        int members = 1;
        construct(&comm);
        MPI_Comm_size(comm, &size);
        MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, comm);
        BENCH_REQUIRE(members == size);
        MPI_Comm_free(&comm);
    }
}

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
    time_constructor("Comm_dup", duplicate);
    time_constructor("Comm_create_group", create_half);
    time_constructor("Dist_graph_create", create_ring);
}
