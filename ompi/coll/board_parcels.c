/* Parcels: blocks whose sizes only their two ends know.
 *
 * A post of personal parcels begins with a table of where each starts, and where the last ends. Otherwise the post is
 * the parcel. One that seems empty comes as a message, so the sender alone decides what is worth posting. */
#include "ompi/coll/algorithms.h"
#include "ompi/coll/board_round.h"

/* Beyond this a message is as fast, since it is cut into pieces whose copies overlap. It would have to be sent to each
 * reader, so a parcel that all share may be twice as long. */
enum { LONGEST_TRADED = 64 << 10 };

typedef uint32_t entry_t;

OPAL_INLINE bool trades(const ompi_board_t *board, bool is_exchange)
{
    return is_exchange && board->size == 2;
}

OPAL_INLINE way_t way_of(const ompi_board_t *board, bool is_exchange)
{
    return trades(board, is_exchange) ? MUTUAL | TRADES_SLOTS | TRADES_CELLS : is_exchange ? MUTUAL : ONE_WAY;
}

OPAL_INLINE int64_t longest_posted(const ompi_board_t *board, bool is_exchange, int64_t if_traded)
{
    return board->team->crowded ? OMPI_BOARD_POST : trades(board, is_exchange) ? if_traded : OMPI_PAIR_ON_BOARD;
}

OPAL_INLINE int reader_of(const ompi_board_t *board, const int *readers, int index)
{
    const int reader = readers != NULL ? readers[index] : index;
    return reader != board->rank ? reader : MPI_PROC_NULL;
}

/* ---- Sending ---- */

static OPAL_NOINLINE void send_by_messages(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data,
                                           const int *readers, int count, bool is_exchange)
{
    post(run, board, data, (ompi_range_t){0, 0}, way_of(board, is_exchange));
    for (int i = 0; i < count; i++) {
        if (reader_of(board, readers, i) != MPI_PROC_NULL) {
            ompi_run_send(run, board->team, readers[i], *data);
        }
    }
}

void ompi_board_send_parcel(ompi_run_t *run, ompi_board_t *board, const ompi_data_t *data, const int *readers,
                            int count, bool is_exchange)
{
    if (data->bytes <= longest_posted(board, is_exchange, 2 * (int64_t)LONGEST_TRADED)) {
        post(run, board, data, (ompi_range_t){0, data->bytes}, way_of(board, is_exchange));
    } else {
        send_by_messages(run, board, data, readers, count, is_exchange);
    }
}

typedef struct {
    board_step_t head;
    const ompi_data_t *parcels; /* those that are not posted have no bytes here */
    int count;
    uint32_t start;
    uint32_t length;
    way_t way;
} send_step_t;

OPAL_INLINE int64_t table_length(int count)
{
    return (count + 1) * (int64_t)sizeof(entry_t);
}

/* The first entries lie beside the stamp even if the post does not, which spares its reader a trip. */
OPAL_INLINE entry_t *entry_of(const slot_t *slot, const char *bytes, int index)
{
    return (entry_t *)(index < FIRST_LINE_BYTES / (int)sizeof(entry_t) ? slot->bytes : bytes) + index;
}

static inline bool attempt_send(ompi_run_t *run, const ompi_step_t *step)
{
    (void)run;
    const send_step_t *send = (const send_step_t *)step;
    ompi_board_t *board = send->head.board;
    char *bytes = ompi_board_begin_post(board, send->length, send->way);
    if (bytes == NULL) {
        return false;
    }
    entry_t end = send->start;
    for (const ompi_data_t *parcel = send->parcels; parcel < send->parcels + send->count; parcel++) {
        if (parcel->bytes != 0) {
            pack(board, parcel, 0, bytes + end, parcel->bytes);
            end += (entry_t)parcel->bytes;
        }
    }
    for (int i = send->count; i > 0; end -= (entry_t)send->parcels[--i].bytes) {
        *entry_of(board->slot, bytes, i) = end;
    }
    *entry_of(board->slot, bytes, 0) = end;
    ompi_board_finish_post(board, send->length);
    return true;
}

void ompi_board_send_parcels(ompi_run_t *run, ompi_board_t *board, const ompi_blocks_t *blocks, const int *readers,
                             int count, bool is_exchange)
{
    ompi_data_t *posted = ompi_run_scratch(run, count * (int64_t)sizeof *posted);
    if (posted == NULL) {
        return;
    }
    const int64_t longest = longest_posted(board, is_exchange, LONGEST_TRADED);
    const int64_t aligned_start = OPAL_ROUND_UP(table_length(count), OPAL_CACHE_LINE);
    int64_t length = 0;
    bool is_complete = true;
    for (int i = 0; i < count; i++) {
        if (reader_of(board, readers, i) == MPI_PROC_NULL) {
            posted[i].bytes = 0;
            continue;
        }
        posted[i] = ompi_blocks_at(blocks, i);
        if (posted[i].bytes > OPAL_MIN(longest, OMPI_BOARD_POST - aligned_start - length)) {
            posted[i].bytes = 0;
            is_complete = false;
        }
        length += posted[i].bytes;
    }
    /* A rank with more edges than a table has room for posts nothing. */
    const bool fits = aligned_start <= OMPI_BOARD_POST;
    const int64_t start = table_length(count) + length <= SLOT_BYTES ? table_length(count) : aligned_start;
    const send_step_t send = {
        {{attempt_send, NULL}, board}, posted, fits ? count : 0, (uint32_t)start, fits ? (uint32_t)(start + length) : 0,
        way_of(board, is_exchange)};
    ompi_run_issue(run, &send.head.step, sizeof send);
    for (int i = 0; i < count && !is_complete; i++) {
        if (posted[i].bytes == 0 && reader_of(board, readers, i) != MPI_PROC_NULL) {
            ompi_run_send(run, board->team, reader_of(board, readers, i), ompi_blocks_at(blocks, i));
        }
    }
}

/* ---- Receiving ---- */

typedef struct {
    board_step_t head;
    int from;
    int index;
    ompi_data_t data;
} recv_step_t;

static OPAL_NOINLINE void open_parcel(ompi_run_t *run, const ompi_board_t *board, int from, const char *bytes,
                                      int64_t length, const ompi_data_t *data)
{
    if (length == 0) {
        ompi_run_start_recv(run, board->team, from, data);
        return;
    }
    if (length > data->bytes) {
        ompi_run_mismatch(run, ompi_team_member(board->team, from), length, data->bytes);
    }
    unpack(run, data, 0, bytes, OPAL_MIN(length, data->bytes));
}

OPAL_INLINE bool try_recv(ompi_run_t *run, ompi_board_t *board, int from, int index, const ompi_data_t *data)
{
    const slot_t *slot = find_post(board, from, data->bytes + (index != OMPI_ONLY_PARCEL ? table_length(2) : 0));
    if (slot == NULL) {
        return false;
    }
    const char *bytes = bytes_of(board, from, slot);
    ompi_range_t parcel = {0, slot->length};
    if (index != OMPI_ONLY_PARCEL && table_length(index + 1) <= slot->length) {
        const entry_t start = *entry_of(slot, bytes, index);
        parcel = ompi_range_within(slot->length, start, *entry_of(slot, bytes, index + 1) - start);
    }
    if (parcel.length == data->bytes && parcel.length <= SLOT_BYTES && ompi_data_is_contiguous(data)) {
        ompi_copy_two_lines(ompi_data_start(data), bytes + parcel.at, (size_t)parcel.length);
    } else {
        open_parcel(run, board, from, bytes + parcel.at, parcel.length, data);
    }
    return true;
}

static bool attempt_recv(ompi_run_t *run, const ompi_step_t *header)
{
    const recv_step_t *step = (const recv_step_t *)header;
    return try_recv(run, step->head.board, step->from, step->index, &step->data);
}

void ompi_board_recv_parcel(ompi_run_t *run, ompi_board_t *board, int from, int index, const ompi_data_t *data)
{
    if (data->bytes != 0 && (run->recording || !try_recv(run, board, from, index, data))) {
        const recv_step_t step = {{{attempt_recv, NULL}, board}, from, index, *data};
        ompi_run_hold(run, &step.head.step, sizeof step);
    }
}

void ompi_board_end_parcels(ompi_run_t *run, ompi_board_t *board, bool is_exchange)
{
    /* A pair that trades must see each other's stamps, even if they had nothing to read. */
    if (run->recording || (trades(board, is_exchange) && peek(board, 1 - board->rank, 0) == NULL)) {
        (trades(board, is_exchange) ? ompi_board_end_together : ompi_board_end_round)(run, board);
    } else {
        run->exclusive = true;
        end_round(board);
    }
    ompi_run_wait(run);
}
