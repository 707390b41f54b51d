/* All ranks start nonblocking calls in one order, so these share boards by taking turns: a call is planned only when
 * every earlier one that needs boards has ended. That cannot deadlock, since a collective may wait for all ranks to
 * start it, and by then they have started the earlier ones.
 *
 * Persistent requests start in any order. Each has a tag of its own, and is a sequence by itself, with its own boards.
 */
#include "ompi/coll/call.h"

#include <stdlib.h>

enum {
    /* Fresh pages cost more than the operations in them. These take under 3 MiB. */
    KEPT_OPERATIONS = 1024,
    /* A communicator that was refused boards waits this many times longer before it asks again. */
    PATIENCE_FACTOR = 8,
};

/* A call that may be planned after the binding has returned. */
typedef struct {
    ompi_coll_call_t call;
    ompi_sequence_t *sequence;
} intent_t;

typedef struct ompi_operation {
    ompi_request_t request;
    ompi_task_t task; /* its link also serves while the operation waits for its turn */
    const ompi_step_t *next;
    ompi_coll_state_t *state;
    intent_t intent;
    ompi_object_t *held[3]; /* the operator and the two types */
    ompi_datatype_t **more_types;
    int more_type_count;
    bool is_recorded; /* a persistent one has all its steps */
    ompi_run_t run;
} operation_t;

static operation_t *kept[KEPT_OPERATIONS];
static int kept_count;

/* ---- The communicator's state ---- */

static void destroy_state(ompi_comm_part_t *part)
{
    ompi_coll_state_t *state = (ompi_coll_state_t *)part;
    ompi_team_clear(&state->blocking.team);
    ompi_team_clear(&state->nonblocking.team);
    free(state);
}

static bool can_be_arranged(const ompi_comm_t *comm)
{
    return !comm->is_inter && comm->size > 1;
}

static ompi_sequence_t new_sequence(const ompi_comm_t *comm, bool is_request)
{
    return (ompi_sequence_t){.brackets_fixed = !can_be_arranged(comm),
                             .is_request = is_request,
                             .turns_to_arranging = can_be_arranged(comm) ? opal_tunables.board_after : -1,
                             .patience = opal_tunables.board_after + 1,
                             .team = ompi_team_of(comm)};
}

static OPAL_NOINLINE ompi_coll_state_t *create_state(ompi_comm_t *comm)
{
    ompi_coll_state_t *state = malloc(sizeof *state);
    if (state == NULL) {
        return NULL;
    }
    const ompi_sequence_t sequence = new_sequence(comm, false);
    *state = (ompi_coll_state_t){.part = {destroy_state}, .blocking = sequence, .nonblocking = sequence};
    opal_list_init(&state->waiting);
    if (comm->is_inter) {
        state->local = ompi_team_of(comm->local_comm);
        state->local.tag_bit = OMPI_TAG_LOCAL_GROUP;
    }
    comm->parts[OMPI_PART_COLLECTIVE] = &state->part;
    return state;
}

/* ---- Planning ---- */

static void plan_algorithm(ompi_run_t *run, void *argument)
{
    const intent_t *intent = argument;
    run->exclusive = false;
    intent->call.algorithm(run, &intent->sequence->team, &intent->call);
}

static void plan_after_arranging(ompi_run_t *run, void *argument)
{
    ompi_sequence_t *sequence = ((const intent_t *)argument)->sequence;
    sequence->patience *= PATIENCE_FACTOR;
    sequence->turns_to_arranging = sequence->team.refused ? sequence->patience : -1;
    plan_algorithm(run, argument);
}

/* Every rank of an intracommunicator has an operand, and all pass the same operator and basic type. */
static bool brackets_may_show(const ompi_coll_call_t *call)
{
    if (call->uses != OMPI_USES_BRACKETS || call->send->first.bytes == 0) {
        return false;
    }
    const unsigned exact = OMPI_FAMILY_BYTE | OMPI_FAMILY_LOGICAL | OMPI_FAMILY_INTEGER;
    return call->op->operation == OMPI_OP_USER || (call->send->first.type->element->family & exact) == 0;
}

static void plan_in_turn(ompi_run_t *run, void *argument)
{
    const intent_t *intent = argument;
    ompi_sequence_t *sequence = intent->sequence;
    /* A reduction must round alike whether it is the first call or the thousandth, so groups are formed before it. */
    if (!sequence->brackets_fixed && brackets_may_show(&intent->call)) {
        sequence->brackets_fixed = true;
        if (ompi_team_may_split(sequence->team.comm)) {
            sequence->turns_to_arranging = 0;
        }
    }
    if (sequence->turns_to_arranging-- != 0) {
        plan_algorithm(run, argument);
        return;
    }
    sequence->brackets_fixed = true;
    run->exclusive = true;
    ompi_team_arrange(run, &sequence->team, sequence->is_request, plan_after_arranging, argument);
}

static OPAL_NOINLINE int run_blocking(const ompi_coll_call_t *call, ompi_sequence_t *sequence)
{
    ompi_request_t outcome;
    ompi_run_t run;
    ompi_request_begin(&outcome);
    ompi_run_open(&run, sequence->team.comm, true, ompi_coll_tag(OMPI_BLOCKING, sequence->calls++), &outcome);
    intent_t intent = {*call, sequence};
    (call->uses != OMPI_USES_MESSAGES ? plan_in_turn : plan_algorithm)(&run, &intent);
    ompi_run_wait(&run);
    ompi_run_close(&run);
    return ompi_request_result(&outcome);
}

/* ---- Operations ---- */

static void pass_turn(ompi_coll_state_t *state)
{
    state->turn_holder = NULL;
    if (!opal_list_is_empty(&state->waiting)) {
        state->turn_holder = OPAL_CONTAINER_OF(state->waiting.next, operation_t, task.link);
        opal_list_remove(state->waiting.next);
        ompi_task_submit(&state->turn_holder->task);
    }
}

static bool is_due_for_progress(void)
{
    static unsigned finished_at_once;
    return ++finished_at_once % OMPI_COLL_CALLS_PER_PASS == 0;
}

/* Completes the operation, or sees to it that it is advanced again. */
OPAL_INLINE void settle(operation_t *operation, bool awaits_progress)
{
    ompi_coll_state_t *state = operation->state;
    if (state->turn_holder == operation && (operation->next == NULL || !operation->run.exclusive)) {
        pass_turn(state);
    }
    if (operation->next == NULL && !awaits_progress) {
        ompi_request_complete(&operation->request);
    } else if (operation->next == NULL || !ompi_run_notify(&operation->run, operation->next, &operation->task)) {
        ompi_task_submit(&operation->task);
    }
}

static bool advance(ompi_task_t *task)
{
    operation_t *operation = OPAL_CONTAINER_OF(task, operation_t, task);
    const ompi_step_t *before = operation->next;
    operation->next = ompi_run_replay(&operation->run, before, false);
    const bool moved = operation->next != before || operation->next == NULL;
    settle(operation, false);
    return moved;
}

/* A start that may have to arrange the team is planned as it goes, like a nonblocking call. The next records its steps.
 */
static OPAL_NOINLINE void plan_start(operation_t *operation, bool is_routine)
{
    ompi_run_rewind(&operation->run);
    operation->run.recording = operation->is_recorded = is_routine;
    (is_routine ? plan_algorithm : plan_in_turn)(&operation->run, &operation->intent);
}

static int start(ompi_request_t *request)
{
    operation_t *operation = (operation_t *)request;
    if (operation->run.abandoned) {
        return ompi_error_no_memory();
    }
    const intent_t *intent = &operation->intent;
    const bool is_routine = ompi_coll_take_routine_turn(intent->sequence, intent->call.uses);
    if (OPAL_UNLIKELY(!is_routine || !operation->is_recorded)) {
        plan_start(operation, is_routine);
    }
    operation->next = ompi_run_replay(&operation->run, operation->run.steps, true);
    settle(operation, operation->next == NULL && is_due_for_progress());
    return MPI_SUCCESS;
}

OPAL_INLINE void recycle(operation_t *operation)
{
    ompi_run_close(&operation->run);
    ompi_request_close(&operation->request);
    if (kept_count < KEPT_OPERATIONS) {
        kept[kept_count++] = operation;
    } else {
        free(operation);
    }
}

static int destroy(ompi_request_t *request)
{
    operation_t *operation = (operation_t *)request;
    for (size_t i = 0; i < OPAL_COUNT_OF(operation->held); i++) {
        ompi_object_release(operation->held[i]);
    }
    for (int i = 0; i < operation->more_type_count; i++) {
        ompi_object_release(OMPI_OBJECT(operation->more_types[i]));
    }
    if (operation->intent.sequence != NULL && operation->intent.sequence->is_request) {
        ompi_team_clear(&operation->intent.sequence->team);
    }
    recycle(operation);
    return MPI_SUCCESS;
}

static const ompi_request_class_t operation_class = {.destroy = destroy, .start = start};

static ompi_object_t *hold(void *object)
{
    if (object != NULL) {
        ompi_object_retain(object);
    }
    return object;
}

/* The user may free the operator and the types while the operation lives. */
static void hold_arguments(operation_t *operation, const ompi_coll_call_t *call)
{
    operation->held[0] = hold(call->op);
    operation->held[1] = call->send != NULL ? hold(call->send->first.type) : NULL;
    operation->held[2] = call->recv != NULL ? hold(call->recv->first.type) : NULL;
    operation->more_type_count = 0;
    const int send_types = call->send != NULL && call->send->types != NULL ? call->send_blocks : 0;
    const int count = send_types + (call->recv != NULL && call->recv->types != NULL ? call->recv_blocks : 0);
    if (OPAL_UNLIKELY(count != 0)) {
        operation->more_types = ompi_run_scratch(&operation->run, count * (int64_t)sizeof(ompi_datatype_t *));
        for (int i = 0; i < count && operation->more_types != NULL; i++) {
            void *type = i < send_types ? call->send->types[i] : call->recv->types[i - send_types];
            operation->more_types[operation->more_type_count++] = (ompi_datatype_t *)hold(type);
        }
    }
}

static const void *copy_of(ompi_run_t *run, const void *original, size_t size)
{
    void *copy = original != NULL ? ompi_run_scratch(run, (int64_t)size) : NULL;
    return copy != NULL ? memcpy(copy, original, size) : NULL;
}

/* The standard has users keep their arrays until completion, but some free them at once. */
static const ompi_blocks_t *copy_blocks(ompi_run_t *run, const ompi_blocks_t *blocks, int count)
{
    if (blocks == NULL) {
        return NULL;
    }
    ompi_blocks_t copy = *blocks;
    ompi_integers_t *arrays[] = {&copy.counts, &copy.displacements};
    for (size_t i = 0; i < OPAL_COUNT_OF(arrays); i++) {
        const size_t width = arrays[i]->wide ? sizeof(int64_t) : sizeof(int32_t);
        arrays[i]->values = copy_of(run, arrays[i]->values, (size_t)count * width);
    }
    copy.types = copy_of(run, copy.types, (size_t)count * sizeof(ompi_datatype_t *));
    return copy_of(run, &copy, sizeof copy);
}

static void keep_intent(operation_t *operation, const ompi_coll_call_t *call, ompi_sequence_t *sequence)
{
    operation->intent = (intent_t){*call, sequence};
    operation->intent.call.send = copy_blocks(&operation->run, call->send, call->send_blocks);
    operation->intent.call.recv = copy_blocks(&operation->run, call->recv, call->recv_blocks);
}

static OPAL_NOINLINE void plan_later(operation_t *operation, const ompi_coll_call_t *call, bool must_wait)
{
    keep_intent(operation, call, &operation->state->nonblocking);
    operation->run.recording |= must_wait;
    ompi_run_then(&operation->run, plan_in_turn, &operation->intent);
}

/* Returns the request, which is not the operation's if that has finished already. */
static ompi_request_t *begin_nonblocking(operation_t *operation, const ompi_coll_call_t *call, ompi_coll_state_t *state)
{
    ompi_run_t *run = &operation->run;
    const bool must_wait = state->turn_holder != NULL && call->uses != OMPI_USES_MESSAGES;
    if (OPAL_LIKELY(!must_wait && ompi_coll_take_routine_turn(&state->nonblocking, call->uses))) {
        call->algorithm(run, &state->nonblocking.team, call);
    } else {
        plan_later(operation, call, must_wait);
    }
    /* The tools follow each request by its handle. */
    if (!run->recording && operation->request.error == MPI_SUCCESS && ompi_gate_with_watch() == 0 &&
        !is_due_for_progress()) {
        recycle(operation);
        return &ompi_request_done;
    }
    hold_arguments(operation, call);
    operation->next = run->steps;
    if (must_wait) {
        opal_list_append(&state->waiting, &operation->task.link);
        return &operation->request;
    }
    if (OPAL_UNLIKELY(run->abandoned)) {
        operation->next = ompi_run_replay(run, NULL, false);
    }
    if (run->exclusive) {
        state->turn_holder = operation;
    }
    settle(operation, true);
    return &operation->request;
}

static OPAL_NOINLINE int prepare_persistent(operation_t *operation, const ompi_coll_call_t *call,
                                            const ompi_comm_t *comm)
{
    hold_arguments(operation, call);
    ompi_sequence_t *sequence = ompi_run_scratch(&operation->run, sizeof *sequence);
    if (sequence != NULL) {
        *sequence = new_sequence(comm, true);
        keep_intent(operation, call, sequence);
        ompi_run_mark(&operation->run);
        operation->is_recorded = false;
    }
    const int err = ompi_request_result(&operation->request);
    if (err != MPI_SUCCESS) {
        destroy(&operation->request);
    }
    return err;
}

int ompi_coll_launch_generally(const ompi_coll_call_t *call, ompi_comm_t *comm, ompi_form_t form,
                               ompi_request_t **request_out)
{
    ompi_coll_state_t *state = (ompi_coll_state_t *)comm->parts[OMPI_PART_COLLECTIVE];
    state = OPAL_LIKELY(state != NULL) ? state : create_state(comm);
    if (state == NULL) {
        return ompi_error_no_memory();
    }
    if (form == OMPI_BLOCKING) {
        return run_blocking(call, &state->blocking);
    }
    operation_t *operation =
        kept_count > 0 ? kept[--kept_count] : aligned_alloc(alignof(operation_t), sizeof *operation);
    if (operation == NULL ||
        ompi_request_open(&operation->request, &operation_class, form, &comm->object) != MPI_SUCCESS) {
        free(operation);
        return ompi_error_no_memory();
    }
    operation->task.run = advance;
    operation->state = state;
    operation->intent.sequence = NULL;
    const uint32_t number = form == OMPI_NONBLOCKING ? state->nonblocking.calls++ : state->requests++;
    ompi_run_open(&operation->run, comm, false, ompi_coll_tag(form, number), &operation->request);
    if (form == OMPI_NONBLOCKING) {
        *request_out = begin_nonblocking(operation, call, state);
        return MPI_SUCCESS;
    }
    const int err = prepare_persistent(operation, call, comm);
    if (err == MPI_SUCCESS) {
        *request_out = &operation->request;
    }
    return err;
}
