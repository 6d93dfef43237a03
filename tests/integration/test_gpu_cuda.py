"""The CUDA back end, with NVIDIA's own records and parser and a stand-in for the driver."""

import os
import random
import shutil
import signal
import statistics
from collections import Counter
from pathlib import Path

import pytest
from cudas import (
    CONTEXT_CREATED,
    CONTEXT_ENDING,
    COPY,
    FATAL_ERROR,
    KERNEL,
    MEMSET,
    NODE_CREATED,
    PEER_COPY,
    RUNNING,
    START,
    UNTIMED,
    WHEELS,
    Cupti,
    Rank,
    Stage,
    call,
    launch,
    region,
    script,
    work,
)
from harness import PREFIX, WITH_JOBPROF

MODULE = PREFIX / "lib/jobprof/cuda.so"
VARIABLE = "CUDA_INJECTION64_PATH"
KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)

pytestmark = pytest.mark.skipif(not MODULE.exists(), reason="built without CUPTI's headers")


@pytest.fixture(scope="module")
def stage(programs):
    return Stage(programs, Cupti.of_build())


@pytest.fixture(
    scope="module", params=["built", *(pytest.param(r, marks=pytest.mark.full) for r in WHEELS)]
)
def release(request, programs):
    """As `stage`, for each release of CUPTI. The module stays the one that was installed."""
    if request.param == "built":
        return request.getfixturevalue("stage")
    return Stage(programs, Cupti.of_release(request.param))


@pytest.fixture(autouse=True)
def no_toolkit_named(shell):
    for name in (VARIABLE, "CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"):
        shell.environment.pop(name, None)


def play(shell, stage, *parts, env=None, spec="default", status=(0,), program=None):
    shutil.rmtree(shell.folder / "p", ignore_errors=True)
    command = (program or stage.program, script(shell.folder, *parts))
    env = {"JOBPROF_CUPTI": str(stage.stand_in)} | (env or {})
    run = ("jobprof", "run", "--profile", spec, "-o", "p", "--")
    result = shell.run(*run, *command, env=env, check=False)
    assert result.returncode in status, result.stderr
    return Rank(shell.folder / "p", result)


# What is recorded


def test_kernels_by_region_device_and_stream(shell, release):
    times = [1000, 2000, 4000, 9000]
    rank = play(
        shell,
        release,
        "begin early",
        START,
        launch("first"),
        "end early",
        region("solve", *(launch("_Z4stepPf", ns=ns) for ns in times)),
        region("solve", region("halo", launch("pack", device=2, stream=13, ns=RUNNING))),
        region("other", "complete 500", launch("pack", device=2, stream=14)),
        call("cuLaunchKernelEx_ptsz", work(KERNEL, "outside")),
        "state",
    )
    assert rank.gaps == {}
    assert {key: row["calls"] for key, row in rank.streams.items()} == {
        ("early/first", 0, 7): 1,
        ("solve/_Z4stepPf", 0, 7): 4,
        ("solve/halo/pack", 2, 13): 1,
        ("other/pack", 2, 14): 1,
        ("outside", 0, 7): 1,
    }
    step = rank.streams["solve/_Z4stepPf", 0, 7]
    figures = [step[key] * 1e9 for key in ("time_s", "shortest_s", "longest_s", "stddev_s")]
    assert figures == pytest.approx([16000, 1000, 9000, statistics.stdev(times)])
    assert rank.streams["solve/halo/pack", 2, 13]["time_s"] == pytest.approx(500e-9)
    assert (rank.states[0]["clock"], rank.states[0]["kinds"]) == ("monotonic", "4")
    columns = ("backend", "device", "id", "model", "operations")
    assert [tuple(row[key] for key in columns) for row in rank.table("gpu_devices")] == [
        ("cuda", 0, "GPU-00102030-4050-6070-8090-a0b0c0d0e0f0", "Model 0", 6),
        ("cuda", 1, "GPU-01112131-4151-6171-8191-a1b1c1d1e1f1", "Model 1", 0),
        ("cuda", 2, "GPU-02122232-4252-6272-8292-a2b2c2d2e2f2", "Model 2", 2),
    ]
    reported = {row["mangled_name"] or row["name"]: row["calls"] for row in shell.step("p")["gpu"]}
    assert reported["_Z4stepPf"] == 4


def test_copies_and_memsets(shell, release):
    # One call may make several records, as a batch does. Each direction has a bit of the size.
    copies = (work(COPY, direction=kind, size=1 << kind) for kind in range(11))
    rank = play(
        shell,
        release,
        START,
        region("all", call("cudaMemcpyAsync", *copies)),
        region("peer", call("cudaMemcpyPeerAsync", work(PEER_COPY, size=5 << 32, device=1))),
        region("fill", *(call("cudaMemset", work(MEMSET, size=n, stream=9)) for n in (10, 30))),
    )
    assert rank.gaps == {}
    assert {key: (row["calls"], row["bytes"]) for key, row in rank.streams.items()} == {
        ("all/other copy", 0, 7): (1, 1),
        ("all/host to device", 0, 7): (2, 2 + 8),
        ("all/device to host", 0, 7): (2, 4 + 16),
        ("all/device to device", 0, 7): (4, 32 + 64 + 128 + 256),
        ("all/host to host", 0, 7): (1, 512),
        ("all/peer to peer", 0, 7): (1, 1024),
        ("peer/peer to peer", 1, 7): (1, 5 << 32),
        ("fill/memset", 0, 9): (2, 40),
    }
    assert rank.counts("memset") == {"fill/memset": 2}


def test_calls_are_outermost_plainly_named_and_told_from_waits(shell, release):
    waits = ["cudaDeviceSynchronize", "cuStreamSynchronize", "cudaEventSynchronize", "cudaFree"]
    waits += ["cudaFreeHost", "cuMemFree", "cudaMemcpy2D", "cuMemcpyDtoH", "cudaDeviceReset"]
    others = ["cudaMalloc", "cudaMemset", "cudaMemcpyAsync", "cudaFreeAsync", "cuMemFreeAsync"]
    others += ["cudaStreamWaitEvent", "cudaEventQuery", "cudaLaunchHostFunc", "cuMemAddressFree"]
    others += ["cudaGraphAddMemcpyNode"]
    rank = play(
        shell,
        release,
        START,
        *map(call, waits + others),
        call("cudaGetLastError"),
        call("cuCtxGetCurrent"),
        region("r", call("cudaMemcpy_ptds", call("cuMemcpyHtoD_v2", "sleep 20000"))),
        region("r", call("cudaMemcpy"), call("cuMemAlloc_v2"), call("cudaMalloc", result=2)),
        "enter cudaStreamQuery jump-out",
        call("cudaStreamQuery"),
        call("cudaStreamCreate"),
    )
    assert rank.gaps == {}
    assert rank.counts("gpu_wait") == dict.fromkeys(waits, 1) | {"r/cudaMemcpy": 2}
    assert rank.counts("gpu_call") == dict.fromkeys(others, 1) | {
        "r/cuMemAlloc": 1,
        "r/cudaMalloc": 1,
        "cudaStreamQuery": 2,
        "cudaStreamCreate": 1,
    }
    (row,) = rank.table("ranks")
    assert 0.019 < row["gpu_wait_s"] < row["gpu_call_s"] < row["elapsed_s"]


def test_the_calls_that_cuda_13_adds(shell, release):
    if release.cupti.version() < 130000:
        pytest.skip("CUDA 12 has other calls for this")
    batch = (work(COPY, direction=1, size=100), work(COPY, direction=1, size=28))
    rank = play(
        shell,
        release,
        START,
        call("__cudaPushCallConfiguration"),
        call("__cudaGetKernel"),
        region("r", call("__cudaLaunchKernel", work(KERNEL, "k")), launch("k")),
        region("r", call("cudaMemcpyBatchAsync", *batch)),
    )
    assert rank.counts("gpu_call") == {"r/cudaLaunchKernel": 2, "r/cudaMemcpyBatchAsync": 1}
    assert (rank.kernels, rank.gaps) == ({"r/k": 2}, {})
    assert rank.streams["r/host to device", 0, 7]["bytes"] == 128


@pytest.mark.parametrize("announced", [NODE_CREATED, ""], ids=["announced", "unannounced"])
def test_a_graphs_nodes_belong_to_the_region_that_launched_it(shell, release, announced):
    nodes = [work(KERNEL, "node")] * 100 + [work(COPY, direction=2, size=8)]
    replay = call("cudaGraphLaunch", call("cuGraphLaunch", *nodes))
    rank = play(
        shell,
        release,
        START,
        call("cudaStreamBeginCapture", call("cuStreamBeginCapture_v2")),
        region("capture", call("cudaLaunchKernel", announced), call("cudaMemcpyAsync", announced)),
        call("cudaStreamEndCapture", call("cuStreamEndCapture")),
        region("a", replay, replay),
        region("b", replay, call("cudaGraphLaunch")),
    )
    assert (rank.kernels, rank.gaps) == ({"a/node": 200, "b/node": 100}, {})
    assert rank.counts("copy") == {"a/device to host": 2, "b/device to host": 1}
    assert rank.counts("gpu_call")["a/cudaGraphLaunch"] == 2


def test_records_may_carry_the_id_of_the_inner_call(shell, stage):
    inner = f"enter-apart cuLaunchKernel {work(KERNEL, 'k')} leave 0"
    hidden = call("cudaMalloc", call("cuMemsetD8_v2", work(MEMSET)))
    rank = play(shell, stage, START, region("r", call("cudaLaunchKernel", inner), hidden))
    assert (rank.counts("kernel", "memset"), rank.gaps) == ({"r/k": 1, "r/memset": 1}, {})


def test_a_pause_leaves_out_what_it_launches(shell, stage):
    before, during = launch("before", ns=RUNNING), launch("during", ns=RUNNING)
    rank = play(shell, stage, START, before, "pause", during, "complete 10 resume", launch("after"))
    assert (rank.kernels, rank.gaps) == ({"before": 1, "after": 1}, {})


@pytest.mark.parametrize("seed", range(2))
def test_random_threads_add_up(shell, release, seed):
    """Ids leap as they do in a loop that polls, by strides that would collide, and wrap around."""
    rng = random.Random(seed)
    times, scripts = Counter(), []
    for _ in range(4):
        parts = []
        for _ in range(1500):
            where, name, ns = rng.choice("abc"), rng.choice("xyz"), rng.randrange(1, 10**6)
            facts = {"device": rng.randrange(3), "stream": rng.randrange(2)}
            parts.append(region(where, launch(name, ns=ns, **facts)))
            parts.append(f"skip-ids {rng.choice([0, 0, 7, 2**15 - 1, 2**18 - 1])}")
            times[(f"{where}/{name}", *facts.values())] += ns
        scripts.append(script(shell.folder, *parts))
    threads = f"threads 4 {' '.join(map(str, scripts))}"
    rank = play(shell, release, START, f"skip-ids {2**32 - 10**8}", threads)
    assert (sum(rank.kernels.values()), rank.gaps) == (6000, {})
    assert {key: round(row["time_s"] * 1e9) for key, row in rank.streams.items()} == times


@pytest.mark.parametrize(
    ("refusals", "models"), [("1", ["Model 0", "Model 1", "Model 2"]), ("99", ["unknown"])]
)
def test_a_driver_that_will_not_name_its_devices(shell, stage, refusals, models):
    parts = ("init", call("cudaGetDeviceCount"), CONTEXT_CREATED, launch("k", device=1))
    rank = play(shell, stage, *parts, env={"DRIVER_REFUSALS": refusals})
    assert [device["model"] for device in rank.table("gpu_devices")] == models
    assert list(rank.streams) == [("k", 1, 7)]


def test_a_process_that_only_starts_the_driver_names_its_devices(shell, stage):
    rank = play(shell, stage, "init")
    assert (len(rank.table("gpu_devices")), rank.tree, rank.gaps) == (3, [], {})


# What is missing


def test_each_kind_of_loss_is_counted_once(shell, release):
    rank = play(
        shell,
        release,
        START,
        launch("fine"),
        *[launch("untimed", ns=UNTIMED)] * 2,
        *[call("cudaLaunchKernel", work(0))] * 3,
        *[work(KERNEL, "stray")] * 4,
        call("cudaLaunchKernel", result=9),
        call("cudaMemcpy"),
        f"threads 1 {script(shell.folder, *[launch('running', ns=RUNNING)] * 5)}",
    )
    assert rank.kernels == {"fine": 1, "stray": 4}
    assert rank.gaps == {"untimed": 2, "dropped": 3, "no origin": 4, "unfinished": 5}


def test_a_kernel_whose_record_never_comes_is_unfinished(shell, stage):
    """So it goes when a profiler in the program takes CUPTI's buffers for itself."""
    capture = (call("cudaStreamBeginCapture"), call("cudaStreamEndCapture", result=901))
    rank = play(shell, stage, START, *capture, call("cudaLaunchKernel"), call("cuLaunchKernel"))
    assert rank.gaps == {"unfinished": 2}


def test_a_killed_process_keeps_its_kernels(shell, stage):
    """The hung kernel withholds its own buffer, and no more. Nothing is forced out."""
    empty, captured = call("cudaMemcpyAsync"), call("cudaLaunchKernel", NODE_CREATED)
    rank = play(
        shell,
        stage,
        START,
        f"threads 1 {script(shell.folder, empty, region('r', *[launch('done')] * 10))}",
        launch("hung", ns=RUNNING),
        launch("behind"),
        "await-drain state",
        captured,
        launch("late"),
        "enter cudaDeviceSynchronize kill",
        status=KILLED,
    )
    assert (rank.kernels, rank.gaps["unfinished"]) == ({"r/done": 10}, 3)
    assert rank.states[0]["forced"] == "0"
    assert shell.step("p")["ended"][0]["inside"] == ["cudaDeviceSynchronize"]


def test_a_gpu_that_is_never_idle_withholds_little(shell, stage):
    parts = [f"complete 10 {launch('k', ns=RUNNING)}"] * 100
    rank = play(shell, stage, START, *parts, "kill", status=KILLED)
    assert rank.kernels["k"] + rank.gaps["unfinished"] == 100
    assert rank.gaps["unfinished"] < 40


@pytest.mark.full
def test_memory_is_bounded_when_nothing_finishes(shell, stage):
    count = 400_000
    launches = [call("cuLaunchKernel", work(KERNEL, "k", ns=RUNNING))] * count
    rank = play(shell, stage, START, region("r", *launches), "complete 10")
    assert set(rank.gaps) == {"dropped", "no origin"}
    assert rank.kernels["k"] == rank.gaps["no origin"]
    assert sum(rank.kernels.values()) + rank.gaps["dropped"] == count
    assert sum(rank.kernels.values()) * 200 < 64 << 20


@pytest.mark.parametrize(
    "ending",
    ["enter cudaDeviceReset", "enter cuCtxDestroy_v2", f"enter cudaFree {CONTEXT_ENDING}"],
    ids=["reset", "destroy", "release"],
)
def test_records_are_fetched_before_a_context_ends(shell, stage, ending):
    rank = play(shell, stage, START, launch("k"), ending, "kill", status=KILLED)
    assert (rank.kernels, rank.gaps.get("unfinished")) == ({"k": 1}, None)


def test_exit_handlers_that_use_cuda(shell, stage):
    """The stand-in aborts if it is flushed after its own handler has run."""
    last = script(shell.folder, launch("too-late"), call("cudaDeviceReset"))
    rank = play(shell, stage, f"at-exit {last}", START, launch("k"))
    assert (rank.kernels, rank.gaps) == ({"k": 1}, {"unfinished": 1})

    destructor = script(shell.folder, "complete 10", launch("destructor"))
    rank = play(
        shell, stage, f"init at-exit {destructor} {CONTEXT_CREATED}", launch("k", ns=RUNNING)
    )
    assert (rank.kernels, rank.gaps) == ({"k": 1, "destructor": 1}, {})


def test_the_child_of_a_fork_leaves_cupti_alone(shell, stage):
    """The stand-in aborts if a child flushes it."""
    child = script(shell.folder, launch("child"), call("cudaDeviceReset"))
    rank = play(shell, stage, START, launch("parent"), f"fork {child}", launch("parent"))
    assert (rank.kernels, rank.gaps) == ({"parent": 2}, {})


@pytest.mark.full
def test_exit_does_not_hang_on_a_lock_of_cuptis(shell, stage):
    rank = play(shell, stage, START, launch("k", ns=RUNNING), "jam")
    assert rank.gaps == {"unfinished": 1}


# Stepping aside


def test_the_module_exports_its_entry_and_needs_only_libc(shell):
    symbols = shell.run("nm", "-D", "--defined-only", MODULE).stdout
    assert [line.split()[-1] for line in symbols.splitlines()] == ["InitializeInjection"]
    needed = [
        line for line in shell.run("readelf", "-d", MODULE).stdout.splitlines() if "NEEDED" in line
    ]
    assert needed and not any("libcu" in line for line in needed)


def test_it_is_inert_unless_gpu_work_is_recorded(shell, stage):
    env = {VARIABLE: str(MODULE), "JOBPROF_CUPTI": str(stage.stand_in)}
    alone = shell.run(stage.program, script(shell.folder, START, "state"), env=env)
    assert (alone.stdout, alone.stderr) == ("library=none\n", "")
    rank = play(shell, stage, START, "state", env=env, spec="-gpu")
    assert (rank.states, rank.gaps) == ([{"library": "none"}], {})


def test_the_variable_is_set_only_for_the_gpu_feature(shell):
    show = ("sh", "-c", f"echo ${{{VARIABLE}-unset}}")
    for spec, value in (("default", MODULE.resolve()), ("-gpu", "unset")):
        result = shell.run("jobprof", "run", f"--profile={spec}", "-o", f"p{spec}", "--", *show)
        assert result.stdout == f"{value}\n"


def test_an_automatic_profile_leaves_the_variable_unset(site, member, public_prefix):
    site.automatic()
    show = ("sh", "-c", f"echo ${{{VARIABLE}-unset}} ${{JOBPROF_FEATURES:+profiled}}")
    assert member.run("srun", *show).stdout == "unset profiled\n"
    asked = member.run("srun", "--profile", *show)
    assert asked.stdout == f"{public_prefix}/lib/jobprof/cuda.so profiled\n"


def test_another_tools_variable_is_left_and_reported(shell):
    env = {VARIABLE: "/opt/tool/injection.so"}
    result = shell.run("jobprof", "run", "-o", "p", "--", "printenv", VARIABLE, env=env)
    assert result.stdout == "/opt/tool/injection.so\n"
    (warning,) = shell.step("p")["warnings"]
    assert "another tool holds" in warning and VARIABLE in warning


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("cuptiSubscribe:39:1", "another profiler or debugger holds CUPTI"),
        ("cuptiSubscribe:15:1", "cuptiSubscribe: NOT_INITIALIZED"),
        ("cuptiEnableDomain:35:2", "cuptiEnableDomain: INSUFFICIENT_PRIVILEGES"),
        ("cuptiActivityRegisterCallbacks:999:1", "offering buffers: UNKNOWN"),
        ("cuptiActivityEnable:14:3", "cuptiActivityEnable: NOT_COMPATIBLE"),
    ],
)
def test_a_failed_start_leaves_cupti_as_it_was(shell, stage, failure, cause):
    rank = play(shell, stage, START, launch("k"), "state", env={"STAND_IN_FAILS": failure})
    assert (rank.cause, rank.gaps, rank.tree) == (f"CUDA: {cause}", {"off": 1}, [])
    assert [rank.states[0][key] for key in ("subscribed", "kinds", "clock")] == [
        "0",
        "0",
        "default",
    ]


def test_the_real_library_fails_without_a_driver(shell, release):
    rank = play(shell, release, START, env={"JOBPROF_CUPTI": str(release.cupti.library)})
    assert rank.cause.startswith("CUDA: cuptiSubscribe: ")


def test_libraries_that_will_not_do(shell, stage):
    for library, cause in {
        "/absent/libcupti.so": "the library in JOBPROF_CUPTI cannot be loaded",
        "libm.so.6": "libcupti lacks cuptiActivityDisable",
        stage.stand_in_with(
            "-DCLAIMED_VERSION=140000"
        ): "CUPTI version 140000 is not of CUDA 12 or 13",
    }.items():
        rank = play(shell, stage, START, env={"JOBPROF_CUPTI": str(library)})
        assert rank.cause == f"CUDA: {cause}"


def test_a_fatal_error_in_cupti_is_reported(shell, stage):
    if stage.cupti.version() < 22:
        pytest.skip("this CUPTI announces no errors")
    before = (launch("k"), call("cudaDeviceReset"), "enter cudaMalloc")
    rank = play(shell, stage, START, *before, FATAL_ERROR, region("after", launch("lost")))
    assert rank.cause == "CUDA: CUPTI stopped with a fatal error during the run"
    assert (rank.kernels, rank.counts("region")) == ({"k": 1}, {"after": 1})


# Finding CUPTI


def chosen(shell, stage, *first, program=None, **env):
    env = {"JOBPROF_CUPTI": ""} | {name: str(value) for name, value in env.items()}
    rank = play(shell, stage, *first, START, launch("k"), "state", env=env, program=program)
    assert rank.kernels == {"k": 1}, rank.warnings
    return os.path.relpath(rank.states[0]["library"], shell.folder)


def runtime_at(stage, path):
    """Only its name and place matter."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(stage.programs.build("process/hello.c", "-shared", "-fPIC"), path)
    return f"load {path}"


def driver_of(shell, stage, release):
    """The environment in which the driver's file is named as in that release."""
    shutil.copy(stage.driver, shell.folder / f"libcuda.so.{release}")
    (shell.folder / "libcuda.so.1").symlink_to(f"libcuda.so.{release}")
    return {"LD_LIBRARY_PATH": str(shell.folder)}


@pytest.mark.parametrize(
    ("runtime", "cupti"),
    [
        ("toolkit/lib64/libcudart.so.12", "toolkit/extras/CUPTI/lib64/libcupti.so.12"),
        ("nvidia/cuda_runtime/lib/libcudart.so.12", "nvidia/cuda_cupti/lib/libcupti.so.12"),
        ("nvidia/cu13/lib/libcudart.so.13", "nvidia/cu13/lib/libcupti.so.13"),
        ("app.libs/libcudart-9335f6a2.so.12", "home/lib64/libcupti.so.12"),
    ],
)
def test_cupti_is_of_the_programs_own_release(shell, stage, runtime, cupti):
    for path in (cupti, "home/lib64/libcupti.so.13"):
        stage.install(shell.folder / path)
    load = runtime_at(stage, shell.folder / runtime)
    assert chosen(shell, stage, load, CUDA_HOME=shell.folder / "home") == cupti


def test_a_loaded_cupti_comes_first_and_then_pythons(shell, stage):
    wheel = "venv/lib/python3.11/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12"
    for path in ("own/libcupti-1a2b.so.12", wheel, "home/lib64/libcupti.so.13"):
        stage.install(shell.folder / path)
    home = {"CUDA_HOME": shell.folder / "home"}
    load = f"load {shell.folder}/own/libcupti-1a2b.so.12"
    assert chosen(shell, stage, load, **home) == "own/libcupti-1a2b.so.12"
    assert chosen(shell, stage, VIRTUAL_ENV=shell.folder / "venv", **home) == wheel
    python = shell.folder / "venv/bin/python"
    python.parent.mkdir()
    python.symlink_to(stage.program)
    assert chosen(shell, stage, program=python, **home) == wheel


@pytest.mark.parametrize(("driver", "major"), [("575.57.08", 12), ("580.65.06", 13)])
def test_cupti_is_no_newer_than_the_driver(shell, stage, driver, major):
    for each in (12, 13):
        stage.install(shell.folder / f"home/lib64/libcupti.so.{each}")
    found = chosen(shell, stage, CUDA_HOME=shell.folder / "home", **driver_of(shell, stage, driver))
    assert found == f"home/lib64/libcupti.so.{major}"


def test_the_systems_cupti_is_the_last_resort(shell, stage):
    """It is the real one, which gets as far as finding no driver."""
    rank = play(shell, stage, START, env={"JOBPROF_CUPTI": ""})
    assert rank.cause.startswith("CUDA: cuptiSubscribe: ")


def test_no_cupti_for_an_old_driver(shell, stage):
    env = driver_of(shell, stage, "575.57.08") | {"JOBPROF_CUPTI": ""}
    known = shell.run("/sbin/ldconfig", "-p").stdout
    if "libcupti.so.12" in known or any(Path("/usr/local/cuda").glob("**/libcupti.so.12")):
        pytest.skip("this machine has the CUPTI of CUDA 12")
    if stage.cupti.version() < 130000:
        pytest.skip("the build's own CUPTI suits every driver")
    rank = play(shell, stage, START, env=env)
    assert rank.cause == "CUDA: no libcupti for this driver; set JOBPROF_CUPTI"


# With a GPU


def test_a_real_program_agrees_with_cuda_events(shell, programs):
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("nvcc is not installed")
    flags = [flag.replace("-Wl,", "-Xlinker=") for flag in WITH_JOBPROF]
    program = programs.build("cuda/real.cu", *flags, compiler=nvcc)
    output = shell.run("jobprof", "run", "-o", "p", "--", program).stdout
    if output.startswith("no device"):
        pytest.skip(f"built, but not run on a GPU: {output.strip()}")
    step = shell.step("p")
    rows = {("/".join(row["region"]), row["name"]): row for row in step["gpu"]}
    assert {key: row["calls"] for key, row in rows.items() if key[0]} == {
        ("copies", "memset"): 1,
        ("copies", "host to device"): 1,
        ("copies", "device to host"): 1,
        ("timed", "spin"): 10,
        ("graph", "node"): 6,
    }
    assert rows["timed", "spin"]["time_s"]["sum"] == pytest.approx(float(output), 0.02)
    assert not [warning for warning in step["warnings"] if "GPU operation" in warning]
