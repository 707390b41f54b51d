/* The tool interface lists, reads and writes tunables and counters, and delivers events.
 * ranks: 1
 * transports: shm
 * also: OSPREY_EAGER_LIMIT=1K
 */
#include "test/check.h"

enum { TEXT_SIZE = 1024, MOST_ENTRIES = 256 };

static const MPI_Count written_limit = 12345;
static MPI_T_cvar_handle limit_handle;

static MPI_T_cvar_handle open_cvar(const char *name, int expected_count)
{
    int index = -1;
    int count = 0;
    MPI_T_cvar_handle handle;
    CHECK_OK(MPI_T_cvar_get_index(name, &index));
    CHECK_OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    CHECK_EQUAL(count, expected_count);
    return handle;
}

typedef struct {
    int events;
    int value;
    MPI_Count dropped;
    bool frees_itself;
    bool freed;
    MPI_T_event_instance last;
} log_t;

static void on_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *state)
{
    (void)registration, (void)safety;
    ((log_t *)state)->freed = true;
}

static void on_event(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety,
                     void *state)
{
    (void)safety;
    log_t *log = state;
    int copy = -1;
    int source = -1;
    MPI_Count then = 0;
    MPI_Count now = 0;
    CHECK_OK(MPI_T_event_read(event, 0, &log->value));
    CHECK_EQUAL(MPI_T_event_read(event, 1, &copy), MPI_T_ERR_INVALID_INDEX);
    CHECK_OK(MPI_T_event_copy(event, &copy));
    CHECK_EQUAL(copy, log->value);
    CHECK_OK(MPI_T_event_get_source(event, &source));
    CHECK_OK(MPI_T_event_get_timestamp(event, &then));
    CHECK_OK(MPI_T_source_get_timestamp(source, &now));
    CHECK(then > 0 && then <= now);
    log->events++;
    log->last = event;
    if (log->frees_itself) {
        CHECK_OK(MPI_T_event_handle_free(registration, log, on_free));
        CHECK(!log->freed);
    }
}

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source, MPI_T_cb_safety safety,
                       void *state)
{
    (void)registration, (void)source, (void)safety;
    ((log_t *)state)->dropped += count;
}

static MPI_T_event_registration follow(const char *name, MPI_T_cb_safety safety, log_t *log)
{
    int index = -1;
    MPI_T_event_registration registration;
    CHECK_OK(MPI_T_event_get_index(name, &index));
    CHECK_OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
    CHECK_OK(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, log, on_event));
    CHECK_OK(MPI_T_event_set_dropped_handler(registration, on_dropped));
    return registration;
}

static void check_no_hints(MPI_Info info)
{
    int keys = -1;
    MPI_Info_get_nkeys(info, &keys);
    CHECK_EQUAL(keys, 0);
    MPI_Info_free(&info);
}

static void write_tunables_before_init(void)
{
    log_t log = {0};
    MPI_T_event_registration registration = follow("control_variable_written", MPI_T_CB_REQUIRE_THREAD_SAFE, &log);
    limit_handle = open_cvar("OSPREY_EAGER_LIMIT", 1);
    CHECK_EQUAL(MPI_T_cvar_write(limit_handle, &(MPI_Count){-1}), MPI_T_ERR_INVALID);
    CHECK_OK(MPI_T_cvar_write(limit_handle, &written_limit));
    int index = -1;
    CHECK_OK(MPI_T_cvar_get_index("OSPREY_EAGER_LIMIT", &index));
    CHECK(log.events == 1 && log.value == index);
    CHECK_OK(MPI_T_event_handle_free(registration, NULL, NULL));

    char text[TEXT_SIZE];
    MPI_T_cvar_handle handle = open_cvar("OSPREY_TCP_INTERFACES", TEXT_SIZE);
    CHECK_OK(MPI_T_cvar_write(handle, "lo"));
    CHECK_OK(MPI_T_cvar_read(handle, text));
    CHECK_STRING(text, "lo");
    CHECK_OK(MPI_T_cvar_handle_free(&handle));
    CHECK_EQUAL(handle, MPI_T_CVAR_HANDLE_NULL);

    handle = open_cvar("OSPREY_COPY_STORES", 1);
    CHECK_EQUAL(MPI_T_cvar_write(handle, &(int){99}), MPI_T_ERR_INVALID);
    CHECK_OK(MPI_T_cvar_write(handle, &(int){1}));
}

TEST(a_written_tunable_beats_the_environment_and_is_then_fixed)
{
    MPI_Count limit = 0;
    CHECK_EQUAL(MPI_T_cvar_write(limit_handle, &limit), MPI_T_ERR_CVAR_SET_NEVER);
    CHECK_OK(MPI_T_cvar_read(limit_handle, &limit));
    CHECK_EQUAL(limit, written_limit);
}

TEST(a_choice_names_its_values)
{
    int index = -1;
    int scope = 0;
    int count = 0;
    int value = -1;
    char name[TEXT_SIZE];
    int size = 7;
    MPI_Datatype type;
    MPI_T_enum choices;
    CHECK_OK(MPI_T_cvar_get_index("OSPREY_COPY_STORES", &index));
    CHECK_OK(MPI_T_cvar_get_info(index, name, &size, NULL, &type, &choices, NULL, NULL, NULL, &scope));
    CHECK_STRING(name, "OSPREY");
    CHECK(size == sizeof "OSPREY_COPY_STORES" && type == MPI_INT && scope == MPI_T_SCOPE_READONLY);
    CHECK_OK(MPI_T_enum_get_info(choices, &count, name, &size));
    CHECK_OK(MPI_T_enum_get_item(choices, 1, &value, name, &size));
    CHECK_STRING(name, "cached");
    CHECK_EQUAL(value, 1);
    CHECK_EQUAL(MPI_T_enum_get_item(choices, count, &value, name, &size), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQUAL(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &count, name, &size), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQUAL(MPI_T_cvar_get_index("OSPREY_NOTHING", &index), MPI_T_ERR_INVALID_NAME);
}

TEST(categories_hold_everything_exactly_once)
{
    int (*const totals[])(int *) = {MPI_T_cvar_get_num, MPI_T_pvar_get_num, MPI_T_event_get_num};
    int (*const members[])(int, int, int[]) = {MPI_T_category_get_cvars, MPI_T_category_get_pvars,
                                               MPI_T_category_get_events, MPI_T_category_get_categories};
    int times[CHECK_COUNT_OF(members)][MOST_ENTRIES] = {0};
    int categories = 0;
    int stamps[2] = {1, 2};
    CHECK_OK(MPI_T_category_changed(&stamps[0]));
    CHECK_OK(MPI_T_category_get_num(&categories));
    for (int category = 0; category < categories; category++) {
        char name[TEXT_SIZE];
        int size = sizeof name;
        int counts[CHECK_COUNT_OF(members)];
        int indices[MOST_ENTRIES];
        CHECK_OK(MPI_T_category_get_info(category, name, &size, NULL, NULL, &counts[0], &counts[1], &counts[3]));
        CHECK_OK(MPI_T_category_get_num_events(category, &counts[2]));
        CHECK_OK(MPI_T_category_get_index(name, indices));
        CHECK_EQUAL(indices[0], category);
        for (size_t list = 0; list < CHECK_COUNT_OF(members); list++) {
            CHECK_OK(members[list](category, MOST_ENTRIES, indices));
            for (int i = 0; i < counts[list]; i++) {
                times[list][indices[i]]++;
            }
        }
    }
    for (size_t list = 0; list < CHECK_COUNT_OF(totals); list++) {
        int total = 0;
        CHECK_OK(totals[list](&total));
        CHECK(total > 0);
        for (int i = 0; i < MOST_ENTRIES; i++) {
            CHECK_EQUAL(times[list][i], i < total);
        }
    }
    CHECK_OK(MPI_T_category_changed(&stamps[1]));
    CHECK_EQUAL(stamps[0], stamps[1]);
}

static void receive_late(int messages)
{
    for (int i = 0; i < messages; i++) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
        MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    }
}

static unsigned long long read_pvar(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    unsigned long long value = 0;
    CHECK_OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static void count_early_messages(void)
{
    int index = -1;
    int count = 0;
    int is_continuous = -1;
    MPI_Datatype type;
    MPI_T_pvar_session sessions[2];
    MPI_T_pvar_handle handles[2];
    CHECK_EQUAL(MPI_T_pvar_get_index("unexpected_messages", MPI_T_PVAR_CLASS_LEVEL, &index), MPI_T_ERR_INVALID_NAME);
    CHECK_OK(MPI_T_pvar_get_index("unexpected_messages", MPI_T_PVAR_CLASS_COUNTER, &index));
    CHECK_OK(
        MPI_T_pvar_get_info(index, NULL, NULL, NULL, NULL, &type, NULL, NULL, NULL, NULL, NULL, &is_continuous, NULL));
    CHECK(type == MPI_UNSIGNED_LONG_LONG && is_continuous == 0);
    for (int i = 0; i < 2; i++) {
        CHECK_OK(MPI_T_pvar_session_create(&sessions[i]));
        CHECK_OK(MPI_T_pvar_handle_alloc(sessions[i], index, NULL, &handles[i], &count));
    }
    receive_late(1);
    CHECK_OK(MPI_T_pvar_start(sessions[0], MPI_T_PVAR_ALL_HANDLES));
    receive_late(2);
    CHECK_OK(MPI_T_pvar_start(sessions[1], handles[1]));
    receive_late(4);
    CHECK_OK(MPI_T_pvar_stop(sessions[0], handles[0]));
    receive_late(8);
    CHECK_EQUAL(read_pvar(sessions[0], handles[0]), 6);
    CHECK_OK(MPI_T_pvar_reset(sessions[0], handles[0]));
    CHECK_EQUAL(read_pvar(sessions[0], handles[0]), 0);

    unsigned long long value = 0;
    CHECK_OK(MPI_T_pvar_readreset(sessions[1], handles[1], &value));
    CHECK(value == 12 && read_pvar(sessions[1], handles[1]) == 0);
    CHECK_OK(MPI_T_pvar_write(sessions[1], handles[1], &value));
    receive_late(1);
    CHECK_EQUAL(read_pvar(sessions[1], handles[1]), 13);

    CHECK_EQUAL(MPI_T_pvar_read(sessions[0], handles[1], &value), MPI_T_ERR_INVALID_HANDLE);
    CHECK_OK(MPI_T_pvar_handle_free(sessions[0], &handles[0]));
    CHECK_OK(MPI_T_pvar_session_free(&sessions[1]));
    CHECK_EQUAL(MPI_T_pvar_start(sessions[0], handles[1]), MPI_T_ERR_INVALID_HANDLE);
    CHECK_OK(MPI_T_pvar_session_free(&sessions[0]));
}

/* Other ranks keep quiet meanwhile, since their messages for the next barrier would be counted too. */
TEST(each_handle_counts_only_while_it_is_started)
{
    if (check_rank != 0) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    count_early_messages();
    for (int rank = 1; rank < check_size; rank++) {
        MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
    }
}

TEST(events_and_their_source_are_described)
{
    int sources = 0;
    int elements = 1;
    MPI_Datatype type;
    MPI_Aint displacement = -1;
    MPI_Count ticks = 0;
    MPI_Info info;
    CHECK_OK(MPI_T_event_get_info(0, NULL, NULL, NULL, &type, &displacement, &elements, NULL, &info, NULL, NULL, NULL));
    CHECK(elements == 1 && type == MPI_INT && displacement == 0);
    check_no_hints(info);
    CHECK_OK(MPI_T_source_get_num(&sources));
    CHECK_OK(MPI_T_source_get_info(sources - 1, NULL, NULL, NULL, NULL, NULL, &ticks, NULL, NULL));
    CHECK_EQUAL(ticks, 1000000000);

    MPI_T_event_registration registration = follow("error_raised", MPI_T_CB_REQUIRE_NONE, NULL);
    CHECK_OK(MPI_T_event_handle_set_info(registration, MPI_INFO_ENV));
    CHECK_OK(MPI_T_event_handle_get_info(registration, &info));
    check_no_hints(info);
    CHECK_OK(MPI_T_event_callback_set_info(registration, MPI_T_CB_REQUIRE_NONE, MPI_INFO_ENV));
    CHECK_OK(MPI_T_event_callback_get_info(registration, MPI_T_CB_REQUIRE_NONE, &info));
    check_no_hints(info);
    CHECK_OK(MPI_T_event_handle_free(registration, NULL, NULL));
}

TEST(events_reach_safe_callbacks_and_are_counted_for_the_others)
{
    log_t once = {.frees_itself = true};
    log_t unsafe = {0};
    follow("error_raised", MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, &once);
    MPI_T_event_registration registration = follow("error_raised", MPI_T_CB_REQUIRE_NONE, &unsafe);
    CHECK_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK(once.events == 1 && once.value == MPI_ERR_COMM && once.freed && unsafe.events == 0);
    CHECK_EQUAL(MPI_T_event_copy(once.last, &once.value), MPI_T_ERR_INVALID_HANDLE);

    CHECK_OK(
        MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, &unsafe, on_event));
    CHECK_ERROR(MPI_Finalized(NULL), MPI_ERR_ARG);
    /* An event holds the standard ABI's number, whichever header this is compiled with. */
    const int standard_err_arg = 13;
    CHECK(unsafe.events == 1 && unsafe.value == standard_err_arg && unsafe.dropped == 2);
    CHECK_OK(MPI_T_event_handle_free(registration, &unsafe, on_free));
    CHECK(unsafe.freed);
}

int main(void)
{
    int provided = 0;
    CHECK_EQUAL(MPI_T_cvar_get_num(&provided), MPI_T_ERR_NOT_INITIALIZED);
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    CHECK_EQUAL(provided, MPI_THREAD_MULTIPLE);
    CHECK_OK(MPI_T_finalize());
    write_tunables_before_init();
    const int status = check_main();

    CHECK_OK(MPI_T_finalize());
    CHECK_EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    CHECK_EQUAL(MPI_T_cvar_handle_free(&limit_handle), MPI_T_ERR_INVALID_HANDLE);
    CHECK_OK(MPI_T_finalize());
    return status;
}
