"""The time split, against what planted programs measure with their own clocks."""

import json
import os
import signal
import sys
import time

import pytest
from harness import WITH_JOBPROF, by_path, submit, wait_for_job, wait_until
from live import read_of, watchers

pytestmark = pytest.mark.alone

PARTS = ("program", "kernel", "helpers", "file_io", "communication", "gpu_wait", "cpu_wait")
PARTS += ("blocked", "suspended", "unexplained")
FLAGS = ("-D_GNU_SOURCE", "-pthread", *WITH_JOBPROF)
TICK_S = 0.01  # the kernel tells its own time from the program's only at its timer's ticks
STOP_S = 0.2  # the watcher looks every 50 ms, and may be late


@pytest.fixture
def planted(programs):
    return programs.build("time/planted.c", "-fopenmp", *FLAGS)


@pytest.fixture
def planted_mpi(programs):
    return programs.build("time/planted.c", "-DWITH_MPI", *FLAGS, compiler="mpicc.openmpi")


def run(shell, *command, spec="default", **options):
    """Returns the step, and the lines that the program has printed of itself."""
    done = shell.run("jobprof", "run", "--profile", spec, "-o", "p", "--", *command, **options)
    return shell.step("p"), lines_of(done.stdout)


def lines_of(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def parts_of(row):
    return {part: row[f"split_{part}_s"] or 0 for part in PARTS}


def split_of(step, rank=0):
    row = step["per_rank"][rank]
    split = parts_of(row)
    assert sum(split.values()) == pytest.approx(row["elapsed_s"], abs=1e-5)
    return split


def regions_of(step):
    return {path: parts_of(row) for path, row in by_path(step["region_split"]).items()}


def total(lines):
    return {part: sum(line.get(part, 0) for line in lines) for part in PARTS}


def assert_alike(split, truth, within_s):
    """On a busy machine, workers wait for a CPU for some of the time that is theirs."""
    if truth["helpers"]:
        assert split["helpers"] > 0
        waited = max(min(split["cpu_wait"] - truth["cpu_wait"], truth["helpers"]), 0)
        truth = truth | {
            "helpers": truth["helpers"] - waited,
            "cpu_wait": truth["cpu_wait"] + waited,
        }
    assert split == pytest.approx(truth, abs=within_s)


def assert_measured(step, lines, rank=0):
    """Within 2% of the run. What the program does before and after its steps may be anything."""
    split, truth = split_of(step, rank), total(line for line in lines if line["rank"] == rank)
    row = step["per_rank"][rank]
    if step["per_rank"][rank]["init_s"]:
        truth["communication"] += row["init_s"] + row["finalize_s"]
    unmeasured = abs(row["elapsed_s"] - sum(truth.values()))
    assert_alike(split, truth, 0.02 * row["elapsed_s"] + unmeasured + TICK_S)


def assert_regions_measured(step, lines):
    regions = regions_of(step)
    for line in lines:
        within_s = 0.02 * step["per_rank"][0]["elapsed_s"] + TICK_S
        assert_alike(regions[line["step"]], total([line]), within_s)


def test_each_part_of_a_serial_program(shell, planted):
    steps = ("compute", "sleep", "condition", "naps", "faults", "files")
    step, lines = run(shell, planted, *(f"{name}:0.2" for name in steps))
    assert [line["step"] for line in lines] == list(steps)
    assert_measured(step, lines)
    assert_regions_measured(step, lines)
    assert split_of(step)["unexplained"] < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["thread", "pool", "team"])
def test_waiting_for_workers_is_not_being_blocked(shell, planted, workers):
    step, lines = run(shell, planted, "sleeper:0.4", f"{workers}:0.6", "compute:0.2")
    assert_measured(step, lines)
    assert_regions_measured(step, lines)
    assert split_of(step)["program"] < 0.25


@pytest.mark.slow
def test_spinning_at_a_barrier_is_waiting_for_the_team(shell, planted):
    step, _ = run(shell, planted, "team:0.5", env={"OMP_WAIT_POLICY": "active"})
    split = split_of(step)
    assert split["program"] + split["kernel"] < split["helpers"] / 4


@pytest.mark.slow
def test_a_call_that_is_left_by_a_longjmp_is_over(shell, planted):
    step, lines = run(shell, planted, "jump:0.4", "sleep:0.1")
    assert_measured(step, lines)


@pytest.mark.slow
def test_programs_that_share_a_cpu_wait_for_it(shell, planted):
    cpu = max(os.sched_getaffinity(0))
    with shell.start("taskset", "-c", cpu, planted, "compute:60") as rival:
        try:
            step, lines = run(shell, "taskset", "-c", cpu, planted, "compute:0.5", "naps:0.3")
        finally:
            rival.kill()
    assert total(lines)["cpu_wait"] > 0.2
    assert_measured(step, lines)


@pytest.mark.slow
def test_a_script_shows_the_parts_of_the_programs_that_it_runs(shell, planted):
    script = f"{planted} compute:0.3; {planted} files:0.3 sleep:0.2; {planted} faults:0.3; true"
    step, lines = run(shell, "bash", "-c", script)
    assert_measured(step, lines)
    assert split_of(step)["helpers"] < 0.03


@pytest.mark.slow
def test_programs_that_run_at_once_are_a_scripts_workers(shell, planted):
    step, _ = run(shell, "sh", "-c", f"{planted} compute:0.5 & {planted} compute:0.5; wait")
    split = split_of(step)
    assert split["helpers"] + split["cpu_wait"] == pytest.approx(0.5, abs=0.05)
    assert split["program"] + split["blocked"] < 0.05


@pytest.mark.slow
def test_many_short_children_are_not_blocked_time(shell, planted):
    script = f"for i in $(seq 100); do {planted} compute:0.005; done"
    step, _ = run(shell, "bash", "-c", script)
    split = split_of(step)
    assert split["program"] + split["kernel"] + split["helpers"] + split["cpu_wait"] > 0.5


@pytest.mark.slow
def test_a_python_pool(shell):
    code = """if 1:
        import multiprocessing, time
        def work(seconds):
            end = time.time() + seconds
            while time.time() < end:
                pass
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(work, [0.7, 0.7], 1)
        time.sleep(0.5)
    """
    step, _ = run(shell, sys.executable, "-c", code)
    split = split_of(step)
    assert split["helpers"] + split["cpu_wait"] > 0.65
    assert split["blocked"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_ranks_that_wait_for_another(shell, planted_mpi):
    steps = ("barrier", "files:0.4@0", "barrier", "sleep:0.4@1", "barrier")
    step, lines = run(shell, "mpirun.openmpi", "-n", 2, planted_mpi, *steps)
    for rank in (0, 1):
        assert split_of(step, rank)["communication"] > 0.35
        assert_measured(step, lines, rank)


@pytest.mark.slow
def test_a_thread_that_sits_in_mpi_neither_leads_nor_works(shell, planted_mpi):
    steps = ("listen", "compute:0.4", "sleep:0.4", "hang_up")
    step, lines = run(shell, "mpirun.openmpi", "-n", 1, planted_mpi, *steps)
    assert_measured(step, lines)
    assert step["per_rank"][0]["mpi_s"] < 0.05


@pytest.mark.slow
def test_the_first_thread_can_be_the_one_that_sits_in_mpi(shell, planted_mpi):
    step, _ = run(shell, "mpirun.openmpi", "-n", 1, planted_mpi, "serve:2")
    split = split_of(step)
    assert split["program"] + split["kernel"] + split["cpu_wait"] > 1.7
    assert step["per_rank"][0]["mpi_s"] < 0.3


@pytest.mark.slow
def test_a_thread_leads_if_the_first_only_joins_it(shell, planted_mpi):
    steps = ("deputy", "compute:0.6@0", "barrier")
    step, lines = run(shell, "mpirun.openmpi", "-n", 2, planted_mpi, *steps)
    assert step["per_rank"][1]["mpi_s"] > 0.5
    for rank in (0, 1):
        assert_measured(step, lines, rank)


def start(shell, *command, spec="default"):
    """Returns jobprof's process, and the program's pid once it has printed a line."""
    script = ("sh", "-c", 'echo $$; exec "$@"', "sh")
    process = shell.start("jobprof", "run", "--profile", spec, "-o", "p", "--", *script, *command)
    pid = int(process.stdout.readline())
    return process, pid, json.loads(process.stdout.readline())


def scheduled(pid):
    """The seconds that a process's first thread has run, and waited for a CPU."""
    return [int(ns) / 1e9 for ns in read_of(pid, "schedstat").split()[:2]]


@pytest.mark.slow
@pytest.mark.parametrize("last", ["sleep", "condition", "compute", "files"])
def test_it_survives_a_kill(shell, planted, last):
    process, pid, first = start(shell, planted, "naps:0.2", f"{last}:60")
    began = time.monotonic()
    time.sleep(1)
    ran, waited = scheduled(pid)
    os.kill(pid, signal.SIGKILL)
    lasted = time.monotonic() - began
    process.communicate()
    step = shell.step("p")
    split, region = split_of(step), regions_of(step)[last]
    assert split["unexplained"] < 0.05
    if last == "compute":
        assert split["program"] + split["kernel"] == pytest.approx(ran, abs=0.08)
        assert split["cpu_wait"] == pytest.approx(waited, abs=0.08)
        assert region["blocked"] < 0.08
    else:
        part = "file_io" if last == "files" else "blocked"
        assert split[part] == pytest.approx(first[part] + lasted, abs=0.08)
        assert region[part] == pytest.approx(lasted, abs=0.08)


@pytest.mark.slow
def test_a_process_that_is_killed_with_its_parent_ends_there(shell, planted):
    """timeout kills its whole group, so nobody reaps the program and notes its ending."""
    script = 'timeout -s KILL 1.5 "$0" naps:0.1 sleep:60; sleep 3'
    step, _ = run(shell, "sh", "-c", script, planted)
    assert 0.5 < sum(regions_of(step)["sleep"].values()) < 2.5


@pytest.mark.slow
def test_with_no_watcher_a_kill_leaves_only_an_unseen_wait_unexplained(shell, planted):
    (shell.folder / "alone.yaml").write_text("watch: {series: false, checkpoint: 0}\n")
    process, pid, _ = start(shell, planted, "sleep:0.2", "compute:60", spec="alone.yaml")
    time.sleep(0.6)
    ran, waited = scheduled(pid)
    os.kill(pid, signal.SIGKILL)
    process.communicate()
    split = split_of(shell.step("p"))
    assert split["program"] + split["kernel"] == pytest.approx(ran, abs=0.05)
    assert split["unexplained"] == pytest.approx(waited, abs=0.05)
    assert split["blocked"] == pytest.approx(0.2, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("doing", "with_watcher"), [("compute", 0), ("sleep", 0), ("compute", 1)])
def test_a_stop_is_suspended_time(shell, planted, doing, with_watcher):
    """Under cgroups, Slurm stops the watcher with the job."""
    process, pid, _ = start(shell, planted, "sleep:0.3", f"{doing}:1.8")
    variables = dict(entry.partition("=")[::2] for entry in read_of(pid, "environ").split("\0"))
    pids = [pid, *(watchers(variables["JOBPROF_SPOOL"]) if with_watcher else [])]
    assert len(pids) == 1 + with_watcher
    time.sleep(0.2)
    for each in pids:
        os.kill(each, signal.SIGSTOP)
    began = time.monotonic()
    time.sleep(1.2)
    for each in pids:
        os.kill(each, signal.SIGCONT)
    stopped = time.monotonic() - began
    process.communicate()
    step = shell.step("p")
    split, row = split_of(step), step["per_rank"][0]
    assert split["suspended"] == pytest.approx(stopped, abs=STOP_S)
    assert regions_of(step)[doing]["suspended"] == pytest.approx(stopped, abs=STOP_S)
    assert row["window_s"] == pytest.approx(row["elapsed_s"] - split["suspended"], abs=1e-5)


@pytest.mark.slow
def test_scontrol_suspend_is_in_no_efficiency(slurm, planted_mpi):
    steps = "barrier sleep:0.1 wait@0 barrier"
    job = submit(slurm, f"srun --mpi=pmix --profile {planted_mpi} {steps}", "-n2")
    pid = int(wait_until(lambda: read_of_file(slurm.folder / "waiting"), "the ranks"))

    def is_stopped():
        return read_of(pid, "stat").rsplit(")")[1].split()[0] == "T"

    time.sleep(0.3)
    with slurm.start("scontrol", "suspend", job):
        wait_until(is_stopped, "the stop", pause=0.005)
        began = time.monotonic()
    time.sleep(max(began + 2.5 - time.monotonic(), 0))
    with slurm.start("scontrol", "resume", job):
        wait_until(lambda: not is_stopped(), "the resumption", pause=0.005)
        stopped = time.monotonic() - began
    time.sleep(0.2)
    (slurm.folder / "waiting").unlink()
    wait_for_job(slurm, job)
    step = slurm.report(f"jobprof-{job}")["steps"][-1]
    for rank in (0, 1):
        row = step["per_rank"][rank]
        assert split_of(step, rank)["suspended"] == pytest.approx(stopped, abs=STOP_S)
        assert row["mpi_s"] <= row["window_s"] < row["elapsed_s"] - stopped + STOP_S


def read_of_file(path):
    return path.read_text() if path.exists() else ""


@pytest.mark.slow
def test_a_checkpoint_has_the_split_of_a_rank_that_makes_no_call(shell, planted):
    (shell.folder / "often.yaml").write_text("watch: {checkpoint: 1s}\n")
    process, pid, first = start(shell, planted, "sleep:0.1", "compute:60", spec="often.yaml")
    try:
        wait_until(lambda: list(shell.folder.glob("p/step-0/checkpoint-*.h5")), "a checkpoint")
        step = shell.step("p")
    finally:
        os.kill(pid, signal.SIGKILL)
        process.communicate()
    split = split_of(step)
    assert step["per_rank"][0]["ended"] == "still running at its last checkpoint"
    assert split["blocked"] == pytest.approx(first["blocked"], abs=0.05)
    assert split["unexplained"] < 0.02 < split["program"]


def test_a_librarys_own_function_of_a_waits_name_gets_its_arguments(shell, programs):
    library = programs.build("time/namesake.c", "-DLIBRARY", "-shared", "-fPIC", name="libown.so")
    program = programs.build("time/namesake.c", library)
    assert shell.run("jobprof", "run", "-o", "p", "--", program).stdout == "3.75 3.75\n"


@pytest.mark.slow
def test_cpu_time_after_the_last_glance_is_not_taken_from_a_sleep(shell, planted):
    process, pid, first = start(shell, planted, "sleep:0.3", "compute:60")
    time.sleep(0.3)
    os.kill(pid, signal.SIGKILL)
    process.communicate()
    split = split_of(shell.step("p"))
    assert split["helpers"] < 0.01 and split["blocked"] > first["blocked"] - 0.01


@pytest.mark.slow
def test_a_wait_for_a_gpu(three_ranks):
    step = three_ranks.step("out")
    assert split_of(step)["gpu_wait"] == pytest.approx(step["per_rank"][0]["gpu_wait_s"], rel=0.01)
    assert split_of(step)["gpu_wait"] >= 0.01
