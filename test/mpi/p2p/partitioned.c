/* Partitioned transfers deliver whatever the two sides' partitions, and pair up in the order of initialisation.
 * ranks: 1 2
 */
#include "test/check.h"

enum { TAG = 3, MOST = 60 * 3000 };

static int outgoing[MOST];
static int incoming[2 * MOST];

static int peer(void)
{
    return check_size - 1 - check_rank;
}

static void mark_ready(MPI_Request request, int partitions, int way)
{
    int reversed[60];
    for (int i = 0; i < partitions; i++) {
        reversed[i] = partitions - 1 - i;
        if (way == 0) {
            MPI_Pready(reversed[i], request);
        }
    }
    if (way == 1) {
        MPI_Pready_range(0, partitions - 1, request);
    } else if (way == 2) {
        MPI_Pready_list(partitions, reversed, request);
    }
}

TEST(any_two_partitionings_deliver_round_after_round)
{
    static const int divisors[] = {1, 2, 3, 5, 12, 60};
    MPI_Datatype spaced = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    for (int trial = 0; trial < 20; trial++) {
        const int total = 60 * (trial % 4 == 0 ? check_random_between(0, 3000) : check_random_between(0, 5));
        const int sent = divisors[check_random_between(0, 5)];
        const int received = divisors[check_random_between(0, 5)];
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Psend_init(outgoing, sent, total / sent, MPI_INT, peer(), TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
        MPI_Precv_init(incoming, received, total / received, spaced, peer(), TAG, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &requests[1]);
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < total; i++) {
                outgoing[i] = i + round + trial;
            }
            MPI_Startall(2, requests);
            mark_ready(requests[0], sent, round);
            MPI_Waitall(2, requests, statuses);
            int count = -1;
            MPI_Get_count(&statuses[1], MPI_INT, &count);
            CHECK(count == total && statuses[1].MPI_SOURCE == peer() && statuses[1].MPI_TAG == TAG);
            for (size_t i = 0; i < (size_t)total; i++) {
                CHECK(incoming[2 * i] == outgoing[i] && incoming[2 * i + 1] == 0);
            }
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
    MPI_Type_free(&spaced);
}

static bool has_arrived(MPI_Request request, int partition)
{
    int arrived = 0;
    MPI_Parrived(request, partition, &arrived);
    return arrived;
}

TEST(a_partition_arrives_alone_and_at_the_request_made_in_the_same_order)
{
    MPI_Request sends[2];
    MPI_Request recvs[2];
    for (size_t i = 0; i < 2; i++) {
        MPI_Psend_init_c(&outgoing[2 * i], 2, 1, MPI_INT, peer(), TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &sends[i]);
        MPI_Precv_init_c(&incoming[2 * i], 2, 1, MPI_INT, peer(), TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &recvs[i]);
    }
    CHECK(has_arrived(recvs[0], 0) && has_arrived(MPI_REQUEST_NULL, 0));
    CHECK_ERROR(MPI_Pready(0, sends[0]), MPI_ERR_REQUEST);
    MPI_Startall(2, recvs);
    MPI_Startall(2, sends);
    outgoing[3] = 77;
    MPI_Pready(1, sends[1]);
    CHECK_ERROR(MPI_Pready(1, sends[1]), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Pready(2, sends[1]), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Pready(0, recvs[1]), MPI_ERR_REQUEST);
    while (!has_arrived(recvs[1], 1)) {
    }
    CHECK(incoming[3] == 77 && !has_arrived(recvs[1], 0) && !has_arrived(recvs[0], 1));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pready(0, sends[1]);
    MPI_Pready_range(0, 1, sends[0]);
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
        MPI_Wait(&recvs[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&sends[i]);
        MPI_Request_free(&recvs[i]);
    }
}

/* Each round, a test after some of the marks decides whether short partitions go together or one by one. */
TEST(a_sender_may_run_rounds_ahead_whichever_way_each_goes)
{
    enum { ROUNDS = 12, PARTITIONS = 7 };
    for (int count = 1; count < 1000; count *= 17) {
        MPI_Request send = MPI_REQUEST_NULL;
        MPI_Request recv = MPI_REQUEST_NULL;
        MPI_Psend_init(outgoing, PARTITIONS, count, MPI_INT, peer(), TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &send);
        MPI_Precv_init(incoming, PARTITIONS, count, MPI_INT, peer(), TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &recv);
        for (uint64_t round = 0; round < ROUNDS; round++) {
            const int tested_after = check_random_between(0, 2 * PARTITIONS);
            check_fill(outgoing, PARTITIONS * (size_t)count * sizeof(int), round);
            MPI_Start(&send);
            for (int turn = 0; turn < PARTITIONS; turn++) {
                int done = 0;
                if (turn == tested_after) {
                    MPI_Test(&send, &done, MPI_STATUS_IGNORE);
                }
                CHECK(!done);
                MPI_Pready(turn * 3 % PARTITIONS, send);
            }
            MPI_Wait(&send, MPI_STATUS_IGNORE);
        }
        for (uint64_t round = 0; round < ROUNDS; round++) {
            MPI_Start(&recv);
            for (int partition = 0; partition < PARTITIONS; partition += has_arrived(recv, partition)) {
            }
            CHECK_FILLED(incoming, PARTITIONS * (size_t)count * sizeof(int), round);
            MPI_Wait(&recv, MPI_STATUS_IGNORE);
        }
        MPI_Request_free(&send);
        MPI_Request_free(&recv);
    }
}

TEST(a_short_buffer_is_filled_and_not_overrun)
{
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Request recv = MPI_REQUEST_NULL;
    const int sent[4] = {1, 2, 3, 4};
    int got[4] = {0};
    MPI_Psend_init(sent, 2, 2, MPI_INT, peer(), TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &send);
    MPI_Precv_init(got, 3, 1, MPI_INT, peer(), TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &recv);
    MPI_Start(&recv);
    MPI_Start(&send);
    CHECK_ERROR(MPI_Pready_range(1, 0, send), MPI_ERR_ARG);
    MPI_Pready_range(0, 1, send);
    CHECK_ERROR(MPI_Wait(&recv, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    CHECK(got[0] == 1 && got[1] == 2 && got[2] == 3 && got[3] == 0);
    MPI_Request_free(&send);
    MPI_Request_free(&recv);
}

TEST(the_null_process_takes_part_without_data)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int value = 7;
    MPI_Psend_init(outgoing, 1, 1, MPI_INT, MPI_PROC_NULL, TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, TAG, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    CHECK(has_arrived(requests[1], 0));
    MPI_Pready(0, requests[0]);
    MPI_Waitall(2, requests, statuses);
    CHECK(value == 7 && statuses[1].MPI_SOURCE == MPI_PROC_NULL);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

int main(void)
{
    return check_main();
}
