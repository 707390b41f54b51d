/* Peers: the state kept for each process that we exchange frames with, and one way to send to any of them. */
#ifndef OMPI_TRANSPORT_PEER_H
#define OMPI_TRANSPORT_PEER_H

#include "ompi/transport/network.h"
#include "ompi/transport/node.h"
#include "ompi/transport/shm/shm.h"
#include "opal/util/list.h"

typedef struct ompi_peer {
    /* Shared memory may be written at once: it is the way there, and no message waits or must be announced first. */
    bool direct;
    bool is_self;
    bool paused;  /* it holds too many unexpected messages, and has asked us to announce ours */
    bool pausing; /* we have asked that of it */
    ompi_proc_t *proc;
    const ompi_network_t *network; /* NULL for shared memory */
    ompi_shm_link_t shm;

    /* The queues of ompi/p2p. */
    opal_link_t backlog; /* what must leave in order, and found no room */
    opal_link_t streams; /* matched messages whose data is on its way out */
    opal_link_t written; /* sends that are complete once the next pass has flushed */
    opal_link_t busy;    /* in the list of peers with any of these, or linked to itself */
    uint64_t burst_pass;
    uint32_t burst_length;
    uint32_t pieces_received;
    /* Where the rest of the eager message that is arriving goes: one of the two, or neither. */
    struct ompi_transfer *arriving_transfer;
    struct ompi_message *arriving_message;
} ompi_peer_t;

/* NULL until some process is out of reach of shared memory. */
extern OPAL_HIDDEN const ompi_network_t *ompi_network;

OPAL_MUST_CHECK int ompi_transport_init(ompi_frame_handlers_t handlers);

/* Opens the network unless it is open; the job's own layout does that only if it needs one. */
OPAL_MUST_CHECK int ompi_transport_open_network(void);

/* Ends the job if there is no memory: a frame that cannot be handled could only be lost. */
OPAL_COLD ompi_peer_t *ompi_peer_create(ompi_proc_t *proc);

static inline ompi_peer_t *ompi_peer_of(ompi_proc_t *proc)
{
    return OPAL_LIKELY(proc->peer != NULL) ? proc->peer : ompi_peer_create(proc);
}

/* Each of these fails, returning false or 0, if there is no room now. On a network nothing need leave until
 * ompi_peer_flush has succeeded, and the data of a piece must stay as it is until then. */
bool ompi_peer_send_small(ompi_peer_t *peer, uint8_t type, ompi_header_t header, const void *payload, size_t length);

/* Also fails if the data is too long for one frame. */
bool ompi_peer_send_whole(ompi_peer_t *peer, uint8_t type, ompi_header_t header, const ompi_data_t *data);

/* Sends some of the `length` bytes from `offset` on, and returns how many. */
size_t ompi_peer_send_piece(ompi_peer_t *peer, uint8_t type, ompi_header_t header, const ompi_data_t *data,
                            int64_t offset, int64_t length);

static inline bool ompi_peer_flush(const ompi_peer_t *peer)
{
    return peer->network == NULL || peer->network->flush(peer->proc);
}

#endif
