/* A buffer that holds one block of typed data for each peer. */
#ifndef OMPI_COLL_BLOCKS_H
#define OMPI_COLL_BLOCKS_H

#include "ompi/datatype/data.h"

/* Blocks are even (they follow each other, and `first` is block 0) unless `counts` is given. Then `first` holds only
 * the base and the type, and displacements are in extents of that type, or in bytes if each block has its own type.
 *
 * A buffer that is MPI_IN_PLACE has that base and nothing else; one that this rank does not use is all zero. */
typedef struct ompi_blocks {
    ompi_data_t first;
    ompi_integers_t counts;
    ompi_integers_t displacements;
    ompi_datatype_t *const *types;
} ompi_blocks_t;

static inline bool ompi_blocks_are_even(const ompi_blocks_t *blocks)
{
    return blocks->counts.values == NULL;
}

static inline bool ompi_data_is_in_place(const ompi_data_t *data)
{
    return data->base == MPI_IN_PLACE;
}

/* `count` even blocks from `first` on, as one. */
static inline ompi_data_t ompi_blocks_span(const ompi_blocks_t *blocks, int first, int count)
{
    const ompi_data_t *each = &blocks->first;
    return (ompi_data_t){ompi_address_add(each->base, first * each->count * each->type->extent), count * each->count,
                         each->type, count * each->bytes};
}

OPAL_INLINE ompi_data_t ompi_blocks_at(const ompi_blocks_t *blocks, int index)
{
    if (ompi_blocks_are_even(blocks)) {
        return ompi_blocks_span(blocks, index, 1);
    }
    const int64_t count = ompi_integers_at(blocks->counts, index);
    if (count == 0) {
        return ompi_data_of_bytes(NULL, 0);
    }
    ompi_datatype_t *type = blocks->types != NULL ? blocks->types[index] : blocks->first.type;
    const int64_t unit = blocks->types != NULL ? 1 : type->extent;
    return ompi_data_of(ompi_address_add(blocks->first.base, ompi_integers_at(blocks->displacements, index) * unit),
                        count, type);
}

typedef struct ompi_sizes {
    int64_t total;
    int64_t largest;
    int64_t smallest;
} ompi_sizes_t;

static inline ompi_sizes_t ompi_blocks_measure(const ompi_blocks_t *blocks, int count)
{
    if (ompi_blocks_are_even(blocks)) {
        return (ompi_sizes_t){count * blocks->first.bytes, blocks->first.bytes, blocks->first.bytes};
    }
    ompi_sizes_t sizes = {0, 0, INT64_MAX};
    for (int i = 0; i < count; i++) {
        const int64_t bytes = ompi_blocks_at(blocks, i).bytes;
        sizes = (ompi_sizes_t){sizes.total + bytes, OPAL_MAX(sizes.largest, bytes), OPAL_MIN(sizes.smallest, bytes)};
    }
    return sizes;
}

/* A part of a stream of bytes. */
typedef struct ompi_range {
    int64_t at;
    int64_t length;
} ompi_range_t;

/* The at most `limit` bytes from `at` on that lie within a stream of `total`. */
static inline ompi_range_t ompi_range_within(int64_t total, int64_t at, int64_t limit)
{
    return at < total ? (ompi_range_t){at, OPAL_MIN(limit, total - at)} : (ompi_range_t){total, 0};
}

/* The length of a slice, when `total` bytes are cut into at most `parts` slices of whole `unit`s. */
static inline int64_t ompi_slice_length(int64_t total, int parts, int64_t unit)
{
    return OPAL_ROUND_UP((total + parts - 1) / parts, unit);
}

#endif
