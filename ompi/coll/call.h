/* Calls: how an algorithm becomes a blocking, a nonblocking or a persistent operation on a communicator. */
#ifndef OMPI_COLL_CALL_H
#define OMPI_COLL_CALL_H

#include "ompi/coll/algorithms.h"

typedef struct ompi_coll_call ompi_coll_call_t;

/* `team` is the communicator's; of an intercommunicator, the remote group. */
typedef void ompi_algorithm_t(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call);

typedef enum {
    OMPI_USES_MESSAGES, /* neither boards nor groups */
    OMPI_USES_TEAMS,
    OMPI_USES_BRACKETS, /* teams, whose groups may show in the rounding of its result */
} ompi_uses_t;

struct ompi_coll_call {
    ompi_algorithm_t *algorithm;
    const ompi_blocks_t *send; /* either may be NULL */
    const ompi_blocks_t *recv;
    ompi_op_t *op;
    int root;
    ompi_uses_t uses;
    int send_blocks; /* the lengths of the blocks' arrays, if they have them */
    int recv_blocks;
    bool is_even; /* of a gather or a scatter, whose blocks only the root sees */
};

/* The blocking calls on a communicator, its nonblocking ones, or the starts of one request. They never match, so none
 * waits for another. Apart from `calls` this changes only in a call's turn, so that each call finds it the same on all
 * ranks. */
typedef struct ompi_sequence {
    uint32_t calls;
    bool brackets_fixed;
    bool is_request;
    int64_t turns_to_arranging; /* counts down; the team is arranged when it is 0 */
    int64_t patience;
    ompi_team_t team;
} ompi_sequence_t;

/* What a communicator keeps for its collectives. */
typedef struct ompi_coll_state {
    ompi_comm_part_t part;
    ompi_sequence_t blocking;
    ompi_sequence_t nonblocking;
    struct ompi_operation *turn_holder;
    opal_link_t waiting;
    uint32_t requests; /* persistent ones made so far */
    ompi_team_t local; /* of an intercommunicator */
} ompi_coll_state_t;

/* A tag holds the form of a call and its number among those of that form. */
enum { OMPI_TAG_NUMBERS = 1 << 28, OMPI_TAG_LOCAL_GROUP = 1 << 30 };

/* A rank that is always the last to arrive never waits, and so would never poll, while the others may be looping until
 * a message of its has gone through. So one call in this many leads to a pass of progress. */
enum { OMPI_COLL_CALLS_PER_PASS = 32 };

/* The local group of the intercommunicator whose remote group is `remote`. */
static inline const ompi_team_t *ompi_team_local(const ompi_team_t *remote)
{
    return &((const ompi_coll_state_t *)remote->comm->parts[OMPI_PART_COLLECTIVE])->local;
}

OPAL_INLINE int ompi_coll_tag(ompi_form_t form, uint32_t number)
{
    return (int)form * OMPI_TAG_NUMBERS + (int)(number % OMPI_TAG_NUMBERS);
}

/* If a call whose turn it is can do without arranging the team, counts it and returns true. */
OPAL_INLINE bool ompi_coll_take_routine_turn(ompi_sequence_t *sequence, ompi_uses_t uses)
{
    if (uses == OMPI_USES_MESSAGES) {
        return true;
    }
    if (OPAL_UNLIKELY(sequence->turns_to_arranging == 0 || (uses == OMPI_USES_BRACKETS && !sequence->brackets_fixed))) {
        return false;
    }
    sequence->turns_to_arranging--;
    return true;
}

OPAL_MUST_CHECK int ompi_coll_launch_generally(const ompi_coll_call_t *call, ompi_comm_t *comm, ompi_form_t form,
                                               ompi_request_t **request_out);

/* The usual blocking call is inlined, so that its algorithm is too. */
OPAL_MUST_CHECK OPAL_INLINE int ompi_coll_launch(ompi_coll_call_t call, ompi_comm_t *comm, ompi_form_t form,
                                                 ompi_request_t **request_out)
{
    ompi_coll_state_t *state = (ompi_coll_state_t *)comm->parts[OMPI_PART_COLLECTIVE];
    if (form != OMPI_BLOCKING ||
        OPAL_UNLIKELY(state == NULL || !ompi_coll_take_routine_turn(&state->blocking, call.uses))) {
        return ompi_coll_launch_generally(&call, comm, form, request_out);
    }
    ompi_request_t outcome;
    ompi_run_t run;
    outcome.error = MPI_SUCCESS;
    ompi_run_open(&run, comm, true, ompi_coll_tag(form, state->blocking.calls++), &outcome);
    call.algorithm(&run, &state->blocking.team, &call);
    ompi_run_close(&run);
    if (OPAL_UNLIKELY(state->blocking.calls % OMPI_COLL_CALLS_PER_PASS == 0)) {
        (void)ompi_progress();
    }
    return ompi_request_result(&outcome);
}

#endif
