/* Buffered sends complete without a receive, within the buffer that applies to their communicator.
 * ranks: 1 2
 */
#include "test/check.h"

/* Too long to go straight to shared memory, so that a message stays in the buffer until it is received. */
enum { SIZE = 1100000, ROOM = SIZE + MPI_BSEND_OVERHEAD };

static char data[SIZE];
static char space[3][ROOM];

static int peer(void)
{
    return check_size - 1 - check_rank;
}

static void send_then_scribble(MPI_Comm comm, uint64_t key)
{
    check_fill(data, SIZE, key);
    MPI_Bsend(data, SIZE, MPI_BYTE, peer(), 0, comm);
    memset(data, 0, SIZE);
}

static void receive(MPI_Comm comm, uint64_t key)
{
    MPI_Recv(data, SIZE, MPI_BYTE, peer(), 0, comm, MPI_STATUS_IGNORE);
    CHECK_FILLED(data, SIZE, key);
}

static bool is_done(MPI_Request request)
{
    int done = 0;
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    return done;
}

TEST(a_send_needs_room_and_flushing_makes_it)
{
    void *address = NULL;
    MPI_Count size = 0;
    MPI_Request flush = MPI_REQUEST_NULL;
    CHECK_ERROR(MPI_Bsend(data, 1, MPI_BYTE, peer(), 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_attach_c(space[0], ROOM);
    CHECK_ERROR(MPI_Buffer_attach(space[1], ROOM), MPI_ERR_BUFFER);
    for (uint64_t key = 0; key < 2; key++) {
        send_then_scribble(MPI_COMM_WORLD, key);
        CHECK_ERROR(MPI_Bsend(data, SIZE, MPI_BYTE, peer(), 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
        MPI_Buffer_iflush(&flush);
        CHECK(!is_done(flush));
        MPI_Barrier(MPI_COMM_WORLD);
        receive(MPI_COMM_WORLD, key);
        MPI_Buffer_flush();
        CHECK(is_done(flush));
        MPI_Wait(&flush, MPI_STATUS_IGNORE);
    }
    MPI_Buffer_detach_c(&address, &size);
    CHECK(address == space[0] && size == ROOM);
}

TEST(the_communicator_s_buffer_comes_before_the_session_s)
{
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Request flushes[2];
    void *address = NULL;
    int size = 0;
    MPI_Count large_size = 0;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "buffered", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);

    MPI_Session_attach_buffer(session, space[0], ROOM);
    send_then_scribble(comm, 1);
    MPI_Comm_attach_buffer(comm, space[1], ROOM);
    send_then_scribble(comm, 2);
    MPI_Session_iflush_buffer(session, &flushes[0]);
    MPI_Comm_iflush_buffer(comm, &flushes[1]);
    CHECK(!is_done(flushes[0]));
    MPI_Barrier(comm);
    receive(comm, 1);
    MPI_Session_flush_buffer(session);
    CHECK(is_done(flushes[0]) && !is_done(flushes[1]));
    MPI_Barrier(comm);
    receive(comm, 2);
    MPI_Comm_flush_buffer(comm);
    MPI_Waitall(2, flushes, MPI_STATUSES_IGNORE);

    MPI_Comm_detach_buffer(comm, &address, &size);
    CHECK(address == space[1] && size == ROOM);
    MPI_Session_detach_buffer(session, &address, &size);
    CHECK_EQUAL(address, space[0]);
    MPI_Comm_attach_buffer_c(comm, space[2], ROOM);
    MPI_Session_attach_buffer_c(session, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Comm_detach_buffer_c(comm, &address, &large_size);
    CHECK(address == space[2] && large_size == ROOM);
    for (uint64_t key = 0; key < 20; key++) {
        send_then_scribble(comm, key);
    }
    for (uint64_t key = 0; key < 20; key++) {
        receive(comm, key);
    }
    MPI_Session_detach_buffer_c(session, &address, &large_size);
    CHECK_EQUAL(address, MPI_BUFFER_AUTOMATIC);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

int main(void)
{
    return check_main();
}
