/* The checks that many chapters share. Each returns an MPI error code, and names the argument in its text. */
#ifndef OMPI_MPI_C_CHECK_H
#define OMPI_MPI_C_CHECK_H

#include <limits.h>
#include <stdlib.h>

#include "ompi/comm/comm.h"
#include "ompi/datatype/data.h"
#include "ompi/request/request.h"

/* The names of several arguments, in one constant. */
#define OMPI_NAMES(...)                                    \
    (__extension__({                                       \
        static const char *const names_[] = {__VA_ARGS__}; \
        names_;                                            \
    }))

/* Sets `object` to what `handle` names. */
#define OMPI_RESOLVE(handle, kind, name, object)                                     \
    (OPAL_LIKELY(((object) = ompi_handle_find((uintptr_t)(handle), (kind))) != NULL) \
         ? MPI_SUCCESS                                                               \
         : ompi_refuse_handle((handle), (kind), (name)))

/* The error class of a bad handle. */
static inline int ompi_kind_error(ompi_kind_t kind)
{
    switch (kind) {
    case OMPI_KIND_COMM:
        return MPI_ERR_COMM;
    case OMPI_KIND_DATATYPE:
        return MPI_ERR_TYPE;
    case OMPI_KIND_ERRHANDLER:
        return MPI_ERR_ERRHANDLER;
    case OMPI_KIND_FILE:
        return MPI_ERR_FILE;
    case OMPI_KIND_GROUP:
        return MPI_ERR_GROUP;
    case OMPI_KIND_INFO:
        return MPI_ERR_INFO;
    case OMPI_KIND_KEYVAL:
        return MPI_ERR_KEYVAL;
    case OMPI_KIND_OP:
        return MPI_ERR_OP;
    case OMPI_KIND_MESSAGE:
    case OMPI_KIND_REQUEST:
        return MPI_ERR_REQUEST;
    case OMPI_KIND_SESSION:
        return MPI_ERR_SESSION;
    case OMPI_KIND_WIN:
        return MPI_ERR_WIN;
    default:
        return MPI_ERR_ARG;
    }
}

OPAL_COLD void ompi_describe_bad_handle(const void *handle, ompi_kind_t kind, const char *name);

OPAL_INLINE int ompi_refuse_handle(const void *handle, ompi_kind_t kind, const char *name)
{
    ompi_describe_bad_handle(handle, kind, name);
    return ompi_kind_error(kind);
}

/* The same for element `index` of an array. */
OPAL_COLD int ompi_refuse_handle_at(const void *handle, ompi_kind_t kind, const char *name, int64_t index);

/* Resolves an array of handles into a new array of objects, which the caller frees. `null`, if not NULL, is a handle
 * that gives NULL. */
int ompi_check_handles(const void *handles, int64_t count, ompi_kind_t kind, const void *null, const char *name,
                       void **objects_out);

OPAL_COLD int ompi_refuse_predefined(const ompi_object_t *object, const char *name);

OPAL_INLINE int ompi_check_freeable(const ompi_object_t *object, const char *name)
{
    return OPAL_LIKELY(!ompi_object_is_predefined(object)) ? MPI_SUCCESS : ompi_refuse_predefined(object, name);
}

OPAL_INLINE int ompi_check_given(bool given, const char *name, int class)
{
    return OPAL_LIKELY(given) ? MPI_SUCCESS : ompi_error(class, "%s is NULL", name);
}

/* A macro, so that the compiler does not take an output for something that is read. */
#define ompi_check_pointer(pointer, name, class) ompi_check_given((pointer) != NULL, (name), (class))

OPAL_INLINE int ompi_check_array(const void *array, int64_t length, const char *name)
{
    return ompi_check_given(array != NULL || length <= 0, name, MPI_ERR_ARG);
}

OPAL_INLINE int ompi_check_at_least(int64_t value, int64_t least, const char *name, int class)
{
    if (OPAL_LIKELY(value >= least)) {
        return MPI_SUCCESS;
    }
    return ompi_error(class, "%s is %" PRId64 ", but must be at least %" PRId64, name, value, least);
}

int ompi_check_all_at_least(ompi_integers_t array, int64_t length, int64_t least, const char *name, int class);

OPAL_INLINE int ompi_check_choice(bool valid, int64_t value, const char *name, const char *choices, int class)
{
    return OPAL_LIKELY(valid) ? MPI_SUCCESS : ompi_error(class, "%s is %" PRId64 ", not %s", name, value, choices);
}

OPAL_INLINE int ompi_widen(int64_t value, int64_t *wide)
{
    *wide = value;
    return MPI_SUCCESS;
}

OPAL_INLINE int ompi_narrow(int64_t value, const char *name, int *narrow)
{
    if (OPAL_UNLIKELY(value > INT_MAX || value < INT_MIN)) {
        return ompi_error(MPI_ERR_VALUE_TOO_LARGE, "%s would be %" PRId64 ", which needs the _c function", name, value);
    }
    *narrow = (int)value;
    return MPI_SUCCESS;
}

/* For a flag that is meaningful after an error too. */
OPAL_INLINE void ompi_store_logical(int *flag, bool value)
{
    if (flag != NULL) {
        *flag = value;
    }
}

OPAL_INLINE int ompi_int_or_undefined(int64_t value)
{
    return value > INT_MAX ? MPI_UNDEFINED : (int)value;
}

OPAL_INLINE int ompi_check_committed(const ompi_datatype_t *type, const char *name)
{
    return OPAL_LIKELY(type->committed) ? MPI_SUCCESS : ompi_error(MPI_ERR_TYPE, "%s has not been committed", name);
}

OPAL_INLINE int ompi_check_intra(const ompi_comm_t *comm, const char *name)
{
    return !comm->is_inter ? MPI_SUCCESS : ompi_error(MPI_ERR_COMM, "%s must not be an intercommunicator", name);
}

OPAL_INLINE int ompi_check_inter(const ompi_comm_t *comm, const char *name)
{
    return comm->is_inter ? MPI_SUCCESS : ompi_error(MPI_ERR_COMM, "%s must be an intercommunicator", name);
}

/* Addresses below this are sentinels or mistakes, never memory. */
enum { OMPI_LOWEST_ADDRESS = 4096 };

/* Refuses data at `buffer`, which is below OMPI_LOWEST_ADDRESS, unless it is empty or has absolute displacements. */
OPAL_COLD int ompi_check_low_buffer(const void *buffer, int64_t bytes, const ompi_datatype_t *type, const char *name);

/* `names` are those of the buffer, the count and the type. */
OPAL_INLINE int ompi_check_data(const void *buffer, int64_t count, MPI_Datatype handle, const char *const *names,
                                ompi_data_t *data)
{
    ompi_datatype_t *type = NULL;
    int64_t bytes = 0;
    /* Programs that run on other MPIs describe "no data" so. */
    if (OPAL_UNLIKELY(handle == MPI_DATATYPE_NULL) && count == 0) {
        handle = MPI_BYTE;
    }
    int err = ompi_check_at_least(count, 0, names[1], MPI_ERR_COUNT);
    err = err ? err : OMPI_RESOLVE(handle, OMPI_KIND_DATATYPE, names[2], type);
    err = err ? err : ompi_check_committed(type, names[2]);
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (OPAL_UNLIKELY(__builtin_mul_overflow(count, type->size, &bytes))) {
        return ompi_error(MPI_ERR_COUNT, "%s is %" PRId64 ": that many items of %" PRId64 " bytes exceed 2^63",
                          names[1], count, type->size);
    }
    *data = (ompi_data_t){(void *)buffer, count, type, bytes};
    if (OPAL_UNLIKELY((uintptr_t)buffer < OMPI_LOWEST_ADDRESS) && bytes != 0) {
        return ompi_check_low_buffer(buffer, bytes, type, names[0]);
    }
    return MPI_SUCCESS;
}

OPAL_INLINE int ompi_check_rank(int rank, const ompi_comm_t *comm, bool is_special, const char *name, int class)
{
    if (OPAL_LIKELY((unsigned)rank < (unsigned)comm->remote_size) || is_special) {
        return MPI_SUCCESS;
    }
    return ompi_error(class, "%s is %d, but the %s has ranks 0 to %d", name, rank,
                      comm->is_inter ? "remote group" : "communicator", comm->remote_size - 1);
}

OPAL_INLINE int ompi_check_destination(int rank, const ompi_comm_t *comm, const char *name)
{
    return ompi_check_rank(rank, comm, rank == MPI_PROC_NULL, name, MPI_ERR_RANK);
}

OPAL_INLINE int ompi_check_source(int rank, const ompi_comm_t *comm, const char *name)
{
    return ompi_check_rank(rank, comm, rank == MPI_PROC_NULL || rank == MPI_ANY_SOURCE, name, MPI_ERR_RANK);
}

OPAL_INLINE int ompi_check_root(int rank, const ompi_comm_t *comm, const char *name)
{
    const bool is_special = comm->is_inter && (rank == MPI_ROOT || rank == MPI_PROC_NULL);
    return ompi_check_rank(rank, comm, is_special, name, MPI_ERR_ROOT);
}

/* MPI_TAG_UB is INT_MAX. */
OPAL_INLINE int ompi_check_send_tag(int tag, const char *name)
{
    return ompi_check_at_least(tag, 0, name, MPI_ERR_TAG);
}

OPAL_INLINE int ompi_check_recv_tag(int tag, const char *name)
{
    return tag == MPI_ANY_TAG ? MPI_SUCCESS : ompi_check_send_tag(tag, name);
}

#endif
