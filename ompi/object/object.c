#include "ompi/object/object.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/object/arguments.h"
#include "ompi/object/error.h"
#include "ompi/object/memory.h"

_Thread_local ompi_function_t *ompi_callback_adapted __attribute__((tls_model("initial-exec")));

ompi_kept_blocks_t ompi_kept_blocks[OMPI_MEMORY_SIZES];

pthread_mutex_t ompi_errhandlers_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_for_any_thread(const ompi_object_class_t *class)
{
    return class->kind == OMPI_KIND_INFO || class->kind == OMPI_KIND_ERRHANDLER;
}

int ompi_object_init(ompi_object_t *object, const ompi_object_class_t *class)
{
    const uint32_t handle = is_for_any_thread(class) ? ompi_handle_open_apart(OMPI_KIND_NONE, object)
                                                     : ompi_handle_open(OMPI_KIND_NONE, object);
    if (handle == 0) {
        return MPI_ERR_NO_MEM;
    }
    *object = (ompi_object_t){.class = class, .handle = handle, .references = 1};
    return MPI_SUCCESS;
}

void ompi_object_init_predefined(ompi_object_t *object, const ompi_object_class_t *class, const void *handle)
{
    *object = (ompi_object_t){.class = class, .handle = (uint32_t)(uintptr_t)handle, .references = 1};
    ompi_handle_open_predefined(object->handle, class->kind, object);
}

void ompi_object_destroy(ompi_object_t *object)
{
    char *name = object->name;
    ompi_errhandler_t *errhandler = object->errhandler;
    if (is_for_any_thread(object->class)) {
        ompi_handle_close_apart(object->handle);
    } else {
        ompi_handle_close(object->handle);
    }
    object->class->destroy(object);
    if (name != NULL) {
        free(name);
    }
    ompi_errhandler_release(errhandler);
}

void ompi_errhandler_retain(ompi_errhandler_t *errhandler)
{
    if (errhandler != NULL) {
        const bool guarded = ompi_object_guard(OMPI_OBJECT(errhandler));
        ompi_object_retain(OMPI_OBJECT(errhandler));
        ompi_object_unguard(guarded);
    }
}

void ompi_errhandler_release(ompi_errhandler_t *errhandler)
{
    if (errhandler != NULL) {
        const bool guarded = ompi_object_guard(OMPI_OBJECT(errhandler));
        ompi_object_release(OMPI_OBJECT(errhandler));
        ompi_object_unguard(guarded);
    }
}

int ompi_object_set_name(ompi_object_t *object, const char *name)
{
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ') {
        length--;
    }
    char *copy = strndup(name, length);
    if (copy == NULL) {
        return ompi_error_no_memory();
    }
    free(object->name);
    object->name = copy;
    return MPI_SUCCESS;
}

int ompi_object_get_name(const ompi_object_t *object, char *name, int *length)
{
    *length = (int)(stpcpy(name, object->name != NULL ? object->name : "") - name);
    return MPI_SUCCESS;
}

void ompi_object_set_errhandler(ompi_object_t *object, ompi_errhandler_t *errhandler)
{
    ompi_errhandler_retain(errhandler);
    ompi_errhandler_release(object->errhandler);
    object->errhandler = errhandler;
}
