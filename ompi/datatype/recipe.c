#include "ompi/datatype/recipe.h"

#include <stdlib.h>

#include "ompi/datatype/block_size.h"
#include "ompi/datatype/create.h"
#include "ompi/object/memory.h"

static size_t memory_size(int64_t number_count, int64_t type_count)
{
    return sizeof(ompi_datatype_t) + (size_t)(number_count + type_count) * sizeof(int64_t);
}

static void destroy(ompi_object_t *object)
{
    ompi_datatype_t *type = OPAL_CONTAINER_OF(object, ompi_datatype_t, object);
    if (type->combiner != MPI_COMBINER_DUP && type->layout != NULL) {
        ompi_memory_give((void *)type->layout, (size_t)type->layout->bytes);
    }
    for (int64_t i = 0; i < type->type_count; i++) {
        ompi_object_release(OMPI_OBJECT(type->types[i]));
    }
    ompi_memory_give(type, memory_size(type->number_count, type->type_count));
}

const ompi_object_class_t ompi_datatype_class = {OMPI_KIND_DATATYPE, destroy};

/* The new type starts as a copy of `model`, unless that is NULL. */
OPAL_INLINE ompi_datatype_t *allocate(const ompi_datatype_t *model, int combiner, bool large, int64_t number_count,
                                      int64_t type_count)
{
    ompi_datatype_t *type = ompi_memory_take(memory_size(number_count, type_count));
    if (type == NULL) {
        ompi_error_record(MPI_ERR_NO_MEM, "no memory for a datatype of %" PRId64 " numbers", number_count);
        return NULL;
    }
    if (model != NULL) {
        *type = *model;
    } else {
        type->committed = false;
        type->layout = NULL;
    }
    type->predefined = false;
    type->commit = 0;
    type->combiner = combiner;
    type->large = large;
    type->number_count = number_count;
    type->type_count = type_count;
    type->numbers = (int64_t *)(type + 1);
    type->types = (ompi_datatype_t **)(type->numbers + number_count);
    return type;
}

ompi_datatype_t *ompi_recipe_start(int combiner, bool large, int64_t number_count, int64_t type_count)
{
    return allocate(NULL, combiner, large, number_count, type_count);
}

/* Gives a type whose measuring ended in `err` its handle and its references, or frees it. */
OPAL_INLINE int adopt(int err, ompi_datatype_t *type, ompi_datatype_t **type_out)
{
    err = err ? err : ompi_object_init(&type->object, &ompi_datatype_class);
    if (err != MPI_SUCCESS) {
        free(type);
        return err;
    }
    for (int64_t i = 0; i < type->type_count; i++) {
        ompi_object_retain(OMPI_OBJECT(type->types[i]));
    }
    *type_out = type;
    return MPI_SUCCESS;
}

int ompi_recipe_finish(ompi_datatype_t *type, ompi_datatype_t **type_out)
{
    return adopt(ompi_recipe_measure(type), type, type_out);
}

int ompi_datatype_clone(ompi_datatype_t *old, ompi_datatype_t **type_out)
{
    ompi_datatype_t *type = allocate(old, MPI_COMBINER_DUP, false, 0, 1);
    if (type == NULL) {
        return MPI_ERR_NO_MEM;
    }
    type->types[0] = old;
    return adopt(ompi_recipe_nest(type, old->depth), type, type_out);
}

/* Every distribution is a cyclic one, with the right length of block. */
static int64_t darray_block_length(int64_t size, int64_t distribution, int64_t argument, int64_t processes)
{
    if (distribution == MPI_DISTRIBUTE_NONE) {
        return size;
    }
    if (argument != MPI_DISTRIBUTE_DFLT_DARG) {
        return ompi_block_size_of(argument);
    }
    return distribution == MPI_DISTRIBUTE_BLOCK ? size / processes + (size % processes != 0) : 1;
}

ompi_axis_t ompi_recipe_darray_axis(const ompi_datatype_t *type, int64_t index, int64_t step, bool *overflow)
{
    const int64_t dimensions = type->numbers[2];
    const int64_t dimension = ompi_recipe_dimension(type, dimensions, index);
    const int64_t *column = &type->numbers[3 + dimension];
    const int64_t *grid = &type->numbers[3 + 3 * dimensions];
    const int64_t size = column[0];
    const int64_t length = darray_block_length(size, column[dimensions], column[2 * dimensions], grid[dimension]);

    /* The grid of processes is in row-major order, whatever the order of the array. */
    int64_t rank = type->numbers[1];
    for (int64_t later = dimension + 1; later < dimensions && rank > 0; later++) {
        rank /= grid[later];
    }
    const int64_t start = ompi_checked_product(rank % grid[dimension], length, overflow);
    const int64_t cycle = ompi_checked_product(grid[dimension], length, overflow);

    ompi_axis_t axis = {.length = length, .extent = ompi_checked_product(size, step, overflow)};
    if (start < size && !*overflow) {
        const int64_t last_block = (size - start - 1) / cycle;
        const int64_t last_length = size - start - last_block * cycle;
        axis.start = start * step;
        axis.count = last_block + (last_length >= length);
        axis.stride = last_block > 0 ? cycle * step : 0;
        axis.tail = last_length < length ? last_length : 0;
    }
    return axis;
}
