/* Every collective gives what a naive model does: in each form and width, in place, with seeded sizes, roots and
 * layouts, on whole, shuffled and partial communicators and on intercommunicators, and with each algorithm.
 * ranks: 1 2 3 5 17 8
 * also: OSPREY_BOARD_AFTER=0 HWLOC_SYNTHETIC="core:8 pu:1"
 * also: FORCE=0 OSPREY_BOARD_AFTER=0
 * also: FORCE=1
 * also: FORCE=2
 * also: FORCE=3
 * also: OSPREY_NODE_RANKS=3 OSPREY_BOARD_AFTER=0
 * also: OSPREY_NODE_RANKS=5 OSPREY_BOARDS=3
 * also: OSPREY_FLAT_RANKS=1 OSPREY_BOARD_AFTER=0 HWLOC_SYNTHETIC="package:2 l3:2 core:2 pu:1"
 */
#include <unistd.h>

#include "test/mpi/coll/trial.h"

typedef void experiment_t(trial_t *trial, shape_t shape);

static void run_trials(experiment_t *experiment, shape_t shape, bool allows_inter)
{
    MPI_Comm comms[4];
    const int cut = check_random_between(1, check_size > 1 ? check_size - 1 : 1);
    const int side = check_rank >= cut;
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_split(MPI_COMM_WORLD, 0, (int)(mix(check_random(), check_rank, 0) % INT16_MAX), &comms[1]);
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &comms[2]);
    int count = 3;
    if (allows_inter && check_size > 1) {
        MPI_Intercomm_create(comms[2], 0, MPI_COMM_WORLD, side == 0 ? cut : 0, 0, &comms[count++]);
    }
    create_layouts();
    for (int i = 0; i < count; i++) {
        for (int repeat = 0; repeat < (check_size > 8 ? TRIALS / 4 : TRIALS / 2); repeat++) {
            trial_t trial = draw_trial(comms[i], i == 3 ? side : 0);
            experiment(&trial, shape);
        }
        MPI_Comm_free(&comms[i]);
    }
    free_layouts();
}

/* Ranks are named so that those of the two groups differ. */
static int local_name(const trial_t *trial, int rank)
{
    return 2 * rank + trial->side;
}

static int peer_name(const trial_t *trial, int rank)
{
    return 2 * rank + (trial->side != trial->is_inter);
}

static buffer_t own_block(trial_t *trial, shape_t shape, bool is_used)
{
    const int words = words_of(trial, shape, local_name(trial, trial->rank), 0);
    return create_buffer(trial, draw_layout(&trial->own), EVEN, is_used, &words);
}

static buffer_t peers_blocks(trial_t *trial, shape_t shape, bool is_used)
{
    int words[MOST_BLOCKS];
    for (int rank = 0; rank < trial->peers; rank++) {
        words[rank] = words_of(trial, shape, peer_name(trial, rank), 0);
    }
    return create_buffer(trial, draw_layout(&trial->own), shape, is_used ? trial->peers : 0, words);
}

/* ---- Moving data ---- */

static void bcast(trial_t *trial, shape_t shape)
{
    trial->words *= trial->words > 8000 ? check_size / 2 + 1 : 1;
    const buffer_t data = own_block(trial, shape, true);
    while (next_round(trial)) {
        if (trial->is_root) {
            fill_block(&data, 0, key_of(trial, 0, 0));
        } else if (trial->is_leaf) {
            expect_block(&data, 0, key_of(trial, 0, 0));
        }
        CALL(trial, Bcast, Ibcast, data.memory, data.count, data.type, trial->root);
        check_buffer(trial, &data, "only");
    }
    free(data.memory);
}

static void prepare_gather(const trial_t *trial, const buffer_t *mine, const buffer_t *all, bool in_place)
{
    if (mine->blocks != 0) {
        fill_block(mine, 0, key_of(trial, local_name(trial, trial->rank), 0));
    }
    for (int rank = 0; rank < all->blocks; rank++) {
        (in_place && rank == trial->rank ? fill_block : expect_block)(all, rank,
                                                                      key_of(trial, peer_name(trial, rank), 0));
    }
}

static void gather(trial_t *trial, shape_t shape)
{
    const bool in_place = trial->in_place && trial->is_root;
    const buffer_t mine = own_block(trial, shape, trial->is_leaf && !in_place);
    const buffer_t all = peers_blocks(trial, shape, trial->is_root);
    const void *from = in_place ? MPI_IN_PLACE : mine.memory;
    while (next_round(trial)) {
        prepare_gather(trial, &mine, &all, in_place);
        if (shape == EVEN) {
            CALL(trial, Gather, Igather, from, mine.count, mine.type, all.memory, all.count, all.type, trial->root);
        } else {
            CALL(trial, Gatherv, Igatherv, from, mine.count, mine.type, all.memory, ARRAY(all.counts),
                 ARRAY(all.displacements), all.type, trial->root);
        }
        check_buffers(trial, &mine, &all);
    }
    free(mine.memory);
    free(all.memory);
}

static void allgather(trial_t *trial, shape_t shape)
{
    const buffer_t mine = own_block(trial, shape, !trial->in_place);
    const buffer_t all = peers_blocks(trial, shape, true);
    const void *from = trial->in_place ? MPI_IN_PLACE : mine.memory;
    while (next_round(trial)) {
        prepare_gather(trial, &mine, &all, trial->in_place);
        if (shape == EVEN) {
            CALL(trial, Allgather, Iallgather, from, mine.count, mine.type, all.memory, all.count, all.type);
        } else {
            CALL(trial, Allgatherv, Iallgatherv, from, mine.count, mine.type, all.memory, ARRAY(all.counts),
                 ARRAY(all.displacements), all.type);
        }
        check_buffers(trial, &mine, &all);
    }
    free(mine.memory);
    free(all.memory);
}

static void scatter(trial_t *trial, shape_t shape)
{
    const bool in_place = trial->in_place && trial->is_root;
    const buffer_t all = peers_blocks(trial, shape, trial->is_root);
    const buffer_t mine = own_block(trial, shape, trial->is_leaf && !in_place);
    void *to = in_place ? MPI_IN_PLACE : mine.memory;
    while (next_round(trial)) {
        for (int rank = 0; rank < all.blocks; rank++) {
            fill_block(&all, rank, key_of(trial, peer_name(trial, rank), 0));
        }
        if (mine.blocks != 0) {
            expect_block(&mine, 0, key_of(trial, local_name(trial, trial->rank), 0));
        }
        if (shape == EVEN) {
            CALL(trial, Scatter, Iscatter, all.memory, all.count, all.type, to, mine.count, mine.type, trial->root);
        } else {
            CALL(trial, Scatterv, Iscatterv, all.memory, ARRAY(all.counts), ARRAY(all.displacements), all.type, to,
                 mine.count, mine.type, trial->root);
        }
        check_buffers(trial, &all, &mine);
    }
    free(mine.memory);
    free(all.memory);
}

static void alltoall(trial_t *trial, shape_t shape)
{
    const int self = local_name(trial, trial->rank);
    int sent[MOST_BLOCKS];
    int received[MOST_BLOCKS];
    for (int rank = 0; rank < trial->peers; rank++) {
        const int peer = peer_name(trial, rank);
        sent[rank] = words_of(trial, shape, self, peer);
        /* In place, two ranks swap blocks of one size. */
        received[rank] = trial->in_place && self < peer ? sent[rank] : words_of(trial, shape, peer, self);
    }
    const buffer_t send = create_buffer(trial, draw_layout(&trial->own), shape, trial->peers, sent);
    const buffer_t recv = create_buffer(trial, draw_layout(&trial->own), shape, trial->peers, received);
    const void *from = trial->in_place ? MPI_IN_PLACE : send.memory;
    while (next_round(trial)) {
        for (int rank = 0; rank < trial->peers; rank++) {
            fill_block(trial->in_place ? &recv : &send, rank, key_of(trial, self, peer_name(trial, rank)));
            expect_block(&recv, rank, key_of(trial, peer_name(trial, rank), self));
        }
        if (shape == EVEN) {
            CALL(trial, Alltoall, Ialltoall, from, send.count, send.type, recv.memory, recv.count, recv.type);
        } else if (shape == UNEVEN) {
            CALL(trial, Alltoallv, Ialltoallv, from, ARRAY(send.counts), ARRAY(send.displacements), send.type,
                 recv.memory, ARRAY(recv.counts), ARRAY(recv.displacements), recv.type);
        } else {
            CALL(trial, Alltoallw, Ialltoallw, from, ARRAY(send.counts), ARRAY(send.displacements), send.types,
                 recv.memory, ARRAY(recv.counts), ARRAY(recv.displacements), recv.types);
        }
        check_buffers(trial, &send, &recv);
    }
    free(send.memory);
    free(recv.memory);
}

/* The root comes late, and leaves a file in the directory that all ranks share. */
static void barrier(trial_t *trial, shape_t shape)
{
    (void)shape;
    while (next_round(trial)) {
        char name[64];
        snprintf(name, sizeof name, "%08x-%d", key_of(trial, 0, 0), trial->is_inter ? 0 : trial->size);
        if (trial->is_root) {
            usleep(300);
            FILE *file = fopen(name, "w");
            CHECK(file != NULL && fclose(file) == 0);
        }
        CALL_FORM(trial, MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init, trial->comm);
        CHECK(!trial->is_leaf || access(name, F_OK) == 0);
    }
}

/* ---- Reductions ---- */

static uint32_t add(uint32_t left, uint32_t right)
{
    return left + right;
}

/* A word is the map x -> high * x + low on 16 bits. Composing maps is associative, but does not commute. */
static uint32_t compose(uint32_t left, uint32_t right)
{
    const uint32_t factor = (left >> 16) | 1;
    return (factor * ((right >> 16) | 1)) << 16 | ((factor * right + left) & 0xffff);
}

typedef uint32_t formula_t(uint32_t left, uint32_t right);

static void apply(formula_t *formula, const uint32_t *in, uint32_t *inout, int count, MPI_Datatype type)
{
    size_t i = 0;
    while (layouts[i].type != type) {
        CHECK(++i < CHECK_COUNT_OF(layouts));
    }
    for (int word = 0; word < count * layouts[i].words; word++) {
        inout[word * layouts[i].stride] = formula(in[word * layouts[i].stride], inout[word * layouts[i].stride]);
    }
}

static void apply_add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    apply(add, in, inout, *count, *type);
}

static void apply_compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    apply(compose, in, inout, *count, *type);
}

typedef struct {
    MPI_Op op;
    formula_t *formula;
    layout_t layout;
    buffer_t send;
    buffer_t recv;
    const void *from;
} reduction_t;

static reduction_t create_reduction(trial_t *trial, int sent, int received, bool in_place)
{
    check_stream_t common = {trial->salt};
    const int choice = check_stream_between(&common, 0, 3);
    reduction_t reduction = {MPI_SUM, choice == 0 ? compose : add, .layout = draw_layout(&common)};
    if (choice <= 1) {
        MPI_Op_create(choice == 0 ? apply_compose : apply_add, choice != 0, &reduction.op);
    }
    reduction.send = create_buffer(trial, reduction.layout, EVEN, 1, &sent);
    reduction.recv = create_buffer(trial, reduction.layout, EVEN, 1, in_place ? &sent : &received);
    reduction.from = in_place ? MPI_IN_PLACE : reduction.send.memory;
    return reduction;
}

/* Fills this rank's operand, and expects `words` from word `first` on of the reduction of the first `ranks` peers. */
static void prepare_reduction(const trial_t *trial, const reduction_t *reduction, int ranks, int first, int words)
{
    fill_block(reduction->from == MPI_IN_PLACE ? &reduction->recv : &reduction->send, 0,
               key_of(trial, local_name(trial, trial->rank), 0));
    for (int rank = 0; rank < ranks; rank++) {
        const uint32_t key = key_of(trial, peer_name(trial, rank), 0);
        for (int i = 0; i < words; i++) {
            uint32_t *word = expected_word(&reduction->recv, 0, i);
            *word = rank == 0 ? word_of(key, first + i) : reduction->formula(*word, word_of(key, first + i));
        }
    }
}

static void free_reduction(reduction_t *reduction)
{
    if (reduction->op != MPI_SUM) {
        MPI_Op_free(&reduction->op);
    }
    free(reduction->send.memory);
    free(reduction->recv.memory);
}

static int vector_words(const trial_t *trial)
{
    return trial->words > 8000 ? 2 * (trial->words * check_size / 6) : trial->words;
}

static void reduce(trial_t *trial, shape_t shape)
{
    (void)shape;
    const int words = vector_words(trial);
    reduction_t it = create_reduction(trial, words, words, trial->in_place && trial->is_root);
    while (next_round(trial)) {
        prepare_reduction(trial, &it, trial->is_root ? trial->peers : 0, 0, words);
        CALL(trial, Reduce, Ireduce, it.from, it.recv.memory, it.send.count, it.send.type, it.op, trial->root);
        check_buffers(trial, &it.send, &it.recv);
    }
    free_reduction(&it);
}

static void allreduce(trial_t *trial, shape_t shape)
{
    (void)shape;
    const int words = vector_words(trial);
    reduction_t it = create_reduction(trial, words, words, trial->in_place);
    while (next_round(trial)) {
        prepare_reduction(trial, &it, trial->peers, 0, words);
        CALL(trial, Allreduce, Iallreduce, it.from, it.recv.memory, it.send.count, it.send.type, it.op);
        check_buffers(trial, &it.send, &it.recv);
    }
    free_reduction(&it);
}

static void scan(trial_t *trial, bool is_inclusive)
{
    const int words = vector_words(trial);
    reduction_t it = create_reduction(trial, words, words, trial->in_place);
    while (next_round(trial)) {
        prepare_reduction(trial, &it, trial->rank + is_inclusive, 0, words);
        if (is_inclusive) {
            CALL(trial, Scan, Iscan, it.from, it.recv.memory, it.send.count, it.send.type, it.op);
        } else {
            CALL(trial, Exscan, Iexscan, it.from, it.recv.memory, it.send.count, it.send.type, it.op);
        }
        check_buffers(trial, &it.send, &it.recv);
    }
    free_reduction(&it);
}

static void inclusive_scan(trial_t *trial, shape_t shape)
{
    (void)shape;
    scan(trial, true);
}

static void exclusive_scan(trial_t *trial, shape_t shape)
{
    (void)shape;
    scan(trial, false);
}

static void reduce_scatter(trial_t *trial, shape_t shape)
{
    /* The two groups of an intercommunicator divide up vectors of one length. */
    const int share = trial->is_inter ? 2 * (trial->words / 2 / check_size) * trial->peers : trial->words;
    const int total = share * trial->size;
    int words[MOST_BLOCKS] = {0};
    int first = 0;
    for (int rank = 0, left = total; rank < trial->size; left -= words[rank++]) {
        const int drawn = shape == EVEN ? share : 2 * words_of(trial, shape, local_name(trial, rank), 0);
        words[rank] = rank == trial->size - 1 || drawn > left ? left : drawn;
        first += rank < trial->rank ? words[rank] : 0;
    }
    reduction_t it = create_reduction(trial, total, words[trial->rank], trial->in_place);
    counts_t counts = {0};
    for (int rank = 0; rank < trial->size; rank++) {
        counts.wide[rank] = counts.narrow[rank] = words[rank] / it.layout.words;
    }
    while (next_round(trial)) {
        prepare_reduction(trial, &it, trial->peers, first, words[trial->rank]);
        if (shape == EVEN) {
            CALL(trial, Reduce_scatter_block, Ireduce_scatter_block, it.from, it.recv.memory, counts.narrow[0],
                 it.send.type, it.op);
        } else {
            CALL(trial, Reduce_scatter, Ireduce_scatter, it.from, it.recv.memory, ARRAY(counts), it.send.type, it.op);
        }
        check_buffers(trial, &it.send, &it.recv);
    }
    free_reduction(&it);
}

#define MATCHES_MODEL(name, experiment, shape, allows_inter) \
    TEST(name##_matches_the_model)                           \
    {                                                        \
        run_trials(experiment, shape, allows_inter);         \
    }

MATCHES_MODEL(barrier, barrier, EVEN, true)
MATCHES_MODEL(bcast, bcast, EVEN, true)
MATCHES_MODEL(gather, gather, EVEN, true)
MATCHES_MODEL(gatherv, gather, UNEVEN, true)
MATCHES_MODEL(scatter, scatter, EVEN, true)
MATCHES_MODEL(scatterv, scatter, UNEVEN, true)
MATCHES_MODEL(allgather, allgather, EVEN, true)
MATCHES_MODEL(allgatherv, allgather, UNEVEN, true)
MATCHES_MODEL(alltoall, alltoall, EVEN, true)
MATCHES_MODEL(alltoallv, alltoall, UNEVEN, true)
MATCHES_MODEL(alltoallw, alltoall, TYPED, true)
MATCHES_MODEL(reduce, reduce, EVEN, true)
MATCHES_MODEL(allreduce, allreduce, EVEN, true)
MATCHES_MODEL(reduce_scatter_block, reduce_scatter, EVEN, true)
MATCHES_MODEL(reduce_scatter, reduce_scatter, UNEVEN, true)
MATCHES_MODEL(scan, inclusive_scan, EVEN, false)
MATCHES_MODEL(exscan, exclusive_scan, EVEN, false)

static void force_algorithms(int choice)
{
    static const char *const tunables[][5] = {
        {"OSPREY_BARRIER_ALGORITHM", "board", "dissemination", "auto", "auto"},
        {"OSPREY_BCAST_ALGORITHM", "board", "tree", "scatter_ring", "star"},
        {"OSPREY_GATHER_ALGORITHM", "board", "tree", "direct", "auto"},
        {"OSPREY_SCATTER_ALGORITHM", "board", "tree", "direct", "auto"},
        {"OSPREY_ALLGATHER_ALGORITHM", "board", "bruck", "ring", "star"},
        {"OSPREY_ALLTOALL_ALGORITHM", "board", "bruck", "direct", "auto"},
        {"OSPREY_REDUCE_ALGORITHM", "board", "tree", "slices", "star"},
        {"OSPREY_ALLREDUCE_ALGORITHM", "board", "doubling", "slices", "star"},
        {"OSPREY_REDUCE_SCATTER_ALGORITHM", "board", "tree", "direct", "auto"},
        {"OSPREY_SCAN_ALGORITHM", "board", "doubling", "auto", "auto"},
    };
    for (size_t i = 0; i < CHECK_COUNT_OF(tunables); i++) {
        setenv(tunables[i][0], tunables[i][1 + choice], true);
    }
}

int main(void)
{
    const char *choice = getenv("FORCE");
    if (choice != NULL) {
        force_algorithms(choice[0] - '0');
    }
    return check_main();
}
