"""Python's frames, and kernels that are compiled just in time."""

import os

import pytest
from call_paths import (
    about,
    build_native,
    functions,
    line_of,
    rows_by_path,
    sample,
    seconds_by_path,
)
from harness import APPS, ROOT
from mpis import from_conda
from pythons import python_of

NEWER = [pytest.param(version, marks=pytest.mark.full) for version in ("3.12", "3.13", "3.14")]


@pytest.mark.alone
@pytest.mark.parametrize("version", ["system", *NEWER])
def test_frames_take_the_interpreters_place(shell, programs, version):
    script = APPS / "sampling/frames.py"
    step = sample(shell, python_of(version), script, build_native(programs))
    seconds, rows = seconds_by_path(step), rows_by_path(step)
    for path in ("Model.__init__;burn", "Model.größe;burn", "values;burn"):
        assert seconds[f"<module>;main;{path}"] == about(0.1)
    assert seconds["Thread._bootstrap;Thread._bootstrap_inner;Thread.run;burn"] == about(0.1)
    (callback,) = (path for path in seconds if path.endswith(";compare;burn"))
    assert callback.startswith("<module>;main;through_c;")
    assert ("qsort" in callback, "ffi" in callback, seconds[callback]) == (True, False, about(0.1))
    assert seconds["<module>;main;without_lock;native"] == about(0.2)

    for path, comment in {
        "Model.größe": "calls the method",
        "Model.größe;burn": "in the method",
        "without_lock;native": "calls native",
    }.items():
        (row,) = rows[f"<module>;main;{path}"]
        assert (row["file"], row["line"]) == (str(script), line_of("frames.py", comment))
    burn = functions(step)["burn"]
    assert (burn["kind"], burn["line"]) == ("python", line_of("frames.py", "in burn"))
    assert not [name for name in functions(step) if "PyEval" in name]
    assert step["warnings"] == []
    assert step["sampling"]["partial_samples"] <= 3  # a library's `_init` has no unwind table


@pytest.mark.parametrize("version", ["system", *NEWER])
def test_the_layouts_are_those_of_pythons_headers(shell, programs, version):
    ask = "import sysconfig as s; print(s.get_python_version(), s.get_path('include'))"
    release, headers = shell.run(python_of(version), "-c", ask).stdout.split()
    checker = programs.build("sampling/python_layout.c", f"-I{headers}", f"-I{ROOT}/libprof")
    assert shell.run(checker).stdout == f"{release}\n"


@pytest.mark.full
def test_an_unknown_python_gives_native_frames_and_a_note(shell, programs):
    step = sample(shell, python_of("3.10"), APPS / "sampling/frames.py", build_native(programs))
    assert functions(step)["_PyEval_EvalFrameDefault"]["total_s"]["sum"] > 0.6
    assert not [function for function in step["functions"] if function["kind"] == "python"]
    (warning,) = step["warnings"]
    assert "the sampler knows CPython 3.11 to 3.14" in warning


def test_mpi4py_is_left_out_of_a_calls_path(shell):
    script = """if True:
        import time
        from mpi4py import MPI
        def agree():
            MPI.COMM_WORLD.Barrier()
        time.sleep(0.5 * MPI.COMM_WORLD.rank)
        agree()"""
    step = sample(shell, "mpirun.openmpi", "-n", 2, python_of("system"), "-c", script)
    assert rows_by_path(step)["<module>;agree;MPI_Barrier"][0]["line"] == 5


@pytest.mark.slow(but=1)
@pytest.mark.alone
@pytest.mark.parametrize(
    ("compiler", "spec"),
    [
        (["gcc"], "sample"),
        (["gcc", "-Wl,--build-id=none"], "sample,-regions"),
        (["clang"], "sample"),
    ],
)
def test_kernels_that_are_deleted_and_unloaded(shell, compiler, spec):
    step = sample(shell, python_of("system"), APPS / "sampling/compiled.py", *compiler, spec=spec)
    seconds = seconds_by_path(step)
    for name in ("first", "second"):
        assert seconds[f"<module>;run;{name};{name} [OpenMP]"] == about(0.4)
        assert functions(step)[f"{name} [OpenMP]"]["line"] == line_of("kernel.c", "in the kernel")
    assert rows_by_path(step)["<module>;run;first"][0]["line"] == line_of(
        "compiled.py", "calls the kernel"
    )
    assert step["sampling"]["compile_s"]["sum"] == seconds["(compiling)"] > 0
    assert step["warnings"] == []


def check_kernel(step, caller, kernel, threads):
    """The kernel's samples are all below its caller, and are those of all its threads."""
    seconds = seconds_by_path(step)
    (path,) = (path for path in seconds if path.endswith(f";{kernel}"))
    assert path.startswith(f"<module>;{caller};")
    assert functions(step)[kernel]["total_s"]["sum"] == pytest.approx(seconds[path])
    assert seconds[path] > 0.1
    assert step["sampling"]["compile_s"]["sum"] > 0.05
    if threads > 1:
        assert seconds[f"{path};{kernel} [OpenMP]"] == pytest.approx(
            functions(step)[f"{kernel} [OpenMP]"]["total_s"]["sum"]
        )
        assert step["openmp"]["threads"] == threads


@pytest.mark.full
def test_devito(shell, jit_python):
    env = {"DEVITO_LANGUAGE": "openmp", "OMP_NUM_THREADS": "2", "TMPDIR": str(shell.folder)}
    step = sample(shell, jit_python, APPS / "sampling/acoustic.py", env=env)
    check_kernel(step, "propagate;Operator.apply", "Acoustic", 2)


@pytest.mark.full
@pytest.mark.parametrize("target", ["none", "sequential", "openmp"])
def test_docc(shell, jit_python, target):
    clang = from_conda("clang21", "clang=21", "clangxx=21", "llvm-openmp=21", "libblas")
    path = f"{shell.environment['PATH']}{os.pathsep}{clang}/bin"
    env = {"PATH": path, "OMP_NUM_THREADS": "2", "DOCC_TMP": str(shell.folder)}
    step = sample(shell, jit_python, APPS / "sampling/native_docc.py", target, env=env)
    check_kernel(step, "iterate", "relax_sdfg", 2 if target == "openmp" else 1)
