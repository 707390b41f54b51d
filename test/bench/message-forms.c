/* A message and its answer through each of the other point-to-point interfaces, at sizes that nothing is tuned to.
 * hop: (?!partitioned|synchronous).* 24 B
 * floor: cached streaming returning
 */
#include "test/bench/messages.h"

enum { PARTITIONS = 4, BUFFER_SPACE = 4 << 20 };

static int peer;
static MPI_Request sending = MPI_REQUEST_NULL;
static MPI_Request receiving = MPI_REQUEST_NULL;

static void ssend(const void *buffer, size_t size)
{
    MPI_Ssend(buffer, (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
}

static void bsend(const void *buffer, size_t size)
{
    MPI_Bsend(buffer, (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
}

static void isend(const void *buffer, size_t size)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(buffer, (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void irecv(void *buffer, size_t size)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(buffer, (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void recv_any(void *buffer, size_t size)
{
    MPI_Status status;
    MPI_Recv(buffer, (int)size, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
}

static void probe_and_recv(void *buffer, size_t size)
{
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Mprobe(peer, 0, MPI_COMM_WORLD, &message, &status);
    MPI_Mrecv(buffer, (int)size, MPI_BYTE, &message, &status);
}

static void start_send(const void *buffer, size_t size)
{
    if (sending == MPI_REQUEST_NULL) {
        MPI_Send_init(buffer, (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &sending);
    }
    MPI_Start(&sending);
    MPI_Wait(&sending, MPI_STATUS_IGNORE);
}

static void start_recv(void *buffer, size_t size)
{
    if (receiving == MPI_REQUEST_NULL) {
        MPI_Recv_init(buffer, (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &receiving);
    }
    MPI_Start(&receiving);
    MPI_Wait(&receiving, MPI_STATUS_IGNORE);
}

#if MPI_VERSION >= 4
static void send_large_count(const void *buffer, size_t size)
{
    MPI_Send_c(buffer, (MPI_Count)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
}

static void recv_large_count(void *buffer, size_t size)
{
    MPI_Recv_c(buffer, (MPI_Count)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_partitions(const void *buffer, size_t size)
{
    if (sending == MPI_REQUEST_NULL) {
        MPI_Psend_init(buffer, PARTITIONS, (int)size / PARTITIONS, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &sending);
    }
    MPI_Start(&sending);
    for (int partition = 0; partition < PARTITIONS; partition++) {
        MPI_Pready(partition, sending);
    }
    MPI_Wait(&sending, MPI_STATUS_IGNORE);
}

static void recv_partitions(void *buffer, size_t size)
{
    if (receiving == MPI_REQUEST_NULL) {
        MPI_Precv_init(buffer, PARTITIONS, (int)size / PARTITIONS, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &receiving);
    }
    start_recv(buffer, size);
}
#endif

static const struct {
    const char *name;
    void (*send)(const void *buffer, size_t size);
    void (*recv)(void *buffer, size_t size);
} forms[] = {
    {"synchronous", ssend, recv_bytes},
    {"buffered", bsend, recv_bytes},
    {"nonblocking", isend, irecv},
    {"wildcards", send_bytes, recv_any},
    {"matched probe", send_bytes, probe_and_recv},
    {"persistent", start_send, start_recv},
#if MPI_VERSION >= 4
    {"large-count", send_large_count, recv_large_count},
    {"partitioned", send_partitions, recv_partitions},
#endif
};

/* A ready send needs its receive to be posted, so each rank posts the next before it answers. */
static void ready(size_t size)
{
    void *buffers[] = {bench_allocate(size), bench_allocate(size)};
    MPI_Request request = MPI_REQUEST_NULL;
    int posted = 0;
    MPI_Irecv(buffers[posted], (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
    for (bench_t bench = bench_start(2, "ready %s", bench_size_name(size)); bench_next(&bench);) {
        for (int sender = 0; sender < 2; sender++) {
            if (sender == bench_rank) {
                bench_mark(&bench, buffers[!posted], size, sender);
                MPI_Rsend(buffers[!posted], (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
            } else {
                MPI_Wait(&request, MPI_STATUS_IGNORE);
                BENCH_REQUIRE(bench_holds(&bench, buffers[posted], size, sender));
                posted = !posted;
                MPI_Irecv(buffers[posted], (int)size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
            }
        }
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    bounce(bench_start_floor(2, "ready %s", bench_size_name(size)), buffers[0], size, bare_send, bare_recv);
    free(buffers[0]);
    free(buffers[1]);
}

static void free_if_made(MPI_Request *request)
{
    if (*request != MPI_REQUEST_NULL) {
        MPI_Request_free(request);
    }
}

void bench_group(void)
{
    peer = 1 - bench_rank;
    void *space = bench_allocate(BUFFER_SPACE);
    MPI_Buffer_attach(space, BUFFER_SPACE);
    for (const size_t *drawn = BENCH_SIZES(24, 2900, 300000); *drawn != 0; drawn++) {
        const size_t size = *drawn / PARTITIONS * PARTITIONS;
        void *buffer = bench_allocate(size);
        for (size_t form = 0; form < sizeof forms / sizeof forms[0]; form++) {
            const char *name = forms[form].name;
            bounce(bench_start(2, "%s %s", name, bench_size_name(size)), buffer, size, forms[form].send,
                   forms[form].recv);
            bounce(bench_start_floor(2, "%s %s", name, bench_size_name(size)), buffer, size, bare_send, bare_recv);
            free_if_made(&sending);
            free_if_made(&receiving);
        }
        free(buffer);
        ready(size);
    }
    int detached = 0;
    MPI_Buffer_detach(&space, &detached);
    free(space);
}
