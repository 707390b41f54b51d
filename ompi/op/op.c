#include "ompi/op/op.h"

#include <limits.h>
#include <stdlib.h>

#include "ompi/datatype/data.h"
#include "ompi/object/lock.h"
#include "ompi/op/kernels.h"

enum {
    ORDERED = OMPI_FAMILY_INTEGER | OMPI_FAMILY_REAL,
    NUMBERS = ORDERED | OMPI_FAMILY_COMPLEX,
    TRUTHS = OMPI_FAMILY_INTEGER | OMPI_FAMILY_LOGICAL,
    BITS = OMPI_FAMILY_INTEGER | OMPI_FAMILY_BYTE,

};

#define PREDEFINED(name, families) [OMPI_OP_##name] = {MPI_##name, "MPI_" #name, families}

static const struct {
    MPI_Op handle;
    const char *name;
    unsigned families;
} descriptions[OMPI_OP_USER] = {
    PREDEFINED(SUM, NUMBERS),
    PREDEFINED(PROD, NUMBERS),
    PREDEFINED(MIN, ORDERED),
    PREDEFINED(MAX, ORDERED),
    PREDEFINED(LAND, TRUTHS),
    PREDEFINED(LOR, TRUTHS),
    PREDEFINED(LXOR, TRUTHS),
    PREDEFINED(BAND, BITS),
    PREDEFINED(BOR, BITS),
    PREDEFINED(BXOR, BITS),
    PREDEFINED(MINLOC, OMPI_FAMILY_PAIR),
    PREDEFINED(MAXLOC, OMPI_FAMILY_PAIR),
    PREDEFINED(REPLACE, 0),
    PREDEFINED(NO_OP, 0),
};

static ompi_op_t predefined[OMPI_OP_USER];

/* The last operator that a user freed. Clearing the kernels of a new one would double its cost. */
static ompi_op_t *spare;

static void destroy(ompi_object_t *object)
{
    if (spare != NULL) {
        free(spare);
    }
    spare = (ompi_op_t *)object;
}

static const ompi_object_class_t op_class = {OMPI_KIND_OP, destroy};

void ompi_op_init(void)
{
    for (ompi_operation_t operation = 0; operation < OMPI_OP_USER; operation++) {
        ompi_op_t *op = &predefined[operation];
        if (op->object.class != NULL) {
            return;
        }
        ompi_object_init_predefined(&op->object, &op_class, descriptions[operation].handle);
        /* Operators cannot be renamed, and these are never destroyed. */
        op->object.name = (char *)descriptions[operation].name;
        op->operation = operation;
        op->families = descriptions[operation].families;
        op->commutative = operation < OMPI_OP_REPLACE;
        for (ompi_scalar_t scalar = 0; scalar < OMPI_SCALARS; scalar++) {
            ompi_op_kernel_t *vector = (*ompi_op_vector_kernels())[operation][scalar];
            op->kernels[scalar] = vector != NULL ? vector : ompi_op_scalar_kernels[operation][scalar];
        }
    }
}

int ompi_op_create(ompi_callback_t callback, bool commutative, ompi_op_t **op_out)
{
    ompi_op_t *op = spare != NULL ? spare : calloc(1, sizeof *op);
    if (op == NULL) {
        return ompi_error_no_memory();
    }
    spare = NULL;
    op->operation = OMPI_OP_USER;
    op->commutative = commutative;
    op->callback = callback;
    const int err = ompi_object_init(&op->object, &op_class);
    if (err != MPI_SUCCESS) {
        free(op);
        return err;
    }
    *op_out = op;
    return MPI_SUCCESS;
}

int ompi_op_check_slowly(const ompi_op_t *op, const ompi_datatype_t *type)
{
    if (op->operation == OMPI_OP_REPLACE || op->operation == OMPI_OP_NO_OP) {
        return ompi_error(MPI_ERR_OP, "op is %s, which is only for one-sided calls", op->object.name);
    }
    if (type->size == 0) {
        return MPI_SUCCESS;
    }
    if (type->element == NULL) {
        return ompi_error(MPI_ERR_OP, "op is %s, which does not apply to a datatype that mixes predefined types",
                          op->object.name);
    }
    return ompi_error(MPI_ERR_OP, "op is %s, which does not apply to %s", op->object.name, type->element->object.name);
}

/* The most bytes of whole elements that a stage holds. */
static size_t stage_capacity(size_t element_size)
{
    return OMPI_DATA_STAGE / element_size * element_size;
}

void ompi_op_apply(ompi_op_kernel_t *kernel, size_t element_size, const ompi_layout_t *layout, void *base,
                   int64_t position, const void *from, size_t length)
{
    _Alignas(64) char stage[OMPI_DATA_STAGE];
    const size_t capacity = stage_capacity(element_size);
    for (size_t done = 0; done < length; done += capacity) {
        const size_t part = OPAL_MIN(length - done, capacity);
        ompi_layout_pack(layout, base, position + (int64_t)done, stage, part);
        kernel((const char *)from + done, stage, stage, part / element_size);
        ompi_layout_unpack(layout, base, position + (int64_t)done, stage, part);
    }
}

static OPAL_NOINLINE void reduce_scattered(ompi_op_kernel_t *kernel, size_t element_size, const ompi_data_t *in,
                                           void *inout)
{
    _Alignas(64) char stage[OMPI_DATA_STAGE];
    const int64_t capacity = (int64_t)stage_capacity(element_size);
    for (int64_t done = 0; done < in->bytes; done += capacity) {
        const size_t part = (size_t)OPAL_MIN(in->bytes - done, capacity);
        ompi_data_pack(in, done, stage, part);
        ompi_op_apply(kernel, element_size, in->type->layout, inout, done, stage, part);
    }
}

static void call_function(ompi_callback_t callback, void *in, void *inout, int64_t count, MPI_Datatype handle)
{
    if (callback.convention == OMPI_CONVENTION_C_LARGE) {
        ((MPI_User_function_c *)ompi_callback_target(callback))(in, inout, &count, &handle);
    } else {
        ((MPI_User_function *)ompi_callback_target(callback))(in, inout, &(int){(int)count}, &handle);
    }
}

static OPAL_NOINLINE void reduce_by_function(const ompi_op_t *op, const void *in, void *inout, int64_t count,
                                             ompi_datatype_t *type)
{
    /* Another thread may free the operator meanwhile. */
    const ompi_callback_t callback = op->callback;
    const int64_t most = callback.convention == OMPI_CONVENTION_C_LARGE ? count : INT_MAX;
    MPI_Datatype handle = ompi_object_lend(&type->object);
    const bool held = ompi_lock_drop();
    for (int64_t done = 0; done < count; done += most) {
        call_function(callback, ompi_address_add(in, done * type->extent), ompi_address_add(inout, done * type->extent),
                      OPAL_MIN(count - done, most), handle);
    }
    ompi_lock_restore(held);
    /* The user may have freed the type meanwhile, and then there is no call to report a failing callback from. */
    if (ompi_datatype_retire(type) == MPI_SUCCESS) {
        ompi_object_revoke(&type->object);
    }
}

void ompi_op_reduce(const ompi_op_t *op, const void *in, void *inout, int64_t count, ompi_datatype_t *type)
{
    if (op->operation == OMPI_OP_USER) {
        reduce_by_function(op, in, inout, count, type);
        return;
    }
    size_t element_size = 0;
    ompi_op_kernel_t *kernel = ompi_op_kernel(op, type, &element_size);
    const ompi_data_t data = ompi_data_of(in, count, type);
    if (kernel == NULL || data.bytes == 0) {
        return;
    }
    if (ompi_data_is_contiguous(&data)) {
        char *start = ompi_address_add(inout, type->true_lower_bound);
        kernel(ompi_data_start(&data), start, start,
               type->element == type ? (size_t)count : (size_t)data.bytes / element_size);
    } else {
        reduce_scattered(kernel, element_size, &data, inout);
    }
}
