/* The shorter ways that some messages take keep the rules of the longer ones.
 * ranks: 1 2
 */
#include "test/check.h"

enum { MIB = 1 << 20, MOST = 5 * MIB };

static char outgoing[MOST];
static char incoming[MOST];

static int peer(void)
{
    return check_size - 1 - check_rank;
}

static bool is_done(MPI_Request request)
{
    int done = 0;
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    return done;
}

TEST(a_short_synchronous_send_waits_for_its_receive)
{
    for (int size = 0; size <= 44; size++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        int count = -1;
        check_fill(outgoing, (size_t)size, (uint64_t)size);
        MPI_Issend(outgoing, size, MPI_BYTE, peer(), 0, MPI_COMM_WORLD, &request);
        MPI_Probe(peer(), 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &count);
        CHECK(count == size && !is_done(request));
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Recv(incoming, size, MPI_BYTE, peer(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_FILLED(incoming, (size_t)size, (uint64_t)size);
    }
}

TEST(buffered_sends_beyond_what_shared_memory_holds_are_copied)
{
    enum { MESSAGES = 12, SIZE = 900001 };
    void *space = malloc((size_t)MESSAGES * (SIZE + MPI_BSEND_OVERHEAD));
    int size = MESSAGES * (SIZE + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(space, size);
    for (uint64_t key = 0; key < MESSAGES; key++) {
        check_fill(outgoing, SIZE, key);
        MPI_Bsend(outgoing, SIZE, MPI_BYTE, peer(), 0, MPI_COMM_WORLD);
    }
    memset(outgoing, 0, SIZE);
    for (uint64_t key = 0; key < MESSAGES; key++) {
        MPI_Recv(incoming, SIZE, MPI_BYTE, peer(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(incoming, SIZE, key);
    }
    MPI_Buffer_detach(&space, &size);
    free(space);
}

TEST(a_long_buffered_send_to_oneself_keeps_its_room_until_received)
{
    enum { SIZE = 100000 };
    int size = SIZE + MPI_BSEND_OVERHEAD;
    void *space = malloc((size_t)size);
    MPI_Buffer_attach(space, size);
    MPI_Bsend(outgoing, SIZE, MPI_BYTE, 0, 0, MPI_COMM_SELF);
    CHECK_ERROR(MPI_Bsend(outgoing, SIZE, MPI_BYTE, 0, 0, MPI_COMM_SELF), MPI_ERR_BUFFER);
    MPI_Recv(incoming, SIZE, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&space, &size);
    free(space);
}

TEST(long_messages_that_cross_arrive_whatever_their_lengths)
{
    for (uint64_t key = 0; key < 24; key++) {
        const int sizes[] = {check_random_between(0, MOST >> key % 4), check_random_between(0, MOST >> key % 3)};
        const int sent = sizes[check_rank > peer()];
        const int received = sizes[peer() > check_rank];
        check_fill(outgoing, (size_t)sent, key + (uint64_t)check_rank);
        MPI_Sendrecv(outgoing, sent, MPI_BYTE, peer(), 0, incoming, MOST, MPI_BYTE, peer(), 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        CHECK_FILLED(incoming, (size_t)received, key + (uint64_t)peer());
    }
}

TEST(messages_to_oneself_keep_their_order_and_layout)
{
    enum { MESSAGES = 8, LONGEST = MOST / MESSAGES / 2 };
    MPI_Datatype spaced = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_CHAR, 0, 2, &spaced);
    MPI_Type_commit(&spaced);
    check_fill(outgoing, MOST, 1);
    for (int trial = 0; trial < 8; trial++) {
        MPI_Request requests[MESSAGES];
        int counts[MESSAGES];
        for (int i = 0; i < MESSAGES; i++) {
            counts[i] = check_random_between(0, LONGEST >> check_random_between(0, 16));
            (i % 3 == 0 ? MPI_Issend : MPI_Isend)(&outgoing[i], counts[i], (i + trial) % 2 ? spaced : MPI_CHAR, 0, i,
                                                  MPI_COMM_SELF, &requests[i]);
        }
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Status status;
            MPI_Recv(incoming, counts[i], MPI_CHAR, 0, MPI_ANY_TAG, MPI_COMM_SELF, &status);
            CHECK_EQUAL(status.MPI_TAG, i);
            for (int at = 0; at < counts[i]; at++) {
                CHECK_EQUAL(incoming[at], outgoing[i + at * (1 + (i + trial) % 2)]);
            }
        }
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Type_free(&spaced);
}

TEST(an_empty_message_to_oneself_needs_no_buffer)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    int count = -1;
    MPI_Isend(NULL, 0, MPI_INT, 0, 7, MPI_COMM_SELF, &request);
    MPI_Recv(NULL, 0, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_SELF, &status);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_TAG == 7 && count == 0);
}

/* Message i has tag i. Every receive accepts all of them, so only the order of posting decides. */
TEST(receives_match_in_the_order_of_posting_whichever_is_waited_for_first)
{
    enum { MOST_POSTED = 5, ROOM = 64 };
    for (uint64_t trial = 0; trial < 400; trial++) {
        const int count = check_random_between(1, MOST_POSTED);
        const int first = check_random_between(0, count - 1);
        const int wildcard = check_random_between(0, 2 * count);
        MPI_Request requests[MOST_POSTED];
        for (int i = 0; i < count; i++) {
            MPI_Irecv(&incoming[(size_t)i * ROOM], ROOM, MPI_BYTE, i == wildcard ? MPI_ANY_SOURCE : peer(), MPI_ANY_TAG,
                      MPI_COMM_WORLD, &requests[i]);
        }
        for (int i = 0; i < count; i++) {
            check_fill(outgoing, (size_t)i * 13, trial + (uint64_t)i);
            MPI_Send(outgoing, i * 13, MPI_BYTE, peer(), i, MPI_COMM_WORLD);
        }
        for (int turn = 0; turn < count; turn++) {
            const int i = (first + turn) % count;
            MPI_Status status;
            int bytes = -1;
            MPI_Wait(&requests[i], &status);
            MPI_Get_count(&status, MPI_BYTE, &bytes);
            CHECK(status.MPI_SOURCE == peer() && status.MPI_TAG == i && bytes == i * 13);
            CHECK_FILLED(&incoming[(size_t)i * ROOM], (size_t)bytes, trial + (uint64_t)i);
        }
    }
}

TEST(a_wait_reports_a_short_message_that_does_not_fit)
{
    const int values[] = {1, 2};
    int room[] = {0, 0};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(room, 1, MPI_INT, peer(), 0, MPI_COMM_WORLD, &request);
    MPI_Send(values, 2, MPI_INT, peer(), 0, MPI_COMM_WORLD);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK_EQUAL(room[1], 0);
}

TEST(waiting_for_any_of_many_reports_each_once)
{
    enum { MANY = 100, STEP = 37 };
    MPI_Request requests[MANY];
    int values[MANY];
    for (int tag = 0; tag < MANY; tag++) {
        MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
    }
    int index = 0;
    for (int i = 0; i < MANY; i++) {
        MPI_Send(&i, 1, MPI_INT, 0, i * STEP % MANY, MPI_COMM_SELF);
        MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
        CHECK(index == i * STEP % MANY && values[index] == i && requests[index] == MPI_REQUEST_NULL);
    }
    MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQUAL(index, MPI_UNDEFINED);
}

#ifdef MPI_ABI_VERSION
TEST(a_stale_handle_among_many_is_refused)
{
    enum { MANY = 100 };
    MPI_Request requests[MANY];
    int index = 0;
    for (int i = 0; i < MANY; i++) {
        requests[i] = MPI_REQUEST_NULL;
    }
    MPI_Recv_init(&index, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    requests[MANY - 1] = requests[0];
    MPI_Request_free(&requests[0]);
    CHECK_ERROR(MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
}
#endif

int main(void)
{
    return check_main();
}
