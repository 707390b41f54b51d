/* Linux has no call that writes to several offsets, and one call for each small run is up to a hundred times slower
 * than this: map the pages, and have the kernel copy into them. It then reports a full disk or a truncated file as an
 * error, where our own stores would get SIGBUS. */
#include "ompi/io/scatter.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "opal/util/tunable.h"

enum {
    /* Mapping costs about as much as this many writes. */
    FEWEST_MAPPED_RUNS = 8,
    /* A page fault costs about as much as one, so runs must follow each other more closely than pages do. */
    LONGEST_MAPPED_STEP = 2 << 10,
};

typedef struct ompi_scatter_run run_t;

static int64_t end_of(const run_t *run)
{
    return run->offset + run->length;
}

/* Returns whether it wrote everything. If not, plain writes will do so or tell why they cannot. */
static OPAL_NOINLINE bool write_mapped(const ompi_scatter_t *scatter)
{
    const run_t *last = &scatter->runs[scatter->count - 1];
    const int64_t start = scatter->runs[0].offset - scatter->runs[0].offset % getpagesize();
    const size_t span = (size_t)(end_of(last) - start);
    char *pages = mmap(NULL, span, PROT_WRITE, MAP_SHARED, scatter->storage->fd, start);
    if (pages == MAP_FAILED) {
        return false;
    }
    struct iovec targets[OMPI_SCATTER_RUNS];
    struct iovec source = {(void *)scatter->from, 0};
    for (int index = 0; index < scatter->count - 1; index++) {
        const run_t *run = &scatter->runs[index];
        targets[index] = (struct iovec){pages + (run->offset - start), (size_t)run->length};
        source.iov_len += (size_t)run->length;
    }
    /* The last run goes first, by a plain write, which makes the file long enough for the others. */
    bool written =
        ompi_storage_write(scatter->storage, last->offset, scatter->from + source.iov_len, last->length) == MPI_SUCCESS;
#ifdef MADV_POPULATE_WRITE
    /* It only saves a fault for each page; whatever makes it fail, the copy will meet too. */
    (void)madvise(pages, span, MADV_POPULATE_WRITE);
#endif
    written = written &&
              process_vm_readv(getpid(), targets, (size_t)scatter->count - 1, &source, 1, 0) == (ssize_t)source.iov_len;
    munmap(pages, span);
    return written;
}

int ompi_scatter_flush(ompi_scatter_t *scatter)
{
    /* Only where all writers share one page cache does a dirty page hold nothing stale. */
    const bool written = scatter->count >= FEWEST_MAPPED_RUNS && opal_tunables.io_mapped_writes == 0 &&
                         ompi_storage_is_local(scatter->storage) && write_mapped(scatter);
    int err = MPI_SUCCESS;
    for (const run_t *run = scatter->runs; err == MPI_SUCCESS && run < scatter->runs + scatter->count; run++) {
        err = written ? MPI_SUCCESS : ompi_storage_write(scatter->storage, run->offset, scatter->from, run->length);
        scatter->from += run->length;
    }
    scatter->count = 0;
    return err;
}

int ompi_scatter_add(ompi_scatter_t *scatter, int64_t offset, int64_t length)
{
    int err = MPI_SUCCESS;
    if (scatter->count != 0) {
        const run_t *last = &scatter->runs[scatter->count - 1];
        const bool follows = offset >= end_of(last) && offset - last->offset <= LONGEST_MAPPED_STEP;
        err = follows && scatter->count < OMPI_SCATTER_RUNS ? MPI_SUCCESS : ompi_scatter_flush(scatter);
    }
    scatter->runs[scatter->count++] = (run_t){offset, length};
    return err;
}
