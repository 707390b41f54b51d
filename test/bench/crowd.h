/* Messages between ranks that take turns on processors. */
#ifndef TEST_BENCH_CROWD_H
#define TEST_BENCH_CROWD_H

#include "test/bench/bare.h"

static inline int ring_neighbour(int step)
{
    return (bench_rank + bench_size + step) % bench_size;
}

static inline void halo_by_mpi(const char *outgoing, char *incoming, size_t size, bool polls)
{
    MPI_Request requests[4];
    for (size_t side = 0; side < 2; side++) {
        const int step = side == 0 ? 1 : -1;
        MPI_Irecv(incoming + side * size, (int)size, MPI_BYTE, ring_neighbour(-step), (int)side, MPI_COMM_WORLD,
                  &requests[side]);
        MPI_Isend(outgoing + side * size, (int)size, MPI_BYTE, ring_neighbour(step), (int)side, MPI_COMM_WORLD,
                  &requests[2 + side]);
    }
    for (int done = !polls; !done;) {
        MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static inline void bare_exchange(const char *outgoing, char *incoming, size_t size)
{
    bare_copy_twice(incoming, outgoing, size, memcpy);
    bare_barrier();
}

/* Each rank of a ring trades a block with both of its neighbours. */
static inline void halo(size_t size, bool polls)
{
    char *outgoing = bench_allocate(2 * size);
    char *incoming = bench_allocate(2 * size);
    for (int is_floor = false; is_floor <= true; is_floor++) {
        for (bench_t bench = (is_floor ? bench_start_floor : bench_start)(1, "halo %s%s", bench_size_name(size),
                                                                          polls ? ", Testall" : "");
             bench_next(&bench);) {
            bench_write(&bench, outgoing, size, 2 * bench_rank);
            bench_write(&bench, outgoing + size, size, 2 * bench_rank + 1);
            if (is_floor) {
                bare_exchange(outgoing, incoming, 2 * size);
                continue;
            }
            halo_by_mpi(outgoing, incoming, size, polls);
            BENCH_REQUIRE(bench_holds(&bench, incoming, size, 2 * ring_neighbour(-1)) &&
                          bench_holds(&bench, incoming + size, size, 2 * ring_neighbour(1) + 1));
        }
    }
    free(outgoing);
    free(incoming);
}

/* Each rank of a ring passes a block on. */
static inline void ring(size_t size)
{
    char *outgoing = bench_allocate(size);
    char *incoming = bench_allocate(size);
    for (int is_floor = false; is_floor <= true; is_floor++) {
        for (bench_t bench = (is_floor ? bench_start_floor : bench_start)(1, "ring %s", bench_size_name(size));
             bench_next(&bench);) {
            bench_write(&bench, outgoing, size, bench_rank);
            if (is_floor) {
                bare_exchange(outgoing, incoming, size);
                continue;
            }
            MPI_Sendrecv(outgoing, (int)size, MPI_BYTE, ring_neighbour(1), 0, incoming, (int)size, MPI_BYTE,
                         ring_neighbour(-1), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            BENCH_REQUIRE(bench_holds(&bench, incoming, size, ring_neighbour(-1)));
        }
    }
    free(outgoing);
    free(incoming);
}

/* Rank 0 answers one question from each of the others, in whatever order they come. */
static inline void serve_workers(void)
{
    for (bench_t bench = bench_start(1, "master and workers"); bench_next(&bench);) {
        const int tag = (int)(bench.round % 2);
        uint64_t value = bench_stamp(&bench, bench_rank);
        for (int served = 1; bench_rank == 0 && served < bench_size; served++) {
            MPI_Status status;
            MPI_Recv(&value, 1, MPI_UINT64_T, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
            value++;
            MPI_Send(&value, 1, MPI_UINT64_T, status.MPI_SOURCE, tag, MPI_COMM_WORLD);
        }
        if (bench_rank != 0) {
            MPI_Sendrecv_replace(&value, 1, MPI_UINT64_T, 0, tag, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            BENCH_REQUIRE(value == bench_stamp(&bench, bench_rank) + 1);
        }
    }
    for (bench_t bench = bench_start_floor(1, "master and workers"); bench_next(&bench);) {
        bare_barrier();
    }
}

static inline void crowd_messages(void)
{
    ring(BENCH_KIB);
    ring(200000);
    halo(200, false);
    halo(200, true);
    halo(20000, false);
    halo(300000, false);
    serve_workers();
}

#endif
