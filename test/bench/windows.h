/* Runs rows of a table of one-sided accesses. Each even rank is the origin for the rank after it, which under a lock
 * waits in a barrier. */
#ifndef TEST_BENCH_WINDOWS_H
#define TEST_BENCH_WINDOWS_H

#include <stdio.h>

#include "test/bench/bench.h"

typedef enum { ALLOCATED, SHARED, CREATED, ALLOC_MEM, DYNAMIC } flavour_t;
typedef enum { PUT, GET, ACCUMULATE, GET_ACCUMULATE, FETCH_AND_OP, COMPARE_AND_SWAP } operation_t;
/* The first four are inside MPI_Win_lock_all. */
typedef enum { FLUSH, FLUSH_LOCAL, REQUEST, BURST, LOCK, EXCLUSIVE, FENCE, PSCW } sync_t;

typedef struct {
    flavour_t flavour;
    operation_t operation;
    size_t size;
    sync_t sync;
    bool strided; /* both sides have a gap of two doubles after every two */
    bool sweeps;
} row_t;

enum { BURST_LENGTH = 64, MOST_REPEATS = 100, BYTES_PER_ROUND = 640 << 10, LINE_DOUBLES = 8 };

typedef struct {
    MPI_Win win;
    char *memory;
    MPI_Aint start; /* of the partner's memory */
} window_t;

typedef struct {
    row_t row;
    window_t window;
    MPI_Group partner;
    MPI_Datatype type;
    int count;
    size_t span; /* of one access */
    size_t cells;
    double *operand;
    double *result;
    int64_t counter; /* what the target's first word holds, for the operations on one word */
} trial_t;

static inline bool is_origin(void)
{
    return bench_rank % 2 == 0;
}

static inline window_t open_window(flavour_t flavour, size_t size)
{
    window_t window = {0};
    if (flavour == ALLOCATED || flavour == SHARED) {
        (flavour == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)((MPI_Aint)size, 1, MPI_INFO_NULL,
                                                                         MPI_COMM_WORLD, &window.memory, &window.win);
        return window;
    }
    if (flavour == ALLOC_MEM) {
        MPI_Alloc_mem((MPI_Aint)size, MPI_INFO_NULL, &window.memory);
    } else {
        window.memory = malloc(size);
    }
    if (flavour != DYNAMIC) {
        MPI_Win_create(window.memory, (MPI_Aint)size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        return window;
    }
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    MPI_Win_attach(window.win, window.memory, (MPI_Aint)size);
    MPI_Get_address(window.memory, &window.start);
    MPI_Sendrecv_replace(&window.start, 1, MPI_AINT, bench_rank ^ 1, 0, bench_rank ^ 1, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    return window;
}

static inline void close_window(flavour_t flavour, window_t *window)
{
    if (flavour == DYNAMIC) {
        MPI_Win_detach(window->win, window->memory);
    }
    MPI_Win_free(&window->win);
    if (flavour == ALLOC_MEM) {
        MPI_Free_mem(window->memory);
    } else if (flavour == CREATED || flavour == DYNAMIC) {
        free(window->memory);
    }
}

static inline const char *flavour_name(flavour_t flavour)
{
    return (const char *[]){"allocated", "shared", "created", "Alloc_mem", "dynamic"}[flavour];
}

/* Until the next call. */
static inline const char *row_name(const row_t *row)
{
    static const char *const operations[] = {
        "put", "get", "accumulate", "get-accumulate", "fetch-and-op", "compare-and-swap"};
    static const char *const syncs[] = {"flush", "flush_local",    "request", "64 a flush_all",
                                        "lock",  "exclusive lock", "fence",   "post and start"};
    static char name[128];
    (void)snprintf(name, sizeof name, "%s: %s %s%s, %s", flavour_name(row->flavour), operations[row->operation],
                   bench_size_name(row->size), row->strided ? " strided" : "", syncs[row->sync]);
    return name;
}

/* Small whole numbers, so that sums are exact. */
static inline double operand_at(uint64_t round, size_t index)
{
    return (double)(int)((round + index) % 4096 + 1);
}

static inline double memory_at(uint64_t round, size_t index)
{
    return operand_at(3 * round, 7 * index) / 4;
}

static inline void renew_operand(double *operand, size_t span, uint64_t round, size_t step)
{
    for (size_t i = 0; i < span / sizeof(double); i += step) {
        operand[i] = operand_at(round, i);
    }
}

/* These two are inlined, since a call costs a good part of the fastest accesses. */
__attribute__((always_inline)) static inline void issue(trial_t *trial, size_t cell, MPI_Request *request)
{
    const MPI_Aint at = trial->window.start + (MPI_Aint)(cell * trial->span);
    const int target = bench_rank + 1;
    const int count = trial->count;
    MPI_Datatype type = trial->type;
    MPI_Win win = trial->window.win;
    double *result = trial->result;
    const double *operand = trial->operand;
    static const int64_t one = 1;
    static int64_t swapped[2];
    switch (trial->row.operation) {
    case PUT:
        request != NULL ? MPI_Rput(operand, count, type, target, at, count, type, win, request)
                        : MPI_Put(operand, count, type, target, at, count, type, win);
        break;
    case GET:
        request != NULL ? MPI_Rget(result, count, type, target, at, count, type, win, request)
                        : MPI_Get(result, count, type, target, at, count, type, win);
        break;
    case ACCUMULATE:
        MPI_Accumulate(operand, count, type, target, at, count, type, MPI_SUM, win);
        break;
    case GET_ACCUMULATE:
        MPI_Get_accumulate(operand, count, type, result, count, type, target, at, count, type, MPI_SUM, win);
        break;
    case FETCH_AND_OP:
        MPI_Fetch_and_op(&one, result, MPI_INT64_T, target, at, MPI_SUM, win);
        break;
    case COMPARE_AND_SWAP:
        swapped[0] = trial->counter;
        swapped[1] = trial->counter + 1;
        MPI_Compare_and_swap(&swapped[1], &swapped[0], result, MPI_INT64_T, target, at, win);
        break;
    }
}

__attribute__((always_inline)) static inline void access_as_origin(trial_t *trial)
{
    const int target = bench_rank + 1;
    MPI_Win win = trial->window.win;
    MPI_Request request;
    switch (trial->row.sync) {
    case FLUSH:
        issue(trial, 0, NULL);
        MPI_Win_flush(target, win);
        break;
    case FLUSH_LOCAL:
        issue(trial, 0, NULL);
        MPI_Win_flush_local(target, win);
        break;
    case REQUEST:
        issue(trial, 0, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case BURST:
        for (size_t cell = 0; cell < BURST_LENGTH; cell++) {
            issue(trial, cell, NULL);
        }
        MPI_Win_flush_all(win);
        break;
    case LOCK:
    case EXCLUSIVE:
        MPI_Win_lock(trial->row.sync == LOCK ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, win);
        issue(trial, 0, NULL);
        MPI_Win_unlock(target, win);
        break;
    case FENCE:
        issue(trial, 0, NULL);
        MPI_Win_fence(0, win);
        break;
    case PSCW:
        MPI_Win_start(trial->partner, 0, win);
        issue(trial, 0, NULL);
        MPI_Win_complete(win);
        break;
    }
}

static inline void access_as_target(const trial_t *trial)
{
    if (trial->row.sync == FENCE) {
        MPI_Win_fence(0, trial->window.win);
    } else if (trial->row.sync == PSCW) {
        MPI_Win_post(trial->partner, 0, trial->window.win);
        MPI_Win_wait(trial->window.win);
    }
}

static inline void open_epoch(const trial_t *trial)
{
    if (trial->row.sync == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, trial->window.win);
    } else if (trial->row.sync < LOCK && is_origin()) {
        MPI_Win_lock_all(0, trial->window.win);
    }
}

static inline void close_epoch(const trial_t *trial)
{
    if (trial->row.sync == FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, trial->window.win);
    } else if (trial->row.sync < LOCK && is_origin()) {
        MPI_Win_unlock_all(trial->window.win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The target writes its own memory, or compares it with `model`. */
static inline void visit_memory(const trial_t *trial, const void *model, bool writes)
{
    if (!is_origin()) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, bench_rank, 0, trial->window.win);
        if (writes) {
            memcpy(trial->window.memory, model, trial->cells * trial->span);
        }
        BENCH_REQUIRE(memcmp(trial->window.memory, model, trial->cells * trial->span) == 0);
        MPI_Win_unlock(bench_rank, trial->window.win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* What the access does, in plain C. */
static inline void simulate(const trial_t *trial, double *memory, double *result)
{
    const operation_t operation = trial->row.operation;
    for (size_t i = 0; i < trial->span / sizeof(double); i++) {
        const size_t bytes = trial->row.strided ? (i % 4 < 2) * sizeof(double) : trial->row.size - i * sizeof(double);
        const double sum = memory[i] + trial->operand[i];
        const int64_t next = trial->counter + 1;
        const void *const news[] = {&trial->operand[i], &memory[i], &sum, &sum, &next, &next};
        if (operation != PUT && operation != ACCUMULATE) {
            memcpy(&result[i], &memory[i], bytes < sizeof(double) ? bytes : sizeof(double));
        }
        memmove(&memory[i], news[operation], bytes < sizeof(double) ? bytes : sizeof(double));
    }
}

/* One access to fresh memory, after which every byte of both sides is checked. */
static inline void verify(trial_t *trial, uint64_t round)
{
    double *memory = bench_allocate(trial->cells * trial->span);
    double *result = bench_allocate(trial->span);
    for (size_t i = 0; i < trial->cells * trial->span / sizeof(double); i++) {
        memory[i] = memory_at(round, i);
    }
    memcpy(&trial->counter, memory, sizeof trial->counter);
    renew_operand(trial->operand, trial->span, round, 1);
    memset(trial->result, 0, trial->span);
    close_epoch(trial);
    visit_memory(trial, memory, true);
    open_epoch(trial);
    is_origin() ? access_as_origin(trial) : access_as_target(trial);
    close_epoch(trial);
    for (size_t cell = 0; cell < trial->cells; cell++) {
        simulate(trial, memory + cell * trial->span / sizeof(double), result);
    }
    BENCH_REQUIRE(!is_origin() || memcmp(trial->result, result, trial->span) == 0);
    visit_memory(trial, memory, false);
    open_epoch(trial);
    memcpy(&trial->counter, memory, sizeof trial->counter);
    free(result);
    free(memory);
}

/* Operands are renewed in every cache line, and a result's first word is checked where it is known. */
static inline void repeat_as_origin(trial_t *trial, uint64_t round, int repeats)
{
    const operation_t operation = trial->row.operation;
    for (int i = 0; i < repeats; i++) {
        if (operation == GET || operation >= FETCH_AND_OP) {
            trial->result[0] = 0;
            access_as_origin(trial);
            BENCH_REQUIRE(memcmp((const void *)trial->result, &trial->counter, sizeof trial->counter) == 0);
            trial->counter += operation != GET;
        } else {
            renew_operand(trial->operand, trial->span, round + (uint64_t)i, LINE_DOUBLES);
            access_as_origin(trial);
        }
    }
}

/* Under a lock the origin repeats its access, so that the barrier that holds the target inside MPI costs little. */
static inline int repeats_of(const row_t *row)
{
    const size_t fitting = BYTES_PER_ROUND / row->size / (row->sync == BURST ? BURST_LENGTH : 1);
    return row->sync >= FENCE || fitting == 0 ? 1 : fitting < MOST_REPEATS ? (int)fitting : MOST_REPEATS;
}

static inline void time_trial(trial_t *trial)
{
    const int repeats = repeats_of(&trial->row);
    open_epoch(trial);
    for (bench_t bench = bench_start(repeats * (int)trial->cells, "%s", row_name(&trial->row)); bench_next(&bench);) {
        if (bench.verifying) {
            verify(trial, bench.round);
            continue;
        }
        is_origin() ? repeat_as_origin(trial, bench.round, repeats) : access_as_target(trial);
        if (trial->row.sync < FENCE) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    close_epoch(trial);
}

static inline void run_row(row_t row)
{
    const size_t doubles = (row.size + sizeof(double) - 1) / sizeof(double);
    const bool is_copy = row.operation == PUT || row.operation == GET;
    row.size = is_copy ? row.size : doubles * sizeof(double);
    trial_t trial = {
        .row = row,
        .type = row.size % sizeof(double) != 0 ? MPI_BYTE : MPI_DOUBLE,
        .count = (int)(row.size % sizeof(double) != 0 ? row.size : doubles),
        .span = doubles * sizeof(double) * (row.strided ? 2 : 1),
        .cells = row.sync == BURST ? BURST_LENGTH : 1,
    };
    if (row.strided) {
        MPI_Type_vector((int)doubles / 2, 2, 4, MPI_DOUBLE, &trial.type);
        MPI_Type_commit(&trial.type);
        trial.count = 1;
    }
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){bench_rank ^ 1}, &trial.partner);
    trial.operand = bench_allocate(trial.span);
    trial.result = bench_allocate(trial.span);
    /* MPICH 4.0 gives wrong results in an allocated window of 8 bytes. */
    trial.window = open_window(row.flavour, (trial.cells * trial.span + 15) / 16 * 16);
    time_trial(&trial);
    close_window(row.flavour, &trial.window);
    free(trial.result);
    free(trial.operand);
    MPI_Group_free(&trial.partner);
    MPI_Group_free(&world);
    if (row.strided) {
        MPI_Type_free(&trial.type);
    }
}

static inline void run_rows(const row_t *rows, size_t count)
{
    for (const row_t *row = rows; row < rows + count; row++) {
        if (!row->sweeps || getenv("BENCH_SWEEP") == NULL) {
            run_row(*row);
            continue;
        }
        for (const size_t *size = BENCH_SIZES(8, 64 * BENCH_MIB); *size != 0; size++) {
            run_row((row_t){row->flavour, row->operation, *size, row->sync, false, true});
        }
    }
}

#endif
