"""Programs that cannot load the library matter only if they take a real part of the run."""

import sys

import pytest

WORK = "import time\nend = time.monotonic() + 1.5\nwhile time.monotonic() < end: pass\n"


def warnings_of(shell, script):
    shell.run("jobprof", "run", "-o", "p", "--", sys.executable, "-c", script)
    return shell.step("p")["warnings"]


def test_ldconfig_is_no_gap_even_in_a_short_run(shell):
    assert warnings_of(shell, "import ctypes.util; assert ctypes.util.find_library('c')") == []


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(['/bin/true'], env={})",
        "os.waitpid(os.posix_spawn('/bin/true', ['true'], {}), 0)",
        "os.system('LD_PRELOAD= exec /bin/true')",
    ],
)
def test_a_brief_program_is_no_gap(shell, start):
    assert warnings_of(shell, f"import os, subprocess\n{start}\n{WORK}") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(['/bin/sleep', '1'], env={})",
        "os.posix_spawn('/bin/sleep', ['sleep', '1'], {})",  # and nobody waits for it
    ],
)
def test_a_long_one_still_is_after_a_brief_one(shell, start):
    script = f"import os, subprocess\nsubprocess.run(['/bin/true'], env={{}})\n{start}\n{WORK}"
    (warning,) = warnings_of(shell, script)
    assert "a program that the rank started was not instrumented" in warning
