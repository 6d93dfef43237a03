"""More ways in which a program could get a library that its loader complains of."""

import os
import platform
import shutil

import pytest
from harness import WITH_JOBPROF, calls_by_path, profile_unharmed


@pytest.fixture
def hello32(programs, shell):
    if platform.machine() != "x86_64" or not os.path.exists("/lib/ld-linux.so.2"):
        pytest.skip("32-bit programs need x86-64 and the package libc6-i386")
    program = programs.build("process/hello32.c", "-m32", "-nostdlib", "-fPIE", "-pie")
    try:
        shell.run(program, check=False)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    return program


@pytest.fixture
def single(programs):
    return programs.build("libc/single.c", "-D_GNU_SOURCE", *WITH_JOBPROF)


def test_jobprof_run_starts_a_32_bit_program(shell, hello32):
    assert "not instrumented" in profile_unharmed(shell, hello32)["warnings"][0]


def test_posix_spawn_changes_folder_first(shell, programs, hello32, single):
    spawn = programs.build("libc/spawn_elsewhere.c", "-D_GNU_SOURCE")
    (warning,) = profile_unharmed(shell, spawn, hello32.parent, hello32.name)["warnings"]
    assert warning.endswith('(first: "hello32"); 2 times')

    shutil.copy(hello32, shell.folder / single.name)  # not the one that is started
    step = profile_unharmed(shell, spawn, single.parent, single.name)
    assert (calls_by_path(step), step["warnings"]) == ({"work": 2}, [])


def test_each_task_of_multi_prog_is_judged_by_its_own_program(slurm, hello32, single):
    shutil.copy(hello32, slurm.folder / "old 2")
    lines = ["# 1 ./none", f"0 {hello32}", f" 1-1\t{single}", "* ./'old '%t"]
    (slurm.folder / "tasks").write_text("\n".join(lines) + "\n")
    srun = ("srun", "-n3", "--overcommit", "--profile", "--jobprof-dir=p", "--multi-prog", "tasks")
    run = slurm.run(*srun, check=False)
    assert run.stdout.count("hello from 32 bits") == 2
    assert "ld.so" not in run.stderr
    step = slurm.step("p")
    assert calls_by_path(step) == {"work": 1}
    assert any(warning.startswith("ranks 0,2: not instrumented") for warning in step["warnings"])


def test_a_static_runtime_does_not_get_the_library(shell, programs):
    runtime = programs.build("libc/show.c", "-static", name="apptainer")
    run = shell.run("jobprof", "run", "--", "sh", "-c", '"$0"; true', runtime)
    assert "JOBPROF_FEATURES" in run.stdout
    assert "LD_PRELOAD" not in run.stdout


def test_another_program_of_a_runtimes_name_is_profiled(shell, single):
    step = profile_unharmed(shell, shutil.copy(single, shell.folder / "singularity"))
    assert (calls_by_path(step), step["warnings"]) == ({"work": 1}, [])


@pytest.mark.parametrize("option", ["-v", "-d"])
def test_a_limit_that_leaves_no_room_for_the_library(shell, option):
    def script(kib):
        return ("sh", "-c", f"(ulimit {option} {kib}; exec /bin/echo ran) 2>&1")

    least = next(
        k for k in range(128, 8000, 64) if shell.run(*script(k), check=False).stdout == "ran\n"
    )
    (warning,) = profile_unharmed(shell, *script(least + 32))["warnings"]
    assert "limit on memory" in warning


def test_a_task_that_becomes_an_excluded_program_is_not_all_compute(shell):
    exclude = ("env", "JOBPROF_PROGRAMS_EXCLUDE=sleep")
    (warning,) = profile_unharmed(shell, *exclude, "sleep", 0)["warnings"]
    assert warning.endswith('(first: "sleep")')
    assert profile_unharmed(shell, *exclude, "sh", "-c", "sleep 0; true")["warnings"] == []
