"""The sampler causes no EINTR, no deadlock and no crash, at the usual rate or the highest."""

import sys

import pytest
from call_paths import OPTIMISED, STRESSES, about, build_native, build_paths, sample, settings
from harness import APPS, profile_unharmed

RATES = [pytest.param(200, marks=pytest.mark.full), 10000]


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("case", STRESSES)
def test_stress(shell, programs, stress, case, rate):
    spec = settings(shell, rate=rate) + ",trace"
    run = ("jobprof", "run", "--profile", spec, "-o", "p", "--")
    assert shell.run(*run, stress, case, build_native(programs)).stdout == "0 faults\n"
    sampling = shell.step("p", "--top", "1")["sampling"]
    assert sampling["samples"] > 10
    # Neither a coroutine nor the _init of a library says where it came from.
    most = {"coroutine": 1, "everything": 0.3}.get(case, 0.05)
    assert sampling["partial_samples"] <= most * sampling["samples"]


@pytest.mark.parametrize("rate", RATES)
def test_no_descriptor_stays_open(shell, stress, rate):
    profile_unharmed(shell, stress, "descriptors", spec=settings(shell, rate=rate))


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("spec", ["sample", "roofline"])
def test_the_programs_signal_stacks_are_left_alone(shell, programs, spec):
    env = {"HOME": str(shell.folder)}
    step = profile_unharmed(shell, programs.build("sampling/signal_stacks.c"), spec=spec, env=env)
    assert step["complete"] and step["sampling"]["samples"] > 10


@pytest.mark.slow
def test_a_library_with_its_own_scope_may_catch_all_signals(shell, programs):
    flags = ("-shared", "-fPIC", "-Dmain=run")
    library = programs.build("sampling/stress.cpp", *OPTIMISED, *flags, compiler="c++")
    script = f"""if True:
        import ctypes, os
        words = (ctypes.c_char_p * 3)(b"", b"catches_all")
        ctypes.CDLL("{library}", os.RTLD_DEEPBIND)._Z3runiPPc(2, words)"""
    step = profile_unharmed(shell, sys.executable, "-c", script, spec="sample")
    assert step["sampling"]["cpu_s"] > 0.25


def test_a_shell_keeps_its_trap(shell):
    script = "trap 'echo urgent' URG; for i in $(seq 30000); do :; done; kill -URG $$; echo end"
    profile_unharmed(shell, "bash", "-c", script, spec=settings(shell, rate=10000))


@pytest.mark.slow
def test_mpi_init_at_the_highest_rate(shell, programs):
    for family in ("openmpi", "mpich"):
        program = programs.build("sampling/ranks.c", *OPTIMISED, compiler=f"mpicc.{family}")
        spec, env = settings(shell, rate=10000), {"UCX_NET_DEVICES": "lo"}
        step = sample(
            shell, f"mpiexec.{family}", "-n", 2, program, 0, spec=spec, folder=family, env=env
        )
        assert step["complete"]
        assert "MPI_Init" in {function["name"] for function in step["functions"]}


@pytest.mark.slow
def test_python_at_the_highest_rate(shell, programs):
    script = APPS / "sampling/frames.py"
    spec = settings(shell, rate=10000)
    profile_unharmed(shell, sys.executable, script, build_native(programs), spec=spec)


@pytest.mark.alone
def test_gprof_keeps_its_signal(shell, programs):
    program = programs.build("sampling/names.cpp", "-pg", compiler="c++")
    assert sample(shell, program)["sampling"]["cpu_s"] == about(0.1)
    hottest = shell.run("gprof", "-b", "-p", program).stdout.splitlines()[5]
    assert ("Solver<double>::step" in hottest, float(hottest.split()[1])) == (True, about(0.1))


def test_a_sanitizer_keeps_the_signals(shell, programs):
    step = profile_unharmed(
        shell, build_paths(programs, "-fsanitize=address"), "light", spec="sample"
    )
    assert step["sampling"] is None
    assert "a sanitizer or another tool handles its signals" in step["warnings"][0]
