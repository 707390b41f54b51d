/* A million communicators can be alive at once, and take little memory.
 * transports: shm
 */
#include <malloc.h>

#include "test/check.h"

enum { MOST_BYTES_EACH = 256 };

TEST(a_million_communicators_are_alive_and_apart)
{
    const int count = check_scaled(1000 * 1000, 2);
    MPI_Comm *comms = check_allocate((size_t)count * sizeof(MPI_Comm));
    const size_t before = mallinfo2().uordblks;
    for (int i = 0; i < count; i++) {
        MPI_Comm_dup(i == 0 ? MPI_COMM_WORLD : comms[(i - 1) / 1000], &comms[i]);
    }
    const size_t each = (mallinfo2().uordblks - before) / (size_t)count;
    CHECK_THAT(each <= MOST_BYTES_EACH, "a communicator takes %zu bytes", each);
    const int step = 997;
    for (int i = 0; i < count; i += step) {
        MPI_Send(&i, 1, MPI_INT, (check_rank + 1) % check_size, 0, comms[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        if (i % step == 0) {
            int got = -1;
            MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], MPI_STATUS_IGNORE);
            CHECK_EQUAL(got, i);
        }
        MPI_Comm_free(&comms[i]);
    }
    free(comms);
}

int main(void)
{
    return check_main();
}
