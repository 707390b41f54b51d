/* What the reducing collectives share.
 *
 * They work on vectors, named by their base address. With a predefined operator a vector is the packed stream of the
 * data; with a user's it is laid out as the datatype says. Places and lengths are in bytes of the stream either way. */
#ifndef OMPI_COLL_REDUCTION_H
#define OMPI_COLL_REDUCTION_H

#include "ompi/coll/board.h"

#include "ompi/datatype/defined.h"

/* Every algorithm brackets a team's operands alike, so that the choice of one never changes a result. Of `count`
 * operands, at least two, this many form the left side. It is the tree of recursive doubling: the first ranks pair up
 * until a power of two remains, and the rest is balanced. */
static inline int ompi_power_of_two_below(int count)
{
    return 1 << (31 - __builtin_clz((unsigned)count));
}

static inline int ompi_tree_left(int count)
{
    const int power = ompi_power_of_two_below(count);
    return OPAL_MIN(power, count - power / 2);
}

typedef struct ompi_reduction {
    const ompi_op_t *op;
    ompi_op_kernel_t *kernel; /* NULL for a user's operator */
    ompi_datatype_t *type;
    int64_t element_size; /* vectors are cut only at multiples of this */
    int64_t bytes;
    void *inbox; /* a vector to receive into, once one has been needed */
} ompi_reduction_t;

/* The reduction of vectors that are like `data`. */
OPAL_INLINE ompi_reduction_t ompi_reduction_of(const ompi_op_t *op, const ompi_data_t *data)
{
    size_t element_size = 0;
    ompi_op_kernel_t *kernel = ompi_op_kernel(op, data->type, &element_size);
    return (ompi_reduction_t){
        op, kernel, data->type, kernel != NULL ? (int64_t)element_size : data->type->size, data->bytes, NULL};
}

static inline ompi_data_t ompi_reduction_part(const ompi_reduction_t *reduction, const void *vector, ompi_range_t part)
{
    if (reduction->kernel != NULL) {
        return ompi_data_of_bytes(ompi_address_add(vector, part.at), part.length);
    }
    ompi_datatype_t *type = reduction->type;
    return ompi_data_of(ompi_address_add(vector, part.at / type->size * type->extent), part.length / type->size, type);
}

static inline ompi_data_t ompi_reduction_data(const ompi_reduction_t *reduction, const void *vector)
{
    return ompi_reduction_part(reduction, vector, (ompi_range_t){0, reduction->bytes});
}

/* A new vector for `bytes` of the stream. */
void *ompi_reduction_scratch(ompi_run_t *run, const ompi_reduction_t *reduction, int64_t bytes);

/* A vector that stands for a user's buffer: the buffer itself where its layout allows. */
OPAL_INLINE void *ompi_reduction_vector(ompi_run_t *run, const ompi_reduction_t *reduction, const ompi_data_t *data)
{
    if (OPAL_UNLIKELY(reduction->kernel == NULL)) {
        return data->base;
    }
    return ompi_data_is_contiguous(data) ? ompi_data_start(data) : ompi_run_scratch(run, data->bytes);
}

/* The same, holding the buffer's content. */
OPAL_INLINE const void *ompi_reduction_load(ompi_run_t *run, const ompi_reduction_t *reduction, const ompi_data_t *data)
{
    /* A request may be planned before its data is there. */
    if (OPAL_UNLIKELY(opal_memcheck_is_on) && run->blocking) {
        ompi_data_report_undefined(data);
    }
    void *vector = ompi_reduction_vector(run, reduction, data);
    if (OPAL_UNLIKELY(!ompi_data_is_contiguous(data)) && reduction->kernel != NULL) {
        ompi_run_copy(run, ompi_data_of_bytes(vector, data->bytes), *data);
    }
    return vector;
}

/* Brings the buffer up to date with the vector that stands for it. */
OPAL_INLINE void ompi_reduction_store(ompi_run_t *run, const ompi_reduction_t *reduction, const ompi_data_t *data,
                                      const void *vector)
{
    if (OPAL_UNLIKELY(!ompi_data_is_contiguous(data)) && reduction->kernel != NULL) {
        ompi_run_copy(run, *data, ompi_data_of_bytes(vector, data->bytes));
    }
}

/* A vector as a block for each of `count` ranks: `counts` items of the datatype each, or else about even slices.
 * The displacements are 64 bits wide, and followed by the end of the last block. */
ompi_blocks_t ompi_reduction_blocks(ompi_run_t *run, const ompi_reduction_t *reduction, const void *vector, int count,
                                    ompi_integers_t counts);

/* The fold of whole posts of `bytes` from all of a team, for the caller to narrow. */
static inline ompi_fold_t ompi_reduction_fold(const ompi_reduction_t *reduction, const ompi_team_t *team, int64_t bytes,
                                              const void *mine, void *result)
{
    return (ompi_fold_t){reduction->kernel,
                         (int32_t)reduction->element_size,
                         (int32_t)bytes,
                         0,
                         team->size,
                         {0, bytes},
                         mine,
                         NULL,
                         result};
}

/* ---- Steps ---- */

void ompi_reduction_copy(ompi_run_t *run, const ompi_reduction_t *reduction, void *to, const void *from);

/* result = left op right, for `bytes`. `result` may be either operand; if it is `left`, `right` may be overwritten. */
void ompi_reduction_combine(ompi_run_t *run, const ompi_reduction_t *reduction, const void *left, const void *right,
                            void *result, int64_t bytes);

/* Reduces an even block from each member into `result`, overwriting them. This rank's is `own`, not the one in
 * `blocks`. */
void ompi_reduction_combine_all(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction,
                                const ompi_blocks_t *blocks, const void *own, void *result);

/* Receives `bytes` from `peer`, combines them with `mine` in the order of the ranks, and waits for all transfers.
 * `result` may be `mine`; `result_is_busy` says that it is being sent. */
void ompi_reduction_receive(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, int peer,
                            const void *mine, void *result, int64_t bytes, bool result_is_busy);

#endif
