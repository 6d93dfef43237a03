"""Samples in the reports, the page, the exports, a comparison, and through every kind of merge."""

import csv
import gzip
import io
import re
import shutil
import sys
from collections import Counter

import h5py
import pytest
from call_paths import (
    OPTIMISED,
    about,
    build_paths,
    functions,
    line_of,
    sample,
    seconds_by_path,
    settings,
)
from harness import Shell, local_environment
from hostile import MARKUP, assert_fit_for_a_terminal
from made_profiles import lone_copy
from merges import remove_merges, tables
from selenium.webdriver import ActionChains
from timelines import decode, export, varint

TYPE = {1: ("type", int), 2: ("unit", int)}
PPROF = {
    1: ("sample_type", [TYPE]),
    2: ("sample", [{1: ("location_id", bytes), 2: ("value", bytes)}]),
    3: ("mapping", [{n: (f"field {n}", int) for n in (1, 5, 7, 8, 9, 10)}]),
    4: (
        "location",
        [
            {
                1: ("id", int),
                2: ("mapping", int),
                4: ("line", {1: ("function", int), 2: ("line", int)}),
            }
        ],
    ),
    5: ("function", [{1: ("id", int), 2: ("name", int), 4: ("file", int)}]),
    6: ("strings", [str]),
    9: ("time_nanos", int),
    10: ("duration_nanos", int),
    11: ("period_type", TYPE),
    12: ("period", int),
    14: ("default_sample_type", int),
}
MANAGED = """
import time
from pycaliper.config_manager import ConfigManager
def burn():
    until = time.thread_time() + 0.2
    while time.thread_time() < until:
        sum(range(9999))
def inside(): burn()
def outside(): burn()
manager = ConfigManager("sample-report(callpath,sample.frequency=250)")
manager.start(); manager.stop()
outside()
manager.start(); inside(); manager.stop()
outside()
manager.flush()
"""


@pytest.fixture(scope="module")
def uneven(programs, tmp_path_factory):
    """Three ranks, of which rank 1 takes 0.5 s in `refine` and the others 0.1 s."""
    program = programs.build("sampling/ranks.c", *OPTIMISED, compiler="mpicc.openmpi")
    shell = Shell(tmp_path_factory.mktemp("uneven"), local_environment())
    sample(shell, "mpirun.openmpi", "-n", 3, program, 0.5)
    return shell.folder / "p"


def folded(shell, path, *options):
    text = shell.run("jobprof", "export", "--format", "folded", "-o", "-", path, *options).stdout
    stacks = [re.fullmatch(r"([^#].*) ([1-9]\d*)", line).groups() for line in text.splitlines()]
    assert len(dict(stacks)) == len(stacks)
    return {stack: int(count) for stack, count in stacks}


def table(shell, path, name):
    return list(
        csv.DictReader(io.StringIO(shell.run("jobprof", "report", "--table", name, path).stdout))
    )


@pytest.mark.alone
def test_the_text_report_has_every_view(shell, uneven):
    text = shell.run("jobprof", "report", uneven).stdout
    assert_fit_for_a_terminal(text)
    flat, top_down, bottom_up, lines = re.search(
        r"\nFunctions (.*)\nTop down (.*)\nBottom up (.*)\nSource lines (.*?)\n\n", text, re.DOTALL
    ).groups()
    spread = r" +[\d.]+% +2\d\d ms +(9\d\.\d|1\d\d) ms +[45]\d\d ms +1\b"
    assert re.search(rf"\n  refine  ranks.c:\d+{spread}", flat)
    assert re.search(rf"\n  main .*\n(     .*\n)*     refine  ranks.c:\d+{spread}", top_down)
    assert re.search(rf"\n  refine{spread}\n  < main  ranks.c:\d+{spread}", bottom_up)
    assert re.search(rf"\n  ranks.c:\d+  refine{spread}", lines)


def test_the_tables_agree_with_the_json(shell, uneven):
    step = shell.step(uneven)
    for name, rows in {
        "functions": step["functions"],
        "call_paths": step["sampling"]["call_paths"],
        "callers": step["sampling"]["callers"],
        "source_lines": step["sampling"]["lines"],
    }.items():
        assert [
            (row["name"], float(row["self_max_s"]), row["line"])
            for row in table(shell, uneven, name)
        ] == [
            (row["name"], pytest.approx(row["self_s"]["max"]), str(row["line"] or ""))
            for row in rows
        ]
    assert len(shell.step(uneven, "--top", 2)["sampling"]["call_paths"]) == 2


@pytest.mark.alone
def test_folded_stacks(shell, uneven):
    step, stacks = shell.step(uneven), folded(shell, uneven)
    own = {path: round(200 * s) for path, s in seconds_by_path(step, "self_s").items()}
    assert stacks == {path: count for path, count in own.items() if count}
    one = folded(shell, uneven, "--ranks", 1)
    assert (one["main;refine"] / 200, one) == (
        about(0.5),
        folded(shell, uneven / "step-0/rank-1.h5"),
    )


def unpack(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def test_pprof(shell, uneven):
    shell.run("jobprof", "export", "--format", "pprof", "-o", "cpu.pb.gz", uneven)
    profile = decode(gzip.decompress((shell.folder / "cpu.pb.gz").read_bytes()), PPROF)
    text = profile["strings"]
    assert text[0] == ""
    assert [(text[t["type"]], text[t["unit"]]) for t in profile["sample_type"]] == [
        ("samples", "count"),
        ("cpu", "nanoseconds"),
        ("time", "nanoseconds"),
    ]
    assert text[profile["default_sample_type"]] == "time"
    names = {function["id"]: text[function["name"]] for function in profile["function"]}
    lines = {location["id"]: location["line"] for location in profile["location"]}
    stacks, samples = Counter(), 0
    for row in profile["sample"]:
        count, cpu_ns, time_ns = unpack(row["value"])
        frames = [lines[place] for place in unpack(row["location_id"])]
        stacks[";".join(names[frame["function"]] for frame in reversed(frames))] += time_ns / 1e9
        samples += count
        assert cpu_ns == count * profile["period"]
        if names[frames[0]["function"]] == "MPI_Barrier":
            assert frames[1]["line"] == line_of("ranks.c", "waits here")
    step = shell.step(uneven)
    assert samples == step["sampling"]["samples"]
    own = seconds_by_path(step, "self_s")
    assert {path: stacks[path] for path in own} == pytest.approx(own, abs=1e-7)


@pytest.mark.parametrize("name", ["folded", "pprof"])
def test_an_export_says_why_it_has_nothing(shell, uneven, name):
    def refusal(*arguments):
        result = shell.run(
            "jobprof", "export", "--format", name, "-o", "x", *arguments, check=False
        )
        assert (result.returncode > 0, (shell.folder / "x").exists()) == (True, False)
        return result.stderr

    shell.run("jobprof", "run", "-o", "plain", "true")
    assert "nothing was sampled; run the job again with --profile=sample" in refusal("plain")
    assert "no rank matches --ranks 7" in refusal(uneven, "--ranks", 7)
    assert "are for timelines" in refusal(uneven, "--from", "1s")
    assert (shell.step("plain")["functions"], shell.step("plain")["sampling"]) == ([], None)


def test_call_paths_over_time(shell, programs):
    sample(shell, build_paths(programs), "asleep", "threads", spec="sample,trace")
    timeline, _ = export(shell, "p")
    assert {"main/asleep/heavy", "main/asleep/light/inlined"} <= set(timeline.paths())
    heavy, light = timeline.named("heavy"), timeline.named("light")
    assert {(s.track, s.category) for s in heavy} == {("call paths of main thread", "sample")}
    assert light[0].begin - heavy[-1].end > 0.27e9
    assert 0.27e9 < sum(s.end - s.begin for s in heavy) <= heavy[-1].end - heavy[0].begin
    assert not [s for s in timeline.named("main") if s.begin < light[0].begin - 1e8 < s.end]
    # The region is both timed and sampled, on one clock.
    (team,) = (s for s in timeline.named("team") if s.category == "region")
    for worker in timeline.named("deaf_thread") + timeline.named("standard_thread"):
        assert team.begin - 2e7 < worker.begin < worker.end <= team.end


@pytest.mark.alone
def test_diff_compares_functions(shell, programs):
    program = build_paths(programs)
    sample(shell, program, "heavy", "light", folder="a")
    sample(shell, program, "heavy", "heavy", folder="b")
    rows = {
        row["name"]: row
        for row in shell.json("jobprof", "diff", "--format", "json", "a", "b")["steps"][0][
            "functions"
        ]
    }
    assert (rows["heavy"]["status"], rows["heavy"]["mean_self_s"]["change"]) == (
        "slower",
        about(0.3),
    )
    assert (rows["inlined"]["status"], rows["inlined"]["mean_self_s"]["a"]) == (
        "vanished",
        about(0.1),
    )
    result = shell.run(
        "jobprof", "diff", "--fail-above", "50%", "--guard", "function:hea*", "a", "b", check=False
    )
    assert (result.returncode, "function heavy:" in result.stdout) == (1, True)
    assert re.search(r"\nFunctions, slower .*\n  heavy ", result.stdout)
    shell.run("jobprof", "run", "-o", "plain", program, "light")
    assert "B did not measure functions" in shell.run("jobprof", "diff", "a", "plain").stdout


@pytest.mark.slow
def test_every_merge_of_many_paths_is_the_same(shell, programs):
    program = build_paths(programs)
    launch = ("mpirun.openmpi", "-n", 4, program, "light", "countless")
    sample(shell, *launch, spec=settings(shell, rate=10000), timeout=300)
    folder = shell.folder / "p"
    whole, stacks = tables(folder), folded(shell, "p", "--ranks", 2)
    assert stacks == folded(shell, "p/step-0/rank-2.h5")
    assert shell.step("p", "--ranks", 2, "--top", 1)["sampling"]["samples"] == sum(stacks.values())
    remove_merges(folder)
    shell.run("mpirun.openmpi", "-n", 2, "jobprof", "merge", "p")
    assert tables(folder) == whole


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("symbols", "parent"),
        ("call_paths", "parent"),
        ("call_paths", "symbol"),
        ("callers", "file"),
        ("source_lines", "symbol"),
    ],
)
def test_a_reference_that_leads_nowhere_is_damage(shell, uneven, name, column):
    with h5py.File(lone_copy(uneven, shell.folder / "q"), "r+") as file:
        rows = file[f"step-0/{name}"][()]
        rows[column][-1] = 1 << 40
        file[f"step-0/{name}"][...] = rows
    result = shell.run("jobprof", "report", "q/profile.h5", check=False)
    assert (result.returncode, "damaged" in result.stderr) == (1, True)


def test_every_format_gives_a_function_the_same_share(shell, uneven):
    step = shell.step(uneven)
    refine = functions(step)["refine"]
    share = refine["self_s"]["sum"] / step["sampling"]["time_s"]
    (row,) = (row for row in table(shell, uneven, "functions") if row["name"] == "refine")
    assert refine["share"] == float(row["share"]) == pytest.approx(share)
    text = shell.run("jobprof", "report", uneven).stdout
    assert re.search(rf"\n  refine  ranks.c:\d+ +{share:.1%} ", text)
    tops = [path["share"] for path in step["sampling"]["call_paths"] if path["parent"] is None]
    assert sum(tops) == pytest.approx(1)


@pytest.mark.alone
def test_the_flame_graph_zooms_and_the_views_switch(shell, uneven, browser):
    def widths():
        script = """return [...document.querySelectorAll('.flame')]
            .map(e => [e.textContent, e.offsetWidth / e.parentNode.offsetWidth])"""
        return dict(browser.run(script))

    step = shell.step(uneven)
    browser.open(uneven / "report.html")
    share = functions(step)["refine"]["total_s"]["sum"] / step["sampling"]["time_s"]
    assert widths()["refine"] == pytest.approx(share, abs=0.005)
    browser.find("#flames input").send_keys("REFINE")
    assert (browser.texts(".flame.match"), browser.text("#flames .found")) == (
        ["refine"],
        f"{share:.1%} found",
    )
    ActionChains(browser.driver).move_to_element(browser.find(".flame.match")).perform()
    assert "Most, on rank 1" in browser.text("#tooltip")
    browser.press("#flames", "refine")
    assert (widths()["refine"], widths()["main"], "advance" in widths()) == (1, 1, False)
    browser.press("#flames", "Zoom out")
    assert "advance" in widths()

    assert re.search(
        r"refine ranks [\d.]+% 2\d\d ms \S+ ms [45]\d\d ms 1 ", browser.text("#functions")
    )
    browser.press("#functions", "Top down")
    assert f"MPI_Barrier ranks.c:{line_of('ranks.c', 'waits here')}" in browser.text("#functions")
    browser.press("#functions", "Bottom up")
    browser.press("#functions", "MPI_Barrier")
    assert f"agree ranks.c:{line_of('ranks.c', 'waits here')}" in browser.text("#functions")
    browser.press("#functions", "Lines")
    assert re.search(r"ranks.c:\d+ refine", browser.text("#functions"))


def test_names_stay_text(shell, browser):
    names = [*MARKUP, "#a;b\nc 12", "=1+1\x1b[2J", "\U0001f600" * 400]
    script = f"""if True:
        import time
        def burn():
            until = time.thread_time() + 0.03
            while time.thread_time() < until:
                sum(range(99999))
        for name in {names!r}:
            burn.__code__ = burn.__code__.replace(co_qualname=name, co_filename=name + ".py")
            burn()"""
    (shell.folder / "named.py").write_text(script)
    step = sample(shell, sys.executable, "named.py", spec="sample,trace")
    assert set(names[:-1]) <= set(functions(step))
    assert_fit_for_a_terminal(shell.run("jobprof", "report", "--top", "all", "p").stdout)
    assert "<module>;_#a:b\\x0ac 12" in folded(shell, "p")
    assert not [row for row in table(shell, "p", "functions") if row["name"].startswith("=")]
    assert export(shell, "p")[0].named(MARKUP[0])
    browser.open(shutil.copy(shell.folder / "p/report.html", shell.folder / "page.html"))
    for view in ("Top down", "Bottom up", "Lines", "Modules"):
        browser.press("#functions", view)
    assert set(MARKUP) <= set(browser.texts(".flame"))
    assert browser.run("return window.harmed") is None


@pytest.mark.slow(but=1)
@pytest.mark.alone
@pytest.mark.parametrize("is_profiled", [False, True])
def test_calipers_sample_report_has_only_its_own_span(shell, is_profiled):
    (shell.folder / "managed.py").write_text(MANAGED)
    outside = ("jobprof", "run", "--profile", "sample", "--") if is_profiled else ()
    text = shell.run(*outside, sys.executable, "managed.py").stderr.partition("jobprof: job")[0]
    samples, rate = map(int, re.search(r"Samples +(\d+) at (\d+) Hz", text).groups())
    assert (rate, samples / rate) == (200 if is_profiled else 250, about(0.2))
    assert ("> inside" in text, "outside" in text) == (True, False)
