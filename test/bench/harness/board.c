#include "test/bench/harness/board.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "test/bench/bench.h"

/* The hop depends on the cache slice that a line belongs to, so the probe takes the median of several lines. */
enum { PROBE_LINES = 7, PROBE_TRIPS = 24, PROBE_RANKS = 2 };

typedef struct {
    pthread_barrier_t barrier;
    int value;
    struct {
        _Alignas(128) _Atomic uint64_t turn;
    } lines[PROBE_LINES];
} board_t;

static board_t *board;
static cpu_set_t probe_cpu;

int64_t board_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void bind_to(const cpu_set_t *cpus)
{
    BENCH_REQUIRE(sched_setaffinity(0, sizeof *cpus, cpus) == 0);
}

void board_open(void)
{
    int fd = open("../board", O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    BENCH_REQUIRE(fd >= 0 && ftruncate(fd, sizeof *board) == 0);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    BENCH_REQUIRE(board != MAP_FAILED);
    close(fd);
    if (bench_rank == 0) {
        pthread_barrierattr_t attributes;
        pthread_barrierattr_init(&attributes);
        pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        pthread_barrier_init(&board->barrier, &attributes, (unsigned)bench_size);
    }
    MPI_Barrier(MPI_COMM_WORLD);

    const char *cpus = getenv("BENCH_CPUS");
    BENCH_REQUIRE(cpus != NULL && strchr(cpus, ',') != NULL && bench_size >= PROBE_RANKS);
    size_t cpu = strtoul(bench_rank % 2 == 0 ? cpus : strchr(cpus, ',') + 1, NULL, 10);
    CPU_SET(cpu, &probe_cpu);
    /* Floors know which ranks share a processor. */
    if (bench_size == PROBE_RANKS || getenv("BENCH_FLOOR") != NULL) {
        bind_to(&probe_cpu);
    }
}

void board_sleep(void)
{
    pthread_barrier_wait(&board->barrier);
}

int board_share(int value)
{
    if (bench_rank == 0) {
        board->value = value;
    }
    board_sleep();
    value = board->value;
    board_sleep();
    return value;
}

/* Rank 0 makes the count odd and rank 1 makes it even. The line carries nothing else, so no ordering is needed. */
static void bounce(_Atomic uint64_t *turn, uint64_t *count, int trips)
{
    for (int trip = 0; trip < trips; trip++, *count += 2) {
        if (bench_rank == 0) {
            atomic_store_explicit(turn, *count + 1, memory_order_relaxed);
        }
        uint64_t awaited = *count + (bench_rank == 0 ? 2 : 1);
        while (atomic_load_explicit(turn, memory_order_relaxed) != awaited) {
        }
        if (bench_rank == 1) {
            atomic_store_explicit(turn, *count + 2, memory_order_relaxed);
        }
    }
}

static int compare_times(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) - (*(const int64_t *)left < *(const int64_t *)right);
}

static double probe(void)
{
    static uint64_t counts[PROBE_LINES];
    int64_t times[PROBE_LINES];
    for (int line = 0; line < PROBE_LINES; line++) {
        bounce(&board->lines[line].turn, &counts[line], 1);
        int64_t start = board_clock_ns();
        bounce(&board->lines[line].turn, &counts[line], PROBE_TRIPS);
        times[line] = board_clock_ns() - start;
    }
    qsort(times, PROBE_LINES, sizeof times[0], compare_times);
    int64_t median = times[PROBE_LINES / 2];
    return (double)median / (2 * PROBE_TRIPS);
}

double board_hop(void)
{
    if (bench_size == PROBE_RANKS) {
        return probe();
    }
    double hop = 0;
    board_sleep();
    if (bench_rank < PROBE_RANKS) {
        cpu_set_t usual;
        BENCH_REQUIRE(sched_getaffinity(0, sizeof usual, &usual) == 0);
        bind_to(&probe_cpu);
        hop = probe();
        bind_to(&usual);
    }
    board_sleep();
    return hop;
}
