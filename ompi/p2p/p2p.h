/* The point-to-point calls. Ranks may be MPI_PROC_NULL. The short blocking cases are inline, since they are over in a
 * few dozen instructions. */
#ifndef OMPI_P2P_P2P_H
#define OMPI_P2P_P2P_H

#include "ompi/p2p/protocol.h"

typedef enum { OMPI_MODE_STANDARD, OMPI_MODE_SYNCHRONOUS, OMPI_MODE_BUFFERED } ompi_mode_t;

int ompi_send_slowly(const ompi_data_t *data, int dest, int tag, ompi_comm_t *comm, ompi_mode_t mode);
int ompi_send_request(const ompi_data_t *data, int dest, int tag, ompi_comm_t *comm, ompi_mode_t mode, ompi_form_t form,
                      ompi_request_t **request_out);
int ompi_recv_slowly(const ompi_data_t *data, int source, int tag, ompi_comm_t *comm, MPI_Status *status);
int ompi_recv_request(const ompi_data_t *data, int source, int tag, ompi_comm_t *comm, ompi_form_t form,
                      ompi_request_t **request_out);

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
    return form == OMPI_BLOCKING ? ompi_send_slowly(data, dest, tag, comm, mode)
                                 : ompi_send_request(data, dest, tag, comm, mode, form, request_out);
}

/* Takes the next frame of the source's ring if it is a whole message that fits, and no earlier one could match. Waits
 * for it briefly if this process has nothing else to do. */
OPAL_INLINE bool ompi_recv_at_once(const ompi_data_t *data, int source, int tag, const ompi_comm_t *comm,
                                   MPI_Status *status)
{
    /* A few hops between distant cores. Other ranks' frames are ignored for that long. */
    enum { SPINS = 128 };
    if (source < 0 || (ompi_p2p.match.users_posted | ompi_p2p.match.users_arrived) != 0 || !data->type->dense) {
        return false;
    }
    const ompi_peer_t *peer = ompi_comm_peer(comm, source)->peer;
    if (peer == NULL || peer->shm.reader == NULL || --ompi_p2p.shortcuts_left < 0) {
        return false;
    }
    ompi_reader_t *reader = peer->shm.reader;
    const ompi_cell_t *cell = ompi_shm_peek(reader);
    if (cell == NULL &&
        (ompi_progress_state.yields || ompi_lock_is_shared() || !opal_list_is_empty(&ompi_p2p.busy_peers) ||
         !opal_list_is_empty(&ompi_progress_state.tasks))) {
        return false;
    }
    for (int spins = 0; cell == NULL; cell = ompi_shm_peek(reader)) {
        if (++spins == SPINS) {
            return false;
        }
        opal_cpu_relax();
    }
    const ompi_envelope_t envelope = ompi_envelope_of_header(cell->header);
    const size_t length = ompi_cell_length(cell);
    if (cell->type != OMPI_FRAME_WHOLE || ompi_cell_is_timed(cell) || length > (size_t)data->bytes ||
        !ompi_envelope_accepts(ompi_envelope_from(comm, OMPI_LANE_USER, source, tag), envelope)) {
        return false;
    }
    if (OPAL_LIKELY(length <= OMPI_FRAME_SMALL)) {
        opal_copy_short(ompi_data_start(data), cell->bytes, length);
    } else {
        opal_copy_shared(ompi_data_start(data), ompi_cell_payload(cell), length);
    }
    ompi_shm_consume(reader, cell);
    ompi_status_set(status, source, envelope.tag, (int64_t)length);
    return true;
}

OPAL_INLINE int ompi_recv(const ompi_data_t *data, int source, int tag, ompi_comm_t *comm, MPI_Status *status,
                          ompi_form_t form, ompi_request_t **request_out)
{
    if (form != OMPI_BLOCKING) {
        return ompi_recv_request(data, source, tag, comm, form, request_out);
    }
    return OPAL_LIKELY(ompi_recv_at_once(data, source, tag, comm, status))
               ? MPI_SUCCESS
               : ompi_recv_slowly(data, source, tag, comm, status);
}

/* Begin the two kinds of transfer for a user, with `transfer->data` set. */
void ompi_send_begin(ompi_transfer_t *transfer, int dest, int tag, const ompi_comm_t *comm, uint8_t flags);
void ompi_recv_begin(ompi_transfer_t *transfer, int source, int tag, const ompi_comm_t *comm);

/* Waits for a blocking call's transfer. */
int ompi_transfer_wait(ompi_transfer_t *transfer, MPI_Status *status);

/* A receive request that is opened but has no message yet. */
int ompi_recv_open(const ompi_data_t *data, ompi_comm_t *comm, ompi_transfer_t **transfer_out);

int ompi_sendrecv(const ompi_data_t *outgoing, int dest, int send_tag, const ompi_data_t *incoming, int source,
                  int recv_tag, ompi_comm_t *comm, MPI_Status *status, ompi_form_t form, ompi_request_t **request_out);
int ompi_sendrecv_replace(const ompi_data_t *data, int dest, int send_tag, int source, int recv_tag, ompi_comm_t *comm,
                          MPI_Status *status, ompi_form_t form, ompi_request_t **request_out);

#endif
