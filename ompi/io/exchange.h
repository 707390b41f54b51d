/* The memory and the messages by which ranks and aggregators pass data. None of this needs the lock.
 *
 * A rank that brings data has a box: a description of its access, and two trays that hold its data of alternate rounds.
 * If the team shares memory, aggregators work in the boxes themselves. Otherwise they get a copy of each description,
 * and data travels as messages, one at a time through the aggregator's inbox. */
#ifndef OMPI_IO_EXCHANGE_H
#define OMPI_IO_EXCHANGE_H

#include "ompi/io/team.h"
#include "ompi/io/view.h"

typedef struct ompi_box {
    int64_t trays[2]; /* their distances from the start of the box */
    int64_t displacement;
    ompi_region_t region;
    ompi_layout_t layout; /* of the view; its nodes follow */
} ompi_box_t;

/* It starts zeroed, and keeps its memory from one access to the next. */
typedef struct ompi_exchange {
    ompi_box_t *box;
    /* An aggregator's. */
    ompi_box_t **boxes; /* by rank; NULL for one that brings nothing */
    char *slab;
    uint64_t *coverage;
    char *inbox;
    /* The rest is private. */
    opal_block_t block;
    uint64_t described_view; /* whose layout is in the box, and known to so many aggregators; else those are 0 */
    int informed_aggregators;
    int64_t slab_size;
    struct ompi_foreign_box *foreign;
    struct ompi_parcel *parcels;
    int parcel_count;
    int parcels_started;
} ompi_exchange_t;

typedef struct ompi_exchange_needs {
    const ompi_view_t *view;
    const ompi_region_t *region; /* NULL if this rank brings no data */
    int64_t tray_size;
    int64_t slab_size; /* 0 unless this rank aggregates */
    int aggregators;
} ompi_exchange_needs_t;

/* The rank of aggregator number `index`; they are spread evenly over the nodes. */
static inline int ompi_exchange_aggregator(const ompi_io_team_t *team, int index, int aggregators)
{
    return team->ranks_by_node[(int64_t)index * team->size / aggregators];
}

/* Collective: sets up the boxes for one access. All ranks return the same. */
OPAL_MUST_CHECK int ompi_exchange_prepare(ompi_exchange_t *exchange, ompi_io_team_t *team,
                                          const ompi_exchange_needs_t *needs);

/* Once no other rank can be at work in this one's box. */
void ompi_exchange_release(ompi_exchange_t *exchange, const ompi_io_team_t *team);

/* Messages, for a team without shared memory. A rank queues at most one for each aggregator, starts them, and later
 * waits for them all. Meanwhile an aggregator passes its own one by one, waiting for each. */
void ompi_exchange_queue(ompi_exchange_t *exchange, bool sends, int rank, void *bytes, int64_t length);
void ompi_exchange_start(ompi_exchange_t *exchange, const ompi_io_team_t *team);
void ompi_exchange_finish(ompi_exchange_t *exchange);
void ompi_exchange_pass(const ompi_io_team_t *team, bool sends, int rank, void *bytes, int64_t length);

#endif
