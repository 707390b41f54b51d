/* Teams: the sets of ranks that algorithms run on, which are a communicator or a part of one. Apart from `rank`,
 * `group` and `leaders`, every member of a team knows the same about it, so algorithms may be chosen from that. */
#ifndef OMPI_COLL_TEAM_H
#define OMPI_COLL_TEAM_H

#include "ompi/comm/comm.h"
#include "ompi/op/op.h"

/* Where a member of a split team is found. */
typedef struct ompi_seat {
    int group; /* which is also the rank of its leader among the leaders */
    int rank;
} ompi_seat_t;

typedef struct ompi_team {
    const ompi_comm_t *comm;
    int rank;
    int size;
    int *members;       /* their ranks in `comm`; NULL if the team is all of it */
    int tag_bit;        /* sets its messages apart from those of calls made on `comm` itself */
    bool shares_memory; /* until the team is arranged, these two are set only if both hold */
    bool crowded;       /* some member's node has more ranks than processors */
    bool refused;       /* of a whole team: when it was last arranged, some rank could not spare a board */
    struct ompi_board *board;
    int *edges; /* of a graph that may have a board: for each source, this rank's place among its destinations */

    /* A team that spans nodes, or many caches of one, is split into groups, each led by its rank 0. */
    struct ompi_team *group;   /* ours; NULL unless the team is split */
    struct ompi_team *leaders; /* NULL unless this rank is one */
    ompi_seat_t *seats;
    int group_count;
    bool consecutive; /* each group is a run of ranks */
} ompi_team_t;

static inline int ompi_team_member(const ompi_team_t *team, int rank)
{
    return team->members != NULL ? team->members[rank] : rank;
}

/* The rank `distance` places on, round the end; `distance` lies between -size and size. */
static inline int ompi_team_step(const ompi_team_t *team, int rank, int distance)
{
    const int64_t place = (int64_t)rank + distance;
    return (int)(place < 0 ? place + team->size : place >= team->size ? place - team->size : place);
}

/* The peers of `comm` as a team that is not split and has no board. */
ompi_team_t ompi_team_of(const ompi_comm_t *comm);

/* Whether arranging the team of `comm` might split it. This needs no communication, and is the same on all ranks. */
bool ompi_team_may_split(const ompi_comm_t *comm);

/* Issues the steps that split a whole intracommunicator's team and give its parts boards, if all ranks can spare them.
 * The last step calls `then`, which may issue more. A team that got no boards may be arranged again. */
typedef struct ompi_run ompi_run_t;
void ompi_team_arrange(ompi_run_t *run, ompi_team_t *team, bool for_request,
                       void (*then)(ompi_run_t *run, void *argument), void *argument);

/* Frees what arranging made. */
void ompi_team_clear(ompi_team_t *team);

#endif
