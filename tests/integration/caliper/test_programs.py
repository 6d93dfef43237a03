"""Programs that were written for Caliper: built on our headers, on pycaliper, or on Caliper."""

import os
import re
import sys
import textwrap
from pathlib import Path

import pytest
from calipers import GLOBALS, MARKS, STRICT, regions
from harness import APPS, PREFIX, WITH_CALIPER, calls_by_path, profile_unharmed
from pythons import needs_python

MARKS_CXX = {
    "main": 1,
    "main/steps": 1,
    "main/steps/fail": 4,
    "main/steps/fail/part 0": 2,
    "main/steps/fail/part 1": 2,
    "main/output": 1,
}


def assert_has_marks(step):
    assert (calls_by_path(step), step["metadata"], step["warnings"]) == (MARKS, GLOBALS, [])
    assert [part["first_index"] for part in step["loops"][0]["series"]] == list(range(0, 60, 10))


def test_c(shell, programs):
    program = programs.build("caliper/marks.c", "-std=c99", *STRICT, *WITH_CALIPER)
    assert shell.run(program).stdout == "in named\n"
    assert_has_marks(profile_unharmed(shell, program))


@pytest.mark.slow(but=1)
@pytest.mark.parametrize(("compiler", "standard"), [("g++", "c++11"), ("clang++", "c++20")])
def test_cxx(shell, programs, compiler, standard):
    flags = (f"-std={standard}", *STRICT, *WITH_CALIPER)
    program = programs.build("caliper/marks.cpp", *flags, compiler=compiler)
    step = profile_unharmed(shell, program)
    assert (calls_by_path(step), step["warnings"]) == (MARKS_CXX, [])
    assert (step["loops"][0]["iterations"], step["metadata"]) == (4, {"caught": "4"})
    output = shell.run(program, "size=3,runtime-report(output=stdout)").stdout
    assert output.startswith("size is 3\nruntime-report of marks\n")
    assert regions(output) == [MARKS_CXX]


@pytest.mark.slow
def test_a_cmake_project_builds_by_changing_a_path(shell, public_prefix):
    package = public_prefix / "lib/jobprof/caliper/share/cmake/caliper"
    shell.run("cmake", "-S", APPS / "caliper", "-B", "b", f"-Dcaliper_DIR={package}")
    shell.run("cmake", "--build", "b", "--parallel", 2)
    env = {"CALI_CONFIG": "runtime-report", "PATH": "/usr/bin:/bin"}
    assert regions(shell.run("b/marks", env=env).stderr) == [MARKS]
    assert regions(shell.run("b/marks_cxx", env=env).stderr) == [MARKS_CXX]


def test_the_library_exports_what_the_headers_declare(shell):
    headers = "".join(path.read_text() for path in PREFIX.glob("include/jobprof/compat/**/*.h"))
    declared = re.findall(r"\b((?:cali|jobprof_private)_\w+)\(", headers)
    declared += re.findall(r"\bcali_\w+_attr_id", headers)
    library = PREFIX / "lib/libjobprof-caliper.so"
    listing = shell.run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout
    assert set(listing.split()) == set(declared)


# A binary that is linked to Caliper itself


@pytest.fixture
def with_real_caliper():
    if not (prefix := os.environ.get("JOBPROF_TEST_CALIPER")):
        pytest.skip("no distribution packages Caliper: name its prefix in JOBPROF_TEST_CALIPER")
    folder = next(Path(prefix).glob("lib*/libcaliper.so")).parent
    return (f"-I{prefix}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lcaliper")


def test_real_calipers_regions_reach_both(shell, programs, with_real_caliper):
    program = programs.build("caliper/marks.c", *with_real_caliper)
    config = "runtime-report(output=stdout,region.count)"
    output = shell.run("jobprof", "run", "-o", "p", "--", program, config).stdout
    assert re.search(r"^Path +Time \(E\).*\n(.*\n)* +halo .* 6 *$", output, re.MULTILINE)
    assert_has_marks(shell.step("p"))


def test_real_calipers_cxx_macros(shell, programs, with_real_caliper):
    program = programs.build("caliper/marks.cpp", *with_real_caliper, compiler="g++")
    step = profile_unharmed(shell, program)
    assert (calls_by_path(step) | {"main/output": 1}, step["warnings"]) == (MARKS_CXX, [])


# pycaliper

SCRIPT = """
    import sys
    import pycaliper
    from pycaliper.annotation import Annotation
    from pycaliper.config_manager import ConfigManager
    from pycaliper.high_level import annotate_function
    from pycaliper.instrumentation import *
    from pycaliper.loop import Loop
    from pycaliper.types import *

    @annotate_function()
    def fail():
        raise KeyError

    @pycaliper.annotate_function("halo", annotation_type="comm_region")
    def exchange():
        return 3

    assert not pycaliper.is_initialized() and pycaliper.__version__.startswith("2.")
    begin_region("main")
    set_global_byname("big", 2**64 - 1)
    manager = ConfigManager(sys.argv[1])
    assert pycaliper.is_initialized() and not manager.error()
    manager.start()
    set_global_byname("dt", 0.25)
    set_byname("mesh", "fine")
    begin_phase("solve")
    loop = Loop("steps")
    for i in range(4):
        loop.start_iteration(i)
        try:
            fail()
        except KeyError:
            assert exchange() == 3
        loop.end_iteration()
    loop.end()
    end_phase("solve")

    stage = Attribute("stage", CALI_TYPE_INT, opt=CALI_ATTR_NESTED | CALI_ATTR_LEVEL_2)
    found = Attribute.find_attribute("stage")
    assert (found.name, found.type) == ("stage", AttrType.CALI_TYPE_INT)
    assert found.properties & CALI_ATTR_NESTED and CALI_ATTR_SCOPE_TASK == 24
    stage.begin(1)
    found.set(2)
    stage.end()
    note = Annotation("note", CALI_ATTR_NESTED).begin("first").set(CALI_TYPE_STRING, b"second")
    begin_byname("flag")
    begin_byname("region", "named")
    end_byname("region")
    end_byname("flag")
    note.end()
    print("before the report")
    manager.flush()
    end_region("main")
"""
SCRIPT_CALLS = {
    "main": 1,
    "main/solve": 1,
    "main/solve/steps": 1,
    "main/solve/steps/fail": 4,
    "main/solve/steps/halo": 4,
    **{f"main/{path}": 1 for path in ("1", "2", "first", "second", "second/named")},
}


def command(shell, config):
    (shell.folder / "script.py").write_text(textwrap.dedent(SCRIPT))
    return (sys.executable, "script.py", config)


@needs_python
def test_a_script_as_plain_python(shell):
    result = shell.run(*command(shell, "runtime-report(output=stdout,print.metadata)"))
    assert result.stdout.startswith("before the report\nruntime-report of script.py\n")
    assert (regions(result.stdout), result.stderr) == ([SCRIPT_CALLS], "")
    assert f"big = {2**64 - 1}" in result.stdout
    assert [path.name for path in shell.folder.iterdir()] == ["script.py"]


@needs_python
def test_a_script_under_srun(slurm):
    result = slurm.run("srun", "--profile", "--jobprof-dir=p", *command(slurm, "runtime-report"))
    step = slurm.step("p")
    assert regions(result.stderr) == [calls_by_path(step)] == [SCRIPT_CALLS]
    assert step["metadata"] == {"big": str(2**64 - 1), "dt": "0.25", "mesh": "fine"}
    assert (step["loops"][0]["iterations"], step["warnings"]) == (4, [])


@needs_python
@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("annotate_function(annotation_type='loop')(print)", "ValueError: Invalid annotation type"),
        ("instrumentation.Attribute('a', 0)", "RuntimeError: Failed to create"),
        ("instrumentation.Attribute.find_attribute('a')", "RuntimeError: Invalid attribute"),
        ("instrumentation.begin_region(3)", "TypeError"),
        ("instrumentation.set_byname('a', [])", "TypeError"),
        (
            "config_manager.ConfigManager().check('x')",
            "RuntimeError: Unknown config or parameter: x",
        ),
    ],
)
def test_pycalipers_errors(shell, call, error):
    result = shell.run(sys.executable, "-c", f"import pycaliper; pycaliper.{call}", check=False)
    assert result.stderr.splitlines()[-1].startswith(error)
