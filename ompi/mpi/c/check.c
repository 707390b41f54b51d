#include "ompi/mpi/c/check.h"

#include <stdio.h>

static const struct {
    const char *noun;
    const void *null;
    const char *null_name;
} kinds[] = {
#define KIND(name, noun) [OMPI_KIND_##name] = {noun, MPI_##name##_NULL, "MPI_" #name "_NULL"}
    KIND(COMM, "a communicator"), KIND(DATATYPE, "a datatype"), KIND(ERRHANDLER, "an error handler"),
    KIND(FILE, "a file"),         KIND(GROUP, "a group"),       KIND(INFO, "an info object"),
    KIND(MESSAGE, "a message"),   KIND(OP, "an operator"),      KIND(REQUEST, "a request"),
    KIND(SESSION, "a session"),   KIND(WIN, "a window"),
#undef KIND
};

void ompi_describe_bad_handle(const void *handle, ompi_kind_t kind, const char *name)
{
    const int class = ompi_kind_error(kind);
    const uintptr_t value = (uintptr_t)handle;
    for (size_t other = 0; other < OPAL_COUNT_OF(kinds); other++) {
        if (kinds[other].noun != NULL && handle == kinds[other].null) {
            ompi_error_record(class, "%s is %s", name, kinds[other].null_name);
            return;
        }
        if (kinds[other].noun != NULL && ompi_handle_find(value, (ompi_kind_t)other) != NULL) {
            ompi_error_record(class, "%s (%#" PRIxPTR ") is %s, not %s", name, value, kinds[other].noun,
                              kinds[kind].noun);
            return;
        }
    }
    ompi_error_record(class, "%s (%#" PRIxPTR ") is not %s: it has been freed, or was never one", name, value,
                      kinds[kind].noun);
}

int ompi_refuse_handle_at(const void *handle, ompi_kind_t kind, const char *name, int64_t index)
{
    char element[MPI_MAX_OBJECT_NAME];
    (void)snprintf(element, sizeof element, "%s[%" PRId64 "]", name, index);
    return ompi_refuse_handle(handle, kind, element);
}

int ompi_check_handles(const void *handles, int64_t count, ompi_kind_t kind, const void *null, const char *name,
                       void **objects_out)
{
    const int err = ompi_check_array(handles, count, name);
    if (err != MPI_SUCCESS || count <= 0) {
        return err;
    }
    void **objects = reallocarray(NULL, (size_t)count, sizeof *objects);
    if (objects == NULL) {
        return ompi_error_no_memory();
    }
    for (int64_t i = 0; i < count; i++) {
        const void *handle = ((const void *const *)handles)[i];
        objects[i] = ompi_handle_find((uintptr_t)handle, kind);
        if (objects[i] == NULL && (null == NULL || handle != null)) {
            free(objects);
            return ompi_refuse_handle_at(handle, kind, name, i);
        }
    }
    *objects_out = objects;
    return MPI_SUCCESS;
}

int ompi_refuse_predefined(const ompi_object_t *object, const char *name)
{
    return ompi_error(ompi_kind_error(object->class->kind), "%s (%s) is predefined and cannot be freed", name,
                      object->name != NULL ? object->name : kinds[object->class->kind].noun);
}

/* How many of the first numbers a quick look finds to be at least `least`. */
static int64_t count_surely_at_least(ompi_integers_t array, int64_t length, int64_t least)
{
    if (array.wide || least != (int32_t)least) {
        return 0;
    }
    const ompi_narrow_integers_t *fours = array.values;
    ompi_narrow_integers_t below = {0};
    for (int64_t i = 0; i < length / OMPI_INTEGERS_AT_ONCE; i++) {
        below |= fours[i] < (int32_t)least;
    }
    return (below[0] | below[1] | below[2] | below[3]) == 0 ? length - length % OMPI_INTEGERS_AT_ONCE : 0;
}

int ompi_check_all_at_least(ompi_integers_t array, int64_t length, int64_t least, const char *name, int class)
{
    for (int64_t i = count_surely_at_least(array, length, least); i < length; i++) {
        const int64_t value = ompi_integers_at(array, i);
        if (value < least) {
            return ompi_error(class, "%s[%" PRId64 "] is %" PRId64 ", but must be at least %" PRId64, name, i, value,
                              least);
        }
    }
    return MPI_SUCCESS;
}

int ompi_check_low_buffer(const void *buffer, int64_t bytes, const ompi_datatype_t *type, const char *name)
{
    if (bytes == 0 || (buffer == MPI_BOTTOM && type->true_lower_bound != 0)) {
        return MPI_SUCCESS;
    }
    if (buffer == MPI_IN_PLACE) {
        return ompi_error(MPI_ERR_BUFFER, "%s cannot be MPI_IN_PLACE here", name);
    }
    if (buffer == NULL) {
        return ompi_error(MPI_ERR_BUFFER, "%s is NULL, but should hold %" PRId64 " bytes", name, bytes);
    }
    return ompi_error(MPI_ERR_BUFFER, "%s (%p) is not an address", name, buffer);
}
