/* Batches of records, and the memory that they are written in. */
#ifndef OMPI_WIN_BATCH_H
#define OMPI_WIN_BATCH_H

#include "ompi/win/mailbox.h"
#include "ompi/win/server.h"

/* The capacity of a batch for another node. */
enum { OMPI_FAR_CAPACITY = OMPI_BATCH_SIZE - sizeof(ompi_trailer_t) - sizeof(ompi_verdict_t) };

/* Where a record's result goes. */
typedef struct ompi_delivery {
    ompi_data_t data; /* with a reference to its type; without a type, plain bytes */
    int64_t position;
    size_t bytes;
    ompi_request_t *request; /* that this delivery completes, or NULL */
} ompi_delivery_t;

typedef struct ompi_batch {
    opal_link_t link; /* among the spare ones; first, so that Memcheck sees them as reachable */
    ompi_letter_t letter;
    size_t capacity;   /* for the records and their reply */
    size_t chosen_for; /* the length for which its kind of store was chosen, or 0 */
    ompi_delivery_t *deliveries;
    size_t delivery_count;
    size_t delivery_capacity;
    /* Between nodes: */
    ompi_trailer_t trailer;
    ompi_transfer_t send;
    ompi_transfer_t reply;
    ompi_transfer_t bulk; /* if the trailer announces one */
} ompi_batch_t;

/* An empty batch, or NULL. `bytes` is what remains of the access that needs it. */
ompi_batch_t *ompi_batch_take(bool is_near, int64_t bytes);

/* `was_shared` says whether it went through a mailbox. */
void ompi_batch_give_back(ompi_batch_t *batch, bool was_shared);

OPAL_MUST_CHECK int ompi_batch_grow_deliveries(ompi_batch_t *batch);

OPAL_MUST_CHECK static inline int ompi_batch_make_room_for_delivery(ompi_batch_t *batch)
{
    return OPAL_LIKELY(batch->delivery_count < batch->delivery_capacity) ? MPI_SUCCESS
                                                                         : ompi_batch_grow_deliveries(batch);
}

#endif
