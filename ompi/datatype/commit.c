/* Commit: from a recipe to a layout, in time and memory proportional to the recipe. */
#include "ompi/datatype/builder.h"
#include "ompi/datatype/recipe.h"

static uint64_t present_commit;

static ompi_piece_t piece_of(const ompi_datatype_t *type);

/* A type that occurs several times gets its nodes once, or nested structs would grow exponentially. */
static ompi_piece_t shared_piece_of(ompi_datatype_t *type)
{
    if (type->contiguous) {
        return ompi_piece_block(type->true_lower_bound, type->size);
    }
    if (type->commit != present_commit) {
        const ompi_piece_t piece = piece_of(type);
        type->commit = present_commit;
        type->commit_note = ompi_builder_note(&piece);
    }
    return ompi_builder_recall(type->commit_note);
}

/* Adds the members from `index` to `end`, which are all of one dense type. */
OPAL_INLINE void add_dense_members(ompi_spans_t *spans, ompi_indices_t indices, const ompi_datatype_t *part,
                                   int64_t index, int64_t end)
{
    const int64_t size = part->size;
    const int64_t lower_bound = part->true_lower_bound;
    for (; index < end; index++) {
        const int64_t length = indices.lengths[index * indices.length_step] * size;
        if (length != 0) {
            ompi_spans_add(spans, indices.displacements[index] * indices.unit + lower_bound, length);
        }
    }
}

/* Adds the members from `index` on that are one block each, or have no data. Returns the index of the next. */
static OPAL_NOINLINE int64_t join_dense_members(const ompi_join_t *join, const ompi_datatype_t *type, int64_t index,
                                                int64_t members)
{
    const ompi_indices_t indices = ompi_recipe_indices(type);
    ompi_spans_t spans = ompi_join_open_spans(join, members - index);
    if (spans.next == NULL) {
        return members;
    }
    if (type->type_count == 1) {
        add_dense_members(&spans, indices, type->types[0], index, members);
        index = members;
    }
    for (; index < members && type->types[index]->dense; index++) {
        add_dense_members(&spans, indices, type->types[index], index, index + 1);
    }
    ompi_spans_close(spans);
    return index;
}

static ompi_piece_t join_members(const ompi_datatype_t *type, int64_t members)
{
    bool overflow = false; /* the constructor has ruled it out */
    const ompi_join_t join = ompi_join_start();
    for (int64_t i = 0; i < members;) {
        const ompi_member_t member = ompi_recipe_member(type, i, &overflow);
        if (member.type->dense && type->combiner != MPI_COMBINER_NAMED) {
            i = join_dense_members(&join, type, i, members);
            continue;
        }
        if (member.length > 0) {
            ompi_piece_t piece = shared_piece_of(member.type);
            ompi_piece_repeat(&piece, member.displacement, member.length, member.type->extent);
            ompi_join_add(&join, &piece);
        }
        i++;
    }
    return ompi_join_finish(&join);
}

OPAL_INLINE void repeat_blocks(ompi_piece_t *piece, const ompi_axis_t *axis, int64_t step)
{
    ompi_piece_repeat(piece, axis->start, axis->count > 0 ? axis->length : 0, step);
    if (axis->count > 1) {
        ompi_piece_repeat(piece, 0, axis->count, axis->stride);
    }
}

OPAL_INLINE void repeat_with_tail(ompi_piece_t *piece, const ompi_axis_t *axis, int64_t step)
{
    ompi_piece_t tail = *piece;
    ompi_piece_repeat(&tail, axis->start + axis->count * axis->stride, axis->tail, step);
    repeat_blocks(piece, axis, step);
    const ompi_join_t join = ompi_join_start();
    ompi_join_add(&join, piece);
    ompi_join_add(&join, &tail);
    *piece = ompi_join_finish(&join);
}

static ompi_piece_t repeat_along_axes(const ompi_datatype_t *type)
{
    bool overflow = false;
    const int64_t axes = ompi_recipe_axes(type);
    ompi_piece_t piece = shared_piece_of(type->types[0]);
    int64_t step = type->types[0]->extent;
    for (int64_t i = 0; i < axes; i++) {
        const ompi_axis_t axis = ompi_recipe_axis(type, i, step, &overflow);
        if (axis.tail > 0) {
            repeat_with_tail(&piece, &axis, step);
        } else {
            repeat_blocks(&piece, &axis, step);
        }
        step = axis.extent;
    }
    return piece;
}

static ompi_piece_t piece_of(const ompi_datatype_t *type)
{
    if (type->contiguous) {
        return ompi_piece_block(type->true_lower_bound, type->size);
    }
    const int64_t members = ompi_recipe_members(type);
    return members >= 0 ? join_members(type, members) : repeat_along_axes(type);
}

/* The type that owns the layout. Duplicates borrow it, which does not commit the original. */
static ompi_datatype_t *original_of(ompi_datatype_t *type)
{
    while (type->combiner == MPI_COMBINER_DUP) {
        type = type->types[0];
    }
    return type;
}

int ompi_datatype_commit(ompi_datatype_t *type)
{
    ompi_datatype_t *original = original_of(type);
    if (original->layout == NULL) {
        present_commit++;
        ompi_builder_start();
        ompi_piece_t item = piece_of(original);
        original->layout = ompi_builder_finish(&item, original->extent);
    }
    if (original->layout == NULL) {
        return ompi_error(MPI_ERR_NO_MEM, "no memory to commit the datatype");
    }
    type->layout = original->layout;
    type->committed = true;
    return MPI_SUCCESS;
}
