/* Updates are atomic and locks exclude, however many ranks compete and whether or not the target is inside MPI.
 * ranks: 2 8
 * also: OSPREY_CROSS_PROCESS_COPY=off
 */
#include <sched.h>
#include <stdatomic.h>

#include "test/mpi/win/window.h"

enum { CELLS = 16, BYTES = CELLS * sizeof(int64_t), ROUNDS = 20, FULL_RANKS = 8 };

static const int64_t one = 1;

static MPI_Aint cell(const window_t *window, int rank, int index)
{
    return window->starts[rank] + index * (MPI_Aint)sizeof(int64_t);
}

static void check_cell_of_rank_0(const window_t *window, int index, int64_t expected)
{
    MPI_Barrier(window->comm);
    int64_t value = 0;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
    MPI_Get(&value, 1, MPI_INT64_T, 0, cell(window, 0, index), 1, MPI_INT64_T, window->win);
    MPI_Win_unlock(0, window->win);
    CHECK_EQUAL(value, expected);
}

static void draw_tickets(const window_t *window)
{
    enum { TICKETS = 10 * ROUNDS };
    int64_t tickets[TICKETS];
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < TICKETS; i++) {
        MPI_Fetch_and_op(&one, &tickets[i], MPI_INT64_T, 0, cell(window, 0, 0), MPI_SUM, window->win);
        if (i % 10 == 0) {
            MPI_Win_flush(0, window->win);
        }
    }
    MPI_Win_unlock_all(window->win);
    int64_t sum = tickets[0];
    for (int i = 1; i < TICKETS; i++) {
        CHECK(tickets[i] > tickets[i - 1]);
        sum += tickets[i];
    }
    const int64_t total = (int64_t)TICKETS * window->size;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, window->comm);
    CHECK_EQUAL(sum, total * (total - 1) / 2);
    check_cell_of_rank_0(window, 0, total);
}

TEST(a_counter_gives_each_ticket_once_and_in_order)
{
    on_every_flavour(BYTES, draw_tickets);
}

static void mix_short_and_long_updates(const window_t *window)
{
    const int updates = check_scaled(20000, FULL_RANKS);
    const int64_t ones[] = {1, 1, 1};
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < updates; i++) {
        const int count = window->rank % 2 != 0 && i > updates / 4 ? 3 : 1;
        MPI_Accumulate(ones, count, MPI_INT64_T, 0, cell(window, 0, 0), count, MPI_INT64_T, MPI_SUM, window->win);
    }
    MPI_Win_unlock_all(window->win);
    check_cell_of_rank_0(window, 0, (int64_t)updates * window->size);
}

TEST(updates_of_one_element_and_of_several_lose_none)
{
    on_every_flavour(BYTES, mix_short_and_long_updates);
}

static void increment_without_atomics(const window_t *window, int index)
{
    int64_t value = 0;
    MPI_Get(&value, 1, MPI_INT64_T, 0, cell(window, 0, index), 1, MPI_INT64_T, window->win);
    MPI_Win_flush(0, window->win);
    value++;
    MPI_Put(&value, 1, MPI_INT64_T, 0, cell(window, 0, index), 1, MPI_INT64_T, window->win);
    MPI_Win_flush(0, window->win);
}

static void count_under_swapped_lock(const window_t *window)
{
    const int64_t nobody = 0;
    const int64_t me = window->rank + 1;
    const int home = window->size - 1;
    const int rounds = check_scaled(ROUNDS, FULL_RANKS);
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < rounds; i++) {
        int64_t holder = -1;
        while (holder != nobody) {
            MPI_Compare_and_swap(&me, &nobody, &holder, MPI_INT64_T, home, cell(window, home, 0), window->win);
            MPI_Win_flush(home, window->win);
        }
        increment_without_atomics(window, 1);
        MPI_Fetch_and_op(&nobody, &holder, MPI_INT64_T, home, cell(window, home, 0), MPI_REPLACE, window->win);
        MPI_Win_flush(home, window->win);
        CHECK_EQUAL(holder, me);
    }
    MPI_Win_unlock_all(window->win);
    check_cell_of_rank_0(window, 1, (int64_t)rounds * window->size);
}

TEST(a_lock_built_from_compare_and_swap_excludes)
{
    on_every_flavour(BYTES, count_under_swapped_lock);
}

static void count_under_locks(const window_t *window)
{
    const int rounds = check_scaled(ROUNDS, FULL_RANKS);
    for (int i = 0; i < rounds; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        increment_without_atomics(window, 0);
        increment_without_atomics(window, 1);
        MPI_Win_unlock(0, window->win);

        int64_t pair[2];
        i % 2 == 0 ? MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win) : MPI_Win_lock_all(0, window->win);
        MPI_Get(pair, 2, MPI_INT64_T, 0, cell(window, 0, 0), 2, MPI_INT64_T, window->win);
        i % 2 == 0 ? MPI_Win_unlock(0, window->win) : MPI_Win_unlock_all(window->win);
        CHECK_EQUAL(pair[0], pair[1]);
    }
    check_cell_of_rank_0(window, 0, (int64_t)rounds * window->size);
}

TEST(exclusive_locks_keep_out_writers_and_readers)
{
    on_every_flavour(BYTES, count_under_locks);
}

static void hold_shared_locks_together(const window_t *window)
{
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
    MPI_Accumulate(&one, 1, MPI_INT64_T, 0, cell(window, 0, 0), 1, MPI_INT64_T, MPI_SUM, window->win);
    MPI_Win_flush(0, window->win);
    MPI_Barrier(window->comm);
    MPI_Win_unlock(0, window->win);
    check_cell_of_rank_0(window, 0, window->size);
}

TEST(shared_locks_admit_each_other)
{
    on_every_flavour(BYTES, hold_shared_locks_together);
}

static void poll_under_locks(const window_t *window)
{
    for (int64_t seen = 0; window->rank == 0 && seen < window->size - 1;) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        memcpy(&seen, window->memory, sizeof seen);
        MPI_Win_unlock(0, window->win);
    }
    if (window->rank != 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        increment_without_atomics(window, 0);
        MPI_Win_unlock(0, window->win);
    }
    check_cell_of_rank_0(window, 0, window->size - 1);
}

TEST(a_rank_that_polls_under_its_own_lock_starves_nobody)
{
    on_every_flavour(BYTES, poll_under_locks);
}

static void poll_with_sync(const window_t *window)
{
    const int next = (window->rank + 1) % window->size;
    MPI_Win_lock_all(0, window->win);
    MPI_Accumulate(&one, 1, MPI_INT64_T, next, cell(window, next, 0), 1, MPI_INT64_T, MPI_SUM, window->win);
    MPI_Win_flush_local(next, window->win);
    while (*(volatile int64_t *)window->memory == 0) {
        MPI_Win_sync(window->win);
    }
    MPI_Win_unlock_all(window->win);
    check_cell_of_rank_0(window, 0, 1);
}

TEST(polling_with_win_sync_serves_the_others)
{
    on_every_flavour(BYTES, poll_with_sync);
}

/* The pauses lie around an origin's patience, so that it and the target often reach for the same batch. */
TEST(updates_happen_once_and_in_order_while_the_target_comes_and_goes)
{
    enum { UPDATES = 2000, LONG = 6000, LONGEST_PAUSE_NS = 12000 };
    window_t window = window_open(ON_MALLOC, LONG * sizeof(int64_t));
    int64_t *zeros = check_allocate(LONG * sizeof *zeros);
    MPI_Request finished = MPI_REQUEST_NULL;
    MPI_Win_lock_all(0, window.win);
    for (int64_t value = 1; value <= (check_size == 2 ? UPDATES : ROUNDS) && check_rank == 1; value++) {
        int64_t old = -1;
        if (value % 8 == 0) {
            MPI_Accumulate(zeros, LONG, MPI_INT64_T, 0, 0, LONG, MPI_INT64_T, MPI_SUM, window.win);
        }
        MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, 0, MPI_SUM, window.win);
        MPI_Win_flush(0, window.win);
        CHECK_EQUAL(old, value - 1);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &finished);
    for (int done = 0; !done; MPI_Test(&finished, &done, MPI_STATUS_IGNORE)) {
        const double end = MPI_Wtime() + 1e-9 * check_random_between(0, LONGEST_PAUSE_NS);
        while (check_rank == 0 && MPI_Wtime() < end) {
        }
    }
    MPI_Win_unlock_all(window.win);
    free(zeros);
    window_close(&window);
}

static void access_a_rank_that_computes(const window_t *window)
{
    if (window->rank == 0) {
        while (atomic_load((_Atomic int64_t *)window->memory) < window->size - 1) {
            sched_yield();
        }
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        increment_without_atomics(window, 1);
        int64_t old = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Rget_accumulate(&one, 1, MPI_INT64_T, &old, 1, MPI_INT64_T, 0, cell(window, 0, 0), 1, MPI_INT64_T, MPI_SUM,
                            window->win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, window->win);
    }
    check_cell_of_rank_0(window, 1, window->size - 1);
}

TEST(passive_epochs_finish_while_the_target_computes)
{
    const bool can_copy = check_all_copy_across();
    for (flavour_t flavour = 0; flavour < FLAVOURS; flavour++) {
        if (can_copy || flavour == SHARED) {
            window_t window = window_open(flavour, BYTES);
            access_a_rank_that_computes(&window);
            window_close(&window);
        }
    }
}

int main(void)
{
    return check_main();
}
