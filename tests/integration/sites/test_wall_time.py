"""File and blocking calls get their wall time, their paths and the user's own line."""

import sys

import pytest
from call_paths import OPTIMISED, functions, line_of, seconds_by_path


@pytest.fixture(scope="module")
def stalls(programs):
    return programs.build("sites/stalls.cpp", *OPTIMISED, compiler="c++")


def run(shell, spec, *command):
    """The step, and the seconds that the program measured itself."""
    out = shell.run("jobprof", "run", "--profile", spec, "-o", "p", "--", *command).stdout
    return shell.step("p"), {name: float(s) for name, s in map(str.split, out.splitlines())}


def place(site):
    return site["function"], site["file"].rsplit("/", 1)[-1], site["line"]


def in_stalls(function, comment):
    return function, "stalls.cpp", line_of("../sites/stalls.cpp", comment)


@pytest.mark.slow
@pytest.mark.alone
def test_a_sampled_function_has_its_wall_time_in_calls_and_has_it_once(shell, stalls):
    step, own = run(shell, "sample", stalls, "compute", "write_checkpoint", "read_again", "nap")

    found = functions(step)
    for name in ("write_checkpoint", "read_again", "nap"):
        assert found[name]["total_s"]["sum"] == pytest.approx(own[name], rel=0.15), name
    assert found["compute"]["total_s"]["sum"] == pytest.approx(0.3, abs=0.05)
    sampling = step["sampling"]
    assert sampling["cpu_s"] == pytest.approx(sampling["samples"] / 200)
    assert sampling["cpu_s"] < sampling["time_s"] - 0.35
    shell.run("jobprof", "export", "--format", "folded", "-o", "folded", "p")
    lines = [line.rsplit(" ", 1) for line in (shell.folder / "folded").read_text().splitlines()]
    assert sum(int(n) for path, n in lines if ";nap;" in path) / 200 == pytest.approx(
        own["nap"], abs=0.03
    )


@pytest.mark.slow
@pytest.mark.alone
def test_threads_that_wait_for_a_working_one_add_no_time(shell, stalls):
    step, _ = run(shell, "sample", stalls, "delegate")

    assert sum(site["time_s"]["sum"] for site in step["call_sites"]) < 0.1
    assert seconds_by_path(step).get("main", 0) < 0.1
    assert functions(step)["compute"]["total_s"]["sum"] == pytest.approx(0.3, abs=0.05)


def test_a_default_profile_has_the_line_and_the_path_of_a_sleep(shell, stalls):
    step, own = run(shell, "default", stalls, "nap")

    site = step["call_sites"][0]
    assert place(site) == in_stalls("nap", "the nap")
    assert (site["kind"], site["calls"], site["wait_s"]) == ("blocking", None, None)
    assert 0.39 < site["time_s"]["sum"] <= own["nap"] + 0.01
    assert [row["name"] for row in step["costly_paths"][:2]] == ["main", "nap"]
    assert (step["sampling"], step["functions"]) == (None, [])
    text = shell.run("jobprof", "report", "p").stdout
    assert f"nap  stalls.cpp:{site['line']}" in text.partition("Call sites")[2]
    assert "> nap" in text.partition("Paths to costly calls")[2]
    assert "-g" not in text
    shell.run("jobprof", "export", "--format", "folded", "-o", "folded", "p")
    lines = [line.rsplit(" ", 1) for line in (shell.folder / "folded").read_text().splitlines()]
    (milliseconds,) = (int(n) for path, n in lines if path.startswith("main;nap;"))
    assert milliseconds == round(site["time_s"]["sum"] * 1000)


@pytest.mark.slow
def test_file_calls_are_put_down_to_the_users_line_past_the_streams(shell, stalls):
    step, own = run(shell, "default", stalls, "write_checkpoint", "write_log")

    writes = [site for site in step["call_sites"] if "write" in site["call"]]
    assert {place(site) for site in writes[:2]} == {
        in_stalls("write_checkpoint", "the checkpoint"),
        in_stalls("write_log", "the log"),
    }
    (checkpoint,) = (site for site in writes if site["function"] == "write_checkpoint")
    assert checkpoint["time_s"]["sum"] == pytest.approx(own["write_checkpoint"], rel=0.2)


@pytest.mark.slow
def test_python_gets_the_scripts_line_past_its_standard_library(shell):
    script = "import sched\ndef idle(plan):\n    plan.enter(0.4, 1, int)\n    plan.run()\n"
    script += "idle(sched.scheduler())\n"
    (shell.folder / "idle.py").write_text(script)

    step, _ = run(shell, "default", sys.executable, "idle.py")

    waits = [site for site in step["call_sites"] if site["kind"] == "blocking"]
    assert place(waits[0]) == ("idle", "idle.py", 4)


@pytest.mark.slow
@pytest.mark.alone
def test_a_shell_that_reads_a_working_child_takes_no_time_from_a_real_wait(shell, stalls):
    (shell.folder / "idle.py").write_text("import select\nselect.select([], [], [], 0.5)\n")

    step, _ = run(
        shell, "default", "bash", "-c", f"x=$({stalls} compute); exec {sys.executable} idle.py"
    )

    (wait,) = (site for site in step["call_sites"] if site["call"] == "select")
    assert wait["time_s"]["sum"] == pytest.approx(0.5, abs=0.06)
