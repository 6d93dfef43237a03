"""The causes of waiting without a trace, against what the planted program logged."""

import csv
import io

import pytest
from mpis import MPICH, OPEN_MPI, on
from waits import COLLECTIVES, LATE_RECEIVERS, LATE_SENDERS, run_planted

pytestmark = [pytest.mark.slow, pytest.mark.alone]


def read_causes(shell):
    command = ("jobprof", "report", "--format", "csv", "--table", "rank_wait_causes", "out")
    return list(csv.DictReader(io.StringIO(shell.run(*command).stdout)))


def caused_s(causes, column="caused_s", **fields):
    return sum(
        float(cause[column])
        for cause in causes
        if all(cause[field] == str(value) for field, value in fields.items())
    )


def disturbed_s(truth, scene):
    """All that may have made two ranks wait more or less than was planted: unequal times in
    `solve`, and time in transfers or in nothing that was logged. It is small on idle CPUs."""
    solves = zip(*(truth.stays(scene, rank=rank, name="solve") for rank in (0, 1)), strict=True)
    ns = sum(abs(a.ended - a.began - (b.ended - b.began)) for a, b in solves)
    stays = truth.stays(scene)
    span = max(stay.ended for stay in stays) - min(stay.began for stay in stays)
    return (ns + 2 * span) / 1e9 - truth.time_s(scene=scene) + truth.transfer_s(scene=scene)


def assert_blamed(causes, truth, scene, region, rank):
    planted = truth.time_s(scene=scene, name=region, rank=rank)
    found = caused_s(causes, region=f"{scene}/{region}", rank=rank)
    assert found == pytest.approx(planted, abs=planted / 10 + disturbed_s(truth, scene)), scene


def part_s(causes, region, doing):
    """What a region's cause has of that part, and of all but the waiting for a CPU."""
    whole = caused_s(causes, region=region) - caused_s(causes, region=region, doing="cpu_wait")
    return caused_s(causes, region=region, doing=doing), whole


@on(OPEN_MPI, MPICH)
def test_planted_delays_have_their_rank_region_and_part(shell, programs, mpi):
    steady = (*COLLECTIVES, *LATE_SENDERS, *LATE_RECEIVERS, "waitall-stalls:1000:20000")
    moving = ("allreduce-moving", "sendrecv-moving", "barrier-moving-short:4000:100")
    others = ("recv-sleep", "barrier-write", "ring")
    truth = run_planted(shell, programs, mpi, *steady, *moving, *others)
    causes = read_causes(shell)
    assert caused_s(causes) <= shell.step("out")["waits"]["wait_s"]["sum"] + 1e-6
    for scene in (scene.split(":")[0] for scene in steady):
        assert_blamed(causes, truth, scene, "chemistry", 1)
        assert not caused_s(causes, region=f"{scene}/chemistry", rank=0)
    for rank in (0, 1):
        for scene in ("allreduce-moving", "sendrecv-moving", "ring"):
            assert_blamed(causes, truth, scene, "chemistry", rank)
    short = "barrier-moving-short"
    planted = truth.time_s(scene=short, name="chemistry")
    assert caused_s(causes, region=f"{short}/chemistry") == pytest.approx(
        planted, abs=planted / 4 + disturbed_s(truth, short)
    )
    assert_blamed(causes, truth, "recv-sleep", "nap", 1)
    assert_blamed(causes, truth, "barrier-write", "output", 1)
    for region, doing in [("recv-sleep/nap", "blocked"), ("barrier-write/output", "file_io")]:
        part, whole = part_s(causes, region, doing)
        assert part >= 0.8 * whole
    in_turn = caused_s(causes, "in_turn_s", region="ring/chemistry")
    assert in_turn >= 0.6 * caused_s(causes, region="ring/chemistry") - disturbed_s(truth, "ring")


def test_moving_large_buffers_has_no_cause(shell, programs):
    truth = run_planted(shell, programs, OPEN_MPI, "large:40")
    outside_s = disturbed_s(truth, "large") - truth.transfer_s(scene="large")
    assert caused_s(read_causes(shell), region="large") <= outside_s + truth.mpi_s() / 100


def test_samples_and_the_paths_of_calls_name_the_function(shell, programs):
    scenes = ("allreduce-moving:20:60000", "recv-sleep:10:30000")
    run_planted(shell, programs, OPEN_MPI, *scenes, spec="sample")
    causes = read_causes(shell)
    for region, doing, function in [
        ("allreduce-moving/chemistry", "program", "chemistry"),
        ("recv-sleep/nap", "blocked", "nap"),
    ]:
        named = [cause for cause in causes if (cause["region"], cause["doing"]) == (region, doing)]
        assert {cause["function"] for cause in named} <= {function, ""}
        assert caused_s(named, function=function) > caused_s(named) / 2
