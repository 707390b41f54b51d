/* A message longer than 4 GiB arrives, with its count.
 * ranks: 2
 * timeout: 120
 */
#include <sys/mman.h>
#include <unistd.h>

#include "test/check.h"

#define BODY ((size_t)4 << 30)
enum { PERIOD = 4 << 20, TAIL = 100003 };

/* One small piece of memory repeats through the body, and only the tail is distinct. */
static char *map_buffer(void)
{
    char *buffer = mmap(NULL, BODY + TAIL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const int fd = memfd_create("body", 0);
    CHECK(buffer != MAP_FAILED && fd >= 0 && ftruncate(fd, PERIOD) == 0);
    for (size_t at = 0; at < BODY; at += PERIOD) {
        CHECK(mmap(buffer + at, PERIOD, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) !=
              MAP_FAILED);
    }
    close(fd);
    return buffer;
}

TEST(the_bytes_beyond_32_bits_land_in_their_place)
{
    if (check_rank > 1) {
        return;
    }
    char *buffer = map_buffer();
    if (check_rank == 0) {
        check_fill(buffer, PERIOD, 1);
        check_fill(buffer + BODY, TAIL, 2);
        MPI_Send_c(buffer, (MPI_Count)BODY + TAIL, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Status status;
        MPI_Count count = 0;
        int narrow_count = 0;
        MPI_Recv_c(buffer, (MPI_Count)BODY + TAIL, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &count);
        MPI_Get_count(&status, MPI_BYTE, &narrow_count);
        CHECK_EQUAL(count, BODY + TAIL);
        CHECK_EQUAL(narrow_count, MPI_UNDEFINED);
        CHECK_FILLED(buffer, PERIOD, 1);
        CHECK_FILLED(buffer + BODY, TAIL, 2);
    }
    munmap(buffer, BODY + TAIL);
}

int main(void)
{
    check_need_ranks(2);
    return check_main();
}
