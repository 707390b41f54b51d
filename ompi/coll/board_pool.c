/* Making and leaving boards, of which each rank holds a bounded number. */
#include <stdlib.h>

#include "ompi/coll/board_layout.h"
#include "opal/sys/memcheck.h"
#include "opal/util/tunable.h"

static int64_t boards_held;
static ompi_board_t *retired; /* boards that we created and have left, which others may still read */

static size_t processors_offset(int size)
{
    return sizeof(shared_t) + (size_t)size * sizeof(desk_t);
}

static size_t rings_offset(int size)
{
    return OPAL_ROUND_UP(processors_offset(size) + (size_t)size * sizeof(_Atomic int), PAGE);
}

static size_t cells_offset(int size)
{
    return rings_offset(size) + (size_t)size * RING_BYTES;
}

static void free_retired(void)
{
    for (ompi_board_t **link = &retired; *link != NULL;) {
        ompi_board_t *board = *link;
        /* Acquire: each visitor's last access comes before the memory's next use. */
        if (atomic_load_explicit(&board->shared->visitors, memory_order_acquire) == 0) {
            *link = board->next_retired;
            opal_heap_free(board->shared);
            free(board);
        } else {
            link = &board->next_retired;
        }
    }
}

/* Requests get at most half of the pool, so that they cannot starve communicators. */
static ompi_board_t *allocate(bool for_request)
{
    const int64_t limit = for_request ? opal_tunables.boards / 2 : opal_tunables.boards;
    /* Memcheck cannot follow what other processes write on a board. */
    return boards_held < limit && !opal_memcheck_is_on ? malloc(sizeof(ompi_board_t)) : NULL;
}

/* The messages of the vote on the board order these stores before any other member's loads. */
static ompi_board_t *furnish(ompi_board_t *board, const ompi_team_t *team, shared_t *shared, opal_block_t block)
{
    if (shared == NULL) {
        free(board);
        return NULL;
    }
    *board = (ompi_board_t){.team = team,
                            .rank = team->rank,
                            .size = team->size,
                            .shared = shared,
                            .processors = (_Atomic int *)((char *)shared + processors_offset(team->size)),
                            .rings = (char *)shared + rings_offset(team->size),
                            .cells = (char *)shared + cells_offset(team->size),
                            .cell_size = (size_t)ompi_board_cell(team),
                            .own_slot = (unsigned)team->rank,
                            .block = block};
    memset(&shared->desks[team->rank], 0, sizeof(desk_t));
    atomic_init(&board->processors[team->rank], -1);
    if (team->rank == 0) {
        memset(shared, 0, sizeof *shared);
    } else {
        atomic_fetch_add_explicit(&shared->visitors, 1, memory_order_relaxed);
    }
    boards_held++;
    return board;
}

ompi_board_t *ompi_board_create(const ompi_team_t *team, bool for_request, opal_block_t *block_out)
{
    free_retired();
    ompi_board_t *board = allocate(for_request);
    if (board == NULL) {
        return NULL;
    }
    opal_block_t block = {0};
    const size_t cells = (size_t)team->size * (size_t)(team->size - 1);
    shared_t *shared = opal_heap_allocate(cells_offset(team->size) + cells * (size_t)ompi_board_cell(team), &block);
    if (shared != NULL) {
        *block_out = block;
    }
    return furnish(board, team, shared, block);
}

ompi_board_t *ompi_board_join(const ompi_team_t *team, opal_block_t block, bool for_request)
{
    ompi_board_t *board = allocate(for_request);
    return board != NULL ? furnish(board, team, opal_heap_attach(block), block) : NULL;
}

void ompi_board_leave(ompi_board_t *board)
{
    if (board == NULL) {
        return;
    }
    boards_held--;
    if (board->rank == 0) {
        board->next_retired = retired;
        retired = board;
        free_retired();
    } else {
        atomic_fetch_sub_explicit(&board->shared->visitors, 1, memory_order_release);
        opal_heap_detach(board->shared, board->block);
        free(board);
    }
}
