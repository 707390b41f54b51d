/* Runs: the engine under every collective. An algorithm is straight-line code that issues steps to a run.
 *
 * A step is attempted as it is issued. If it cannot finish yet, a blocking run waits for it, and a nonblocking one
 * records it and all that follow, for progress to finish. A persistent run records every step, and replays them at
 * each start. So an algorithm must not touch data, or branch on it, except in a step. */
#ifndef OMPI_COLL_RUN_H
#define OMPI_COLL_RUN_H

#include <stdalign.h>

#include "ompi/coll/blocks.h"
#include "ompi/coll/team.h"
#include "ompi/p2p/transfer.h"
#include "opal/sys/copy.h"

typedef struct ompi_run ompi_run_t;

/* The first member of each kind of step. */
typedef struct ompi_step {
    /* Returns false to be called again. It leaves the step as it is, but may keep its place in `run->cursor`. */
    bool (*attempt)(ompi_run_t *run, const struct ompi_step *step);
    struct ompi_step *next;
} ompi_step_t;

/* Enough for the steps, transfers and scratch of a short collective on a few ranks. */
enum { OMPI_RUN_SPACE = 2048 };

struct ompi_run {
    bool blocking;
    bool recording;
    bool exclusive; /* it uses a board or arranges teams, so later calls on the communicator wait for it */
    bool abandoned; /* memory ran out: no further step is attempted */
    bool streams;
    int cursor;
    int tag;
    const ompi_comm_t *comm;       /* for reports of deadlocks */
    ompi_request_t *outcome;       /* keeps the first error */
    struct ompi_passage *underway; /* transfers that have not been waited for */
    struct ompi_passage *idle;
    struct ompi_chunk *chunks;
    size_t space_used;
    struct ompi_chunk *marked_chunks;
    size_t marked_space;
    ompi_step_t *steps;
    ompi_step_t *last_step;
    alignas(OPAL_CACHE_LINE) char space[OMPI_RUN_SPACE];
};

OPAL_INLINE void ompi_run_open(ompi_run_t *run, const ompi_comm_t *comm, bool blocking, int tag,
                               ompi_request_t *outcome)
{
    run->blocking = blocking;
    run->recording = false;
    run->exclusive = false;
    run->abandoned = false;
    run->streams = false;
    run->cursor = 0;
    run->tag = tag;
    run->comm = comm;
    run->outcome = outcome;
    run->underway = NULL;
    run->idle = NULL;
    run->chunks = NULL;
    run->space_used = 0;
    run->steps = NULL;
}

void ompi_run_free_chunks(ompi_run_t *run, const struct ompi_chunk *end);

OPAL_INLINE void ompi_run_close(ompi_run_t *run)
{
    if (OPAL_UNLIKELY(run->chunks != NULL)) {
        ompi_run_free_chunks(run, NULL);
    }
}

/* Rewinding a run that has finished drops its steps, and the memory that it has taken since the mark. */
void ompi_run_mark(ompi_run_t *run);
void ompi_run_rewind(ompi_run_t *run);

/* Memory that lasts until the run is closed. NULL abandons the run; steps may still be issued with that address. */
void *ompi_run_scratch(ompi_run_t *run, int64_t bytes);

OPAL_COLD void ompi_run_abandon(ompi_run_t *run);

/* Notes that the sizes which two ranks passed do not agree. The run goes on, so that the other ranks finish. */
OPAL_COLD void ompi_run_mismatch(ompi_run_t *run, int sender, int64_t sent, int64_t expected);

/* Waits for a step or records it. */
void ompi_run_hold(ompi_run_t *run, const ompi_step_t *step, size_t size);

OPAL_INLINE void ompi_run_issue(ompi_run_t *run, const ompi_step_t *step, size_t size)
{
    if (run->recording || !step->attempt(run, step)) {
        ompi_run_hold(run, step, size);
    }
}

/* Attempts recorded steps from `step` on, and returns the first that is not finished, or NULL. */
const ompi_step_t *ompi_run_replay(ompi_run_t *run, const ompi_step_t *step, bool is_starting);

/* If the unfinished `step` waits for a transfer, has `task` run when that completes, and returns true. */
bool ompi_run_notify(ompi_run_t *run, const ompi_step_t *step, ompi_task_t *task);

/* ---- Steps. Sends and receives go on until the next ompi_run_wait; both ends skip those of no bytes. ---- */

void ompi_run_send(ompi_run_t *run, const ompi_team_t *team, int peer, ompi_data_t data);
void ompi_run_recv(ompi_run_t *run, const ompi_team_t *team, int peer, ompi_data_t data);

/* The same, from within the attempt of another step. */
void ompi_run_start_recv(ompi_run_t *run, const ompi_team_t *team, int peer, const ompi_data_t *data);

/* Sends a message without content to `to`, and waits for one from `from`. */
void ompi_run_signal(ompi_run_t *run, const ompi_team_t *team, int to, int from);

/* What a receive does with packed elements as they arrive: result = mine op theirs, or the other way round. */
typedef struct ompi_merge {
    ompi_op_kernel_t *kernel;
    size_t element_size;
    const char *mine;
    char *result;
    bool mine_is_left;
} ompi_merge_t;

void ompi_run_recv_merging(ompi_run_t *run, const ompi_team_t *team, int peer, int64_t bytes,
                           const ompi_merge_t *merge);

void ompi_run_wait_for_transfers(ompi_run_t *run);

OPAL_INLINE void ompi_run_wait(ompi_run_t *run)
{
    if (run->underway != NULL || run->recording) {
        ompi_run_wait_for_transfers(run);
    }
}

OPAL_INLINE void ompi_copy_two_lines(char *to, const char *from, size_t length)
{
    if (length <= OPAL_CACHE_LINE) {
        opal_copy_short(to, from, length);
    } else {
        memcpy(to, from, OPAL_CACHE_LINE);
        memcpy(to + length - OPAL_CACHE_LINE, from + length - OPAL_CACHE_LINE, OPAL_CACHE_LINE);
    }
}

OPAL_INLINE void ompi_copy_bytes(void *to, const void *from, size_t length)
{
    if (length <= 2 * (size_t)OPAL_CACHE_LINE) {
        ompi_copy_two_lines(to, from, length);
    } else {
        opal_copy_shared(to, from, length);
    }
}

/* Says that the run's copies will fill this much of a user's buffer. What no cache would keep is not read into one
 * first. */
OPAL_INLINE void ompi_run_will_fill(ompi_run_t *run, int64_t bytes)
{
    enum { SHORTEST_STREAMED = 8 << 20 };
    run->streams = bytes >= SHORTEST_STREAMED;
}

void ompi_copy_past_caches(void *to, const void *from, size_t length);

OPAL_INLINE void ompi_run_fill(const ompi_run_t *run, void *to, const void *from, size_t length)
{
    if (OPAL_UNLIKELY(run->streams)) {
        ompi_copy_past_caches(to, from, length);
    } else {
        ompi_copy_bytes(to, from, length);
    }
}

void ompi_run_copy_bytes(ompi_run_t *run, void *to, const void *from, int64_t bytes);
void ompi_run_copy_data(ompi_run_t *run, ompi_data_t to, ompi_data_t from);

/* Does nothing if either side is MPI_IN_PLACE, or both are the same. */
OPAL_INLINE void ompi_run_copy(ompi_run_t *run, ompi_data_t to, ompi_data_t from)
{
    if (from.bytes == 0 || to.base == MPI_IN_PLACE || (to.base == from.base && to.type == from.type)) {
        return;
    }
    if (from.bytes == to.bytes && ompi_data_is_contiguous(&from) && ompi_data_is_contiguous(&to)) {
        ompi_run_copy_bytes(run, ompi_data_start(&to), ompi_data_start(&from), from.bytes);
    } else {
        ompi_run_copy_data(run, to, from);
    }
}

/* The same, called for each piece of a stream in turn, while that piece is in the cache. */
OPAL_INLINE void ompi_run_copy_piece(ompi_run_t *run, const ompi_data_t *to, const ompi_data_t *from, int64_t at,
                                     int64_t piece)
{
    if (from->bytes > piece && from->bytes == to->bytes && ompi_data_is_contiguous(from) &&
        ompi_data_is_contiguous(to)) {
        const ompi_range_t part = ompi_range_within(from->bytes, at, piece);
        ompi_run_copy_bytes(run, ompi_data_start(to) + part.at, ompi_data_start(from) + part.at, part.length);
    } else if (at == 0) {
        ompi_run_copy(run, *to, *from);
    }
}

/* Calls `function` once the steps before it are done. If it is the last step, `function` may issue more. */
void ompi_run_then(ompi_run_t *run, void (*function)(ompi_run_t *run, void *argument), void *argument);

#endif
