/* Packing, unpacking and copying: the cursor's steps, handed to kernels. */
#include "ompi/datatype/data.h"

#include <string.h>

#include "ompi/datatype/kernels.h"
#include "ompi/datatype/vector.h"

OPAL_INLINE void copy_step(bool packing, const ompi_step_t *step, char *memory, char *packed)
{
#if defined(__x86_64__)
    if (ompi_vector_has_windows() && (packing ? ompi_windows_pack : ompi_windows_unpack)(step, memory, packed)) {
        return;
    }
#endif
    (packing ? ompi_blocks_pack : ompi_blocks_unpack)(step, memory, packed);
}

void ompi_run_pack(const ompi_run_t *run, char *memory, char *packed)
{
    copy_step(true, &(ompi_step_t){*run, .rows = 1}, memory, packed);
}

void ompi_run_unpack(const ompi_run_t *run, char *memory, char *packed)
{
    copy_step(false, &(ompi_step_t){*run, .rows = 1}, memory, packed);
}

OPAL_INLINE void copy_stream(bool packing, const ompi_layout_t *layout, const void *base, int64_t position,
                             char *packed, size_t length)
{
    ompi_cursor_t cursor;
    ompi_cursor_seek(&cursor, layout, position);
    for (int64_t done = 0; done < (int64_t)length; done = cursor.position - position) {
        ompi_step_t step;
        ompi_cursor_step(&cursor, (int64_t)length - done, &step);
        copy_step(packing, &step, ompi_address_add(base, step.run.displacement), packed + done);
    }
}

static OPAL_NOINLINE void pack_stream(const ompi_layout_t *layout, const void *base, int64_t position, void *to,
                                      size_t length)
{
    copy_stream(true, layout, base, position, to, length);
}

static OPAL_NOINLINE void unpack_stream(const ompi_layout_t *layout, void *base, int64_t position, const void *from,
                                        size_t length)
{
    copy_stream(false, layout, base, position, (char *)from, length);
}

/* The list that the bytes are one copy of, if it is so short that a cursor would cost more than the copy; else NULL. */
OPAL_INLINE const ompi_node_t *as_short_list(const ompi_layout_t *layout, int64_t position, size_t length)
{
    enum { MOST_BLOCKS = 16 };
    const ompi_node_t *node = ompi_node_at(layout, layout->root.node);
    return position == 0 && (int64_t)length == layout->root.size && layout->root.node != 0 && node->is_list &&
                   node->count <= MOST_BLOCKS
               ? node
               : NULL;
}

void ompi_layout_pack(const ompi_layout_t *layout, const void *base, int64_t position, void *to, size_t length)
{
    const ompi_node_t *list = as_short_list(layout, position, length);
    if (list != NULL) {
        ompi_blocks_pack_list(list, ompi_address_add(base, layout->root.displacement), to);
    } else {
        pack_stream(layout, base, position, to, length);
    }
}

void ompi_layout_unpack(const ompi_layout_t *layout, void *base, int64_t position, const void *from, size_t length)
{
    const ompi_node_t *list = as_short_list(layout, position, length);
    if (list != NULL) {
        ompi_blocks_unpack_list(list, ompi_address_add(base, layout->root.displacement), (char *)from);
    } else {
        unpack_stream(layout, base, position, from, length);
    }
}

void ompi_data_pack(const ompi_data_t *data, int64_t offset, void *to, size_t length)
{
    if (!ompi_data_is_contiguous(data)) {
        ompi_layout_pack(data->type->layout, data->base, offset, to, length);
    } else if (length > 0) {
        memcpy(to, ompi_data_start(data) + offset, length);
    }
}

void ompi_data_unpack(const ompi_data_t *data, int64_t offset, const void *from, size_t length)
{
    if (!ompi_data_is_contiguous(data)) {
        ompi_layout_unpack(data->type->layout, data->base, offset, from, length);
    } else if (length > 0) {
        memcpy(ompi_data_start(data) + offset, from, length);
    }
}

/* The strided run that `bytes` bytes from the start of the data are, if they are one. */
static bool is_one_run(const ompi_data_t *data, int64_t bytes, ompi_run_t *run)
{
    ompi_cursor_t cursor;
    ompi_cursor_seek(&cursor, data->type->layout, 0);
    *run = ompi_cursor_next(&cursor, bytes);
    return cursor.position == bytes;
}

static OPAL_NOINLINE void copy_through_stage(const ompi_data_t *to, const ompi_data_t *from, int64_t bytes)
{
    _Alignas(OMPI_WINDOW) char stage[OMPI_DATA_STAGE];
    for (int64_t done = 0; done < bytes; done += OMPI_DATA_STAGE) {
        const size_t length = (size_t)OPAL_MIN(bytes - done, OMPI_DATA_STAGE);
        ompi_layout_pack(from->type->layout, from->base, done, stage, length);
        ompi_layout_unpack(to->type->layout, to->base, done, stage, length);
    }
}

void ompi_data_copy(const ompi_data_t *to, const ompi_data_t *from)
{
    const int64_t bytes = OPAL_MIN(to->bytes, from->bytes);
    ompi_run_t to_run;
    ompi_run_t from_run;
    if (bytes == 0) {
        return;
    }
    if (ompi_data_is_contiguous(to)) {
        ompi_data_pack(from, 0, ompi_data_start(to), (size_t)bytes);
    } else if (ompi_data_is_contiguous(from)) {
        ompi_data_unpack(to, 0, ompi_data_start(from), (size_t)bytes);
    } else if (is_one_run(to, bytes, &to_run) && is_one_run(from, bytes, &from_run) &&
               to_run.length == from_run.length) {
        ompi_blocks_copy(&to_run, ompi_address_add(to->base, to_run.displacement), from_run.stride,
                         ompi_address_add(from->base, from_run.displacement));
    } else {
        copy_through_stage(to, from, bytes);
    }
}
