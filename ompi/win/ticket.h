/* The lock of MPI_Win_lock: tickets in a control. */
#ifndef OMPI_WIN_TICKET_H
#define OMPI_WIN_TICKET_H

#include "ompi/win/win.h"
#include "opal/util/ticket.h"

static inline uint64_t ompi_ticket_draw(ompi_control_t *control, ompi_epoch_t lock)
{
    return atomic_fetch_add_explicit(&control->lock_requests, opal_ticket_step(lock == OMPI_EPOCH_EXCLUSIVE),
                                     memory_order_relaxed);
}

static inline bool ompi_ticket_is_granted(const ompi_control_t *control, ompi_epoch_t lock, uint64_t ticket)
{
    /* Acquire: releases are read-modify-writes, so the last one carries the accesses of all earlier holders. */
    const uint64_t releases = atomic_load_explicit(&control->lock_releases, memory_order_acquire);
    return opal_ticket_is_granted(releases, ticket, lock == OMPI_EPOCH_EXCLUSIVE);
}

void ompi_win_wake_neighbours(const ompi_win_t *win);

OPAL_INLINE void ompi_ticket_release(const ompi_win_t *win, ompi_control_t *control, ompi_epoch_t lock)
{
    const uint64_t step = opal_ticket_step(lock == OMPI_EPOCH_EXCLUSIVE);
    const uint64_t releases = atomic_fetch_add(&control->lock_releases, step) + step;
    /* A request that this load misses was made before its maker armed its bell, so it will see our release. */
    if (OPAL_UNLIKELY(
            opal_ticket_may_be_awaited(atomic_load(&control->lock_requests), releases, lock == OMPI_EPOCH_EXCLUSIVE))) {
        ompi_win_wake_neighbours(win);
    }
}

#endif
