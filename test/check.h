/* Checks, named cases and seeded random numbers for the C tests. See docs/testing.md.
 *
 *     TEST(broadcast_reaches_every_rank)
 *     {
 *         int value = check_rank == 0 ? 7 : 0;
 *         MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
 *         CHECK_EQUAL(value, 7);
 *     }
 *
 *     int main(void)
 *     {
 *         return check_main();
 *     }
 *
 * The first check that fails ends the program. Unit tests are compiled with TEST_UNIT, and then nothing here calls
 * MPI. */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef TEST_UNIT
#include <mpi.h>
#include <sys/uio.h>
#include <unistd.h>
#endif

enum { CHECK_STATUS_SKIP = 77, CHECK_MAX_CASES = 512, CHECK_MAX_RANKS = 256, CHECK_DEFAULT_SEED = 1 };

#define CHECK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* This process in MPI_COMM_WORLD, once check_main has started. */
static int check_rank = 0;
static int check_size = 1;

static const char *check_case_name = "main";

/* `count` on up to `ranks` ranks. On more it falls in proportion, down to 1, so that the job's work stays the same. */
static inline int check_scaled(int count, int ranks)
{
    return check_size <= ranks ? count : (int)(((int64_t)count * ranks + check_size - 1) / check_size);
}

/* ---- Random numbers ---- */

/* A stream of its own, for a thread or a rank: `check_stream_t mine = check_stream(check_rank);` */
typedef struct {
    uint64_t state;
} check_stream_t;

static check_stream_t check_common_stream;

static inline uint64_t check_seed(void)
{
    const char *text = getenv("TEST_SEED");
    return text == NULL ? CHECK_DEFAULT_SEED : strtoull(text, NULL, 0);
}

/* SplitMix64. */
static inline uint64_t check_stream_next(check_stream_t *stream)
{
    stream->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = stream->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* From `low` to `high`, both included. */
static inline int check_stream_between(check_stream_t *stream, int low, int high)
{
    uint64_t choices = (uint64_t)((int64_t)high - low + 1);
    return (int)(low + (int64_t)(check_stream_next(stream) % choices));
}

/* Depends only on the seed, the case's name and `number`, so a case draws the same when it runs alone. */
static inline check_stream_t check_stream(int64_t number)
{
    check_stream_t stream = {check_seed()};
    for (const char *letter = check_case_name; *letter != '\0'; letter++) {
        stream.state = check_stream_next(&stream) ^ (uint8_t)*letter;
    }
    stream.state = check_stream_next(&stream) ^ (uint64_t)number;
    stream.state = check_stream_next(&stream);
    return stream;
}

/* These two draw from a stream that starts each case in the same state on every rank. */
static inline uint64_t check_random(void)
{
    return check_stream_next(&check_common_stream);
}

static inline int check_random_between(int low, int high)
{
    return check_stream_between(&check_common_stream, low, high);
}

/* Fills a buffer with bytes that depend only on `key` and on their position. */
static inline void check_fill(void *buffer, size_t size, uint64_t key)
{
    check_stream_t stream = {key};
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        uint64_t word = check_stream_next(&stream);
        if (size - offset >= sizeof word) {
            memcpy((char *)buffer + offset, &word, sizeof word);
        } else {
            memcpy((char *)buffer + offset, &word, size - offset);
        }
    }
}

/* ---- Checks ---- */

#define CHECK_FAIL(...) check_fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : CHECK_FAIL("%s is false", #condition))
/* Like CHECK, with a printf-style message that gives the values. */
#define CHECK_THAT(condition, ...) ((condition) ? (void)0 : CHECK_FAIL(__VA_ARGS__))

/* For integers, pointers and handles. */
#define CHECK_EQUAL(actual, expected) \
    check_equal_at(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define CHECK_NEAR(actual, expected, tolerance) check_near_at(__FILE__, __LINE__, #actual, actual, expected, tolerance)
#define CHECK_STRING(actual, expected) check_string_at(__FILE__, __LINE__, #actual, actual, expected)
#define CHECK_CONTAINS(text, part) check_contains_at(__FILE__, __LINE__, #text, text, part)
#define CHECK_BYTES(actual, expected, size) check_bytes_at(__FILE__, __LINE__, #actual, actual, expected, size)
/* The buffer holds what check_fill writes for `key`. */
#define CHECK_FILLED(buffer, size, key) check_filled_at(__FILE__, __LINE__, #buffer, buffer, size, key)

/* The call returns MPI_SUCCESS. It is needed only where errors are not fatal, as on files and in unit tests. */
#define CHECK_OK(call) check_class_at(__FILE__, __LINE__, #call, call, 0, "MPI_SUCCESS")
/* The call returns an error of this class. MPI_COMM_WORLD and MPI_COMM_SELF return errors for its duration; any
 * other object needs MPI_ERRORS_RETURN from the test. */
#define CHECK_ERROR(call, class)                                              \
    do {                                                                      \
        check_swap_handlers(true);                                            \
        int check_code = (call);                                              \
        check_swap_handlers(false);                                           \
        check_class_at(__FILE__, __LINE__, #call, check_code, class, #class); \
    } while (0)

__attribute__((format(printf, 3, 4), cold, unused)) static _Noreturn void check_fail_at(const char *file, int line,
                                                                                        const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "%s:%d: rank %d of %d: %s: %s (TEST_SEED=%" PRIu64 ")\n", file, line, check_rank, check_size,
            check_case_name, message, check_seed());
    /* A normal exit would bury the message under reports of leaks. */
    _Exit(EXIT_FAILURE);
}

static inline void check_equal_at(const char *file, int line, const char *what, int64_t actual, int64_t expected)
{
    if (actual != expected) {
        check_fail_at(file, line, "%s is %" PRId64 ", expected %" PRId64, what, actual, expected);
    }
}

static inline void check_near_at(const char *file, int line, const char *what, double actual, double expected,
                                 double tolerance)
{
    if (!(actual >= expected - tolerance && actual <= expected + tolerance)) {
        check_fail_at(file, line, "%s is %.17g, expected %.17g within %g", what, actual, expected, tolerance);
    }
}

static inline void check_string_at(const char *file, int line, const char *what, const char *actual,
                                   const char *expected)
{
    if (actual == NULL || strcmp(actual, expected) != 0) {
        check_fail_at(file, line, "%s is \"%s\", expected \"%s\"", what, actual == NULL ? "(null)" : actual, expected);
    }
}

static inline void check_contains_at(const char *file, int line, const char *what, const char *text, const char *part)
{
    if (text == NULL || strstr(text, part) == NULL) {
        check_fail_at(file, line, "%s is \"%s\", which lacks \"%s\"", what, text == NULL ? "(null)" : text, part);
    }
}

static inline void check_bytes_at(const char *file, int line, const char *what, const void *actual,
                                  const void *expected, size_t size)
{
    if (size == 0 || memcmp(actual, expected, size) == 0) {
        return;
    }
    const uint8_t *found = actual;
    const uint8_t *wanted = expected;
    size_t offset = 0;
    while (offset + 1 < size && found[offset] == wanted[offset]) {
        offset++;
    }
    check_fail_at(file, line, "byte %zu of %zu in %s is 0x%02x, expected 0x%02x", offset, size, what, found[offset],
                  wanted[offset]);
}

/* Zeroed memory, or the end of the test. */
__attribute__((returns_nonnull)) static inline void *check_allocate(size_t size)
{
    void *memory = calloc(size > 0 ? size : 1, 1);
    CHECK_THAT(memory != NULL, "no memory for %zu bytes", size);
    return memory;
}

static inline void check_filled_at(const char *file, int line, const char *what, const void *buffer, size_t size,
                                   uint64_t key)
{
    void *expected = check_allocate(size);
    check_fill(expected, size, key);
    check_bytes_at(file, line, what, buffer, expected, size);
    free(expected);
}

#ifdef TEST_UNIT

static inline void check_swap_handlers(bool return_errors)
{
    (void)return_errors;
}

static inline void check_class_at(const char *file, int line, const char *call, int code, int class, const char *name)
{
    if (code != class) {
        check_fail_at(file, line, "%s returned %d, expected %s", call, code, name);
    }
}

#else

static inline bool check_world_exists(void)
{
    int initialized = 0;
    int finalized = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    return initialized && !finalized;
}

static inline void check_swap_handlers(bool return_errors)
{
    static _Thread_local MPI_Errhandler saved[2];
    const MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    for (size_t i = 0; i < CHECK_COUNT_OF(comms) && check_world_exists(); i++) {
        if (return_errors) {
            MPI_Comm_get_errhandler(comms[i], &saved[i]);
            MPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
        } else {
            MPI_Comm_set_errhandler(comms[i], saved[i]);
            MPI_Errhandler_free(&saved[i]);
        }
    }
}

static inline void check_class_at(const char *file, int line, const char *call, int code, int class, const char *name)
{
    int actual = MPI_SUCCESS;
    if (code != MPI_SUCCESS) {
        MPI_Error_class(code, &actual);
    }
    if (actual != class) {
        char text[MPI_MAX_ERROR_STRING] = "";
        int length = 0;
        MPI_Error_string(code, text, &length);
        check_fail_at(file, line, "%s returned class %d (%s), expected %s", call, actual, text, name);
    }
}

#endif

/* ---- Cases ---- */

typedef struct {
    const char *name;
    void (*run)(void);
} check_case_t;

static check_case_t check_cases[CHECK_MAX_CASES];

/* Defines a case. Cases run in the order of their definitions. */
#define TEST(name)                                                     \
    static void name(void);                                            \
    __attribute__((constructor)) static void check_enlist_##name(void) \
    {                                                                  \
        check_enlist(__COUNTER__, (check_case_t){#name, name});        \
    }                                                                  \
    static void name(void)

static inline void check_enlist(int position, check_case_t test)
{
    CHECK_THAT(position < CHECK_MAX_CASES, "a program holds at most %d cases", CHECK_MAX_CASES);
    check_cases[position] = test;
}

/* Ends the program as skipped. Under mpirun every rank must call it. */
static inline _Noreturn void check_skip(const char *reason)
{
    if (check_rank == 0) {
        printf("skipped: %s\n", reason);
    }
#ifndef TEST_UNIT
    if (check_world_exists()) {
        MPI_Finalize();
    }
#endif
    exit(CHECK_STATUS_SKIP);
}

/* Runs the cases whose name contains TEST_CASE, or all, and calls `after_each` unless it is NULL. It calls no MPI
 * function, for tests of what comes before MPI_Init and after MPI_Finalize. */
static inline void check_run_cases(void (*after_each)(void))
{
    const char *wanted = getenv("TEST_CASE");
    int ran = 0;
    for (const check_case_t *test = check_cases; test < check_cases + CHECK_MAX_CASES; test++) {
        if (test->run == NULL || (wanted != NULL && strstr(test->name, wanted) == NULL)) {
            continue;
        }
        check_case_name = test->name;
        check_common_stream = check_stream(-1);
        if (check_rank == 0) {
            /* After a crash or a hang, the last of these lines names the case. */
            printf("case %s\n", test->name);
            fflush(stdout);
        }
        test->run();
        if (after_each != NULL) {
            after_each();
        }
        ran++;
    }
    check_case_name = "main";
    if (ran == 0 && wanted != NULL) {
        check_skip("no case matches TEST_CASE");
    }
    CHECK_THAT(ran > 0, "the program has no case");
}

#ifdef TEST_UNIT

static inline int check_main(void)
{
    check_run_cases(NULL);
    return EXIT_SUCCESS;
}

#else

static inline void check_barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The ranks that share memory with this one. The caller frees it. */
static inline MPI_Comm check_node(void)
{
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    return node;
}

static inline bool check_all_share_memory(void)
{
    MPI_Comm node = check_node();
    int size = 0;
    MPI_Comm_size(node, &size);
    MPI_Comm_free(&node);
    return size == check_size;
}

/* Whether every rank can read rank 0's memory by system call, and the library is allowed to. */
static inline bool check_all_copy_across(void)
{
    if (!check_all_share_memory()) {
        return false;
    }
    char byte = 0;
    const struct iovec here = {&byte, 1};
    struct {
        pid_t pid;
        struct iovec there;
    } first = {getpid(), here};
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
    const char *setting = getenv("OSPREY_CROSS_PROCESS_COPY");
    int can = (setting == NULL || strcmp(setting, "off") != 0) &&
              process_vm_readv(first.pid, &here, 1, &first.there, 1, 0) == 1;
    MPI_Allreduce(MPI_IN_PLACE, &can, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return can;
}

/* Initialises MPI unless the program has, and skips the program on fewer than `least` ranks. */
static inline void check_need_ranks(int least)
{
    if (!check_world_exists()) {
        MPI_Init(NULL, NULL);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &check_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &check_size);
    if (check_size < least || check_size > CHECK_MAX_RANKS) {
        char reason[64];
        snprintf(reason, sizeof reason, "needs %d to %d ranks", least, CHECK_MAX_RANKS);
        check_skip(reason);
    }
}

/* Initialises MPI unless the program has, runs the cases with a barrier after each, and finalises. */
static inline int check_main(void)
{
    check_need_ranks(1);
    check_run_cases(check_barrier);
    MPI_Finalize();
    return EXIT_SUCCESS;
}

#endif

#endif
