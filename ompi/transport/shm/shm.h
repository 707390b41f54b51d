/* The shared-memory transport.
 *
 * A frame is one cell, with its payload either in the cell or in the sender's pool. Every rank has an inbox that all
 * may write to, and a few private rings that its busiest senders take, for good, with a notice in the inbox.
 *
 * Two ranks that have rings both ways also share a shuttle: one cell that whoever read it last may write. An answer
 * then goes back in the line that brought the question, which its writer already has, and that saves one of the two
 * trips between caches. Its stamp says who wrote it, before which cell of that rank's ring it belongs, and how far that
 * rank had read. The last shows when frames cross instead of answering each other; the shuttle is slower than the
 * rings then, and gets a rest. */
#ifndef OMPI_TRANSPORT_SHM_SHM_H
#define OMPI_TRANSPORT_SHM_SHM_H

#include "ompi/datatype/data.h"
#include "ompi/object/lock.h"
#include "ompi/transport/shm/spare.h"
#include "ompi/transport/shm/stores.h"
#include "opal/sys/copy.h"

/* The longest payload that is sent whole. Longer ones are cut, so that the two copies overlap. */
enum { OMPI_SHM_WHOLE = 8 << 10 };

/* Positions visit a queue's cells in the order of the triangular numbers, which hardware prefetchers cannot follow: a
 * reader's would take the next lines from under their writer. Each side prefetches for itself when that is safe. */
OPAL_INLINE ompi_cell_t *ompi_queue_cell(ompi_queue_t *queue, uint64_t position)
{
    const unsigned step = position % OMPI_QUEUE_CELLS;
    return &queue->cells[step * (step + 1) / 2 % OMPI_QUEUE_CELLS];
}

/* A reader reports how far it has come only this often, since a sender that waits for room keeps taking that line.
 * On a crowded node it reports every cell, since senders there wait for fewer. */
enum { OMPI_CELLS_PER_REPORT = 16 };

typedef struct ompi_reader {
    ompi_queue_t *queue;
    uint64_t position;
    const ompi_cell_t *next;    /* the cell at that position */
    ompi_cell_t *shuttle;       /* while it is the sender's turn to write it */
    uint32_t side;              /* the sender's bit in its stamp */
    struct ompi_shm_link *link; /* to the sender; NULL for the inbox */
} ompi_reader_t;

/* Our side of the traffic with one rank. */
typedef struct ompi_shm_link {
    ompi_queue_t *queue;      /* its inbox, or our ring there */
    uint64_t position;        /* after our last frame */
    uint64_t consumed;        /* as last seen */
    uint64_t ring_limit;      /* `position` may go this far with no look at the queue; 0 in the inbox */
    ompi_cell_t *shuttle;     /* while it is our turn to write it */
    uint32_t shuttle_rest;    /* frames until it is used again */
    uint32_t unanswered;      /* short frames since we last read its ring */
    uint32_t spareless;       /* a length that no spare buffer has suited since its last payload came */
    uint32_t messages_coming; /* long ones that we have asked it for; ompi/p2p counts them */
    ompi_desk_t *desk;
    ompi_reader_t *reader; /* of its ring here, or NULL */
    uint32_t inbox_frames;
    ompi_stores_t stores;
} ompi_shm_link_t;

OPAL_MUST_CHECK int ompi_shm_init(void);
void ompi_shm_link_init(ompi_shm_link_t *link, int local_rank);

/* Begins to read the ring that the linked rank has announced. */
void ompi_shm_link_attach(ompi_shm_link_t *link, ompi_reader_t *reader, uint64_t ring);

/* Delivers frames that have arrived. Returns whether there were any. */
bool ompi_shm_poll(void);

/* Of the link to this rank itself: whether every frame that was sent on it has been read. */
bool ompi_shm_has_read_own(const ompi_shm_link_t *link);

/* Says whether this rank has frames that it could not send, so that it is woken when there is room. */
void ompi_shm_set_stalled(bool stalled);

/* Looks how far the reader has come. */
void ompi_shm_refresh(ompi_shm_link_t *link);

ompi_cell_t *ompi_shm_claim_slowly(ompi_shm_link_t *link);

/* Takes the next cell, which must then be published, or returns NULL if the queue is full. */
OPAL_INLINE ompi_cell_t *ompi_shm_claim(ompi_shm_link_t *link)
{
    if (OPAL_UNLIKELY(link->position >= link->ring_limit)) {
        return ompi_shm_claim_slowly(link);
    }
    return ompi_queue_cell(link->queue, link->position++);
}

OPAL_INLINE void ompi_shm_publish(const ompi_shm_link_t *link, ompi_cell_t *cell, uint32_t stamp, uint8_t type,
                                  ompi_header_t header, uint8_t length)
{
    cell->sender = (uint16_t)ompi_segment.rank;
    cell->type = type;
    cell->length = length;
    cell->header = header;
    /* Release: the reader's acquire of the stamp then shows it the cell and the payload. */
    atomic_store_explicit(&cell->stamp, stamp, memory_order_release);
    opal_doorbell_ring(&link->desk->bell);
}

/* Positions differ by less than a ring, so a few bits of each suffice. */
OPAL_INLINE uint32_t ompi_shuttle_stamp(uint64_t written, uint32_t side, uint64_t read)
{
    return (uint16_t)(2 * written + side) | (uint32_t)read << 16;
}

/* Readies the cells of a private ring for the frames to come. */
OPAL_INLINE void ompi_shm_look_ahead(ompi_shm_link_t *link)
{
    /* Stores leave in order, so each cell of a burst would wait for the one before to be taken from its last reader.
     * Prefetches overlap, but do nothing for a line that we share; so the line is evicted first. */
    enum { CELLS_AHEAD = 16, EVICTED_AHEAD = 64 };
    if (link->position + EVICTED_AHEAD >= link->ring_limit) {
        /* Those cells may not have been read yet. */
        ompi_shm_refresh(link);
        return;
    }
    /* Taking the lock would wait for each eviction. */
    if (ompi_segment.evicts && !ompi_lock_is_shared()) {
        opal_cpu_evict(ompi_queue_cell(link->queue, link->position + EVICTED_AHEAD));
    }
    opal_cpu_prefetch_for_write(ompi_queue_cell(link->queue, link->position + CELLS_AHEAD));
}

/* Takes the shuttle if it is to be used, else the next cell as ompi_shm_claim does, and gives its stamp. */
OPAL_INLINE ompi_cell_t *ompi_shm_claim_nearest(ompi_shm_link_t *link, uint32_t *stamp)
{
    ompi_cell_t *cell = link->shuttle;
    if (cell != NULL && link->shuttle_rest == 0) {
        *stamp = ompi_shuttle_stamp(link->position, !link->reader->side, link->reader->position);
        link->reader->shuttle = cell;
        link->shuttle = NULL;
        return cell;
    }
    cell = ompi_shm_claim(link);
    *stamp = (uint32_t)link->position;
    link->shuttle_rest -= link->shuttle_rest != 0;
    return cell;
}

/* Sends at most OMPI_FRAME_SMALL bytes, if there is room. */
OPAL_INLINE bool ompi_shm_send_small(ompi_shm_link_t *link, uint8_t type, ompi_header_t header, const void *payload,
                                     size_t length)
{
    uint32_t stamp = 0;
    ompi_cell_t *cell = ompi_shm_claim_nearest(link, &stamp);
    if (OPAL_UNLIKELY(cell == NULL)) {
        return false;
    }
    opal_copy_short(cell->bytes, payload, length);
    ompi_shm_publish(link, cell, stamp, type, header, (uint8_t)length);
    /* Three frames with none in return make a burst. */
    if (++link->unanswered > 2 && link->ring_limit != 0) {
        ompi_shm_look_ahead(link);
    }
    return true;
}

/* Sends at most OMPI_SHM_WHOLE bytes in one frame, if there is room. */
bool ompi_shm_send_whole(ompi_shm_link_t *link, uint8_t type, ompi_header_t header, const ompi_data_t *data);

/* Sends some of the `length` bytes of `data` from `offset` on. Returns how many, which is 0 if there is no room. */
size_t ompi_shm_send_piece(ompi_shm_link_t *link, uint8_t type, ompi_header_t header, const ompi_data_t *data,
                           int64_t offset, int64_t length);

/* Whether the queue would now take one frame and then all pieces of a message of `bytes`. */
bool ompi_shm_has_room_for_pieces(ompi_shm_link_t *link, int64_t bytes);

/* The next cell, or NULL if it has not arrived. */
OPAL_INLINE const ompi_cell_t *ompi_shm_peek(const ompi_reader_t *reader)
{
    const ompi_cell_t *cell = reader->next;
    /* Acquire, for ompi_shm_publish. */
    const uint32_t stamp = atomic_load_explicit(&cell->stamp, memory_order_acquire);
    /* The shuttle is looked at second, so that it is seen if it was written before that cell. */
    if (reader->shuttle != NULL && (uint16_t)atomic_load_explicit(&reader->shuttle->stamp, memory_order_acquire) ==
                                       ompi_shuttle_stamp(reader->position, reader->side, 0)) {
        return reader->shuttle;
    }
    return stamp == (uint32_t)(reader->position + 1) ? cell : NULL;
}

/* A look at the shuttle takes it from a rank that is about to answer there, so the asker gives that one time. */
OPAL_INLINE int ompi_shm_pauses_per_look(const ompi_shm_link_t *link)
{
    const bool has_asked = link->reader->shuttle != NULL && link->unanswered == 1 && link->shuttle_rest == 0;
    return has_asked ? ompi_segment.pauses_per_answer : 1;
}

OPAL_INLINE size_t ompi_cell_length(const ompi_cell_t *cell)
{
    return cell->length != OMPI_CELL_POOLED ? cell->length : cell->pooled.length;
}

/* In a burst the sender is probably ahead; by how many cells depends on how long each takes us. */
OPAL_INLINE void ompi_shm_read_ahead(const ompi_reader_t *reader, const ompi_cell_t *cell)
{
    enum { CELLS_AHEAD = 4 };
    const unsigned ahead = ompi_cell_length(cell) <= OMPI_STORES_SHORTEST ? CELLS_AHEAD : 1;
    __builtin_prefetch(ompi_queue_cell(reader->queue, reader->position + ahead));
}

/* The payload, whose lines it asks for. */
OPAL_INLINE const void *ompi_cell_payload(const ompi_cell_t *cell)
{
    if (cell->length != OMPI_CELL_POOLED) {
        return cell->bytes;
    }
    const char *payload = ompi_pool_address(cell->pooled.owner, cell->pooled.offset);
    if (cell->pooled.probe.streaming || cell->pooled.length <= OMPI_SHM_WHOLE) {
        opal_prefetch_buffer(payload, cell->pooled.length);
    }
    return payload;
}

/* Whether the receiver is to time its copy, which only ompi_shm_poll does. */
OPAL_INLINE bool ompi_cell_is_timed(const ompi_cell_t *cell)
{
    return cell->length == OMPI_CELL_POOLED && cell->pooled.probe.ticks != 0;
}

/* Wakes a rank that sleeps for want of room. It set `stalled` before it armed its bell. */
OPAL_INLINE void ompi_shm_nudge(ompi_desk_t *desk)
{
    opal_doorbell_order();
    const uint32_t state = atomic_load_explicit(&desk->bell.state, memory_order_acquire);
    if (OPAL_UNLIKELY(state % 2 != 0) && atomic_load_explicit(&desk->stalled, memory_order_relaxed)) {
        opal_doorbell_wake(&desk->bell, state);
    }
}

OPAL_INLINE void ompi_shm_release_payload(const ompi_reader_t *reader, const ompi_cell_t *cell)
{
    const uint32_t offset = cell->pooled.offset;
    const bool is_spare = ompi_is_spare(offset);
    if (!is_spare) {
        ompi_pool_release(cell->sender, offset);
    }
    /* Spare buffers come only in private rings. */
    if (reader->link != NULL && (is_spare || ompi_segment.uses_spares)) {
        reader->link->spareless = 0;
        ompi_spare_keep(
            (ompi_spare_t){cell->sender, cell->pooled.owner, is_spare ? offset : 0, cell->pooled.length, 0});
    }
}

/* Gives the cell that ompi_shm_peek returned, and its payload, back to the sender. */
OPAL_INLINE void ompi_shm_consume(ompi_reader_t *reader, const ompi_cell_t *cell)
{
    const int sender = cell->sender;
    if (cell->length == OMPI_CELL_POOLED) {
        ompi_shm_release_payload(reader, cell);
    }
    ompi_shm_link_t *link = reader->link;
    if (link != NULL) {
        link->unanswered = 0;
    }
    if (link != NULL && cell == reader->shuttle) {
        enum { REST = 64 };
        const uint32_t answer = ompi_shuttle_stamp(reader->position, reader->side, link->position);
        link->shuttle_rest = atomic_load_explicit(&cell->stamp, memory_order_relaxed) == answer ? 0 : REST;
        link->shuttle = reader->shuttle;
        reader->shuttle = NULL;
    } else {
        reader->next = ompi_queue_cell(reader->queue, ++reader->position);
        if (reader->position % OMPI_CELLS_PER_REPORT == 0 || ompi_segment.crowded) {
            /* Release: our reads of the cells come before their next writers' stores. */
            atomic_store_explicit(&reader->queue->consumed, reader->position, memory_order_release);
        }
    }
    ompi_shm_nudge(&ompi_segment.desks[sender]);
}

/* Of the frames that carry a ring's number in their header. */
enum { OMPI_SHM_RING_NOTICE = OMPI_FRAME_PRIVATE };

static inline ompi_advice_t *ompi_shm_advice(int receiver, int sender)
{
    return &ompi_segment.advice[(size_t)receiver * (size_t)ompi_segment.size + (size_t)sender];
}

static inline ompi_queue_t *ompi_shm_ring(int owner, uint64_t number)
{
    return &ompi_segment.rings[(size_t)owner * ompi_segment.rings_per_rank + number];
}

#endif
