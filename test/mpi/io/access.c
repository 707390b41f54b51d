/* Nonblocking, split, shared and atomic access; representations; and the reasons given for not aggregating.
 * ranks: 2 4
 */
#include <sys/stat.h>
#include <time.h>

#include "test/mpi/io/files.h"

enum { COUNT = 3000 };

static int values[COUNT];

/* Gives each rank every check_size'th int, and `values` their numbers in the file plus `base`. */
static void interleave(MPI_File file, int base)
{
    view_strided(file, MPI_INT, check_rank, 1, check_size, "native");
    for (int index = 0; index < COUNT; index++) {
        values[index] = base + index * check_size + check_rank;
    }
}

static void check_numbered(MPI_File file, int count)
{
    int *all = check_allocate((size_t)count * sizeof *all);
    view_plain(file, MPI_INT);
    CHECK_EQUAL(size_of(file), (size_t)count * sizeof *all);
    CHECK_OK(MPI_File_read_at_all(file, 0, all, count, MPI_INT, MPI_STATUS_IGNORE));
    for (int index = 0; index < count; index++) {
        CHECK_EQUAL(all[index], index);
    }
    free(all);
}

/* ---- In the background ---- */

/* It calls no MPI function; if the file never grows, the runner's time limit fails the test. */
static void sleep_until_size(size_t size)
{
    for (struct stat status = {0}; stat(check_case_name, &status) == 0 && (size_t)status.st_size < size;) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

TEST(nonblocking_writes_proceed_without_further_calls)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_File file = open_scratch();
    CHECK_OK(MPI_File_iwrite_at(file, 0, values, COUNT, MPI_INT, &request));
    sleep_until_size(sizeof values);
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));

    CHECK_OK(MPI_File_set_size(file, 0));
    CHECK_OK(MPI_File_iwrite_at_all(file, check_rank * (int)sizeof values, values, COUNT, MPI_INT, &request));
    sleep_until_size((size_t)check_size * sizeof values);
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));

    const bool on_one_node = check_all_share_memory();
    CHECK_OK(MPI_File_set_size(file, 0));
    interleave(file, 0);
    CHECK_OK(MPI_File_iwrite_all(file, values, COUNT, MPI_INT, &request));
    sleep_until_size(on_one_node ? (size_t)check_size * sizeof values : 0);
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_STRING(hint(file, "osprey_aggregated"), "true");
    check_numbered(file, COUNT * check_size);
    CHECK_OK(MPI_File_close(&file));
}

TEST(pending_accesses_of_all_kinds_keep_their_places)
{
    enum { PIECES = 30, PIECE = COUNT / PIECES };
    MPI_Request requests[PIECES];
    MPI_File file = open_scratch();
    interleave(file, 0);
    for (int piece = 0; piece < PIECES; piece++) {
        const int *from = &values[piece * PIECE];
        requests[piece] = MPI_REQUEST_NULL;
        if (piece % 10 == 7) {
            CHECK_OK(MPI_File_write_all(file, from, PIECE, MPI_INT, MPI_STATUS_IGNORE));
        } else {
            CHECK_OK((piece % 3 ? MPI_File_iwrite_all : MPI_File_iwrite)(file, from, PIECE, MPI_INT, &requests[piece]));
        }
    }
    MPI_Request_free(&requests[0]);
    MPI_Cancel(&requests[3]);
    CHECK_OK(MPI_Waitall(PIECES, requests, MPI_STATUSES_IGNORE));
    check_numbered(file, COUNT * check_size);
    CHECK_OK(MPI_File_close(&file));
}

TEST(an_independent_access_does_not_wait_behind_a_collective_one)
{
    MPI_Request collective = MPI_REQUEST_NULL;
    MPI_Request independent = MPI_REQUEST_NULL;
    MPI_File file = open_scratch();
    interleave(file, 0);
    if (check_rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    CHECK_OK(MPI_File_iwrite_all(file, values, COUNT - 1, MPI_INT, &collective));
    CHECK_OK(MPI_File_iwrite(file, &values[COUNT - 1], 1, MPI_INT, &independent));
    CHECK_OK(MPI_Wait(&independent, MPI_STATUS_IGNORE));
    if (check_rank == 0) {
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    CHECK_OK(MPI_Wait(&collective, MPI_STATUS_IGNORE));
    check_numbered(file, COUNT * check_size);
    CHECK_OK(MPI_File_close(&file));
}

TEST(closing_finishes_what_is_pending)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_File file = open_scratch();
    interleave(file, 0);
    CHECK_OK(MPI_File_iwrite_all(file, values, COUNT, MPI_INT, &request));
    CHECK_OK(MPI_File_write_all_begin(file, values, COUNT, MPI_INT));
    CHECK_OK(MPI_File_close(&file));
    CHECK_OK(MPI_Wait(&request, &status));
    CHECK_EQUAL(count_of(&status, MPI_INT), COUNT);
}

TEST(the_halves_of_a_split_access_must_match)
{
    MPI_File file = open_scratch();
    CHECK_ERROR(MPI_File_write_all_end(file, values, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_OK(MPI_File_write_all_begin(file, values, 0, MPI_INT));
    CHECK_ERROR(MPI_File_read_ordered_begin(file, values, 1, MPI_INT), MPI_ERR_IO);
    CHECK_ERROR(MPI_File_write_at_all_end(file, values, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_CONTAINS(text_of(MPI_ERR_IO), "MPI_File_write_all_begin");
    CHECK_OK(MPI_File_write_all_end(file, values, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_close(&file));
}

/* ---- Racing ranks ---- */

TEST(racing_shared_writes_each_get_a_place)
{
    enum { EACH = 200 };
    MPI_File file = open_scratch();
    view_plain(file, MPI_INT);
    for (int value = check_rank * EACH; value < (check_rank + 1) * EACH; value++) {
        CHECK_OK(MPI_File_write_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
    }
    CHECK_OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    int *seen = check_allocate((size_t)check_size * EACH * sizeof *seen);
    for (int index = 0; index < EACH; index++) {
        int value = 0;
        CHECK_OK(MPI_File_read_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
        seen[value]++;
    }
    MPI_Allreduce(MPI_IN_PLACE, seen, check_size * EACH, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int value = 0; value < check_size * EACH; value++) {
        CHECK_EQUAL(seen[value], 1);
    }
    free(seen);
    CHECK_OK(MPI_File_close(&file));
}

TEST(atomic_mode_never_shows_half_a_write)
{
    enum { RUNS = 100, ROUNDS = 30 };
    int atomic = 0;
    MPI_File file = open_scratch();
    CHECK_OK(MPI_File_set_atomicity(file, 7));
    CHECK_OK(MPI_File_get_atomicity(file, &atomic));
    CHECK_EQUAL(atomic, 1);
    view_strided(file, MPI_INT, 0, 1, 3000, "native");
    for (int round = 0; round < ROUNDS; round++) {
        for (int index = 0; index < RUNS; index++) {
            values[index] = round * check_size + check_rank;
        }
        MPI_Request request = MPI_REQUEST_NULL;
        CHECK_OK(MPI_File_iwrite_at(file, 0, values, RUNS, MPI_INT, &request));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK_OK(MPI_File_read_at(file, 0, values, RUNS, MPI_INT, MPI_STATUS_IGNORE));
        CHECK_BYTES(values, values + 1, (RUNS - 1) * sizeof *values);
    }
    CHECK_OK(MPI_File_close(&file));
}

TEST(megabytes_pass_through_the_default_buffers)
{
    enum { BLOCK = 24, BLOCKS = 50001, SIZE = BLOCK * BLOCKS };
    char *data = check_allocate(SIZE);
    MPI_File file = open_scratch();
    view_strided(file, MPI_BYTE, 1 + check_rank * BLOCK, BLOCK, check_size * BLOCK, "native");
    for (int collective = 0; collective < 2; collective++) {
        const uint64_t key = 2 * (uint64_t)check_rank + (uint64_t)collective;
        check_fill(data, SIZE, key);
        CHECK_OK(
            (collective ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, data, SIZE, MPI_BYTE, MPI_STATUS_IGNORE));
        memset(data, 0, SIZE);
        CHECK_OK(
            (collective ? MPI_File_read_at : MPI_File_read_at_all)(file, 0, data, SIZE, MPI_BYTE, MPI_STATUS_IGNORE));
        CHECK_FILLED(data, SIZE, key);
    }
    free(data);
    CHECK_OK(MPI_File_close(&file));
}

TEST(aggregation_skips_the_void_between_clusters)
{
    const MPI_Aint far = (MPI_Aint)1 << 40;
    MPI_Datatype cluster = MPI_DATATYPE_NULL;
    MPI_Datatype tile = MPI_DATATYPE_NULL;
    MPI_Type_vector(COUNT / 2, 1, check_size, MPI_INT, &cluster);
    MPI_Type_create_resized(cluster, 0, far, &tile);
    MPI_Type_commit(&tile);
    MPI_File file = open_scratch();
    set_hint(file, "cb_buffer_size", "1000");
    CHECK_OK(MPI_File_set_view(file, check_rank * (int)sizeof(int), MPI_INT, tile, "native", MPI_INFO_NULL));
    check_fill(values, sizeof values, (uint64_t)check_rank);
    CHECK_OK(MPI_File_write_at_all(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    memset(values, 0, sizeof values);
    CHECK_OK(MPI_File_read_at_all(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_FILLED(values, sizeof values, (uint64_t)check_rank);
    CHECK_STRING(hint(file, "osprey_aggregated"), "true");
    MPI_Type_free(&cluster);
    MPI_Type_free(&tile);
    CHECK_OK(MPI_File_close(&file));
}

/* ---- Reasons ---- */

#define CHECK_REASONS(file, local, global)                                                            \
    do {                                                                                              \
        CHECK_STRING(hint(file, "osprey_local_reasons"), local);                                      \
        CHECK_STRING(hint(file, "osprey_global_reasons"), global);                                    \
        CHECK_STRING(hint(file, "osprey_aggregated"), strcmp(local, "none") == 0 ? "true" : "false"); \
    } while (0)

static bool is_one_node(void)
{
    int size = 0;
    MPI_Comm node = check_node();
    MPI_Comm_size(node, &size);
    MPI_Comm_free(&node);
    return size == check_size;
}

static void write_all(MPI_File file, int offset, int count)
{
    CHECK_OK(MPI_File_write_at_all(file, offset, values, count, MPI_INT, MPI_STATUS_IGNORE));
}

TEST(each_reason_for_not_aggregating_is_reported)
{
    MPI_File file = open_scratch();
    CHECK_STRING(hint(file, "osprey_aggregated"), "(absent)");
    interleave(file, 0);
    write_all(file, 0, COUNT);
    CHECK_REASONS(file, "none", "none");
    CHECK_OK(MPI_File_read_at(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_REASONS(file, "independent", "independent");
    write_all(file, check_rank * 10, 10);
    CHECK_REASONS(file, "no_interleaving", "no_interleaving");
    write_all(file, 0, 1);
    CHECK_REASONS(file, "one_run,no_interleaving", "one_run,no_interleaving");

    set_hint(file, "romio_cb_write", "disable");
    write_all(file, 0, 10);
    CHECK_REASONS(file, "disabled_by_hint", "disabled_by_hint");
    CHECK_OK(MPI_File_read_all(file, values, 10, MPI_INT, MPI_STATUS_IGNORE));
    const char *small_read = is_one_node() ? "small_range" : "none";
    CHECK_REASONS(file, small_read, small_read);
    set_hint(file, "cb_buffer_size", "64");
    CHECK_OK(MPI_File_read_at_all(file, 0, values, 10, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_REASONS(file, "none", "none");
    set_hint(file, "collective_buffering", "true");

    CHECK_OK(MPI_File_set_atomicity(file, 1));
    write_all(file, 0, 10);
    CHECK_REASONS(file, "atomic_mode", "atomic_mode");
    CHECK_OK(MPI_File_set_atomicity(file, 0));

    view_strided(file, MPI_INT, check_rank, 1, check_size, "external32");
    write_all(file, 0, 10);
    CHECK_REASONS(file, "data_conversion", "data_conversion");

    enum { LARGE = 256 << 10 };
    char *large = check_allocate(2 * LARGE);
    view_strided(file, MPI_BYTE, check_rank * LARGE, LARGE, check_size * LARGE, "native");
    CHECK_OK(MPI_File_write_all(file, large, 2 * LARGE, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_REASONS(file, "large_runs", "large_runs");
    free(large);
    CHECK_OK(MPI_File_close(&file));
}

TEST(other_ranks_learn_the_reason_of_one)
{
    MPI_File file = open_scratch();
    interleave(file, 0);
    write_all(file, 0, check_rank == 1 ? 0 : 10);
    if (check_size == 2) {
        CHECK_REASONS(file, check_rank == 1 ? "no_interleaving,no_data" : "no_interleaving", "no_interleaving,no_data");
    } else {
        CHECK_REASONS(file, check_rank == 1 ? "no_data" : "none", "no_data");
    }
    CHECK_OK(MPI_File_close(&file));
}

/* ---- Representations ---- */

TEST(external32_scales_the_view_and_fixes_the_byte_order)
{
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Type_vector(2, 1, 2, MPI_LONG, &every_other);
    MPI_Type_commit(&every_other);
    MPI_File file = open_scratch();
    CHECK_OK(MPI_File_set_view(file, 0, MPI_LONG, every_other, "external32", MPI_INFO_NULL));
    MPI_Aint extent = 0;
    CHECK_OK(MPI_File_get_type_extent(file, every_other, &extent));
    CHECK_EQUAL(extent, 12);
    CHECK_OK(
        MPI_File_write_at_all(file, 0, (long[]){0x01020304, -2}, check_rank == 0 ? 2 : 0, MPI_LONG, MPI_STATUS_IGNORE));
    long longs[3] = {0};
    MPI_Status status;
    CHECK_OK(MPI_File_read(file, longs, 3, MPI_LONG, &status));
    CHECK_EQUAL(count_of(&status, MPI_LONG), 2);
    CHECK_EQUAL(longs[1], -2);

    unsigned char bytes[12];
    view_plain(file, MPI_BYTE);
    CHECK_OK(MPI_File_read(file, bytes, sizeof bytes, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_BYTES(bytes, "\1\2\3\4\0\0\0\0\377\377\377\376", sizeof bytes);
    MPI_Type_free(&every_other);
    CHECK_OK(MPI_File_close(&file));
}

/* A representation that stores ints as doubles, multiplied by its state, and refuses negative ones. */
static int widen_c(void *user, MPI_Datatype type, MPI_Count count, void *stored, MPI_Offset position, void *state)
{
    CHECK_EQUAL(type, MPI_INT);
    const int *from = (int *)user + position;
    for (MPI_Count index = 0; index < count; index++) {
        ((double *)stored)[index] = from[index] * *(double *)state;
    }
    return from[0] < 0 ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int narrow_c(void *user, MPI_Datatype type, MPI_Count count, void *stored, MPI_Offset position, void *state)
{
    CHECK_EQUAL(type, MPI_INT);
    for (MPI_Count index = 0; index < count; index++) {
        ((int *)user)[position + index] = (int)(((double *)stored)[index] / *(double *)state);
    }
    return MPI_SUCCESS;
}

static int widen(void *user, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *state)
{
    return widen_c(user, type, count, stored, position, state);
}

static int doubled_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    int size = 0;
    MPI_Type_size(type, &size);
    *extent = type == MPI_INT ? (int)sizeof(double) : size;
    return MPI_SUCCESS;
}

TEST(a_registered_representation_converts_piece_by_piece)
{
    enum { MANY = 150000 };
    static double factor = 0.5;
    CHECK_OK(MPI_Register_datarep_c("halves", narrow_c, widen_c, doubled_extent, &factor));
    CHECK_ERROR(MPI_Register_datarep("halves", NULL, NULL, doubled_extent, NULL), MPI_ERR_DUP_DATAREP);
    CHECK_ERROR(MPI_Register_datarep("native", NULL, NULL, doubled_extent, NULL), MPI_ERR_DUP_DATAREP);
    int *many = check_allocate((MANY + 1) * sizeof *many);
    for (int index = 0; index < MANY; index++) {
        many[index] = index;
    }
    MPI_File file = open_scratch();
    MPI_Status status;
    CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "halves", MPI_INFO_NULL));
    CHECK_OK(MPI_File_write_all_begin(file, many, check_rank == 0 ? MANY : 0, MPI_INT));
    CHECK_OK(MPI_File_write_all_end(file, many, &status));
    memset(many, 0, MANY * sizeof *many);
    CHECK_OK(MPI_File_read_at(file, 0, many, MANY + 1, MPI_INT, &status));
    CHECK_EQUAL(count_of(&status, MPI_INT), MANY);
    for (int index = 0; index < MANY; index++) {
        CHECK_EQUAL(many[index], index);
    }
    double stored = 0;
    view_plain(file, MPI_DOUBLE);
    CHECK_OK(MPI_File_read_at(file, MANY - 1, &stored, 1, MPI_DOUBLE, MPI_STATUS_IGNORE));
    CHECK_NEAR(stored, (MANY - 1) * factor, 0);
    free(many);
    CHECK_OK(MPI_File_close(&file));
}

TEST(a_failed_conversion_reaches_every_rank)
{
    static double factor = 1;
    CHECK_OK(MPI_Register_datarep("one way", MPI_CONVERSION_FN_NULL, widen, doubled_extent, &factor));
    MPI_File file = open_scratch();
    CHECK_OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "one way", MPI_INFO_NULL));
    int value = check_rank == 1 ? -1 : 1;
    CHECK_ERROR(MPI_File_write_at_all(file, 0, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
    CHECK_CONTAINS(text_of(MPI_ERR_CONVERSION), "\"one way\"");
    /* Without a function the bytes are copied, which suits only types that keep their size. */
    CHECK_ERROR(MPI_File_read_at(file, 0, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
    double stored = 0;
    CHECK_OK(MPI_File_read_at(file, 0, &stored, 1, MPI_DOUBLE, MPI_STATUS_IGNORE));
    CHECK_NEAR(stored, 1, 0);
    CHECK_OK(MPI_File_close(&file));
}

int main(void)
{
    check_need_ranks(2);
    return check_main();
}
