#include "ompi/io/view.h"

#include <string.h>

#include "ompi/datatype/create.h"
#include "ompi/datatype/cursor.h"
#include "ompi/io/file.h"

/* ---- Geometry ---- */

/* The offset after the last byte that tile number `index` can touch, or INT64_MAX if that is out of range. */
static int64_t end_of_tile(const ompi_view_t *view, int64_t index)
{
    const ompi_datatype_t *tile = view->tile;
    int64_t end = 0;
    const bool overflows = __builtin_mul_overflow(index, tile->extent, &end) ||
                           __builtin_add_overflow(end, view->displacement, &end) ||
                           __builtin_add_overflow(end, tile->true_lower_bound + tile->true_extent, &end);
    return overflows ? INT64_MAX : end;
}

static int64_t offset_of(const ompi_view_t *view, int64_t position)
{
    const ompi_datatype_t *tile = view->tile;
    return view->displacement +
           (tile->dense ? tile->true_lower_bound + position : ompi_layout_displacement(tile->layout, position));
}

int ompi_view_locate(const ompi_view_t *view, int64_t offset, int64_t length, ompi_region_t *region)
{
    const ompi_datatype_t *tile = view->tile;
    if (offset < 0) {
        return ompi_error(MPI_ERR_ARG, "offset is %" PRId64 ", but must be at least 0", offset);
    }
    if (length == 0) {
        *region = (ompi_region_t){.ascending = true};
        return MPI_SUCCESS;
    }
    if (tile->size == 0) {
        return ompi_error(MPI_ERR_IO, "the view's filetype is empty, so it has no room for %" PRId64 " bytes", length);
    }
    int64_t position = 0;
    int64_t last = 0;
    if (__builtin_mul_overflow(offset, view->etype_size, &position) ||
        __builtin_add_overflow(position, length - 1, &last) || last >= OMPI_STORAGE_LIMIT ||
        end_of_tile(view, last / tile->size) > OMPI_STORAGE_LIMIT) {
        return ompi_error(MPI_ERR_ARG, "%" PRId64 " bytes at offset %" PRId64 " of the view reach beyond 2^62", length,
                          offset);
    }
    if (tile->extent < 0 && last >= tile->size) {
        return ompi_error(MPI_ERR_IO, "the view's filetype cannot repeat: its extent is %" PRId64, tile->extent);
    }
    const bool one_tile = position / tile->size == last / tile->size;
    *region = (ompi_region_t){
        .position = position,
        .length = length,
        .start = offset_of(view, position),
        .end = offset_of(view, last) + 1,
        .ascending = tile->ascending && (one_tile || tile->extent >= tile->true_extent),
    };
    const bool one_run = region->ascending && region->end - region->start == length;
    region->run_size = one_run ? length : OPAL_MIN(length, tile->size / OPAL_MAX(tile->layout->blocks, 1));
    return MPI_SUCCESS;
}

int64_t ompi_view_end(const ompi_view_t *view, int64_t size)
{
    const ompi_datatype_t *tile = view->tile;
    const int64_t displacement = size - view->displacement;
    if (tile->size == 0 || displacement <= 0) {
        return 0;
    }
    const int64_t tiles = tile->extent > 0 ? displacement / tile->extent + 1 : 1;
    const int64_t bound = OPAL_MIN(tiles, OMPI_STORAGE_LIMIT / tile->size) * tile->size;
    return (ompi_layout_find(tile->layout, displacement, 0, bound) + view->etype_size - 1) / view->etype_size;
}

int ompi_file_get_byte_offset(const ompi_file_t *file, int64_t offset, int64_t *byte_offset)
{
    /* An empty view has no bytes, and the only offset in it is its start. */
    ompi_region_t region = {.start = file->view.displacement};
    const bool is_start = offset == 0 && file->view.tile->size == 0;
    const int err = is_start ? MPI_SUCCESS : ompi_view_locate(&file->view, offset, 1, &region);
    if (err == MPI_SUCCESS) {
        *byte_offset = region.start;
    }
    return err;
}

/* ---- Setting ---- */

static ompi_datatype_t *retained(ompi_datatype_t *type)
{
    ompi_object_retain(OMPI_OBJECT(type));
    return type;
}

ompi_view_t ompi_view_default(void)
{
    ompi_datatype_t *byte = ompi_datatype_predefined(MPI_BYTE);
    return (ompi_view_t){0, retained(byte), retained(byte), ompi_datarep_native(), retained(byte), 1, 0};
}

void ompi_view_release(const ompi_view_t *view)
{
    ompi_object_release(OMPI_OBJECT(view->etype));
    ompi_object_release(OMPI_OBJECT(view->filetype));
    ompi_object_release(OMPI_OBJECT(view->tile));
}

/* Blocks that overlap make their elements go backwards, so only where the blocks start is compared. */
static bool has_blocks_in_order(const ompi_datatype_t *type)
{
    ompi_cursor_t cursor;
    ompi_cursor_seek(&cursor, type->layout, 0);
    for (int64_t previous = 0; cursor.position < type->size;) {
        const ompi_run_t run = ompi_cursor_next(&cursor, type->size - cursor.position);
        if (run.displacement < previous || (run.count > 1 && run.stride < 0)) {
            return false;
        }
        previous = run.displacement + (run.count - 1) * run.stride;
    }
    return true;
}

/* The class is MPI_ERR_IO because programs written for ROMIO expect it. */
static int check_shape(const ompi_file_t *file, const ompi_datatype_t *type, const char *name)
{
    if (type->size == 0) {
        return MPI_SUCCESS;
    }
    if (type->true_lower_bound < 0) {
        return ompi_error(MPI_ERR_IO, "%s has the negative displacement %" PRId64, name, type->true_lower_bound);
    }
    if (!type->monotonic && !has_blocks_in_order(type)) {
        return ompi_error(MPI_ERR_IO, "the displacements of %s decrease; a view needs them in order", name);
    }
    if (!type->ascending && !(file->mode & MPI_MODE_RDONLY)) {
        return ompi_error(MPI_ERR_IO, "%s names a byte twice, which needs a file opened with MPI_MODE_RDONLY", name);
    }
    return MPI_SUCCESS;
}

static int check_displacement(const ompi_file_t *file, int64_t displacement)
{
    if ((file->mode & MPI_MODE_SEQUENTIAL) && displacement != MPI_DISPLACEMENT_CURRENT) {
        return ompi_error(MPI_ERR_ARG, "disp is %" PRId64 ", but MPI_MODE_SEQUENTIAL needs MPI_DISPLACEMENT_CURRENT",
                          displacement);
    }
    if (!(file->mode & MPI_MODE_SEQUENTIAL) && (displacement < 0 || displacement >= OMPI_STORAGE_LIMIT)) {
        return ompi_error(MPI_ERR_ARG, "disp is %" PRId64 ", but must be at least 0 and below 2^62", displacement);
    }
    return MPI_SUCCESS;
}

/* Completes a view that has its displacement and the user's types. */
static int build(const ompi_file_t *file, const char *datarep, ompi_view_t *view)
{
    ompi_datatype_t *etype = NULL;
    int err = check_displacement(file, view->displacement);
    err = err ? err : ompi_datarep_find(datarep, &view->datarep);
    err = err ? err : ompi_datarep_place(view->datarep, view->etype, &etype);
    err = err ? err : ompi_datarep_place(view->datarep, view->filetype, &view->tile);
    err = err ? err : check_shape(file, etype, "etype");
    err = err ? err : check_shape(file, view->tile, "filetype");
    view->etype_size = etype != NULL ? etype->size : 0;
    ompi_object_release(OMPI_OBJECT(etype));
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (view->etype_size == 0 ? view->tile->size != 0 : view->tile->size % view->etype_size != 0) {
        return ompi_error(MPI_ERR_TYPE, "filetype has %" PRId64 " bytes, which is no multiple of etype's %" PRId64,
                          view->tile->size, view->etype_size);
    }
    /* Nothing can be accessed through an empty etype, but offsets are divided by its size. */
    view->etype_size = OPAL_MAX(view->etype_size, 1);
    return MPI_SUCCESS;
}

/* Collective: agrees on `err`, and starts the shared pointer afresh if any rank has moved it. */
static int agree_on_view(ompi_file_t *file, int err, ompi_view_t *view)
{
    ompi_io_team_t *team = &file->team;
    const ompi_io_note_t note = {.error = err, .flags = file->shared_pointer_moved};
    err = ompi_io_team_gather(team, &note);
    if (err != MPI_SUCCESS) {
        return err;
    }
    bool moved = false;
    for (int rank = 0; rank < team->size; rank++) {
        moved |= team->notes[rank].flags != 0;
    }
    if (file->mode & MPI_MODE_SEQUENTIAL) {
        err = ompi_file_get_byte_offset(file, ompi_ledger_advance(&file->ledger, 0), &view->displacement);
        err = ompi_io_team_agree(team, err);
    }
    return err != MPI_SUCCESS || !moved ? err : ompi_file_place_shared_pointer(file, MPI_SUCCESS, 0);
}

int ompi_file_set_view(ompi_file_t *file, int64_t displacement, ompi_datatype_t *etype, ompi_datatype_t *filetype,
                       const char *datarep, const ompi_info_t *info)
{
    ompi_view_t view = {.displacement = displacement, .etype = retained(etype), .filetype = retained(filetype)};
    ompi_file_settle(file);
    const int err = agree_on_view(file, build(file, datarep, &view), &view);
    if (err != MPI_SUCCESS) {
        ompi_view_release(&view);
        return err;
    }
    const ompi_view_t old = file->view;
    file->view = view;
    file->view.serial = old.serial + 1;
    file->pointer = 0;
    file->shared_pointer_moved = false;
    ompi_io_hints_update(file, info);
    ompi_view_release(&old);
    return MPI_SUCCESS;
}

/* ---- Inquiry ---- */

/* Users free what they get unless it is predefined, and their own handle may be gone or carry attributes. */
static int copy_for_user(ompi_datatype_t *type, ompi_datatype_t **copy_out)
{
    if (type->predefined) {
        *copy_out = retained(type);
        return MPI_SUCCESS;
    }
    return ompi_datatype_clone(type, copy_out);
}

int ompi_file_get_view(const ompi_file_t *file, int64_t *displacement, ompi_datatype_t **etype_out,
                       ompi_datatype_t **filetype_out, char *datarep)
{
    ompi_datatype_t *etype = NULL;
    int err = copy_for_user(file->view.etype, &etype);
    err = err ? err : copy_for_user(file->view.filetype, filetype_out);
    if (err != MPI_SUCCESS) {
        ompi_object_release(OMPI_OBJECT(etype));
        return err;
    }
    *etype_out = etype;
    *displacement = file->view.displacement;
    memcpy(datarep, file->view.datarep->name, strlen(file->view.datarep->name) + 1);
    return MPI_SUCCESS;
}

int ompi_file_get_type_extent(const ompi_file_t *file, ompi_datatype_t *type, int64_t *extent)
{
    ompi_datatype_t *placed = NULL;
    const int err = ompi_datarep_place(file->view.datarep, type, &placed);
    if (err == MPI_SUCCESS) {
        *extent = placed->extent;
        ompi_object_release(OMPI_OBJECT(placed));
    }
    return err;
}
