/* Ten times the communicators and pending collectives that programs usually have. Times are for one of the many.
 * floor: cached
 */
#include "test/bench/bare.h"

enum { MANY = 1000 };

static int64_t terms[MANY];
static int64_t sums[MANY];
static MPI_Request requests[MANY];
static MPI_Comm comms[MANY];

static void write_terms(const bench_t *bench)
{
    for (int i = 0; i < MANY; i++) {
        terms[i] = (int64_t)bench->round + i;
    }
}

static void check_sums(void)
{
    for (int i = 0; i < MANY; i++) {
        BENCH_REQUIRE(sums[i] == bench_size * terms[i]);
    }
}

/* The floor is one exchange for each sum. */
static bench_t start_sums(const char *name)
{
    for (bench_t bench = bench_start_floor(MANY, "%s", name); bench_next(&bench);) {
        write_terms(&bench);
        for (int i = 0; i < MANY; i++) {
            bare_move(&terms[i], sizeof terms[i], &sums[i], sizeof sums[i], memcpy);
        }
    }
    return bench_start(MANY, "%s", name);
}

static void create_comms(void)
{
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    }
}

static void free_comms(void)
{
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_free(&comms[i]);
    }
}

static void start_sum(int index, MPI_Comm comm)
{
    MPI_Iallreduce(&terms[index], &sums[index], 1, MPI_INT64_T, MPI_SUM, comm, &requests[index]);
}

static void many_communicators(void)
{
    for (bench_t bench = bench_start(MANY, "1000 communicators: dup, free"); bench_next(&bench);) {
        create_comms();
        free_comms();
    }
    create_comms();
    for (bench_t bench = start_sums("1000 communicators: allreduce in turn"); bench_next(&bench);) {
        write_terms(&bench);
        for (int i = 0; i < MANY; i++) {
            MPI_Allreduce(&terms[i], &sums[i], 1, MPI_INT64_T, MPI_SUM, comms[i]);
        }
        check_sums();
    }
    for (bench_t bench = start_sums("1000 communicators: allreduce pending"); bench_next(&bench);) {
        write_terms(&bench);
        for (int i = 0; i < MANY; i++) {
            start_sum(i, comms[i]);
        }
        MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
        check_sums();
    }
    free_comms();
}

static void many_pending(void)
{
    for (bench_t bench = start_sums("1000 allreduces pending"); bench_next(&bench);) {
        write_terms(&bench);
        for (int i = 0; i < MANY; i++) {
            start_sum(i, MPI_COMM_WORLD);
        }
        MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
        check_sums();
    }
}

#if MPI_VERSION >= 4
static void create_requests(void)
{
    for (int i = 0; i < MANY; i++) {
        MPI_Allreduce_init(&terms[i], &sums[i], 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    }
}

static void free_requests(void)
{
    for (int i = 0; i < MANY; i++) {
        MPI_Request_free(&requests[i]);
    }
}

static void many_persistent(void)
{
    for (bench_t bench = bench_start(MANY, "1000 persistent allreduces: init, free"); bench_next(&bench);) {
        create_requests();
        free_requests();
    }
    create_requests();
    for (bench_t bench = start_sums("1000 persistent allreduces: start, wait"); bench_next(&bench);) {
        write_terms(&bench);
        MPI_Startall(MANY, requests);
        MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
        check_sums();
    }
    free_requests();
}
#endif

void bench_group(void)
{
    many_communicators();
    many_pending();
#if MPI_VERSION >= 4
    many_persistent();
#endif
}
