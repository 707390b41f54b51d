/* libfabric carries messages of every size in order, by packet and by RDMA, and leaves signal handlers alone.
 * ranks: 3
 * transports: libfabric
 * needs: libfabric
 * also: OSPREY_FABRIC_REGISTRATION=auto
 */
#include <signal.h>

#include "test/check.h"

enum { MESSAGES = 60, LARGEST = 9 << 20 };

static MPI_T_pvar_session session;

/* It counts from now. */
static MPI_T_pvar_handle start_counter(const char *name)
{
    int index = 0;
    int count = 0;
    MPI_T_pvar_handle handle;
    CHECK_OK(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index));
    CHECK_OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    CHECK_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    return handle;
}

static unsigned long long read_counter(MPI_T_pvar_handle handle)
{
    unsigned long long value = 0;
    CHECK_OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

TEST(short_and_long_messages_keep_their_order_around_a_ring)
{
    int provided = 0;
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    CHECK_OK(MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle reads = start_counter("fabric_reads");
    MPI_T_pvar_handle tcp_writes = start_counter("tcp_writes");
    int sizes[MESSAGES];
    void *outgoing[MESSAGES];
    MPI_Request requests[MESSAGES];
    const int previous = (check_rank + check_size - 1) % check_size;
    for (int i = 0; i < MESSAGES; i++) {
        sizes[i] = i == MESSAGES / 2 ? LARGEST : check_random_between(0, 1 << check_random_between(0, 19));
        outgoing[i] = check_allocate((size_t)sizes[i]);
        check_fill(outgoing[i], (size_t)sizes[i], (uint64_t)check_rank * MESSAGES + (uint64_t)i);
        MPI_Isend(outgoing[i], sizes[i], MPI_BYTE, (check_rank + 1) % check_size, i, MPI_COMM_WORLD, &requests[i]);
    }
    void *incoming = check_allocate(LARGEST);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Status status;
        MPI_Recv(incoming, LARGEST, MPI_BYTE, previous, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        CHECK_EQUAL(status.MPI_TAG, i);
        CHECK_FILLED(incoming, (size_t)sizes[i], (uint64_t)previous * MESSAGES + (uint64_t)i);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MESSAGES; i++) {
        free(outgoing[i]);
    }
    free(incoming);
    CHECK(read_counter(reads) >= 3);
    CHECK_EQUAL(read_counter(tcp_writes), 0);
    CHECK_OK(MPI_T_pvar_session_free(&session));
    CHECK_OK(MPI_T_finalize());
}

TEST(a_long_payload_reaches_a_strided_buffer)
{
    enum { COUNT = 300000 };
    int *values = check_allocate(2 * sizeof(int) * COUNT);
    if (check_rank == 0) {
        for (int i = 0; i < COUNT; i++) {
            values[i] = i;
        }
        MPI_Send(values, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (check_rank == 1) {
        MPI_Datatype every_other;
        MPI_Type_vector(COUNT, 1, 2, MPI_INT, &every_other);
        MPI_Type_commit(&every_other);
        MPI_Recv(values, 1, every_other, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Type_free(&every_other);
        for (int i = 0; i < 2 * COUNT; i++) {
            CHECK_EQUAL(values[i], i % 2 == 0 ? i / 2 : 0);
        }
    }
    free(values);
}

TEST(loading_it_installs_no_signal_handler)
{
    struct sigaction action;
    CHECK_EQUAL(sigaction(SIGTERM, NULL, &action), 0);
    CHECK(action.sa_handler == SIG_DFL);
}

int main(void)
{
    check_need_ranks(2);
    return check_main();
}
