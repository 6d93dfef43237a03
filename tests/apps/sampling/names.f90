! Procedures in a module and outside one, and a call of MPI through its bindings.
module physics
contains
    subroutine advance(seconds)
        real :: seconds, start, now
        real, volatile :: total
        integer :: i
        call cpu_time(start)
        now = start
        total = 0
        do while (now < start + seconds)
            do i = 1, 200000
                total = total / 2 + 1
            end do
            call cpu_time(now)
        end do
    end subroutine
end module

subroutine outside(rank)
    use physics
    use mpi
    integer :: rank, status
    call advance(0.1 + 0.3 * rank)
    call MPI_Barrier(MPI_COMM_WORLD, status) ! waits here
end subroutine

program waves
    use mpi
    integer :: rank, status
    call MPI_Init(status)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
    call outside(rank)
    call MPI_Finalize(status)
end program
