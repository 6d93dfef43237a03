"""Loops: their counts, times and series, from the C API to every report."""

import re
import shutil
import statistics
import unicodedata

import h5py
import pytest
from harness import Shell, by_path, local_environment
from hostile import HOSTILE_NAMES, MARKUP
from samples import loop_shapes, loops_program, sample
from troubles import skip_as_too_busy


@pytest.fixture
def profile(shell, programs):
    def run(*words, options=(), status=0):
        command = ("jobprof", "run", *options, "-o", "p", "--", loops_program(programs), *words)
        assert shell.run(*command, check=False).returncode == status
        return shell.step("p")

    return run


@pytest.fixture(scope="module")
def slowing(programs, tmp_path_factory):
    """A shell, and the program's own lower and upper bounds on each iteration's time."""
    shell = Shell(tmp_path_factory.mktemp("slowing"), local_environment())
    output = shell.run("jobprof", "run", "-o", "p", "--", loops_program(programs), "slowing").stdout
    inner, outer = zip(*(map(float, line.split()) for line in output.splitlines()), strict=True)
    return shell, inner, outer


@pytest.fixture
def shapes(programs):
    return sample(loop_shapes, programs)


def counts(step):
    return {path: loop["iterations"] for path, loop in by_path(step["loops"]).items()}


def numbers(loop):
    return [(part["first_index"], part["last_index"]) for part in loop["series"]]


def test_times_lie_within_the_programs_own(slowing):
    shell, inner, outer = slowing
    (loop,) = shell.step("p")["loops"]

    def assert_between(value, of):
        assert of(inner) * 0.999 <= value <= of(outer) * 1.001

    assert (loop["path"], loop["iterations"], loop["threads"]) == (["main", "steps"], 100, 1)
    assert_between(loop["sum_s"], sum)
    assert_between(loop["mean_s"], statistics.mean)
    assert_between(loop["shortest_s"], min)
    assert_between(loop["longest_s"], max)
    slack = max(b - a for a, b in zip(inner, outer, strict=True))
    assert loop["stddev_s"] == pytest.approx(statistics.stdev(inner), abs=slack + 1e-4)
    assert outer[(loop["longest_index"] - 1000) // 10] >= max(inner)
    assert numbers(loop) == [(1000 + 20 * i, 1010 + 20 * i) for i in range(50)]
    for i, part in enumerate(loop["series"]):
        assert_between(part["mean_s"], lambda times, i=i: sum(times[2 * i : 2 * i + 2]) / 2)


@pytest.mark.alone
def test_the_report_shows_a_step_getting_slower(slowing):
    shell, inner, _ = slowing
    if statistics.median(inner[75:]) < 2 * statistics.median(inner[:25]):
        skip_as_too_busy(inner)
    step = shell.step("p")
    assert step["loops"][0]["trend"] > 0.3
    (finding,) = (found for found in step["findings"] if found["rule"] != "cpu_wait")
    assert finding["title"] == 'The loop "main > steps" gets slower as it goes on'
    text = shell.run("jobprof", "report", "p").stdout
    bars = re.findall(r"^  (\d+) to (\d+) +[\d.]+ ms  (#+)$", text, re.MULTILINE)
    assert (len(bars), bars[0][0], bars[-1][1]) == (8, "1000", "1990")
    assert len(bars[0][2]) < len(bars[-1][2])
    assert shell.run("jobprof", "report", "--top=all", "p").stdout.count(" to 1") >= 50


def test_counts_add_up_over_visits_threads_and_ranks(shell, shapes):
    step = shell.step(shapes)
    each = {"down": 5, "extreme": 2, "long": 200_000, "own part": 10, "outer": 3}
    each |= {"outer/inner": 12, "threads/work": 100}
    assert counts(step) == {path: 3 * count for path, count in each.items()}
    assert by_path(step["regions"])["empty"]["calls"] == 3
    assert step["warnings"] == []
    for loop in step["loops"]:
        series = loop["series"]
        assert len(series) <= 64
        assert sum(part["iterations"] for part in series) == loop["iterations"]
        in_parts = sum(part["iterations"] * part["mean_s"] for part in series)
        assert in_parts == pytest.approx(loop["sum_s"], abs=2e-7)
    long = by_path(step["loops"])["long"]["series"]
    assert (long[0]["iterations"], long[-2]["iterations"]) == (3 * 8192, 8192)
    assert long[-1]["last_index"] == 299_999


def test_iterations_have_the_programs_numbers_where_those_are_even(shell, shapes):
    loops = by_path(shell.step(shapes)["loops"])
    assert numbers(loops["down"]) == [(i, i) for i in (3, 1, -1, -3, -5)]
    assert numbers(loops["extreme"]) == [(i, i) for i in (2**63 - 2, 2**63 - 1)]
    assert numbers(loops["outer/inner"]) == [(i, i) for i in range(12)]
    assert numbers(loops["own part"]) == [(i, i) for i in range(10)]
    assert (loops["down"]["trend"], loops["own part"]["threads"]) == (None, 3)


def test_a_parallel_merge_gives_the_same(shell, shapes):
    shutil.copytree(shapes, shell.folder / "p")
    shell.run("mpirun.openmpi", "-n", 2, "jobprof", "merge", "p")
    assert shell.step("p")["loops"] == shell.step(shapes)["loops"]


def test_filters(shell, shapes):
    assert list(counts(shell.step(shapes, "--region=inner"))) == ["outer/inner"]
    assert list(counts(shell.step(shapes, "--top=1"))) == list(counts(shell.step(shapes)))[:1]
    assert shell.step(shapes, "--ranks=0-2")["loops"] == shell.step(shapes)["loops"]
    assert shell.step(shapes, "--ranks=1")["loops"] is None
    assert "Loops are known only" in shell.run("jobprof", "report", "--ranks=1", shapes).stdout


def test_a_loop_that_the_settings_leave_out_is_no_mistake(shell, profile):
    (shell.folder / "job.yaml").write_text("regions: {exclude: b}\n")
    step = profile("-", "a", "b", options=["--profile=job.yaml"])
    assert (counts(step), step["warnings"]) == ({"a": 3}, [])


def test_mistakes_are_named_and_no_time_is_made_up(profile):
    step = profile("mistakes")
    assert counts(step) == {"main/left": 2}
    assert any("iteration" in text and '"never begun"' in text for text in step["warnings"])


def test_pauses_are_left_out(profile):
    step = profile("paused")
    (loop,) = step["loops"]
    assert numbers(loop) == [(0, 0), (2, 2)]
    assert loop["sum_s"] <= step["elapsed_s"] - 0.4


def test_a_killed_rank_keeps_the_iterations_that_ended(profile):
    assert counts(profile("killed", status=137)) == {"steps": 1000}


@pytest.mark.parametrize("column, value", [("node", 99), ("bin_width", 0), ("positions", 2**40)])
def test_a_damaged_table_is_refused(shell, profile, column, value):
    profile("-", "a")
    with h5py.File(shell.folder / "p/step-0/step.h5", "r+") as file:
        rows = file["step-0/loops"][()]
        rows[column] = value
        file["step-0/loops"][...] = rows
    shutil.copy(shell.folder / "p/step-0/step.h5", shell.folder / "alone.h5")
    result = shell.run("jobprof", "report", "alone.h5", check=False)
    assert result.returncode == 1 and "in the table loops, a row" in result.stderr


def columns(line):
    return sum(not unicodedata.combining(character) for character in line)


def test_names_stay_text_and_lines_fit(shell, profile, shapes):
    profile("-", *HOSTILE_NAMES, "x" * 500)
    for folder in ("p", shapes):
        text = shell.run("jobprof", "report", "--top=all", folder).stdout
        assert "\x1b" not in text
        assert max(columns(line) for line in text.splitlines()) <= 100


def test_the_page_draws_each_series(shell, profile, slowing, browser):
    profile("-", *MARKUP)
    browser.open(slowing[0].folder / "p/report.html")
    heights = browser.run(
        "return [...document.querySelectorAll('#loops .columns i')]"
        ".map(bar => parseFloat(bar.style.height))"
    )
    means = [part["mean_s"] for part in slowing[0].step("p")["loops"][0]["series"]]
    assert heights == pytest.approx([100 * mean / max(means) for mean in means], abs=0.01)
    browser.run("document.querySelector('#loops .columns').focus()")
    assert browser.text("#tooltip").startswith("Iterations 1000 to 1010")

    browser.open(shell.folder / "p/report.html")
    assert sorted(browser.texts("#loops td.name")) == sorted(MARKUP)
    assert browser.run("return window.harmed") is None
