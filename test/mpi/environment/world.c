/* MPI knows its own state and versions, and converts handles and statuses without loss.
 * ranks: 2
 * transports: shm
 */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "test/check.h"

static void check_stage(int initialized, int finalized)
{
    int first = -1;
    int second = -1;
    MPI_Initialized(&first);
    MPI_Finalized(&second);
    CHECK_EQUAL(first, initialized);
    CHECK_EQUAL(second, finalized);
    MPI_Get_version(&first, &second);
    CHECK(first == 5 && second == 0);
    MPI_Abi_get_version(&first, &second);
    CHECK(first == 1 && second == 0);
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &first);
    CHECK_CONTAINS(library, "Osprey MPI");
    CHECK_EQUAL(first, strlen(library));
}

static void check_hint(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL] = "absent";
    int found = 0;
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    CHECK_STRING(value, expected);
}

TEST(mpi_cannot_be_initialised_twice)
{
    CHECK_ERROR(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
    check_stage(1, 0);
    CHECK_OK(MPI_Pcontrol(2, "a tool's argument"));
}

static void *ask_if_main(void *answer)
{
    MPI_Is_thread_main(answer);
    return NULL;
}

TEST(only_the_initialising_thread_is_main)
{
    int answer = -1;
    MPI_Query_thread(&answer);
    CHECK_EQUAL(answer, MPI_THREAD_FUNNELED);
    ask_if_main(&answer);
    CHECK_EQUAL(answer, 1);
    pthread_t thread;
    pthread_create(&thread, NULL, ask_if_main, &answer);
    pthread_join(thread, NULL);
    CHECK_EQUAL(answer, 0);
}

TEST(the_clock_counts_seconds)
{
    struct timespec now;
    const double before = MPI_Wtime();
    clock_gettime(CLOCK_MONOTONIC, &now);
    const double after = MPI_Wtime();
    CHECK_NEAR((double)now.tv_sec + (double)now.tv_nsec * 1e-9, (before + after) / 2, (after - before) / 2 + 1e-6);
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() < 0.1);
}

TEST(the_machine_is_named_and_described)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(name, &length);
    gethostname(host, sizeof host);
    CHECK_STRING(name, host);
    CHECK_EQUAL(length, strlen(host));
    MPI_Info info;
    MPI_Get_hw_resource_info(&info);
    check_hint(info, "hwloc://Machine", "true");
    MPI_Info_free(&info);
}

#ifdef MPI_ERR_ABI /* Open MPI's ABI has none */
TEST(fortran_sizes_are_accepted_once_and_only_if_they_agree)
{
    MPI_Info info;
    MPI_Abi_get_info(&info);
    check_hint(info, "mpi_count_size", "8");
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    check_hint(info, "mpi_integer_size", "4");
    check_hint(info, "mpi_real8_supported", "true");
    MPI_Info_set(info, "mpi_integer_size", "8");
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_set(info, "mpi_integer_size", " +4 ");
    MPI_Abi_set_fortran_info(info);
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_free(&info);
}

TEST(fortran_truth_is_one)
{
    int16_t truth = -1;
    int16_t falsehood = -1;
    int is_set = 0;
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(2, &truth, &(int16_t){0}), MPI_ERR_ABI);
    CHECK_ERROR(MPI_Abi_get_fortran_booleans(3, &truth, &falsehood, &is_set), MPI_ERR_ARG);
    MPI_Abi_get_fortran_booleans(2, &truth, &falsehood, &is_set);
    CHECK(is_set && truth == 1 && falsehood == 0);
    MPI_Abi_set_fortran_booleans(2, &truth, &falsehood);
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(2, &truth, &falsehood), MPI_ERR_ABI);
}
#endif

#define CHECK_ROUND_TRIP(kind, handle)                                      \
    (CHECK_EQUAL(MPI_##kind##_fromint(MPI_##kind##_toint(handle)), handle), \
     CHECK_EQUAL(MPI_##kind##_f2c(MPI_##kind##_c2f(handle)), handle))

TEST(handles_survive_being_integers)
{
#ifdef OSPREY_MPI
    CHECK_EQUAL(MPI_Comm_toint(MPI_COMM_WORLD), 0x101);
#endif
    CHECK_ROUND_TRIP(Comm, MPI_COMM_WORLD);
    CHECK_ROUND_TRIP(Errhandler, MPI_ERRORS_RETURN);
    CHECK_ROUND_TRIP(File, MPI_FILE_NULL);
    CHECK_ROUND_TRIP(Group, MPI_GROUP_EMPTY);
    CHECK_ROUND_TRIP(Info, MPI_INFO_ENV);
    CHECK_ROUND_TRIP(Message, MPI_MESSAGE_NO_PROC);
    CHECK_ROUND_TRIP(Op, MPI_SUM);
    CHECK_ROUND_TRIP(Session, MPI_SESSION_NULL);
    CHECK_ROUND_TRIP(Type, MPI_DOUBLE);
    CHECK_ROUND_TRIP(Win, MPI_WIN_NULL);
    /* Enough to wrap the generation of a slot. */
    for (int i = 0; i < 300; i++) {
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, comm, &request);
        CHECK_ROUND_TRIP(Comm, comm);
        CHECK_ROUND_TRIP(Request, request);
        MPI_Request_free(&request);
        MPI_Comm_free(&comm);
    }
    CHECK_ERROR(MPI_Barrier(MPI_Comm_fromint(-1)), MPI_ERR_COMM);
}

TEST(a_status_survives_both_fortran_forms)
{
    const int sent[3] = {0};
    int received[3];
    MPI_Status status;
    MPI_Status back;
    MPI_Fint array[MPI_F_STATUS_SIZE];
    MPI_F08_status modern;
    MPI_Sendrecv(sent, 3, MPI_INT, 0, 9, received, 3, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_SELF, &status);
    MPI_Status_c2f(&status, array);
    CHECK_EQUAL(array[MPI_F_TAG], 9);
    MPI_Status_f2f08(array, &modern);
    MPI_Status_f082c(&modern, &back);
    memset(array, 0, sizeof array);
    memset(&modern, 0, sizeof modern);
    memset(&status, 0, sizeof status);
    MPI_Status_c2f08(&back, &modern);
    MPI_Status_f082f(&modern, array);
    MPI_Status_f2c(array, &status);
    int count = 0;
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK_EQUAL(count, 3);
}

int main(void)
{
    check_stage(0, 0);
    int provided = -1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    CHECK_EQUAL(provided, MPI_THREAD_FUNNELED);
    const int status = check_main();
    check_stage(1, 1);
    return status;
}
