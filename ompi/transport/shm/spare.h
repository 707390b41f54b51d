/* Spare buffers: an answer is written where the question was read.
 *
 * Reading a line that another core has written brings it into this core's cache, on many processors exclusively.
 * Writing it then costs nothing, whereas a pool's lines must first be fetched or taken from their last reader. So where
 * two ranks send each other payloads of like size, as in a halo exchange, a few buffers pass back and forth between
 * them.
 *
 * A rank remembers its latest payloads. One that came in a spare buffer leaves it that buffer; any other leaves it the
 * right to put one of its own into play. Traffic in one direction therefore uses none. A buffer that is forgotten goes
 * home to its owner.
 *
 * On a small node a buffer may also go on to a third rank, and so travel round a ring. If buffers come home instead,
 * the traffic runs along a chain, and the rank puts no more into it for a while. */
#ifndef OMPI_TRANSPORT_SHM_SPARE_H
#define OMPI_TRANSPORT_SHM_SPARE_H

#include "ompi/transport/shm/pool.h"

typedef struct ompi_spare {
    uint16_t peer;
    uint16_t owner;
    uint32_t offset; /* 0 for the mere right to one */
    uint32_t length;
    uint32_t arrival; /* counts payloads; set by ompi_spare_keep */
} ompi_spare_t;

static inline bool ompi_is_spare(uint32_t offset)
{
    return offset >= OMPI_SPARES_OFFSET;
}

/* Remembers a payload that has been read. */
void ompi_spare_keep(ompi_spare_t spare);

/* Take a buffer for `length` bytes to `peer`, if one suits: of those that came from there, or from another rank. */
bool ompi_spare_take(int peer, size_t length, ompi_spare_t *spare_out);
bool ompi_spare_pass_on(int peer, size_t length, ompi_spare_t *spare_out);

#endif
