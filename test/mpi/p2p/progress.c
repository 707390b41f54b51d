/* On shared memory, a rank that is outside MPI holds up nobody who does not need it, and a waiting rank sleeps.
 * ranks: 5
 */
#include <sys/resource.h>
#include <unistd.h>

#include "test/check.h"

enum { LONG = 3 << 20, NAP_MICROSECONDS = 1000 };

static char data[LONG];

/* Ranks signal each other through files, so that they can wait without calling MPI. */
static void raise_flag(const char *name)
{
    FILE *file = fopen(name, "w");
    CHECK(file != NULL && fclose(file) == 0);
}

static void await_flag(const char *name)
{
    while (access(name, F_OK) != 0) {
        usleep(NAP_MICROSECONDS);
    }
}

TEST(a_long_message_arrives_while_its_sender_computes)
{
    if (!check_all_copy_across()) {
        return;
    }
    if (check_rank == 0) {
        MPI_Request requests[2];
        check_fill(data, LONG, 1);
        MPI_Isend(data, LONG, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(data, LONG / 2, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[1]);
        await_flag("received");
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else if (check_rank == 1) {
        MPI_Recv(data, LONG, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, LONG, 1);
        static char spread[LONG];
        MPI_Datatype spaced = MPI_DATATYPE_NULL;
        MPI_Type_vector(LONG / 2, 1, 2, MPI_BYTE, &spaced);
        MPI_Type_commit(&spaced);
        MPI_Recv(spread, 1, spaced, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Type_free(&spaced);
        for (size_t i = 0; i < LONG / 2; i++) {
            CHECK(spread[2 * i] == data[i] && spread[2 * i + 1] == 0);
        }
        raise_flag("received");
    }
}

TEST(more_buffered_messages_than_a_queue_holds_arrive_while_their_sender_computes)
{
    enum { MESSAGES = 4, SIZE = 900000 };
    if (!check_all_copy_across()) {
        return;
    }
    if (check_rank == 0) {
        int size = MESSAGES * (SIZE + MPI_BSEND_OVERHEAD);
        void *space = malloc((size_t)size);
        MPI_Buffer_attach(space, size);
        await_flag("absent");
        for (uint64_t key = 0; key < MESSAGES; key++) {
            check_fill(data, SIZE, key);
            MPI_Bsend(data, SIZE, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        }
        raise_flag("buffered");
        await_flag("emptied");
        MPI_Buffer_detach(&space, &size);
        free(space);
    } else if (check_rank == 1) {
        raise_flag("absent");
        await_flag("buffered");
        for (uint64_t key = 0; key < MESSAGES; key++) {
            MPI_Recv(data, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_FILLED(data, SIZE, key);
        }
        raise_flag("emptied");
    }
}

/* Rank 0 sends what the receiver cannot fetch, and then makes only calls that have nothing to wait for. */
static void send_while_calling(void (*call)(void), const char *flag)
{
    enum { BLOCK = 1024, BLOCKS = LONG / BLOCK / 2 };
    if (check_rank == 0) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Datatype spaced = MPI_DATATYPE_NULL;
        MPI_Type_vector(BLOCKS, BLOCK, 2 * BLOCK, MPI_BYTE, &spaced);
        MPI_Type_commit(&spaced);
        memset(data, 'x', LONG);
        MPI_Isend(data, 1, spaced, 1, 0, MPI_COMM_WORLD, &request);
        while (access(flag, F_OK) != 0) {
            call();
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Type_free(&spaced);
    } else if (check_rank == 1) {
        memset(data, 0, LONG);
        MPI_Recv(data, BLOCKS * BLOCK, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(strspn(data, "x"), BLOCKS * BLOCK);
        raise_flag(flag);
    }
}

static void meet_nobody(void)
{
    MPI_Barrier(MPI_COMM_SELF);
}

static void meet_nobody_by_request(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_SELF, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST(a_message_leaves_during_collectives_that_never_wait)
{
    if (check_all_share_memory()) {
        send_while_calling(meet_nobody, "blocking");
        send_while_calling(meet_nobody_by_request, "nonblocking");
    }
}

TEST(receivers_that_hold_all_of_a_sender_s_buffers_do_not_stop_another)
{
    enum { SIZE = 8192, EACH = 300, ABSENT = 3, PRESENT = ABSENT + 1, LAST_SIZE = 200000 };
    static MPI_Request requests[ABSENT * EACH];
    if (!check_all_share_memory()) {
        return;
    }
    if (check_rank == 0) {
        check_fill(data, LAST_SIZE, 2);
        for (int i = 0; i < ABSENT * EACH; i++) {
            MPI_Isend(data, SIZE, MPI_BYTE, 1 + i % ABSENT, 0, MPI_COMM_WORLD, &requests[i]);
        }
        MPI_Send(data, SIZE, MPI_BYTE, PRESENT, 0, MPI_COMM_WORLD);
        MPI_Send(data, LAST_SIZE, MPI_BYTE, PRESENT, 0, MPI_COMM_WORLD);
        MPI_Waitall(ABSENT * EACH, requests, MPI_STATUSES_IGNORE);
    } else if (check_rank == PRESENT) {
        MPI_Recv(data, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(data, LAST_SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, LAST_SIZE, 2);
        raise_flag("served");
    } else if (check_rank <= ABSENT) {
        await_flag("served");
        for (int i = 0; i < EACH; i++) {
            MPI_Recv(data, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_FILLED(data, SIZE, 2);
        }
    }
}

static long processor_microseconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}

TEST(a_long_wait_uses_under_a_twentieth_of_a_processor)
{
    enum { WAIT_MICROSECONDS = 500000 };
    const long before = processor_microseconds();
    if (check_rank == 0) {
        usleep(WAIT_MICROSECONDS);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const long used = processor_microseconds() - before;
    CHECK_THAT(used < WAIT_MICROSECONDS / 20, "the wait used %ld microseconds of processor time", used);
}

int main(void)
{
    check_need_ranks(5);
    return check_main();
}
