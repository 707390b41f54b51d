/* Windows and their memory are made, described and freed as asked.
 * ranks: 1 3
 */
#include "test/mpi/win/window.h"

static MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static void check_hint(MPI_Win win, const char *key, const char *expected)
{
    MPI_Info info = MPI_INFO_NULL;
    MPI_Win_get_info(win, &info);
    char value[64] = "(absent)";
    int length = sizeof value;
    int found = 0;
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK_THAT(strcmp(value, expected) == 0, "%s is %s, expected %s", key, value, expected);
    MPI_Info_free(&info);
}

static void *attribute(MPI_Win win, int key)
{
    void *value = NULL;
    int found = 0;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

static void check_attributes(const window_t *window)
{
    const bool dynamic = is_dynamic(window->flavour);
    const int flavor = dynamic                        ? MPI_WIN_FLAVOR_DYNAMIC
                       : window->flavour == ALLOCATED ? MPI_WIN_FLAVOR_ALLOCATE
                       : window->flavour == SHARED    ? MPI_WIN_FLAVOR_SHARED
                                                      : MPI_WIN_FLAVOR_CREATE;
    CHECK_EQUAL(attribute(window->win, MPI_WIN_BASE), dynamic ? MPI_BOTTOM : window->memory);
    CHECK_EQUAL(*(MPI_Aint *)attribute(window->win, MPI_WIN_SIZE), dynamic ? 0 : 100);
    CHECK_EQUAL(*(int *)attribute(window->win, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQUAL(*(int *)attribute(window->win, MPI_WIN_CREATE_FLAVOR), flavor);
    CHECK_EQUAL(*(int *)attribute(window->win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);

    MPI_Group groups[2];
    int likeness = MPI_UNEQUAL;
    MPI_Win_get_group(window->win, &groups[0]);
    MPI_Comm_group(window->comm, &groups[1]);
    MPI_Group_compare(groups[0], groups[1], &likeness);
    CHECK_EQUAL(likeness, MPI_IDENT);
    MPI_Group_free(&groups[0]);
    MPI_Group_free(&groups[1]);

    char name[MPI_MAX_OBJECT_NAME];
    int length = -1;
    MPI_Win_get_name(window->win, name, &length);
    CHECK_EQUAL(length, 0);
    MPI_Win_set_name(window->win, "halo");
    MPI_Win_get_name(window->win, name, &length);
    CHECK_STRING(name, "halo");
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    CHECK_STRING(name, "MPI_WIN_NULL");
}

TEST(attributes_group_and_name_describe_the_window)
{
    on_every_flavour(100, check_attributes);
}

static int count_deletion(MPI_Win win, int key, void *value, void *extra)
{
    (void)key, (void)extra;
    *(int *)value += *(int *)attribute(win, MPI_WIN_DISP_UNIT);
    return MPI_SUCCESS;
}

TEST(freeing_deletes_attributes_while_the_window_still_works)
{
    int key = MPI_KEYVAL_INVALID;
    int deletions = 0;
    window_t window = window_open(ALLOCATED, 8);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(window.win, key, &deletions);
    CHECK_EQUAL(attribute(window.win, key), &deletions);
    window_close(&window);
    CHECK_EQUAL(deletions, 1);
    MPI_Win_free_keyval(&key);
}

TEST(each_target_has_its_own_size_and_unit)
{
    for (int created = 0; created < 2; created++) {
        const MPI_Aint unit = (check_rank + 1) * (MPI_Aint)sizeof(int);
        int own[3 * CHECK_MAX_RANKS];
        int *memory = own;
        MPI_Win win = MPI_WIN_NULL;
        created ? MPI_Win_create_c(own, 3 * unit, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &win)
                : MPI_Win_allocate_c(3 * unit, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
        MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
        const int next = (check_rank + 1) % check_size;
        CHECK_OK(MPI_Win_fence(0, win));
        CHECK_OK(MPI_Put(&next, 1, MPI_INT, next, 2, 1, MPI_INT, win));
        CHECK_ERROR(MPI_Put(&next, 1, MPI_INT, next, 3, 1, MPI_INT, win), MPI_ERR_RMA_RANGE);
        CHECK_OK(MPI_Win_fence(0, win));
        CHECK_EQUAL(memory[2 * (check_rank + 1)], check_rank);
        CHECK_OK(MPI_Win_free(&win));
    }
}

TEST(equal_sizes_and_units_take_no_table)
{
    int level = 0;
    int index = 0;
    int count = 0;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    CHECK_EQUAL(MPI_T_init_thread(MPI_THREAD_SINGLE, &level), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_get_index("window_table_bytes", MPI_T_PVAR_CLASS_COUNTER, &index), MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    MPI_T_pvar_start(session, handle);
    for (int differing = 0; differing <= 2; differing++) {
        unsigned long long before = 0;
        unsigned long long after = 0;
        CHECK_EQUAL(MPI_T_pvar_read(session, handle, &before), MPI_SUCCESS);
        void *memory = NULL;
        MPI_Win win = MPI_WIN_NULL;
        MPI_Info info = info_of("same_size", differing > 0 ? "false" : "true");
        MPI_Info_set(info, "same_disp_unit", differing > 1 ? "false" : "true");
        MPI_Win_allocate(8 + (differing > 0) * check_rank, 1 + (differing > 1) * check_rank, info, MPI_COMM_WORLD,
                         &memory, &win);
        MPI_T_pvar_read(session, handle, &after);
        CHECK_EQUAL(after - before, check_size > 1 ? differing * check_size * 8 : 0);
        check_hint(win, "same_size", differing > 0 ? "false" : "true");
        check_hint(win, "same_disp_unit", differing > 1 ? "false" : "true");
        MPI_Win_free(&win);
        MPI_Info_free(&info);
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

TEST(hints_are_reported_and_can_change)
{
    MPI_Win win = MPI_WIN_NULL;
    MPI_Info info = info_of("accumulate_ordering", "waw, rar");
    MPI_Info_set(info, "colour", "blue");
    MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
    check_hint(win, "accumulate_ordering", "rar,waw");
    check_hint(win, "accumulate_ops", "same_op_no_op");
    check_hint(win, "no_locks", "false");
    check_hint(win, "colour", "(absent)");
    MPI_Info_set(info, "accumulate_ordering", "rar,wow");
    MPI_Info_set(info, "accumulate_ops", "same_op");
    MPI_Info_set(info, "no_locks", "true");
    MPI_Info_set(info, "mpi_accumulate_granularity", "64");
    MPI_Win_set_info(win, info);
    check_hint(win, "accumulate_ordering", "rar,waw");
    check_hint(win, "accumulate_ops", "same_op");
    check_hint(win, "mpi_accumulate_granularity", "64");
    MPI_Info_free(&info);
    info = info_of("accumulate_ordering", "none");
    MPI_Win_set_info(win, info);
    check_hint(win, "accumulate_ordering", "none");
    check_hint(win, "no_locks", "true");
    MPI_Info_free(&info);
    MPI_Win_free(&win);
}

TEST(memory_is_aligned_as_asked)
{
    const char *const alignments[] = {"16", "512", "4096", "2097152"};
    MPI_Comm node = check_node();
    int rank = 0;
    MPI_Comm_rank(node, &rank);
    for (size_t i = 0; i < CHECK_COUNT_OF(alignments); i++) {
        const uintptr_t alignment = strtoul(alignments[i], NULL, 10);
        const MPI_Aint size = 33 + 5 * check_rank;
        MPI_Info info = info_of("mpi_minimum_memory_alignment", alignments[i]);
        void *memory = NULL;
        MPI_Win win = MPI_WIN_NULL;
        MPI_Alloc_mem(size, info, &memory);
        CHECK_EQUAL((uintptr_t)memory % alignment, 0);
        MPI_Free_mem(memory);
        MPI_Win_allocate(size, 1, info, MPI_COMM_WORLD, &memory, &win);
        CHECK_EQUAL((uintptr_t)memory % alignment, 0);
        check_fill(memory, (size_t)size, (uint64_t)check_rank);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_FILLED(memory, (size_t)size, (uint64_t)check_rank);
        check_hint(win, "mpi_minimum_memory_alignment", i == 0 ? "64" : alignments[i]);
        MPI_Win_free(&win);
        MPI_Win_allocate_shared(rank == 0 ? 0 : size, 1, info, node, &memory, &win);
        CHECK(rank != 1 || (uintptr_t)memory % alignment == 0);
        MPI_Win_free(&win);
        MPI_Info_free(&info);
    }
    MPI_Comm_free(&node);
}

TEST(shared_memory_is_contiguous_unless_told_otherwise)
{
    MPI_Comm node = check_node();
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &ranks);
    for (int apart = 0; apart < 2; apart++) {
        MPI_Info info = info_of("alloc_shared_noncontig", apart ? "true" : "false");
        char *mine = NULL;
        MPI_Win win = MPI_WIN_NULL;
        MPI_Win_allocate_shared_c(3 * rank, rank + 1, info, node, &mine, &win);
        check_hint(win, "alloc_shared_noncontig", apart ? "true" : "false");
        CHECK_EQUAL(mine == NULL, apart && rank == 0);
        for (int i = 0; i < 3 * rank; i++) {
            mine[i] = (char)rank;
        }
        MPI_Win_fence(0, win);
        char *end = NULL;
        for (int other = 1; other < ranks; other++) {
            MPI_Aint size = 0;
            MPI_Aint unit = 0;
            char *theirs = NULL;
            MPI_Win_shared_query_c(win, other, &size, &unit, &theirs);
            CHECK(size == 3 * other && unit == other + 1 && theirs[0] == other && theirs[size - 1] == other);
            CHECK(apart ? (uintptr_t)theirs % 64 == 0 : end == NULL || theirs == end);
            end = theirs + size;
        }
        MPI_Aint size = -1;
        int unit = 0;
        MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &end);
        CHECK_EQUAL(size, ranks > 1 ? 3 : 0);
        MPI_Win_free(&win);
        MPI_Info_free(&info);
    }
    MPI_Comm_free(&node);
}

TEST(only_memory_that_can_be_mapped_is_given_by_a_query)
{
    MPI_Comm node = check_node();
    int neighbours = 0;
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    const flavour_t flavours[] = {ALLOCATED, ON_ALLOC_MEM, ON_MALLOC};
    for (size_t i = 0; i < CHECK_COUNT_OF(flavours); i++) {
        window_t window = window_open(flavours[i], 8);
        window.memory[7] = (char)check_rank;
        MPI_Win_fence(0, window.win);
        int mapped = 0;
        for (int rank = 0; rank < check_size; rank++) {
            MPI_Aint size = 0;
            int unit = 0;
            char *memory = NULL;
            MPI_Win_shared_query(window.win, rank, &size, &unit, &memory);
            CHECK(size == 0 || (size == 8 && memory[7] == rank));
            mapped += size != 0;
        }
        CHECK_EQUAL(mapped, flavours[i] == ON_MALLOC ? 1 : neighbours);
        window_close(&window);
    }
}

TEST(a_dynamic_window_takes_100000_regions_in_any_order)
{
    enum { REGIONS = 100000, STEP = 7919, VISITS = 2000 };
    int(*cells)[2] = check_allocate(REGIONS * sizeof *cells);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int i = 0; i < REGIONS; i++) {
        MPI_Win_attach(win, cells[i * STEP % REGIONS], sizeof(int));
    }
    const int next = (check_rank + 1) % check_size;
    MPI_Aint start = 0;
    MPI_Get_address(cells, &start);
    MPI_Sendrecv_replace(&start, 1, MPI_AINT, (check_rank + check_size - 1) % check_size, 0, next, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    int values[VISITS];
    MPI_Win_fence(0, win);
    for (int i = 0; i < VISITS; i++) {
        values[i] = i + 1;
        MPI_Put(&values[i], 1, MPI_INT, next, start + i * (REGIONS / VISITS) * (MPI_Aint)sizeof *cells, 1, MPI_INT,
                win);
    }
    MPI_Win_fence(0, win);
    for (int i = 0; i < REGIONS; i++) {
        CHECK_EQUAL(cells[i][0], i % (REGIONS / VISITS) == 0 ? i / (REGIONS / VISITS) + 1 : 0);
        MPI_Win_detach(win, cells[i]);
    }
    MPI_Win_free(&win);
    free(cells);
}

TEST(alloc_mem_serves_more_blocks_than_a_process_has_mappings)
{
    enum { BLOCKS = 100000 };
    int **blocks = check_allocate(BLOCKS * sizeof *blocks);
    for (int i = 0; i < BLOCKS; i++) {
        MPI_Alloc_mem((MPI_Aint)sizeof(int) * (1 + i % 20), MPI_INFO_NULL, &blocks[i]);
        blocks[i][i % 20] = i;
    }
    for (int i = 0; i < BLOCKS; i++) {
        CHECK_EQUAL(blocks[i][i % 20], i);
        MPI_Free_mem(blocks[i]);
    }
    free(blocks);
}

TEST(a_window_outlives_its_communicator_and_may_be_empty)
{
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -check_rank, &reversed);
    int sum = 0;
    MPI_Win win = MPI_WIN_NULL;
    const bool is_home = check_rank == check_size - 1;
    MPI_Win_create(is_home ? &sum : NULL, is_home ? sizeof sum : 0, 1, MPI_INFO_NULL, reversed, &win);
    MPI_Comm_free(&reversed);
    MPI_Win_fence(0, win);
    MPI_Accumulate(&check_size, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(sum, is_home ? check_size * check_size : 0);
    MPI_Win_free(&win);
}

int main(void)
{
    return check_main();
}
