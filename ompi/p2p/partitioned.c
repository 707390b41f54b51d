#include "ompi/p2p/partitioned.h"

#include <stdlib.h>

#include "ompi/datatype/defined.h"
#include "ompi/p2p/protocol.h"

typedef struct channel channel_t;

/* One of the sender's partitions, on either side. */
typedef struct {
    ompi_transfer_t transfer;
    channel_t *channel;
    bool begun; /* in this round */
} part_t;

typedef struct {
    int64_t part_bytes;
    int32_t parts;
    int32_t first_number;
} notice_t;

struct channel {
    ompi_request_t request;
    ompi_data_t partition;
    int partitions;
    int rank;
    int tag;
    bool is_sender;
    bool has_notice; /* `notice_transfer` has completed, and that has been seen to */
    bool is_freed;
    bool awaits_opener;  /* to be sent or received in this round */
    int pending;         /* parts of this round */
    int marked;          /* while the opener is awaited */
    ompi_task_t release; /* queued while any are */
    notice_t notice;
    ompi_transfer_t notice_transfer;
    part_t *parts;    /* and then the opener */
    opal_link_t link; /* among the senders, in the order of their numbers */
};

static opal_link_t senders = OPAL_LIST_INITIALIZER(senders);

static const ompi_comm_t *comm_of(const channel_t *channel)
{
    return (const ompi_comm_t *)channel->request.owner;
}

static int64_t total_bytes(const channel_t *channel)
{
    return channel->partition.bytes * channel->partitions;
}

static bool has_opener(const notice_t *notice)
{
    return notice->parts > 1 && notice->part_bytes > 0 && notice->part_bytes <= OMPI_SHM_WHOLE / notice->parts;
}

static int64_t numbers_taken(const notice_t *notice)
{
    return (int64_t)notice->parts + has_opener(notice);
}

static ompi_data_t whole_data(const channel_t *channel)
{
    const ompi_data_t *first = &channel->partition;
    return ompi_data_of(first->base, first->count * channel->partitions, first->type);
}

/* Notices carry the user's tag, which is not negative. A part carries its number as the source, and the sender's rank
 * in a tag below MPI_ANY_TAG. */
static ompi_envelope_t part_envelope(const channel_t *channel, int index)
{
    const ompi_comm_t *comm = comm_of(channel);
    const uint64_t context = channel->is_sender ? ompi_comm_context_at(comm, channel->rank) : comm->context;
    const int sender = channel->is_sender ? comm->rank : channel->rank;
    return (ompi_envelope_t){context + OMPI_LANE_PARTITIONED, channel->notice.first_number + index,
                             MPI_ANY_TAG - 1 - sender};
}

static channel_t *sender_of(opal_link_t *link)
{
    return OPAL_CONTAINER_OF(link, channel_t, link);
}

/* Finds numbers that no live sender has. They count up, so that those of a freed sender, whose parts may still be
 * queued at the receiver, are not used again until they run out. */
static int number_parts(channel_t *channel)
{
    static int64_t next_number;
    const int64_t parts = numbers_taken(&channel->notice);
    for (int lap = 0; lap < 2; lap++, next_number = 0) {
        opal_link_t *after = &senders;
        while (after->previous != &senders &&
               sender_of(after->previous)->notice.first_number + numbers_taken(&sender_of(after->previous)->notice) >
                   next_number) {
            after = after->previous;
        }
        while (after != &senders && sender_of(after)->notice.first_number < next_number + parts) {
            next_number = sender_of(after)->notice.first_number + numbers_taken(&sender_of(after)->notice);
            after = after->next;
        }
        if (next_number + parts <= INT32_MAX) {
            channel->notice.first_number = (int32_t)next_number;
            next_number += parts;
            opal_list_append(after, &channel->link);
            return MPI_SUCCESS;
        }
    }
    return ompi_error(MPI_ERR_NO_MEM, "more than 2^31 partitions are in use");
}

static void finish_part(channel_t *channel)
{
    if (--channel->pending == 0) {
        ompi_request_complete(&channel->request);
    }
}

static bool on_part(ompi_task_t *task)
{
    part_t *part = OPAL_CONTAINER_OF(task, part_t, transfer.request.on_completion);
    finish_part(part->channel);
    return true;
}

/* The sender's parts need not end between the receiver's elements, so they are stored as bytes of the whole. */
static void store_part(ompi_transfer_t *transfer, int64_t offset, const void *piece, size_t length)
{
    const part_t *part = (const part_t *)transfer;
    const channel_t *channel = part->channel;
    const ompi_data_t whole = whole_data(channel);
    const int64_t start = (part - channel->parts) % channel->notice.parts * channel->notice.part_bytes + offset;
    if (start < whole.bytes) {
        ompi_data_unpack(&whole, start, piece, (size_t)OPAL_MIN((int64_t)length, whole.bytes - start));
    }
}

/* Posts the receive of `count` parts as one message. */
static void post_part(channel_t *channel, int index, int count, bool (*on_arrival)(ompi_task_t *task))
{
    part_t *part = &channel->parts[index];
    const int64_t bytes = channel->notice.part_bytes;
    const bool is_direct = channel->partition.type->dense && bytes * channel->notice.parts <= total_bytes(channel);
    const int64_t start = index < channel->notice.parts ? index * bytes : 0;
    const ompi_data_t room =
        ompi_data_of_bytes(ompi_address_add(ompi_data_start(&channel->partition), start), count * bytes);
    channel->pending++;
    ompi_transfer_recv(&part->transfer, &room, part_envelope(channel, index), is_direct ? NULL : store_part);
    ompi_request_notify(&part->transfer.request, on_arrival);
}

static void post_parts(channel_t *channel)
{
    channel->awaits_opener = false;
    for (int index = 0; index < channel->notice.parts; index++) {
        post_part(channel, index, 1, on_part);
    }
}

static bool on_opener(ompi_task_t *task)
{
    const part_t *opener = OPAL_CONTAINER_OF(task, part_t, transfer.request.on_completion);
    if (opener->transfer.request.bytes == 0) {
        post_parts(opener->channel);
    }
    return on_part(task);
}

static void begin_receiving(channel_t *channel)
{
    ompi_request_t *request = &channel->request;
    const int64_t sent = channel->notice.part_bytes * channel->notice.parts;
    request->source = channel->rank;
    request->tag = channel->tag;
    request->bytes = OPAL_MIN(sent, total_bytes(channel));
    if (sent > total_bytes(channel)) {
        ompi_request_set_error(request, ompi_error(MPI_ERR_TRUNCATE,
                                                   "the partitions from rank %d, tag %d, hold %" PRId64
                                                   " bytes, which do not fit the %" PRId64 "-byte buffer",
                                                   channel->rank, channel->tag, sent, total_bytes(channel)));
    }
    channel->awaits_opener = has_opener(&channel->notice);
    if (channel->awaits_opener) {
        post_part(channel, channel->notice.parts, channel->notice.parts, on_opener);
    } else {
        post_parts(channel);
    }
}

static void send_part(channel_t *channel, int index, ompi_data_t data)
{
    ompi_proc_t *to = channel->rank != MPI_PROC_NULL ? ompi_comm_peer(comm_of(channel), channel->rank) : NULL;
    if (to == NULL || ompi_outgoing_try(&data, to, part_envelope(channel, index))) {
        finish_part(channel);
        return;
    }
    ompi_transfer_t *transfer = &channel->parts[index].transfer;
    transfer->data = data;
    /* Its receive is probably posted, so asking first would only delay it. */
    const uint8_t eager = ompi_outgoing_has_room(ompi_peer_of(to), data.bytes) ? OMPI_SEND_EAGER : 0;
    ompi_outgoing_start(transfer, to, part_envelope(channel, index), OMPI_SEND_UNATTENDED | OMPI_SEND_URGENT | eager);
    ompi_request_notify(&transfer->request, on_part);
}

static ompi_data_t partition_at(const channel_t *channel, int index)
{
    const ompi_data_t *first = &channel->partition;
    return ompi_data_of(ompi_address_add(first->base, index * first->count * first->type->extent), first->count,
                        first->type);
}

static bool release_marked(ompi_task_t *task)
{
    channel_t *channel = OPAL_CONTAINER_OF(task, channel_t, release);
    channel->awaits_opener = false;
    channel->pending++;
    send_part(channel, channel->partitions, ompi_data_of_bytes(channel, 0));
    for (int index = 0; index < channel->partitions; index++) {
        if (channel->parts[index].begun) {
            send_part(channel, index, partition_at(channel, index));
        }
    }
    return true;
}

static void hold_for_opener(channel_t *channel)
{
    if (channel->marked++ == 0) {
        channel->release.run = release_marked;
        ompi_task_submit(&channel->release);
        if (ompi_lock_is_shared()) {
            /* A thread that waits for the request may be asleep. */
            ompi_progress_wake();
        }
    } else if (channel->marked == channel->partitions) {
        opal_list_remove(&channel->release.link);
        channel->pending -= channel->partitions - 1;
        send_part(channel, channel->partitions, whole_data(channel));
    }
}

static bool make_parts(channel_t *channel)
{
    channel->parts = calloc((size_t)channel->notice.parts + 1, sizeof *channel->parts);
    for (int64_t index = 0; channel->parts != NULL && index <= channel->notice.parts; index++) {
        channel->parts[index].channel = channel;
    }
    return channel->parts != NULL;
}

static bool on_notice(ompi_task_t *task)
{
    channel_t *channel = OPAL_CONTAINER_OF(task, channel_t, notice_transfer.request.on_completion);
    channel->has_notice = true;
    if (channel->is_freed) {
        free(channel);
        return true;
    }
    if (!channel->is_sender && !make_parts(channel)) {
        ompi_fatal("no memory for the %d partitions of rank %d", channel->notice.parts, channel->rank);
    }
    if (channel->request.active) {
        if (!channel->is_sender) {
            begin_receiving(channel);
        }
        finish_part(channel);
    }
    return true;
}

static int start(ompi_request_t *request)
{
    channel_t *channel = (channel_t *)request;
    /* The notice counts as one more part. */
    channel->pending = 1;
    if (channel->is_sender) {
        channel->pending += channel->partitions;
        channel->awaits_opener = has_opener(&channel->notice);
        channel->marked = 0;
        for (int index = 0; index < channel->partitions; index++) {
            channel->parts[index].begun = false;
        }
    } else if (channel->rank == MPI_PROC_NULL) {
        request->source = MPI_PROC_NULL;
    } else if (channel->has_notice) {
        begin_receiving(channel);
    }
    if (channel->has_notice) {
        finish_part(channel);
    }
    return MPI_SUCCESS;
}

static int destroy(ompi_request_t *request)
{
    channel_t *channel = (channel_t *)request;
    opal_list_remove(&channel->link);
    ompi_object_release(&channel->partition.type->object);
    ompi_request_close(request);
    free(channel->parts);
    /* The notice stays on its way, since it pairs the requests that follow. */
    channel->is_freed = true;
    if (channel->has_notice) {
        free(channel);
    }
    return MPI_SUCCESS;
}

static const ompi_request_class_t channel_class = {.destroy = destroy, .start = start};

static void exchange_notice(channel_t *channel)
{
    const ompi_comm_t *comm = comm_of(channel);
    const ompi_data_t notice = ompi_data_of_bytes(&channel->notice, sizeof channel->notice);
    if (channel->is_sender) {
        ompi_transfer_send(&channel->notice_transfer, &notice, ompi_comm_peer(comm, channel->rank),
                           ompi_envelope_to(comm, OMPI_LANE_PARTITIONED, channel->rank, channel->tag));
    } else {
        ompi_transfer_recv(&channel->notice_transfer, &notice,
                           ompi_envelope_from(comm, OMPI_LANE_PARTITIONED, channel->rank, channel->tag), NULL);
    }
    channel->has_notice = false;
    ompi_request_notify(&channel->notice_transfer.request, on_notice);
}

static int open_channel(const channel_t *model, ompi_comm_t *comm, ompi_request_t **request_out)
{
    int64_t bytes = 0;
    if (__builtin_mul_overflow(OPAL_MAX(model->partition.bytes, model->partition.count), model->partitions, &bytes)) {
        return ompi_error(MPI_ERR_COUNT, "%d partitions of %" PRId64 " bytes exceed 2^63", model->partitions,
                          model->partition.bytes);
    }
    channel_t *channel = malloc(sizeof *channel);
    if (channel == NULL) {
        return ompi_error_no_memory();
    }
    *channel = *model;
    int err = ompi_request_open(&channel->request, &channel_class, OMPI_PERSISTENT, &comm->object);
    if (err != MPI_SUCCESS) {
        free(channel);
        return err;
    }
    ompi_object_retain(&channel->partition.type->object);
    opal_list_init(&channel->link);
    channel->has_notice = true;
    if (channel->is_sender) {
        channel->notice = (notice_t){.part_bytes = channel->partition.bytes, .parts = channel->partitions};
        err = make_parts(channel) ? number_parts(channel) : ompi_error_no_memory();
    }
    if (err != MPI_SUCCESS) {
        destroy(&channel->request);
        return err;
    }
    if (channel->rank != MPI_PROC_NULL) {
        exchange_notice(channel);
    }
    *request_out = &channel->request;
    return MPI_SUCCESS;
}

int ompi_partitioned_send_init(const ompi_data_t *partition, int partitions, int dest, int tag, ompi_comm_t *comm,
                               ompi_request_t **request_out)
{
    const channel_t model = {
        .partition = *partition, .partitions = partitions, .rank = dest, .tag = tag, .is_sender = true};
    return open_channel(&model, comm, request_out);
}

int ompi_partitioned_recv_init(const ompi_data_t *partition, int partitions, int source, int tag, ompi_comm_t *comm,
                               ompi_request_t **request_out)
{
    const channel_t model = {.partition = *partition, .partitions = partitions, .rank = source, .tag = tag};
    return open_channel(&model, comm, request_out);
}

static int check_partition(const ompi_request_t *request, bool is_sender, int partition)
{
    const channel_t *channel = (const channel_t *)request;
    if (request->class != &channel_class || channel->is_sender != is_sender) {
        return ompi_error(MPI_ERR_REQUEST, "request did not come from %s",
                          is_sender ? "MPI_Psend_init" : "MPI_Precv_init");
    }
    if (partition < 0 || partition >= channel->partitions) {
        return ompi_error(MPI_ERR_ARG, "partition is %d, but the request has partitions 0 to %d", partition,
                          channel->partitions - 1);
    }
    if (is_sender && !request->active) {
        return ompi_error(MPI_ERR_REQUEST, "request has not been started");
    }
    if (is_sender && channel->parts[partition].begun) {
        return ompi_error(MPI_ERR_ARG, "partition %d has been marked ready already", partition);
    }
    return MPI_SUCCESS;
}

int ompi_partitioned_ready(int partition, ompi_request_t *request)
{
    const int err = check_partition(request, true, partition);
    if (err != MPI_SUCCESS) {
        return err;
    }
    channel_t *channel = (channel_t *)request;
    const ompi_data_t data = partition_at(channel, partition);
    if (channel->rank != MPI_PROC_NULL) {
        ompi_data_expect_defined(&data);
    }
    channel->parts[partition].begun = true;
    if (channel->awaits_opener) {
        hold_for_opener(channel);
    } else {
        send_part(channel, partition, data);
    }
    return MPI_SUCCESS;
}

int ompi_partitioned_ready_range(int low, int high, ompi_request_t *request)
{
    int err = check_partition(request, true, low);
    err = err ? err : check_partition(request, true, high);
    if (err == MPI_SUCCESS && low > high) {
        return ompi_error(MPI_ERR_ARG, "partition_low (%d) is above partition_high (%d)", low, high);
    }
    for (int partition = low; partition <= high && err == MPI_SUCCESS; partition++) {
        err = ompi_partitioned_ready(partition, request);
    }
    return err;
}

int ompi_partitioned_ready_list(int length, const int *partitions, ompi_request_t *request)
{
    int err = MPI_SUCCESS;
    for (int i = 0; i < length && err == MPI_SUCCESS; i++) {
        err = ompi_partitioned_ready(partitions[i], request);
    }
    return err;
}

static bool has_arrived(const channel_t *channel, int partition)
{
    if (!channel->request.active || channel->request.complete) {
        return true;
    }
    const int64_t part_bytes = channel->notice.part_bytes;
    if (!channel->has_notice || part_bytes == 0 || channel->awaits_opener) {
        return false;
    }
    const int64_t start = partition * channel->partition.bytes;
    const int64_t end = OPAL_MIN(start + channel->partition.bytes, channel->notice.parts * part_bytes);
    for (int64_t index = start / part_bytes; index * part_bytes < end; index++) {
        if (!channel->parts[index].transfer.request.complete) {
            return false;
        }
    }
    return true;
}

int ompi_partitioned_arrived(ompi_request_t *request, int partition, bool *arrived)
{
    const int err = request != NULL ? check_partition(request, false, partition) : MPI_SUCCESS;
    if (err == MPI_SUCCESS) {
        ompi_progress_test();
        *arrived = request == NULL || has_arrived((const channel_t *)request, partition);
    }
    return err;
}
