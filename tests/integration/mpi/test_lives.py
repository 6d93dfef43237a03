"""Unusual ways for an MPI program to start, run and end."""

import shlex

import pytest
from mpis import (
    MPICH,
    MPICH_5,
    OPEN_MPI,
    OPEN_MPI_5,
    check_ring,
    on,
    run_profiled,
    step_table,
    totals,
)

pytestmark = pytest.mark.waiting


@on()
def test_finalize_in_atexit(shell, programs, mpi):
    check_ring(shell, mpi.profile(shell, 2, mpi.build(programs, "ring.c"), "atexit"))
    assert shell.step("out")["complete"]


@on(OPEN_MPI, MPICH)
def test_no_finalize(shell, programs, mpi):
    mpi.profile(shell, 1, mpi.build(programs, "ring.c"), "none", check=False)
    step = shell.step("out")
    assert totals(step)["MPI_Send"] == (1, 12, 0)
    assert not step["complete"] and "without MPI_Finalize" in step["ended"][0]["how"]


@on(OPEN_MPI, MPICH)
def test_half_the_ranks_profiled(shell, programs, mpi):
    ring = mpi.build(programs, "ring.c")
    result = mpi.profile(shell, 1, ring, ":", "-n", 1, "env", "-u", "LD_PRELOAD", ring)
    check_ring(shell, result, ranks=1)


@on()
def test_two_programs_in_one_world(shell, programs, mpi):
    first, second = (mpi.build(programs, "ring.c", name=name) for name in (None, "other"))
    check_ring(shell, mpi.profile(shell, 1, first, ":", "-n", 1, second))
    assert [rank["command"] for rank in shell.step("out")["per_rank"]] == [str(first), str(second)]


@on()
def test_two_launches_are_two_steps(shell, programs, mpi):
    launch = shlex.join(map(str, mpi.launch(2, mpi.build(programs, "ring.c"))))
    result = run_profiled(shell, "sh", "-c", f"{launch} && {launch}")
    first, second = shell.report("out")["steps"]
    check_ring(shell, result, step=first)
    check_ring(shell, result, step=second)


@on(OPEN_MPI, OPEN_MPI_5, MPICH_5)  # Debian's MPICH cannot spawn
def test_a_spawned_world_is_a_step_of_its_own(shell, programs, mpi):
    mpi.profile(shell, 2, mpi.build(programs, "lives.c"), "spawn")
    parents, children = shell.report("out")["steps"]
    assert parents["ranks"] == children["ranks"] == 2
    assert totals(parents)["MPI_Send"] == (2, 24, 0)
    assert totals(children)["MPI_Recv"] == (2, 0, 24)
    assert {row["peer"] for row in step_table(shell, "peers")} == {-3}  # outside this world


@on(having="MPI 4")
def test_sessions(shell, programs, mpi):
    mpi.profile(shell, 2, mpi.build(programs, "lives.c"), "sessions")
    step = shell.step("out")
    assert step["complete"] and step["ranks"] == 2
    assert totals(step)["MPI_Session_init"] == (4, 0, 0)
    assert totals(step)["MPI_Sendrecv_replace"] == (2, 24, 24)
    assert [(row["rank"], row["peer"]) for row in step_table(shell, "peers")] == [(0, 1), (1, 0)]


@pytest.mark.slow(but=2)
@on(OPEN_MPI, MPICH)
@pytest.mark.parametrize("call", ["MPI_Recv", "MPI_Wait"])
def test_a_killed_rank_shows_what_it_waited_for(shell, programs, mpi, call):
    mpi.profile(shell, 2, mpi.build(programs, "lives.c"), "hang", call, check=False)
    (thread,) = (r for r in step_table(shell, "threads") if r["rank"] == 0 and r["inside"] >= 0)
    names = {row["id"]: row["name"] for row in step_table(shell, "communicators")}
    assert step_table(shell, "tree")[thread["inside"]]["name"] == call
    assert (thread["peer"], thread["tag"]) == (1, 42)
    assert names[thread["communicator"]] == "MPI_Comm_split"


@on(OPEN_MPI, MPICH)
def test_abort(shell, programs, mpi):
    result = mpi.profile(shell, 2, mpi.build(programs, "lives.c"), "abort", check=False)
    step = shell.step("out")
    assert result.returncode != 0 and not step["complete"]
    assert totals(step)["MPI_Abort"][0] == 1
    (inside,) = [end["inside"][:1] for end in step["ended"] if 0 in end["ranks"]]
    assert inside == ["MPI_Abort"] or (inside == [] and "abort returned" in result.stdout)


@on(OPEN_MPI, MPICH)
def test_the_timeline_adds_up_to_the_time_in_mpi(shell, programs, mpi):
    mpi.profile(shell, 2, mpi.build(programs, "lives.c"), "plain")
    for rank, line in zip(step_table(shell, "ranks"), step_table(shell, "timeline"), strict=True):
        in_mpi = rank["init_s"] + rank["mpi_s"] + rank["finalize_s"]
        assert sum(line["mpi_s"]) == pytest.approx(in_mpi, rel=1e-3)
        assert max(line["mpi_s"]) <= line["bin_s"] * 1.001
