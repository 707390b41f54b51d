/* Floods of messages that come before their receives finish, in order and in bounded memory.
 * ranks: 2
 */
#include <sys/resource.h>

#include "test/check.h"

static long peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

static void check_growth(long before, long most)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    /* A sanitizer's own memory would hide ours. */
    (void)before;
    (void)most;
#else
    CHECK_THAT(peak_megabytes() - before < most, "memory grew by %ld MB", peak_megabytes() - before);
#endif
}

TEST(a_million_sends_head_to_head_need_no_receive)
{
    const int messages = check_scaled(1000000, 2);
    const long before = peak_megabytes();
    const int peer = check_size - 1 - check_rank;
    for (int64_t i = 0; i < messages; i++) {
        MPI_Send(&i, 1, MPI_INT64_T, peer, 0, MPI_COMM_WORLD);
    }
    MPI_Sendrecv(NULL, 0, MPI_INT, peer, 1, NULL, 0, MPI_INT, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int64_t i = 0; i < messages; i++) {
        int64_t value = -1;
        MPI_Recv(&value, 1, MPI_INT64_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, i);
    }
    check_growth(before, 190);
}

TEST(a_sender_is_held_back_once_the_receiver_holds_its_limit)
{
    enum { SIZE = 64 << 10, MESSAGES = 8000, LIMIT = (256 << 20) / SIZE, TAG_OTHER = 1 };
    static int data[SIZE / sizeof(int)];
    if (check_rank == 0) {
        for (data[0] = 0; data[0] < MESSAGES; data[0]++) {
            MPI_Send(data, SIZE, MPI_BYTE, 1, data[0] == LIMIT - 100 ? TAG_OTHER : 0, MPI_COMM_WORLD);
        }
        MPI_Send(NULL, 0, MPI_BYTE, 1, TAG_OTHER, MPI_COMM_WORLD);
    }
    if (check_rank != 1) {
        return;
    }
    MPI_Recv(data, SIZE, MPI_BYTE, 0, TAG_OTHER, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    /* Each probe takes in at least one waiting message, so an unbraked sender would get to its last. */
    int finished = 0;
    for (int i = 0; i < 20 * MESSAGES && !finished; i++) {
        MPI_Iprobe(0, TAG_OTHER, MPI_COMM_WORLD, &finished, MPI_STATUS_IGNORE);
    }
    CHECK(!finished);
    for (int i = 0; i < MESSAGES; i += i == LIMIT - 101 ? 2 : 1) {
        MPI_Recv(data, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(data[0], i);
    }
    MPI_Recv(NULL, 0, MPI_BYTE, 0, TAG_OTHER, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

TEST(a_rank_that_sends_to_itself_is_held_back_too)
{
    enum { SIZE = 64 << 10, MESSAGES = (256 << 20) / SIZE + 100 };
    static char data[2][SIZE];
    static MPI_Request requests[MESSAGES];
    if (check_rank != 1) {
        return;
    }
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Isend(data[0], SIZE, MPI_BYTE, 0, i, MPI_COMM_SELF, &requests[i]);
    }
    int copied = 0;
    MPI_Test(&requests[MESSAGES - 1], &copied, MPI_STATUS_IGNORE);
    CHECK(!copied);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Status status;
        MPI_Recv(data[1], SIZE, MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_SELF, &status);
        CHECK_EQUAL(status.MPI_TAG, i);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

TEST(more_pending_sends_than_sixteen_bits_count_keep_their_order)
{
    enum { MESSAGES = 70000, LONG = 20000, LONG_EVERY = 5000 };
    static int data[MESSAGES + LONG];
    static MPI_Request requests[MESSAGES];
    if (check_rank == 0) {
        for (int i = 0; i < MESSAGES + LONG; i++) {
            data[i] = i;
        }
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Isend(&data[i], i % LONG_EVERY == 0 ? LONG : 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[i]);
        }
        MPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    }
    if (check_rank != 1) {
        return;
    }
    MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Recv(data, LONG, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        const int last = i % LONG_EVERY == 0 ? LONG - 1 : 0;
        CHECK_EQUAL(data[last], i + last);
    }
}

int main(void)
{
    check_need_ranks(2);
    return check_main();
}
