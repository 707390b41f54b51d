/* Posts of sizes that their readers know, and the ends of rounds. */
#include "ompi/coll/board_round.h"

OPAL_INLINE bool try_post(ompi_board_t *board, const ompi_data_t *data, ompi_range_t part, way_t way)
{
    const place_t place = begin_post(board, (uint32_t)part.length, way);
    if (place.slot == NULL) {
        return false;
    }
    pack(data, part.at, place.bytes, part.length, place.probe.streaming);
    finish_post(board, place, (uint32_t)part.length);
    return true;
}

typedef struct {
    board_step_t head;
    ompi_data_t data;
    ompi_range_t part;
    way_t way;
} post_step_t;

static bool attempt_post(ompi_run_t *run, const ompi_step_t *step)
{
    (void)run;
    const post_step_t *post = (const post_step_t *)step;
    return try_post(post->head.board, &post->data, post->part, post->way);
}

OPAL_INLINE void issue_post(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, ompi_range_t part, way_t way)
{
    if (run->recording || !try_post(board, data, part, way)) {
        const post_step_t post = {{{attempt_post, NULL}, board}, *data, part, way};
        ompi_run_hold(run, &post.head.step, sizeof post);
    }
}

void ompi_board_post(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, ompi_range_t part)
{
    issue_post(run, board, data, part, ONE_WAY);
}

void ompi_board_share(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, ompi_range_t part, int64_t longest)
{
    issue_post(run, board, data, part, way_to_share(board, longest));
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
    const place_t place = begin_post(board, (uint32_t)deal->part.length, MUTUAL | TRADES_CELLS);
    if (place.slot == NULL) {
        return false;
    }
    for (int rank = 0; rank < board->size; rank++) {
        const ompi_range_t hand = hand_of(deal, rank);
        if (rank != board->rank) {
            pack(&deal->data, hand.at, cell_of(board, board->rank, rank), hand.length, false);
        }
    }
    finish_post(board, place, (uint32_t)deal->part.length);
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

OPAL_INLINE bool try_take(ompi_run_t *run, ompi_board_t *board, const ompi_take_t *take)
{
    const slot_t *slot = find_post(board, take->from, take->posted);
    if (slot == NULL) {
        return false;
    }
    if (OPAL_UNLIKELY(slot->length > take->posted)) {
        ompi_run_mismatch(run, ompi_team_member(board->team, take->from), slot->length, take->posted);
    }
    /* As with messages, less than was expected is no error. */
    unpack(&take->data, take->part.at, bytes_of(board, take->from, slot) + take->at,
           ompi_range_within(slot->length, take->at, take->part.length).length);
    return true;
}

typedef struct {
    board_step_t head;
    ompi_take_t take;
} take_step_t;

static bool attempt_take(ompi_run_t *run, const ompi_step_t *header)
{
    const take_step_t *step = (const take_step_t *)header;
    return try_take(run, step->head.board, &step->take);
}

void ompi_board_issue_take(ompi_run_t *run, ompi_board_t *board, const ompi_take_t *take)
{
    if (run->recording || !try_take(run, board, take)) {
        const take_step_t step = {{{attempt_take, NULL}, board}, *take};
        ompi_run_hold(run, &step.head.step, sizeof step);
    }
}

static inline bool attempt_end(ompi_run_t *run, const ompi_step_t *step)
{
    (void)run;
    end_round(((const board_step_t *)step)->board);
    return true;
}

void ompi_board_end_round(ompi_run_t *run, ompi_board_t *board)
{
    const board_step_t end = {{attempt_end, NULL}, board};
    run->exclusive = true;
    ompi_run_issue(run, &end.step, sizeof end);
}

static inline bool attempt_arrive(ompi_run_t *run, const ompi_step_t *step)
{
    (void)run;
    ompi_board_t *board = ((const board_step_t *)step)->board;
    const place_t place = begin_post(board, 0, way_to_share(board, 0));
    if (place.slot == NULL) {
        return false;
    }
    finish_post(board, place, 0);
    return true;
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
    const board_step_t arrive = {{attempt_arrive, NULL}, board};
    ompi_run_issue(run, &arrive.step, sizeof arrive);
    ompi_board_end_together(run, board);
}
