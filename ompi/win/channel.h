/* Channels: the origin's side of accesses to memory that it cannot map.
 *
 * Accesses are written as records into a batch, which leaves when it is full or somebody wants it complete. Operands
 * are copied at once, but for long puts to other nodes. The functions here may wait, for room or for completion. Errors
 * that arise at the target are kept in the window's `failure`. */
#ifndef OMPI_WIN_CHANNEL_H
#define OMPI_WIN_CHANNEL_H

#include "ompi/win/record.h"

/* How far operations are taken: until their buffers may be used again, or until they are done at the target. */
typedef enum { OMPI_COMPLETE_AT_ORIGIN, OMPI_COMPLETE_AT_TARGET } ompi_completion_t;

/* `request_out` may be NULL. The request completes when the access's result has arrived. */
OPAL_MUST_CHECK int ompi_channel_access(ompi_win_t *win, ompi_target_t *target, const ompi_access_t *access,
                                        ompi_request_t **request_out);

/* The same, faster, for a contiguous access that one record without runs describes, in a window that is not dynamic.
 * Its operand and result together must fit the least room. The target must have a channel. */
enum { OMPI_LONGEST_BRIEF_ACCESS = (OMPI_RECORD_ROOM - sizeof(ompi_record_t)) / 2 };
OPAL_MUST_CHECK int ompi_channel_access_briefly(struct ompi_channel *channel, ompi_record_t record, const void *operand,
                                                void *result);

/* A lock on another node is asked for with the first batch of its epoch. This asks for it even with no access. */
OPAL_MUST_CHECK int ompi_channel_lock(ompi_win_t *win, ompi_target_t *target);

/* Releases that lock, if it was asked for, behind all accesses so far. It does not wait for them. */
OPAL_MUST_CHECK int ompi_channel_unlock(ompi_target_t *target);

/* Has a target on another node count a completion behind all accesses so far. Once they are complete at the origin,
 * that needs nothing more of this rank. */
OPAL_MUST_CHECK int ompi_channel_end_epoch(ompi_win_t *win, ompi_target_t *target);

/* Completes what has been issued to one target, or to all for NULL. */
void ompi_channels_complete(ompi_win_t *win, const ompi_target_t *target, ompi_completion_t completion);

/* Returns the window's first failure since the last call. */
OPAL_MUST_CHECK static inline int ompi_win_take_failure(ompi_win_t *win)
{
    if (OPAL_LIKELY(win->failure.error == MPI_SUCCESS)) {
        return MPI_SUCCESS;
    }
    const int err = ompi_request_take_error(&win->failure);
    win->failure.error = MPI_SUCCESS;
    return err;
}

/* Does both. */
OPAL_MUST_CHECK static inline int ompi_win_complete_accesses(ompi_win_t *win, const ompi_target_t *target,
                                                             ompi_completion_t completion)
{
    if (OPAL_UNLIKELY(!opal_list_is_empty(&win->busy_channels))) {
        ompi_channels_complete(win, target, completion);
    }
    return ompi_win_take_failure(win);
}

/* Frees the target's channel, if it has one. Its accesses must be complete, and the target must come into MPI. */
void ompi_channel_close(ompi_target_t *target);

#endif
