/* Any thread may use info objects, error handlers and error codes, even in a program that asked for no such support.
 * ranks: 1
 */
#include <pthread.h>

#include "test/check.h"

enum { THREADS = 3, ROUNDS = 3000, TEXT_SIZE = 32 };

typedef struct {
    int number;
    MPI_Errhandler handlers[ROUNDS]; /* references for it to free */
} worker_t;

static void ignore_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
}

static void ignore_session_error(MPI_Session *session, int *code, ...)
{
    (void)session, (void)code;
}

static void use_info(const char *text)
{
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info copy = MPI_INFO_NULL;
    char value[TEXT_SIZE] = "";
    int found = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, "key", text);
    MPI_Info_dup(info, &copy);
    MPI_Info_free(&info);
    CHECK_EQUAL(MPI_Info_get_string(copy, "key", &(int){TEXT_SIZE}, value, &found), MPI_SUCCESS);
    CHECK(found && strcmp(value, text) == 0);
    MPI_Info_free(&copy);
}

static void use_error_code(const char *text)
{
    char string[MPI_MAX_ERROR_STRING] = "";
    int code = 0;
    int class = 0;
    MPI_Add_error_code(MPI_ERR_OTHER, &code);
    MPI_Add_error_string(code, text);
    MPI_Error_string(code, string, &(int){0});
    MPI_Error_class(code, &class);
    CHECK(class == MPI_ERR_OTHER && strcmp(string, text) == 0);
}

static void *work(void *argument)
{
    worker_t *worker = argument;
    for (int round = 0; round < ROUNDS; round++) {
        char text[TEXT_SIZE];
        (void)snprintf(text, sizeof text, "%d-%d", worker->number, round);
        use_info(text);
        use_error_code(text);
        MPI_Errhandler own = MPI_ERRHANDLER_NULL;
        MPI_Session_create_errhandler(ignore_session_error, &own);
        CHECK_EQUAL(MPI_Errhandler_free(&own), MPI_SUCCESS);
        CHECK_EQUAL(MPI_Errhandler_free(&worker->handlers[round]), MPI_SUCCESS);
    }
    return NULL;
}

/* It makes handles, and references to the handler that the workers free theirs to. */
static void communicate(MPI_Comm parent, int round)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Info info = MPI_INFO_NULL;
    int value = -1;
    MPI_Comm_dup(parent, &comm);
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, comm, &request);
    MPI_Send(&round, 1, MPI_INT, 0, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, round);
    MPI_Comm_get_errhandler(comm, &handler);
    CHECK_EQUAL(MPI_Errhandler_free(&handler), MPI_SUCCESS);
    MPI_Comm_get_info(comm, &info);
    CHECK_EQUAL(MPI_Info_free(&info), MPI_SUCCESS);
    MPI_Comm_free(&comm);
}

TEST(other_threads_do_not_disturb_the_one_that_communicates)
{
    static worker_t workers[THREADS];
    pthread_t threads[THREADS];
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &parent);
    MPI_Comm_create_errhandler(ignore_error, &handler);
    MPI_Comm_set_errhandler(parent, handler);
    for (int i = 0; i < THREADS; i++) {
        workers[i].number = i;
        for (int round = 0; round < ROUNDS; round++) {
            MPI_Comm_get_errhandler(parent, &workers[i].handlers[round]);
        }
        CHECK_EQUAL(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int round = 0; round < THREADS * ROUNDS; round++) {
        communicate(parent, round);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    CHECK_EQUAL(MPI_Errhandler_free(&handler), MPI_SUCCESS);
    MPI_Comm_free(&parent);
}

int main(void)
{
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    return check_main();
}
