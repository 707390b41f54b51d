#include "ompi/win/channel.h"

#include <stdlib.h>

#include "ompi/win/batch.h"
#include "ompi/win/regions.h"
#include "ompi/win/server.h"
#include "opal/util/tunable.h"

enum {
    /* From here on, the copy into a batch costs more than sharing a system call saves. */
    SMALLEST_LONE_COPY = 4 << 10,
    /* From here on, the copies into and out of batches for another node cost more than a handshake. */
    SMALLEST_BULK = 256 << 10,
};

typedef ompi_batch_t batch_t;
typedef ompi_delivery_t delivery_t;

/* Batches are numbered from 0. Each count below is one more than the number of some batch. */
typedef struct ompi_channel {
    ompi_win_t *win;
    ompi_target_t *target;
    bool is_near;
    size_t verdict_size; /* 0 unless the target checks addresses */
    batch_t *open;       /* being filled; it has a place in `in_flight` */
    uint64_t sent;
    uint64_t retired;
    uint64_t last_with_results; /* or with anything else that completion at the origin waits for */
    uint64_t last_obstacle;     /* it may wait at the target, for a lock or a bulk transfer */
    uint64_t awaited;
    ompi_epoch_t lock; /* asked for and not released */
    opal_link_t link;  /* in the window's busy channels, unless all is retired */
    int requests;      /* incomplete ones, for which `task` runs */
    bool task_is_queued;
    ompi_task_t task;
    ompi_mailer_t mailer;
    ompi_stores_t stores;
    ompi_advice_t advice;
    batch_t *in_flight[OMPI_BATCHES_IN_FLIGHT];
} channel_t;

static bool is_busy(const channel_t *channel)
{
    return channel->open != NULL || channel->retired < channel->sent;
}

static void send_open_batch(channel_t *channel)
{
    batch_t *batch = channel->open;
    if (batch == NULL) {
        return;
    }
    ompi_letter_t *letter = &batch->letter;
    const uint64_t number = channel->sent++;
    channel->in_flight[number % OMPI_BATCHES_IN_FLIGHT] = batch;
    channel->open = NULL;
    opal_tunables.window_batches++;
    if (channel->is_near) {
        ompi_mailer_post(&channel->mailer, number, letter);
        return;
    }
    letter->reply_length += channel->verdict_size;
    batch->trailer.reply_length = (uint32_t)letter->reply_length;
    char *reply = mempcpy(letter->records + letter->length, &batch->trailer, sizeof batch->trailer);
    letter->length += sizeof batch->trailer;
    const int rank = channel->target->rank;
    batch->reply.request.complete = true;
    if (ompi_trailer_wants_reply(&batch->trailer)) {
        ompi_win_start_recv(channel->win, &batch->reply, rank, OMPI_TAG_REPLY, reply, letter->reply_length);
    }
    ompi_win_start_send(channel->win, &batch->send, rank, OMPI_TAG_SERVICE, letter->records, letter->length);
}

/* Reads a verdict where the channel has them, and keeps a refusal as the error of `request`, if that is not NULL. */
static bool is_accepted(const channel_t *channel, const char **reply, ompi_request_t *request)
{
    ompi_verdict_t verdict = {0};
    if (channel->verdict_size != 0) {
        memcpy(&verdict, *reply, sizeof verdict);
        *reply += sizeof verdict;
    }
    if (verdict.refused && request != NULL) {
        ompi_request_set_error(request, ompi_regions_refuse(channel->target->rank, verdict.stray));
    }
    return !verdict.refused;
}

static void unpack(const delivery_t *delivery, const char *result)
{
    if (delivery->data.type == NULL) {
        ompi_record_copy(delivery->data.base, result, delivery->bytes);
    } else {
        ompi_data_unpack(&delivery->data, delivery->position, result, delivery->bytes);
    }
}

static void deliver(channel_t *channel, const batch_t *batch)
{
    const char *reply = batch->letter.records + batch->letter.length;
    if (channel->is_near && !ompi_letter_is_brief(&batch->letter)) {
        ompi_probe_prefetch(batch->letter.probe, reply, batch->letter.reply_length);
    }
    for (size_t i = 0; i < batch->delivery_count; i++) {
        const delivery_t *delivery = &batch->deliveries[i];
        if (is_accepted(channel, &reply, delivery->request)) {
            unpack(delivery, reply);
        }
        reply += delivery->bytes;
        ompi_object_release(OMPI_OBJECT(delivery->data.type));
        if (delivery->request != NULL) {
            channel->requests--;
            ompi_request_complete(delivery->request);
        }
    }
    (void)is_accepted(channel, &reply, &channel->win->failure);
}

static bool is_sent(const batch_t *batch)
{
    return batch->send.request.complete && (batch->trailer.bulk_length == 0 || batch->bulk.request.complete);
}

/* Retires the batches that have been carried out, and returns whether there were any. */
static bool advance(channel_t *channel)
{
    const uint64_t before = channel->retired;
    while (channel->retired < channel->sent) {
        batch_t *batch = channel->in_flight[channel->retired % OMPI_BATCHES_IN_FLIGHT];
        if (channel->is_near ? !ompi_mailer_collect(&channel->mailer, channel->retired, &batch->letter)
                             : !batch->reply.request.complete || !is_sent(batch)) {
            break;
        }
        ompi_probe_t probe = batch->letter.probe;
        const uint64_t start = ompi_probe_start(probe);
        deliver(channel, batch);
        if (probe.ticks != 0) {
            ompi_probe_stop(&probe, start);
            probe.ticks = (uint32_t)((uint64_t)probe.ticks * batch->chosen_for /
                                     (batch->letter.length + batch->letter.reply_length));
            ompi_stores_learn(&channel->stores, &channel->advice, batch->chosen_for, probe);
        }
        ompi_batch_give_back(batch, channel->is_near && batch->letter.slot != NULL);
        channel->retired++;
    }
    if (channel->retired == before) {
        return false;
    }
    if (!is_busy(channel)) {
        opal_list_remove(&channel->link);
    }
    if (OPAL_UNLIKELY(ompi_gate() != 0)) {
        /* Another thread may be waiting for the same batches. */
        ompi_progress_wake();
    }
    return true;
}

static bool advance_for_requests(ompi_task_t *task)
{
    channel_t *channel = OPAL_CONTAINER_OF(task, channel_t, task);
    send_open_batch(channel);
    const bool moved = advance(channel);
    channel->task_is_queued = channel->requests > 0;
    if (channel->task_is_queued) {
        ompi_task_submit(task);
    }
    return moved;
}

static OPAL_COLD int create_channel(ompi_win_t *win, ompi_target_t *target)
{
    channel_t *channel = malloc(sizeof *channel);
    if (channel == NULL) {
        return ompi_error_no_memory();
    }
    const bool is_near = target->control != NULL;
    *channel = (channel_t){
        .win = win,
        .target = target,
        .is_near = is_near,
        .verdict_size = !is_near && win->flavor == MPI_WIN_FLAVOR_DYNAMIC ? sizeof(ompi_verdict_t) : 0,
        .task.run = advance_for_requests,
    };
    const int err = is_near ? ompi_mailer_open(&channel->mailer, win, target) : MPI_SUCCESS;
    if (err != MPI_SUCCESS) {
        free(channel);
        return err;
    }
    target->channel = channel;
    return MPI_SUCCESS;
}

OPAL_INLINE int open_channel(ompi_win_t *win, ompi_target_t *target)
{
    return OPAL_LIKELY(target->channel != NULL) ? MPI_SUCCESS : create_channel(win, target);
}

static size_t room_in_open_batch(const channel_t *channel)
{
    return channel->open->capacity - channel->open->letter.length - channel->open->letter.reply_length;
}

static bool has_room(const channel_t *channel)
{
    return channel->open != NULL && room_in_open_batch(channel) >= OMPI_RECORD_ROOM;
}

static int open_batch(channel_t *channel, int64_t bytes)
{
    for (ompi_wait_t wait = {0};;) {
        /* Another thread may have opened one while this one waited. */
        if (has_room(channel)) {
            return MPI_SUCCESS;
        }
        if (channel->open != NULL) {
            send_open_batch(channel);
        }
        /* Nothing may overtake a batch that waits at the target. */
        if (channel->sent - channel->retired < OMPI_BATCHES_IN_FLIGHT && channel->retired >= channel->last_obstacle) {
            break;
        }
        if (!advance(channel)) {
            ompi_wait_step(&wait);
        }
    }
    batch_t *batch = ompi_batch_take(channel->is_near, bytes);
    if (batch == NULL) {
        return ompi_error_no_memory();
    }
    const ompi_epoch_t epoch = ompi_target_epoch(channel->win, channel->target);
    if (!channel->is_near && epoch >= OMPI_EPOCH_SHARED && channel->lock == OMPI_EPOCH_NONE) {
        batch->trailer.lock = (uint8_t)epoch;
        channel->lock = epoch;
        channel->last_obstacle = channel->sent + 1;
    }
    if (!is_busy(channel)) {
        opal_list_append(&channel->win->busy_channels, &channel->link);
    }
    channel->open = batch;
    return MPI_SUCCESS;
}

/* Leaves the channel with an open batch that has room for a record. */
OPAL_INLINE int make_room(channel_t *channel)
{
    return has_room(channel) ? MPI_SUCCESS : open_batch(channel, 0);
}

OPAL_INLINE ompi_written_t write_record(channel_t *channel, const ompi_access_t *access, int64_t position)
{
    batch_t *batch = channel->open;
    ompi_letter_t *letter = &batch->letter;
    if (access->bytes - position >= OMPI_SHORTEST_STREAMED && channel->is_near && batch->chosen_for == 0 &&
        !ompi_mailer_is_alone(&channel->mailer)) {
        batch->chosen_for = (size_t)OPAL_MIN(access->bytes - position, (int64_t)batch->capacity);
        letter->probe = ompi_stores_choose(&channel->stores, &channel->advice, batch->chosen_for);
    }
    const uint64_t start = ompi_probe_start(letter->probe);
    const ompi_written_t written = ompi_record_write(access, position, letter->records + letter->length,
                                                     room_in_open_batch(channel), letter->probe.streaming);
    ompi_probe_stop(&letter->probe, start);
    letter->length += written.record_size;
    letter->effort += written.effort;
    return written;
}

OPAL_INLINE void expect_result(channel_t *channel, delivery_t delivery)
{
    batch_t *batch = channel->open;
    batch->deliveries[batch->delivery_count++] = delivery;
    batch->letter.reply_length += channel->verdict_size + delivery.bytes;
    channel->last_with_results = channel->sent + 1;
}

int ompi_channel_access_briefly(channel_t *channel, ompi_record_t record, const void *operand, void *result)
{
    int err = make_room(channel);
    err = err || result == NULL ? err : ompi_batch_make_room_for_delivery(channel->open);
    if (OPAL_UNLIKELY(err != MPI_SUCCESS)) {
        return err;
    }
    ompi_letter_t *letter = &channel->open->letter;
    ompi_record_t *place = (ompi_record_t *)(letter->records + letter->length);
    letter->length += ompi_record_size(&record);
    letter->effort += ompi_record_effort(record.action, 1);
    if (result != NULL) {
        expect_result(channel, (delivery_t){.data.base = result, .bytes = record.bytes});
    }
    *place = record;
    if (operand != NULL) {
        ompi_win_copy(place + 1, operand, (int64_t)ompi_action_operands(record.action) * record.bytes);
    }
    return MPI_SUCCESS;
}

static int write_records(channel_t *channel, const ompi_access_t *access, ompi_request_t *request)
{
    for (int64_t position = 0; position < access->bytes;) {
        int err = has_room(channel) ? MPI_SUCCESS : open_batch(channel, access->bytes - position);
        batch_t *batch = channel->open;
        err = err || access->result == NULL ? err : ompi_batch_make_room_for_delivery(batch);
        if (err != MPI_SUCCESS) {
            return err;
        }
        const ompi_written_t written = write_record(channel, access, position);
        if (access->result != NULL) {
            const bool is_last = position + (int64_t)written.bytes == access->bytes;
            ompi_data_t data = *access->result;
            if (ompi_data_is_contiguous(&data)) {
                data = (ompi_data_t){.base = ompi_data_start(&data) + position};
            } else {
                ompi_object_retain(OMPI_OBJECT(data.type));
            }
            expect_result(channel, (delivery_t){data, position, written.bytes, is_last ? request : NULL});
        }
        position += (int64_t)written.bytes;
    }
    if (room_in_open_batch(channel) < OMPI_RECORD_ROOM) {
        send_open_batch(channel);
    }
    return MPI_SUCCESS;
}

static bool is_copy_of_one_run(const ompi_access_t *access)
{
    return !ompi_action_is_update(access->update.action) && ompi_data_is_contiguous(access->shape) &&
           ompi_data_is_contiguous(access->origin != NULL ? access->origin : access->result);
}

static bool is_bulk(const channel_t *channel, const ompi_access_t *access)
{
    return access->bytes >= SMALLEST_BULK && !channel->is_near && channel->verdict_size == 0 &&
           is_copy_of_one_run(access);
}

static OPAL_NOINLINE int write_bulk(channel_t *channel, const ompi_access_t *access, ompi_request_t *request)
{
    int err = make_room(channel);
    batch_t *batch = channel->open;
    err = err ? err : ompi_batch_make_room_for_delivery(batch);
    if (err != MPI_SUCCESS) {
        return err;
    }
    batch->trailer.bulk_is_put = access->origin != NULL;
    batch->trailer.bulk_offset = access->address + access->shape->type->true_lower_bound;
    batch->trailer.bulk_length = access->bytes;
    expect_result(channel, (delivery_t){.request = request});
    send_open_batch(channel);
    channel->last_obstacle = channel->sent;
    const int rank = channel->target->rank;
    const size_t length = (size_t)access->bytes;
    if (access->origin != NULL) {
        ompi_win_start_send(channel->win, &batch->bulk, rank, OMPI_TAG_BULK_PUT, ompi_data_start(access->origin),
                            length);
    } else {
        ompi_win_start_recv(channel->win, &batch->bulk, rank, OMPI_TAG_BULK_GET, ompi_data_start(access->result),
                            length);
    }
    return MPI_SUCCESS;
}

static int write_access(channel_t *channel, const ompi_access_t *access, ompi_request_t *request)
{
    return (is_bulk(channel, access) ? write_bulk : write_records)(channel, access, request);
}

static int destroy_request(ompi_request_t *request)
{
    ompi_request_close(request);
    free(request);
    return MPI_SUCCESS;
}

static OPAL_NOINLINE int write_with_request(channel_t *channel, const ompi_access_t *access,
                                            ompi_request_t **request_out)
{
    static const ompi_request_class_t class = {.destroy = destroy_request, .may_be_orphaned = true};
    ompi_request_t *request = malloc(sizeof *request);
    int err = request != NULL ? ompi_request_open(request, &class, OMPI_NONBLOCKING, OMPI_OBJECT(channel->win))
                              : ompi_error_no_memory();
    if (err != MPI_SUCCESS) {
        free(request);
        return err;
    }
    err = write_access(channel, access, request);
    if (err != MPI_SUCCESS) {
        (void)destroy_request(request);
        return err;
    }
    channel->requests++;
    if (!channel->task_is_queued) {
        channel->task_is_queued = true;
        ompi_task_submit(&channel->task);
    }
    /* Under a stream of requests, batches still fill while the earlier ones are in flight. */
    if (channel->retired == channel->sent) {
        send_open_batch(channel);
    }
    *request_out = request;
    return MPI_SUCCESS;
}

/* An access that takes several records must not be refused in the middle, so the target is asked about it first. */
static OPAL_NOINLINE int ask_target(channel_t *channel, const ompi_access_t *access)
{
    const ompi_access_t question = {{.action = OMPI_ACTION_CHECK, .element_size = 1},
                                    .shape = access->shape,
                                    .address = access->address,
                                    .bytes = access->bytes};
    const int err = write_records(channel, &question, NULL);
    return err ? err : ompi_win_complete_accesses(channel->win, channel->target, OMPI_COMPLETE_AT_TARGET);
}

/* Gets a batch with room for the whole access in one record, if there can be one. */
static OPAL_NOINLINE int make_room_for_whole(channel_t *channel, const ompi_access_t *access, bool *fits)
{
    const size_t need = (size_t)access->bytes * 2 + OMPI_RECORD_ROOM;
    *fits = ompi_data_is_contiguous(access->shape) && need <= OMPI_FAR_CAPACITY &&
            (access->origin == NULL || access->origin->bytes >= access->bytes);
    int err = MPI_SUCCESS;
    while (*fits && (err = make_room(channel)) == MPI_SUCCESS && room_in_open_batch(channel) < need) {
        send_open_batch(channel);
    }
    return err;
}

static bool is_lone_copy(const channel_t *channel, const ompi_access_t *access)
{
    return access->bytes >= SMALLEST_LONE_COPY && channel->is_near && ompi_mailer_is_alone(&channel->mailer) &&
           is_copy_of_one_run(access);
}

int ompi_channel_access(ompi_win_t *win, ompi_target_t *target, const ompi_access_t *access,
                        ompi_request_t **request_out)
{
    int err = open_channel(win, target);
    channel_t *channel = target->channel;
    if (err == MPI_SUCCESS && channel->verdict_size != 0) {
        bool fits = false;
        err = make_room_for_whole(channel, access, &fits);
        err = err || fits ? err : ask_target(channel, access);
    }
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (is_lone_copy(channel, access)) {
        return ompi_access_copy_across(&channel->mailer.site, access);
    }
    if (request_out != NULL && (access->result != NULL || is_bulk(channel, access))) {
        return write_with_request(channel, access, request_out);
    }
    return write_access(channel, access, NULL);
}

int ompi_channel_lock(ompi_win_t *win, ompi_target_t *target)
{
    const int err = open_channel(win, target);
    return err || target->channel->lock != OMPI_EPOCH_NONE ? err : make_room(target->channel);
}

int ompi_channel_unlock(ompi_target_t *target)
{
    channel_t *channel = target->channel;
    if (channel == NULL || channel->lock == OMPI_EPOCH_NONE) {
        return MPI_SUCCESS;
    }
    const int err = make_room(channel);
    if (err == MPI_SUCCESS) {
        channel->open->trailer.unlock = (uint8_t)channel->lock;
        channel->lock = OMPI_EPOCH_NONE;
        send_open_batch(channel);
    }
    return err;
}

int ompi_channel_end_epoch(ompi_win_t *win, ompi_target_t *target)
{
    int err = open_channel(win, target);
    channel_t *channel = target->channel;
    err = err ? err : make_room(channel);
    if (err != MPI_SUCCESS) {
        return err;
    }
    channel->open->trailer.completes = true;
    send_open_batch(channel);
    for (uint64_t number = channel->retired; number < channel->sent; number++) {
        if (channel->verdict_size != 0 || !is_sent(channel->in_flight[number % OMPI_BATCHES_IN_FLIGHT])) {
            channel->last_with_results = channel->sent;
        }
    }
    return MPI_SUCCESS;
}

/* Sends what is open, and returns how many batches must retire. What other threads issue later is not waited for. */
static uint64_t send_all(channel_t *channel, ompi_completion_t completion)
{
    send_open_batch(channel);
    return completion == OMPI_COMPLETE_AT_TARGET ? channel->sent : channel->last_with_results;
}

static void complete_all(ompi_win_t *win, ompi_completion_t completion)
{
    OPAL_LIST_FOR_EACH (link, &win->busy_channels) {
        channel_t *channel = OPAL_CONTAINER_OF(link, channel_t, link);
        const uint64_t count = send_all(channel, completion);
        channel->awaited = OPAL_MAX(channel->awaited, count);
    }
    for (ompi_wait_t wait = {0};; ompi_wait_step(&wait)) {
        bool complete = true;
        OPAL_LIST_FOR_EACH (link, &win->busy_channels) {
            channel_t *channel = OPAL_CONTAINER_OF(link, channel_t, link);
            (void)advance(channel);
            complete &= channel->retired >= channel->awaited;
        }
        if (complete) {
            return;
        }
    }
}

void ompi_channels_complete(ompi_win_t *win, const ompi_target_t *target, ompi_completion_t completion)
{
    if (target == NULL) {
        complete_all(win, completion);
    } else if (target->channel != NULL) {
        channel_t *channel = target->channel;
        const uint64_t count = send_all(channel, completion);
        for (ompi_wait_t wait = {0}; channel->retired < count;) {
            if (!advance(channel)) {
                ompi_wait_step(&wait);
            }
        }
    }
}

void ompi_channel_close(ompi_target_t *target)
{
    channel_t *channel = target->channel;
    if (channel == NULL) {
        return;
    }
    if (channel->is_near) {
        ompi_mailer_close(&channel->mailer);
    }
    if (channel->task_is_queued) {
        opal_list_remove(&channel->task.link);
    }
    free(channel);
    target->channel = NULL;
}
