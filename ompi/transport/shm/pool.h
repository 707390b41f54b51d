/* A sender's pools: where it puts the payloads that do not fit a cell, whoever they are for.
 *
 * A pool is a circle of blocks. The sender fills a block piece by piece; receivers count the pieces that they are done
 * with, and a block whose counts agree is free again. Small payloads circle in a small pool, so that few pages are ever
 * touched. Pieces of large messages circle in more memory than a reader's L2 cache holds, so that writing a line seldom
 * has to take it away from the reader. */
#ifndef OMPI_TRANSPORT_SHM_POOL_H
#define OMPI_TRANSPORT_SHM_POOL_H

#include "ompi/transport/shm/segment.h"

typedef struct ompi_pool {
    uint32_t next; /* offset of the free part of the open block */
    uint32_t end;
    uint32_t first_block;
    uint32_t blocks;
    uint32_t uses; /* of blocks, as long as the circle widens with them */
    uint32_t issued[OMPI_BULK_BLOCKS];
} ompi_pool_t;

extern OPAL_HIDDEN ompi_pool_t ompi_small_pool;
extern OPAL_HIDDEN ompi_pool_t ompi_bulk_pool;

OPAL_MUST_CHECK bool ompi_pool_open_block(ompi_pool_t *pool);

/* Finds room for `length` bytes, at most a block, at `pool->next`. It stays free until ompi_pool_issue. */
static inline bool ompi_pool_reserve(ompi_pool_t *pool, size_t length)
{
    return pool->end - pool->next >= length || ompi_pool_open_block(pool);
}

/* Takes what was reserved, and as much more of `length` as the block has. */
static inline void ompi_pool_issue(ompi_pool_t *pool, size_t length)
{
    pool->issued[pool->next / OMPI_BLOCK_SIZE - pool->first_block]++;
    pool->next = OPAL_MIN(pool->next + (uint32_t)OPAL_ROUND_UP(length, OPAL_CACHE_LINE), pool->end);
}

static inline char *ompi_pool_address(int owner, uint32_t offset)
{
    const size_t small_size = (size_t)OMPI_SMALL_BLOCKS * OMPI_BLOCK_SIZE;
    return offset < small_size ? ompi_segment.small_pools + (size_t)owner * small_size + offset
                               : ompi_segment.bulk_pools + (size_t)owner * OMPI_BULK_SIZE + (offset - small_size);
}

static inline void ompi_pool_release(int owner, uint32_t offset)
{
    /* Release: our reads of the piece come before the owner's next writes there. */
    atomic_fetch_add_explicit(&ompi_segment.desks[owner].blocks[offset / OMPI_BLOCK_SIZE].released, 1,
                              memory_order_release);
}

#endif
