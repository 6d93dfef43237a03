"""`jobprof export --format hatchet`: against the profile's own tables, and loaded in Hatchet."""

import json
import shutil
from collections import defaultdict

import h5py
import pytest
from harness import APPS, WITH_JOBPROF, generate
from pythons import hatchet_python
from samples import (
    AWKWARD_NAMES,
    awkward_names,
    gpu_work,
    sample,
    stored,
    stored_tree,
    two_steps,
    unescaped,
)

EXPORT = ("jobprof", "export", "--format", "hatchet", "-o", "tree.json")
RENAMED = {
    "mpi.rank": "rank",
    "sum#time.duration": "time",
    "inclusive#sum#time.duration": "time (inc)",
}
FIGURES = ("time", "time (inc)", "calls", "bytes_sent", "bytes_received")
AXPY = "void blas::axpy<float>(float*, int)"


def near(value):
    return pytest.approx(value, abs=2e-9, rel=1e-13)


def by_place(rows):
    found = {(tuple(row["path"]), row.get("rank")): row for row in rows}
    assert len(found) == len(rows), "siblings share a label"
    return found


def assert_adds_up(rows):
    for metric in {"time", "gpu_time"} & next(iter(rows.values())).keys():
        below = defaultdict(float)
        for (path, rank), row in rows.items():
            below[path[:-1], rank] += row[f"{metric} (inc)"] or 0
        for place, row in rows.items():
            if row[metric] is not None:
                assert row[metric] >= 0
                assert abs(row[metric] + below[place] - row[f"{metric} (inc)"]) < 1e-11


def export(shell, path, *options):
    """Returns the rows by path and rank, the metadata and the messages, if the file is sound."""
    said = shell.run(*EXPORT, *options, path).stderr
    file = json.loads((shell.folder / "tree.json").read_text(encoding="ascii"))
    nodes, columns, kinds = file.pop("nodes"), file.pop("columns"), file.pop("column_metadata")
    paths = {}
    for at, node in enumerate(nodes):
        if node["column"] == "path":
            paths[at] = [*(paths[node["parent"]] if "parent" in node else ()), node["label"]]
    rows = []
    for cells in file.pop("data"):
        row = {"path": paths[cells[0]]}
        for column, kind, cell in list(zip(columns, kinds, cells, strict=True))[1:]:
            assert kind["is_value"] or nodes[cell]["column"] == column
            row[RENAMED.get(column, column)] = cell if kind["is_value"] else nodes[cell]["label"]
        rows.append(row)
    ranks = {row.get("rank") for row in rows}
    assert ranks in ({None}, set(range(len(ranks)))) and len(rows) == len(paths) * len(ranks)
    assert_adds_up(by_place(rows))
    return by_place(rows), file, said


def failure(shell, path, *options):
    result = shell.run(*EXPORT, *options, path, check=False)
    assert result.returncode == 1 and not (shell.folder / "tree.json").exists()
    return result.stderr


def figures(rows, rank):
    return {path: [row[k] for k in FIGURES] for (path, at), row in rows.items() if at == rank}


def is_unknown(rows, rank, root="step"):
    own = [values for path, values in figures(rows, rank).items() if path[0] == root]
    return {value for values in own for value in values} == {None}


def assert_is_the_step(rows, folder, step, root):
    path = folder / "profile.h5"
    tree = stored_tree(path, step)
    entered = {(row["node"], row["rank"]): row for row in stored(path, step, "rank_trees")}
    for rank in stored(path, step, "ranks"):
        whole = rows[(root,), rank["rank"]]
        assert whole["time (inc)"] == near(rank["elapsed_s"])
        assert (whole["world_rank"], whole["node_name"]) == (str(rank["rank"]), rank["node"])
        for at, node in enumerate(tree):
            row = rows[(root, *node["path"]), rank["rank"]]
            own = entered.get((at, rank["rank"]), defaultdict(int))
            assert row["kind"] == node["kind"]
            assert [row[key] for key in FIGURES[2:]] == [own[key] for key in FIGURES[2:]]
            # A non-blocking PMIx call can overlap its siblings.
            assert abs(row["time (inc)"] - own["time_s"]) < 1e-8 or row["time"] == 0


def test_ranks_whose_trees_differ(shell, five_ranks):
    lone = shutil.copy(five_ranks / "profile.h5", shell.folder)
    rows, metadata, said = export(shell, lone)
    assert_is_the_step(rows, five_ranks, 0, "step")
    call = ("step", "main", "odd", "exchange", "MPI_Sendrecv")
    assert [rows[call, rank]["bytes_sent"] for rank in range(5)] == [0, 16, 0, 32, 0]
    assert "gpu_time" not in rows[call, 0] and "for 5 ranks to tree.json" in said
    step = shell.step(lone)
    assert all(metadata[key] == step[key] for key in ("job_id", "command", "ranks", "elapsed_s"))
    assert metadata["efficiency_parallel"] == step["efficiency"]["parallel"]
    assert metadata["metadata.set by"] == "rank 0" and metadata["per_rank"]


def test_steps_are_roots_and_lost_ranks_are_not_idle(shell, programs):
    folder = sample(two_steps, programs)
    rows, metadata, said = export(shell, folder)
    for step in (0, 1):
        assert_is_the_step(rows, folder, step, f"step {step}")
    assert all(is_unknown(rows, rank, "step 0") for rank in (0, 17, 59))
    assert all(is_unknown(rows, rank, "step 1") for rank in (3, 59))
    assert rows[("step 0",), 1]["time"] == pytest.approx(0.4)  # outside every region
    assert "step 0, ranks 0,17,59: missing from the profile, so NaN" in said
    assert "step 1," not in said
    assert (metadata["step-0.missing_ranks"], metadata["step-1.command"]) == ("0,17,59", "./other")

    rows, metadata, _ = export(shell, folder, "--step", 1)
    assert_is_the_step(rows, folder, 1, "step")
    assert {rank for _, rank in rows} == {0, 1, 2} and metadata["step"] == "1"


def test_chosen_ranks_are_numbered_from_zero(shell):
    folder = generate(shell, "p", 700, rows=10, files="node")
    everything = export(shell, folder)[0]
    rows, _, said = export(shell, folder, "--ranks", "690-:4,3,64")
    assert "numbered from 0" in said
    for number, rank in enumerate((3, 64, 690, 694, 698)):
        assert figures(rows, number) == figures(everything, rank)
        root = rows[("step",), number]
        assert (root["world_rank"], root["node_name"]) == (str(rank), f"n{rank // 64:04}")
    assert "numbered" not in export(shell, folder, "--ranks", "0-3")[2]

    rows, metadata, said = export(shell, folder / "step-0/node-n0001.h5")
    assert figures(rows, 0) == figures(everything, 64) and figures(rows, 63)
    assert not figures(rows, 64) and "missing" not in said and "complete" not in metadata


def test_a_job_id_gives_its_own_steps_of_a_shared_folder(shell):
    generate(shell, "jobprof-42", 2, rows=10, job=41, step=0)
    generate(shell, "jobprof-42", 3, rows=10, job=42, step=1)
    assert "43" in failure(shell, 43)
    for name in ("42", "42.1"):
        metadata = export(shell, name)[1]
        assert (metadata["job_id"], metadata["ranks"]) == ("42", 3)
    metadata = export(shell, "jobprof-42")[1]
    assert (metadata["step-0.job_id"], metadata["step-1.job_id"]) == ("41", "42")


def test_nothing_to_write(shell, programs):
    folder = sample(two_steps, programs)
    assert "the highest that was launched is 59" in failure(shell, folder, "--ranks", "60-")
    assert "missing or were not instrumented" in failure(shell, folder, "--ranks", 17)
    assert 'has no step "7"' in failure(shell, folder, "--step", 7)
    assert "holds none of the ranks 2" in failure(shell, folder / "step-0/rank-1.h5", "--ranks", 2)


def test_device_time_is_a_metric_of_its_own(shell, programs):
    rows = export(shell, sample(gpu_work, programs))[0]
    kernel, region = rows[("step", "solve", AXPY), 0], rows[("step", "solve"), 0]
    assert (kernel["kind"], kernel["calls"], kernel["time (inc)"]) == ("kernel", 2, 0)
    assert (kernel["gpu_time"], region["gpu_time"]) == (near(400e-6), 0)
    assert [rows[("step",), rank]["gpu_time (inc)"] for rank in (0, 1)] == near([650e-6, 70e-6])
    calls = [rows[("step", "solve", name), 0] for name in ("cudaMemcpy", "cudaMemcpy [gpu_wait]")]
    assert [call["kind"] for call in calls] == ["gpu_call", "gpu_wait"]


def test_what_a_rank_did_not_measure_is_null(shell, programs):
    path = shutil.copy(sample(gpu_work, programs) / "profile.h5", shell.folder)
    with h5py.File(path, "r+") as file:
        ranks = file["step-0/ranks"][()]
        ranks["instrumented"][1] = 0
        file["step-0/ranks"][...] = ranks
    rows, _, said = export(shell, path)
    assert is_unknown(rows, 1) and rows[("step",), 1]["gpu_time (inc)"] is None
    assert "rank 1: not instrumented" in said

    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    shell.run("jobprof", "run", "--profile=-mpi", "-o", "p", "--", names, "a")
    row = export(shell, "p")[0][("step", "a"), 0]
    assert (row["calls"], row["bytes_sent"]) == (1, None)


def test_means(shell, programs):
    folder = sample(two_steps, programs)
    rows, metadata, said = export(shell, folder, "--step", 0, "--mean")
    assert not metadata["per_rank"] and "left out of the means" in said
    for region in shell.report(folder)["steps"][0]["regions"]:
        row = rows[("step", *region["path"]), None]
        assert row["time (inc)"] == pytest.approx(region["time_s"]["mean"], abs=1e-7)
        assert row["calls"] == pytest.approx(region["calls"] / 57)


def test_awkward_names_and_keys(shell, programs):
    rows, metadata, _ = export(shell, sample(awkward_names, programs))
    deepest = max((path for path, _ in rows), key=len)
    assert [unescaped(label) for label in deepest[1:]] == [
        {"\\xff": "\udcff", "": "(unnamed)"}.get(name, name) for name in AWKWARD_NAMES
    ]
    assert all(text.isprintable() for text in (*deepest, *metadata, metadata["command"]))

    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    shell.run("jobprof", "run", "-o", "p", "--", names, "data", "nodes")
    assert export(shell, "p")[1]["metadata.nodes"] == "nodes"


def load(shell):
    script = APPS / "export/load_hatchet.py"
    return json.loads(shell.run(hatchet_python(), script, "tree.json").stdout)


def assert_same(theirs, ours, keys=None):
    theirs = by_place(theirs)
    assert theirs.keys() == ours.keys()
    for place, row in ours.items():
        for key in (keys or row.keys()) - {"path", "Node order"}:
            value, other = row[key], theirs[place][key]
            assert value == other or abs(value - other) < 1e-7 * max(1, value), (place, key)


@pytest.mark.full
@pytest.mark.parametrize("make", [two_steps, gpu_work, awkward_names])
def test_hatchet_loads_it_and_agrees(shell, programs, make):
    folder = sample(make, programs)
    means = export(shell, folder, "--mean")[0]
    rows, metadata, _ = export(shell, folder)
    loaded = load(shell)
    assert_same(loaded["rows"], rows)
    assert_same(loaded["summed"], rows, next(iter(rows.values())).keys() - set(FIGURES[2:]))
    assert_same(loaded["mean"], means, set(FIGURES[1:]))
    assert loaded["metadata"] == metadata
    assert all(path[-1] in loaded["tree"] for path, _ in rows)


@pytest.mark.full
def test_hatchet_loads_means(shell, five_ranks):
    rows = export(shell, five_ranks, "--mean")[0]
    assert_same(load(shell)["summed"], rows)
