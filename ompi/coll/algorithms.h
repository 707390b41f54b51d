/* The collectives as steps on a team, for building others from. When the last step of one is done, so are its
 * transfers. Each chooses its algorithm only from what all members know alike. */
#ifndef OMPI_COLL_ALGORITHMS_H
#define OMPI_COLL_ALGORITHMS_H

#include "ompi/coll/reduction.h"
#include "opal/util/tunable.h"

/* The values of each collective's tunable: its board algorithm, then its message algorithms with the fewest steps, with
 * the least traffic, and with the fewest context switches. */
typedef enum { OMPI_AUTOMATIC, OMPI_ON_BOARD, OMPI_FEW_STEPS, OMPI_LEAST_TRAFFIC, OMPI_STAR } ompi_method_t;

enum {
    /* Long data crosses a board in pieces of this size, so that readers start while the poster is still writing. */
    OMPI_BOARD_PIECE = 64 << 10,
    /* Data that goes one way to a single reader gains nothing from a board beyond this size: the transport writes it to
     * a wider circle of buffers, whose lines have left the reader's cache. */
    OMPI_PAIR_ON_BOARD = 2047,
    /* Within a node, groups save latency but add copies, so only data up to this size goes through them. */
    OMPI_SHORT_IN_NODE = 4 << 10,
};

OPAL_INLINE ompi_method_t ompi_method_choose(int forced, bool board_is_possible, bool board_is_best,
                                             ompi_method_t otherwise)
{
    if (board_is_possible && (forced == OMPI_AUTOMATIC ? board_is_best : forced == OMPI_ON_BOARD)) {
        return OMPI_ON_BOARD;
    }
    return forced > OMPI_ON_BOARD ? (ompi_method_t)forced : otherwise;
}

OPAL_INLINE ompi_method_t ompi_method_for(bool is_long)
{
    return is_long ? OMPI_LEAST_TRAFFIC : OMPI_FEW_STEPS;
}

OPAL_INLINE bool ompi_team_suits_board(const ompi_team_t *team, int64_t bytes)
{
    return bytes <= OMPI_PAIR_ON_BOARD || team->size > 2;
}

/* The length of the pieces of `bytes`, in whole `unit`s and at most `most`. They are about equal, so that traded cells
 * are filled alike in both directions. Short `bytes` go in one piece, with no division. */
OPAL_INLINE int64_t ompi_piece_length(int64_t bytes, int64_t most, int64_t unit)
{
    if (bytes <= most) {
        return bytes;
    }
    const int64_t grain = OPAL_CACHE_LINE % unit == 0 ? OPAL_CACHE_LINE : unit;
    const int64_t longest = most - most % grain;
    const int64_t pieces = (bytes + longest - 1) / longest;
    return OPAL_ROUND_UP((bytes + pieces - 1) / pieces, grain);
}

/* Where ranks take turns on the processors, waits cost more than copies, so pieces are as large as can be. */
OPAL_INLINE int64_t ompi_team_piece(const ompi_team_t *team)
{
    return team->crowded ? OMPI_BOARD_POST : OMPI_BOARD_PIECE;
}

/* The same for what is dealt to each member. */
OPAL_INLINE int64_t ompi_team_hand(const ompi_team_t *team, int64_t bytes, int64_t unit)
{
    if (bytes * team->size <= OMPI_BOARD_PIECE) {
        return bytes;
    }
    return ompi_piece_length(bytes, OPAL_MIN(ompi_board_cell(team), ompi_team_piece(team)), unit);
}

/* Where ranks take turns, each step of a tree or of doubling waits for a context switch of every rank. Short data does
 * better in a star: straight to one rank, and straight from it. */
OPAL_INLINE ompi_method_t ompi_method_or_star(const ompi_team_t *team, int64_t bytes, bool is_long)
{
    const bool takes_turns = team->crowded && team->shares_memory && team->size > 3;
    return takes_turns && bytes <= OMPI_SHORT_IN_NODE ? OMPI_STAR : ompi_method_for(is_long);
}

/* Whether to work in each group, then among the leaders, then in each group again. It does not depend on boards, which
 * may be refused: so neither does the bracketing of a reduction. */
OPAL_INLINE bool ompi_team_goes_by_groups(const ompi_team_t *team, int64_t bytes)
{
    return OPAL_UNLIKELY(team->group != NULL) && (!team->shares_memory || bytes <= OMPI_SHORT_IN_NODE);
}

/* This rank in a binomial tree. Its subtree is itself and the ranks that follow it, round the end; its children are
 * 1, 2, 4 and so on places after it. */
typedef struct ompi_branch {
    int parent;
    int size;
    int farthest_child; /* 0 in a leaf */
} ompi_branch_t;

static inline ompi_branch_t ompi_branch_of(const ompi_team_t *team, int root)
{
    const int place = ompi_team_step(team, team->rank, -root);
    const int lowest_bit = place & -place;
    const int size = place == 0 ? team->size : OPAL_MIN(lowest_bit, team->size - place);
    return (ompi_branch_t){ompi_team_step(team, team->rank, -lowest_bit), size,
                           size > 1 ? ompi_power_of_two_below(size - 1) : 0};
}

/* `count` blocks of `bytes` from block `first` on, in a packed buffer. */
static inline ompi_data_t ompi_packed_blocks(const void *buffer, int64_t bytes, int first, int count)
{
    return ompi_data_of_bytes(ompi_address_add(buffer, first * bytes), count * bytes);
}

void ompi_team_bcast(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *data, int root);

/* `all` is read only at the root, where `mine` may be MPI_IN_PLACE. `is_even` says whether the root's blocks are. */
void ompi_team_gather(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine, const ompi_blocks_t *all,
                      int root, bool is_even);
void ompi_team_scatter(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *all, const ompi_data_t *mine,
                       int root, bool is_even);

/* `mine` may be this rank's block of `all`. */
void ompi_team_allgather(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine, const ompi_blocks_t *all);

/* Starts to exchange blocks with every other rank; the caller waits for the last of these transfers. */
void ompi_team_exchange(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *send, const ompi_blocks_t *recv);

/* Exchanges messages with the neighbours in a topology, and waits for them. */
void ompi_team_exchange_with_neighbors(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *send,
                                       const ompi_blocks_t *recv, bool is_personal);

/* These take vectors. `result` may be `mine`; in a reduce only the root's is used. */
void ompi_team_reduce(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, const void *mine,
                      void *result, int root);
void ompi_team_allreduce(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, const void *mine,
                         void *result);

/* Sends each rank its block of this rank's vector, and reduces the blocks that come into `result`. That is either apart
 * from the vector, or this rank's block of it. */
void ompi_team_reduce_blocks(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction,
                             const ompi_blocks_t *mine, void *result);

/* Of an intercommunicator: each group reduces its vectors, and rank 0 gets the result of the other group. */
void ompi_team_reduce_across(ompi_run_t *run, const ompi_team_t *remote, ompi_reduction_t *reduction, const void *mine,
                             void *result);

#endif
