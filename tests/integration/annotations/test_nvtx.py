"""NVTX ranges, in programs built with NVIDIA's own headers."""

import os
import platform
import random
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from gpus import POCL, kernels
from harness import APPS, PREFIX, ROOT, WITH_JOBPROF, by_name, by_path
from mpis import DOWNLOADS, ENVIRONMENT, download, step_table
from range_model import random_script
from traces import read_ranks

FORMS = {
    "a": 1,
    "a/wé€😀": 1,
    "a/wé€😀/ex": 1,
    "a/wé€😀/ex/default": 1,
    "start a": 1,
    "start a/start w": 1,
    "start a/start w/start ex": 1,
    "start a/start w/start ex/mark": 3,
    "lib:solve": 1,
    "lib:solve/lib:é": 1,
    "lib:solve/lib:io": 1,
    "lib:solve/lib:(unnamed)": 1,
    "(unnamed)": 6,
    "\ufffd\ufffd": 1,
    "x" * 1023: 1,
    "d:" + "x" * 1021: 1,
}
FORMS_LEVELS = "0 1 2 3 3 2 1 0 0 1 1 0 "


def wheel(requirement):
    """The folder into which a package from PyPI is installed."""
    venv = download("nvtx-pip", (sys.executable, "-m", "venv", DOWNLOADS / "nvtx-pip"))
    name = requirement.replace("==", "-")
    install = (venv / "bin/pip", "install", "--only-binary=:all:", "--no-deps")
    return download(name, (*install, "--target", DOWNLOADS / name, requirement))


@pytest.fixture(scope="module")
def build(programs, request):
    toolkits = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    folders = [Path(toolkit, "include") for toolkit in toolkits if toolkit]
    folders = [folder for folder in folders if (folder / "nvtx3/nvToolsExtPayload.h").exists()]
    if not folders and not request.config.getoption("--full"):
        pytest.skip("no CUDA toolkit has NVTX's headers; tests/run --full downloads them")
    headers = folders[0] if folders else wheel("nvidia-nvtx==13.0.85") / "nvidia/cu13/include"

    def build(source, *flags, **options):
        flags += ("-D_GNU_SOURCE", f"-I{headers}", "-pthread", "-ldl")
        return programs.build(f"nvtx/{source}", *flags, **options)

    return build


def profile(shell, *command, settings="{}", status=0, env=None, **options):
    (shell.folder / "job.yaml").write_text(settings)
    run = ("jobprof", "run", "--profile", "job.yaml", "-o", "out", "--")
    result = shell.run(*run, *command, check=False, env=ENVIRONMENT | (env or {}), **options)
    assert result.returncode == status, result.stderr
    step = shell.step("out")
    regions = by_path(step["regions"])
    calls = {path: region["calls"] for path, region in regions.items()}
    return SimpleNamespace(
        step=step, regions=regions, calls=calls, warnings=step["warnings"], output=result.stdout
    )


@pytest.fixture
def play(shell, build):
    """Profiles script.c. Lines are parted by semicolons, and are thread 0's unless they say."""
    program = build("script.c", *WITH_JOBPROF, compiler="mpicc.mpich")

    def play(script, **options):
        lines = [line.strip() for line in script.split(";")]
        lines = [line if line[0].isdigit() else f"0 {line}" for line in lines]
        (shell.folder / "script").write_text("\n".join(lines))
        with (shell.folder / "script").open() as stdin:
            run = profile(shell, program, stdin=stdin, **options)
        run.results, run.moments = {}, {}
        for number, result, kept_errno, *moments in map(str.split, run.output.splitlines()):
            run.results[int(number)] = int(result)
            run.moments[int(number)] = tuple(map(float, moments))
            if lines[int(number)].split()[1] in ("push", "pop", "start", "stop", "mark"):
                assert kept_errno == "1"
        return run

    return play


def assert_time(run, path, signs, column="time_s"):
    """The time is a sum of moments, each of which lies within one line of the script."""
    terms = [[sign * t for t in run.moments[line]] for line, sign in signs.items()]
    least, most = sum(map(min, terms)), sum(map(max, terms))
    slack = 1e-3 * abs(most) + 1e-6
    assert least - slack <= run.regions[path][column]["sum"] <= most + slack, (path, column)


def tree_rows(shell):
    """The merged tree's rows, by paths that end in calls too."""
    rows, paths = step_table(shell, "tree"), []
    for row in rows:
        paths.append((*(paths[row["parent"]] if row["parent"] >= 0 else ()), row["name"]))
    return {"/".join(path): row for path, row in zip(paths, rows, strict=True)}


def test_our_declarations_are_those_of_nvidia(build):
    assert build("abi.c", "-c", f"-I{ROOT}/libprof").exists()


def test_every_form_of_call(shell, build):
    run = profile(shell, build("forms.c"))
    assert (run.calls, run.output, run.warnings) == (FORMS, FORMS_LEVELS, [])
    assert run.regions["start a/start w/start ex/mark"]["time_s"]["sum"] == 0


@pytest.mark.full
@pytest.mark.skipif(platform.machine() != "x86_64", reason="NVTX 2's wheel is for x86-64")
def test_the_library_of_version_2(shell, build):
    library = wheel("nvidia-nvtx-cu12==12.1.105") / "nvidia/nvtx/lib/libnvToolsExt.so.1"
    run = profile(shell, build("forms.c", "-DOLD_LIBRARY", library, f"-Wl,-rpath,{library.parent}"))
    assert (run.calls, run.output, run.warnings) == (FORMS, FORMS_LEVELS, [])


@pytest.mark.full
def test_the_python_package(shell):
    env = {"PYTHONPATH": str(wheel("nvtx==0.2.16"))}
    run = profile(shell, sys.executable, APPS / "nvtx/annotated.py", env=env)
    steps = {"solve/model:étape": 3, "solve/model:étape/tick": 3}
    assert (run.calls, run.warnings) == ({"solve": 1, "pushed": 1, "transfer": 1} | steps, [])


def test_cpp_beside_a_library_whose_constructor_calls_first(shell, build):
    library = build("library.c", "-shared", "-fPIC", name="liblibrary.so")
    run = profile(shell, build("scoped.cpp", library, compiler="c++"))
    once = dict.fromkeys(("constructor", "solve", "transfer", "app:shared"), 1)
    assert run.calls == once | {"solve/app:step": 3, "solve/app:step/tick": 3}
    assert (run.output, run.warnings) == ("0\n", [])


def test_calls_with_payloads_pair_with_plain_ones(shell, build):
    run = profile(shell, build("payloads.c"))
    assert run.calls == {"NCCL:init": 4, "NCCL:init/NCCL:(unnamed)": 3, "NCCL:(unnamed)": 2}
    assert (run.output, run.warnings) == ("0 0 0 ", [])


@pytest.mark.parametrize("source", ["forms.c", "payloads.c"])
def test_the_module_is_inert_unless_regions_are_recorded(shell, build, source):
    program, variable = build(source), {"NVTX_INJECTION64_PATH": f"{PREFIX}/lib/jobprof/nvtx.so"}
    without_tool = shell.run(program).stdout
    assert without_tool.startswith("-2 ")
    assert shell.run(program, env=variable).stdout == without_tool
    run = profile(shell, program, settings="profile: [-regions]", env=variable)
    assert (run.calls, run.output) == ({}, without_tool)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_on_any_thread_follows_the_rules(shell, play, seed):
    model = random_script(random.Random(seed), 1000)
    run = play(";".join(model.lines))
    assert run.warnings == []
    assert model.results.items() <= run.results.items()
    assert +Counter(run.calls) == {"/".join(path): n for path, n in (+model.calls).items()}
    barriers = {path: row["calls"] for path, row in tree_rows(shell).items() if "Barrier" in path}
    assert barriers == {"/".join((*path, "MPI_Barrier")): n for path, n in model.barriers.items()}
    for path, signs in model.time.items():
        if any(signs.values()):
            assert_time(run, "/".join(path), signs)
            assert_time(run, "/".join(path), model.self_time[path], "self_s")


def test_ranges_that_overlap_keep_their_whole_time(play):
    nap = "sleep - 20000"
    run = play(
        f"push - main; start - a; {nap}; start - b; {nap}; stop - 1; {nap}; 1 stop - 3; {nap}; pop"
    )
    assert (run.calls, run.warnings) == ({"main": 1, "main/a": 1, "main/a/b": 1}, [])
    assert_time(run, "main/a", {1: -1, 5: +1})
    assert_time(run, "main/a/b", {3: -1, 7: +1})
    assert_time(run, "main/a", {1: -1, 3: +1}, "self_s")
    assert_time(run, "main", {0: -1, 1: +1, 5: -1, 9: +1}, "self_s")


def test_a_range_may_end_while_its_thread_records_nothing_more(play):
    run = play("start - a; sleep - 10000; 1 stop - 0; sleep - 50000")
    assert (run.calls, run.warnings, run.step["complete"]) == ({"a": 1}, [], True)
    assert_time(run, "a", {0: -1, 2: +1})


def test_a_long_queue_of_ranges_leaves_room_for_the_rest(play):
    starts = [f"start - request{i % 2 if i >= 500 else ''}" for i in range(1000)]
    stops = [f"stop - {i}" for i in range(1000)]
    run = play(";".join((*starts, "push - work", "pop", *stops)))
    assert run.warnings == []
    assert run.calls["request"] == 500
    assert_time(run, "request", {i: -1 for i in range(500)} | {1002 + i: 1 for i in range(500)})
    names = Counter(r["path"][-1] for r in run.step["regions"] for _ in range(r["calls"]))
    assert names == {"request": 500, "request0": 250, "request1": 250, "work": 1}


def test_threads_that_end_each_others_ranges_lose_no_count(shell, build):
    run = profile(shell, build("racing.c"))
    names = Counter()
    for region in run.step["regions"]:
        names[region["path"][-1]] += region["calls"]
    assert names == {"odd": 100_000, "even": 100_000, "work": 200_000, "mark": 200_000}
    assert run.warnings == []
    assert all(r["time_s"]["sum"] <= 7 * run.step["elapsed_s"] for r in run.step["regions"])


def test_what_begins_inside_an_mpi_call_is_left_out(shell, play):
    inside = "push ucx send; start - request; mark - m; pop ucx; push - leaked; stop - 2; pop d"
    run = play(
        f"init; push d outer; start - a; push - b; dup; {inside}; return; barrier; pop; pop;"
        "stop - 6; barrier; finalize"
    )
    calls = {path: row["calls"] for path, row in tree_rows(shell).items() if "MPI" in path}
    around = dict.fromkeys(("MPI_Init_thread", "MPI_Barrier", "MPI_Finalize"), 1)
    assert calls == around | {"d:outer/a/b/MPI_Comm_dup": 1, "b/MPI_Barrier": 1}
    assert +Counter(run.calls) == {"d:outer": 1, "d:outer/a": 1, "d:outer/a/b": 1}
    assert by_name(run.step["mpi"])["MPI_Barrier"]["calls"] == 2
    assert_time(run, "d:outer/a", {2: -1, 10: +1})
    assert_time(run, "d:outer", {1: -1, 11: +1})
    assert run.warnings == []


def test_open_ranges_survive_a_kill(play):
    run = play(
        "push - main; 1 start - orphan; 1 quit; start - a; start - b; sleep - 30000; stop - 3;"
        "start - c; start - c; sleep - 30000; kill",
        status=137,
    )
    assert run.calls == {"main": 1, "orphan": 1, "main/a": 1, "main/a/b": 1, "main/c": 2}
    for path, least in (("orphan", 0.06), ("main/a/b", 0.06), ("main/c", 0.06)):
        most = run.calls[path] * run.step["elapsed_s"]
        assert least * 0.999 <= run.regions[path]["time_s"]["sum"] <= most * 1.001
    assert ["main", "c"] in [ended["inside"] for ended in run.step["ended"]]


def test_mistakes_are_reported_and_recording_goes_on(play):
    run = play(
        "pop; start - a; stop - 1; stop - 1; 1 push d lost; 1 quit; 1 pop d;"
        "begin - outer; begin - forgotten; start - open; end - outer"
    )
    assert (run.results[0], run.results[6]) == (-1, -1)
    inside = {"outer/forgotten": 1, "outer/forgotten/open": 1}
    assert run.calls == {"a": 1, "d:lost": 1, "outer": 1} | inside
    warnings = "\n".join(run.warnings)
    assert 'was ignored (first: "the pop of a range"); 3 times' in warnings
    assert '(first: "d:lost"); 2 times' in warnings
    assert "still open at exit" in warnings


def test_filters_see_the_domain_and_keep_the_levels(play):
    run = play(
        "push - a; push d b; push - skip; push - c; mark d m; start - skip; stop - 5; pop; pop;"
        "pop d; mark - m; pop",
        settings="regions: {exclude: ['d:*', skip]}",
    )
    assert (run.calls, run.warnings) == ({"a": 1, "a/c": 1, "a/m": 1}, [])
    assert [run.results[line] for line in (0, 2, 3, 7, 8, 11)] == [0, 1, 2, 2, 1, 0]


def test_the_limit_on_depth(play):
    run = play(
        "push - a; start - b; push - c; start - d; mark - e; begin - f; end - f; stop - 3; pop;"
        "stop - 1; push - g; pop; pop",
        settings="limits: {region_depth: 2}",
    )
    assert run.calls == {"a": 1, "a/b": 1, "a/g": 1}
    (warning,) = run.warnings
    assert warning.endswith('(first: "c"); 4 times')


def test_a_thread_has_ranges_open_in_at_most_sixteen_domains(play):
    pushes, pops = ([f"{call} d{i} r" for i in range(17)] for call in ("push", "pop"))
    run = play(";".join((*pushes, *reversed(pops), "push d16 again", "pop d16")))
    assert (len(run.calls), run.calls["d16:again"]) == (16, 1)
    (warning,) = run.warnings
    assert warning.endswith('(first: "d15:r"); 2 times')


def test_pauses_are_left_out(play):
    run = play(
        "start - a; start - b; pause; push - hidden; mark - m; pop; start - b; stop - 6;"
        "start - late; stop - 0; sleep - 50000; resume; sleep - 1000; stop - 1; stop - 8"
    )
    assert (run.calls, run.warnings) == ({"a": 1, "a/b": 1, "a/b/late": 1}, [])
    assert_time(run, "a/b", {1: -1, 2: +1, 11: -1, 13: +1})
    assert_time(run, "a/b/late", {11: -1, 14: +1})


def test_a_forked_child_counts_only_its_own_ranges(play):
    run = play(
        "push - a; start - b; fork; push - child; pop; start - own; stop - 1; stop - 5; pop; exit;"
        "stop - 1; pop"
    )
    assert (run.calls, run.warnings) == ({"a": 1, "a/b": 1, "child": 1, "own": 1}, [])
    assert [run.results[line] for line in (3, 4, 8, 11)] == [1, 1, 0, 0]


def test_a_detached_range_that_never_ends_is_reported(play):
    (warning,) = play("1 start - a; 1 quit").warnings
    assert "still open at exit" in warning


@pytest.mark.skipif(not (PREFIX / "lib/jobprof/opencl.so").exists(), reason="built without OpenCL")
def test_ranges_contain_their_gpu_launches(shell, build):
    run = profile(shell, build("launching.c", "-lOpenCL"), env=POCL)
    assert (kernels(run.step), run.warnings) == ({"pushed": 2, "pushed/started": 4}, [])


def test_a_launch_outside_any_call_is_not_booked_to_a_range_that_has_ended(shell, build):
    run = profile(shell, build("bare_launch.c", f"-I{ROOT}/libprof"))
    assert kernels(run.step) == {"pushed": 1}


def test_the_timeline_has_instants_and_whole_ranges(shell, play):
    nap = "sleep - 5000"
    play(
        f"push - main; mark - m; start - a; start - b; {nap}; stop - 2; {nap}; 1 stop - 3;"
        f"start - c; start - c; {nap}; kill",
        settings="profile: trace",
        status=137,
    )
    tracks = read_ranks(shell.folder / "out")[0].tracks
    found = sorted((e.name, e.is_cut, track.kind) for track in tracks for e in track.events)
    assert found == [
        ("a", False, "thread"),
        ("b", False, "detached"),
        ("c", True, "detached"),
        ("c", True, "thread"),
        ("m", False, "thread"),
        ("main", True, "thread"),
    ]
    events = {event.name: event for track in tracks for event in track.events}
    a, b, mark = events["a"], events["b"], events["m"]
    assert events["main"].begin <= mark.begin == mark.end <= a.begin <= b.begin < a.end < b.end


def test_the_timeline_has_all_the_time_of_any_script(shell, play):
    script = ";".join(random_script(random.Random(4), 1000).lines)
    run = play(script, settings="profile: trace")
    traced, summed = Counter(), Counter()
    for event in read_ranks(shell.folder / "out")[0].events:
        traced[event.name] += (event.end - event.begin) / 1e9
    for region in run.step["regions"]:
        summed[region["path"][-1]] += region["time_s"]["sum"]
    assert len(summed) == 9
    assert {name: traced[name] for name in summed} == pytest.approx(dict(summed), rel=0.01)
    assert run.warnings == []
