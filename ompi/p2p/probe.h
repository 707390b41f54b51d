/* Probes, and receives of the messages that they have matched. */
#ifndef OMPI_P2P_PROBE_H
#define OMPI_P2P_PROBE_H

#include "ompi/p2p/p2p.h"

/* Waits if `found` is NULL. Takes the message out of matching if `handle` is not NULL; that then names the
 * ompi_message_t. */
int ompi_probe(int source, int tag, ompi_comm_t *comm, bool *found, MPI_Message *handle, MPI_Status *status);

/* `*handle` is valid; it becomes MPI_MESSAGE_NULL. */
int ompi_recv_matched(const ompi_data_t *data, MPI_Message *handle, MPI_Status *status, ompi_form_t form,
                      ompi_request_t **request_out);

#endif
