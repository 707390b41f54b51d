/* The header that every counted MPI object starts with. All of it is guarded by the library's lock.
 *
 * An engine that returns an object returns a reference. The binding exports it, which makes the handle valid; when the
 * user frees the handle it is stale at once, though the object lives while anything refers to it.
 *
 * At any level of thread support, any thread may create and free info objects and error handlers, although the lock is
 * then not taken. So these use nothing that it guards. An info object has one owner; the counts of an error handler,
 * which the objects that have it share, have a lock of their own. */
#ifndef OMPI_OBJECT_OBJECT_H
#define OMPI_OBJECT_OBJECT_H

#include <pthread.h>

#include "ompi/object/arguments.h"
#include "ompi/object/handle.h"

typedef struct ompi_object ompi_object_t;

typedef struct ompi_comm ompi_comm_t;
typedef struct ompi_datatype ompi_datatype_t;
typedef struct ompi_errhandler ompi_errhandler_t;
typedef struct ompi_file ompi_file_t;
typedef struct ompi_group ompi_group_t;
typedef struct ompi_info ompi_info_t;
typedef struct ompi_op ompi_op_t;
typedef struct ompi_request ompi_request_t;
typedef struct ompi_session ompi_session_t;
typedef struct ompi_win ompi_win_t;

typedef struct ompi_object_class {
    ompi_kind_t kind;
    /* Frees what the object owns beyond this header, and the object's own memory. */
    void (*destroy)(ompi_object_t *object);
} ompi_object_class_t;

struct ompi_object {
    const ompi_object_class_t *class;
    uint32_t handle;
    int32_t exports; /* how many of the references the user holds */
    int64_t references;
    char *name;                         /* owned; NULL if it has none */
    ompi_errhandler_t *errhandler;      /* a reference, or NULL */
    struct ompi_attributes *attributes; /* ompi/attribute's; it must have emptied them before the last release */
};

/* The header of any object, or NULL for NULL. */
#define OMPI_OBJECT(pointer) ((ompi_object_t *)(pointer))

/* Starts an object with one reference, the caller's. */
OPAL_MUST_CHECK int ompi_object_init(ompi_object_t *object, const ompi_object_class_t *class);

/* Starts an object whose handle is a constant such as MPI_INT. The user cannot free it; releasing the caller's
 * reference ends it. */
void ompi_object_init_predefined(ompi_object_t *object, const ompi_object_class_t *class, const void *handle);

static inline bool ompi_object_is_predefined(const ompi_object_t *object)
{
    return object->handle < OMPI_HANDLE_CHUNK_SLOTS;
}

static inline void ompi_object_retain(ompi_object_t *object)
{
    object->references++;
}

void ompi_object_destroy(ompi_object_t *object);

/* Accepts NULL. */
static inline void ompi_object_release(ompi_object_t *object)
{
    if (object != NULL && --object->references == 0) {
        ompi_object_destroy(object);
    }
}

/* Bracket a change to the counts of an object that may be an error handler. */
extern OPAL_HIDDEN pthread_mutex_t ompi_errhandlers_lock;

static inline bool ompi_object_guard(const ompi_object_t *object)
{
    const bool is_needed =
        OPAL_UNLIKELY(object->class->kind == OMPI_KIND_ERRHANDLER) && !ompi_object_is_predefined(object);
    return is_needed && pthread_mutex_lock(&ompi_errhandlers_lock) == 0;
}

static inline void ompi_object_unguard(bool guarded)
{
    if (guarded) {
        pthread_mutex_unlock(&ompi_errhandlers_lock);
    }
}

/* Turns one of the caller's references into one of the user's, and returns the handle. */
static inline void *ompi_object_export(ompi_object_t *object)
{
    if (ompi_object_is_predefined(object)) {
        /* Users need not free predefined handles, so theirs are not counted. */
        object->references--;
        return ompi_handle_to_user(object->handle);
    }
    const bool guarded = ompi_object_guard(object);
    if (object->exports++ == 0) {
        ompi_handle_set_kind(object->handle, object->class->kind);
    }
    ompi_object_unguard(guarded);
    return ompi_handle_to_user(object->handle);
}

/* Drops one of the user's references. */
static inline void ompi_object_revoke(ompi_object_t *object)
{
    if (ompi_object_is_predefined(object)) {
        return;
    }
    const bool guarded = ompi_object_guard(object);
    if (--object->exports == 0) {
        ompi_handle_set_kind(object->handle, OMPI_KIND_NONE);
    }
    ompi_object_release(object);
    ompi_object_unguard(guarded);
}

/* Returns a handle for a callback: it is valid until ompi_object_revoke, even if the user has freed the object. */
static inline void *ompi_object_lend(ompi_object_t *object)
{
    if (ompi_object_is_predefined(object)) {
        return ompi_handle_to_user(object->handle);
    }
    ompi_object_retain(object);
    return ompi_object_export(object);
}

/* For the references that objects and engines hold to an error handler. Both accept NULL. */
void ompi_errhandler_retain(ompi_errhandler_t *errhandler);
void ompi_errhandler_release(ompi_errhandler_t *errhandler);

/* Names are cut to MPI_MAX_OBJECT_NAME, and lose trailing spaces. */
OPAL_MUST_CHECK int ompi_object_set_name(ompi_object_t *object, const char *name);
int ompi_object_get_name(const ompi_object_t *object, char *name, int *length);

/* Replaces the object's error handler, retaining the new one. */
void ompi_object_set_errhandler(ompi_object_t *object, ompi_errhandler_t *errhandler);

#endif
