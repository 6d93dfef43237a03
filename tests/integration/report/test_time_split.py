"""Every output shows one time split, in the same words."""

import csv
import io
import json
import math

import h5py
import pytest
from harness import ROOT, Shell, local_environment, wait_until
from live import top
from made_profiles import fill_table, timed

NAMES = {
    "program": "compute",
    "kernel": "OS kernel",
    "helpers": "compute by workers",
    "file_io": "file I/O",
    "communication": "communication",
    "gpu_wait": "waiting for the GPU",
    "cpu_wait": "waiting for a CPU",
    "blocked": "blocked or asleep",
    "suspended": "suspended",
    "unexplained": "not measured",
}
# Of rank 0's 100 s. Rank 1 has 4 s more of file I/O in place of compute.
SECONDS = dict(zip(NAMES, (24.0, 4.0, 6.0, 20.0, 14.0, 7.0, 8.0, 12.0, 3.0, 2.0), strict=True))
MEANS = SECONDS | {"program": 22.0, "file_io": 22.0}
BINS = 64


def rank_with(seconds, **columns):
    """For `timed`: a rank that spends its life in the region `solve`."""
    split = {f".split_{part}_s": time for part, time in seconds.items()}
    more = {f".{key}": value for key, value in columns.items()}
    return {"solve": sum(seconds.values()), ".init_s": 0.0} | split | more


def one_after_another(rank, seconds):
    """The rows of a rank's split over time, if it does its parts in turn."""
    start, bin_s = 0, sum(seconds.values()) / BINS
    for part, time in seconds.items():
        ends = [(min(start + time, (i + 1) * bin_s), max(start, i * bin_s)) for i in range(BINS)]
        bins = [max(until - since, 0) for until, since in ends]
        start += time
        if part != "unexplained":
            yield {"rank": rank, "part": part, "span_s": bin_s * BINS, "time_s": bins}


def make_ten_parts(shell, folder="p"):
    ranks = [SECONDS, SECONDS | {"program": 20.0, "file_io": 24.0}]
    path = timed(shell, folder, *map(rank_with, ranks))
    for rank, seconds in enumerate(ranks):
        with h5py.File(path / f"step-0/rank-{rank}.h5", "r+") as file:
            group = file[f"rank-{rank}"]
            own = {f"{part}_us": int(time * 1e6) for part, time in seconds.items()}
            fill_table(group, "region_split", [own])
            fill_table(group, "split_timeline", list(one_after_another(rank, seconds)))
    shell.run("jobprof", "merge", folder)
    return path


@pytest.fixture(scope="module")
def ten(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("ten"), local_environment())
    make_ten_parts(shell)
    return shell


@pytest.fixture(scope="module")
def format_5(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("format-5"), local_environment())
    shell.run("tar", "-xJf", ROOT / "tests/data/format-5.tar.xz")
    return shell.folder / "profile"


def words(shell, *arguments):
    return " ".join(shell.run("jobprof", *arguments).stdout.split())


def rows_of(shell, table, *options):
    text = shell.run("jobprof", "report", "--table", table, *options, "p").stdout
    return list(csv.DictReader(io.StringIO(text)))


def test_json_and_the_tables(ten):
    step = ten.step("p")
    assert {key: stat["mean"] for key, stat in step["time_split"].items()} == {
        f"{part}_s": time for part, time in MEANS.items()
    }
    assert step["time_split"]["file_io_s"] == {
        "sum": 44,
        "min": 20,
        "mean": 22,
        "max": 24,
        "max_rank": 1,
    }
    assert [
        (row["part"], row["name"], float(row["share"])) for row in rows_of(ten, "time_split")
    ] == [(part, name, pytest.approx(MEANS[part] / 100)) for part, name in NAMES.items()]
    for row, seconds in ((step["per_rank"][0], SECONDS), (step["region_split"][0], MEANS)):
        assert {part: row[f"split_{part}_s"] for part in NAMES} == seconds
    slices = [
        row for row in rows_of(ten, "split_timeline", "--ranks=1") if row["part"] == "file_io"
    ]
    assert sum(float(row["time_s"]) for row in slices) == pytest.approx(24)
    assert (len(slices), float(slices[-1]["to_s"])) == (BINS, 100)


def test_the_text_names_the_largest_parts_first(ten):
    text = words(ten, "report", "p")
    assert (
        "Time split 22.0% compute, 22.0% file I/O, 14.0% communication, 12.0% blocked or asleep, "
        "8.0% waiting for a CPU MPI time"
    ) in text
    for part, name in NAMES.items():
        assert f" {name} {MEANS[part]:.1f}% " in text
    assert "mean compute file I/O communication blocked or asleep solve 100 s 22.0 s 22.0 s" in text


def test_filters(ten):
    step = ten.step("p", "--ranks=1")
    assert step["time_split"]["file_io_s"]["sum"] == 24
    assert step["region_split"] is None
    assert "24.0% file I/O, 20.0% compute" in words(ten, "report", "--ranks=1", "p")
    assert ten.step("p", "--region=solve")["region_split"] == ten.step("p")["region_split"]


def test_ranks_of_different_lengths_without_mpi(shell):
    ranks = [rank_with({"program": time}, uses_mpi=0) for time in (10.0, 2.0, 2.0, 2.0)]
    text = words(shell, "report", timed(shell, "p", *ranks))
    assert (
        "Time split 100.0% compute while the ranks ran, which was 40.0% of the step: "
        "from 2.00 s to 10.0 s each"
    ) in text
    assert "Slowest" not in text


def test_site_has_the_same_parts(ten):
    total = ten.json("jobprof", "site", "--format=json", "p")["total"]
    for part in NAMES.keys() - {"unexplained"}:
        assert total[f"{part}_core_hours"] * 3600 == pytest.approx(2 * MEANS[part])
    seconds = [total[f"{key}core_hours"] * 3600 / 2 for key in ("", "computing_", "unmeasured_")]
    assert seconds == pytest.approx([97, 22 + 6 + 7, 2])


def test_diff_says_which_part_changed(shell):
    a = timed(shell, "a", rank_with({"program": 10.0, "blocked": 1.0}))
    b = timed(shell, "b", rank_with({"program": 9.0, "blocked": 7.0}), job=2)
    assert "Grew most blocked or asleep: 1.00 s -> 7.00 s" in words(shell, "diff", a, b)
    assert "Fell most blocked or asleep: 7.00 s -> 1.00 s" in words(shell, "diff", b, a)
    (step,) = shell.json("jobprof", "diff", "--format=json", a, b)["steps"]
    assert (step["main_part"], step["time_split"]["program_s"]["change"]) == ("blocked_s", -1)
    total = next(
        csv.DictReader(io.StringIO(shell.run("jobprof", "diff", "--format=csv", a, b).stdout))
    )
    assert (total["blocked_change_s"], total["gpu_wait_change_s"]) == ("6", "")


def test_diff_blames_no_part_that_one_run_did_not_measure(shell):
    a = timed(
        shell, "a", rank_with({"program": 1.0, "blocked": 5.0}) | {".split_file_io_s": math.nan}
    )
    b = timed(shell, "b", rank_with({"program": 1.5, "file_io": 9.0}), job=2)
    assert "Grew most" not in words(shell, "diff", a, b)


def test_format_5_shows_what_it_has(ten, format_5):
    step = ten.step(format_5, "--step=0")
    known = {key for key, stat in step["time_split"].items() if stat}
    assert (
        {"communication_s", "unexplained_s"}
        <= known
        <= {"communication_s", "unexplained_s", "gpu_wait_s"}
    )
    lives_s = sum(rank["elapsed_s"] for rank in step["per_rank"])
    assert sum(step["time_split"][key]["sum"] for key in known) == pytest.approx(lives_s)
    assert "% not measured" in words(ten, "report", "--step=0", format_5)
    (pair,) = ten.json("jobprof", "diff", "--format=json", "--step=0:0", format_5, "p")["steps"]
    assert {part["change"] for part in pair["time_split"].values()} == {None}
    assert pair["main_part"] is None and "A lacks the time split" in " ".join(pair["notes"])


def colours(browser, selector, style):
    found = "[...document.querySelectorAll(arguments[0])]"
    script = f"return {found}.map(e => getComputedStyle(e).{style})"
    return browser.run(script, selector)


HEAT_COLOURS = """
    const canvas = document.querySelector('#heat canvas');
    const {data} = canvas.getContext('2d').getImageData(0, canvas.height / 4, canvas.width, 1);
    return [...Array(canvas.width).keys()].filter(x => data[4 * x + 3])
        .map(x => `rgb(${data.slice(4 * x, 4 * x + 3).join(', ')})`);
"""


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_gives_each_part_one_colour_of_its_own(browser, ten, scheme):
    browser.open(ten.folder / "p/report.html", scheme="dark" if scheme == "light" else "light")
    browser.find("#theme").click()
    assert browser.text("#time h2") == "The time was 22% compute, 22% file I/O, 14% communication."
    shown = dict(zip(browser.texts(".parts span"), browser.texts(".parts b"), strict=True))
    assert shown == {
        name[0].upper() + name[1:]: f"{MEANS[part]:.1f}%" for part, name in NAMES.items()
    }
    bar = colours(browser, "#time > .stack i", "backgroundColor")
    assert bar == colours(browser, "#split path", "fill")
    assert bar == colours(browser, "#region-split .stack i", "backgroundColor")
    assert set(bar) == set(browser.run(HEAT_COLOURS))
    points = [json.loads(f"[{colour[4:-1]}]") for colour in bar]
    assert len(points) == 10
    assert min(math.dist(a, b) for i, a in enumerate(points) for b in points[:i]) > 60

    browser.find("#heat select").send_keys("File")
    painted = browser.run(HEAT_COLOURS)
    assert set(painted) == set(colours(browser, "#time > .stack .file_io", "backgroundColor"))
    assert len(painted) / 512 == pytest.approx(0.2, abs=1 / BINS)


@pytest.mark.slow
def test_the_page_of_format_5_has_its_time_in_mpi(browser, shell, format_5):
    shell.run("jobprof", "report", "--step=0", "-o", "page.html", format_5)
    browser.open(shell.folder / "page.html")
    assert browser.texts("#heat .legend span") == ["Not measured", "Communication"]


def test_the_summary_of_a_serial_job(shell):
    summary = shell.run("jobprof", "run", "-o", "p", "sleep", "0.5").stderr
    step = shell.step("p")
    share = step["time_split"]["blocked_s"]["sum"] / step["elapsed_s"]
    assert f"Time split  {share:.1%} blocked or asleep" in summary
    assert "MPI" not in summary


@pytest.mark.slow
@pytest.mark.alone
def test_top_tells_the_recent_time_from_the_rest(shell):
    script = (
        "import os, time\n"
        "while time.process_time() < 1: sum(range(10000))\n"
        "open('ready', 'w').close()\n"
        "os.read(os.open('gate', os.O_RDWR), 1)\n"
    )
    shell.run("mkfifo", "gate")

    def rank_if_long_blocked():
        (rank,) = top(shell, "p")["steps"][0]["per_rank"]
        return (rank["time_split"]["blocked_s"] or 0) > 2.5 and rank

    with shell.start("jobprof", "run", "-o", "p", "python3", "-c", script):
        try:
            wait_until((shell.folder / "ready").exists, "the work")
            rank = wait_until(rank_if_long_blocked, "the rank to be seen as blocked")
            screen = words(shell, "top", "p")
        finally:
            (shell.folder / "gate").write_text("x")
    recent_s = sum(filter(None, rank["recent_split"].values()))
    assert 2 <= recent_s <= 4 and rank["recent_split"]["blocked_s"] > 0.9 * recent_s
    assert rank["time_split"]["program_s"] + rank["time_split"]["kernel_s"] > 0.9
    lately, so_far = screen.partition(" lately ")[2].split("; so far ")
    assert lately.split(", ")[0].endswith("% blocked or asleep") and "%" in so_far.split(", ")[1]
