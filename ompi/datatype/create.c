#include "ompi/datatype/create.h"

#include "ompi/attribute/attribute.h"
#include "ompi/datatype/block_size.h"
#include "ompi/datatype/recipe.h"

/* A constructor's numeric argument: `count` numbers, or one. */
typedef struct {
    ompi_integers_t values;
    int64_t count;
} argument_t;

#define ONE(variable) ((argument_t){OMPI_INTEGERS(&(variable)), 1})
#define ARGUMENTS(...) (const argument_t[]){__VA_ARGS__}, sizeof((argument_t[]){__VA_ARGS__}) / sizeof(argument_t)

OPAL_INLINE int create(int combiner, bool large, const argument_t *arguments, size_t argument_count,
                       ompi_datatype_t *const *types, int64_t type_count, ompi_datatype_t **type_out)
{
    int64_t number_count = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < argument_count; i++) {
        number_count += arguments[i].count;
    }
    ompi_datatype_t *type = ompi_recipe_start(combiner, large, number_count, type_count);
    if (type == NULL) {
        return MPI_ERR_NO_MEM;
    }
    int64_t *number = type->numbers;
#pragma GCC unroll 8
    for (size_t i = 0; i < argument_count; i++) {
        ompi_integers_copy(number, arguments[i].values, arguments[i].count);
        number += arguments[i].count;
    }
    for (int64_t i = 0; i < type_count; i++) {
        type->types[i] = types[i];
    }
    return ompi_recipe_finish(type, type_out);
}

int ompi_datatype_contiguous(int64_t count, ompi_datatype_t *old, bool large, ompi_datatype_t **type_out)
{
    return create(MPI_COMBINER_CONTIGUOUS, large, ARGUMENTS(ONE(count)), &old, 1, type_out);
}

int ompi_datatype_vector(int combiner, int64_t count, int64_t length, int64_t stride, ompi_datatype_t *old, bool large,
                         ompi_datatype_t **type_out)
{
    return create(combiner, large, ARGUMENTS(ONE(count), ONE(length), ONE(stride)), &old, 1, type_out);
}

int ompi_datatype_indexed(int combiner, int64_t count, ompi_integers_t lengths, ompi_integers_t displacements,
                          ompi_datatype_t *old, bool large, ompi_datatype_t **type_out)
{
    return create(combiner, large, ARGUMENTS(ONE(count), {lengths, count}, {displacements, count}), &old, 1, type_out);
}

int ompi_datatype_indexed_block(int combiner, int64_t count, int64_t length, ompi_integers_t displacements,
                                ompi_datatype_t *old, bool large, ompi_datatype_t **type_out)
{
    return create(combiner, large, ARGUMENTS(ONE(count), ONE(length), {displacements, count}), &old, 1, type_out);
}

int ompi_datatype_struct(int64_t count, ompi_integers_t lengths, ompi_integers_t displacements,
                         ompi_datatype_t *const *types, bool large, ompi_datatype_t **type_out)
{
    return create(MPI_COMBINER_STRUCT, large, ARGUMENTS(ONE(count), {lengths, count}, {displacements, count}), types,
                  count, type_out);
}

int ompi_datatype_resized(ompi_datatype_t *old, int64_t lower_bound, int64_t extent, bool large,
                          ompi_datatype_t **type_out)
{
    return create(MPI_COMBINER_RESIZED, large, ARGUMENTS(ONE(lower_bound), ONE(extent)), &old, 1, type_out);
}

int ompi_datatype_subarray(int dimensions, ompi_integers_t sizes, ompi_integers_t subsizes, ompi_integers_t starts,
                           int order, ompi_datatype_t *old, bool large, ompi_datatype_t **type_out)
{
    for (int i = 0; i < dimensions; i++) {
        const int64_t size = ompi_integers_at(sizes, i);
        const int64_t subsize = ompi_integers_at(subsizes, i);
        const int64_t start = ompi_integers_at(starts, i);
        if (subsize < 0 || start < 0 || subsize > size || start > size - subsize) {
            return ompi_error(MPI_ERR_ARG,
                              "array_of_subsizes[%d] is %" PRId64 " and array_of_starts[%d] is %" PRId64
                              ", which does not lie within array_of_sizes[%d], %" PRId64,
                              i, subsize, i, start, i, size);
        }
    }
    return create(
        MPI_COMBINER_SUBARRAY, large,
        ARGUMENTS(ONE(dimensions), {sizes, dimensions}, {subsizes, dimensions}, {starts, dimensions}, ONE(order)), &old,
        1, type_out);
}

static int check_distribution(int index, int64_t size, int distribution, int argument, int processes)
{
    if (size < 0) {
        return ompi_error(MPI_ERR_ARG, "array_of_gsizes[%d] is %" PRId64 ", but must be at least 0", index, size);
    }
    if (processes < 1) {
        return ompi_error(MPI_ERR_ARG, "array_of_psizes[%d] is %d, but must be at least 1", index, processes);
    }
    if (distribution == MPI_DISTRIBUTE_NONE) {
        return MPI_SUCCESS;
    }
    if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC) {
        return ompi_error(MPI_ERR_ARG, "array_of_distribs[%d] is %d, not MPI_DISTRIBUTE_BLOCK, _CYCLIC or _NONE", index,
                          distribution);
    }
    const int64_t block = ompi_block_size_of(argument);
    if (block < 1) {
        return ompi_error(MPI_ERR_ARG, "array_of_dargs[%d] is %d, but must be positive or MPI_DISTRIBUTE_DFLT_DARG",
                          index, argument);
    }
    if (distribution == MPI_DISTRIBUTE_BLOCK && argument != MPI_DISTRIBUTE_DFLT_DARG && block * processes < size) {
        return ompi_error(MPI_ERR_ARG,
                          "array_of_dargs[%d] is %" PRId64 ", but %d such blocks do not cover %" PRId64 " elements",
                          index, block, processes, size);
    }
    return MPI_SUCCESS;
}

int ompi_datatype_darray(int size, int rank, int dimensions, ompi_integers_t sizes, const int *distributions,
                         const int *arguments, const int *processes, int order, ompi_datatype_t *old, bool large,
                         ompi_datatype_t **type_out)
{
    if (rank < 0 || rank >= size) {
        return ompi_error(MPI_ERR_RANK, "rank is %d, but size is %d", rank, size);
    }
    int64_t grid = 1;
    for (int i = 0; i < dimensions && grid <= size; i++) {
        const int err = check_distribution(i, ompi_integers_at(sizes, i), distributions[i], arguments[i], processes[i]);
        if (err != MPI_SUCCESS) {
            return err;
        }
        grid *= processes[i];
    }
    if (grid != size) {
        return ompi_error(MPI_ERR_ARG, "size is %d, but the product of array_of_psizes is %s%" PRId64, size,
                          grid > size ? "at least " : "", grid);
    }
    return create(MPI_COMBINER_DARRAY, large,
                  ARGUMENTS(ONE(size), ONE(rank), ONE(dimensions), {sizes, dimensions},
                            {OMPI_INTEGERS(distributions), dimensions}, {OMPI_INTEGERS(arguments), dimensions},
                            {OMPI_INTEGERS(processes), dimensions}, ONE(order)),
                  &old, 1, type_out);
}

int ompi_datatype_dup(ompi_datatype_t *old, ompi_datatype_t **type_out)
{
    ompi_datatype_t *copy = NULL;
    int err = ompi_datatype_clone(old, &copy);
    if (err == MPI_SUCCESS && old->object.attributes != NULL) {
        err = ompi_attribute_copy_all(&old->object, &copy->object);
    }
    if (err != MPI_SUCCESS) {
        ompi_object_release(OMPI_OBJECT(copy));
        return err;
    }
    *type_out = copy;
    return MPI_SUCCESS;
}

int ompi_datatype_retire(ompi_datatype_t *type)
{
    const bool is_last = type->object.attributes != NULL && type->object.exports == 1 && !type->predefined;
    return is_last ? ompi_attribute_delete_all(&type->object) : MPI_SUCCESS;
}
