! The calls of dialects.c, in Fortran.
#define REPEATS 16
#define STREAM_LENGTH 64

integer(c_int) function fortran_ask_rank() bind(c) result(total)
    use iso_c_binding
    implicit none
    include 'mpif.h'
    integer :: i, rank, error
    total = 0
    do i = 1, REPEATS
        call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
        total = total + rank
    end do
end function

subroutine fortran_ping_pong(rank, values) bind(c)
    use iso_c_binding
    implicit none
    include 'mpif.h'
    integer(c_int), value :: rank
    integer(c_int64_t) :: values(1)
    integer :: status(MPI_STATUS_SIZE), error
    if (rank == 0) then
        call MPI_Send(values, 1, MPI_INTEGER8, 1, 0, MPI_COMM_WORLD, error)
        call MPI_Recv(values, 1, MPI_INTEGER8, 1, 0, MPI_COMM_WORLD, status, error)
    else
        call MPI_Recv(values, 1, MPI_INTEGER8, 0, 0, MPI_COMM_WORLD, status, error)
        values = values + 1
        call MPI_Send(values, 1, MPI_INTEGER8, 0, 0, MPI_COMM_WORLD, error)
    end if
end subroutine

subroutine fortran_stream(rank, values) bind(c)
    use iso_c_binding
    implicit none
    include 'mpif.h'
    integer(c_int), value :: rank
    integer(c_int64_t) :: values(STREAM_LENGTH)
    integer :: i, requests(STREAM_LENGTH), error
    do i = 1, STREAM_LENGTH
        if (rank == 0) then
            call MPI_Isend(values(i), 1, MPI_INTEGER8, 1, 0, MPI_COMM_WORLD, requests(i), error)
        else
            call MPI_Irecv(values(i), 1, MPI_INTEGER8, 0, 0, MPI_COMM_WORLD, requests(i), error)
        end if
    end do
    call MPI_Waitall(STREAM_LENGTH, requests, MPI_STATUSES_IGNORE, error)
    if (rank == 0) then
        call MPI_Recv(values, 0, MPI_INTEGER8, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    else
        call MPI_Send(values, 0, MPI_INTEGER8, 0, 1, MPI_COMM_WORLD, error)
    end if
end subroutine

integer(c_int64_t) function fortran_allreduce(operand) bind(c) result(total)
    use iso_c_binding
    implicit none
    include 'mpif.h'
    integer(c_int64_t), value :: operand
    integer :: error
    call MPI_Allreduce(operand, total, 1, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD, error)
end function

subroutine fortran_put(peer, operand, window) bind(c)
    use iso_c_binding
    implicit none
    include 'mpif.h'
    integer(c_int), value :: peer, window
    integer(c_int64_t), value :: operand
    integer :: i, error
    do i = 1, REPEATS
        call MPI_Put(operand, 1, MPI_INTEGER8, peer, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER8, window, error)
        call MPI_Win_flush(peer, window, error)
    end do
end subroutine
