#include "ompi/coll/board_round.h"

#include <sched.h>

enum {
    /* About two context switches, which is how far apart processors that run the same round drift. */
    SPIN_NS = 3000,
    /* Each fresh page of a ring costs its writer and every reader a fault, which takes longer than writing it this many
     * times. But a post that follows too soon on another's place must take the lines out of the readers' caches. So
     * laps grow with use. */
    WRITES_PER_FAULT = 32,
    /* Longer posts get through the faults of the whole ring in a few rounds. */
    LONGEST_IN_SHORT_LAPS = 16 << 10,
};

void ompi_board_wake_members(const ompi_board_t *board)
{
    const ompi_team_t *team = board->team;
    for (int rank = 0; rank < team->size; rank++) {
        if (rank != team->rank) {
            ompi_shm_wake(ompi_comm_peer(team->comm, ompi_team_member(team, rank))->local_rank);
        }
    }
}

/* ---- Room ---- */

static void look_at_desks(ompi_board_t *board, bool roughly)
{
    uint64_t least = board->round;
    for (int rank = 0; rank < board->size && least > board->all_finished; rank++) {
        const desk_t *desk = &board->shared->desks[rank];
        const uint64_t finished =
            atomic_load_explicit(roughly ? &desk->roughly_finished : &desk->finished, memory_order_acquire);
        least = OPAL_MIN(least, finished);
    }
    board->all_finished = OPAL_MAX(board->all_finished, least);
}

static bool find_slot(ompi_board_t *board)
{
    if (!has_slot(board)) {
        look_at_desks(board, true);
    }
    return has_slot(board);
}

static bool has_room(const ompi_board_t *board, uint64_t end)
{
    return board->all_finished == board->round ||
           (has_slot(board) && end - board->starts[board->all_finished % SLOTS] <= RING_BYTES);
}

/* The position of a post in this member's ring, or NO_ROOM if that or its slot is still needed. */
static OPAL_NOINLINE uint32_t claim_ring(ompi_board_t *board, uint32_t length, way_t way)
{
    const uint64_t used = board->ring_end % RING_BYTES;
    const uint64_t next_lap = OPAL_ROUND_UP(board->ring_end, RING_BYTES);
    const uint64_t room = OPAL_ROUND_UP(length, OPAL_FALSE_SHARING);
    uint64_t start = used + room > RING_BYTES ? next_lap : board->ring_end;
    if (used + room > board->ring_touched && board->ring_written / WRITES_PER_FAULT < used &&
        length <= LONGEST_IN_SHORT_LAPS) {
        look_at_desks(board, false);
        /* What is left in the ring would stop the next lap of a poster that runs ahead. */
        if (way == ONE_WAY ? board->all_finished == board->round : has_room(board, next_lap + room)) {
            start = next_lap;
        }
    }
    if (!has_room(board, start + room)) {
        look_at_desks(board, false);
        if (!has_room(board, start + room)) {
            return NO_ROOM;
        }
    }
    board->starts[board->round % SLOTS] = start;
    board->ring_end = start + room;
    board->ring_written += room;
    board->ring_touched = OPAL_MAX(board->ring_touched, OPAL_ROUND_UP(start % RING_BYTES + room, PAGE));
    return (uint32_t)(start % RING_BYTES);
}

/* ---- Writing ---- */

/* A long post is written with the stores that have lately been the faster. */
static OPAL_NOINLINE void choose_stores(ompi_board_t *board, uint32_t length)
{
    board->probe = ompi_stores_choose(&board->stores, &board->advice, length);
    board->probe.ticks = board->probe.ticks != 0 ? (uint32_t)opal_cpu_ticks() | 1 : 0;
}

/* A post has any number of readers, so its writer judges alone. It is the one that distance slows down, since it must
 * take the lines from them. They in turn take about as long to read streamed lines as it does to write them. */
static OPAL_NOINLINE void judge_stores(ompi_board_t *board, uint32_t length)
{
    ompi_probe_t probe = board->probe;
    board->probe = (ompi_probe_t){0};
    opal_streaming_fence();
    if (probe.ticks != 0) {
        opal_full_fence();
        probe.ticks = ((uint32_t)opal_cpu_ticks() - probe.ticks) * (probe.streaming ? 2 : 1);
        ompi_stores_learn(&board->stores, &board->advice, length, probe);
    }
}

char *ompi_board_begin_post(ompi_board_t *board, uint32_t length, way_t way)
{
    const bool is_long = length > SLOT_BYTES;
    const uint64_t touched = board->ring_touched;
    if (is_long && (way & TRADES_CELLS) == 0) {
        board->position = claim_ring(board, length, way);
    } else if ((way & TRADES_SLOTS) != 0 || find_slot(board)) {
        board->position = is_long || (way & DEALS) != 0 ? IN_CELL : IN_SLOT;
    } else {
        board->position = NO_ROOM;
    }
    if (board->position == NO_ROOM) {
        return NULL;
    }
    board->slot = take_slot(board, way);
    if (!is_long || (way & DEALS) != 0) {
        return board->slot->bytes;
    }
    /* Lines that this member has just read are at hand. Any others may have to be taken from their last reader. */
    const bool is_in_cell = board->position == IN_CELL;
    const bool is_cold = length >= OMPI_STORES_SHORTEST + (is_in_cell ? board->warm + board->warm / 8 : 0);
    /* The fault of a fresh page would spoil a trial, and the next is far off. */
    if (is_cold && board->ring_touched == touched) {
        choose_stores(board, length);
    }
    return is_in_cell ? cell_of(board, board->rank, 1 - board->rank) : ring_of(board, board->rank) + board->position;
}

void ompi_board_finish_post(ompi_board_t *board, uint32_t length)
{
    if (board->probe.streaming || board->probe.ticks != 0) {
        judge_stores(board, length);
    }
    stamp(board, board->slot, length, board->position);
}

typedef struct {
    board_step_t head;
    ompi_data_t data;
    int64_t at;
    int64_t length;
    way_t way;
} post_step_t;

static OPAL_NOINLINE bool try_post(ompi_board_t *board, const ompi_data_t *data, int64_t at, int64_t length, way_t way)
{
    char *bytes = ompi_board_begin_post(board, (uint32_t)length, way);
    if (bytes == NULL) {
        return false;
    }
    pack(board, data, at, bytes, length);
    ompi_board_finish_post(board, (uint32_t)length);
    return true;
}

static bool attempt_post(ompi_run_t *run, const ompi_step_t *header)
{
    (void)run;
    const post_step_t *step = (const post_step_t *)header;
    if (!is_simple(step->head.board, step->length, step->way) || !ompi_data_is_contiguous(&step->data)) {
        return try_post(step->head.board, &step->data, step->at, step->length, step->way);
    }
    post_simply(step->head.board, ompi_data_start(&step->data) + step->at, step->length, step->way);
    return true;
}

void ompi_board_issue_post(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, int64_t at, int64_t length,
                           way_t way)
{
    if (run->recording || !try_post(board, data, at, length, way)) {
        const post_step_t step = {{{attempt_post, NULL}, board}, *data, at, length, way};
        ompi_run_hold(run, &step.head.step, sizeof step);
    }
}

/* ---- Waiting where ranks take turns ---- */

/* Whether every member that shares this one's processor has posted, and so can only wait as well. */
static bool is_last_here(const ompi_board_t *board)
{
    /* Relaxed: a wrong processor only costs time. */
    const int here = sched_getcpu();
    if (atomic_load_explicit(&board->processors[board->rank], memory_order_relaxed) != here) {
        atomic_store_explicit(&board->processors[board->rank], here, memory_order_relaxed);
    }
    for (int rank = 0; rank < board->size; rank++) {
        if (rank != board->rank && atomic_load_explicit(&board->processors[rank], memory_order_relaxed) == here &&
            !is_stamped(board, slot_to_read(board, rank))) {
            return false;
        }
    }
    return true;
}

/* The last to post on each processor goes straight on to the next round, which saves one context switch in each. */
const slot_t *ompi_board_spin_for(ompi_board_t *board, int rank)
{
    const slot_t *slot = slot_to_read(board, rank);
    if (board->spun_stamp != board->round + 1) {
        if (board->way == ONE_WAY) {
            return NULL;
        }
        board->spun_stamp = board->round + 1;
        board->spin_end = is_last_here(board) ? opal_clock_ns() + SPIN_NS : 0;
    }
    while (board->spin_end != 0) {
        if (is_stamped(board, slot)) {
            return slot;
        }
        opal_cpu_relax();
        board->spin_end = opal_clock_ns() < board->spin_end ? board->spin_end : 0;
    }
    return NULL;
}
