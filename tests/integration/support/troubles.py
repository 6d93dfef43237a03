"""What the tests of findings share: real runs of tests/apps/findings/troubles.c, and its clock.

A busy machine gives a program troubles of its own, and jobprof is right to find those. So a run
counts only once the program's own clock says that it went as planned. Nothing that jobprof measured
decides that, and no check of jobprof is retried.
"""

import os
from dataclasses import dataclass

import pytest
from harness import WITH_JOBPROF, by_name
from mpis import table

CPUS = sorted(os.sched_getaffinity(0))


def build_troubles(programs):
    flags = ("-D_GNU_SOURCE", *WITH_JOBPROF)
    return programs.build("findings/troubles.c", *flags, compiler="mpicc.openmpi")


def rules(step):
    """A busy machine can make any start slow."""
    return [f["rule"] for f in step["findings"] if f["rule"] != "slow_startup"]


def finding(step, rule):
    found = [f for f in step["findings"] if f["rule"] == rule]
    assert len(found) == 1, (step["verdict"], step["advice"])
    return found[0]


def rows(folder, name, step="0"):
    return table(folder / "profile.h5", f"step-{step}/{name}")


def skip_as_too_busy(own_times):
    """A run that misses its plan on a quiet machine fails, for jobprof may have slowed it."""
    assert os.getloadavg()[0] > len(CPUS), f"not as planned, on a quiet machine: {own_times}"
    pytest.skip("by the program's own clock, the machine is too busy for a run to go as planned")


def undisturbed(run, went_as_planned):
    """Stretches a run until the machine's delays no longer matter. Returns its times and factor."""
    for stretch in (1, 1, 3, 9):
        times = run(stretch)
        if went_as_planned(times, stretch):
            return times, stretch
    return skip_as_too_busy(times)


@dataclass
class Clock:
    """What one rank saw."""

    init_s: float
    window_s: float
    elapsed_s: float
    busy_s: float
    batches: float
    starved_s: float


def read_clocks(output):
    lines = sorted([float(word) for word in line.split()] for line in output.splitlines())
    start = min(line[1] for line in lines)
    return [
        Clock(init_end - init_begin, finalize_begin - init_end, end - start, *rest)
        for _, init_begin, init_end, finalize_begin, end, *rest in lines
    ]


def is_starved(clocks):
    return any(clock.starved_s > 0.25 * clock.window_s for clock in clocks)


def starts_promptly(clocks):
    return all(clock.elapsed_s < 1.6 * clock.window_s for clock in clocks)


class Plan:
    """What a run must be like by the program's clocks, and what jobprof must then have measured."""

    def __init__(self, is_kept=lambda clocks, stretch: True):
        self.is_kept = is_kept

    def check(self, step, clocks, slack_s):
        for rank, clock in zip(step["per_rank"], clocks, strict=True):
            assert clock.window_s * 0.999 <= rank["window_s"] <= clock.window_s + slack_s
        init_s = sum(clock.init_s for clock in clocks) / len(clocks)
        assert init_s - slack_s <= step["startup"]["init_s"] <= init_s * 1.001


class Works(Plan):
    """The ranks are busy for so long, with a CPU when they compute, and otherwise wait in MPI."""

    def __init__(self, *computes_s, window=None, shared_s=0):
        """For `shared_s`, a rank may have no CPU because more ranks compute than there are CPUs."""
        self.shared_s = shared_s
        self.planned = (*computes_s, window or max(computes_s))

    def is_kept(self, clocks, stretch):
        times = [clock.busy_s for clock in clocks] + [max(clock.window_s for clock in clocks)]
        planned = [stretch * seconds for seconds in self.planned]
        if max(clock.starved_s for clock in clocks) > 0.08 * planned[-1] + self.shared_s * stretch:
            return False
        return starts_promptly(clocks) and times == pytest.approx(planned, abs=0.05 * stretch)

    def check(self, step, clocks, slack_s):
        super().check(step, clocks, slack_s)
        for rank, clock in zip(step["per_rank"], clocks, strict=True):
            compute_s = rank["window_s"] - rank["mpi_s"]
            assert clock.busy_s * 0.999 <= compute_s <= clock.busy_s + slack_s


class StaysIn(Plan):
    """All ranks do little but make these calls."""

    def __init__(self, *names, least_batches_per_s=0):
        self.names = names
        self.least_batches_per_s = least_batches_per_s

    def is_kept(self, clocks, _):
        return starts_promptly(clocks) and all(
            clock.busy_s > 0.7 * clock.window_s
            and clock.starved_s < 0.1 * clock.window_s
            and clock.batches >= self.least_batches_per_s * clock.window_s
            for clock in clocks
        )

    def check(self, step, clocks, slack_s):
        """The program's loop and the wrappers take a part of each batch."""
        super().check(step, clocks, slack_s)
        busy_s = sum(clock.busy_s for clock in clocks)
        in_calls_s = sum(by_name(step["mpi"])[name]["time_s"]["sum"] for name in self.names)
        assert 0.4 * busy_s < in_calls_s <= busy_s * 1.001
