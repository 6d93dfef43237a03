"""`jobprof export --format otf2`, read back by otf2-print and by OTF2's Python package."""

import re
import resource
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from exchanges import run_exchanges
from harness import APPS, PREFIX, ROOT, TOOLS, WITH_JOBPROF, Shell, local_environment
from mpis import ENVIRONMENT, MPICH, OPEN_MPI, on
from traces import read_ranks
from waits import build_planted

otf2 = pytest.importorskip("otf2", reason="no python3-otf2: jobscripts/install-packages test")
kinds = otf2.events

OTF2 = ("jobprof", "export", "--format", "otf2")
SCENES = ("blocking", "nonblocking", "polling", "wildcards", "persistent", "probes", "collectives")


def rank_of(location):
    return int(location.group.name.split()[-1])


class Archive:
    """Matches messages by their order alone, as Scalasca does, and checks that all is paired."""

    def __init__(self, shell, folder):
        anchor = shell.folder / folder / "traces.otf2"
        printed = shell.run("otf2-print", "--warnings-as-errors", "--silent", anchor)
        assert printed.stderr == ""
        self.visits, self.cancelled = Counter(), 0
        self.sends, self.receives = defaultdict(list), defaultdict(list)
        self.meetings = defaultdict(lambda: defaultdict(list))
        self._stacks, self._requests, self._begun = defaultdict(list), {}, set()
        with otf2.reader.open(str(anchor)) as trace:
            self.definitions = trace.definitions
            counts = Counter()
            for location, event in trace.events:
                counts[location] += 1
                self._add(location, event)
        assert all(counts[at] == at.number_of_events for at in self.definitions.locations)
        assert not any(self._stacks.values()) and not self._requests and not self._begun
        assert self.sends.keys() == self.receives.keys()
        self.messages = [
            pair
            for channel, sends in self.sends.items()
            for pair in zip(
                sends, sorted(self.receives[channel], key=lambda r: r.posted), strict=True
            )
        ]
        for send, receive in self.messages:
            assert send.time <= receive.time
        for communicator, members in self.meetings.items():
            assert len(members) == len(communicator.group.members)
            assert len({tuple(calls) for calls in members.values()}) == 1

    def _add(self, location, event):
        stack, rank = self._stacks[location], rank_of(location)
        if isinstance(event, kinds.Enter):
            stack.append(event.region)
            self.visits[rank, event.region.name] += 1
        elif isinstance(event, kinds.Leave):
            assert stack.pop() is event.region
        else:
            assert stack[-1].name.startswith("MPI_")
            self._add_exchange(location, event, stack[-1].name)

    def _add_exchange(self, location, event, call):
        rank, posted = rank_of(location), event.time
        if isinstance(
            event, kinds.MpiIsend | kinds.MpiIrecvRequest | kinds.NonBlockingCollectiveRequest
        ):
            assert (rank, event.request_id) not in self._requests
            self._requests[rank, event.request_id] = event.time
        elif hasattr(event, "request_id"):
            posted = self._requests.pop((rank, event.request_id))
        self.cancelled += isinstance(event, kinds.MpiRequestCancelled)
        if isinstance(event, kinds.MpiCollectiveBegin | kinds.MpiCollectiveEnd):
            assert (location in self._begun) == isinstance(event, kinds.MpiCollectiveEnd)
            self._begun ^= {location}
        if hasattr(event, "collective_op"):
            self.meetings[event.communicator][rank].append((event.collective_op, event.root))
        elif hasattr(event, "msg_tag"):
            sends = hasattr(event, "receiver")
            members = event.communicator.group.members
            peer = rank_of(members[event.receiver if sends else event.sender])
            channel = (
                event.communicator,
                *((rank, peer) if sends else (peer, rank)),
                event.msg_tag,
            )
            (self.sends if sends else self.receives)[channel].append(
                SimpleNamespace(call=call, time=event.time, posted=posted, bytes=event.msg_length)
            )


def export(shell, *options, path="out"):
    said = shell.run(*OTF2, "-o", "archive", *options, path).stderr
    return Archive(shell, "archive"), said


def assert_has_the_trace(shell, archive):
    for rank, trace in read_ranks(shell.folder / "out").items():
        events = (e for track in trace.tracks if track.kind == "thread" for e in track.events)
        for name, count in Counter(event.name for event in events).items():
            assert archive.visits[rank, name] == count


def assert_has_the_profiles_bytes(shell, archive):
    assert all(send.bytes == receive.bytes for send, receive in archive.messages)
    sent = Counter()
    for send, _ in archive.messages:
        sent[send.call] += send.bytes
    sending = ("MPI_Send", "MPI_Ssend", "MPI_Isend", "MPI_Sendrecv", "MPI_Startall")
    calls = shell.step("out")["mpi"]
    assert sent == {c["name"]: c["bytes_sent"] for c in calls if c["name"] in sending}


@pytest.mark.slow
@on(OPEN_MPI, MPICH)
def test_every_send_has_its_receive(shell, programs, mpi):
    run_exchanges(shell, programs, mpi, *SCENES, "threads")
    archive, said = export(shell)
    assert len(archive.messages) == 6 + 4 + 2 + 4 + 6 + 4 + 1 + 242
    assert re.fullmatch(r"jobprof: wrote \S+ events and 269 messages of 2 ranks .*\n.*\n", said)
    assert_has_the_trace(shell, archive)
    assert_has_the_profiles_bytes(shell, archive)

    communicators = {c.name: c for c in archive.definitions.comms}
    split = communicators["MPI_Comm_split"]
    assert [rank_of(member) for member in split.group.members] == [1, 0]
    operation, no_root = otf2.CollectiveOp, 2**32 - 1
    assert archive.meetings[split][0] == [
        (operation.BCAST, 0),
        (operation.ALLREDUCE, no_root),
        (operation.BARRIER, no_root),
    ]
    assert (operation.GATHERV, 0) in archive.meetings[communicators["MPI_COMM_WORLD"]][1]
    roles = {region.name: region.region_role for region in archive.definitions.regions}
    assert [roles[name] for name in ("MPI_Send", "MPI_Bcast", "MPI_Gatherv", "probes")] == [
        otf2.RegionRole.POINT2POINT,
        otf2.RegionRole.COLL_ONE2ALL,
        otf2.RegionRole.COLL_ALL2ONE,
        otf2.RegionRole.CODE,
    ]
    (node,) = {group.system_tree_parent for group in archive.definitions.location_groups}
    assert (node.class_name, node.parent.class_name) == ("node", "machine")


@pytest.mark.slow
def test_mishaps_and_intercommunicators(shell, programs):
    """The Python package of OTF2 3.0 cannot read an intercommunicator."""
    run_exchanges(shell, programs, OPEN_MPI, "mishaps", "groups")
    shell.run(*OTF2, "-o", "archive", "out")
    printed = shell.run("otf2-print", "--warnings-as-errors", "archive/traces.otf2")
    assert printed.stderr == ""
    counts = Counter(line.split()[0] for line in printed.stdout.splitlines() if "MPI_" in line)
    assert counts["MPI_SEND"] + counts["MPI_ISEND"] == counts["MPI_RECV"] == 5
    assert counts["MPI_REQUEST_CANCELLED"] == counts["MPI_ISEND_COMPLETE"] == 1
    assert re.findall(r"(\d) +\d+ +Operation: BCAST.*Root: (\w+)", printed.stdout) in (
        [("0", "0"), ("1", "SELF")],
        [("1", "SELF"), ("0", "0")],
    )
    assert len(Archive(shell, export_one_rank(shell)).definitions.location_groups) == 1


def export_one_rank(shell):
    said = shell.run(*OTF2, "-o", "one", "--ranks", 1, "out").stderr
    assert "with ranks that are not in the archive" in said
    return "one"


@pytest.mark.slow
def test_a_node_whose_clock_is_off_sends_no_message_back_in_time(slurm, programs):
    shift = f"env -u LD_PRELOAD {sys.executable} {APPS}/waits/shift_spool.py $JOBPROF_SPOOL -500"
    task = ("sh", "-c", f'"$@" && if [ "$SLURM_PROCID" = 1 ]; then {shift}; fi', "sh")
    launch = ("srun", "-N2", "-n2", "--mpi=pmix", "--jobprof=trace", "--jobprof-dir=out")
    scenes = ("recv:10:500", "allreduce:10:500", "waitall:10:500")
    slurm.run(*launch, *task, build_planted(programs, OPEN_MPI), *scenes, env=ENVIRONMENT)
    archive, said = export(slurm)
    assert len(archive.messages) >= 20 and "the nodes' clocks differed" in said
    assert max(receive.time - send.time for send, receive in archive.messages) < 100e9
    assert len({group.system_tree_parent for group in archive.definitions.location_groups}) == 2


@pytest.mark.slow
def test_kernels_that_overlap_get_a_stream_each(shell, programs):
    graphs = programs.build("export/graphs.c", f"-I{ROOT}/libprof", *WITH_JOBPROF)
    shell.run("jobprof", "run", "--profile", "trace", "-o", "out", "--", graphs, 40)
    archive, _ = export(shell)
    assert archive.visits[0, "void axpy<double>(double*)"] == 60
    streams = [at for at in archive.definitions.locations if "stream 0" in at.name]
    assert len(streams) >= 2
    assert {(at.type, at.group.location_group_type) for at in streams} == {
        (otf2.LocationType.ACCELERATOR_STREAM, otf2.LocationGroupType.ACCELERATOR)
    }
    paradigms = {region.name: region.paradigm for region in archive.definitions.regions}
    assert paradigms["cudaGraphLaunch"] == paradigms["void axpy<double>(double*)"]
    assert paradigms["cudaGraphLaunch"] == otf2.Paradigm.CUDA


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scene", "settings", "messages"),
    [("pauses", "", 5), ("killed", "", 0), ("many", "limits: {trace: 256KiB}", None)],
)
def test_a_partial_trace_has_only_whole_messages(shell, programs, scene, settings, messages):
    run_exchanges(shell, programs, OPEN_MPI, scene, settings=settings, check=scene != "killed")
    archive, said = export(shell)
    assert all(send.bytes == receive.bytes for send, receive in archive.messages)
    assert_has_the_trace(shell, archive)
    if messages is None:
        assert len(archive.messages) > 1000 and "no room for later messages" in said
    else:
        assert len(archive.messages) == messages and "only their calls are shown" in said


@pytest.mark.full
def test_lammps(shell):
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (shell.folder / "in").write_text(re.sub(r"(?m)^run.*", "run 40", melt))
    lmp = OPEN_MPI.launch(2, "lmp", "-in", "in", "-log", "none")
    shell.run("jobprof", "run", "--profile=trace", "-o", "out", "--", *lmp, env=ENVIRONMENT)
    archive, said = export(shell)
    assert len(archive.messages) > 300 and said.count("\n") == 2
    assert_has_the_trace(shell, archive)
    assert_has_the_profiles_bytes(shell, archive)


def test_a_trace_of_format_5_has_its_calls(shell):
    shell.run("tar", "-xJf", ROOT / "tests/data/format-5.tar.xz")
    archive, said = export(shell, "--step", 0, path="profile")
    assert "has MPI's calls but no messages" in said
    assert archive.visits[0, "MPI_Init"] == archive.visits[1, "MPI_Finalize"] == 1


@pytest.fixture(scope="module")
def original(programs, tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("traced"), local_environment())
    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    shell.run(
        "jobprof", "run", "--profile", "trace", "-o", "out", "--", names, "a\x1b[2J", "b" * 999
    )
    return shell.folder / "out"


@pytest.fixture
def traced(original, shell):
    shutil.copytree(original, shell.folder / "out")
    return shell


def refusal(shell, *options, command=OTF2, **run_options):
    before = sorted(shell.folder.rglob("*"))
    result = shell.run(*command, *options, "out", check=False, **run_options)
    assert result.returncode in (1, 2) and sorted(shell.folder.rglob("*")) == before
    return result.stderr


def test_it_replaces_only_an_archive(traced):
    (traced.folder / "archive").mkdir()
    for _ in range(2):
        archive, _ = export(traced)
        assert archive.visits[0, r"a\x1b[2J"] == 1
    assert sorted(path.name for path in traced.folder.iterdir()) == ["archive", "out"]
    (traced.folder / "archive/traces/notes").touch()
    for target in ("archive", "archive/traces.def", "out", "."):
        assert "is in the way" in refusal(traced, "-o", target)
    assert "is a folder" in refusal(traced, "-o", "-")
    assert "No such file" in refusal(traced, "-o", "absent/archive")


def test_it_refuses_what_it_cannot_honour(traced):
    assert "an OTF2 archive has the whole run" in refusal(traced, "-o", "a", "--to", "1s")
    assert "--mean is for hatchet" in refusal(traced, "-o", "a", "--mean")
    assert "no rank matches" in refusal(traced, "-o", "a", "--ranks", "7")
    (traced.folder / "out/step-0/rank-0.h5").unlink()
    assert "the rank files are gone" in refusal(traced, "-o", "a")


def test_a_full_disk_leaves_the_old_archive(traced):
    export(traced)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    assert "cannot write archive: File too large" in refusal(
        traced, "-o", "archive", preexec_fn=limit
    )
    Archive(traced, "archive")


def test_it_says_if_there_was_no_room_to_align_the_clocks(shell):
    shell.run(TOOLS / "simulate_ranks", "out", 4, 500, "stencil", 2)
    assert "are aligned to about" in export(shell)[1]
    said = shell.run("prlimit", "--fsize=300000", *OTF2, "-o", "archive", "out").stderr
    assert "the nodes' clocks are not aligned" in said


@pytest.mark.slow
def test_a_disk_that_fills_in_the_middle_of_a_thread(shell, programs):
    """libotf2 holds 4 MiB of a file back, and crashes if that is closed after a failed write."""
    run_exchanges(shell, programs, OPEN_MPI, *["many"] * 8, settings="limits: {trace: 32MiB}")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    assert "cannot write a: File too large" in refusal(shell, "-o", "a", preexec_fn=limit)


def test_without_the_module(traced):
    (traced.folder / "bin").mkdir()
    shutil.copy(PREFIX / "bin/jobprof", traced.folder / "bin")
    assert "built without libotf2" in refusal(traced, "-o", "a", command=("bin/jobprof", *OTF2[1:]))
