/* Typed data in memory, seen as the stream of bytes that packing it gives. */
#ifndef OMPI_DATATYPE_DATA_H
#define OMPI_DATATYPE_DATA_H

#include "ompi/datatype/datatype.h"

/* The size of a buffer on the stack for data on its way between two layouts: it stays in the first-level cache. */
enum { OMPI_DATA_STAGE = 8192 };

/* It does not hold a reference to its type. */
typedef struct ompi_data {
    void *base;
    int64_t count;
    ompi_datatype_t *type;
    int64_t bytes; /* count * type->size */
} ompi_data_t;

/* A copy for a call that is not inlined. Only then does a binding's own struct have to exist in memory. */
#define OMPI_DATA_COPY(data) (&(ompi_data_t){(data)->base, (data)->count, (data)->type, (data)->bytes})

static inline ompi_data_t ompi_data_of(const void *base, int64_t count, ompi_datatype_t *type)
{
    return (ompi_data_t){(void *)base, count, type, count * type->size};
}

static inline ompi_data_t ompi_data_of_bytes(const void *base, int64_t bytes)
{
    return (ompi_data_t){(void *)base, bytes, ompi_datatype_predefined(MPI_BYTE), bytes};
}

static inline bool ompi_data_is_contiguous(const ompi_data_t *data)
{
    return OPAL_LIKELY(data->type->dense) || (data->count <= 1 && data->type->contiguous);
}

/* `base` moved by `offset` bytes. Done in integers, because `base` may be MPI_BOTTOM. */
static inline char *ompi_address_add(const void *base, int64_t offset)
{
    return (char *)((uintptr_t)base + (uintptr_t)offset); /* NOLINT(performance-no-int-to-ptr) */
}

/* The first byte of contiguous data. */
static inline char *ompi_data_start(const ompi_data_t *data)
{
    return ompi_address_add(data->base, data->type->true_lower_bound);
}

/* Copy `length` bytes of the stream, from `offset` on. Both may fall inside an element. They cannot fail. */
void ompi_data_pack(const ompi_data_t *data, int64_t offset, void *to, size_t length);
void ompi_data_unpack(const ompi_data_t *data, int64_t offset, const void *from, size_t length);

/* Copies the shorter of the two streams, whatever their layouts. */
void ompi_data_copy(const ompi_data_t *to, const ompi_data_t *from);

#endif
