/* Two ranks that share one file, which stays in the page cache.
 * needs: mpi-io
 * floor: yes
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "test/bench/bare.h"

enum { SHARE = 4 << 20, RECORDS = 64, PENDING = 10000, SIDE = 64 };

typedef enum { READ, WRITE } direction_t;
typedef enum { AT, POINTER, SHARED, ORDERED, NONBLOCKING, AT_ALL, ALL, NONBLOCKING_ALL, SPLIT } form_t;

typedef struct {
    direction_t direction;
    form_t form;
    size_t size;  /* of one access */
    size_t block; /* the ranks' blocks of this size alternate in the file; if 0, each has one piece of it */
    int accesses; /* one after the other in a round, if more than 1 */
    bool external;
    bool sweeps; /* the block, or else the size */
} row_t;

static const row_t rows[] = {
    {WRITE, AT_ALL, .size = SHARE, .block = 8},
    {READ, AT_ALL, .size = SHARE, .block = 8},
    {WRITE, AT_ALL, .size = SHARE, .block = 512, .sweeps = true},
    {READ, AT_ALL, .size = SHARE, .block = 512, .sweeps = true},
    {WRITE, AT_ALL, .size = SHARE, .block = 1 << 20},
    {READ, AT_ALL, .size = SHARE, .block = 1 << 20},
    {READ, AT, .size = SHARE, .block = 512},
    {WRITE, AT, .size = 256 << 10, .block = 200},
    {WRITE, AT, .size = 100, .accesses = RECORDS},
    {READ, POINTER, .size = 100, .accesses = RECORDS},
    {WRITE, POINTER, .size = 300001, .sweeps = true},
    {READ, AT, .size = SHARE, .sweeps = true},
    {WRITE, SHARED, .size = 100, .accesses = RECORDS},
    {READ, SHARED, .size = 40003},
    {WRITE, ORDERED, .size = 100, .accesses = RECORDS},
    {READ, ORDERED, .size = 300001},
    {WRITE, NONBLOCKING, .size = 2901},
    {READ, NONBLOCKING, .size = 1 << 20},
    {READ, NONBLOCKING, .size = 100, .accesses = PENDING},
    {WRITE, ALL, .size = 1000, .accesses = RECORDS},
    {READ, ALL, .size = 4000, .block = 40},
    {WRITE, NONBLOCKING_ALL, .size = 1 << 20, .block = 2000},
    {READ, SPLIT, .size = 1 << 20, .block = 2000},
    {WRITE, SPLIT, .size = 2901},
    {WRITE, AT, .size = 1 << 20, .external = true},
    {READ, AT_ALL, .size = 1 << 20, .external = true},
};

static const char name[] = "shared";

static MPI_File open_file(const char *path, int mode)
{
    MPI_File file = MPI_FILE_NULL;
    BENCH_REQUIRE(MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

/* Until the next call. */
static const char *row_name(const row_t *row)
{
    static const char *const forms[] = {"_at",     "",     "_shared", "_ordered",  "_at",
                                        "_at_all", "_all", "_at_all", "_all_begin"};
    static char text[128];
    const bool later = row->form == NONBLOCKING || row->form == NONBLOCKING_ALL;
    int length = sprintf(text, "%s%s%s %s", later ? "i" : "", row->direction == WRITE ? "write" : "read",
                         forms[row->form], bench_size_name(row->size));
    length += row->block != 0 ? sprintf(text + length, " by %s", bench_size_name(row->block)) : 0;
    (void)sprintf(text + length, "%s%s", row->external ? ", external32" : "",
                  row->accesses == PENDING ? ", 10000 pending" : "");
    return text;
}

static bool shares_pointer(const row_t *row)
{
    return row->form == SHARED || row->form == ORDERED;
}

static void set_view(MPI_File file, const row_t *row)
{
    MPI_Datatype etype = row->external ? MPI_INT64_T : MPI_BYTE;
    MPI_Datatype type = etype;
    const size_t piece = row->block != 0 ? row->block : shares_pointer(row) ? 0 : row->size * (size_t)row->accesses;
    if (row->block != 0) {
        MPI_Type_vector((int)(row->size / row->block), (int)row->block, bench_size * (int)row->block, MPI_BYTE, &type);
        MPI_Type_commit(&type);
    }
    MPI_File_set_view(file, (MPI_Offset)piece * bench_rank, etype, type, row->external ? "external32" : "native",
                      MPI_INFO_NULL);
    if (row->block != 0) {
        MPI_Type_free(&type);
    }
}

#define ACCESS(prefix, suffix, ...)                                                \
    (row->direction == WRITE ? MPI_File_##prefix##write##suffix(file, __VA_ARGS__) \
                             : MPI_File_##prefix##read##suffix(file, __VA_ARGS__))

static void access_once(MPI_File file, const row_t *row, MPI_Offset offset, void *data, MPI_Request *request)
{
    MPI_Datatype type = row->external ? MPI_INT64_T : MPI_BYTE;
    const int count = (int)(row->external ? row->size / sizeof(int64_t) : row->size);
    switch (row->form) {
    case AT:
        ACCESS(, _at, offset, data, count, type, MPI_STATUS_IGNORE);
        break;
    case POINTER:
        ACCESS(, , data, count, type, MPI_STATUS_IGNORE);
        break;
    case SHARED:
        ACCESS(, _shared, data, count, type, MPI_STATUS_IGNORE);
        break;
    case ORDERED:
        ACCESS(, _ordered, data, count, type, MPI_STATUS_IGNORE);
        break;
    case NONBLOCKING:
        ACCESS(i, _at, offset, data, count, type, request);
        break;
    case AT_ALL:
        ACCESS(, _at_all, offset, data, count, type, MPI_STATUS_IGNORE);
        break;
    case ALL:
        ACCESS(, _all, data, count, type, MPI_STATUS_IGNORE);
        break;
    case NONBLOCKING_ALL:
        ACCESS(i, _at_all, offset, data, count, type, request);
        break;
    case SPLIT:
        ACCESS(, _all_begin, data, count, type);
        ACCESS(, _all_end, data, MPI_STATUS_IGNORE);
        break;
    }
}

static void access_all(MPI_File file, const row_t *row, char *buffer)
{
    static MPI_Request requests[PENDING];
    if (shares_pointer(row)) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    } else if (row->form == POINTER || row->form == ALL || row->form == SPLIT) {
        MPI_File_seek(file, 0, MPI_SEEK_SET);
    }
    for (size_t i = 0; i < (size_t)row->accesses; i++) {
        access_once(file, row, (MPI_Offset)(i * row->size), buffer + i * row->size, &requests[i]);
    }
    if (row->form == NONBLOCKING || row->form == NONBLOCKING_ALL) {
        MPI_Waitall(row->accesses, requests, MPI_STATUSES_IGNORE);
    }
}

/* The records at a shared pointer come in any order, so all of them are alike. */
static int key_of(const row_t *row, int access)
{
    return row->form == SHARED ? 0 : access * bench_size + bench_rank;
}

static void renew(const bench_t *bench, const row_t *row, char *buffer)
{
    for (int i = 0; i < row->accesses; i++) {
        bench_write(bench, buffer + (size_t)i * row->size, row->size, key_of(row, i));
    }
}

/* Writes fresh data and reads it back, one of the two in the row's way and the other plainly. */
static void verify(const bench_t *bench, MPI_File file, const row_t *row, char *buffer)
{
    row_t plain = *row;
    plain.direction = row->direction == WRITE ? READ : WRITE;
    plain.form = shares_pointer(row) ? ORDERED : row->block != 0 && row->direction == READ ? AT_ALL : AT;
    renew(bench, row, buffer);
    access_all(file, row->direction == WRITE ? row : &plain, buffer);
    MPI_Barrier(MPI_COMM_WORLD);
    memset(buffer, 0, row->size * (size_t)row->accesses);
    access_all(file, row->direction == READ ? row : &plain, buffer);
    for (int i = 0; i < row->accesses; i++) {
        BENCH_REQUIRE(bench_holds(bench, buffer + (size_t)i * row->size, row->size, key_of(row, i)));
    }
}

/* One system call for each access or large block. Small blocks count as contiguous. */
static void access_without_mpi(const row_t *row, char *buffer)
{
    const bool has_large_blocks = row->block >= 32 * BENCH_KIB;
    const size_t piece = has_large_blocks ? row->block : row->size;
    const size_t total = row->size * (size_t)row->accesses;
    const bool alternates = has_large_blocks || shares_pointer(row);
    const int fd = open(name, O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    BENCH_REQUIRE(pwrite(fd, buffer, total, (off_t)total * bench_rank) == (ssize_t)total);
    for (bench_t bench = bench_start_floor(row->accesses, "%s", row_name(row)); bench_next(&bench);) {
        if (row->direction == WRITE) {
            renew(&bench, row, buffer);
        }
        for (size_t done = 0; done < total; done += piece) {
            const off_t at = (off_t)(alternates ? done * (size_t)bench_size + piece * (size_t)bench_rank
                                                : done + total * (size_t)bench_rank);
            BENCH_REQUIRE((row->direction == WRITE ? pwrite(fd, buffer + done, piece, at)
                                                   : pread(fd, buffer + done, piece, at)) == (ssize_t)piece);
        }
        if (row->direction == WRITE) {
            bare_barrier();
        }
    }
    close(fd);
}

static void run_row(row_t row)
{
    row.accesses += row.accesses == 0;
    row.size -= row.block != 0 ? row.size % row.block : 0;
    char *buffer = bench_allocate(row.size * (size_t)row.accesses);
    MPI_File file = open_file(name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
    set_view(file, &row);
    for (bench_t bench = bench_start(row.accesses, "%s", row_name(&row)); bench_next(&bench);) {
        const char first = buffer[0];
        if (bench.verifying) {
            verify(&bench, file, &row, buffer);
        } else if (row.direction == WRITE) {
            renew(&bench, &row, buffer);
            access_all(file, &row, buffer);
            /* Writes queue in the kernel, so one rank's renewing could otherwise hide behind the other's write. */
            MPI_Barrier(MPI_COMM_WORLD);
        } else {
            buffer[0] = (char)~first;
            access_all(file, &row, buffer);
            BENCH_REQUIRE(buffer[0] == first);
        }
    }
    if (getenv("BENCH_FLOOR") != NULL) {
        access_without_mpi(&row, buffer);
    }
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    free(buffer);
}

/* The ranks' cubes lie side by side along the fastest axis of the file's array. */
static void set_cube_view(MPI_File file)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(3, (int[]){SIDE, SIDE, SIDE * bench_size}, (int[]){SIDE, SIDE, SIDE},
                             (int[]){0, 0, SIDE * bench_rank}, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    MPI_File_set_view(file, 0, MPI_DOUBLE, type, "native", MPI_INFO_NULL);
    MPI_Type_free(&type);
}

static void checkpoint(void)
{
    enum { DOUBLES = SIDE * SIDE * SIDE, BYTES = DOUBLES * sizeof(double) };
    void *cube = bench_allocate(BYTES);
    for (bench_t bench = bench_start(1, "checkpoint of 64^3 doubles to a new file"); bench_next(&bench);) {
        bench_write(&bench, cube, BYTES, bench_rank);
        MPI_File file = open_file("checkpoint", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
        set_cube_view(file);
        MPI_File_write_all(file, cube, DOUBLES, MPI_DOUBLE, MPI_STATUS_IGNORE);
        if (bench.verifying) {
            MPI_Barrier(MPI_COMM_WORLD);
            memset(cube, 0, BYTES);
            MPI_File_read_at(file, 0, cube, DOUBLES, MPI_DOUBLE, MPI_STATUS_IGNORE);
            BENCH_REQUIRE(bench_holds(&bench, cube, BYTES, bench_rank));
        }
        MPI_File_close(&file);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(cube);
}

static void settings(void)
{
    MPI_File file = open_file("settings", MPI_MODE_CREATE | MPI_MODE_RDWR);
    for (bench_t bench = bench_start(1, "set_view of a subarray"); bench_next(&bench);) {
        MPI_Offset offset = 0;
        set_cube_view(file);
        MPI_File_get_byte_offset(file, 0, &offset);
        BENCH_REQUIRE(offset == (MPI_Offset)sizeof(double) * SIDE * bench_rank);
    }
    MPI_File_close(&file);
    for (bench_t bench = bench_start(1, "open and close"); bench_next(&bench);) {
        file = open_file("settings", MPI_MODE_RDWR);
        MPI_File_close(&file);
    }
}

void bench_group(void)
{
    for (const row_t *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        if (!row->sweeps || getenv("BENCH_SWEEP") == NULL) {
            run_row(*row);
            continue;
        }
        for (const size_t *size = BENCH_SIZES(8, row->block != 0 ? SHARE : 64 * BENCH_MIB); *size != 0; size++) {
            row_t drawn = *row;
            *(row->block != 0 ? &drawn.block : &drawn.size) = *size;
            run_row(drawn);
        }
    }
    checkpoint();
    settings();
}
