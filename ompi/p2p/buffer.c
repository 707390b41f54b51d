#include "ompi/p2p/buffer.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>

#include "ompi/p2p/p2p.h"

typedef struct {
    const ompi_object_t *owner;
    void *memory;
    int64_t size;
    int64_t used;
    opal_link_t items; /* in the order they came */
} buffer_t;

/* A message, or a flush, which is complete when it is first in the list. */
typedef struct {
    ompi_transfer_t transfer;
    opal_link_t link;
    buffer_t *buffer;
    bool is_flush;
    char bytes[];
} item_t;

static void *buffers; /* a search tree, by owner */

static int compare_owners(const void *left, const void *right)
{
    const uintptr_t a = (uintptr_t)((const buffer_t *)left)->owner;
    const uintptr_t b = (uintptr_t)((const buffer_t *)right)->owner;
    return (a > b) - (a < b);
}

static buffer_t *buffer_of(const ompi_object_t *owner)
{
    buffer_t *const *found = buffers != NULL ? tfind(&(buffer_t){.owner = owner}, &buffers, compare_owners) : NULL;
    return found != NULL ? *found : NULL;
}

int ompi_buffer_attach(ompi_object_t *owner, void *memory, int64_t size)
{
    const bool is_automatic = memory == MPI_BUFFER_AUTOMATIC;
    if (!is_automatic && size < 0) {
        return ompi_error(MPI_ERR_ARG, "size is %" PRId64 ", but must be at least 0", size);
    }
    if (memory == NULL && size > 0) {
        return ompi_error(MPI_ERR_BUFFER, "buffer is NULL, but should hold %" PRId64 " bytes", size);
    }
    if (buffer_of(owner) != NULL) {
        return ompi_error(MPI_ERR_BUFFER, "a buffer is attached already; detach it first");
    }
    buffer_t *buffer = calloc(1, sizeof *buffer);
    if (buffer != NULL) {
        *buffer = (buffer_t){.owner = owner, .memory = memory, .size = is_automatic ? 0 : size};
        opal_list_init(&buffer->items);
    }
    if (buffer == NULL || tsearch(buffer, &buffers, compare_owners) == NULL) {
        free(buffer);
        return ompi_error_no_memory();
    }
    return MPI_SUCCESS;
}

void ompi_buffer_retire(ompi_object_t *owner)
{
    buffer_t *buffer = buffer_of(owner);
    if (buffer == NULL) {
        return;
    }
    tdelete(buffer, &buffers, compare_owners);
    for (ompi_wait_t wait = {0}; !opal_list_is_empty(&buffer->items);) {
        ompi_wait_step(&wait);
    }
    free(buffer);
}

int ompi_buffer_detach(ompi_object_t *owner, void *memory_out, int64_t *size_out, bool is_large)
{
    const buffer_t *buffer = buffer_of(owner);
    if (buffer != NULL && !is_large && buffer->size > INT_MAX) {
        return ompi_error(MPI_ERR_VALUE_TOO_LARGE, "the buffer has %" PRId64 " bytes, which needs the _c function",
                          buffer->size);
    }
    *(void **)memory_out = buffer != NULL ? buffer->memory : NULL;
    *size_out = buffer != NULL ? buffer->size : 0;
    ompi_buffer_retire(owner);
    return MPI_SUCCESS;
}

static void complete_flushes(buffer_t *buffer)
{
    OPAL_LIST_FOR_EACH (link, &buffer->items) {
        item_t *item = OPAL_CONTAINER_OF(link, item_t, link);
        if (!item->is_flush) {
            return;
        }
        opal_list_remove(link);
        ompi_request_complete(&item->transfer.request);
    }
}

static int destroy_flush(ompi_request_t *request)
{
    ompi_request_close(request);
    free(request);
    return MPI_SUCCESS;
}

int ompi_buffer_flush(ompi_object_t *owner, ompi_form_t form, ompi_request_t **request_out)
{
    static const ompi_request_class_t class = {.destroy = destroy_flush, .may_be_orphaned = true};
    item_t *flush = calloc(1, sizeof *flush);
    ompi_request_t *request = flush != NULL ? &flush->transfer.request : NULL;
    int err = flush == NULL ? ompi_error_no_memory() : ompi_request_open(request, &class, OMPI_NONBLOCKING, owner);
    if (err != MPI_SUCCESS) {
        free(flush);
        return err;
    }
    buffer_t *buffer = buffer_of(owner);
    if (buffer == NULL) {
        ompi_request_complete(request);
    } else {
        flush->is_flush = true;
        opal_list_append(&buffer->items, &flush->link);
        complete_flushes(buffer);
    }
    if (form == OMPI_NONBLOCKING) {
        *request_out = request;
        return MPI_SUCCESS;
    }
    err = ompi_request_wait(request);
    destroy_flush(request);
    return err;
}

static bool on_sent(ompi_task_t *task)
{
    item_t *item = OPAL_CONTAINER_OF(task, item_t, transfer.request.on_completion);
    item->buffer->used -= item->transfer.data.bytes;
    opal_list_remove(&item->link);
    complete_flushes(item->buffer);
    free(item);
    return true;
}

static buffer_t *buffer_for(const ompi_comm_t *comm)
{
    buffer_t *buffer = buffer_of(&comm->object);
    buffer = buffer == NULL && comm->session != NULL ? buffer_of(comm->session) : buffer;
    return buffer != NULL ? buffer : buffer_of(NULL);
}

static bool has_room(const buffer_t *buffer, int64_t bytes)
{
    return buffer != NULL && (buffer->memory == MPI_BUFFER_AUTOMATIC || bytes <= buffer->size - buffer->used);
}

/* Shared memory is a buffer too, so a message that its queue can hold goes straight there, and only a rest is copied.
 * Such a rest moves only while we are in MPI, whereas a receiver can fetch a whole copy by itself. */
static void begin(item_t *item, const ompi_data_t *data, int dest, int tag, const ompi_comm_t *comm)
{
    enum { FLAGS = OMPI_SEND_UNATTENDED | OMPI_SEND_URGENT };
    ompi_transfer_t *transfer = &item->transfer;
    const ompi_data_t copy = ompi_data_of_bytes(item->bytes, data->bytes);
    if (!ompi_outgoing_has_room(ompi_peer_of(ompi_comm_peer(comm, dest)), data->bytes)) {
        ompi_data_copy(&copy, data);
        transfer->data = copy;
        ompi_send_begin(transfer, dest, tag, comm, FLAGS);
        return;
    }
    transfer->data = *data;
    ompi_send_begin(transfer, dest, tag, comm, FLAGS | OMPI_SEND_EAGER);
    if (transfer->stage != OMPI_STAGE_MOVING) {
        ompi_data_pack(data, transfer->moved, item->bytes + transfer->moved, (size_t)(data->bytes - transfer->moved));
    }
    transfer->data = copy;
}

int ompi_buffer_send(const ompi_data_t *data, int dest, int tag, ompi_comm_t *comm)
{
    if (dest == MPI_PROC_NULL) {
        return MPI_SUCCESS;
    }
    buffer_t *buffer = buffer_for(comm);
    /* Messages that have been received may be waiting only for us to notice. */
    bool moving = buffer != NULL && !opal_list_is_empty(&buffer->items);
    while (moving) {
        moving = ompi_progress();
        buffer = buffer_for(comm);
        moving = moving && !has_room(buffer, data->bytes);
    }
    if (buffer == NULL) {
        return ompi_error(MPI_ERR_BUFFER, "no buffer is attached; call MPI_Buffer_attach first");
    }
    if (!has_room(buffer, data->bytes)) {
        return ompi_error(MPI_ERR_BUFFER,
                          "message of %" PRId64 " bytes does not fit the attached buffer of %" PRId64
                          ", of which pending messages hold %" PRId64,
                          data->bytes, buffer->size, buffer->used);
    }
    if (ompi_send_at_once(data, dest, tag, comm)) {
        return MPI_SUCCESS;
    }
    item_t *item = malloc(sizeof *item + (size_t)data->bytes);
    if (item == NULL) {
        return ompi_error(MPI_ERR_NO_MEM, "no memory to buffer a message of %" PRId64 " bytes", data->bytes);
    }
    item->buffer = buffer;
    item->is_flush = false;
    buffer->used += data->bytes;
    opal_list_append(&buffer->items, &item->link);
    begin(item, data, dest, tag, comm);
    ompi_request_notify(&item->transfer.request, on_sent);
    return MPI_SUCCESS;
}
