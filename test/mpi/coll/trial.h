/* Seeded trials of a collective: a communicator, a form, a root, sizes, and buffers that know what they should hold.
 *
 * Data is a sequence of 32-bit words. Ranks lay it out differently, so only the signatures of their types agree. */
#ifndef TEST_MPI_COLL_TRIAL_H
#define TEST_MPI_COLL_TRIAL_H

#include "test/check.h"

enum { MOST_BLOCKS = 64, TRIALS = 24, UNTOUCHED = 0x5a5a5a5a };

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS } form_t;

typedef struct {
    MPI_Datatype type;
    int words;  /* in an item */
    int stride; /* between words */
} layout_t;

static layout_t layouts[4];

static inline void create_layouts(void)
{
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    layouts[0] = (layout_t){MPI_UINT32_T, 1, 1};
    layouts[1] = (layout_t){.words = 2, .stride = 1};
    layouts[2] = (layout_t){.words = 1, .stride = 2};
    layouts[3] = (layout_t){.words = 2, .stride = 3};
    MPI_Type_contiguous(2, MPI_UINT32_T, &layouts[1].type);
    MPI_Type_create_resized(MPI_UINT32_T, 0, 2 * sizeof(uint32_t), &layouts[2].type);
    MPI_Type_vector(2, 1, 3, MPI_UINT32_T, &pair);
    MPI_Type_create_resized(pair, 0, 6 * sizeof(uint32_t), &layouts[3].type);
    MPI_Type_free(&pair);
    for (size_t i = 1; i < CHECK_COUNT_OF(layouts); i++) {
        MPI_Type_commit(&layouts[i].type);
    }
}

static inline void free_layouts(void)
{
    for (size_t i = 1; i < CHECK_COUNT_OF(layouts); i++) {
        MPI_Type_free(&layouts[i].type);
    }
}

typedef struct {
    MPI_Comm comm;
    bool is_inter;
    int side; /* of an intercommunicator: 0 or 1 */
    int rank;
    int size;
    int peers; /* the size of the remote group */
    form_t form;
    bool is_large;
    bool in_place;
    bool is_root;
    bool is_leaf; /* it sends to the root, or receives from it */
    int root;     /* as passed */
    int words;    /* a typical block; even, so that every layout can hold it */
    uint64_t salt;
    check_stream_t own; /* for choices that other ranks need not know */
    int rounds;         /* begun so far */
    MPI_Request request;
} trial_t;

static inline uint64_t mix(uint64_t salt, int first, int second)
{
    check_stream_t stream = {salt + ((uint64_t)first << 40) + ((uint64_t)second << 20)};
    return check_stream_next(&stream);
}

/* Mostly short, sometimes longer than an eager message or a board's post. */
static inline int draw_words(int ranks)
{
    static const int limits[] = {0, 2, 6, 14, 16, 100, 100, 700, 3000, 3000};
    const int choice = check_random_between(0, CHECK_COUNT_OF(limits));
    const int limit = choice < (int)CHECK_COUNT_OF(limits) ? limits[choice] : 160000 / ranks;
    return 2 * check_random_between(limit / 2, limit);
}

/* Called alike by all of MPI_COMM_WORLD, whose ranks draw the same numbers. */
static inline trial_t draw_trial(MPI_Comm comm, int side)
{
    trial_t trial = {.comm = comm, .side = side, .request = MPI_REQUEST_NULL};
    int is_inter = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_rank(comm, &trial.rank);
    MPI_Comm_size(comm, &trial.size);
    trial.is_inter = is_inter;
    trial.peers = trial.size;
    if (is_inter) {
        MPI_Comm_remote_size(comm, &trial.peers);
    }
    trial.form = (form_t)check_random_between(0, FORMS - 1);
    trial.is_large = check_random_between(0, 1);
    trial.in_place = check_random_between(0, 2) == 0 && !is_inter;
    trial.words = draw_words(check_size);
    trial.salt = check_random();
    trial.own = (check_stream_t){mix(trial.salt, check_rank, -1)};
    const int root = check_random_between(0, INT16_MAX);
    const bool root_is_here = check_random_between(0, 1) == side || !is_inter;
    trial.is_root = root_is_here && root % trial.size == trial.rank;
    trial.is_leaf = !root_is_here || !is_inter;
    trial.root = trial.is_leaf ? root % trial.peers : trial.is_root ? MPI_ROOT : MPI_PROC_NULL;
    return trial;
}

/* The body of `while (next_round(&trial))` fills the buffers, makes the call and checks them. A persistent request is
 * started with new data each time: to arrange its team, to record its steps, and to replay them. */
static inline bool next_round(trial_t *trial)
{
    if (trial->rounds++ < (trial->form == PERSISTENT ? 3 : 1)) {
        return true;
    }
    if (trial->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&trial->request);
    }
    return false;
}

#define CALL_FORM(trial, blocking, nonblocking, persistent, ...)           \
    do {                                                                   \
        if ((trial)->form == BLOCKING) {                                   \
            blocking(__VA_ARGS__);                                         \
        } else if ((trial)->form == NONBLOCKING) {                         \
            nonblocking(__VA_ARGS__, &(trial)->request);                   \
        } else {                                                           \
            if ((trial)->rounds == 1) {                                    \
                persistent(__VA_ARGS__, MPI_INFO_NULL, &(trial)->request); \
            }                                                              \
            MPI_Start(&(trial)->request);                                  \
        }                                                                  \
        MPI_Wait(&(trial)->request, MPI_STATUS_IGNORE);                    \
    } while (0)

/* Calls one of six functions. Among the arguments, `ARRAY(x)` is the array `x` in the width that the function takes. */
#define ARRAY(array) _Generic(width, int : (array).narrow, MPI_Count : (array).wide)
#define CALL(trial, name, nonblocking, ...)                                                                           \
    do {                                                                                                              \
        if ((trial)->is_large) {                                                                                      \
            __attribute__((unused)) const MPI_Count width = 0;                                                        \
            CALL_FORM(trial, MPI_##name##_c, MPI_##nonblocking##_c, MPI_##name##_init_c, __VA_ARGS__, (trial)->comm); \
        } else {                                                                                                      \
            __attribute__((unused)) const int width = 0;                                                              \
            CALL_FORM(trial, MPI_##name, MPI_##nonblocking, MPI_##name##_init, __VA_ARGS__, (trial)->comm);           \
        }                                                                                                             \
    } while (0)

/* ---- Buffers ---- */

typedef struct {
    int narrow[MOST_BLOCKS];
    MPI_Count wide[MOST_BLOCKS];
} counts_t;

typedef struct {
    int narrow[MOST_BLOCKS];
    MPI_Aint wide[MOST_BLOCKS];
} places_t;

typedef struct {
    uint32_t *memory;
    uint32_t *expected;
    size_t length;
    int blocks;
    int words[MOST_BLOCKS];
    int starts[MOST_BLOCKS]; /* in `memory` */
    int strides[MOST_BLOCKS];
    /* The arguments that describe it. */
    int count;
    MPI_Datatype type;
    counts_t counts;
    places_t displacements;
    MPI_Datatype types[MOST_BLOCKS];
} buffer_t;

typedef enum { EVEN, UNEVEN, TYPED } shape_t;

static inline layout_t draw_layout(check_stream_t *stream)
{
    return layouts[check_stream_between(stream, 0, 1) * check_stream_between(stream, 1, CHECK_COUNT_OF(layouts) - 1)];
}

/* Blocks that are not even lie backwards, with gaps. */
static inline buffer_t create_buffer(trial_t *trial, layout_t layout, shape_t shape, int blocks, const int *words)
{
    CHECK(blocks <= MOST_BLOCKS);
    buffer_t buffer = {.blocks = blocks, .type = layout.type, .count = blocks > 0 ? words[0] / layout.words : 0};
    int end = 0;
    for (int step = 0; step < blocks; step++) {
        const int i = shape == EVEN ? step : blocks - 1 - step;
        layout = shape == TYPED ? draw_layout(&trial->own) : layout;
        const int extent = layout.words * layout.stride;
        end += shape == EVEN ? 0 : extent * check_stream_between(&trial->own, 0, 2);
        buffer.words[i] = words[i];
        buffer.starts[i] = end;
        buffer.strides[i] = layout.stride;
        buffer.types[i] = layout.type;
        buffer.counts.wide[i] = buffer.counts.narrow[i] = words[i] / layout.words;
        buffer.displacements.narrow[i] = shape == TYPED ? end * (int)sizeof(uint32_t) : end / extent;
        buffer.displacements.wide[i] = buffer.displacements.narrow[i];
        end += words[i] * layout.stride;
    }
    buffer.length = (size_t)end + 1;
    buffer.memory = malloc(2 * buffer.length * sizeof *buffer.memory);
    CHECK(buffer.memory != NULL);
    buffer.expected = buffer.memory + buffer.length;
    memset(buffer.memory, UNTOUCHED & 0xff, 2 * buffer.length * sizeof *buffer.memory);
    return buffer;
}

static inline uint32_t *expected_word(const buffer_t *buffer, int block, int index)
{
    return &buffer->expected[buffer->starts[block] + index * buffer->strides[block]];
}

/* The first word of the data that is named by two numbers, such as its sender and receiver. */
static inline uint32_t key_of(const trial_t *trial, int first, int second)
{
    return (uint32_t)mix(trial->salt + (uint64_t)trial->rounds, first, second);
}

static inline uint32_t word_of(uint32_t key, int index)
{
    return key + (uint32_t)index * (key | 1);
}

static inline void expect_block(const buffer_t *buffer, int block, uint32_t key)
{
    for (int i = 0; i < buffer->words[block]; i++) {
        *expected_word(buffer, block, i) = word_of(key, i);
    }
}

static inline void fill_block(const buffer_t *buffer, int block, uint32_t key)
{
    expect_block(buffer, block, key);
    const size_t words = (size_t)buffer->words[block] * (size_t)buffer->strides[block];
    memcpy(buffer->memory + buffer->starts[block], buffer->expected + buffer->starts[block], words * sizeof(uint32_t));
}

/* The gaps are compared too, and so are send buffers. */
static inline void check_buffer(const trial_t *trial, const buffer_t *buffer, const char *name)
{
    if (memcmp(buffer->memory, buffer->expected, buffer->length * sizeof(uint32_t)) == 0) {
        return;
    }
    size_t i = 0;
    while (i + 1 < buffer->length && buffer->memory[i] == buffer->expected[i]) {
        i++;
    }
    CHECK_FAIL("word %zu of the %s buffer is %#x, not %#x: rank %d of %d, %d peers%s, form %d, root %d, %d words%s", i,
               name, buffer->memory[i], buffer->expected[i], trial->rank, trial->size, trial->peers,
               trial->is_inter ? " (remote)" : "", trial->form, trial->root, trial->words,
               trial->in_place ? ", in place" : "");
}

static inline void check_buffers(const trial_t *trial, const buffer_t *send, const buffer_t *recv)
{
    check_buffer(trial, send, "send");
    check_buffer(trial, recv, "receive");
}

/* The length of the block that is named by two numbers: the trial's own if even, else anything up to that. */
static inline int words_of(const trial_t *trial, shape_t shape, int first, int second)
{
    const uint64_t bits = mix(~trial->salt, first, second);
    return shape == EVEN ? trial->words : bits % 4 == 0 ? 0 : 2 * (int)(bits / 4 % (uint64_t)(trial->words / 2 + 1));
}

#endif
