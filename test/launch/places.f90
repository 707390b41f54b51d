! The same as places.c.
program places
    use mpi
    implicit none
    integer :: copy, ierror
    call MPI_Init(ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror) ! at leak
    if (command_argument_count() > 0) then
        call MPI_Probe(0, 0, copy, MPI_STATUS_IGNORE, ierror) ! at wait
    end if
    call MPI_Finalize(ierror)
end program
