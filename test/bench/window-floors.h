/* The floors of one-sided accesses. Strided data counts as contiguous, and a burst has none. */
#ifndef TEST_BENCH_WINDOW_FLOORS_H
#define TEST_BENCH_WINDOW_FLOORS_H

#include <stdatomic.h>

#include "test/bench/bare.h"
#include "test/bench/windows.h"

#if defined(__x86_64__)
__attribute__((target_clones("avx512f", "default")))
#endif
static void *
add_terms(void *to, const void *terms, size_t length)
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
static inline void access_in_bare_memory(const row_t *row, char *memory, const void *operand, void *result)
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
        add_terms(memory, operand, row->size);
    }
    if (locks || (row->operation == PUT && row->sync == FLUSH)) {
        atomic_fetch_add(&word, 1);
    }
}

/* Private memory takes a question and an answer, of these sizes. */
typedef struct {
    char *memory;
    const void *operand;
    void *result;
    size_t question;
    size_t answer;
} exchange_t;

typedef void ask_t(const row_t *row, const exchange_t *exchange);

static inline void time_floor(const row_t *row, ask_t *ask)
{
    const bool is_private = row->flavour == CREATED || row->flavour == DYNAMIC;
    char *memory = bench_allocate(row->size);
    double *operand = bench_allocate(row->size);
    double *result = bench_allocate(row->size);
    const exchange_t exchange = {memory, operand, result, .question = row->operation == GET ? 0 : row->size,
                                 .answer = row->operation == PUT || row->operation == ACCUMULATE ? 0 : row->size};
    for (bench_t bench = bench_start_floor(1, "%s", row_name(row)); bench_next(&bench);) {
        if (is_origin() && row->operation != GET && row->operation < FETCH_AND_OP) {
            renew_operand(operand, row->size, bench.round, LINE_DOUBLES);
        }
        if (is_private) {
            ask(row, &exchange);
        } else if (is_origin()) {
            access_in_bare_memory(row, memory, operand, result);
        }
        if (!is_private && row->sync >= FENCE) {
            bare_barrier();
        }
    }
    free(result);
    free(operand);
    free(memory);
}

static inline void run_rows_and_floors(const row_t *rows, size_t count, ask_t *ask)
{
    for (const row_t *row = rows; row < rows + count; row++) {
        run_rows(row, 1);
        if (row->sync != BURST) {
            time_floor(row, ask);
        }
    }
}

#endif
