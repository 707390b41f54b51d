/* Boards are taken late, for each level of the machine, within the pool's bound, and are given back.
 * ranks: 8
 * transports: shm
 * also: OSPREY_FLAT_RANKS=1 HWLOC_SYNTHETIC="package:2 l3:2 core:2 pu:1"
 * also: OSPREY_NODE_RANKS=4
 */
#include "test/check.h"

enum { POOL = 64, BOARD_AFTER = 8 };

/* One for each team that this rank is in, and that lies within a node. */
static int boards_per_communicator(void)
{
    if (getenv("OSPREY_FLAT_RANKS") != NULL) {
        /* The node, a package and a cache; and the leaders of the caches, and of the packages. */
        return 3 + (check_rank % 2 == 0) + (check_rank % 4 == 0);
    }
    return 1;
}

/* They are starts of `request`, if there is one. */
static int64_t boards_made_by(MPI_Comm comm, MPI_Request *request, int barriers)
{
    int provided = 0;
    int index = 0;
    int count = 0;
    unsigned long long made = 0;
    MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    CHECK_OK(MPI_T_pvar_get_index("boards_made", MPI_T_PVAR_CLASS_COUNTER, &index));
    CHECK_OK(MPI_T_pvar_session_create(&session));
    CHECK_OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    CHECK_OK(MPI_T_pvar_start(session, handle));
    for (int i = 0; i < barriers; i++) {
        if (request == NULL) {
            MPI_Barrier(comm);
        } else {
            MPI_Start(request);
            MPI_Wait(request, MPI_STATUS_IGNORE);
        }
    }
    CHECK_OK(MPI_T_pvar_read(session, handle, &made));
    CHECK_OK(MPI_T_pvar_session_free(&session));
    CHECK_OK(MPI_T_finalize());
    return (int64_t)made;
}

TEST(a_communicator_takes_boards_only_once_it_is_in_use)
{
    for (int i = 0; i < 2; i++) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        CHECK_EQUAL(boards_made_by(comm, NULL, BOARD_AFTER), 0);
        CHECK_EQUAL(boards_made_by(comm, NULL, 2), boards_per_communicator());
        MPI_Comm_free(&comm);
    }
}

TEST(a_persistent_request_takes_boards_only_once_it_is_in_use)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    CHECK_EQUAL(boards_made_by(MPI_COMM_NULL, &request, BOARD_AFTER), 0);
    CHECK_EQUAL(boards_made_by(MPI_COMM_NULL, &request, 100), boards_per_communicator());
    MPI_Request_free(&request);
}

TEST(one_sum_of_integers_takes_no_board)
{
    MPI_Comm comm = MPI_COMM_NULL;
    int sum = 1;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(boards_made_by(comm, NULL, BOARD_AFTER), boards_per_communicator());
    MPI_Comm_free(&comm);
}

TEST(a_communicator_beyond_the_pool_gets_boards_when_some_are_free)
{
    MPI_Comm comms[POOL + 1];
    int64_t made = 0;
    for (int i = 0; i <= POOL; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        made = boards_made_by(comms[i], NULL, BOARD_AFTER + 1);
    }
    CHECK_EQUAL(made, 0);
    for (int i = 0; i < POOL; i++) {
        MPI_Comm_free(&comms[i]);
    }
    CHECK_EQUAL(boards_made_by(comms[POOL], NULL, 100), boards_per_communicator());
    MPI_Comm_free(&comms[POOL]);
}

int main(void)
{
    check_need_ranks(2);
    return check_main();
}
