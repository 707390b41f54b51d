/* Typical calls through the other ABIs and through Fortran. Their floor is the same call in C and the standard ABI.
 * dialects: yes
 */
#include "test/bench/bench.h"

/* dialects.F90 has the same two. */
enum { REPEATS = 16, STREAM_LENGTH = 64 };

/* MPICH 4.0 misplaces the parts of a window of eight bytes a rank. */
enum { WINDOW_BYTES = 64 };

typedef struct {
    int (*ask_rank)(void);                       /* returns the sum of the answers */
    void (*ping_pong)(int rank, int64_t *value); /* rank 1 adds one */
    void (*stream)(int rank, int64_t values[STREAM_LENGTH]);
    int64_t (*allreduce)(int64_t value);
    void (*put)(int target, int64_t value, MPI_Fint window);
} language_t;

int fortran_ask_rank(void);
void fortran_ping_pong(int rank, int64_t *value);
void fortran_stream(int rank, int64_t values[STREAM_LENGTH]);
int64_t fortran_allreduce(int64_t value);
void fortran_put(int target, int64_t value, MPI_Fint window);

static MPI_Win c_window;

static int c_ask_rank(void)
{
    int sum = 0;
    for (int i = 0; i < REPEATS; i++) {
        int rank = 0;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        sum += rank;
    }
    return sum;
}

static void c_ping_pong(int rank, int64_t *value)
{
    MPI_Status status;
    if (rank == 0) {
        MPI_Send(value, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(value, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, &status);
    } else {
        MPI_Recv(value, 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, &status);
        ++*value;
        MPI_Send(value, 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD);
    }
}

static void c_stream(int rank, int64_t values[STREAM_LENGTH])
{
    MPI_Request requests[STREAM_LENGTH];
    for (int i = 0; i < STREAM_LENGTH; i++) {
        if (rank == 0) {
            MPI_Isend(&values[i], 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(&values[i], 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
    }
    MPI_Waitall(STREAM_LENGTH, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) {
        MPI_Recv(values, 0, MPI_INT64_T, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(values, 0, MPI_INT64_T, 0, 1, MPI_COMM_WORLD);
    }
}

static int64_t c_allreduce(int64_t value)
{
    int64_t sum = 0;
    MPI_Allreduce(&value, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static void c_put(int target, int64_t value, MPI_Fint window)
{
    (void)window;
    for (int i = 0; i < REPEATS; i++) {
        MPI_Put(&value, 1, MPI_INT64_T, target, 0, 1, MPI_INT64_T, c_window);
        MPI_Win_flush(target, c_window);
    }
}

static const language_t c = {c_ask_rank, c_ping_pong, c_stream, c_allreduce, c_put};
static const language_t fortran = {fortran_ask_rank, fortran_ping_pong, fortran_stream, fortran_allreduce, fortran_put};

typedef bench_t start_t(int operations, const char *name_format, ...);

static void time_messages(start_t *start, const language_t *calls, const char *dialect)
{
    for (bench_t bench = start(2, "%s: ping-pong 8 B", dialect); bench_next(&bench);) {
        int64_t value = bench_rank == 0 ? (int64_t)bench.round : -1;
        calls->ping_pong(bench_rank, &value);
        BENCH_REQUIRE(value == (int64_t)bench.round + 1);
    }
    int64_t values[STREAM_LENGTH];
    for (bench_t bench = start(STREAM_LENGTH, "%s: stream 8 B", dialect); bench_next(&bench);) {
        for (int i = 0; i < STREAM_LENGTH; i++) {
            values[i] = bench_rank == 0 ? (int64_t)bench.round + i : -1;
        }
        calls->stream(bench_rank, values);
        for (int i = 0; i < STREAM_LENGTH; i++) {
            BENCH_REQUIRE(values[i] == (int64_t)bench.round + i);
        }
    }
}

static void time_puts(start_t *start, const language_t *calls, const char *dialect)
{
    int64_t *slot = NULL;
    MPI_Win_allocate(WINDOW_BYTES, sizeof *slot, MPI_INFO_NULL, MPI_COMM_WORLD, &slot, &c_window);
    const MPI_Fint window = MPI_Win_c2f(c_window);
    MPI_Win_lock_all(0, c_window);
    for (bench_t bench = start(REPEATS, "%s: put + flush", dialect); bench_next(&bench);) {
        if (bench_rank == 0) {
            calls->put(1, (int64_t)bench.round, window);
        }
        if (bench.verifying) {
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Win_sync(c_window);
            BENCH_REQUIRE(bench_rank == 0 || *slot == (int64_t)bench.round);
        }
    }
    MPI_Win_unlock_all(c_window);
    MPI_Win_free(&c_window);
}

static void time_calls(start_t *start, const language_t *calls, const char *dialect)
{
    for (bench_t bench = start(REPEATS, "%s: Comm_rank", dialect); bench_next(&bench);) {
        BENCH_REQUIRE(calls->ask_rank() == REPEATS * bench_rank);
    }
    time_messages(start, calls, dialect);
    for (bench_t bench = start(1, "%s: allreduce 8 B", dialect); bench_next(&bench);) {
        BENCH_REQUIRE(calls->allreduce((int64_t)bench.round + bench_rank) == 2 * (int64_t)bench.round + 1);
    }
    time_puts(start, calls, dialect);
}

void bench_group(void)
{
    const char *dialect = getenv("BENCH_DIALECT");
    BENCH_REQUIRE(dialect != NULL);
    time_calls(bench_start, strstr(dialect, "Fortran") != NULL ? &fortran : &c, dialect);
    time_calls(bench_start_floor, &c, dialect);
}
