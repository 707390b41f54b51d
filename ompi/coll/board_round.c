#include "ompi/coll/board_round.h"

#include <sched.h>

enum {
    /* About two context switches, which is how far apart processors that run the same round drift. */
    SPIN_NS = 3000,
    /* Ranks that take turns lose their translations at each switch, and every page costs each reader a fault. So short
     * posts turn back early. Long ones would have to take their lines out of the last readers' caches. */
    SHORTEST_LAP = 4 << 10,
    LONGEST_IN_SHORT_LAP = 16 << 10,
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

bool ompi_board_find_slot(ompi_board_t *board)
{
    look_at_desks(board, true);
    return has_slot(board);
}

static bool has_room(const ompi_board_t *board, uint64_t end)
{
    return board->all_finished == board->round ||
           (has_slot(board) && end - board->starts[board->all_finished % SLOTS] <= RING_BYTES);
}

uint32_t ompi_board_claim_ring(ompi_board_t *board, uint32_t length, way_t way)
{
    const uint64_t used = board->ring_end % RING_BYTES;
    const uint64_t next_lap = OPAL_ROUND_UP(board->ring_end, RING_BYTES);
    const uint64_t room = OPAL_ROUND_UP(length, OPAL_FALSE_SHARING);
    uint64_t start = used + room > RING_BYTES ? next_lap : board->ring_end;
    if (board->team->crowded && used >= SHORTEST_LAP && length <= LONGEST_IN_SHORT_LAP) {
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
    return (uint32_t)(start % RING_BYTES);
}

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
bool ompi_board_spin_for(ompi_board_t *board, const slot_t *slot)
{
    if (board->spun_stamp != board->round + 1) {
        if (board->way == ONE_WAY) {
            return false;
        }
        board->spun_stamp = board->round + 1;
        board->spin_end = is_last_here(board) ? opal_clock_ns() + SPIN_NS : 0;
    }
    while (board->spin_end != 0) {
        if (is_stamped(board, slot)) {
            return true;
        }
        opal_cpu_relax();
        board->spin_end = opal_clock_ns() < board->spin_end ? board->spin_end : 0;
    }
    return false;
}

/* While a post is being timed, `ticks` holds its start. */
ompi_probe_t ompi_board_choose_stores(ompi_board_t *board, uint32_t length)
{
    ompi_probe_t probe = ompi_stores_choose(&board->stores, &board->advice, length);
    probe.ticks = probe.ticks != 0 ? (uint32_t)opal_cpu_ticks() | 1 : 0;
    return probe;
}

/* A post has any number of readers, so its writer judges alone. It is the one that distance slows down, since it must
 * take the lines from them. They in turn take about as long to read streamed lines as it does to write them. */
void ompi_board_finish_stores(ompi_board_t *board, uint32_t length, ompi_probe_t probe)
{
    opal_streaming_fence();
    if (probe.ticks != 0) {
        opal_full_fence();
        probe.ticks = ((uint32_t)opal_cpu_ticks() - probe.ticks) * (probe.streaming ? 2 : 1);
        ompi_stores_learn(&board->stores, &board->advice, length, probe);
    }
}
