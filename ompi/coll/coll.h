/* Collective operations for the library's own use: blocking, and in order with the user's on that communicator. */
#ifndef OMPI_COLL_COLL_H
#define OMPI_COLL_COLL_H

#include "ompi/comm/comm.h"
#include "ompi/request/request.h"

OPAL_MUST_CHECK int ompi_coll_barrier(ompi_comm_t *comm, ompi_form_t form, ompi_request_t **request_out);

/* On an intercommunicator these two behave as the MPI functions do. */
OPAL_MUST_CHECK int ompi_coll_bcast_bytes(void *bytes, int64_t length, int root, ompi_comm_t *comm);
OPAL_MUST_CHECK int ompi_coll_allgather_bytes(const void *mine, void *all, int64_t length, ompi_comm_t *comm,
                                              ompi_form_t form, ompi_request_t **request_out);

/* In place, with a predefined operator, on an intracommunicator. */
OPAL_MUST_CHECK int ompi_coll_allreduce_int64(int64_t *values, int count, MPI_Op op, ompi_comm_t *comm);

/* Returns MPI_SUCCESS if every rank passed it. Otherwise all return the error of the lowest rank that failed, with that
 * rank's text recorded. */
OPAL_MUST_CHECK int ompi_coll_agree(int err, ompi_comm_t *comm);

#endif
