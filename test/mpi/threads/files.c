/* Threads share one file's pointers and its atomic mode, and use files of their own collectively.
 * ranks: 2
 * needs: mpi-io
 */
#include <pthread.h>

#include "test/mpi/io/files.h"

enum { THREADS = 3, EACH = 100 };

static MPI_File files[THREADS];

static void run_threads(void *(*body)(void *))
{
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++) {
        CHECK_EQUAL(pthread_create(&threads[index], NULL, body, &files[index]), 0);
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
}

static int each(void)
{
    return check_scaled(EACH, 2);
}

static void *append(void *unused)
{
    for (int value = 1; value <= each(); value++) {
        MPI_Request request = MPI_REQUEST_NULL;
        CHECK_OK(value % 2 ? MPI_File_write_shared(files[0], &value, 1, MPI_INT, MPI_STATUS_IGNORE)
                           : MPI_File_iwrite_shared(files[0], &value, 1, MPI_INT, &request));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    return unused;
}

TEST(threads_append_to_one_file_without_loss)
{
    files[0] = open_scratch();
    CHECK_OK(MPI_File_set_atomicity(files[0], 1));
    run_threads(append);
    view_plain(files[0], MPI_INT);
    int sum = 0;
    for (int index = 0; index < check_size * THREADS * each(); index++) {
        int value = 0;
        CHECK_OK(MPI_File_read(files[0], &value, 1, MPI_INT, MPI_STATUS_IGNORE));
        sum += value;
    }
    CHECK_EQUAL(sum, check_size * THREADS * each() * (each() + 1) / 2);
    CHECK_OK(MPI_File_close(&files[0]));
}

static void *write_and_read_back(void *argument)
{
    MPI_File *file = argument;
    view_strided(*file, MPI_BYTE, 3 * check_rank, 3, 3 * check_size, "native");
    for (int round = 0; round < check_scaled(20, 2); round++) {
        char data[5000];
        const uint64_t key = (uint64_t)(((file - files) * EACH + round) * check_size + check_rank);
        check_fill(data, sizeof data, key);
        CHECK_OK(MPI_File_write_at_all_begin(*file, 0, data, sizeof data, MPI_BYTE));
        CHECK_OK(MPI_File_write_at_all_end(*file, data, MPI_STATUS_IGNORE));
        memset(data, 0, sizeof data);
        CHECK_OK(MPI_File_read_at_all(*file, 0, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE));
        CHECK_FILLED(data, sizeof data, key);
    }
    CHECK_OK(MPI_File_close(file));
    return NULL;
}

TEST(threads_aggregate_on_separate_files_at_once)
{
    for (int index = 0; index < THREADS; index++) {
        const char name[] = {(char)('a' + index), '\0'};
        CHECK_OK(MPI_File_open(MPI_COMM_WORLD, name, SCRATCH_MODE, MPI_INFO_NULL, &files[index]));
    }
    run_threads(write_and_read_back);
}

int main(void)
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    return check_main();
}
