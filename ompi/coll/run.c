#include "ompi/coll/run.h"

#include <stdlib.h>

#include "ompi/datatype/defined.h"
#include "ompi/request/idle.h"

enum {
    SMALLEST_CHUNK = 4 << 10,
    LARGEST_GROWTH = 64 << 10,
    /* Chunks are kept for later runs, since fresh pages cost more than the collective that touches them. */
    KEPT_CHUNKS = 4,
    KEPT_BYTES = 32 << 20,
    /* A peer in the same call answers within a few hops of a cache line, and a pass of progress would delay that. */
    QUICK_ATTEMPTS = 64,
    /* A start must not wait, so it lingers only about as long as finishing the step from progress would take. */
    BRIEF_ATTEMPTS = 3,
};

typedef struct ompi_chunk {
    struct ompi_chunk *next;
    size_t size;
    size_t used;
    alignas(OPAL_CACHE_LINE) char space[];
} chunk_t;

/* A transfer, and what its run needs with it. */
typedef struct ompi_passage {
    ompi_transfer_t transfer;
    struct ompi_passage *next;
    ompi_task_t *waiter;
    ompi_merge_t merge;
} passage_t;

static chunk_t *kept[KEPT_CHUNKS];

static chunk_t *take_chunk(size_t bytes)
{
    chunk_t **best = NULL;
    for (chunk_t **place = kept; place < kept + KEPT_CHUNKS; place++) {
        if (*place != NULL && (*place)->size >= bytes && (best == NULL || (*place)->size < (*best)->size)) {
            best = place;
        }
    }
    if (best != NULL) {
        chunk_t *chunk = *best;
        *best = NULL;
        return chunk;
    }
    const size_t size = OPAL_MAX(bytes, (size_t)SMALLEST_CHUNK);
    chunk_t *chunk = aligned_alloc(OPAL_CACHE_LINE, sizeof *chunk + size);
    if (chunk != NULL) {
        chunk->size = size;
    }
    return chunk;
}

static size_t size_of(const chunk_t *chunk)
{
    return chunk != NULL ? chunk->size : 0;
}

static void keep_chunk(chunk_t *chunk)
{
    chunk_t **smallest = kept;
    size_t total = chunk->size;
    for (chunk_t **place = kept; place < kept + KEPT_CHUNKS; place++) {
        total += size_of(*place);
        smallest = size_of(*place) < size_of(*smallest) ? place : smallest;
    }
    if (size_of(*smallest) < chunk->size && total - size_of(*smallest) <= KEPT_BYTES) {
        free(*smallest);
        *smallest = chunk;
    } else {
        free(chunk);
    }
}

void ompi_run_free_chunks(ompi_run_t *run, const chunk_t *end)
{
    while (run->chunks != end) {
        chunk_t *chunk = run->chunks;
        run->chunks = chunk->next;
        keep_chunk(chunk);
    }
}

void ompi_run_mark(ompi_run_t *run)
{
    run->marked_chunks = run->chunks;
    run->marked_space = run->space_used;
    if (run->chunks != NULL) {
        run->chunks->used = run->chunks->size;
    }
}

void ompi_run_rewind(ompi_run_t *run)
{
    ompi_run_free_chunks(run, run->marked_chunks);
    run->space_used = run->marked_space;
    run->idle = NULL;
    run->steps = NULL;
}

static OPAL_NOINLINE void *allocate_in_chunk(ompi_run_t *run, size_t size)
{
    chunk_t *chunk = run->chunks;
    if (chunk == NULL || chunk->size - chunk->used < size) {
        /* They grow, so that a short run takes little and a long one takes few. */
        chunk = take_chunk(OPAL_MAX(size, OPAL_MIN(2 * size_of(chunk), (size_t)LARGEST_GROWTH)));
        if (chunk == NULL) {
            ompi_run_abandon(run);
            return NULL;
        }
        chunk->used = 0;
        chunk->next = run->chunks;
        run->chunks = chunk;
    }
    chunk->used += size;
    return chunk->space + chunk->used - size;
}

void *ompi_run_scratch(ompi_run_t *run, int64_t bytes)
{
    const size_t size = OPAL_ROUND_UP((size_t)bytes, OPAL_CACHE_LINE);
    if (size > OMPI_RUN_SPACE - run->space_used) {
        return allocate_in_chunk(run, size);
    }
    run->space_used += size;
    return run->space + run->space_used - size;
}

void ompi_run_abandon(ompi_run_t *run)
{
    ompi_request_set_error(run->outcome, ompi_error_no_memory());
    run->abandoned = true;
    run->recording = true;
}

void ompi_run_mismatch(ompi_run_t *run, int sender, int64_t sent, int64_t expected)
{
    const int class = sent > expected ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT;
    ompi_request_set_error(
        run->outcome,
        ompi_error(class, "rank %d passed %" PRId64 " bytes where this rank expects %" PRId64, sender, sent, expected));
}

/* Retires finished transfers, and returns whether all were. */
static bool attempt_wait(ompi_run_t *run, const ompi_step_t *step)
{
    (void)step;
    while (run->underway != NULL && run->underway->transfer.request.complete) {
        passage_t *passage = run->underway;
        if (OPAL_UNLIKELY(passage->transfer.request.error != MPI_SUCCESS)) {
            ompi_request_set_error(run->outcome, ompi_request_take_error(&passage->transfer.request));
        }
        run->underway = passage->next;
        passage->next = run->idle;
        run->idle = passage;
    }
    return run->underway == NULL;
}

static const ompi_step_t wait_step = {.attempt = attempt_wait};

/* Attempts a step on a board some more times, if this rank has nothing else to do. Returns whether it finished. */
OPAL_INLINE bool linger(ompi_run_t *run, const ompi_step_t *step, int attempts)
{
    if (step->attempt == attempt_wait || ompi_progress_state.yields ||
        !opal_list_is_empty(&ompi_progress_state.tasks)) {
        return false;
    }
    for (int i = 0; i < attempts; i++) {
        opal_cpu_relax();
        if (step->attempt(run, step)) {
            return true;
        }
    }
    return false;
}

static OPAL_NOINLINE void wait_for(ompi_run_t *run, const ompi_step_t *step)
{
    ompi_wait_t wait = {0};
    do {
        ompi_idle.subject = (ompi_subject_t){.comm = run->comm};
        ompi_wait_step(&wait);
        ompi_idle.subject.comm = NULL;
    } while (!step->attempt(run, step));
}

static void record(ompi_run_t *run, const ompi_step_t *step, size_t size)
{
    ompi_step_t *copy = ompi_run_scratch(run, (int64_t)size);
    if (copy == NULL) {
        return;
    }
    memcpy(copy, step, size);
    *(run->steps != NULL ? &run->last_step->next : &run->steps) = copy;
    run->last_step = copy;
    run->recording = true;
}

void ompi_run_hold(ompi_run_t *run, const ompi_step_t *step, size_t size)
{
    if (!run->abandoned && run->blocking) {
        if (!linger(run, step, QUICK_ATTEMPTS)) {
            wait_for(run, step);
        }
    } else if (!run->abandoned) {
        record(run, step, size);
    }
    /* Transfers point into the run, so even an abandoned one cannot end before they do. */
    if (OPAL_UNLIKELY(run->abandoned) && run->blocking && !attempt_wait(run, NULL)) {
        wait_for(run, &wait_step);
    }
}

const ompi_step_t *ompi_run_replay(ompi_run_t *run, const ompi_step_t *step, bool is_starting)
{
    for (; step != NULL && !run->abandoned; step = step->next) {
        if (!step->attempt(run, step) && !(is_starting && linger(run, step, BRIEF_ATTEMPTS))) {
            return step;
        }
    }
    return attempt_wait(run, NULL) ? NULL : &wait_step;
}

static bool resume_waiter(ompi_task_t *completion)
{
    ompi_task_t *waiter = OPAL_CONTAINER_OF(completion, passage_t, transfer.request.on_completion)->waiter;
    waiter->run(waiter);
    return true;
}

bool ompi_run_notify(ompi_run_t *run, const ompi_step_t *step, ompi_task_t *task)
{
    if (step->attempt != attempt_wait) {
        return false;
    }
    run->underway->waiter = task;
    ompi_request_notify(&run->underway->transfer.request, resume_waiter);
    return true;
}

void ompi_run_wait_for_transfers(ompi_run_t *run)
{
    ompi_run_issue(run, &wait_step, sizeof wait_step);
}

/* ---- Messages ---- */

typedef struct {
    ompi_step_t step;
    const ompi_team_t *team;
    int peer;
    ompi_data_t data;
} message_step_t;

typedef struct {
    message_step_t message;
    ompi_merge_t merge;
} merge_step_t;

static passage_t *open_passage(ompi_run_t *run)
{
    passage_t *passage = run->idle;
    if (passage != NULL) {
        run->idle = passage->next;
    } else {
        passage = ompi_run_scratch(run, sizeof *passage);
    }
    if (passage != NULL) {
        passage->next = run->underway;
        run->underway = passage;
    }
    return passage;
}

static bool attempt_send(ompi_run_t *run, const ompi_step_t *step)
{
    const message_step_t *send = (const message_step_t *)step;
    const ompi_comm_t *comm = send->team->comm;
    const int rank = ompi_team_member(send->team, send->peer);
    const ompi_envelope_t envelope = ompi_envelope_to(comm, OMPI_LANE_COLLECTIVE, rank, run->tag | send->team->tag_bit);
    ompi_proc_t *to = ompi_comm_peer(comm, rank);
    if (ompi_data_is_contiguous(&send->data) &&
        ompi_transfer_try_send(ompi_data_start(&send->data), (size_t)send->data.bytes, to, envelope)) {
        return true;
    }
    /* The library's own records travel as bytes, padding and all. */
    if (OPAL_UNLIKELY(opal_memcheck_is_on) && send->data.type != ompi_datatype_predefined(MPI_BYTE)) {
        ompi_data_report_undefined(&send->data);
    }
    passage_t *passage = open_passage(run);
    if (passage != NULL) {
        ompi_transfer_send(&passage->transfer, &send->data, to, envelope);
    }
    return true;
}

static void merge_piece(ompi_transfer_t *transfer, int64_t offset, const void *piece, size_t length)
{
    const ompi_merge_t *merge = &OPAL_CONTAINER_OF(transfer, passage_t, transfer)->merge;
    const void *mine = merge->mine + offset;
    merge->kernel(merge->mine_is_left ? mine : piece, merge->mine_is_left ? piece : mine, merge->result + offset,
                  length / merge->element_size);
}

static void start_recv(ompi_run_t *run, const message_step_t *recv, const ompi_merge_t *merge)
{
    passage_t *passage = open_passage(run);
    if (passage == NULL) {
        return;
    }
    if (merge != NULL) {
        passage->merge = *merge;
    }
    const ompi_team_t *team = recv->team;
    const ompi_envelope_t envelope = ompi_envelope_from(team->comm, OMPI_LANE_COLLECTIVE,
                                                        ompi_team_member(team, recv->peer), run->tag | team->tag_bit);
    ompi_transfer_recv(&passage->transfer, &recv->data, envelope, merge != NULL ? merge_piece : NULL);
}

void ompi_run_start_recv(ompi_run_t *run, const ompi_team_t *team, int peer, const ompi_data_t *data)
{
    start_recv(run, &(message_step_t){.team = team, .peer = peer, .data = *data}, NULL);
}

static bool attempt_recv(ompi_run_t *run, const ompi_step_t *step)
{
    start_recv(run, (const message_step_t *)step, NULL);
    return true;
}

static bool attempt_merge(ompi_run_t *run, const ompi_step_t *step)
{
    const merge_step_t *recv = (const merge_step_t *)step;
    start_recv(run, &recv->message, &recv->merge);
    return true;
}

void ompi_run_send(ompi_run_t *run, const ompi_team_t *team, int peer, ompi_data_t data)
{
    if (data.bytes != 0) {
        const message_step_t send = {{attempt_send, NULL}, team, peer, data};
        ompi_run_issue(run, &send.step, sizeof send);
    }
}

void ompi_run_recv(ompi_run_t *run, const ompi_team_t *team, int peer, ompi_data_t data)
{
    if (data.bytes != 0) {
        const message_step_t recv = {{attempt_recv, NULL}, team, peer, data};
        ompi_run_issue(run, &recv.step, sizeof recv);
    }
}

void ompi_run_signal(ompi_run_t *run, const ompi_team_t *team, int to, int from)
{
    const ompi_data_t nothing = ompi_data_of_bytes(run->space, 0);
    const message_step_t send = {{attempt_send, NULL}, team, to, nothing};
    const message_step_t recv = {{attempt_recv, NULL}, team, from, nothing};
    ompi_run_issue(run, &send.step, sizeof send);
    ompi_run_issue(run, &recv.step, sizeof recv);
    ompi_run_wait(run);
}

void ompi_run_recv_merging(ompi_run_t *run, const ompi_team_t *team, int peer, int64_t bytes, const ompi_merge_t *merge)
{
    if (bytes != 0) {
        const merge_step_t recv = {{{attempt_merge, NULL}, team, peer, ompi_data_of_bytes(merge->result, bytes)},
                                   *merge};
        ompi_run_issue(run, &recv.message.step, sizeof recv);
    }
}

/* ---- Local steps ---- */

typedef struct {
    ompi_step_t step;
    ompi_data_t to;
    ompi_data_t from;
} copy_step_t;

static bool attempt_copy(ompi_run_t *run, const ompi_step_t *step)
{
    const copy_step_t *copy = (const copy_step_t *)step;
    if (OPAL_UNLIKELY(copy->from.bytes > copy->to.bytes)) {
        ompi_request_set_error(
            run->outcome, ompi_error(MPI_ERR_TRUNCATE, "this rank sends itself %" PRId64 " bytes, but expects %" PRId64,
                                     copy->from.bytes, copy->to.bytes));
    }
    ompi_data_copy(&copy->to, &copy->from);
    return true;
}

void ompi_run_copy_data(ompi_run_t *run, ompi_data_t to, ompi_data_t from)
{
    const copy_step_t copy = {{attempt_copy, NULL}, to, from};
    ompi_run_issue(run, &copy.step, sizeof copy);
}

void ompi_copy_past_caches(void *to, const void *from, size_t length)
{
    opal_copy_streaming(to, from, length);
    opal_streaming_fence();
}

typedef struct {
    ompi_step_t step;
    void *to;
    const void *from;
    size_t length;
} bytes_step_t;

static bool attempt_bytes(ompi_run_t *run, const ompi_step_t *step)
{
    const bytes_step_t *copy = (const bytes_step_t *)step;
    ompi_run_fill(run, copy->to, copy->from, copy->length);
    return true;
}

static OPAL_NOINLINE void record_bytes(ompi_run_t *run, void *to, const void *from, size_t length)
{
    const bytes_step_t copy = {{attempt_bytes, NULL}, to, from, length};
    ompi_run_hold(run, &copy.step, sizeof copy);
}

void ompi_run_copy_bytes(ompi_run_t *run, void *to, const void *from, int64_t bytes)
{
    if (to != from && run->recording) {
        record_bytes(run, to, from, (size_t)bytes);
    } else if (to != from) {
        ompi_run_fill(run, to, from, (size_t)bytes);
    }
}

typedef struct {
    ompi_step_t step;
    void (*function)(ompi_run_t *run, void *argument);
    void *argument;
} then_step_t;

static bool attempt_then(ompi_run_t *run, const ompi_step_t *step)
{
    const then_step_t *then = (const then_step_t *)step;
    then->function(run, then->argument);
    return true;
}

void ompi_run_then(ompi_run_t *run, void (*function)(ompi_run_t *run, void *argument), void *argument)
{
    const then_step_t then = {{attempt_then, NULL}, function, argument};
    ompi_run_issue(run, &then.step, sizeof then);
}
