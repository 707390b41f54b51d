/* Message rates under MPI_THREAD_MULTIPLE.
 * hop: ping-pong 8 B
 * floor: cached streaming returning
 */
#include <pthread.h>

#include "test/bench/messages.h"

enum { THREADS = 2, BURSTS_PER_THREAD = 200 };

/* The harness calls MPI_Init; the profiling interface lets this group ask for more. */
int MPI_Init(int *argc, char ***argv)
{
    int provided = MPI_THREAD_SINGLE;
    const int err = PMPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &provided);
    BENCH_REQUIRE(provided == MPI_THREAD_MULTIPLE);
    return err;
}

typedef struct {
    const bench_t *bench;
    int tag;
} job_t;

static void *stream_on_own_tag(void *argument)
{
    const job_t *job = argument;
    uint64_t values[STREAM_LENGTH];
    MPI_Request requests[STREAM_LENGTH];
    for (int burst = 0; burst < BURSTS_PER_THREAD; burst++) {
        for (int i = 0; i < STREAM_LENGTH; i++) {
            if (bench_rank == 0) {
                values[i] = bench_stamp(job->bench, burst + i);
                MPI_Isend(&values[i], 1, MPI_UINT64_T, 1, job->tag, MPI_COMM_WORLD, &requests[i]);
            } else {
                MPI_Irecv(&values[i], 1, MPI_UINT64_T, 0, job->tag, MPI_COMM_WORLD, &requests[i]);
            }
        }
        MPI_Waitall(STREAM_LENGTH, requests, MPI_STATUSES_IGNORE);
        BENCH_REQUIRE(values[STREAM_LENGTH - 1] == bench_stamp(job->bench, burst + STREAM_LENGTH - 1));
        if (bench_rank == 0) {
            MPI_Recv(NULL, 0, MPI_BYTE, 1, job->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Send(NULL, 0, MPI_BYTE, 0, job->tag, MPI_COMM_WORLD);
        }
    }
    return NULL;
}

void bench_group(void)
{
    for (const size_t *size = BENCH_SIZES(8, 5000); *size != 0; size++) {
        ping_pong(*size, bare_send, bare_recv);
    }
    stream(sizeof(uint64_t));
    bare_burst("stream 8 B");
    const int messages = THREADS * BURSTS_PER_THREAD * STREAM_LENGTH;
    for (bench_t bench = bench_start(messages, "stream 8 B, %d threads a rank", THREADS); bench_next(&bench);) {
        pthread_t threads[THREADS];
        job_t jobs[THREADS];
        for (int i = 0; i < THREADS; i++) {
            jobs[i] = (job_t){&bench, i};
            BENCH_REQUIRE(pthread_create(&threads[i], NULL, stream_on_own_tag, &jobs[i]) == 0);
        }
        for (int i = 0; i < THREADS; i++) {
            pthread_join(threads[i], NULL);
        }
    }
    bare_burst("stream 8 B, 2 threads a rank");
}
