"""A trace has each message and collective, with its partner, its number and its calls."""

import h5py
import pytest
from exchanges import Flag, numbered, read_exchanges, run_exchanges
from harness import APPS, WITH_JOBPROF
from mpis import ENVIRONMENT, MPICH, OPEN_MPI, on, step_table
from traces import read_ranks

pytestmark = pytest.mark.slow

ROOM = 1 << 17
SCENES = ("blocking", "nonblocking", "polling", "wildcards", "persistent", "probes", "mishaps")
SCENES += ("collectives", "groups")


def read_both(shell):
    return [read_exchanges(shell.folder / "out", rank) for rank in (0, 1)]


def shown(rank, region, *fields):
    rows = (e for e in rank.exchanges if e.region == region)
    return [tuple(getattr(e, field) for field in fields) for e in rows]


def assert_all_match(ranks):
    sends, receives = numbered(ranks, "send"), numbered(ranks, "receive")
    assert sends.keys() == receives.keys()
    for key, receive in receives.items():
        assert receive.bytes == (-1 if Flag.FAILED in receive.flags else sends[key].bytes)
        assert sends[key].posted <= receive.end


def assert_calls_are_events(shell, ranks):
    traces = read_ranks(shell.folder / "out")
    for number, rank in enumerate(ranks):
        events = {
            (track.tid, event.name, event.begin, event.end)
            for track in traces[number].tracks
            for event in track.events
        }
        for e in rank.exchanges:
            assert (e.posted_tid, e.posted_by, e.posted, e.posted_end) in events
            assert (e.tid, e.call, e.begin, e.end) in events or Flag.UNFINISHED in e.flags
            assert (e.site["call"], e.posted_site["call"]) == (e.call, e.posted_by)
            assert e.site["file"].endswith("exchanges.c")


def check_messages(first, second):
    fields = ("kind", "call", "peer", "tag", "number", "bytes", "flags")
    assert shown(first, "blocking", *fields) == [
        ("send", "MPI_Send", 1, 7, 0, 1, 0),
        ("send", "MPI_Send", 1, 7, 1, 2, 0),
        ("send", "MPI_Ssend", 1, 8, 0, 3, Flag.SYNCHRONOUS),
        ("send", "MPI_Sendrecv", 1, 9, 0, 4, 0),
        ("receive", "MPI_Sendrecv", 1, 9, 0, 5, 0),
        ("send", "MPI_Sendrecv", 1, 7, 2, 6, 0),
    ]
    fields = ("posted_by", "call", "number", "bytes")
    sizes = enumerate((1, 2, 3, ROOM))
    assert shown(first, "nonblocking", *fields) == [("MPI_Isend", "MPI_Waitall", *s) for s in sizes]
    assert shown(second, "nonblocking", *fields) == [
        ("MPI_Irecv", "MPI_Wait", 3, ROOM),
        ("MPI_Irecv", "MPI_Waitany", 2, 3),
        ("MPI_Irecv", "MPI_Waitall", 0, 1),
        ("MPI_Irecv", "MPI_Waitall", 1, 2),
    ]
    assert shown(second, "wildcards", "peer", "tag", "number", "bytes", "flags") == [
        (0, 12, 2, 3, 0),
        (0, 12, 3, 4, Flag.WILDCARD),
        (0, 12, 0, 1, Flag.WILDCARD | Flag.NONBLOCKING),
        (0, 12, 1, 2, Flag.WILDCARD | Flag.NONBLOCKING),
    ]
    assert shown(first, "persistent", "kind", *fields) == [
        (kind, "MPI_Startall", "MPI_Waitall", number, size)
        for number in range(3)
        for kind, size in (("send", 1), ("receive", 2))
    ]
    assert shown(second, "probes", "kind", *fields) == [
        ("probe", "MPI_Probe", "MPI_Probe", 0, 1),
        ("receive", "MPI_Recv", "MPI_Recv", 0, 1),
        ("probe", "MPI_Mprobe", "MPI_Mprobe", 1, 2),
        ("probe", "MPI_Improbe", "MPI_Improbe", 2, 3),
        ("receive", "MPI_Recv", "MPI_Recv", 3, 4),
        ("receive", "MPI_Mrecv", "MPI_Mrecv", 1, 2),
        ("receive", "MPI_Imrecv", "MPI_Wait", 2, 3),
    ]


def check_polling(shell, second):
    (polled,) = (e for e in second.exchanges if e.call == "MPI_Test")
    events = read_ranks(shell.folder / "out")[1].events
    vain = [e for e in events if e.name == "MPI_Test" and e.begin < polled.begin]
    assert len(vain) > 100
    assert polled.polled_from == vain[0].begin <= polled.spun_from <= polled.begin
    assert polled.polled == pytest.approx(sum(e.end - e.begin for e in vain), rel=0.02)


def check_mishaps(first, second):
    def messages(rank):
        rows = shown(rank, "mishaps", "kind", "number", "bytes", "flags")
        return [row[1:] for row in rows if row[0] != "collective"]

    assert messages(first) == [
        (-1, -1, Flag.FAILED),
        (0, 20, 0),
        (1, 2, Flag.NONBLOCKING | Flag.UNFINISHED),
        (2, 3, 0),
    ]
    assert messages(second) == [
        (-1, 0, Flag.NONBLOCKING | Flag.CANCELLED),
        (0, -1, Flag.FAILED),
        (1, 2, 0),
        (2, 3, 0),
    ]


def check_collectives(first, second):
    def collectives(rank):
        rows = (e for e in rank.exchanges if e.kind == "collective")
        shared = (e for e in rows if e.communicator["name"] != "MPI_COMM_SELF")
        return [(e.communicator["id"], e.number, e.posted_by, e.peer) for e in shared]

    assert collectives(first) == collectives(second)
    assert len({row[:2] for row in collectives(first)}) == len(collectives(first))
    assert shown(second, "collectives", "call", "peer", "bytes", "received", "flags") == [
        ("MPI_Comm_split", -1, 0, 0, 0),
        ("MPI_Bcast", 1, 5, 0, Flag.IS_ROOT),
        ("MPI_Allreduce", -1, 12, 12, 0),
        ("MPI_Gatherv", 0, 2, 0, Flag.UNEVEN),
        ("MPI_Wait", -1, 0, 0, Flag.NONBLOCKING),
        ("MPI_Recv", 0, 1, 0, Flag.WILDCARD),
        ("MPI_Cart_create", -1, 0, 0, 0),
        ("MPI_Neighbor_allgather", -1, 1, 1, 0),
    ]
    for number, rank in enumerate((first, second)):
        made = {row["name"]: row for row in rank.communicators}
        assert made["MPI_Comm_split"]["rank"] == 1 - number
        between = made["MPI_Intercomm_create"]
        assert (between["remote_size"], between["remote_leader"]) == (1, 1 - number)
        assert rank.neighbours == [(rank.communicators.index(made["MPI_Cart_create"]), 1 - number)]


@on()
def test_every_kind_of_exchange(shell, programs, mpi):
    run_exchanges(shell, programs, mpi, *SCENES)
    ranks = read_both(shell)
    assert_all_match(ranks)
    assert_calls_are_events(shell, ranks)
    check_messages(*ranks)
    check_polling(shell, ranks[1])
    check_mishaps(*ranks)
    check_collectives(*ranks)
    for rank in ranks:
        assert (rank.extent["full_unix_ns"], rank.extent["first_skipped_unix_ns"]) == (-1, -1)


@on(OPEN_MPI, MPICH)
def test_requests_that_fail_in_every_completing_call(shell, programs, mpi):
    flags = (APPS / "mpi/ledger.c", "-pthread", "-DSINGLE", *WITH_JOBPROF)
    launch = mpi.launch(3, mpi.build(programs, "troubled.c", *flags))
    shell.run("jobprof", "run", "--profile=trace", "-o", "out", "--", *launch, env=ENVIRONMENT)
    ranks = [read_exchanges(shell.folder / "out", rank) for rank in range(3)]
    assert_all_match(ranks)
    assert any(Flag.FAILED in e.flags and e.call == "MPI_Waitall" for e in ranks[0].exchanges)


@on(OPEN_MPI, MPICH)
def test_threads(shell, programs, mpi):
    run_exchanges(shell, programs, mpi, "nonblocking", "persistent", "threads")
    ranks = read_both(shell)
    assert_all_match(ranks)
    assert_calls_are_events(shell, ranks)
    for rank in ranks:
        of_threads = [e for e in rank.exchanges if e.region == "thread"]
        assert len(of_threads) == 2 * 3 * 40
        assert {(e.call, e.tid == e.posted_tid) for e in of_threads} == {("MPI_Testall", True)}
        assert len({e.tid for e in of_threads}) == 3
        (handed_over,) = (e for e in rank.exchanges if e.tag == 19 and e.kind == "receive")
        assert handed_over.call == "MPI_Wait"
        assert handed_over.tid != handed_over.posted_tid


@on(OPEN_MPI, MPICH)
def test_threads_in_one_channel_at_once_get_no_numbers(shell, programs, mpi):
    run_exchanges(shell, programs, mpi, "sharing", "threads")
    for rank in read_both(shell):
        receives = [e for e in rank.exchanges if (e.kind, e.tag) == ("receive", 0)]
        assert len(receives) == 6 and receives[-1].number == 5
        for e in receives:
            is_alone = sum(o.begin < e.end and e.begin < o.end for o in receives) == 1
            assert e.number == (e.bytes - 1 if is_alone else -1)


@on(OPEN_MPI)
def test_waiting_for_requests_that_were_never_started(shell, programs, mpi):
    run_exchanges(shell, programs, mpi, "inactive", env={"MALLOC_PERTURB_": "165"})
    ranks = read_both(shell)
    assert_all_match(ranks)
    assert shown(ranks[0], "inactive", "kind", "bytes") == [("send", 1), ("receive", 2)]


@on(OPEN_MPI, MPICH)
def test_a_message_inside_another_call_ends_the_numbers_of_its_channel(shell, programs, mpi):
    run_exchanges(shell, programs, mpi, "nested")
    ranks = read_both(shell)
    sends, receives = numbered(ranks, "send"), numbered(ranks, "receive")
    pairs = [(e.tag, e.bytes, receives[key].bytes) for key, e in sends.items() if key in receives]
    matched = [(33, 1), (34, 1), (35, 1), (35, 2), (35, 3), *[(37, 4)] * 6]
    assert sorted(pairs) == [(tag, size, size) for tag, size in matched]


@pytest.mark.parametrize(
    ("settings", "events_bytes", "exchanges_bytes"),
    [("", 4 << 20, 4 << 20), ("limits: {trace: 1MiB}", 512 << 10, 384 << 10)],
    ids=["usual", "set"],
)
def test_exchanges_leave_events_their_room(
    shell, programs, settings, events_bytes, exchanges_bytes
):
    run_exchanges(shell, programs, OPEN_MPI, "flood", settings=settings)
    with h5py.File(shell.folder / "out/step-0/rank-0.h5") as file:
        events = len(file["rank-0/trace_events"])
        exchanges = file["rank-0/trace_exchange_extent"][0]["count"]
    assert 0.5 < events * 8 / events_bytes <= 1  # a slow call takes 16 bytes
    assert 0.9 < exchanges * 68 / exchanges_bytes <= 1


def test_numbers_stay_right_over_a_pause_that_takes_no_room(shell, programs):
    run_exchanges(shell, programs, OPEN_MPI, "pauses", settings="limits: {trace: 256KiB}")
    for number, rank in enumerate(read_both(shell)):
        kept = [*range(2 + number), *range(9996 + number, 10000)]
        assert shown(rank, "pauses", "number", "bytes") == [(i, i % 200) for i in kept]
        assert rank.extent["skipped"] == 9994 + 1
        assert rank.extent["full_unix_ns"] == -1
        before, after = rank.exchanges[1 + number : 3 + number]
        assert before.end <= rank.extent["first_skipped_unix_ns"] <= after.begin


def test_numbers_stay_right_over_calls_that_are_left_out(shell, programs):
    settings = "mpi: {exclude: [MPI_Irecv, MPI_Mprobe]}"
    run_exchanges(shell, programs, MPICH, "wildcards", "probes", settings=settings)
    second = read_both(shell)[1]
    assert shown(second, "wildcards", "number", "bytes") == [(2, 3), (3, 4)]
    assert shown(second, "probes", "number", "bytes") == [(0, 1), (0, 1), (2, 3), (3, 4), (2, 3)]
    assert second.extent["skipped"] == 3
    assert second.extent["first_skipped_unix_ns"] <= second.exchanges[0].begin


def test_a_full_trace_says_until_when_it_is_complete(shell, programs):
    run_exchanges(shell, programs, OPEN_MPI, "many", settings="limits: {trace: 256KiB}")
    traces = read_ranks(shell.folder / "out")
    for number, rank in enumerate(read_both(shell)):
        count, full = len(rank.exchanges), rank.extent["full_unix_ns"]
        assert 1000 < count < 20000
        assert shown(rank, "many", "number", "bytes") == [(i, i % 200) for i in range(count)]
        calls = [e for e in traces[number].events if e.name in ("MPI_Send", "MPI_Recv")]
        assert calls[count - 1].end <= full <= calls[count].begin
    assert "trace_lacks_messages" in {row["code"] for row in step_table(shell, "warnings")}


@on(OPEN_MPI, MPICH)
def test_a_kill_leaves_the_open_calls(shell, programs, mpi):
    assert run_exchanges(shell, programs, mpi, "killed", check=False).returncode != 0
    first, second = ranks = read_both(shell)
    assert shown(first, "killed", "call", "number", "flags")[1:] == [
        ("MPI_Waitall", 0, Flag.NONBLOCKING | Flag.CUT),
        ("MPI_Waitall", 1, Flag.NONBLOCKING | Flag.CUT),
    ]
    assert shown(second, "killed", "call", "number", "flags") == [
        ("MPI_Send", 0, 0),
        ("MPI_Barrier", 1, 0),
        ("MPI_Barrier", 2, Flag.CUT),
    ]
    assert_calls_are_events(shell, ranks)
