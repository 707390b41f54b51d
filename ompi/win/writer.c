/* Writing accesses into a channel's batches. */
#include <stdlib.h>

#include "ompi/win/flight.h"

enum {
    /* From here on, the copy into a batch costs more than sharing a system call saves. */
    SMALLEST_LONE_COPY = 4 << 10,
    /* From here on, the copies into and out of batches for another node cost more than a handshake. */
    SMALLEST_BULK = 256 << 10,
};

OPAL_INLINE ompi_written_t write_record(ompi_channel_t *channel, const ompi_access_t *access, int64_t position)
{
    ompi_batch_t *batch = channel->open;
    ompi_letter_t *letter = &batch->letter;
    if (access->bytes - position >= OMPI_SHORTEST_STREAMED && channel->is_near && batch->chosen_for == 0 &&
        !ompi_mailer_is_alone(&channel->mailer)) {
        batch->chosen_for = (size_t)OPAL_MIN(access->bytes - position, (int64_t)batch->capacity);
        letter->probe = ompi_stores_choose(&channel->stores, &channel->advice, batch->chosen_for);
    }
    const uint64_t start = ompi_probe_start(letter->probe);
    const ompi_written_t written = ompi_record_write(access, position, letter->records + letter->length,
                                                     ompi_channel_room(channel), letter->probe.streaming);
    ompi_probe_stop(&letter->probe, start);
    letter->length += written.record_size;
    letter->effort += written.effort;
    return written;
}

OPAL_INLINE void expect_result(ompi_channel_t *channel, ompi_delivery_t delivery)
{
    ompi_batch_t *batch = channel->open;
    batch->deliveries[batch->delivery_count++] = delivery;
    batch->letter.reply_length += channel->verdict_size + delivery.bytes;
    channel->last_with_results = channel->sent + 1;
}

int ompi_channel_access_briefly(ompi_channel_t *channel, ompi_record_t record, const void *operand, void *result)
{
    int err = ompi_channel_make_room(channel);
    err = err || result == NULL ? err : ompi_batch_make_room_for_delivery(channel->open);
    if (OPAL_UNLIKELY(err != MPI_SUCCESS)) {
        return err;
    }
    ompi_letter_t *letter = &channel->open->letter;
    ompi_record_t *place = (ompi_record_t *)(letter->records + letter->length);
    letter->length += ompi_record_size(&record);
    letter->effort += ompi_record_effort(record.action, 1);
    if (result != NULL) {
        expect_result(channel, (ompi_delivery_t){.data.base = result, .bytes = record.bytes});
    }
    *place = record;
    if (operand != NULL) {
        ompi_win_copy(place + 1, operand, (int64_t)ompi_action_operands(record.action) * record.bytes);
    }
    return MPI_SUCCESS;
}

static int write_records(ompi_channel_t *channel, const ompi_access_t *access, ompi_request_t *request)
{
    for (int64_t position = 0; position < access->bytes;) {
        int err =
            ompi_channel_has_room(channel) ? MPI_SUCCESS : ompi_channel_open_batch(channel, access->bytes - position);
        ompi_batch_t *batch = channel->open;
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
            expect_result(channel, (ompi_delivery_t){data, position, written.bytes, is_last ? request : NULL});
        }
        position += (int64_t)written.bytes;
    }
    if (ompi_channel_room(channel) < OMPI_RECORD_ROOM) {
        ompi_channel_send(channel);
    }
    return MPI_SUCCESS;
}

static bool is_copy_of_one_run(const ompi_access_t *access)
{
    return !ompi_action_is_update(access->update.action) && ompi_data_is_contiguous(access->shape) &&
           ompi_data_is_contiguous(access->origin != NULL ? access->origin : access->result);
}

static bool is_bulk(const ompi_channel_t *channel, const ompi_access_t *access)
{
    return access->bytes >= SMALLEST_BULK && !channel->is_near && channel->verdict_size == 0 &&
           is_copy_of_one_run(access);
}

static OPAL_NOINLINE int write_bulk(ompi_channel_t *channel, const ompi_access_t *access, ompi_request_t *request)
{
    int err = ompi_channel_make_room(channel);
    ompi_batch_t *batch = channel->open;
    err = err ? err : ompi_batch_make_room_for_delivery(batch);
    if (err != MPI_SUCCESS) {
        return err;
    }
    batch->trailer.bulk_is_put = access->origin != NULL;
    batch->trailer.bulk_offset = access->address + access->shape->type->true_lower_bound;
    batch->trailer.bulk_length = access->bytes;
    expect_result(channel, (ompi_delivery_t){.request = request});
    ompi_channel_send(channel);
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

static int write_access(ompi_channel_t *channel, const ompi_access_t *access, ompi_request_t *request)
{
    return (is_bulk(channel, access) ? write_bulk : write_records)(channel, access, request);
}

static int destroy_request(ompi_request_t *request)
{
    ompi_request_close(request);
    free(request);
    return MPI_SUCCESS;
}

static OPAL_NOINLINE int write_with_request(ompi_channel_t *channel, const ompi_access_t *access,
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
        ompi_channel_send(channel);
    }
    *request_out = request;
    return MPI_SUCCESS;
}

/* An access that takes several records must not be refused in the middle, so the target is asked about it first. */
static OPAL_NOINLINE int ask_target(ompi_channel_t *channel, const ompi_access_t *access)
{
    const ompi_access_t question = {{.action = OMPI_ACTION_CHECK, .element_size = 1},
                                    .shape = access->shape,
                                    .address = access->address,
                                    .bytes = access->bytes};
    const int err = write_records(channel, &question, NULL);
    return err ? err : ompi_win_complete_accesses(channel->win, channel->target, OMPI_COMPLETE_AT_TARGET);
}

/* Gets a batch with room for the whole access in one record, if there can be one. */
static OPAL_NOINLINE int make_room_for_whole(ompi_channel_t *channel, const ompi_access_t *access, bool *fits)
{
    const size_t need = (size_t)access->bytes * 2 + OMPI_RECORD_ROOM;
    *fits = ompi_data_is_contiguous(access->shape) && need <= OMPI_FAR_CAPACITY &&
            (access->origin == NULL || access->origin->bytes >= access->bytes);
    int err = MPI_SUCCESS;
    while (*fits && (err = ompi_channel_make_room(channel)) == MPI_SUCCESS && ompi_channel_room(channel) < need) {
        ompi_channel_send(channel);
    }
    return err;
}

static bool is_lone_copy(const ompi_channel_t *channel, const ompi_access_t *access)
{
    return access->bytes >= SMALLEST_LONE_COPY && channel->is_near && ompi_mailer_is_alone(&channel->mailer) &&
           is_copy_of_one_run(access);
}

int ompi_channel_access(ompi_win_t *win, ompi_target_t *target, const ompi_access_t *access,
                        ompi_request_t **request_out)
{
    int err = ompi_channel_ensure(win, target);
    ompi_channel_t *channel = target->channel;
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
