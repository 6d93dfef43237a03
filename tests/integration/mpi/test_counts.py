"""Calls, bytes, sizes and peers of every family of MPI calls, rank by rank and region by region.

The right answers stand beside the calls in tests/apps/mpi, and reach here through ledger.h."""

import json
from collections import Counter

import pytest
from harness import APPS, WITH_JOBPROF
from mpis import ENVIRONMENT, OPEN_MPI, on, step_table, table

RANKS = 3
FAMILIES = (
    "point_to_point",
    "completion",
    "collectives",
    "intercommunicators",
    "neighbourhoods",
    "one_sided",
    "file_io",
    pytest.param("huge", marks=pytest.mark.slow),
)


def bucket(size):
    return 1 << size.bit_length() >> 1


def read_ledger(path):
    """Returns every figure that is not zero, and how often each warning is due."""
    figures, warnings = Counter(), Counter()
    for line, times in Counter(path.read_text().splitlines()).items():
        match json.loads(line):
            case ["call", region, name]:
                figures[region, name, "calls"] += times
            case ["message", region, name, sent, received]:
                figures[region, name, "bytes_sent"] += times * sent
                figures[region, name, "bytes_received"] += times * received
                figures[region, name, f"from {bucket(sent or received)}"] += times
            case ["peer", peer, size]:
                figures["peer", peer, "messages"] += times
                figures["peer", peer, "bytes"] += times * size
            case ["warning", words]:
                warnings[words] += times
    return +figures, warnings


def read_rank_file(path, rank):
    figures = Counter()
    tree = table(path, f"rank-{rank}/tree")

    def place(row):
        return tree[row["parent"]]["name"] if row["parent"] >= 0 else "", row["name"]

    for row in tree:
        if row["name"].startswith("MPI"):
            for column in ("calls", "bytes_sent", "bytes_received"):
                figures[(*place(row), column)] += row[column]
    for row in table(path, f"rank-{rank}/sizes"):
        figures[(*place(tree[row["node"]]), f"from {row['from_bytes']}")] += row["messages"]
    for row in table(path, f"rank-{rank}/peers"):
        for column in ("messages", "bytes"):
            figures["peer", row["peer"], column] += row[column]
    return figures, {row["text"]: row["count"] for row in table(path, f"rank-{rank}/warnings")}


def check_against_ledgers(shell, programs, mpi, family, *flags, env=None, counts_warnings=False):
    ledger = APPS / "mpi/ledger.c"
    program = mpi.build(programs, f"{family}.c", ledger, "-pthread", *flags, *WITH_JOBPROF)
    result = mpi.profile(shell, RANKS, program, env=env)
    wrong = []
    for rank in range(RANKS):
        expected, due = read_ledger(shell.folder / f"ledger-{rank}")
        found, warnings = read_rank_file(shell.folder / f"out/step-0/rank-{rank}.h5", rank)
        wrong += [
            f"rank {rank}: {key} is {found[key]}, not {expected[key]}"
            for key in expected.keys() | found.keys()
            if found[key] != expected[key]
        ]
        are_due = len(warnings) == len(due) and all(words in "".join(warnings) for words in due)
        if not are_due or (counts_warnings and sorted(warnings.values()) != sorted(due.values())):
            wrong.append(f"rank {rank}: warns of {warnings}, not {due}")
    assert not wrong, "\n".join(sorted(wrong))
    assert shell.step("out")["complete"]
    return result.stdout, program


@pytest.mark.slow(but=8)
@on()
@pytest.mark.parametrize("family", FAMILIES)
def test_family(shell, programs, mpi, family):
    check_against_ledgers(shell, programs, mpi, family)


@pytest.mark.slow(but=1)
@on(having="large counts")
@pytest.mark.parametrize("family", FAMILIES)
def test_large_count_forms(shell, programs, mpi, family):
    check_against_ledgers(shell, programs, mpi, family, "-DLARGE")


@on()
def test_requests_that_fail_are_cancelled_or_are_looked_at(shell, programs, mpi):
    """With threads allowed, Open MPI 4.1 hangs in an MPI_Waitall that fails."""
    output, program = check_against_ledgers(
        shell, programs, mpi, "troubled", "-DSINGLE", counts_warnings=True
    )
    assert output == shell.run(*mpi.launch(RANKS, program), env=ENVIRONMENT).stdout


@on()
def test_what_mpi_does_inside_a_query_is_not_the_programs(shell, programs, mpi):
    check_against_ledgers(shell, programs, mpi, "queries")


@on(OPEN_MPI)
def test_nor_is_what_open_mpis_romio_does(shell, programs, mpi):
    if "romio" not in shell.run("ompi_info").stdout:
        pytest.skip("this Open MPI has no ROMIO")
    check_against_ledgers(shell, programs, mpi, "queries", env={"OMPI_MCA_io": "^ompio"})


@on(having="MPI 4")
def test_non_blocking_exchanges(shell, programs, mpi):
    check_against_ledgers(shell, programs, mpi, "isendrecv")


@on()
def test_eight_threads_lose_nothing(shell, programs, mpi):
    check_against_ledgers(shell, programs, mpi, "threads", "-DTHREADED")


@on()
def test_members_agree_on_each_communicator(shell, programs, mpi):
    check_against_ledgers(shell, programs, mpi, "communicators")
    members = {}
    for row in step_table(shell, "communicators"):
        members.setdefault(row["id"], []).append(row)
    for rows in members.values():
        # An intercommunicator's size is that of one side; those here span the world.
        size = rows[0]["size"] if len({row["size"] for row in rows}) == 1 else RANKS
        assert len({row["rank"] for row in rows}) == len(rows) == size, rows
        assert len({(row["name"], row["collectives"]) for row in rows}) == 1, rows
    copies = [rows[0] for rows in members.values() if rows[0]["name"] == "MPI_Comm_idup"]
    assert [(row["collectives"], row["freed"]) for row in copies] == [(3, 1)]
