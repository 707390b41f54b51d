/* Gathers, and scatters, which are gathers backwards. */
#include "ompi/coll/call.h"
#include "ompi/coll/collectives.h"

enum {
    /* A tree spares the root a message from every rank, but forwards each block several times. */
    TREE_BLOCK = 1 << 10,
    TREE_RANKS = 8,
};

/* The size of every block, which the root may know only from `all`. */
static int64_t block_bytes(const ompi_team_t *team, const ompi_data_t *mine, const ompi_blocks_t *all, int root)
{
    return team->rank == root ? all->first.bytes : mine->bytes;
}

/* Unless every rank knows the size of every block, there is no tree. */
OPAL_INLINE ompi_method_t choose(const ompi_team_t *team, int forced, int64_t bytes, bool is_even)
{
    const ompi_method_t method =
        ompi_method_choose(forced, team->board != NULL, !is_even || bytes <= OMPI_PAIR_ON_BOARD || team->crowded,
                           ompi_method_for(bytes > TREE_BLOCK || team->size <= TREE_RANKS || team->crowded));
    return method == OMPI_FEW_STEPS && (!is_even || team->comm->is_inter) ? OMPI_LEAST_TRAFFIC : method;
}

static void gather_on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine, const ompi_blocks_t *all,
                            int root)
{
    if (team->rank != root) {
        ompi_board_send_parcel(run, team->board, mine, &root, 1, false);
    }
    for (int rank = 0; rank < team->size && team->rank == root; rank++) {
        const ompi_data_t block = ompi_blocks_at(all, rank);
        if (rank == root) {
            ompi_run_copy(run, block, *mine);
        } else {
            ompi_board_recv_parcel(run, team->board, rank, OMPI_ONLY_PARCEL, &block);
        }
    }
    ompi_board_end_parcels(run, team->board, false);
}

static void scatter_on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *all,
                             const ompi_data_t *mine, int root)
{
    if (team->rank == root) {
        ompi_board_send_parcels(run, team->board, all, NULL, team->size, false);
        ompi_run_copy(run, *mine, ompi_blocks_at(all, root));
    } else {
        ompi_board_recv_parcel(run, team->board, root, team->rank, mine);
    }
    ompi_board_end_parcels(run, team->board, false);
}

typedef void transfer_t(ompi_run_t *run, const ompi_team_t *team, int peer, ompi_data_t data);

/* Sends or receives the blocks of this rank's children. `subtree` starts with its own. */
static void serve_children(ompi_run_t *run, const ompi_team_t *team, transfer_t *transfer, ompi_branch_t branch,
                           const void *subtree, int64_t bytes)
{
    for (int distance = branch.farthest_child; distance > 0; distance /= 2) {
        transfer(run, team, ompi_team_step(team, team->rank, distance),
                 ompi_packed_blocks(subtree, bytes, distance, OPAL_MIN(distance, branch.size - distance)));
    }
    ompi_run_wait(run);
}

static OPAL_NOINLINE void gather_by_tree(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine,
                                         const ompi_blocks_t *all, int root)
{
    const int64_t bytes = block_bytes(team, mine, all, root);
    const ompi_branch_t branch = ompi_branch_of(team, root);
    const void *subtree = ompi_run_scratch(run, branch.size * bytes);
    serve_children(run, team, ompi_run_recv, branch, subtree, bytes);
    if (team->rank != root) {
        ompi_run_copy(run, ompi_packed_blocks(subtree, bytes, 0, 1), *mine);
        ompi_run_send(run, team, branch.parent, ompi_packed_blocks(subtree, bytes, 0, branch.size));
        ompi_run_wait(run);
        return;
    }
    const int later = team->size - root - 1;
    ompi_run_copy(run, ompi_blocks_at(all, root), *mine);
    ompi_run_copy(run, ompi_blocks_span(all, root + 1, later), ompi_packed_blocks(subtree, bytes, 1, later));
    ompi_run_copy(run, ompi_blocks_span(all, 0, root), ompi_packed_blocks(subtree, bytes, 1 + later, root));
}

static OPAL_NOINLINE void scatter_by_tree(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *all,
                                          const ompi_data_t *mine, int root)
{
    const int64_t bytes = block_bytes(team, mine, all, root);
    const ompi_branch_t branch = ompi_branch_of(team, root);
    const void *subtree = ompi_run_scratch(run, branch.size * bytes);
    if (team->rank == root) {
        const int rest = team->size - root;
        ompi_run_copy(run, ompi_packed_blocks(subtree, bytes, 0, rest), ompi_blocks_span(all, root, rest));
        ompi_run_copy(run, ompi_packed_blocks(subtree, bytes, rest, root), ompi_blocks_span(all, 0, root));
    } else {
        ompi_run_recv(run, team, branch.parent, ompi_packed_blocks(subtree, bytes, 0, branch.size));
        ompi_run_wait(run);
    }
    serve_children(run, team, ompi_run_send, branch, subtree, bytes);
    ompi_run_copy(run, *mine, ompi_packed_blocks(subtree, bytes, 0, 1));
}

static OPAL_NOINLINE void directly(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine,
                                   const ompi_blocks_t *all, int root, bool gathers)
{
    const bool is_root = root == (team->comm->is_inter ? MPI_ROOT : team->rank);
    for (int rank = 0; rank < team->size && is_root; rank++) {
        if (rank != root) {
            (gathers ? ompi_run_recv : ompi_run_send)(run, team, rank, ompi_blocks_at(all, rank));
        }
    }
    if (is_root && root != MPI_ROOT) {
        const ompi_data_t own = ompi_blocks_at(all, root);
        ompi_run_copy(run, gathers ? own : *mine, gathers ? *mine : own);
    } else if (!is_root && root != MPI_PROC_NULL) {
        (gathers ? ompi_run_send : ompi_run_recv)(run, team, root, *mine);
    }
    ompi_run_wait(run);
}

void ompi_team_gather(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine, const ompi_blocks_t *all,
                      int root, bool is_even)
{
    const int64_t bytes = block_bytes(team, mine, all, root);
    switch (choose(team, opal_tunables.gather_algorithm, bytes, is_even)) {
    case OMPI_ON_BOARD:
        gather_on_board(run, team, mine, all, root);
        break;
    case OMPI_FEW_STEPS:
        gather_by_tree(run, team, mine, all, root);
        break;
    default:
        directly(run, team, mine, all, root, true);
    }
}

void ompi_team_scatter(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *all, const ompi_data_t *mine,
                       int root, bool is_even)
{
    const int64_t bytes = block_bytes(team, mine, all, root);
    switch (choose(team, opal_tunables.scatter_algorithm, bytes, is_even)) {
    case OMPI_ON_BOARD:
        scatter_on_board(run, team, all, mine, root);
        break;
    case OMPI_FEW_STEPS:
        scatter_by_tree(run, team, all, mine, root);
        break;
    default:
        directly(run, team, mine, all, root, false);
    }
}

static void gather(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    ompi_team_gather(run, team, &call->send->first, call->recv, call->root, call->is_even);
}

static void scatter(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    ompi_team_scatter(run, team, call->send, &call->recv->first, call->root, call->is_even);
}

int ompi_coll_gather(const ompi_blocks_t *send, const ompi_blocks_t *recv, int root, ompi_comm_t *comm, bool is_even,
                     ompi_form_t form, ompi_request_t **request_out)
{
    const ompi_coll_call_t call = {gather,
                                   send,
                                   recv,
                                   .root = root,
                                   .uses = OMPI_USES_TEAMS,
                                   .recv_blocks = comm->remote_size,
                                   .is_even = is_even};
    return ompi_coll_launch(call, comm, form, request_out);
}

int ompi_coll_scatter(const ompi_blocks_t *send, const ompi_blocks_t *recv, int root, ompi_comm_t *comm, bool is_even,
                      ompi_form_t form, ompi_request_t **request_out)
{
    const ompi_coll_call_t call = {
        scatter,           send, recv, .root = root, .uses = OMPI_USES_TEAMS, .send_blocks = comm->remote_size,
        .is_even = is_even};
    return ompi_coll_launch(call, comm, form, request_out);
}
