! As callers.c, through the binding that -DHEADER, -DMODULE or -DF08 chooses.
program callers
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(1)
#elif defined(MODULE)
  use mpi
  implicit none
  integer :: requests(1)
#else
  implicit none
  include 'mpif.h'
  integer :: requests(1)
#endif
  integer :: i, e, x(1) = 0
  logical, volatile :: is_on = .true.

  ! gfortran 12 gives these two no line of their own, unless they stand under a condition.
  if (is_on) call MPI_Init(e) ! 1 MPI_Init
  do i = 1, 100
    call MPI_Send(x, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, e) ! 100 MPI_Send
    if (mod(i, 4) == 0) then
      call MPI_Send(x, 0, MPI_INTEGER, MPI_PROC_NULL, 1, MPI_COMM_WORLD, e) ! 25 MPI_Send
      call exchange()
    end if
  end do
  if (is_on) call MPI_Finalize(e) ! 1 MPI_Finalize
contains
  subroutine exchange()
    call MPI_Irecv(x, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, requests(1), e) ! 25 MPI_Irecv
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, e) ! 25 MPI_Waitall
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, e) ! 25 MPI_Allreduce
    x = x + e
  end subroutine
end program
