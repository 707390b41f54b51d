/* Broadcasts. */
#include "ompi/coll/call.h"
#include "ompi/coll/collectives.h"

/* The ring takes a step for each rank, which pays only if each step carries this much. */
enum { RING_SLICE = 16 << 10 };

static void on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *data, int root)
{
    const int64_t piece = ompi_team_piece(team);
    ompi_run_will_fill(run, data->bytes);
    for (int64_t at = 0; at < data->bytes; at += piece) {
        const ompi_range_t part = ompi_range_within(data->bytes, at, piece);
        if (team->rank == root) {
            ompi_board_post(run, team->board, data, part);
        } else {
            ompi_board_take(run, team->board, root, 0, part.length, data, part);
        }
        ompi_board_end_round(run, team->board);
    }
}

static OPAL_NOINLINE void by_star(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *data, int root)
{
    if (team->rank != root) {
        ompi_run_recv(run, team, root, *data);
    }
    for (int distance = 1; distance < team->size && team->rank == root; distance++) {
        ompi_run_send(run, team, ompi_team_step(team, root, distance), *data);
    }
    ompi_run_wait(run);
}

static OPAL_NOINLINE void by_tree(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *data, int root)
{
    const ompi_branch_t branch = ompi_branch_of(team, root);
    if (team->rank != root) {
        ompi_run_recv(run, team, branch.parent, *data);
        ompi_run_wait(run);
    }
    for (int distance = branch.farthest_child; distance > 0; distance /= 2) {
        ompi_run_send(run, team, ompi_team_step(team, team->rank, distance), *data);
    }
    ompi_run_wait(run);
}

/* The slice of the rank that is `place` after the root. */
static ompi_data_t slice_of(const ompi_team_t *team, const ompi_data_t *packed, int place)
{
    const int64_t length = ompi_slice_length(packed->bytes, team->size, 1);
    const ompi_range_t part = ompi_range_within(packed->bytes, place * length, length);
    return ompi_data_of_bytes(ompi_address_add(packed->base, part.at), part.length);
}

/* The root gives each rank a slice, and these go round a ring that ends before the root. */
static OPAL_NOINLINE void by_scatter_and_ring(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *data,
                                              int root)
{
    const bool is_packed = ompi_data_is_contiguous(data);
    const ompi_data_t packed =
        ompi_data_of_bytes(is_packed ? ompi_data_start(data) : ompi_run_scratch(run, data->bytes), data->bytes);
    const int place = ompi_team_step(team, team->rank, -root);
    if (place == 0 && !is_packed) {
        ompi_run_copy(run, packed, *data);
    }
    for (int other = 1; other < team->size && place == 0; other++) {
        ompi_run_send(run, team, ompi_team_step(team, root, other), slice_of(team, &packed, other));
    }
    if (place != 0) {
        ompi_run_recv(run, team, root, slice_of(team, &packed, place));
    }
    ompi_run_wait(run);
    for (int age = 0; age < team->size - 1; age++) {
        if (place != 0) {
            ompi_run_recv(run, team, ompi_team_step(team, team->rank, -1),
                          slice_of(team, &packed, ompi_team_step(team, place, -age - 1)));
        }
        if (place != team->size - 1) {
            ompi_run_send(run, team, ompi_team_step(team, team->rank, 1),
                          slice_of(team, &packed, ompi_team_step(team, place, -age)));
        }
        ompi_run_wait(run);
    }
    if (place != 0 && !is_packed) {
        ompi_run_copy(run, *data, packed);
    }
}

static OPAL_NOINLINE void by_groups(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *data, int root)
{
    const ompi_seat_t source = team->seats[root];
    const bool is_with_root = team->seats[team->rank].group == source.group;
    /* A root that leads serves the other groups first, since they have further to go. */
    const bool group_goes_first = is_with_root && source.rank != 0;
    if (group_goes_first) {
        ompi_team_bcast(run, team->group, data, source.rank);
    }
    if (team->leaders != NULL) {
        ompi_team_bcast(run, team->leaders, data, source.group);
    }
    if (!group_goes_first) {
        ompi_team_bcast(run, team->group, data, 0);
    }
}

void ompi_team_bcast(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *data, int root)
{
    if (ompi_team_goes_by_groups(team, data->bytes)) {
        by_groups(run, team, data, root);
        return;
    }
    const bool is_long = team->size > 2 && data->bytes >= (int64_t)RING_SLICE * team->size;
    switch (ompi_method_choose(opal_tunables.bcast_algorithm, team->board != NULL,
                               ompi_team_suits_board(team, data->bytes),
                               ompi_method_or_star(team, data->bytes, is_long))) {
    case OMPI_ON_BOARD:
        on_board(run, team, data, root);
        break;
    case OMPI_LEAST_TRAFFIC:
        by_scatter_and_ring(run, team, data, root);
        break;
    case OMPI_STAR:
        by_star(run, team, data, root);
        break;
    default:
        by_tree(run, team, data, root);
    }
}

static void bcast(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    const ompi_data_t *data = &call->recv->first;
    if (!team->comm->is_inter) {
        ompi_team_bcast(run, team, data, call->root);
    } else if (call->root == MPI_ROOT) {
        ompi_run_send(run, team, 0, *data);
        ompi_run_wait(run);
    } else if (call->root != MPI_PROC_NULL) {
        if (team->rank == 0) {
            ompi_run_recv(run, team, call->root, *data);
            ompi_run_wait(run);
        }
        ompi_team_bcast(run, ompi_team_local(team), data, 0);
    }
}

int ompi_coll_bcast(const ompi_blocks_t *data, int root, ompi_comm_t *comm, ompi_form_t form,
                    ompi_request_t **request_out)
{
    const ompi_coll_call_t call = {.algorithm = bcast, .recv = data, .root = root, .uses = OMPI_USES_TEAMS};
    return ompi_coll_launch(call, comm, form, request_out);
}
