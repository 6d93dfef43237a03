"""The sampler, against programs whose call paths and CPU times are known."""

import csv
import os
import platform
import re
import signal

import pytest
from call_paths import (
    OPTIMISED,
    about,
    build_paths,
    functions,
    line_of,
    rows_by_path,
    sample,
    seconds_by_path,
    settings,
)
from gpus import POCL
from harness import APPS, PREFIX, by_path, profiles
from mpis import MPICH, OPEN_MPI, on

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module")
def paths(programs):
    return build_paths(programs)


@pytest.fixture(scope="module")
def on_stand_in(programs):
    """Linked, since jobprof's own system calls reach only what is loaded after it."""
    library = programs.build("sampling/kernel_stand_in.c", "-D_GNU_SOURCE", "-shared", "-fPIC")
    return build_paths(programs, "-Wl,--no-as-needed", library)


def perf_is_allowed():
    with open("/proc/sys/kernel/perf_event_paranoid") as file:
        return int(file.read()) <= 2 or os.getuid() == 0


def partial_samples_of_the_program(step):
    """Without those in the C runtime's code for start-up and exit, which has no unwind table."""
    names = ("_init", "_fini", "frame_dummy", "__do_global_dtors_aux")
    paths = (
        f"(partial call path);{name}"
        for name in (*names, "register_tm_clones", "deregister_tm_clones")
    )
    rows = rows_by_path(step)
    excused = sum(row["samples"] for path in paths for row in rows.get(path, []))
    return step["sampling"]["partial_samples"] - excused


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_known_split_with_its_lines(shell, programs, compiler):
    step = sample(shell, build_paths(programs, compiler=compiler), "split")
    heavy, inlined = (functions(step)[name] for name in ("heavy", "inlined"))
    assert heavy["total_s"]["sum"] / step["sampling"]["cpu_s"] == pytest.approx(0.75, abs=0.03)
    assert (heavy["self_s"]["sum"], inlined["self_s"]["sum"]) == (about(0.9), about(0.3))
    assert (heavy["module"], heavy["file"]) == ("paths", str(APPS / "sampling/paths.c"))

    rows = rows_by_path(step)
    assert {row["line"] for row in rows["main;split;heavy"]} == {line_of("paths.c", "calls heavy")}
    (row,) = rows["main;split;light;inlined"]
    assert (row["inlined"], row["line"]) == (True, line_of("paths.c", "calls inlined"))
    assert [(line["name"], line["line"]) for line in step["sampling"]["lines"][:2]] == [
        ("heavy", line_of("paths.c", "in heavy")),
        ("inlined", line_of("paths.c", "in inlined")),
    ]
    assert seconds_by_path(step, "self_s", "callers")["inlined;light;split;main"] == about(0.3)
    assert (step["sampling"]["rate_hz"], partial_samples_of_the_program(step)) == (200, 0)
    assert (step["warnings"], "sample" in step["features"]) == ([], True)


def test_samples_lie_under_their_regions_and_stop_in_a_pause(shell, paths):
    step = sample(shell, paths, "regions")
    seconds = seconds_by_path(step)
    assert seconds["outer;main;regions;light"] == about(0.1)
    assert seconds["outer;inner;main;regions;heavy"] == about(0.3)
    assert step["sampling"]["cpu_s"] == about(0.4)
    inner = shell.step("p", "--region", "inner")
    assert (inner["sampling"]["cpu_s"], "light" in functions(inner)) == (about(0.3), False)


def test_every_thread_and_child_is_sampled(shell, paths):
    seconds = seconds_by_path(sample(shell, paths, "threads", "forked"))
    assert seconds["team;deaf_thread"] == about(0.2)
    assert seconds["team;standard_thread"] == about(0.3)
    assert (seconds["main;forked;light"], seconds["main;forked;heavy"]) == (about(0.1), about(0.3))


def test_a_killed_program_keeps_its_samples(shell, paths):
    step = sample(shell, paths, "killed", check=False)
    assert step["per_rank"][0]["signal"] == signal.SIGKILL
    assert seconds_by_path(step)["main;killed;heavy"] == about(0.3)


def test_paths_cross_signal_handlers_and_realigned_frames(shell, paths):
    step = sample(shell, paths, "awkward")
    (path,) = (path for path in seconds_by_path(step) if path.endswith(";handler"))
    assert path.startswith("main;awkward;realigned;")
    assert (seconds_by_path(step)[path], partial_samples_of_the_program(step)) == (about(0.1), 0)


def test_partial_paths_are_labelled_and_counted(shell, paths):
    step = sample(shell, paths, "partial")
    seconds = seconds_by_path(step)
    assert seconds["main;partial" + ";recurse" * 101] == about(0.1)
    assert seconds["(partial call path);recurse"] == about(0.1)
    assert seconds["(partial call path);bare_loop"] == about(0.1)
    assert step["sampling"]["partial_samples"] / 200 == about(0.2)
    assert functions(step)["recurse"]["total_s"]["sum"] == about(0.2)


@pytest.mark.slow
def test_a_full_tree_keeps_the_time_and_says_so(shell, paths):
    spec = settings(shell, "limits: {journal: 256KiB}")
    step = sample(shell, paths, "countless", "regions", spec=spec)
    assert step["sampling"]["cpu_s"] == about(1.4)
    assert len(step["sampling"]["call_paths"]) < 1000
    assert seconds_by_path(step)["main;countless;branch;(partial call path);branch"] > 0.7
    assert by_path(step["regions"])["outer/inner"]["calls"] == 1
    assert [re.sub(".*: |,.*", "", w) for w in step["warnings"]] == [
        "the tree of call paths was full"
    ]


@pytest.mark.slow
@pytest.mark.skipif(not perf_is_allowed(), reason="kernel.perf_event_paranoid forbids perf events")
def test_of_countless_paths_the_rare_callers_are_left_out(shell, paths):
    spec = settings(shell, "limits: {journal: 256MiB}", rate=4000)
    step = sample(shell, paths, "countless", "light", spec=spec)
    assert len(step["sampling"]["call_paths"]) < 30000
    assert functions(step)["(rare callers)"]["total_s"]["sum"] > 0.5
    assert functions(step)["branch"]["total_s"]["sum"] == pytest.approx(1, abs=0.15)
    assert (seconds_by_path(step)["main;light;inlined"], step["warnings"]) == (about(0.1), [])


@pytest.mark.slow
@on(OPEN_MPI, MPICH)
def test_waiting_goes_to_the_call_and_the_finding_names_the_cause(shell, programs, mpi):
    program = programs.build("sampling/ranks.c", *OPTIMISED, compiler=mpi.tool("mpicc"))
    step = sample(shell, *mpi.launch(2, program, 1.5), env={"UCX_NET_DEVICES": "lo"})
    rows = rows_by_path(step)
    (wait,) = rows["main;agree;MPI_Barrier"]
    assert (wait["kind"], wait["line"]) == ("mpi", line_of("ranks.c", "waits here"))
    assert wait["self_s"]["max"] > 0.02
    assert not [path for path in rows if re.search("MPI_(Barrier|Init);", path)]
    refine = functions(step)["refine"]["self_s"]
    assert (refine["min"], refine["max"], refine["max_rank"]) == (about(0.1), about(1.5), 1)
    (finding,) = (f for f in step["findings"] if f["rule"] == "load_imbalance")
    assert finding["title"] == "Load imbalance in refine: the others wait for rank 1"
    assert functions(shell.step("p", "--ranks", "0"))["refine"]["self_s"]["sum"] == refine["min"]


@pytest.mark.slow
def test_under_slurm_with_some_ranks(slurm, programs):
    program = programs.build("sampling/ranks.c", *OPTIMISED, compiler="mpicc.openmpi")
    spec = settings(slurm, "costly_ranks: 1-2")
    result = slurm.run("srun", "--mpi=pmix", "-N2", "-n3", f"--profile={spec}", program, 0.4)
    assert "Top code" in result.stderr
    step = slurm.step(*profiles(slurm))
    refine = functions(step)["refine"]["self_s"]
    assert (step["sampling"]["ranks"], refine["mean"], refine["max_rank"]) == (2, about(0.25), 1)


def test_a_script_that_only_launches_is_no_step(shell, paths):
    script = f"for i in $(seq 3000); do :; done; mpirun.openmpi -n 1 {paths} light; true"
    assert sample(shell, "bash", "-c", script)["command"] == f"{paths} light"


@pytest.mark.skipif(not perf_is_allowed(), reason="kernel.perf_event_paranoid forbids perf events")
def test_a_higher_rate_for_an_ordinary_user(ordinary, public_build):
    program = public_build("sampling/paths.c", "-O2", annotated=True)
    step = sample(ordinary, program, "heavy", spec=settings(ordinary, rate=2000))
    assert step["sampling"]["samples"] == pytest.approx(600, rel=0.15)
    assert (functions(step)["heavy"]["total_s"]["sum"], step["warnings"]) == (about(0.3), [])


@pytest.mark.parametrize(
    ("kernel", "rate", "seconds", "warning"),
    [
        ("no_perf", 2000, 0.3, "samples came only at the kernel's ticks"),
        ("old", 200, 0.3, ""),
        ("old,no_perf", 200, None, "this kernel's timers could interrupt"),
    ],
)
def test_other_kernels(shell, on_stand_in, kernel, rate, seconds, warning):
    if kernel == "old" and not perf_is_allowed():
        pytest.skip("kernel.perf_event_paranoid forbids perf events")
    env = {"STAND_IN": kernel}
    step = sample(shell, on_stand_in, "heavy", spec=settings(shell, rate=rate), env=env)
    assert [warning in text for text in step["warnings"]] == ([True] if warning else [])
    assert (step["sampling"] and step["sampling"]["cpu_s"]) == (seconds and about(seconds))


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="counters are read with rdpmc")
def test_counters_of_regions(shell, on_stand_in):
    env = {"STAND_IN": "counters"}
    step = sample(shell, on_stand_in, "regions", "threads", env=env)
    assert step["sampling"]["counters"] == "counted"
    regions = by_path(step["regions"])
    for path, seconds in {"outer": 0.1, "outer/inner": 0.3, "team": 0.5}.items():
        assert regions[path]["cycles"] / 3e9 == about(seconds)
        assert regions[path]["instructions"] / regions[path]["cycles"] == pytest.approx(2, 0.01)
    assert re.search(
        r"\n    inner +9\d\d M +1\.8\d G +2\.00\n", shell.run("jobprof", "report", "p").stdout
    )
    table = shell.run("jobprof", "report", "--table", "counters", "p").stdout
    rows = {row["path"]: row for row in csv.DictReader(table.splitlines())}
    assert float(rows["outer/inner"]["per_cycle"]) == pytest.approx(2, 0.01)

    step = sample(
        shell, on_stand_in, "regions", spec=settings(shell, counters="false"), env=env, folder="q"
    )
    assert (step["sampling"]["counters"], step["regions"][0]["cycles"]) == ("off", None)


def test_counters_that_are_unavailable(shell, on_stand_in):
    step = sample(shell, on_stand_in, "regions", env={"STAND_IN": "no_perf"})
    assert (step["sampling"]["counters"], step["regions"][0]["cycles"]) == ("unavailable", None)
    assert "cycles and instructions are unavailable" in shell.run("jobprof", "report", "p").stdout


@pytest.mark.skipif(not (PREFIX / "lib/jobprof/opencl.so").exists(), reason="built without OpenCL")
def test_gpu_work_goes_to_the_path_that_launched_it(shell, programs):
    step = sample(shell, programs.build("sampling/launches.c", *OPTIMISED, "-lOpenCL"), env=POCL)
    work = {
        path.replace("launch;", ""): row
        for path, rows in rows_by_path(step).items()
        for row in rows
        if row["kind"] in ("kernel", "copy")
    }
    assert {path: row["samples"] for path, row in work.items()} == {
        "main;predict;spin": 3,
        "main;correct;spin": 1,
        "main;fetch;device to host": 1,
    }
    assert work["main;fetch;device to host"]["line"] == line_of("launches.c", "copies")
    on_device = sum(row["time_s"]["sum"] for row in step["gpu"])
    assert functions(step)["main"]["gpu_s"]["sum"] == pytest.approx(on_device)
