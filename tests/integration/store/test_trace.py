"""The `trace` feature, as h5py finds it in rank and node files. docs/trace.md has the format."""

import shutil
import time
from collections import Counter
from types import SimpleNamespace

import h5py
import pytest
from harness import ROOT, WITH_JOBPROF, files_in, profiles
from mpis import ENVIRONMENT
from traces import read_ranks

SMALL = "limits: {trace: 256KiB}"
FULL = "raise limits.trace"
SLACK_NS = 50_000  # in comparing with a program's own clock, which NTP may be steering


def counts(events):
    return Counter(event.name for event in events)


def named(events, name):
    return [event for event in events if event.name == name]


def trace(shell, *command, settings="", status=0, around=()):
    """Returns rank 0, with all ranks, the step's warnings and the program's output beside it."""
    # Calls on files would be among the events that are dropped.
    (shell.folder / "job.yaml").write_text(f"profile: trace,-io\n{settings}")
    run = (*around, "jobprof", "run", "--profile", "job.yaml", "-o", "p", "--")
    result = shell.run(*run, *command, env=ENVIRONMENT, check=False)
    assert result.returncode == status, result.stderr
    ranks = read_ranks(shell.folder / "p")
    warnings = "\n".join(shell.step("p")["warnings"])
    return SimpleNamespace(**vars(ranks[0]), ranks=ranks, warnings=warnings, result=result)


def assert_on_time(run):
    """Each moment lies between the program's own readings of the clock."""
    lines = [line.split() for line in run.result.stdout.splitlines()]
    assert lines
    for what, before, after in lines:
        edge, name = what.split("-")
        (event,) = named(run.events, name)
        assert int(before) - SLACK_NS <= getattr(event, edge) <= int(after) + SLACK_NS, what


def assert_all_accounted_for(run):
    assert len(run.events) + run.dropped == run.calls.total()


@pytest.fixture(scope="module")
def visits(programs):
    return programs.build("trace/visits.c", "-pthread", *WITH_JOBPROF)


def test_every_visit_is_there_in_order_and_on_time(shell, visits):
    run = trace(shell, visits, "nested", 7000)
    (track,) = run.tracks
    assert [event.name for event in track.events] == ["main", *(["step"] + ["inner"] * 7000) * 3]
    assert (track.kind, track.tid, track.dropped, track.full_unix_ns) == (
        "thread",
        track.pid,
        0,
        -1,
    )
    assert not any(event.is_cut or event.flow for event in track.events)
    assert_on_time(run)
    assert run.warnings == ""
    with h5py.File(shell.folder / "p/step-0/rank-0.h5") as file:
        events = file["rank-0/trace_events"]
        assert events.fletcher32 and events.dtype.itemsize == 16
        ((synchronized, estimated, most),) = file["rank-0/trace_clock"][:].tolist()
        assert estimated >= 0 and most >= 0 if synchronized else estimated == most == -1


def test_times_are_true_across_pauses(shell, visits):
    run = trace(shell, visits, "paused")
    assert [event.name for event in run.events] == ["around", "before", "after"]
    assert_on_time(run)


def test_the_trace_ends_where_a_pause_found_no_room(shell, visits):
    run = trace(shell, visits, "many_pauses", 20000, settings=SMALL)
    assert [(event.name, event.is_cut) for event in run.events] == [("around", True)]
    assert run.dropped == 1 and FULL in run.warnings
    assert_on_time(run)


@pytest.mark.parametrize("steps", [0, 1001])
def test_a_killed_rank_keeps_its_trace(shell, visits, steps):
    run = trace(shell, visits, "killed", steps, status=137)
    expected = [("main", True), *[("step", False)] * steps, ("stuck", True)]
    assert [(event.name, event.is_cut) for event in run.events] == expected
    assert run.events[0].end == run.events[-1].end <= time.time_ns()
    assert_on_time(run)


def test_a_full_buffer_keeps_the_beginning_and_what_encloses_it(shell, visits):
    run = trace(shell, visits, "nested", 30000, settings=SMALL)
    (track,) = run.tracks
    kept = counts(track.events)["inner"]
    assert 7000 < kept < 16384
    assert [event.name for event in track.events] == ["main", "step"] + ["inner"] * kept
    assert track.events[-1].begin <= track.full_unix_ns < track.events[1].end
    assert run.calls == {"main": 1, "step": 3, "inner": 90000}
    assert_all_accounted_for(run)
    assert_on_time(run)
    assert FULL in run.warnings and str(track.dropped) in run.warnings.replace(",", "")


def test_greedy_threads_do_not_starve_late_ones(shell, visits):
    run = trace(shell, visits, "greedy", 30000, settings=SMALL)
    assert [track.dropped > 0 for track in run.tracks] == [True, True, False, False, False]
    assert [counts(track.events) for track in run.tracks[2:]] == [{"late": 10}] * 3
    assert_all_accounted_for(run)


def test_threads_that_come_and_go_share_a_buffer_but_not_a_track(shell, visits):
    run = trace(shell, visits, "churn", 200, settings=SMALL)
    assert [counts(track.events) for track in run.tracks] == [{"work": 10}] * 200
    assert len({track.tid for track in run.tracks}) == 200 and run.dropped == 0


def test_forks_and_execs_have_their_own_tracks(shell, visits):
    run = trace(shell, visits, "family")
    parent, child, successor = run.tracks
    assert counts(parent.events) == {"parent": 1, "early": 2, "late": 5}
    assert (counts(child.events), counts(successor.events)) == ({"child": 3}, {"plain": 4})
    assert parent.pid != child.pid == successor.pid
    by_time = [event.name for event in sorted(run.events, key=lambda event: event.begin)]
    assert by_time == ["parent"] + ["early"] * 2 + ["child"] * 3 + ["plain"] * 4 + ["late"] * 5


def test_regions_in_a_signal_handler_do_no_harm(shell, visits):
    run = trace(shell, visits, "interrupted", 100_000)
    assert counts(run.events)["work"] > 90_000 and "damaged" not in run.warnings


@pytest.mark.parametrize("limit", ["-f 400", "-v 65536"])
def test_the_jobs_own_limits_shorten_the_trace(shell, visits, limit):
    run = trace(shell, "sh", "-c", f'ulimit {limit}; exec "$0" plain 200000', visits)
    assert run.events and run.calls == {"plain": 200000}
    assert_all_accounted_for(run)
    assert "less room than limits.trace" in run.warnings and FULL not in run.warnings


def test_a_small_spool_goes_to_the_journals_first(shell, visits):
    if shell.run("unshare", "-rm", "true", check=False).returncode != 0:
        pytest.skip("mounting a small tmpfs needs user namespaces")
    script = 'mount -t tmpfs -o size=2m none /dev/shm && exec "$@"'
    around = ("unshare", "-rm", "sh", "-c", script, "sh")
    thrice = '"$0" plain 100000; "$0" plain 100000; "$0" nested 1'
    run = trace(shell, "sh", "-c", thrice, visits, around=around)
    assert run.calls == {"plain": 200000, "main": 1, "step": 3, "inner": 3}
    assert run.events and "less room than limits.trace" in run.warnings


def test_a_trace_that_cannot_be_written_costs_only_itself(shell, visits):
    script = 'prlimit --pid $PPID --fsize=204800; exec "$0" plain 100000'
    run = trace(shell, "sh", "-c", script, visits)
    assert (run.tracks, run.calls) == ([], {"plain": 100000})
    assert "the trace had not been saved" in run.warnings
    assert "the profile is saved, but lacks traces" in run.result.stderr
    assert not list((shell.folder / "p").glob("*/.rank*"))


def test_a_trace_is_recovered_after_a_restart(shell, visits):
    """The spool is copied in mid-run, and made to look like one from an earlier boot."""
    script = '"$0" paused && cp -r "$JOBPROF_SPOOL" copy'
    original = trace(shell, "sh", "-c", script, visits)
    shutil.rmtree(shell.folder / "p")
    manifest = shell.folder / "copy/manifest"
    manifest.write_text(manifest.read_text().replace("boot_id=", "boot_id=0"))
    shell.run("jobprof", "hook", "seal", f"spool={shell.folder}/copy")
    recovered = read_ranks(shell.folder / "p")[0]
    assert counts(recovered.events) == counts(original.events)
    assert_on_time(SimpleNamespace(events=recovered.events, result=original.result))


def test_an_untraced_run_has_no_trace(shell, visits):
    command = ("sh", "-c", '"$0" plain 3; ls "$JOBPROF_SPOOL"', visits)
    assert ".trace" not in shell.run("jobprof", "run", "-o", "p", "--", *command).stdout
    assert read_ranks(shell.folder / "p")[0].tracks == []


def test_merges_neither_read_nor_hold_traces(shell, visits):
    trace(shell, visits, "plain", 1000, settings="keep_rank_files: false")
    path = shell.folder / "p/step-0/rank-0.h5"
    with h5py.File(path) as file:
        offset = file["rank-0/trace_events"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"scribble")
    shell.run("jobprof", "merge", "p")
    assert shell.step("p")["warnings"] == []
    with h5py.File(path) as file, pytest.raises(OSError):
        file["rank-0/trace_events"][:]
    with h5py.File(shell.folder / "p/profile.h5") as file:
        assert not [name for name in file["step-0"] if "trace" in name]


@pytest.fixture(scope="module")
def ping_pong(programs):
    return programs.build("trace/ping_pong.c", compiler="mpicc.openmpi")


def least_lead_ns(sender, receiver):
    sends, receives = named(sender.events, "MPI_Send"), named(receiver.events, "MPI_Recv")
    return min(got.end - sent.begin for sent, got in zip(sends, receives, strict=True))


def test_a_message_is_sent_before_it_arrives(shell, ping_pong):
    command = ("mpirun.openmpi", "-n", 2, ping_pong)
    first, second = trace(shell, *command, settings="limits: {rank_files: 0}").ranks.values()
    assert any(name.startswith("step-0/node-") for name in files_in(shell.folder / "p"))
    assert least_lead_ns(first, second) > 0 and least_lead_ns(second, first) > 0
    for rank in first, second:
        assert counts(rank.events) == rank.calls and rank.calls["MPI_Send"] == 100


def test_only_costly_ranks_are_traced_under_slurm(slurm, ping_pong):
    (slurm.folder / "job.yaml").write_text("{profile: trace, costly_ranks: 1}")
    slurm.run("srun", "--profile=job.yaml", "-N2", "-n2", ping_pong)
    ranks = read_ranks(*profiles(slurm))
    assert ranks[0].tracks == [] and counts(ranks[1].events) == ranks[1].calls
    assert ranks[1].calls["MPI_Recv"] == 100


def test_a_non_blocking_pmix_call_is_detached(shell, programs):
    flags = shell.run("pkg-config", "--cflags", "--libs", "pmix").stdout.split()
    client = programs.build("mpi/pmix_client.c", "-pthread", *flags)
    run = trace(shell, "mpirun.openmpi", "-n", 2, client)
    (detached,) = [track for track in run.tracks if track.kind == "detached"]
    assert counts(detached.events) == {"PMIx_Fence_nb": 1, "PMIx_Get_nb": 1}
    assert counts(run.events) == run.calls


@pytest.fixture
def play(shell, programs):
    """Traces tests/apps/gpu/player.c. Lines are parted by semicolons."""
    flags = ("-D_GNU_SOURCE", f"-I{ROOT}/libprof", "-pthread", *WITH_JOBPROF, "-ldl")
    player = programs.build("gpu/player.c", *flags, compiler="mpicc.mpich")

    def play(script, times=1, **options):
        lines = f"device 0 cuda GPU-0 G; {script}".split(";")
        (shell.folder / "script.0").write_text("".join("\t".join(s.split()) + "\n" for s in lines))
        return trace(shell, "sh", "-c", " && ".join(['"$0"'] * times), player, **options)

    return play


def test_operations_are_linked_to_the_visits_that_launched_them(play):
    at, offset = time.monotonic_ns() + 10**11, time.time_ns() - time.monotonic_ns()
    run = play(
        f"""call launch; kernel late 0 7 {at + 500} {at + 900} 0; return;
        call graph; kernel early 0 7 {at} {at + 600} 0; copy in 0 8 {at} {at + 10**12} 64; return;
        memset alone 0 8 5 15 64;
        begin outer; launch; begin inner; end inner; kernel held 0 9 {at} {at + 1} 0; end outer""",
        times=2,
    )
    streams = [track for track in run.tracks if track.kind == "stream"]
    assert [(s.backend, s.device, s.stream, [e.name for e in s.events]) for s in streams] == [
        (b"cuda", 0, 7, ["early", "late"]),
        (b"cuda", 0, 8, ["alone", "in"]),
        (b"cuda", 0, 9, ["held"]),
    ] * 2
    lengths = {event.name: event.end - event.begin for s in streams for event in s.events}
    assert lengths == {"early": 600, "late": 400, "in": 10**12, "alone": 10, "held": 1}
    assert abs(streams[0].events[0].begin - at - offset) < 10**9
    linked = {}
    for event in run.events:
        linked.setdefault(event.flow, []).append(event.name)
    assert sorted(linked.pop(0)) == ["alone", "alone", "inner", "inner"]
    assert (
        list(linked.values())
        == [["launch", "late"], ["graph", "early", "in"], ["outer", "held"]] * 2
    )


def test_a_cut_call_keeps_its_flow(play):
    run = play("wait read; copy out 0 1 100 200 8; die", status=137)
    call, copy = run.events
    assert (call.name, call.is_cut, copy.name) == ("read", True, "out")
    assert call.flow == copy.flow != 0


def test_operations_have_a_buffer_of_their_own(play):
    at = time.monotonic_ns() + 10**11
    launches = (f"call go; kernel k 0 {i % 2} {at + i} {at + i + 1} 0; return" for i in range(9000))
    run = play(";".join(launches), settings=SMALL)
    thread, *streams = run.tracks
    assert [len(stream.events) + stream.dropped for stream in streams] == [4500, 4500]
    assert all(len(s.events) > 1900 and s.dropped and s.full_unix_ns > 0 for s in streams)
    assert len(thread.events) > 4000 and thread.dropped
    operations = sorted((e for s in streams for e in s.events), key=lambda event: event.begin)
    assert [e.flow for e in operations[:3800]] == [e.flow for e in thread.events[:3800]]
    assert_all_accounted_for(run)
