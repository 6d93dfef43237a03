"""`jobprof export`: what the timeline of a real run holds, in both formats."""

import json
import random
import re
import shutil
import sys
from collections import Counter

import h5py
import numpy
import pytest
from gpus import POCL
from harness import APPS, PREFIX, ROOT, WITH_JOBPROF, Shell, batch, by_path, local_environment
from mpis import DOWNLOADS, download
from timelines import decode, export

RANKS, ROUNDS = 3, 20
SECOND = 10**9
TEXT = h5py.string_dtype("utf-8", 9)
NAMES = ('q"uo\\te', "new\nline\x1b[2J\x7f\x9b", "日本語 🙂", "bad\udcff\udcc3", "x" * 1000)


@pytest.fixture(scope="module")
def ring_program(programs):
    return programs.build("export/ring.c", *WITH_JOBPROF, compiler="mpicc.openmpi")


@pytest.fixture(scope="module")
def graphs(programs):
    return programs.build("export/graphs.c", f"-I{ROOT}/libprof", *WITH_JOBPROF)


@pytest.fixture(scope="module")
def names(programs):
    return programs.build("slurm/names.c", *WITH_JOBPROF)


def trace(shell, *command, settings="", **options):
    (shell.folder / "job.yaml").write_text(f"profile: [trace]\n{settings}\n")
    return shell.run(
        "jobprof", "run", "--profile", "job.yaml", "-o", "p", "--", *command, **options
    )


@pytest.fixture(scope="module")
def original_ring(ring_program, tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("ring"), local_environment())
    trace(shell, "mpirun.openmpi", "-n", RANKS, ring_program)
    return shell.folder / "p"


@pytest.fixture
def ring(original_ring, tmp_path):
    return shutil.copytree(original_ring, tmp_path / "p")


def refusal(shell, *arguments, status=1, **options):
    """What a failed export says. It must leave no file."""
    before = set(shell.folder.iterdir())
    command = ("jobprof", "export", "--format", "perfetto", "-o", "out", *arguments)
    result = shell.run(*command, check=False, **options)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert set(shell.folder.iterdir()) == before
    return result.stderr


def ranks_in(timeline):
    names = (name for _, name in sorted(timeline.processes.items()))
    return [int(re.search(r"rank (\d+)", name)[1]) for name in names]


def check_ring(timeline, ranks, prefix=""):
    for rank in range(ranks):
        sends = timeline.named("MPI_Send", f"{prefix}rank {rank} ")
        receives = timeline.named("MPI_Recv", f"{prefix}rank {(rank + 1) % ranks} ")
        assert len(sends) == len(receives) == ROUNDS
        assert all(send.begin < got.end for send, got in zip(sends, receives, strict=True))


def test_a_timeline_has_what_the_report_counts(shell, ring):
    timeline, said = export(shell, ring)
    step = shell.step(ring)

    assert ranks_in(timeline) == [0, 1, 2]
    counts = Counter((s.category, s.name) for s in timeline.slices)
    expected = {(kind, c["name"]): c["calls"] for kind in ("mpi", "pmix") for c in step[kind]}
    assert counts == expected | {("region", "main"): RANKS, ("region", "round"): RANKS * ROUNDS}
    assert Counter(timeline.paths())["main/round/MPI_Recv"] == RANKS * ROUNDS
    seconds = sum(s.end - s.begin for s in timeline.named("main")) / SECOND
    assert seconds == pytest.approx(by_path(step["regions"])["main"]["time_s"]["sum"], 0.01, 1e-4)
    check_ring(timeline, RANKS)
    assert {s.track for s in timeline.named("main")} == {"main thread"}
    assert not any(s.flags for s in timeline.slices)
    assert [(note.name, note.begin) for note in timeline.notes] == [("start of the timeline", 0)]
    assert max(s.end for s in timeline.slices) < 120 * SECOND
    assert re.fullmatch(r".* events of 3 ranks to trace.perfetto \(.*iB\)\n.*perfetto.dev\n", said)


@pytest.mark.full
def test_steps_on_two_nodes(slurm, ring_program):
    srun = f"srun -N2 -n2 --jobprof={{}} {ring_program}"
    script = "\n".join(srun.format(spec) for spec in ("trace", "mpi", "trace"))
    folder, output = batch(slurm, script, "-N2")
    timeline, said = export(slurm, folder)

    where = [
        re.fullmatch(r"(.*) on (\S+)", n).groups() for _, n in sorted(timeline.processes.items())
    ]
    assert [who for who, _ in where] == [f"step {s}, rank {r}" for s in "02" for r in "01"], output
    assert len({node for _, node in where}) == 2
    check_ring(timeline, 2, "step 0, ")
    check_ring(timeline, 2, "step 2, ")
    assert timeline.named("main", "step 0")[0].end < timeline.named("main", "step 2")[0].begin
    assert "step 1: not traced" in said and "4 ranks in 2 steps" in said

    last, _ = export(slurm, folder, "--step", 2)
    assert content(last.slices) == content(s for s in timeline.slices if "step 2" in s.process)
    assert "no trace was recorded in step 1" in refusal(slurm, "--step", 1, folder)
    assert 'no step "7"; it has 0, 1, 2' in refusal(slurm, "--step", 7, folder)


def content(slices):
    return sorted((s.process, s.track, s.begin, s.end, s.name, s.flags) for s in slices)


def clipped(rows, start, stop):
    """What a range of time leaves of `content`."""
    return sorted(
        (*who, max(a, start), min(b, stop), name, flags + ("clipped",) * (a < start or b > stop))
        for *who, a, b, name, flags in rows
        if a < stop and (a >= start or b > start)
    )


def test_filters(shell, ring):
    whole, _ = export(shell, ring)
    some, said = export(shell, ring, "--ranks", "0-8:2")
    assert content(some.slices) == content(s for s in whole.slices if "rank 1" not in s.process)
    assert "of 2 ranks" in said and "left out" not in said

    rounds = whole.named("round", "rank 1")
    start, stop = rounds[3].begin // 1000, rounds[-3].end // 1000 + 1
    part, _ = export(shell, ring, "--from", f"{start}us", "--to", f"{stop / 1000} ms")
    assert content(part.slices) == clipped(content(whole.slices), start * 1000, stop * 1000)
    assert part.named("main", "rank 1")[0].flags == ("clipped",)
    assert [note.begin for note in part.notes] == [start * 1000]

    assert "no rank matches --ranks 3-5; the highest" in refusal(shell, "--ranks", "3-5", ring)
    assert "no event lies in that range" in refusal(shell, "--from", "1h", ring)


def test_every_kind_of_path(shell, ring):
    whole, _ = export(shell, ring)
    (shell.folder / "link.h5").symlink_to(ring / "profile.h5")
    for path in ("p/profile.h5", "p/step-0/", "p/step-0/step.h5", "link.h5"):
        assert export(shell, path)[0] == whole
    shutil.copy(ring / "step-0/rank-1.h5", shell.folder / "lone")
    lone, said = export(shell, "lone")
    assert [s.name for s in lone.slices] == [s.name for s in whole.slices if "rank 1" in s.process]
    assert "left out" not in said
    assert "holds none of the ranks 0" in refusal(shell, "--ranks", 0, "lone")
    (ring / "step-0").rename(ring / "step-renamed")
    assert export(shell, "p/profile.h5")[0] == whole


def test_node_files_and_untraced_ranks(shell, ring_program):
    settings = "limits: {rank_files: 1}\ncostly_ranks: 1-2"
    trace(shell, "mpirun.openmpi", "-n", RANKS, ring_program, settings=settings)
    (node_file,) = shell.folder.glob("p/step-0/node-*.h5")
    for path in ("p", node_file):
        timeline, said = export(shell, path)
        assert ranks_in(timeline) == [1, 2] and "step 0, rank 0: not traced" in said
    assert ranks_in(export(shell, "p", "--ranks", 2)[0]) == [2]
    assert "costly_ranks" in refusal(shell, "--ranks", 0, "p")


def change_cell(path, table, column, value):
    with h5py.File(path, "r+") as file:
        (group,) = file.values()
        rows = group[table][:]
        rows[column] = value
        group[table][:] = rows


def test_a_clock_that_may_be_off_is_named(shell, ring):
    for rank in range(RANKS):
        change_cell(ring / f"step-0/rank-{rank}.h5", "trace_clock", "synchronized", rank != 2)
    for column in ("host", "node"):
        change_cell(ring / "step-0/rank-2.h5", "ranks", column, "?")
    shell.run("jobprof", "merge", ring)
    assert "synchronized" not in export(shell, ring)[1], "its messages align it"
    with h5py.File(ring / "step-0/rank-2.h5", "r+") as file:
        for name in [
            name for name in file["rank-2"] if "exchange" in name and "sampled" not in name
        ]:
            del file["rank-2"][name]
    assert "rank 2: the node's clock was not synchronized" in export(shell, ring)[1]


def test_names_are_any_bytes(shell, names):
    trace(shell, names, *NAMES)
    timeline, _ = export(shell, "p")
    expected = [re.sub("[\udc80-\udcff]", "\ufffd", name) for name in NAMES]
    assert [s.name for s in timeline.slices] == expected
    assert not re.search(
        "[\x00-\x09\x0b-\x1f\x7f-\x9f]", (shell.folder / "trace.chrome").read_text()
    )


@pytest.mark.skipif(not (PREFIX / "lib/jobprof/opencl.so").exists(), reason="built without OpenCL")
def test_arrows_lead_from_launches_to_real_kernels(shell, programs):
    solver = programs.build("opencl/solver.c", "-lOpenCL", *WITH_JOBPROF, compiler="mpicc.openmpi")
    output = trace(shell, "mpirun.openmpi", "-n", 2, solver, 1, env=POCL).stdout
    timeline, _ = export(shell, "p")

    own = [[int(word) for word in line.split()[1:]] for line in output.splitlines()]
    for rank in (0, 1):
        launches = timeline.named("clEnqueueNDRangeKernel", f"rank {rank}")
        kernels = [dict(timeline.arrows)[launch] for launch in launches]
        rows = [row for row in own if row[0] == rank]
        for launch, kernel, (_, queue, begin, end) in zip(launches, kernels, rows, strict=True):
            assert (kernel.process, kernel.category) == (launch.process, "kernel")
            assert (kernel.name, kernel.track) == ("spin", f"opencl GPU 0 stream {queue}")
            assert kernel.end - kernel.begin == pytest.approx(end - begin, abs=2)
    pairs = Counter((launch.name, operation.category) for launch, operation in timeline.arrows)
    assert pairs == {("clEnqueueNDRangeKernel", "kernel"): 24, ("clEnqueueReadBuffer", "copy"): 12}


def test_graphs_in_two_steps(shell, graphs):
    trace(shell, graphs, 40)
    trace(shell, graphs, 40, "kill", check=False)
    timeline, said = export(shell, "p")

    arrows = Counter(launch for launch, _ in timeline.arrows)
    assert [arrows[launch] for launch in timeline.named("cudaGraphLaunch")] == [0, 1, 2, 3] * 20
    assert all(a.process == b.process and a.begin < b.begin for a, b in timeline.arrows)
    kernels = [s for s in timeline.slices if s.category == "kernel"]
    assert sorted(kernel for _, kernel in timeline.arrows) == sorted(kernels)
    assert {s.name for s in kernels} == {"void axpy<double>(double*)"}
    assert len({s.lane for s in kernels if s.track == "cuda GPU 0 stream 0"}) >= 4

    whole, killed = timeline.named("main")
    assert (whole.flags, killed.flags) == ((), ("cut",))
    (note,) = timeline.notes[1:]
    assert note.name.startswith("cut off") and (note.lane, note.begin) == (killed.lane, killed.end)
    assert "step 1, rank 0: 1 event had not ended" in said
    second, _ = export(shell, "p", "--step", 1)
    assert content(second.slices) == content(s for s in timeline.slices if "step 1" in s.process)

    # The reader fails on half an arrow.
    middle = timeline.named("cudaGraphLaunch")[20].begin // 1000 + 2
    assert len(export(shell, "p", "--from", f"{middle}us")[0].arrows) < len(kernels)
    assert len(export(shell, "p", "--to", f"{middle}us")[0].arrows) < len(kernels) / 2


def test_marks_are_instants(shell, programs):
    flags = ("-shared", "-fPIC", "-D_GNU_SOURCE", '-DLABEL="sdk"', "-ldl")
    library = programs.build("roctx/stand_in.c", *flags, name="libsdk.so")
    trace(shell, programs.build("roctx/linked.c", "-pthread", library))
    timeline, _ = export(shell, "p")
    assert [s.end - s.begin for s in timeline.named("tick")] == [0, 0, 0]
    assert Counter(timeline.paths())["main/step/tick"] == 3


def test_a_full_buffer_is_marked(shell, graphs):
    trace(shell, graphs, 20000, settings="limits: {trace: 256KiB}")
    timeline, said = export(shell, "p")
    notes = [note for note in timeline.notes if note.name.startswith("trace buffer full")]
    assert {note.track for note in notes} >= {"main thread", "cuda GPU 0 stream 0"}
    dropped = sum(int(re.sub(r"\D", "", note.name)) for note in notes)
    assert dropped + len(timeline.slices) == 1 + 20000 + 30000
    assert f"full buffers dropped {dropped:,} events; raise limits.trace" in said


def test_a_lack_of_room_is_not_blamed_on_the_limit(shell, graphs):
    trace(shell, "sh", "-c", 'ulimit -f 400; exec "$0" 20000', graphs)
    said = shell.run("jobprof", "export", "--format", "perfetto", "-o", "out", "p").stderr
    assert re.search(r"rank 0: [\d,]+ events dropped\n", said)
    assert "less room than limits.trace" in said and "raise limits.trace" not in said


def seal_without_room_for_the_trace(shell, graphs):
    """Leaves a copy of the spool in "copy"."""
    script = 'prlimit --pid $PPID --fsize=204800; "$0" 20000; cp -r "$JOBPROF_SPOOL" copy'
    shell.run("jobprof", "run", "--profile", "trace", "-o", "p", "--", "sh", "-c", script, graphs)


def test_a_trace_that_was_lost_is_not_called_unrecorded(shell, graphs):
    seal_without_room_for_the_trace(shell, graphs)
    said = refusal(shell, "p")
    assert "rank 0: the trace had not been saved" in said and "were traced, but" in said
    assert "not traced" not in said and "costly_ranks" not in said


def test_a_merge_between_the_profile_and_the_trace_is_made_again(shell, graphs):
    seal_without_room_for_the_trace(shell, graphs)
    (warning,) = shell.step("p")["warnings"]
    assert "the trace had not been saved" in warning
    merged = (shell.folder / "p/profile.h5").stat().st_ino
    assert shell.step("p")["warnings"] == [warning]
    assert (shell.folder / "p/profile.h5").stat().st_ino == merged

    shell.run("jobprof", "hook", "seal", f"spool={shell.folder}/copy")
    for path in ("p", "p/profile.h5", "p/step-0/step.h5"):
        assert warning not in shell.step(path)["warnings"]


def test_jobprof_run_gives_up_on_traces_before_it_is_killed(shell, programs, graphs):
    late = programs.build("export/late.c", "-shared", "-fPIC", name="liblate.so")
    summary = trace(shell, graphs, 10, env={"LD_PRELOAD": str(late)}).stderr
    assert "the trace had not been saved" in summary and (shell.folder / "p/profile.h5").exists()


def replace_events(path, kind, events):
    """Gives a rank one track of (begin, duration, node), with times from the rank's start."""
    with h5py.File(path, "r+") as file:
        (group,) = file.values()
        start = int(group["ranks"][0]["start_unix_s"] * SECOND)
        tracks = group["trace_tracks"][:1]
        tracks = tracks.astype(
            [("kind", TEXT), *((n, tracks.dtype[n]) for n in tracks.dtype.names[1:])]
        )
        tracks["kind"], tracks["events"] = kind, len(events)
        short = [(start + a, d if 0 <= d < 2**32 - 1 else 2**32 - 1, n) for a, d, n in events]
        long = [(i, d, 0) for i, (_, d, _) in enumerate(events) if not 0 <= d < 2**32 - 1]
        for name, rows in (("tracks", tracks), ("events", short), ("long", long)):
            dtype = tracks.dtype if name == "tracks" else group[f"trace_{name}"].dtype
            del group[f"trace_{name}"]
            chunks = {"chunks": (min(len(rows), 8192),), "fletcher32": True} if len(rows) else {}
            group.create_dataset(f"trace_{name}", data=numpy.array(rows, dtype), **chunks)


def spoil_chunk(path, index):
    with h5py.File(path) as file:
        (group,) = file.values()
        offset = group["trace_events"].id.get_chunk_info(index).byte_offset
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"damage")


@pytest.mark.parametrize("kind", ["thread", "detached", "stream"])
def test_any_overlaps_and_any_range(shell, names, kind):
    trace(shell, names, "a", "b", "c")
    chance = random.Random(kind)
    tick = SECOND // 4  # coarse, so that many edges coincide
    lengths = (0, 1, 1, 2, 3, 8, 30, 200)
    events = [(1 + chance.randrange(400), chance.choice(lengths)) for _ in range(300)]
    events = [(a * tick, d * tick, chance.randrange(3)) for a, d in sorted(events)]
    replace_events(shell.folder / "p/step-0/rank-0.h5", kind, events)

    whole, _ = export(shell, "p")
    origin = whole.slices[0].begin - events[0][0]
    assert [
        (s.begin - origin, s.end - s.begin, "abc".index(s.name)) for s in whole.slices
    ] == events
    assert any("/" in path for path in whole.paths()) == (kind == "thread")
    for _ in range(3):
        start, stop = sorted(chance.sample(range(100), 2))
        part, _ = export(shell, "p", "--from", start, "--to", stop)
        expected = clipped(content(whole.slices), start * SECOND, stop * SECOND)
        assert sorted(row[2:] for row in content(part.slices)) == sorted(r[2:] for r in expected)


def test_a_range_reads_only_its_part_of_a_track(shell, names):
    trace(shell, names, "outer", "inner")
    path = shell.folder / "p/step-0/rank-0.h5"
    inner = [(i * SECOND // 100, 1000, 1) for i in range(1, 100_000)]
    replace_events(path, "thread", [(0, 1000 * SECOND, 0), *inner])
    spoil_chunk(path, 1)
    spoil_chunk(path, 12)

    late, said = export(shell, "p", "--from", "900.005", "--to", "901.005")
    assert Counter(late.paths()) == {"outer": 1, "outer/inner": 100}
    assert "damaged" not in said
    whole, said = export(shell, "p")
    assert len(whole.slices) == 8192
    assert "rank-0.h5: damaged" in said and "rank 0: left out from the damage on" in said


def test_impossible_events_are_left_out_and_counted(shell, names):
    trace(shell, names, "a")
    good = [(1000 * i, 10, 0) for i in (1, 2, 3)]
    bad = [(2000, 10, 99), (2000, -5, 0), (2000, 2**63 - 1, 0), (1500, 10, 0), (-(2**62), 10, 0)]
    crowd = [(5000 + i, SECOND, 0) for i in range(1030)]
    events = [(-SECOND, 10, 0), *good[:2], *bad, good[2], *crowd]
    replace_events(shell.folder / "p/step-0/rank-0.h5", "detached", events)
    timeline, said = export(shell, "p")
    assert len(timeline.slices) == 3 + 1024
    assert "6 events with an impossible time" in said and "6 events that overlapped 1024" in said


def test_bad_rank_files_are_named_and_the_rest_exported(shell, ring, five_ranks):
    step = ring / "step-0"
    (step / "rank-1.h5").write_bytes((step / "rank-1.h5").read_bytes()[:3000])
    shutil.copy(step / "rank-0.h5", step / "rank-00.h5")
    shutil.copy(five_ranks / "step-0/rank-2.h5", step)
    timeline, said = export(shell, ring)
    assert ranks_in(timeline) == [0] and len(timeline.named("main")) == 1
    assert "rank-1.h5: damaged" in said and "rank-2.h5: belongs to another run" in said
    assert "step 0, ranks 1-2: left out" in said
    assert "no event of these ranks can be read" in refusal(shell, "--ranks", 1, ring)
    assert "damaged" in refusal(shell, step / "rank-1.h5")

    shutil.rmtree(step)
    assert "the rank files are gone" in refusal(shell, ring)
    assert "run the job again with --profile=trace" in refusal(shell, five_ranks)
    assert "No such file" in refusal(shell, "absent")


def test_damage_never_crashes_it(shell, graphs):
    trace(shell, graphs, 200)
    path = shell.folder / "p/step-0/rank-0.h5"
    original, chance = path.read_bytes(), random.Random(1)
    for _ in range(20):
        data = bytearray(original)
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        path.write_bytes(data)
        result = shell.run("jobprof", "export", "--format", "chrome", "-o", "-", "p", check=False)
        assert result.returncode in (0, 1), result.stderr
        assert json.loads(result.stdout) if result.returncode == 0 else result.stdout == ""


@pytest.mark.full
def test_perfettos_own_definitions(shell, ring, graphs, names):
    tools = download(
        "perfetto-0.59.1",
        (sys.executable, "-m", "venv", DOWNLOADS / "perfetto-0.59.1"),
        (DOWNLOADS / "perfetto-0.59.1/bin/pip", "install", "perfetto==0.59.1", "protobuf==7.37.1"),
    )
    trace(shell, names, *NAMES)
    trace(shell, graphs, 40, "kill", check=False)
    start = export(shell, ring)[0].named("main")[0].begin // 1000 + 1
    timeline, _ = export(shell, ring, "--from", f"{start}us")
    assert timeline.arrows and {f for s in timeline.slices for f in s.flags} == {"cut", "clipped"}

    theirs = shell.run(tools / "bin/python", APPS / "export/decode.py", "trace.perfetto").stdout
    assert json.loads(theirs) == decode((shell.folder / "trace.perfetto").read_bytes())

    script = "import jobprof, time\nwith jobprof.region('a'): time.sleep(1.2)"
    shell.run("jobprof", "run", "--profile=trace", "-o", "long", "python3", "-c", script)
    assert export(shell, "long")[0].counters
    theirs = shell.run(tools / "bin/python", APPS / "export/decode.py", "trace.perfetto").stdout
    assert json.loads(theirs) == decode((shell.folder / "trace.perfetto").read_bytes())
