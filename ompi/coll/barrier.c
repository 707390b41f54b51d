/* Barriers. */
#include "ompi/coll/call.h"
#include "ompi/coll/coll.h"

static OPAL_NOINLINE void by_dissemination(ompi_run_t *run, const ompi_team_t *team)
{
    for (int64_t distance = 1; distance < team->size; distance *= 2) {
        ompi_run_signal(run, team, ompi_team_step(team, team->rank, (int)distance),
                        ompi_team_step(team, team->rank, (int)-distance));
    }
}

/* A reduction already goes through the groups, or in a star, and no rank has its result before all have begun. */
static OPAL_NOINLINE void by_reduction(ompi_run_t *run, const ompi_team_t *team)
{
    char *bytes = ompi_run_scratch(run, 2);
    if (bytes == NULL) {
        return;
    }
    bytes[0] = 0;
    const ompi_data_t token = ompi_data_of_bytes(bytes, 1);
    ompi_reduction_t reduction = ompi_reduction_of(ompi_op_predefined(MPI_BOR), &token);
    if (team->comm->is_inter) {
        const ompi_data_t result = ompi_data_of_bytes(bytes + 1, 1);
        ompi_team_reduce_across(run, team, &reduction, bytes, result.base);
        ompi_team_bcast(run, ompi_team_local(team), &result, 0);
    } else {
        ompi_team_allreduce(run, team, &reduction, bytes, bytes + 1);
    }
}

static void barrier(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    (void)call;
    const ompi_method_t method = ompi_method_choose(opal_tunables.barrier_algorithm, team->board != NULL, true,
                                                    ompi_method_or_star(team, 0, false));
    if (ompi_team_goes_by_groups(team, 0) || team->comm->is_inter || method == OMPI_STAR) {
        by_reduction(run, team);
    } else if (method == OMPI_ON_BOARD) {
        ompi_board_barrier(run, team->board);
    } else {
        by_dissemination(run, team);
    }
}

int ompi_coll_barrier(ompi_comm_t *comm, ompi_form_t form, ompi_request_t **request_out)
{
    return ompi_coll_launch((ompi_coll_call_t){.algorithm = barrier, .uses = OMPI_USES_TEAMS}, comm, form, request_out);
}
