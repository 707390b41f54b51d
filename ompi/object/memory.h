/* The memory of small objects. malloc and free would be a third of their cost, so a few blocks of each size are kept.
 *
 * The library's lock guards them. A block comes from malloc, and may also be given to free. */
#ifndef OMPI_OBJECT_MEMORY_H
#define OMPI_OBJECT_MEMORY_H

#include <stdlib.h>

#include "opal/sys/memcheck.h"

enum { OMPI_MEMORY_GRAIN = 64, OMPI_MEMORY_SIZES = 8, OMPI_MEMORY_KEPT_OF_A_SIZE = 15 };

typedef struct ompi_kept_blocks {
    size_t count;
    void *blocks[OMPI_MEMORY_KEPT_OF_A_SIZE];
} ompi_kept_blocks_t;

extern OPAL_HIDDEN ompi_kept_blocks_t ompi_kept_blocks[OMPI_MEMORY_SIZES];

/* Where blocks of this size are kept, or NULL. */
OPAL_INLINE ompi_kept_blocks_t *ompi_memory_shelf(size_t size)
{
#if defined(__SANITIZE_ADDRESS__)
    const size_t longest = 0;
#else
    const size_t longest = (size_t)OMPI_MEMORY_SIZES * OMPI_MEMORY_GRAIN;
#endif
    return size != 0 && size <= longest ? &ompi_kept_blocks[(size - 1) / OMPI_MEMORY_GRAIN] : NULL;
}

/* Returns NULL if there is no memory. */
OPAL_INLINE void *ompi_memory_take(size_t size)
{
    ompi_kept_blocks_t *shelf = ompi_memory_shelf(size);
    if (shelf == NULL) {
        return malloc(size + (size == 0));
    }
    return OPAL_LIKELY(shelf->count != 0) ? shelf->blocks[--shelf->count]
                                          : malloc(OPAL_ROUND_UP(size, OMPI_MEMORY_GRAIN));
}

/* `size` is what the block was taken with. */
OPAL_INLINE void ompi_memory_give(void *block, size_t size)
{
    ompi_kept_blocks_t *shelf = ompi_memory_shelf(size);
    if (shelf != NULL && OPAL_LIKELY(shelf->count < OMPI_MEMORY_KEPT_OF_A_SIZE && !opal_memcheck_is_on)) {
        shelf->blocks[shelf->count++] = block;
    } else {
        free(block);
    }
}

#endif
