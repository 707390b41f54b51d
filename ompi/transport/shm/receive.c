/* The receiving half of the shared-memory transport. */
#include "ompi/transport/shm/shm.h"

#include <stdlib.h>

#include "ompi/transport/peer.h"

enum {
    /* One poll takes at most this many frames from a queue, so that no sender starves the others. */
    FRAMES_PER_POLL = 64,
    /* A full inbox holds up senders that have no frame in it; they are woken each time this many cells are free. */
    CELLS_PER_NUDGE = OMPI_QUEUE_CELLS / 4,
};

static ompi_proc_t **local_procs;
static ompi_reader_t inbox;
static ompi_reader_t *rings;
static uint32_t ring_count;

int ompi_shm_init(void)
{
    int err = ompi_segment_map();
    err = err ? err : ompi_reach_init();
    if (err != MPI_SUCCESS) {
        return err;
    }
    local_procs = calloc((size_t)ompi_segment.size, sizeof(ompi_proc_t *));
    rings = calloc(ompi_segment.rings_per_rank + 1, sizeof *rings);
    if (local_procs == NULL || rings == NULL) {
        return ompi_error_no_memory();
    }
    for (int index = 0; index < ompi_procs.count; index++) {
        ompi_proc_t *proc = ompi_procs.table[index];
        if (proc->local_rank >= 0) {
            local_procs[proc->local_rank] = proc;
        }
    }
    inbox.queue = &ompi_segment.inboxes[ompi_segment.rank];
    inbox.next = inbox.queue->cells;
    return MPI_SUCCESS;
}

bool ompi_shm_has_read_own(const ompi_shm_link_t *link)
{
    const ompi_reader_t *reader = link->queue == inbox.queue ? &inbox : link->reader;
    return reader != NULL && reader->position >= link->position;
}

static bool deliver(const ompi_cell_t *cell)
{
    ompi_proc_t *from = local_procs[cell->sender];
    if (OPAL_UNLIKELY(cell->type == OMPI_SHM_RING_NOTICE)) {
        ompi_shm_link_attach(&ompi_peer_of(from)->shm, &rings[ring_count++], cell->header.words[0]);
        return true;
    }
    const bool is_timed = ompi_cell_is_timed(cell);
    const uint64_t start = is_timed ? opal_cpu_ticks() : 0;
    const bool wanted =
        ompi_frame_handlers.deliver(from, cell->type, cell->header, ompi_cell_payload(cell), ompi_cell_length(cell));
    if (OPAL_UNLIKELY(is_timed)) {
        ompi_probe_t probe = cell->pooled.probe;
        probe.ticks += (uint32_t)(opal_cpu_ticks() - start);
        ompi_stores_learn(&ompi_peer_of(from)->shm.stores, ompi_shm_advice(ompi_segment.rank, cell->sender),
                          cell->pooled.length, probe);
    }
    return wanted;
}

static OPAL_NOINLINE void drain(ompi_reader_t *reader, const ompi_cell_t *cell)
{
    const uint64_t start = reader->position;
    bool wanted = true;
    do {
        if (reader->position >= start + 2) {
            ompi_shm_read_ahead(reader, cell);
        }
        wanted = deliver(cell);
        ompi_shm_consume(reader, cell);
    } while (wanted && reader->position < start + FRAMES_PER_POLL && (cell = ompi_shm_peek(reader)) != NULL);
}

static OPAL_NOINLINE void drain_inbox(const ompi_cell_t *cell)
{
    const uint64_t before = inbox.position;
    drain(&inbox, cell);
    if (inbox.position / CELLS_PER_NUDGE != before / CELLS_PER_NUDGE && ompi_shm_has_sleepers()) {
        for (int rank = 0; rank < ompi_segment.size; rank++) {
            ompi_shm_nudge(&ompi_segment.desks[rank]);
        }
    }
}

/* From `first` on. Returns true. */
static OPAL_NOINLINE bool drain_queues(ompi_reader_t *first)
{
    const ompi_cell_t *cell = first == &inbox ? ompi_shm_peek(&inbox) : NULL;
    if (cell != NULL) {
        drain_inbox(cell);
    }
    for (ompi_reader_t *reader = first == &inbox ? rings : first; reader < rings + ring_count; reader++) {
        cell = ompi_shm_peek(reader);
        if (cell != NULL) {
            drain(reader, cell);
        }
    }
    return true;
}

/* Most polls find nothing, and those save no registers. */
bool ompi_shm_poll(void)
{
    if (ompi_shm_peek(&inbox) != NULL) {
        return drain_queues(&inbox);
    }
    for (ompi_reader_t *reader = rings; reader < rings + ring_count; reader++) {
        if (ompi_shm_peek(reader) != NULL) {
            return drain_queues(reader);
        }
    }
    return false;
}
