/* Windows: the engines of the one-sided functions, but for those in access.h and passive.h.
 * docs/internals/windows.md describes the design. */
#ifndef OMPI_WIN_WIN_H
#define OMPI_WIN_WIN_H

#include "ompi/comm/comm.h"
#include "ompi/datatype/data.h"
#include "ompi/op/op.h"
#include "ompi/request/request.h"
#include "ompi/win/control.h"
#include "ompi/win/hints.h"

/* What lets this rank access a target. */
typedef enum {
    OMPI_EPOCH_NONE,
    OMPI_EPOCH_FENCE,
    OMPI_EPOCH_START,
    OMPI_EPOCH_UNCHECKED, /* a lock that MPI_MODE_NOCHECK spares us from taking */
    OMPI_EPOCH_SHARED,
    OMPI_EPOCH_EXCLUSIVE,
} ompi_epoch_t;

typedef struct ompi_target ompi_target_t;

/* A number for each rank, which takes no table if all are the same. */
typedef struct ompi_per_rank {
    int64_t common;
    int64_t *table;
} ompi_per_rank_t;

struct ompi_win {
    ompi_object_t object;
    ompi_comm_t *comm;       /* private */
    ompi_target_t **targets; /* by rank; NULL until first used */
    opal_link_t used_targets;
    ompi_control_t *control; /* this rank's */

    ompi_epoch_t epoch; /* towards all ranks: a fence's or MPI_Win_lock_all's */
    bool accessed;      /* since the last fence */
    bool stored;        /* by plain stores of this process, since its last full fence */
    unsigned polls;
    int locked_targets;
    struct ompi_members *starts; /* of an open MPI_Win_start */
    bool posted;                 /* the epoch of MPI_Win_post is open */
    uint64_t completions;        /* how many our control must count to end that one */
    opal_link_t busy_channels;   /* those with operations that are not complete */
    ompi_request_t failure;      /* holds an error of those until a synchronisation reports it */

    /* The attributes. Users get pointers to the numbers. */
    void *base;
    MPI_Aint size;
    int disp_unit;
    int flavor;

    ompi_per_rank_t sizes;
    ompi_per_rank_t disp_units;
    ompi_win_hints_t hints;

    /* The ranks on this node, in rising order, and the block that holds their controls and any allocated memory. */
    int neighbour_count;
    int *neighbours;
    ompi_control_t *controls;
    char *shared;
    opal_block_t shared_block;
    bool owns_shared;

    struct ompi_server *server;   /* NULL if every rank can map our memory */
    struct ompi_regions *regions; /* of a dynamic window */
};

static inline bool ompi_win_is_allocated(const ompi_win_t *win)
{
    return win->flavor == MPI_WIN_FLAVOR_ALLOCATE || win->flavor == MPI_WIN_FLAVOR_SHARED;
}

/* An out parameter of type `void *` is a `void **`. */

int ompi_win_alloc_mem(int64_t size, const ompi_info_t *info, void *base_out);
int ompi_win_free_mem(void *base);

int ompi_win_create(void *base, int64_t size, int64_t disp_unit, const ompi_info_t *info, ompi_comm_t *comm,
                    ompi_win_t **win_out);
int ompi_win_allocate(int flavor, int64_t size, int64_t disp_unit, const ompi_info_t *info, ompi_comm_t *comm,
                      void *base_out, ompi_win_t **win_out);
int ompi_win_create_dynamic(const ompi_info_t *info, ompi_comm_t *comm, ompi_win_t **win_out);
int ompi_win_free(ompi_win_t *win);

int ompi_win_attach(ompi_win_t *win, void *base, int64_t size);
int ompi_win_detach(ompi_win_t *win, const void *base);

int ompi_win_shared_query(ompi_win_t *win, int rank, int64_t *size, int64_t *disp_unit, void *base_out);
int ompi_win_get_attr(ompi_win_t *win, int keyval, void *value_out, bool *found);
int ompi_win_get_name(const ompi_win_t *win, char *name, int *length);
int ompi_win_get_group(const ompi_win_t *win, ompi_group_t **group_out);
int ompi_win_set_info(ompi_win_t *win, const ompi_info_t *info);
int ompi_win_get_info(const ompi_win_t *win, ompi_info_t **info_out);

int ompi_win_fence(int assertions, ompi_win_t *win);
int ompi_win_post(const ompi_group_t *group, int assertions, ompi_win_t *win);
int ompi_win_start(const ompi_group_t *group, int assertions, ompi_win_t *win);
int ompi_win_complete(ompi_win_t *win);
int ompi_win_wait(ompi_win_t *win);
int ompi_win_test(ompi_win_t *win, bool *done);

#endif
