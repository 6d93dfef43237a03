"""The AMD back end, against the stand-ins for ROCm in tests/apps/rocm. player.c has the scripts'
language. No test here runs AMD's own code."""

import os
import random
import shutil
import signal
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import h5py
import pytest
from harness import APPS, PREFIX, ROOT, WITH_JOBPROF, Shell, by_name, by_path, local_environment

SOURCES = APPS / "rocm"
HEADERS = SOURCES / "include"
SDK = "librocprofiler-sdk.so"
OFF = "GPU work was not recorded"
OLDER_TOOLS = "HSA loads its older tools\n"
TWO_KERNELS = ["load 1 axpy.kd", "kernel 1 0 0 10 20", "kernel 1 0 0 30 40", "sync"]


def configure(shell, rocm):
    """Configures the project for the ROCm in a folder, and returns the features that are on."""
    command = ("cmake", "-S", ROOT, "-B", "build", "-DBUILD_TESTING=OFF", "-DJOBPROF_WERROR=ON")
    output = shell.run(*command, "-UROCPROFILER_SDK_*", env={"ROCM_PATH": str(rocm)}).stdout
    return output.split("have been enabled")[-1].split("have been disabled")[0]


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("rocm"), local_environment())


@pytest.fixture(scope="module")
def installation(workshop):
    """A copy of jobprof, with the module that CMake builds for the stand-in's headers."""
    assert "ROCM" in configure(workshop, SOURCES)
    workshop.run("cmake", "--build", "build", "--target", "rocm_module", "--parallel", 2)
    prefix = shutil.copytree(PREFIX, workshop.folder / "prefix", symlinks=True)
    shutil.copy(workshop.folder / "build/libprof/gpu/rocm/rocm.so", prefix / "lib/jobprof")
    return prefix


@pytest.fixture(scope="module")
def rocm(workshop):
    """A folder with the stand-in libraries, and the player as a program and as a library."""
    folder = workshop.folder / "lib"
    folder.mkdir()

    def build(name, *words):
        words = [SOURCES / word if word.endswith(".c") else word for word in words]
        flags = ("-D_GNU_SOURCE", f"-I{HEADERS}", "-pthread", "-ldl", "-Wl,-rpath,$ORIGIN")
        if ".so" in name:
            flags += ("-shared", "-fPIC", f"-Wl,-soname,{name}")
        workshop.run("cc", "-o", name, *words, *flags, cwd=folder)

    build("librocprofiler-register.so.0", "register.c")
    build(f"{SDK}.1", "sdk_tools.c", "sdk_tracing.c")
    (folder / SDK).symlink_to(f"{SDK}.1")
    build("libamdhip64.so.7", "runtime.c", "librocprofiler-register.so.0")
    build("other_tool.so", "other_tool.c", f"{SDK}.1")
    build("libroctracer64.so.4", "roctracer.c")
    build("empty.so", "-xc", "/dev/null")
    build("player", "player.c", "libamdhip64.so.7", "-rdynamic", *WITH_JOBPROF)
    build("player.so", "player.c", "libamdhip64.so.7", *WITH_JOBPROF)
    return folder


@pytest.fixture
def rocm_without_sdk(rocm, tmp_path):
    return shutil.copytree(rocm, tmp_path / "bare", ignore=shutil.ignore_patterns(f"{SDK}*"))


@dataclass
class Run:
    output: str
    status: int
    step: dict
    folder: Path

    def table(self, name):
        with h5py.File(self.folder / "step-0/rank-0.h5") as file:
            return file["rank-0"][name][()]

    @property
    def counts(self):
        """Operations, by region and name."""
        return {("/".join(row["region"]), row["name"]): row["calls"] for row in self.step["gpu"]}

    @property
    def warnings(self):
        return {row["text"].decode(): row["count"] for row in self.table("warnings")}

    def warned(self, words):
        return sum(count for text, count in self.warnings.items() if words in text)

    def assert_stepped_aside(self, cause):
        (warning,) = self.warnings
        assert OFF in warning
        assert cause in warning
        assert self.warned(OFF) == 1
        assert self.counts == {}


@pytest.fixture
def play(shell, installation, rocm):
    """Profiles the player with a script. `variables` are set for it alone."""

    def run(script, *variables, player=(rocm / "player",), prefix=installation, **options):
        options = {"spec": "default", "check": True} | options
        jobprof = (prefix / "bin/jobprof", "run", "--profile", options["spec"], "-o", "p", "--")
        command = (*jobprof, "env", *variables, *player, "\n".join(script))
        result = shell.run(*command, check=options["check"], timeout=60)
        return Run(result.stdout, result.returncode, shell.step("p"), shell.folder / "p")

    return run


def in_python(rocm):
    """The player as a library of local scope, as Python loads its extensions."""
    code = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).play_script(sys.argv[2].encode())"
    return ("/usr/bin/python3", "-c", code, rocm / "player.so")


def preloading(rocm, *libraries):
    paths = ":".join(str(rocm / library) for library in libraries)
    return ("sh", "-c", f'LD_PRELOAD=$LD_PRELOAD:{paths} exec "$@"', "sh", rocm / "player")


# What is recorded.


def test_kernels_belong_to_the_region_that_launched_them(play):
    run = play(
        [
            *("load 1 _Z4axpyPdi.kd", "load 2 plain", "load 3 never_runs.kd"),
            *("begin solve", "kernel 1 0 0 100 300", "begin halo", "kernel 1 0 0 400 500"),
            *("dispatch 2 0 0 500 510", "end halo", "kernel 1 0 0 600 1000", "end solve"),
            *("kernel 2 0 0 1000 1001", "kernel 9 0 0 1001 1002", "unload 1 _Z4axpyPdi.kd"),
            *("begin wait", "sync", "end wait"),
        ]
    )
    rows = {("/".join(r["region"]), r["mangled_name"] or r["name"]): r for r in run.step["gpu"]}
    assert {key: row["calls"] for key, row in rows.items()} == {
        ("solve", "_Z4axpyPdi"): 2,
        ("solve/halo", "_Z4axpyPdi"): 1,
        ("solve/halo", "plain"): 1,
        ("", "plain"): 1,
        ("", "(unnamed)"): 1,
    }
    axpy = rows["solve", "_Z4axpyPdi"]
    assert axpy["time_s"]["sum"] == pytest.approx(600e-6)
    assert (axpy["shortest_s"], axpy["longest_s"]) == pytest.approx((200e-6, 400e-6))
    assert run.warnings == {}
    assert run.output == ""


def test_copies_have_a_direction_bytes_and_a_device(play):
    copies = ["-1 0 1000", "-1 0 24", "1 -1 5000000000", "2 2 7", "1 2 8", "-1 -1 9"]
    run = play([f"copy {copy} 10 20" for copy in copies])
    assert {
        row["name"]: (row["kind"], row["calls"], row["bytes"], row["streams"][0]["device"])
        for row in run.step["gpu"]
    } == {
        "host to device": ("copy", 2, 1024, 0),
        "device to host": ("copy", 1, 5_000_000_000, 1),
        "device to device": ("copy", 1, 7, 2),
        "peer to peer": ("copy", 1, 8, 1),
    }
    assert run.warnings == {}


def test_every_gpu_is_named_whether_used_or_not(play):
    devices = play(["load 1 a.kd"]).table("gpu_devices")
    assert devices[["backend", "device", "id", "model", "operations"]].tolist() == [
        (b"rocm", 0, b"0001:c1:00.0/renderD128", b"AMD Instinct MI300X", 0),
        (b"rocm", 1, b"0001:d6:05.2/renderD129", b"gfx942", 0),
        (b"rocm", 2, b"0001:d6:05.2/renderD130", b"gfx942", 0),
    ]


def test_hip_calls_are_timed_and_blocking_ones_told_apart(play):
    blocking = ["hipCtxSynchronize", "hipStreamSynchronize_spt", "hipMemcpy", "hipDrvMemcpy3D"]
    blocking += ["hipFree"]
    others = ["hipMalloc", "hipMemcpyAsync", "hipFreeAsync", "hipStreamWaitEvent"]
    others += ["hipGraphAddMemcpyNode"]
    calls = [f"call {name}" for name in (blocking + others) * 2]
    run = play(["begin setup", *calls, "call hipUnknownToTheSdk", "end setup"])
    recorded = by_name(by_path(run.step["regions"])["setup"]["gpu_calls"])
    assert {name: (call["calls"], call["blocking"]) for name, call in recorded.items()} == {
        name: (2, name in blocking) for name in blocking + others
    }
    assert all(call["time_s"]["sum"] > 0.0015 for call in recorded.values())


def test_each_thread_launches_from_its_own_regions(play):
    launches = ["kernel 1 0 0 10 20"] * 500
    run = play(["load 1 a", "begin main", "threads 4", "begin work", *launches, "end work", "sync"])
    assert run.counts == {("main/work", "a"): 2000}
    assert run.warned("GPU") == 0


@pytest.mark.parametrize("seed", [1, 2])
def test_totals_of_random_work(play, seed):
    """More kernels than a buffer holds, reported out of order."""
    chance = random.Random(seed)
    script = [f"load {kernel} k{kernel}.kd" for kernel in range(4)]
    durations, busy_microseconds, regions = defaultdict(list), defaultdict(set), []
    for _ in range(2500):
        if chance.random() < 0.02:
            if regions and chance.random() < 0.6:
                script.append(f"end {regions.pop()}")
            else:
                regions.append(chance.choice("ab"))
                script.append(f"begin {regions[-1]}")
        kernel, gpu, queue = chance.randrange(4), chance.randrange(3), chance.randrange(2)
        begin, took = chance.randrange(1, 500_000), chance.randrange(1, 900)
        script.append(f"kernel {kernel} {gpu} {queue} {begin} {begin + took}")
        durations[tuple(regions), f"k{kernel}", gpu, queue + 1].append(took * 1e-6)
        busy_microseconds[gpu].update(range(begin, begin + took))
    run = play([*script, *(f"end {region}" for region in reversed(regions))])

    streams = {
        (tuple(row["region"]), row["name"], stream["device"], stream["stream"]): stream
        for row in run.step["gpu"]
        for stream in row["streams"]
    }
    assert streams.keys() == durations.keys()
    for key, times in durations.items():
        found = [streams[key][name] for name in ("calls", "sum_s", "shortest_s", "longest_s")]
        assert found == pytest.approx([len(times), sum(times), min(times), max(times)])
        if len(times) > 1:
            assert streams[key]["stddev_s"] == pytest.approx(statistics.stdev(times), abs=1e-9)
    busy = [len(busy_microseconds[gpu]) * 1e-6 for gpu in range(3)]
    assert list(run.table("gpu_devices")["busy_s"]) == pytest.approx(busy)
    assert run.warnings == {}


def test_a_suspension_does_not_move_kernels(play):
    """On CLOCK_MONOTONIC the two overlap by half. The SDK stamps them an hour apart."""
    first, second = "kernel 1 0 0 100000 300000", "kernel 1 0 1 200000 400000"
    run = play(["load 1 a", "suspend 60", first, "sync", "flush", "suspend 3600", second])
    assert run.table("gpu_devices")["busy_s"][0] == pytest.approx(0.3, abs=0.02)


def test_dropped_and_untimed_records_are_counted(play):
    five = ["kernel 1 0 0 10 20"] * 5
    batches = [["lose 2", *five, "sync", "flush"], ["lose 1", *five, "sync", "flush"], five]
    run = play(["load 1 a", *(line for batch in batches for line in batch), "kernel 1 0 0 0 0"])
    assert run.counts == {("", "a"): 12}
    assert (run.warned("dropped"), run.warned("without its times")) == (3, 1)
    assert len(run.warnings) == 2


def test_a_killed_process_keeps_its_kernels(play):
    running = ["kernel 1 0 0 50 60", "copy -1 0 8 50 60", "copy -1 -1 8 50 60"]
    run = play(["begin solve", *TWO_KERNELS, "drained", *running, "kill"], check=False)
    assert run.status in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert run.counts == {("solve", "axpy"): 2}
    assert run.warned("had not been reported") == 2


def test_a_forked_child_neither_waits_for_its_parents_kernel_nor_counts_it(play):
    run = play([*TWO_KERNELS, "kernel 1 0 0 50 60", "fork"], "STAND_IN_TELLS=1")
    assert run.counts == {("", "axpy"): 3}
    assert (run.output, run.warnings) == ("SDK finished\n", {})


@pytest.mark.parametrize("sdk_is_named", [False, True])
def test_a_kernel_that_never_ends_does_not_hold_up_the_exit(play, rocm, sdk_is_named):
    variables = [f"ROCPROFILER_REGISTER_LIBRARY={rocm}/{SDK}"] * sdk_is_named
    run = play([*TWO_KERNELS, "kernel 1 0 0 50 60", "endless 1 0 1"], *variables)
    assert run.counts == {("", "axpy"): 3}
    assert run.warned("had not been reported") == len(run.warnings) == 1


@pytest.mark.parametrize(
    ("libraries", "is_recorded"),
    [
        (["libamdocl64.so", "lib/jobprof/opencl.so"], False),
        (["libamdocl64.so"], True),
        (["libamdocl64.so", "lib/jobprof/opencl.so", "libomptarget.so"], True),
    ],
)
def test_work_outside_hip_is_left_to_the_opencl_layer(play, rocm, tmp_path, libraries, is_recorded):
    (tmp_path / "lib/jobprof").mkdir(parents=True)
    paths = [shutil.copy(rocm / "empty.so", tmp_path / library) for library in libraries]
    script = [*TWO_KERNELS, "load 2 other", "dispatch 2 0 1 50 60"]
    run = play(script, player=preloading(rocm, *paths))
    assert run.counts == {("", "axpy"): 2} | ({("", "other"): 1} if is_recorded else {})
    assert run.warnings == {}


def test_a_leak_checker_finds_nothing_of_ours(shell, play, rocm):
    flags = ("-D_GNU_SOURCE", f"-I{HEADERS}", "-pthread", "-ldl", f"-Wl,-rpath,{rocm}")
    sources = (SOURCES / "player.c", rocm / "libamdhip64.so.7")
    shell.run("cc", "-fsanitize=leak", "-o", "checked", *sources, *flags, *WITH_JOBPROF)
    options = "LSAN_OPTIONS=malloc_context_size=2:log_path=leaks"
    run = play([*TWO_KERNELS, "load 2 never_runs"], options, player=["./checked"], check=False)
    assert run.counts == {("", "axpy"): 2}
    leaks = "".join(path.read_text() for path in shell.folder.glob("leaks.*"))
    assert "libprof/" not in leaks and "rocm.so" not in leaks


# Loading.


def test_a_runtime_that_python_loads(play, rocm):
    assert play(TWO_KERNELS, player=in_python(rocm)).counts == {("", "axpy"): 2}


def test_hip_on_a_node_with_no_driver(play):
    run = play(["probe", "maps"])
    assert run.output == "SDK loaded\n"
    assert [call["name"] for call in run.step["gpu_calls"]] == ["hipMalloc"]
    assert run.warnings == {}


def test_a_program_that_only_links_hip_never_loads_the_sdk(play):
    run = play(["maps"])
    assert (run.output, run.warnings) == ("SDK not loaded\n", {})


def test_minus_gpu_leaves_rocm_alone(play):
    run = play([*TWO_KERNELS, "maps"], spec="-gpu")
    assert (run.output, run.counts, run.warnings) == (f"{OLDER_TOOLS}SDK not loaded\n", {}, {})


def test_children_inherit_nothing_that_demands_the_sdk(play, rocm, rocm_without_sdk):
    """The first child has another ROCm, as in a container. The second is recorded too."""
    container = f"run env -u LD_PRELOAD {rocm_without_sdk}/player sync"
    child = f"run {rocm}/player 'copy 0 0 8 50 60'"
    run = play([*TWO_KERNELS, "run ! env | grep ^ROCP", container, child])
    assert run.output == OLDER_TOOLS
    assert run.counts == {("", "axpy"): 2, ("", "device to device"): 1}


@pytest.mark.parametrize("variable", ["ROCPROFILER_REGISTER_FORCE_LOAD=1", "ROCP_TOOL_LIBRARIES=x"])
def test_the_stand_in_aborts_without_its_sdk(shell, rocm_without_sdk, variable):
    result = shell.run("env", variable, rocm_without_sdk / "player", "", check=False)
    assert result.returncode == -signal.SIGABRT


def test_an_absent_sdk_harms_nothing(play, rocm, rocm_without_sdk):
    """Nor is another ROCm's taken from the search path."""
    elsewhere = rocm_without_sdk.parent / "elsewhere"
    elsewhere.mkdir()
    shutil.copy(rocm / f"{SDK}.1", elsewhere)
    run = play(TWO_KERNELS, f"LD_LIBRARY_PATH={elsewhere}", player=[rocm_without_sdk / "player"])
    run.assert_stepped_aside(f"no usable {SDK}.1")
    assert run.output == OLDER_TOOLS


def test_a_broken_sdk_harms_nothing(play, rocm_without_sdk):
    shutil.copy(rocm_without_sdk / "empty.so", rocm_without_sdk / f"{SDK}.1")
    run = play(TWO_KERNELS, player=[rocm_without_sdk / "player"])
    run.assert_stepped_aside("lacks a function")


def test_an_sdk_elsewhere_can_be_named(play, rocm, rocm_without_sdk):
    named = f"ROCPROFILER_REGISTER_LIBRARY={rocm}/{SDK}"
    script = [*TWO_KERNELS, "run env | grep ^ROCP"]
    run = play(script, named, player=[rocm_without_sdk / "player"])
    assert (run.output, run.counts) == (f"{named}\n", {("", "axpy"): 2})


@pytest.mark.parametrize("is_used", [True, False])
def test_an_absent_module_is_named_only_if_hip_runs(play, installation, tmp_path, is_used):
    without = shutil.ignore_patterns("rocm.so")
    prefix = shutil.copytree(installation, tmp_path / "prefix", True, without, os.link)
    run = play([*TWO_KERNELS * is_used, "maps"], prefix=prefix)
    assert run.output == OLDER_TOOLS * is_used + "SDK not loaded\n"
    if is_used:
        run.assert_stepped_aside("AMD module")
    else:
        assert run.warnings == {}


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        ("STAND_IN_VERSION=0.6", "is 0.6, but jobprof was built for 1.0"),
        ("STAND_IN_VERSION=2.0", "is 2.0, but jobprof was built for 1.0"),
        ("ROCPROFILER_REGISTER_ENABLED=0", "switches rocprofiler-register off"),
        ("HSA_TOOLS_DISABLE_REGISTER=1", "switches rocprofiler-register off"),
        ("HSA_TOOLS_LIB=librocm-debug-agent.so.2", "another HSA tool"),
    ],
)
def test_stepping_aside_leaves_hsa_as_it_was(play, variable, cause):
    run = play(TWO_KERNELS, variable)
    run.assert_stepped_aside(cause)
    assert run.output == OLDER_TOOLS


def test_a_later_minor_version_serves(play):
    assert play(TWO_KERNELS, "STAND_IN_VERSION=1.4").counts == {("", "axpy"): 2}


def test_a_refused_service_is_named(play):
    play(TWO_KERNELS, "STAND_IN_REFUSES=1").assert_stepped_aside("refused a tracing service")


def test_roctracer_keeps_working(play, rocm):
    run = play(TWO_KERNELS, player=preloading(rocm, "libroctracer64.so.4"))
    run.assert_stepped_aside("roctracer")
    assert run.output == OLDER_TOOLS


@pytest.mark.parametrize("how", ["listed", "listed in Python", "preloaded"])
def test_another_tool_stays_first_and_sees_everything(play, rocm, how):
    script = [*TWO_KERNELS, "run env | grep ^ROCP_ || true"]
    listed = f"ROCP_TOOL_LIBRARIES={rocm}/other_tool.so"
    if how == "preloaded":
        run = play(script, player=preloading(rocm, "other_tool.so"))
    else:
        run = play(script, listed, player=in_python(rocm) if "Python" in how else [rocm / "player"])
    assert run.output == f"{listed}\n" * (how != "preloaded") + "tool 0 saw 2 kernels\n"
    assert (run.counts, run.warnings) == ({("", "axpy"): 2}, {})


def test_a_tool_that_has_started_the_sdk_keeps_it(play, rocm):
    """It does so before any library registers."""
    code = f"import ctypes; ctypes.CDLL('{rocm}/other_tool.so'); {in_python(rocm)[2]}"
    player = ("/usr/bin/python3", "-c", code, rocm / "player.so")
    run = play(TWO_KERNELS, "OTHER_TOOL_FORCES=1", player=player)
    run.assert_stepped_aside("already started")
    assert run.output == "tool 0 saw 2 kernels\n"


@pytest.mark.full
def test_headers_that_do_not_compile_leave_the_module_out(workshop, installation, tmp_path):
    """As when HIP's own are not installed."""
    header = tmp_path / "include/rocprofiler-sdk/rocprofiler.h"
    shutil.copytree(HEADERS, tmp_path / "include")
    header.write_text(f"#include <hip/not_installed.h>\n{header.read_text()}")
    assert "ROCM" not in configure(workshop, tmp_path)
