#include "ompi/transport/shm/pool.h"

#include <unistd.h>

#include "ompi/request/progress.h"

ompi_pool_t ompi_pool;

/* The blocks in the circle: twice a reader's L2 cache, since more would only take shared cache from the users' data. */
static uint32_t circumference(void)
{
    static uint32_t blocks;
    if (blocks == 0) {
        const long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
        const long wanted = cache > 0 ? 2 * cache / OMPI_BLOCK_SIZE : OMPI_BLOCKS;
        blocks = (uint32_t)OPAL_MIN(OPAL_MAX(wanted, OMPI_BLOCKS / 2), OMPI_BLOCKS);
    }
    return blocks;
}

static uint32_t first_to_try(void)
{
    const uint32_t following = ompi_pool.following;
    /* Ranks that take turns on a processor share its caches too, so they do best with as few blocks as they can. */
    const bool goes_on = !ompi_progress_state.yields && following <= ompi_pool.carried / OMPI_POOL_BYTES_PER_BLOCK &&
                         following < circumference();
    return goes_on ? following : 0;
}

bool ompi_pool_open_block(ompi_room_t *room)
{
    const ompi_room_t *other = room == &ompi_pool.short_room ? &ompi_pool.long_room : &ompi_pool.short_room;
    const ompi_block_count_t *counts = ompi_segment.desks[ompi_segment.rank].blocks;
    const uint32_t start = first_to_try();
    for (uint32_t step = 0; step < OMPI_BLOCKS; step++) {
        const uint32_t block = (start + step) % OMPI_BLOCKS;
        const uint32_t end = (block + 1) * OMPI_BLOCK_SIZE;
        /* Acquire, for ompi_pool_release. */
        if (end != other->end &&
            atomic_load_explicit(&counts[block].released, memory_order_acquire) == ompi_pool.issued[block]) {
            *room = (ompi_room_t){end - OMPI_BLOCK_SIZE, end};
            ompi_pool.following = block + 1;
            __builtin_prefetch(&counts[(block + 1) % OMPI_BLOCKS]);
            return true;
        }
    }
    return false;
}
