/* Partitioned communication.
 *
 * At initialisation the sender tells the receiver how it has cut the data, and which numbers it gives the parts; that
 * notice pairs the two requests in order. Each part is then a message of its own.
 *
 * Short data begins each round with one more message, the *opener*. It carries all the data if every part is marked
 * before the sender's next pass of progress. Otherwise it is empty, and the parts follow. */
#ifndef OMPI_P2P_PARTITIONED_H
#define OMPI_P2P_PARTITIONED_H

#include "ompi/comm/comm.h"
#include "ompi/datatype/data.h"
#include "ompi/request/request.h"

/* `partition` is the first of the `partitions`. */
int ompi_partitioned_send_init(const ompi_data_t *partition, int partitions, int dest, int tag, ompi_comm_t *comm,
                               ompi_request_t **request_out);
int ompi_partitioned_recv_init(const ompi_data_t *partition, int partitions, int source, int tag, ompi_comm_t *comm,
                               ompi_request_t **request_out);

int ompi_partitioned_ready(int partition, ompi_request_t *request);
int ompi_partitioned_ready_range(int low, int high, ompi_request_t *request);
int ompi_partitioned_ready_list(int length, const int *partitions, ompi_request_t *request);

/* `request` may be NULL. */
int ompi_partitioned_arrived(ompi_request_t *request, int partition, bool *arrived);

#endif
