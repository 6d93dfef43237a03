"""`jobprof diff`, on generated steps whose times are known and on real runs."""

import csv
import io
import json
import random
import shutil

import pytest
from gpus import device, kernel, play, table_in
from harness import WITH_JOBPROF, Shell, by_name, generate, local_environment
from hostile import HOSTILE_NAMES, assert_fit_for_a_terminal
from made_profiles import edit, lone_copy, merged

# A generated step of up to three nodes lasts 3.4 s, and 60 s times `slower`.
BASE_S = 63.4
KERNEL = b"kernel 2"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("runs"), local_environment())
    merged(shell, "base", 4)
    merged(shell, "again", 4, job=2)
    merged(shell, "slow", 4, job=3, slower=1.1)
    merged(shell, "wide", 16, job=4, slower=0.25)
    merged(shell, "deep", 4, job=5, rows=20)
    return shell.folder


@pytest.fixture
def changed(runs, tmp_path):
    """A second run like "base", to be edited."""
    return lone_copy(runs / "again", tmp_path / "changed")


def diff(shell, *words, status=0):
    result = shell.run("jobprof", "diff", "--format=json", *words, check=False)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def text(shell, *words):
    result = shell.run("jobprof", "diff", *words, check=False)
    assert result.returncode in (0, 1) and result.stderr == ""
    assert_fit_for_a_terminal(result.stdout)
    return result.stdout


def check(shell, *words, above="5%"):
    """The test's outcome, once it is known to agree with the exit status and the log."""
    result = shell.run(
        "jobprof", "diff", "--format=json", "--fail-above", above, *words, check=False
    )
    found = json.loads(result.stdout)["check"]
    assert result.returncode == (found["verdict"] != "passed")
    assert result.returncode == 0 or f"{found['verdict'].upper()}: " in result.stderr
    return found


def assert_undecided(found, why):
    assert found["verdict"] == "undecided"
    assert why in " ".join(found["untested"])


def record(shell, folder, *command, options=()):
    shell.run("jobprof", "run", *options, "-o", folder, "--", *command, check=False)
    return folder


@pytest.mark.parametrize("ranks", [4, 100])
def test_figures_are_those_of_the_two_reports(shell, ranks):
    a = generate(shell, "a", ranks, rows=100)
    b = generate(shell, "b", ranks, rows=100, slower=1.5, job=2)
    (step,) = diff(shell, a, b)["steps"]
    before, after = shell.step(a), shell.step(b)
    assert step["elapsed_s"] == pytest.approx(
        {"a": BASE_S, "b": BASE_S + 30, "ideal": BASE_S, "change": 30, "relative": 30 / BASE_S}
    )
    assert step["compute_s"]["relative"] == pytest.approx(0.5)
    assert step["compute_s"]["b"] + step["mpi_s"]["b"] == pytest.approx(step["window_s"]["b"])
    for side, report in (("a", before), ("b", after)):
        regions = {tuple(row["path"]): row for row in report["regions"]}
        assert len(step["regions"]) == len(regions)
        for row in step["regions"]:
            reported = regions[tuple(row["path"])]
            assert row["calls"][side] == reported["calls"]
            for over in ("mean", "max"):
                assert row[f"{over}_s"][side] == reported["time_s"][over]
                assert row[f"{over}_self_s"][side] == reported["self_s"][over]
        for row in step["mpi"]:
            assert row["mean_s"][side] == by_name(report["mpi"])[row["name"]]["time_s"]["mean"]
    changes = [row["mean_self_s"]["change"] for row in step["regions"]]
    assert changes == sorted(changes, reverse=True)
    assert sum(changes) == pytest.approx(30)


def test_a_run_against_its_like(shell, runs):
    (step,) = diff(shell, runs / "base", runs / "again")["steps"]
    assert {row["status"] for row in step["regions"] + step["mpi"]} == {"same"}
    assert (step["speedup"], step["differences"], step["notes"]) == (1, [], [])
    shown = text(shell, runs / "base", runs / "again", "--fail-above", "0%")
    assert "B took as long" in shown and "PASSED" in shown and "slower" not in shown
    assert "the same launch" in text(shell, runs / "base", runs / "base/profile.h5")


def test_what_appears_one_way_vanishes_the_other(shell, runs):
    (forth,) = diff(shell, runs / "base", runs / "deep")["steps"]
    (back,) = diff(shell, runs / "deep", runs / "base")["steps"]
    opposite = {"appeared": "vanished", "slower": "faster", "faster": "slower", "same": "same"}
    for row in forth["regions"]:
        other = by_name(back["regions"])[row["name"]]
        assert (row["status"] == "appeared") == ("phase 1" in row["path"])
        assert other["status"] == opposite[row["status"]]
        assert other["mean_self_s"]["change"] == -row["mean_self_s"]["change"]
    new = table_in(text(shell, runs / "base", runs / "deep"), "Regions, slower")
    gone = table_in(text(shell, runs / "deep", runs / "base"), "Regions, faster")
    assert new[0].startswith("main/phase 1") and new[0].endswith(" new")
    assert gone[0].startswith("main/phase 1") and gone[0].endswith(" gone")


def test_top_keeps_both_ends(shell, runs):
    paths = (runs / "base", runs / "deep")
    every = [row["name"] for row in diff(shell, *paths)["steps"][0]["regions"]]
    few = [row["name"] for row in diff(shell, *paths, "--top=2")["steps"][0]["regions"]]
    assert few == [*every[:2], "main", *every[-2:]]
    shown = text(shell, *paths, "--top=2")
    assert table_in(shown, "Regions, faster")[0].startswith(every[-1])
    assert len(table_in(shown, "Regions, slower")) == 2 and "smaller changes left out" in shown


def test_strong_and_weak_scaling(shell, runs):
    paths = (runs / "base", runs / "wide")
    (strong,) = diff(shell, *paths)["steps"]
    (weak,) = diff(shell, *paths, "--scaling=weak")["steps"]
    assert strong["speedup"] == weak["speedup"] == pytest.approx(BASE_S / 18.4)
    assert strong["scaling_efficiency"] == pytest.approx(BASE_S / 18.4 / 4)
    assert strong["elapsed_s"]["change"] == pytest.approx(18.4 - BASE_S / 4)
    assert weak["scaling_efficiency"] == weak["speedup"]
    assert weak["elapsed_s"]["ideal"] == BASE_S
    assert {"what": "ranks", "a": "4", "b": "16"} in strong["differences"]
    shown = text(shell, *paths)
    assert "speed-up 3.45 of an ideal 4.00, efficiency 86.1%" in shown and "assumes strong" in shown
    assert table_in(shown, "MPI calls, behind ideal")[0].endswith(" same")
    assert "assumes weak" in text(shell, *paths, "--scaling=weak")


def test_more_ranks_do_not_pass_by_themselves(shell, runs):
    paths = (runs / "base", runs / "wide")
    assert_undecided(check(shell, *paths), "--scaling")
    assert check(shell, *paths, "--scaling=strong", above="16%")["verdict"] == "regressed"
    assert check(shell, *paths, "--scaling=strong", above="17%")["verdict"] == "passed"
    assert check(shell, *paths, "--scaling=weak")["verdict"] == "passed"


def test_the_limit_is_on_elapsed_time_unless_told(shell, runs):
    paths = (runs / "base", runs / "slow")  # 6 s more, which is 9.46%
    assert check(shell, *paths, above="9.5%")["verdict"] == "passed"
    (found,) = check(shell, *paths, above="9.4%")["regressions"]
    assert (found["kind"], found["time_s"]["change"]) == ("elapsed", pytest.approx(6))
    assert check(shell, *paths, "--guard=window", above="9.5%")["verdict"] == "regressed"
    assert check(shell, *paths, "--noise=6s")["within_noise"] == 1
    assert check(shell, *reversed(paths), above="0%")["verdict"] == "passed"
    assert "elapsed time: 63.4 s -> 69.4 s (+9.5%)" in text(shell, *paths, "--fail-above=5%")


@pytest.mark.parametrize(
    ("guard", "names"),
    [
        ("region:kernel 2", ["main/phase 0/kernel 2"]),
        ("region:main/*/kernel [12]", ["main/phase 0/kernel 1", "main/phase 0/kernel 2"]),
        ("region:main", ["main"]),
        ("mpi", []),
    ],
)
def test_guards_choose_rows(shell, runs, guard, names):
    found = check(shell, runs / "base", runs / "slow", "--guard", guard, above="7%")
    assert sorted(row["name"] for row in found["regressions"]) == names
    assert (found["untested"], found["tested"]) == ([], len(names) or 2)


def test_the_rule_holds_for_any_times(shell, runs, changed):
    base = lone_copy(runs / "base", shell.folder / "base")
    chance = random.Random(5)
    verdicts = set()
    for _ in range(25):
        before, percent = 10 ** chance.uniform(-3, 1.7), chance.choice([0, 5, 50])
        after = before * chance.uniform(0.5, 3)
        edit(base, "tree", KERNEL, time_mean_s=before, time_max_s=before)
        edit(changed, "tree", KERNEL, time_mean_s=after, time_max_s=after)
        found = check(shell, base, changed, "--guard=region", above=f"{percent}%")
        grew = after > before * (1 + percent / 100)
        counts = after - before > BASE_S / 100
        assert found["verdict"] == ("regressed" if grew and counts else "passed")
        assert found["within_noise"] == (grew and not counts)
        verdicts.add((found["verdict"], found["within_noise"]))
    assert len(verdicts) == 3


def test_a_small_region_fails_only_on_request(shell, runs, changed):
    base = lone_copy(runs / "base", shell.folder / "base")
    edit(base, "tree", KERNEL, time_mean_s=0.001, time_max_s=0.001)
    edit(changed, "tree", KERNEL, time_mean_s=0.003, time_max_s=0.003)
    assert check(shell, base, changed, "--guard=region")["verdict"] == "passed"
    assert check(shell, base, changed, "--guard=region", "--noise=1ms")["verdict"] == "regressed"


def test_one_slow_rank_is_a_regression(shell, runs, changed):
    edit(changed, "tree", KERNEL, time_max_s=20)
    (found,) = check(shell, runs / "base", changed, "--guard=region")["regressions"]
    assert (found["name"], found["over_ranks"]) == ("main/phase 0/kernel 2", "max")


def test_a_new_pause_hides_no_time(shell, runs, changed):
    edit(changed, "digest", paused_s=20)
    for guard in ("window", "region", "mpi"):
        assert_undecided(check(shell, runs / "base", changed, "--guard", guard), "B was paused")
    assert check(shell, runs / "base", changed)["verdict"] == "passed"
    assert check(shell, changed, runs / "base", "--guard=region")["verdict"] == "passed"


def test_a_guard_with_nothing_to_test_does_not_pass(shell, runs):
    base, deep = runs / "base", runs / "deep"
    assert_undecided(check(shell, base, deep, "--guard=region:sovle"), "no step has anything")
    assert_undecided(check(shell, deep, base, "--guard=region:phase 1"), "though A has")
    assert_undecided(check(shell, base, deep, "--guard=kernel"), "did not measure")
    (new,) = check(shell, base, deep, "--guard=region:phase 1")["regressions"]
    assert (new["time_s"]["a"], new["time_s"]["relative"]) == (0, None)


@pytest.mark.parametrize(("script", "why"), [("kill -9 $$", "SIGKILL"), ("exit 3", "exit 3")])
def test_a_run_that_failed_early_does_not_pass(shell, script, why):
    good = record(shell, "good", "sh", "-c", "sleep 0.1")
    bad = record(shell, "bad", "sh", "-c", script)
    assert_undecided(check(shell, good, bad), why)
    assert_undecided(check(shell, bad, good), why)
    assert diff(shell, good, bad)["steps"][0]["speedup"] is None
    assert "NOT COMPARABLE" in text(shell, good, bad)


def test_missing_ranks_and_steps_do_not_pass(shell, runs):
    short = generate(shell, "short", 4, rows=10, job=9)
    (short / "step-0/rank-2.h5").unlink()
    assert_undecided(check(shell, runs / "base", short), "lacks 1 of its 4 ranks")
    torn = shutil.copytree(runs / "again", shell.folder / "torn")
    (generate(shell, "torn", 1, step=1) / "step-1/rank-0.h5").write_text("torn")
    assert_undecided(check(shell, runs / "base", torn), "a step of B could not be read")
    assert check(shell, runs / "base", torn, "--step=0")["verdict"] == "passed"


def test_what_was_not_measured_has_not_vanished(shell, programs):
    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    whole = record(shell, "whole", names, "outer", "inner")
    off = record(shell, "off", names, "outer", "inner", options=["--profile=-regions"])
    (step,) = diff(shell, whole, off)["steps"]
    assert {(row["status"], row["mean_s"]["b"]) for row in step["regions"]} == {
        ("unmeasured", None)
    }
    assert "features" in [row["what"] for row in step["differences"]]
    shown = text(shell, whole, off)
    assert "B did not measure regions" in shown and "gone" not in shown
    assert_undecided(check(shell, whole, off, "--guard=region"), "did not measure")
    assert_undecided(check(shell, whole, off, "--guard=window"), "no step has anything")

    for name, setting, why in [
        ("filtered", "regions: {exclude: [inner]}", "another regions.exclude"),
        ("shallow", "limits: {region_depth: 1}", "a region was dropped"),
    ]:
        (shell.folder / "job.yaml").write_text(setting)
        record(shell, name, names, "outer", "inner", options=["--profile=job.yaml"])
        assert_undecided(check(shell, whole, name, "--guard=region"), why)
        (difference,) = diff(shell, whole, name)["steps"][0]["differences"]
        assert difference["what"].startswith("settings.")


def test_metadata_that_differs_is_shown(shell):
    for folder, metadata in {
        "a": "mesh: fine, kept: 1, old: 2",
        "b": "mesh: coarse, kept: 1, new: 3",
    }.items():
        (shell.folder / "job.yaml").write_text(f"metadata: {{{metadata}}}")
        record(shell, folder, "true", options=["--profile=job.yaml"])
    assert [tuple(row.values()) for row in diff(shell, "a", "b")["steps"][0]["differences"]] == [
        ("metadata.mesh", "fine", "coarse"),
        ("metadata.old", "2", ""),
        ("metadata.new", "", "3"),
    ]


def test_kernels(shell, player):
    axpy = "_ZN4blas4axpyIfEEvPT_i"
    for folder, script in {
        "a": [kernel(axpy, 0, 2000), kernel("fill", 2000, 5000), kernel("old", 5000, 6000)],
        "b": [kernel(axpy, 0, 9000), kernel("fill", 9000, 10000), kernel("new", 10000, 10500)],
        "c": [kernel(axpy, 0, 100), ("step aside",)],
    }.items():
        play(shell, player, [device(0), *script, ("settle",)])
        (shell.folder / "out").rename(shell.folder / folder)
    rows = diff(shell, "a", "b")["steps"][0]["gpu"]
    assert [(row["name"], row["status"], row["mean_s"]["change"]) for row in rows] == [
        ("void blas::axpy<float>(float*, int)", "slower", 0.007),
        ("new", "appeared", 0.0005),
        ("old", "vanished", -0.001),
        ("fill", "faster", -0.002),
    ]
    assert table_in(text(shell, "a", "b", "--top=5"), "GPU work, slower")[0] == (
        "blas::axpy<float> 2.00 ms 9.00 ms +7.00 ms +350.0% +7.00 ms same"
    )
    for guard, verdict in {"*axpy*": "regressed", axpy: "regressed", "fill": "passed"}.items():
        assert check(shell, "a", "b", f"--guard=kernel:{guard}", "--noise=0")["verdict"] == verdict
    assert_undecided(check(shell, "a", "c", "--guard=kernel"), "GPU work was not recorded")


def job_of(shell, folder, steps):
    for step, command in steps.items():
        generate(shell, folder, 1, rows=10, job=folder, step=step, command=command)
    return folder


def pairs_in(found):
    return [(step["a"]["id"], step["b"]["id"], step["paired_by"]) for step in found["steps"]]


def test_steps_are_paired_by_what_they_ran(shell):
    first = {0: "./mesh", 1: "./solve x", 2: "./solve y", 3: "./solve x", "mpirun-0a": "./plot 1"}
    second = {0: "./solve y", 1: "./solve x", 2: "./solve x", "mpirun-f3": "new/plot 2"}
    a, b = job_of(shell, "a", first), job_of(shell, "b", second)
    found = diff(shell, a, b)
    assert pairs_in(found) == [
        ("1", "1", "command"),
        ("2", "0", "command"),
        ("3", "2", "command"),
        ("mpirun-0a", "mpirun-f3", "executable"),
    ]
    assert ([step["id"] for step in found["a"]["unpaired"]], found["b"]["unpaired"]) == (["0"], [])
    assert "Only in A   step 0, 63.4 s: ./mesh" in text(shell, a, b)
    assert "command: ./plot 1 -> new/plot 2" in text(shell, a, b)
    assert_undecided(check(shell, a, b), "step 0 of A has no partner")
    assert_undecided(check(shell, b, a), "step 0 of B has no partner")

    chosen = diff(shell, a, b, "--step=2", "--step=0:1", "--fail-above=5%")
    assert pairs_in(chosen) == [("2", "0", "command"), ("0", "1", "choice")]
    assert diff(shell, a, b, "--step=0", status=1)["steps"] == []
    wrong = shell.run("jobprof", "diff", a, b, "--step=0:7", check=False)
    assert wrong.returncode == 2 and 'B has no step "7"; it has 0, 1, 2, mpirun-f3' in wrong.stderr


def test_a_step_is_named_without_its_suffix(shell):
    a = job_of(shell, "a", {0: "./mesh", "mpirun-0123abcd": "./x"})
    b = job_of(shell, "b", {"mpirun-00000001": "./y", "mpirun-00000002": "./x"})
    assert pairs_in(diff(shell, a, b, "--step=mpirun")) == [
        ("mpirun-0123abcd", "mpirun-00000002", "command")
    ]
    wrong = shell.run("jobprof", "diff", a, b, "--step=0:mpirun", check=False)
    assert wrong.returncode == 2 and 'B has more than one step "mpirun"' in wrong.stderr


def test_a_renamed_program_is_paired_by_its_place(shell):
    a = job_of(shell, "a", {0: "./mesh", 1: "./v1"})
    b = job_of(shell, "b", {0: "./mesh", 1: "./v2"})
    assert pairs_in(diff(shell, a, b)) == [("0", "0", "command"), ("1", "1", "position")]


def test_csv_agrees_with_json(shell, runs):
    paths = (runs / "base", runs / "deep")
    (step,) = diff(shell, *paths)["steps"]
    output = shell.run("jobprof", "diff", "--format=csv", *paths).stdout
    total, *rows = csv.DictReader(io.StringIO(output), strict=True)
    assert (total["kind"], float(total["b_s"]), total["calls_b"]) == ("step", BASE_S, "")
    for row, same in zip(rows, step["regions"] + step["mpi"], strict=True):
        assert (row["kind"], row["name"], row["status"]) == tuple(same.values())[:3]
        assert float(row["change_s"]) == same.get("mean_self_s", same["mean_s"])["change"]
        assert float(row["inclusive_b_s"]) == same["mean_s"]["b"]
        assert int(row["calls_b"]) == same["calls"]["b"]


def test_names_stay_text(shell, programs):
    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    a, b = record(shell, "a", names, "=1+1"), record(shell, "b", names, *HOSTILE_NAMES)
    options = ("--top=50", "--fail-above=0%", "--guard=region", "--noise=0")
    assert "\\x1b[2J" in text(shell, a, b, *options)
    assert len(diff(shell, a, b)["steps"][0]["regions"]) == len(HOSTILE_NAMES) + 1
    output = shell.run("jobprof", "diff", "--format=csv", a, b).stdout
    assert ",'=1+1,vanished," in output and "\x1b" not in output


def test_a_profile_that_cannot_be_read_has_no_verdict(shell, runs):
    result = shell.run("jobprof", "diff", runs / "base", "absent", "--fail-above=5%", check=False)
    assert (result.returncode, result.stdout) == (1, "") and "absent" in result.stderr


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("a", "name two profiles"),
        ("a b c", "name two profiles"),
        ("a b --format xml", '"xml" is not text, json or csv'),
        ("a b --scaling linear", "strong or weak"),
        ("a b --top 0", "a number from 1 up"),
        ("a b --fail-above 5", "such as 5%"),
        ("a b --fail-above -5%", "such as 5%"),
        ("a b --fail-above nan%", "such as 5%"),
        ("a b --guard mpi", "without --fail-above"),
        ("a b --noise 1s", "without --fail-above"),
        ("a b --fail-above 5% --guard regions", "region[:PATTERN]"),
        ("a b --fail-above 5% --guard region:", "region[:PATTERN]"),
        ("a b --fail-above 5% --guard elapsed:x", "region[:PATTERN]"),
        ("a b --fail-above 5% --noise soon", "--noise"),
    ],
)
def test_a_wrong_call_exits_with_2(shell, call, complaint):
    result = shell.run("jobprof", "diff", *call.split(), check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert complaint in result.stderr


def test_help(shell):
    assert "\n  diff " in shell.run("jobprof", "--help").stdout
    assert_fit_for_a_terminal(shell.run("jobprof", "diff", "--help").stdout)
