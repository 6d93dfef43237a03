"""What threads may do around each other's MPI calls."""

import pytest
from harness import WITH_JOBPROF, by_name
from mpis import MPICH, OPEN_MPI, on, step_table, totals


def profile(shell, programs, mpi, *arguments):
    program = mpi.build(programs, "thread_habits.c", "-pthread", *WITH_JOBPROF)
    mpi.profile(shell, 2, program, *arguments, env={"MALLOC_PERTURB_": "165"})
    return shell.step("out")


@on()
def test_a_type_freed_during_a_send_keeps_its_size(shell, programs, mpi):
    assert totals(profile(shell, programs, mpi, "free"))["MPI_Ssend"] == (1, 80, 0)


@on(OPEN_MPI, MPICH)
def test_threads_that_take_turns_add_up(shell, programs, mpi):
    step = profile(shell, programs, mpi, "turns")
    times = {name: call["time_s"]["sum"] for name, call in by_name(step["mpi"]).items()}
    assert sum(rank["mpi_s"] for rank in step["per_rank"]) == pytest.approx(
        times["MPI_Barrier"], abs=1e-6
    )
    in_timelines = sum(sum(row["mpi_s"]) for row in step_table(shell, "timeline"))
    assert in_timelines == pytest.approx(sum(times.values()), abs=1e-6)


@on(OPEN_MPI)
def test_a_start_during_a_pause_is_not_measured(shell, programs, mpi):
    step = profile(shell, programs, mpi, "turns", "paused")
    assert step["startup"] == {"init_s": None, "pmix_s": None}
    assert totals(step)["MPI_Barrier"] == (8, 0, 0)
