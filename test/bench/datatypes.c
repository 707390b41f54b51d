/* Packing, and sending, data that does not lie in one piece.
 * floor: cached streaming returning
 */
#include <stdio.h>

#include "test/bench/messages.h"

enum { SIDE = 64, LINE = 64 };

typedef struct {
    size_t start;
    size_t length;
} block_t;

/* Items of a type, and the same bytes as a list of blocks, against which results are checked. */
typedef struct {
    char name[64];
    MPI_Datatype type;
    int count;
    size_t span;
    size_t size;
    size_t blocks;
    block_t *block;
} layout_t;

enum { PACK = 1, UNPACK = 2, SEND = 4, ALL = PACK | UNPACK | SEND, SWEEPS = 8 };

typedef struct row {
    const char *name;
    void (*describe)(layout_t *layout, const struct row *row);
    int count;
    unsigned cases;
    int length; /* these two in bytes, for a vector */
    int stride;
} row_t;

static void add_block(layout_t *layout, size_t start, size_t length)
{
    if ((layout->blocks & (layout->blocks + 1)) == 0) {
        layout->block = realloc(layout->block, 2 * (layout->blocks + 1) * sizeof *layout->block);
        BENCH_REQUIRE(layout->block != NULL);
    }
    layout->block[layout->blocks++] = (block_t){start, length};
    layout->size += length;
    layout->span = start + length;
}

static void vector(layout_t *layout, const row_t *row)
{
    const int unit = row->length % (int)sizeof(double) == 0 ? sizeof(double) : 1;
    MPI_Type_vector(row->count, row->length / unit, row->stride / unit, unit == 1 ? MPI_BYTE : MPI_DOUBLE,
                    &layout->type);
    for (size_t i = 0; i < (size_t)row->count; i++) {
        add_block(layout, i * (size_t)row->stride, (size_t)row->length);
    }
}

static void grid_face(layout_t *layout, const row_t *row)
{
    MPI_Type_create_subarray(3, (int[]){SIDE, SIDE, SIDE}, (int[]){SIDE, SIDE, row->count}, (int[]){0, 0, 2},
                             MPI_ORDER_C, MPI_DOUBLE, &layout->type);
    for (size_t line = 0; line < (size_t)SIDE * SIDE; line++) {
        add_block(layout, (line * SIDE + 2) * sizeof(double), (size_t)row->count * sizeof(double));
    }
}

static void transpose(layout_t *layout, const row_t *row)
{
    const size_t side = (size_t)row->count;
    MPI_Datatype column = MPI_DATATYPE_NULL;
    MPI_Type_vector(row->count, 1, row->count, MPI_DOUBLE, &column);
    MPI_Type_create_resized(column, 0, sizeof(double), &layout->type);
    MPI_Type_free(&column);
    layout->count = row->count;
    for (size_t i = 0; i < side * side; i++) {
        add_block(layout, (i % side * side + i / side) * sizeof(double), sizeof(double));
    }
}

static void structs_with_holes(layout_t *layout, const row_t *row)
{
    typedef struct {
        int id;
        double place[3];
        char kind;
        double mass;
    } particle_t;
    const MPI_Aint starts[] = {offsetof(particle_t, id), offsetof(particle_t, place), offsetof(particle_t, kind),
                               offsetof(particle_t, mass)};
    layout->count = row->count;
    MPI_Type_create_struct(4, (int[]){1, 3, 1, 1}, starts, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_CHAR, MPI_DOUBLE},
                           &layout->type);
    for (size_t start = 0; start < (size_t)row->count * sizeof(particle_t); start += sizeof(particle_t)) {
        add_block(layout, start + offsetof(particle_t, id), sizeof(int));
        add_block(layout, start + offsetof(particle_t, place), 3 * sizeof(double) + sizeof(char));
        add_block(layout, start + offsetof(particle_t, mass), sizeof(double));
    }
}

static void indexed_blocks(layout_t *layout, const row_t *row)
{
    int *lengths = bench_allocate((size_t)row->count * sizeof *lengths);
    int *starts = bench_allocate((size_t)row->count * sizeof *starts);
    unsigned seed = 1;
    for (int i = 0, start = 0; i < row->count; i++) {
        starts[i] = start;
        lengths[i] = 1 + rand_r(&seed) % 4;
        add_block(layout, (size_t)start * sizeof(double), (size_t)lengths[i] * sizeof(double));
        start += lengths[i] + 1 + rand_r(&seed) % 4;
    }
    MPI_Type_indexed(row->count, lengths, starts, MPI_DOUBLE, &layout->type);
    free(starts);
    free(lengths);
}

static const row_t rows[] = {
    {"doubles at stride 2", vector, 16384, ALL, 8, 16},
    {"inner face of a grid", grid_face, 2, .cases = ALL},
    {"structs with holes", structs_with_holes, 8192, .cases = ALL},
    {"indexed blocks", indexed_blocks, 8192, .cases = ALL},
    {"a million indexed blocks", indexed_blocks, 1000000, .cases = PACK},
    {"a column of 6 doubles", vector, 6, PACK | SEND, 8, 80},
    {"one struct", structs_with_holes, 1, .cases = UNPACK | SEND},
    {"blocks of 13 B", vector, 223, UNPACK | SEND, 13, 29},
    {"blocks of 1001 B", vector, 300, PACK | SEND | SWEEPS, 1001, 1500},
    {"transpose of 300 x 300", transpose, 300, .cases = PACK | SEND},
};

static void move_blocks(const layout_t *layout, char *memory, char *packed, bool packing)
{
    for (size_t i = 0; i < layout->blocks; i++) {
        char *block = memory + layout->block[i].start;
        memcpy(packing ? packed : block, packing ? block : packed, layout->block[i].length);
        packed += layout->block[i].length;
    }
}

/* Renews all the data while verifying, and else its last word. `scratch` has room for it packed. */
static void renew(const bench_t *bench, const layout_t *layout, char *memory, char *scratch, int key)
{
    const uint64_t stamp = bench_stamp(bench, key);
    if (bench->verifying) {
        bench_mark(bench, scratch, layout->size, key);
        move_blocks(layout, memory, scratch, false);
    } else {
        memcpy(memory + layout->span - sizeof stamp, &stamp, sizeof stamp);
    }
}

static bool ends_in_stamp(const bench_t *bench, const char *end, int key)
{
    const uint64_t stamp = bench_stamp(bench, key);
    return memcmp(end - sizeof stamp, &stamp, sizeof stamp) == 0;
}

static bool has_arrived(const bench_t *bench, const layout_t *layout, char *memory, char *scratch, int key)
{
    if (!bench->verifying) {
        return ends_in_stamp(bench, memory + layout->span, key);
    }
    move_blocks(layout, memory, scratch, true);
    return bench_holds(bench, scratch, layout->size, key);
}

static void pack(const layout_t *layout, char *memory, char *packed, char *scratch)
{
    for (bench_t bench = bench_start(1, "pack %s", layout->name); bench_next(&bench);) {
        int position = 0;
        renew(&bench, layout, memory, scratch, 0);
        MPI_Pack(memory, layout->count, layout->type, packed, (int)layout->size, &position, MPI_COMM_WORLD);
        BENCH_REQUIRE(bench.verifying ? bench_holds(&bench, packed, layout->size, 0)
                                      : ends_in_stamp(&bench, packed + layout->size, 0));
    }
}

static void unpack(const layout_t *layout, char *memory, char *packed, char *scratch)
{
    for (bench_t bench = bench_start(1, "unpack %s", layout->name); bench_next(&bench);) {
        int position = 0;
        bench_mark(&bench, packed, layout->size, 0);
        MPI_Unpack(packed, (int)layout->size, &position, memory, layout->count, layout->type, MPI_COMM_WORLD);
        BENCH_REQUIRE(has_arrived(&bench, layout, memory, scratch, 0));
    }
}

/* The least that either asks of the caches: to touch a byte of every line that holds data, and of every packed line. */
static void copy_floor(const layout_t *layout, volatile char *memory, volatile char *packed, bool packing)
{
    const size_t first = layout->block[0].start;
    const size_t gap = layout->block[1].start - first;
    const size_t step = gap > layout->block[0].length + 2 * LINE && gap * layout->blocks < 2 * layout->span &&
                                layout->block[0].length < LINE
                            ? gap
                            : LINE;
    const size_t lines = (layout->span - first + step - 1) / step;
    const size_t advance = layout->size / lines;
    for (bench_t bench = bench_start_floor(1, "%spack %s", packing ? "" : "un", layout->name); bench_next(&bench);) {
        for (size_t i = 0; i < lines && packing; i++) {
            packed[i * advance] = memory[first + i * step];
        }
        for (size_t i = 0; i < lines && !packing; i++) {
            memory[first + i * step] = packed[i * advance];
        }
    }
}

/* Both sides use the layout, so each sends what it has just received. */
static void send_both_ways(const layout_t *layout, char *memory, char *scratch)
{
    for (bench_t bench = bench_start(2, "send %s", layout->name); bench_next(&bench);) {
        for (int sender = 0; sender < 2; sender++) {
            if (bench_rank == sender) {
                renew(&bench, layout, memory, scratch, sender);
                MPI_Send(memory, layout->count, layout->type, 1 - sender, 0, MPI_COMM_WORLD);
                continue;
            }
            MPI_Recv(memory, layout->count, layout->type, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            BENCH_REQUIRE(has_arrived(&bench, layout, memory, scratch, sender));
        }
    }
}

static void run_row(const row_t *row, bool names_size)
{
    layout_t layout = {.count = 1};
    row->describe(&layout, row);
    MPI_Type_commit(&layout.type);
    (void)snprintf(layout.name, sizeof layout.name, "%s%s%s", row->name, names_size ? ", " : "",
                   names_size ? bench_size_name(layout.size) : "");
    char *memory = bench_allocate(layout.span);
    char *packed = bench_allocate(layout.size);
    char *scratch = bench_allocate(layout.size);
    if (row->cases & PACK) {
        pack(&layout, memory, packed, scratch);
        copy_floor(&layout, memory, packed, true);
    }
    if (row->cases & UNPACK) {
        unpack(&layout, memory, packed, scratch);
        copy_floor(&layout, memory, packed, false);
    }
    if (row->cases & SEND) {
        send_both_ways(&layout, memory, scratch);
        /* The same bytes in one piece. */
        bounce(bench_start_floor(2, "send %s", layout.name), packed, layout.size, bare_send, bare_recv);
    }
    MPI_Type_free(&layout.type);
    free(scratch);
    free(packed);
    free(memory);
    free(layout.block);
}

void bench_group(void)
{
    for (const row_t *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        if (!(row->cases & SWEEPS) || getenv("BENCH_SWEEP") == NULL) {
            run_row(row, false);
            continue;
        }
        row_t drawn = *row;
        for (const size_t *size = BENCH_SIZES(2 * BENCH_KIB, 64 * BENCH_MIB); *size != 0; size++) {
            drawn.count = (int)(*size / (size_t)row->length);
            run_row(&drawn, true);
        }
    }
}
