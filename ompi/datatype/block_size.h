/* The block sizes of distributed arrays. The standard ABI's MPI_DISTRIBUTE_DFLT_DARG is 19, which other ABIs accept as
 * a size, so their translators pass that size under another name. */
#ifndef OMPI_DATATYPE_BLOCK_SIZE_H
#define OMPI_DATATYPE_BLOCK_SIZE_H

#include <limits.h>

#include "mpi_types.h"

enum { OMPI_BLOCK_SIZE_ESCAPE = INT_MIN + MPI_DISTRIBUTE_DFLT_DARG };

/* The number of elements that an argument other than MPI_DISTRIBUTE_DFLT_DARG stands for. */
static inline int64_t ompi_block_size_of(int64_t argument)
{
    return argument == OMPI_BLOCK_SIZE_ESCAPE ? MPI_DISTRIBUTE_DFLT_DARG : argument;
}

#endif
