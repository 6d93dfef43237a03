"""The preloaded library as a guest in other people's processes. See also slurm/test_harm.py."""

import os
import re
import socket
import sys

import pytest
from harness import PREFIX, ROOT, WITH_JOBPROF
from harness import calls_by_path as calls
from harness import profile_unharmed as profile

pytestmark = pytest.mark.waiting

PRELOAD = PREFIX / "lib/jobprof/preload.so"
MIB = 1 << 20


@pytest.fixture
def habits(programs):
    return programs.build("process/habits.c", *WITH_JOBPROF)


def test_the_libraries_need_libc_alone(shell):
    for library in (PRELOAD, PREFIX / "lib/libjobprof.so"):
        needed = re.findall(r"\(NEEDED\).*\[(\w+)", shell.run("readelf", "-d", library).stdout)
        assert set(needed) <= {"libc", "libdl", "libpthread", "ld"}


def io_wrappers():
    listed = re.findall(r"^(CALL|BOTH)\((\w+)", (ROOT / "libprof/io/calls.def").read_text(), re.M)
    both = {f"{name}64" for kind, name in listed if kind == "BOTH"}
    return {name for _, name in listed} | both | {"syscall", "prctl"}


def test_the_libraries_export_only_what_they_must(shell):
    def exports(library):
        listing = shell.run("nm", "-D", "--defined-only", "--format=just-symbols", library)
        return set(listing.stdout.split())

    hooks = {"__gmon_start__", "__asan_default_options", "_exit", "_Exit"}
    hooks |= {"wait", "wait3", "wait4", "waitid", "waitpid"}
    hooks |= {"execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve"}
    hooks |= {"posix_spawn", "posix_spawnp", "system", "popen", "pthread_create", "_Fork", "clone"}
    hooks |= {"getenv", "ompt_start_tool"}
    hooks |= io_wrappers()
    hooks |= set(re.findall(r"^WAIT\((\w+)", (ROOT / "libprof/split/waits.def").read_text(), re.M))
    connections = {f"jobprof_connect_{what}" for what in ("recorder", "late", "ranges", "gpu")}
    assert exports(PRELOAD) - {"execveat"} == hooks | connections
    declared = re.findall(r"(jobprof_\w+)\(", (PREFIX / "include/jobprof.h").read_text())
    module = (PREFIX / "include/jobprof.f90").read_text()
    declared += (f"{name}_" for name in re.findall(r"subroutine (jobprof_\w+)", module))
    public = {name for name in exports(PREFIX / "lib/libjobprof.so") if "_private_" not in name}
    assert public == set(declared)


@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", '"$@"; true', "sh")])
def test_a_ranks_resources(shell, habits, wrapper):
    cpu = max(os.sched_getaffinity(0))
    shell.run("taskset", "-c", cpu, "jobprof", "run", "-o", "p", "--", *wrapper, habits, "consumes")
    (rank,) = shell.step("p")["per_rank"]
    assert (rank["host"], rank["cpus"], rank["exit_code"]) == (socket.gethostname(), str(cpu), 0)
    assert 64 * MIB <= rank["peak_memory_bytes"] < 72 * MIB
    assert 8 * MIB <= rank["written_bytes"] < 8.1 * MIB
    assert 4 * MIB <= rank["read_bytes"] < 4.1 * MIB
    assert 0.199 <= rank["user_cpu_s"] + rank["system_cpu_s"] < 1
    assert rank["end_unix_s"] > rank["start_unix_s"]


def test_leaving_by_exit_inside_a_region_is_incomplete(shell, habits):
    step = profile(shell, habits, "leaves_abruptly")
    assert not step["complete"]
    assert (step["ended"][0]["how"], step["ended"][0]["inside"]) == ("exit 3, abruptly", ["main"])


def check_folded(step):
    assert 100 < len(step["regions"]) < 2000
    assert sum(calls(step).values()) == 2000
    assert any("too many region names" in warning for warning in step["warnings"])


def test_a_limit_on_file_size_fills_the_journal_and_kills_nothing(shell, habits):
    step = profile(shell, "bash", "-c", 'ulimit -f 64; exec "$0" tidies', habits)
    check_folded(step)


def test_a_full_spool_kills_nothing(shell, habits):
    if shell.run("unshare", "-rm", "true", check=False).returncode != 0:
        pytest.skip("mounting a small tmpfs needs user namespaces")
    script = 'mount -t tmpfs -o size=2m none /dev/shm && exec jobprof run -o p -- sh -c "$@"'
    fill = 'head -c 1348K /dev/zero >/dev/shm/own && exec "$0" tidies'
    shell.run("unshare", "-rm", "sh", "-c", script, "sh", fill, habits)
    step = shell.step("p")
    check_folded(step)


def test_a_vanished_spool_harms_no_program(shell, habits):
    idle = {"LD_PRELOAD": str(PRELOAD), "JOBPROF_SPOOL": "/nonexistent", "JOBPROF_FEATURES": "3"}
    result = shell.run(habits, "tidies", env=idle)
    assert (result.stdout, result.stderr) == (shell.run(habits, "tidies").stdout, "")


@pytest.mark.slow
def test_a_program_built_for_gprof_is_still_recorded(shell, programs):
    program = programs.build("process/habits.c", "-pg", *WITH_JOBPROF)
    assert calls(profile(shell, program, "forks"))["main/before"] == 5
    assert (shell.folder / "gmon.out").exists()


def test_exit_needs_little_of_a_signal_handlers_stack(shell, programs):
    program = programs.build("process/habits.c", "-Wl,-z,now", *WITH_JOBPROF)
    assert profile(shell, program, "exits_on_small_stack")["per_rank"][0]["exit_code"] == 42


WAIT_IN_PYTHON = "import os, sys, time; os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]); {}; {}"


@pytest.mark.slow(but=2)
@pytest.mark.parametrize(
    "parent",
    [("sh", "-c", '"$0" "$1"; sleep 1'), ("bash", "-c", '"$0" "$1"; "$0" nested; sleep 1')]
    + [
        (sys.executable, "-c", WAIT_IN_PYTHON.format(call, "time.sleep(1)"))
        for call in ("os.wait()", "os.wait4(-1, 0)", "os.waitid(os.P_ALL, 0, os.WEXITED)")
    ],
    ids=["dash", "bash", "wait", "wait4", "waitid"],
)
def test_a_script_that_carries_on_does_not_hide_a_crash(shell, programs, parent):
    program = programs.build("process/regions.c", "-pthread", *WITH_JOBPROF)
    shell.run("jobprof", "run", "-o", "p", "--", *parent, program, "killed")
    step = shell.step("p")
    (ended,) = step["ended"]
    assert (step["complete"], ended["how"]) == (False, "killed by SIGKILL")
    assert 0.1 <= ended["inside_s"] <= step["elapsed_s"] - 1


def test_a_task_that_drops_the_preload_is_not_called_all_compute(shell):
    step = profile(shell, "env", "LD_PRELOAD=", "true")
    assert "was not instrumented" in step["warnings"][-1]
    assert set(step["efficiency"].values()) == {None}


def test_other_libraries_still_see_the_environment_of_a_rank_that_is_bash(shell, programs):
    library = programs.build("process/early_getenv.c", "-shared", "-fPIC")
    launch = ("mpiexec.mpich", "-genv", "SHOW", "yes", "-n", 1, "bash", "-c", "true")
    result = shell.run("jobprof", "run", "-o", "p", "--", *launch, env={"LD_PRELOAD": str(library)})
    assert result.stdout == "yes\n"
