/* Reduction operators. */
#ifndef OMPI_OP_OP_H
#define OMPI_OP_OP_H

#include "ompi/datatype/datatype.h"

/* What the predefined operators do. */
typedef enum {
    OMPI_OP_SUM,
    OMPI_OP_PROD,
    OMPI_OP_MIN,
    OMPI_OP_MAX,
    OMPI_OP_LAND,
    OMPI_OP_LOR,
    OMPI_OP_LXOR,
    OMPI_OP_BAND,
    OMPI_OP_BOR,
    OMPI_OP_BXOR,
    OMPI_OP_MINLOC,
    OMPI_OP_MAXLOC,
    OMPI_OP_REPLACE,
    OMPI_OP_NO_OP,
    OMPI_OP_USER
} ompi_operation_t;

/* result[i] = left[i] op right[i] for `count` packed elements of any alignment. `result` may be either operand. */
typedef void ompi_op_kernel_t(const void *left, const void *right, void *result, size_t count);

struct ompi_op {
    ompi_object_t object;
    ompi_operation_t operation;
    unsigned families; /* of the types that reductions may apply a predefined operator to */
    bool commutative;
    ompi_callback_t callback; /* of a user's operator */
    ompi_op_kernel_t *kernels[OMPI_SCALARS];
};

/* Creates the predefined operators, once the tunables are loaded; later calls do nothing. */
void ompi_op_init(void);

/* The object of a constant such as MPI_SUM. */
static inline ompi_op_t *ompi_op_predefined(MPI_Op handle)
{
    return ompi_handle_predefined(handle);
}

/* The kernel for the packed stream of `type`, whose elements take `*element_size` bytes there. NULL for a user's
 * operator, and unless the type is made of one predefined type that the operator can compute on. That is more than
 * reductions accept: programs accumulate sums of MPI_BYTE. */
static inline ompi_op_kernel_t *ompi_op_kernel(const ompi_op_t *op, const ompi_datatype_t *type, size_t *element_size)
{
    const ompi_datatype_t *element = type->element;
    if (element == NULL) {
        return NULL;
    }
    *element_size = (size_t)element->size;
    return op->kernels[element->scalar];
}

/* target[i] = from[i] op target[i], where `from` is packed and the target is `length` bytes of the stream of `layout`
 * at `base`, from `position` on. Both are multiples of `element_size`. It is not atomic. */
void ompi_op_apply(ompi_op_kernel_t *kernel, size_t element_size, const ompi_layout_t *layout, void *base,
                   int64_t position, const void *from, size_t length);

OPAL_MUST_CHECK int ompi_op_check_slowly(const ompi_op_t *op, const ompi_datatype_t *type);

/* MPI_ERR_OP unless `op` may reduce items of `type`. MPI_REPLACE and MPI_NO_OP may not, though they have kernels:
 * the first gives `left` and the second `right`. */
OPAL_MUST_CHECK static inline int ompi_op_check(const ompi_op_t *op, const ompi_datatype_t *type)
{
    size_t element_size;
    if (OPAL_LIKELY(ompi_op_kernel(op, type, &element_size) != NULL && (op->families & type->element->family) != 0) ||
        op->operation == OMPI_OP_USER) {
        return MPI_SUCCESS;
    }
    return ompi_op_check_slowly(op, type);
}

/* inout[i] = in[i] op inout[i] for `count` items laid out as `type` says. A user's function runs without the lock. */
void ompi_op_reduce(const ompi_op_t *op, const void *in, void *inout, int64_t count, ompi_datatype_t *type);

OPAL_MUST_CHECK int ompi_op_create(ompi_callback_t callback, bool commutative, ompi_op_t **op_out);

#endif
