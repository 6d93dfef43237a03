"""What holds for every declared view: the formats agree, the filters apply, the manual is right."""

import csv
import functools
import io
import json
import re

import pytest
from gpus import device, kernel, play, region
from harness import ROOT, Shell, local_environment
from samples import gpu_work, late_rank, sample, unescaped

SHELL = Shell("/", local_environment())
TYPES = {"text": str, "boolean": bool, "integer": int, "real": float}
# Each rank has its own part of these.
COUNTS = ("calls", "messages", "iterations", "samples", "operations", "bytes_sent", "cycles")
# Where the JSON report has the rows of a table, if not under its name. [] passes through a list.
IN_JSON = {
    "endings": "ended",
    "ranks": "per_rank",
    "message_sizes": "mpi[]sizes",
    "loop_series": "loops[]series",
    "openmp_regions": "openmp.regions",
    "openmp_threads": "openmp.regions[]threads",
    "gpu_streams": "gpu[]streams",
    "rank_gpu_devices": "per_rank[]gpu_devices",
    "modules": "sampling.modules",
    "source_lines": "sampling.lines",
    "call_paths": "sampling.call_paths",
    "callers": "sampling.callers",
    "wait_causes": "waits.causes",
    "call_waits": "waits.calls",
    "region_waits": "waits.regions",
    "critical_path": "waits.critical_path",
    "rank_waits": "waits.per_rank",
}
# The columns that it leaves to the object around the list.
OF_PARENT = {"path", "region", "kind", "name", "mangled_name", "rank", "id"}


@pytest.fixture(scope="module")
def declared():
    tables = json.loads(SHELL.run("jobprof", "report", "--list-tables").stdout)
    return {table["name"]: table["columns"] for table in tables}


def python_ranks(shell, _):
    (shell.folder / "slow.py").write_text("import time\ntime.sleep(0.1)\n")
    script = "import jobprof, slow\nwith jobprof.region('solve'): slow.time.sleep(0.05)"
    shell.run("jobprof", "run", "-o", "out", "mpiexec.mpich", "-n", 2, "python3", "-c", script)


@pytest.fixture(scope="module")
def profiles(tmp_path_factory, programs):
    """Each has a step 0 of two ranks with a region `solve`. The first is of format 5."""
    folder = tmp_path_factory.mktemp("views")
    SHELL.run("tar", "-xJf", ROOT / "tests/data/format-5.tar.xz", "-C", folder)
    SHELL.run("jobprof", "merge", folder / "profile")
    fresh = [sample(make, programs) for make in (gpu_work, python_ranks)]
    return [path / "profile.h5" for path in (folder / "profile", *fresh)]


@pytest.fixture(scope="module")
def traced(programs):
    return sample(late_rank, programs) / "profile.h5"


@pytest.fixture(
    params=[0, 1, *(pytest.param(which, marks=pytest.mark.slow) for which in (2, "traced"))],
    ids=["host", "gpu", "python", "traced"],
)
def profile(request, profiles):
    return (
        request.getfixturevalue("traced") if request.param == "traced" else profiles[request.param]
    )


@functools.cache
def flat(path, name, *options):
    """The rows of step 0, and what the command said."""
    result = SHELL.run(
        "jobprof", "report", "--format=json", "--step=0", "--table", name, *options, path
    )
    table = json.loads(result.stdout)
    keys = [column["name"] for column in table["columns"]]
    return [dict(zip(keys, row, strict=True)) for row in table["rows"]], result.stderr


@pytest.mark.slow
def test_the_profiles_have_rows_in_nearly_every_table(declared, profiles, traced):
    paths = (traced, *profiles)
    empty = {name for name in declared if not any(flat(path, name)[0] for path in paths)}
    assert empty <= {"findings", "counters", "open_file_calls", "unseen_io"}


def test_the_manual_has_every_table_with_its_columns(declared):
    details = re.search(r"`IO_DETAILS` stands for `(.*)`", tables_of_manual())[1]
    text = tables_of_manual().replace("IO_DETAILS", details)
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\| `([^|]*)` \|$", text, re.MULTILINE)
    spread = r"\1_sum_s \1_min_s \1_mean_s \1_max_s \1_max_rank"
    documented = {name: ["step", *re.sub(r"(\w+)_\*", spread, keys).split()] for name, keys in rows}
    assert documented == {name: [c["name"] for c in columns] for name, columns in declared.items()}


def test_released_columns_keep_their_places(declared):
    for line in (ROOT / "tests/data/released-columns.txt").read_text().splitlines():
        name, *released = line.split()
        assert [column["name"] for column in declared[name]][: len(released)] == released


def tables_of_manual():
    return (ROOT / "docs/tables.md").read_text().partition("## Hatchet")[0]


def test_names_tell_units(declared):
    for name, columns in declared.items():
        assert len({column["name"] for column in columns}) == len(columns), name
        for column in columns:
            key, unit = column["name"], column["unit"]
            if key.endswith("_per_s"):
                assert unit == "B/s", (name, key)
            else:
                assert (unit == "s") == key.endswith("_s"), (name, key)
                assert (unit == "B") == ("bytes" in key), (name, key)


def value_of(cell, kind):
    if kind == "text":
        return unescaped(cell.removeprefix("'"))
    return TYPES[kind](cell if kind == "real" else int(cell)) if cell else None


def test_csv_has_the_declared_columns_and_the_cells_of_json(declared, profile):
    for name, columns in declared.items():
        text = SHELL.run("jobprof", "report", "--step=0", "--table", name, profile).stdout
        header, *lines = csv.reader(io.StringIO(text), strict=True)
        assert header == [column["name"] for column in columns]
        for line, row in zip(lines, flat(profile, name)[0], strict=True):
            for cell, column in zip(line, columns, strict=True):
                value = row[column["name"]]
                assert value == value_of(cell, column["type"]), (name, column)
                assert value is None or type(value) is TYPES[column["type"]], (name, column)


def objects_at(value, place):
    for key in re.findall(r"\w+|\[\]", place):
        if key != "[]":
            is_list = type(value) is list
            value = [x for item in value for x in item[key]] if is_list else (value[key] or [])
    return value


def cell_in(item, key):
    """What an object of the JSON report has for a column, as a table spells it."""
    if found := re.fullmatch(r"(read|write)s_from_(\d+)([km]?)", key):
        least = int(found[2]) * {"": 1, "k": 1024, "m": 1024**2}[found[3]]
        return sum(b["calls"] for b in item[f"{found[1]}_sizes"] if b["from_bytes"] == least)
    if key not in item:
        stem, part = re.fullmatch(r"(\w+?)_(sum|min|mean|max|max_rank)(?:_s)?", key).groups()
        return item[f"{stem}_s"] and item[f"{stem}_s"][part]
    value = item[key]
    if type(value) is list:
        return "/".join(value) if key != "ranks" else "-".join(map(str, value))  # of two at most
    return value


def test_the_lists_of_the_json_report_have_every_column(declared, profile):
    step = SHELL.report(profile)["steps"][0]
    places = {name: name for name in declared if type(step.get(name)) is list} | IN_JSON
    del places["warnings"]  # sentences alone
    assert len(places) > 20
    for name, place in places.items():
        rows = flat(profile, name)[0]
        for row, item in zip(rows, objects_at(step, place), strict=True):
            for key in row.keys() - {"step", "parent"} - (OF_PARENT - item.keys()):
                cell = cell_in(item, key)
                assert cell == row[key] or (cell, row[key]) == (None, ""), (name, key)


def test_the_page_has_the_cells_of_the_tables(declared, profile):
    page = SHELL.run("jobprof", "report", "--format=html", "--step=0", profile).stdout
    data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
    ((_, details),) = data["steps"]
    compared = 0
    for name in details["tables"].keys() & declared.keys() - {"files"}:  # it has patterns for some
        keys = [key for key, *_ in data["views"][name]["columns"]]
        rows = flat(profile, name)[0]
        assert details["tables"][name]["all"] == len(rows), name
        for cells, row in zip(details["tables"][name]["rows"], rows, strict=False):
            figures = {k: v for k, v in zip(keys, cells, strict=True) if k in row}
            figures = {k: v for k, v in figures.items() if type(row[k]) is not str}
            assert figures == pytest.approx({k: row[k] for k in figures}, rel=1e-5), name
            compared += len(figures)
    assert compared > 20


def test_ranks_divides_every_table_or_says_that_it_cannot(declared, profile):
    withheld = set()
    for name in declared:
        whole = flat(profile, name)[0]
        parts = [flat(profile, name, f"--ranks={rank}") for rank in (0, 1)]
        if name == "findings":
            reason = "findings is known only for all ranks, not for --ranks"
            assert parts == [(whole, f"jobprof: step 0 has all its rows: {reason}\n")] * 2
            assert flat(profile, name, "--ranks=0-") == (whole, "")
            continue
        if any(said for _, said in parts):
            reason = f"{name} is known only for all ranks, so leave out --ranks"
            assert parts == [([], f"jobprof: step 0 has no rows: {reason}\n")] * 2 and whole
            withheld.add(name)
            continue
        for rank, (rows, _) in enumerate(parts):
            named = {row[k] for row in rows for k in row if re.search("^rank$|(?<!own)_rank$", k)}
            assert named <= {rank, None}, name
        rows = parts[0][0] + parts[1][0]
        assert rows or not whole, name
        if name == "rank_gpu_devices":  # none counts as idle beside ranks that are left out
            whole = [row for row in whole if row["operations"]]
        if whole and "rank" in whole[0]:
            assert rows == whole, name
        # A row of costly_paths has the samples below it, but only if its ranks made such a call.
        for key in COUNTS if name != "costly_paths" else ():
            assert sum(r.get(key) or 0 for r in rows) == sum(r.get(key) or 0 for r in whole), name
    sentence = re.search(r"^\| `--ranks LIST` \|(.*)are known only", tables_of_manual(), re.M)[1]
    named = set(re.findall(r"`(\w+)`", sentence)) & declared.keys()
    assert withheld == {name for name in named if flat(profile, name)[0]}


@pytest.mark.parametrize(("which", "chosen"), [(0, "solve/omp:main"), (1, "output")])
def test_region_narrows_every_table_or_says_that_it_cannot(declared, profiles, which, chosen):
    """Outside each region there is something of every kind that its profile has."""
    narrowed = 0
    for name in declared:
        whole = flat(profiles[which], name)[0]
        rows, said = flat(profiles[which], name, f"--region={chosen}")
        key = next((key for key in ("path", "region") if whole and key in whole[0]), None)
        if said:
            reason = f"{name} is known only for the whole run, not for a --region"
            assert said == f"jobprof: step 0 has all its rows: {reason}\n"
            assert len(rows) == len(whole), name
        elif key and name != "roofline":  # a counted loop has no path
            inside = [row for row in whole if f"{row[key]}/".startswith(f"{chosen}/")]
            assert rows == inside, name
        elif whole and "inside" in whole[0]:  # each row stays, without a place that is outside
            places = [row["inside"] if row["inside"].startswith(chosen) else "" for row in whole]
            assert [row["inside"] for row in rows] == places, name
        elif name not in ("message_sizes", "source_lines"):  # all of these lie inside
            assert rows != whole or not whole, name
        narrowed += rows != whole
    assert narrowed > 10


def test_a_region_with_no_gpu_work_has_zeros_where_the_step_has_some(shell, player):
    work = (("call", "cudaLaunchKernel"), kernel("axpy", 0, 100), ("return",))
    play(shell, player, [device(0), *region("idle"), *region("busy", *work), ("settle",)])
    path = shell.folder / "out"
    (row,) = flat(path, "regions", "--region=idle")[0]
    assert (row["gpu_sum_s"], row["mean_gpu_call_s"], row["mean_gpu_wait_s"]) == (0, 0, 0)
    assert [row["gpu_s"] for row in flat(path, "rank_regions", "--region=idle")[0]] == [0]
    (rank,) = flat(path, "ranks", "--region=idle")[0]
    assert rank["gpu_call_s"] > 0 and [rank] == flat(path, "ranks")[0]
