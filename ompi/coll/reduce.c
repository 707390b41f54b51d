/* Reduce and allreduce. */
#include "ompi/coll/call.h"
#include "ompi/coll/collectives.h"

enum {
    /* Reducing by slices costs a message to every rank, which pays if each carries this much. */
    LONG_SLICE = 4 << 10,
    /* Up to this many bytes from the others, a rank reads all posts whole rather than wait for a second round. */
    WHOLE_POSTS = 16 << 10,
    /* The same where ranks take turns, and a round costs a context switch for each. */
    WHOLE_POSTS_CROWDED = 64 << 10,
    /* Every rank calls a user's function once for each other rank, if they are this few and pass this much in all. */
    ALLGATHER_RANKS = 16,
    ALLGATHER_BYTES = 4 << 10,
    /* Where this many take turns, reading every post costs each more than a second round with the result. */
    HUB_RANKS = 32,
    EVERY_RANK = -1,
};

/* ---- On a board; `root` may be EVERY_RANK ---- */

OPAL_INLINE void fold_whole(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction,
                            const char *mine, char *result, int64_t bytes, int root)
{
    const ompi_fold_t fold = ompi_reduction_fold(reduction, team, bytes, mine, result);
    if (root == EVERY_RANK) {
        ompi_board_fold_for_all(run, team->board, &fold);
        return;
    }
    if (team->rank == root) {
        ompi_board_fold(run, team->board, &fold);
    } else {
        const ompi_data_t data = ompi_data_of_bytes(mine, bytes);
        ompi_board_post(run, team->board, &data, (ompi_range_t){0, bytes});
    }
    ompi_board_end_round(run, team->board);
}

/* In one round each rank reduces a slice of all posts, and in the next the slices are collected. A rank that does not
 * get the result has `spare` for its slice. */
static void fold_slices(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction, const char *mine,
                        char *result, char *spare, int64_t bytes, int root)
{
    const bool gets_result = root == EVERY_RANK || team->rank == root;
    const int64_t slice = ompi_slice_length(bytes, team->size, reduction->element_size);
    const ompi_range_t own = ompi_range_within(bytes, team->rank * slice, slice);
    const ompi_data_t data = ompi_data_of_bytes(mine, bytes);
    const ompi_data_t reduced = ompi_data_of_bytes(gets_result ? result + own.at : spare, own.length);
    ompi_fold_t fold = ompi_reduction_fold(reduction, team, slice, mine + own.at, reduced.base);
    fold.part.length = own.length;
    ompi_board_deal(run, team->board, &(ompi_deal_t){data, {0, slice}, slice, NULL});
    ompi_board_fold(run, team->board, &fold);
    ompi_board_end_round(run, team->board);

    if (team->rank != root) {
        ompi_board_post(run, team->board, &reduced, (ompi_range_t){0, own.length});
    }
    const ompi_data_t whole = ompi_data_of_bytes(result, bytes);
    for (int distance = 1; distance < team->size && gets_result; distance++) {
        const int rank = ompi_team_step(team, team->rank, distance);
        const ompi_range_t part = ompi_range_within(bytes, rank * slice, slice);
        if (part.length != 0) {
            ompi_board_take(run, team->board, rank, 0, part.length, &whole, part);
        }
    }
    ompi_board_end_round(run, team->board);
}

OPAL_INLINE bool folds_whole(const ompi_team_t *team, int64_t bytes)
{
    return team->size == 2 || bytes <= OPAL_CACHE_LINE ||
           bytes * (team->size - 1) <= (team->crowded ? WHOLE_POSTS_CROWDED : WHOLE_POSTS);
}

static OPAL_NOINLINE void fold_in_pieces(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction,
                                         const void *mine, void *result, int root)
{
    const bool is_whole = folds_whole(team, reduction->bytes);
    const int64_t unit = reduction->element_size;
    const int64_t slice =
        is_whole ? 0 : ompi_team_hand(team, ompi_slice_length(reduction->bytes, team->size, unit), unit);
    const int64_t piece =
        is_whole ? ompi_piece_length(reduction->bytes, ompi_team_piece(team), unit) : slice * team->size;
    void *spare = !is_whole && root != EVERY_RANK && team->rank != root ? ompi_run_scratch(run, slice) : NULL;
    for (int64_t at = 0; at < reduction->bytes; at += piece) {
        const int64_t bytes = OPAL_MIN(piece, reduction->bytes - at);
        if (is_whole) {
            fold_whole(run, team, reduction, ompi_address_add(mine, at), ompi_address_add(result, at), bytes, root);
        } else {
            fold_slices(run, team, reduction, ompi_address_add(mine, at), ompi_address_add(result, at), spare, bytes,
                        root);
        }
    }
}

OPAL_INLINE void on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction, const void *mine,
                          void *result, int root)
{
    if (reduction->bytes <= OMPI_BOARD_PIECE && folds_whole(team, reduction->bytes)) {
        fold_whole(run, team, reduction, mine, result, reduction->bytes, root);
    } else {
        fold_in_pieces(run, team, reduction, mine, result, root);
    }
}

/* ---- By messages ---- */

/* Brings the reduction of `count` ranks from `first` on, this one among them, to `holder`. Returns where this rank's
 * partial result is. `*sum` is where it may keep one, or NULL until it needs to. */
static const void *climb_tree(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, const void *mine,
                              void **sum, int first, int count, int holder)
{
    if (count == 1) {
        return mine;
    }
    const int middle = first + ompi_tree_left(count);
    const int helper = holder < middle ? middle : first;
    const bool is_left = team->rank < middle;
    const void *partial =
        climb_tree(run, team, reduction, mine, sum, is_left ? first : middle,
                   is_left ? middle - first : first + count - middle, is_left == (holder < middle) ? holder : helper);
    if (team->rank == helper) {
        ompi_run_send(run, team, holder, ompi_reduction_data(reduction, partial));
        ompi_run_wait(run);
    } else if (team->rank == holder) {
        *sum = *sum != NULL ? *sum : ompi_reduction_scratch(run, reduction, reduction->bytes);
        ompi_reduction_receive(run, team, reduction, helper, partial, *sum, reduction->bytes, false);
        return *sum;
    }
    return partial;
}

static void by_tree(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, const void *mine,
                    void *result, int root)
{
    void *sum = team->rank == root ? result : NULL;
    const void *total = climb_tree(run, team, reduction, mine, &sum, 0, team->size, root);
    if (team->rank == root) {
        ompi_reduction_copy(run, reduction, result, total);
    }
}

/* The first ranks pair up, and the even rank of each pair stands for both while a power of two exchange. */
static OPAL_NOINLINE void by_doubling(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction,
                                      const void *mine, void *result)
{
    const int players = ompi_power_of_two_below(team->size);
    const int pairs = team->size - players;
    const bool is_paired = team->rank < 2 * pairs;
    if (is_paired && team->rank % 2 == 1) {
        ompi_run_send(run, team, team->rank - 1, ompi_reduction_data(reduction, mine));
        ompi_run_wait(run);
        ompi_run_recv(run, team, team->rank - 1, ompi_reduction_data(reduction, result));
        ompi_run_wait(run);
        return;
    }
    if (is_paired) {
        ompi_reduction_receive(run, team, reduction, team->rank + 1, mine, result, reduction->bytes, false);
        mine = result;
    }
    const int player = is_paired ? team->rank / 2 : team->rank - pairs;
    for (int bit = 1; bit < players; bit *= 2) {
        const int peer = (player ^ bit) + OPAL_MIN(player ^ bit, pairs);
        ompi_run_send(run, team, peer, ompi_reduction_data(reduction, mine));
        ompi_reduction_receive(run, team, reduction, peer, mine, result, reduction->bytes, mine == result);
        mine = result;
    }
    ompi_reduction_copy(run, reduction, result, mine);
    if (is_paired) {
        ompi_run_send(run, team, team->rank + 1, ompi_reduction_data(reduction, result));
        ompi_run_wait(run);
    }
}

/* A reduce-scatter, and then a gather or an allgather. */
static OPAL_NOINLINE void by_slices(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction,
                                    const void *mine, void *result, int root)
{
    const ompi_blocks_t parts = ompi_reduction_blocks(run, reduction, mine, team->size, (ompi_integers_t){0});
    ompi_blocks_t results = parts;
    results.first.base = result;
    ompi_data_t slice = ompi_blocks_at(&results, team->rank);
    if (root != EVERY_RANK && team->rank != root) {
        slice.base = ompi_reduction_scratch(run, reduction, slice.bytes);
    }
    ompi_team_reduce_blocks(run, team, reduction, &parts, slice.base);
    if (root == EVERY_RANK) {
        ompi_team_allgather(run, team, &slice, &results);
    } else {
        ompi_team_gather(run, team, &slice, &results, root, false);
    }
}

static OPAL_NOINLINE void by_star(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction,
                                  const void *mine, void *result, int root)
{
    const int hub = root == EVERY_RANK ? 0 : root;
    const bool is_hub = team->rank == hub;
    const void *room = is_hub ? ompi_reduction_scratch(run, reduction, team->size * reduction->bytes) : NULL;
    const ompi_blocks_t all = {.first = ompi_reduction_data(reduction, room)};
    const ompi_data_t operand = ompi_reduction_data(reduction, mine);
    ompi_team_gather(run, team, is_hub ? &(ompi_data_t){.base = MPI_IN_PLACE} : &operand, &all, hub, false);
    if (is_hub && team->size > 1) {
        ompi_reduction_combine_all(run, team, reduction, &all, mine, result);
    } else if (is_hub) {
        ompi_reduction_copy(run, reduction, result, mine);
    }
    if (root == EVERY_RANK) {
        const ompi_data_t total = ompi_reduction_data(reduction, result);
        ompi_team_bcast(run, team, &total, hub);
    }
}

/* A user's function may not run on a board, so every rank copies all operands from there. */
static OPAL_NOINLINE void by_allgather(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction,
                                       const void *mine, void *result)
{
    const void *room = ompi_reduction_scratch(run, reduction, team->size * reduction->bytes);
    const ompi_blocks_t all = {.first = ompi_reduction_data(reduction, room)};
    const ompi_data_t operand = ompi_reduction_data(reduction, mine);
    ompi_team_allgather(run, team, &operand, &all);
    ompi_reduction_combine_all(run, team, reduction, &all, mine, result);
}

static OPAL_NOINLINE void by_groups(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction,
                                    const void *mine, void *result, int root)
{
    const ompi_data_t total = ompi_reduction_data(reduction, result);
    if (root == EVERY_RANK) {
        ompi_team_reduce(run, team->group, reduction, mine, result, 0);
        if (team->leaders != NULL) {
            ompi_team_allreduce(run, team->leaders, reduction, result, result);
        }
        ompi_team_bcast(run, team->group, &total, 0);
        return;
    }
    const ompi_seat_t target = team->seats[root];
    const bool passes_on = team->leaders != NULL && team->rank != root;
    void *sum = passes_on ? ompi_reduction_scratch(run, reduction, reduction->bytes) : result;
    ompi_team_reduce(run, team->group, reduction, mine, sum, 0);
    if (team->leaders != NULL) {
        ompi_team_reduce(run, team->leaders, reduction, sum, sum, target.group);
    }
    if (passes_on && team->leaders->rank == target.group) {
        ompi_run_send(run, team->group, target.rank, ompi_reduction_data(reduction, sum));
    } else if (team->rank == root && target.rank != 0) {
        ompi_run_recv(run, team->group, 0, total);
    }
    ompi_run_wait(run);
}

OPAL_INLINE void reduce_to(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, const void *mine,
                           void *result, int root)
{
    const int64_t bytes = reduction->bytes;
    if (ompi_team_goes_by_groups(team, bytes) && (reduction->op->commutative || team->consecutive)) {
        by_groups(run, team, reduction, mine, result, root);
        return;
    }
    const int forced = root == EVERY_RANK ? opal_tunables.allreduce_algorithm : opal_tunables.reduce_algorithm;
    /* Between two ranks, a stream that the root reduces as it arrives keeps both busy already. */
    const bool is_long = bytes >= (int64_t)LONG_SLICE * team->size && team->size > (root == EVERY_RANK ? 1 : 2);
    const bool fits = team->board != NULL &&
                      (reduction->kernel != NULL ||
                       (root == EVERY_RANK && team->size <= ALLGATHER_RANKS && bytes * team->size <= ALLGATHER_BYTES));
    const ompi_method_t method =
        ompi_method_choose(forced, fits, root == EVERY_RANK || ompi_team_suits_board(team, bytes),
                           ompi_method_or_star(team, bytes, is_long));
    if (method == OMPI_ON_BOARD && reduction->kernel == NULL) {
        by_allgather(run, team, reduction, mine, result);
    } else if (method == OMPI_ON_BOARD && team->crowded && team->size >= HUB_RANKS && root == EVERY_RANK &&
               folds_whole(team, bytes)) {
        const ompi_data_t total = ompi_reduction_data(reduction, result);
        ompi_team_reduce(run, team, reduction, mine, result, 0);
        ompi_team_bcast(run, team, &total, 0);
    } else if (method == OMPI_ON_BOARD) {
        on_board(run, team, reduction, mine, result, root);
    } else if (method == OMPI_LEAST_TRAFFIC) {
        by_slices(run, team, reduction, mine, result, root);
    } else if (method == OMPI_STAR) {
        by_star(run, team, reduction, mine, result, root);
    } else if (root == EVERY_RANK) {
        by_doubling(run, team, reduction, mine, result);
    } else {
        by_tree(run, team, reduction, mine, result, root);
    }
}

void ompi_team_reduce(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, const void *mine,
                      void *result, int root)
{
    reduce_to(run, team, reduction, mine, result, root);
}

void ompi_team_allreduce(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, const void *mine,
                         void *result)
{
    reduce_to(run, team, reduction, mine, result, EVERY_RANK);
}

/* ---- Between the groups of an intercommunicator ---- */

/* Reduces the local group's vectors, and starts to send the result from its rank 0 to the remote rank `target`. */
static void reduce_and_send(ompi_run_t *run, const ompi_team_t *remote, ompi_reduction_t *reduction, const void *mine,
                            int target)
{
    if (remote->comm->size == 1) {
        ompi_run_send(run, remote, target, ompi_reduction_data(reduction, mine));
        return;
    }
    void *sum = remote->rank == 0 ? ompi_reduction_scratch(run, reduction, reduction->bytes) : NULL;
    ompi_team_reduce(run, ompi_team_local(remote), reduction, mine, sum, 0);
    if (remote->rank == 0) {
        ompi_run_send(run, remote, target, ompi_reduction_data(reduction, sum));
    }
}

void ompi_team_reduce_across(ompi_run_t *run, const ompi_team_t *remote, ompi_reduction_t *reduction, const void *mine,
                             void *result)
{
    reduce_and_send(run, remote, reduction, mine, 0);
    if (remote->rank == 0) {
        ompi_run_recv(run, remote, 0, ompi_reduction_data(reduction, result));
        ompi_run_wait(run);
    }
}

/* ---- The calls ---- */

static void reduce(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    const ompi_data_t *send = &call->send->first;
    const ompi_data_t *recv = &call->recv->first;
    if (send->bytes == 0) {
        /* This is also the way of the root of an intercommunicator, and of the idle ranks beside it. */
        ompi_run_recv(run, team, 0, *recv);
        ompi_run_wait(run);
        return;
    }
    ompi_reduction_t reduction = ompi_reduction_of(call->op, send);
    const void *mine = ompi_reduction_load(run, &reduction, send);
    if (team->comm->is_inter) {
        reduce_and_send(run, team, &reduction, mine, call->root);
        ompi_run_wait(run);
    } else if (team->rank == call->root) {
        void *result = ompi_reduction_vector(run, &reduction, recv);
        ompi_team_reduce(run, team, &reduction, mine, result, call->root);
        ompi_reduction_store(run, &reduction, recv, result);
    } else {
        ompi_team_reduce(run, team, &reduction, mine, NULL, call->root);
    }
}

static void allreduce(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    const ompi_data_t *recv = &call->recv->first;
    if (recv->bytes == 0) {
        return;
    }
    ompi_reduction_t reduction = ompi_reduction_of(call->op, recv);
    const void *mine = ompi_reduction_load(run, &reduction, &call->send->first);
    void *result = ompi_reduction_vector(run, &reduction, recv);
    if (team->comm->is_inter) {
        const ompi_data_t total = ompi_reduction_data(&reduction, result);
        ompi_team_reduce_across(run, team, &reduction, mine, result);
        ompi_team_bcast(run, ompi_team_local(team), &total, 0);
    } else {
        reduce_to(run, team, &reduction, mine, result, EVERY_RANK);
    }
    ompi_reduction_store(run, &reduction, recv, result);
}

int ompi_coll_reduce(const ompi_blocks_t *send, const ompi_blocks_t *recv, ompi_op_t *op, int root, ompi_comm_t *comm,
                     ompi_form_t form, ompi_request_t **request_out)
{
    const ompi_coll_call_t call = {reduce, send, recv, op, root, .uses = OMPI_USES_BRACKETS};
    return ompi_coll_launch(call, comm, form, request_out);
}

int ompi_coll_allreduce(const ompi_blocks_t *send, const ompi_blocks_t *recv, ompi_op_t *op, ompi_comm_t *comm,
                        ompi_form_t form, ompi_request_t **request_out)
{
    const ompi_coll_call_t call = {allreduce, send, recv, op, .uses = OMPI_USES_BRACKETS};
    return ompi_coll_launch(call, comm, form, request_out);
}
