/* The point-to-point calls. Ranks may be MPI_PROC_NULL. The short blocking cases are inline, since they are over in a
 * few dozen instructions. */
#ifndef OMPI_P2P_P2P_H
#define OMPI_P2P_P2P_H

#include "ompi/p2p/message_request.h"

int ompi_send_slowly(const ompi_data_t *data, int dest, int tag, ompi_comm_t *comm, ompi_mode_t mode);
int ompi_send_request(const ompi_data_t *data, int dest, int tag, ompi_comm_t *comm, ompi_mode_t mode, ompi_form_t form,
                      ompi_request_t **request_out);
int ompi_recv_slowly(const ompi_data_t *data, int source, int tag, ompi_comm_t *comm, MPI_Status *status);

/* Completes a receive from MPI_PROC_NULL. */
void ompi_recv_nothing(ompi_transfer_t *transfer);

OPAL_INLINE bool ompi_send_at_once(const ompi_data_t *data, int dest, int tag, const ompi_comm_t *comm)
{
    return OPAL_LIKELY(dest >= 0) &&
           ompi_outgoing_try(data, ompi_comm_peer(comm, dest), ompi_envelope_to(comm, OMPI_LANE_USER, dest, tag));
}

OPAL_INLINE int ompi_send(const ompi_data_t *data, int dest, int tag, ompi_comm_t *comm, ompi_mode_t mode,
                          ompi_form_t form, ompi_request_t **request_out)
{
    if (mode == OMPI_MODE_STANDARD && form != OMPI_PERSISTENT &&
        OPAL_LIKELY(ompi_send_at_once(data, dest, tag, comm))) {
        if (form == OMPI_NONBLOCKING) {
            *request_out = &ompi_request_done;
        }
        return MPI_SUCCESS;
    }
    return form == OMPI_BLOCKING ? ompi_send_slowly(OMPI_DATA_COPY(data), dest, tag, comm, mode)
                                 : ompi_send_request(OMPI_DATA_COPY(data), dest, tag, comm, mode, form, request_out);
}

/* Takes the next frame of the source's ring if it is a whole message that is wanted and fits. The caller knows that no
 * other receive or message comes first. If it `waits`, it does so briefly, and only with nothing else to do. Returns
 * the length, or -1. */
OPAL_INLINE int64_t ompi_recv_from_ring(const ompi_data_t *data, const ompi_comm_t *comm, ompi_envelope_t wanted,
                                        bool waits, int *tag_out)
{
    /* A few hops between distant cores. Other ranks' frames are ignored for that long. */
    enum { SPINS = 128 };
    if (wanted.source < 0 || !data->type->dense) {
        return -1;
    }
    const ompi_peer_t *peer = ompi_comm_peer(comm, wanted.source)->peer;
    if (peer == NULL || peer->shm.reader == NULL || --ompi_p2p.shortcuts_left < 0) {
        return -1;
    }
    ompi_reader_t *reader = peer->shm.reader;
    const ompi_cell_t *cell = ompi_shm_peek(reader);
    if (cell == NULL &&
        (!waits || ompi_progress_state.yields || ompi_lock_is_shared() || !opal_list_is_empty(&ompi_p2p.busy_peers) ||
         !opal_list_is_empty(&ompi_progress_state.tasks))) {
        return -1;
    }
    const int pauses = ompi_shm_pauses_per_look(&peer->shm);
    for (int spins = 0; cell == NULL; cell = ompi_shm_peek(reader)) {
        if (spins >= SPINS) {
            return -1;
        }
        for (const int end = spins + pauses; spins < end; spins++) {
            opal_cpu_relax();
        }
    }
    const ompi_envelope_t envelope = ompi_envelope_of_header(cell->header);
    const size_t length = ompi_cell_length(cell);
    if (cell->type != OMPI_FRAME_WHOLE || ompi_cell_is_timed(cell) || length > (size_t)data->bytes ||
        !ompi_envelope_accepts(wanted, envelope)) {
        return -1;
    }
    if (!waits) {
        ompi_shm_read_ahead(reader, cell);
    }
    if (OPAL_LIKELY(length <= OMPI_FRAME_SMALL)) {
        opal_copy_short(ompi_data_start(data), cell->bytes, length);
    } else {
        opal_copy_shared(ompi_data_start(data), ompi_cell_payload(cell), length);
    }
    ompi_shm_consume(reader, cell);
    *tag_out = envelope.tag;
    return (int64_t)length;
}

/* The same for an incomplete request of any kind that is about to be waited for. Returns whether it is complete. */
OPAL_INLINE bool ompi_recv_hasten(ompi_request_t *request)
{
    ompi_transfer_t *transfer = (ompi_transfer_t *)request;
    ompi_match_t *match = &ompi_p2p.match;
    if (request->class != &ompi_recv_class || transfer->stage != OMPI_STAGE_POSTED ||
        (match->users_posted != 1 && match->posted.next != &transfer->entry.link)) {
        return false;
    }
    const int64_t length = ompi_recv_from_ring(&transfer->data, (const ompi_comm_t *)request->owner,
                                               transfer->entry.envelope, match->users_posted == 1, &request->tag);
    if (length < 0) {
        return false;
    }
    ompi_match_unpost(match, &transfer->entry);
    transfer->stage = OMPI_STAGE_MOVING;
    request->source = transfer->entry.envelope.source;
    request->bytes = length;
    ompi_request_complete(request);
    return true;
}

/* Begin the two kinds of transfer for a user, with `transfer->data` set. */
void ompi_send_begin(ompi_transfer_t *transfer, int dest, int tag, const ompi_comm_t *comm, uint8_t flags);

OPAL_INLINE void ompi_recv_begin(ompi_transfer_t *transfer, int source, int tag, const ompi_comm_t *comm)
{
    if (OPAL_UNLIKELY(source == MPI_PROC_NULL)) {
        ompi_recv_nothing(transfer);
        return;
    }
    ompi_request_begin(&transfer->request);
    transfer->sink = NULL;
    ompi_incoming_start(transfer, ompi_envelope_from(comm, OMPI_LANE_USER, source, tag));
}

OPAL_INLINE int ompi_recv_request(const ompi_data_t *data, int source, int tag, ompi_comm_t *comm, ompi_form_t form,
                                  ompi_request_t **request_out)
{
    ompi_message_request_t *operation = NULL;
    const int err = ompi_message_request_open(&ompi_recv_class, form, data, comm, &operation);
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (form == OMPI_NONBLOCKING) {
        ompi_recv_begin(&operation->transfer, source, tag, comm);
    } else {
        operation->rank = source;
        operation->tag = tag;
    }
    *request_out = &operation->transfer.request;
    return MPI_SUCCESS;
}

OPAL_INLINE int ompi_recv(const ompi_data_t *data, int source, int tag, ompi_comm_t *comm, MPI_Status *status,
                          ompi_form_t form, ompi_request_t **request_out)
{
    if (form != OMPI_BLOCKING) {
        return ompi_recv_request(data, source, tag, comm, form, request_out);
    }
    if (OPAL_LIKELY((ompi_p2p.match.users_posted | ompi_p2p.match.users_arrived) == 0)) {
        const int64_t length =
            ompi_recv_from_ring(data, comm, ompi_envelope_from(comm, OMPI_LANE_USER, source, tag), true, &tag);
        if (OPAL_LIKELY(length >= 0)) {
            ompi_status_set(status, source, tag, length);
            return MPI_SUCCESS;
        }
    }
    return ompi_recv_slowly(OMPI_DATA_COPY(data), source, tag, comm, status);
}

/* Waits for a blocking call's transfer. */
int ompi_transfer_wait(ompi_transfer_t *transfer, MPI_Status *status);

/* A receive request that is opened but has no message yet. */
int ompi_recv_open(const ompi_data_t *data, ompi_comm_t *comm, ompi_transfer_t **transfer_out);

int ompi_sendrecv(const ompi_data_t *outgoing, int dest, int send_tag, const ompi_data_t *incoming, int source,
                  int recv_tag, ompi_comm_t *comm, MPI_Status *status, ompi_form_t form, ompi_request_t **request_out);
int ompi_sendrecv_replace(const ompi_data_t *data, int dest, int send_tag, int source, int recv_tag, ompi_comm_t *comm,
                          MPI_Status *status, ompi_form_t form, ompi_request_t **request_out);

#endif
