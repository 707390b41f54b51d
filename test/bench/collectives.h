/* Cases and floors for the groups that time collectives at some number of ranks. */
#ifndef TEST_BENCH_COLLECTIVES_H
#define TEST_BENCH_COLLECTIVES_H

#include <stdio.h>

#include "test/bench/bare.h"
#include "test/bench/collective-jobs.h"

enum { LONGEST_NAME = 128 };

/* ---- Floors: the same blocks, moved and added in bare C. Their results are not checked. ---- */

/* From a sum to the term that this rank adds to it. */
static ptrdiff_t to_own_term;

#if defined(__x86_64__)
__attribute__((target_clones("avx2", "default")))
#endif
static void *
add_piece(void *to, const void *piece, size_t length)
{
    typedef double four_t __attribute__((vector_size(4 * sizeof(double)), aligned(1), may_alias));
    for (size_t at = 0; at < length; at += sizeof(four_t)) {
        char *sum = (char *)to + at;
        *(four_t *)sum = *(const four_t *)(sum + to_own_term) + *(const four_t *)((const char *)piece + at);
    }
    return to;
}

static inline const block_t *block_for(const buffer_t *buffer, int index)
{
    return &buffer->blocks[buffer->block_count > 1 ? index : 0];
}

static inline bool is_one_way(const job_t *job)
{
    return job->flow != TO_ALL && job->flow != TO_NEIGHBOURS && job->flow != NOBODY;
}

static inline void keep_own_block(const job_t *job)
{
    const bool is_alone = job->collective == SCAN && bench_rank == 0;
    if (is_alone || (!(job->traits & SUMS) && job->flow != TO_NEIGHBOURS && job->collective != BCAST &&
                     reaches(job->flow, bench_rank, bench_rank))) {
        const block_t *own = block_for(&job->send, bench_rank);
        memcpy(block_for(&job->recv, bench_rank)->bytes, own->bytes, own->size);
    }
}

static inline void move_in_pair(const job_t *job)
{
    const int other = 1 - bench_rank;
    for (int i = 0; i < job->peer_count; i++) {
        const block_t *out = block_for(&job->send, i);
        const block_t *in = block_for(&job->recv, i);
        if (job->peers[i] == other) {
            to_own_term = block_for(&job->send, bench_rank)->bytes - in->bytes;
            bare_move(reaches(job->flow, bench_rank, other) ? out->bytes : NULL, out->size,
                      reaches(job->flow, other, bench_rank) ? in->bytes : NULL, in->size,
                      job->traits & SUMS && job->collective != EXSCAN ? add_piece : memcpy);
        }
    }
}

/* Each block is copied out and in, and every rank gets one turn unless a root may run ahead. */
static inline void move_in_crowd(const job_t *job)
{
    to_own_term = 0;
    for (int i = 0; i < job->send.block_count; i++) {
        if (!(job->traits & PERSONAL) || job->peers[i] != bench_rank) {
            bare_copy_twice(NULL, job->send.blocks[i].bytes, job->send.blocks[i].size, memcpy);
        }
    }
    if (!is_one_way(job)) {
        bare_barrier();
    }
    for (int i = 0; i < job->peer_count && job->recv.block_count != 0; i++) {
        const block_t *in = block_for(&job->recv, i);
        if (job->peers[i] != bench_rank && reaches(job->flow, job->peers[i], bench_rank)) {
            bare_copy_twice(in->bytes, NULL, in->size, job->traits & SUMS ? add_piece : memcpy);
        }
    }
}

/* Among more than two, a long allreduce moves least as a reduce-scatter and an allgather. */
static inline void time_floor(collective_t collective, size_t size, const char *name)
{
    const bool is_sliced = collective == ALLREDUCE && bench_size > 2 && size >= BENCH_KIB * (size_t)bench_size;
    const size_t slice = size / (size_t)bench_size;
    job_t job = job_of(is_sliced ? REDUCE_SCATTER_BLOCK : collective, is_sliced ? slice : size, BLOCKING);
    job_t gathering = job_of(ALLGATHER, slice, BLOCKING);
    for (bench_t bench = bench_start_floor(1, "%s", name); bench_next(&bench);) {
        if (bench.round == 0) {
            prepare(&job);
        }
        if (bench.round == 0 && is_sliced) {
            prepare(&gathering);
        }
        write_blocks(&bench, &job);
        (bench_size == 2 ? move_in_pair : move_in_crowd)(&job);
        keep_own_block(&job);
        if (is_sliced) {
            move_in_crowd(&gathering);
        }
    }
    finish(&job);
    finish(&gathering);
}

/* ---- Cases ---- */

/* On many ranks a sample has only a few rounds, which would not get past an implementation's work of the first calls.
 */
static inline void warm_up(job_t *job)
{
    enum { MANY_RANKS = 16, ROUNDS = 16 };
    for (int round = 0; round < ROUNDS && bench_size >= MANY_RANKS; round++) {
        run_once(job);
    }
}

static inline void time_collective(collective_t collective, size_t size, form_t form)
{
    static const char *const form_names[] = {"", ", nonblocking", ", persistent"};
    job_t job = job_of(collective, size, form);
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "%s%s%s%s", collectives[collective].name, collective == BARRIER ? "" : " ",
             collective == BARRIER ? ""
             : job.size == 0       ? "0 B"
                                   : bench_size_name(job.size),
             form_names[form]);
    for (bench_t bench = bench_start(1, "%s", name); bench_next(&bench);) {
        /* The first round is not timed, and a case that is filtered out has none. */
        if (bench.round == 0) {
            prepare(&job);
            warm_up(&job);
        }
        write_blocks(&bench, &job);
        run_once(&job);
        check_blocks(&bench, &job);
    }
    finish(&job);
    /* A pair's barrier has the hop for its floor. */
    if (bench_size > 2 || collective != BARRIER) {
        time_floor(collective, size, name);
    }
}

typedef enum { SMALL, MEDIUM, LARGE, SCALES } scale_t;

/* The sizes and forms go round, so that a few cases meet many of each. */
static inline void time_at_scale(collective_t collective, scale_t scale)
{
    enum { CHOICES = 5 };
    static const size_t sizes[SCALES][CHOICES] = {{8, 27, 64, 105, 256},
                                                  {4 * BENCH_KIB, 1001, 16 * BENCH_KIB, 5003, 40009},
                                                  {300007, BENCH_MIB, 128 * BENCH_KIB, 4 * BENCH_MIB, 1500011}};
    const size_t size = sizes[scale][collective % CHOICES];
    time_collective(collective, scale == LARGE ? size / (size_t)(bench_size / 2) : size,
                    (collective / SCALES + scale) % FORMS);
}

/* Under --sweep, times every collective in every form from 0 bytes on, and returns true. */
static inline bool sweep(void)
{
    const size_t most_in_job = 256 * BENCH_MIB;
    if (getenv("BENCH_SWEEP") == NULL) {
        return false;
    }
    for (collective_t collective = BARRIER; collective < COLLECTIVE_COUNT; collective++) {
        const size_t largest = collective == BARRIER ? 0 : most_in_job / (size_t)(bench_size * bench_size);
        for (form_t form = BLOCKING; form < FORMS; form++) {
            time_collective(collective, 0, form);
            for (const size_t *size = BENCH_SIZES(1, largest); largest != 0 && *size != 0; size++) {
                time_collective(collective, *size, form);
            }
        }
    }
    return true;
}

#endif
