"""Both sides of an exchange get the same number, or none. In tests/apps/waits/numbering.c an
exchange's size tells which it truly is."""

from collections import Counter, defaultdict

import h5py
import pytest
from mpis import ENVIRONMENT, MPICH, OPEN_MPI, on, table

pytestmark = pytest.mark.slow

UNKNOWN, ALONE, SEND, RECEIVE, PROBE, ALL, FROM_ROOT, TO_ROOT, PREFIX = range(9)
ROUNDS = 3
MOST_ROWS = 510
WEIGHT_OF_OPEN_CALL = 1 << 62


class Rank:
    def __init__(self, path):
        with h5py.File(path) as file:
            present = set(file[path.stem])

        def rows(name):
            return table(path, f"{path.stem}/{name}") if name in present else []

        (self.sample,) = rows("wait_sample")
        self.exchanges, self.channels = rows("sampled_exchanges"), rows("sampled_channels")
        tree, sites = rows("tree"), rows("call_sites")
        for row in self.exchanges:
            row["call"] = tree[row["node"]]["name"] if row["node"] >= 0 else None
            assert row["call"] == (sites[row["site"]]["call"] if row["site"] >= 0 else None)


def build(programs, mpi):
    flags = ("-D_GNU_SOURCE", "-pthread")
    if mpi.package:
        flags += (f"-Wl,-rpath,{mpi.tool('mpicc').parents[1]}/lib",)
    return programs.build("waits/numbering.c", *flags, compiler=mpi.tool("mpicc"), env=ENVIRONMENT)


def run(shell, programs, mpi, ranks, *arguments, settings="", env=None, check=True):
    program = build(programs, mpi)
    out = "-".join(("out", *map(str, arguments)))
    (shell.folder / "job.yaml").write_text(f"keep_rank_files: true\n{settings}")
    command = ("jobprof", "run", "--profile", "job.yaml", "-o", out, "--")
    launch = mpi.launch(ranks, program, *arguments)
    shell.run(*command, *launch, env=ENVIRONMENT | (env or {}), check=check)
    return [Rank(path) for path in sorted((shell.folder / out).rglob("rank-*.h5"))]


def matches(ranks):
    """Checks that whatever has one name is one exchange, and returns its rows by their size."""
    named = defaultdict(list)
    for own, rank in enumerate(ranks):
        for row in rank.exchanges:
            kind, peer = row["kind"], row["peer"]
            ends = (own, peer) if kind == SEND else (peer, own) if kind < ALL else ()
            if kind >= SEND and (row["call"] or kind != RECEIVE):
                name = (row["communicator"], ends, row["tag"], row["number"], row["check"])
                named[name].append(row)
    found = defaultdict(list)
    for rows in named.values():
        assert len({(row["bytes"], row["draw"]) for row in rows}) == 1, rows
        kinds = Counter(row["kind"] for row in rows)
        assert kinds[SEND] <= 1 and kinds[RECEIVE] <= 1, rows
        if kinds[SEND] and kinds[RECEIVE] or len(rows) == rows[0]["members"]:
            found[rows[0]["bytes"]] += rows
    return found


def sizes(*firsts):
    return {first + i for first in firsts for i in range(ROUNDS)}


def calls(rows):
    return sorted(row["call"].removeprefix("MPI_") for row in rows)


@on()
@pytest.mark.parametrize("env", [{}, {"THREAD_MULTIPLE": "1"}], ids=["single", "multiple"])
def test_every_kind_of_exchange_is_matched(shell, programs, mpi, env):
    ranks = run(shell, programs, mpi, 2, "every", env=env)
    found = matches(ranks)
    if mpi.family == "mpich" or 2500 in found:  # persistent collectives, of MPI 4
        assert calls(found.pop(2500)) == calls(found.pop(2501)) == ["Waitall"] * 2 * ROUNDS
    assert set(found) == sizes(*range(100, 1500, 100), *range(2000, 2500, 100)) | {-1}
    assert all(rank.sample["is_whole"] and not rank.channels for rank in ranks)
    unknown = [row for rank in ranks for row in rank.exchanges if row["kind"] == UNKNOWN]
    assert set(calls(unknown)) <= {"Test", "Iprobe", "Improbe"}

    assert calls(found[300]) == ["Probe", "Recv", "Send"]
    assert calls(found[400]) == ["Iprobe", "Recv", "Send"]
    assert calls(found[600]) == ["Improbe", "Send"]
    assert calls(found[700]) == ["Send", "Test"]
    assert calls(found[2400]) == ["Wait"] * 2
    assert calls(found[-1]) == sorted(["Comm_split", "Win_allocate", "Win_fence"] * 2)
    assert sorted(row["requests"] for row in found[900]) == [1, ROUNDS]
    for size, call in {1000: "Sendrecv", 1200: "Waitall", 1300: "Waitall"}.items():
        assert calls(found[size]) == [call] * 4
        assert all(row["requests"] == 2 for row in found[size])
    assert [(row["kind"], row["peer"]) for row in found[2100]] == [(FROM_ROOT, 1)] * 2
    assert [(row["kind"], row["peer"]) for row in found[2200]] == [(TO_ROOT, 1)] * 2
    assert [(row["kind"], row["peer"]) for row in found[2300]] == [(PREFIX, 1), (PREFIX, 0)]
    alone = [row for row in ranks[1].exchanges if row["kind"] == ALONE]
    assert calls(alone) == ["Allreduce", *["Mrecv"] * ROUNDS, *["Wait"] * ROUNDS]

    for size in sizes(*range(100, 1000, 100)):
        (send,) = (row for row in found[size] if row["kind"] == SEND)
        for row in found[size]:
            assert (
                row["posted_ns"] <= row["entry_ns"] and send["posted_ns"] < row["exit_ns"] + 50_000
            )
            assert 0 <= row["call_ns"] <= row["exit_ns"] - row["entry_ns"]


@on()
def test_what_one_side_misses_leaves_the_sample_partial(shell, programs, mpi):
    ranks = run(shell, programs, mpi, 2, "troubles", settings="mpi: {exclude: [MPI_Ssend]}")
    # Counting goes on after a pause, a filtered call and the cancelling of the latest receive. It
    # ends at the cancelling of an earlier one, a failure and a call inside another.
    assert set(matches(ranks)) == sizes(110, 210, 610) | {2001, 2003, 2004, 0, -1}
    assert not any(rank.sample["is_whole"] or rank.sample["was_cut_off"] for rank in ranks)
    sends = [(c["from"], c["until"], c["is_last"]) for c in ranks[0].channels if c["kind"] == SEND]
    assert sorted(sends) == [(0, 3, 1), (0, 4, 1), (1, 4, 1), (1, 4, 1)]


@on(OPEN_MPI, MPICH)
@pytest.mark.parametrize("env", [{}, {"THREAD_MULTIPLE": "1"}], ids=["single", "multiple"])
def test_wildcards_and_cancelling_in_any_order_never_match_wrongly(shell, programs, mpi, env):
    for seed in range(2):
        assert (
            len(matches(run(shell, programs, mpi, 1, "shuffle", seed + 2 * len(env), env=env))) > 40
        )


@on(OPEN_MPI, MPICH)
def test_threads_that_share_a_channel_never_match_wrongly(shell, programs, mpi):
    found = matches(run(shell, programs, mpi, 1, "threads"))
    assert sum(size < 10000 for size in found) > 20


@on(OPEN_MPI)
def test_endless_tags_are_sampled_alike_on_both_sides(shell, programs, mpi):
    (rank,) = run(shell, programs, mpi, 1, "tags")
    assert rank.sample["is_whole"] and MOST_ROWS / 2 < len(rank.exchanges) <= MOST_ROWS
    assert 2 * len(matches([rank])) > 0.8 * len(rank.exchanges)
    threshold = rank.sample["message_threshold_ns"]
    assert all(row["weight_ns"] > threshold * (row["draw"] + 1) / 2**32 for row in rank.exchanges)


@on(OPEN_MPI)
@pytest.mark.parametrize("settings", ["", "limits: {journal: 128KiB}"], ids=["roomy", "tight"])
def test_a_busy_channel_outlasts_thousands_of_others(shell, programs, mpi, settings):
    (rank,) = run(shell, programs, mpi, 1, "comms", settings=settings)
    matches([rank])
    assert not rank.sample["is_whole"] and len(rank.channels) < 450
    busiest = [(c["kind"], c["from"], c["until"], c["is_last"]) for c in rank.channels[:2]]
    assert sorted(busiest) == [(SEND, 0, 80 * 31, 1), (RECEIVE, 0, 80 * 31, 1)]


@on(OPEN_MPI)
@pytest.mark.parametrize(
    ("call", "kind", "number", "partners_kind"),
    [
        ("MPI_Recv", RECEIVE, ROUNDS, SEND),
        ("MPI_Wait", RECEIVE, ROUNDS, SEND),
        ("MPI_Ssend", SEND, ROUNDS, RECEIVE),
        ("MPI_Allreduce", ALL, 1, ALL),
        ("MPI_Test", UNKNOWN, None, None),
    ],
)
def test_a_killed_rank_keeps_its_sample_and_its_open_call(
    shell, programs, mpi, call, kind, number, partners_kind
):
    env = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}
    killed, partner = run(shell, programs, mpi, 2, "hang", call, env=env, check=False)
    assert set(matches([killed, partner])) == sizes(1) | {10}
    assert killed.sample["was_cut_off"] and partner.sample["was_cut_off"]
    row = max(killed.exchanges, key=lambda row: row["exit_ns"])
    assert (row["call"], row["kind"], row["exit_ns"]) == (call, kind, killed.sample["end_ns"])
    if number:
        assert row["number"] == number and row["call_ns"] > 0.1e9
        (channel,) = (c for c in partner.channels if c["kind"] == partners_kind)
        assert channel["until"] == number and channel["is_last"]


@on(MPICH)
def test_a_kill_at_any_instant_leaves_a_sound_sample(shell, programs, mpi):
    for lifetime_us in (1000, 5000, 20000):
        (rank,) = run(shell, programs, mpi, 1, "tags", lifetime_us, check=False)
        rank.exchanges = [row for row in rank.exchanges if row["weight_ns"] < WEIGHT_OF_OPEN_CALL]
        assert rank.sample["was_cut_off"] and len(matches([rank])) > 50


@on(MPICH)
def test_worlds_that_follow_each_other_in_one_rank_have_no_sample(shell, programs, mpi):
    """Their numbers would be alike."""
    program = build(programs, mpi)
    for runs, method in {1: "sampled", 2: None}.items():
        script = f"for run in $(seq {runs}); do {program} comms; done"
        shell.run("jobprof", "run", "-o", runs, "--", "sh", "-c", script, env=ENVIRONMENT)
        step = shell.step(runs)
        assert (step["waits"] and step["waits"]["method"]) == method
