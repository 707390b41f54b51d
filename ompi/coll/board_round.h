/* What the steps on a board are made of: writing a post, finding another's, and ending the round.
 *
 * Each step is first tried with its arguments where they are, since a copy of what has just been stored would wait for
 * every earlier store, and so for the other core. */
#ifndef OMPI_COLL_BOARD_ROUND_H
#define OMPI_COLL_BOARD_ROUND_H

#include "ompi/coll/board_layout.h"
#include "ompi/transport/node.h"

/* In a stream of short posts, lines are fetched this many rounds before they are written, and read. */
enum { WRITE_AHEAD = 8, READ_AHEAD = 6 };

typedef struct {
    ompi_step_t step;
    ompi_board_t *board;
} board_step_t;

OPAL_INLINE slot_t *slot_of(const ompi_board_t *board, int rank, uint64_t round)
{
    return &board->shared->desks[rank].slots[round % SLOTS];
}

OPAL_INLINE char *ring_of(const ompi_board_t *board, int rank)
{
    return board->rings + (size_t)rank * RING_BYTES;
}

OPAL_INLINE char *cell_of(const ompi_board_t *board, int writer, int reader)
{
    const int row = board->transposed ? reader : writer;
    const int column = board->transposed ? writer : reader;
    return board->cells +
           ((size_t)row * (size_t)(board->size - 1) + (size_t)(column - (column > row))) * board->cell_size;
}

/* ---- Reading ---- */

/* Where another member posts in this round. The traded slot that we write next is the one that it writes now. */
OPAL_INLINE const slot_t *slot_to_read(const ompi_board_t *board, int rank)
{
    return board->way & TRADES_SLOTS ? &board->shared->traded_slots[board->own_slot]
                                     : slot_of(board, rank, board->round);
}

OPAL_INLINE bool is_stamped(const ompi_board_t *board, const slot_t *slot)
{
    return atomic_load_explicit(&slot->stamp, memory_order_acquire) == board->round + 1;
}

/* The slot of a member that has posted, or NULL. If the post should be `length` bytes and fill the slot's second line,
 * that is fetched beside the first, and not after it. */
OPAL_INLINE const slot_t *peek(const ompi_board_t *board, int rank, int64_t length)
{
    const slot_t *slot = slot_to_read(board, rank);
    if (length > FIRST_LINE_BYTES && length <= SLOT_BYTES) {
        __builtin_prefetch(slot->bytes + FIRST_LINE_BYTES);
    }
    if (!is_stamped(board, slot)) {
        return NULL;
    }
    /* Unless the poster has got that far, the line is still here from its last use. */
    if (board->way == ONE_WAY) {
        __builtin_prefetch(slot_of(board, rank, board->round + READ_AHEAD));
    }
    return slot;
}

/* In a crowded team, waits a little for a post if yielding could not bring it sooner. */
const slot_t *ompi_board_spin_for(ompi_board_t *board, int rank);

OPAL_INLINE const slot_t *find_post(ompi_board_t *board, int rank, int64_t length)
{
    const slot_t *slot = peek(board, rank, length);
    return slot == NULL && board->team->crowded ? ompi_board_spin_for(board, rank) : slot;
}

/* Whether the `count` members from `first` on, other than this one, have posted. */
OPAL_INLINE bool have_posted(ompi_run_t *run, ompi_board_t *board, int first, int count, int64_t length)
{
    for (int i = run->cursor; i < count; i++) {
        if (first + i != board->rank && find_post(board, first + i, length) == NULL) {
            run->cursor = i;
            return false;
        }
    }
    run->cursor = 0;
    return true;
}

OPAL_INLINE const char *bytes_of(const ompi_board_t *board, int rank, const slot_t *slot)
{
    if (slot->position == IN_SLOT) {
        return slot->bytes;
    }
    return slot->position == IN_CELL ? cell_of(board, rank, board->rank) : ring_of(board, rank) + slot->position;
}

OPAL_INLINE void unpack(const ompi_run_t *run, const ompi_data_t *data, int64_t at, const char *from, int64_t length)
{
    if (OPAL_LIKELY(ompi_data_is_contiguous(data))) {
        ompi_run_fill(run, ompi_data_start(data) + at, from, (size_t)length);
    } else if (length != 0) {
        ompi_data_unpack(data, at, from, (size_t)length);
    }
}

/* ---- Writing ---- */

void ompi_board_wake_members(const ompi_board_t *board);

OPAL_INLINE void announce(const ompi_board_t *board)
{
    if (OPAL_UNLIKELY(ompi_shm_has_sleepers())) {
        ompi_board_wake_members(board);
    }
}

OPAL_INLINE bool has_slot(const ompi_board_t *board)
{
    return board->round - board->all_finished < SLOTS;
}

/* Whether a post needs nothing but its slot, and has that. */
OPAL_INLINE bool is_simple(const ompi_board_t *board, int64_t length, way_t way)
{
    return length <= SLOT_BYTES && ((way & TRADES_SLOTS) != 0 || has_slot(board));
}

OPAL_INLINE slot_t *take_slot(ompi_board_t *board, way_t way)
{
    board->way = way;
    board->transposed ^= (way & TRADES_CELLS) != 0;
    if ((way & TRADES_SLOTS) != 0) {
        board->own_slot ^= 1;
        return &board->shared->traded_slots[board->own_slot ^ 1];
    }
    if (way == ONE_WAY && board->round + WRITE_AHEAD - board->all_finished < SLOTS) {
        opal_cpu_prefetch_for_write(slot_of(board, board->rank, board->round + WRITE_AHEAD));
    }
    return slot_of(board, board->rank, board->round);
}

/* The slot is written last and in one go, since readers that poll it take the line away after every store. */
OPAL_INLINE void stamp(const ompi_board_t *board, slot_t *slot, uint32_t length, uint32_t position)
{
    slot->length = length;
    slot->position = position;
    atomic_store_explicit(&slot->stamp, board->round + 1, memory_order_release);
    announce(board);
}

OPAL_INLINE void post_simply(ompi_board_t *board, const char *bytes, int64_t length, way_t way)
{
    slot_t *slot = take_slot(board, way);
    ompi_copy_two_lines(slot->bytes, bytes, (size_t)length);
    stamp(board, slot, (uint32_t)length, IN_SLOT);
}

/* Any post is written between these two. The first returns where its bytes go, unless they are dealt; or NULL if slower
 * members still need the space. */
char *ompi_board_begin_post(ompi_board_t *board, uint32_t length, way_t way);
void ompi_board_finish_post(ompi_board_t *board, uint32_t length);

OPAL_INLINE void pack(const ompi_board_t *board, const ompi_data_t *data, int64_t at, char *to, int64_t length)
{
    if (OPAL_UNLIKELY(!ompi_data_is_contiguous(data))) {
        if (length != 0) {
            ompi_data_pack(data, at, to, (size_t)length);
        }
    } else if (OPAL_UNLIKELY(board->probe.streaming)) {
        opal_copy_streaming(to, ompi_data_start(data) + at, (size_t)length);
    } else {
        ompi_copy_bytes(to, ompi_data_start(data) + at, (size_t)length);
    }
}

/* The step that posts `length` bytes of `data` from `at` on. */
void ompi_board_issue_post(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, int64_t at, int64_t length,
                           way_t way);

OPAL_INLINE void post(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, ompi_range_t part, way_t way)
{
    if (!run->recording && is_simple(board, part.length, way) && ompi_data_is_contiguous(data)) {
        post_simply(board, ompi_data_start(data) + part.at, part.length, way);
    } else {
        ompi_board_issue_post(run, board, data, part.at, part.length, way);
    }
}

OPAL_INLINE void end_round(ompi_board_t *board)
{
    if ((board->way & (TRADES_CELLS | DEALS)) == TRADES_CELLS) {
        board->warm = slot_to_read(board, 1 - board->rank)->length;
    }
    board->round++;
    board->way = ONE_WAY;
    board->starts[board->round % SLOTS] = board->ring_end;
    desk_t *desk = &board->shared->desks[board->rank];
    atomic_store_explicit(&desk->finished, board->round, memory_order_release);
    if (board->round % ROUGH_ROUNDS == 0) {
        atomic_store_explicit(&desk->roughly_finished, board->round, memory_order_release);
    }
    /* A poster may be waiting for room. */
    announce(board);
}

/* How a pair posts up to `longest` bytes. Two lines are faster in slots that are not traded, where polling disturbs
 * their writer less. */
OPAL_INLINE way_t way_to_share(const ompi_board_t *board, int64_t longest)
{
    if (board->size != 2) {
        return MUTUAL;
    }
    return MUTUAL | (longest <= FIRST_LINE_BYTES ? TRADES_SLOTS : longest > SLOT_BYTES ? TRADES_CELLS : 0);
}

#endif
