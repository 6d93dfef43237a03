"""The Python package: annotations, `load`, and installing it."""

import json
import shutil
import sys
import textwrap

import h5py
import pytest
from harness import ROOT, WITH_JOBPROF, by_path, calls_by_path, profile_unharmed
from made_profiles import write_table
from mpis import OPEN_MPI, from_conda
from pythons import needs_python

pytestmark = needs_python


def write(shell, script):
    imports = "import asyncio, inspect, os, sys, threading, time\nimport jobprof\n"
    (shell.folder / "script.py").write_text(imports + textwrap.dedent(script))
    return "script.py"


def profile(shell, script, python=sys.executable, **options):
    """The script must succeed, alike with and without a profile, and cause no warning."""
    command = (python, "-W", "error", write(shell, script))
    step = profile_unharmed(shell, *command, **options)
    assert step["per_rank"][0]["exit_code"] == 0, shell.run(*command, check=False).stderr
    assert step["warnings"] == []
    return step


def seconds(step, path):
    return by_path(step["regions"])[path]["time_s"]["sum"]


FORMS = """
    @jobprof.region
    def bare(x, *, y=1):
        "Its words."
        return x + y

    class Solver:
        @jobprof.region()
        def step(self):
            return bare(1, y=2)

        @jobprof.region("named")
        @staticmethod
        def fail():
            raise KeyError("meant")

    @jobprof.region
    def countdown(n):
        with jobprof.region("one"):
            yield n

    assert (bare.__name__, bare.__doc__) == ("bare", "Its words.")
    assert str(inspect.signature(bare)) == "(x, *, y=1)"
    jobprof.metadata(mesh="fine", cells=4096)
    jobprof.set("time step", 0.25)
    with jobprof.region(name="main"):
        for i in jobprof.loop("steps", range(3), start=1):
            assert Solver().step() == 3
            try:
                with jobprof.region(f"try {i % 2}"):
                    Solver.fail()
            except KeyError:
                jobprof.begin("caught")
                jobprof.end("caught")
        assert list(countdown(5)) == [5]
        jobprof.pause()
        bare(0)
        jobprof.resume()
"""
FORMS_CALLS = {
    "main": 1,
    "main/countdown": 1,
    "main/countdown/one": 1,
    "main/steps": 1,
    "main/steps/Solver.step": 3,
    "main/steps/Solver.step/bare": 3,
    "main/steps/try 0": 2,
    "main/steps/try 0/named": 2,
    "main/steps/try 1": 1,
    "main/steps/try 1/named": 1,
    "main/steps/caught": 3,
}


def test_every_form(shell):
    step = profile(shell, FORMS)
    assert calls_by_path(step) == FORMS_CALLS
    assert step["metadata"] == {"mesh": "fine", "cells": "4096", "time step": "0.25"}
    assert [part["first_index"] for part in step["loops"][0]["series"]] == [1, 2, 3]


def test_it_is_inert_with_no_profile(shell):
    script = (
        FORMS
        + """
    assert not jobprof.is_recording() and "preload.so" not in open("/proc/self/maps").read()
    assert "pandas" not in sys.modules
"""
    )
    result = shell.run(sys.executable, write(shell, script))
    assert result.stdout + result.stderr == "" and len(list(shell.folder.iterdir())) == 1


@pytest.mark.parametrize(
    "call",
    ["region(3)", "region(int)", "region('a', 'b')", "region(nam='a')", "region('a')(3)"]
    + ["begin(b'a')", "end(None)", "set(1, 2)", "loop('a', 3)", "loop(3, [])", "Region()"],
)
def test_a_wrong_call_is_a_type_error(shell, call):
    result = shell.run(sys.executable, "-c", f"import jobprof; jobprof.{call}", check=False)
    assert result.returncode == 1 and result.stderr.splitlines()[-1].startswith("TypeError")


def test_any_text_is_a_name(shell):
    script = r"""
    import pickle
    for name in ("größe", "\udcff", "x" * 5000, *map(str, range(3000))):
        with pickle.loads(pickle.dumps(jobprof.region(name))):
            jobprof.begin(name)
            jobprof.end(name)
    """
    calls = calls_by_path(profile(shell, script))
    assert len(calls) == 2 * 3003 and set(calls.values()) == {1}
    assert {"größe", "\\udcff", "x" * 1023, "2999/2999"} <= calls.keys()


def test_a_loop_ends_however_it_is_left(shell):
    script = """
    def returns():
        for i in jobprof.loop("returned", iter(int, 1)):
            return

    with jobprof.region("main"):
        for i in jobprof.loop("broken", range(9)):
            if i == 2:
                break
        returns()
        try:
            for i in jobprof.loop("raised", range(9)):
                1 / (1 - i)
        except ZeroDivisionError:
            pass
        with jobprof.loop("kept", "abc") as letters:
            assert next(letters) == "a"
        assert list(letters) == list(jobprof.loop("empty", [])) == []
        jobprof.loop("unused", "abc")
    """
    step = profile(shell, script)
    iterations = {"broken": 3, "returned": 1, "raised": 2, "kept": 1}
    assert {row["path"][1]: row["iterations"] for row in step["loops"]} == iterations
    assert calls_by_path(step) == {"main": 1} | {f"main/{n}": 1 for n in (*iterations, "empty")}


def test_loops_side_by_side(shell):
    step = profile(shell, "list(zip(jobprof.loop('x', 'abcde'), jobprof.loop('y', 'abcde')))")
    assert [loop["iterations"] for loop in step["loops"]] == [5, 5]


def test_a_generator_has_only_its_own_time(shell):
    script = """
    @jobprof.region
    def produce():
        with jobprof.region("inside"):
            for i in jobprof.loop("items", range(3)):
                time.sleep(0.01)
                try:
                    sent = yield i
                except KeyError:
                    sent = yield "caught"
        return sent

    assert inspect.isgeneratorfunction(produce)
    items = produce()
    assert next(items) == 0
    with jobprof.region("consume"):
        time.sleep(0.5)
    assert (items.throw(KeyError), next(items), next(items)) == ("caught", 1, 2)
    try:
        items.send("last")
    except StopIteration as stop:
        print(stop.value)
    dropped = produce()
    next(dropped)
    del dropped
    """
    step = profile(shell, script)
    paths = ("produce", "produce/inside", "produce/inside/items")
    assert calls_by_path(step) == {"consume": 1} | dict.fromkeys(paths, 2)
    (loop,) = step["loops"]
    assert loop["iterations"] == 4 and 0.04 <= loop["sum_s"] <= seconds(step, "produce") < 0.5


def test_coroutines_do_not_nest_in_each_other(shell):
    script = """
    @jobprof.region
    async def fetch(delay):
        with jobprof.region("request"):
            await asyncio.sleep(delay)
        return delay

    @jobprof.region
    async def stream():
        try:
            while True:
                yield await fetch(0)
        finally:
            await asyncio.sleep(0)
            with jobprof.region("closed"):
                print("closed")

    async def main():
        assert await asyncio.gather(*(fetch(0.01) for _ in range(300))) == [0.01] * 300
        late = asyncio.create_task(fetch(60))
        async for _ in stream():
            break
        await asyncio.sleep(0.01)
        late.cancel()
        global unfinished
        unfinished = stream()
        await anext(unfinished)

    assert inspect.iscoroutinefunction(fetch) and inspect.isasyncgenfunction(stream)
    asyncio.run(main())
    """
    inside = ("stream", "stream/fetch", "stream/fetch/request", "stream/closed")
    expected = {"fetch": 301, "fetch/request": 301} | dict.fromkeys(inside, 2)
    assert calls_by_path(profile(shell, script)) == expected


def test_blocks_in_plain_coroutines_count_right(shell):
    script = """
    async def task(name, turns):
        with jobprof.region(name):
            for _ in range(turns):
                await asyncio.sleep(0)

    async def main():
        await asyncio.gather(task("a", 1), task("b", 3))

    asyncio.run(main())
    """
    assert calls_by_path(profile(shell, script)) == {"a": 1, "a/b": 1, "b": 0}


@pytest.mark.parametrize("start", [(), ("env", "LD_PRELOAD=")], ids=["preloaded", "loaded late"])
def test_one_tree_with_c_mpi_and_threads(shell, programs, start):
    library = programs.build("python/kernel.c", "-shared", "-fPIC", *WITH_JOBPROF)
    script = f"""
    import ctypes
    from mpi4py import MPI

    with jobprof.region("main"):
        worker = threading.Thread(target=ctypes.CDLL("{library}").kernel)
        worker.start()
        worker.join()
        MPI.COMM_WORLD.Barrier()
    """
    OPEN_MPI.profile(shell, 2, *start, sys.executable, write(shell, script))
    step = shell.step("out")
    assert calls_by_path(step) == {"main": 2, "main/kernel": 2}
    assert by_path(step["regions"])["main"]["mpi_s"]["min"] > 0 and step["complete"]


def test_under_srun(slurm):
    slurm.run("srun", "-n2", "--profile", "--jobprof-dir=p", sys.executable, write(slurm, FORMS))
    assert calls_by_path(slurm.step("p")) == {path: 2 * n for path, n in FORMS_CALLS.items()}


def test_forked_workers(shell):
    script = """
    import multiprocessing

    @jobprof.region
    def square(x):
        return x * x

    with jobprof.region("pool"):
        pool = multiprocessing.get_context("fork").Pool(2)
        print(pool.map(square, range(6)))
        pool.close()
        pool.join()
    """
    assert calls_by_path(profile(shell, script)) == {"pool": 1, "square": 6}


# Reading profiles


def test_load(shell, five_ranks):
    script = f"""
    import json, pathlib
    profile = jobprof.load(pathlib.Path("{five_ranks}"))
    os.chdir("/")
    assert all(frame.columns[0] == "step" for frame in profile.values())
    assert profile["mpi"] is profile.mpi and "loops" in profile and "nothing" not in profile
    assert list(jobprof.load("{five_ranks}/profile.h5", ranks="1,3").ranks["rank"]) == [1, 3]
    print(json.dumps(dict(zip(profile.regions.path, profile.regions.calls))))
    """
    output = shell.run(sys.executable, "-W", "error", write(shell, script)).stdout
    assert json.loads(output) == calls_by_path(shell.step(five_ranks))


def test_load_gives_exactly_the_names(shell):
    names = ["NA", "007", "=1+1", "'quoted", "'@x", "null", "a,b", " x", "", "a;=b", r"a\x3b=b"]
    names += ["two\nlines", "]}", "größe\u202e"]
    profile(shell, f"for name in {names}:\n jobprof.begin(name)\n jobprof.end(name)")
    script = "import jobprof; print(sorted(jobprof.load('p').regions['name']))"
    assert shell.run(sys.executable, "-c", script).stdout == f"{sorted(names)}\n"


@pytest.mark.slow
def test_load_takes_types_from_the_command(shell):
    shell.run("tar", "-xJf", ROOT / "tests/data/format-5.tar.xz", "profile/profile.h5")
    with h5py.File(shell.folder / "profile/profile.h5", "r+") as file:
        symbols = file["step-0/symbols"][()]
        symbols["name"][symbols["kind"] == b"module"] = b"007"
        symbols["name"][symbols["kind"] == b"file"] = b"@gen.c"
        file["step-0/symbols"][...] = symbols
        peers = [{"rank": 0, "peer": peer, "messages": 1, "bytes": 8} for peer in (-3, 1)]
        write_table(file["step-0"], "peers", peers)
    script = """
    import io, json, math, subprocess
    profile = jobprof.load("profile/profile.h5")
    assert set(profile.source_lines.module) == {"007"}, profile.source_lines.module
    assert set(profile.source_lines.file) == {"@gen.c"}
    columns = [{"name": "id", "type": "integer"}]
    output = f'{json.dumps({"columns": columns})[:-1]},"rows":[\\n[{2**62 + 1}],\\n[null]\\n]}}\\n'
    ids = jobprof._load._parse_table(io.BytesIO(output.encode()))["id"]
    assert int(ids[0]) == 2**62 + 1 and list(ids.isna()) == [False, True]
    assert json.dumps(list(profile.peers.peer)) == '["outside", 1]'
    assert profile.ranks.pid.dtype == "int64" and math.isnan(profile.steps.selected_ranks[0])
    kinds = {"text": ("object", "str"), "boolean": ("bool",), "integer": ("int64",)}
    tables = json.loads(subprocess.check_output(["jobprof", "report", "--list-tables"]))
    assert list(profile) == [table["name"] for table in tables]
    for table in tables:  # those with no rows too
        frame = profile[table["name"]]
        assert list(frame.columns) == [column["name"] for column in table["columns"]]
        for dtype, column in zip(frame.dtypes, table["columns"]):
            cells = frame[column["name"]]
            if column["type"] == "integer" and cells.hasnans:
                assert dtype == ("Int64" if (cells > 2**53).any() else "float64"), column
            elif "null_is" not in column:
                assert str(dtype) in kinds.get(column["type"], ("float64",)), column
    jobprof._load._CHUNK_BYTES = 1
    assert jobprof.load("profile/profile.h5").rank_calls.equals(profile.rank_calls)
    """
    shell.run(sys.executable, "-W", "error", write(shell, script))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("jobprof.load('absent')", "OSError: absent"),
        ("jobprof.load('.', ranks='x')", "ValueError: --ranks"),
        (
            "sys.modules['pandas'] = None; jobprof.load('.')",
            "ImportError: jobprof.load needs pandas",
        ),
    ],
)
def test_load_names_the_cause(shell, call, error):
    result = shell.run(sys.executable, write(shell, call), check=False)
    assert result.stderr.splitlines()[-1].startswith(error)


# Installing


@pytest.mark.full
@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_one_build_serves_other_pythons(shell, version):
    python = from_conda(f"python-{version}", f"python={version}") / "bin/python"
    assert calls_by_path(profile(shell, FORMS, python)) == FORMS_CALLS


@pytest.mark.full
def test_pip_install(shell):
    shutil.copytree(ROOT / "libprof", shell.folder / "source/libprof")
    for name in ("setup.py", "pyproject.toml", "MANIFEST.in", "CMakeLists.txt"):
        shutil.copy(ROOT / name, shell.folder / "source")
    del shell.environment["PYTHONPATH"]
    shell.run(sys.executable, "-m", "venv", "v")
    shell.run("v/bin/pip", "install", "build")
    # It makes the wheel from the sdist.
    shell.run("v/bin/python", "-m", "build", "--outdir", ".", "source", timeout=600)
    shutil.rmtree(shell.folder / "source")
    assert len(list(shell.folder.glob("jobprof-*.tar.gz"))) == 1
    (wheel,) = shell.folder.glob("jobprof-*-cp310-abi3-*.whl")
    shell.run("v/bin/pip", "install", wheel)
    assert calls_by_path(profile(shell, FORMS, "v/bin/python")) == FORMS_CALLS
    assert len(list(shell.folder.glob("v/lib/*/site-packages/*/py.typed"))) >= 2

    script = "import pycaliper; pycaliper.annotate_function('marked')(print)()"
    config = {"CALI_CONFIG": "runtime-report"}
    assert "  marked " in shell.run("v/bin/python", "-c", script, env=config).stderr
    alone = shell.run("v/bin/python", "-c", script, env=config | {"PATH": "/nonexistent"})
    assert "need the jobprof command" in alone.stderr
