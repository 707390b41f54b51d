#include "ompi/object/errhandler.h"

#include <stdlib.h>

static void destroy(ompi_object_t *object)
{
    free(object);
}

static const ompi_object_class_t errhandler_class = {OMPI_KIND_ERRHANDLER, destroy};
static const ompi_object_class_t null_file_class = {OMPI_KIND_FILE, NULL};

static ompi_errhandler_t errors_are_fatal;
static ompi_errhandler_t errors_abort;
static ompi_errhandler_t errors_return;
static ompi_object_t null_file;
static ompi_object_t *comm_self;
static ompi_object_t *comm_world;

/* MPI_Session_init takes a handler, so these exist before any call. */
__attribute__((constructor)) static void create_predefined(void)
{
    ompi_object_init_predefined(&errors_are_fatal.object, &errhandler_class, MPI_ERRORS_ARE_FATAL);
    ompi_object_init_predefined(&errors_abort.object, &errhandler_class, MPI_ERRORS_ABORT);
    ompi_object_init_predefined(&errors_return.object, &errhandler_class, MPI_ERRORS_RETURN);
    /* It stays out of the table of handles, so that MPI_FILE_NULL is no file. */
    null_file = (ompi_object_t){.class = &null_file_class, .handle = (uintptr_t)MPI_FILE_NULL, .references = 1};
}

int ompi_errhandler_create(ompi_kind_t serves, ompi_callback_t callback, ompi_errhandler_t **errhandler_out)
{
    ompi_errhandler_t *errhandler = malloc(sizeof *errhandler);
    if (errhandler == NULL) {
        return ompi_error_no_memory();
    }
    const int err = ompi_object_init(&errhandler->object, &errhandler_class);
    if (err != MPI_SUCCESS) {
        free(errhandler);
        return err;
    }
    errhandler->serves = serves;
    errhandler->callback = callback;
    *errhandler_out = errhandler;
    return MPI_SUCCESS;
}

static bool can_serve(const ompi_errhandler_t *errhandler, ompi_kind_t kind)
{
    return errhandler->serves == OMPI_KIND_NONE || errhandler->serves == kind;
}

int ompi_errhandler_check(const ompi_errhandler_t *errhandler, ompi_kind_t kind)
{
    static const char *const nouns[] = {[OMPI_KIND_COMM] = "communicators",
                                        [OMPI_KIND_FILE] = "files",
                                        [OMPI_KIND_SESSION] = "sessions",
                                        [OMPI_KIND_WIN] = "windows"};
    if (can_serve(errhandler, kind)) {
        return MPI_SUCCESS;
    }
    return ompi_error(MPI_ERR_ERRHANDLER, "errhandler was created for %s, not for %s", nouns[errhandler->serves],
                      nouns[kind]);
}

ompi_errhandler_t *ompi_errhandler_of(const ompi_object_t *object)
{
    if (object == NULL) {
        return &errors_are_fatal;
    }
    if (object->errhandler != NULL) {
        return object->errhandler;
    }
    return object->class->kind == OMPI_KIND_FILE ? &errors_return : &errors_are_fatal;
}

int ompi_errhandler_set(ompi_object_t *object, ompi_errhandler_t *errhandler)
{
    const int err = ompi_errhandler_check(errhandler, object->class->kind);
    if (err == MPI_SUCCESS) {
        ompi_object_set_errhandler(object, errhandler);
    }
    return err;
}

int ompi_errhandler_get(const ompi_object_t *object, ompi_errhandler_t **errhandler_out)
{
    *errhandler_out = ompi_errhandler_of(object);
    ompi_errhandler_retain(*errhandler_out);
    return MPI_SUCCESS;
}

ompi_object_t *ompi_errhandler_file_or_default(ompi_object_t *file)
{
    return file != NULL ? file : &null_file;
}

ompi_object_t *ompi_errhandler_as_target(MPI_Errhandler handle, ompi_kind_t kind)
{
    ompi_errhandler_t *errhandler = ompi_handle_find((uintptr_t)handle, OMPI_KIND_ERRHANDLER);
    return errhandler != NULL && can_serve(errhandler, kind) ? &errhandler->object : NULL;
}

void ompi_errhandler_set_world(ompi_object_t *self, ompi_object_t *world)
{
    comm_self = self;
    comm_world = world;
}

ompi_object_t *ompi_errhandler_default_target(void)
{
    /* Before MPI-4.0 these errors went to MPI_COMM_WORLD, and programs of that age set only its handler. */
    const bool only_world_has_one =
        comm_self != NULL && comm_self->errhandler == NULL && comm_world->errhandler != NULL;
    return only_world_has_one ? comm_world : comm_self;
}
