/* Users' requests for one send or one receive, and their memory. */
#ifndef OMPI_P2P_MESSAGE_REQUEST_H
#define OMPI_P2P_MESSAGE_REQUEST_H

#include <stdlib.h>

#include "ompi/p2p/protocol.h"

typedef enum { OMPI_MODE_STANDARD, OMPI_MODE_SYNCHRONOUS, OMPI_MODE_BUFFERED } ompi_mode_t;

/* Its owner is the communicator. */
typedef struct ompi_message_request {
    ompi_transfer_t transfer;
    int rank;
    int tag;
    ompi_mode_t mode;
} ompi_message_request_t;

enum { OMPI_MOST_RECYCLED_REQUESTS = 4096 };

typedef struct ompi_recycled_requests {
    size_t count;
    ompi_message_request_t *requests[OMPI_MOST_RECYCLED_REQUESTS];
} ompi_recycled_requests_t;

extern OPAL_HIDDEN ompi_recycled_requests_t ompi_recycled_requests;
extern OPAL_HIDDEN const ompi_request_class_t ompi_recv_class;

OPAL_INLINE int ompi_message_request_open(const ompi_request_class_t *class, ompi_form_t form, const ompi_data_t *data,
                                          ompi_comm_t *comm, ompi_message_request_t **operation_out)
{
    ompi_recycled_requests_t *recycled = &ompi_recycled_requests;
    ompi_message_request_t *operation = NULL;
    if (OPAL_LIKELY(recycled->count > 0)) {
        operation = recycled->requests[--recycled->count];
    } else if ((operation = malloc(sizeof *operation)) == NULL) {
        return ompi_error_no_memory();
    }
    const int err = ompi_request_open(&operation->transfer.request, class, form, OMPI_OBJECT(comm));
    if (OPAL_UNLIKELY(err != MPI_SUCCESS)) {
        free(operation);
        return err;
    }
    operation->transfer.data = *OMPI_DATA_COPY(data);
    ompi_object_retain(&data->type->object);
    *operation_out = operation;
    return MPI_SUCCESS;
}

OPAL_INLINE void ompi_message_request_close(ompi_message_request_t *operation)
{
    ompi_recycled_requests_t *recycled = &ompi_recycled_requests;
    ompi_object_release(&operation->transfer.data.type->object);
    ompi_request_close(&operation->transfer.request);
    if (OPAL_LIKELY(recycled->count < OMPI_MOST_RECYCLED_REQUESTS)) {
        recycled->requests[recycled->count++] = operation;
    } else {
        free(operation);
    }
}

#endif
