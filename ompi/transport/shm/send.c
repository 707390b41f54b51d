/* The sending half of the shared-memory transport. */
#include "ompi/transport/shm/shm.h"

#include "ompi/request/progress.h"

enum {
    /* A sender this busy takes a private ring, where there are too few for all. */
    FRAMES_BEFORE_RING = 64,
    /* Long pieces in one queue fill at most half the pool, which leaves room for others if its reader is outside MPI.
     */
    PIECES_IN_FLIGHT = 64,
    /* Ranks that take turns would fill every queue before any is read. Changing turns costs less than leaving the
     * caches, so their long messages go a few pieces at a time. */
    CROWDED_PIECES_IN_FLIGHT = 16,
    /* A message is cut into about this many pieces, within these sizes: small ones start the second copy sooner, and
     * large ones spend less on frames and fences. */
    PIECES_PER_MESSAGE = 4,
    SHORTEST_PIECE = 4 << 10,
    LONGEST_PIECE = 32 << 10,
    WIDEST_GAP = 4 << 10,
    /* The buffers of a longer message would be cold by the time of its answer. */
    LONGEST_IN_SPARES = OMPI_SPARES * LONGEST_PIECE,
};

_Static_assert(LONGEST_PIECE + WIDEST_GAP <= OMPI_SPARE_STRIDE, "a spare buffer holds any payload");

static int rank_of(const ompi_shm_link_t *link)
{
    return (int)(link->desk - ompi_segment.desks);
}

static bool has_ring(const ompi_shm_link_t *link)
{
    return link->ring_limit != 0;
}

void ompi_shm_link_init(ompi_shm_link_t *link, int local_rank)
{
    *link = (ompi_shm_link_t){.queue = &ompi_segment.inboxes[local_rank], .desk = &ompi_segment.desks[local_rank]};
    if (ompi_segment.rings_per_rank == (uint32_t)ompi_segment.size) {
        link->inbox_frames = FRAMES_BEFORE_RING;
    }
}

/* The shuttle lies in the ring of the lower rank, whose turn it is first, once it knows of both rings. */
static void launch_shuttle(ompi_shm_link_t *link)
{
    if (has_ring(link) && link->reader != NULL && ompi_segment.rank < rank_of(link)) {
        link->shuttle = &link->queue->shuttle;
    }
}

void ompi_shm_link_attach(ompi_shm_link_t *link, ompi_reader_t *reader, uint64_t ring)
{
    ompi_queue_t *queue = ompi_shm_ring(ompi_segment.rank, ring);
    /* Its side is 1, so that no stamp of its is taken for the zero that the shuttle starts with. */
    const bool is_lower = rank_of(link) < ompi_segment.rank;
    *reader = (ompi_reader_t){.queue = queue,
                              .next = queue->cells,
                              .shuttle = is_lower ? &queue->shuttle : NULL,
                              .side = is_lower,
                              .link = link};
    link->reader = reader;
    launch_shuttle(link);
}

void ompi_shm_set_stalled(bool stalled)
{
    /* Relaxed: arming the bell publishes it. */
    atomic_store_explicit(&ompi_segment.desks[ompi_segment.rank].stalled, stalled, memory_order_relaxed);
}

void ompi_shm_refresh(ompi_shm_link_t *link)
{
    /* Acquire, for ompi_shm_consume. */
    link->consumed = atomic_load_explicit(&link->queue->consumed, memory_order_acquire);
    link->ring_limit = has_ring(link) ? link->consumed + OMPI_QUEUE_CELLS : 0;
}

/* Whether fewer than `most` cells before `position` are still unread. */
static bool is_within(ompi_shm_link_t *link, uint64_t position, uint64_t most)
{
    if (position >= link->consumed + most) {
        ompi_shm_refresh(link);
    }
    return position < link->consumed + most;
}

static ompi_cell_t *claim_in_inbox(ompi_shm_link_t *link)
{
    /* Relaxed: the count only hands out positions; `consumed` and the stamps order the cells' contents. */
    uint64_t position = atomic_load_explicit(&link->queue->claimed, memory_order_relaxed);
    do {
        if (!is_within(link, position, OMPI_QUEUE_CELLS)) {
            return NULL;
        }
    } while (!atomic_compare_exchange_weak_explicit(&link->queue->claimed, &position, position + 1,
                                                    memory_order_relaxed, memory_order_relaxed));
    link->position = position + 1;
    return ompi_queue_cell(link->queue, position);
}

/* Uses `cell`, in the inbox, to announce a private ring, if one is left. The reader polls the ring only after it has
 * read the notice, which keeps our frames in order. */
static bool move_to_ring(ompi_shm_link_t *link, ompi_cell_t *cell)
{
    const uint32_t number = atomic_fetch_add(&link->desk->rings_taken, 1);
    if (number >= ompi_segment.rings_per_rank) {
        return false;
    }
    ompi_shm_publish(link, cell, (uint32_t)link->position, OMPI_SHM_RING_NOTICE, (ompi_header_t){{number, 0}}, 0);
    link->queue = ompi_shm_ring(rank_of(link), number);
    link->position = 0;
    link->consumed = 0;
    link->ring_limit = OMPI_QUEUE_CELLS;
    launch_shuttle(link);
    return true;
}

ompi_cell_t *ompi_shm_claim_slowly(ompi_shm_link_t *link)
{
    if (!has_ring(link)) {
        ompi_cell_t *cell = claim_in_inbox(link);
        if (cell == NULL || link->inbox_frames > FRAMES_BEFORE_RING || link->inbox_frames++ < FRAMES_BEFORE_RING ||
            !move_to_ring(link, cell)) {
            return cell;
        }
    }
    if (!is_within(link, link->position, OMPI_QUEUE_CELLS)) {
        return NULL;
    }
    return ompi_queue_cell(link->queue, link->position++);
}

static uint64_t most_in_flight(int64_t message_size)
{
    const bool is_long = message_size > (int64_t)PIECES_PER_MESSAGE * LONGEST_PIECE;
    return ompi_segment.crowded && is_long ? CROWDED_PIECES_IN_FLIGHT : PIECES_IN_FLIGHT;
}

/* Whether a claim would succeed now. A payload is copied before its cell is claimed, because a claimed cell holds up
 * the inbox; this saves most copies that would be in vain. */
static bool has_room(ompi_shm_link_t *link, size_t length, int64_t message_size)
{
    if (length >= SHORTEST_PIECE && !is_within(link, link->position, most_in_flight(message_size))) {
        return false;
    }
    const uint64_t next =
        has_ring(link) ? link->position : atomic_load_explicit(&link->queue->claimed, memory_order_relaxed);
    return is_within(link, next, OMPI_QUEUE_CELLS);
}

static void copy_out(void *to, const ompi_data_t *data, int64_t offset, size_t length)
{
    if (!ompi_data_is_contiguous(data)) {
        ompi_data_pack(data, offset, to, length);
    } else if (OPAL_LIKELY(data->bytes < OPAL_UNCACHED_SIZE)) {
        opal_copy_shared(to, ompi_data_start(data) + offset, length);
    } else {
        opal_copy_uncached(to, ompi_data_start(data) + offset, length);
    }
}

static void stream_out(void *to, const ompi_data_t *data, int64_t offset, size_t length)
{
    if (ompi_data_is_contiguous(data)) {
        opal_copy_streaming(to, ompi_data_start(data) + offset, length);
    } else {
        _Alignas(OPAL_CACHE_LINE) static char staging[LONGEST_PIECE];
        ompi_data_pack(data, offset, staging, length);
        opal_copy_streaming(to, staging, length);
    }
    opal_streaming_fence();
}

static bool send_in_cell(ompi_shm_link_t *link, uint8_t type, ompi_header_t header, const ompi_data_t *data,
                         int64_t offset, size_t length)
{
    if (ompi_data_is_contiguous(data)) {
        return ompi_shm_send_small(link, type, header, ompi_address_add(ompi_data_start(data), offset), length);
    }
    char payload[OMPI_FRAME_SMALL];
    ompi_data_pack(data, offset, payload, length);
    return ompi_shm_send_small(link, type, header, payload, length);
}

static ompi_probe_t write_payload(ompi_shm_link_t *link, void *to, const ompi_data_t *data, int64_t offset,
                                  size_t length)
{
    ompi_probe_t probe = {0};
    if (length >= OMPI_STORES_SHORTEST) {
        probe = ompi_stores_choose(&link->stores, ompi_shm_advice(rank_of(link), ompi_segment.rank), length);
    }
    const uint64_t start = probe.ticks != 0 ? opal_cpu_ticks() : 0;
    (probe.streaming ? stream_out : copy_out)(to, data, offset, length);
    if (probe.ticks != 0) {
        /* The copy is not over until its stores have left. */
        opal_full_fence();
        probe.ticks += (uint32_t)(opal_cpu_ticks() - start);
    }
    return probe;
}

/* A reader's prefetcher runs on past the end of a payload, and the next one would have to take those lines back: that
 * doubles the time of a message of a few KiB. So payloads are followed by unused room. Two lines do not set the
 * prefetcher off, and behind one of the longest pieces it finds the next one written. */
static size_t gap_after(size_t length)
{
    enum { SHORTEST = 2 * OPAL_CACHE_LINE + 1, FACTOR = 8 };
    const bool has_gap = length >= SHORTEST && length < LONGEST_PIECE && !ompi_progress_state.yields;
    return has_gap ? OPAL_MIN(FACTOR * length, WIDEST_GAP) : 0;
}

OPAL_INLINE bool send_pooled(ompi_shm_link_t *link, uint8_t type, ompi_header_t header, ompi_room_t *room,
                             const ompi_data_t *data, int64_t offset, size_t length)
{
    const ompi_probe_t probe =
        write_payload(link, ompi_pool_address(ompi_segment.rank, room->next), data, offset, length);
    ompi_cell_t *cell = ompi_shm_claim(link);
    if (cell == NULL) {
        return false;
    }
    cell->pooled.offset = room->next;
    cell->pooled.length = (uint32_t)length;
    cell->pooled.probe = probe;
    cell->pooled.owner = (uint16_t)ompi_segment.rank;
    ompi_pool_issue(room, length, gap_after(length));
    ompi_shm_publish(link, cell, (uint32_t)link->position, type, header, OMPI_CELL_POOLED);
    return true;
}

/* The caller has seen to room in the queue, and in a private ring nobody else can take it. */
static bool send_in_spare(ompi_shm_link_t *link, uint8_t type, ompi_header_t header, const ompi_data_t *data,
                          int64_t offset, size_t length)
{
    if (!has_ring(link) || (data->bytes > LONGEST_IN_SPARES && link->messages_coming == 0)) {
        return false;
    }
    ompi_spare_t spare;
    if (length == link->spareless || !ompi_spare_take(rank_of(link), length, &spare)) {
        link->spareless = (uint32_t)length;
        if (!ompi_spare_pass_on(rank_of(link), length, &spare)) {
            return false;
        }
    }
    copy_out(ompi_pool_address(spare.owner, spare.offset), data, offset, length);
    ompi_cell_t *cell = ompi_shm_claim(link);
    cell->pooled.offset = spare.offset;
    cell->pooled.length = (uint32_t)length;
    cell->pooled.probe = (ompi_probe_t){0};
    cell->pooled.owner = spare.owner;
    ompi_shm_publish(link, cell, (uint32_t)link->position, type, header, OMPI_CELL_POOLED);
    return true;
}

bool ompi_shm_send_whole(ompi_shm_link_t *link, uint8_t type, ompi_header_t header, const ompi_data_t *data)
{
    const size_t length = (size_t)data->bytes;
    if (length <= OMPI_FRAME_SMALL) {
        return send_in_cell(link, type, header, data, 0, length);
    }
    if (!has_room(link, length, data->bytes)) {
        return false;
    }
    if (send_in_spare(link, type, header, data, 0, length)) {
        return true;
    }
    ompi_room_t *room = ompi_pool_reserve(length);
    return room != NULL && send_pooled(link, type, header, room, data, 0, length);
}

static size_t piece_size(int64_t message_size)
{
    if (message_size <= OMPI_SHM_WHOLE) {
        return OMPI_SHM_WHOLE;
    }
    const size_t size = OPAL_ROUND_UP((size_t)message_size / PIECES_PER_MESSAGE, SHORTEST_PIECE);
    return OPAL_MIN(size, LONGEST_PIECE);
}

bool ompi_shm_has_room_for_pieces(ompi_shm_link_t *link, int64_t bytes)
{
    const size_t piece = piece_size(bytes);
    return is_within(link, link->position + ((size_t)bytes + piece - 1) / piece, most_in_flight(bytes));
}

/* Whether the pool has had no room for longer than receivers that are in MPI take to make some. */
static bool is_starved(const ompi_room_t *room)
{
    enum { PATIENCE_NS = 1000 * 1000 };
    static int64_t full_since;
    if (room != NULL) {
        full_since = 0;
        return false;
    }
    const int64_t now = opal_clock_ns();
    full_since = full_since != 0 ? full_since : now;
    return now - full_since > PATIENCE_NS;
}

size_t ompi_shm_send_piece(ompi_shm_link_t *link, uint8_t type, ompi_header_t header, const ompi_data_t *data,
                           int64_t offset, int64_t length)
{
    if (length <= OMPI_FRAME_SMALL) {
        return send_in_cell(link, type, header, data, offset, (size_t)length) ? (size_t)length : 0;
    }
    if (!has_room(link, (size_t)length, data->bytes)) {
        return 0;
    }
    const size_t piece = OPAL_MIN((size_t)length, piece_size(data->bytes));
    if (send_in_spare(link, type, header, data, offset, piece)) {
        return piece;
    }
    ompi_room_t *room = ompi_pool_reserve(piece);
    if (is_starved(room)) {
        /* Other receivers hold the pool, and may be outside MPI until this one has its message. Cells alone are slow,
         * but they get it there. */
        return send_in_cell(link, type, header, data, offset, OMPI_FRAME_GRAIN) ? OMPI_FRAME_GRAIN : 0;
    }
    return room != NULL && send_pooled(link, type, header, room, data, offset, piece) ? piece : 0;
}
