#include "ompi/win/server.h"

#include <stdlib.h>

#include "ompi/win/mailbox.h"
#include "ompi/win/ticket.h"

typedef struct ompi_server {
    ompi_transfer_t transfer;
    ompi_win_t *win;
    size_t capacity;
    alignas(OMPI_RECORD_ALIGNMENT) char message[];
} server_t;

/* A message that owns its bytes. */
typedef struct parcel {
    ompi_transfer_t transfer;
    alignas(OMPI_RECORD_ALIGNMENT) char bytes[];
} parcel_t;

/* A reply that waits for a bulk transfer. Its origin sends no other batch meanwhile. */
typedef struct bulk {
    ompi_transfer_t transfer;
    const ompi_win_t *win;
    int origin;
    parcel_t *reply;
    size_t reply_length;
} bulk_t;

/* A batch that waits for its lock. Its origin sends no other meanwhile. */
typedef struct waiter {
    ompi_task_t task;
    ompi_win_t *win;
    int origin;
    uint64_t ticket;
    ompi_trailer_t trailer;
    size_t length;
    alignas(OMPI_RECORD_ALIGNMENT) char records[];
} waiter_t;

void *ompi_win_allocate_or_die(size_t size)
{
    void *memory = malloc(size);
    if (memory == NULL) {
        ompi_fatal("out of memory while other ranks of a window wait for this one");
    }
    return memory;
}

static bool free_parcel(ompi_task_t *task)
{
    free(OPAL_CONTAINER_OF(task, parcel_t, transfer.request.on_completion));
    return true;
}

static void send_parcel(const ompi_win_t *win, int rank, ompi_win_tag_t tag, parcel_t *parcel, size_t length)
{
    ompi_win_start_send(win, &parcel->transfer, rank, tag, parcel->bytes, length);
    if (parcel->transfer.request.complete) {
        free(parcel);
    } else {
        ompi_request_notify(&parcel->transfer.request, free_parcel);
    }
}

void ompi_win_send(const ompi_win_t *win, int rank, ompi_win_tag_t tag, const void *bytes, size_t length)
{
    if (!ompi_transfer_try_send(bytes, length, ompi_comm_peer(win->comm, rank),
                                ompi_envelope_to(win->comm, OMPI_WIN_LANE, rank, (int)tag))) {
        parcel_t *parcel = ompi_win_allocate_or_die(sizeof *parcel + length);
        memcpy(parcel->bytes, bytes, length);
        send_parcel(win, rank, tag, parcel, length);
    }
}

static bool finish_bulk(ompi_task_t *task)
{
    bulk_t *bulk = OPAL_CONTAINER_OF(task, bulk_t, transfer.request.on_completion);
    send_parcel(bulk->win, bulk->origin, OMPI_TAG_REPLY, bulk->reply, bulk->reply_length);
    free(bulk);
    return true;
}

static void start_bulk(const ompi_win_t *win, int origin, ompi_trailer_t trailer, parcel_t *reply)
{
    bulk_t *bulk = ompi_win_allocate_or_die(sizeof *bulk);
    *bulk = (bulk_t){.win = win, .origin = origin, .reply = reply, .reply_length = trailer.reply_length};
    char *memory = (char *)win->base + trailer.bulk_offset;
    if (trailer.bulk_is_put) {
        ompi_win_start_recv(win, &bulk->transfer, origin, OMPI_TAG_BULK_PUT, memory, (size_t)trailer.bulk_length);
    } else {
        ompi_win_start_send(win, &bulk->transfer, origin, OMPI_TAG_BULK_GET, memory, (size_t)trailer.bulk_length);
    }
    ompi_request_notify(&bulk->transfer.request, finish_bulk);
}

static void answer(ompi_win_t *win, int origin, const char *records, size_t length, ompi_trailer_t trailer)
{
    parcel_t *reply = ompi_win_allocate_or_die(sizeof *reply + trailer.reply_length);
    ompi_verdict_t verdict = {0};
    const ompi_site_t site = {win, win->targets[win->comm->rank],
                              .verdict = win->flavor == MPI_WIN_FLAVOR_DYNAMIC ? &verdict : NULL};
    (void)ompi_records_run(&site, records, length, reply->bytes);
    if (site.verdict != NULL) {
        memcpy(reply->bytes + trailer.reply_length - sizeof verdict, &verdict, sizeof verdict);
    }
    if (trailer.unlock != OMPI_EPOCH_NONE) {
        ompi_ticket_release(win, win->control, trailer.unlock);
    }
    if (trailer.completes) {
        ompi_control_count_completion(win->control);
    }
    if (trailer.bulk_length != 0) {
        start_bulk(win, origin, trailer, reply);
    } else if (ompi_trailer_wants_reply(&trailer)) {
        send_parcel(win, origin, OMPI_TAG_REPLY, reply, trailer.reply_length);
    } else {
        free(reply);
    }
}

static bool await_lock(ompi_task_t *task)
{
    waiter_t *waiter = OPAL_CONTAINER_OF(task, waiter_t, task);
    if (!ompi_ticket_is_granted(waiter->win->control, waiter->trailer.lock, waiter->ticket)) {
        ompi_task_submit(task);
        return false;
    }
    answer(waiter->win, waiter->origin, waiter->records, waiter->length, waiter->trailer);
    free(waiter);
    return true;
}

static void take_batch(ompi_win_t *win, int origin, const char *records, size_t message_length)
{
    ompi_trailer_t trailer;
    const size_t length = message_length - sizeof trailer;
    memcpy(&trailer, records + length, sizeof trailer);
    const uint64_t ticket = trailer.lock != OMPI_EPOCH_NONE ? ompi_ticket_draw(win->control, trailer.lock) : 0;
    if (trailer.lock == OMPI_EPOCH_NONE || ompi_ticket_is_granted(win->control, trailer.lock, ticket)) {
        answer(win, origin, records, length, trailer);
        return;
    }
    waiter_t *waiter = ompi_win_allocate_or_die(sizeof *waiter + length);
    *waiter = (waiter_t){{.run = await_lock}, win, origin, ticket, trailer, length};
    memcpy(waiter->records, records, length);
    ompi_task_submit(&waiter->task);
}

static bool serve(ompi_task_t *task);

static void receive_next(server_t *server)
{
    ompi_win_start_recv(server->win, &server->transfer, MPI_ANY_SOURCE, OMPI_TAG_SERVICE, server->message,
                        server->capacity);
    ompi_request_notify(&server->transfer.request, serve);
}

static bool serve(ompi_task_t *task)
{
    server_t *server = OPAL_CONTAINER_OF(task, server_t, transfer.request.on_completion);
    const ompi_request_t *request = &server->transfer.request;
    if (ompi_comm_peer(server->win->comm, request->source)->local_rank >= 0) {
        opal_block_t mailbox;
        memcpy(&mailbox, server->message, sizeof mailbox);
        ompi_mailbox_listen(server->win, request->source, mailbox);
    } else {
        take_batch(server->win, request->source, server->message, (size_t)request->bytes);
    }
    receive_next(server);
    return true;
}

int ompi_server_start(ompi_win_t *win)
{
    if (ompi_target_of(win, win->comm->rank) == NULL) {
        return MPI_ERR_NO_MEM;
    }
    const size_t capacity = win->neighbour_count < win->comm->size ? OMPI_BATCH_SIZE : sizeof(opal_block_t);
    win->server = malloc(sizeof *win->server + capacity);
    if (win->server == NULL) {
        return ompi_error_no_memory();
    }
    win->server->win = win;
    win->server->capacity = capacity;
    receive_next(win->server);
    return MPI_SUCCESS;
}

void ompi_server_stop(ompi_win_t *win)
{
    if (win->server != NULL) {
        win->server->transfer.request.on_completion.run = NULL;
        (void)ompi_transfer_cancel_recv(&win->server->transfer);
        free(win->server);
    }
}
