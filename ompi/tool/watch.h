/* What the profiler and the checker share. */
#ifndef OMPI_TOOL_WATCH_H
#define OMPI_TOOL_WATCH_H

#include "ompi/comm/neighbors.h"
#include "ompi/tool/call.h"

/* What is known of a handle that a watched call returned. */
typedef struct ompi_origin {
    uint32_t handle;
    int peer;      /* of a persistent send: its process's index, or -1 */
    int64_t bytes; /* of a persistent request */
    const ompi_routine_t *routine;
    const void *caller;
    struct ompi_pending *pending; /* the checker's */
} ompi_origin_t;

/* The entry of a handle's slot, which describes an earlier handle, or none, unless its `handle` is equal. Entries move
 * when the lock is dropped. */
ompi_origin_t *ompi_origin_at(uint32_t handle);

/* The entries are numbered by slot, up to this. */
uint32_t ompi_origin_count(void);

/* The innermost watched call of this thread, or NULL. */
const ompi_call_t *ompi_watch_current(void);

/* Memory, which the second zeroes. A tool that cannot have it ends the job. */
__attribute__((returns_nonnull)) void *ompi_watch_allocate_raw(size_t size);
__attribute__((returns_nonnull)) void *ompi_watch_allocate(size_t count, size_t size);

/* The call's communicator, or NULL. */
static inline ompi_comm_t *ompi_call_comm(const ompi_call_t *call)
{
    return call->object != NULL && call->object->class->kind == OMPI_KIND_COMM ? (ompi_comm_t *)call->object : NULL;
}

/* Whether a buffer of a collective holds data on this rank. */
static inline bool ompi_blocks_are_used(const ompi_blocks_t *blocks)
{
    return blocks != NULL && !ompi_data_is_in_place(&blocks->first) &&
           (blocks->first.type != NULL || blocks->types != NULL);
}

/* How many blocks one of the two buffers of a collective has, if it holds one for each peer. */
static inline int ompi_call_block_count(const ompi_call_t *call, const ompi_blocks_t *blocks)
{
    const ompi_comm_t *comm = ompi_call_comm(call);
    if (call->routine->flow < OMPI_FLOW_TO_NEIGHBORS) {
        return comm->remote_size;
    }
    const ompi_neighbors_t *neighbors = ompi_comm_neighbors(comm);
    return blocks == call->send_blocks ? neighbors->destination_count : neighbors->source_count;
}

/* Tags in OMPI_LANE_CONSTRUCT, apart from those of users and of ompi/topo. */
enum { OMPI_TAG_PROFILE = INT32_MIN / 2, OMPI_TAG_CALL, OMPI_TAG_BLOCK /* and up, one for each direction of a grid */ };

#endif
