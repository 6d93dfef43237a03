"""As ring.c, through mpi4py."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
got, whole = array("i", [0] * 10), array("i", [0, 0])
request = world.Irecv(got)
world.Send(array("i", [1, 2, 3]), 1 - world.rank)
MPI.Request.Waitall([request])
world.Allreduce(MPI.IN_PLACE, [got, 2, MPI.INT])
whole[world.rank] = got[1]
world.Allgather(MPI.IN_PLACE, whole)
if world.rank == 0:
    print("sum", sum(whole))
