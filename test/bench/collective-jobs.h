/* Jobs: any of the 22 collectives in one of its three forms, with buffers that are written and checked.
 *
 * A job's size is that of one block. Reductions add doubles, and the others move bytes. Blocks of a `v` or `w`
 * collective have all, three quarters or half of the size. Buffers are misaligned unless it is a multiple of 64. */
#ifndef TEST_BENCH_COLLECTIVE_JOBS_H
#define TEST_BENCH_COLLECTIVE_JOBS_H

#include "test/bench/bench.h"

enum { ROOT = 0, MOST_RANKS = 64, SIDES = 2, ALIGNED = 64 };

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS } form_t;

/* Whose data reaches whom. Neighbours are those on a ring: a grid for even blocks, and else a distributed graph. */
typedef enum { NOBODY, FROM_ROOT, TO_ROOT, TO_ALL, TO_SELF_AND_HIGHER, TO_HIGHER, TO_NEIGHBOURS } flow_t;

enum {
    PERSONAL = 1, /* each receiver gets a block of its own */
    UNEVEN = 2,
    SUMS = 4,
};

#define EVEN(buffer) (buffer).base, (buffer).count, MPI_BYTE
#define VARIED(buffer) (buffer).base, (buffer).counts, (buffer).places, MPI_BYTE
#define TYPED(buffer, places) (buffer).base, (buffer).counts, (buffer).places, job->types
#define TERMS(count) send->base, recv->base, count, MPI_DOUBLE, MPI_SUM

// clang-format off
#define COLLECTIVES(X) \
    X(BARRIER, "barrier", NOBODY, 0, Barrier, Ibarrier, comm) \
    X(BCAST, "bcast", FROM_ROOT, 0, Bcast, Ibcast, EVEN(*(bench_rank == ROOT ? send : recv)), ROOT, comm) \
    X(GATHER, "gather", TO_ROOT, 0, Gather, Igather, EVEN(*send), EVEN(*recv), ROOT, comm) \
    X(GATHERV, "gatherv", TO_ROOT, UNEVEN, Gatherv, Igatherv, EVEN(*send), VARIED(*recv), ROOT, comm) \
    X(SCATTER, "scatter", FROM_ROOT, PERSONAL, Scatter, Iscatter, EVEN(*send), EVEN(*recv), ROOT, comm) \
    X(SCATTERV, "scatterv", FROM_ROOT, PERSONAL | UNEVEN, Scatterv, Iscatterv, VARIED(*send), EVEN(*recv), ROOT, comm) \
    X(ALLGATHER, "allgather", TO_ALL, 0, Allgather, Iallgather, EVEN(*send), EVEN(*recv), comm) \
    X(ALLGATHERV, "allgatherv", TO_ALL, UNEVEN, Allgatherv, Iallgatherv, EVEN(*send), VARIED(*recv), comm) \
    X(ALLTOALL, "alltoall", TO_ALL, PERSONAL, Alltoall, Ialltoall, EVEN(*send), EVEN(*recv), comm) \
    X(ALLTOALLV, "alltoallv", TO_ALL, PERSONAL | UNEVEN, Alltoallv, Ialltoallv, VARIED(*send), VARIED(*recv), comm) \
    X(ALLTOALLW, "alltoallw", TO_ALL, PERSONAL | UNEVEN, Alltoallw, Ialltoallw, \
      TYPED(*send, places), TYPED(*recv, places), comm) \
    X(REDUCE, "reduce", TO_ROOT, SUMS, Reduce, Ireduce, TERMS(send->count), ROOT, comm) \
    X(ALLREDUCE, "allreduce", TO_ALL, SUMS, Allreduce, Iallreduce, TERMS(send->count), comm) \
    X(REDUCE_SCATTER_BLOCK, "reduce-scatter block", TO_ALL, SUMS | PERSONAL, \
      Reduce_scatter_block, Ireduce_scatter_block, TERMS(send->count), comm) \
    X(REDUCE_SCATTER, "reduce-scatter", TO_ALL, SUMS | PERSONAL | UNEVEN, \
      Reduce_scatter, Ireduce_scatter, TERMS(send->counts), comm) \
    X(SCAN, "scan", TO_SELF_AND_HIGHER, SUMS, Scan, Iscan, TERMS(send->count), comm) \
    X(EXSCAN, "exscan", TO_HIGHER, SUMS, Exscan, Iexscan, TERMS(send->count), comm) \
    X(NEIGHBOR_ALLGATHER, "neighbour allgather", TO_NEIGHBOURS, 0, \
      Neighbor_allgather, Ineighbor_allgather, EVEN(*send), EVEN(*recv), comm) \
    X(NEIGHBOR_ALLGATHERV, "neighbour allgatherv", TO_NEIGHBOURS, UNEVEN, \
      Neighbor_allgatherv, Ineighbor_allgatherv, EVEN(*send), VARIED(*recv), comm) \
    X(NEIGHBOR_ALLTOALL, "neighbour alltoall", TO_NEIGHBOURS, PERSONAL, \
      Neighbor_alltoall, Ineighbor_alltoall, EVEN(*send), EVEN(*recv), comm) \
    X(NEIGHBOR_ALLTOALLV, "neighbour alltoallv", TO_NEIGHBOURS, PERSONAL | UNEVEN, \
      Neighbor_alltoallv, Ineighbor_alltoallv, VARIED(*send), VARIED(*recv), comm) \
    X(NEIGHBOR_ALLTOALLW, "neighbour alltoallw", TO_NEIGHBOURS, PERSONAL | UNEVEN, \
      Neighbor_alltoallw, Ineighbor_alltoallw, TYPED(*send, wide_places), TYPED(*recv, wide_places), comm)
// clang-format on

#define AS_CONSTANT(constant, ...) constant,
typedef enum { COLLECTIVES(AS_CONSTANT) COLLECTIVE_COUNT } collective_t;

#define AS_ROW(constant, name, flow, traits, ...) {name, flow, traits},
static const struct {
    const char *name;
    flow_t flow;
    unsigned traits;
} collectives[] = {COLLECTIVES(AS_ROW)};

/* ---- Buffers ---- */

typedef struct {
    char *bytes;
    size_t size;
    int key; /* of bench_write; of sums, the number of terms */
} block_t;

/* One side of a call: its arguments, and the blocks that this rank writes or checks. */
typedef struct {
    char *memory;
    char *base;
    int count;
    int counts[MOST_RANKS];
    int places[MOST_RANKS];
    MPI_Aint wide_places[MOST_RANKS];
    int block_count;
    block_t blocks[MOST_RANKS];
} buffer_t;

typedef struct {
    collective_t collective;
    flow_t flow;
    unsigned traits;
    size_t size;
    form_t form;
    MPI_Comm comm;
    MPI_Request request;
    int peer_count;
    int peers[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    buffer_t send;
    buffer_t recv;
} job_t;

static inline bool reaches(flow_t flow, int from, int to)
{
    return flow == TO_ALL || flow == TO_NEIGHBOURS || (flow == FROM_ROOT && from == ROOT) ||
           (flow == TO_ROOT && to == ROOT) || (flow == TO_SELF_AND_HIGHER && from <= to) ||
           (flow == TO_HIGHER && from < to);
}

/* Adds the block that goes between two ranks. On a ring of two, older peers swap the blocks of the two neighbours, so
 * nothing about a block depends on its side. */
static inline void add_block(const job_t *job, buffer_t *buffer, int index, int from, int to)
{
    const bool sums = (job->traits & SUMS) != 0;
    const size_t unit = sums ? sizeof(double) : 1;
    const int key = (sums ? 0 : from * (MOST_RANKS + 1)) + (job->traits & PERSONAL ? to : 0);
    const size_t whole = job->size / unit;
    const size_t count = job->traits & UNEVEN ? whole - whole / 4 * (size_t)(key % 3) : whole;
    const int place = buffer->block_count == 0 ? 0 : buffer->places[index - 1] + (sums ? buffer->count : (int)whole);
    buffer->count = buffer->counts[index] = (int)count;
    buffer->wide_places[index] = buffer->places[index] = place;
    buffer->blocks[buffer->block_count++] = (block_t){buffer->base + (size_t)place * unit, count * unit, key};
}

static inline void allocate_buffer(const job_t *job, buffer_t *buffer, bool is_single)
{
    buffer->memory = bench_allocate((size_t)(is_single ? 1 : job->peer_count) * job->size + ALIGNED);
    buffer->base = buffer->memory + (job->size % ALIGNED == 0 ? 0 : job->traits & SUMS ? sizeof(double) : 1);
    buffer->count = (int)(job->traits & SUMS ? job->size / sizeof(double) : job->size);
}

static inline void choose_peers(job_t *job)
{
    job->peer_count = job->flow == TO_NEIGHBOURS ? SIDES : bench_size;
    for (int i = 0; i < job->peer_count; i++) {
        job->peers[i] = job->flow == TO_NEIGHBOURS ? (bench_rank + bench_size + 2 * i - 1) % bench_size : i;
        job->types[i] = MPI_BYTE;
    }
    if (job->flow == TO_NEIGHBOURS && job->traits & UNEVEN) {
        const int weights[SIDES] = {1, 1};
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, SIDES, job->peers, weights, SIDES, job->peers, weights,
                                       MPI_INFO_NULL, false, &job->comm);
    } else if (job->flow == TO_NEIGHBOURS) {
        MPI_Cart_create(MPI_COMM_WORLD, 1, &bench_size, (int[]){true}, false, &job->comm);
    }
}

static inline void prepare(job_t *job)
{
    BENCH_REQUIRE(bench_size <= MOST_RANKS);
    choose_peers(job);
    const bool sends_one = (job->traits & PERSONAL) == 0;
    const bool gets_one = (job->traits & SUMS) != 0 || job->flow == FROM_ROOT;
    allocate_buffer(job, &job->send, sends_one);
    allocate_buffer(job, &job->recv, gets_one);
    int senders = 0;
    for (int i = 0; i < job->peer_count; i++) {
        const int peer = job->peers[i];
        const bool has_term = (job->traits & SUMS) != 0;
        if ((has_term || reaches(job->flow, bench_rank, peer)) && !(sends_one && job->send.block_count != 0)) {
            add_block(job, &job->send, i, bench_rank, peer);
        }
        const bool gets = reaches(job->flow, peer, bench_rank) && !(job->collective == BCAST && bench_rank == ROOT);
        if (gets && !(gets_one && senders != 0)) {
            add_block(job, &job->recv, i, peer, bench_rank);
        }
        senders += gets;
    }
    if (job->traits & SUMS) {
        job->recv.blocks[0].key = senders;
    }
}

static inline void finish(job_t *job)
{
    if (job->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&job->request);
    }
    if (job->comm != MPI_COMM_WORLD) {
        MPI_Comm_free(&job->comm);
    }
    free(job->send.memory);
    free(job->recv.memory);
}

/* ---- A round ---- */

/* Terms are whole numbers, so that their sums are exact. */
static inline int term_of(const bench_t *bench)
{
    return (int)(bench->round % 1024);
}

/* Renews each cache line. */
static inline void write_terms(const bench_t *bench, double *terms, size_t count)
{
    const double term = term_of(bench) + bench_rank;
    for (size_t i = 0; i < count; i += bench->verifying ? 1 : 8) {
        terms[i] = term;
    }
    if (count != 0) {
        terms[count - 1] = term;
    }
}

/* Whether these are the sums over the first `ranks`. */
static inline bool holds_sums(const bench_t *bench, const double *sums, size_t count, int ranks)
{
    const int sum = term_of(bench) * ranks + ranks * (ranks - 1) / 2;
    bool holds = count == 0 || (sums[0] == sum && sums[count - 1] == sum);
    for (size_t i = 0; bench->verifying && i < count; i++) {
        holds &= sums[i] == sum;
    }
    return holds;
}

static inline void write_blocks(const bench_t *bench, const job_t *job)
{
    for (const block_t *block = job->send.blocks; block < job->send.blocks + job->send.block_count; block++) {
        if (job->traits & SUMS) {
            write_terms(bench, (double *)block->bytes, block->size / sizeof(double));
        } else {
            bench_write(bench, block->bytes, block->size, block->key);
        }
    }
}

static inline void check_blocks(const bench_t *bench, const job_t *job)
{
    for (const block_t *block = job->recv.blocks; block < job->recv.blocks + job->recv.block_count; block++) {
        BENCH_REQUIRE(job->traits & SUMS
                          ? holds_sums(bench, (const double *)block->bytes, block->size / sizeof(double), block->key)
                          : bench_holds(bench, block->bytes, block->size, block->key));
    }
}

/* Where this is false, a peer makes the nonblocking call, as its users would. Two peers give wrong results when these
 * requests are started again. */
static inline bool can_persist(collective_t collective)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(library, &length);
    const bool is_faulty = strstr(library, "Intel(R)") != NULL || strstr(library, "MPICH Version:\t4.0") != NULL;
    return MPI_VERSION >= 4 &&
           !(is_faulty && (collective == GATHER || collective == SCATTER || collective == ALLGATHER));
}

static inline job_t job_of(collective_t collective, size_t size, form_t form)
{
    return (job_t){.collective = collective,
                   .flow = collectives[collective].flow,
                   .traits = collectives[collective].traits,
                   .size = collectives[collective].traits & SUMS ? size - size % sizeof(double) : size,
                   .form = form == PERSISTENT && !can_persist(collective) ? NONBLOCKING : form,
                   .comm = MPI_COMM_WORLD,
                   .request = MPI_REQUEST_NULL};
}

#if MPI_VERSION >= 4
#define INITIALISE(blocking, ...) MPI_##blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &job->request)
#else
#define INITIALISE(...) ((void)0)
#endif

#define AS_CASE(constant, name, flow, traits, blocking, nonblocking, ...) \
    case constant:                                                        \
        if (job->form == BLOCKING) {                                      \
            MPI_##blocking(__VA_ARGS__);                                  \
        } else if (job->form == NONBLOCKING) {                            \
            MPI_##nonblocking(__VA_ARGS__, &job->request);                \
        } else {                                                          \
            INITIALISE(blocking, __VA_ARGS__);                            \
        }                                                                 \
        break;

static inline void call(job_t *job)
{
    const buffer_t *send = &job->send;
    const buffer_t *recv = &job->recv;
    MPI_Comm comm = job->comm;
    switch (job->collective) {
        COLLECTIVES(AS_CASE)
    default:
        break;
    }
}

static inline void run_once(job_t *job)
{
    if (job->request == MPI_REQUEST_NULL) {
        call(job);
    }
    if (job->form == PERSISTENT) {
        MPI_Start(&job->request);
    }
    if (job->form != BLOCKING) {
        MPI_Wait(&job->request, MPI_STATUS_IGNORE);
    }
}

#endif
