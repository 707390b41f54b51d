/* Allgathers, of even and uneven blocks. */
#include "ompi/coll/call.h"
#include "ompi/coll/collectives.h"

enum {
    /* From this average size of a block on, Bruck's extra copy costs more than the ring's extra steps. */
    RING_BLOCK = 8 << 10,
    /* What one of a pair sends beyond the other's goes one way, which messages do faster. */
    MOST_EXCESS = 32 << 10,
};

static void on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine, const ompi_blocks_t *all,
                     ompi_sizes_t sizes)
{
    const int64_t piece = ompi_piece_length(sizes.largest, ompi_team_piece(team), 1);
    const ompi_data_t own = ompi_blocks_at(all, team->rank);
    ompi_run_will_fill(run, sizes.total);
    for (int64_t at = 0; at < sizes.largest; at += piece) {
        ompi_board_share(run, team->board, mine, ompi_range_within(mine->bytes, at, piece),
                         ompi_range_within(sizes.largest, at, piece).length);
        ompi_run_copy_piece(run, &own, mine, at, piece);
        for (int distance = 1; distance < team->size; distance++) {
            const int rank = ompi_team_step(team, team->rank, distance);
            const ompi_data_t block = ompi_blocks_at(all, rank);
            const ompi_range_t part = ompi_range_within(block.bytes, at, piece);
            ompi_board_take(run, team->board, rank, 0, part.length, &block, part);
        }
        ompi_board_end_round(run, team->board);
    }
}

/* Where each block starts in a packed buffer that begins with that of `first`, and where the last ends. */
static int64_t *lay_out(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *all, int first)
{
    int64_t *starts = ompi_run_scratch(run, (team->size + 1) * (int64_t)sizeof *starts);
    if (starts != NULL) {
        starts[0] = 0;
        for (int i = 0; i < team->size; i++) {
            starts[i + 1] = starts[i] + ompi_blocks_at(all, ompi_team_step(team, first, i)).bytes;
        }
    }
    return starts;
}

static ompi_data_t packed_span(const void *packed, const int64_t *starts, int first, int count)
{
    return ompi_data_of_bytes(ompi_address_add(packed, starts[first]), starts[first + count] - starts[first]);
}

/* Each step doubles the blocks that a rank holds, which are its own and those that follow. */
static OPAL_NOINLINE void by_bruck(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine,
                                   const ompi_blocks_t *all)
{
    const int64_t *starts = lay_out(run, team, all, team->rank);
    if (starts == NULL) {
        return;
    }
    const void *packed = ompi_run_scratch(run, starts[team->size]);
    ompi_run_copy(run, packed_span(packed, starts, 0, 1), *mine);
    for (int held = 1; held < team->size;) {
        const int count = OPAL_MIN(held, team->size - held);
        ompi_run_send(run, team, ompi_team_step(team, team->rank, -held), packed_span(packed, starts, 0, count));
        ompi_run_recv(run, team, ompi_team_step(team, team->rank, held), packed_span(packed, starts, held, count));
        ompi_run_wait(run);
        held += count;
    }
    for (int i = 0; i < team->size; i++) {
        ompi_run_copy(run, ompi_blocks_at(all, ompi_team_step(team, team->rank, i)), packed_span(packed, starts, i, 1));
    }
}

static OPAL_NOINLINE void by_ring(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine,
                                  const ompi_blocks_t *all)
{
    ompi_data_t latest = *mine;
    for (int age = 1; age < team->size; age++) {
        const ompi_data_t next = ompi_blocks_at(all, ompi_team_step(team, team->rank, -age));
        ompi_run_send(run, team, ompi_team_step(team, team->rank, 1), latest);
        ompi_run_recv(run, team, ompi_team_step(team, team->rank, -1), next);
        ompi_run_wait(run);
        latest = next;
    }
    ompi_run_copy(run, ompi_blocks_at(all, team->rank), *mine);
}

/* Rank 0 collects the blocks and passes them on. Of an intercommunicator, it does so for the other group's. */
static OPAL_NOINLINE void by_star(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine,
                                  const ompi_blocks_t *all)
{
    const int64_t *starts = lay_out(run, team, all, 0);
    if (starts == NULL) {
        return;
    }
    const void *packed = ompi_run_scratch(run, starts[team->size]);
    ompi_run_send(run, team, 0, *mine);
    for (int rank = 0; rank < team->size && team->rank == 0; rank++) {
        ompi_run_recv(run, team, rank, packed_span(packed, starts, rank, 1));
    }
    ompi_run_wait(run);
    const ompi_data_t whole = packed_span(packed, starts, 0, team->size);
    ompi_team_bcast(run, team->comm->is_inter ? ompi_team_local(team) : team, &whole, 0);
    for (int rank = 0; rank < team->size; rank++) {
        ompi_run_copy(run, ompi_blocks_at(all, rank), packed_span(packed, starts, rank, 1));
    }
}

/* For even blocks and consecutive groups, so that a group's blocks are one block among the leaders. */
static OPAL_NOINLINE void by_groups(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine,
                                    const ompi_blocks_t *all)
{
    const ompi_blocks_t ours = {.first = ompi_blocks_at(all, team->rank - team->group->rank)};
    ompi_team_gather(run, team->group, mine, &ours, 0, true);
    int64_t *counts =
        team->leaders != NULL ? ompi_run_scratch(run, team->group_count * (int64_t)sizeof(int64_t[2])) : NULL;
    if (counts != NULL) {
        int64_t *places = counts + team->group_count;
        for (int rank = 0; rank < team->size; rank++) {
            const ompi_seat_t seat = team->seats[rank];
            places[seat.group] = (rank - seat.rank) * all->first.count;
            counts[seat.group] = (seat.rank + 1) * all->first.count;
        }
        const ompi_blocks_t groups = {all->first, OMPI_INTEGERS(counts), OMPI_INTEGERS(places), NULL};
        const ompi_data_t gathered = ompi_blocks_at(&groups, team->leaders->rank);
        ompi_team_allgather(run, team->leaders, &gathered, &groups);
    }
    const ompi_data_t whole = ompi_blocks_span(all, 0, team->size);
    ompi_team_bcast(run, team->group, &whole, 0);
}

void ompi_team_allgather(ompi_run_t *run, const ompi_team_t *team, const ompi_data_t *mine, const ompi_blocks_t *all)
{
    const ompi_sizes_t sizes = ompi_blocks_measure(all, team->size);
    if (sizes.total == 0) {
        return;
    }
    if (ompi_team_goes_by_groups(team, sizes.total) && team->consecutive && ompi_blocks_are_even(all)) {
        by_groups(run, team, mine, all);
        return;
    }
    /* Up to three ranks, the ring has no more steps than Bruck. */
    const bool is_long = team->size <= 3 || sizes.total >= (int64_t)RING_BLOCK * team->size;
    const bool suits_board = team->size > 2 || sizes.largest - sizes.smallest <= MOST_EXCESS;
    switch (ompi_method_choose(opal_tunables.allgather_algorithm, team->board != NULL, suits_board,
                               ompi_method_or_star(team, sizes.total, is_long))) {
    case OMPI_ON_BOARD:
        on_board(run, team, mine, all, sizes);
        break;
    case OMPI_FEW_STEPS:
        by_bruck(run, team, mine, all);
        break;
    case OMPI_STAR:
        by_star(run, team, mine, all);
        break;
    default:
        by_ring(run, team, mine, all);
    }
}

static void allgather(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    const ompi_data_t *sent = &call->send->first;
    if (team->comm->is_inter) {
        by_star(run, team, sent, call->recv);
    } else {
        const ompi_data_t mine = ompi_data_is_in_place(sent) ? ompi_blocks_at(call->recv, team->rank) : *sent;
        ompi_team_allgather(run, team, &mine, call->recv);
    }
}

int ompi_coll_allgather(const ompi_blocks_t *send, const ompi_blocks_t *recv, ompi_comm_t *comm, ompi_form_t form,
                        ompi_request_t **request_out)
{
    return ompi_coll_launch(
        (ompi_coll_call_t){allgather, send, recv, .uses = OMPI_USES_TEAMS, .recv_blocks = comm->remote_size}, comm,
        form, request_out);
}
