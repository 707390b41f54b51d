/* One-sided communication between two ranks of a node.
 * floor: cached streaming returning
 */
#include "test/bench/window-floors.h"

enum { MANY = 10000, LIVE_WINDOWS = 1000, WINDOW_SIZE = 64 << 10 };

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

static void ask_in_shared_memory(const row_t *row, const exchange_t *exchange)
{
    if (is_origin()) {
        bare_send(exchange->operand, exchange->question);
        bare_recv(exchange->result, exchange->answer);
    } else {
        bare_move(NULL, 0, exchange->memory, exchange->question, row->operation == PUT ? memcpy : add_terms);
        bare_send(exchange->memory, exchange->answer);
    }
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
    run_rows_and_floors(rows, sizeof rows / sizeof *rows, ask_in_shared_memory);
    for (flavour_t flavour = ALLOCATED; flavour <= DYNAMIC; flavour++) {
        make_and_free(flavour, 1);
    }
    make_and_free(ALLOCATED, LIVE_WINDOWS);
    many_requests();
}
