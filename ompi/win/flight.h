/* Inside a channel: its batches in flight, which channel.c looks after and writer.c fills. */
#ifndef OMPI_WIN_FLIGHT_H
#define OMPI_WIN_FLIGHT_H

#include "ompi/win/batch.h"
#include "ompi/win/channel.h"

/* Batches are numbered from 0. Each count below is one more than the number of some batch. */
typedef struct ompi_channel {
    ompi_win_t *win;
    ompi_target_t *target;
    bool is_near;
    size_t verdict_size; /* 0 unless the target checks addresses */
    ompi_batch_t *open;  /* being filled; it has a place in `in_flight` */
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
    ompi_batch_t *in_flight[OMPI_BATCHES_IN_FLIGHT];
} ompi_channel_t;

OPAL_COLD int ompi_channel_create(ompi_win_t *win, ompi_target_t *target);

OPAL_INLINE int ompi_channel_ensure(ompi_win_t *win, ompi_target_t *target)
{
    return OPAL_LIKELY(target->channel != NULL) ? MPI_SUCCESS : ompi_channel_create(win, target);
}

/* Sends any open batch, waits until another may be in flight, and opens that for an access with `bytes` to go. */
OPAL_MUST_CHECK int ompi_channel_open_batch(ompi_channel_t *channel, int64_t bytes);

/* Does nothing if no batch is open. */
void ompi_channel_send(ompi_channel_t *channel);

static inline size_t ompi_channel_room(const ompi_channel_t *channel)
{
    return channel->open->capacity - channel->open->letter.length - channel->open->letter.reply_length;
}

static inline bool ompi_channel_has_room(const ompi_channel_t *channel)
{
    return channel->open != NULL && ompi_channel_room(channel) >= OMPI_RECORD_ROOM;
}

/* Leaves the channel with an open batch that has room for a record. */
OPAL_INLINE int ompi_channel_make_room(ompi_channel_t *channel)
{
    return ompi_channel_has_room(channel) ? MPI_SUCCESS : ompi_channel_open_batch(channel, 0);
}

#endif
