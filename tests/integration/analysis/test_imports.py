"""Time in loading modules and libraries, against what they measure themselves, and its finding."""

import shutil
import sys

import pytest
from mpis import OPEN_MPI
from pythons import python_of

COMPUTES = """
import time
began, until = time.monotonic(), time.thread_time() + {seconds}
while time.thread_time() < until:
    sum(range(10000))
print(time.monotonic() - began)
"""

UNDISTURBED = """
import importlib, sys, traceback, warnings
for name in "missing", "broken", "warns", 5:
    try:
        importlib.import_module(name) if name == 5 else __import__(name)
    except Exception:
        traceback.print_exc(file=sys.stdout)
try:
    import chain0
except RecursionError:
    print("nested", sys.deepest)
"""

PYTHONS = ["system", *(pytest.param(v, marks=pytest.mark.full) for v in ("3.12", "3.14"))]


def write(shell, **modules):
    for name, text in modules.items():
        (shell.folder / f"{name}.py").write_text(text)


def profile(shell, *command, **options):
    """Returns the times that the program printed, and its step."""
    output = shell.run("jobprof", "run", "-o", "out", "--", *command, **options).stdout
    return [float(word) for word in output.split()], shell.step("out")


def time_of(step, **wanted):
    return sum(row["time_s"] for row in step["imports"] if wanted.items() <= row.items())


def near(seconds):
    """A load also has to find, read and run the rest of its file."""
    return pytest.approx(seconds + 0.04, abs=0.045)


def only_finding(step):
    """But for one on other work on this machine."""
    (finding,) = (finding for finding in step["findings"] if finding["rule"] != "cpu_wait")
    assert finding["rule"] == "slow_imports"
    return finding


@pytest.mark.alone
@pytest.mark.parametrize("version", PYTHONS)
def test_each_package_has_its_own_time_and_the_work_has_none(shell, version):
    work = COMPUTES.format(seconds=0.2)
    write(shell, inner=COMPUTES.format(seconds=0.1), outer=f"import inner\n{work}")
    write(shell, app=f"import time\nimport outer\n{work}\nimport colorsys\n")
    (inner_s, outer_s, _), step = profile(shell, python_of(version), "-S", "app.py")
    place = {"kind": "import", "name": "outer", "file": "app.py", "line": 2}
    assert time_of(step, **place, package="inner") == near(inner_s)
    assert time_of(step, **place, package="outer") == near(outer_s)
    assert time_of(step) - time_of(step, **place) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize("version", PYTHONS)
def test_the_program_sees_no_difference(shell, version):
    write(shell, app=UNDISTURBED, broken="1 / 0")
    write(shell, warns="import warnings\nwarnings.warn('old', stacklevel=2)")
    for i in range(400):
        write(shell, **{f"chain{i}": f"import sys\nsys.deepest = {i}\nimport chain{i + 1}"})
    command = (python_of(version), "-B", "app.py")
    bare = shell.run(*command)
    profiled = shell.run("jobprof", "run", "-o", "out", "--", *command)
    assert "nested" in bare.stdout and profiled.stdout == bare.stdout
    assert "app.py:5: UserWarning" in bare.stderr and profiled.stderr.startswith(bare.stderr)


@pytest.mark.slow
@pytest.mark.alone
def test_work_at_the_top_of_a_module_is_named_with_its_line(shell):
    write(shell, tables=COMPUTES.format(seconds=1.1), app="\n\nimport tables\n")
    (took_s,), step = profile(shell, sys.executable, "-S", "-B", "app.py")
    finding = only_finding(step)
    assert time_of(step) == pytest.approx(took_s, rel=0.15)
    assert finding["stake_s"] == pytest.approx(1.1, abs=0.15 * took_s)  # less its wait for a CPU
    assert "import tables at app.py:3" in finding["evidence"]
    assert "top level" in finding["next_step"]


@pytest.mark.slow
@pytest.mark.alone
def test_compiling_at_every_start_is_told_until_it_is_cured(shell):
    source = "".join(f"def f{i}(a, b):\n    return [a + {i}, {{b: a * b}}]\n" for i in range(2000))
    write(shell, **{f"part{i}": source for i in range(60)})
    script = "import time\nfor i in range(60):\n    __import__(f'part{i}')\n"
    write(shell, app=f"{script}    if time.thread_time() > 1.1:\n        break\n")
    _, step = profile(shell, sys.executable, "-S", "-B", "app.py")
    assert "compileall" in only_finding(step)["next_step"]
    assert any(row["uncached"] for row in step["imports"])
    shell.run(sys.executable, "-m", "compileall", "part0.py")
    shutil.rmtree(shell.folder / "out")
    write(shell, app="import part1, part2, part3, part0\n")
    _, step = profile(shell, sys.executable, "-S", "-B", "app.py")
    assert {row["name"] for row in step["imports"] if row["uncached"]} >= {"part2", "part3"}
    assert not any(row["uncached"] for row in step["imports"] if row["name"] == "part0")


@pytest.mark.slow
@pytest.mark.alone
def test_processes_that_import_side_by_side_hold_the_rank_up_once(shell):
    write(shell, slow="import time\ntime.sleep(0.4)")
    python = f"{sys.executable} -S -c 'import slow'"
    _, step = profile(
        shell, "sh", "-c", f"{python}; {python} & {python} & {python} & wait; sleep 1"
    )
    assert 0.7 < time_of(step) < 1.15


@pytest.mark.slow
@pytest.mark.alone
def test_mpi_init_is_no_part_of_the_import_that_calls_it(shell):
    write(shell, app="import time\nt = time.monotonic()\nfrom mpi4py import MPI\nimport slow\n")
    write(
        shell, slow="import time, __main__\nprint(time.monotonic() - __main__.t)\ntime.sleep(0.1)"
    )
    took_s = float(OPEN_MPI.profile(shell, 1, sys.executable, "app.py").stdout)
    step = shell.step("out")
    (init,) = (call for call in step["mpi"] if call["name"].startswith("MPI_Init"))
    assert time_of(step, line=3) <= took_s - init["time_s"]["mean"] + 0.002
    assert time_of(step, line=4) == near(0.1)


def library(programs, name, seconds):
    flags = ("-shared", "-fPIC", f"-DSECONDS={seconds}")
    return programs.build("imports/library.c", *flags, name=name)


@pytest.mark.alone
def test_constructors_and_dlopen(shell, programs):
    linked, plugin = library(programs, "liblinked.so", 0.1), library(programs, "plugin.so", 0.15)
    host = programs.build("imports/host.c", "-Wl,--no-as-needed", linked, "-ldl")
    (linked_s, plugin_s), step = profile(shell, host, plugin)
    assert time_of(step, kind="constructors", name="liblinked.so") == near(linked_s)
    assert time_of(step, kind="dlopen", name="plugin.so") == near(plugin_s)


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_dlopen_searches_where_its_caller_says(shell, programs, tags):
    folder = library(programs, "quick.so", 0).parent
    host = programs.build("imports/host.c", f"-Wl,{tags},-rpath,{folder}", "-ldl")
    command = (host, "quick.so", f"$ORIGIN/../{folder.name}/quick.so", "absent.so")
    output = shell.run("jobprof", "run", "-o", "out", "--", *command).stdout
    assert output.splitlines()[1:] == shell.run(*command).stdout.splitlines()[1:]
    assert output.count("failed") == 1
