/* One read or write, and the ways of carrying it out. Those need no lock, and set `delivered` and `outcome`. */
#ifndef OMPI_IO_ACCESS_H
#define OMPI_IO_ACCESS_H

#include "ompi/io/file.h"

typedef struct ompi_access {
    ompi_file_t *file;
    ompi_data_t data;
    ompi_conversion_t conversion;
    bool writes;
    bool collective;
    int64_t offset; /* in etypes */
    ompi_region_t region;
    int64_t delivered; /* bytes of `data` */
    ompi_io_outcome_t outcome;
} ompi_access_t;

/* This rank goes to the file by itself. */
OPAL_MUST_CHECK int ompi_access_directly(ompi_access_t *access);

/* The same for a local file, but only if that is likely to take about as long as a copy. Returns whether it did. */
bool ompi_access_from_cache(ompi_access_t *access);

/* Collective: chooses between the other two, and agrees on the result. A rank that passes an error brings no data. */
OPAL_MUST_CHECK int ompi_access_collectively(ompi_access_t *access, int err);

/* The same on every rank. */
typedef struct ompi_aggregation {
    int64_t start; /* the lowest offset that any rank brings */
    int64_t slab_size;
    int aggregators;
} ompi_aggregation_t;

/* Collective: moves the data of the ranks that `bring` theirs through aggregators. The caller must agree on the result
 * before any rank goes on. */
OPAL_MUST_CHECK int ompi_access_aggregated(ompi_access_t *access, bool brings, const ompi_aggregation_t *plan);

#endif
