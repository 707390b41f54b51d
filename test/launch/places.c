/* Leaks a communicator; with an argument, waits for ever instead. The comments mark the lines that reports must name.
 * With WRAPPED, the calls pass through a profiling layer. */
#include <mpi.h>

#ifdef WRAPPED
int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    return PMPI_Comm_dup(comm, copy);
}

int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    return PMPI_Probe(source, tag, comm, status);
}
#endif

int main(int argc, char **argv)
{
    MPI_Comm copy;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy); /* at leak */
    if (argc > 1) {
        MPI_Probe(0, 0, copy, MPI_STATUS_IGNORE); /* at wait */
    }
    return MPI_Finalize();
}
