! Each Fortran binding talks to another, and to C's names beneath them.
subroutine send_by_module(rank)
    use mpi
    implicit none
    integer :: rank, error, requests(1), statuses(MPI_STATUS_SIZE, 1), turn
    integer, asynchronous :: values(3)
    call MPI_Send_init(values, 3, MPI_INTEGER, 1 - rank, 7, MPI_COMM_WORLD, requests(1), error)
    do turn = 1, 2
        values = [rank, turn, 5]
        call MPI_Start(requests(1), error)
        call MPI_Waitall(1, requests, statuses, error)
    end do
    call MPI_Request_free(requests(1), error)
end subroutine

subroutine add_by_header(total)
    implicit none
    include 'mpif.h'
    double precision :: total(1)
    integer :: error
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
end subroutine

program bindings
    use mpi_f08
    implicit none
    integer :: rank, count
    integer, asynchronous :: values(3)
    double precision :: total(1)
    type(MPI_Message) :: message
    type(MPI_Request) :: request
    type(MPI_Status) :: status

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call send_by_module(rank)
    call MPI_Mprobe(MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, message, status)
    call MPI_Get_count(status, MPI_INTEGER, count)
    call MPI_Mrecv(values, 3, MPI_INTEGER, message, status)
    if (count /= 3 .or. any(values /= [1 - rank, 1, 5])) error stop 'the first message is wrong'
    call MPI_Irecv(values, 3, MPI_INTEGER, 1 - rank, MPI_ANY_TAG, MPI_COMM_WORLD, request)
    call MPI_Wait(request, status)
    if (status%MPI_TAG /= 7 .or. values(2) /= 2) error stop 'the second message is wrong'
    total = rank + 1
    call add_by_header(total)
    if (total(1) /= 3) error stop 'the sum is wrong'
    call MPI_Finalize()
    if (rank == 0) print '(a)', 'finished'
end program
