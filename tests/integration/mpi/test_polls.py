"""Polls: each is counted though few are timed, and a loop that only waits is communication."""

import pytest
from harness import WITH_JOBPROF
from mpis import OPEN_MPI, on, step_table, table

WAITING = [
    "spins",
    "spins_in_two",
    "spins_over_nulls",
    "watches_the_time",
    "yields",
    "sleeps",
    "backs_off",
]
WORKING = ["overlaps", "overlaps_finely", "works_and_sleeps", "long_gaps", "middling_gaps"]
LONG_POLLS = ["long_polls", "middling_polls"]
ALONE = {"OMPI_MCA_mpi_yield_when_idle": "0", "OMPI_MCA_ess_singleton_isolated": "1"}


def rows_by_path(shell, rank=0):
    """A rank's tree, by the region and the name of each row."""
    tree = table(shell.folder / f"out/step-0/rank-{rank}.h5", f"rank-{rank}/tree")
    return {(tree[r["parent"]]["name"] if r["parent"] >= 0 else "", r["name"]): r for r in tree}


def run_loops(shell, programs, *names, features=(), **options):
    """Returns each loop's polls, and the seconds that it planted in them and between them."""
    program = OPEN_MPI.build(programs, "poll_loops.c", "-O2", *WITH_JOBPROF)
    command = ("jobprof", "run", "-o", "out", *features, "--", program, *names)
    lines = map(str.split, shell.run(*command, env=ALONE, **options).stdout.splitlines())
    return {name: (int(n), float(inside), float(between)) for name, n, inside, between in lines}


def calls_in(rows, region):
    return [row for (parent, _), row in rows.items() if parent == region]


def mpi_share(rows, region):
    return rows["", region]["mpi_s"] / rows["", region]["time_s"]


def check_sums(rows, loops):
    for name, (polls, _, _) in loops.items():
        calls = calls_in(rows, name)
        assert sum(call["calls"] for call in calls) == polls, name
        assert mpi_share(rows, name) <= 1, name
        for call in calls:
            assert call["shortest_s"] <= call["time_s"] / call["calls"] <= call["longest_s"], name


@on()
@pytest.mark.parametrize("threads", [[], pytest.param(["multiple"], marks=pytest.mark.slow)])
def test_counts_and_bytes_are_exact(shell, programs, mpi, threads):
    program = mpi.build(programs, "polls.c", "-O2", *WITH_JOBPROF)
    output = mpi.profile(shell, 2, program, *threads, env=ALONE).stdout
    rows = rows_by_path(shell, rank=1)
    lines = [line.split() for line in output.splitlines()]
    assert len(lines) == 10
    for region, call, polls, size in lines:
        assert rows[region, call]["calls"] == int(polls), region
        assert sum(row["bytes_received"] for row in calls_in(rows, region)) == int(size), region
        assert mpi_share(rows, region) <= 1
    warnings = table(shell.folder / "out/step-0/rank-1.h5", "rank-1/warnings")
    assert [row["count"] for row in warnings] == [3]  # of the truncated messages


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("features", [(), ("--profile=trace",)], ids=["sampled", "all timed"])
def test_a_loop_that_only_waits_is_communication(shell, programs, features):
    loops = run_loops(shell, programs, *WAITING, features=features)
    rows = rows_by_path(shell)
    check_sums(rows, loops)
    assert {name: mpi_share(rows, name) for name in WAITING if mpi_share(rows, name) < 0.85} == {}
    step = shell.step("out")
    in_polls = sum(call["time_s"]["mean"] for call in step["mpi"] if call["name"] != "MPI_Init")
    assert step["time_split"]["communication_s"]["mean"] >= 0.95 * in_polls
    assert step["time_split"]["blocked_s"]["mean"] < 0.1


@pytest.mark.slow
@pytest.mark.alone
def test_work_between_polls_is_not(shell, programs):
    loops = run_loops(shell, programs, *WORKING, "works_briefly")
    rows = rows_by_path(shell)
    check_sums(rows, loops)
    for name in WORKING:
        region, (_, inside_s, between_s) = rows["", name], loops[name]
        slack_s = 0.12 * region["time_s"]
        assert inside_s - slack_s < region["mpi_s"] < region["time_s"] - between_s + slack_s, name
    assert mpi_share(rows, "works_and_sleeps") < 0.1
    assert mpi_share(rows, "works_briefly") < 0.6


@pytest.mark.slow
@pytest.mark.alone
def test_a_long_poll_is_neither_lost_nor_multiplied(shell, programs):
    loops = run_loops(shell, programs, *LONG_POLLS)
    rows = rows_by_path(shell)
    check_sums(rows, loops)
    for name, (_, inside_s, between_s) in loops.items():
        region = rows["", name]
        slack_s = 0.12 * region["time_s"]
        assert inside_s - slack_s < region["mpi_s"] < region["time_s"] - between_s + slack_s, name
    assert rows["long_polls", "MPI_Test"]["longest_s"] > 0.029


def test_a_rank_that_is_killed_in_an_untimed_poll_shows_it(shell, programs):
    run_loops(shell, programs, "dies", check=False)
    (thread,) = (row for row in step_table(shell, "threads") if row["inside"] >= 0)
    assert step_table(shell, "tree")[thread["inside"]]["name"] == "MPI_Test"
    assert (thread["peer"], thread["tag"]) == (0, 7)
    assert thread["inside_s"] > 0.24
    assert rows_by_path(shell)["dies", "MPI_Test"]["calls"] == 10008


def test_a_jump_out_of_an_untimed_poll_closes_it(shell, programs):
    loops = run_loops(shell, programs, "jumps_out")
    check_sums(rows_by_path(shell), loops)
    assert shell.step("out")["warnings"] == []


@pytest.mark.slow
@pytest.mark.alone
def test_a_rank_that_probes_and_sleeps_is_idle_in_the_balance_and_the_timeline(shell, programs):
    program = OPEN_MPI.build(programs, "poll_loops.c", "-O2", *WITH_JOBPROF)
    OPEN_MPI.profile(shell, 2, program, "waits_for_rank_0")
    step = shell.step("out")
    assert step["efficiency"]["load_balance"] == pytest.approx(0.5, abs=0.04)
    assert [f["rule"] for f in step["findings"] if f["rule"] != "cpu_wait"] == ["load_imbalance"]
    path = shell.folder / "out/step-0/rank-1.h5"
    (timeline,) = table(path, "rank-1/timeline")
    assert sum(timeline["mpi_s"]) >= rows_by_path(shell, 1)["", "waits_for_rank_0"]["mpi_s"] > 0.95
