/* usage: exchange [idle|busy|late COMMAND]
 * Two ranks trade a long message. With a mode, rank 0 then runs the command, which cuts the link, and rank 1 goes on to
 * wait for a message (idle), or rank 0 to send one (busy). In the third mode the command only holds up
 * traffic, and both ranks wait in MPI for what is on its way. */
#include <unistd.h>

#include "test/check.h"

enum { SIZE = 4 << 20, LATE_SECONDS = 4, FOR_EVER_SECONDS = 30 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &check_rank);
    const int peer = 1 - check_rank;
    char *buffer = check_allocate(SIZE);
    check_fill(buffer, SIZE, (uint64_t)check_rank);
    MPI_Sendrecv_replace(buffer, SIZE, MPI_BYTE, peer, 0, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_FILLED(buffer, SIZE, (uint64_t)peer);
    const double start = MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc == 3) {
        const bool is_busy = strcmp(argv[1], "busy") == 0;
        if (check_rank == 0) {
            /* By then the last acknowledgements have crossed. */
            usleep(200 * 1000);
            CHECK_EQUAL(system(argv[2]), 0);
        }
        if (strcmp(argv[1], "late") == 0) {
            MPI_Bcast(buffer, 1, MPI_BYTE, 0, MPI_COMM_WORLD);
            CHECK(check_rank == 0 || MPI_Wtime() - start > LATE_SECONDS);
            free(buffer);
            return MPI_Finalize();
        }
        if (is_busy && check_rank == 0) {
            MPI_Ssend(buffer, 1, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
        } else if (!is_busy && check_rank == 1) {
            MPI_Recv(buffer, 1, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        sleep(FOR_EVER_SECONDS);
    }
    free(buffer);
    return MPI_Finalize();
}
