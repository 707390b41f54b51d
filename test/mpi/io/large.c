/* One call moves more than the 2 GiB that the kernel takes at a time, and counts go beyond 4 GiB.
 * ranks: 1
 * transports: shm
 */
#include <sys/mman.h>
#include <unistd.h>

#include "test/mpi/io/files.h"

enum { WINDOW = 4 << 20, WINDOWS = 513 };

/* The same few pages again and again, so that the test needs little memory. */
static unsigned char *map_repeatedly(size_t size)
{
    const int fd = memfd_create("window", 0);
    CHECK_EQUAL(ftruncate(fd, WINDOW), 0);
    unsigned char *buffer = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(buffer != MAP_FAILED);
    for (size_t offset = 0; offset < size; offset += WINDOW) {
        const int flags = MAP_SHARED | MAP_FIXED;
        CHECK(mmap(buffer + offset, WINDOW, PROT_READ | PROT_WRITE, flags, fd, 0) != MAP_FAILED);
    }
    close(fd);
    return buffer;
}

TEST(huge_accesses_count_every_byte)
{
    const MPI_Count size = (MPI_Count)WINDOWS * WINDOW;
    unsigned char *buffer = map_repeatedly(2 * (size_t)size);
    MPI_Status status;
    const MPI_Count mine = check_rank == 0 ? size : 0;
    MPI_File file = open_scratch();
    check_fill(buffer, WINDOW, 1);
    CHECK_OK(MPI_File_write_at_all_c(file, 2 * size, buffer, mine, MPI_BYTE, &status));
    CHECK_EQUAL(count_of(&status, MPI_BYTE), mine);
    check_barrier();
    CHECK_EQUAL(size_of(file), 3 * size);

    memset(buffer, 0, mine > 0 ? WINDOW : 0);
    CHECK_OK(MPI_File_read_at_c(file, 2 * size, buffer, 2 * mine, MPI_BYTE, &status));
    CHECK_EQUAL(count_of(&status, MPI_BYTE), mine);
    CHECK_FILLED(buffer, WINDOW, 1);
    CHECK_OK(MPI_File_close(&file));

    CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    CHECK_OK(MPI_File_write_c(file, buffer, 2 * mine, MPI_BYTE, &status));
    CHECK_EQUAL(count_of(&status, MPI_BYTE), 2 * mine);
    CHECK_OK(MPI_File_sync(file));
    CHECK_OK(MPI_File_close(&file));
    munmap(buffer, 2 * (size_t)size);
}

int main(void)
{
    return check_main();
}
