"""`jobprof report --format csv`: each table against the JSON report, or against the file."""

import csv
import functools
import io
import json
import re
import shutil

import h5py
import pytest
from harness import WITH_JOBPROF, Shell, local_environment
from samples import (
    AWKWARD_NAMES,
    awkward_names,
    gpu_work,
    loop_shapes,
    sample,
    stored,
    stored_tree,
    teams,
    two_steps,
    unescaped,
)

CSV = ("jobprof", "report", "--format", "csv")
SHELL = Shell("/", local_environment())
STAT = ("sum", "min", "mean", "max")


def parse(text):
    header, *rows = csv.reader(io.StringIO(text), strict=True)
    assert header[0] == "step" and len(set(header)) == len(header)
    assert text.count("\n") == 1 + len(rows)
    return header, [dict(zip(header, row, strict=True)) for row in rows]


@functools.cache
def table(path, name, *options):
    return parse(SHELL.run(*CSV, "--table", name, *options, path).stdout)[1]


@functools.cache
def report(path, *options):
    return SHELL.report(path, *options)


def table_names():
    return [t["name"] for t in json.loads(SHELL.run("jobprof", "report", "--list-tables").stdout)]


def names_in(path):
    parts = re.findall(r"(?:\\.|[^\\/])+", path.removeprefix("'"))
    return ["" if part == "\\0" else unescaped(part, also="\\/") for part in parts]


def ranks_in(cell):
    runs = [[int(end) for end in run.split("-")] for run in cell.split(",") if run]
    return [rank for run in runs for rank in range(run[0], run[-1] + 1)]


def agrees(column, cell, value):
    if value is None:
        return cell == ""
    if column in ("path", "region", "inside"):
        return names_in(cell) == value
    if isinstance(value, list):
        return ranks_in(cell) == value
    if isinstance(value, str):
        return unescaped(cell.removeprefix("'")) == value
    if isinstance(value, int):
        return cell == str(int(value))
    return float(cell) == pytest.approx(value, rel=1e-13, abs=1e-15)


def assert_rows(rows, expected):
    """Every expected key is a column, with that value."""
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected, strict=True):
        assert not {k: (row[k], v) for k, v in wanted.items() if not agrees(k, row[k], v)}


def flat(item, *without, **more):
    """A JSON object under the names of the columns."""
    row = {}
    for key, value in item.items():
        if key in without:
            continue
        if key == "gpu_s" or (isinstance(value, dict) and "max_rank" in value):
            row |= {f"{key[:-2]}_{part}_s": value and value[part] for part in STAT}
            row[f"{key[:-2]}_max_rank"] = value and value["max_rank"]
        elif isinstance(value, dict):
            row |= {f"{key}_{part}": figure for part, figure in value.items()}
        else:
            row[key] = value
    return row | more


def step_row(step):
    keys = "job_id command ranks nodes start_unix_s elapsed_s complete missing_ranks efficiency"
    keys += " mpi_share slowest_rank startup gpu_efficiency healthy verdict"
    keys += "".join(f" {key}" for key in ("selected_ranks", "region_efficiency") if key in step)
    row = flat({key: step[key] for key in keys.split()}, features=",".join(step["features"]))
    return {
        re.sub("efficiency_(used|idle|busy|wait)", r"\1", key): value for key, value in row.items()
    }


FROM_JSON = {
    "steps": lambda s: [step_row(s)],
    "time_split": lambda s: [
        {"part": key.removesuffix("_s")} | (flat({"time_s": stat}) if stat else {"share": None})
        for key, stat in s["time_split"].items()
    ],
    "region_split": lambda s: s["region_split"] or [],
    "endings": lambda s: s["ended"],
    "warnings": lambda s: [{"text": text} for text in s["warnings"]],
    "metadata": lambda s: [{"key": key, "value": value} for key, value in s["metadata"].items()],
    "settings": lambda s: [{"key": key} | value for key, value in s["settings"].items()],
    "regions": lambda s: [
        flat(r, "mpi", "gpu_calls", name=r["path"][-1], depth=len(r["path"])) for r in s["regions"]
    ],
    "mpi": lambda s: [flat(call, "sizes") for call in s["mpi"]],
    "pmix": lambda s: [flat(call) for call in s["pmix"]],
    "message_sizes": lambda s: [
        z | {"name": c["name"]} for c in s["mpi"] for z in c["sizes"] or ()
    ],
    "loops": lambda s: [flat(loop, "series") for loop in s["loops"] or ()],
    "loop_series": lambda s: [
        part | {"path": loop["path"]} for loop in s["loops"] or () for part in loop["series"]
    ],
    "openmp_regions": lambda s: [
        flat(region, "threads") for region in (s["openmp"] or {}).get("regions") or ()
    ],
    "openmp_threads": lambda s: [
        {"path": region["path"]}
        | {key: thread[key] for key in ("thread", "ranks", "calls")}
        | {f"busy_{key}_s": time for key, time in thread["busy_s"].items()}
        for region in (s["openmp"] or {}).get("regions") or ()
        for thread in region["threads"]
    ],
    "gpu": lambda s: [flat(part, "streams") for part in s["gpu"]],
    "gpu_streams": lambda s: [
        stream | {key: part[key] for key in ("region", "kind", "name", "mangled_name")}
        for part in s["gpu"]
        for stream in part["streams"] or ()
    ],
    "gpu_totals": lambda s: [flat(total) for total in s["gpu_totals"]],
    "gpu_calls": lambda s: [flat(call) for call in s["gpu_calls"]],
    "gpu_devices": lambda s: s["gpu_devices"],
    "ranks": lambda s: [flat(rank, "gpu_devices") for rank in s["per_rank"]],
    "rank_gpu_devices": lambda s: [
        use | {"rank": rank["rank"]} for rank in s["per_rank"] for use in rank["gpu_devices"]
    ],
}


def known(row, *keys):
    return {key: None if row[key] == -1 else row[key] for key in keys or row if key != "checksum"}


def call_cells(node, row):
    moved = {k: row[k] if node["kind"] == "mpi" else None for k in ("bytes_sent", "bytes_received")}
    name = {"_ZN4blas4axpyIfEEvPT_i": "void blas::axpy<float>(float*, int)"}.get(node["name"])
    place = {"region": node["path"][:-1], "kind": node["kind"], "name": name or node["name"]}
    return place | moved | known(row, "calls", "shortest_s", "longest_s")


def region_calls(read, tree):
    calls = [row for row in tree if row["kind"] in ("mpi", "pmix", "gpu_call", "gpu_wait")]
    times = (*(f"time_{part}_s" for part in STAT), "time_max_rank")
    calls.sort(key=lambda row: -row["time_sum_s"])
    return [call_cells(row, row) | known(row, *times) for row in calls]


def rank_regions(read, tree):
    keys = ("rank", "calls", "time_s", "shortest_s", "longest_s", "self_s", "mpi_s")
    has_gpu = any(row["kind"] == "kernel" for row in tree)
    return [
        known(row, *keys) | {"path": node["path"], "gpu_s": row["gpu_s"] if has_gpu else None}
        for row in read("rank_trees")
        if (node := tree[row["node"]])["kind"] == "region"
    ]


def rank_calls(read, tree):
    return [
        call_cells(node, row) | known(row, "rank", "time_s")
        for row in read("rank_trees")
        if (node := tree[row["node"]])["kind"] != "region"
    ]


def timeline(read, _):
    return [
        {
            "rank": row["rank"],
            "from_s": row["offset_s"] + at * row["bin_s"],
            "to_s": row["offset_s"] + min((at + 1) * row["bin_s"], row["span_s"]),
            "mpi_s": mpi_s,
        }
        for row in read("timeline")
        for at, mpi_s in enumerate(row["mpi_s"])
        if at * row["bin_s"] < row["span_s"]
    ]


def threads(read, tree):
    nowhere = {"inside": None, "inside_s": None}
    return [
        known(row) | ({"inside": tree[row["inside"]]["path"]} if row["inside"] >= 0 else nowhere)
        for row in read("threads")
    ]


FROM_FILE = {
    "findings": lambda read, _: [
        known(row, "rule", "stake_s", "share", "title", "evidence", "next_step", "is_risk")
        for row in read("digest_findings")
    ],
    "region_calls": region_calls,
    "rank_regions": rank_regions,
    "rank_calls": rank_calls,
    "peers": lambda read, _: [known(row) for row in read("peers")],
    "timeline": timeline,
    "threads": threads,
    "communicators": lambda read, _: [known(row) for row in read("communicators")],
}
TESTED_WITH_THEIR_FEATURES = [
    *("files", "file_systems", "region_io", "rank_io", "unseen_io", "open_file_calls"),
    "functions",
    "modules",
    "call_paths",
    "callers",
    "source_lines",
    "counters",
    "roofline",
    "series",
    "split_timeline",
    "imports",
    *("costly_paths", "call_sites", "rank_call_sites"),
    *("waits", "wait_causes", "call_waits", "region_waits", "critical_path"),
    *("rank_waits", "wait_partners", "rank_wait_causes"),
]


@pytest.fixture(scope="module")
def folders(programs, five_ranks):
    return five_ranks, *(
        sample(make, programs) for make in (gpu_work, two_steps, loop_shapes, teams)
    )


def from_file(folder, rows_of):
    path = folder / "profile.h5"
    return [
        row | {"step": step["id"]}
        for step in report(folder)["steps"]
        for row in rows_of(
            functools.partial(stored, path, step["id"]), stored_tree(path, step["id"])
        )
    ]


@pytest.mark.parametrize("name", FROM_JSON)
def test_a_table_agrees_with_json(folders, name):
    for folder in folders:
        steps = report(folder)["steps"]
        expected = [row | {"step": step["id"]} for step in steps for row in FROM_JSON[name](step)]
        assert_rows(table(folder, name), expected)
    assert any(table(folder, name) for folder in folders)


@pytest.mark.parametrize("name", FROM_FILE)
def test_a_table_agrees_with_the_file(folders, name):
    for folder in folders:
        assert_rows(table(folder / "profile.h5", name), from_file(folder, FROM_FILE[name]))
    assert name == "findings" or any(table(folder / "profile.h5", name) for folder in folders)


def test_the_columns_of_the_digest_and_the_ranks(folders):
    def overview(read, _):
        (digest,), (launch,) = read("digest"), read("launch")
        digest = {re.sub(r"^efficiency\.|efficiency\.", "", k): v for k, v in digest.items()}
        keys = "paused_s window_s mean_compute_s max_compute_s slowest_node mpi_library cpu_s"
        keys += " peak_memory_bytes peak_memory_rank read_bytes written_bytes"
        gpu = (read("digest_gpu") or [{}])[0]
        shares = {f"gpu_{k}": gpu.get(f"efficiency.{k}") for k in ("busy_share", "wait_share")}
        return [
            known(digest, *keys.split()) | shares | known(launch, "job_name", "user", "account")
        ]

    def ranks(read, _):
        keys = "pid uses_mpi complete ended elapsed_s paused_s init_s init_pmix_s finalize_s"
        return [known(row, *keys.split()) for row in read("ranks")]

    for folder in folders:
        assert_rows(table(folder, "steps"), from_file(folder, overview))
        assert_rows(table(folder, "ranks"), from_file(folder, ranks))
    tree = {"/".join(row["path"]): row for row in stored_tree(folders[0] / "profile.h5", 0)}
    regions = table(folders[0], "regions")
    keys = [key for key in regions[0] if key.startswith("compute_")]
    assert len(keys) == 5
    assert_rows(regions, [known(tree[row["path"]], *keys) for row in regions])


def test_the_gpu_figures_of_the_text_report(folders):
    assert_rows(
        table(folders[1], "gpu_totals"),
        [
            {"share": 1.0, "mean_s": 150e-6, "mean_bytes": None, "bytes_per_s": None},
            {"share": 250 / 270, "mean_bytes": 2**20, "bytes_per_s": 2**20 / 250e-6},
            {"share": 20 / 270, "mean_s": 20e-6, "mean_bytes": 4096},
        ],
    )
    calls = table(folders[1], "gpu_calls")
    assert sum(float(call["share"]) for call in calls) == pytest.approx(1)
    assert [call["mean_s"] for call in calls] == [call["time_sum_s"] for call in calls]
    window_s = float(table(folders[1], "steps")[0]["window_s"])
    shares = [{"device": at, "busy_share": s / window_s} for at, s in enumerate((650e-6, 70e-6))]
    assert_rows(table(folders[1], "gpu_devices"), shares)


def test_every_table_is_tested_and_has_a_header(shell):
    shell.run("jobprof", "run", "-o", "p", "--", "true")
    assert sorted(table_names()) == sorted([*FROM_JSON, *FROM_FILE, *TESTED_WITH_THEIR_FEATURES])
    of_any_run = ["steps", "findings", "warnings", "settings", "ranks", "threads"]
    of_any_run += ["time_split", "split_timeline"]
    for name in table_names():
        _, rows = parse(shell.run(*CSV, "--table", name, "p").stdout)
        assert not rows or name in of_any_run


def test_the_names_of_json_are_taken_too(folders):
    assert table(folders[1], "ended") == table(folders[1], "endings")
    assert table(folders[1], "per_rank") == table(folders[1], "ranks")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "name a table with --table: steps, findings"),
        (["--table", "regoins"], 'unknown table "regoins" (did you mean "regions"?)'),
        (["--table", "x" * 2000], "communicators"),
    ],
)
def test_wrong_tables(shell, five_ranks, options, complaint):
    result = shell.run(*CSV, *options, five_ranks, check=False)
    assert (result.returncode, result.stdout) == (2, "") and complaint in result.stderr


@pytest.mark.parametrize("name", [name for name in FROM_JSON if name != "rank_gpu_devices"])
def test_filters_mean_what_they_do_in_json(folders, name):
    gpu, steps = folders[1:3]
    for folder, *options in (
        (steps, "--top", 1),
        (gpu, "--top", 1),
        (gpu, "--ranks", 0),
        (steps, "--ranks", "1-20:2", "--region", "phase 0", "--top", 4),
    ):
        filtered = report(folder, *options)["steps"]
        expected = [
            row | {"step": step["id"]} for step in filtered for row in FROM_JSON[name](step)
        ]
        assert_rows(table(folder, name, *options), expected)


def test_filters_on_the_tables_that_json_lacks(folders):
    steps = folders[2]
    calls = table(steps, "region_calls")
    firsts = [next(row for row in calls if row["step"] == step) for step in "01"]
    assert table(steps, "region_calls", "--top", 1) == firsts
    for name in ("rank_regions", "rank_calls", "peers", "timeline", "threads", "communicators"):
        own = [row for row in table(steps / "profile.h5", name) if row["rank"] in ("1", "40")]
        assert table(steps, name, "--ranks", "1,40") == own
    for name, key in (
        ("rank_regions", "path"),
        ("rank_calls", "region"),
        ("region_calls", "region"),
    ):
        rows = table(steps / "profile.h5", name)
        inside = [row for row in rows if row[key].startswith("main/phase 0")]
        assert table(steps, name, "--region", "phase 0") == inside
    said = SHELL.run(*CSV, "--table", "message_sizes", "--ranks", 1, steps).stderr
    assert "step 0 has no rows: message_sizes is known only for all ranks" in said


def test_awkward_names_stay_text_and_paths_can_be_split(programs):
    folder = sample(awkward_names, programs)
    paths = [AWKWARD_NAMES[: depth + 1] for depth in range(len(AWKWARD_NAMES))]
    for name in ("regions", "rank_regions"):
        assert [names_in(row["path"]) for row in table(folder, name)] == paths
    assert table(folder, "regions")[2]["path"] == "'=1+1/a\\/b/a\\\\"
    for name in table_names():
        text = SHELL.run(*CSV, "--table", name, folder).stdout
        assert all(line.isprintable() for line in text.split("\n"))
        for separator in ",;":
            cells = [c for row in csv.reader(io.StringIO(text), delimiter=separator) for c in row]
            assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_without_the_feature_there_is_no_mpi_time(shell, programs):
    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    shell.run("jobprof", "run", "--profile=-mpi", "-o", "p", "--", names, "a")
    for name in ("regions", "rank_regions", "ranks", "threads"):
        (row,) = table(shell.folder / "p", name)
        unknown = [v for k, v in row.items() if k.startswith(("mpi_", "compute_", "gpu_"))]
        assert set(unknown) == {""}


def test_damage_in_the_rows_of_ranks_is_a_failure(shell, folders):
    path = shutil.copy(folders[2] / "profile.h5", shell.folder)
    with h5py.File(path, "r+") as file:
        rows = file["step-0/rank_trees"]
        row = rows[5000]
        row["node"] = 10**6
        rows[5000] = row
    result = shell.run(*CSV, "--table", "rank_regions", path, check=False)
    assert result.returncode == 1 and "damaged: in the table rank_trees" in result.stderr
