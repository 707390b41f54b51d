/* The wait and test families, cancellation, generalised requests and statuses behave as the standard says.
 * ranks: 1 2
 */
#include "test/check.h"

enum { COUNT = 4 };

static int values[COUNT];
static MPI_Request requests[COUNT];
static MPI_Status statuses[COUNT];

static int peer(void)
{
    return check_size - 1 - check_rank;
}

/* Receives on tags 1 to 3; the first request is null. */
static void post_all(void)
{
    requests[0] = MPI_REQUEST_NULL;
    for (int tag = 1; tag < COUNT; tag++) {
        values[tag] = 0;
        MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
    }
}

static void serve(int tag)
{
    MPI_Ssend(&tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
}

static bool was_cancelled(MPI_Request *request)
{
    MPI_Status status;
    int cancelled = -1;
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

TEST(any_reports_one_request_or_that_none_is_active)
{
    int index = 0;
    int done = 1;
    post_all();
    MPI_Testany(COUNT, requests, &index, &done, statuses);
    CHECK(!done && index == MPI_UNDEFINED);
    serve(2);
    MPI_Request_get_status_any(COUNT, requests, &index, &done, statuses);
    CHECK(done && index == 2 && requests[2] != MPI_REQUEST_NULL);
    MPI_Testany(COUNT, requests, &index, &done, statuses);
    CHECK(done && index == 2 && requests[2] == MPI_REQUEST_NULL && statuses[0].MPI_TAG == 2 && values[2] == 2);
    for (int tag = 3; tag > 0; tag -= 2) {
        serve(tag);
        MPI_Waitany(COUNT, requests, &index, statuses);
        CHECK_EQUAL(index, tag);
    }
    MPI_Waitany(COUNT, requests, &index, statuses);
    CHECK(index == MPI_UNDEFINED && statuses[0].MPI_SOURCE == MPI_ANY_SOURCE && statuses[0].MPI_TAG == MPI_ANY_TAG);
}

TEST(some_reports_every_request_that_is_complete)
{
    int count = -1;
    int indices[COUNT];
    post_all();
    MPI_Testsome(COUNT, requests, &count, indices, statuses);
    CHECK_EQUAL(count, 0);
    serve(3);
    serve(1);
    MPI_Request_get_status_some(COUNT, requests, &count, indices, statuses);
    CHECK(count == 2 && requests[1] != MPI_REQUEST_NULL);
    MPI_Waitsome(COUNT, requests, &count, indices, statuses);
    CHECK(count == 2 && indices[0] == 1 && indices[1] == 3 && statuses[1].MPI_TAG == 3);
    serve(2);
    MPI_Testsome(COUNT, requests, &count, indices, MPI_STATUSES_IGNORE);
    CHECK(count == 1 && indices[0] == 2);
    MPI_Waitsome(COUNT, requests, &count, indices, statuses);
    CHECK_EQUAL(count, MPI_UNDEFINED);
}

TEST(all_changes_nothing_until_every_request_is_complete)
{
    int done = 1;
    post_all();
    serve(1);
    serve(2);
    MPI_Testall(COUNT, requests, &done, statuses);
    CHECK(!done && requests[1] != MPI_REQUEST_NULL);
    MPI_Request_get_status(requests[1], &done, statuses);
    CHECK(done && statuses[0].MPI_TAG == 1);
    serve(3);
    MPI_Request_get_status_all(COUNT, requests, &done, statuses);
    CHECK(done && requests[3] != MPI_REQUEST_NULL);
    statuses[2].MPI_ERROR = -7;
    MPI_Testall(COUNT, requests, &done, statuses);
    CHECK(done && requests[3] == MPI_REQUEST_NULL && statuses[2].MPI_TAG == 2 && statuses[2].MPI_ERROR == -7);
}

TEST(a_failure_among_many_is_reported_in_its_status_to_its_communicator)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < 3; i++) {
        statuses[i].MPI_ERROR = -7;
        MPI_Irecv(&values[i], 1, MPI_INT, 0, i, comm, &requests[i]);
        MPI_Send((int[]){1, 2}, i == 1 ? 2 : 1, MPI_INT, 0, i, comm);
    }
    MPI_Comm_free(&comm);
    CHECK_EQUAL(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_EQUAL(statuses[0].MPI_ERROR, MPI_SUCCESS);
    CHECK_EQUAL(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK_EQUAL(statuses[2].MPI_ERROR, MPI_SUCCESS);
}

TEST(a_completed_request_is_stale)
{
    post_all();
    MPI_Request copy = requests[1];
    for (int tag = 1; tag < COUNT; tag++) {
        serve(tag);
    }
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    CHECK_ERROR(MPI_Wait(&copy, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Waitall(1, &copy, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
}

TEST(only_an_inactive_persistent_request_starts)
{
    MPI_Recv_init(values, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[0]);
    MPI_Wait(&requests[0], statuses);
    CHECK_EQUAL(statuses[0].MPI_TAG, MPI_ANY_TAG);
    MPI_Start(&requests[0]);
    CHECK_ERROR(MPI_Start(&requests[0]), MPI_ERR_REQUEST);
    MPI_Cancel(&requests[0]);
    CHECK(was_cancelled(&requests[0]));
    MPI_Start(&requests[0]);
    serve(1);
    CHECK(!was_cancelled(&requests[0]));
    MPI_Request_free(&requests[0]);
}

TEST(a_cancelled_send_is_never_received)
{
    enum { LONG = 1 << 20 };
    static char data[LONG];
    int found = 1;
    MPI_Issend(data, 1, MPI_BYTE, peer(), 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(data, LONG, MPI_BYTE, peer(), 2, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Cancel(&requests[i]);
        CHECK(was_cancelled(&requests[i]));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
}

TEST(sends_are_cancelled_in_any_order)
{
    enum { MANY = 101, STEP = 37 };
    MPI_Request sends[MANY];
    int found = 1;
    for (int tag = 0; tag < MANY; tag++) {
        MPI_Issend(values, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &sends[tag]);
    }
    for (int turn = 0; turn < MANY; turn++) {
        const int tag = turn * STEP % MANY;
        MPI_Iprobe(0, tag, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
        CHECK(found);
        MPI_Cancel(&sends[tag]);
        CHECK(was_cancelled(&sends[tag]));
    }
    MPI_Iprobe(0, MPI_ANY_TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
}

TEST(a_matched_send_is_not_cancelled)
{
    MPI_Irecv(values, 1, MPI_INT, peer(), 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Issend(&check_size, 1, MPI_INT, peer(), 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Cancel(&requests[1]);
    CHECK(!was_cancelled(&requests[1]));
    CHECK(!was_cancelled(&requests[0]));
    CHECK_EQUAL(values[0], check_size);
}

TEST(a_freed_send_still_arrives)
{
    enum { LONG = 1 << 20 };
    static char data[2][LONG];
    check_fill(data[0], LONG, 3);
    MPI_Isend(data[0], LONG, MPI_BYTE, peer(), 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Recv(data[1], LONG, MPI_BYTE, peer(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_FILLED(data[1], LONG, 3);
}

typedef struct {
    int queries;
    int frees;
    int cancels;
    int code;
} job_t;

static int query_job(void *state, MPI_Status *status)
{
    job_t *job = state;
    job->queries++;
    MPI_Status_set_source(status, 11);
    MPI_Status_set_tag(status, 12);
    MPI_Status_set_cancelled(status, job->cancels > 0);
    MPI_Status_set_elements(status, MPI_INT, 13);
    return job->code;
}

static int free_job(void *state)
{
    ((job_t *)state)->frees++;
    return MPI_SUCCESS;
}

static int cancel_job(void *state, int complete)
{
    ((job_t *)state)->cancels += !complete;
    return MPI_SUCCESS;
}

TEST(a_generalised_request_reports_what_its_callbacks_say)
{
    job_t job = {0};
    int done = 1;
    int value = 0;
    MPI_Grequest_start(query_job, free_job, cancel_job, &job, &requests[0]);
    MPI_Test(&requests[0], &done, statuses);
    CHECK(!done && job.queries == 0);
    MPI_Cancel(&requests[0]);
    MPI_Grequest_complete(requests[0]);
    MPI_Wait(&requests[0], statuses);
    CHECK(job.queries == 1 && job.frees == 1 && job.cancels == 1);
    MPI_Status_get_source(statuses, &value);
    CHECK_EQUAL(value, 11);
    MPI_Status_get_tag(statuses, &value);
    CHECK_EQUAL(value, 12);
    MPI_Get_count(statuses, MPI_INT, &value);
    CHECK_EQUAL(value, 13);
    MPI_Test_cancelled(statuses, &value);
    CHECK_EQUAL(value, 1);
    MPI_Status_set_error(statuses, MPI_ERR_IO);
    MPI_Status_get_error(statuses, &value);
    CHECK_EQUAL(value, MPI_ERR_IO);
}

TEST(a_generalised_request_is_freed_by_the_later_of_free_and_complete)
{
    job_t job = {0};
    MPI_Grequest_start(query_job, free_job, cancel_job, &job, &requests[0]);
    MPI_Request copy = requests[0];
    MPI_Request_free(&requests[0]);
    CHECK_EQUAL(job.frees, 0);
    MPI_Grequest_complete(copy);
    CHECK(job.frees == 1 && job.queries == 0);
}

TEST(the_error_of_a_query_callback_comes_back)
{
    job_t job = {.code = MPI_ERR_IO};
    MPI_Grequest_start(query_job, free_job, cancel_job, &job, &requests[0]);
    MPI_Grequest_complete(requests[0]);
    CHECK_ERROR(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_EQUAL(job.frees, 1);
}

int main(void)
{
    return check_main();
}
