#include "ompi/io/exchange.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/io/coverage.h"

/* A layout may be far larger than the data of an access, so after the first only this much is described again. */
enum { BOX_HEAD = offsetof(ompi_box_t, layout) };

/* Another rank's box: mapped, or a copy of its description. */
typedef struct ompi_foreign_box {
    void *address;
    opal_block_t block;
} foreign_box_t;

typedef struct ompi_parcel {
    ompi_transfer_t transfer;
    const ompi_io_team_t *team;
    bool sends;
    int rank;
    void *bytes;
    int64_t length;
} parcel_t;

/* ---- Messages ---- */

static bool start_parcel(void *argument)
{
    parcel_t *parcel = argument;
    if (parcel->sends) {
        ompi_io_team_send(parcel->team, &parcel->transfer, parcel->bytes, parcel->length, parcel->rank,
                          OMPI_IO_TAG_DATA);
    } else {
        ompi_io_team_recv(parcel->team, &parcel->transfer, parcel->bytes, parcel->length, parcel->rank,
                          OMPI_IO_TAG_DATA);
    }
    return true;
}

static bool has_arrived(void *argument)
{
    parcel_t *parcel = argument;
    return ompi_io_request_is_done(&parcel->transfer.request);
}

static bool start_parcels(void *argument)
{
    ompi_exchange_t *exchange = argument;
    while (exchange->parcels_started < exchange->parcel_count) {
        (void)start_parcel(&exchange->parcels[exchange->parcels_started++]);
    }
    return true;
}

static bool have_arrived(void *argument)
{
    ompi_exchange_t *exchange = argument;
    while (exchange->parcels_started > 0 && has_arrived(&exchange->parcels[exchange->parcels_started - 1])) {
        exchange->parcels_started--;
    }
    return exchange->parcels_started == 0;
}

void ompi_exchange_queue(ompi_exchange_t *exchange, bool sends, int rank, void *bytes, int64_t length)
{
    exchange->parcels[exchange->parcel_count++] =
        (parcel_t){.sends = sends, .rank = rank, .bytes = bytes, .length = length};
}

void ompi_exchange_start(ompi_exchange_t *exchange, const ompi_io_team_t *team)
{
    for (int index = 0; index < exchange->parcel_count; index++) {
        exchange->parcels[index].team = team;
    }
    if (exchange->parcel_count != 0) {
        ompi_io_await(start_parcels, exchange);
    }
}

void ompi_exchange_finish(ompi_exchange_t *exchange)
{
    if (exchange->parcel_count != 0) {
        ompi_io_await(have_arrived, exchange);
        exchange->parcel_count = 0;
    }
}

void ompi_exchange_pass(const ompi_io_team_t *team, bool sends, int rank, void *bytes, int64_t length)
{
    parcel_t parcel = {.team = team, .sends = sends, .rank = rank, .bytes = bytes, .length = length};
    ompi_io_await(start_parcel, &parcel);
    ompi_io_await(has_arrived, &parcel);
}

/* ---- Memory ---- */

static int no_memory(int64_t size)
{
    return ompi_error(MPI_ERR_NO_MEM,
                      "cannot get %" PRId64 " bytes to aggregate the access (%s); lower cb_buffer_size or cb_nodes",
                      size, strerror(errno));
}

static void free_box(ompi_exchange_t *exchange, const ompi_io_team_t *team)
{
    if (team->comm != NULL) {
        free(exchange->box);
    } else if (exchange->box != NULL) {
        opal_heap_free(exchange->box);
    }
    exchange->box = NULL;
}

static void forget(foreign_box_t *foreign, const ompi_io_team_t *team)
{
    if (team->comm != NULL) {
        free(foreign->address);
    } else if (foreign->address != NULL) {
        opal_heap_detach(foreign->address, foreign->block);
    }
    foreign->address = NULL;
}

static void free_slab(ompi_exchange_t *exchange)
{
    free(exchange->slab);
    free(exchange->coverage);
    free(exchange->inbox);
    exchange->slab = NULL;
    exchange->coverage = NULL;
    exchange->inbox = NULL;
    exchange->slab_size = 0;
}

void ompi_exchange_release(ompi_exchange_t *exchange, const ompi_io_team_t *team)
{
    for (int rank = 0; exchange->foreign != NULL && rank < team->size; rank++) {
        forget(&exchange->foreign[rank], team);
    }
    free_box(exchange, team);
    free_slab(exchange);
    free(exchange->boxes);
    free(exchange->foreign);
    free(exchange->parcels);
}

/* `*description_size` is how much of the box's start the aggregators have yet to learn. */
static int make_box(ompi_exchange_t *exchange, const ompi_io_team_t *team, const ompi_exchange_needs_t *needs,
                    int64_t *description_size)
{
    const ompi_layout_t *layout = needs->view->tile->layout;
    const int64_t first_tray = OPAL_ROUND_UP(BOX_HEAD + layout->bytes, OPAL_FALSE_SHARING);
    const int64_t tray_size = OPAL_ROUND_UP(needs->tray_size, OPAL_FALSE_SHARING);
    const size_t size = (size_t)(first_tray + 2 * tray_size);
    if (exchange->box == NULL || exchange->block.size < size) {
        free_box(exchange, team);
        exchange->informed_aggregators = 0;
        exchange->block.size = size;
        exchange->box = team->comm != NULL ? malloc(size) : opal_heap_allocate(size, &exchange->block);
    }
    if (team->comm != NULL) {
        free(exchange->parcels);
        exchange->parcels = reallocarray(NULL, (size_t)needs->aggregators, sizeof *exchange->parcels);
    }
    if (exchange->box == NULL || (team->comm != NULL && exchange->parcels == NULL)) {
        return no_memory((int64_t)size);
    }
    const ompi_box_t head = {.trays = {first_tray, first_tray + tray_size},
                             .displacement = needs->view->displacement,
                             .region = *needs->region};
    memcpy(exchange->box, &head, BOX_HEAD);
    *description_size = BOX_HEAD;
    if (exchange->described_view != needs->view->serial || exchange->informed_aggregators != needs->aggregators) {
        memcpy((char *)exchange->box + BOX_HEAD, layout, (size_t)layout->bytes);
        *description_size += layout->bytes;
        exchange->described_view = needs->view->serial;
        exchange->informed_aggregators = needs->aggregators;
    }
    return MPI_SUCCESS;
}

static int make_slab(ompi_exchange_t *exchange, const ompi_io_team_t *team, int64_t size)
{
    if (exchange->boxes == NULL) {
        exchange->boxes = calloc((size_t)team->size, sizeof *exchange->boxes);
    }
    if (exchange->foreign == NULL) {
        exchange->foreign = calloc((size_t)team->size, sizeof *exchange->foreign);
    }
    if (exchange->slab_size != size) {
        free_slab(exchange);
        exchange->slab = aligned_alloc(OPAL_CACHE_LINE, (size_t)OPAL_ROUND_UP(size, OPAL_CACHE_LINE));
        exchange->coverage = calloc(1, ompi_coverage_size(size));
        exchange->inbox = team->comm != NULL ? malloc((size_t)size) : NULL;
    }
    if (exchange->boxes == NULL || exchange->foreign == NULL || exchange->slab == NULL || exchange->coverage == NULL ||
        (team->comm != NULL && exchange->inbox == NULL)) {
        return no_memory(size);
    }
    exchange->slab_size = size;
    return MPI_SUCCESS;
}

/* Maps the box that `rank` has announced, or makes room for its description. */
static int find_box(ompi_exchange_t *exchange, const ompi_io_team_t *team, int rank)
{
    const opal_block_t block = team->notes[rank].box.block;
    const int64_t description_size = team->notes[rank].box.description_size;
    foreign_box_t *foreign = &exchange->foreign[rank];
    if (description_size == 0 || rank == team->rank) {
        exchange->boxes[rank] = description_size != 0 ? exchange->box : NULL;
        return MPI_SUCCESS;
    }
    if (team->comm != NULL ? description_size != BOX_HEAD
                           : foreign->address == NULL || memcmp(&foreign->block, &block, sizeof block) != 0) {
        forget(foreign, team);
        foreign->block = block;
        foreign->address = team->comm != NULL ? malloc((size_t)description_size) : opal_heap_attach(block);
    }
    exchange->boxes[rank] = foreign->address;
    if (team->comm != NULL) {
        foreign->block.size = (uint64_t)description_size;
    }
    return foreign->address != NULL ? MPI_SUCCESS : no_memory(description_size);
}

static void send_descriptions(ompi_exchange_t *exchange, const ompi_io_team_t *team, const ompi_exchange_needs_t *needs,
                              int64_t description_size)
{
    for (int index = 0; description_size != 0 && index < needs->aggregators; index++) {
        const int rank = ompi_exchange_aggregator(team, index, needs->aggregators);
        if (rank != team->rank) {
            ompi_exchange_queue(exchange, true, rank, exchange->box, description_size);
        }
    }
    ompi_exchange_start(exchange, team);
    for (int rank = 0; needs->slab_size != 0 && rank < team->size; rank++) {
        if (rank != team->rank && exchange->boxes[rank] != NULL) {
            ompi_exchange_pass(team, false, rank, exchange->boxes[rank], (int64_t)exchange->foreign[rank].block.size);
        }
    }
    ompi_exchange_finish(exchange);
}

int ompi_exchange_prepare(ompi_exchange_t *exchange, ompi_io_team_t *team, const ompi_exchange_needs_t *needs)
{
    int64_t description_size = 0;
    int err = needs->region != NULL ? make_box(exchange, team, needs, &description_size) : MPI_SUCCESS;
    if (err == MPI_SUCCESS && needs->slab_size != 0) {
        err = make_slab(exchange, team, needs->slab_size);
    }
    err = ompi_io_team_gather(team, &(ompi_io_note_t){.error = err, .box = {exchange->block, description_size}});
    if (err == MPI_SUCCESS) {
        for (int rank = 0; err == MPI_SUCCESS && needs->slab_size != 0 && rank < team->size; rank++) {
            err = find_box(exchange, team, rank);
        }
        err = ompi_io_team_agree(team, err);
    }
    if (err != MPI_SUCCESS) {
        exchange->informed_aggregators = 0;
    } else if (team->comm != NULL) {
        send_descriptions(exchange, team, needs, description_size);
    }
    return err;
}
