#include "ompi/datatype/builder.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/datatype/tree.h"
#include "ompi/datatype/vector.h"
#include "ompi/object/memory.h"

enum {
    /* A piece of up to this many blocks is spelt out, because a step of the cursor costs as much as copying them. */
    SHORT_PIECE = 8,
    /* A list gets windows if its blocks average at most this length; memcpy is as good for longer ones. */
    SHORT_BLOCK = 2 * OMPI_WINDOW,
    /* Scratch space of up to this size is kept from one commit to the next. */
    KEPT_SCRATCH = 128 << 10,
    FIRST_SCRATCH = 1 << 10,
};

typedef struct {
    char *bytes;
    size_t used;
    size_t capacity;
} scratch_t;

static struct {
    scratch_t layout; /* the header, then the nodes */
    scratch_t pieces; /* of all open joins */
    scratch_t spans;  /* likewise, the blocks that wait to become a list; a join's spans come after all its pieces */
    scratch_t notes;
    bool failed;
} builder;

static const ompi_piece_t nothing;

static OPAL_COLD void grow(scratch_t *scratch, size_t more)
{
    const size_t capacity = OPAL_MAX(2 * scratch->capacity, scratch->used + more + FIRST_SCRATCH);
    char *bytes = realloc(scratch->bytes, capacity);
    if (bytes == NULL) {
        builder.failed = true;
        return;
    }
    scratch->bytes = bytes;
    scratch->capacity = capacity;
}

/* Room for `more` bytes, which may move what is there already. NULL once memory has run out. */
OPAL_INLINE void *push(scratch_t *scratch, size_t more)
{
    if (OPAL_UNLIKELY(more > scratch->capacity - scratch->used) && !builder.failed) {
        grow(scratch, more);
    }
    if (OPAL_UNLIKELY(builder.failed)) {
        return NULL;
    }
    scratch->used += more;
    return scratch->bytes + scratch->used - more;
}

OPAL_INLINE void clear(scratch_t *scratch)
{
    scratch->used = 0;
    if (OPAL_UNLIKELY(scratch->capacity > KEPT_SCRATCH)) {
        free(scratch->bytes);
        *scratch = (scratch_t){0};
    }
}

static const ompi_node_t *node_of(const ompi_piece_t *piece)
{
    return ompi_node_at(builder.layout.bytes, piece->node);
}

static int64_t blocks_in(const ompi_piece_t *piece)
{
    return piece->count * (piece->node != 0 ? node_of(piece)->blocks : 1);
}

static bool is_short(const ompi_piece_t *piece)
{
    return blocks_in(piece) <= SHORT_PIECE && (piece->node == 0 || node_of(piece)->is_list);
}

static int64_t moved(int64_t displacement, int64_t distance)
{
    /* Unsigned, because a piece's displacement may wrap although those of its bytes fit. */
    return (int64_t)((uint64_t)displacement + (uint64_t)distance);
}

/* ---- Lists ---- */

static bool is_evenly_spaced(const ompi_span_t *spans, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        if (spans[i].length != spans[0].length ||
            spans[i].displacement - spans[i - 1].displacement != spans[1].displacement - spans[0].displacement) {
            return false;
        }
    }
    return true;
}

/* The one short length that the blocks can be cut to, or 0. A list of indices keeps its loop for a fixed length
 * although some happen to be neighbours, as long as cutting adds no more than half as many blocks again. */
static int64_t common_length(const ompi_span_t *spans, int64_t count, int64_t size, int64_t shortest)
{
    if (shortest > SHORT_BLOCK || size > (count + count / 2) * shortest) {
        return 0;
    }
    for (int64_t i = 0; i < count; i++) {
        if (spans[i].length != shortest && spans[i].length % shortest != 0) {
            return 0;
        }
    }
    return shortest;
}

/* Appends the windows of a list to the layout and returns their number, or 0 if the list reaches too far for them. */
static uint32_t add_windows(const ompi_span_t *spans, int64_t count, int64_t size)
{
    /* Of the windows that a block opens, all but the last are full. */
    const size_t start = builder.layout.used;
    ompi_window_t *const first = push(&builder.layout, (size_t)(count + size / OMPI_WINDOW + 1) * sizeof *first);
    builder.layout.used = start;
    if (first == NULL) {
        return 0;
    }
    ompi_window_t *next = first;
    int64_t position = 0;
    int64_t opened = 0;      /* the displacement of the last window */
    int64_t end = INT64_MAX; /* of the last byte in it */
    const int64_t origin = spans[0].displacement;
    for (const ompi_span_t *span = spans; span < spans + count; span++) {
        int64_t displacement = span->displacement - origin;
        const int64_t span_end = displacement + span->length;
        if (displacement >= end && displacement - opened < OMPI_WINDOW) {
            end = OPAL_MIN(span_end, opened + OMPI_WINDOW);
            next[-1].mask |= ompi_low_bits(end - displacement) << (displacement - opened);
            position += end - displacement;
            displacement = end;
        }
        for (; displacement < span_end; displacement = end) {
            if (displacement != (int32_t)displacement) {
                return 0;
            }
            opened = displacement;
            end = OPAL_MIN(span_end, opened + OMPI_WINDOW);
            *next++ = (ompi_window_t){ompi_low_bits(end - opened), (int32_t)opened, (uint32_t)position};
            position += end - opened;
        }
    }
    *next = (ompi_window_t){.position = (uint32_t)position};
    builder.layout.used += (size_t)(next + 1 - first) * sizeof *first;
    return (uint32_t)(next - first);
}

static ompi_piece_t make_list(const ompi_span_t *spans, int64_t count)
{
    ompi_piece_t piece = {.displacement = spans[0].displacement, .count = 1, .node = (int64_t)builder.layout.used};
    int64_t shortest = INT64_MAX;
    for (int64_t i = 0; i < count; i++) {
        piece.size += spans[i].length;
        shortest = OPAL_MIN(shortest, spans[i].length);
    }
    const int64_t length = common_length(spans, count, piece.size, shortest);
    const int64_t entries = length != 0 ? piece.size / length : count;
    ompi_node_t *list = push(&builder.layout, sizeof *list + (size_t)(entries + 1) * sizeof(ompi_block_t));
    if (list == NULL) {
        return nothing;
    }
    *list = (ompi_node_t){.count = entries, .blocks = count, .length = (uint16_t)length, .is_list = true};
    ompi_block_t *block = (ompi_block_t *)(list + 1);
    for (int64_t i = 0, position = 0; i < count && length == 0; position += spans[i++].length) {
        *block++ = (ompi_block_t){spans[i].displacement - piece.displacement, position};
    }
    for (int64_t i = 0, position = 0; i < count && length != 0; i++) {
        for (int64_t cut = 0; cut < spans[i].length; cut += length, position += length) {
            *block++ = (ompi_block_t){spans[i].displacement - piece.displacement + cut, position};
        }
    }
    *block = (ompi_block_t){.position = piece.size};
    if (piece.size <= count * SHORT_BLOCK && piece.size <= UINT32_MAX && ompi_vector_has_windows()) {
        const uint32_t windows = add_windows(spans, count, piece.size);
        ((ompi_node_t *)(builder.layout.bytes + piece.node))->windows = windows;
    }
    return piece;
}

/* ---- Joins ---- */

ompi_join_t ompi_join_start(void)
{
    return (ompi_join_t){builder.pieces.used, builder.spans.used};
}

static void add_piece(const ompi_piece_t *piece)
{
    ompi_piece_t *slot = push(&builder.pieces, sizeof *slot);
    if (slot != NULL) {
        *slot = *piece;
    }
}

ompi_spans_t ompi_join_open_spans(const ompi_join_t *join, int64_t most)
{
    ompi_span_t *next = push(&builder.spans, (size_t)most * sizeof *next);
    return (ompi_spans_t){next != NULL ? (const ompi_span_t *)(builder.spans.bytes + join->first_block) : NULL, next};
}

void ompi_spans_close(ompi_spans_t spans)
{
    builder.spans.used = (size_t)((char *)spans.next - builder.spans.bytes);
}

/* Turns the join's waiting blocks into a piece: a strided one if that is possible and `may_stride`, else a list. */
static void gather_spans(const ompi_join_t *join, bool may_stride)
{
    const int64_t count = (int64_t)((builder.spans.used - join->first_block) / sizeof(ompi_span_t));
    if (count == 0) {
        return;
    }
    const ompi_span_t *spans = (const ompi_span_t *)(builder.spans.bytes + join->first_block);
    ompi_piece_t piece = ompi_piece_block(spans[0].displacement, spans[0].length);
    if (count > 1 && may_stride && is_evenly_spaced(spans, count)) {
        piece.count = count;
        piece.stride = spans[1].displacement - spans[0].displacement;
    } else if (count > 1) {
        piece = make_list(spans, count);
    }
    builder.spans.used = join->first_block;
    add_piece(&piece);
}

void ompi_join_add(const ompi_join_t *join, const ompi_piece_t *piece)
{
    if (!is_short(piece)) {
        gather_spans(join, true);
        add_piece(piece);
        return;
    }
    const int64_t blocks = piece->node != 0 ? node_of(piece)->count : 1;
    ompi_spans_t spans = piece->count != 0 ? ompi_join_open_spans(join, piece->count * blocks) : (ompi_spans_t){0};
    if (spans.next == NULL) {
        return;
    }
    for (int64_t copy = 0; copy < piece->count; copy++) {
        const int64_t origin = moved(piece->displacement, copy * piece->stride);
        if (piece->node == 0) {
            ompi_spans_add(&spans, origin, piece->size);
            continue;
        }
        const ompi_block_t *first = ompi_list_blocks(node_of(piece));
        for (const ompi_block_t *block = first; block < first + blocks; block++) {
            ompi_spans_add(&spans, origin + block->displacement, block[1].position - block->position);
        }
    }
    ompi_spans_close(spans);
}

OPAL_INLINE ompi_piece_t make_sequence(const ompi_piece_t *pieces, int64_t count)
{
    ompi_piece_t whole = {.count = 1, .node = (int64_t)builder.layout.used};
    ompi_node_t *sequence = push(&builder.layout, sizeof *sequence + (size_t)count * sizeof *pieces);
    if (sequence == NULL) {
        return nothing;
    }
    *sequence = (ompi_node_t){.count = count};
    ompi_piece_t *children = (ompi_piece_t *)(sequence + 1);
    for (int64_t i = 0; i < count; i++) {
        children[i] = pieces[i];
        children[i].position = whole.size;
        whole.size += pieces[i].count * pieces[i].size;
        sequence->blocks += blocks_in(&pieces[i]);
    }
    return whole;
}

static ompi_piece_t finish_join(const ompi_join_t *join, bool may_stride)
{
    gather_spans(join, may_stride);
    const int64_t count = (int64_t)((builder.pieces.used - join->first_piece) / sizeof(ompi_piece_t));
    if (count == 0) {
        return nothing;
    }
    const ompi_piece_t *pieces = (const ompi_piece_t *)(builder.pieces.bytes + join->first_piece);
    builder.pieces.used = join->first_piece;
    return count == 1 ? pieces[0] : make_sequence(pieces, count);
}

ompi_piece_t ompi_join_finish(const ompi_join_t *join)
{
    return finish_join(join, true);
}

/* ---- Repeats ---- */

/* A short piece as one copy of a list. */
static OPAL_NOINLINE ompi_piece_t spell_out(const ompi_piece_t *piece)
{
    const ompi_join_t join = ompi_join_start();
    ompi_join_add(&join, piece);
    return finish_join(&join, false);
}

void ompi_piece_repeat(ompi_piece_t *piece, int64_t start, int64_t count, int64_t stride)
{
    if (count == 0 || piece->count == 0) {
        *piece = nothing;
        return;
    }
    piece->displacement = moved(piece->displacement, start);
    if (count == 1) {
        return;
    }
    int64_t period;
    if (piece->count > 1 && !__builtin_mul_overflow(piece->count, piece->stride, &period) && period == stride) {
        piece->count *= count;
        return;
    }
    if (piece->count > 1) {
        *piece = is_short(piece) ? spell_out(piece) : make_sequence(piece, 1);
    }
    if (piece->node == 0 && piece->size == stride) {
        piece->size *= count;
    } else {
        piece->count *= count;
        piece->stride = stride;
    }
}

/* ---- The whole ---- */

size_t ompi_builder_note(const ompi_piece_t *piece)
{
    const size_t note = builder.notes.used;
    ompi_piece_t *slot = push(&builder.notes, sizeof *slot);
    if (slot != NULL) {
        *slot = *piece;
    }
    return note;
}

ompi_piece_t ompi_builder_recall(size_t note)
{
    return builder.failed ? nothing : *(const ompi_piece_t *)(builder.notes.bytes + note);
}

void ompi_builder_start(void)
{
    builder.failed = false;
    (void)push(&builder.layout, sizeof(ompi_layout_t));
}

ompi_layout_t *ompi_builder_finish(ompi_piece_t *item, int64_t extent)
{
    const int64_t size = item->count * item->size;
    const int64_t blocks = blocks_in(item);
    if (size > 0) {
        ompi_piece_repeat(item, 0, INT64_MAX / size, extent);
    } else {
        /* There is nothing to walk, but a cursor may still be put at the start. */
        *item = ompi_piece_block(0, INT64_MAX);
    }
    const size_t bytes = builder.layout.used;
    ompi_layout_t *layout = builder.failed ? NULL : ompi_memory_take(bytes);
    if (layout != NULL) {
        *layout = (ompi_layout_t){(int64_t)bytes, size, extent, blocks, *item};
        memcpy(layout + 1, builder.layout.bytes + sizeof *layout, bytes - sizeof *layout);
    }
    clear(&builder.layout);
    clear(&builder.pieces);
    clear(&builder.spans);
    clear(&builder.notes);
    return layout;
}
