/* Exchanges with the neighbours in a topology. */
#include "ompi/coll/call.h"
#include "ompi/coll/collectives.h"
#include "ompi/comm/neighbors.h"

/* Where both neighbours in a dimension of a grid are one rank, its first block is the one that went down. */
static int source_in_turn(const ompi_neighbors_t *neighbors, int turn)
{
    return turn ^ (neighbors->kind == MPI_CART);
}

OPAL_INLINE void on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *send,
                          const ompi_blocks_t *recv, bool is_personal)
{
    const ompi_neighbors_t *neighbors = ompi_comm_neighbors(team->comm);
    if (is_personal) {
        ompi_board_send_parcels(run, team->board, send, neighbors->destinations, neighbors->destination_count, true);
    } else {
        ompi_board_send_parcel(run, team->board, &send->first, neighbors->destinations, neighbors->destination_count,
                               true);
    }
    for (int turn = 0; turn < neighbors->source_count; turn++) {
        const int i = source_in_turn(neighbors, turn);
        const int edge = neighbors->kind == MPI_CART ? turn : team->edges[i];
        const ompi_data_t block = ompi_blocks_at(recv, i);
        if (neighbors->sources[i] == team->rank) {
            ompi_run_copy(run, block, ompi_blocks_at(send, is_personal ? edge : 0));
        } else if (neighbors->sources[i] != MPI_PROC_NULL) {
            ompi_board_recv_parcel(run, team->board, neighbors->sources[i], is_personal ? edge : OMPI_ONLY_PARCEL,
                                   &block);
        }
    }
    ompi_board_end_parcels(run, team->board, true);
}

void ompi_team_exchange_with_neighbors(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *send,
                                       const ompi_blocks_t *recv, bool is_personal)
{
    const ompi_neighbors_t *neighbors = ompi_comm_neighbors(team->comm);
    for (int i = 0; i < neighbors->destination_count; i++) {
        if (neighbors->destinations[i] != MPI_PROC_NULL) {
            ompi_run_send(run, team, neighbors->destinations[i], ompi_blocks_at(send, is_personal ? i : 0));
        }
    }
    for (int turn = 0; turn < neighbors->source_count; turn++) {
        const int i = source_in_turn(neighbors, turn);
        if (neighbors->sources[i] != MPI_PROC_NULL) {
            ompi_run_recv(run, team, neighbors->sources[i], ompi_blocks_at(recv, i));
        }
    }
    ompi_run_wait(run);
}

OPAL_INLINE void exchange_with_neighbors(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call,
                                         bool is_personal)
{
    if (ompi_method_choose(opal_tunables.neighbor_algorithm, team->board != NULL, true, OMPI_FEW_STEPS) ==
        OMPI_ON_BOARD) {
        on_board(run, team, call->send, call->recv, is_personal);
    } else {
        ompi_team_exchange_with_neighbors(run, team, call->send, call->recv, is_personal);
    }
}

static void neighbor_allgather(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    exchange_with_neighbors(run, team, call, false);
}

static void neighbor_alltoall(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    exchange_with_neighbors(run, team, call, true);
}

int ompi_coll_neighbors(const ompi_blocks_t *send, const ompi_blocks_t *recv, ompi_comm_t *comm, bool is_personal,
                        ompi_form_t form, ompi_request_t **request_out)
{
    const ompi_neighbors_t *neighbors = ompi_comm_neighbors(comm);
    const ompi_coll_call_t call = {is_personal ? neighbor_alltoall : neighbor_allgather,
                                   send,
                                   recv,
                                   .uses = OMPI_USES_TEAMS,
                                   .send_blocks = neighbors->destination_count,
                                   .recv_blocks = neighbors->source_count};
    return ompi_coll_launch(call, comm, form, request_out);
}
