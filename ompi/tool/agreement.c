/* Ranks tell each other what collective call they make. Each compares its call with its parent's in a binomial tree,
 * and in a blocking call tells its children only then, so no rank goes on unless it agrees with rank 0. Where blocks
 * may differ in size, their senders also tell their receivers. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/op/op.h"
#include "ompi/tool/checker.h"

/* It fits in one cell of shared memory, unless the name is long. */
typedef struct {
    int64_t bytes;
    ompi_fingerprint_t fingerprint;
    uint32_t shares; /* a hash of the counts of a scattered reduction */
    int32_t root;
    int32_t operation; /* an ompi_operation_t; one more than OMPI_OP_USER if the user's does not commute */
    char name[48];
} note_t;

typedef struct {
    ompi_transfer_t transfer;
    note_t own;
    note_t other;
    ompi_site_t site;
    ompi_comm_t *comm; /* a reference, in an expectation */
    int *unfinished;   /* counted down if somebody waits */
    const char *verbs[2];
} exchange_t;

static const char *operation_name(int32_t operation)
{
    static const char *const names[] = {"MPI_SUM",
                                        "MPI_PROD",
                                        "MPI_MIN",
                                        "MPI_MAX",
                                        "MPI_LAND",
                                        "MPI_LOR",
                                        "MPI_LXOR",
                                        "MPI_BAND",
                                        "MPI_BOR",
                                        "MPI_BXOR",
                                        "MPI_MINLOC",
                                        "MPI_MAXLOC",
                                        "MPI_REPLACE",
                                        "MPI_NO_OP",
                                        "a commutative operator of the user's",
                                        "a noncommutative operator of the user's"};
    _Static_assert(OPAL_COUNT_OF(names) == OMPI_OP_USER + 2, "a name for each operation");
    return (uint32_t)operation < OPAL_COUNT_OF(names) ? names[operation] : "another operator";
}

static note_t note_of_data(ompi_data_t data)
{
    return (note_t){.bytes = data.bytes, .fingerprint = ompi_fingerprint(data.type, data.bytes)};
}

static void compare(const exchange_t *exchange, int rank)
{
    const note_t *own = &exchange->own;
    const note_t *other = &exchange->other;
    char finding[3 * sizeof(ompi_description_t)];
    if (strcmp(own->name, other->name) != 0) {
        (void)snprintf(finding, sizeof finding, "meets %s on rank %d", other->name, rank);
    } else if (own->root != other->root) {
        (void)snprintf(finding, sizeof finding, "has root %d, but rank %d has root %d", own->root, rank, other->root);
    } else if (own->operation != other->operation) {
        (void)snprintf(finding, sizeof finding, "has %s, but rank %d has %s", operation_name(own->operation), rank,
                       operation_name(other->operation));
    } else if (own->bytes != other->bytes || !ompi_fingerprints_agree(own->fingerprint, other->fingerprint)) {
        (void)snprintf(finding, sizeof finding, "%s %s, but rank %d %s %s", exchange->verbs[0],
                       ompi_fingerprint_describe(own->fingerprint, own->bytes).text, rank, exchange->verbs[1],
                       ompi_fingerprint_describe(other->fingerprint, other->bytes).text);
    } else if (own->shares != other->shares) {
        (void)snprintf(finding, sizeof finding, "has other counts than rank %d", rank);
    } else {
        return;
    }
    const char *name = exchange->comm->object.name;
    ompi_fatal("check: %s on %s %s", ompi_site_describe(exchange->site).text,
               name != NULL && name[0] != '\0' ? name : "an unnamed communicator", finding);
}

static bool on_finished(ompi_task_t *task)
{
    exchange_t *exchange = OPAL_CONTAINER_OF(task, exchange_t, transfer.request.on_completion);
    if (exchange->comm != NULL) {
        compare(exchange, exchange->transfer.request.source);
        ompi_object_release(&exchange->comm->object);
    }
    if (exchange->unfinished != NULL) {
        --*exchange->unfinished;
        if (ompi_gate() != 0) {
            ompi_progress_wake();
        }
    }
    free(exchange);
    return true;
}

static void tell(const ompi_comm_t *comm, int rank, int tag, const note_t *note)
{
    exchange_t *exchange = ompi_watch_allocate_raw(sizeof *exchange);
    *exchange = (exchange_t){.own = *note};
    const ompi_data_t data = ompi_data_of_bytes(&exchange->own, (int64_t)(offsetof(note_t, name) + strlen(note->name)));
    exchange->transfer.data = data;
    ompi_outgoing_start(&exchange->transfer, ompi_comm_peer(comm, rank),
                        ompi_envelope_to(comm, OMPI_LANE_CONSTRUCT, rank, tag), 0);
    if (exchange->transfer.request.complete) {
        free(exchange);
    } else {
        ompi_request_notify(&exchange->transfer.request, on_finished);
    }
}

/* Has `note` compared with what `rank` tells, whenever that comes. */
static void expect(const exchange_t *model, int rank, int tag, const note_t *note)
{
    exchange_t *exchange = ompi_watch_allocate_raw(sizeof *exchange);
    *exchange = *model;
    exchange->own = *note;
    ompi_object_retain(&model->comm->object);
    if (model->unfinished != NULL) {
        ++*model->unfinished;
    }
    const ompi_data_t room = ompi_data_of_bytes(&exchange->other, offsetof(note_t, name) + sizeof note->name - 1);
    ompi_transfer_recv(&exchange->transfer, &room, ompi_envelope_from(model->comm, OMPI_LANE_CONSTRUCT, rank, tag),
                       NULL);
    if (exchange->transfer.request.complete) {
        (void)on_finished(&exchange->transfer.request.on_completion);
    } else {
        ompi_request_notify(&exchange->transfer.request, on_finished);
    }
}

static void await(const exchange_t *model)
{
    for (ompi_wait_t wait = {0}; model->unfinished != NULL && *model->unfinished > 0;) {
        ompi_wait_step(&wait);
    }
}

/* The two groups of an intercommunicator differ in their roots and data, so there only the call and the operator count.
 */
static note_t note_of_call(const ompi_call_t *call, const ompi_comm_t *comm)
{
    const ompi_flow_t flow = call->routine->flow;
    const ompi_blocks_t *blocks = ompi_blocks_are_used(call->send_blocks) ? call->send_blocks : call->recv_blocks;
    note_t note = {0};
    if (!comm->is_inter && (flow == OMPI_FLOW_EVEN || flow == OMPI_FLOW_REDUCED) && ompi_blocks_are_used(blocks)) {
        note = note_of_data(blocks->first);
        for (int rank = 0; !ompi_blocks_are_even(blocks) && rank < comm->size; rank++) {
            note.shares = note.shares * 0x9e3779b1 + (uint32_t)ompi_integers_at(blocks->counts, rank);
        }
    }
    note.root = comm->is_inter ? 0 : call->root;
    note.operation = call->op != NULL ? (int32_t)call->op->operation : 0;
    note.operation += note.operation == OMPI_OP_USER && !call->op->commutative;
    (void)stpncpy(note.name, call->routine->name, sizeof note.name - 1);
    return note;
}

static void check_call(const ompi_call_t *call, exchange_t *model)
{
    const ompi_comm_t *comm = model->comm;
    const note_t note = note_of_call(call, ompi_call_comm(call));
    const int lowest_bit = comm->rank & -comm->rank;
    model->verbs[0] = model->verbs[1] = "has";
    if (comm->rank != 0) {
        expect(model, comm->rank - lowest_bit, OMPI_TAG_CALL, &note);
        await(model);
    }
    for (int step = 1; (comm->rank == 0 || step < lowest_bit) && step < comm->size - comm->rank; step *= 2) {
        tell(comm, comm->rank + step, OMPI_TAG_CALL, &note);
    }
}

/* What this rank sends as block `index`. In place, that is in the receive buffer. */
static note_t note_of_sent(const ompi_call_t *call, const ompi_comm_t *comm, int index)
{
    const ompi_flow_t flow = call->routine->flow;
    const bool is_personal =
        flow == OMPI_FLOW_FROM_ROOT || flow == OMPI_FLOW_EACH_TO_EACH || flow == OMPI_FLOW_EACH_TO_NEIGHBOR;
    return note_of_data(ompi_blocks_are_used(call->send_blocks)
                            ? ompi_blocks_at(call->send_blocks, is_personal ? index : 0)
                            : ompi_blocks_at(call->recv_blocks, is_personal ? index : comm->rank));
}

static void check_blocks(const ompi_call_t *call, const exchange_t *model)
{
    const ompi_comm_t *comm = model->comm;
    const ompi_flow_t flow = call->routine->flow;
    const bool is_root = comm->rank == call->root;
    const bool has_own_block = ompi_blocks_are_used(call->send_blocks) && ompi_blocks_are_used(call->recv_blocks);
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank && !has_own_block) {
            continue;
        }
        if (flow == OMPI_FLOW_TO_ROOT ? rank == call->root : flow != OMPI_FLOW_FROM_ROOT || is_root) {
            const note_t note = note_of_sent(call, comm, rank);
            tell(comm, rank, OMPI_TAG_BLOCK, &note);
        }
        if (flow == OMPI_FLOW_FROM_ROOT ? rank == call->root : flow != OMPI_FLOW_TO_ROOT || is_root) {
            const note_t note = note_of_data(ompi_blocks_at(call->recv_blocks, flow == OMPI_FLOW_FROM_ROOT ? 0 : rank));
            expect(model, rank, OMPI_TAG_BLOCK, &note);
        }
    }
}

static void check_neighbors(const ompi_call_t *call, const exchange_t *model)
{
    const ompi_neighbors_t *neighbors = ompi_comm_neighbors(model->comm);
    const bool is_grid = neighbors->kind == MPI_CART;
    for (int i = 0; i < neighbors->destination_count; i++) {
        if (neighbors->destinations[i] != MPI_PROC_NULL) {
            const note_t note = note_of_sent(call, model->comm, i);
            tell(model->comm, neighbors->destinations[i], OMPI_TAG_BLOCK + (is_grid ? i ^ 1 : 0), &note);
        }
    }
    for (int i = 0; i < neighbors->source_count; i++) {
        if (neighbors->sources[i] != MPI_PROC_NULL) {
            const note_t note = note_of_data(ompi_blocks_at(call->recv_blocks, i));
            expect(model, neighbors->sources[i], OMPI_TAG_BLOCK + (is_grid ? i : 0), &note);
        }
    }
}

/* Another job may be running without the checker. */
static bool is_within_job(const ompi_comm_t *comm)
{
    const bool knows_others = ompi_procs.table[ompi_procs.count - 1]->job != ompi_procs.self->job;
    for (int rank = 0; knows_others && rank < comm->size; rank++) {
        if (ompi_comm_peer(comm, rank)->job != ompi_procs.self->job) {
            return false;
        }
    }
    return true;
}

void ompi_agreement_check(const ompi_call_t *call)
{
    ompi_comm_t *comm = ompi_call_comm(call);
    const ompi_flow_t flow = call->routine->flow;
    int unfinished = 0;
    exchange_t model = {.site = {call->routine, call->caller},
                        .comm = comm->is_inter ? comm->local_comm : comm,
                        .unfinished = call->routine->form == OMPI_BLOCKING ? &unfinished : NULL};
    if (!is_within_job(model.comm)) {
        return;
    }
    check_call(call, &model);
    if (comm->is_inter) {
        return;
    }
    model.verbs[0] = "receives";
    model.verbs[1] = "sends";
    if (flow >= OMPI_FLOW_TO_NEIGHBORS) {
        check_neighbors(call, &model);
    } else if (flow >= OMPI_FLOW_TO_ROOT) {
        check_blocks(call, &model);
    } else if (flow == OMPI_FLOW_EVEN && ompi_blocks_are_used(call->send_blocks) &&
               ompi_blocks_are_used(call->recv_blocks)) {
        model.own = note_of_data(call->recv_blocks->first);
        model.other = note_of_data(call->send_blocks->first);
        compare(&model, comm->rank);
    }
    await(&model);
}
