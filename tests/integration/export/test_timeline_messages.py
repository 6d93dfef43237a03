"""`jobprof export`: arrows, sizes, peers and waiting, on clocks that are seconds apart."""

import os
import shutil
from collections import Counter, defaultdict

import pytest
from harness import TOOLS, Shell, local_environment
from mpis import MPICH, OPEN_MPI
from timelines import export, read_chrome
from waits import run_planted

RANKS = 6


def simulate(shell, folder, *per_node):
    """Returns each rank's true waiting, in nanoseconds."""
    said = shell.run(TOOLS / "simulate_ranks", folder, RANKS, 150, "mixed", *per_node).stdout
    return [int(line.split()[0]) for line in said.splitlines()]


@pytest.fixture(scope="module")
def shifted(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("shifted"), local_environment())
    waits = simulate(shell, "p", 2)
    return shell.folder / "p", waits, *export(shell, "p")


def places(slices, keep=lambda s: True):
    return sorted((s.rank, s.begin, s.end, s.name, s.figures) for s in slices if keep(s))


def arrows(timeline, keep=lambda s: True):
    pairs = timeline.message_arrows
    return sorted((a.rank, a.begin, b.rank, b.begin) for a, b in pairs if keep(a) and keep(b))


def check_arrows(timeline):
    """Each message has an arrow from the start of a call to the end of one, and both ends agree."""
    assert timeline.messages and len(timeline.messages) == 2 * len(timeline.message_arrows)
    calls = [s for s in timeline.slices if "bytes" in s.arguments]
    begins, ends = {(s.rank, s.begin) for s in calls}, {(s.rank, s.end) for s in calls}
    for sent, got in timeline.message_arrows:
        assert (sent.name, got.name) == (f"to rank {got.rank}", f"from rank {sent.rank}")
        assert sent.arguments == got.arguments | {"peer": got.rank}
        assert (sent.rank, sent.begin) in begins and (got.rank, got.begin) in ends


def test_on_one_clock_the_waiting_is_the_simulations_own(shell):
    waits = simulate(shell, "p")
    timeline, said = export(shell, "p")
    check_arrows(timeline)
    on_calls = Counter()
    for call in timeline.slices:
        on_calls[call.rank] += call.arguments.get("wait_ns", 0)
    assert [on_calls[rank] for rank in range(RANKS)] == waits
    entries = {(s.rank, s.begin) for s in timeline.slices if s.category == "mpi"}
    for wait in timeline.waits:
        late = wait.arguments["waited_for"]
        assert wait.name == f"waiting for rank {late}" and (late, wait.end) in entries
        assert wait.track == "messages of main thread"
    assert sum(wait.end - wait.begin for wait in timeline.waits) == sum(waits)
    assert len(said.splitlines()) == 2


def test_shifted_clocks_give_the_same_timeline(shell, shifted):
    _, waits, timeline, said = shifted
    check_arrows(timeline)
    assert "clocks differed by up to 3.00 s" in said and "synchronized" not in said
    assert sum(w.end - w.begin for w in timeline.waits) == pytest.approx(sum(waits), rel=0.02)
    simulate(shell, "together")
    together, _ = export(shell, "together")
    for ours, true in zip(timeline.slices, together.slices, strict=True):
        assert ours.name == true.name and abs(ours.begin - true.begin) < 5000


def test_some_ranks_keep_their_places_and_their_waits_for_the_others(shell, shifted):
    folder, _, whole, _ = shifted
    some, _ = export(shell, folder, "--ranks", "1,4")
    for part in ("slices", "messages", "waits"):
        assert places(getattr(some, part)) == places(
            getattr(whole, part), lambda s: s.rank in (1, 4)
        )
    assert arrows(some) == arrows(whole, lambda s: s.rank in (1, 4)) != []


def test_a_range_has_the_arrows_within_it_and_clips_the_waits(shell, shifted):
    folder, _, whole, _ = shifted
    long = sorted(w.begin + 2000 for w in whole.waits if w.end - w.begin > 5000)
    start, stop = (long[len(long) * n // 3] // 1000 * 1000 for n in (1, 2))
    part, _ = export(shell, folder, "--from", f"{start // 1000}us", "--to", f"{stop // 1000}us")
    assert arrows(part) == arrows(whole, lambda s: start <= s.begin < stop) != []
    assert places(part.messages) == places(whole.messages, lambda s: start <= s.begin < stop)
    for name in ("slices", "waits"):
        assert places(getattr(part, name)) == sorted(
            (rank, max(begin, start), min(end, stop), *rest)
            for rank, begin, end, *rest in places(getattr(whole, name))
            if begin < stop and end > start
        )
    assert any("clipped" in wait.flags for wait in part.waits)


def test_a_missing_rank_takes_its_arrows_and_leaves_waits_partial(shell, shifted):
    folder = shutil.copytree(shifted[0], shell.folder / "p")
    (folder / "step-0/rank-3.h5").unlink()
    timeline, _ = export(shell, folder)
    assert len(timeline.message_arrows) == len(arrows(shifted[2], lambda s: s.rank != 3))
    assert "waiting for rank 3" not in {wait.name for wait in timeline.waits}
    assert any("partial" in wait.flags for wait in timeline.waits)


def test_large_traces_of_other_ranks_are_not_read(shell, shifted):
    folder = shutil.copytree(shifted[0], shell.folder / "p")
    os.truncate(folder / "step-0/rank-5.h5", 1 << 30)
    timeline, said = export(shell, folder, "--ranks", "0-2")
    assert "waiting for ranks outside --ranks is not shown" in said
    assert {wait.arguments["waited_for"] for wait in timeline.waits} == {0, 1, 2}
    assert len(timeline.message_arrows) == len(arrows(shifted[2], lambda s: s.rank <= 2))


def test_without_room_to_match_the_calls_are_still_written(shell, shifted):
    command = ("jobprof", "export", "--format", "chrome", "-o", "-", shifted[0])
    result = shell.run("prlimit", "--fsize=1000", *command)
    timeline, said = read_chrome(result.stdout.encode()), result.stderr
    assert len(timeline.slices) == len(shifted[2].slices) and not timeline.messages
    assert "messages and waiting are not shown" in said


def marked_waits(shell, timeline):
    """Seconds, by the rank that waited and the one that it waited for. They are the report's."""
    waited = defaultdict(float)
    for wait in timeline.waits:
        waited[wait.rank, wait.arguments["waited_for"]] += wait.arguments["wait_ns"] / 1e9
    reported_s = shell.step("out")["waits"]["wait_s"]["sum"]
    assert sum(waited.values()) == pytest.approx(reported_s, abs=1e-6)
    return waited


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("mpi", [OPEN_MPI, MPICH], ids=["openmpi", "mpich"])
def test_a_real_run_shows_the_waits_that_it_logged(shell, programs, mpi):
    scenes = [f"{name}:8:10000" for name in ("recv", "waitall", "ssend", "allreduce")]
    truth = run_planted(shell, programs, mpi, *scenes, spec="trace")
    timeline, _ = export(shell, "out")
    check_arrows(timeline)
    true_s = truth.wait_s(rank=0, late_rank=1)
    assert marked_waits(shell, timeline)[0, 1] == pytest.approx(true_s, rel=0.1, abs=0.03)
    receives = timeline.named("MPI_Recv", "rank 0")
    assert receives and all(call.arguments["peer"] == 1 for call in receives)


@pytest.mark.slow
def test_waiting_in_polls_is_marked(shell, programs):
    run_planted(shell, programs, OPEN_MPI, "test:3:2000", spec="trace")
    assert marked_waits(shell, export(shell, "out")[0])
