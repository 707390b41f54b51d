/* Requests: the header that every operation in flight starts with. An engine embeds it, on the stack if it likes. */
#ifndef OMPI_REQUEST_REQUEST_H
#define OMPI_REQUEST_REQUEST_H

#include <stdlib.h>

#include "ompi/request/progress.h"
#include "ompi/request/status.h"

typedef struct ompi_request_class {
    /* Frees the request, calling ompi_request_close first. Its code matters only for generalised requests. */
    int (*destroy)(ompi_request_t *request);
    /* Begins a persistent request, which has been marked active and incomplete. */
    int (*start)(ompi_request_t *request);
    /* Tries to cancel an active request. NULL if that is an error. */
    int (*cancel)(ompi_request_t *request);
    /* If not NULL, fills the status of a complete request and returns its code, in place of the fields below. */
    int (*query)(ompi_request_t *request, MPI_Status *status);
    /* Whether the user may free it while it is active. */
    bool may_be_orphaned;
} ompi_request_class_t;

struct ompi_request {
    bool complete;
    bool active; /* started, and its completion not yet reported to the user */
    bool persistent;
    bool cancelled;
    int error;
    int source;
    int tag;
    int64_t bytes;
    char *error_text;
    ompi_task_t on_completion; /* submitted at completion if `run` is set: see ompi_request_notify */
    /* The rest is set by ompi_request_open. */
    const ompi_request_class_t *class;
    ompi_object_t *owner; /* a reference to the object whose handler gets this request's errors, or NULL */
    uint32_t handle;
};

/* Marks the start of an operation. This is all that a request needs which users never see. */
static inline void ompi_request_begin(ompi_request_t *request)
{
    request->complete = false;
    request->active = true;
    request->cancelled = false;
    request->error = MPI_SUCCESS;
    request->source = MPI_ANY_SOURCE;
    request->tag = MPI_ANY_TAG;
    request->bytes = 0;
    request->error_text = NULL;
    request->on_completion.run = NULL;
}

/* Makes a request fit for users: begun if `form` is OMPI_NONBLOCKING, inactive if it is OMPI_PERSISTENT. */
OPAL_MUST_CHECK static inline int ompi_request_open(ompi_request_t *request, const ompi_request_class_t *class,
                                                    ompi_form_t form, ompi_object_t *owner)
{
    request->handle = ompi_handle_open(OMPI_KIND_REQUEST, request);
    if (request->handle == 0) {
        return MPI_ERR_NO_MEM;
    }
    ompi_request_begin(request);
    request->persistent = form == OMPI_PERSISTENT;
    request->active = !request->persistent;
    request->class = class;
    request->owner = owner;
    if (owner != NULL) {
        ompi_object_retain(owner);
    }
    return MPI_SUCCESS;
}

static inline void ompi_request_close(ompi_request_t *request)
{
    ompi_handle_close(request->handle);
    if (OPAL_UNLIKELY(request->error_text != NULL)) {
        free(request->error_text);
    }
    ompi_object_release(request->owner);
}

static inline MPI_Request ompi_request_export(const ompi_request_t *request)
{
    return ompi_handle_to_user(request->handle);
}

/* A request that is always complete, with an empty status, for operations that finish at once. It needs no freeing. */
extern OPAL_HIDDEN ompi_request_t ompi_request_done;

OPAL_MUST_CHECK int ompi_request_init(void);

/* Counts completions, so that a wait for any of many requests knows when to look again. */
extern OPAL_HIDDEN uint64_t ompi_request_completions;

static inline void ompi_request_complete(ompi_request_t *request)
{
    ompi_request_completions++;
    request->complete = true;
    if (OPAL_UNLIKELY(request->on_completion.run != NULL)) {
        ompi_task_submit(&request->on_completion);
    }
    if (OPAL_UNLIKELY(ompi_lock_is_shared())) {
        ompi_progress_wake();
    }
}

/* Keeps `err` and the text recorded for it, to be reported with the completion. The first error wins. */
void ompi_request_set_error(ompi_request_t *request, int err);

/* The error of a complete request, with its text recorded again and then freed. */
OPAL_COLD int ompi_request_take_error(ompi_request_t *request);

static inline int ompi_request_result(ompi_request_t *request)
{
    return OPAL_LIKELY(request->error == MPI_SUCCESS) ? MPI_SUCCESS : ompi_request_take_error(request);
}

/* Has progress call `run(&request->on_completion)` once, after the begun request completes (or has completed). */
static inline void ompi_request_notify(ompi_request_t *request, bool (*run)(ompi_task_t *task))
{
    request->on_completion.run = run;
    if (request->complete) {
        ompi_task_submit(&request->on_completion);
    }
}

/* Waits for completion and returns the result. */
OPAL_MUST_CHECK static inline int ompi_request_wait(ompi_request_t *request)
{
    for (ompi_wait_t wait = {0}; !request->complete;) {
        ompi_wait_step(&wait);
    }
    return ompi_request_result(request);
}

/* Frees an opened request that is complete or inactive. */
static inline int ompi_request_destroy(ompi_request_t *request)
{
    return request->class->destroy(request);
}

#endif
