/* Posts of sizes that their readers know, and the ends of rounds. */
#include "ompi/coll/board_round.h"

void ompi_board_post(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, ompi_range_t part)
{
    post(run, board, data, part, ONE_WAY);
}

void ompi_board_share(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, ompi_range_t part, int64_t longest)
{
    post(run, board, data, part, way_to_share(board, longest));
}

typedef struct {
    board_step_t head;
    ompi_deal_t deal;
} deal_step_t;

OPAL_INLINE ompi_range_t hand_of(const ompi_deal_t *deal, int rank)
{
    const int64_t start = deal->starts != NULL ? deal->starts[rank] : rank * deal->stride;
    const int64_t end = deal->starts != NULL ? deal->starts[rank + 1] : deal->data.bytes;
    return ompi_range_within(end, start + deal->part.at, deal->part.length);
}

static bool attempt_deal(ompi_run_t *run, const ompi_step_t *step)
{
    (void)run;
    ompi_board_t *board = ((const deal_step_t *)step)->head.board;
    const ompi_deal_t *deal = &((const deal_step_t *)step)->deal;
    if (ompi_board_begin_post(board, (uint32_t)deal->part.length, MUTUAL | TRADES_CELLS | DEALS) == NULL) {
        return false;
    }
    for (int rank = 0; rank < board->size; rank++) {
        const ompi_range_t hand = hand_of(deal, rank);
        if (rank != board->rank) {
            pack(board, &deal->data, hand.at, cell_of(board, board->rank, rank), hand.length);
        }
    }
    ompi_board_finish_post(board, (uint32_t)deal->part.length);
    return true;
}

int64_t ompi_board_deal(ompi_run_t *run, ompi_board_t *board, const ompi_deal_t *deal)
{
    if (board->size == 2) {
        const int64_t theirs = hand_of(deal, board->rank).length;
        const ompi_range_t hand = hand_of(deal, 1 - board->rank);
        ompi_board_share(run, board, &deal->data, hand, OPAL_MAX(hand.length, theirs));
        return theirs;
    }
    const deal_step_t step = {{{attempt_deal, NULL}, board}, *deal};
    ompi_run_issue(run, &step.head.step, sizeof step);
    return deal->part.length;
}

static OPAL_NOINLINE bool try_take(ompi_run_t *run, ompi_board_t *board, const ompi_take_t *take)
{
    const slot_t *slot = find_post(board, take->from, take->posted);
    if (slot == NULL) {
        return false;
    }
    if (OPAL_UNLIKELY(slot->length > take->posted)) {
        ompi_run_mismatch(run, ompi_team_member(board->team, take->from), slot->length, take->posted);
    }
    /* As with messages, less than was expected is no error. */
    unpack(run, &take->data, take->part.at, bytes_of(board, take->from, slot) + take->at,
           ompi_range_within(slot->length, take->at, take->part.length).length);
    return true;
}

/* The usual case, which needs no call: the post is there, and lies in its slot. */
OPAL_INLINE bool try_take_simply(const ompi_board_t *board, const ompi_take_t *take)
{
    if (take->posted > SLOT_BYTES || !ompi_data_is_contiguous(&take->data)) {
        return false;
    }
    const slot_t *slot = peek(board, take->from, take->posted);
    if (slot == NULL || slot->length != take->posted || slot->position != IN_SLOT ||
        take->at + take->part.length > take->posted) {
        return false;
    }
    ompi_copy_two_lines(ompi_data_start(&take->data) + take->part.at, slot->bytes + take->at,
                        (size_t)take->part.length);
    return true;
}

typedef struct {
    board_step_t head;
    ompi_take_t take;
} take_step_t;

static bool attempt_take(ompi_run_t *run, const ompi_step_t *header)
{
    const take_step_t *step = (const take_step_t *)header;
    return try_take_simply(step->head.board, &step->take) || try_take(run, step->head.board, &step->take);
}

static OPAL_NOINLINE void issue_take(ompi_run_t *run, ompi_board_t *board, const ompi_take_t *take)
{
    if (run->recording || !try_take(run, board, take)) {
        const take_step_t step = {{{attempt_take, NULL}, board}, *take};
        ompi_run_hold(run, &step.head.step, sizeof step);
    }
}

void ompi_board_issue_take(ompi_run_t *run, ompi_board_t *board, const ompi_take_t *take)
{
    if (run->recording || !try_take_simply(board, take)) {
        issue_take(run, board, take);
    }
}

static bool attempt_end(ompi_run_t *run, const ompi_step_t *step)
{
    (void)run;
    end_round(((const board_step_t *)step)->board);
    return true;
}

static OPAL_NOINLINE void record_end(ompi_run_t *run, ompi_board_t *board)
{
    const board_step_t end = {{attempt_end, NULL}, board};
    ompi_run_hold(run, &end.step, sizeof end);
}

void ompi_board_end_round(ompi_run_t *run, ompi_board_t *board)
{
    run->exclusive = true;
    if (run->recording) {
        record_end(run, board);
    } else {
        end_round(board);
    }
}

static inline bool attempt_depart(ompi_run_t *run, const ompi_step_t *step)
{
    ompi_board_t *board = ((const board_step_t *)step)->board;
    return have_posted(run, board, 0, board->size, 0) && attempt_end(run, step);
}

void ompi_board_end_together(ompi_run_t *run, ompi_board_t *board)
{
    const board_step_t depart = {{attempt_depart, NULL}, board};
    run->exclusive = true;
    ompi_run_issue(run, &depart.step, sizeof depart);
}

void ompi_board_barrier(ompi_run_t *run, ompi_board_t *board)
{
    const ompi_data_t nothing = ompi_data_of_bytes(board, 0);
    post(run, board, &nothing, (ompi_range_t){0, 0}, way_to_share(board, 0));
    ompi_board_end_together(run, board);
}
