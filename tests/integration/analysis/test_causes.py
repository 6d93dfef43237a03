"""The findings on real programs that lose their time outside MPI, and on those that lose none.

Other work on the machine is a cause too, and jobprof is right to name it. So what is asked of a run
depends on how much of a CPU the program had, by its own clock.
"""

import os
import signal
import sys
from dataclasses import dataclass

import pytest
from harness import APPS
from troubles import CPUS, finding, rules

pytestmark = pytest.mark.alone
SOURCE = APPS / "findings/causes.c"
ON_ONE_CPU = ("taskset", "-c", CPUS[0])


@dataclass
class Run:
    step: dict
    first_line: str
    elapsed_s: float
    user_s: float
    system_s: float

    def had_cpus(self, count):
        return self.user_s + self.system_s > 0.92 * count * self.elapsed_s

    def causes(self):
        return [rule for rule in rules(self.step) if rule != "cpu_wait"]


@pytest.fixture
def run(shell):
    def profile(*command, spec="default", env=None):
        words = ("jobprof", "run", "--profile", spec, "-o", "out", "--", *command)
        result = shell.run(*words, env=env)
        own = map(float, result.stdout.split())
        return Run(shell.step("out"), result.stderr.splitlines()[1], *own)

    return profile


@pytest.fixture(scope="module")
def causes(programs):
    return programs.build("findings/causes.c", "-D_GNU_SOURCE", "-pthread")


@pytest.fixture(scope="module")
def teams(programs):
    return programs.build("findings/causes.c", "-D_GNU_SOURCE", "-fopenmp")


def place_of(mode):
    lines = SOURCE.read_text().splitlines()
    (number,) = (at for at, line in enumerate(lines, 1) if f"/* {mode} here */" in line)
    return f"causes.c:{number}"


def test_sleep_is_no_health(run, causes):
    ran = run(causes, "sleeps")
    found = finding(ran.step, "blocked")
    assert found["title"] == f"The program sleeps at {place_of('sleeps')}"
    assert found["title"] in ran.first_line
    assert found["stake_s"] == pytest.approx(ran.elapsed_s, rel=0.1)
    assert (ran.causes(), ran.step["healthy"]) == (["blocked"], False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "title", "advice"),
    [
        ("syncs", "writes synchronously to state.dat", "without O_SYNC or O_DSYNC"),
        ("small_writes", "makes small writes to log.txt", "through a buffer"),
        ("many_files", "opens many files: part-*.dat", "a few large files"),
        ("lookups", "looks for missing files: absent.conf", "search path"),
    ],
)
def test_each_pattern_of_file_io(run, causes, mode, title, advice):
    step = run(causes, mode).step
    found = finding(step, "file_io")
    assert found["title"] == f"The program {title}"
    assert advice in found["next_step"]
    assert f"{mode} ({'causes.c:' if mode == 'many_files' else place_of(mode)}" in found["evidence"]
    assert not {"blocked", "kernel_time"} & set(rules(step))


@pytest.mark.slow
def test_a_script_waits_for_the_command_that_writes(run, causes):
    ran = run("sh", "-c", '"$0" syncs; true', causes)
    assert ran.causes() == ["file_io"]
    assert "synchronously to state.dat" in finding(ran.step, "file_io")["title"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "cause"), [("faults", "to page faults"), ("system_calls", "to system calls")]
)
def test_time_in_the_kernel(run, causes, mode, cause):
    ran = run(causes, mode)
    assert not ran.step["healthy"]
    if ran.system_s > 0.3 * ran.step["elapsed_s"]:
        found = finding(ran.step, "kernel_time")
        assert found["title"] == f"The program loses time {cause}"
        assert found["stake_s"] == pytest.approx(ran.system_s, abs=0.1)


@pytest.mark.slow
def test_another_process_on_the_same_cpu(shell, run, causes):
    spin = "ulimit -t 30; while :; do :; done"  # so that it ends even if the tests are killed
    with shell.start(*ON_ONE_CPU, "sh", "-c", spin) as rival:
        try:
            ran = run(*ON_ONE_CPU, causes, "computes")
        finally:
            os.killpg(rival.pid, signal.SIGKILL)
    assert rules(ran.step) == ["cpu_wait"]
    found = finding(ran.step, "cpu_wait")
    assert found["title"].startswith("Something outside the step")
    assert found["stake_s"] == pytest.approx(ran.elapsed_s - ran.user_s - ran.system_s, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("has_openmp", [False, True])
def test_more_threads_than_cpus(shell, causes, teams, has_openmp):
    command = (teams, "even_team") if has_openmp else (causes, "four_workers")
    shell.run(*ON_ONE_CPU, "jobprof", "run", "-o", "out", *command, env={"OMP_NUM_THREADS": "4"})
    step = shell.step("out")
    assert rules(step) == ["cpu_wait"]
    found = finding(step, "cpu_wait")
    assert found["title"].startswith("4 threads") and "share 1 core" in found["title"]
    assert ("OMP_NUM_THREADS=1" in found["next_step"]) == has_openmp


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "title"),
    [
        ("serial_part", "OpenMP threads idle while one runs serial code"),
        ("uneven_team", "OpenMP threads wait for a busier one"),
    ],
)
def test_threads_that_compute_unevenly(run, teams, mode, title):
    ran = run(teams, mode, env={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"})
    assert not ran.step["healthy"]
    if ran.had_cpus(1.1):
        assert ran.causes() == ["idle_threads"]
        assert finding(ran.step, "idle_threads")["title"] == title
        if mode == "uneven_team":
            assert 'In "omp:uneven_team", thread 1 is busy' in ran.step["advice"][0]


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("mode", ["computes", "one_worker", "pool"])
def test_work_raises_no_alarm(run, causes, mode):
    ran = run(sys.executable, APPS / "findings/pool.py") if mode == "pool" else run(causes, mode)
    assert set(ran.causes()) <= {"slow_imports"}
    if ran.had_cpus(1) and mode != "pool":
        assert ran.step["healthy"], (ran.step["verdict"], ran.step["advice"])
        assert "Healthy: the program computes" in ran.first_line
    elif ran.had_cpus(1):
        assert ran.step["healthy"] or rules(ran.step) == ["slow_imports"]


@pytest.mark.slow
def test_tasks_that_do_not_communicate_wait_for_nobody(slurm, causes):
    script = 'test "$SLURM_PROCID" != 0 || exec "$0" computes'
    slurm.run("srun", "--profile", "--jobprof-dir=out", "-n3", "sh", "-c", script, causes)
    step = slurm.step("out")
    assert (step["slowest_rank"], step["healthy"]) == (None, False)
    assert set(rules(step)) <= {"idle_cores", "cpu_wait"}
    if "cpu_wait" not in rules(step):
        assert "--array=0-2" in finding(step, "idle_cores")["next_step"]
