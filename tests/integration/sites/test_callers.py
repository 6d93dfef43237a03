"""Each MPI call is booked to the program's own line, whatever lies between that and MPI."""

import os

import pytest
from call_sites import SOURCES, build, calls_by, mpi_sites, promised
from mpis import DOWNLOADS, MPICH, OPEN_MPI, download, on
from pythons import python_of


def check(step, source, ranks=1):
    calls, functions = promised(source)
    found = calls_by(step, "file", "line")
    found = {(call, os.path.normpath(file or "?"), n): k for (call, file, n), k in found.items()}
    assert {key: n for key, n in found.items() if "/made" not in f"/{key[1]}"} == {
        key: ranks * n for key, n in calls.items()
    }
    for site in mpi_sites(step):
        if site["file"].endswith(source):
            assert functions[site["line"]] in site["function"]
    for call in step["mpi"]:
        times = [site["time_s"]["sum"] for site in mpi_sites(step) if site["call"] == call["name"]]
        assert sum(times) == pytest.approx(call["time_s"]["sum"], abs=1e-6)


@pytest.mark.slow(but=1)
@on()
@pytest.mark.parametrize("flags", [("-O2",), ("-O0", "-fno-pie", "-no-pie"), ("-fno-plt",)])
def test_c(shell, programs, mpi, flags):
    mpi.profile(shell, 2, build(programs, mpi, "callers.c", "-pthread", *flags))
    check(shell.step("out"), "callers.c", 2)


@pytest.mark.slow
def test_cpp_in_a_sampled_run(shell, programs):
    program = programs.build("sites/callers.c", "-pthread", compiler="mpicxx.openmpi")
    shell.run("jobprof", "run", "--profile=sample", "-o", "out", "--", *OPEN_MPI.launch(1, program))
    check(shell.step("out"), "callers.c")


@pytest.mark.slow(but=1)
@on(having="Fortran")
@pytest.mark.parametrize("binding", ["F08", "HEADER", "MODULE"])
def test_fortran(shell, programs, mpi, binding):
    if binding != "HEADER" and "Fortran modules" in mpi.lacks:
        pytest.skip("its modules are for a newer gfortran than the system's")
    flags = (f"-D{binding}", "-fallow-argument-mismatch", "-ffree-line-length-none")
    mpi.profile(shell, 1, build(programs, mpi, "callers.F90", *flags))
    check(shell.step("out"), "callers.F90")


def check_python(step):
    check(step, "callers.py")
    made = {key: n for key, n in calls_by(step, "file", "line").items() if key[0] == "MPI_Rsend"}
    assert made == {("MPI_Rsend", f"made{k}", line): 5 for k in (0, 1) for line in (1, 2, 3)}


def test_python(shell):
    OPEN_MPI.profile(shell, 1, python_of("system"), SOURCES / "callers.py")
    check_python(shell.step("out"))


@pytest.mark.full
@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14"])
def test_newer_pythons(shell, version):
    folder = DOWNLOADS / f"mpi4py-{version}"
    pip = (python_of(version), "-m", "pip", "install", "--only-binary=:all:", "--target", folder)
    download(folder.name, (*pip, "mpi4py"))
    settings = (f"PYTHONPATH={folder}", "MPI4PY_LIBMPI=libmpi.so.40")
    OPEN_MPI.profile(shell, 1, "env", *settings, python_of(version), SOURCES / "callers.py")
    check_python(shell.step("out"))


@pytest.mark.slow(but=1)
@on(OPEN_MPI, MPICH)
@pytest.mark.parametrize("place", ["before", "after", "linked"])
def test_past_another_tool(shell, programs, mpi, place):
    if place == "linked":
        command = [build(programs, mpi, "callers.c", "-pthread", SOURCES / "caller_tool.c")]
    else:
        tool = build(programs, mpi, "caller_tool.c", "-DDEEP", "-shared", "-fPIC", name="tool.so")
        order = f"{tool}:$LD_PRELOAD" if place == "before" else f"$LD_PRELOAD:{tool}"
        program = build(programs, mpi, "callers.c", "-pthread", "-O2")
        command = ["sh", "-c", f"LD_PRELOAD={order} exec {program}"]
    mpi.profile(shell, 1, *command)
    check(shell.step("out"), "callers.c")
