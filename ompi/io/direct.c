/* A rank moves its own data between memory and the file. */
#include <stdlib.h>

#include "ompi/datatype/cursor.h"
#include "ompi/io/access.h"
#include "ompi/io/scatter.h"

enum {
    /* Smaller sieves stay in the L2 cache, but ranks that read the same pages contend in every system call. */
    SIEVE_SIZE = 1 << 20,
    /* The kernel copies fastest between equally aligned pages. */
    SIEVE_ALIGNMENT = 4 << 10,
    /* It should stay in the L2 cache between the kernel's copy and ours. */
    STAGE_SIZE = 512 << 10,
    /* Runs that follow each other within this distance are read together with their gaps: copying so much costs about
     * as much as a system call. */
    SIEVE_REACH = 8 << 10,
};

_Static_assert((int)STAGE_SIZE >= (int)OMPI_DATAREP_LARGEST_ELEMENT, "every element must fit the stage");

/* ---- The file's side: a contiguous buffer against a range of the view ---- */

typedef struct walk {
    ompi_cursor_t cursor;
    int64_t left;   /* bytes that the cursor has yet to give */
    ompi_run_t run; /* what remains of the last that it gave */
} walk_t;

/* Runs that one system call can move: `bytes` of the stream, within `span` bytes of the file. */
typedef struct stretch {
    int64_t displacement;
    int64_t span;
    int64_t bytes;
} stretch_t;

static bool has_run(walk_t *walk)
{
    if (walk->run.count == 0 && walk->left > 0) {
        walk->run = ompi_cursor_next(&walk->cursor, walk->left);
        walk->left -= walk->run.count * walk->run.length;
    }
    return walk->run.count != 0;
}

/* Joins runs that touch, and those within `reach` while they fit the sieve. */
static stretch_t next_stretch(walk_t *walk, int64_t reach)
{
    stretch_t stretch = {0};
    for (ompi_run_t *run = &walk->run; has_run(walk);) {
        if (stretch.bytes == 0) {
            stretch.displacement = run->displacement;
        }
        const int64_t gap = run->displacement - stretch.displacement - stretch.span;
        const int64_t span = stretch.span + gap + run->length;
        const bool solid = gap == 0 && stretch.span == stretch.bytes;
        if (!solid && (gap < 0 || gap + run->length > reach || span > SIEVE_SIZE)) {
            break;
        }
        int64_t taken = 1;
        if (solid && run->stride == run->length) {
            taken = run->count;
        } else if (run->stride >= run->length && run->stride <= reach && span < SIEVE_SIZE) {
            taken = OPAL_MIN(run->count, 1 + (SIEVE_SIZE - span) / run->stride);
        }
        stretch.span = span + (taken - 1) * run->stride;
        stretch.bytes += taken * run->length;
        run->count -= taken;
        run->displacement += run->count != 0 ? taken * run->stride : 0;
    }
    return stretch;
}

static void start_walk(walk_t *walk, const ompi_view_t *view, int64_t position, int64_t length)
{
    if (view->tile->dense) {
        walk->left = 0;
        walk->run = (ompi_run_t){view->tile->true_lower_bound + position, length, 1, length};
    } else {
        ompi_cursor_seek(&walk->cursor, view->tile->layout, position);
        walk->left = length;
        walk->run.count = 0;
    }
}

static int write_range(ompi_file_t *file, int64_t position, const char *from, int64_t length)
{
    walk_t walk;
    ompi_scatter_t scatter;
    start_walk(&walk, &file->view, position, length);
    ompi_scatter_start(&scatter, &file->storage, from);
    int err = MPI_SUCCESS;
    /* Gaps are never bridged: they may be another process's to write. */
    for (stretch_t stretch; err == MPI_SUCCESS && (stretch = next_stretch(&walk, 0)).bytes != 0;) {
        err = ompi_scatter_add(&scatter, file->view.displacement + stretch.displacement, stretch.bytes);
    }
    return err ? err : ompi_scatter_flush(&scatter);
}

/* Reads a stretch that has gaps, and picks out its runs. */
static int sift(const ompi_file_t *file, stretch_t stretch, char *sieve, int64_t position, char *to, int64_t *read)
{
    const ompi_layout_t *layout = file->view.tile->layout;
    int64_t span = 0;
    const int err =
        ompi_storage_read(&file->storage, file->view.displacement + stretch.displacement, sieve, stretch.span, &span);
    *read = stretch.bytes;
    if (span < stretch.span) {
        *read = ompi_layout_find(layout, stretch.displacement + span, position, position + stretch.bytes) - position;
    }
    ompi_layout_pack(layout, ompi_address_add(sieve, -stretch.displacement), position, to, (size_t)*read);
    return err;
}

static char *take_sieve(ompi_file_t *file)
{
    char *sieve = atomic_exchange(&file->spare_sieve, NULL);
    return sieve != NULL ? sieve : aligned_alloc(SIEVE_ALIGNMENT, SIEVE_SIZE);
}

/* `*done` is less than `length` if the file ends first. */
static int read_range(ompi_file_t *file, int64_t position, char *to, int64_t length, int64_t *done)
{
    walk_t walk;
    start_walk(&walk, &file->view, position, length);
    char *sieve = NULL;
    int err = MPI_SUCCESS;
    *done = 0;
    for (bool more = true; more && err == MPI_SUCCESS && *done < length;) {
        const stretch_t stretch = next_stretch(&walk, SIEVE_REACH);
        int64_t read = 0;
        if (stretch.span == stretch.bytes) {
            err = ompi_storage_read(&file->storage, file->view.displacement + stretch.displacement, to + *done,
                                    stretch.bytes, &read);
        } else if (sieve != NULL || (sieve = take_sieve(file)) != NULL) {
            err = sift(file, stretch, sieve, position + *done, to + *done, &read);
        } else {
            err = ompi_error_no_memory();
        }
        *done += read;
        more = read == stretch.bytes;
    }
    if (sieve != NULL) {
        free(atomic_exchange(&file->spare_sieve, sieve));
    }
    return err;
}

/* ---- The memory's side ---- */

/* The data after `done` that takes at most `room` bytes of the file. */
static ompi_amount_t fit(const ompi_access_t *access, ompi_amount_t done, int64_t room)
{
    if (access->conversion.datarep->kind != OMPI_DATAREP_NATIVE) {
        return ompi_conversion_fit(&access->conversion, done, room);
    }
    const int64_t bytes = OPAL_MIN(access->data.bytes - done.bytes, room);
    return (ompi_amount_t){.bytes = bytes, .external_bytes = bytes};
}

/* Moves `*amount` through the stage, and cuts it short if the file ends. */
static int stage_once(ompi_access_t *access, char *stage, ompi_amount_t done, ompi_amount_t *amount)
{
    const int64_t position = access->region.position + done.external_bytes;
    if (access->writes) {
        const int err = ompi_conversion_run(&access->conversion, true, done, *amount, stage);
        return err ? err : write_range(access->file, position, stage, amount->external_bytes);
    }
    int64_t read = 0;
    const int err = read_range(access->file, position, stage, amount->external_bytes, &read);
    if (read < amount->external_bytes) {
        *amount = fit(access, done, read);
    }
    return err != MPI_SUCCESS || amount->bytes == 0
               ? err
               : ompi_conversion_run(&access->conversion, false, done, *amount, stage);
}

/* Data that is scattered in memory, or has to be converted, passes through a buffer. */
static int move_staged(ompi_access_t *access)
{
    const int64_t room = OPAL_MIN(access->region.length, STAGE_SIZE);
    char *stage = malloc((size_t)room);
    int err = stage != NULL ? MPI_SUCCESS : ompi_error_no_memory();
    ompi_amount_t done = {0};
    for (bool more = true; more && err == MPI_SUCCESS && done.bytes < access->data.bytes;) {
        ompi_amount_t amount = fit(access, done, room);
        const int64_t planned = amount.bytes;
        err = stage_once(access, stage, done, &amount);
        more = amount.bytes == planned;
        done.elements += amount.elements;
        done.bytes += amount.bytes;
        done.external_bytes += amount.external_bytes;
    }
    free(stage);
    access->delivered = done.bytes;
    access->outcome.bytes = done.external_bytes;
    return err;
}

static bool is_plain(const ompi_access_t *access)
{
    return access->conversion.datarep->kind == OMPI_DATAREP_NATIVE && ompi_data_is_contiguous(&access->data);
}

static int move(ompi_access_t *access)
{
    if (!is_plain(access)) {
        return move_staged(access);
    }
    const ompi_region_t *region = &access->region;
    char *memory = ompi_data_start(&access->data);
    access->delivered = region->length;
    const int err = access->writes
                        ? write_range(access->file, region->position, memory, region->length)
                        : read_range(access->file, region->position, memory, region->length, &access->delivered);
    access->outcome.bytes = access->delivered;
    return err;
}

int ompi_access_directly(ompi_access_t *access)
{
    if (access->region.length == 0) {
        return MPI_SUCCESS;
    }
    if (!access->file->atomic) {
        return move(access);
    }
    ompi_ledger_lock(&access->file->ledger, access->writes);
    const int err = move(access);
    ompi_ledger_unlock(&access->file->ledger, access->writes);
    return err;
}

bool ompi_access_from_cache(ompi_access_t *access)
{
    ompi_file_t *file = access->file;
    const ompi_region_t *region = &access->region;
    if (region->end - region->start != region->length || !region->ascending || file->atomic || !is_plain(access)) {
        return false;
    }
    char *memory = ompi_data_start(&access->data);
    /* A worker meets any error again, and reports it. */
    const bool done = access->writes
                          ? ompi_storage_write(&file->storage, region->start, memory, region->length) == MPI_SUCCESS
                          : ompi_storage_read_cached(&file->storage, region->start, memory, region->length);
    access->delivered = done ? region->length : 0;
    access->outcome.bytes = access->delivered;
    return done;
}
