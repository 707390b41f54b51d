/* A sender's pool: where it puts the payloads that do not fit a cell, whoever they are for.
 *
 * The pool is a circle of blocks. The sender fills a block piece by piece; receivers count the pieces that they are
 * done with, and a block whose counts agree is free again. The circle is wider than a reader's L2 cache, so that
 * writing a line seldom has to take it away from the reader. Blocks beyond it serve when all of it is in use. */
#ifndef OMPI_TRANSPORT_SHM_POOL_H
#define OMPI_TRANSPORT_SHM_POOL_H

#include "ompi/transport/shm/segment.h"

/* The free part of a block that is being filled, as offsets. */
typedef struct ompi_room {
    uint32_t next;
    uint32_t end;
} ompi_room_t;

typedef struct ompi_pool {
    /* Short payloads fill a block of their own, so that a few unread ones do not hold up the blocks of long ones. */
    ompi_room_t short_room;
    ompi_room_t long_room;
    uint32_t following; /* the block after the one that was opened last */
    uint64_t carried;   /* bytes of all payloads so far */
    uint32_t issued[OMPI_BLOCKS];
} ompi_pool_t;

extern OPAL_HIDDEN ompi_pool_t ompi_pool;

OPAL_MUST_CHECK bool ompi_pool_open_block(ompi_room_t *room);

/* Finds room for `length` bytes, at most a block, or returns NULL. It stays free until ompi_pool_issue. */
static inline ompi_room_t *ompi_pool_reserve(size_t length)
{
    enum { LONGEST_SHORT = 2048 };
    ompi_room_t *room = length <= LONGEST_SHORT ? &ompi_pool.short_room : &ompi_pool.long_room;
    return room->end - room->next >= length || ompi_pool_open_block(room) ? room : NULL;
}

/* Touching a block for the first time costs about what it gains on this many bytes. So the pool starts narrow, with no
 * gaps, and takes one more block for each. */
enum { OMPI_POOL_BYTES_PER_BLOCK = 512 << 10 };

/* Takes what was reserved, and as much of a gap behind it as the block has. */
static inline void ompi_pool_issue(ompi_room_t *room, size_t length, size_t gap)
{
    ompi_pool.carried += length;
    const size_t taken = length + (ompi_pool.carried > OMPI_POOL_BYTES_PER_BLOCK ? gap : 0);
    ompi_pool.issued[room->next / OMPI_BLOCK_SIZE]++;
    room->next = OPAL_MIN(room->next + (uint32_t)OPAL_ROUND_UP(taken, OPAL_CACHE_LINE), room->end);
}

static inline char *ompi_pool_address(int owner, uint32_t offset)
{
    return ompi_segment.pools + (size_t)owner * OMPI_POOL_SIZE + offset;
}

static inline void ompi_pool_release(int owner, uint32_t offset)
{
    /* Release: our reads of the piece come before the owner's next writes there. */
    atomic_fetch_add_explicit(&ompi_segment.desks[owner].blocks[offset / OMPI_BLOCK_SIZE].released, 1,
                              memory_order_release);
}

#endif
