/* Checks that a communicator has the right members, and that its messages reach them. */
#ifndef TEST_MPI_COMM_MEMBERS_H
#define TEST_MPI_COMM_MEMBERS_H

#include "test/check.h"

/* World ranks. */
typedef struct {
    int size;
    int ranks[CHECK_MAX_RANKS];
} members_t;

/* From `first` in steps of `stride`, as far as the world goes. */
static inline members_t members_from(int first, int stride)
{
    members_t members = {0};
    for (int rank = first; rank >= 0 && rank < check_size; rank += stride) {
        members.ranks[members.size++] = rank;
    }
    return members;
}

static inline MPI_Group members_group(members_t members)
{
    MPI_Group world;
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, members.size, members.ranks, &group);
    MPI_Group_free(&world);
    return group;
}

/* `peers` are the remote group of an intercommunicator, or the only group of another. */
static inline void check_peers(MPI_Comm comm, members_t peers)
{
    int is_inter = 0;
    int size = 0;
    int likeness = 0;
    MPI_Group actual;
    MPI_Group expected = members_group(peers);
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &size);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &actual);
    MPI_Group_compare(actual, expected, &likeness);
    CHECK_EQUAL(size, peers.size);
    CHECK_EQUAL(likeness, MPI_IDENT);
    MPI_Group_free(&actual);
    MPI_Group_free(&expected);

    int heard[CHECK_MAX_RANKS];
    MPI_Request sends[CHECK_MAX_RANKS];
    for (int peer = 0; peer < size; peer++) {
        MPI_Isend(&check_rank, 1, MPI_INT, peer, 0, comm, &sends[peer]);
    }
    for (int peer = 0; peer < size; peer++) {
        MPI_Recv(&heard[peer], 1, MPI_INT, peer, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(heard[peer], peers.ranks[peer]);
    }
    MPI_Waitall(size, sends, MPI_STATUSES_IGNORE);
    MPI_Allgather(&check_rank, 1, MPI_INT, heard, 1, MPI_INT, comm);
    CHECK_BYTES(heard, peers.ranks, (size_t)size * sizeof(int));
}

static inline void check_and_free(MPI_Comm comm, members_t peers)
{
    check_peers(comm, peers);
    MPI_Comm_free(&comm);
    CHECK_EQUAL(comm, MPI_COMM_NULL);
}

/* Makes a different number of communicators on each rank, so that the ranks' next contexts differ. */
static inline void skew_contexts(void)
{
    MPI_Group self = members_group((members_t){1, {check_rank}});
    for (int i = 0; i < check_rank % 3 * 2; i++) {
        MPI_Comm comm;
        MPI_Comm_create_group(MPI_COMM_WORLD, self, 0, &comm);
        MPI_Comm_free(&comm);
    }
    MPI_Group_free(&self);
}

#endif
