"""The OpenCL back end on PoCL, and through it the path that all back ends share."""

import os
import re
import shutil
import signal
import statistics
import time
from collections import Counter
from pathlib import Path

import pytest
from gpus import POCL, kernels
from harness import APPS, PREFIX, WITH_JOBPROF, by_name, by_path, profiles, wait_until
from mpis import download

pytestmark = pytest.mark.skipif(
    not (PREFIX / "lib/jobprof/opencl.so").exists(), reason="built without OpenCL's headers"
)

TWO_DEVICES = POCL | {"POCL_DEVICES": "pthread pthread"}


@pytest.fixture(scope="module")
def habits(programs):
    return programs.build("opencl/habits.c", "-lOpenCL", "-pthread", "-ldl", *WITH_JOBPROF)


@pytest.fixture(scope="module")
def solver(programs):
    return programs.build("opencl/solver.c", "-lOpenCL", *WITH_JOBPROF, compiler="mpicc.openmpi")


def profile(shell, *command, spec="default", env=POCL):
    """Returns what the command printed, and its step."""
    output = shell.run("jobprof", "run", "--profile", spec, "-o", "p", "--", *command, env=env)
    return output.stdout, shell.step("p")


def own_times(output):
    """The solver's kernels as (rank, queue, begin, end), in seconds from the first."""
    rows = [[int(word) for word in line.split()[1:]] for line in output.splitlines()]
    start = min(row[2] for row in rows)
    return [(rank, q, (a - start) / 1e9, (b - start) / 1e9) for rank, q, a, b in rows]


def covered(spans):
    total = until = 0
    for begin, end in sorted(spans):
        total += max(end, until) - max(begin, until)
        until = max(end, until)
    return total


def check_solver(output, step):
    times = own_times(output)
    durations = [end - begin for _, _, begin, end in times]
    (spin,) = (row for row in step["gpu"] if row["kind"] == "kernel")
    assert (spin["name"], spin["region"], spin["calls"]) == ("spin", ["step", "launch"], 24)
    assert spin["time_s"]["sum"] == pytest.approx(sum(durations))
    assert spin["shortest_s"] == pytest.approx(min(durations))
    assert spin["longest_s"] == pytest.approx(max(durations))
    assert spin["stddev_s"] == pytest.approx(statistics.stdev(durations))
    for stream in spin["streams"]:
        own = [end - begin for _, queue, begin, end in times if queue == stream["stream"]]
        assert (stream["calls"], stream["sum_s"]) == (12, pytest.approx(sum(own)))

    regions = by_path(step["regions"])
    assert regions["step/launch"]["gpu_s"]["sum"] == pytest.approx(sum(durations))
    assert regions["step/wait"]["gpu_s"]["sum"] == 0
    assert by_name(step["mpi"])["MPI_Allreduce"]["calls"] == 12
    assert step["warnings"] == []
    return times


@pytest.mark.slow
def test_mpi_and_opencl_on_two_nodes(slurm, solver):
    output = slurm.run("srun", "-N2", "-n2", "--profile", solver, 1, env=POCL)
    (folder,) = profiles(slurm)
    step = slurm.step(folder)
    check_solver(output.stdout, step)
    assert len({device["node"] for device in step["gpu_devices"]}) == 2
    assert "spin" in output.stderr


def test_two_ranks_on_one_device_are_busy_once(shell, solver):
    output, step = profile(shell, "mpirun.openmpi", "-n", 2, "--bind-to", "none", solver, 1)
    spans = [(begin, end) for _, _, begin, end in check_solver(output, step)]
    (device,) = step["gpu_devices"]
    assert device["ranks"] == [0, 1]
    # Each rank estimates the device's clock for itself, and load can delay that by a time slice.
    assert device["kernel_s"] == pytest.approx(covered(spans), rel=0.15)


@pytest.mark.parametrize(("used", "ranks"), [(1, [[0, 1], []]), (2, [[0], [1]])])
def test_sharing_a_device_while_another_idles(shell, solver, used, ranks):
    _, step = profile(shell, "mpirun.openmpi", "-n", 2, solver, used, env=TWO_DEVICES)
    assert [device["ranks"] for device in step["gpu_devices"]] == ranks
    assert ["share" in warning for warning in step["warnings"]] == [True] * (used == 1)


def test_every_transfer_has_its_direction_and_bytes(shell, habits):
    _, step = profile(shell, habits, "transfers")
    found = Counter()
    for row in step["gpu"]:
        assert row["bytes"] == row["calls"] * int(*row["region"]), row
        found[row["kind"], row["name"]] += row["calls"]
    assert found == {
        ("copy", "host to device"): 3,
        ("copy", "device to host"): 4,
        ("copy", "device to device"): 5,
        ("copy", "other copy"): 1,
        ("copy", "migrate"): 1,
        ("copy", "map"): 3,
        ("copy", "unmap"): 3,
        ("memset", "memset"): 3,
    }
    reads = [call for call in step["gpu_calls"] if call["name"] == "clEnqueueReadBuffer"]
    assert sorted((call["blocking"], call["calls"]) for call in reads) == [(False, 1), (True, 1)]
    assert step["warnings"] == []


def test_the_program_sees_neither_the_profiling_flag_nor_other_errors(shell, habits):
    output, step = profile(shell, habits, "queries")
    assert output == shell.run(habits, "queries", env=POCL).stdout
    assert (kernels(step), len(step["gpu"]), step["warnings"]) == ({"": 6}, 1, [])


def test_threads_book_to_their_own_regions(shell, habits):
    _, step = profile(shell, habits, "threads")
    assert (kernels(step), step["warnings"]) == (dict.fromkeys("abcd", 2000), [])


def test_streams_past_the_limit_are_added_up(shell, habits):
    output, step = profile(shell, habits, "many_queues")
    (bump,) = (row for row in step["gpu"] if row["kind"] == "kernel")
    assert int(output) == bump["calls"] == 300
    assert {s["stream"]: s["calls"] for s in bump["streams"]} == {None: 44} | dict.fromkeys(
        range(1, 257), 1
    )


@pytest.mark.parametrize(("habit", "ran", "counted"), [("paused", 15, 5), ("forks", 4, 4)])
def test_a_pause_and_a_child_add_nothing(shell, habits, habit, ran, counted):
    output, step = profile(shell, habits, habit)
    assert (int(output), kernels(step), step["warnings"]) == (ran, {"": counted}, [])


def test_a_callback_may_launch_from_a_region_of_its_own(shell, habits):
    output, step = profile(shell, habits, "calls_back")
    assert (int(output), step["warnings"]) == (3, [])
    assert kernels(step) == {"outer": 2, "outer/clBuildProgram/callback": 1}
    assert by_name(step["gpu_calls"])["clEnqueueNDRangeKernel"]["calls"] == 2


def unfinished(step):
    (warning,) = (text for text in step["warnings"] if "had not been reported" in text)
    return warning.rpartition("; ")[2]


def test_exit_without_waiting_counts_what_never_ran(shell, habits):
    _, step = profile(shell, habits, "leave")
    assert (kernels(step), unfinished(step)) == ({"": 5}, "3 times")


def test_a_process_ends_with_its_last_thread(shell, habits):
    no_threads = POCL | {"POCL_DEVICES": "basic"}
    _, step = profile(shell, "timeout", "-sKILL", 60, habits, "leaves_main", env=no_threads)
    assert (kernels(step), step["warnings"]) == ({"": 4}, [])


@pytest.mark.full
def test_a_signal_handler_may_exit_from_inside_the_runtime(shell, programs, habits):
    layer = programs.build("opencl/interrupted.c", "-shared", "-fPIC", "-pthread")
    command = ("timeout", "-sKILL", 60, habits, "quits_on_a_signal")
    output, step = profile(shell, *command, env=POCL | {"OPENCL_LAYERS": str(layer)})
    assert (output, unfinished(step)) == ("0\n", "2 times")


def wait_for_a_drain(pid):
    """The drain thread wakes once a second, so a second sleep shows that it has been round."""
    names = list(Path(f"/proc/{pid}/task").glob("*/comm"))
    (name,) = wait_until(lambda: [n for n in names if n.read_text() == "jobprof-gpu\n"], "its name")

    def sleeps():
        status = name.with_name("status").read_text()
        return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])

    before = sleeps()
    time.sleep(2.2)  # it also sleeps when it finds a lock taken
    wait_until(lambda: sleeps() >= before + 2, "the drain thread")


@pytest.mark.slow
def test_a_killed_rank_keeps_its_kernels(shell, habits):
    command = ("sh", "-c", 'echo $$; exec "$0" hang', habits)
    with shell.start("jobprof", "run", "-o", "p", "--", *command, env=POCL) as run:
        pid = int(run.stdout.readline())
        try:
            assert run.stdout.readline() == "hanging\n"
            wait_for_a_drain(pid)
        finally:
            os.kill(pid, signal.SIGKILL)
        run.communicate(timeout=60)
    step = shell.step("p")
    assert (kernels(step), unfinished(step)) == ({"": 5}, "3 times")
    assert step["ended"][0]["inside"] == ["stuck", "clFinish"]


def test_a_leak_checker_finds_nothing_of_ours(shell, programs):
    """PoCL leaks on its own account, with its compiler."""
    flags = ("-fsanitize=leak", "-lOpenCL", "-pthread", "-ldl", *WITH_JOBPROF)
    checked = programs.build("opencl/habits.c", *flags)
    run = ("jobprof", "run", "-o", "p", "--", checked, "paused")
    result = shell.run(*run, env=POCL | {"LSAN_OPTIONS": "malloc_context_size=2"}, check=False)
    assert kernels(shell.step("p")) == {"": 5}
    assert "libprof/" not in result.stderr and "opencl.so" not in result.stderr


def test_without_the_feature_nothing_is_loaded(shell, habits):
    script = 'echo "[$OPENCL_LAYERS]"; exec "$0" forks'
    output, step = profile(shell, "sh", "-c", script, habits, spec="-gpu")
    assert (output, step["gpu"], step["gpu_devices"]) == ("[]\n4\n", [], [])


def test_the_layer_alone_changes_nothing(shell, habits):
    layer = {"OPENCL_LAYERS": str(PREFIX / "lib/jobprof/opencl.so")}
    plain = shell.run(habits, "queries", env=POCL)
    assert shell.run(habits, "queries", env=POCL | layer).stdout == plain.stdout


def test_a_layer_that_is_listed_twice_counts_once(shell, habits):
    script = 'OPENCL_LAYERS=$OPENCL_LAYERS:$OPENCL_LAYERS exec "$0" forks'
    _, step = profile(shell, "sh", "-c", script, habits)
    assert kernels(step) == {"": 4}


def test_a_script_that_replaces_the_layers_is_reported(shell, habits):
    _, step = profile(shell, "sh", "-c", 'OPENCL_LAYERS=/theirs exec "$0" forks', habits)
    (warning,) = step["warnings"]
    assert (kernels(step), "OPENCL_LAYERS" in warning) == ({}, True)


def test_the_users_layer_beside_a_loader_that_came_and_went(shell, programs, habits):
    layer = programs.build("opencl/interrupted.c", "-shared", "-fPIC", "-pthread")
    loader = shell.run("cc", "-print-file-name=libOpenCL.so").stdout.strip()
    copy = shutil.copy(loader, shell.folder / "other-loader.so")
    env = POCL | {"OPENCL_LAYERS": str(layer)}
    _, step = profile(shell, habits, "transfers", copy, env=env)
    assert (sum(row["calls"] for row in step["gpu"]), step["warnings"]) == (23, [])


@pytest.mark.slow
def test_an_unprofiled_step_in_a_profiled_job_loads_no_module(slurm):
    script = "srun --profile=none env > none; srun env > profiled"
    slurm.run("sbatch", "--wait", "--profile", "--wrap", script, env={"OPENCL_LAYERS": "/theirs"})
    layers = f"OPENCL_LAYERS=/theirs:{PREFIX}/lib/jobprof/opencl.so\n"
    assert layers in (slurm.folder / "profiled").read_text()
    assert "OPENCL_LAYERS=/theirs\n" in (slurm.folder / "none").read_text()
    assert not re.search(r"lib/jobprof/\w+\.so", (slurm.folder / "none").read_text())


def check_saxpy(output, step):
    assert float(output) == 128000
    assert sorted((row["name"], row["calls"], row["bytes"]) for row in step["gpu"]) == [
        ("device to host", 1, 4000),
        ("host to device", 1, 4000),
        ("twice", 7, None),
    ]


@pytest.mark.full
def test_pyopencl(shell):
    check_saxpy(*profile(shell, "/usr/bin/python3", APPS / "opencl/saxpy.py"))


@pytest.mark.full
def test_pyopencls_wheel_after_another_loader_came_and_went(shell):
    pip = ("pyopencl/bin/pip", "install", "--quiet", "--only-binary=:all:", "pyopencl==2025.2.6")
    wheel = download("pyopencl", ("/usr/bin/python3", "-m", "venv", "pyopencl"), ("env", *pip))
    script = f"""
import _ctypes, ctypes, runpy
loader = ctypes.CDLL("libOpenCL.so.1")
assert loader.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint())) == 0
_ctypes.dlclose(loader._handle)
runpy.run_path("{APPS}/opencl/saxpy.py")
"""
    check_saxpy(*profile(shell, wheel / "bin/python", "-c", script))


@pytest.mark.full
def test_clpeak(shell):
    _, step = profile(shell, "clpeak", "--kernel-latency")
    assert (kernels(step), step["warnings"]) == ({"": 20002}, [])
    assert by_name(step["gpu_calls"])["clEnqueueNDRangeKernel"]["calls"] == 20002
