#include "ompi/io/team.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/coll/coll.h"
#include "ompi/construct/construct.h"
#include "ompi/transport/node.h"

enum {
    /* About as long as the other ranks take over one round; falling asleep interrupts every processor. */
    YIELDS_BEFORE_SLEEP = 1000,
    /* With more threads than this in the queue for turns, some are woken by waking all. */
    WAITERS_PER_RANK = 8,
};

typedef struct slot {
    _Atomic uint64_t generation;
    ompi_io_note_t note;
} slot_t;

typedef struct waiter {
    _Alignas(uint64_t) uint32_t turn;
    uint32_t who; /* 0 for nobody; else twice the rank, plus one for a user's thread or two for a worker */
} waiter_t;

/* A rank can be only one note ahead of the slowest, so two slots each are enough. A ring of waiters follows them. */
struct ompi_io_board {
    _Atomic int64_t counters[OMPI_IO_COUNTERS];
    atomic_int departed;
    _Alignas(OPAL_CACHE_LINE) opal_doorbell_t bell; /* workers sleep on it */
    _Alignas(OPAL_FALSE_SHARING) slot_t slots[][2];
};

_Static_assert(sizeof(slot_t) == OPAL_CACHE_LINE, "a note should cost one cache line");

/* ---- Forming and leaving ---- */

static int no_shared_memory(void)
{
    return ompi_error(MPI_ERR_NO_MEM, "no shared memory for the file: %s", strerror(errno));
}

int ompi_io_team_prepare(ompi_io_team_t *team, ompi_comm_t *comm, opal_block_t *block)
{
    const size_t size = (size_t)comm->size;
    team->rank = comm->rank;
    team->size = comm->size;
    team->nodes = 1;
    team->group = comm->local_group;
    ompi_object_retain(OMPI_OBJECT(team->group));
    team->notes = malloc(size * sizeof *team->notes);
    team->ranks_by_node = malloc(size * sizeof *team->ranks_by_node);
    team->local_ranks = malloc(size * sizeof *team->local_ranks);
    if (team->notes == NULL || team->ranks_by_node == NULL || team->local_ranks == NULL) {
        return ompi_error_no_memory();
    }
    for (int rank = 0; rank < team->size; rank++) {
        team->ranks_by_node[rank] = rank;
        team->local_ranks[rank] = ompi_comm_peer(comm, rank)->local_rank;
        if (team->local_ranks[rank] < 0) {
            team->nodes = 0;
        }
    }
    if (team->nodes == 1 && team->rank == 0) {
        const size_t bytes =
            sizeof *team->board + size * (sizeof team->board->slots[0] + WAITERS_PER_RANK * sizeof(waiter_t));
        team->board = opal_heap_allocate(bytes, block);
        if (team->board == NULL) {
            return no_shared_memory();
        }
        memset(team->board, 0, bytes);
    }
    return MPI_SUCCESS;
}

int ompi_io_team_join(ompi_io_team_t *team, opal_block_t block)
{
    if (team->nodes != 1) {
        return MPI_SUCCESS;
    }
    team->block = block;
    if (team->rank != 0 && (team->board = opal_heap_attach(block)) == NULL) {
        return no_shared_memory();
    }
    team->counters = team->board->counters;
    return MPI_SUCCESS;
}

static int compare_nodes(const ompi_io_note_t *notes, int first, int second)
{
    return memcmp(notes[first].values, notes[second].values, sizeof notes->values);
}

static int compare_ranks(const void *first, const void *second, void *notes)
{
    const int order = compare_nodes(notes, *(const int *)first, *(const int *)second);
    return order != 0 ? order : *(const int *)first - *(const int *)second;
}

int ompi_io_team_connect(ompi_io_team_t *team, ompi_comm_t *comm)
{
    if (team->board != NULL) {
        return MPI_SUCCESS;
    }
    const ompi_io_note_t note = {.values = {(int64_t)ompi_procs.self->job, ompi_procs.self->node}};
    int err = ompi_comm_dup_private(comm, &team->comm);
    err = err ? err : ompi_io_team_gather(team, &note);
    if (err != MPI_SUCCESS) {
        return err;
    }
    qsort_r(team->ranks_by_node, (size_t)team->size, sizeof *team->ranks_by_node, compare_ranks, team->notes);
    team->nodes = 1;
    for (int index = 1; index < team->size; index++) {
        team->nodes += compare_nodes(team->notes, team->ranks_by_node[index - 1], team->ranks_by_node[index]) != 0;
    }
    return MPI_SUCCESS;
}

void ompi_io_team_discard(ompi_io_team_t *team)
{
    if (team->board != NULL && team->rank == 0) {
        opal_heap_free(team->board);
    } else if (team->board != NULL) {
        opal_heap_detach(team->board, team->block);
    }
    ompi_object_release(OMPI_OBJECT(team->comm));
    ompi_object_release(OMPI_OBJECT(team->group));
    free(team->notes);
    free(team->ranks_by_node);
    free(team->local_ranks);
    *team = (ompi_io_team_t){0};
}

static bool all_have_departed(void *argument)
{
    const ompi_io_team_t *team = argument;
    return atomic_load(&team->board->departed) == team->size - 1;
}

void ompi_io_team_leave(ompi_io_team_t *team)
{
    if (team->board != NULL && team->rank == 0) {
        ompi_io_await(all_have_departed, team);
    } else if (team->board != NULL) {
        atomic_fetch_add(&team->board->departed, 1);
        ompi_shm_wake(team->local_ranks[0]);
    }
    ompi_io_team_discard(team);
}

/* ---- Waiting ---- */

void ompi_io_team_await(const ompi_io_team_t *team, ompi_io_step_t *has_happened, void *argument)
{
    if (!ompi_io_is_on_worker()) {
        ompi_io_await(has_happened, argument);
        return;
    }
    opal_doorbell_t *bell = &team->board->bell;
    for (int yields = 0; !has_happened(argument);) {
        if (yields < YIELDS_BEFORE_SLEEP) {
            yields++;
            sched_yield();
            continue;
        }
        const uint32_t ticket = opal_doorbell_arm(bell);
        if (has_happened(argument)) {
            /* A bell that stayed armed would make the whole node look for sleepers. */
            opal_doorbell_ring(bell);
            return;
        }
        (void)opal_doorbell_sleep(bell, ticket, OPAL_NS_PER_SECOND);
    }
}

void ompi_io_team_wake(const ompi_io_team_t *team)
{
    if (ompi_shm_has_sleepers()) {
        opal_doorbell_ring(&team->board->bell);
        for (int rank = 0; rank < team->size; rank++) {
            ompi_shm_wake(team->local_ranks[rank]);
        }
    }
}

static _Atomic waiter_t *waiter_for(const ompi_io_team_t *team, uint32_t turn)
{
    _Atomic waiter_t *ring = (_Atomic waiter_t *)&team->board->slots[team->size];
    return &ring[turn % ((uint32_t)team->size * WAITERS_PER_RANK)];
}

void ompi_io_team_queue(const ompi_io_team_t *team, uint32_t turn)
{
    *waiter_for(team, turn) = (waiter_t){turn, 2 * (uint32_t)team->rank + 1 + ompi_io_is_on_worker()};
}

void ompi_io_team_wake_turn(const ompi_io_team_t *team, uint32_t turn)
{
    const waiter_t waiter = *waiter_for(team, turn);
    if (waiter.who == 0 || waiter.turn != turn) {
        ompi_io_team_wake(team);
    } else if (waiter.who % 2 != 0) {
        ompi_shm_wake(team->local_ranks[waiter.who / 2]);
    } else if (ompi_shm_has_sleepers()) {
        opal_doorbell_ring(&team->board->bell);
    }
}

/* ---- Messages ---- */

static void require(int err)
{
    if (err != MPI_SUCCESS) {
        const char *text = ompi_error_text(err);
        ompi_fatal("the ranks that share a file cannot communicate: %s", text != NULL ? text : "a transfer failed");
    }
}

bool ompi_io_request_is_done(ompi_request_t *request)
{
    if (request->complete) {
        require(ompi_request_result(request));
    }
    return request->complete;
}

void ompi_io_team_send(const ompi_io_team_t *team, ompi_transfer_t *transfer, const void *bytes, int64_t length,
                       int rank, int tag)
{
    const ompi_data_t data = ompi_data_of_bytes(bytes, length);
    ompi_transfer_send(transfer, &data, ompi_comm_peer(team->comm, rank),
                       ompi_envelope_to(team->comm, OMPI_LANE_USER, rank, tag));
}

void ompi_io_team_recv(const ompi_io_team_t *team, ompi_transfer_t *transfer, void *bytes, int64_t length, int rank,
                       int tag)
{
    const ompi_data_t data = ompi_data_of_bytes(bytes, length);
    ompi_transfer_recv(transfer, &data, ompi_envelope_from(team->comm, OMPI_LANE_USER, rank, tag), NULL);
}

/* ---- Notes ---- */

static bool start_gather(void *argument)
{
    ompi_io_team_t *team = argument;
    require(ompi_coll_allgather_bytes(&team->posted, team->notes, sizeof team->posted, team->comm, OMPI_NONBLOCKING,
                                      &team->gather));
    return true;
}

static bool finish_gather(void *argument)
{
    ompi_io_team_t *team = argument;
    if (!ompi_io_request_is_done(team->gather)) {
        return false;
    }
    require(ompi_request_destroy(team->gather));
    return true;
}

void ompi_io_team_post(ompi_io_team_t *team, const ompi_io_note_t *note)
{
    if (team->board == NULL) {
        team->posted = *note;
        ompi_io_await(start_gather, team);
        return;
    }
    slot_t *slot = &team->board->slots[team->rank][++team->generation % 2];
    slot->note = *note;
    /* Release: the note, and the data that it announces. */
    atomic_store_explicit(&slot->generation, team->generation, memory_order_release);
    ompi_io_team_wake(team);
}

typedef struct collection {
    ompi_io_team_t *team;
    int collected;
} collection_t;

static bool collect_from_board(void *argument)
{
    collection_t *collection = argument;
    ompi_io_team_t *team = collection->team;
    for (; collection->collected < team->size; collection->collected++) {
        const slot_t *slot = &team->board->slots[collection->collected][team->generation % 2];
        /* Acquire, for the poster's release. */
        if (atomic_load_explicit(&slot->generation, memory_order_acquire) != team->generation) {
            return false;
        }
        team->notes[collection->collected] = slot->note;
    }
    return true;
}

void ompi_io_team_collect(ompi_io_team_t *team)
{
    if (team->board == NULL) {
        ompi_io_await(finish_gather, team);
    } else {
        ompi_io_team_await(team, collect_from_board, &(collection_t){team, 0});
    }
}

int ompi_io_team_first_failure(const ompi_io_team_t *team)
{
    for (int rank = 0; rank < team->size; rank++) {
        if (team->notes[rank].error != MPI_SUCCESS) {
            return rank;
        }
    }
    return -1;
}

/* Passes the text of `culprit`'s error to all, a note at a time. */
static OPAL_COLD int share_failure(ompi_io_team_t *team, int culprit, char *text)
{
    const int err = team->notes[culprit].error;
    ompi_io_note_t note = {0};
    const size_t length = strlen(text);
    memset(text + length, 0, MPI_MAX_ERROR_STRING + sizeof note.text - length);
    for (char *piece = text;; piece += sizeof note.text) {
        memcpy(note.text, piece, sizeof note.text);
        ompi_io_team_post(team, &note);
        ompi_io_team_collect(team);
        memcpy(piece, team->notes[culprit].text, sizeof note.text);
        if (memchr(piece, '\0', sizeof note.text) != NULL) {
            break;
        }
    }
    return culprit == team->rank ? ompi_error(err, "%s", text) : ompi_error(err, "on rank %d: %s", culprit, text);
}

int ompi_io_team_gather(ompi_io_team_t *team, const ompi_io_note_t *note)
{
    /* Copied first, since progress may record other errors. */
    char text[MPI_MAX_ERROR_STRING + sizeof note->text];
    text[0] = '\0';
    if (note->error != MPI_SUCCESS && ompi_error_text(note->error) != NULL) {
        (void)snprintf(text, MPI_MAX_ERROR_STRING, "%s", ompi_error_text(note->error));
    }
    ompi_io_team_post(team, note);
    ompi_io_team_collect(team);
    const int culprit = ompi_io_team_first_failure(team);
    return culprit < 0 ? MPI_SUCCESS : share_failure(team, culprit, text);
}

int ompi_io_team_agree(ompi_io_team_t *team, int err)
{
    return ompi_io_team_gather(team, &(ompi_io_note_t){.error = err});
}

int ompi_io_team_check_same(const ompi_io_team_t *team, int index, const char *name)
{
    const int64_t first = team->notes[0].values[index];
    for (int rank = 1; rank < team->size; rank++) {
        const int64_t value = team->notes[rank].values[index];
        if (value != first) {
            return ompi_error(MPI_ERR_NOT_SAME, "%s is %" PRId64 " on rank 0, but %" PRId64 " on rank %d", name, first,
                              value, rank);
        }
    }
    return MPI_SUCCESS;
}

int ompi_io_team_agree_on(ompi_io_team_t *team, int err, int64_t value, const char *name)
{
    err = ompi_io_team_gather(team, &(ompi_io_note_t){.error = err, .values = {value}});
    return err ? err : ompi_io_team_check_same(team, 0, name);
}
