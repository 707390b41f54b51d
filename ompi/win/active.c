/* Active-target synchronisation. A target learns that accesses are done from a barrier or from a counter in its
 * control, each of which orders memory as a release and an acquire do. */
#include "ompi/coll/coll.h"
#include "ompi/object/memory.h"
#include "ompi/transport/node.h"
#include "ompi/win/channel.h"
#include "ompi/win/server.h"

typedef struct ompi_members {
    int count;
    ompi_target_t *targets[];
} members_t;

static size_t members_size(int count)
{
    return sizeof(members_t) + (size_t)count * sizeof(ompi_target_t *);
}

static void free_members(members_t *members)
{
    ompi_memory_give(members, members_size(members->count));
}

int ompi_win_fence(int assertions, ompi_win_t *win)
{
    int err = ompi_win_check_no_epoch(win, false);
    err = err ? err : ompi_win_check_not_posted(win);
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (!opal_list_is_empty(&win->busy_channels)) {
        ompi_channels_complete(win, NULL, OMPI_COMPLETE_AT_TARGET);
    }
    err = ompi_coll_barrier(win->comm, OMPI_BLOCKING, NULL);
    win->epoch = (assertions & MPI_MODE_NOSUCCEED) != 0 ? OMPI_EPOCH_NONE : OMPI_EPOCH_FENCE;
    win->accessed = false;
    return err ? err : ompi_win_take_failure(win);
}

/* Finds the targets that a group names. The caller frees them. */
static int find_members(const ompi_group_t *group, ompi_win_t *win, members_t **members_out)
{
    members_t *members = ompi_memory_take(members_size(group->size));
    if (members == NULL) {
        return ompi_error_no_memory();
    }
    members->count = group->size;
    for (int i = 0; i < group->size; i++) {
        const int rank = ompi_group_rank_of(win->comm->local_group, ompi_group_member(group, i));
        if (rank == MPI_UNDEFINED || (members->targets[i] = ompi_target_of(win, rank)) == NULL) {
            free_members(members);
            return rank == MPI_UNDEFINED
                       ? ompi_error(MPI_ERR_GROUP, "rank %d of group is not a member of the window", i)
                       : MPI_ERR_NO_MEM;
        }
    }
    *members_out = members;
    return MPI_SUCCESS;
}

/* Both sides of a pair get the same answer. */
static bool posts_in_place(const ompi_win_t *win, const ompi_target_t *partner)
{
    return partner->control != NULL && win->neighbour_count <= OMPI_POST_WORDS * OMPI_POST_WORD_BITS;
}

static _Atomic uint64_t *post_word(const ompi_win_t *win, ompi_control_t *target, const ompi_control_t *origin,
                                   uint64_t *bit)
{
    const size_t place = (size_t)(origin - win->controls);
    *bit = UINT64_C(1) << place % OMPI_POST_WORD_BITS;
    return &target->posts[place / OMPI_POST_WORD_BITS];
}

static void wake(const ompi_win_t *win, const ompi_target_t *partner)
{
    ompi_shm_wake(ompi_comm_peer(win->comm, partner->rank)->local_rank);
}

static void announce_post(const ompi_win_t *win, const ompi_target_t *origin)
{
    if (!posts_in_place(win, origin)) {
        ompi_win_send(win, origin->rank, OMPI_TAG_POST, "", 0);
        return;
    }
    uint64_t bit = 0;
    _Atomic uint64_t *word = post_word(win, win->control, origin->control, &bit);
    /* Release: our own accesses to the memory come first. The next flip waits for this origin's completion. */
    atomic_fetch_xor_explicit(word, bit, memory_order_release);
    wake(win, origin);
}

int ompi_win_post(const ompi_group_t *group, int assertions, ompi_win_t *win)
{
    members_t *origins = NULL;
    int err = ompi_win_check_not_posted(win);
    err = err ? err : find_members(group, win, &origins);
    if (err != MPI_SUCCESS) {
        return err;
    }
    for (int i = 0; i < origins->count && (assertions & MPI_MODE_NOCHECK) == 0; i++) {
        announce_post(win, origins->targets[i]);
    }
    win->completions += (uint64_t)origins->count;
    win->posted = true;
    free_members(origins);
    return MPI_SUCCESS;
}

static int await_post(const ompi_win_t *win, ompi_target_t *target)
{
    if (!posts_in_place(win, target)) {
        ompi_transfer_t post;
        ompi_win_start_recv(win, &post, target->rank, OMPI_TAG_POST, NULL, 0);
        return ompi_request_wait(&post.request);
    }
    uint64_t bit = 0;
    const _Atomic uint64_t *word = post_word(win, target->control, win->control, &bit);
    target->post_bit = !target->post_bit;
    for (ompi_wait_t wait = {0}; ((atomic_load_explicit(word, memory_order_acquire) & bit) != 0) != target->post_bit;) {
        ompi_wait_step(&wait);
    }
    return MPI_SUCCESS;
}

int ompi_win_start(const ompi_group_t *group, int assertions, ompi_win_t *win)
{
    int err = ompi_win_begin_epoch(win, false);
    err = err ? err : find_members(group, win, &win->starts);
    for (int i = 0; err == MPI_SUCCESS && i < group->size; i++) {
        ompi_target_t *target = win->starts->targets[i];
        target->epoch = OMPI_EPOCH_START;
        err = (assertions & MPI_MODE_NOCHECK) == 0 ? await_post(win, target) : MPI_SUCCESS;
    }
    return err;
}

int ompi_win_complete(ompi_win_t *win)
{
    members_t *starts = win->starts;
    if (starts == NULL) {
        return ompi_error(MPI_ERR_RMA_SYNC, "this process has not called MPI_Win_start");
    }
    int err = MPI_SUCCESS;
    for (int i = 0; i < starts->count; i++) {
        const int failure =
            starts->targets[i]->control == NULL ? ompi_channel_end_epoch(win, starts->targets[i]) : MPI_SUCCESS;
        err = err ? err : failure;
    }
    if (!opal_list_is_empty(&win->busy_channels)) {
        /* This also sets off the batches for all targets of this node together. */
        ompi_channels_complete(win, NULL, OMPI_COMPLETE_AT_ORIGIN);
    }
    for (int i = 0; i < starts->count; i++) {
        ompi_target_t *target = starts->targets[i];
        target->epoch = OMPI_EPOCH_NONE;
        if (target->control != NULL) {
            ompi_channels_complete(win, target, OMPI_COMPLETE_AT_TARGET);
            ompi_control_count_completion(target->control);
            wake(win, target);
        }
    }
    win->starts = NULL;
    free_members(starts);
    return err ? err : ompi_win_take_failure(win);
}

/* Closes the exposure epoch if all its origins have completed, and returns whether it is closed. */
static bool close_posts(ompi_win_t *win)
{
    win->posted =
        win->posted && atomic_load_explicit(&win->control->completions, memory_order_acquire) < win->completions;
    return !win->posted;
}

static int check_posted(const ompi_win_t *win)
{
    return win->posted ? MPI_SUCCESS : ompi_error(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_post is open");
}

int ompi_win_wait(ompi_win_t *win)
{
    const int err = check_posted(win);
    for (ompi_wait_t wait = {0}; !close_posts(win);) {
        ompi_wait_step(&wait);
    }
    return err;
}

int ompi_win_test(ompi_win_t *win, bool *done)
{
    const int err = check_posted(win);
    if (err == MPI_SUCCESS) {
        ompi_progress_test();
        *done = close_posts(win);
    }
    return err;
}
