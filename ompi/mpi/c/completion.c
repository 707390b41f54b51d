#include "ompi/mpi/c/completion.h"

#include "ompi/p2p/p2p.h"
#include "ompi/request/generalized.h"

/* The request of a handle that was checked, or NULL if it is null, inactive or has been completed since. */
OPAL_INLINE ompi_request_t *active_request(MPI_Request handle)
{
    ompi_request_t *request = ompi_handle_find((uintptr_t)handle, OMPI_KIND_REQUEST);
    return request != NULL && request->active ? request : NULL;
}

static int check_requests(int count, const MPI_Request *handles)
{
    MPI_Request done = ompi_request_export(&ompi_request_done);
    for (int i = 0; i < count; i++) {
        if (handles[i] != done && handles[i] != MPI_REQUEST_NULL &&
            ompi_handle_find((uintptr_t)handles[i], OMPI_KIND_REQUEST) == NULL) {
            return ompi_refuse_handle_at(handles[i], OMPI_KIND_REQUEST, "array_of_requests", i);
        }
    }
    return MPI_SUCCESS;
}

static void set_empty(MPI_Status *status)
{
    ompi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_ERROR = MPI_SUCCESS;
    }
}

static OPAL_COLD int blame(const ompi_request_t *request, int err)
{
    if (request->error_text != NULL) {
        ompi_error_record(err, "%s", request->error_text);
    }
    ompi_error_set_target(request->owner);
    return err;
}

/* Reports a complete request and, unless inspecting, makes it inactive or frees it. */
OPAL_INLINE int conclude(ompi_patience_t patience, ompi_request_t *request, const MPI_Request *handle,
                         MPI_Status *status)
{
    int err = request->error;
    if (OPAL_UNLIKELY(request->class->query != NULL)) {
        err = request->class->query(request, status);
    } else if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = request->source;
        status->MPI_TAG = request->tag;
        ompi_status_set_private(status, request->bytes, request->cancelled);
    }
    if (OPAL_UNLIKELY(err != MPI_SUCCESS)) {
        err = blame(request, err);
    }
    if (patience == OMPI_INSPECT) {
        return err;
    }
    if (request->persistent) {
        request->active = false;
        (void)ompi_request_result(request);
        return err;
    }
    *(MPI_Request *)handle = MPI_REQUEST_NULL;
    if (OPAL_LIKELY(request->class == &ompi_recv_class)) {
        ompi_message_request_close((ompi_message_request_t *)request);
        return err;
    }
    const int destroy_err = request != &ompi_request_done ? ompi_request_destroy(request) : MPI_SUCCESS;
    return destroy_err ? destroy_err : err;
}

OPAL_INLINE void await(ompi_request_t *request)
{
    if (request->complete || ompi_recv_hasten(request)) {
        return;
    }
    for (ompi_wait_t wait = {0}; !request->complete;) {
        ompi_wait_step(&wait);
    }
}

int ompi_complete_one(ompi_patience_t patience, MPI_Request *handle, bool *done, MPI_Status *status)
{
    ompi_request_t *request = ompi_handle_find((uintptr_t)*handle, OMPI_KIND_REQUEST);
    if (request == NULL && *handle != MPI_REQUEST_NULL) {
        return ompi_refuse_handle(*handle, OMPI_KIND_REQUEST, "request");
    }
    const bool is_active = request != NULL && request->active;
    if (is_active && patience == OMPI_WAIT) {
        await(request);
    } else if (patience != OMPI_WAIT) {
        if (is_active && !request->complete) {
            ompi_progress_test();
        }
        *done = !is_active || request->complete;
        if (!*done) {
            return MPI_SUCCESS;
        }
    }
    if (!is_active) {
        set_empty(status);
        return MPI_SUCCESS;
    }
    return conclude(patience, request, handle, status);
}

static MPI_Status *status_at(MPI_Status *statuses, int index)
{
    return statuses != MPI_STATUSES_IGNORE ? &statuses[index] : MPI_STATUS_IGNORE;
}

/* Notes the code of the request that fills statuses[place]. The error fields are written only once one has failed. */
static OPAL_COLD int note_failure(int so_far, int err, int index, MPI_Status *statuses, int place)
{
    if (statuses != MPI_STATUSES_IGNORE) {
        for (int earlier = 0; so_far == MPI_SUCCESS && earlier < place; earlier++) {
            statuses[earlier].MPI_ERROR = MPI_SUCCESS;
        }
        statuses[place].MPI_ERROR = err;
    }
    if (err != MPI_SUCCESS) {
        const char *text = ompi_error_text(err);
        ompi_error_record(MPI_ERR_IN_STATUS, "array_of_requests[%d] failed with code %d%s%s", index, err,
                          text != NULL ? ": " : "", text != NULL ? text : "");
    }
    return MPI_ERR_IN_STATUS;
}

static bool are_all_complete(int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        const ompi_request_t *request = active_request(handles[i]);
        if (request != NULL && !request->complete) {
            return false;
        }
    }
    return true;
}

int ompi_complete_all(ompi_patience_t patience, int count, const MPI_Request *handles, bool *done, MPI_Status *statuses)
{
    int result = check_requests(count, handles);
    if (result != MPI_SUCCESS) {
        return result;
    }
    if (patience != OMPI_WAIT) {
        if (!are_all_complete(count, handles)) {
            ompi_progress_test();
        }
        *done = are_all_complete(count, handles);
        if (!*done) {
            return MPI_SUCCESS;
        }
    }
    for (int i = 0; i < count; i++) {
        ompi_request_t *request = active_request(handles[i]);
        int err = MPI_SUCCESS;
        if (request == NULL) {
            set_empty(status_at(statuses, i));
        } else {
            await(request);
            err = conclude(patience, request, &handles[i], status_at(statuses, i));
        }
        if (OPAL_UNLIKELY((err | result) != MPI_SUCCESS)) {
            result = note_failure(result, err, i, statuses, i);
        }
    }
    return result;
}

enum { NONE_ACTIVE = MPI_UNDEFINED, NONE_COMPLETE = -1, NO_REQUEST = -2 };

/* Looks once around the array, from `start` on, and no further than to a complete request. */
OPAL_INLINE int first_complete(int count, const MPI_Request *handles, int start)
{
    int found = NONE_ACTIVE;
    for (int step = 0; step < count; step++) {
        const int i = step < count - start ? start + step : step - (count - start);
        if (handles[i] == MPI_REQUEST_NULL) {
            continue;
        }
        const ompi_request_t *request = ompi_handle_find((uintptr_t)handles[i], OMPI_KIND_REQUEST);
        if (request == NULL) {
            return NO_REQUEST;
        }
        if (request->active && request->complete) {
            return i;
        }
        found = request->active ? NONE_COMPLETE : found;
    }
    return found;
}

OPAL_INLINE int find_complete(ompi_patience_t patience, int count, const MPI_Request *handles, int start)
{
    /* A look at a long array takes as long as many passes, so what is arriving anyway is taken in first. */
    enum { REQUESTS_PER_PASS = 256 };
    const ompi_request_t *likely = count >= REQUESTS_PER_PASS ? active_request(handles[start]) : NULL;
    if (count >= REQUESTS_PER_PASS && (likely == NULL || !likely->complete)) {
        for (int left = count; left > 0 && ompi_progress(); left -= REQUESTS_PER_PASS) {
        }
    }
    int found = first_complete(count, handles, start);
    for (ompi_wait_t wait = {0}; found == NONE_COMPLETE;) {
        const uint64_t before = ompi_request_completions;
        if (patience == OMPI_WAIT) {
            ompi_wait_step(&wait);
        } else {
            ompi_progress_test();
        }
        found = ompi_request_completions != before ? first_complete(count, handles, start) : found;
        if (patience != OMPI_WAIT) {
            break;
        }
    }
    return found;
}

int ompi_complete_any(ompi_patience_t patience, int count, const MPI_Request *handles, int *index_out, bool *done,
                      MPI_Status *status)
{
    /* The search of a long array resumes where the last one ended. That is fair, and requests mostly complete in order.
     */
    enum { SHORT_ARRAY = 16 };
    static struct {
        const MPI_Request *handles;
        int next;
    } last;
    const int start = count > SHORT_ARRAY && handles == last.handles && last.next < count ? last.next : 0;
    const int found = find_complete(patience, count, handles, start);
    /* A search that finds nothing has checked every handle. In a long array, the rest are left to later searches. */
    if (found == NO_REQUEST || (found >= 0 && count <= SHORT_ARRAY)) {
        const int err = check_requests(count, handles);
        if (err != MPI_SUCCESS) {
            return err;
        }
    }
    *index_out = found >= 0 ? found : MPI_UNDEFINED;
    if (done != NULL) {
        *done = found != NONE_COMPLETE;
    }
    if (found == NONE_ACTIVE) {
        set_empty(status);
    }
    if (found < 0) {
        return MPI_SUCCESS;
    }
    last.handles = handles;
    last.next = found + 1;
    return conclude(patience, active_request(handles[found]), &handles[found], status);
}

int ompi_complete_some(ompi_patience_t patience, int count, const MPI_Request *handles, int *count_out, int *indices,
                       MPI_Status *statuses)
{
    int result = check_requests(count, handles);
    if (result != MPI_SUCCESS) {
        return result;
    }
    const int first = find_complete(patience, count, handles, 0);
    if (first == NO_REQUEST) {
        return check_requests(count, handles);
    }
    int place = 0;
    for (int i = first; i >= 0 && i < count; i++) {
        ompi_request_t *request = active_request(handles[i]);
        if (request == NULL || !request->complete) {
            continue;
        }
        const int err = conclude(patience, request, &handles[i], status_at(statuses, place));
        if (OPAL_UNLIKELY((err | result) != MPI_SUCCESS)) {
            result = note_failure(result, err, i, statuses, place);
        }
        indices[place++] = i;
    }
    *count_out = first == NONE_ACTIVE ? MPI_UNDEFINED : place;
    return result;
}

static int check_startable(const ompi_request_t *request)
{
    if (!request->persistent) {
        return ompi_error(MPI_ERR_REQUEST, "the request is not persistent");
    }
    return request->active ? ompi_error(MPI_ERR_REQUEST, "the request is active already") : MPI_SUCCESS;
}

int ompi_start_one(ompi_request_t *request)
{
    int err = check_startable(request);
    if (err == MPI_SUCCESS) {
        ompi_request_begin(request);
        err = request->class->start(request);
        request->active = err == MPI_SUCCESS;
    }
    return err;
}

int ompi_start_all(int count, const MPI_Request *handles)
{
    /* Nothing starts unless all can. */
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < count; i++) {
            ompi_request_t *request = ompi_handle_find((uintptr_t)handles[i], OMPI_KIND_REQUEST);
            if (request == NULL) {
                return ompi_refuse_handle_at(handles[i], OMPI_KIND_REQUEST, "array_of_requests", i);
            }
            const int err = pass == 0 ? check_startable(request) : ompi_start_one(request);
            if (err != MPI_SUCCESS) {
                const char *text = ompi_error_text(err);
                ompi_error_set_target(request->owner);
                return ompi_error(err, "array_of_requests[%d]: %s", i, text != NULL ? text : "it cannot start");
            }
        }
    }
    return MPI_SUCCESS;
}

int ompi_cancel(ompi_request_t *request)
{
    if (request->class->cancel == NULL) {
        return ompi_error(MPI_ERR_REQUEST, "request is of a kind that cannot be cancelled");
    }
    if (!request->active) {
        return ompi_error(MPI_ERR_REQUEST, "request has not been started");
    }
    return request->complete && !ompi_request_is_generalized(request) ? MPI_SUCCESS : request->class->cancel(request);
}

/* MPI_Comm_disconnect waits for a communicator's orphans. */
static void count_orphan(const ompi_request_t *request, int change)
{
    if (request->owner != NULL && request->owner->class->kind == OMPI_KIND_COMM &&
        !ompi_request_is_generalized(request)) {
        ((ompi_comm_t *)request->owner)->orphans += change;
    }
}

static bool destroy_orphan(ompi_task_t *task)
{
    ompi_request_t *request = OPAL_CONTAINER_OF(task, ompi_request_t, on_completion);
    if (request->error_text != NULL) {
        ompi_fatal("an operation failed after MPI_Request_free, so no call can report it: %s", request->error_text);
    }
    count_orphan(request, -1);
    (void)ompi_request_destroy(request);
    return true;
}

int ompi_free_request(MPI_Request *handle)
{
    ompi_request_t *request = NULL;
    const int err = OMPI_RESOLVE(*handle, OMPI_KIND_REQUEST, "request", request);
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (request->active && !request->complete && !request->class->may_be_orphaned) {
        ompi_error_set_target(request->owner);
        return ompi_error(MPI_ERR_REQUEST, "request is active, and of a kind that must be completed first");
    }
    *handle = MPI_REQUEST_NULL;
    if (!request->active || request->complete) {
        return ompi_request_destroy(request);
    }
    /* A copy of a generalised request's handle is still needed, for MPI_Grequest_complete. */
    if (!ompi_request_is_generalized(request)) {
        ompi_handle_set_kind(request->handle, OMPI_KIND_NONE);
    }
    count_orphan(request, 1);
    ompi_request_notify(request, destroy_orphan);
    return MPI_SUCCESS;
}
