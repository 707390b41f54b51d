/* A send buffer must keep its checksum, and receive buffers must lie apart. Contiguous receives are in a search tree,
 * which can order them because they do not overlap; the others are compared pair by pair. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/datatype/cursor.h"
#include "ompi/tool/checker.h"

/* A receive is compared with this many of the latest ones that are not contiguous, which bounds its cost. */
enum { MOST_COMPARED = 256, CHECKSUM_LANES = 4 };

typedef struct {
    uintptr_t start;
    uintptr_t end;
} stretch_t;

typedef struct ompi_pending {
    stretch_t bounds; /* of `received`; first, as the key of the tree */
    ompi_site_t site;
    ompi_data_t sent; /* both hold a reference to their type, which is NULL if there is nothing to watch */
    ompi_data_t received;
    uint64_t checksum;
    bool is_active;
    opal_link_t link;
    stretch_t *stretches; /* in rising order; made when first needed */
    size_t stretch_count;
} pending_t;

static void *tree;
static opal_link_t whole_receives = OPAL_LIST_INITIALIZER(whole_receives);
static opal_link_t scattered_receives = OPAL_LIST_INITIALIZER(scattered_receives);

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    return sum ^ sum >> 32;
}

static uint64_t checksum_of(const ompi_data_t *data)
{
    uint64_t sums[CHECKSUM_LANES] = {0};
    uint64_t stage[OMPI_DATA_STAGE / sizeof sums][CHECKSUM_LANES];
    for (int64_t at = 0; at < data->bytes; at += OMPI_DATA_STAGE) {
        const size_t length = (size_t)OPAL_MIN(data->bytes - at, OMPI_DATA_STAGE);
        const size_t rows = (length + sizeof sums - 1) / sizeof sums;
        memset(stage[rows - 1], 0, sizeof sums);
        ompi_data_pack(data, at, stage, length);
        for (size_t row = 0; row < rows; row++) {
#pragma GCC unroll 4
            for (size_t lane = 0; lane < CHECKSUM_LANES; lane++) {
                sums[lane] = mix(sums[lane], stage[row][lane]);
            }
        }
    }
    return mix(mix(mix(mix(0, sums[0]), sums[1]), sums[2]), sums[3]);
}

/* Overlapping stretches are equal. */
static int compare_apart(const void *left, const void *right)
{
    const stretch_t *first = left;
    const stretch_t *second = right;
    return (first->start >= second->end) - (first->end <= second->start);
}

static int compare_starts(const void *left, const void *right)
{
    const stretch_t *first = left;
    const stretch_t *second = right;
    return (first->start > second->start) - (first->start < second->start);
}

static stretch_t bounds_of(const ompi_data_t *data)
{
    const int64_t last = (data->count - 1) * data->type->extent;
    const uintptr_t first = (uintptr_t)ompi_data_start(data);
    return (stretch_t){first + (uintptr_t)OPAL_MIN(last, 0),
                       first + (uintptr_t)(OPAL_MAX(last, 0) + data->type->true_extent)};
}

/* Counts the stretches of the data, and stores them unless `stretches` is NULL. */
static size_t list_stretches(const ompi_data_t *data, stretch_t *stretches)
{
    size_t count = 0;
    ompi_cursor_t cursor;
    ompi_cursor_seek(&cursor, data->type->layout, 0);
    for (int64_t left = data->bytes; left > 0;) {
        const ompi_run_t run = ompi_cursor_next(&cursor, left);
        for (int64_t i = 0; stretches != NULL && i < run.count; i++) {
            const uintptr_t start = (uintptr_t)ompi_address_add(data->base, run.displacement + i * run.stride);
            stretches[count + (size_t)i] = (stretch_t){start, start + (uintptr_t)run.length};
        }
        count += (size_t)run.count;
        left -= run.count * run.length;
    }
    return count;
}

static void make_stretches(pending_t *pending)
{
    if (pending->stretches != NULL) {
        return;
    }
    const ompi_datatype_t *type = pending->received.type;
    pending->stretches = ompi_watch_allocate(list_stretches(&pending->received, NULL), sizeof(stretch_t));
    pending->stretch_count = list_stretches(&pending->received, pending->stretches);
    if (!type->ascending || (pending->received.count > 1 && type->extent < type->true_extent)) {
        qsort(pending->stretches, pending->stretch_count, sizeof(stretch_t), compare_starts);
    }
}

static bool do_overlap(pending_t *first, pending_t *second)
{
    if (compare_apart(&first->bounds, &second->bounds) != 0) {
        return false;
    }
    make_stretches(first);
    make_stretches(second);
    for (size_t i = 0, j = 0; i < first->stretch_count && j < second->stretch_count;) {
        const int order = compare_apart(&first->stretches[i], &second->stretches[j]);
        if (order == 0) {
            return true;
        }
        i += order < 0;
        j += order > 0;
    }
    return false;
}

static const pending_t *find_whole(const stretch_t *stretch)
{
    void *const *node = tfind(stretch, &tree, compare_apart);
    return node != NULL ? *node : NULL;
}

/* Enters a receive among the pending ones, and returns one that it overlaps, or NULL. */
static const pending_t *enter(pending_t *pending)
{
    const bool is_whole = ompi_data_is_contiguous(&pending->received);
    const pending_t *found = NULL;
    if (is_whole) {
        void *const *node = tsearch(pending, &tree, compare_apart);
        if (node == NULL) {
            ompi_fatal("no memory to check another receive");
        }
        found = *node != pending ? *node : NULL;
    } else if (find_whole(&pending->bounds) != NULL) {
        make_stretches(pending);
        for (size_t i = 0; found == NULL && i < pending->stretch_count; i++) {
            found = find_whole(&pending->stretches[i]);
        }
    }
    opal_link_t *link = scattered_receives.previous;
    for (int i = 0; found == NULL && link != &scattered_receives && i < MOST_COMPARED; i++, link = link->previous) {
        pending_t *other = OPAL_CONTAINER_OF(link, pending_t, link);
        found = do_overlap(pending, other) ? other : NULL;
    }
    opal_list_append(is_whole ? &whole_receives : &scattered_receives, &pending->link);
    return found;
}

static void activate(pending_t *pending)
{
    pending->is_active = true;
    if (pending->sent.type != NULL) {
        pending->checksum = checksum_of(&pending->sent);
    }
    if (pending->received.type == NULL) {
        return;
    }
    const pending_t *other = enter(pending);
    if (other != NULL) {
        ompi_fatal("check: the buffer of %s overlaps that of %s, which has not been completed",
                   ompi_site_describe(pending->site).text, ompi_site_describe(other->site).text);
    }
}

static void deactivate(pending_t *pending)
{
    if (pending->is_active && pending->received.type != NULL) {
        opal_list_remove(&pending->link);
        if (ompi_data_is_contiguous(&pending->received)) {
            (void)tdelete(pending, &tree, compare_apart);
        }
    }
    pending->is_active = false;
}

void ompi_pending_free(pending_t *pending)
{
    if (pending != NULL) {
        deactivate(pending);
        ompi_object_release(OMPI_OBJECT(pending->sent.type));
        ompi_object_release(OMPI_OBJECT(pending->received.type));
        free(pending->stretches);
        free(pending);
    }
}

static ompi_data_t hold(const ompi_data_t *data)
{
    ompi_object_retain(&data->type->object);
    return *data;
}

/* NULL if the call has no buffer to watch. */
static pending_t *pending_of_call(const ompi_call_t *call)
{
    const bool sends = call->has_dest && call->dest != MPI_PROC_NULL && call->sent != NULL && call->sent->bytes > 0 &&
                       call->routine->form != OMPI_BLOCKING;
    const bool receives =
        call->has_source && call->source != MPI_PROC_NULL && call->received != NULL && call->received->bytes > 0;
    /* No other receive can begin while the only thread is in a blocking one. */
    const bool is_alone = call->routine->form == OMPI_BLOCKING && ompi_gate() == 0 && tree == NULL &&
                          opal_list_is_empty(&scattered_receives);
    if ((!sends && !receives) || is_alone) {
        return NULL;
    }
    pending_t *pending = ompi_watch_allocate_raw(sizeof *pending);
    *pending = (pending_t){.site = {call->routine, call->caller}};
    if (sends) {
        pending->sent = hold(call->sent);
    }
    if (receives) {
        pending->received = hold(call->received);
        pending->bounds = bounds_of(call->received);
    }
    return pending;
}

static pending_t *pending_of_handle(uint32_t handle)
{
    const ompi_origin_t *origin = ompi_origin_at(handle);
    return origin->handle == handle ? origin->pending : NULL;
}

void ompi_pending_begin(ompi_call_t *call)
{
    call->pending = pending_of_call(call);
    if (call->pending != NULL && call->routine->form != OMPI_PERSISTENT) {
        activate(call->pending);
    }
    call->handles = call->request_count > 1 ? ompi_watch_allocate((size_t)call->request_count, sizeof *call->handles)
                                            : &call->only_handle;
    for (int i = 0; i < call->request_count; i++) {
        const ompi_request_t *request = ompi_handle_find((uintptr_t)call->requests[i], OMPI_KIND_REQUEST);
        pending_t *pending = request != NULL ? pending_of_handle(request->handle) : NULL;
        call->handles[i] = pending != NULL ? request->handle : 0;
        if (pending != NULL && call->routine->flow == OMPI_FLOW_START && !request->active && !pending->is_active) {
            activate(pending);
        }
    }
}

/* Any call that was given a complete request may have told the user so. */
static void review(const ompi_call_t *call, uint32_t handle)
{
    pending_t *pending = pending_of_handle(handle);
    const ompi_request_t *request = ompi_handle_find(handle, OMPI_KIND_REQUEST);
    const bool has_told =
        request == NULL || !request->active || (request->complete && call->routine->flow != OMPI_FLOW_START);
    if (pending == NULL || !has_told) {
        return;
    }
    if (pending->is_active && pending->sent.type != NULL && checksum_of(&pending->sent) != pending->checksum) {
        ompi_fatal("check: the buffer of %s was changed before %s completed the send",
                   ompi_site_describe(pending->site).text,
                   ompi_site_describe((ompi_site_t){call->routine, call->caller}).text);
    }
    deactivate(pending);
    if (request == NULL) {
        ompi_origin_at(handle)->pending = NULL;
        ompi_pending_free(pending);
    }
}

void ompi_pending_end(ompi_call_t *call, ompi_origin_t *made)
{
    if (made != NULL) {
        ompi_pending_free(made->pending);
        made->pending = call->pending;
    } else {
        ompi_pending_free(call->pending);
    }
    for (int i = 0; i < call->request_count; i++) {
        if (call->handles[i] != 0) {
            review(call, call->handles[i]);
        }
    }
    if (call->request_count > 1) {
        free(call->handles);
    }
}

ompi_site_t ompi_pending_receiver(const ompi_data_t *data)
{
    OPAL_LIST_FOR_EACH (link, ompi_data_is_contiguous(data) ? &whole_receives : &scattered_receives) {
        const pending_t *pending = OPAL_CONTAINER_OF(link, pending_t, link);
        if (pending->received.base == data->base && pending->received.type == data->type) {
            return pending->site;
        }
    }
    const ompi_call_t *call = ompi_watch_current();
    const bool is_current = call != NULL && call->received != NULL && call->received->base == data->base;
    return is_current ? (ompi_site_t){call->routine, call->caller} : (ompi_site_t){0};
}
