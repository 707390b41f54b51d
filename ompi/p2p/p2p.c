/* Single sends and receives: blocking ones on the stack, the others as requests. */
#include "ompi/p2p/p2p.h"

#include "ompi/datatype/defined.h"
#include "ompi/p2p/buffer.h"

ompi_recycled_requests_t ompi_recycled_requests;

static void complete_at_once(ompi_transfer_t *transfer, int source)
{
    ompi_request_begin(&transfer->request);
    transfer->request.source = source;
    transfer->stage = OMPI_STAGE_MOVING;
    transfer->own_id = 0;
    ompi_request_complete(&transfer->request);
}

void ompi_send_begin(ompi_transfer_t *transfer, int dest, int tag, const ompi_comm_t *comm, uint8_t flags)
{
    if (dest == MPI_PROC_NULL) {
        complete_at_once(transfer, MPI_PROC_NULL);
        return;
    }
    ompi_data_expect_defined(&transfer->data);
    if (OPAL_UNLIKELY(ompi_p2p.checker != NULL)) {
        ompi_p2p.checker->sending(transfer);
        flags |= OMPI_SEND_CHECKED | OMPI_SEND_SYNCHRONOUS;
    }
    ompi_outgoing_start(transfer, ompi_comm_peer(comm, dest), ompi_envelope_to(comm, OMPI_LANE_USER, dest, tag), flags);
}

void ompi_recv_nothing(ompi_transfer_t *transfer)
{
    complete_at_once(transfer, MPI_PROC_NULL);
}

int ompi_transfer_wait(ompi_transfer_t *transfer, MPI_Status *status)
{
    /* Another thread may free the type meanwhile. */
    ompi_object_retain(&transfer->data.type->object);
    const int err = ompi_request_wait(&transfer->request);
    ompi_object_release(&transfer->data.type->object);
    ompi_status_set(status, transfer->request.source, transfer->request.tag, transfer->request.bytes);
    return err;
}

static uint8_t flags_of(ompi_mode_t mode)
{
    return mode == OMPI_MODE_SYNCHRONOUS ? OMPI_SEND_SYNCHRONOUS : 0;
}

int ompi_send_slowly(const ompi_data_t *data, int dest, int tag, ompi_comm_t *comm, ompi_mode_t mode)
{
    if (mode == OMPI_MODE_BUFFERED) {
        return ompi_buffer_send(data, dest, tag, comm);
    }
    ompi_transfer_t transfer;
    ompi_data_assign(&transfer.data, data);
    ompi_send_begin(&transfer, dest, tag, comm, flags_of(mode));
    return ompi_transfer_wait(&transfer, MPI_STATUS_IGNORE);
}

int ompi_recv_slowly(const ompi_data_t *data, int source, int tag, ompi_comm_t *comm, MPI_Status *status)
{
    ompi_transfer_t transfer;
    ompi_data_assign(&transfer.data, data);
    ompi_recv_begin(&transfer, source, tag, comm);
    return ompi_transfer_wait(&transfer, status);
}

static int destroy(ompi_request_t *request)
{
    ompi_message_request_close((ompi_message_request_t *)request);
    return MPI_SUCCESS;
}

static int start_send(ompi_request_t *request)
{
    ompi_message_request_t *operation = (ompi_message_request_t *)request;
    ompi_transfer_t *transfer = &operation->transfer;
    ompi_comm_t *comm = (ompi_comm_t *)request->owner;
    if (operation->mode == OMPI_MODE_BUFFERED) {
        const int err = ompi_buffer_send(&transfer->data, operation->rank, operation->tag, comm);
        complete_at_once(transfer, MPI_ANY_SOURCE);
        return err;
    }
    if (request->persistent && operation->mode == OMPI_MODE_STANDARD &&
        ompi_send_at_once(&transfer->data, operation->rank, operation->tag, comm)) {
        complete_at_once(transfer, MPI_ANY_SOURCE);
    } else {
        ompi_send_begin(transfer, operation->rank, operation->tag, comm,
                        flags_of(operation->mode) | OMPI_SEND_UNATTENDED);
    }
    return MPI_SUCCESS;
}

static int start_recv(ompi_request_t *request)
{
    ompi_message_request_t *operation = (ompi_message_request_t *)request;
    ompi_recv_begin(&operation->transfer, operation->rank, operation->tag, (const ompi_comm_t *)request->owner);
    return MPI_SUCCESS;
}

static int cancel_send(ompi_request_t *request)
{
    ompi_outgoing_cancel((ompi_transfer_t *)request);
    return MPI_SUCCESS;
}

static int cancel_recv(ompi_request_t *request)
{
    (void)ompi_transfer_cancel_recv((ompi_transfer_t *)request);
    return MPI_SUCCESS;
}

static const ompi_request_class_t send_class = {
    .destroy = destroy, .start = start_send, .cancel = cancel_send, .may_be_orphaned = true};
const ompi_request_class_t ompi_recv_class = {
    .destroy = destroy, .start = start_recv, .cancel = cancel_recv, .may_be_orphaned = true};

int ompi_send_request(const ompi_data_t *data, int dest, int tag, ompi_comm_t *comm, ompi_mode_t mode, ompi_form_t form,
                      ompi_request_t **request_out)
{
    if (mode == OMPI_MODE_BUFFERED && form == OMPI_NONBLOCKING) {
        *request_out = &ompi_request_done;
        return ompi_buffer_send(data, dest, tag, comm);
    }
    ompi_message_request_t *operation = NULL;
    const int err = ompi_message_request_open(&send_class, form, data, comm, &operation);
    if (err != MPI_SUCCESS) {
        return err;
    }
    operation->rank = dest;
    operation->tag = tag;
    operation->mode = mode;
    *request_out = &operation->transfer.request;
    return form == OMPI_NONBLOCKING ? start_send(*request_out) : MPI_SUCCESS;
}

int ompi_recv_open(const ompi_data_t *data, ompi_comm_t *comm, ompi_transfer_t **transfer_out)
{
    ompi_message_request_t *operation = NULL;
    const int err = ompi_message_request_open(&ompi_recv_class, OMPI_NONBLOCKING, data, comm, &operation);
    if (err == MPI_SUCCESS) {
        *transfer_out = &operation->transfer;
    }
    return err;
}
