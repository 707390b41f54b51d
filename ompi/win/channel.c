/* Sending a channel's batches, and retiring them. */
#include <stdlib.h>

#include "ompi/win/flight.h"
#include "ompi/win/regions.h"
#include "opal/util/tunable.h"

static bool is_busy(const ompi_channel_t *channel)
{
    return channel->open != NULL || channel->retired < channel->sent;
}

void ompi_channel_send(ompi_channel_t *channel)
{
    ompi_batch_t *batch = channel->open;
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
static bool is_accepted(const ompi_channel_t *channel, const char **reply, ompi_request_t *request)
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

static void unpack(const ompi_delivery_t *delivery, const char *result)
{
    if (delivery->data.type == NULL) {
        ompi_record_copy(delivery->data.base, result, delivery->bytes);
    } else {
        ompi_data_unpack(&delivery->data, delivery->position, result, delivery->bytes);
    }
}

static void deliver(ompi_channel_t *channel, const ompi_batch_t *batch)
{
    const char *reply = batch->letter.records + batch->letter.length;
    if (channel->is_near && !ompi_letter_is_brief(&batch->letter)) {
        ompi_probe_prefetch(batch->letter.probe, reply, batch->letter.reply_length);
    }
    for (size_t i = 0; i < batch->delivery_count; i++) {
        const ompi_delivery_t *delivery = &batch->deliveries[i];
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

static bool is_sent(const ompi_batch_t *batch)
{
    return batch->send.request.complete && (batch->trailer.bulk_length == 0 || batch->bulk.request.complete);
}

/* Retires the batches that have been carried out, and returns whether there were any. */
static bool advance(ompi_channel_t *channel)
{
    const uint64_t before = channel->retired;
    while (channel->retired < channel->sent) {
        ompi_batch_t *batch = channel->in_flight[channel->retired % OMPI_BATCHES_IN_FLIGHT];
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
    ompi_channel_t *channel = OPAL_CONTAINER_OF(task, ompi_channel_t, task);
    ompi_channel_send(channel);
    const bool moved = advance(channel);
    channel->task_is_queued = channel->requests > 0;
    if (channel->task_is_queued) {
        ompi_task_submit(task);
    }
    return moved;
}

int ompi_channel_create(ompi_win_t *win, ompi_target_t *target)
{
    ompi_channel_t *channel = malloc(sizeof *channel);
    if (channel == NULL) {
        return ompi_error_no_memory();
    }
    const bool is_near = target->control != NULL;
    *channel = (ompi_channel_t){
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

int ompi_channel_open_batch(ompi_channel_t *channel, int64_t bytes)
{
    for (ompi_wait_t wait = {0};;) {
        /* Another thread may have opened one while this one waited. */
        if (ompi_channel_has_room(channel)) {
            return MPI_SUCCESS;
        }
        if (channel->open != NULL) {
            ompi_channel_send(channel);
        }
        /* Nothing may overtake a batch that waits at the target. */
        if (channel->sent - channel->retired < OMPI_BATCHES_IN_FLIGHT && channel->retired >= channel->last_obstacle) {
            break;
        }
        if (!advance(channel)) {
            ompi_wait_step(&wait);
        }
    }
    ompi_batch_t *batch = ompi_batch_take(channel->is_near, bytes);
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

int ompi_channel_lock(ompi_win_t *win, ompi_target_t *target)
{
    const int err = ompi_channel_ensure(win, target);
    return err || target->channel->lock != OMPI_EPOCH_NONE ? err : ompi_channel_make_room(target->channel);
}

int ompi_channel_unlock(ompi_target_t *target)
{
    ompi_channel_t *channel = target->channel;
    if (channel == NULL || channel->lock == OMPI_EPOCH_NONE) {
        return MPI_SUCCESS;
    }
    const int err = ompi_channel_make_room(channel);
    if (err == MPI_SUCCESS) {
        channel->open->trailer.unlock = (uint8_t)channel->lock;
        channel->lock = OMPI_EPOCH_NONE;
        ompi_channel_send(channel);
    }
    return err;
}

int ompi_channel_end_epoch(ompi_win_t *win, ompi_target_t *target)
{
    int err = ompi_channel_ensure(win, target);
    ompi_channel_t *channel = target->channel;
    err = err ? err : ompi_channel_make_room(channel);
    if (err != MPI_SUCCESS) {
        return err;
    }
    channel->open->trailer.completes = true;
    ompi_channel_send(channel);
    for (uint64_t number = channel->retired; number < channel->sent; number++) {
        if (channel->verdict_size != 0 || !is_sent(channel->in_flight[number % OMPI_BATCHES_IN_FLIGHT])) {
            channel->last_with_results = channel->sent;
        }
    }
    return MPI_SUCCESS;
}

/* Sends what is open, and returns how many batches must retire. What other threads issue later is not waited for. */
static uint64_t send_all(ompi_channel_t *channel, ompi_completion_t completion)
{
    ompi_channel_send(channel);
    return completion == OMPI_COMPLETE_AT_TARGET ? channel->sent : channel->last_with_results;
}

static void complete_all(ompi_win_t *win, ompi_completion_t completion)
{
    OPAL_LIST_FOR_EACH (link, &win->busy_channels) {
        ompi_channel_t *channel = OPAL_CONTAINER_OF(link, ompi_channel_t, link);
        const uint64_t count = send_all(channel, completion);
        channel->awaited = OPAL_MAX(channel->awaited, count);
    }
    for (ompi_wait_t wait = {0};; ompi_wait_step(&wait)) {
        bool complete = true;
        OPAL_LIST_FOR_EACH (link, &win->busy_channels) {
            ompi_channel_t *channel = OPAL_CONTAINER_OF(link, ompi_channel_t, link);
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
        ompi_channel_t *channel = target->channel;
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
    ompi_channel_t *channel = target->channel;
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
