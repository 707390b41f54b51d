/* Runs a group's cases one sample at a time, as the driver asks.
 *
 * The jobs of all implementations are alive together and sleep between their turns, so that the samples of a case
 * are milliseconds apart. Rank 0 speaks to the driver, in lines:
 *
 *     case NAME              -> sample | next
 *     sample NS HOP HOP      -> sample | next
 *     end                    -> next
 */
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "test/bench/bare.h"
#include "test/bench/harness/board.h"

enum {
    LINE_SIZE = 256,
    /* Another job ran just before, so the caches are refilled by a third as many rounds as are timed. */
    WARM_UP_DIVISOR = 3,
    /* A short trial mostly measures the barrier before it, so the rounds grow by at most this factor a step. */
    MAX_GROWTH = 16,
};

typedef enum { PHASE_IGNORED, PHASE_NEW, PHASE_FIRST_CHECK, PHASE_WARM_UP, PHASE_TIMED, PHASE_LAST_CHECK } phase_t;

int bench_rank;
int bench_size;

static FILE *driver;
static int64_t sample_ns;

static struct {
    char announcement[LINE_SIZE];
    int operations;
    phase_t phase;
    int64_t rounds; /* in a timed phase */
    bool is_slow;   /* one round outlasts a sample */
    int64_t started;
    int64_t paused;
    int64_t untimed;
    double hop_before;
} current;

static void connect_to_driver(void)
{
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "../driver"};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    BENCH_REQUIRE(fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0);
    driver = fdopen(fd, "r");
    BENCH_REQUIRE(driver != NULL);
}

/* Collective. Sends rank 0's line, and returns whether the driver wants a sample. */
static bool ask_driver(const char *line)
{
    char answer[LINE_SIZE] = "";
    board_sleep();
    if (bench_rank == 0) {
        dprintf(fileno(driver), "%s\n", line);
        BENCH_REQUIRE(fgets(answer, sizeof answer, driver) != NULL);
    }
    return board_share(strcmp(answer, "sample\n") == 0);
}

static bench_t start(bool is_floor, int operations, const char *name_format, va_list arguments)
{
    int prefix = snprintf(current.announcement, LINE_SIZE, "case ");
    vsnprintf(current.announcement + prefix, LINE_SIZE - (size_t)prefix, name_format, arguments);
    current.operations = operations;
    current.phase = is_floor == (getenv("BENCH_FLOOR") != NULL) ? PHASE_NEW : PHASE_IGNORED;
    current.rounds = 1;
    current.is_slow = false;
    return (bench_t){.round = UINT64_MAX};
}

bench_t bench_start(int operations, const char *name_format, ...)
{
    va_list arguments;
    va_start(arguments, name_format);
    bench_t bench = start(false, operations, name_format, arguments);
    va_end(arguments);
    return bench;
}

bench_t bench_start_floor(int operations, const char *name_format, ...)
{
    va_list arguments;
    va_start(arguments, name_format);
    bench_t bench = start(true, operations, name_format, arguments);
    va_end(arguments);
    return bench;
}

void bench_pause(void)
{
    current.paused = board_clock_ns();
}

void bench_resume(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    current.untimed += board_clock_ns() - current.paused;
}

/* The functions below enter a phase and return its number of rounds. */

static int64_t begin_timing(void)
{
    current.phase = PHASE_TIMED;
    current.untimed = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    current.started = board_clock_ns();
    return current.rounds;
}

static int64_t begin_sample(void)
{
    current.hop_before = board_hop();
    if (current.is_slow) {
        return begin_timing();
    }
    current.phase = PHASE_WARM_UP;
    return current.rounds / WARM_UP_DIVISOR + 1;
}

static int64_t end_timing(void)
{
    enum { WHOLE, TIMED, TIMES };
    int64_t times[TIMES] = {board_clock_ns() - current.started};
    times[TIMED] = times[WHOLE] - current.untimed;
    MPI_Allreduce(MPI_IN_PLACE, times, TIMES, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);

    int64_t rounds = current.rounds;
    int64_t fitting = rounds * sample_ns / (times[WHOLE] + 1);
    current.is_slow = fitting == 0;
    current.rounds = fitting > rounds * MAX_GROWTH ? rounds * MAX_GROWTH : fitting + current.is_slow;
    if (times[WHOLE] < sample_ns / 3) {
        return begin_timing();
    }
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "sample %.2f %.1f %.1f", (double)times[TIMED] / (double)(rounds * current.operations),
             current.hop_before, board_hop());
    if (ask_driver(line)) {
        return begin_sample();
    }
    current.phase = PHASE_LAST_CHECK;
    return 1;
}

static int64_t advance(void)
{
    switch (current.phase) {
    case PHASE_NEW:
        /* A rank that sleeps must have nothing left that another is waiting for. */
        MPI_Barrier(MPI_COMM_WORLD);
        current.phase = PHASE_FIRST_CHECK;
        return ask_driver(current.announcement) ? 1 : 0;
    case PHASE_FIRST_CHECK:
        MPI_Barrier(MPI_COMM_WORLD);
        return begin_sample();
    case PHASE_WARM_UP:
        return begin_timing();
    case PHASE_TIMED:
        return end_timing();
    default:
        return 0;
    }
}

bench_t bench_next_phase(uint64_t round)
{
    int64_t rounds = advance();
    return (bench_t){
        .round = round,
        .verifying = current.phase == PHASE_FIRST_CHECK || current.phase == PHASE_LAST_CHECK,
        .rounds_left = rounds,
    };
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &bench_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &bench_size);
    const char *length = getenv("BENCH_SAMPLE_NS");
    BENCH_REQUIRE(length != NULL);
    sample_ns = strtoll(length, NULL, 10);
    board_open();
    bare_open();
    if (bench_rank == 0) {
        connect_to_driver();
    }
    bench_group();
    MPI_Barrier(MPI_COMM_WORLD);
    ask_driver("end");
    MPI_Finalize();
    return EXIT_SUCCESS;
}
