"""Programs that leave without libc's knowledge, as Go's and static ones do."""

import shutil

import pytest
from harness import APPS, ROOT, WITH_JOBPROF, Shell, local_environment, profiles
from harness import profile_unharmed as profile

MIB = 1 << 20
LAUNCHERS = {
    "task": (),
    "script": ("sh", "-c", '"$@"; exit $?', "sh"),
    "openmpi": ("mpirun.openmpi", "-n", 2),
    "mpich": ("mpiexec.mpich", "-n", 2),
}


@pytest.fixture(scope="module")
def gopher(tmp_path_factory):
    if not shutil.which("go"):
        pytest.skip("there is no Go compiler")
    shell = Shell(tmp_path_factory.mktemp("go"), local_environment())
    settings = {"GOCACHE": str(ROOT / "build/go-cache"), "CGO_ENABLED": "1", "GOPROXY": "off"}
    shell.run("go", "build", "-o", "gopher", APPS / "spool/gopher.go", env=settings, timeout=600)
    return shell.folder / "gopher"


def check_ended_well(step):
    assert (step["complete"], step["ended"], step["warnings"]) == (True, [], [])
    for rank in step["per_rank"]:
        assert rank["exit_code"] == 0
        assert 100 * MIB <= rank["peak_memory_bytes"] < 130 * MIB
        assert rank["user_cpu_s"] + rank["system_cpu_s"] > 0.02


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_go_program_that_ends_normally(shell, gopher, launcher):
    check_ended_well(profile(shell, *LAUNCHERS[launcher], gopher))


def test_a_go_program_under_srun(slurm, gopher):
    slurm.run("srun", "--profile", gopher)
    check_ended_well(slurm.step(*profiles(slurm)))


def test_the_status_of_a_raw_exit_reaches_the_report(shell, programs):
    program = programs.build("spool/limits.c", *WITH_JOBPROF)
    launch = ("mpiexec.mpich", "-n", 1, program, "leaves", 7)
    shell.run("jobprof", "run", "-o", "p", "--", *launch, check=False)
    assert [ended["how"] for ended in shell.step("p")["ended"]] == ["exit 7"]


@pytest.mark.parametrize("launcher", ["openmpi", "mpich"])
def test_a_static_program_that_a_ranks_shell_becomes(shell, programs, launcher):
    static = programs.build("spool/tool.c", "-static")
    step = profile(shell, *LAUNCHERS[launcher], "sh", "-c", 'sleep 0.2; exec "$0"', static)
    assert (step["complete"], step["ended"]) == (True, [])
    assert step["elapsed_s"] >= 0.2
    assert all(rank["user_cpu_s"] is not None for rank in step["per_rank"])
    (warning,) = step["warnings"]
    assert "a program that the rank started was not instrumented" in warning
