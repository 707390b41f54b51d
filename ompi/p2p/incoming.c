/* The receiving half of the message protocol. */
#include "ompi/p2p/protocol.h"

#include <stdio.h>

#include "ompi/transport/shm/reach.h"

enum {
    /* A receiver waits for the sender about as long as fetching would lose against the two-sided copy: the system
     * call, and a slower pace. */
    PATIENCE_NS = 4000,
    PATIENCE_BYTES_PER_NS = 16,
    LONGEST_PATIENCE_NS = 500 * 1000,
    /* Where ranks take turns, a quiet sender is most likely waiting for its own. This ends before a wait sleeps. */
    CROWDED_PATIENCE_NS = 1500 * 1000,
    FETCH_PIECE = 64 << 10,
};

static OPAL_COLD void report_truncation(ompi_transfer_t *transfer, int64_t bytes)
{
    ompi_request_t *request = &transfer->request;
    request->error = MPI_ERR_TRUNCATE;
    request->bytes = transfer->data.bytes;
    if (asprintf(&request->error_text,
                 "message of %" PRId64 " bytes from rank %d, tag %d, does not fit the %" PRId64 "-byte buffer", bytes,
                 request->source, request->tag, transfer->data.bytes) < 0) {
        request->error_text = NULL;
    }
}

OPAL_INLINE void match(ompi_transfer_t *transfer, ompi_envelope_t envelope, int64_t bytes)
{
    transfer->request.source = envelope.source;
    transfer->request.tag = envelope.tag;
    transfer->request.bytes = bytes;
    transfer->moved = 0;
    transfer->total = bytes;
    transfer->stage = OMPI_STAGE_MOVING;
    if (OPAL_UNLIKELY(bytes > transfer->data.bytes)) {
        report_truncation(transfer, bytes);
    }
}

static void show_note(const ompi_transfer_t *transfer, uint32_t note)
{
    if (OPAL_UNLIKELY(note != 0) && ompi_p2p.checker != NULL) {
        ompi_p2p.checker->matched(transfer, note);
    }
}

static void store_contiguous(const ompi_transfer_t *transfer, void *to, const void *piece, size_t length)
{
    if (transfer->request.bytes < OPAL_UNCACHED_SIZE) {
        opal_copy_shared(to, piece, length);
        return;
    }
    opal_copy_streaming(to, piece, length);
    if (transfer->moved >= transfer->request.bytes || ompi_gate() != 0) {
        opal_streaming_fence();
    }
}

/* Stores the next piece of the message, less what overflows the buffer. */
OPAL_INLINE void absorb(ompi_transfer_t *transfer, const void *piece, size_t length)
{
    const ompi_data_t *data = &transfer->data;
    const int64_t offset = transfer->moved;
    const int64_t kept = OPAL_MIN((int64_t)length, data->bytes - offset);
    transfer->moved += (int64_t)length;
    if (kept <= 0) {
        return;
    }
    if (OPAL_UNLIKELY(transfer->sink != NULL)) {
        transfer->sink(transfer, offset, piece, (size_t)kept);
    } else if (OPAL_UNLIKELY(!ompi_data_is_contiguous(data))) {
        ompi_data_unpack(data, offset, piece, (size_t)kept);
    } else if (kept <= OMPI_FRAME_SMALL) {
        opal_copy_short(ompi_data_start(data) + offset, piece, (size_t)kept);
    } else if (ompi_data_start(data) + offset != piece) {
        store_contiguous(transfer, ompi_data_start(data) + offset, piece, (size_t)kept);
    }
}

static void confirm(ompi_peer_t *peer, uint32_t send_id)
{
    ompi_outgoing_control(peer, OMPI_FRAME_DONE, ompi_header_of_ids(send_id, 0, 0));
}

static void ask_for_data(ompi_transfer_t *transfer)
{
    ompi_outgoing_control(transfer->peer, OMPI_FRAME_GO,
                          ompi_header_of_ids(transfer->peer_id, transfer->own_id, transfer->total));
}

static void accept_announced(ompi_transfer_t *transfer, ompi_peer_t *peer, const ompi_start_t *start)
{
    transfer->total = transfer->request.bytes;
    if (transfer->total == 0) {
        confirm(peer, start->send_id);
        ompi_request_complete(&transfer->request);
        return;
    }
    transfer->peer = peer;
    transfer->peer_id = start->send_id;
    transfer->own_id = ompi_handle_open(OMPI_KIND_INCOMING, transfer);
    if (transfer->own_id == 0) {
        ompi_fatal("%s", ompi_error_text(MPI_ERR_NO_MEM));
    }
    ompi_p2p.incoming++;
    peer->shm.messages_coming += peer->network == NULL;
    ask_for_data(transfer);
    if (start->offer != 0 && peer->network == NULL) {
        transfer->stage = OMPI_STAGE_OFFERED;
        transfer->offer = start->offer;
        transfer->address = start->address;
        transfer->pieces_seen = peer->pieces_received - 1;
        opal_list_append(&ompi_p2p.offered, &transfer->entry.link);
    }
}

static void finish_announced(ompi_transfer_t *transfer)
{
    ompi_handle_close(transfer->own_id);
    ompi_p2p.incoming--;
    transfer->peer->shm.messages_coming -= transfer->peer->network == NULL;
    ompi_request_complete(&transfer->request);
}

/* Takes over an eager message of which `transfer->moved` bytes have come. */
static void accept_eager(ompi_transfer_t *transfer, ompi_peer_t *peer, uint32_t send_id)
{
    if (send_id != 0) {
        confirm(peer, send_id);
    }
    if (transfer->moved == transfer->total) {
        ompi_request_complete(&transfer->request);
    } else {
        peer->arriving_transfer = transfer;
        peer->arriving_message = NULL;
    }
}

void ompi_incoming_accept(ompi_transfer_t *transfer, ompi_message_t *message)
{
    match(transfer, message->arrival.envelope, message->bytes);
    if (message->send_id != 0) {
        show_note(transfer, message->note);
    }
    if (message->eager) {
        absorb(transfer, message->payload, message->stored);
        accept_eager(transfer, message->peer, message->send_id);
    } else {
        accept_announced(transfer, message->peer, (const ompi_start_t *)(const void *)message->payload);
    }
    ompi_unexpected_free(message);
}

bool ompi_incoming_take_early(ompi_transfer_t *transfer, ompi_envelope_t wanted)
{
    ompi_message_t *message = ompi_unexpected_find(wanted);
    if (message == NULL) {
        return false;
    }
    ompi_match_remove_arrival(&ompi_p2p.match, &message->arrival);
    ompi_incoming_accept(transfer, message);
    return true;
}

void ompi_transfer_recv(ompi_transfer_t *transfer, const ompi_data_t *data, ompi_envelope_t envelope, ompi_sink_t *sink)
{
    ompi_data_assign(&transfer->data, data);
    transfer->sink = sink;
    ompi_request_begin(&transfer->request);
    ompi_incoming_start(transfer, envelope);
}

bool ompi_transfer_cancel_recv(ompi_transfer_t *transfer)
{
    if (transfer->stage != OMPI_STAGE_POSTED) {
        return false;
    }
    ompi_match_unpost(&ompi_p2p.match, &transfer->entry);
    transfer->stage = OMPI_STAGE_MOVING;
    transfer->request.cancelled = true;
    ompi_request_complete(&transfer->request);
    return true;
}

OPAL_INLINE ompi_transfer_t *take_posted(ompi_envelope_t envelope)
{
    ompi_entry_t *entry = ompi_match_take_posted(&ompi_p2p.match, envelope);
    return entry != NULL ? OPAL_CONTAINER_OF(entry, ompi_transfer_t, entry) : NULL;
}

/* After a receive completes, further frames are wanted only if some receive is there to take them. */
static bool is_more_wanted(void)
{
    return ompi_p2p.match.posted_count > 0 || ompi_p2p.incoming > 0;
}

OPAL_INLINE bool on_whole(ompi_proc_t *from, ompi_envelope_t envelope, const void *payload, size_t length,
                          uint32_t send_id)
{
    ompi_transfer_t *transfer = take_posted(envelope);
    if (OPAL_LIKELY(transfer != NULL)) {
        match(transfer, envelope, (int64_t)length);
        absorb(transfer, payload, length);
        if (send_id != 0) {
            confirm(ompi_peer_of(from), send_id);
        }
        ompi_request_complete(&transfer->request);
        return is_more_wanted();
    }
    ompi_message_t *message = ompi_unexpected_add(ompi_peer_of(from), envelope, (int64_t)length, true);
    memcpy(message->payload, payload, length);
    message->stored = (uint32_t)length;
    message->send_id = send_id;
    message->note = 0;
    /* Short messages cost less to store than to come back for. */
    return length <= OMPI_FRAME_SMALL || is_more_wanted();
}

static bool on_asking(ompi_peer_t *peer, ompi_envelope_t envelope, const char *payload, size_t length)
{
    uint32_t send_id = 0;
    if (length < sizeof send_id || length > OMPI_FRAME_SMALL) {
        ompi_protocol_violated(peer, "a synchronous message of impossible length");
    }
    memcpy(&send_id, payload + length - sizeof send_id, sizeof send_id);
    return on_whole(peer->proc, envelope, payload, length - sizeof send_id, send_id);
}

static bool on_start(ompi_peer_t *peer, ompi_envelope_t envelope, const void *payload, size_t length)
{
    ompi_start_t start;
    if (length != sizeof start || peer->arriving_transfer != NULL || peer->arriving_message != NULL) {
        ompi_protocol_violated(peer, "a misplaced start of a message");
    }
    memcpy(&start, payload, sizeof start);
    if (start.bytes < 0 || (start.eager && start.bytes > INT32_MAX)) {
        ompi_protocol_violated(peer, "a message of impossible length");
    }
    ompi_transfer_t *transfer = take_posted(envelope);
    if (transfer != NULL) {
        match(transfer, envelope, start.bytes);
        show_note(transfer, start.note);
        if (start.eager) {
            accept_eager(transfer, peer, start.send_id);
        } else {
            accept_announced(transfer, peer, &start);
        }
        return true;
    }
    ompi_message_t *message = ompi_unexpected_add(peer, envelope, start.bytes, start.eager != 0);
    message->send_id = start.send_id;
    message->note = start.note;
    if (!start.eager) {
        memcpy(message->payload, &start, sizeof start);
    } else if (start.bytes > 0) {
        peer->arriving_message = message;
    }
    /* A receive that comes soon may still take the data without a second copy. */
    return !start.eager || is_more_wanted();
}

/* The receive that a DATA frame of `length` bytes is for, or NULL. */
static ompi_transfer_t *addressee(const ompi_peer_t *peer, ompi_header_t header, size_t length)
{
    const uint32_t id = ompi_header_recv_id(header);
    ompi_transfer_t *transfer = id == 0 ? peer->arriving_transfer : ompi_handle_find(id, OMPI_KIND_INCOMING);
    const bool fits = transfer != NULL && (id == 0 || transfer->peer == peer) &&
                      length <= (size_t)(transfer->total - transfer->moved);
    return fits ? transfer : NULL;
}

static void store_unexpected(ompi_peer_t *peer, ompi_header_t header, const void *payload, size_t length)
{
    ompi_message_t *message = peer->arriving_message;
    if (message == NULL || ompi_header_recv_id(header) != 0 || length > (size_t)(message->bytes - message->stored)) {
        ompi_protocol_violated(peer, "data that belongs to no message");
    }
    memcpy(message->payload + message->stored, payload, length);
    message->stored += (uint32_t)length;
    if (message->stored == message->bytes) {
        peer->arriving_message = NULL;
    }
}

static bool on_data(ompi_peer_t *peer, ompi_header_t header, const void *payload, size_t length)
{
    peer->pieces_received++;
    ompi_transfer_t *transfer = addressee(peer, header, length);
    if (transfer == NULL) {
        store_unexpected(peer, header, payload, length);
        return true;
    }
    if (transfer->stage == OMPI_STAGE_OFFERED) {
        opal_list_remove(&transfer->entry.link);
        transfer->stage = OMPI_STAGE_MOVING;
    }
    absorb(transfer, payload, length);
    if (transfer->moved < transfer->total) {
        return !ompi_peer_trades_pieces(peer);
    }
    if (OPAL_UNLIKELY(transfer->total >= OPAL_UNCACHED_SIZE)) {
        /* The last piece may have been too short to be streamed, and so to fence the others. */
        opal_streaming_fence();
    }
    if (transfer == peer->arriving_transfer) {
        peer->arriving_transfer = NULL;
        ompi_request_complete(&transfer->request);
    } else {
        finish_announced(transfer);
    }
    return is_more_wanted();
}

static bool withdraw(opal_link_t *link, ompi_peer_t *peer, ompi_header_t header)
{
    ompi_message_t *message = OPAL_CONTAINER_OF(link, ompi_message_t, arrival.link);
    if (message->peer != peer || message->send_id != ompi_header_send_id(header) || message == peer->arriving_message) {
        return false;
    }
    ompi_match_remove_arrival(&ompi_p2p.match, &message->arrival);
    ompi_unexpected_free(message);
    ompi_outgoing_control(peer, OMPI_FRAME_CANCELLED, header);
    return true;
}

/* Programs cancel in the order in which they sent, or in the opposite one, so the search starts at both ends. */
static OPAL_COLD void on_cancel(ompi_peer_t *peer, ompi_header_t header)
{
    opal_link_t *const list = &ompi_p2p.match.arrivals;
    opal_link_t *older = list->next;
    opal_link_t *newer = list->previous;
    while (older != list && !withdraw(older, peer, header) && !withdraw(newer, peer, header)) {
        older = older->next;
        newer = newer->previous;
    }
}

static OPAL_NOINLINE bool on_other(ompi_peer_t *peer, uint8_t type, ompi_header_t header, const void *payload,
                                   size_t length)
{
    switch (type) {
    case OMPI_FRAME_ASKING:
        return on_asking(peer, ompi_envelope_of_header(header), payload, length);
    case OMPI_FRAME_START:
        return on_start(peer, ompi_envelope_of_header(header), payload, length);
    case OMPI_FRAME_DATA:
        return on_data(peer, header, payload, length);
    case OMPI_FRAME_CANCEL:
        on_cancel(peer, header);
        return true;
    case OMPI_FRAME_GO:
    case OMPI_FRAME_DONE:
    case OMPI_FRAME_CANCELLED:
    case OMPI_FRAME_PAUSE:
    case OMPI_FRAME_RESUME:
        ompi_outgoing_answer(peer, type, header);
        /* After GO our own data should start to leave before we copy the peer's. */
        return type != OMPI_FRAME_GO && is_more_wanted();
    default:
        ompi_protocol_violated(peer, "a frame of unknown type");
    }
}

bool ompi_incoming_deliver(ompi_proc_t *from, uint8_t type, ompi_header_t header, const void *payload, size_t length)
{
    if (OPAL_LIKELY(type == OMPI_FRAME_WHOLE)) {
        return on_whole(from, ompi_envelope_of_header(header), payload, length, 0);
    }
    return on_other(ompi_peer_of(from), type, header, payload, length);
}

void *ompi_incoming_place(ompi_proc_t *from, uint8_t type, ompi_header_t header, size_t length)
{
    const ompi_transfer_t *transfer = type == OMPI_FRAME_DATA ? addressee(ompi_peer_of(from), header, length) : NULL;
    if (transfer == NULL || transfer->sink != NULL || !ompi_data_is_contiguous(&transfer->data) ||
        transfer->moved + (int64_t)length > transfer->data.bytes) {
        return NULL;
    }
    return ompi_data_start(&transfer->data) + transfer->moved;
}

static bool fetch(ompi_transfer_t *transfer)
{
    const int sender = transfer->peer->proc->local_rank;
    if (transfer->sink == NULL && ompi_data_is_contiguous(&transfer->data)) {
        return ompi_shm_fetch(sender, transfer->address, ompi_data_start(&transfer->data), (size_t)transfer->total);
    }
    static char staging[FETCH_PIECE];
    while (transfer->moved < transfer->total) {
        const size_t length = (size_t)OPAL_MIN(transfer->total - transfer->moved, FETCH_PIECE);
        if (!ompi_shm_fetch(sender, transfer->address + (uint64_t)transfer->moved, staging, length)) {
            if (transfer->moved > 0) {
                ompi_fatal("the memory of a message from rank %d became unreadable", transfer->peer->proc->rank);
            }
            return false;
        }
        absorb(transfer, staging, length);
    }
    return true;
}

/* Whether the sender has sent nothing for so long that it is probably outside MPI. */
static bool is_overdue(ompi_transfer_t *transfer, int64_t now)
{
    if (transfer->pieces_seen != transfer->peer->pieces_received) {
        transfer->pieces_seen = transfer->peer->pieces_received;
        transfer->quiet_since = now;
    }
    const int64_t patience = OPAL_MIN(PATIENCE_NS + transfer->total / PATIENCE_BYTES_PER_NS, LONGEST_PATIENCE_NS);
    return now - transfer->quiet_since >= (ompi_progress_state.yields ? CROWDED_PATIENCE_NS : patience);
}

bool ompi_incoming_fetch(void)
{
    const int64_t now = opal_clock_ns();
    OPAL_LIST_FOR_EACH (link, &ompi_p2p.offered) {
        ompi_transfer_t *transfer = ompi_transfer_of_link(link);
        ompi_peer_t *peer = transfer->peer;
        if (!is_overdue(transfer, now)) {
            continue;
        }
        opal_list_remove(link);
        transfer->stage = OMPI_STAGE_MOVING;
        if (ompi_shm_reachable_pid(peer->proc->local_rank) == 0 ||
            !ompi_offer_claim(peer->proc->local_rank, transfer->offer)) {
            continue;
        }
        if (fetch(transfer)) {
            confirm(peer, transfer->peer_id);
            finish_announced(transfer);
        } else {
            ask_for_data(transfer);
        }
        /* The sender may be back by now, and is faster at the rest. */
        return true;
    }
    return false;
}
