/* Parcels: blocks whose sizes only their two ends know.
 *
 * A post of personal parcels begins with a table of where each starts, and where the last ends. Otherwise the post is
 * the parcel. One that seems empty comes as a message, so the sender alone decides what is worth posting. */
#include "ompi/coll/algorithms.h"
#include "ompi/coll/board_round.h"

/* Beyond this a message is as fast, since it is cut into pieces whose copies overlap. */
enum { LONGEST_TRADED = 128 << 10 };

typedef uint32_t entry_t;

typedef struct {
    board_step_t head;
    const ompi_data_t *parcels; /* those that come as messages have no bytes here */
    int count;
    uint32_t table_length;
    uint32_t length;
    way_t way;
} send_step_t;

static inline bool attempt_send(ompi_run_t *run, const ompi_step_t *step)
{
    (void)run;
    const send_step_t *send = (const send_step_t *)step;
    const place_t place = begin_post(send->head.board, send->length, send->way);
    if (place.slot == NULL) {
        return false;
    }
    entry_t end = send->table_length;
    if (end != 0) {
        memcpy(place.bytes, &end, sizeof end);
    }
    for (int i = 0; i < send->count; i++) {
        const ompi_data_t *parcel = &send->parcels[i];
        if (parcel->bytes != 0) {
            pack(parcel, 0, place.bytes + end, parcel->bytes, place.probe.streaming);
            end += (entry_t)parcel->bytes;
        }
        if (send->table_length != 0) {
            memcpy(place.bytes + (size_t)(i + 1) * sizeof end, &end, sizeof end);
        }
    }
    finish_post(send->head.board, place, send->length);
    return true;
}

static inline int reader_of(const ompi_board_t *board, const ompi_parcels_t *parcels, int index)
{
    const int reader = parcels->readers != NULL ? parcels->readers[index] : index;
    return reader != board->rank ? reader : MPI_PROC_NULL;
}

static OPAL_NOINLINE void send_the_rest(ompi_run_t *run, const ompi_board_t *board, const ompi_parcels_t *parcels,
                                        const ompi_data_t *posted)
{
    for (int i = 0; i < parcels->count; i++) {
        const int index = parcels->is_personal ? i : 0;
        if (posted[index].bytes == 0 && reader_of(board, parcels, i) != MPI_PROC_NULL) {
            ompi_run_send(run, board->team, reader_of(board, parcels, i), ompi_blocks_at(parcels->blocks, index));
        }
    }
}

/* A rank with more edges than a table has room for sends them all as messages. */
static bool fits_table(int count)
{
    return count < OMPI_BOARD_POST / (int)sizeof(entry_t);
}

void ompi_board_send_parcels(ompi_run_t *run, ompi_board_t *board, const ompi_parcels_t *parcels)
{
    const int count = parcels->is_personal ? parcels->count : 1;
    ompi_data_t *posted = ompi_run_scratch(run, count * (int64_t)sizeof *posted);
    if (posted == NULL) {
        return;
    }
    const int64_t table_length = parcels->is_personal && fits_table(count) ? (count + 1) * (int64_t)sizeof(entry_t) : 0;
    const bool is_traded = parcels->is_exchange && board->size == 2;
    const int64_t longest = board->team->crowded ? OMPI_BOARD_POST : is_traded ? LONGEST_TRADED : OMPI_PAIR_ON_BOARD;
    int64_t length = table_length;
    bool is_complete = true;
    for (int i = 0; i < count; i++) {
        posted[i] = ompi_blocks_at(parcels->blocks, i);
        if (parcels->is_personal && reader_of(board, parcels, i) == MPI_PROC_NULL) {
            posted[i].bytes = 0;
        } else if (posted[i].bytes > OPAL_MIN(longest, OMPI_BOARD_POST - length) ||
                   (parcels->is_personal && table_length == 0)) {
            posted[i].bytes = 0;
            is_complete = false;
        }
        length += posted[i].bytes;
    }
    const way_t way = is_traded ? MUTUAL | TRADES_SLOTS | TRADES_CELLS : parcels->is_exchange ? MUTUAL : ONE_WAY;
    const send_step_t send = {{{attempt_send, NULL}, board}, posted,           count,
                              (uint32_t)table_length,        (uint32_t)length, way};
    ompi_run_issue(run, &send.head.step, sizeof send);
    if (!is_complete) {
        send_the_rest(run, board, parcels, posted);
    }
}

typedef struct {
    board_step_t head;
    int from;
    int index;
    ompi_data_t data;
} recv_step_t;

OPAL_INLINE bool try_recv(ompi_run_t *run, ompi_board_t *board, int from, int index, const ompi_data_t *data)
{
    const slot_t *slot =
        find_post(board, from, data->bytes + (index != OMPI_ONLY_PARCEL ? 3 * (int64_t)sizeof(entry_t) : 0));
    if (slot == NULL) {
        return false;
    }
    const char *bytes = bytes_of(board, from, slot);
    entry_t bounds[2] = {0, slot->length};
    if (index != OMPI_ONLY_PARCEL && slot->length != 0) {
        memcpy(bounds, bytes + (size_t)index * sizeof(entry_t), sizeof bounds);
    }
    const int64_t length = ompi_range_within(slot->length, bounds[0], bounds[1] - bounds[0]).length;
    if (length == 0) {
        ompi_run_start_recv(run, board->team, from, data);
        return true;
    }
    if (OPAL_UNLIKELY(length > data->bytes)) {
        ompi_run_mismatch(run, ompi_team_member(board->team, from), length, data->bytes);
    }
    unpack(data, 0, bytes + bounds[0], OPAL_MIN(length, data->bytes));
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
    (is_exchange && board->size == 2 ? ompi_board_end_together : ompi_board_end_round)(run, board);
    ompi_run_wait(run);
}
