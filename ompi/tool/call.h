/* A call, as the bindings show it to the profiler and the checker. */
#ifndef OMPI_TOOL_CALL_H
#define OMPI_TOOL_CALL_H

#include "ompi/coll/blocks.h"

/* What the description's flow= says of a function. */
typedef enum {
    OMPI_FLOW_NONE,
    OMPI_FLOW_START, /* it starts persistent requests */
    /* The rest are collective over their communicator. */
    OMPI_FLOW_AGREED,  /* no data of the user's */
    OMPI_FLOW_EVEN,    /* all blocks, on all ranks, have one signature */
    OMPI_FLOW_REDUCED, /* all ranks' operands have */
    /* In these, only the two ends of a block must agree. */
    OMPI_FLOW_TO_ROOT,
    OMPI_FLOW_FROM_ROOT,
    OMPI_FLOW_TO_ALL,
    OMPI_FLOW_EACH_TO_EACH,
    OMPI_FLOW_TO_NEIGHBORS,
    OMPI_FLOW_EACH_TO_NEIGHBOR,
} ompi_flow_t;

/* An MPI function. A `_c` function has the name of the plain one. */
typedef struct ompi_routine {
    const char *name;
    const char *chapter;
    ompi_form_t form;
    ompi_flow_t flow;
    ompi_kind_t makes;
    struct ompi_tally *tally; /* the profiler's */
} ompi_routine_t;

/* The arguments have passed their checks. Those that the function lacks are zero. */
typedef struct ompi_call {
    ompi_routine_t *routine;
    const void *caller;    /* the return address; the checker moves it past any translator */
    ompi_object_t *object; /* its communicator, window or file; the engine may free it */
    const ompi_data_t *sent;
    const ompi_data_t *received;
    const ompi_blocks_t *send_blocks;
    const ompi_blocks_t *recv_blocks;
    const ompi_op_t *op;
    const MPI_Request *requests;
    int request_count;
    int dest;
    int source;
    int root;
    int tag;
    bool has_dest;
    bool has_source;
    /* The rest belongs to the tools. */
    const struct ompi_call *outer; /* the call whose callback made this one */
    struct ompi_pending *pending;
    uint32_t *handles; /* a copy of `requests`, which the engine changes */
    uint32_t only_handle;
    int64_t began;
    int64_t bytes;
    struct ompi_tally *place;
} ompi_call_t;

/* Bracket the engine, with the lock held. The first may wait. `made` is the handle that the call returned, or 0. */
void ompi_watch_begin(ompi_call_t *call);
void ompi_watch_end(ompi_call_t *call, uintptr_t made);

#endif
