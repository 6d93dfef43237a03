"""The HDF5 files, as a script reads them with h5py."""

import fcntl

import h5py
import pytest
from harness import Shell, by_name, local_environment

RANK_TABLES = {
    *("launch", "ranks", "tree", "sizes", "peers", "timeline"),
    *("threads", "communicators", "metadata", "warnings", "settings"),
}
STEP_TABLES = RANK_TABLES | {"calls", "merge", "rank_trees", "digest"}
# A source's tables are absent when they have no rows.
OF_SOURCES = {
    *("series", "region_split", "split_timeline", "symbols", "call_paths", "call_sites", "samples"),
    *("site_uses", "files", "file_families", "file_systems", "io_total", "region_io", "rank_io"),
    *("wait_sample", "sampled_exchanges", "sampled_channels", "sampled_uses", "sampled_activities"),
    *("rank_waits", "call_waits", "wait_partners", "rank_wait_causes"),
}


@pytest.fixture(scope="module")
def node_file(tmp_path_factory):
    """Two of 1,025 ranks, from a stand-in for mpiexec that starts only those."""
    shell = Shell(tmp_path_factory.mktemp("node"), local_environment())
    (shell.folder / "mpiexec").symlink_to("/bin/sh")
    script = "for rank in 0 1024; do PMI_RANK=$rank PMI_SIZE=1025 /bin/true; done"
    shell.run("jobprof", "run", "-o", "out", "./mpiexec", "-c", script)
    (path,) = shell.folder.glob("out/step-0/node-*.h5")
    return path


def unit_of(column):
    if column == "memory_growth":
        return b"B/s"
    for ending, unit in (
        ("_s", b"s"),
        ("_ns", b"ns"),
        ("_us", b"us"),
        ("_j", b"J"),
        ("_hz", b"Hz"),
    ):
        if column.endswith(ending):
            return unit
    return b"B" if "bytes" in column else b""


@pytest.mark.parametrize(
    ("kind", "name", "groups", "tables"),
    [
        ("rank", "step-0/rank-3.h5", {"rank-3"}, RANK_TABLES),
        ("node", None, {"batch-0"}, RANK_TABLES),
        ("step", "step-0/step.h5", {"step-0"}, STEP_TABLES),
        ("job", "profile.h5", {"step-0"}, STEP_TABLES),
    ],
)
def test_label_tables_and_units(five_ranks, node_file, kind, name, groups, tables):
    with h5py.File(five_ranks / name if name else node_file) as file:
        assert dict(file.attrs) == {"format": b"jobprof", "version": 6, "kind": kind.encode()}
        assert set(file) == groups
        for group in file.values():
            assert {name for name in group if not name.startswith("digest_")} - OF_SOURCES == tables
            for table in group.values():
                units = zip(table[()].dtype.names, table.attrs["units"], strict=True)
                for column, unit in units:
                    assert unit == unit_of(column), (table.name, column)


def test_node_files_are_merged(shell, node_file):
    step = shell.step(node_file.parents[1] / "profile.h5")
    assert [rank["rank"] for rank in step["per_rank"]] == [0, 1024]
    assert step["missing_ranks"] == list(range(1, 1024))


def path_of(tree, row):
    return path_of(tree, tree["parent"][row]) + [tree["name"][row].decode()] if row >= 0 else []


def test_a_rank_file_says_what_the_rank_did(five_ranks):
    with h5py.File(five_ranks / "step-0/rank-3.h5") as file:
        tables = {name: table[()] for name, table in file["rank-3"].items()}
    (rank,), (launch,), (timeline,) = tables["ranks"], tables["launch"], tables["timeline"]
    assert (rank["rank"], rank["exit_code"], launch["ranks"]) == (3, 0, 5)
    assert rank["mpi_library"].startswith(b"Open MPI")
    assert 0 < rank["mpi_s"] <= rank["window_s"] <= rank["elapsed_s"]
    assert timeline["mpi_s"].shape == (128,)

    tree = tables["tree"]
    (row,) = (tree["name"] == b"MPI_Sendrecv").nonzero()[0]
    assert path_of(tree, row) == ["main", "odd", "exchange", "MPI_Sendrecv"]
    assert tree[["kind", "calls", "bytes_sent", "bytes_received"]][row].item() == (
        b"mpi",
        1,
        32,
        24,
    )
    assert (row, 32, 1) in tables["sizes"].tolist()
    assert tables["peers"].tolist() == [(3, 4, 1, 32)]


def test_the_job_file_agrees_with_the_rank_files_and_the_report(shell, five_ranks):
    times = []
    for rank in range(5):
        with h5py.File(five_ranks / f"step-0/rank-{rank}.h5") as file:
            tree = file[f"rank-{rank}/tree"][()]
        times.append(tree["time_s"][tree["name"] == b"MPI_Sendrecv"].sum())
    expected = {"sum": sum(times), "min": min(times), "mean": sum(times) / 5, "max": max(times)}

    with h5py.File(five_ranks / "profile.h5") as file:
        calls = file["step-0/calls"][()]
        assert file["step-0/peers"]["peer"].tolist() == [1, 2, 3, 4, 0]
    (call,) = calls[calls["name"] == b"MPI_Sendrecv"]
    reported = by_name(shell.step(five_ranks)["mpi"])["MPI_Sendrecv"]["time_s"]
    for key, seconds in expected.items():
        assert call[f"time_{key}_s"] == pytest.approx(seconds, abs=1e-8)
        assert reported[key] == pytest.approx(seconds, abs=1e-8)
    assert call["time_max_rank"] == reported["max_rank"] == times.index(max(times))


def test_files_are_replaced_by_rename_and_never_locked(shell, five_ranks_copy):
    path = five_ranks_copy / "profile.h5"
    with path.open("rb") as old:
        fcntl.flock(old, fcntl.LOCK_EX)
        before = path.stat().st_ino
        shell.report(path)
        shell.run("jobprof", "merge", five_ranks_copy)
        assert path.stat().st_ino != before
    assert not list(five_ranks_copy.rglob("*.tmp"))


def test_columns_and_tables_that_a_later_release_adds_are_skipped(shell, five_ranks_copy):
    path = five_ranks_copy / "profile.h5"
    expected = shell.report(path)
    with h5py.File(path, "r+") as file:
        step = file["step-0"]
        step["later"] = [1, 2, 3]
        del step["merge"]
        step.create_dataset("merge", data=[(0.5, 5)], dtype=[("later", "f8"), ("files", "i8")])
    assert shell.report(path) == expected
