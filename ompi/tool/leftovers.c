/* What a program leaves behind: messages that nobody received, and handles that it did not free. */
#include <stdio.h>
#include <stdlib.h>

#include "ompi/coll/coll.h"
#include "ompi/tool/checker.h"
#include "orte/client/client.h"

/* Each place costs a look into the debug information. */
enum { MOST_LINES = 20 };

/* Those from one place in the program make one line, which describes the first. */
typedef struct {
    ompi_site_t site;
    int64_t count;
    char what[96];
} line_t;

typedef struct {
    line_t lines[MOST_LINES];
    int count;
    int64_t others;
} list_t;

/* Returns the line if it is new and so needs its `what`, and otherwise NULL. */
static line_t *add(list_t *list, ompi_site_t site)
{
    for (line_t *line = list->lines; line < list->lines + list->count; line++) {
        if (line->site.caller == site.caller && line->site.routine == site.routine) {
            line->count++;
            return NULL;
        }
    }
    if (list->count == MOST_LINES) {
        list->others++;
        return NULL;
    }
    list->lines[list->count] = (line_t){.site = site, .count = 1};
    return &list->lines[list->count++];
}

static void print(const list_t *list, const char *fault)
{
    for (const line_t *line = list->lines; line < list->lines + list->count; line++) {
        (void)fprintf(stderr,
                      line->count > 1 ? "osprey: rank %d: check: %s: %s, from %s, and %" PRId64 " more from there\n"
                                      : "osprey: rank %d: check: %s: %s, from %s\n",
                      orte_job.rank, fault, line->what, ompi_site_describe(line->site).text, line->count - 1);
    }
    if (list->others > 0) {
        (void)fprintf(stderr, "osprey: rank %d: check: %s: %" PRId64 " more from other places\n", orte_job.rank, fault,
                      list->others);
    }
}

/* Every checked send is synchronous, so one that can still be cancelled has not been received. */
static void withdraw(ompi_transfer_t *send, list_t *list)
{
    /* Whatever waits for the completion may free the transfer. */
    bool (*const on_completion)(ompi_task_t * task) = send->request.on_completion.run;
    send->request.on_completion.run = NULL;
    ompi_outgoing_cancel(send);
    for (ompi_wait_t wait = {0}; !send->request.complete;) {
        ompi_wait_step(&wait);
    }
    line_t *line = send->request.cancelled ? add(list, (ompi_site_t){send->routine, send->caller}) : NULL;
    if (line != NULL) {
        (void)snprintf(line->what, sizeof line->what, "a message of %" PRId64 " bytes to rank %d with tag %d",
                       send->data.bytes, send->peer->proc->rank, send->entry.envelope.tag);
    }
    if (on_completion != NULL) {
        ompi_request_notify(&send->request, on_completion);
    }
}

int ompi_checker_finalize(ompi_comm_t *world, bool is_last_user)
{
    static ompi_routine_t routine = {.name = "MPI_Finalize", .flow = OMPI_FLOW_AGREED};
    ompi_agreement_check(&(ompi_call_t){.routine = &routine, .object = &world->object});
    for (ompi_wait_t wait = {0}; !opal_list_is_empty(&ompi_p2p.busy_peers);) {
        ompi_wait_step(&wait);
    }
    /* After this, nobody posts a receive. */
    const int err = ompi_coll_barrier(world, OMPI_BLOCKING, NULL);
    list_t list = {0};
    for (int chunk = 1; is_last_user && chunk < OMPI_HANDLE_CHUNKS && ompi_handle_chunks[chunk] != NULL; chunk++) {
        for (int index = 0; index < OMPI_HANDLE_CHUNK_SLOTS; index++) {
            const ompi_slot_t *slot = &ompi_handle_chunks[chunk][index];
            ompi_transfer_t *send = ompi_slot_kind(slot) == OMPI_KIND_OUTGOING ? slot->item : NULL;
            if (send != NULL && (send->flags & OMPI_SEND_CHECKED) != 0 && send->peer->proc->job == orte_job.id) {
                withdraw(send, &list);
            }
        }
    }
    print(&list, "never received");
    return err;
}

static bool is_leaked(const ompi_origin_t *origin)
{
    const ompi_kind_t kind = origin->routine->makes;
    const void *item = ompi_handle_find(origin->handle, kind);
    return item != NULL && item != ompi_comm_parent &&
           !(kind == OMPI_KIND_DATATYPE && ((const ompi_datatype_t *)item)->predefined);
}

void ompi_checker_list_leaks(void)
{
    static const char *const kinds[] = {
        [OMPI_KIND_COMM] = "a communicator", [OMPI_KIND_DATATYPE] = "a datatype", [OMPI_KIND_FILE] = "a file",
        [OMPI_KIND_GROUP] = "a group",       [OMPI_KIND_OP] = "an operator",      [OMPI_KIND_REQUEST] = "a request",
        [OMPI_KIND_WIN] = "a window"};
    list_t list = {0};
    for (uint32_t slot = 0; slot < ompi_origin_count(); slot++) {
        const ompi_origin_t *origin = ompi_origin_at(slot);
        line_t *line = origin->routine != NULL && is_leaked(origin)
                           ? add(&list, (ompi_site_t){origin->routine, origin->caller})
                           : NULL;
        if (line != NULL) {
            (void)snprintf(line->what, sizeof line->what, "%s", kinds[origin->routine->makes]);
        }
        ompi_pending_free(origin->pending);
    }
    print(&list, "never freed");
}
