/* Reduce-scatters. */
#include "ompi/coll/call.h"
#include "ompi/coll/collectives.h"

enum {
    /* Below this average size of a block, a tree and a scatter beat a message between every two ranks. */
    DIRECT_BLOCK = 512,
    /* With so few ranks the direct way has no more messages than those. */
    DIRECT_RANKS = 4,
    /* Dealing takes as many rounds as the largest block needs, which may be this many times the average. */
    MOST_SKEW = 4,
};

void ompi_team_reduce_blocks(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction,
                             const ompi_blocks_t *mine, void *result)
{
    const ompi_data_t own = ompi_blocks_at(mine, team->rank);
    if (team->size == 1) {
        ompi_run_copy(run, ompi_data_of(result, own.count, own.type), own);
    } else if (team->size == 2) {
        const int peer = 1 - team->rank;
        ompi_run_send(run, team, peer, ompi_blocks_at(mine, peer));
        ompi_reduction_receive(run, team, reduction, peer, own.base, result, own.bytes, false);
    } else {
        const void *room = ompi_reduction_scratch(run, reduction, team->size * own.bytes);
        const ompi_blocks_t received = {.first = ompi_data_of(room, own.count, own.type)};
        ompi_team_exchange(run, team, mine, &received);
        ompi_run_wait(run);
        ompi_reduction_combine_all(run, team, reduction, &received, own.base, result);
    }
}

static void deal_on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction,
                          const ompi_blocks_t *mine, int64_t largest, void *result)
{
    const ompi_data_t own = ompi_blocks_at(mine, team->rank);
    const int64_t piece = ompi_team_hand(team, largest, reduction->element_size);
    ompi_deal_t deal = {.data = ompi_reduction_data(reduction, mine->first.base),
                        .stride = largest,
                        .starts = mine->displacements.values};
    for (int64_t at = 0; at < largest; at += piece) {
        deal.part = ompi_range_within(largest, at, piece);
        const int64_t posted = ompi_board_deal(run, team->board, &deal);
        ompi_fold_t fold =
            ompi_reduction_fold(reduction, team, posted, ompi_address_add(own.base, at), ompi_address_add(result, at));
        fold.part.length = ompi_range_within(own.bytes, at, piece).length;
        ompi_board_fold(run, team->board, &fold);
        ompi_board_end_round(run, team->board);
    }
}

static void post_on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction,
                          const ompi_blocks_t *mine, void *result)
{
    const ompi_data_t whole = ompi_reduction_data(reduction, mine->first.base);
    const ompi_data_t own = ompi_blocks_at(mine, team->rank);
    ompi_fold_t fold = ompi_reduction_fold(reduction, team, whole.bytes, own.base, result);
    fold.part = (ompi_range_t){own.bytes != 0 ? (char *)own.base - (char *)whole.base : 0, own.bytes};
    ompi_board_share(run, team->board, &whole, (ompi_range_t){0, whole.bytes}, whole.bytes);
    if (own.bytes != 0) {
        ompi_board_fold(run, team->board, &fold);
    }
    ompi_board_end_round(run, team->board);
}

/* Reduces to rank 0, which scatters. On an intercommunicator what it scatters is the other group's result. */
static OPAL_NOINLINE void by_reduce_and_scatter(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction,
                                                const ompi_blocks_t *mine, const ompi_data_t *result)
{
    ompi_blocks_t total = *mine;
    total.first.base = team->rank == 0 ? ompi_reduction_scratch(run, reduction, reduction->bytes) : NULL;
    if (team->comm->is_inter) {
        ompi_team_reduce_across(run, team, reduction, mine->first.base, total.first.base);
        team = ompi_team_local(team);
    } else {
        ompi_team_reduce(run, team, reduction, mine->first.base, total.first.base, 0);
    }
    ompi_team_scatter(run, team, &total, result, 0, ompi_blocks_are_even(mine));
}

static void reduce_scatter(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    const ompi_data_t *send = &call->send->first;
    const ompi_data_t *recv = &call->recv->first;
    if (send->bytes == 0) {
        return;
    }
    const int size = team->comm->size;
    ompi_reduction_t reduction = ompi_reduction_of(call->op, send);
    const void *vector = ompi_reduction_load(run, &reduction, send);
    const ompi_blocks_t mine =
        ompi_blocks_are_even(call->send)
            ? (ompi_blocks_t){.first = ompi_reduction_part(&reduction, vector, (ompi_range_t){0, recv->bytes})}
            : ompi_reduction_blocks(run, &reduction, vector, size, call->send->counts);
    const int64_t largest = ompi_blocks_measure(&mine, size).largest;
    const bool is_dealt = size == 2 || (largest >= OPAL_CACHE_LINE && largest / MOST_SKEW <= send->bytes / size);
    const bool fits = team->board != NULL && reduction.kernel != NULL && (is_dealt || send->bytes <= OMPI_BOARD_POST);
    const ompi_method_t method =
        ompi_method_choose(opal_tunables.reduce_scatter_algorithm, fits, true,
                           ompi_method_for(size <= DIRECT_RANKS || send->bytes >= (int64_t)DIRECT_BLOCK * size));
    /* Short vectors go through the groups even if there is a board, so that having one never changes the brackets. */
    const bool is_grouped = team->group != NULL && send->bytes < (int64_t)DIRECT_BLOCK * size;
    if (team->comm->is_inter || is_grouped || method == OMPI_FEW_STEPS) {
        by_reduce_and_scatter(run, team, &reduction, &mine, recv);
        return;
    }
    /* In place, the result would overwrite blocks that are still to be sent or reduced. */
    const bool is_direct = send->base != recv->base && (reduction.kernel == NULL || ompi_data_is_contiguous(recv));
    void *result =
        is_direct ? ompi_reduction_vector(run, &reduction, recv) : ompi_reduction_scratch(run, &reduction, recv->bytes);
    if (method == OMPI_ON_BOARD && is_dealt) {
        deal_on_board(run, team, &reduction, &mine, largest, result);
    } else if (method == OMPI_ON_BOARD) {
        post_on_board(run, team, &reduction, &mine, result);
    } else {
        ompi_team_reduce_blocks(run, team, &reduction, &mine, result);
    }
    if (!is_direct) {
        ompi_run_copy(run, *recv, ompi_reduction_part(&reduction, result, (ompi_range_t){0, recv->bytes}));
    }
}

int ompi_coll_reduce_scatter(const ompi_blocks_t *send, const ompi_blocks_t *recv, ompi_op_t *op, ompi_comm_t *comm,
                             ompi_form_t form, ompi_request_t **request_out)
{
    const ompi_coll_call_t call = {reduce_scatter,           send, recv, op, .uses = OMPI_USES_BRACKETS,
                                   .send_blocks = comm->size};
    return ompi_coll_launch(call, comm, form, request_out);
}
