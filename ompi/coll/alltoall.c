/* All-to-all exchanges. */
#include "ompi/coll/call.h"
#include "ompi/coll/collectives.h"

enum {
    /* Bruck sends each block about log2(ranks) / 2 times, to save messages. */
    BRUCK_BLOCK = 256,
    BRUCK_RANKS = 8,
    /* Peers that a rank deals with at once. More would only lengthen the queues. */
    WINDOW = 64,
    SWAP_ROOM = 256 << 10,
};

/* Posts are copies, so this works in place as well. */
static void on_board(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *send, const ompi_blocks_t *recv)
{
    const ompi_data_t whole = ompi_blocks_span(send, 0, team->size);
    const int64_t bytes = send->first.bytes;
    const bool is_dealt = team->size == 2 || bytes >= OPAL_CACHE_LINE || whole.bytes > OMPI_BOARD_PIECE;
    const int64_t piece = ompi_team_hand(team, bytes, 1);
    const ompi_data_t kept = ompi_blocks_span(send, team->rank, 1);
    const ompi_data_t own = ompi_blocks_span(recv, team->rank, 1);
    ompi_run_will_fill(run, whole.bytes);
    for (int64_t at = 0; at < bytes; at += piece) {
        if (is_dealt) {
            ompi_board_deal(run, team->board, &(ompi_deal_t){whole, ompi_range_within(bytes, at, piece), bytes, NULL});
        } else {
            ompi_board_share(run, team->board, &whole, (ompi_range_t){0, whole.bytes}, whole.bytes);
        }
        ompi_run_copy_piece(run, &own, &kept, at, piece);
        const ompi_range_t part = ompi_range_within(recv->first.bytes, at, piece);
        for (int distance = 1; distance < team->size; distance++) {
            const int rank = ompi_team_step(team, team->rank, distance);
            const ompi_data_t block = ompi_blocks_span(recv, rank, 1);
            ompi_board_take(run, team->board, rank, is_dealt ? 0 : team->rank * bytes,
                            is_dealt ? part.length : team->size * part.length, &block, part);
        }
        ompi_board_end_round(run, team->board);
    }
}

static void in_parcels(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *send, const ompi_blocks_t *recv)
{
    ompi_board_send_parcels(run, team->board, send, NULL, team->size, true);
    ompi_run_copy(run, ompi_blocks_at(recv, team->rank), ompi_blocks_at(send, team->rank));
    for (int distance = 1; distance < team->size; distance++) {
        const int rank = ompi_team_step(team, team->rank, distance);
        const ompi_data_t block = ompi_blocks_at(recv, rank);
        ompi_board_recv_parcel(run, team->board, rank, team->rank, &block);
    }
    ompi_board_end_parcels(run, team->board, true);
}

/* Copies those of the `held` blocks whose index has `bit` set to `parcel`, or back. Returns how many there are. */
static int sort_out(ompi_run_t *run, const ompi_team_t *team, const void *held, const void *parcel, int64_t bytes,
                    int bit, bool is_back)
{
    int total = 0;
    for (int64_t first = bit; first < team->size; first += 2 * (int64_t)bit) {
        const int count = OPAL_MIN(bit, team->size - (int)first);
        const ompi_data_t kept = ompi_packed_blocks(held, bytes, (int)first, count);
        const ompi_data_t moved = ompi_packed_blocks(parcel, bytes, total, count);
        ompi_run_copy(run, is_back ? kept : moved, is_back ? moved : kept);
        total += count;
    }
    return total;
}

/* Block i has i places to go, and makes one hop for each bit of i. */
static OPAL_NOINLINE void by_bruck(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *send,
                                   const ompi_blocks_t *recv)
{
    const int64_t bytes = recv->first.bytes;
    const void *held = ompi_run_scratch(run, team->size * bytes);
    const void *outgoing = ompi_run_scratch(run, team->size / 2 * bytes);
    const void *incoming = ompi_run_scratch(run, team->size / 2 * bytes);
    const int rest = team->size - team->rank;
    ompi_run_copy(run, ompi_packed_blocks(held, bytes, 0, rest), ompi_blocks_span(send, team->rank, rest));
    ompi_run_copy(run, ompi_packed_blocks(held, bytes, rest, team->rank), ompi_blocks_span(send, 0, team->rank));
    for (int64_t bit = 1; bit < team->size; bit *= 2) {
        const int count = sort_out(run, team, held, outgoing, bytes, (int)bit, false);
        ompi_run_send(run, team, ompi_team_step(team, team->rank, (int)bit),
                      ompi_packed_blocks(outgoing, bytes, 0, count));
        ompi_run_recv(run, team, ompi_team_step(team, team->rank, (int)-bit),
                      ompi_packed_blocks(incoming, bytes, 0, count));
        ompi_run_wait(run);
        sort_out(run, team, held, incoming, bytes, (int)bit, true);
    }
    for (int i = 0; i < team->size; i++) {
        ompi_run_copy(run, ompi_blocks_at(recv, ompi_team_step(team, team->rank, -i)),
                      ompi_packed_blocks(held, bytes, i, 1));
    }
}

/* Two ranks meet at the same distance, so windows cannot deadlock. The smaller group of an intercommunicator is counted
 * as if it were as large as the other. */
void ompi_team_exchange(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *send, const ompi_blocks_t *recv)
{
    const bool is_inter = team->comm->is_inter;
    const ompi_team_t circle = {.size = is_inter ? OPAL_MAX(team->size, team->comm->size) : team->size};
    for (int distance = is_inter ? 0 : 1; distance < circle.size; distance++) {
        const int to = ompi_team_step(&circle, team->rank, distance);
        const int from = ompi_team_step(&circle, team->rank, -distance);
        if (to < team->size) {
            ompi_run_send(run, team, to, ompi_blocks_at(send, to));
        }
        if (from < team->size) {
            ompi_run_recv(run, team, from, ompi_blocks_at(recv, from));
        }
        if (distance % WINDOW == WINDOW - 1) {
            ompi_run_wait(run);
        }
    }
}

/* Pairs of ranks swap their blocks, as many at once as a small buffer holds. All take them in one order, so the
 * earliest swap that is not done has always been started at both ends. */
static OPAL_NOINLINE void by_swaps(ompi_run_t *run, const ompi_team_t *team, const ompi_blocks_t *blocks)
{
    const ompi_sizes_t sizes = ompi_blocks_measure(blocks, team->size);
    const int64_t room = OPAL_MAX(sizes.largest, OPAL_MIN(sizes.total, SWAP_ROOM));
    const void *spare = ompi_run_scratch(run, room);
    int64_t used = 0;
    for (int sum = 0; sum < team->size; sum++) {
        const int partner = ompi_team_step(team, sum, -team->rank);
        const ompi_data_t block = ompi_blocks_at(blocks, partner);
        if (partner == team->rank) {
            continue;
        }
        if (used + block.bytes > room) {
            ompi_run_wait(run);
            used = 0;
        }
        const ompi_data_t copy = ompi_data_of_bytes(ompi_address_add(spare, used), block.bytes);
        ompi_run_copy(run, copy, block);
        ompi_run_send(run, team, partner, copy);
        ompi_run_recv(run, team, partner, block);
        used += block.bytes;
    }
    ompi_run_wait(run);
}

static ompi_method_t choose(const ompi_team_t *team, const ompi_coll_call_t *call, const ompi_blocks_t *send)
{
    if (call->uses == OMPI_USES_MESSAGES) {
        return OMPI_LEAST_TRAFFIC;
    }
    const bool is_long = send->first.bytes > BRUCK_BLOCK || team->size <= BRUCK_RANKS || team->crowded;
    const ompi_method_t method =
        ompi_method_choose(opal_tunables.alltoall_algorithm, team->board != NULL, true, ompi_method_for(is_long));
    return method == OMPI_FEW_STEPS && !ompi_blocks_are_even(send) ? OMPI_LEAST_TRAFFIC : method;
}

static void alltoall(ompi_run_t *run, const ompi_team_t *team, const ompi_coll_call_t *call)
{
    const ompi_blocks_t *recv = call->recv;
    const ompi_blocks_t *send = ompi_data_is_in_place(&call->send->first) ? recv : call->send;
    const ompi_method_t method = choose(team, call, send);
    if (method == OMPI_ON_BOARD) {
        (ompi_blocks_are_even(recv) ? on_board : in_parcels)(run, team, send, recv);
    } else if (method == OMPI_FEW_STEPS) {
        by_bruck(run, team, send, recv);
    } else if (send == recv) {
        by_swaps(run, team, recv);
    } else {
        ompi_team_exchange(run, team, send, recv);
        if (!team->comm->is_inter) {
            ompi_run_copy(run, ompi_blocks_at(recv, team->rank), ompi_blocks_at(send, team->rank));
        }
        ompi_run_wait(run);
    }
}

int ompi_coll_alltoall(const ompi_blocks_t *send, const ompi_blocks_t *recv, ompi_comm_t *comm, ompi_form_t form,
                       ompi_request_t **request_out)
{
    /* In place, a parcel that goes as a message would be overwritten while it is being sent. */
    const bool needs_swaps = !ompi_blocks_are_even(recv) && ompi_data_is_in_place(&send->first);
    const ompi_coll_call_t call = {alltoall,
                                   send,
                                   recv,
                                   .uses = comm->is_inter || needs_swaps ? OMPI_USES_MESSAGES : OMPI_USES_TEAMS,
                                   .send_blocks = comm->remote_size,
                                   .recv_blocks = comm->remote_size};
    return ompi_coll_launch(call, comm, form, request_out);
}
