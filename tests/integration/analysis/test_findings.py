"""Findings: for each rule on ranks' times, a job that triggers it and one that must not.

Each test judges a generated profile, whose times are exact. With --full it also judges a real run.
"""

import functools
import re
import shutil

import pytest
from harness import Shell, generate, local_environment
from hostile import assert_fit_for_a_terminal
from made_profiles import timed
from mpis import run_profiled
from troubles import (
    CPUS,
    Plan,
    StaysIn,
    Works,
    build_troubles,
    finding,
    is_starved,
    read_clocks,
    rules,
    skip_as_too_busy,
    undisturbed,
)

needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="two ranks would outnumber the CPUs")


def is_healthy(clocks, stretch):
    is_quick = all(clock.init_s < max(1, 0.1 * clock.window_s) for clock in clocks)
    return is_quick and Works(1.2, 1.2).is_kept(clocks, stretch)


def starts_late(clocks, stretch):
    early, late = clocks
    is_clear = early.init_s > late.init_s + 2.5 * stretch and late.init_s < 0.6 * stretch
    return is_clear and early.elapsed_s < early.init_s + 0.5 * stretch


SOLVES = {"solve": 1.2}
SWAP = "MPI_Sendrecv_replace"
EXCHANGES = {"MPI_Irecv": 0.3, "MPI_Isend": 0.3, "MPI_Waitall": 0.6}
QUICK, SLOW = {"prepare": 0.1, "solve": 0.1, SWAP: 1.4}, {"prepare": 0.1, "solve": 1.5}
IN_TURNS = Works(0.8, 0.8, window=1.2)
ONE_AT_A_TIME = Works(0.6, 0.6, window=1.2)

# For each mode of the program: the plan of a real run, and the ranks of a generated one.
MODES = {
    "balanced": (Plan(is_healthy), [SOLVES] * 2),
    "last_rank_is_slow": (Works(0.2, 1.6), [QUICK, SLOW]),
    "master_only_waits": (Works(0, 1.2, 1.2), [{"MPI_Allreduce": 1.2}, SOLVES, SOLVES]),
    "last_rank_serves": (Works(1.2, 1.2, 0), [SOLVES, SOLVES, {"MPI_Recv": 1.2}]),
    "first_rank_sleeps": (
        Works(1.4, 0.2),
        [{"solve": 1.4, ".split_blocked_s": 1.2}, {"solve": 0.2, "MPI_Allreduce": 1.2}],
    ),
    "first_rank_writes": (
        Works(1.4, 0.2),
        [{"solve": 1.4, ".split_file_io_s": 1.2}, {"solve": 0.2, "MPI_Allreduce": 1.2}],
    ),
    "tiny_messages": (
        StaysIn(*EXCHANGES, least_batches_per_s=10),
        [EXCHANGES | {"pack": 0.1, ".calls": 10**6}] * 2,
    ),
    "packed_messages": (Plan(), [EXCHANGES | {"pack": 0.1, ".calls": 10**5, ".bytes": 8000}] * 2),
    "many_writes": (
        StaysIn("MPI_File_write_at"),
        [{"pack": 0.1, "MPI_File_write_at": 1.2, ".calls": 10**6}] * 2,
    ),
    "one_write": (Works(1.2, 1.2), [SOLVES | {"MPI_File_write_at": 0.001}] * 2),
    "late_start": (
        Plan(starts_late),
        [{".init_s": 3.25, ".init_pmix_s": 3.125}, {".init_s": 0.25, ".init_pmix_s": 0.125}],
    ),
    "spin": (
        Plan(lambda clocks, stretch: max(clock.elapsed_s for clock in clocks) < 10 * stretch),
        [{"solve": 2.4, ".user_cpu_s": 0.6, ".cpus": str(CPUS[0])}] * 4,
    ),
    "nothing": (Plan(), [{}] * 2),
}


def run_as_planned(shell, plan, launch):
    """`launch` takes an environment, and leaves a profile in "out"."""

    runs = []

    def run(stretch):
        # Stretching helps against delays, but not against steady competition.
        if stretch > 1 and all(map(is_starved, runs)):
            skip_as_too_busy(runs[-1])
        shutil.rmtree(shell.folder / "out", ignore_errors=True)
        result = launch(env={"STRETCH": str(stretch)})
        shell.summary = result.stderr
        runs.append(read_clocks(result.stdout))
        return runs[-1]

    clocks, stretch = undisturbed(run, plan.is_kept)
    step = shell.step("out")
    plan.check(step, clocks, slack_s=0.1 * stretch)
    return step


@pytest.fixture(scope="module")
def troubles(programs):
    return build_troubles(programs)


@pytest.fixture(
    scope="module",
    params=["generated", pytest.param("real", marks=[pytest.mark.slow, pytest.mark.alone])],
)
def job(request, programs, tmp_path_factory):
    """Gives a mode's shell, with its profile in "out" and the report in `ran`."""

    @functools.cache
    def make(mode):
        plan, ranks = MODES[mode]
        shell = Shell(tmp_path_factory.mktemp(mode), local_environment())
        if request.param == "generated":
            shell.ran, shell.summary = shell.step(timed(shell, "out", *ranks)), None
            assert mode == "nothing" or not shell.ran["verdict"].startswith("Not judged")
            return shell
        pinning = ("taskset", "-c", CPUS[0]) if mode == "spin" else ()
        command = ("mpirun.openmpi", "-n", len(ranks), *pinning, build_troubles(programs), mode)
        shell.ran = run_as_planned(shell, plan, functools.partial(run_profiled, shell, *command))
        return shell

    return make


@pytest.mark.alone
def test_the_times_that_findings_go_by_are_the_programs_own(shell, troubles):
    """Whether or not the run goes as planned."""
    result = run_profiled(shell, "mpirun.openmpi", "-n", 2, troubles, "last_rank_is_slow")
    step = shell.step("out")
    Works(0.2, 1.6).check(step, read_clocks(result.stdout), slack_s=0.15)
    assert result.stderr.splitlines()[1].startswith(f"  Finding     {step['findings'][0]['title']}")


@needs_two_cpus
def test_a_healthy_job_is_told_so(job):
    shell = job("balanced")
    step = shell.ran
    assert (step["findings"], step["advice"], step["healthy"]) == ([], [], True)
    assert step["verdict"].startswith("Healthy")
    line = f"  Findings    {step['verdict']}"
    assert shell.run("jobprof", "report", "out").stdout.splitlines()[1] == line
    if shell.summary is not None:
        assert shell.summary.splitlines()[1] == line


def test_imbalance_names_its_region_and_ranks_and_is_booked_once(job):
    step = job("last_rank_is_slow").ran
    found = finding(step, "load_imbalance")
    assert found["title"] == 'Load imbalance in "solve": the others wait for rank 1'
    window_s = max(rank["window_s"] for rank in step["per_rank"])
    assert found["stake_s"] == pytest.approx(0.7 / 1.6 * window_s, rel=0.15)
    assert found["share"] == pytest.approx(found["stake_s"] / step["elapsed_s"])
    assert rules(step) == ["load_imbalance"]
    assert (step["healthy"], len(step["advice"])) == (False, len(step["findings"]))
    assert "{title}. {evidence} {next_step}".format(**found) in step["advice"]


def test_reports_open_with_the_findings(job):
    shell = job("last_rank_is_slow")
    top = shell.ran["findings"][0]
    text = shell.run("jobprof", "report", "out").stdout
    assert_fit_for_a_terminal(text)
    opening = " ".join(text.split("\n", 1)[1].split())
    assert opening.startswith(f"Finding 1 {top['title']} at stake ")
    assert f"of the run evidence {top['evidence']} next step {top['next_step']} " in opening
    if shell.summary is not None:
        summary = shell.summary.splitlines()
        assert summary[1].startswith(f"  Finding     {top['title']} (")
        assert len(summary) <= 13


@needs_two_cpus
@pytest.mark.parametrize("mode", ["master_only_waits", "last_rank_serves"])
def test_a_master_that_only_waits_is_no_imbalance(job, mode):
    assert rules(job(mode).ran) == []


@needs_two_cpus
@pytest.mark.parametrize(
    ("mode", "rule"), [("first_rank_sleeps", "blocked"), ("first_rank_writes", "file_io")]
)
def test_a_cause_comes_before_the_wait_for_it(job, mode, rule):
    step = job(mode).ran
    assert rules(step) == [rule]
    found = finding(step, rule)
    assert found["title"].startswith("Rank 0 ")
    assert "The other ranks wait" in found["evidence"]
    window_s = max(rank["window_s"] for rank in step["per_rank"])
    assert found["stake_s"] == pytest.approx(1.2 / 1.4 * window_s, rel=0.1)


@pytest.mark.parametrize(
    ("rule", "call"), [("collectives", "MPI_Allreduce"), ("point_to_point", SWAP)]
)
def test_waits_that_were_not_measured_stay_with_their_call(shell, rule, call):
    step = shell.step(timed(shell, "out", *[{"solve": 0.6, f"meet/{call}": 0.6}] * 2))
    assert rules(step) == [rule]
    assert finding(step, rule)["title"].endswith(call)
    assert 'chiefly in "meet"' in finding(step, rule)["evidence"]
    assert finding(step, rule)["stake_s"] > 0.4


MOVES = r'Ranks wait at troubles.c:\d+ for a rank that changes from step to step; it is in "chem'


@pytest.mark.slow
@pytest.mark.alone
@needs_two_cpus
@pytest.mark.parametrize(
    ("mode", "plan", "rule", "title", "share"),
    [
        ("turns_at_a_collective", IN_TURNS, "moving_imbalance", MOVES, 1 / 3),
        ("turns_at_a_message", IN_TURNS, "moving_imbalance", MOVES, 1 / 3),
        ("token_ring", ONE_AT_A_TIME, "serialisation", 'one after another in "solve"', 0.5),
        ("turns_at_writing", ONE_AT_A_TIME, "file_io", "state.dat, in turn", 1),
        ("large_messages", StaysIn("MPI_Sendrecv"), "point_to_point", "transfer.*Sendrecv", 1),
    ],
)
def test_waiting_goes_to_its_cause(shell, troubles, mode, plan, rule, title, share):
    command = ("mpirun.openmpi", "-n", 2, troubles, mode)
    step = run_as_planned(shell, plan, functools.partial(run_profiled, shell, *command))
    assert [name for name in rules(step) if name != "cpu_wait"] == [rule]
    assert re.search(title, finding(step, rule)["title"])
    window_s = max(rank["window_s"] for rank in step["per_rank"])
    assert finding(step, rule)["stake_s"] == pytest.approx(share * window_s, rel=0.3)


@pytest.mark.slow
@pytest.mark.alone
def test_different_programs_are_not_compared_as_one(shell, troubles):
    ocean, air = (shutil.copy(troubles, shell.folder / name) for name in ("ocean", "air"))
    world = ("-n", 1, ocean, "balanced", ":", "-n", 1, air, "nothing")
    busy, _ = read_clocks(run_profiled(shell, "mpirun.openmpi", *world).stdout)
    step = shell.step("out")
    assert "load balancing" not in " ".join(step["advice"])
    if busy.starved_s < 0.4 * busy.busy_s:
        title = finding(step, "load_imbalance")["title"]
        assert title == "The program air waits for the program ocean"


def test_slow_start(job):
    step = job("late_start").ran
    found = finding(step, "slow_startup")
    assert re.search(r"Rank 1 on \S+ waits only .*, so it came late", found["evidence"])
    assert found["stake_s"] == step["startup"]["pmix_s"]


@needs_two_cpus
def test_a_quick_start(job):
    assert "slow_startup" not in [found["rule"] for found in job("balanced").ran["findings"]]


def test_tiny_messages(job):
    step = job("tiny_messages").ran
    assert "under 256 bytes" in finding(step, "tiny_messages")["evidence"]
    assert "point_to_point" not in rules(step)
    assert "tiny_messages" not in rules(job("packed_messages").ran)


def test_mpi_io(job):
    found = finding(job("many_writes").ran, "mpi_io")
    assert "MPI_File_write_at takes" in found["evidence"]
    assert "1 MiB or more" in found["next_step"]
    assert "mpi_io" not in rules(job("one_write").ran)


@needs_two_cpus
def test_pinned_ranks(job):
    step = job("spin").ran
    found = finding(step, "pinned_ranks")
    assert found["title"] == "4 ranks are pinned to one CPU, and take turns"
    assert f"ranks 0-3 may run only on CPU {CPUS[0]}," in found["evidence"]
    assert rules(step) == ["pinned_ranks"]


def test_ranks_that_are_not_pinned(job):
    assert not [mode for mode in MODES if mode != "spin" and "pinned_ranks" in rules(job(mode).ran)]


@pytest.mark.full
def test_ranks_on_all_the_cpus_there_are_are_not_pinned(shell, troubles):
    command = ("jobprof", "run", "-o", "out", "--", "mpirun.openmpi", "--bind-to", "none")
    shell.run("taskset", "-c", CPUS[0], *command, "-n", 2, troubles, "spin")
    assert "pinned_ranks" not in rules(shell.step("out"))


def check_nodes_and_cores(slow_node, slow_rank, idle):
    node = slow_node["per_rank"][3]["node"]
    assert f"--exclude={node}." in finding(slow_node, "slow_node")["next_step"]
    assert not {"load_imbalance", "idle_cores"} & set(rules(slow_node))
    assert "load_imbalance" in rules(slow_rank)
    assert not {"slow_node", "idle_cores"} & set(rules(slow_rank))
    assert finding(idle, "idle_cores")["title"] == "3 of the 4 allocated cores are idle"


def test_a_slow_node_and_idle_cores(shell):
    def step(folder, cores, *ranks):
        allocation = {".node_cpus": cores, ".node_cores": cores}
        return shell.step(timed(shell, folder, *(rank | allocation for rank in ranks), per_node=2))

    slow_node = step("node", 2, QUICK, QUICK, SLOW, SLOW)
    slow_rank = step("rank", 2, QUICK, QUICK, QUICK, SLOW)
    check_nodes_and_cores(slow_node, slow_rank, step("idle", 4, SOLVES))


@pytest.mark.slow
@pytest.mark.alone
def test_a_slow_node_and_idle_cores_under_slurm(slurm, troubles):
    def step(plan, *words):
        srun = ("srun", "--profile", "--jobprof-dir=out", *words)
        return run_as_planned(slurm, plan, functools.partial(slurm.run, *srun))

    layout = ("-N2", "-n4", "--ntasks-per-node=2", troubles)
    slow_node = step(Works(0.2, 0.2, 1.6, 1.6, shared_s=0.1), *layout, "second_half_is_slow")
    slow_rank = step(Works(0.2, 0.2, 0.2, 1.6, shared_s=0.1), *layout, "last_rank_is_slow")
    idle = step(Works(1.2), "-n1", "-c4", troubles, "balanced")
    check_nodes_and_cores(slow_node, slow_rank, idle)


@pytest.mark.parametrize(
    ("command", "reason"), [("true", "Too short"), ("kill -9 $$", "cut off"), ("exit 3", "failed")]
)
def test_what_cannot_be_judged_is_not_healthy(shell, command, reason):
    shell.run("jobprof", "run", "-o", "out", "sh", "-c", command, check=False)
    step = shell.step("out")
    assert (step["healthy"], step["findings"]) == (False, [])
    assert reason in step["verdict"] or step["elapsed_s"] >= 1


def test_a_large_step_keeps_its_findings_in_the_digest(shell):
    generate(shell, "out", 160, rows=20, per_node=8, files="node")
    shell.run("jobprof", "merge", "out")
    step = shell.step("out/profile.h5")
    assert rules(step) == ["slow_node"]
    assert re.search(r"--exclude=(n0003,n0013|n0013,n0003)\.", step["advice"][0])
    assert "2 nodes are slow" in shell.run("jobprof", "report", "out/profile.h5").stdout
