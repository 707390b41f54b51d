/* Builds a layout from the leaves up, and keeps it in normal form: neighbouring blocks are joined, evenly spaced ones
 * become one strided piece, and short pieces are spelt out into lists.
 *
 * One layout is built at a time, under the library's lock. If memory runs out, the calls carry on with empty pieces and
 * ompi_builder_finish reports it. */
#ifndef OMPI_DATATYPE_BUILDER_H
#define OMPI_DATATYPE_BUILDER_H

#include "ompi/datatype/layout.h"

void ompi_builder_start(void);

/* Returns the layout of items like `item`, which the caller owns (ompi/object/memory.h), or NULL. */
ompi_layout_t *ompi_builder_finish(ompi_piece_t *item, int64_t extent);

/* A piece without data has a count of 0. */
static inline ompi_piece_t ompi_piece_block(int64_t displacement, int64_t size)
{
    return (ompi_piece_t){.displacement = displacement, .count = size > 0, .size = size};
}

/* Replaces the piece by `count` copies of it, the first moved by `start`. */
void ompi_piece_repeat(ompi_piece_t *piece, int64_t start, int64_t count, int64_t stride);

/* Pieces that are being joined into one. Such joins may nest, but the inner one must end before the outer one grows. */
typedef struct ompi_join {
    size_t first_piece;
    size_t first_block;
} ompi_join_t;

ompi_join_t ompi_join_start(void);
void ompi_join_add(const ompi_join_t *join, const ompi_piece_t *piece);

/* A plain block. */
typedef struct ompi_span {
    int64_t displacement;
    int64_t length;
} ompi_span_t;

/* Many plain blocks cost less to add between these calls, with no other in between. There is room for `most`, which
 * is positive; `next` is NULL if memory has run out, and then there is nothing to close. */
typedef struct ompi_spans {
    const ompi_span_t *first;
    ompi_span_t *next;
} ompi_spans_t;

ompi_spans_t ompi_join_open_spans(const ompi_join_t *join, int64_t most);
void ompi_spans_close(ompi_spans_t spans);

/* The block must not be empty. */
static inline void ompi_spans_add(ompi_spans_t *spans, int64_t displacement, int64_t length)
{
    if (spans->next > spans->first && spans->next[-1].displacement + spans->next[-1].length == displacement) {
        spans->next[-1].length += length;
    } else {
        *spans->next++ = (ompi_span_t){displacement, length};
    }
}

ompi_piece_t ompi_join_finish(const ompi_join_t *join);

/* Keeps a piece until the layout is finished. */
size_t ompi_builder_note(const ompi_piece_t *piece);
ompi_piece_t ompi_builder_recall(size_t note);

#endif
