"""Every kind of planted delay comes out, with its rank and region, with a trace and without.

The truth is what the ranks logged, so it includes whatever a loaded machine did to them."""

import csv
import io
import shutil
from collections import defaultdict
from itertools import product

import pytest
from mpis import MPICH, OPEN_MPI, on
from waits import COLLECTIVES, LATE_RECEIVERS, LATE_SENDERS, run_planted

pytestmark = [pytest.mark.slow, pytest.mark.alone]

METHODS = {"trace": ("exact", 0.05), "default": ("sampled", 0.10)}
each_method = pytest.mark.parametrize("spec", METHODS)

PATTERNS = (*COLLECTIVES, *LATE_SENDERS, *LATE_RECEIVERS)
RUNS = {
    "each-call": (
        *(f"{name}{way}:4:5000" for name in PATTERNS if name != "test" for way in ("", "-moving")),
        *("allreduce-sleep:4", "recv-write:4", "ring:4"),
    ),
    "polls": ("test:{steps}:5000", "test-moving:{steps}:5000"),
    # These have far more exchanges than a sample holds.
    "stalls": ("allreduce-stalls:8000", "waitall-stalls:8000"),
    "short": ("allreduce-short-moving:8000:40", "waitall-short-moving:8000:40"),
}
# Polls soon fill a trace. Without one, the gaps between them can leave a wait with no region.
POLLING_STEPS = {"trace": 4, "default": 40}
REGIONS = {
    "solve": ("program", "kernel", "cpu_wait"),
    "chemistry": ("program", "kernel", "cpu_wait"),
    "nap": ("blocked", "cpu_wait"),
    "output": ("file_io",),
}
TABLES = ("rank_call_sites", "rank_regions", "rank_wait_causes", "wait_partners", "critical_path")


class Found:
    """A profile's figures by scene."""

    def __init__(self, shell):
        self.step = shell.step("out")
        self.tables = {}
        for name in TABLES:
            text = shell.run("jobprof", "report", "--table", name, "out").stdout
            self.tables[name] = defaultdict(list)
            for row in csv.DictReader(io.StringIO(text)):
                scene, _, row["inside"] = row.get("region", row.get("path")).partition("/")
                self.tables[name][scene].append(row)

    def sum(self, table, column, scene, **fields):
        return sum(
            float(row[column] or 0)
            for row in self.tables[table][scene]
            if all(row[field] == str(value) for field, value in fields.items())
            and row.get("call", "MPI_").startswith("MPI_")
        )

    def caused_s(self, scene, **fields):
        return self.sum("rank_wait_causes", "caused_s", scene, **fields)


def blur_of_waits_s(truth, found, scene):
    """How far the truth is itself in doubt. That is next to nothing, unless a rank lost its CPU
    between its own reading of the clock and jobprof's, or in a call that need not wait."""
    calls_s = [found.sum("rank_call_sites", "time_s", scene, rank=rank) for rank in range(2)]
    blur_s = sum(abs(truth.mpi_s(scene=scene, rank=rank) - calls_s[rank]) for rank in range(2))
    for name in ("MPI_Send", "MPI_Bcast", "MPI_Reduce", "MPI_Waitall"):
        blur_s += truth.time_s(scene=scene, name=name, wait=0)
    return 0.0002 + blur_s


def blur_of_causes_s(truth, found, scene):
    """Likewise, if it lost its CPU at the edge of a region, or during a transfer."""
    blur_s = blur_of_waits_s(truth, found, scene) + truth.transfer_s(scene=scene)
    for rank, region in product(range(2), REGIONS):
        region_s = found.sum("rank_regions", "time_s", scene, rank=rank, inside=region)
        blur_s += abs(truth.time_s(scene=scene, rank=rank, name=region) - region_s)
    return blur_s


def comparisons(truth, found, scene):
    """Yields a figure's name, its value, its true value, and the doubt in that."""
    blur_s = blur_of_waits_s(truth, found, scene)
    for rank in range(2):
        true_s = truth.wait_s(scene=scene, rank=rank)
        wait_s = found.sum("rank_call_sites", "wait_s", scene, rank=rank)
        partner_s = found.sum("wait_partners", "wait_s", scene, rank=rank, waited_for=1 - rank)
        yield f"wait of {rank}", wait_s, true_s, blur_s
        yield f"wait of {rank} for {1 - rank}", partner_s, true_s, blur_s
    blur_s = blur_of_causes_s(truth, found, scene)
    for rank, (region, parts) in product(range(2), REGIONS.items()):
        true_s = truth.causes_s[scene, rank, region]
        caused_s = found.caused_s(scene, rank=rank, inside=region)
        doing_s = sum(found.caused_s(scene, rank=rank, inside=region, doing=part) for part in parts)
        yield f"caused by {rank} in {region}", caused_s, true_s, blur_s
        # The kernel's share of CPU time is known only by the ticks of its timer.
        yield f"caused by {rank} in {region} as {parts[0]}", doing_s, caused_s, blur_s + true_s / 4


def mistakes(shell, programs, run, mpi, spec):
    """Launches a run, and says what is wrong in each of its scenes."""
    method, tolerance = METHODS[spec]
    shutil.rmtree(shell.folder / "out", ignore_errors=True)
    scenes = [scene.format(steps=POLLING_STEPS[spec]) for scene in RUNS[run]]
    truth = run_planted(shell, programs, mpi, *scenes, spec=spec)
    found, wrong = Found(shell), defaultdict(list)
    assert found.step["waits"]["method"] == method
    for scene in (text.partition(":")[0] for text in RUNS[run]):
        allowed_s = tolerance * truth.wait_s(scene=scene)
        for name, value, true_s, blur_s in comparisons(truth, found, scene):
            if abs(value - true_s) > allowed_s + blur_s:
                wrong[scene].append(f"{name} is {value:.4f} s, not {true_s:.4f} +/- {blur_s:.4f}")
    return wrong


@each_method
@on(OPEN_MPI, MPICH)
@pytest.mark.parametrize("run", RUNS)
def test_each_kind_of_delay_has_its_size_rank_and_region(shell, programs, run, mpi, spec):
    """A scene has few steps, and a loaded machine can upset one beyond its logged doubt. So a scene
    fails if it is wrong in two launches."""
    first = mistakes(shell, programs, run, mpi, spec)
    second = mistakes(shell, programs, run, mpi, spec) if first else {}
    assert {scene: first[scene] + second[scene] for scene in second if scene in first} == {}


def test_polls_that_fill_a_trace_leave_the_causes(shell, programs):
    (shell.folder / "job.yaml").write_text("profile: [trace]\nlimits: {trace: 256KiB}\n")
    truth = run_planted(shell, programs, MPICH, "test:40:5000", spec="job.yaml")
    found = Found(shell)
    assert "trace_over_limit" in found.step["warning_codes"]
    waits = found.step["waits"]
    if waits["critical_path_s"] is None:
        assert [rank["critical_path_s"] for rank in waits["per_rank"]] == [None, None]
    true_s = truth.causes_s["test", 1, "chemistry"]
    assert found.caused_s("test", rank=1, inside="chemistry") > 0.5 * true_s > 0


@each_method
@on(OPEN_MPI, MPICH)
def test_large_buffers_are_transfer_and_have_no_cause(shell, programs, mpi, spec):
    truth = run_planted(shell, programs, mpi, "large:40", spec=spec)
    found = Found(shell)
    waits = found.step["waits"]
    allowed_s = METHODS[spec][1] * truth.mpi_s()
    allowed_s += sum(blur_of_waits_s(truth, found, scene) for scene in truth.scenes)
    assert waits["transfer_s"]["sum"] == pytest.approx(truth.transfer_s(), abs=allowed_s)
    assert waits["caused_s"]["sum"] < allowed_s + sum(truth.causes_s.values())


@each_method
def test_a_chain_leads_to_its_start_and_a_ring_takes_turns(shell, programs, spec):
    scenes = ("chain:5:30000", "ring:4:30000")
    truth = run_planted(shell, programs, OPEN_MPI, *scenes, ranks=3, spec=spec)
    found = Found(shell)

    def overlap_s(scene, *ranks_and_names):
        """The time in which all of those were at once: waiting, or in a region."""
        spans = [(0, float("inf"))]
        for rank, name in ranks_and_names:
            spans = [
                (
                    max(start, stay.began),
                    min(end, stay.began + stay.wait if stay.wait else stay.ended),
                )
                for stay in truth.stays(scene, rank=rank, name=name)
                if stay.wait or not name.startswith("MPI_")
                for start, end in spans
            ]
            spans = [(start, end) for start, end in spans if start < end]
        return sum(end - start for start, end in spans) / 1e9

    # Rank 2 is late for rank 0, and that for rank 1.
    through_s = overlap_s("chain", (2, "chemistry"), (0, "MPI_Recv"), (1, "MPI_Recv"))
    assert found.sum("rank_wait_causes", "passed_on_s", "chain", rank=2) > 0.75 * through_s > 0
    assert found.caused_s("chain", rank=2, inside="chemistry") > 1.5 * through_s
    for rank in range(3):
        others = ((other, "MPI_Recv") for other in range(3) if other != rank)
        true_s = sum(overlap_s("ring", (rank, "chemistry"), other) for other in others)
        assert found.caused_s("ring", rank=rank, inside="chemistry") > 0.7 * true_s > 0
    assert found.sum("rank_wait_causes", "in_turn_s", "ring") > 0.5 * found.caused_s("ring")


def test_the_critical_path_runs_through_the_late_rank_and_samples_name_its_function(
    shell, programs
):
    truth = run_planted(shell, programs, OPEN_MPI, "allreduce-moving:6:60000", spec="trace,sample")
    found, scene = Found(shell), "allreduce-moving"
    steps = zip(
        *(truth.stays(scene, rank=rank, name="MPI_Allreduce") for rank in range(2)), strict=True
    )
    last_ranks = [max(calls, key=lambda call: call.began).rank for calls in steps]
    chemistry = sorted(truth.stays(scene, name="chemistry"), key=lambda stay: stay.began)
    on_path = (stay for stay, last in zip(chemistry, last_ranks, strict=True) if stay.rank == last)
    true_s = sum(stay.ended - stay.began for stay in on_path) / 1e9
    path_s = found.sum("critical_path", "time_s", scene, inside="chemistry")
    assert path_s == pytest.approx(
        true_s, abs=0.05 * true_s + blur_of_causes_s(truth, found, scene)
    )

    waits, efficiency = found.step["waits"], found.step["efficiency"]
    assert path_s < waits["ideal_s"] < found.step["elapsed_s"]
    assert efficiency["serialisation"] * efficiency["transfer"] == pytest.approx(
        efficiency["communication"], abs=0.001
    )
    caused_s = found.caused_s(scene, inside="chemistry")
    assert found.caused_s(scene, function="chemistry") > 0.8 * caused_s > 0
