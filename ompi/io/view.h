/* A view: the part of a file that a rank sees, as a stream of bytes. A *position* counts bytes of that stream. */
#ifndef OMPI_IO_VIEW_H
#define OMPI_IO_VIEW_H

#include "ompi/io/datarep.h"

typedef struct ompi_view {
    int64_t displacement;
    ompi_datatype_t *etype; /* these two as the user gave them */
    ompi_datatype_t *filetype;
    const ompi_datarep_t *datarep;
    ompi_datatype_t *tile; /* the filetype as it lies in the file */
    int64_t etype_size;    /* in the file */
    uint64_t serial;       /* counts the file's views */
} ompi_view_t;

/* A range of a view's stream, and where it lies in the file. */
typedef struct ompi_region {
    int64_t position;
    int64_t length;
    int64_t start; /* the offsets of its first byte, and after its last */
    int64_t end;
    int64_t run_size; /* on average */
    bool ascending;   /* each byte lies beyond the one before */
} ompi_region_t;

/* The whole file, as bytes. */
ompi_view_t ompi_view_default(void);
void ompi_view_release(const ompi_view_t *view);

/* Locates `length` bytes from etype number `offset` on. It refuses what lies outside any file. */
OPAL_MUST_CHECK int ompi_view_locate(const ompi_view_t *view, int64_t offset, int64_t length, ompi_region_t *region);

/* The first etype that starts at or after the end of a file of `size` bytes. */
int64_t ompi_view_end(const ompi_view_t *view, int64_t size);

#endif
