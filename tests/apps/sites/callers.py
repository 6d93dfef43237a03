"""As callers.c, through mpi4py."""

import threading

from mpi4py import MPI  # 1 MPI_Init in <module>
from mpi4py.util import pkl5

world, nothing = MPI.COMM_WORLD, bytearray()


class Halo:
    def __init__(self):
        MPI.COMM_SELF.Barrier()  # 20 MPI_Barrier in Halo.__init__


def values():
    while True:
        yield world.Ssend(nothing, MPI.PROC_NULL)  # 3 MPI_Ssend in values


def work():
    for _ in range(500):
        world.Send(nothing, MPI.PROC_NULL)  # 1500 MPI_Send in work


for i in range(100):
    world.Send(nothing, MPI.PROC_NULL)  # 100 MPI_Send in <module>
    if i % 5 == 0:
        world.Send(nothing, MPI.PROC_NULL)  # 20 MPI_Send in <module>
        Halo()
list(zip(range(3), values(), strict=False))
pkl5.Intracomm(world).send(1, MPI.PROC_NULL)  # 1 MPI_Send in <module>
threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()

# Each of these takes the memory of the one before.
for i in range(30):
    exec(compile("\n" * (i % 3) + "world.Rsend(nothing, MPI.PROC_NULL)", f"made{i % 2}", "exec"))
MPI.Finalize()  # 1 MPI_Finalize in <module>
