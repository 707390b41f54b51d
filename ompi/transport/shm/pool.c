#include "ompi/transport/shm/pool.h"

#include "ompi/request/progress.h"

ompi_pool_t ompi_small_pool = {.first_block = 0, .blocks = OMPI_SMALL_BLOCKS};
ompi_pool_t ompi_bulk_pool = {.first_block = OMPI_SMALL_BLOCKS, .blocks = OMPI_BULK_BLOCKS};

/* The circle starts narrow: touching a block for the first time costs about what this many uses of it gain. */
enum { USES_PER_WIDENING = 16 };

static uint32_t first_to_try(const ompi_pool_t *pool)
{
    /* Ranks that take turns on a processor share its caches too, so they do best with as few blocks as they can. */
    if (ompi_progress_state.yields || pool->end == 0) {
        return 0;
    }
    const uint32_t following = pool->end / OMPI_BLOCK_SIZE - pool->first_block;
    return following <= pool->uses / USES_PER_WIDENING ? following : 0;
}

bool ompi_pool_open_block(ompi_pool_t *pool)
{
    const ompi_block_count_t *counts = &ompi_segment.desks[ompi_segment.rank].blocks[pool->first_block];
    const uint32_t start = first_to_try(pool);
    for (uint32_t step = 0; step < pool->blocks; step++) {
        const uint32_t block = (start + step) % pool->blocks;
        /* Acquire, for ompi_pool_release. */
        if (atomic_load_explicit(&counts[block].released, memory_order_acquire) == pool->issued[block]) {
            pool->next = (pool->first_block + block) * OMPI_BLOCK_SIZE;
            pool->end = pool->next + OMPI_BLOCK_SIZE;
            pool->uses += pool->uses < pool->blocks * USES_PER_WIDENING;
            __builtin_prefetch(&counts[(block + 1) % pool->blocks]);
            return true;
        }
    }
    return false;
}
