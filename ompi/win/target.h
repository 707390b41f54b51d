/* Targets: what this rank knows of one rank of a window. */
#ifndef OMPI_WIN_TARGET_H
#define OMPI_WIN_TARGET_H

#include "ompi/win/win.h"

/* A region, with our mapping of it. */
typedef struct ompi_view {
    ompi_region_t region;
    char *start; /* NULL if it is not mapped */
} ompi_view_t;

struct ompi_target {
    ompi_view_t view; /* of its memory; in a dynamic window, of the region that was last found */
    int64_t size;
    int64_t disp_unit;
    ompi_control_t *control;      /* NULL on another node */
    struct ompi_channel *channel; /* NULL until memory that we cannot map is accessed */
    ompi_epoch_t epoch;           /* towards this target alone */
    int rank;
    bool post_bit;     /* what our bit among its posts was at our last start */
    uint64_t detaches; /* its count when `view` was found */
    ompi_view_t regions;
    opal_link_t link;
};

/* Replaces what a view shows. Memory that cannot be mapped leaves `start` NULL. */
void ompi_view_show(ompi_view_t *view, ompi_region_t region);

static inline int64_t ompi_per_rank_at(ompi_per_rank_t numbers, int rank)
{
    return numbers.table != NULL ? numbers.table[rank] : numbers.common;
}

/* The lowest rank of this node whose memory is not empty, or else its lowest rank. */
int ompi_win_first_with_memory(const ompi_win_t *win);

OPAL_COLD ompi_target_t *ompi_target_create(ompi_win_t *win, int rank);
void ompi_target_destroy(ompi_target_t *target);

/* Returns NULL, having recorded an MPI_ERR_NO_MEM, if the target is new and memory is short. */
static inline ompi_target_t *ompi_target_of(ompi_win_t *win, int rank)
{
    ompi_target_t *target = win->targets[rank];
    return OPAL_LIKELY(target != NULL) ? target : ompi_target_create(win, rank);
}

static inline ompi_epoch_t ompi_target_epoch(const ompi_win_t *win, const ompi_target_t *target)
{
    return target->epoch != OMPI_EPOCH_NONE ? target->epoch : win->epoch;
}

/* MPI_ERR_RMA_SYNC unless a new access epoch may open. `may_hold_locks` allows for locks on single ranks. */
OPAL_MUST_CHECK static inline int ompi_win_check_no_epoch(const ompi_win_t *win, bool may_hold_locks)
{
    if (OPAL_UNLIKELY(win->starts != NULL)) {
        return ompi_error(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_start has not been closed by MPI_Win_complete");
    }
    if (OPAL_UNLIKELY(win->epoch >= OMPI_EPOCH_UNCHECKED)) {
        return ompi_error(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_lock_all has not been closed by MPI_Win_unlock_all");
    }
    if (OPAL_UNLIKELY(win->locked_targets > 0 && !may_hold_locks)) {
        return ompi_error(MPI_ERR_RMA_SYNC, "this process still has %d of the window's ranks locked",
                          win->locked_targets);
    }
    return MPI_SUCCESS;
}

/* The same for an epoch that is not a fence's. A fence that no access followed has opened nothing, and is forgotten. */
OPAL_MUST_CHECK static inline int ompi_win_begin_epoch(ompi_win_t *win, bool may_hold_locks)
{
    if (OPAL_UNLIKELY(win->epoch == OMPI_EPOCH_FENCE)) {
        if (win->accessed) {
            return ompi_error(MPI_ERR_RMA_SYNC, "the accesses since MPI_Win_fence have not been closed by another");
        }
        win->epoch = OMPI_EPOCH_NONE;
    }
    return ompi_win_check_no_epoch(win, may_hold_locks);
}

/* MPI_ERR_RMA_SYNC if the epoch of MPI_Win_post is open. */
OPAL_MUST_CHECK static inline int ompi_win_check_not_posted(const ompi_win_t *win)
{
    return !win->posted ? MPI_SUCCESS
                        : ompi_error(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post has not been closed by MPI_Win_wait");
}

#endif
