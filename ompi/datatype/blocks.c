/* Kernels for any processor, which copy block by block with moves of a fixed width. */
#include <stdlib.h>
#include <string.h>

#include "ompi/datatype/kernels.h"
#include "ompi/datatype/vector.h"
#include "opal/sys/cpu.h"

enum {
    /* Beyond this length a call to memcpy is cheaper than moves in line. */
    LONG_BLOCK = 256,
    /* Copies of a list go column by column, in tiles of this many bytes, which stay in the first-level cache. */
    TILE = 4096,
    /* A column of fewer blocks does not repay choosing a loop for it. */
    SHORTEST_COLUMN = 8,
    /* Rows that are packed at once may share a set of the cache, which has at least this many ways. */
    MOST_STREAMS = 8,
    WORD = sizeof(uint64_t),
    SQUARE = 4,
};

/* A block of `width` to 2 * `width` bytes as two moves, which may overlap. */
OPAL_INLINE void move_ends(char *to, const char *from, size_t length, size_t width)
{
    memcpy(to, from, width);
    memcpy(to + length - width, from + length - width, width);
}

OPAL_INLINE void move_medium(char *to, const char *from, size_t length)
{
    for (size_t done = 0; done + 32 < length; done += 32) {
        memcpy(to + done, from + done, 32);
    }
    memcpy(to + length - 32, from + length - 32, 32);
}

OPAL_INLINE void move_any(char *to, const char *from, size_t length)
{
    if (length >= 8 && length <= 32) {
        /* One to four words, without a branch on the length. */
        const size_t second = OPAL_MIN(length - 8, 8);
        memcpy(to, from, 8);
        memcpy(to + second, from + second, 8);
        memcpy(to + length - 8 - second, from + length - 8 - second, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4 && length < 8) {
        move_ends(to, from, length, 4);
    } else {
        memcpy(to, from, length);
    }
}

/* Runs `loop(move)` with the best statement for moving `length` bytes from `from` to `to`. */
#define WITH_BEST_MOVE(loop)                  \
    if (length == 8) {                        \
        loop(memcpy(to, from, 8))             \
    } else if (length == 16) {                \
        loop(memcpy(to, from, 16))            \
    } else if (length == 4) {                 \
        loop(memcpy(to, from, 4))             \
    } else if (length == 1) {                 \
        loop(*to = *from)                     \
    } else if (length < 4) {                  \
        loop(move_ends(to, from, length, 2))  \
    } else if (length < 8) {                  \
        loop(move_ends(to, from, length, 4))  \
    } else if (length < 16) {                 \
        loop(move_ends(to, from, length, 8))  \
    } else if (length <= 32) {                \
        loop(move_ends(to, from, length, 16)) \
    } else if (length <= 64) {                \
        loop(move_ends(to, from, length, 32)) \
    } else if (length <= LONG_BLOCK) {        \
        loop(move_medium(to, from, length))   \
    } else {                                  \
        loop(memcpy(to, from, length))        \
    }

/* One dimension of a grid of blocks. */
typedef struct {
    int64_t count;
    int64_t to_stride;
    int64_t from_stride;
} sweep_t;

OPAL_INLINE sweep_t sweep_of(bool packing, int64_t count, int64_t stride, int64_t packed_stride)
{
    return (sweep_t){count, packing ? packed_stride : stride, packing ? stride : packed_stride};
}

#define OVER_GRID(move)                                                              \
    for (int64_t row = 0; row < rows.count; row++) {                                 \
        char *to = first_to + row * rows.to_stride;                                  \
        const char *from = first_from + row * rows.from_stride;                      \
        _Pragma("GCC unroll 4") for (int64_t left = columns.count; left > 0; left--) \
        {                                                                            \
            move;                                                                    \
            to += columns.to_stride;                                                 \
            from += columns.from_stride;                                             \
        }                                                                            \
    }

static void move_grid(char *first_to, const char *first_from, size_t length, const sweep_t sweeps[2])
{
    const sweep_t rows = sweeps[0];
    const sweep_t columns = sweeps[1];
    WITH_BEST_MOVE(OVER_GRID)
}

OPAL_INLINE void copy_grid(bool packing, char *memory, char *packed, int64_t length, sweep_t rows, sweep_t columns)
{
    move_grid(packing ? packed : memory, packing ? memory : packed, (size_t)length, (sweep_t[]){rows, columns});
}

typedef uint64_t two_words_t __attribute__((vector_size(2 * WORD)));

/* Turns a square of SQUARE by SQUARE words about its diagonal, two by two. */
OPAL_INLINE void turn_square(char *to, int64_t to_stride, const char *from, int64_t from_stride)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < SQUARE; i++) {
        const int64_t row = i / 2 * 2;
        const int64_t column = i % 2 * 2;
        two_words_t upper;
        two_words_t lower;
        memcpy(&upper, from + column * from_stride + row * WORD, sizeof upper);
        memcpy(&lower, from + (column + 1) * from_stride + row * WORD, sizeof lower);
        memcpy(to + row * to_stride + column * WORD, &(two_words_t){upper[0], lower[0]}, sizeof upper);
        memcpy(to + (row + 1) * to_stride + column * WORD, &(two_words_t){upper[1], lower[1]}, sizeof upper);
    }
}

/* Transposes words in `rows` neighbouring rows, a multiple of SQUARE. Returns how many columns it has done. */
OPAL_INLINE int64_t turn_squares(bool packing, ompi_run_t run, int64_t rows, char *memory, char *packed)
{
    const int64_t row_size = run.count * WORD;
    int64_t column = 0;
    for (; column + SQUARE <= run.count; column += SQUARE) {
        for (int64_t row = 0; row < rows; row += SQUARE) {
            char *in_memory = memory + column * run.stride + row * WORD;
            char *in_packed = packed + row * row_size + column * WORD;
            if (packing) {
                turn_square(in_packed, row_size, in_memory, run.stride);
            } else {
                turn_square(in_memory, run.stride, in_packed, row_size);
            }
        }
    }
    return column;
}

/* The rows that share cache lines go together, so that each line is fetched once. */
OPAL_INLINE void transpose(bool packing, const ompi_step_t *step, char *memory, char *packed)
{
    const ompi_run_t run = step->run;
    const int64_t row_size = run.count * run.length;
    const int64_t most = OPAL_MIN(OPAL_CACHE_LINE / step->row_stride, MOST_STREAMS);
    for (int64_t left = step->rows, rows = 0; left > 0;
         left -= rows, memory += rows * step->row_stride, packed += rows * row_size) {
        int64_t done = 0;
        rows = OPAL_MIN(most, left);
        if (run.length == WORD && step->row_stride == WORD && rows >= SQUARE) {
            rows -= rows % SQUARE;
            done = turn_squares(packing, run, rows, memory, packed);
        }
        const sweep_t across = sweep_of(packing, rows, step->row_stride, row_size);
        const sweep_t along = sweep_of(packing, run.count - done, run.stride, run.length);
        /* The inner loop must be long enough to repay its start. */
        const bool is_thin = rows < SQUARE;
        copy_grid(packing, memory + done * run.stride, packed + done * run.length, run.length, is_thin ? across : along,
                  is_thin ? along : across);
    }
}

OPAL_INLINE void copy_plain(bool packing, const ompi_step_t *step, char *memory, char *packed)
{
    const int64_t length = step->run.length;
    if (step->rows > 1 && step->row_stride > 0 && step->row_stride <= OPAL_CACHE_LINE / 4 &&
        llabs(step->run.stride) >= OPAL_CACHE_LINE) {
        transpose(packing, step, memory, packed);
        return;
    }
    copy_grid(packing, memory, packed, length,
              sweep_of(packing, step->rows, step->row_stride, step->run.count * length),
              sweep_of(packing, step->run.count, step->run.stride, length));
}

#define OVER_LIST(move)                                                     \
    _Pragma("GCC unroll 4") for (; block < end; block++)                    \
    {                                                                       \
        char *to = packing ? packed : memory + block->displacement;         \
        const char *from = packing ? memory + block->displacement : packed; \
        move;                                                               \
        packed += length;                                                   \
    }

#if defined(__x86_64__)
#include <immintrin.h>

/* Packs blocks of uneven lengths, most with one masked load. What a store writes too much, the next blocks overwrite,
 * so it leaves the last few and returns the first of those. Masked stores are too slow on some processors to unpack. */
static OMPI_TARGET_256 const ompi_block_t *pack_masked(const ompi_block_t *block, const ompi_block_t *end,
                                                       const char *memory, char *packed)
{
    static const int32_t masks[] = {-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0};
    const int64_t last = end->position - (int64_t)sizeof(__m256i);
    for (int64_t position = block->position; position <= last; block++) {
        const size_t length = (size_t)(block[1].position - position);
        if (OPAL_LIKELY(length <= sizeof(__m256i) && length % sizeof(int32_t) == 0)) {
            const __m256i mask = _mm256_loadu_si256((const void *)((const char *)masks + sizeof(__m256i) - length));
            _mm256_storeu_si256((void *)packed,
                                _mm256_maskload_epi32((const void *)(memory + block->displacement), mask));
        } else {
            move_any(packed, memory + block->displacement, length);
        }
        packed += length;
        position += (int64_t)length;
    }
    return block;
}
#endif

/* Whole blocks of a list, whose lengths are all `length` unless that is 0. */
OPAL_INLINE void copy_blocks(bool packing, const ompi_block_t *block, const ompi_block_t *end, size_t length,
                             char *memory, char *packed)
{
    if (length != 0) {
        WITH_BEST_MOVE(OVER_LIST)
        return;
    }
#if defined(__x86_64__)
    if (packing && end - block >= SHORTEST_COLUMN && ompi_vector_has_256()) {
        const int64_t first = block->position;
        block = pack_masked(block, end, memory, packed);
        packed += block->position - first;
    }
#endif
    OVER_LIST(move_any(to, from, length = (size_t)(block[1].position - block->position)))
}

/* Bytes `first` to `end` of one copy of a list. */
OPAL_INLINE void copy_list(bool packing, const ompi_node_t *list, char *memory, char *packed, int64_t first,
                           int64_t end)
{
    const ompi_block_t *blocks = ompi_list_blocks(list);
    const ompi_block_t *head = blocks;
    const ompi_block_t *tail = blocks + list->count;
    if (first > 0) {
        head = OMPI_FIND_POSITION(blocks, list->count, first) + 1;
        char *start = memory + head[-1].displacement + (first - head[-1].position);
        move_any(packing ? packed : start, packing ? start : packed, (size_t)(OPAL_MIN(end, head->position) - first));
    }
    if (end <= head->position) {
        return;
    }
    if (end < tail->position) {
        tail = OMPI_FIND_POSITION(blocks, list->count, end);
        char *start = memory + tail->displacement;
        char *rest = packed + (tail->position - first);
        move_any(packing ? rest : start, packing ? start : rest, (size_t)(end - tail->position));
    }
    copy_blocks(packing, head, tail, list->length, memory, packed + (head->position - first));
}

/* Many copies of a short list, block by block. */
OPAL_INLINE void copy_columns(bool packing, const ompi_step_t *step, char *memory, char *packed)
{
    const ompi_run_t run = step->run;
    const ompi_block_t *blocks = ompi_list_blocks(step->list);
    const int64_t together = TILE / run.length;
    for (int64_t copy = 0; copy < run.count; copy += together) {
        const sweep_t column = sweep_of(packing, OPAL_MIN(together, run.count - copy), run.stride, run.length);
        for (int64_t i = 0; i < step->list->count; i++) {
            copy_grid(packing, memory + copy * run.stride + blocks[i].displacement,
                      packed + copy * run.length + blocks[i].position, blocks[i + 1].position - blocks[i].position,
                      (sweep_t){.count = 1}, column);
        }
    }
}

OPAL_INLINE void copy_step(bool packing, const ompi_step_t *step, char *memory, char *packed)
{
    if (step->list == NULL) {
        copy_plain(packing, step, memory, packed);
        return;
    }
    const ompi_run_t run = step->run;
    for (int64_t row = 0; row < step->rows; row++, memory += step->row_stride, packed += run.count * run.length) {
        if (run.count >= SHORTEST_COLUMN && run.length <= TILE / SHORTEST_COLUMN) {
            copy_columns(packing, step, memory, packed);
            continue;
        }
        for (int64_t copy = 0; copy < run.count; copy++) {
            copy_list(packing, step->list, memory + copy * run.stride, packed + copy * run.length, step->skip,
                      step->skip + run.length);
        }
    }
}

void ompi_blocks_pack(const ompi_step_t *step, char *memory, char *packed)
{
    copy_step(true, step, memory, packed);
}

void ompi_blocks_unpack(const ompi_step_t *step, char *memory, char *packed)
{
    copy_step(false, step, memory, packed);
}

void ompi_blocks_pack_list(const ompi_node_t *list, char *memory, char *packed)
{
    copy_blocks(true, ompi_list_blocks(list), ompi_list_blocks(list) + list->count, list->length, memory, packed);
}

void ompi_blocks_unpack_list(const ompi_node_t *list, char *memory, char *packed)
{
    copy_blocks(false, ompi_list_blocks(list), ompi_list_blocks(list) + list->count, list->length, memory, packed);
}

void ompi_blocks_copy(const ompi_run_t *run, char *to, int64_t from_stride, const char *from)
{
    move_grid(to, from, (size_t)run->length, (sweep_t[]){{.count = 1}, {run->count, run->stride, from_stride}});
}
