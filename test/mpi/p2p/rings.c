/* Data that each rank passes to the next arrives whole, although the buffers that carry it change hands.
 * ranks: 3 5
 * also: HWLOC_SYNTHETIC="core:64 pu:1"
 */
#include "test/check.h"

enum { LONGEST = 400000, BYTES_PER_TRIAL = 4 << 20, MOST_STEPS = 150 };

static char outgoing[LONGEST];
static char incoming[LONGEST];

/* Without the link from the last rank to the first, the ring is a chain. */
static void shift(int size, int direction, bool is_closed)
{
    const int next = check_rank + direction;
    const int previous = check_rank - direction;
    const int dest = is_closed || (next >= 0 && next < check_size) ? (next + check_size) % check_size : MPI_PROC_NULL;
    const int source =
        is_closed || (previous >= 0 && previous < check_size) ? (previous + check_size) % check_size : MPI_PROC_NULL;
    for (int step = 0; step < MOST_STEPS && step * size < BYTES_PER_TRIAL; step++) {
        check_fill(outgoing, (size_t)size, (uint64_t)step * 1000 + (uint64_t)check_rank);
        MPI_Sendrecv(outgoing, size, MPI_BYTE, dest, 0, incoming, size, MPI_BYTE, source, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        if (source != MPI_PROC_NULL) {
            CHECK_FILLED(incoming, (size_t)size, (uint64_t)step * 1000 + (uint64_t)source);
        }
    }
}

TEST(rings_and_chains_in_turn_deliver_every_byte)
{
    for (int trial = 0; trial < 8; trial++) {
        const int size = check_random_between(1, LONGEST >> trial % 4 * 3);
        shift(size, trial % 3 == 0 ? -1 : 1, trial < 4 || trial % 2 == 0);
    }
}

int main(void)
{
    return check_main();
}
