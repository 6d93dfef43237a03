"""Files that hold a node's ranks together: node files, and the bundles beside rank files."""

import os
import re
import shutil
import stat

import h5py
import pytest
from harness import Shell, files_in, generate, local_environment
from merges import remove_merges, tables, tables_of_ranks
from sites import mounted, needs_root

RANKS = 24
SHAPE = {"per_node": 8, "rows": 20}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Merged from rank files alone."""
    shell = Shell(tmp_path_factory.mktemp("plain"), local_environment())
    folder = generate(shell, "profile", RANKS, **SHAPE)
    shell.run("jobprof", "merge", folder)
    return folder


@pytest.fixture
def bundled(shell):
    return generate(shell, "bundled", RANKS, files="bundled", **SHAPE)


def ranks_in(paths):
    ranks = {}
    for path in paths:
        with h5py.File(path) as file:
            for rank, own in tables_of_ranks(file).items():
                ranks[rank] = {name: columns_of(rows) for name, rows in own.items() if len(rows)}
    return ranks


def columns_of(rows):
    return {name: repr(rows[name].tolist()) for name in rows.dtype.names if name != "checksum"}


def blank(path):
    """Makes a file unreadable, and leaves its size and time."""
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_node_file_has_each_table_once_with_the_rows_of_the_rank_files(shell, plain):
    paths = list(generate(shell, "nodes", RANKS, files="node", **SHAPE).glob("step-0/*.h5"))
    assert ranks_in(paths) == ranks_in(plain.glob("step-0/rank-*.h5"))
    with h5py.File(paths[0]) as file:
        assert list(file) == ["batch-0"]


def test_a_node_with_many_rows_has_several_batches(shell):
    shape = {"per_node": 12, "rows": 6_000}
    nodes, ranks = (generate(shell, kind, 12, files=kind, **shape) for kind in ("node", "rank"))
    with h5py.File(nodes / "step-0/node-n0000.h5") as file:
        assert list(file) == ["batch-0", "batch-1"]
    for folder in (nodes, ranks):
        shell.run("jobprof", "merge", folder)
    assert tables(nodes, but=["merge"]) == tables(ranks, but=["merge"])


@pytest.mark.parametrize("harm", ["byte", "more", "fewer", "negative", "short", "none", "swapped"])
def test_a_damaged_node_file_gives_none_of_its_ranks(shell, harm):
    folder = generate(shell, "nodes", RANKS, files="node", **SHAPE)
    path = folder / "step-0/node-n0001.h5"
    with h5py.File(path, "r+") as file:
        peers = file["batch-0/peers"]
        counts, offset = peers.attrs["rank_rows"].tolist(), peers.id.get_offset()
        del peers.attrs["rank_rows"]
        if harm != "none":
            peers.attrs["rank_rows"] = {
                "byte": counts,
                "more": [*counts[:-1], 2**62],
                "fewer": [*counts[:-1], counts[-1] - 1],
                "negative": [-1, counts[0] + counts[1] + 1, *counts[2:]],
                "short": counts[1:],
                "swapped": [counts[0] + 1, counts[1] - 1, *counts[2:]],
            }[harm]
    if harm == "byte":
        with path.open("r+b") as file:
            file.seek(offset + 20)
            file.write(b"\x55")
    step = shell.step(folder)
    assert step["missing_ranks"] == list(range(8, 16))
    assert "node-n0001.h5: damaged" in str(step["warnings"])


@pytest.mark.parametrize("processes", [1, 2, 5])
def test_bundles_give_the_same_step(shell, plain, bundled, processes):
    result = shell.run("jobprof", "merge", "-j", processes, "--progress", bundled)
    assert tables(bundled) == tables(plain)
    assert f"read {RANKS} files" in result.stderr


def test_only_one_rank_file_of_a_node_is_opened(shell, plain, bundled):
    for rank in range(RANKS):
        if rank % 8:
            blank(bundled / f"step-0/rank-{rank}.h5")
    shell.run("jobprof", "merge", "-j1", bundled)
    assert tables(bundled) == tables(plain)


def test_rank_files_overrule_their_bundles(shell, bundled):
    step, slower = bundled / "step-0", generate(shell, "slower", RANKS, slower=2, **SHAPE)
    (step / "rank-0.h5").unlink()
    (step / "rank-3.h5").unlink()
    os.truncate(step / "rank-5.h5", 3000)
    (step / "rank-10.h5").write_bytes(bytes((step / "rank-10.h5").stat().st_size))
    shutil.copy(slower / "step-0/rank-12.h5", step)
    shutil.copy(step / "rank-17.h5", step / "rank-18.h5")
    alone = shutil.copytree(bundled, shell.folder / "alone", ignore=shutil.ignore_patterns("bun*"))
    told = [shell.run("jobprof", "merge", "-j1", folder).stderr for folder in (bundled, alone)]
    assert tables(bundled) == tables(alone)
    assert re.findall(r"(rank-\d+)\.h5:", told[0]) == ["rank-10", "rank-18", "rank-5"]
    assert shell.step(bundled)["missing_ranks"] == [0, 3, 5, 10, 18]


def test_a_bad_bundle_costs_nothing(shell, plain, bundled):
    step = bundled / "step-0"
    shutil.copy(step / "bundle-n0000.h5", step / "bundle-n0001.h5")
    os.truncate(step / "bundle-n0002.h5", 5000)
    foreign = generate(shell, "foreign", RANKS, files="bundled", job=2, slower=2, **SHAPE)
    shutil.copy(foreign / "step-0/bundle-n0000.h5", step)
    assert "bundle-" not in shell.run("jobprof", "merge", "-j1", bundled).stderr
    assert tables(bundled) == tables(plain)


def test_bundles_alone_are_no_profile(shell, bundled):
    for path in bundled.glob("step-0/rank-*.h5"):
        path.unlink()
    assert "holds no rank file" in shell.run("jobprof", "merge", bundled, check=False).stderr


def test_prune_takes_bundles_too(shell, bundled):
    for path in bundled.rglob("*"):
        os.utime(path, (1, 1))
    shell.run("jobprof", "prune", "--older-than", "1d", shell.folder)
    assert not bundled.exists()


def run_ranks(shell, ranks, size, settings="{}"):
    """Starts some of a launch's ranks, under a stand-in for mpiexec."""
    (shell.folder / "mpiexec").symlink_to("/bin/sh")
    (shell.folder / "job.yaml").write_text(settings)
    loop = f"for rank in $(seq 0 {ranks - 1}); do PMI_RANK=$rank PMI_SIZE={size} /bin/true; done"
    script = 'umask 027; exec jobprof run --profile job.yaml -o out ./mpiexec -c "$0"'
    shell.run("sh", "-c", script, loop)
    return shell.folder / "out"


def test_sealing_leaves_a_bundle_as_private_as_its_rank_files(shell):
    folder = run_ranks(shell, 4, 16)
    (bundle,) = folder.glob("step-0/bundle-*.h5")
    assert stat.S_IMODE(bundle.stat().st_mode) == 0o640
    assert ranks_in([bundle]) == ranks_in(folder.glob("step-0/rank-*.h5"))
    expected = tables(folder)
    remove_merges(folder)
    blank(folder / "step-0/rank-3.h5")
    shell.run("jobprof", "merge", "-j1", folder)
    assert tables(folder) == expected


@pytest.mark.parametrize(
    ("ranks", "size", "settings"),
    [(3, 16, "{}"), (4, 15, "{}"), (4, 16, "limits: {rank_files: 8}"), (4, 16, "profile: trace")],
)
def test_no_bundle_where_it_would_save_nothing(shell, ranks, size, settings):
    folder = run_ranks(shell, ranks, size, settings)
    assert len(shell.step(folder)["per_rank"]) == ranks
    assert not list(folder.glob("step-0/*bundle*"))


def test_bundles_go_with_the_rank_files(shell):
    folder = run_ranks(shell, 16, 16, "keep_rank_files: false")
    assert files_in(folder) == {"profile.h5", "report.html"}


def room_of(folder, pattern):
    return sum(-(-path.stat().st_size // 4096) * 4096 for path in folder.rglob(pattern))


@needs_root
@pytest.mark.parametrize("rows", [20, 400])
@pytest.mark.parametrize("first_to_fail", range(3))
def test_bundles_make_room_for_a_merge(shell, rows, first_to_fail):
    """With 400 rows, the step is written in shares."""
    roomy = generate(shell, "roomy", RANKS, rows=rows)
    shell.run("jobprof", "merge", roomy)
    sizes = [room_of(roomy, name) for name in ("step.h5", "profile.h5", "report.html")]
    with mounted(shell.folder / "disk", "tmpfs", f"size={room_of(roomy, '*')}") as disk:
        folder = generate(shell, disk / "profile", RANKS, rows=rows)
        taken = sum(sizes[first_to_fail:]) - sizes[first_to_fail] // 2
        (folder / "step-0/bundle-n9.h5").write_bytes(bytes(taken))
        shell.run("jobprof", "merge", folder)
        assert files_in(folder) == files_in(roomy)
        assert tables(folder) == tables(roomy)


@needs_root
@pytest.mark.parametrize("free", [0, 40_000])
def test_bundles_make_room_for_a_later_steps_rank_files(shell, free):
    with mounted(shell.folder / "out", "tmpfs", "size=4m") as folder:
        generate(shell, folder, 1, rows=20, step="earlier")
        taken = shutil.disk_usage(folder).free - free
        (folder / "step-earlier/bundle-n9.h5").write_bytes(bytes(taken))
        run_ranks(shell, 4, 16)
        steps = shell.report(folder / "profile.h5")["steps"]
        assert sorted(len(step["per_rank"]) for step in steps) == [1, 4]
        assert not list(folder.rglob("bundle-*"))


@needs_root
def test_a_bundle_that_does_not_fit_keeps_no_room(shell):
    """The disk has room for the rank files and half of their bundle."""
    out = run_ranks(shell, 16, 16)
    size = room_of(out, "rank-*") + room_of(out, "bundle-*") // 2
    (shell.folder / "mpiexec").unlink()
    with mounted(out, "tmpfs", f"size={size}"):
        run_ranks(shell, 16, 16)
        assert len(list(out.glob("step-0/rank-*.h5"))) == 16
        assert not list(out.rglob("*bundle*"))
        assert len(shell.step(out)["per_rank"]) == 16
