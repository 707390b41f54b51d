/* Collectives with arguments that leave the usual path: in place, with a user's operator, with gaps in the data, and
 * between two groups. */
#ifndef TEST_BENCH_COLLECTIVE_VARIANTS_H
#define TEST_BENCH_COLLECTIVE_VARIANTS_H

#include "test/bench/collectives.h"

/* A variant has the floor of the plain collective. */
static inline bench_t start_variant(collective_t collective, size_t size, const char *remark)
{
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "%s %s, %s", collectives[collective].name, bench_size_name(size), remark);
    time_floor(collective, size, name);
    return bench_start(1, "%s", name);
}

static inline void add_doubles(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++) {
        ((double *)inout)[i] += ((const double *)in)[i];
    }
}

static inline void allreduce_in_place(size_t size, MPI_Op op, const char *remark)
{
    const size_t count = size / sizeof(double);
    double *sums = bench_allocate(size);
    for (bench_t bench = start_variant(ALLREDUCE, size, remark); bench_next(&bench);) {
        write_terms(&bench, sums, count);
        MPI_Allreduce(MPI_IN_PLACE, sums, (int)count, MPI_DOUBLE, op, MPI_COMM_WORLD);
        BENCH_REQUIRE(holds_sums(&bench, sums, count, bench_size));
    }
    free(sums);
}

static inline void allreduce_maxloc(void)
{
    for (bench_t bench = start_variant(ALLREDUCE, sizeof(double) + sizeof(int), "MPI_MAXLOC"); bench_next(&bench);) {
        const int winner = term_of(&bench) % bench_size;
        struct {
            double value;
            int rank;
        } mine = {bench_rank == winner, bench_rank}, best;
        MPI_Allreduce(&mine, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
        BENCH_REQUIRE(best.rank == winner);
    }
}

static inline void alltoallv_in_place(size_t size)
{
    job_t job = job_of(ALLTOALL, size, BLOCKING);
    prepare(&job);
    for (int rank = 0; rank < bench_size; rank++) {
        job.send.blocks[rank].bytes = job.recv.blocks[rank].bytes;
    }
    for (bench_t bench = start_variant(ALLTOALLV, size, "in place"); bench_next(&bench);) {
        write_blocks(&bench, &job);
        MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_BYTE, VARIED(job.recv), MPI_COMM_WORLD);
        check_blocks(&bench, &job);
    }
    finish(&job);
}

/* Each rank's terms become a column of a matrix. */
static inline void allgather_columns(size_t size)
{
    const int rows = (int)(size / sizeof(double));
    double *terms = bench_allocate(size);
    double *matrix = bench_allocate((size_t)bench_size * size);
    MPI_Datatype strided = MPI_DATATYPE_NULL;
    MPI_Datatype column = MPI_DATATYPE_NULL;
    MPI_Type_vector(rows, 1, bench_size, MPI_DOUBLE, &strided);
    MPI_Type_create_resized(strided, 0, sizeof(double), &column);
    MPI_Type_commit(&column);
    for (bench_t bench = start_variant(ALLGATHER, size, "as columns"); bench_next(&bench);) {
        write_terms(&bench, terms, (size_t)rows);
        MPI_Allgather(terms, rows, MPI_DOUBLE, matrix, 1, column, MPI_COMM_WORLD);
        for (int i = bench.verifying ? 0 : (rows - 1) * bench_size; i < rows * bench_size; i++) {
            const int term = term_of(&bench) + i % bench_size;
            BENCH_REQUIRE(matrix[i] == term);
        }
    }
    MPI_Type_free(&column);
    MPI_Type_free(&strided);
    free(terms);
    free(matrix);
}

static inline void allreduce_between_halves(size_t size)
{
    const int half_size = bench_size / 2;
    const int side = bench_rank >= half_size;
    const size_t count = size / sizeof(double);
    double *terms = bench_allocate(size);
    double *sums = bench_allocate(size);
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm across = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, side == 0 ? half_size : 0, 0, &across);
    for (bench_t bench = start_variant(ALLREDUCE, size, "between halves"); bench_next(&bench);) {
        write_terms(&bench, terms, count);
        MPI_Allreduce(terms, sums, (int)count, MPI_DOUBLE, MPI_SUM, across);
        BENCH_REQUIRE(side == 0 || holds_sums(&bench, sums, count, half_size));
    }
    MPI_Comm_free(&across);
    MPI_Comm_free(&half);
    free(terms);
    free(sums);
}

static inline void time_variants(void)
{
    MPI_Op own_sum = MPI_OP_NULL;
    MPI_Op_create(add_doubles, true, &own_sum);
    allreduce_in_place(256 * BENCH_KIB, MPI_SUM, "in place");
    allreduce_in_place(2 * sizeof(double), own_sum, "user's operator");
    allreduce_in_place(64 * BENCH_KIB, own_sum, "user's operator");
    MPI_Op_free(&own_sum);
    allreduce_maxloc();
    alltoallv_in_place(5003);
    allgather_columns(16 * BENCH_KIB);
    allreduce_between_halves(64);
}

#endif
