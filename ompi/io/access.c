/* The one routine behind every read and write: it finds the place, and runs the access here or on a worker. */
#include "ompi/io/access.h"

#include <stdlib.h>

#include "opal/util/tunable.h"

/* Copying this much takes about as long as handing an access to a worker and hearing back. */
enum { LARGEST_BRIEF_ACCESS = 256 << 10 };

/* ---- Where ---- */

static int check_mode(const ompi_file_t *file, unsigned how)
{
    if (!(how & OMPI_IO_WRITE) && (file->mode & MPI_MODE_WRONLY)) {
        return ompi_error(MPI_ERR_ACCESS, "\"%s\" was opened with MPI_MODE_WRONLY", file->storage.name);
    }
    const int err = how & OMPI_IO_WRITE ? ompi_file_check_writable(file) : MPI_SUCCESS;
    if (err != MPI_SUCCESS || (how & OMPI_IO_SHARED)) {
        return err;
    }
    return ompi_file_check_seekable(file, how & OMPI_IO_AT ? "explicit offsets" : "the individual file pointer");
}

static void await_collective_accesses(ompi_file_t *file)
{
    for (ompi_wait_t wait = {0}; file->collective_worker.pending > 0;) {
        ompi_wait_step(&wait);
    }
}

/* Collective: takes room for all ranks at the shared pointer, and finds this rank's part of it. */
static int claim_in_order(ompi_file_t *file, int err, int64_t etypes, int64_t *offset)
{
    ompi_io_team_t *team = &file->team;
    await_collective_accesses(file);
    err = ompi_io_team_gather(team, &(ompi_io_note_t){.error = err, .values = {etypes}});
    if (err != MPI_SUCCESS) {
        return err;
    }
    int64_t before = 0;
    int64_t total = 0;
    for (int rank = 0; rank < team->size; rank++) {
        before = rank == team->rank ? total : before;
        if (team->notes[rank].values[0] >= OMPI_STORAGE_LIMIT - total) {
            return ompi_error(MPI_ERR_COUNT, "the counts of the ranks add up to more than 2^62 etypes");
        }
        total += team->notes[rank].values[0];
    }
    const ompi_io_note_t note = {.values = {team->rank == 0 ? ompi_ledger_advance(&file->ledger, total) : 0}};
    err = ompi_io_team_gather(team, &note);
    *offset = team->notes[0].values[0] + before;
    return err;
}

/* Finds the access's region, and moves the file pointer past it. */
static int place(ompi_access_t *access, unsigned how)
{
    ompi_file_t *file = access->file;
    const ompi_view_t *view = &file->view;
    int64_t length = 0;
    int err = ompi_conversion_start(&access->conversion, view->datarep, &access->data, &length);
    if (err == MPI_SUCCESS && length % view->etype_size != 0) {
        err = ompi_error(MPI_ERR_TYPE, "the data has %" PRId64 " bytes, which is no multiple of the etype's %" PRId64,
                         length, view->etype_size);
    }
    const int64_t etypes = length / view->etype_size;
    if (how & OMPI_IO_SHARED) {
        /* What fits nowhere must not move the pointer. */
        err = err ? err : ompi_view_locate(view, 0, length, &access->region);
        file->shared_pointer_moved = true;
        if (access->collective) {
            err = claim_in_order(file, err, etypes, &access->offset);
        } else if (err == MPI_SUCCESS && etypes != 0) {
            access->offset = ompi_ledger_advance(&file->ledger, etypes);
        }
    } else if (!(how & OMPI_IO_AT)) {
        access->offset = file->pointer;
    }
    err = err ? err : ompi_view_locate(view, access->offset, length, &access->region);
    if (err == MPI_SUCCESS && !(how & (OMPI_IO_AT | OMPI_IO_SHARED))) {
        file->pointer += etypes;
    }
    return err;
}

/* ---- Running ---- */

static int64_t start_clock(void)
{
    return opal_tunables.explain_io ? opal_clock_ns() : 0;
}

static void stop_clock(ompi_access_t *access, int64_t began)
{
    access->outcome.run_size = access->region.run_size;
    access->outcome.ns = began != 0 ? opal_clock_ns() - began : 0;
}

/* Without the lock. A collective access takes part even if placing it gave the error `err`. */
static int run(ompi_access_t *access, int err)
{
    const int64_t began = start_clock();
    if (access->collective) {
        err = ompi_access_collectively(access, err);
    } else {
        err = err ? err : ompi_access_directly(access);
    }
    stop_clock(access, began);
    return err;
}

static int begin(ompi_access_t *access, ompi_file_t *file, int64_t offset, const ompi_data_t *data, unsigned how)
{
    *access = (ompi_access_t){
        .file = file,
        .data = *data,
        .writes = (how & OMPI_IO_WRITE) != 0,
        .collective = (how & OMPI_IO_ALL) != 0,
        .offset = offset,
        .outcome = {.local_reasons = OMPI_REASON_INDEPENDENT, .global_reasons = OMPI_REASON_INDEPENDENT}};
    ompi_object_retain(OMPI_OBJECT(data->type));
    file->accesses++;
    return place(access, how);
}

static void end(ompi_access_t *access)
{
    ompi_io_record(&access->file->record, access->writes, &access->outcome);
    ompi_conversion_end(&access->conversion);
    access->file->accesses--;
    if (ompi_gate() != 0) {
        ompi_progress_wake();
    }
    ompi_object_release(OMPI_OBJECT(access->data.type));
}

static int access_now(ompi_file_t *file, int64_t offset, const ompi_data_t *data, MPI_Status *status, unsigned how)
{
    ompi_access_t access;
    if (how & OMPI_IO_ALL) {
        await_collective_accesses(file);
    }
    int err = begin(&access, file, offset, data, how);
    const int64_t pointer = file->pointer;
    const bool held = ompi_lock_drop();
    err = run(&access, err);
    ompi_lock_restore(held);
    /* As in POSIX, the pointer stays at the end of what was read, unless another thread has moved it meanwhile. */
    if (!(how & (OMPI_IO_AT | OMPI_IO_SHARED)) && file->pointer == pointer) {
        file->pointer = access.offset + (err == MPI_SUCCESS ? access.outcome.bytes / file->view.etype_size : 0);
    }
    ompi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, err == MPI_SUCCESS ? access.delivered : 0);
    end(&access);
    return err;
}

/* ---- In the background ---- */

typedef struct background {
    ompi_request_t request;
    ompi_io_job_t job;
    ompi_access_t access;
} background_t;

static void work(ompi_io_job_t *job)
{
    background_t *background = OPAL_CONTAINER_OF(job, background_t, job);
    ompi_request_t *request = &background->request;
    const int placed = ompi_request_result(request);
    request->error = MPI_SUCCESS;
    ompi_request_set_error(request, run(&background->access, placed));
}

static void finish(ompi_io_job_t *job)
{
    background_t *background = OPAL_CONTAINER_OF(job, background_t, job);
    end(&background->access);
    background->request.bytes = background->request.error == MPI_SUCCESS ? background->access.delivered : 0;
    ompi_request_complete(&background->request);
}

static int destroy(ompi_request_t *request)
{
    ompi_request_close(request);
    free(OPAL_CONTAINER_OF(request, background_t, request));
    return MPI_SUCCESS;
}

/* Cancelling is allowed to fail, and here it always does. */
static int carry_on(ompi_request_t *request)
{
    (void)request;
    return MPI_SUCCESS;
}

/* Carries out a brief access on the caller's thread, if it may, and returns whether it did. `may_wait` allows waiting
 * for other ranks. */
static bool work_here(background_t *background, bool may_wait)
{
    ompi_access_t *access = &background->access;
    ompi_file_t *file = access->file;
    if (access->region.length > LARGEST_BRIEF_ACCESS ||
        (access->collective && (!may_wait || file->team.nodes > 1 || file->collective_worker.pending > 0))) {
        return false;
    }
    const bool held = ompi_lock_drop();
    const int64_t began = start_clock();
    bool done = ompi_storage_is_local(&file->storage);
    if (done && access->collective) {
        work(&background->job);
    } else if (done && (done = ompi_access_from_cache(access))) {
        stop_clock(access, began);
    }
    ompi_lock_restore(held);
    return done;
}

static int access_later(ompi_file_t *file, int64_t offset, const ompi_data_t *data, unsigned how, bool may_wait,
                        ompi_request_t **request_out)
{
    static const ompi_request_class_t class = {.destroy = destroy, .cancel = carry_on, .may_be_orphaned = true};
    background_t *background = malloc(sizeof *background);
    int err = background != NULL ? ompi_request_open(&background->request, &class, OMPI_NONBLOCKING, OMPI_OBJECT(file))
                                 : ompi_error_no_memory();
    if (err != MPI_SUCCESS) {
        free(background);
        return err;
    }
    background->job = (ompi_io_job_t){.work = work, .finish = finish};
    err = begin(&background->access, file, offset, data, how);
    if (how & OMPI_IO_ALL) {
        ompi_request_set_error(&background->request, err);
        err = MPI_SUCCESS;
    }
    if (err == MPI_SUCCESS && work_here(background, may_wait)) {
        finish(&background->job);
    } else if (err == MPI_SUCCESS) {
        err = ompi_io_worker_submit(how & OMPI_IO_ALL ? &file->collective_worker : &file->independent_worker,
                                    &background->job);
    }
    if (err != MPI_SUCCESS) {
        end(&background->access);
        (void)destroy(&background->request);
        return err;
    }
    *request_out = &background->request;
    return MPI_SUCCESS;
}

int ompi_file_access(ompi_file_t *file, int64_t offset, const ompi_data_t *data, MPI_Status *status, unsigned how,
                     ompi_form_t form, ompi_request_t **request_out)
{
    const int err = check_mode(file, how);
    if (err != MPI_SUCCESS) {
        return err;
    }
    return form == OMPI_BLOCKING ? access_now(file, offset, data, status, how)
                                 : access_later(file, offset, data, how, false, request_out);
}

/* ---- Split collective access ---- */

static const char *split_name(unsigned how)
{
    if (how & OMPI_IO_WRITE) {
        return how & OMPI_IO_SHARED ? "write_ordered" : how & OMPI_IO_AT ? "write_at_all" : "write_all";
    }
    return how & OMPI_IO_SHARED ? "read_ordered" : how & OMPI_IO_AT ? "read_at_all" : "read_all";
}

static int refuse_unended(const ompi_file_t *file)
{
    return ompi_error(MPI_ERR_IO, "MPI_File_%s_begin on \"%s\" has not been ended", split_name(file->split.how),
                      file->storage.name);
}

int ompi_file_access_begin(ompi_file_t *file, int64_t offset, const ompi_data_t *data, unsigned how)
{
    if (file->split.request != NULL) {
        return refuse_unended(file);
    }
    file->split.how = how;
    const int err = check_mode(file, how);
    /* The standard lets this half do all that the blocking call does. */
    return err ? err : access_later(file, offset, data, how, true, &file->split.request);
}

int ompi_file_access_end(ompi_file_t *file, const void *buffer, MPI_Status *status, unsigned how)
{
    /* The standard passes the buffer only so that Fortran compilers know that it changes. */
    (void)buffer;
    ompi_request_t *request = file->split.request;
    if (request == NULL) {
        return ompi_error(MPI_ERR_IO, "there has been no MPI_File_%s_begin on \"%s\"", split_name(how),
                          file->storage.name);
    }
    if (how != file->split.how) {
        return refuse_unended(file);
    }
    const int err = ompi_request_wait(request);
    ompi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, request->bytes);
    file->split.request = NULL;
    (void)destroy(request);
    return err;
}
