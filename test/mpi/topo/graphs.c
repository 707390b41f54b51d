/* Graphs keep every edge, with its weight and in an order that both of its ends agree on.
 * ranks: 1 5
 */
#include "test/check.h"

enum { MOST_EDGES = 48, ROUNDS = 20, STAR_EDGES = 2 * CHECK_MAX_RANKS };

/* Edges may repeat and may be loops. They are listed by the rank that gives them; the weight is the place. */
typedef struct {
    int count;
    int from[MOST_EDGES];
    int to[MOST_EDGES];
    int giver[MOST_EDGES];
} edges_t;

typedef struct {
    int count;
    int ranks[MOST_EDGES];
    int weights[MOST_EDGES];
} list_t;

static edges_t draw_edges(void)
{
    edges_t edges = {.count = check_random_between(0, MOST_EDGES)};
    for (int i = 0, giver = 0; i < edges.count; i++) {
        giver += giver + 1 < check_size && check_random() % 8 == 0;
        edges.giver[i] = giver;
        edges.from[i] = check_random_between(0, check_size - 1);
        edges.to[i] = check_random_between(0, check_size - 1);
    }
    return edges;
}

/* The `other` ends of the edges whose `own` end is this rank. */
static list_t list_edges(int count, const int *own, const int *other)
{
    list_t list = {0};
    for (int i = 0; i < count; i++) {
        if (own[i] == check_rank) {
            list.ranks[list.count] = other[i];
            list.weights[list.count++] = i;
        }
    }
    return list;
}

static void check_and_free(MPI_Comm comm, const edges_t *edges, bool has_weights)
{
    const list_t in = list_edges(edges->count, edges->to, edges->from);
    const list_t out = list_edges(edges->count, edges->from, edges->to);
    list_t got_in = {0};
    list_t got_out = {0};
    int kind = 0;
    int weighted = -1;
    MPI_Topo_test(comm, &kind);
    MPI_Dist_graph_neighbors_count(comm, &got_in.count, &got_out.count, &weighted);
    CHECK_EQUAL(kind, MPI_DIST_GRAPH);
    CHECK_EQUAL(weighted, has_weights);
    MPI_Dist_graph_neighbors(comm, MOST_EDGES, got_in.ranks, got_in.weights, MOST_EDGES, got_out.ranks,
                             got_out.weights);
    const size_t compared = has_weights ? sizeof in : offsetof(list_t, weights);
    CHECK_BYTES(&got_in, &in, compared);
    CHECK_BYTES(&got_out, &out, compared);

    int heard[MOST_EDGES] = {0};
    MPI_Neighbor_alltoall(out.weights, 1, MPI_INT, heard, 1, MPI_INT, comm);
    CHECK_BYTES(heard, in.weights, sizeof heard);

    int few[2] = {-1, -1};
    MPI_Dist_graph_neighbors(comm, 1, few, MPI_UNWEIGHTED, 0, NULL, MPI_UNWEIGHTED);
    CHECK_EQUAL(few[0], in.count > 0 ? in.ranks[0] : -1);
    CHECK_EQUAL(few[1], -1);
    MPI_Comm_free(&comm);
}

static const int *weights_of(const list_t *list, bool has_weights)
{
    return !has_weights ? MPI_UNWEIGHTED : list->count > 0 ? list->weights : MPI_WEIGHTS_EMPTY;
}

TEST(ranks_give_their_own_edges)
{
    for (int round = 0; round < ROUNDS; round++) {
        const edges_t edges = draw_edges();
        const list_t in = list_edges(edges.count, edges.to, edges.from);
        const list_t out = list_edges(edges.count, edges.from, edges.to);
        MPI_Comm comm;
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in.count, in.ranks, weights_of(&in, round % 2), out.count,
                                       out.ranks, weights_of(&out, round % 2), MPI_INFO_NULL, 1, &comm);
        check_and_free(comm, &edges, round % 2);
    }
}

TEST(ranks_give_any_edges)
{
    for (int round = 0; round < ROUNDS; round++) {
        const edges_t edges = draw_edges();
        const list_t from = list_edges(edges.count, edges.giver, edges.from);
        const list_t to = list_edges(edges.count, edges.giver, edges.to);
        int sources[MOST_EDGES] = {0};
        int degrees[MOST_EDGES] = {0};
        int count = 0;
        for (int i = 0; i < from.count; i++) {
            if (count == 0 || sources[count - 1] != from.ranks[i]) {
                sources[count++] = from.ranks[i];
            }
            degrees[count - 1]++;
        }
        MPI_Comm comm;
        MPI_Dist_graph_create(MPI_COMM_WORLD, count, sources, degrees, to.ranks, weights_of(&to, round % 2),
                              MPI_INFO_NULL, 0, &comm);
        check_and_free(comm, &edges, round % 2);
    }
}

TEST(an_adjacent_neighbour_may_be_the_null_process)
{
    const int nobody = MPI_PROC_NULL;
    int heard = 7;
    MPI_Comm comm;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &nobody, MPI_UNWEIGHTED, 1, &nobody, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &comm);
    MPI_Neighbor_allgather(&check_rank, 1, MPI_INT, &heard, 1, MPI_INT, comm);
    CHECK_EQUAL(heard, 7);
    MPI_Comm_free(&comm);
}

/* Node 0 is joined to every node, itself included. */
static void check_star(MPI_Comm comm, int nodes, const int *ends, const int *edges)
{
    int got[2][STAR_EDGES] = {{0}};
    int node_count = 0;
    int edge_count = 0;
    MPI_Graphdims_get(comm, &node_count, &edge_count);
    CHECK_EQUAL(node_count, nodes);
    CHECK_EQUAL(edge_count, 2 * nodes - 1);
    MPI_Graph_get(comm, STAR_EDGES, STAR_EDGES, got[0], got[1]);
    CHECK_BYTES(got[0], ends, sizeof got[0]);
    CHECK_BYTES(got[1], edges, sizeof got[1]);
    for (int node = 0; node < nodes; node++) {
        int degree = 0;
        MPI_Graph_neighbors_count(comm, node, &degree);
        CHECK_EQUAL(degree, node == 0 ? nodes : 1);
        MPI_Graph_neighbors(comm, node, degree, got[0]);
        CHECK_BYTES(got[0], edges, (size_t)degree * sizeof(int));
    }
    MPI_Neighbor_allgather(&check_rank, 1, MPI_INT, got[0], 1, MPI_INT, comm);
    CHECK_BYTES(got[0], edges, (size_t)(check_rank == 0 ? nodes : 1) * sizeof(int));
}

TEST(every_rank_knows_a_whole_graph)
{
    for (int nodes = 0; nodes <= check_size; nodes++) {
        int ends[STAR_EDGES] = {0};
        int edges[STAR_EDGES] = {0};
        for (int node = 0; node < nodes; node++) {
            ends[node] = nodes + node;
            edges[node] = node;
        }
        MPI_Comm comm;
        int mapped = -1;
        MPI_Graph_map(MPI_COMM_WORLD, nodes, ends, edges, &mapped);
        MPI_Graph_create(MPI_COMM_WORLD, nodes, ends, edges, 1, &comm);
        CHECK_EQUAL(mapped, check_rank < nodes ? check_rank : MPI_UNDEFINED);
        CHECK_EQUAL(comm != MPI_COMM_NULL, check_rank < nodes);
        if (comm != MPI_COMM_NULL) {
            check_star(comm, nodes, ends, edges);
            MPI_Comm_free(&comm);
        }
    }
}

TEST(bad_graphs_are_refused)
{
    const int zero = 0;
    const int one = 1;
    const int negative = -1;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm self = MPI_COMM_SELF;
    CHECK_ERROR(MPI_Graph_create(self, 2, (int[]){0, 0}, NULL, 0, &comm), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Graph_create(self, 1, &negative, NULL, 0, &comm), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Graph_create(self, 1, &one, &one, 0, &comm), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Dist_graph_create(self, 1, &zero, &one, &one, &one, MPI_INFO_NULL, 0, &comm), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Dist_graph_create(self, 1, &zero, &one, &zero, &negative, MPI_INFO_NULL, 0, &comm), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Dist_graph_create(self, 1, &zero, &one, &zero, MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &comm),
                MPI_ERR_ARG);
    CHECK_ERROR(MPI_Dist_graph_create_adjacent(self, 1, &zero, &one, 1, &zero, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm),
                MPI_ERR_ARG);
    CHECK_EQUAL(comm, MPI_COMM_NULL);
}

int main(void)
{
    return check_main();
}
