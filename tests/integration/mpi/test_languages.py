"""One program gives one profile, whatever its language and however it reaches its MPI."""

import sys

import pytest
from harness import APPS, PREFIX, WITH_JOBPROF
from mpis import (
    DOWNLOADS,
    ENVIRONMENT,
    MPICH,
    MPICH_5,
    OPEN_MPI,
    OPEN_MPI_5,
    check_ring,
    download,
    on,
    run_profiled,
    totals,
)

LINKS = {
    "plain": (),
    "no-pie": ("-fno-pie", "-no-pie"),
    "now": ("-Wl,-z,now,-z,relro",),
    "no-plt": ("-fno-plt",),
    "libjobprof": ("-Wl,--as-needed", *WITH_JOBPROF),
}


@pytest.mark.slow(but=4)
@on()
@pytest.mark.parametrize("link", LINKS)
def test_c(shell, programs, mpi, link):
    check_ring(shell, mpi.profile(shell, 2, mpi.build(programs, "ring.c", *LINKS[link])))


@pytest.mark.slow(but=2)
@on(having="Fortran")
@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran(shell, programs, mpi, binding):
    if binding != "HEADER" and "Fortran modules" in mpi.lacks:
        pytest.skip("its modules are for a newer gfortran than the system's")
    program = mpi.build(programs, "ring.F90", f"-D{binding}", "-fallow-argument-mismatch")
    check_ring(shell, mpi.profile(shell, 2, program))


def test_debians_mpi4py(shell):
    check_ring(shell, OPEN_MPI.profile(shell, 2, sys.executable, APPS / "mpi/ring.py"))


@pytest.mark.full
@on(OPEN_MPI, OPEN_MPI_5, MPICH_5)  # the wheel does not know Debian's name for MPICH's library
def test_mpi4py_wheel(shell, mpi):
    python = DOWNLOADS / "mpi4py/bin/python"
    create = (sys.executable, "-m", "venv", DOWNLOADS / "mpi4py")
    download("mpi4py", create, (python, "-m", "pip", "install", "--only-binary=:all:", "mpi4py"))
    choice = "MPI4PY_LIBMPI=libmpi.so.40"
    if mpi.package:
        choice = f"LD_LIBRARY_PATH={mpi.tool('mpicc').parents[1]}/lib"
    check_ring(shell, mpi.profile(shell, 2, "env", choice, python, APPS / "mpi/ring.py"))


@on(OPEN_MPI, MPICH)
def test_under_srun(slurm, programs, mpi):
    manager = "--mpi=pmix" if mpi is OPEN_MPI else "--mpi=pmi2"
    srun = ("srun", "-N2", "-n2", manager, "--profile", "--jobprof-dir=out")
    check_ring(slurm, slurm.run(*srun, mpi.build(programs, "ring.c"), env=ENVIRONMENT))


@on()
def test_library_loaded_late_with_local_scope(shell, programs, mpi):
    library = mpi.build(programs, "ring.c", "-shared", "-fPIC", name="ring.so")
    script = f"import ctypes; ctypes.CDLL('{library}', ctypes.RTLD_LOCAL).main(0, None)"
    check_ring(shell, mpi.profile(shell, 2, sys.executable, "-c", script))


@pytest.mark.slow(but=2)
@on(OPEN_MPI, MPICH)
@pytest.mark.parametrize("place", ["before", "after", "linked"])
def test_another_pmpi_tool_sees_the_same_calls(shell, programs, mpi, place):
    if place == "linked":
        command = [mpi.build(programs, "ring.c", APPS / "mpi/tool.c")]
    else:
        tool = mpi.build(programs, "tool.c", "-shared", "-fPIC", name="tool.so")
        order = f"{tool}:$LD_PRELOAD" if place == "before" else f"$LD_PRELOAD:{tool}"
        command = ["sh", "-c", f"LD_PRELOAD={order} exec {mpi.build(programs, 'ring.c')}"]
    result = mpi.profile(shell, 2, *command)
    check_ring(shell, result)
    assert result.stderr.count("the tool saw a send") == 2


@pytest.mark.slow(but=2)
@on(OPEN_MPI, MPICH)
@pytest.mark.parametrize("arguments", [(), ("deep",)], ids=["shallow", "deep"])
def test_recording_survives_an_error_handler_that_throws(shell, programs, mpi, arguments):
    mpi.profile(shell, 1, mpi.build(programs, "throwing.cpp", *WITH_JOBPROF), *arguments)
    step = shell.step("out")
    (region,) = step["regions"]
    assert totals(region) == {"MPI_Send": (3, 0, 0), "MPI_Barrier": (3, 0, 0)}
    assert step["complete"] and not step["warnings"]


def run_on_mock(shell, programs, *flags):
    library = programs.build("mpi/mock.c", "-DLIBRARY", *flags, "-shared", "-fPIC", name="mpi.so")
    run_profiled(shell, programs.build("mpi/mock.c", library))
    return shell.step("out")


def test_an_unknown_mpi_is_timed_but_not_decoded(shell, programs):
    step = run_on_mock(shell, programs, "-DPROFILING")
    assert totals(step)["MPI_Send"] == (1, None, None)
    assert "unknown kind" in "".join(step["warnings"])


def test_a_serial_stub_is_left_alone(shell, programs):
    step = run_on_mock(shell, programs)
    assert step["complete"] and not step["mpi"]


def test_a_serial_program_sees_no_mpi(shell, programs):
    result = run_profiled(shell, programs.build("mpi/weak.c", "-D_GNU_SOURCE", "-ldl"))
    assert result.stdout.count(" 0 0\n") == 3


@on()
def test_only_the_librarys_own_functions_appear_to_exist(shell, programs, mpi):
    program = mpi.build(programs, "weak.c", "-Wl,--no-as-needed", "-ldl")
    output = run_profiled(shell, program).stdout
    assert output == shell.run(program).stdout
    assert "MPI_Init 1 1" in output
    assert ("MPI_Send_c 0 0" in output) == ("large counts" in mpi.lacks)


def test_installed_libraries_define_no_mpi_symbol(shell):
    for library in ("lib/libjobprof.so", "lib/jobprof/preload.so"):
        assert "MPI" not in shell.run("nm", "-D", PREFIX / library).stdout.upper()
