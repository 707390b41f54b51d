/* The message protocol, and the state that its two halves share. Private to this folder.
 *
 *   short, standard      WHOLE
 *   short, synchronous   ASKING             and DONE back, once matched
 *   eager                START, DATA...     and DONE back, once matched, if the send is synchronous
 *   long, or paused      START              and GO back, once matched; then DATA...
 *
 * After GO, a receiver that gets no data may claim the sender's offer, fetch the data itself and answer DONE. */
#ifndef OMPI_P2P_PROTOCOL_H
#define OMPI_P2P_PROTOCOL_H

#include "ompi/p2p/transfer.h"
#include "ompi/transport/peer.h"
#include "opal/util/tunable.h"

typedef enum {
    OMPI_FRAME_WHOLE,  /* header: the envelope; payload: the message */
    OMPI_FRAME_ASKING, /* header: the envelope; payload: the message, then the send's id */
    OMPI_FRAME_START,  /* header: the envelope; payload: ompi_start_t */
    /* The headers of the rest are made by ompi_header_of_ids. */
    OMPI_FRAME_DATA,      /* for the receive that it names, or with id 0 for the latest eager START */
    OMPI_FRAME_GO,        /* send this many bytes to that receive */
    OMPI_FRAME_DONE,      /* the send is matched, and no more data is wanted */
    OMPI_FRAME_CANCEL,    /* forget this send, unless it is matched */
    OMPI_FRAME_CANCELLED, /* it is forgotten */
    OMPI_FRAME_PAUSE,     /* announce all messages from now on */
    OMPI_FRAME_RESUME,
} ompi_frame_type_t;

typedef struct ompi_start {
    int64_t bytes;
    uint64_t address; /* of the data, if there is an offer */
    uint32_t offer;
    uint32_t send_id; /* 0 if the sender wants no answer */
    uint32_t eager;
    uint32_t note; /* for the checker, or 0 */
} ompi_start_t;

typedef enum {
    OMPI_STAGE_UNSENT,  /* a send in the backlog */
    OMPI_STAGE_EAGER,   /* a send in the backlog whose START has gone */
    OMPI_STAGE_WAITING, /* a send that awaits an answer */
    OMPI_STAGE_STREAM,  /* a send in `streams` */
    OMPI_STAGE_CONTROL, /* not a transfer, but a frame in the backlog */
    OMPI_STAGE_POSTED,  /* a receive that is not matched */
    OMPI_STAGE_OFFERED, /* a matched receive in `offered` */
    OMPI_STAGE_MOVING,  /* nothing is left to decide */
} ompi_stage_t;

enum {
    OMPI_SEND_SYNCHRONOUS = 1,
    OMPI_SEND_UNATTENDED = 2, /* the caller may now leave MPI for long */
    OMPI_SEND_URGENT = 4,     /* nobody will wait for it, so it is never held back to join a burst */
    OMPI_SEND_CHECKED = 8,
    OMPI_SEND_EAGER = 16, /* whatever its length */
};

/* A message that came before its receive. */
typedef struct ompi_message {
    ompi_arrival_t arrival;
    ompi_peer_t *peer;
    ompi_comm_t *comm; /* a reference, once a probe has matched it */
    int64_t bytes;
    uint32_t stored; /* of an eager message, so far */
    uint32_t send_id;
    uint32_t note; /* set only with a send_id */
    bool eager;
    _Alignas(uint64_t) char payload[]; /* the data, or the ompi_start_t of a message that is not eager */
} ompi_message_t;

/* The hooks of mpirun --check, under which no message leaves by ompi_outgoing_try. Neither may drop the lock. */
typedef struct ompi_checker {
    void (*sending)(ompi_transfer_t *send); /* a user's; it sets the note, the routine and the caller */
    void (*matched)(const ompi_transfer_t *recv, uint32_t note);
} ompi_checker_t;

typedef struct ompi_p2p {
    ompi_match_t match;
    /* A caller whose operations all finish at once would never poll, and so never hear PAUSE or serve a window. When
     * this runs out, one operation takes the slow way. */
    int shortcuts_left;
    bool has_traded;    /* a piece, and has more: see ompi_peer_trades_pieces */
    bool reads_network; /* answers then wait for the end of the pass, and share a system call */
    uint64_t passes;    /* over a network */
    opal_link_t busy_peers;
    opal_link_t offered; /* receives that may fetch their data */
    int64_t unanswered;  /* sends that have an id */
    int64_t incoming;    /* receives that have one */
    const ompi_checker_t *checker;
} ompi_p2p_t;

extern OPAL_HIDDEN ompi_p2p_t ompi_p2p;

enum {
    OMPI_SHORTCUTS_PER_PASS = 256,
    /* One pass sends at most this many pieces to a peer, so that other work is not put off for long. */
    OMPI_FRAMES_PER_PASS = 64,
};

static inline ompi_header_t ompi_header_of_envelope(ompi_envelope_t envelope)
{
    return (ompi_header_t){{envelope.context, (uint32_t)envelope.source | (uint64_t)(uint32_t)envelope.tag << 32}};
}

static inline ompi_envelope_t ompi_envelope_of_header(ompi_header_t header)
{
    return (ompi_envelope_t){header.words[0], (int32_t)(uint32_t)header.words[1], (int32_t)(header.words[1] >> 32)};
}

static inline ompi_header_t ompi_header_of_ids(uint32_t send_id, uint32_t recv_id, int64_t bytes)
{
    return (ompi_header_t){{send_id | (uint64_t)recv_id << 32, (uint64_t)bytes}};
}

static inline uint32_t ompi_header_send_id(ompi_header_t header)
{
    return (uint32_t)header.words[0];
}

static inline uint32_t ompi_header_recv_id(ompi_header_t header)
{
    return (uint32_t)(header.words[0] >> 32);
}

/* `*to = *from`, word by word. The caller has just stored those words, and a wider load would have to wait until they,
 * and all earlier stores to shared memory, have reached the cache. */
static inline void ompi_data_assign(ompi_data_t *to, const volatile ompi_data_t *from)
{
    *to = (ompi_data_t){from->base, from->count, from->type, from->bytes};
}

static inline ompi_transfer_t *ompi_transfer_of_link(opal_link_t *link)
{
    return OPAL_CONTAINER_OF(link, ompi_transfer_t, entry.link);
}

/* Whether long messages cross in shared memory. Each piece that is read is then followed by one that is written, into
 * the same buffer while that is in the nearest cache. */
static inline bool ompi_peer_trades_pieces(const ompi_peer_t *peer)
{
    return peer->shm.messages_coming != 0 && !opal_list_is_empty(&peer->streams);
}

OPAL_COLD _Noreturn void ompi_protocol_violated(const ompi_peer_t *peer, const char *how);

/* outgoing.c */

/* Begins a send whose `data` is set. `flags` are OMPI_SEND_*. */
void ompi_outgoing_start(ompi_transfer_t *transfer, ompi_proc_t *to, ompi_envelope_t envelope, uint8_t flags);
void ompi_outgoing_cancel(ompi_transfer_t *transfer);
void ompi_outgoing_control(ompi_peer_t *peer, ompi_frame_type_t type, ompi_header_t header);
void ompi_outgoing_answer(ompi_peer_t *peer, uint8_t type, ompi_header_t header);
bool ompi_outgoing_pump(void);

/* Whether a message of `bytes` would probably go straight into shared memory, given OMPI_SEND_EAGER. One to ourselves
 * would only be copied elsewhere. */
static inline bool ompi_outgoing_has_room(ompi_peer_t *peer, int64_t bytes)
{
    enum { LONGEST = 1 << 20 };
    return bytes <= LONGEST && peer->direct && !peer->is_self && ompi_shm_has_room_for_pieces(&peer->shm, bytes);
}

/* Sends `data` at once if that is all there is to do. */
OPAL_INLINE bool ompi_outgoing_try(const ompi_data_t *data, const ompi_proc_t *to, ompi_envelope_t envelope)
{
    ompi_peer_t *peer = to->peer;
    if (OPAL_UNLIKELY(peer == NULL || !peer->direct || data->bytes > opal_tunables.eager_limit ||
                      --ompi_p2p.shortcuts_left < 0)) {
        return false;
    }
    const ompi_header_t header = ompi_header_of_envelope(envelope);
    if (OPAL_LIKELY(data->bytes <= OMPI_FRAME_SMALL && data->type->dense)) {
        return ompi_shm_send_small(&peer->shm, OMPI_FRAME_WHOLE, header, ompi_data_start(data), (size_t)data->bytes);
    }
    return data->bytes <= OMPI_SHM_WHOLE &&
           ompi_shm_send_whole(&peer->shm, OMPI_FRAME_WHOLE, header, OMPI_DATA_COPY(data));
}

/* incoming.c */

bool ompi_incoming_deliver(ompi_proc_t *from, uint8_t type, ompi_header_t header, const void *payload, size_t length);
void *ompi_incoming_place(ompi_proc_t *from, uint8_t type, ompi_header_t header, size_t length);

/* Gives a receive that has been begun the oldest early message that it accepts. Returns whether there was one. */
bool ompi_incoming_take_early(ompi_transfer_t *transfer, ompi_envelope_t wanted);

/* Matches or posts a receive that has been begun, and whose `data` and `sink` are set. */
OPAL_INLINE void ompi_incoming_start(ompi_transfer_t *transfer, ompi_envelope_t wanted)
{
    if (OPAL_LIKELY(ompi_p2p.match.arrival_count == 0) || !ompi_incoming_take_early(transfer, wanted)) {
        transfer->stage = OMPI_STAGE_POSTED;
        transfer->entry.envelope = wanted;
        ompi_match_post(&ompi_p2p.match, &transfer->entry);
    }
}

/* Gives such a receive, which has been begun, a message that is in no queue, and frees the message. */
void ompi_incoming_accept(ompi_transfer_t *transfer, ompi_message_t *message);
bool ompi_incoming_fetch(void);

/* unexpected.c */

/* Queues a message whose payload the caller then fills. */
ompi_message_t *ompi_unexpected_add(ompi_peer_t *peer, ompi_envelope_t envelope, int64_t bytes, bool eager);
void ompi_unexpected_free(ompi_message_t *message);

static inline ompi_message_t *ompi_unexpected_find(ompi_envelope_t wanted)
{
    return (ompi_message_t *)ompi_match_find_arrival(&ompi_p2p.match, wanted);
}

#endif
