/* The cursor: walks the stream of a layout as strided runs.
 *
 *     ompi_cursor_t cursor;
 *     ompi_cursor_seek(&cursor, type->layout, position);
 *     for (int64_t left = length; left > 0;) {
 *         const ompi_run_t run = ompi_cursor_next(&cursor, left);
 *         left -= run.count * run.length;
 *     }
 *
 * It allocates nothing, and may be copied or abandoned. */
#ifndef OMPI_DATATYPE_CURSOR_H
#define OMPI_DATATYPE_CURSOR_H

#include "ompi/datatype/layout.h"

/* `count` blocks of `length` bytes, the first at `displacement` and each `stride` after the last. Both `count` and
 * `length` are positive. A run may begin where the one before it ended. */
typedef struct ompi_run {
    int64_t displacement;
    int64_t length;
    int64_t count;
    int64_t stride;
} ompi_run_t;

/* The cursor remembers this many levels of the tree, and seeks again when it climbs above them. */
enum { OMPI_CURSOR_LEVELS = 8 };

typedef struct ompi_cursor_level {
    const ompi_piece_t *piece;
    const ompi_piece_t *last; /* of the sequence */
    int64_t origin;           /* the displacement of the sequence */
    int64_t copy;             /* which of the piece's copies the cursor is in */
} ompi_cursor_level_t;

typedef struct ompi_cursor {
    const ompi_layout_t *layout;
    int64_t position; /* the only member that callers may read */
    int64_t within;   /* bytes of the innermost copy that are behind the cursor */
    int64_t block;    /* in a list, no block before this one is still ahead */
    unsigned depth;
    unsigned remembered;
    ompi_cursor_level_t levels[OMPI_CURSOR_LEVELS];
} ompi_cursor_t;

/* Starts or moves a cursor, for a division or a binary search at each level of the tree. */
void ompi_cursor_seek(ompi_cursor_t *cursor, const ompi_layout_t *layout, int64_t position);

/* Passes the next run, of at most `limit` bytes in all. `limit` must be positive. */
ompi_run_t ompi_cursor_next(ompi_cursor_t *cursor, int64_t limit);

/* Copy a run out of or into memory, where its first block starts at `memory`. */
void ompi_run_pack(const ompi_run_t *run, char *memory, char *packed);
void ompi_run_unpack(const ompi_run_t *run, char *memory, char *packed);

#endif
