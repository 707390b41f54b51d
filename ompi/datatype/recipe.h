/* Recipes: the arguments that a type was constructed from, which is all that it holds until it is committed.
 *
 * `numbers` are the constructor's numeric arguments, in the order of its parameters. Whatever the constructor, a
 * recipe reads either as a list of members, or as axes along which one type is repeated. */
#ifndef OMPI_DATATYPE_RECIPE_H
#define OMPI_DATATYPE_RECIPE_H

#include "ompi/datatype/datatype.h"

extern OPAL_HIDDEN const ompi_object_class_t ompi_datatype_class;

/* Returns a type with room for its recipe, or NULL, having recorded an MPI_ERR_NO_MEM. */
ompi_datatype_t *ompi_recipe_start(int combiner, bool large, int64_t number_count, int64_t type_count);

/* Turns a filled-in recipe into a type, or frees it. */
OPAL_MUST_CHECK int ompi_recipe_finish(ompi_datatype_t *type, ompi_datatype_t **type_out);

/* Works out the sizes, bounds and flags of a type from its recipe. */
OPAL_MUST_CHECK int ompi_recipe_measure(ompi_datatype_t *type);

/* Sets the depth of a type from that of its deepest part. */
static inline int ompi_recipe_nest(ompi_datatype_t *type, uint16_t deepest)
{
    if (deepest >= OMPI_DATATYPE_MAX_DEPTH) {
        return ompi_error(MPI_ERR_TYPE, "datatypes cannot be nested more than %d deep", OMPI_DATATYPE_MAX_DEPTH);
    }
    type->depth = deepest + 1;
    return MPI_SUCCESS;
}

/* Arithmetic that sets `*overflow` and otherwise leaves it alone. */
static inline int64_t ompi_checked_product(int64_t a, int64_t b, bool *overflow)
{
    int64_t product;
    if (OPAL_UNLIKELY(__builtin_mul_overflow(a, b, &product))) {
        *overflow = true;
    }
    return product;
}

static inline int64_t ompi_checked_sum(int64_t a, int64_t b, bool *overflow)
{
    int64_t sum;
    if (OPAL_UNLIKELY(__builtin_add_overflow(a, b, &sum))) {
        *overflow = true;
    }
    return sum;
}

static inline int64_t ompi_checked_difference(int64_t a, int64_t b, bool *overflow)
{
    int64_t difference;
    if (OPAL_UNLIKELY(__builtin_sub_overflow(a, b, &difference))) {
        *overflow = true;
    }
    return difference;
}

/* `length` items of `type`, one extent apart, from a displacement in bytes. */
typedef struct ompi_member {
    int64_t displacement;
    int64_t length;
    ompi_datatype_t *type;
} ompi_member_t;

/* The number of members, or -1 for a recipe of axes. */
static inline int64_t ompi_recipe_members(const ompi_datatype_t *type)
{
    switch (type->combiner) {
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
        return type->numbers[0];
    case MPI_COMBINER_NAMED:
        return type->type_count;
    default:
        return -1;
    }
}

/* The arrays of a derived type's members. */
typedef struct ompi_indices {
    const int64_t *lengths;
    int64_t length_step; /* 0 if one length stands for all */
    const int64_t *displacements;
    int64_t unit; /* of those, in bytes */
} ompi_indices_t;

OPAL_INLINE ompi_indices_t ompi_recipe_indices(const ompi_datatype_t *type)
{
    const int combiner = type->combiner;
    const bool one_length = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const bool in_items = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
    return (ompi_indices_t){&type->numbers[1], !one_length, &type->numbers[type->number_count - type->numbers[0]],
                            in_items ? type->types[0]->extent : 1};
}

OPAL_INLINE ompi_member_t ompi_recipe_member(const ompi_datatype_t *type, int64_t index, bool *overflow)
{
    ompi_datatype_t *part = type->types[type->type_count > 1 ? index : 0];
    if (type->combiner == MPI_COMBINER_NAMED) {
        /* The index of a pair follows the value, as in a C struct. */
        return (ompi_member_t){index * OPAL_ROUND_UP(type->types[0]->size, part->alignment), 1, part};
    }
    const ompi_indices_t indices = ompi_recipe_indices(type);
    const int64_t length = indices.lengths[index * indices.length_step];
    const int64_t displacement = length > 0 ? indices.displacements[index] : 0;
    return (ompi_member_t){ompi_checked_product(displacement, indices.unit, overflow), length, part};
}

/* From `start` on, `count` blocks of `length` items lie `stride` apart; one of `tail` items takes the next place.
 * An item is what the axes before this one give. Distances are in bytes. */
typedef struct ompi_axis {
    int64_t start;
    int64_t count;
    int64_t length;
    int64_t stride;
    int64_t tail;
    int64_t extent; /* of the whole axis of an array */
} ompi_axis_t;

static inline int64_t ompi_recipe_axes(const ompi_datatype_t *type)
{
    switch (type->combiner) {
    case MPI_COMBINER_CONTIGUOUS:
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        return 1;
    case MPI_COMBINER_SUBARRAY:
        return type->numbers[0];
    case MPI_COMBINER_DARRAY:
        return type->numbers[2];
    default:
        return 0;
    }
}

/* The dimension of an array that an axis runs along. */
static inline int64_t ompi_recipe_dimension(const ompi_datatype_t *type, int64_t dimensions, int64_t index)
{
    return type->numbers[type->number_count - 1] == MPI_ORDER_C ? dimensions - 1 - index : index;
}

OPAL_INLINE ompi_axis_t ompi_recipe_subarray_axis(const ompi_datatype_t *type, int64_t index, int64_t step,
                                                  bool *overflow)
{
    const int64_t dimensions = type->numbers[0];
    const int64_t *column = &type->numbers[1 + ompi_recipe_dimension(type, dimensions, index)];
    return (ompi_axis_t){.start = ompi_checked_product(column[2 * dimensions], step, overflow),
                         .count = 1,
                         .length = column[dimensions],
                         .extent = ompi_checked_product(column[0], step, overflow)};
}

ompi_axis_t ompi_recipe_darray_axis(const ompi_datatype_t *type, int64_t index, int64_t step, bool *overflow);

/* Axes count from the innermost. `step` is the distance between items: at first the extent of the repeated type, then
 * that of the axis before. */
OPAL_INLINE ompi_axis_t ompi_recipe_axis(const ompi_datatype_t *type, int64_t index, int64_t step, bool *overflow)
{
    const int64_t *numbers = type->numbers;
    switch (type->combiner) {
    case MPI_COMBINER_CONTIGUOUS:
        return (ompi_axis_t){.count = 1, .length = numbers[0]};
    case MPI_COMBINER_VECTOR:
        return (ompi_axis_t){.count = numbers[0],
                             .length = numbers[1],
                             .stride = numbers[0] > 1 ? ompi_checked_product(numbers[2], step, overflow) : 0};
    case MPI_COMBINER_HVECTOR:
        return (ompi_axis_t){.count = numbers[0], .length = numbers[1], .stride = numbers[2]};
    case MPI_COMBINER_SUBARRAY:
        return ompi_recipe_subarray_axis(type, index, step, overflow);
    default: {
        /* With a flag of its own, so that the caller's can stay in a register. */
        bool too_large = false;
        const ompi_axis_t axis = ompi_recipe_darray_axis(type, index, step, &too_large);
        *overflow |= too_large;
        return axis;
    }
    }
}

#endif
