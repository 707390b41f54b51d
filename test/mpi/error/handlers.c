/* Errors reach the right handler, with a text that names the argument; programs can add classes, codes and strings.
 * ranks: 1
 * transports: shm
 */
#include <pthread.h>

#include "test/check.h"

static struct {
    int calls;
    const void *object;
    int code;
} seen;

#define DEFINE_HANDLER(name, type)                                                                \
    static void name(type(*object), int *code, ...) /* NOLINT(readability-non-const-parameter) */ \
    {                                                                                             \
        seen.calls++;                                                                             \
        seen.object = *object;                                                                    \
        seen.code = *code;                                                                        \
    }
DEFINE_HANDLER(on_comm, MPI_Comm)
DEFINE_HANDLER(on_win, MPI_Win)
DEFINE_HANDLER(on_session, MPI_Session)

#define CHECK_SEEN(handle, class) \
    (CHECK_EQUAL(seen.calls, 1), CHECK_EQUAL(seen.object, handle), CHECK_EQUAL(seen.code, class), seen.calls = 0)

static const char *string_of(int code)
{
    static _Thread_local char text[MPI_MAX_ERROR_STRING];
    int length = -1;
    MPI_Error_string(code, text, &length);
    CHECK_EQUAL(length, strlen(text));
    return text;
}

static int class_of(int code)
{
    int class = -1;
    MPI_Error_class(code, &class);
    return class;
}

/* It comes first, since nothing may have set the handler of MPI_COMM_SELF. */
TEST(errors_without_an_object_go_to_self_or_else_to_world)
{
    MPI_Errhandler handler;
    int size = 0;
    MPI_Comm_create_errhandler(on_comm, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    CHECK_EQUAL(MPI_Type_size(MPI_DATATYPE_NULL, &size), MPI_ERR_TYPE);
    CHECK_SEEN(MPI_COMM_WORLD, MPI_ERR_TYPE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    CHECK_EQUAL(MPI_Comm_size(MPI_COMM_NULL, &size), MPI_ERR_COMM);
    CHECK_SEEN(MPI_COMM_SELF, MPI_ERR_COMM);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

TEST(a_freed_handler_is_inherited_and_can_be_got_back)
{
    MPI_Errhandler handler;
    MPI_Comm parent;
    MPI_Comm child;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_create_errhandler(on_comm, &handler);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler original = handler;
    MPI_Errhandler_free(&handler);
    CHECK_EQUAL(handler, MPI_ERRHANDLER_NULL);
    CHECK_ERROR(MPI_Errhandler_free(&original), MPI_ERR_ERRHANDLER);
    MPI_Comm_dup(parent, &child);
    MPI_Comm_free(&parent);
    CHECK_EQUAL(MPI_Comm_size(child, NULL), MPI_ERR_ARG);
    CHECK_SEEN(child, MPI_ERR_ARG);
    CHECK_OK(MPI_Comm_call_errhandler(child, MPI_ERR_TAG));
    CHECK_SEEN(child, MPI_ERR_TAG);
    MPI_Comm_get_errhandler(child, &handler);
    CHECK_EQUAL(handler, original);
    MPI_Comm_free(&child);
    MPI_Errhandler_free(&handler);
}

static void forgive(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    *code = MPI_SUCCESS;
}

TEST(a_handler_may_change_the_code)
{
    MPI_Errhandler handler;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_errhandler(forgive, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    CHECK_OK(MPI_Comm_size(comm, NULL));
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);
}

TEST(a_window_has_a_handler_of_its_own_kind)
{
    MPI_Errhandler handler;
    MPI_Win win;
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_get_errhandler(win, &handler);
    CHECK_EQUAL(handler, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Win_create_errhandler(on_win, &handler);
    CHECK_ERROR(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ERRHANDLER);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_set_attr(win, MPI_WIN_BASE, NULL);
    CHECK_SEEN(win, MPI_ERR_KEYVAL);
    MPI_Win_call_errhandler(win, MPI_ERR_OTHER);
    CHECK_SEEN(win, MPI_ERR_OTHER);
    MPI_Win_free(&win);
}

TEST(a_session_handler_also_gets_the_errors_of_its_creation)
{
    MPI_Errhandler handler;
    MPI_Errhandler current;
    MPI_Session session;
    MPI_Session_create_errhandler(on_session, &handler);
    CHECK_EQUAL(MPI_Session_init(MPI_INFO_NULL, handler, NULL), MPI_ERR_ARG);
    CHECK_SEEN(MPI_SESSION_NULL, MPI_ERR_ARG);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ABORT, &session);
    MPI_Session_get_errhandler(session, &current);
    CHECK_EQUAL(current, MPI_ERRORS_ABORT);
    MPI_Session_set_errhandler(session, handler);
    MPI_Errhandler_free(&handler);
    MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
    CHECK_SEEN(session, MPI_ERR_OTHER);
    MPI_Session_finalize(&session);
}

static void *send_with_another_bad_tag(void *unused)
{
    CHECK_CONTAINS(string_of(MPI_ERR_TAG), "tag is -7");
    CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, 0, -8, MPI_COMM_WORLD), MPI_ERR_TAG);
    CHECK_CONTAINS(string_of(MPI_ERR_TAG), "tag is -8");
    return unused;
}

TEST(the_string_of_a_class_is_this_threads_latest_error)
{
    CHECK_STRING(string_of(MPI_ERR_TAG), "a tag is out of range (MPI_ERR_TAG)");
    CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, 0, -7, MPI_COMM_WORLD), MPI_ERR_TAG);
    pthread_t thread;
    pthread_create(&thread, NULL, send_with_another_bad_tag, NULL);
    pthread_join(thread, NULL);
    CHECK_STRING(string_of(MPI_ERR_TAG), "MPI_Send: tag is -7, but must be at least 0 (MPI_ERR_TAG)");
}

#ifdef OSPREY_MPI /* other ABIs number the classes otherwise */
TEST(every_predefined_class_is_its_own_class_and_has_a_string)
{
    for (int code = MPI_SUCCESS; code <= MPI_T_ERR_PVAR_NO_ATOMIC; code++) {
        int class = 0;
        if (code <= MPI_ERR_ABI || code >= MPI_T_ERR_CANNOT_INIT) {
            CHECK_EQUAL(class_of(code), code);
            CHECK_CONTAINS(string_of(code), " (MPI_");
        } else {
            CHECK_ERROR(MPI_Error_class(code, &class), MPI_ERR_ARG);
        }
    }
}
#endif

static int last_used_code(void)
{
    int *last = NULL;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &(int){0});
    return *last;
}

TEST(added_codes_come_and_go_in_order)
{
    int class = 0;
    int code = 0;
    int other = 0;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_code(MPI_ERR_IO, &other);
    CHECK(class > MPI_ERR_LASTCODE);
    CHECK_EQUAL(last_used_code(), class);
    CHECK_EQUAL(class_of(code), class);
    CHECK_EQUAL(class_of(other), MPI_ERR_IO);
    CHECK_STRING(string_of(code), "");
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "100% second");
    CHECK_STRING(string_of(code), "100% second");

    /* The standard ABI's MPI_MAX_ERROR_STRING is enforced, even where an ABI states a lower one. */
    enum { MAX_ERROR_STRING = 512 };
    char too_long[MAX_ERROR_STRING + 1] = "";
    memset(too_long, 'e', MAX_ERROR_STRING);
    CHECK_ERROR(MPI_Add_error_string(code, too_long), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Add_error_code(code, &other), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Remove_error_code(class), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Remove_error_string(other), MPI_ERR_ARG);

    MPI_Remove_error_string(code);
    MPI_Remove_error_code(code);
    MPI_Remove_error_class(class);
    CHECK_EQUAL(last_used_code(), MPI_ERR_LASTCODE);
    CHECK_ERROR(MPI_Error_class(code, &class), MPI_ERR_ARG);
    MPI_Remove_error_code(other);
    MPI_Add_error_class(&other);
    CHECK_EQUAL(other, class);
    MPI_Remove_error_class(other);
}

int main(void)
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    return check_main();
}
