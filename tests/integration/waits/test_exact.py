"""Exact waiting under `trace`, against what simulated ranks and real programs know of theirs."""

import csv
import io
import os
import signal
import subprocess

import pytest
from harness import TOOLS, WITH_JOBPROF, wait_until
from merges import remove_merges, tables
from mpis import ENVIRONMENT, MPICH, OPEN_MPI, on


def rows_of(shell, table, folder="out"):
    text = shell.run("jobprof", "report", "--format", "csv", "--table", table, folder).stdout
    return list(csv.DictReader(io.StringIO(text)))


def simulate(shell, *arguments):
    """Returns each rank's true waiting."""
    lines = shell.run(TOOLS / "simulate_ranks", "out", *arguments).stdout.splitlines()
    return [int(line.split()[0]) / 1e9 for line in lines]


def summed(uses, column, region, rank):
    return sum(
        float(use[column] or 0)
        for use in uses
        if (use["region"].split("/")[0], use["rank"], use["call"][:4])
        == (region, str(rank), "MPI_")
    )


def test_simulated_ranks_wait_to_the_nanosecond(shell):
    truth = simulate(shell, 9, 300, "mixed")
    ranks = rows_of(shell, "rank_waits")
    assert {rank["method"] for rank in ranks} == {"exact"}
    assert [float(rank["wait_s"]) for rank in ranks] == pytest.approx(truth, abs=1e-9)


def test_clocks_that_are_seconds_apart_change_little(shell):
    truth = simulate(shell, 12, 300, "stencil", 4)
    waits = [float(rank["wait_s"]) for rank in rows_of(shell, "rank_waits")]
    assert waits == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize(
    "launch", ["-j2", "-j5", pytest.param("mpirun.openmpi -n 3", marks=pytest.mark.slow)]
)
def test_any_number_of_processes_gives_the_same_file(shell, launch):
    simulate(shell, 14, 300, "mixed", 4)
    folder, merge = shell.folder / "out", ("jobprof", "merge", "out")
    shell.run(*merge, "-j1")
    alone = tables(folder)
    remove_merges(folder)
    result = shell.run(*((*merge, launch) if launch[0] == "-" else (*launch.split(), *merge)))
    assert f"merged by {launch[-1]} processes" in result.stderr
    assert tables(folder) == alone
    assert shell.step("out")["waits"]["method"] == "exact"
    assert {path.name for path in folder.rglob(".*")} == {".launch"}


@pytest.mark.slow
def test_many_ranks_need_few_descriptors(shell):
    truth = simulate(shell, 200, 8, "stencil")
    shell.run("sh", "-c", "ulimit -n 64; exec jobprof merge -j20 out")
    waits = shell.step("out")["waits"]
    assert waits["method"] == "exact"
    assert waits["wait_s"]["sum"] == pytest.approx(sum(truth))


@pytest.mark.slow
def test_a_few_large_traces_are_merged_on_several_cores(shell):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    simulate(shell, 4, 10000, "stencil")
    assert "merged by 2 processes" in shell.run("jobprof", "merge", "out").stderr


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("command", ["report", "export --format perfetto -o trace"])
def test_a_command_that_is_killed_leaves_no_scratch(shell, command, ending):
    def scratch():
        places = (shell.folder, shell.folder / "out/step-0")
        return [path for place in places for path in place.glob(".jobprof-scratch.*")]

    def has_scratch_files():
        return any(any(folder.iterdir()) for folder in scratch())

    simulate(shell, 4, 10000, "stencil")
    if command != "report":
        shell.run("jobprof", "merge", "out")
    with subprocess.Popen(
        ["jobprof", *command.split(), "out"],
        cwd=shell.folder,
        env=shell.environment | {"TMPDIR": str(shell.folder)},
        start_new_session=True,
    ) as process:
        while not has_scratch_files():
            assert process.poll() is None
        modes = [folder.stat().st_mode & 0o777 for folder in scratch()]
        os.killpg(process.pid, ending)
    assert (modes, process.returncode) == ([0o700], -ending)
    wait_until(lambda: not scratch(), "the removal of the scratch folder")


def test_the_report_says_if_there_was_no_room_to_match(shell):
    simulate(shell, 4, 3000, "stencil")
    shell.run("sh", "-c", "ulimit -f 2000; exec jobprof merge -j1 out")
    assert "no room" in shell.run("jobprof", "report", "out").stdout
    assert {path.name for path in (shell.folder / "out").rglob(".*")} == {".launch"}


@pytest.mark.parametrize(("size", "is_exact"), [("32m", False), ("48m", True)])
def test_half_of_the_free_space_is_left_to_the_job(shell, size, is_exact):
    if shell.run("unshare", "-rm", "true", check=False).returncode:
        pytest.skip("mounting a small tmpfs needs user namespaces")
    simulate(shell, 4, 3000, "stencil")
    script = f"mkdir small && mount -t tmpfs -o size={size} none small && cp -a out small"
    script += " && jobprof merge -j2 small/out && cp small/out/profile.h5 ."
    shell.run("unshare", "-rm", "sh", "-c", script)
    waits = shell.step("profile.h5")["waits"] or {}
    assert (waits.get("method") == "exact") == is_exact


@pytest.mark.slow
@pytest.mark.alone
@on(OPEN_MPI, MPICH)
def test_rarer_calls_and_a_kill(shell, programs, mpi):
    flags = ("-D_GNU_SOURCE", "-pthread", *WITH_JOBPROF)
    program = programs.build(
        "waits/rarer_calls.c", *flags, compiler=mpi.tool("mpicc"), env=ENVIRONMENT
    )
    run = ("jobprof", "run", "--profile", "trace", "-o", "out", "--")
    shell.run(*run, *mpi.launch(2, program, "kill"), env=ENVIRONMENT, check=False)
    assert shell.step("out")["waits"]["method"] == "exact"
    uses = rows_of(shell, "rank_call_sites")
    late, early = ((shell.folder / f"rarer-{rank}.log").read_text().splitlines() for rank in (0, 1))
    blocking = [use for use in uses if use["call"] != "MPI_Iallreduce"]
    assert len(early) == 11
    for (scene, came, went), (_, entered, left) in zip(
        map(str.split, late), map(str.split, early), strict=True
    ):
        true_s = max(min(float(came), float(left)) - float(entered), 0)
        # A rank may lose its CPU between its own reading of the clock and the call that waits.
        logged_s = float(went) - float(came) + float(left) - float(entered)
        in_calls_s = sum(summed(blocking, "time_s", scene, rank) for rank in (0, 1))
        allowed_s = 0.05 * true_s + 0.0002 + abs(logged_s - in_calls_s)
        assert summed(uses, "wait_s", scene, 1) == pytest.approx(true_s, abs=allowed_s), scene
        assert summed(uses, "undecided_s", scene, 1) < allowed_s, scene
    assert summed(uses, "wait_s", "killed", 1) == 0
    assert summed(uses, "undecided_s", "killed", 1) > 0.1
