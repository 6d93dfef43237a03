"""A rank that starts thousands of processes: its spool stays small, and its totals exact."""

import re

import h5py
import pytest
from harness import WITH_JOBPROF, calls_by_path
from sites import needs_root

pytestmark = needs_root

KIB, MIB = 1 << 10, 1 << 20


@pytest.fixture
def family(programs):
    return programs.build("spool/family.c", *WITH_JOBPROF)


def run(shell, *command, size="64m", spec="default"):
    """Profiles a command that has a /dev/shm of its own. Returns its output and its step."""
    script = f'mount -t tmpfs -o size={size} none /dev/shm && exec "$@"'
    profiled = ("jobprof", "run", "--profile", spec, "-o", "p", "--", *command)
    output = shell.run("unshare", "-m", "sh", "-c", script, "sh", *profiled).stdout
    return output, shell.step("p")


def iterations_of(children):
    return sum(1 + number % 100 for number in children)


@pytest.mark.parametrize(
    "runs", [600, pytest.param(4500, marks=pytest.mark.full)], ids=["hundreds", "thousands"]
)
def test_a_script_that_runs_an_openmp_tool_again_and_again(shell, programs, runs):
    tool = programs.build("spool/tool.c", "-fopenmp")
    script = f'for i in $(seq {runs}); do "$0"; done; head -c 1M /dev/zero >/dev/shm/own'
    shell.environment["OMP_WAIT_POLICY"] = "passive"
    _, step = run(shell, "bash", "-ec", script, tool, size="5m")
    assert calls_by_path(step) == {"omp:add_up": runs}
    assert (step["complete"], step["warnings"]) == (True, [])
    with h5py.File(shell.folder / "p/step-0/rank-0.h5") as file:
        assert file["rank-0/launch"]["executable"][0] == b"tool"


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("at_once", [1, 8])
def test_regions_and_loops_of_many_children_add_up_exactly(shell, family, at_once):
    most, step = run(shell, family, "plain", 3000, at_once)
    assert int(most) < 4 * MIB
    assert calls_by_path(step) == {"child": 3000, "child/steps": 3000}
    (loop,) = step["loops"]
    assert loop["iterations"] == iterations_of(range(3000))
    (rank,) = step["per_rank"]
    assert rank["read_bytes"] + rank["written_bytes"] < 200 * KIB  # adding up is not the job's I/O
    assert (step["complete"], step["warnings"]) == (True, [])


def test_children_that_nobody_waits_for(shell, family):
    _, step = run(shell, family, "unreaped", 1000, size="6m")
    assert (calls_by_path(step)["child"], step["warnings"]) == (1000, [])


def test_a_task_that_starts_itself_anew_again_and_again(shell):
    script = shell.folder / "again"
    script.write_text('#!/bin/sh\n[ "$1" = 0 ] || exec "$0" $(($1 - 1))\nexit 0\n')
    script.chmod(0o755)
    _, step = run(shell, script, 700, size="4m")
    assert (step["complete"], step["warnings"]) == (True, [])


def test_children_that_are_killed_add_up_too(shell, family):
    most, step = run(shell, family, "dies", 2000)
    assert int(most) < 4 * MIB
    assert calls_by_path(step) == {"child": 2000, "child/steps": 1000}
    (ended,) = step["ended"]
    assert (ended["how"], ended["inside"]) == ("killed by SIGKILL", ["child"])


@pytest.mark.slow
@pytest.mark.parametrize("call", ["fallocate:when=1", "renameat:when=1", "unlinkat:when=8"])
def test_a_child_that_is_killed_while_it_adds_others_up(shell, family, call):
    name = call.partition(":")[0]
    kill = ("strace", "-fo", "log", "-e", name, "-e", f"inject={call}:signal=KILL")
    _, step = run(shell, *kill, family, "plain", 400)
    killed = (shell.folder / "log").read_text().count("killed by SIGKILL")
    assert killed > 0
    assert calls_by_path(step)["child"] == 400 - killed


def test_children_that_each_invent_a_name(shell, family):
    (shell.folder / "job.yaml").write_text("limits: {journal: 1MiB}")
    _, step = run(shell, family, "names", 1500, spec="job.yaml")  # their names alone are more
    calls = calls_by_path(step)
    assert sum(count for path, count in calls.items() if path.startswith("child/")) == 2 * 1500
    assert calls["child/(other regions)"] > 400
    assert calls["child/late and often"] > 350


@pytest.mark.slow
def test_the_samples_of_many_children_are_kept(shell, family):
    _, step = run(shell, family, "computes", 150, spec="sample")
    (own,) = (row for row in step["functions"] if row["name"] == "compute_for")
    assert 0.6 * 3 < own["total_s"]["sum"] < 1.3 * 3
    assert not [warning for warning in step["warnings"] if "dropped" in warning]


def test_traces_of_children_stop_at_the_limit_and_their_totals_do_not(shell, family):
    most, step = run(shell, family, "plain", 1500, spec="trace")
    assert int(most) < 24 * MIB  # 60 MiB if all were kept
    assert calls_by_path(step) == {"child": 1500, "child/steps": 1500}
    (warning,) = step["warnings"]
    assert "used up limits.trace" in warning


@pytest.mark.full
def test_children_that_use_mpi_by_themselves(shell, programs):
    program = programs.build("slurm/sum.c", compiler="mpicc.mpich")
    _, step = run(shell, "sh", "-ec", 'for i in $(seq 120); do "$0"; done >/dev/null', program)
    assert {call["name"]: call["calls"] for call in step["mpi"]}["MPI_Init"] == 120
    assert step["complete"]


def test_live_children_leave_the_job_headroom_and_the_rest_are_counted(shell, family):
    most, step = run(shell, family, "stays", 600, size="4m")
    assert int(most) <= 3 * MIB + 64 * KIB
    (missed,) = re.findall(r"nearly full.*; (\d+) times", "\n".join(step["warnings"]))
    assert calls_by_path(step)["child"] + int(missed) == 600


def test_containers_whose_processes_have_the_same_pids(shell, family):
    script = 'seq 300 | xargs -P4 -I{} unshare --pid --fork "$0" plain 3 2'
    _, step = run(shell, "sh", "-c", script, family)
    assert calls_by_path(step) == {"child": 900, "child/steps": 900}
    assert (step["complete"], step["warnings"]) == (True, [])
