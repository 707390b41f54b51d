/* One-sided communication between two ranks of a node.
 * floor: cached streaming returning
 */
#include <stdatomic.h>

#include "test/bench/bare.h"
#include "test/bench/windows.h"

enum { MANY = 10000, LIVE_WINDOWS = 1000, WINDOW_SIZE = 64 << 10, LARGEST_FLOOR = 4 << 20 };

static const row_t rows[] = {
    {ALLOCATED, PUT, 8, .sync = FLUSH},
    {ALLOCATED, PUT, 8, .sync = FENCE},
    {ALLOCATED, PUT, 8, .sync = PSCW},
    {ALLOCATED, PUT, 8, .sync = BURST},
    {ALLOCATED, PUT, 2901, .sync = EXCLUSIVE, .sweeps = true},
    {ALLOCATED, PUT, 32 << 10, .sync = FLUSH, .strided = true},
    {ALLOCATED, PUT, 1 << 20, .sync = FLUSH},
    {ALLOCATED, GET, 8, .sync = LOCK},
    {ALLOCATED, GET, 200, .sync = REQUEST},
    {ALLOCATED, GET, 40003, .sync = FLUSH_LOCAL},
    {ALLOCATED, ACCUMULATE, 8, .sync = FLUSH},
    {ALLOCATED, ACCUMULATE, 64 << 10, .sync = FLUSH},
    {ALLOCATED, GET_ACCUMULATE, 1000, .sync = LOCK},
    {ALLOCATED, FETCH_AND_OP, 8, .sync = FLUSH},
    {ALLOCATED, COMPARE_AND_SWAP, 8, .sync = FLUSH},
    {SHARED, PUT, 250, .sync = FENCE},
    {SHARED, GET, 4 << 20, .sync = PSCW},
    {SHARED, ACCUMULATE, 4 << 10, .sync = FLUSH, .strided = true},
    {CREATED, PUT, 8, .sync = FLUSH},
    {CREATED, PUT, 8, .sync = FENCE},
    {CREATED, PUT, 8, .sync = PSCW},
    {CREATED, PUT, 8, .sync = BURST},
    {CREATED, PUT, 2901, .sync = FLUSH, .sweeps = true},
    {CREATED, PUT, 32 << 10, .sync = FENCE, .strided = true},
    {CREATED, PUT, 40003, .sync = PSCW},
    {CREATED, PUT, 1 << 20, .sync = LOCK},
    {CREATED, GET, 8, .sync = LOCK},
    {CREATED, GET, 200, .sync = REQUEST},
    {CREATED, GET, 40003, .sync = FLUSH, .sweeps = true},
    {CREATED, GET, 4 << 20, .sync = FENCE},
    {CREATED, ACCUMULATE, 8, .sync = BURST},
    {CREATED, ACCUMULATE, 64 << 10, .sync = FLUSH, .sweeps = true},
    {CREATED, GET_ACCUMULATE, 1000, .sync = EXCLUSIVE},
    {CREATED, FETCH_AND_OP, 8, .sync = FLUSH},
    {ALLOC_MEM, PUT, 8, .sync = REQUEST},
    {ALLOC_MEM, GET, 40003, .sync = LOCK},
    {ALLOC_MEM, ACCUMULATE, 2904, .sync = FENCE},
    {ALLOC_MEM, FETCH_AND_OP, 8, .sync = FLUSH_LOCAL},
    {DYNAMIC, PUT, 8, .sync = FLUSH},
    {DYNAMIC, GET, 4 << 10, .sync = LOCK, .strided = true},
    {DYNAMIC, ACCUMULATE, 300000, .sync = PSCW},
    {DYNAMIC, COMPARE_AND_SWAP, 8, .sync = FLUSH},
};

#if defined(__x86_64__)
__attribute__((target_clones("avx512f", "default")))
#endif
static void *
add(void *to, const void *terms, size_t length)
{
    typedef double line_t __attribute__((vector_size(LINE_DOUBLES * sizeof(double)), aligned(sizeof(double))));
    size_t i = 0;
    for (; i + LINE_DOUBLES <= length / sizeof(double); i += LINE_DOUBLES) {
        *(line_t *)((double *)to + i) += *(const line_t *)((const double *)terms + i);
    }
    for (; i < length / sizeof(double); i++) {
        ((double *)to)[i] += ((const double *)terms)[i];
    }
    return to;
}

/* The copy or the sum, between the atomic instructions that a lock or a flush needs. */
static void access_in_bare_memory(const row_t *row, char *memory, const void *operand, void *result)
{
    static _Atomic uint64_t word;
    const bool locks = row->sync == LOCK || row->sync == EXCLUSIVE;
    if (locks || row->operation >= ACCUMULATE) {
        atomic_fetch_add(&word, 1);
    }
    if (row->operation == GET || row->operation == GET_ACCUMULATE) {
        memcpy(result, memory, row->size);
    }
    if (row->operation == PUT) {
        memcpy(memory, operand, row->size);
    } else if (row->operation <= GET_ACCUMULATE && row->operation != GET && row->size > sizeof word) {
        add(memory, operand, row->size);
    }
    if (locks || (row->operation == PUT && row->sync == FLUSH)) {
        atomic_fetch_add(&word, 1);
    }
}

/* Private memory takes a question and an answer. */
static void access_by_bare_messages(const row_t *row, char *memory, const void *operand, void *result)
{
    const size_t question = row->operation == GET ? 0 : row->size;
    const size_t answer = row->operation == PUT || row->operation == ACCUMULATE ? 0 : row->size;
    if (is_origin()) {
        bare_send(operand, question);
        bare_recv(result, answer);
    } else {
        bare_move(NULL, 0, memory, question, row->operation == PUT ? memcpy : add);
        bare_send(memory, answer);
    }
}

/* Strided data counts as contiguous. */
static void time_floor(const row_t *row, char *shared)
{
    const bool is_private = row->flavour == CREATED || row->flavour == DYNAMIC;
    char *memory = bench_allocate(row->size);
    double *operand = bench_allocate(row->size);
    double *result = bench_allocate(row->size);
    for (bench_t bench = bench_start_floor(1, "%s", row_name(row)); bench_next(&bench);) {
        if (is_origin() && row->operation != GET && row->operation < FETCH_AND_OP) {
            renew_operand(operand, row->size, bench.round, LINE_DOUBLES);
        }
        if (is_private) {
            access_by_bare_messages(row, memory, operand, result);
        } else if (is_origin()) {
            access_in_bare_memory(row, shared, operand, result);
        }
        if (!is_private && row->sync >= FENCE) {
            bare_barrier();
        }
    }
    free(result);
    free(operand);
    free(memory);
}

static void make_and_free(flavour_t flavour, int live)
{
    window_t *windows = bench_allocate((size_t)live * sizeof *windows);
    const char *suffix = live > 1 ? ", 1000 live" : "";
    for (bench_t bench = bench_start(live, "%s: make and free%s", flavour_name(flavour), suffix); bench_next(&bench);) {
        for (int i = 0; i < live; i++) {
            windows[i] = open_window(flavour, WINDOW_SIZE);
            bench_mark(&bench, windows[i].memory, sizeof(uint64_t), i);
        }
        for (int i = 0; i < live; i++) {
            BENCH_REQUIRE(bench_holds(&bench, windows[i].memory, sizeof(uint64_t), i));
            close_window(flavour, &windows[i]);
        }
    }
    free(windows);
}

static void many_requests(void)
{
    static MPI_Request requests[MANY];
    uint64_t *results = bench_allocate(MANY * sizeof *results);
    window_t window = open_window(CREATED, MANY * sizeof *results);
    MPI_Win_lock_all(0, window.win);
    for (bench_t bench = bench_start(MANY, "created: get 8 B, 10000 requests"); bench_next(&bench);) {
        bench_write(&bench, window.memory, MANY * sizeof *results, 0);
        MPI_Win_sync(window.win);
        MPI_Barrier(MPI_COMM_WORLD);
        if (is_origin()) {
            for (int i = 0; i < MANY; i++) {
                MPI_Rget(&results[i], 1, MPI_UINT64_T, 1, i * (MPI_Aint)sizeof *results, 1, MPI_UINT64_T, window.win,
                         &requests[i]);
            }
            MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
            BENCH_REQUIRE(bench_holds(&bench, results, MANY * sizeof *results, 0));
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Win_unlock_all(window.win);
    close_window(CREATED, &window);
    free(results);
}

void bench_group(void)
{
    char *shared = bare_share(LARGEST_FLOOR);
    for (const row_t *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        run_rows(row, 1);
        if (row->sync != BURST) {
            time_floor(row, shared);
        }
    }
    for (flavour_t flavour = ALLOCATED; flavour <= DYNAMIC; flavour++) {
        make_and_free(flavour, 1);
    }
    make_and_free(ALLOCATED, LIVE_WINDOWS);
    many_requests();
}
