/* Long series of epochs and accesses, which outlast every ring and buffer between an origin and its target.
 * ranks: 2 4
 * also: OSPREY_CROSS_PROCESS_COPY=off
 */
#include "test/mpi/win/window.h"

enum { LONG_ACCESS = 300001, WORD = sizeof(int64_t) };

/* The ranks that `rank` accesses in an epoch, as a mask. Every rank computes the same. */
static uint64_t targets_of(int rank, uint64_t key)
{
    check_stream_t stream = check_stream((int64_t)(key ^ (uint64_t)rank));
    return check_stream_next(&stream);
}

static bool accesses(int origin, int target, uint64_t key)
{
    return (targets_of(origin, key) >> target % 64 & 1) != 0;
}

static MPI_Group partners(const window_t *window, uint64_t key, bool as_origin)
{
    int ranks[CHECK_MAX_RANKS];
    int count = 0;
    for (int rank = window->size - 1; rank >= 0; rank--) {
        if (as_origin ? accesses(window->rank, rank, key) : accesses(rank, window->rank, key)) {
            ranks[count++] = rank;
        }
    }
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Win_get_group(window->win, &all);
    MPI_Group_incl(all, count, ranks, &group);
    MPI_Group_free(&all);
    return group;
}

static void change_groups(const window_t *window)
{
    int64_t expected[CHECK_MAX_RANKS] = {0};
    for (int64_t epoch = 1; epoch <= check_scaled(40, 4); epoch++) {
        const uint64_t key = check_random();
        const int assertions = key % 4 == 0 ? MPI_MODE_NOCHECK : 0;
        MPI_Group origins = partners(window, key, false);
        MPI_Group targets = partners(window, key, true);
        MPI_Win_post(origins, assertions, window->win);
        if (assertions != 0) {
            MPI_Barrier(window->comm);
        }
        MPI_Win_start(targets, assertions, window->win);
        for (int rank = 0; rank < window->size; rank++) {
            /* In some epochs there is nothing to carry the completion. */
            if (accesses(window->rank, rank, key) && epoch % 5 != 0) {
                MPI_Put(&epoch, 1, MPI_INT64_T, rank, window->starts[rank] + window->rank * WORD, 1, MPI_INT64_T,
                        window->win);
            }
            expected[rank] = accesses(rank, window->rank, key) && epoch % 5 != 0 ? epoch : expected[rank];
        }
        MPI_Win_complete(window->win);
        MPI_Win_wait(window->win);
        CHECK_BYTES(window->memory, expected, (size_t)window->size * WORD);
        MPI_Group_free(&origins);
        MPI_Group_free(&targets);
    }
}

TEST(post_and_start_match_while_their_groups_change)
{
    on_every_flavour(CHECK_MAX_RANKS * WORD, change_groups);
}

static void reuse_buffer(const window_t *window)
{
    const int next = (window->rank + 1) % window->size;
    MPI_Win win = window->win;
    char *buffer = check_allocate(LONG_ACCESS);
    MPI_Request request = MPI_REQUEST_NULL;
    for (uint64_t round = 0; round < 4; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
        for (int half = 0; half < 2; half++) {
            const MPI_Aint at = window->starts[next] + half * LONG_ACCESS;
            check_fill(buffer, LONG_ACCESS, 2 * round + (uint64_t)half);
            if (round % 2 == 0) {
                MPI_Put(buffer, LONG_ACCESS, MPI_BYTE, next, at, LONG_ACCESS, MPI_BYTE, win);
                MPI_Win_flush_local(next, win);
            } else {
                MPI_Rput(buffer, LONG_ACCESS, MPI_BYTE, next, at, LONG_ACCESS, MPI_BYTE, win, &request);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            }
        }
        memset(buffer, 0, LONG_ACCESS);
        MPI_Win_unlock(next, win);
        MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
        MPI_Rget(buffer, LONG_ACCESS, MPI_BYTE, next, window->starts[next], LONG_ACCESS, MPI_BYTE, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_FILLED(buffer, LONG_ACCESS, 2 * round);
        MPI_Get(buffer, LONG_ACCESS, MPI_BYTE, next, window->starts[next] + LONG_ACCESS, LONG_ACCESS, MPI_BYTE, win);
        MPI_Win_unlock(next, win);
        CHECK_FILLED(buffer, LONG_ACCESS, 2 * round + 1);
    }
    free(buffer);
}

TEST(the_buffer_of_a_long_put_is_free_after_local_completion)
{
    on_every_flavour(2 * LONG_ACCESS, reuse_buffer);
}

static void count_in_bursts(const window_t *window)
{
    enum { CELLS = 7, BURST = 1500 };
    const int next = (window->rank + 1) % window->size;
    const int64_t one = 1;
    int64_t *found = check_allocate(BURST * sizeof *found);
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < BURST; i++) {
        const MPI_Aint at = window->starts[next] + i % CELLS * WORD;
        MPI_Accumulate(&one, 1, MPI_INT64_T, next, at, 1, MPI_INT64_T, MPI_SUM, window->win);
        MPI_Fetch_and_op(&one, &found[i], MPI_INT64_T, next, at, MPI_SUM, window->win);
    }
    MPI_Win_unlock_all(window->win);
    for (int i = 0; i < BURST; i++) {
        CHECK_EQUAL(found[i], i / CELLS * 2 + 1);
    }
    free(found);
}

TEST(brief_updates_keep_their_order_over_many_batches)
{
    on_every_flavour(64 * WORD, count_in_bursts);
}

int main(void)
{
    return check_main();
}
