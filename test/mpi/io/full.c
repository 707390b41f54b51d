/* A full disk gives MPI_ERR_NO_SPACE and the file's name on every rank of a collective, and the file stays usable.
 * The disk is a small tmpfs in a mount namespace of a helper process, which the ranks reach through /proc.
 * ranks: 3
 */
#include <signal.h>

#include "test/mpi/io/files.h"

enum { DISK = 256 << 10, SHARE = DISK / 2 };

static char name[64];
static char data[2 * DISK];

static MPI_File open_on_small_disk(void)
{
    MPI_File file = MPI_FILE_NULL;
    CHECK_OK(MPI_File_open(MPI_COMM_WORLD, name, SCRATCH_MODE, MPI_INFO_NULL, &file));
    return file;
}

static void check_full(int err)
{
    CHECK_ERROR(err, MPI_ERR_NO_SPACE);
    CHECK_CONTAINS(text_of(err), name);
}

TEST(an_aggregated_write_fails_everywhere_and_the_file_recovers)
{
    MPI_File file = open_on_small_disk();
    set_hint(file, "cb_buffer_size", "20000");
    view_strided(file, MPI_BYTE, 8 * check_rank, 8, 8 * check_size, "native");
    check_full(MPI_File_write_at_all(file, 0, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_STRING(hint(file, "osprey_aggregated"), "true");

    /* Nothing of the failed write may come with the next, which leaves out the last rank's bytes. */
    CHECK_OK(MPI_File_set_size(file, 0));
    memset(data, 1, sizeof data);
    const int share = check_scaled(DISK / 4, 3);
    const bool writes = check_rank < check_size - 1;
    CHECK_OK(MPI_File_write_at_all(file, 0, data, writes ? share : 0, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_read_at_all(file, 0, data, share / 2, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK(memchr(data, !writes, (size_t)share / 2) == NULL);
    CHECK_OK(MPI_File_close(&file));
}

TEST(ranks_with_nothing_to_write_hear_of_it_too)
{
    MPI_File file = open_on_small_disk();
    const int count = check_rank == 1 ? sizeof data : 0;
    check_full(MPI_File_write_all(file, data, count, MPI_BYTE, MPI_STATUS_IGNORE));
    check_full(MPI_File_write_ordered(file, data, count, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_close(&file));
}

TEST(a_background_write_fails_at_its_completion)
{
    MPI_File file = open_on_small_disk();
    MPI_Request request = MPI_REQUEST_NULL;
    view_strided(file, MPI_BYTE, 8 * check_rank, 8, 8 * check_size, "native");
    CHECK_OK(MPI_File_iwrite_all(file, data, SHARE, MPI_BYTE, &request));
    check_full(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_iwrite(file, data, SHARE, MPI_BYTE, &request));
    check_full(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_write_all_begin(file, data, SHARE, MPI_BYTE));
    check_full(MPI_File_close(&file));
}

TEST(small_independent_runs_find_the_disk_full)
{
    MPI_File file = open_on_small_disk();
    CHECK_OK(MPI_File_set_size(file, 8 * DISK));
    view_strided(file, MPI_BYTE, 8 * check_rank, 8, 8 * check_size, "native");
    check_full(MPI_File_write(file, data, SHARE, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_close(&file));
}

TEST(preallocation_finds_out_early)
{
    MPI_File file = open_on_small_disk();
    check_full(MPI_File_preallocate(file, 2 * DISK));
    CHECK_OK(MPI_File_preallocate(file, DISK / 2));
    CHECK_OK(MPI_File_close(&file));
}

int main(void)
{
    check_need_ranks(3);
    FILE *helper = NULL;
    char line[32] = "";
    if (check_rank == 0) {
        helper = popen("mkdir disk && exec unshare --map-root-user --mount sh -c "
                       "'mount -t tmpfs -o size=256k none disk && cd disk && echo $$ && exec sleep 60' 2>/dev/null",
                       "r");
        CHECK(helper != NULL);
        if (fgets(line, sizeof line, helper) == NULL) {
            line[0] = '\0';
        }
    }
    long pid = strtol(line, NULL, 10);
    MPI_Bcast(&pid, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    if (pid <= 0) {
        check_skip("no right to make a mount namespace with a tmpfs in it");
    }
    (void)snprintf(name, sizeof name, "/proc/%ld/cwd/results", pid);
    const int status = check_main();
    if (helper != NULL) {
        kill((pid_t)pid, SIGTERM);
        pclose(helper);
    }
    return status;
}
