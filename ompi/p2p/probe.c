#include "ompi/p2p/probe.h"

#include "ompi/request/idle.h"

static int take(ompi_message_t *message, ompi_comm_t *comm, MPI_Message *handle_out)
{
    const uint32_t handle = ompi_handle_open(OMPI_KIND_MESSAGE, message);
    if (handle == 0) {
        return MPI_ERR_NO_MEM;
    }
    message->comm = comm;
    ompi_object_retain(&comm->object);
    ompi_match_remove_arrival(&ompi_p2p.match, &message->arrival);
    *handle_out = ompi_handle_to_user(handle);
    return MPI_SUCCESS;
}

int ompi_probe(int source, int tag, ompi_comm_t *comm, bool *found, MPI_Message *handle, MPI_Status *status)
{
    if (source == MPI_PROC_NULL) {
        ompi_status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
        if (found != NULL) {
            *found = true;
        }
        if (handle != NULL) {
            *handle = MPI_MESSAGE_NO_PROC;
        }
        return MPI_SUCCESS;
    }
    const ompi_envelope_t wanted = ompi_envelope_from(comm, OMPI_LANE_USER, source, tag);
    if (found != NULL) {
        ompi_progress_test();
    }
    ompi_message_t *message = ompi_unexpected_find(wanted);
    for (ompi_wait_t wait = {0}; message == NULL && found == NULL; message = ompi_unexpected_find(wanted)) {
        ompi_idle.subject = (ompi_subject_t){comm, true, source, tag};
        ompi_wait_step(&wait);
        ompi_idle.subject.comm = NULL;
    }
    if (found != NULL) {
        *found = message != NULL;
    }
    if (message == NULL) {
        return MPI_SUCCESS;
    }
    ompi_status_set(status, message->arrival.envelope.source, message->arrival.envelope.tag, message->bytes);
    return handle != NULL ? take(message, comm, handle) : MPI_SUCCESS;
}

int ompi_recv_matched(const ompi_data_t *data, MPI_Message *handle, MPI_Status *status, ompi_form_t form,
                      ompi_request_t **request_out)
{
    ompi_message_t *matched = ompi_handle_find((uintptr_t)*handle, OMPI_KIND_MESSAGE);
    ompi_comm_t *comm = matched != NULL ? matched->comm : NULL;
    ompi_transfer_t own;
    ompi_transfer_t *transfer = &own;
    int err = form == OMPI_BLOCKING ? MPI_SUCCESS : ompi_recv_open(data, comm, &transfer);
    if (err != MPI_SUCCESS) {
        return err;
    }
    ompi_data_assign(&transfer->data, data);
    if (matched == NULL) {
        ompi_recv_nothing(transfer);
    } else {
        transfer->sink = NULL;
        ompi_request_begin(&transfer->request);
        ompi_incoming_accept(transfer, matched);
        ompi_handle_close((uint32_t)(uintptr_t)*handle);
    }
    *handle = MPI_MESSAGE_NULL;
    if (form != OMPI_BLOCKING) {
        *request_out = &transfer->request;
    } else if ((err = ompi_transfer_wait(transfer, status)) != MPI_SUCCESS) {
        ompi_error_set_target(OMPI_OBJECT(comm));
    }
    ompi_object_release(OMPI_OBJECT(comm));
    return err;
}
