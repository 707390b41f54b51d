#include "ompi/coll/team.h"

#include <stdlib.h>

#include "ompi/coll/algorithms.h"
#include "ompi/comm/neighbors.h"
#include "ompi/transport/node.h"
#include "opal/topo/topo.h"

/* The levels at which a team may be split, widest first. */
enum { LEVEL_NODE, LEVEL_PACKAGE, LEVEL_NUMA, LEVEL_CACHE, LEVELS };

/* A rank is in the whole team, in a group at each level, and among the leaders at each. */
enum { MOST_TEAMS = 1 + 2 * LEVELS };

/* What each rank tells the others. */
typedef struct {
    uint64_t job;
    int32_t places[LEVELS];
    int32_t crowded;
    int32_t padding;
} profile_t;

typedef struct {
    ompi_team_t *team;
    opal_block_t block; /* of size 0 if the team's rank 0 has none to offer */
    ompi_board_t *board;
} offer_t;

typedef struct {
    ompi_team_t *whole;
    profile_t *profiles;
    offer_t offers[MOST_TEAMS];
    int offer_count;
    bool for_request;
    int32_t agreed;
    void (*then)(ompi_run_t *run, void *argument);
    void *argument;
} arrangement_t;

static bool is_large(int size)
{
    return size > opal_tunables.flat_ranks;
}

static bool is_within_node(const ompi_comm_t *comm)
{
    for (int rank = 0; rank < comm->size; rank++) {
        if (ompi_comm_peer(comm, rank)->local_rank < 0) {
            return false;
        }
    }
    return opal_tunables.node_ranks == 0;
}

ompi_team_t ompi_team_of(const ompi_comm_t *comm)
{
    const bool takes_turns = ompi_shm_is_crowded() && !comm->is_inter && is_within_node(comm);
    return (ompi_team_t){.comm = comm,
                         .rank = comm->rank,
                         .size = comm->remote_size,
                         .shares_memory = takes_turns,
                         .crowded = takes_turns};
}

bool ompi_team_may_split(const ompi_comm_t *comm)
{
    return is_large(comm->size) || !is_within_node(comm);
}

static profile_t own_profile(const ompi_team_t *team)
{
    const ompi_proc_t *self = ompi_procs.self;
    profile_t profile = {.job = self->job, .places = {self->node}, .crowded = ompi_progress_state.yields};
    if (opal_tunables.node_ranks != 0) {
        /* Such a node is named by its first rank, which no other node holds. */
        const int first = self->rank - self->rank % (int)opal_tunables.node_ranks;
        const ompi_proc_t *namesake = ompi_procs.table[first];
        profile.places[LEVEL_NODE] = namesake->node == self->node ? first : self->rank;
    }
    if (is_large(team->size)) {
        int place[OPAL_TOPO_LEVELS];
        opal_topo_place(place);
        profile.places[LEVEL_PACKAGE] = place[OPAL_TOPO_PACKAGE];
        profile.places[LEVEL_NUMA] = place[OPAL_TOPO_NUMA];
        profile.places[LEVEL_CACHE] = place[OPAL_TOPO_L3];
    }
    return profile;
}

/* ---- Splitting ---- */

typedef struct {
    uint64_t job;
    int place;
    int rank;
} entry_t;

static int compare_places(const entry_t *a, const entry_t *b)
{
    return a->job != b->job ? (a->job > b->job) - (a->job < b->job) : (a->place > b->place) - (a->place < b->place);
}

static int compare_entries(const void *left, const void *right)
{
    const int order = compare_places(left, right);
    return order != 0 ? order : ((const entry_t *)left)->rank - ((const entry_t *)right)->rank;
}

/* Seats the members by their places at `level`, numbering groups in the order of their leaders. Returns how many. */
static int seat(const ompi_team_t *team, const profile_t *profiles, int level, entry_t *entries, ompi_seat_t *seats)
{
    for (int rank = 0; rank < team->size; rank++) {
        const profile_t *profile = &profiles[ompi_team_member(team, rank)];
        entries[rank] = (entry_t){profile->job, profile->places[level], rank};
    }
    qsort(entries, (size_t)team->size, sizeof *entries, compare_entries);
    for (int i = 0, first = 0; i < team->size; i++) {
        first = compare_places(&entries[first], &entries[i]) == 0 ? first : i;
        seats[entries[i].rank] = (ompi_seat_t){.group = entries[first].rank, .rank = i - first};
    }
    /* So far a group is named by its leader, who comes before the other members. */
    int count = 0;
    for (int rank = 0; rank < team->size; rank++) {
        seats[rank].group = seats[rank].rank == 0 ? count++ : seats[seats[rank].group].group;
    }
    return count;
}

/* The leaders of `team`, or else this rank's group. */
static ompi_team_t *create_part(const ompi_team_t *team, bool of_leaders)
{
    const ompi_seat_t own = team->seats[team->rank];
    int size = 0;
    for (int rank = 0; rank < team->size; rank++) {
        size += of_leaders ? team->seats[rank].rank == 0 : team->seats[rank].group == own.group;
    }
    ompi_team_t *part = malloc(sizeof *part + (size_t)size * sizeof *part->members);
    if (part == NULL) {
        return NULL;
    }
    *part = (ompi_team_t){
        .comm = team->comm, .rank = of_leaders ? own.group : own.rank, .size = size, .members = (int *)(part + 1)};
    for (int rank = 0; rank < team->size; rank++) {
        const ompi_seat_t other = team->seats[rank];
        if (of_leaders ? other.rank == 0 : other.group == own.group) {
            part->members[of_leaders ? other.group : other.rank] = ompi_team_member(team, rank);
        }
    }
    return part;
}

static void describe(ompi_team_t *team, const profile_t *profiles)
{
    const profile_t *first = &profiles[ompi_team_member(team, 0)];
    team->shares_memory = true;
    for (int rank = 0; rank < team->size; rank++) {
        const profile_t *profile = &profiles[ompi_team_member(team, rank)];
        team->shares_memory &= profile->job == first->job && profile->places[LEVEL_NODE] == first->places[LEVEL_NODE];
        team->crowded |= profile->crowded != 0;
    }
}

/* Splits a team at the widest level at which its members differ, and its group likewise. False if memory ran out. */
static bool split(ompi_team_t *team, const profile_t *profiles, entry_t *entries)
{
    describe(team, profiles);
    if (team->shares_memory && !is_large(team->size)) {
        return true;
    }
    team->seats = calloc((size_t)team->size, sizeof *team->seats);
    if (team->seats == NULL) {
        return false;
    }
    team->group_count = 1;
    for (int level = 0; level < LEVELS && team->group_count == 1; level++) {
        team->group_count = seat(team, profiles, level, entries, team->seats);
    }
    if (team->group_count == 1 || team->group_count == team->size) {
        return true;
    }
    team->consecutive = true;
    for (int rank = 1; rank < team->size; rank++) {
        team->consecutive &= team->seats[rank].group >= team->seats[rank - 1].group;
    }
    if (team->seats[team->rank].rank == 0) {
        team->leaders = create_part(team, true);
        if (team->leaders == NULL) {
            return false;
        }
        describe(team->leaders, profiles);
    }
    team->group = create_part(team, false);
    return team->group != NULL && split(team->group, profiles, entries);
}

void ompi_team_clear(ompi_team_t *team)
{
    ompi_team_t *parts[] = {team->group, team->leaders};
    for (size_t i = 0; i < OPAL_COUNT_OF(parts); i++) {
        if (parts[i] != NULL) {
            ompi_team_clear(parts[i]);
            free(parts[i]);
        }
    }
    ompi_board_leave(team->board);
    free(team->seats);
    free(team->edges);
}

/* ---- Boards: rank 0 of each team offers one, the others join it, and all keep theirs only if everybody could ---- */

static void join_boards(ompi_run_t *run, void *argument)
{
    (void)run;
    arrangement_t *arrangement = argument;
    arrangement->agreed = true;
    for (offer_t *offer = arrangement->offers; offer < arrangement->offers + arrangement->offer_count; offer++) {
        if (offer->team->rank != 0 && offer->block.size != 0) {
            offer->board = ompi_board_join(offer->team, offer->block, arrangement->for_request);
        }
        arrangement->agreed &= offer->board != NULL;
    }
}

static void adopt_boards(ompi_run_t *run, void *argument)
{
    const arrangement_t *arrangement = argument;
    for (int i = 0; i < arrangement->offer_count; i++) {
        const offer_t *offer = &arrangement->offers[i];
        if (arrangement->agreed) {
            offer->team->board = offer->board;
            opal_tunables.boards_made++;
        } else {
            ompi_board_leave(offer->board);
        }
    }
    arrangement->whole->refused = !arrangement->agreed;
    arrangement->then(run, arrangement->argument);
}

static void offer_board(ompi_run_t *run, arrangement_t *arrangement, ompi_team_t *team)
{
    if (team == NULL || !team->shares_memory || team->size == 1) {
        return;
    }
    offer_t *offer = &arrangement->offers[arrangement->offer_count++];
    *offer = (offer_t){.team = team};
    if (team->rank == 0) {
        offer->board = ompi_board_create(team, arrangement->for_request, &offer->block);
    }
    const ompi_data_t block = ompi_data_of_bytes(&offer->block, sizeof offer->block);
    ompi_team_bcast(run, team, &block, 0);
}

static void offer_boards(ompi_run_t *run, arrangement_t *arrangement)
{
    ompi_team_t *whole = arrangement->whole;
    for (ompi_team_t *team = whole; team != NULL; team = team->group) {
        offer_board(run, arrangement, team);
        offer_board(run, arrangement, team->leaders);
    }
    ompi_run_then(run, join_boards, arrangement);
    const ompi_data_t vote = ompi_data_of(&arrangement->agreed, 1, ompi_datatype_predefined(MPI_INT32_T));
    ompi_reduction_t all = ompi_reduction_of(ompi_op_predefined(MPI_MIN), &vote);
    ompi_team_allreduce(run, whole, &all, vote.base, vote.base);
    ompi_run_then(run, adopt_boards, arrangement);
}

/* False if memory ran out. */
static bool learn_edges(ompi_run_t *run, ompi_team_t *team)
{
    const ompi_neighbors_t *graph = ompi_comm_neighbors(team->comm);
    if (graph == NULL || graph->kind == MPI_CART || !team->shares_memory) {
        return true;
    }
    int *places = ompi_run_scratch(run, graph->destination_count * (int64_t)sizeof *places);
    team->edges = calloc((size_t)graph->source_count + 1, sizeof *team->edges);
    if (places == NULL || team->edges == NULL) {
        return false;
    }
    for (int i = 0; i < graph->destination_count; i++) {
        places[i] = i;
    }
    const ompi_blocks_t send = {.first = ompi_data_of_bytes(places, sizeof *places)};
    const ompi_blocks_t recv = {.first = ompi_data_of_bytes(team->edges, sizeof *team->edges)};
    ompi_team_exchange_with_neighbors(run, team, &send, &recv, true);
    return true;
}

static void split_and_offer(ompi_run_t *run, void *argument)
{
    arrangement_t *arrangement = argument;
    ompi_team_t *whole = arrangement->whole;
    entry_t *entries = ompi_run_scratch(run, whole->size * (int64_t)sizeof *entries);
    if (entries != NULL && split(whole, arrangement->profiles, entries) && learn_edges(run, whole)) {
        offer_boards(run, arrangement);
    } else {
        ompi_team_clear(whole);
        *whole = ompi_team_of(whole->comm);
        ompi_run_abandon(run);
    }
}

void ompi_team_arrange(ompi_run_t *run, ompi_team_t *team, bool for_request,
                       void (*then)(ompi_run_t *run, void *argument), void *argument)
{
    arrangement_t *arrangement = ompi_run_scratch(run, sizeof *arrangement);
    profile_t *profiles = ompi_run_scratch(run, team->size * (int64_t)sizeof *profiles);
    if (arrangement == NULL || profiles == NULL) {
        return;
    }
    *arrangement = (arrangement_t){
        .whole = team, .profiles = profiles, .for_request = for_request, .then = then, .argument = argument};
    if (team->refused) {
        /* Earlier calls may still be using the parts, which would come out the same anyway. */
        offer_boards(run, arrangement);
        return;
    }
    profiles[team->rank] = own_profile(team);
    const ompi_blocks_t all = {.first = ompi_data_of_bytes(profiles, sizeof *profiles)};
    const ompi_data_t mine = ompi_blocks_at(&all, team->rank);
    ompi_team_allgather(run, team, &mine, &all);
    ompi_run_then(run, split_and_offer, arrangement);
}
