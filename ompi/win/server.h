/* The messages of a window, and the target's side of them. They travel on the window's private communicator. */
#ifndef OMPI_WIN_SERVER_H
#define OMPI_WIN_SERVER_H

#include "ompi/p2p/transfer.h"
#include "ompi/win/win.h"

/* A window's private communicator has no other use for this lane, and a receive that stands in the user's lane would
 * keep the program's own receives off their fast path. */
#define OMPI_WIN_LANE OMPI_LANE_PARTITIONED

typedef enum {
    OMPI_TAG_SERVICE, /* from this node, a knock that names a mailbox; from another, a batch */
    OMPI_TAG_REPLY,   /* to a batch: its results, then the verdict on the whole if the window is dynamic */
    OMPI_TAG_BULK_PUT,
    OMPI_TAG_BULK_GET,
    OMPI_TAG_POST,
} ompi_win_tag_t;

/* Ends a batch from another node. The locks are values of ompi_epoch_t. */
typedef struct ompi_trailer {
    uint32_t reply_length;
    uint8_t lock;   /* to take before the records are carried out */
    uint8_t unlock; /* to release after */
    bool completes; /* it is the last of an epoch of MPI_Win_start */
    /* A long put or get goes from buffer to buffer in a message of its own, before the reply. */
    bool bulk_is_put;
    int64_t bulk_offset;
    int64_t bulk_length; /* or 0 */
} ompi_trailer_t;

/* An origin never has to learn that the last batch of an epoch of MPI_Win_start is done, since the target waits for it.
 */
static inline bool ompi_trailer_wants_reply(const ompi_trailer_t *trailer)
{
    return !trailer->completes || trailer->reply_length != 0;
}

/* Serves the window in every MPI call from now on. */
OPAL_MUST_CHECK int ompi_server_start(ompi_win_t *win);

/* For when no rank has anything in flight. It accepts a window without a server. */
void ompi_server_stop(ompi_win_t *win);

/* Sends a copy of `bytes`, and never waits. */
void ompi_win_send(const ompi_win_t *win, int rank, ompi_win_tag_t tag, const void *bytes, size_t length);

static inline void ompi_win_start_send(const ompi_win_t *win, ompi_transfer_t *transfer, int rank, ompi_win_tag_t tag,
                                       const void *bytes, size_t length)
{
    const ompi_data_t data = ompi_data_of_bytes(bytes, (int64_t)length);
    ompi_transfer_send(transfer, &data, ompi_comm_peer(win->comm, rank),
                       ompi_envelope_to(win->comm, OMPI_WIN_LANE, rank, (int)tag));
}

static inline void ompi_win_start_recv(const ompi_win_t *win, ompi_transfer_t *transfer, int rank, ompi_win_tag_t tag,
                                       void *bytes, size_t length)
{
    const ompi_data_t data = ompi_data_of_bytes(bytes, (int64_t)length);
    ompi_transfer_recv(transfer, &data, ompi_envelope_from(win->comm, OMPI_WIN_LANE, rank, (int)tag), NULL);
}

/* Memory for work that another rank waits for, whose failure no call of this rank could report. */
__attribute__((returns_nonnull)) void *ompi_win_allocate_or_die(size_t size);

#endif
