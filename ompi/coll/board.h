/* Boards: shared memory through which a team on one node runs collectives without messages.
 *
 * A board is used in rounds, which all members count alike. In a round each member may post once, and read any
 * other's post; then it ends the round. A member may be many rounds ahead of another. */
#ifndef OMPI_COLL_BOARD_H
#define OMPI_COLL_BOARD_H

#include "ompi/coll/blocks.h"
#include "ompi/coll/run.h"
#include "opal/shmem/heap.h"

typedef struct ompi_board ompi_board_t;

/* The most that one post holds. */
enum { OMPI_BOARD_POST = 256 << 10 };

/* The most that a member deals to each other one. */
static inline int64_t ompi_board_cell(const ompi_team_t *team)
{
    return OPAL_MAX(OMPI_BOARD_POST / OPAL_FALSE_SHARING / (team->size - 1), 1) * OPAL_FALSE_SHARING;
}

/* Rank 0 creates a board, and the others join its block. Both return NULL if this rank cannot spare one. Nobody may use
 * the board until all have it. */
ompi_board_t *ompi_board_create(const ompi_team_t *team, bool for_request, opal_block_t *block_out);
ompi_board_t *ompi_board_join(const ompi_team_t *team, opal_block_t block, bool for_request);

/* Accepts NULL. It does not wait for the others, who may go on reading this rank's posts. */
void ompi_board_leave(ompi_board_t *board);

/* ---- Steps ---- */

/* Posts a `part` of `data`. */
void ompi_board_post(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, ompi_range_t part);

/* Posts in a round in which every member does so, and reads all posts but its own. All pass the same length for the
 * `longest` post. That lets two members write to the lines that they have just read. */
void ompi_board_share(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, ompi_range_t part,
                      int64_t longest);

/* Member r's hand is a `part` of its block of `data`, which runs from `starts[r]` to `starts[r + 1]`. Without `starts`,
 * it runs from r times `stride` to the end. */
typedef struct ompi_deal {
    ompi_data_t data;
    ompi_range_t part;
    int64_t stride;
    const int64_t *starts;
} ompi_deal_t;

/* In such a round, gives each other member its hand as a post of its own. Returns the length that theirs should have.
 */
int64_t ompi_board_deal(ompi_run_t *run, ompi_board_t *board, const ompi_deal_t *deal);

typedef struct ompi_take {
    int from;
    int64_t at;
    int64_t posted;
    ompi_data_t data;
    ompi_range_t part;
} ompi_take_t;

void ompi_board_issue_take(ompi_run_t *run, ompi_board_t *board, const ompi_take_t *take);

/* Fills a `part` of `data` from byte `at` of the post of `from`, which should be `posted` bytes long. */
OPAL_INLINE void ompi_board_take(ompi_run_t *run, ompi_board_t *board, int from, int64_t at, int64_t posted,
                                 const ompi_data_t *data, ompi_range_t part)
{
    const ompi_take_t take = {from, at, posted, {data->base, data->count, data->type, data->bytes}, part};
    ompi_board_issue_take(run, board, &take);
}

/* The reduction of the same `part` of the posts of `count` members from `first` on, bracketed as ompi_tree_left says.
 */
typedef struct ompi_fold {
    ompi_op_kernel_t *kernel;
    int32_t element_size;
    int32_t posted;
    int first;
    int count;
    ompi_range_t part;
    const char *mine; /* stands for that part of this rank's post */
    const char *last; /* a further operand on the right, or NULL */
    char *result;     /* may be `mine` or `last` */
} ompi_fold_t;

void ompi_board_fold(ompi_run_t *run, ompi_board_t *board, const ompi_fold_t *fold);

void ompi_board_end_round(ompi_run_t *run, ompi_board_t *board);

/* The same, once all members have posted. */
void ompi_board_end_together(ompi_run_t *run, ompi_board_t *board);

/* A whole round, in which every member shares `fold->mine` and folds all of everybody's. */
void ompi_board_fold_for_all(ompi_run_t *run, ompi_board_t *board, const ompi_fold_t *fold);

/* A whole round, which no member ends before all have begun it. */
void ompi_board_barrier(ompi_run_t *run, ompi_board_t *board);

/* ---- Rounds of parcels: blocks whose sizes only their two ends know. Long ones go as messages. ---- */

enum { OMPI_ONLY_PARCEL = -1 };

/* Gives `data` to `count` readers, among whom this member and MPI_PROC_NULL are skipped. In an exchange all members
 * send. */
void ompi_board_send_parcel(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, const int *readers,
                            int count, bool is_exchange);

/* The same with a personal block for each. `readers` may be NULL for all members in order. */
void ompi_board_send_parcels(ompi_run_t *run, ompi_board_t *board, const ompi_blocks_t *blocks, const int *readers,
                             int count, bool is_exchange);

/* `index` is this member's place among the readers of personal parcels. Several from one sender are taken in order. */
void ompi_board_recv_parcel(ompi_run_t *run, ompi_board_t *board, int from, int index, const ompi_data_t *data);

/* Ends the round, and waits for the messages. */
void ompi_board_end_parcels(ompi_run_t *run, ompi_board_t *board, bool is_exchange);

#endif
