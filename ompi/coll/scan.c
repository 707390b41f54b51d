/* Inclusive and exclusive scans. Each set bit of a rank, from the lowest up, stands for an aligned run of lower ranks,
 * whose reduction is put on the left of what the rank has so far. */
#include "ompi/coll/call.h"
#include "ompi/coll/collectives.h"

/* On a board the last rank reads every other post, where doubling would read the logarithm. */
enum { BOARD_RANKS = 4, BOARD_BYTES = 32 << 10 };

OPAL_INLINE void on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction, const void *mine,
                          void *result, bool is_inclusive)
{
    const ompi_data_t data = ompi_reduction_data(reduction, mine);
    const int64_t piece = ompi_piece_length(reduction->bytes, ompi_team_piece(team), reduction->element_size);
    for (int64_t at = 0; at < reduction->bytes; at += piece) {
        const ompi_range_t part = ompi_range_within(reduction->bytes, at, piece);
        if (team->rank != team->size - 1) {
            ompi_board_post(run, team->board, &data, part);
        }
        ompi_fold_t fold = ompi_reduction_fold(reduction, team, part.length, NULL, ompi_address_add(result, at));
        fold.last = is_inclusive ? ompi_address_add(mine, at) : NULL;
        for (int end = team->rank; end != 0; end = fold.first) {
            fold.count = end & -end;
            fold.first = end - fold.count;
            ompi_board_fold(run, team->board, &fold);
            fold.last = fold.result;
        }
        ompi_board_end_round(run, team->board);
    }
}

/* `total` is the reduction of this rank's aligned run, which doubles with each step. `prefix` is its result so far, if
 * it has one. The last step goes one way, and needs no total. */
static OPAL_NOINLINE void by_doubling(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction,
                                      const void *mine, void *result, bool is_inclusive)
{
    const int64_t bytes = reduction->bytes;
    void *theirs = reduction->inbox = team->size > 2 ? ompi_reduction_scratch(run, reduction, bytes) : NULL;
    void *sum = team->size > 2 ? ompi_reduction_scratch(run, reduction, bytes) : NULL;
    const void *total = mine;
    const void *prefix = mine;
    bool has_prefix = is_inclusive;
    int bit = 1;
    for (; bit < team->size - bit; bit *= 2) {
        const int peer = team->rank ^ bit;
        const bool is_upper = peer < team->rank;
        if (peer >= team->size) {
            continue;
        }
        ompi_run_send(run, team, peer, ompi_reduction_data(reduction, total));
        ompi_run_recv(run, team, peer, ompi_reduction_data(reduction, theirs));
        ompi_run_wait(run);
        /* The total comes first, since in place the result overwrites `mine`. */
        ompi_reduction_combine(run, reduction, is_upper ? theirs : total, is_upper ? total : theirs, sum, bytes);
        total = sum;
        if (is_upper && has_prefix) {
            ompi_reduction_combine(run, reduction, theirs, prefix, result, bytes);
        } else if (is_upper) {
            ompi_reduction_copy(run, reduction, result, theirs);
        }
        prefix = is_upper ? result : prefix;
        has_prefix |= is_upper;
    }
    const int peer = team->rank ^ bit;
    if (peer < team->rank && has_prefix) {
        ompi_reduction_receive(run, team, reduction, peer, prefix, result, bytes, false);
    } else if (peer < team->rank) {
        ompi_run_recv(run, team, peer, ompi_reduction_data(reduction, result));
    } else if (peer < team->size) {
        ompi_run_send(run, team, peer, ompi_reduction_data(reduction, total));
    }
    ompi_run_wait(run);
}

OPAL_INLINE void scan(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call, bool is_inclusive)
{
    const ompi_data_t *send = &call->send->first;
    const ompi_data_t *recv = &call->recv->first;
    if (send->bytes == 0) {
        return;
    }
    ompi_reduction_t reduction = ompi_reduction_of(call->op, send);
    const void *mine = ompi_reduction_load(run, &reduction, send);
    void *result = team->rank != 0 ? ompi_reduction_vector(run, &reduction, recv) : NULL;
    const bool suits_board = ompi_team_suits_board(team, send->bytes) &&
                             (team->size <= BOARD_RANKS || send->bytes * team->size <= BOARD_BYTES);
    if (ompi_method_choose(opal_tunables.scan_algorithm, team->board != NULL && reduction.kernel != NULL, suits_board,
                           OMPI_FEW_STEPS) == OMPI_ON_BOARD) {
        on_board(run, team, &reduction, mine, result, is_inclusive);
    } else {
        by_doubling(run, team, &reduction, mine, result, is_inclusive);
    }
    if (team->rank != 0) {
        ompi_reduction_store(run, &reduction, recv, result);
    } else if (is_inclusive) {
        ompi_run_copy(run, *recv, *send);
    }
}

static void inclusive_scan(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    scan(run, team, call, true);
}

static void exclusive_scan(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    scan(run, team, call, false);
}

int ompi_coll_scan(const ompi_blocks_t *send, const ompi_blocks_t *recv, ompi_op_t *op, ompi_comm_t *comm,
                   bool is_inclusive, ompi_form_t form, ompi_request_t **request_out)
{
    const ompi_coll_call_t call = {is_inclusive ? inclusive_scan : exclusive_scan, send, recv, op,
                                   .uses = OMPI_USES_TEAMS};
    return ompi_coll_launch(call, comm, form, request_out);
}
