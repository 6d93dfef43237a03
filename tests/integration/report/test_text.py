"""`jobprof report`, and how the command meets wrong calls and bad input."""

import json
import os
import shutil

import h5py
import pytest
from harness import WITH_JOBPROF, generate
from hostile import HOSTILE_NAMES, assert_fit_for_a_terminal, corrupt


def assert_stat(stat):
    assert set(stat) == {"sum", "min", "mean", "max", "max_rank"}
    assert 0 <= stat["min"] <= stat["mean"] <= stat["max"] <= stat["sum"]
    assert stat["mean"] == pytest.approx(stat["sum"] / 5)
    assert stat["max_rank"] in range(5)


def test_json_has_the_promised_fields(shell, five_ranks):
    report = shell.report(five_ranks)
    assert report["schema"] == 1
    assert all(isinstance(report["job"][key], str) for key in ("id", "user"))
    (step,) = report["steps"]
    types = {"id": str, "command": str, "ranks": int, "nodes": int, "elapsed_s": float}
    types |= {"complete": bool, "metadata": dict, "efficiency": dict}
    types |= dict.fromkeys(["missing_ranks", "warnings", "advice", "ended"], list)
    types |= dict.fromkeys(["mpi", "pmix", "regions", "gpu", "functions"], list)
    assert {key: type(step[key]) for key in types} == types
    for key in ("parallel", "load_balance", "communication"):
        assert 0 < step["efficiency"][key] <= 1
    assert step["mpi"] and step["pmix"] and step["regions"]
    for call in step["mpi"]:
        assert call["bytes_sent"] >= 0 <= call["bytes_received"]
    for row in step["mpi"] + step["pmix"] + step["regions"]:
        assert row["calls"] > 0
        assert_stat(row["time_s"])
    for region in step["regions"]:
        assert region["path"][0] == "main"
        assert_stat(region["self_s"])
        assert_stat(region["mpi_s"])


def test_text_opens_with_the_answer(shell, five_ranks):
    result = shell.run("jobprof", "report", five_ranks)
    order = ["Elapsed", "Time split", "Efficiency", "Slowest", "Regions", "MPI calls", "PMIx calls"]
    places = [result.stdout.index(label) for label in order]
    assert (places, result.stderr) == (sorted(places), "")
    assert "\n      exchange " in result.stdout
    assert_fit_for_a_terminal(result.stdout)


def test_a_folder_and_its_files_give_one_report(shell, five_ranks):
    paths = (five_ranks, f"{five_ranks}/", five_ranks / "profile.h5", five_ranks / "step-0/step.h5")
    paths += (five_ranks / "step-0", f"{five_ranks}/step-0/")
    assert len({shell.run("jobprof", "report", path).stdout for path in paths}) == 1


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_hostile_names(shell, programs, locale):
    shell.environment["LC_ALL"] = locale
    program = programs.build("slurm/names.c", *WITH_JOBPROF)
    folder = "out \x1b[1m'"
    summary = shell.run("jobprof", "run", "-o", folder, program, *HOSTILE_NAMES * 2).stderr
    assert_fit_for_a_terminal(summary.rsplit("  More ", 1)[0])
    assert "\x1b" not in summary
    assert_fit_for_a_terminal(shell.run("jobprof", "report", folder).stdout)

    text = shell.run("jobprof", "report", "--format=json", folder).stdout
    assert text.isascii()
    path = json.loads(text)["steps"][0]["regions"][-1]["path"]
    assert path[:5] + path[6:8] == HOSTILE_NAMES[:5] + HOSTILE_NAMES[6:]
    assert set(path[5]) == {"\ufffd"}


def test_the_summary_cuts_names_between_characters(shell, programs):
    program = programs.build("slurm/names.c", *WITH_JOBPROF)
    assert "\\x" not in shell.run("jobprof", "run", program, "\u6f22" * 30).stderr


def test_what_was_not_measured_is_not_zero(shell):
    shell.run("jobprof", "run", "-o", "out", "--profile=-mpi", "true")
    assert set(shell.step("out")["efficiency"].values()) == {None}
    assert "not measured" in shell.run("jobprof", "report", "out").stdout


def test_a_read_only_folder_is_merged_in_memory(shell, ordinary, five_ranks):
    ignored = shutil.ignore_patterns("profile.h5", "step.h5")
    folder = shutil.copytree(five_ranks, ordinary.folder / "profile", ignore=ignored)
    shell.run("chmod", "-R", "a=rX", folder)
    result = ordinary.run("jobprof", "report", folder)
    assert (result.stdout, result.stderr) == (shell.run("jobprof", "report", five_ranks).stdout, "")
    assert not (folder / "profile.h5").exists()
    assert ordinary.run("jobprof", "merge", folder, check=False).returncode == 1


def test_a_report_rewrites_nothing_that_is_up_to_date(shell, five_ranks_copy):
    def inodes():
        return {path: path.stat().st_ino for path in five_ranks_copy.rglob("*")}

    before = inodes()
    shell.report(five_ranks_copy)
    assert inodes() == before


def make_bad_input(path, how, five_ranks):
    whole = (five_ranks / "profile.h5").read_bytes()
    contents = {"empty": b"", "text": b"hello\n", "truncated": whole[: len(whole) // 2]}
    if how in contents:
        path.write_bytes(contents[how])
    elif how == "empty folder":
        path.mkdir()
    elif how == "pipe":
        os.mkfifo(path)
    elif how == "rank":
        shutil.copy(five_ranks / "step-0/rank-0.h5", path)
    elif how != "missing":
        path.write_bytes(whole)
        with h5py.File(path, "r+") as file:
            if how == "foreign":
                del file.attrs["format"]
            elif how == "newer":
                file.attrs["version"] = 99
            elif how == "no table":
                del file["step-0/tree"]
            else:
                tree = file["step-0/tree"][()]
                tree["parent"][0] = 1
                file["step-0/tree"][...] = tree


@pytest.mark.parametrize(
    ("how", "complaint"),
    [
        ("missing", "No such file"),
        ("empty", "not an HDF5 file"),
        ("text", "not an HDF5 file"),
        ("truncated", "damaged"),
        ("empty folder", "holds no profile"),
        ("pipe", "not a regular file"),
        ("rank", "is a rank file"),
        ("foreign", "not one of jobprof's"),
        ("newer", "format version 99"),
        ("no table", "step-0/tree cannot be read"),
        ("cycle", "no tree"),
    ],
)
def test_bad_input_gets_one_line_that_names_it(shell, five_ranks, how, complaint):
    make_bad_input(shell.folder / "input", how, five_ranks)
    result = shell.run("jobprof", "report", "input", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith("jobprof: input: ")
    assert complaint in line


def test_a_damaged_merge_is_rebuilt(shell, five_ranks, five_ranks_copy):
    for name in ("profile.h5", "step-0/step.h5"):
        (five_ranks_copy / name).write_bytes((five_ranks / name).read_bytes()[:2000])
    assert shell.run("jobprof", "report", five_ranks_copy).stderr.count("rebuilding it") == 2
    assert shell.report(five_ranks_copy / "profile.h5") == shell.report(five_ranks)


SEEDS = [range(100), pytest.param(range(100, 1000), marks=pytest.mark.full)]


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_corrupt_profile_is_refused_or_unharmed(shell, five_ranks, seeds):
    original = (five_ranks / "profile.h5").read_bytes()
    expected = shell.report(five_ranks)
    for seed in seeds:
        (shell.folder / "bad.h5").write_bytes(corrupt(original, seed))
        result = shell.run("jobprof", "report", "--format=json", "bad.h5", check=False)
        if result.returncode == 0:
            assert json.loads(result.stdout) == expected, seed
        else:
            assert (result.returncode, result.stderr.count("\n")) == (1, 1), seed
            assert "bad.h5" in result.stderr, seed


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_corrupt_rank_is_left_out_or_unharmed(shell, five_ranks, five_ranks_copy, seeds):
    original = (five_ranks / "step-0/rank-2.h5").read_bytes()
    expected = shell.step(five_ranks)
    for seed in seeds:
        (five_ranks_copy / "profile.h5").unlink()
        (five_ranks_copy / "step-0/step.h5").unlink()
        (five_ranks_copy / "step-0/rank-2.h5").write_bytes(corrupt(original, seed))
        step = shell.step(five_ranks_copy)
        named = any("rank-2.h5" in warning for warning in step["warnings"])
        if step["warning_codes"] == ["waits_partial"]:  # only its sample of exchanges was hit
            assert step["waits"]["measured_ranks"] == 4, seed
            assert (step["per_rank"], step["mpi"]) == (expected["per_rank"], expected["mpi"]), seed
        else:
            assert step == expected or (step["missing_ranks"] == [2] and named), seed


def test_output_that_cannot_be_written_is_a_failure(shell, five_ranks):
    result = shell.run("sh", "-c", 'jobprof report "$0" >/dev/full', five_ranks, check=False)
    assert result.returncode == 1
    assert "No space left" in result.stderr


def test_a_file_gets_what_the_standard_output_would(shell, five_ranks):
    for name, options in (("out.txt", ()), ("out.json", ("--format=json",))):
        result = shell.run("jobprof", "report", "-o", name, five_ranks)
        assert (result.stdout, result.stderr) == ("", "")
        expected = shell.run("jobprof", "report", "-o", "-", *options, five_ranks).stdout
        assert (shell.folder / name).read_text() == expected
    shell.run("jobprof", "report", "--format=text", "-o", "out.json", five_ranks)
    assert (shell.folder / "out.json").read_text() == (shell.folder / "out.txt").read_text()


def test_a_failure_leaves_the_old_file(shell, five_ranks):
    (shell.folder / "out").write_text("old")
    limited = ("sh", "-c", 'ulimit -f 1; exec "$@"', "sh")
    for start, option in ((limited, "--format=json"), ((), "--region=absent")):
        result = shell.run(*start, "jobprof", "report", option, "-oout", five_ranks, check=False)
        assert result.returncode == 1
        assert {path.name: path.read_text() for path in shell.folder.iterdir()} == {"out": "old"}


def test_no_report_replaces_a_profile(shell, five_ranks_copy):
    lone = shutil.copy(five_ranks_copy / "profile.h5", shell.folder / "lone")
    (shell.folder / "link").symlink_to("profile/profile.h5")
    for target in ("profile/profile.h5", "profile/step-0/rank-9.h5", "link", "lone"):
        result = shell.run("jobprof", "report", "-o", target, lone, check=False)
        assert result.returncode == 1 and "a file of a profile" in result.stderr
    assert shell.report(lone) == shell.report("link")


def test_no_web_page_goes_to_a_terminal(shell, five_ranks):
    master, terminal = os.openpty()
    name = os.ttyname(terminal)
    command = ("jobprof", "report", "--format=html", five_ranks)
    try:
        redirected = shell.run("sh", "-c", '"$@" >"$0"', name, *command, check=False)
        named = shell.run(*command, "-o", name, check=False)
    finally:
        os.close(master)
        os.close(terminal)
    assert (redirected.returncode, named.returncode) == (2, 1)
    assert "-o report.html" in redirected.stderr and "-o report.html" in named.stderr


def test_json_of_many_ranks_is_whole_and_laid_out_as_one_document(shell):
    for step, ranks in enumerate((300, 2, 400)):
        generate(shell, "out", ranks, step=step, rows=10, files="node")
    text = shell.run("jobprof", "report", "--format=json", "out").stdout
    report = json.loads(text, parse_float=lambda digits: f"<{digits}>")
    assert [len(step["per_rank"]) for step in report["steps"]] == [300, 2, 400]
    assert json.dumps(report, indent=2).replace('"<', "").replace('>"', "") + "\n" == text


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("reprot", 'did you mean "report"?'),
        ("--frobnicate", "--frobnicate"),
        ("report", "name one profile"),
        ("report a b", "name one profile"),
        ("report --format xml a", '"xml"'),
        ("report a --format", "--format needs a value"),
        ("report --frobnicate a", "unknown option --frobnicate"),
        ("report --top 0 a", '--top: "0"'),
        ("report --top many a", '--top: "many"'),
        ("report --ranks 3-1 a", "runs backwards"),
        ("report --rank x a", "--ranks: "),
        ("report --ranks= a", "at least one rank"),
        ("report --region= a", "--region needs"),
        ("report --step= a", "--step needs"),
        ("report --output= a", "-o needs"),
        ("report --format text --table regions a", "--table goes with --format csv or json"),
        ("report --list-tables a", "--list-tables takes no profile"),
        ("report --table nonsense a", "table"),
        ("report -x a", "unknown option -x"),
        ("report --help=x", "--help"),
        ("merge", "name one"),
        ("run", "name the command"),
        ("run --profile", "--profile needs a value"),
        ("run -o", "-o needs a value"),
        ("recover now", "no argument"),
        ("hook", "for the Slurm plugin"),
    ],
)
def test_a_wrong_call_exits_with_2(shell, call, complaint):
    result = shell.run("jobprof", *call.split(), check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert complaint in result.stderr.split("; see")[0]


def test_help(shell):
    overview = shell.run("jobprof", "--help").stdout
    bare = shell.run("jobprof", check=False)
    assert (bare.returncode, bare.stderr) == (2, overview)
    assert shell.run("jobprof", "--version").stdout.startswith("jobprof ")
    for command in ("run", "report", "merge", "recover"):
        assert f"\n  {command} " in overview
        text = shell.run("jobprof", command, "--help").stdout
        assert text.startswith(f"usage: jobprof {command}")
        assert_fit_for_a_terminal(text)
