/* The corners of accesses and epochs, and the errors that guard them.
 * ranks: 1 3
 * also: OSPREY_CROSS_PROCESS_COPY=off
 */
#include <complex.h>

#include "test/mpi/win/window.h"

enum { BYTES = 256 << 10 };

static int next_rank(const window_t *window)
{
    return (window->rank + 1) % window->size;
}

static void use_large_forms(const window_t *window)
{
    const int next = next_rank(window);
    const MPI_Aint at = window->starts[next];
    MPI_Win win = window->win;
    const int values[] = {1, 20};
    int found[4] = {0};
    MPI_Request requests[4];
    MPI_Win_lock_all(0, win);
    MPI_Put_c(&values[0], 1, MPI_INT, next, at, 1, MPI_INT, win);
    MPI_Rput_c(&values[1], 1, MPI_INT, next, at + 4, 1, MPI_INT, win, &requests[0]);
    MPI_Win_flush(next, win);
    MPI_Accumulate_c(&values[1], 1, MPI_INT, next, at, 1, MPI_INT, MPI_SUM, win);
    MPI_Raccumulate_c(&values[1], 1, MPI_INT, next, at, 1, MPI_INT, MPI_PROD, win, &requests[1]);
    MPI_Get_accumulate_c(&values[0], 1, MPI_INT, &found[0], 1, MPI_INT, next, at, 1, MPI_INT, MPI_SUM, win);
    MPI_Rget_accumulate_c(NULL, -1, MPI_DATATYPE_NULL, &found[1], 1, MPI_INT, next, at, 1, MPI_INT, MPI_NO_OP, win,
                          &requests[2]);
    MPI_Get_c(&found[2], 1, MPI_INT, next, at + 4, 1, MPI_INT, win);
    MPI_Rget_c(&found[3], 1, MPI_INT, next, at + 4, 1, MPI_INT, win, &requests[3]);
    for (int done = 0; !done;) {
        MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
    }
    MPI_Win_unlock_all(win);
    CHECK_BYTES(found, ((int[]){420, 421, 20, 20}), sizeof found);
}

TEST(the_large_forms_work)
{
    on_every_flavour(BYTES, use_large_forms);
}

static void move_much(const window_t *window)
{
    enum { MUCH = 3 << 20 };
    const int next = next_rank(window);
    char *buffer = check_allocate(MUCH);
    check_fill(buffer, MUCH, (uint64_t)next);
    MPI_Win_fence(0, window->win);
    MPI_Put(buffer, MUCH, MPI_BYTE, next, window->starts[next] + 1, MUCH, MPI_BYTE, window->win);
    MPI_Win_fence(0, window->win);
    CHECK_FILLED(window->memory + 1, MUCH, (uint64_t)window->rank);
    memset(buffer, 0, MUCH);
    MPI_Get(buffer, MUCH, MPI_BYTE, 0, window->starts[0] + 1, MUCH, MPI_BYTE, window->win);
    MPI_Win_fence(0, window->win);
    CHECK_FILLED(buffer, MUCH, 0);
    free(buffer);
}

TEST(megabytes_arrive_whole)
{
    on_every_flavour((3 << 20) + 1, move_much);
}

static void update_odd_elements(const window_t *window)
{
    const long double complex step = 1 + 2 * I;
    const float half = 0.5F;
    const bool yes = true;
    const MPI_Aint at = window->starts[0];
    MPI_Win_fence(0, window->win);
    MPI_Accumulate(&half, 1, MPI_FLOAT, 0, at + 64, 1, MPI_FLOAT, MPI_SUM, window->win);
    MPI_Accumulate(&yes, 1, MPI_C_BOOL, 0, at + 70, 1, MPI_C_BOOL, MPI_LXOR, window->win);
    MPI_Accumulate(&step, 1, MPI_C_LONG_DOUBLE_COMPLEX, 0, at, 1, MPI_C_LONG_DOUBLE_COMPLEX, MPI_SUM, window->win);
    MPI_Accumulate(&window->size, 1, MPI_INT32_T, 0, at + 127, 1, MPI_INT, MPI_SUM, window->win);
    MPI_Win_fence(0, window->win);
    struct {
        long double complex sum;
        float halves;
        int misaligned;
    } found;
    memcpy(&found.sum, window->memory, sizeof found.sum);
    memcpy(&found.halves, window->memory + 64, sizeof found.halves);
    memcpy(&found.misaligned, window->memory + 127, sizeof found.misaligned);
    const int count = window->rank == 0 ? window->size : 0;
    CHECK(found.sum == count * step && found.halves == (float)count * half && found.misaligned == count * count);
    CHECK_EQUAL(window->memory[70], count % 2);
}

TEST(wide_and_misaligned_elements_are_updated)
{
    on_every_flavour(BYTES, update_odd_elements);
}

static void use_every_operator(const window_t *window)
{
    const MPI_Op ops[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_LAND,   MPI_LOR,
                          MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
    const int expected[][2] = {{18, 3}, {72, 0}, {6, 0},  {12, 3}, {1, 0}, {1, 1},
                               {0, 1},  {4, 0},  {14, 3}, {10, 3}, {6, 3}, {12, 0}};
    const int first[] = {12, 0};
    const int second[] = {6, 3};
    const int next = next_rank(window);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window->win);
    for (size_t i = 0; i < CHECK_COUNT_OF(ops); i++) {
        const bool on_pairs = ops[i] == MPI_MINLOC || ops[i] == MPI_MAXLOC;
        MPI_Datatype type = on_pairs ? MPI_2INT : MPI_INT;
        const int count = on_pairs ? 1 : 2;
        const MPI_Aint at = window->starts[next] + (MPI_Aint)(i * sizeof first);
        int found[2];
        MPI_Accumulate(first, count, type, next, at, count, type, MPI_REPLACE, window->win);
        MPI_Accumulate(second, count, type, next, at, count, type, ops[i], window->win);
        MPI_Get_accumulate(NULL, 0, type, found, count, type, next, at, count, type, MPI_NO_OP, window->win);
        MPI_Win_flush_local(next, window->win);
        CHECK_BYTES(found, expected[i], sizeof found);
    }
    MPI_Win_unlock(next, window->win);
}

TEST(every_predefined_operator_applies)
{
    on_every_flavour(BYTES, use_every_operator);
}

static void use_unequal_lengths(const window_t *window)
{
    const int next = next_rank(window);
    const MPI_Aint at = window->starts[next];
    const int values[] = {1, 2, 3};
    int found[4] = {-1, -1, -1, -1};
    int both = 5;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window->win);
    MPI_Put(values, 3, MPI_INT, next, at, 4, MPI_INT, window->win);
    MPI_Win_flush(next, window->win);
    MPI_Get_accumulate(values, 2, MPI_INT, found, 4, MPI_INT, next, at, 3, MPI_INT, MPI_SUM, window->win);
    MPI_Fetch_and_op(&both, &both, MPI_INT, next, at, MPI_REPLACE, window->win);
    MPI_Put(NULL, 0, MPI_INT, next, at + 2 * BYTES, 0, MPI_INT, window->win);
    MPI_Put(values, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window->win);
    MPI_Win_unlock(next, window->win);
    MPI_Barrier(window->comm);
    CHECK_BYTES(found, ((int[]){1, 2, 3, -1}), sizeof found);
    CHECK_EQUAL(both, 2);
    CHECK_BYTES(window->memory, ((int[]){5, 4, 3, 0}), sizeof found);
}

TEST(the_receiving_side_may_be_longer)
{
    on_every_flavour(BYTES, use_unequal_lengths);
}

static MPI_Group group_of(const window_t *window, int rank)
{
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group one = MPI_GROUP_NULL;
    MPI_Win_get_group(window->win, &all);
    MPI_Group_incl(all, 1, &rank, &one);
    MPI_Group_free(&all);
    return one;
}

static void pass_around_a_ring(const window_t *window)
{
    const int next = next_rank(window);
    MPI_Group from = group_of(window, (window->rank + window->size - 1) % window->size);
    MPI_Group to = group_of(window, next);
    for (int round = 1; round <= 4; round++) {
        const int unchecked = round % 2 * MPI_MODE_NOCHECK;
        int done = 0;
        MPI_Win_post(from, unchecked, window->win);
        MPI_Win_test(window->win, &done);
        CHECK(!done);
        MPI_Barrier(window->comm);
        MPI_Win_start(to, unchecked, window->win);
        MPI_Put(&round, 1, MPI_INT, next, window->starts[next], 1, MPI_INT, window->win);
        MPI_Win_complete(window->win);
        while (!done) {
            MPI_Win_test(window->win, &done);
        }
        CHECK_BYTES(window->memory, &round, sizeof round);
    }
    MPI_Win_post(MPI_GROUP_EMPTY, 0, window->win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, window->win);
    MPI_Win_complete(window->win);
    MPI_Win_wait(window->win);
    MPI_Group_free(&from);
    MPI_Group_free(&to);
}

TEST(test_is_true_only_after_the_origin_completes)
{
    on_every_flavour(BYTES, pass_around_a_ring);
}

/* Another node's dynamic window reports a refusal only when the access is completed. */
static int flushed(int err, MPI_Win win)
{
    return err != MPI_SUCCESS ? err : MPI_Win_flush_all(win);
}

static void reach_outside(const window_t *window)
{
    const int next = next_rank(window);
    const MPI_Aint at = window->starts[next];
    MPI_Win win = window->win;
    char *ones = memset(check_allocate(BYTES), 1, BYTES);
    MPI_Datatype strided[2];
    MPI_Type_vector(2, 1, BYTES, MPI_BYTE, &strided[0]);
    MPI_Type_vector(2, 1, -1, MPI_BYTE, &strided[1]);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_OK(MPI_Win_lock_all(0, win));
    CHECK_ERROR(flushed(MPI_Put(ones, BYTES, MPI_BYTE, next, at + 1, BYTES, MPI_BYTE, win), win), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(flushed(MPI_Get(ones, 2, MPI_BYTE, next, at + BYTES - 1, 2, MPI_BYTE, win), win), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(flushed(MPI_Fetch_and_op(ones, ones + 8, MPI_INT, next, at + BYTES - 3, MPI_SUM, win), win),
                MPI_ERR_RMA_RANGE);
    CHECK_ERROR(flushed(MPI_Put(ones, 2, MPI_BYTE, next, INT64_MAX, 2, MPI_BYTE, win), win), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(flushed(MPI_Put(ones, 2, MPI_BYTE, next, -1, 2, MPI_BYTE, win), win),
                is_dynamic(window->flavour) ? MPI_ERR_RMA_RANGE : MPI_ERR_DISP);
    for (int i = 0; i < 2; i++) {
        MPI_Type_commit(&strided[i]);
        CHECK_ERROR(flushed(MPI_Put(ones, 2, MPI_BYTE, next, at, 1, strided[i], win), win), MPI_ERR_RMA_RANGE);
        MPI_Type_free(&strided[i]);
    }
    CHECK_OK(MPI_Win_unlock_all(win));
    MPI_Barrier(window->comm);
    CHECK(memchr(window->memory, 1, BYTES) == NULL && memchr(ones, 0, BYTES) == NULL);
    free(ones);
}

TEST(an_access_outside_the_window_touches_nothing)
{
    on_every_flavour(BYTES, reach_outside);
}

static void misuse_epochs(const window_t *window)
{
    const int next = next_rank(window);
    MPI_Win win = window->win;
    int value = 0;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Put(&next, 1, MPI_INT, next, window->starts[next], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_unlock(next, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_flush(next, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_flush_local_all(win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_test(win, &value), MPI_ERR_RMA_SYNC);

    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, window->rank, 0, win));
    CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, window->rank, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Get(&value, 1, MPI_INT, next, window->starts[next], 1, MPI_INT, win),
                next == window->rank ? MPI_SUCCESS : MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_start(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    CHECK_OK(MPI_Win_unlock(window->rank, win));

    CHECK_OK(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    CHECK_ERROR(MPI_Win_post(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_OK(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    CHECK_ERROR(MPI_Get(&value, 1, MPI_INT, next, window->starts[next], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_OK(MPI_Win_complete(win));
    CHECK_ERROR(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    CHECK_OK(MPI_Win_wait(win));

    CHECK_OK(MPI_Win_fence(0, win));
    CHECK_OK(MPI_Get(&value, 1, MPI_INT, next, window->starts[next], 1, MPI_INT, win));
    CHECK_ERROR(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    CHECK_ERROR(MPI_Get(&value, 1, MPI_INT, next, window->starts[next], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_EQUAL(value, 0);
}

TEST(calls_outside_their_epoch_are_refused)
{
    on_every_flavour(BYTES, misuse_epochs);
}

static void do_nothing(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)length, (void)type;
}

TEST(bad_arguments_are_refused)
{
    window_t window = window_open(ALLOCATED, BYTES);
    MPI_Win win = window.win;
    double values[3] = {0};
    MPI_Op own = MPI_OP_NULL;
    MPI_Datatype derived = MPI_DATATYPE_NULL;
    MPI_Op_create(do_nothing, 1, &own);
    MPI_Type_contiguous(1, MPI_INT, &derived);
    MPI_Type_commit(&derived);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, check_size, 0, win), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
    CHECK_ERROR(MPI_Win_attach(win, values, 8), MPI_ERR_RMA_FLAVOR);
    CHECK_OK(MPI_Win_lock_all(0, win));
    CHECK_ERROR(MPI_Put(values, 2, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_ERROR(MPI_Get(values, 1, MPI_INT, 0, 0, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_ERROR(MPI_Get(values, 1, MPI_INT, 0, 0, -1, MPI_INT, win), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Accumulate(values, 1, MPI_INT, 0, 0, 1, MPI_INT, own, win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Accumulate(values, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Accumulate(values, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_BAND, win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Accumulate(values, 1, MPI_DOUBLE, 0, 0, 1, MPI_INT64_T, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Fetch_and_op(values, values + 1, derived, 0, 0, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Fetch_and_op(NULL, values, MPI_INT, 0, 0, MPI_SUM, win), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Compare_and_swap(values, values + 1, values + 2, MPI_DOUBLE, 0, 0, win), MPI_ERR_TYPE);
    CHECK_OK(MPI_Win_unlock_all(win));
    CHECK_ERROR(MPI_Free_mem(values), MPI_ERR_BASE);
    CHECK_ERROR(MPI_Free_mem(window.memory), MPI_ERR_BASE);
    MPI_Op_free(&own);
    MPI_Type_free(&derived);
    window_close(&window);
}

TEST(regions_may_not_overlap_and_are_gone_once_detached)
{
    window_t window = window_open(DYNAMIC_ON_ALLOC_MEM, BYTES);
    MPI_Win win = window.win;
    const int next = next_rank(&window);
    int value = 0;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Win_attach(win, window.memory + 8, 8), MPI_ERR_RMA_ATTACH);
    CHECK_ERROR(MPI_Win_detach(win, window.memory + 8), MPI_ERR_BASE);
    CHECK_OK(MPI_Win_attach(win, window.memory + 8, 0));
    CHECK_OK(MPI_Win_detach(win, window.memory + 8));
    CHECK_OK(MPI_Win_lock_all(0, win));
    CHECK_OK(flushed(MPI_Get(&value, 1, MPI_INT, next, window.starts[next], 1, MPI_INT, win), win));
    MPI_Barrier(window.comm);
    CHECK_OK(MPI_Win_detach(win, window.memory));
    MPI_Barrier(window.comm);
    CHECK_ERROR(flushed(MPI_Get(&value, 1, MPI_INT, next, window.starts[next], 1, MPI_INT, win), win),
                MPI_ERR_RMA_RANGE);
    CHECK_OK(MPI_Win_unlock_all(win));
    window_close(&window);
}

TEST(a_window_that_cannot_be_had_fails_on_every_rank)
{
    const MPI_Aint sizes[] = {(MPI_Aint)1 << 45, INT64_MAX};
    void *memory = NULL;
    MPI_Win win = MPI_WIN_NULL;
    for (size_t i = 0; i < CHECK_COUNT_OF(sizes); i++) {
        const MPI_Aint size = check_rank == check_size - 1 ? sizes[i] : 8;
        CHECK_ERROR(MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win), MPI_ERR_NO_MEM);
        CHECK_ERROR(MPI_Alloc_mem(sizes[i], MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
    }
    CHECK_ERROR(MPI_Win_create(check_rank == 0 ? NULL : &memory, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
                MPI_ERR_BASE);
    CHECK_ERROR(MPI_Win_allocate(-1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win), MPI_ERR_SIZE);
    CHECK_ERROR(MPI_Win_allocate(8, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win), MPI_ERR_DISP);
    MPI_Comm node = check_node();
    int neighbours = 0;
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    if (neighbours < check_size) {
        CHECK_ERROR(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win), MPI_ERR_RMA_SHARED);
    }
    CHECK(win == MPI_WIN_NULL && memory == NULL);
}

int main(void)
{
    return check_main();
}
