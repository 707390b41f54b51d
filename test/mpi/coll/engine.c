/* Collectives may overlap, run ahead and outlive their arguments; reductions always round alike; bad arguments are
 * refused.
 * ranks: 2 3 7
 * also: OSPREY_NODE_RANKS=3
 * also: OSPREY_BOARDS=2 OSPREY_BOARD_AFTER=0 OSPREY_SLEEP_AFTER=0
 * also: OSPREY_FLAT_RANKS=1 HWLOC_SYNTHETIC="package:2 l3:2 core:2 pu:1"
 */
#include <unistd.h>

#include "test/check.h"

enum { ENOUGH_FOR_A_BOARD = 12 };

static int sum_of_ranks(void)
{
    return check_size * (check_size - 1) / 2;
}

static MPI_Comm used_communicator(void)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < ENOUGH_FOR_A_BOARD; i++) {
        MPI_Barrier(comm);
    }
    return comm;
}

/* ---- Order ---- */

TEST(a_root_may_run_far_ahead)
{
    enum { LONGEST = 40000 };
    MPI_Comm comm = used_communicator();
    char *data = malloc(LONGEST);
    for (int i = 0; i < 600; i++) {
        const int length = check_random_between(0, i < 300 ? 200 : LONGEST);
        if (check_rank == 0) {
            check_fill(data, (size_t)length, (uint64_t)i);
        } else if (check_rank == 1 && i % 100 == 0) {
            usleep(3000);
        }
        MPI_Bcast(data, length, MPI_BYTE, 0, comm);
        CHECK_FILLED(data, (size_t)length, (uint64_t)i);
    }
    free(data);
    MPI_Comm_free(&comm);
}

/* The communicator is new, so it takes its board while calls are pending. */
TEST(many_pending_calls_complete_in_any_order_around_blocking_ones)
{
    enum { PENDING = 300 };
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int values[PENDING];
    MPI_Request requests[PENDING];
    usleep(check_rank == 1 ? 2000 : 0);
    for (int i = 0; i < PENDING; i++) {
        values[i] = i + check_rank;
        if (i % 3 == 0) {
            MPI_Ibcast(&values[i], 1, MPI_INT, i % check_size, comm, &requests[i]);
        } else {
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, comm, &requests[i]);
        }
        if (i == PENDING / 2) {
            int highest = check_rank;
            MPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_INT, MPI_MAX, comm);
            CHECK_EQUAL(highest, check_size - 1);
        }
    }
    MPI_Comm_free(&comm);
    for (int step = 0; step < PENDING; step++) {
        const int i = check_rank % 2 == 0 ? step : PENDING - 1 - step;
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[i], i % 3 == 0 ? i + i % check_size : i * check_size + sum_of_ranks());
    }
}

TEST(starting_a_call_never_waits_and_a_receive_advances_it)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < ENOUGH_FOR_A_BOARD; i++) {
        int sum = check_rank;
        MPI_Request request = MPI_REQUEST_NULL;
        if (check_rank == 1) {
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        }
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
        if (check_rank == 0) {
            MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (check_rank == 1) {
            MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
        }
        CHECK_EQUAL(sum, sum_of_ranks());
    }
    MPI_Comm_free(&comm);
}

TEST(arrays_may_be_freed_once_a_call_has_started)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int all[ENOUGH_FOR_A_BOARD][CHECK_MAX_RANKS];
    MPI_Request requests[ENOUGH_FOR_A_BOARD];
    for (int i = 0; i < ENOUGH_FOR_A_BOARD; i++) {
        int counts[CHECK_MAX_RANKS], places[CHECK_MAX_RANKS];
        for (int rank = 0; rank < check_size; rank++) {
            counts[rank] = 1;
            places[rank] = (rank + i) % check_size;
        }
        MPI_Iallgatherv(&check_rank, 1, MPI_INT, all[i], counts, places, MPI_INT, comm, &requests[i]);
    }
    MPI_Waitall(ENOUGH_FOR_A_BOARD, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < ENOUGH_FOR_A_BOARD; i++) {
        CHECK_EQUAL(all[i][i % check_size], 0);
    }
    MPI_Comm_free(&comm);
}

/* The standard forbids this, but mpi4py's emulation of fault tolerance does it. */
TEST(a_blocking_call_may_overtake_a_nonblocking_one)
{
    for (int i = 0; i < ENOUGH_FOR_A_BOARD; i++) {
        int sum = check_rank;
        MPI_Request request = MPI_REQUEST_NULL;
        if (check_rank != 0) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        if (check_rank == 0) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(sum, sum_of_ranks());
    }
}

/* There are more requests than boards. */
TEST(persistent_requests_start_in_different_orders)
{
    enum { REQUESTS = 40 };
    int values[REQUESTS];
    MPI_Request requests[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Allreduce_init(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    }
    for (int round = 0; round < ENOUGH_FOR_A_BOARD; round++) {
        for (int step = 0; step < REQUESTS; step++) {
            const int i = (step + 7 * check_rank * (round + 1)) % REQUESTS;
            values[i] = round + i + check_rank;
            MPI_Start(&requests[i]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < REQUESTS; i++) {
            CHECK_EQUAL(values[i], (round + i) * check_size + sum_of_ranks());
        }
    }
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Request_free(&requests[i]);
    }
}

TEST(creating_a_persistent_request_waits_for_nobody)
{
    MPI_Request request = MPI_REQUEST_NULL;
    double value = 1;
    if (check_rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce_init(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    if (check_rank == 1) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(value == check_size);
}

static void add_pairs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int size = 0;
    MPI_Type_size(*type, &size);
    for (int i = 0; i < *count * size / (int)sizeof(int); i++) {
        ((int *)inout)[i] += ((const int *)in)[i];
    }
}

TEST(a_request_outlives_its_type_operator_and_communicator)
{
    MPI_Comm comm = used_communicator();
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    MPI_Op op = MPI_OP_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    int values[2] = {check_rank, 1};
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Op_create(add_pairs, 1, &op);
    MPI_Allreduce_init(MPI_IN_PLACE, values, 1, pair, op, comm, MPI_INFO_NULL, &request);
    MPI_Type_free(&pair);
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK_EQUAL(values[0], sum_of_ranks());
    CHECK_EQUAL(values[1], check_size);
}

/* ---- Reductions ---- */

static void add_doubles(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++) {
        ((double *)inout)[i] = ((const double *)in)[i] + ((double *)inout)[i];
    }
}

typedef enum { ALLREDUCE, REDUCE, SCAN, REDUCE_SCATTER, KINDS } kind_t;

static void sum_doubles(kind_t kind, const double *terms, double *sums, int count, MPI_Op op, MPI_Comm comm)
{
    memset(sums, 0, (size_t)count * sizeof *sums);
    if (kind == ALLREDUCE) {
        MPI_Allreduce(terms, sums, count, MPI_DOUBLE, op, comm);
    } else if (kind == REDUCE) {
        MPI_Reduce(terms, sums, count, MPI_DOUBLE, op, check_size - 1, comm);
    } else if (kind == SCAN) {
        MPI_Scan(terms, sums, count, MPI_DOUBLE, op, comm);
    } else {
        MPI_Reduce_scatter_block(terms, sums, count / check_size, MPI_DOUBLE, op, comm);
    }
}

/* The first call goes by messages and the later ones over a board, while a user's operator never does. */
TEST(sums_round_alike_on_all_ranks_in_every_call_and_form)
{
    enum { LONGEST = 20000 };
    static double terms[LONGEST], first[LONGEST], later[LONGEST];
    static const int counts[] = {CHECK_MAX_RANKS, 3000, LONGEST};
    MPI_Op own_sum = MPI_OP_NULL;
    MPI_Op_create(add_doubles, 1, &own_sum);
    check_stream_t stream = check_stream(check_rank);
    for (int i = 0; i < LONGEST; i++) {
        terms[i] = 1.0 / check_stream_between(&stream, 1, 1000) * (1 << check_stream_between(&stream, 0, 20));
    }
    for (size_t trial = 0; trial < KINDS * CHECK_COUNT_OF(counts); trial++) {
        const kind_t kind = (kind_t)(trial % KINDS);
        const int count = counts[trial / KINDS];
        const size_t bytes = (size_t)count * sizeof(double);
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        sum_doubles(kind, terms, first, count, MPI_SUM, comm);
        for (int repeat = 0; repeat < ENOUGH_FOR_A_BOARD; repeat++) {
            sum_doubles(kind, terms, later, count, repeat % 4 == 2 ? own_sum : MPI_SUM, comm);
            CHECK_BYTES(later, first, bytes);
        }
        if (kind == ALLREDUCE) {
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Allreduce_init(terms, later, count, MPI_DOUBLE, MPI_SUM, comm, MPI_INFO_NULL, &request);
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            MPI_Request_free(&request);
            CHECK_BYTES(later, first, bytes);
            MPI_Bcast(later, count, MPI_DOUBLE, 0, comm);
            CHECK_BYTES(later, first, bytes);
        }
        MPI_Comm_free(&comm);
    }
    MPI_Op_free(&own_sum);
}

/* These pairs have padding, and their packed size is not a power of two. */
TEST(maxloc_finds_the_owner_of_each_element)
{
    enum { LONGEST = 30000 };
    static struct {
        double value;
        int rank;
    } pairs[LONGEST];
    MPI_Comm comm = used_communicator();
    for (int count = 3; count <= LONGEST; count *= 10) {
        for (int i = 0; i < count; i++) {
            pairs[i].value = (check_rank + i) % check_size;
            pairs[i].rank = check_rank;
        }
        MPI_Allreduce(MPI_IN_PLACE, pairs, count, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
        for (int i = 0; i < count; i++) {
            CHECK_NEAR(pairs[i].value, check_size - 1, 0);
            CHECK_EQUAL((pairs[i].rank + i) % check_size, check_size - 1);
        }
    }
    MPI_Comm_free(&comm);
}

/* ---- Arguments ---- */

TEST(items_of_an_empty_type_match_no_items)
{
    MPI_Datatype empty = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    int ones[CHECK_MAX_RANKS], zeros[CHECK_MAX_RANKS] = {0}, got[CHECK_MAX_RANKS];
    MPI_Datatype empties[CHECK_MAX_RANKS], nulls[CHECK_MAX_RANKS];
    for (int rank = 0; rank < check_size; rank++) {
        ones[rank] = 1;
        empties[rank] = empty;
        nulls[rank] = MPI_DATATYPE_NULL;
    }
    MPI_Alltoallw(ones, ones, zeros, empties, got, zeros, zeros, nulls, MPI_COMM_WORLD);
    MPI_Bcast(got, check_rank == 0 ? 3 : 0, check_rank == 0 ? empty : MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allgather(&check_rank, 1, MPI_INT, got, 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < check_size; rank++) {
        CHECK_EQUAL(got[rank], rank);
    }
    MPI_Type_free(&empty);
}

TEST(arguments_that_do_not_matter_on_a_rank_are_ignored)
{
    int all[CHECK_MAX_RANKS];
    int sum = 0;
    if (check_rank == 0) {
        MPI_Gather(&check_rank, 1, MPI_INT, all, 1, MPI_INT, 0, MPI_COMM_WORLD);
        CHECK_EQUAL(all[check_size - 1], check_size - 1);
    } else {
        MPI_Gather(&check_rank, 1, MPI_INT, NULL, -1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
    }
    MPI_Exscan(&check_rank, check_rank == 0 ? NULL : &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, check_rank * (check_rank - 1) / 2);
}

TEST(data_that_is_too_long_is_reported_and_the_communicator_goes_on)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, check_rank / 2, 0, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const bool is_root = check_rank % 2 == 0;
    for (int i = 0; i < ENOUGH_FOR_A_BOARD; i++) {
        int values[2] = {is_root ? i : -1, is_root ? i : -1};
        CHECK_EQUAL(MPI_Bcast(values, is_root ? 2 : 1, MPI_INT, 0, comm), is_root ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
        CHECK_EQUAL(values[1], is_root ? i : -1);
    }
    MPI_Comm_free(&comm);
}

/* The sender alone decides between a board and a message, so the two ends need not pass the same count. */
TEST(uneven_blocks_may_be_shorter_than_expected_but_not_longer)
{
    enum { LONG = 100000 };
    static const int cases[][2] = {{1, LONG}, {LONG - 1, LONG}, {2, 1}, {LONG, 1}};
    static int sent[LONG];
    static int received[LONG];
    MPI_Comm comm = used_communicator();
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int *places = calloc(3 * (size_t)check_size, sizeof *places);
    CHECK(places != NULL);
    int *send_counts = places + check_size;
    int *recv_counts = send_counts + check_size;
    for (int i = 0; i < (int)CHECK_COUNT_OF(cases); i++) {
        send_counts[1] = check_rank == 0 ? cases[i][0] : 0;
        recv_counts[0] = check_rank == 1 ? cases[i][1] : 0;
        sent[0] = i + 1;
        const int err = MPI_Alltoallv(sent, send_counts, places, MPI_INT, received, recv_counts, places, MPI_INT, comm);
        CHECK_ERROR(err, check_rank == 1 && cases[i][0] > cases[i][1] ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        CHECK(check_rank != 1 || received[0] == i + 1);
    }
    free(places);
    MPI_Comm_free(&comm);
}

TEST(bad_arguments_are_refused)
{
    const MPI_Comm world = MPI_COMM_WORLD;
    int from[CHECK_MAX_RANKS] = {0}, to[CHECK_MAX_RANKS] = {0}, counts[CHECK_MAX_RANKS] = {1},
        places[CHECK_MAX_RANKS] = {0};
    const MPI_Datatype nulls[CHECK_MAX_RANKS] = {MPI_DATATYPE_NULL};
    CHECK_ERROR(MPI_Bcast(to, 1, MPI_INT, check_size, world), MPI_ERR_ROOT);
    CHECK_ERROR(MPI_Bcast(to, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT);
    CHECK_ERROR(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allgather(from, 1, MPI_INT, NULL, 1, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allgather(&to[check_rank], 1, MPI_INT, to, 1, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allgatherv(from, 0, MPI_INT, to, NULL, places, MPI_INT, world), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Allgatherv(from, 0, MPI_INT, NULL, counts, places, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Alltoall_c(from, INT64_MAX / 2 + 1, MPI_BYTE, to, 1, MPI_BYTE, world), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Alltoallw(from, counts, places, nulls, to, counts, places, nulls, world), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Allreduce(to, to, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allreduce(from, to, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
    CHECK_ERROR(MPI_Allreduce(from, to, 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
    CHECK_ERROR(MPI_Reduce(MPI_IN_PLACE, to, 1, MPI_INT, MPI_SUM, (check_rank + 1) % check_size, world),
                MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Reduce_scatter_block(from, to, -1, MPI_INT, MPI_SUM, world), MPI_ERR_COUNT);
    counts[check_size - 1] = -1;
    CHECK_ERROR(MPI_Reduce_scatter(from, to, counts, MPI_INT, MPI_SUM, world), MPI_ERR_COUNT);
}

TEST(a_pending_call_can_be_neither_cancelled_nor_freed)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (check_rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    if (check_rank == 0) {
        CHECK_ERROR(MPI_Cancel(&request), MPI_ERR_REQUEST);
        CHECK_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void)
{
    check_need_ranks(2);
    return check_main();
}
