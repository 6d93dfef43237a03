! As ring.c, through the binding that -DHEADER, -DMODULE or -DF08 chooses.
program ring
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
  integer :: rank, e, sent(3) = [1, 2, 3], whole(2)
  integer, volatile :: got(10)

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Irecv(got, 10, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests(1), e)
  call MPI_Send(sent, 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, e)
  call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, e)
  call MPI_Allreduce(MPI_IN_PLACE, got, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  whole(rank + 1) = got(2)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, whole, 1, MPI_INTEGER, MPI_COMM_WORLD, e)
  if (rank == 0) print '(a, i0)', 'sum ', sum(whole)
  call MPI_Finalize(e)
end program
