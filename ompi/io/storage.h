/* A file as the operating system has it. These calls need no lock, and their errors name the file. */
#ifndef OMPI_IO_STORAGE_H
#define OMPI_IO_STORAGE_H

#include <stdatomic.h>
#include <sys/types.h>

#include "ompi/object/error.h"

/* No access reaches this offset, which leaves sums of offsets far from overflow. */
#define OMPI_STORAGE_LIMIT (INT64_C(1) << 62)

typedef struct ompi_storage {
    char *name; /* the owner's */
    int fd;     /* -1 when closed */
    atomic_bool unsynced;
    _Atomic enum { OMPI_STORAGE_UNEXAMINED, OMPI_STORAGE_LOCAL, OMPI_STORAGE_OTHER } kind;
} ompi_storage_t;

/* Records "cannot `verb` NAME: reason" and returns the class that fits the errno value `number`. */
OPAL_COLD int ompi_storage_error(int number, const char *verb, const char *name);

/* `mode` holds MPI_MODE_ flags. `size` may be NULL; otherwise it is set, and a directory is refused. */
OPAL_MUST_CHECK int ompi_storage_open(ompi_storage_t *storage, int mode, mode_t permissions, int64_t *size);
OPAL_MUST_CHECK int ompi_storage_close(ompi_storage_t *storage);

/* Prepares for other nodes using the file at the same time. */
OPAL_MUST_CHECK int ompi_storage_share(const ompi_storage_t *storage);

/* Whether the file system is one of this node's own, so that all who use the file share one page cache. */
bool ompi_storage_is_local(ompi_storage_t *storage);

/* Reads from a local file only if that needs no device. Returns whether it got all the bytes. */
bool ompi_storage_read_cached(const ompi_storage_t *storage, int64_t offset, void *to, int64_t length);

/* `*read` is set even on failure; otherwise it is less than `length` only at the end of the file. */
OPAL_MUST_CHECK int ompi_storage_read(const ompi_storage_t *storage, int64_t offset, void *to, int64_t length,
                                      int64_t *read);
OPAL_MUST_CHECK int ompi_storage_write(ompi_storage_t *storage, int64_t offset, const void *from, int64_t length);

OPAL_MUST_CHECK int ompi_storage_size(const ompi_storage_t *storage, int64_t *size);
OPAL_MUST_CHECK int ompi_storage_resize(ompi_storage_t *storage, int64_t size);
OPAL_MUST_CHECK int ompi_storage_reserve(ompi_storage_t *storage, int64_t size);
OPAL_MUST_CHECK int ompi_storage_sync(ompi_storage_t *storage);

#endif
