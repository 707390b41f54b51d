/* Point-to-point messages between two ranks of a node.
 * hop: ping-pong [08] B
 * floor: cached streaming returning
 */
#include "test/bench/messages.h"

enum { DEPTH = 1000, TAG_GO = DEPTH };

typedef void exchange_t(void *outgoing, void *incoming, int size);

static void sendrecv(void *outgoing, void *incoming, int size)
{
    const int peer = 1 - bench_rank;
    MPI_Sendrecv(outgoing, size, MPI_BYTE, peer, 0, incoming, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void post_and_wait(void *outgoing, void *incoming, int size)
{
    MPI_Request requests[2];
    MPI_Irecv(incoming, size, MPI_BYTE, 1 - bench_rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(outgoing, size, MPI_BYTE, 1 - bench_rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void bare_exchange(void *outgoing, void *incoming, int size)
{
    bare_move(outgoing, (size_t)size, incoming, (size_t)size, memcpy);
}

/* The two buffers change places, so that what is sent was just written. */
static void exchange(bench_t bench, size_t size, exchange_t *how)
{
    void *buffers[] = {bench_allocate(size), bench_allocate(size)};
    while (bench_next(&bench)) {
        void *outgoing = buffers[bench.round % 2];
        void *incoming = buffers[1 - bench.round % 2];
        bench_mark(&bench, outgoing, size, bench_rank);
        how(outgoing, incoming, (int)size);
        BENCH_REQUIRE(bench_holds(&bench, incoming, size, 1 - bench_rank));
    }
    free(buffers[0]);
    free(buffers[1]);
}

static void exchanges(const char *name, exchange_t *how, const size_t *sizes)
{
    for (const size_t *size = sizes; *size != 0; size++) {
        exchange(bench_start(1, "%s %s", name, bench_size_name(*size)), *size, how);
        exchange(bench_start_floor(1, "%s %s", name, bench_size_name(*size)), *size, bare_exchange);
    }
}

static void send_to_self(size_t size)
{
    void *outgoing = bench_allocate(size);
    void *incoming = bench_allocate(size);
    for (bench_t bench = bench_start(1, "to itself %s", bench_size_name(size)); bench_next(&bench);) {
        bench_write(&bench, outgoing, size, 0);
        MPI_Sendrecv(outgoing, (int)size, MPI_BYTE, bench_rank, 0, incoming, (int)size, MPI_BYTE, bench_rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        BENCH_REQUIRE(bench_holds(&bench, incoming, size, 0));
    }
    for (bench_t bench = bench_start_floor(1, "to itself %s", bench_size_name(size)); bench_next(&bench);) {
        bench_write(&bench, outgoing, size, 0);
        memcpy(incoming, outgoing, size);
        BENCH_REQUIRE(bench_holds(&bench, incoming, size, 0));
    }
    free(outgoing);
    free(incoming);
}

static void signal_from(int sender)
{
    if (bench_rank == sender) {
        MPI_Send(NULL, 0, MPI_BYTE, 1 - sender, TAG_GO, MPI_COMM_WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, sender, TAG_GO, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void match_posted_in_reverse(void)
{
    uint64_t values[DEPTH] = {0};
    MPI_Request requests[DEPTH];
    for (bench_t bench = bench_start(DEPTH, "1000 posted, reversed"); bench_next(&bench);) {
        for (int tag = 0; tag < DEPTH && bench_rank == 1; tag++) {
            MPI_Irecv(&values[tag], 1, MPI_UINT64_T, 0, tag, MPI_COMM_WORLD, &requests[tag]);
        }
        signal_from(1);
        if (bench_rank == 0) {
            for (int tag = DEPTH - 1; tag >= 0; tag--) {
                values[tag] = bench_stamp(&bench, tag);
                MPI_Send(&values[tag], 1, MPI_UINT64_T, 1, tag, MPI_COMM_WORLD);
            }
        } else {
            MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
            for (int tag = 0; tag < DEPTH; tag++) {
                BENCH_REQUIRE(values[tag] == bench_stamp(&bench, tag));
            }
        }
    }
}

static void match_unexpected_in_reverse(void)
{
    uint64_t values[DEPTH] = {0};
    MPI_Request requests[DEPTH];
    for (bench_t bench = bench_start(DEPTH, "1000 unexpected, reversed"); bench_next(&bench);) {
        for (int tag = 0; tag < DEPTH && bench_rank == 0; tag++) {
            values[tag] = bench_stamp(&bench, tag);
            MPI_Isend(&values[tag], 1, MPI_UINT64_T, 1, tag, MPI_COMM_WORLD, &requests[tag]);
        }
        signal_from(0);
        if (bench_rank == 0) {
            MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
        } else {
            for (int tag = DEPTH - 1; tag >= 0; tag--) {
                MPI_Recv(&values[tag], 1, MPI_UINT64_T, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                BENCH_REQUIRE(values[tag] == bench_stamp(&bench, tag));
            }
        }
        signal_from(1);
    }
}

/* Rank 1 serves whichever of its receives completes, as a master does. */
static void wait_for_any(void)
{
    uint64_t values[DEPTH] = {0};
    MPI_Request requests[DEPTH];
    for (bench_t bench = bench_start(DEPTH, "Waitany of 1000"); bench_next(&bench);) {
        for (int tag = 0; tag < DEPTH && bench_rank == 1; tag++) {
            MPI_Irecv(&values[tag], 1, MPI_UINT64_T, 0, tag, MPI_COMM_WORLD, &requests[tag]);
        }
        signal_from(1);
        for (int tag = 0; tag < DEPTH; tag++) {
            if (bench_rank == 0) {
                values[tag] = bench_stamp(&bench, tag);
                MPI_Send(&values[tag], 1, MPI_UINT64_T, 1, tag, MPI_COMM_WORLD);
            } else {
                int index = 0;
                MPI_Waitany(DEPTH, requests, &index, MPI_STATUS_IGNORE);
                BENCH_REQUIRE(values[index] == bench_stamp(&bench, index));
            }
        }
    }
}

/* A look at one line of shared memory. */
static void bare_poll(const char *name)
{
    const volatile int *flag = bare_share(sizeof *flag);
    for (bench_t bench = bench_start_floor(1, "%s", name); bench_next(&bench);) {
        BENCH_REQUIRE(*flag == 0);
    }
}

/* What a program pays that looks for messages between pieces of its work. */
static void poll_in_vain(void)
{
    int found = false;
    for (bench_t bench = bench_start(1, "Iprobe in vain"); bench_next(&bench);) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        BENCH_REQUIRE(!found);
    }
    bare_poll("Iprobe in vain");
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_GO, MPI_COMM_WORLD, &request);
    for (bench_t bench = bench_start(1, "Test in vain"); bench_next(&bench);) {
        MPI_Test(&request, &found, MPI_STATUS_IGNORE);
        BENCH_REQUIRE(!found);
    }
    bare_poll("Test in vain");
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void bench_group(void)
{
    ping_pong(0, bare_send, bare_recv);
    for (const size_t *size =
             BENCH_SIZES(8, 100, 256, 4 * BENCH_KIB, 20001, 64 * BENCH_KIB, BENCH_MIB, 16 * BENCH_MIB, 64 * BENCH_MIB);
         *size != 0; size++) {
        ping_pong(*size, bare_send, bare_recv);
    }
    for (const size_t *size = BENCH_SIZES(8, BENCH_KIB, 100000); *size != 0; size++) {
        stream(*size);
        bare_stream(bench_start_floor(STREAM_LENGTH, "stream %s", bench_size_name(*size)), *size, 1, bare_send,
                    bare_recv);
    }
    exchanges("sendrecv", sendrecv, BENCH_SIZES(16, 5000, 256 * BENCH_KIB));
    exchanges("Irecv, Isend, Waitall", post_and_wait, BENCH_SIZES(16, 5000, 2500000));
    for (const size_t *size = BENCH_SIZES(16, 100000); *size != 0; size++) {
        send_to_self(*size);
    }
    match_posted_in_reverse();
    match_unexpected_in_reverse();
    bare_burst("1000 unexpected, reversed");
    wait_for_any();
    poll_in_vain();
}
