/* The sending half of the message protocol. */
#include "ompi/p2p/protocol.h"

#include <stdlib.h>

#include "ompi/transport/shm/reach.h"

enum {
    /* Nonblocking sends to one peer on a network leave at once, until this many follow each other with no pass in
     * between. The rest of such a burst shares one system call, at the next pass. */
    BURST_LENGTH = 2,
    /* Below this, a system call costs more than waiting for the sender usually does. */
    SMALLEST_OFFER = 16 << 10,
    LONGEST_ASKING = OMPI_FRAME_SMALL - sizeof(uint32_t),
};

static void update_direct(ompi_peer_t *peer)
{
    peer->direct = peer->network == NULL && !peer->paused && opal_list_is_empty(&peer->backlog) && !opal_tunables.check;
}

static void enqueue(ompi_peer_t *peer, opal_link_t *queue, ompi_transfer_t *transfer)
{
    if (transfer != NULL) {
        opal_list_append(queue, &transfer->entry.link);
        update_direct(peer);
    }
    if (opal_list_is_empty(&peer->busy)) {
        if (opal_list_is_empty(&ompi_p2p.busy_peers)) {
            ompi_shm_set_stalled(true);
        }
        opal_list_append(&ompi_p2p.busy_peers, &peer->busy);
    }
}

void ompi_outgoing_control(ompi_peer_t *peer, ompi_frame_type_t type, ompi_header_t header)
{
    if (opal_list_is_empty(&peer->backlog) && ompi_peer_send_small(peer, (uint8_t)type, header, NULL, 0)) {
        if (ompi_p2p.reads_network || !ompi_peer_flush(peer)) {
            enqueue(peer, NULL, NULL);
        }
        return;
    }
    ompi_transfer_t *frame = malloc(sizeof *frame);
    if (frame == NULL) {
        ompi_fatal("no memory to answer rank %d", peer->proc->rank);
    }
    frame->stage = OMPI_STAGE_CONTROL;
    frame->flags = (uint8_t)type;
    frame->entry.envelope = ompi_envelope_of_header(header);
    enqueue(peer, &peer->backlog, frame);
}

/* Ends the part of a send that needs an answer. */
static void retire_id(ompi_transfer_t *transfer)
{
    if (transfer->offer != 0) {
        (void)ompi_offer_claim(ompi_segment.rank, transfer->offer);
        transfer->offer = 0;
    }
    if (transfer->own_id != 0) {
        ompi_handle_close(transfer->own_id);
        transfer->own_id = 0;
        ompi_p2p.unanswered--;
    }
}

/* Takes a send whose frames have all been handed to the transport. */
static void finish(ompi_transfer_t *transfer, bool at_next_pass)
{
    ompi_peer_t *peer = transfer->peer;
    transfer->stage = OMPI_STAGE_MOVING;
    if (at_next_pass) {
        enqueue(peer, &peer->written, transfer);
    } else {
        ompi_request_complete(&transfer->request);
    }
}

static bool send_pieces(ompi_transfer_t *transfer, int most)
{
    const ompi_header_t header = ompi_header_of_ids(0, transfer->peer_id, 0);
    for (; transfer->moved < transfer->total && most > 0; most--) {
        const size_t piece = ompi_peer_send_piece(transfer->peer, OMPI_FRAME_DATA, header, &transfer->data,
                                                  transfer->moved, transfer->total - transfer->moved);
        if (piece == 0) {
            return false;
        }
        transfer->moved += (int64_t)piece;
    }
    return transfer->moved == transfer->total;
}

static bool wants_offer(const ompi_transfer_t *transfer)
{
    /* A sender that waits in MPI needs no help, unless it has to wait for a processor. */
    return transfer->peer->network == NULL && !transfer->peer->is_self && transfer->total >= SMALLEST_OFFER &&
           ompi_data_is_contiguous(&transfer->data) &&
           ((transfer->flags & OMPI_SEND_UNATTENDED) != 0 || ompi_progress_state.yields);
}

static void open_id(ompi_transfer_t *transfer)
{
    transfer->own_id = ompi_handle_open(OMPI_KIND_OUTGOING, transfer);
    if (transfer->own_id == 0) {
        ompi_fatal("%s", ompi_error_text(MPI_ERR_NO_MEM));
    }
    ompi_p2p.unanswered++;
}

/* The first frame of a send that has an id, if it needs one. */
static bool send_opening(ompi_transfer_t *transfer, ompi_frame_type_t type, const void *bytes, size_t length)
{
    const ompi_data_t payload = ompi_data_of_bytes(bytes, (int64_t)length);
    if (!ompi_peer_send_whole(transfer->peer, (uint8_t)type, ompi_header_of_envelope(transfer->entry.envelope),
                              &payload)) {
        retire_id(transfer);
        return false;
    }
    return true;
}

static bool send_asking(ompi_transfer_t *transfer)
{
    char payload[OMPI_FRAME_SMALL];
    const size_t length = (size_t)transfer->total;
    open_id(transfer);
    ompi_data_pack(&transfer->data, 0, payload, length);
    memcpy(payload + length, &transfer->own_id, sizeof transfer->own_id);
    return send_opening(transfer, OMPI_FRAME_ASKING, payload, length + sizeof transfer->own_id);
}

static bool send_start(ompi_transfer_t *transfer, bool eager)
{
    if (!eager || (transfer->flags & OMPI_SEND_SYNCHRONOUS) != 0) {
        open_id(transfer);
    }
    ompi_start_t start = {.bytes = transfer->total, .send_id = transfer->own_id, .eager = eager};
    start.note = (transfer->flags & OMPI_SEND_CHECKED) != 0 ? transfer->note : 0;
    if (!eager && wants_offer(transfer)) {
        start.offer = transfer->offer = ompi_offer_make();
        start.address = (uintptr_t)ompi_data_start(&transfer->data);
    }
    return send_opening(transfer, OMPI_FRAME_START, &start, sizeof start);
}

static bool is_eager(const ompi_transfer_t *transfer)
{
    /* On a network, asking first costs as much as sending a few hundred KiB. */
    enum { NETWORK_FACTOR = 4 };
    const ompi_peer_t *peer = transfer->peer;
    const int64_t limit = opal_tunables.eager_limit * (peer->network != NULL ? NETWORK_FACTOR : 1);
    /* No queue bounds what we send ourselves before a pass brings us our own PAUSE. */
    const bool is_paused = peer->is_self ? peer->pausing : peer->paused;
    return (transfer->total <= OPAL_MIN(limit, INT32_MAX) || (transfer->flags & OMPI_SEND_EAGER) != 0) && !is_paused;
}

/* Sends the frames of a send that must keep their order. Returns true once they have all gone. */
static bool send_in_order(ompi_transfer_t *transfer)
{
    if (transfer->stage == OMPI_STAGE_UNSENT) {
        ompi_peer_t *peer = transfer->peer;
        const bool eager = is_eager(transfer);
        if (eager && (transfer->flags & OMPI_SEND_SYNCHRONOUS) == 0 &&
            ompi_peer_send_whole(peer, OMPI_FRAME_WHOLE, ompi_header_of_envelope(transfer->entry.envelope),
                                 &transfer->data)) {
            return true;
        }
        if (eager && (transfer->flags & (OMPI_SEND_SYNCHRONOUS | OMPI_SEND_CHECKED)) == OMPI_SEND_SYNCHRONOUS &&
            transfer->total <= LONGEST_ASKING) {
            return send_asking(transfer);
        }
        if (!send_start(transfer, eager)) {
            return false;
        }
        if (!eager) {
            return true;
        }
        transfer->stage = OMPI_STAGE_EAGER;
    }
    return send_pieces(transfer, INT32_MAX);
}

static bool pump_backlog(ompi_peer_t *peer);

static bool is_held_for_burst(ompi_peer_t *peer, uint8_t flags)
{
    if (peer->burst_pass != ompi_p2p.passes) {
        peer->burst_pass = ompi_p2p.passes;
        peer->burst_length = 0;
    }
    return (flags & (OMPI_SEND_UNATTENDED | OMPI_SEND_URGENT)) == OMPI_SEND_UNATTENDED &&
           peer->burst_length++ >= BURST_LENGTH;
}

void ompi_outgoing_start(ompi_transfer_t *transfer, ompi_proc_t *to, ompi_envelope_t envelope, uint8_t flags)
{
    ompi_peer_t *peer = ompi_peer_of(to);
    ompi_request_begin(&transfer->request);
    transfer->entry.envelope = envelope;
    transfer->peer = peer;
    transfer->moved = 0;
    transfer->total = transfer->data.bytes;
    transfer->offer = 0;
    transfer->own_id = 0;
    transfer->peer_id = 0;
    transfer->stage = OMPI_STAGE_UNSENT;
    transfer->flags = flags;
    if (!opal_list_is_empty(&peer->backlog) && peer->network == NULL) {
        /* The receiver may have made room since, and then this burst need not wait for the next pass. */
        (void)pump_backlog(peer);
    }
    if (!opal_list_is_empty(&peer->backlog) || !send_in_order(transfer)) {
        enqueue(peer, &peer->backlog, transfer);
        return;
    }
    const bool announced = transfer->own_id != 0;
    const bool has_left = peer->network == NULL || (!is_held_for_burst(peer, flags) && ompi_peer_flush(peer));
    if (!announced) {
        finish(transfer, !has_left || --ompi_p2p.shortcuts_left < 0);
        return;
    }
    transfer->stage = OMPI_STAGE_WAITING;
    if (!has_left) {
        enqueue(peer, NULL, NULL);
    }
}

void ompi_transfer_send(ompi_transfer_t *transfer, const ompi_data_t *data, ompi_proc_t *to, ompi_envelope_t envelope)
{
    ompi_data_assign(&transfer->data, data);
    if (ompi_outgoing_try(data, to, envelope)) {
        ompi_request_begin(&transfer->request);
        transfer->stage = OMPI_STAGE_MOVING;
        ompi_request_complete(&transfer->request);
    } else {
        ompi_outgoing_start(transfer, to, envelope, 0);
    }
}

bool ompi_transfer_try_send(const void *bytes, size_t length, ompi_proc_t *to, ompi_envelope_t envelope)
{
    const ompi_data_t data = ompi_data_of_bytes(bytes, (int64_t)length);
    return ompi_outgoing_try(&data, to, envelope);
}

void ompi_outgoing_cancel(ompi_transfer_t *transfer)
{
    if (transfer->stage == OMPI_STAGE_UNSENT) {
        opal_list_remove(&transfer->entry.link);
        transfer->request.cancelled = true;
        finish(transfer, false);
    } else if (transfer->own_id != 0) {
        ompi_outgoing_control(transfer->peer, OMPI_FRAME_CANCEL, ompi_header_of_ids(transfer->own_id, 0, 0));
    }
}

static void start_stream(ompi_transfer_t *transfer, ompi_header_t header)
{
    const uint32_t offer = transfer->offer;
    transfer->offer = 0;
    if (offer != 0 && !ompi_offer_claim(ompi_segment.rank, offer)) {
        /* The receiver is fetching the data. It will say DONE, or GO again if that fails. */
        return;
    }
    if (transfer->stage != OMPI_STAGE_WAITING || header.words[1] > (uint64_t)transfer->total || transfer->moved != 0) {
        ompi_protocol_violated(transfer->peer, "a request for data that was not announced");
    }
    retire_id(transfer);
    transfer->peer_id = ompi_header_recv_id(header);
    transfer->total = (int64_t)header.words[1];
    transfer->stage = OMPI_STAGE_STREAM;
    enqueue(transfer->peer, &transfer->peer->streams, transfer);
}

void ompi_outgoing_answer(ompi_peer_t *peer, uint8_t type, ompi_header_t header)
{
    if (type == OMPI_FRAME_PAUSE || type == OMPI_FRAME_RESUME) {
        peer->paused = type == OMPI_FRAME_PAUSE;
        update_direct(peer);
        return;
    }
    ompi_transfer_t *transfer = ompi_handle_find(ompi_header_send_id(header), OMPI_KIND_OUTGOING);
    if (transfer == NULL || transfer->peer != peer) {
        ompi_protocol_violated(peer, "an answer to no message");
    }
    if (type == OMPI_FRAME_GO) {
        start_stream(transfer, header);
        return;
    }
    retire_id(transfer);
    transfer->request.cancelled = type == OMPI_FRAME_CANCELLED;
    /* An eager send may be matched while its data is still going out; the backlog then finishes it. */
    if (transfer->stage == OMPI_STAGE_WAITING) {
        finish(transfer, !ompi_peer_flush(peer));
    }
}

static bool pump_backlog(ompi_peer_t *peer)
{
    bool moved = false;
    while (!opal_list_is_empty(&peer->backlog)) {
        ompi_transfer_t *first = ompi_transfer_of_link(peer->backlog.next);
        if (first->stage == OMPI_STAGE_CONTROL) {
            if (!ompi_peer_send_small(peer, first->flags, ompi_header_of_envelope(first->entry.envelope), NULL, 0)) {
                break;
            }
            opal_list_remove(&first->entry.link);
            free(first);
        } else {
            const int64_t before = first->moved;
            if (!send_in_order(first)) {
                moved |= first->moved != before;
                break;
            }
            opal_list_remove(&first->entry.link);
            first->stage = OMPI_STAGE_WAITING;
            if (first->own_id == 0) {
                finish(first, true);
            }
        }
        moved = true;
    }
    update_direct(peer);
    return moved;
}

static bool pump_stream(ompi_peer_t *peer)
{
    ompi_transfer_t *first = ompi_transfer_of_link(peer->streams.next);
    const int64_t before = first->moved;
    const bool trades = ompi_peer_trades_pieces(peer);
    if (!send_pieces(first, trades ? 1 : OMPI_FRAMES_PER_PASS)) {
        ompi_p2p.has_traded |= trades && first->moved != before;
        return first->moved != before;
    }
    opal_list_remove(&first->entry.link);
    finish(first, true);
    return true;
}

static bool pump_peer(ompi_peer_t *peer)
{
    /* What was written is flushed before more is, so that a flood cannot put its completion off for ever. */
    bool moved = false;
    if (opal_list_is_empty(&peer->written) || peer->network == NULL) {
        moved = pump_backlog(peer);
        moved |= !opal_list_is_empty(&peer->streams) && pump_stream(peer);
    }
    if (!ompi_peer_flush(peer)) {
        return moved;
    }
    OPAL_LIST_FOR_EACH (link, &peer->written) {
        ompi_request_complete(&ompi_transfer_of_link(link)->request);
        moved = true;
    }
    opal_list_init(&peer->written);
    if (opal_list_is_empty(&peer->backlog) && opal_list_is_empty(&peer->streams)) {
        opal_list_remove(&peer->busy);
        opal_list_init(&peer->busy);
        return true;
    }
    /* A network that has flushed has room again, and will not say so. */
    return moved || peer->network != NULL;
}

bool ompi_outgoing_pump(void)
{
    bool moved = false;
    OPAL_LIST_FOR_EACH (link, &ompi_p2p.busy_peers) {
        moved |= pump_peer(OPAL_CONTAINER_OF(link, ompi_peer_t, busy));
    }
    if (opal_list_is_empty(&ompi_p2p.busy_peers)) {
        ompi_shm_set_stalled(false);
    }
    return moved;
}
