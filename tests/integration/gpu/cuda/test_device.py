"""The CUDA back end on a real GPU. Times are checked, so nothing else may be using it."""

import importlib.util
import json
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest
from call_paths import rows_by_path, sample, settings
from cudas import Rank, needs_module
from harness import APPS
from timelines import export

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
FRAMEWORKS = (sys.executable, APPS / "cuda/frameworks.py")
KILLED = 128 + signal.SIGKILL


def has_gpu():
    lister = shutil.which("nvidia-smi")
    return lister and subprocess.run([lister, "-L"], capture_output=True).stdout.startswith(b"GPU")


pytestmark = [
    needs_module,
    pytest.mark.skipif(not NVCC, reason="nvcc is not installed"),
]
needs_gpu = pytest.mark.skipif(not has_gpu(), reason="nvidia-smi lists no GPU")


def needs(package):
    """Without a GPU, that is the reason to give."""
    absent = has_gpu() and not importlib.util.find_spec(package)
    return pytest.mark.skipif(absent, reason=f"{package} is not installed")


@pytest.fixture(scope="module")
def habits(programs):
    return programs.build("cuda/habits.cu", compiler=NVCC)


def profile(shell, *command, spec="default", status=0, env=None):
    run = ("jobprof", "run", "--profile", spec, "-o", "p", "--")
    result = shell.run(*run, *command, check=False, env=env)
    (shell.folder / "output").write_text(result.stdout + result.stderr)
    assert result.returncode == status, result.stderr
    return Rank(shell.folder / "p", result)


def profile_unharmed(shell, *command, env=None):
    """As `profile`, and the program must print what it prints alone."""
    alone = shell.run(*command, env=env)
    (shell.folder / "alone").write_text(alone.stdout + alone.stderr)
    rank = profile(shell, *command, env=env)
    assert rank.result.stdout == alone.stdout
    return rank


@pytest.mark.full
@pytest.mark.parametrize("source", ["real.cu", "habits.cu"])
def test_the_programs_build(programs, source):
    programs.build(f"cuda/{source}", compiler=NVCC)


# CUDA C++


@needs_gpu
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_times_agree_with_cuda_events(shell, programs, runtime):
    program = programs.build("cuda/real.cu", f"-cudart={runtime}", compiler=NVCC)
    rank = profile(shell, program)
    assert rank.counts("kernel", "copy", "memset") == {
        "copies/memset": 1,
        "copies/host to device": 1,
        "copies/device to host": 1,
        "spin": 1,
        "timed/spin": 10,
        "graph/node": 6,
    }
    assert rank.seconds["timed/spin"] == pytest.approx(float(rank.result.stdout), 0.02)
    assert rank.gaps == {}
    (device, *_) = rank.table("gpu_devices")
    assert f"{device['model']} (UUID: {device['id']})" in shell.run("nvidia-smi", "-L").stdout


@needs_gpu
def test_times_of_streams_overlap(shell, habits):
    rank = profile(shell, habits, "streams")
    assert [row["calls"] for key, row in rank.streams.items() if "overlap" in key[0]] == [5] * 4
    assert rank.seconds["overlap/spin"] == pytest.approx(0.8, 0.02)
    assert rank.table("gpu_devices")[0]["busy_s"] == pytest.approx(0.2, 0.05)


@needs_gpu
def test_times_of_two_processes_overlap(shell, habits):
    """A shell under a launcher's name makes ranks of them, so no MPI is needed."""
    (shell.folder / "mpiexec").symlink_to("/bin/sh")
    both = 'for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 "$0" share & done; wait'
    shell.run("jobprof", "run", "-o", "p", "--", "./mpiexec", "-c", both, habits)
    step = shell.step("p")
    (kernel,) = step["gpu"]
    (device,) = step["gpu_devices"]
    assert kernel["calls"] == 200
    assert 2 <= device["busy_s"] < min(step["elapsed_s"], 0.9 * kernel["time_s"]["sum"])


@needs_gpu
def test_times_lie_between_launch_and_wait(shell, habits):
    profile(shell, habits, "lockstep", spec="trace")
    timeline, _ = export(shell, "p")
    waits = sorted(timeline.named("cudaDeviceSynchronize"))
    assert len(timeline.arrows) == len(waits) == 500
    for (call, kernel), wait in zip(timeline.arrows, waits, strict=True):
        assert call.begin <= kernel.begin < kernel.end <= wait.end


@needs_gpu
def test_the_drivers_api(shell, programs):
    program = programs.build("cuda/driver_api.c", "-cudart=none", "-lcuda", compiler=NVCC)
    rank = profile(shell, program)
    assert (rank.counts("kernel", "copy"), rank.gaps) == ({"nothing": 7, "host to device": 1}, {})
    assert rank.counts("gpu_call")["cuLaunchKernel"] == 7


@needs_gpu
@pytest.mark.parametrize(("default", "streams"), [("legacy", 1), ("per-thread", 4)])
def test_threads(shell, programs, default, streams):
    program = programs.build("cuda/habits.cu", f"--default-stream={default}", compiler=NVCC)
    rank = profile(shell, program, "threads")
    assert (rank.kernels, rank.gaps) == ({f"{name}/spin": 5000 for name in "abcd"}, {})
    assert len({stream for _, _, stream in rank.streams}) == streams


@needs_gpu
@pytest.mark.parametrize(
    ("habit", "kernels", "gaps"),
    [
        ("reset", {"before/spin": 3, "running/spin": 2, "after/spin": 4}, {}),
        ("leave-early", {"done/spin": 3}, {"unfinished": 2}),
        ("destructors", {"main/spin": 3, "made after/spin": 1}, {}),
        ("forks", {"parent/spin": 7}, {}),
        ("fault", {"done/spin": 3}, {"unfinished": 1}),
    ],
)
def test_endings(shell, habits, habit, kernels, gaps):
    rank = profile_unharmed(shell, habits, habit)
    assert (rank.kernels, rank.gaps) == (kernels, gaps)


@needs_gpu
def test_copies_and_calls_that_run_nothing(shell, habits):
    rank = profile_unharmed(shell, habits, "copies")
    assert {key[0]: row["bytes"] for key, row in rank.streams.items()} == {
        "copies/memset": 1 << 20,
        "copies/host to device": 1 << 20,
        "copies/device to device": 1 << 20,
        "copies/device to host": 51200,
    }
    assert rank.gaps == {}


@needs_gpu
def test_times_before_a_kill_are_kept(shell, habits):
    rank = profile(shell, habits, "killed", status=KILLED)
    assert rank.kernels["busy/spin"] + rank.gaps["unfinished"] == 600
    assert rank.kernels["busy/spin"] > 150


@needs_gpu
def test_a_kill_in_a_hung_kernel(shell, habits):
    rank = profile(shell, habits, "hung", status=KILLED)
    assert (rank.kernels, rank.gaps["unfinished"]) == ({"done/spin": 5}, 1)
    assert shell.step("p")["ended"][0]["inside"] == ["cudaDeviceSynchronize"]


@needs_gpu
def test_a_hung_kernel_withholds_its_buffer(shell, habits):
    rank = profile(shell, habits, "hung-at-once", status=KILLED)
    assert (rank.kernels, rank.gaps["unfinished"]) == ({}, 6)


# Python


@needs_gpu
@needs("torch")
def test_times_agree_with_torchs_profiler(shell):
    loss, _, text = shell.run(*FRAMEWORKS, "train_profiled").stdout.partition("\n")
    theirs = json.loads(text)
    rank = profile(shell, *FRAMEWORKS, "train", spec="trace")
    assert (rank.result.stdout, rank.gaps) == (f"{loss}\n", {})
    counts, seconds = Counter(), 0
    for row in shell.step("p")["gpu"]:
        if row["kind"] == "kernel":
            counts[row["name"]] += row["calls"]
            seconds += row["time_s"]["sum"]
    assert counts == {name: count for name, (count, _) in theirs.items()}
    assert seconds == pytest.approx(sum(time for _, time in theirs.values()), 0.02)
    timeline, _ = export(shell, "p")
    assert all(call.begin <= operation.begin for call, operation in timeline.arrows)


@needs_gpu
@pytest.mark.parametrize(
    "habit",
    [
        *(pytest.param(h, marks=needs("torch")) for h in ("load", "graph", "compiled", "nccl")),
        pytest.param("with_cupy", marks=needs("cupy")),
    ],
)
def test_frameworks(shell, habit):
    rank = profile_unharmed(shell, *FRAMEWORKS, habit, env={"NCCL_SOCKET_IFNAME": "lo"})
    counted = sum(calls for path, calls in rank.kernels.items() if path.startswith("counted/"))
    assert (counted, rank.gaps) == (16, {})


@needs_gpu
@needs("jax")
def test_jax(shell):
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    rank = profile_unharmed(shell, *FRAMEWORKS, "with_jax", env=env)
    assert 16 in rank.kernels.values() and rank.gaps == {}


@needs_gpu
@needs("torch")
def test_torchs_profiler_begun_midway(shell):
    rank = profile_unharmed(shell, *FRAMEWORKS, "profile_midway")
    assert rank.gaps == {"off": 1}


@needs_gpu
@needs("torch")
def test_torchs_profiler_begun_first(shell):
    rank = profile(shell, *FRAMEWORKS, "train_profiled")
    assert json.loads(rank.result.stdout.partition("\n")[2])
    assert rank.gaps == {"off": 1}


@needs_gpu
@needs("torch")
@pytest.mark.parametrize("before", ["pass", "torch.ones(8, device='cuda')"], ids=["first", "late"])
def test_calipers_config_with_no_launcher(shell, before):
    script = f"""
import torch, jobprof
from pycaliper.config_manager import ConfigManager
{before}
manager = ConfigManager("cuda-activity-report")
manager.start()
values = torch.empty(1024, device="cuda")
with jobprof.region("counted"):
    for _ in range(16):
        values.add_(1)
    torch.cuda.synchronize()
manager.flush()
"""
    text = shell.run(sys.executable, "-c", script).stderr
    assert re.search(r"GPU kernels(.*\n){1,2}.* 16 ", text) and "Warning" not in text, text


# Sampling


@needs_gpu
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_kernels_go_to_the_paths_that_launched_them(shell, programs, runtime):
    program = programs.build("cuda/real.cu", f"-cudart={runtime}", compiler=NVCC)
    rows = rows_by_path(sample(shell, program, spec=settings(shell, rate=10000)))
    kernels = {path: some for path, some in rows.items() if some[0]["kind"] == "kernel"}
    assert sum(row["samples"] for some in kernels.values() for row in some) == 17
    assert [path for path in kernels if "main" not in path.split(";") or "libcu" in path] == []


@needs_gpu
@needs("torch")
def test_pytorchs_kernels_lie_below_their_python_callers(shell):
    script = """if True:
        import torch
        def multiply(a):
            return a @ a
        a = torch.ones(1024, 1024, device="cuda")
        for _ in range(20):
            multiply(a)
        torch.cuda.synchronize()"""
    rows = rows_by_path(sample(shell, sys.executable, "-c", script))
    below = (some for path, some in rows.items() if path.startswith("<module>;multiply;"))
    assert sum(row["samples"] for some in below for row in some if row["kind"] == "kernel") >= 20
