"""OpenMP with no annotations: GCC's libgomp, and LLVM's runtime through OMPT."""

import csv
import shutil
import signal
import sys

import pytest
from harness import WITH_JOBPROF, Shell, by_path, calls_by_path, local_environment, profile_unharmed
from mpis import OPEN_MPI

PASSIVE = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0"}
SHARED = ("-fopenmp", "-shared", "-fPIC")


@pytest.fixture(params=["gcc", "clang"])
def compiler(request, shell):
    shell.environment |= PASSIVE
    return request.param


@pytest.fixture
def teams(programs, compiler):
    return programs.build("openmp/teams.c", "-fopenmp", *WITH_JOBPROF, compiler=compiler)


def profile(shell, *command, status=0):
    result = shell.run("jobprof", "run", "-o", "p", "--", *command, check=False)
    assert result.returncode == status, result.stderr
    return shell.step("p"), result.stdout


def busy_times(step, path):
    threads = by_path(step["openmp"]["regions"])[path]["threads"]
    assert [thread["thread"] for thread in threads] == [0, 1, 2, 3]
    return [thread["busy_s"]["sum"] for thread in threads]


def assert_multiplies(efficiency):
    product = efficiency["serial"] * efficiency["load_balance"] * efficiency["scheduling"]
    assert efficiency["parallel"] == pytest.approx(product)


def test_every_kind_of_region_counts_once(shell, teams):
    step = profile_unharmed(shell, teams, "kinds")
    names = "plain dynamic guided runtime monotonic alone sections reductions"
    assert calls_by_path(step) == {f"omp:{name}": 3 for name in names.split()}
    for path, region in by_path(step["openmp"]["regions"]).items():
        assert [row["calls"] for row in region["threads"]] == [3] * (1 if "alone" in path else 4)
    assert step["warnings"] == []


@pytest.mark.alone
@pytest.mark.parametrize("habit", ["uneven", "tasks"])
def test_a_thread_is_busy_while_it_works_and_not_while_it_waits(shell, teams, habit):
    step, output = profile(shell, teams, habit)
    worked = [float(word) for word in output.split()]
    for busy, own in zip(busy_times(step, f"omp:{habit}"), worked, strict=True):
        assert own * 0.999 <= busy <= own + 0.03
    assert by_path(step["regions"])[f"omp:{habit}"]["time_s"]["sum"] >= max(worked)
    assert (habit == "tasks") == ("omp:tasks/last" in calls_by_path(step))
    assert_multiplies(step["openmp"]["efficiency"])


@pytest.mark.slow(but=1)
@pytest.mark.alone
def test_a_serial_part(shell, teams):
    step, output = profile(shell, teams, "half_serial")
    inside = by_path(step["regions"])["omp:half_serial"]["time_s"]["sum"]
    alone, offered = step["elapsed_s"] - inside, 4 * step["elapsed_s"]
    efficiency = step["openmp"]["efficiency"]
    assert efficiency["serial"] == pytest.approx(1 - 3 * alone / offered, abs=1e-3)
    useful = alone + sum(map(float, output.split()))
    assert efficiency["hybrid"] == pytest.approx(useful / offered, abs=0.02)
    assert efficiency["mpi"] is None
    assert step["findings"][0]["rule"] == "blocked"  # its work is sleep


@pytest.mark.alone
def test_a_region_inside_a_task_is_nested(shell, teams):
    step, _ = profile(shell, teams, "region_in_task")
    assert calls_by_path(step)["omp:region_in_task/omp:threaded_library"] == 8
    assert max(busy_times(step, "omp:region_in_task")) < step["elapsed_s"] - 0.6
    assert len(step["openmp"]["regions"]) == 1


@pytest.mark.slow
@pytest.mark.alone
def test_a_smaller_team_is_no_imbalance(shell, teams):
    step, _ = profile(shell, teams, "sizes")
    assert calls_by_path(step) == {"omp:sizes": 4, "omp:sizes/omp:sizes": 1}
    efficiency = step["openmp"]["efficiency"]
    assert efficiency["serial"] == pytest.approx((1 + 2 + 4 + 4) / 16, abs=0.08)
    assert efficiency["load_balance"] > 0.9


def test_the_pools_threads_follow_the_region_that_uses_them(shell, teams):
    step = profile(shell, teams, "nesting")[0]
    assert calls_by_path(step) == {
        "even": 2,
        "even/omp:outer": 2,
        "even/omp:outer/part": 8,
        "odd": 1,
        "odd/omp:outer": 1,
        "odd/omp:outer/part": 4,
        "odd/omp:outer/part/omp:inner": 4,
        "odd/omp:outer/part/omp:inner/leaf": 8,
    }
    assert set(by_path(step["openmp"]["regions"])) == {"even/omp:outer", "odd/omp:outer"}
    assert step["warnings"] == []


def test_parallel_regions_can_be_left_out_of_paths(shell, teams):
    (shell.folder / "job.yaml").write_text("regions: {exclude: 'omp:*'}")
    shell.run("jobprof", "run", "--profile=job.yaml", "-o", "p", "--", teams, "nesting")
    step = shell.step("p")
    paths = {"even": 2, "even/part": 8, "odd": 1, "odd/part": 4, "odd/part/leaf": 8}
    assert (calls_by_path(step), step["openmp"], step["warnings"]) == (paths, None, [])


def test_a_region_may_begin_in_one_parallel_region_and_end_in_the_next(shell, teams):
    step = profile_unharmed(shell, teams, "spanning")
    spans = sum(row["calls"] for row in step["regions"] if row["path"][-1] == "span")
    assert (spans, step["warnings"]) == (4, [])


@pytest.mark.alone
def test_a_kill_keeps_the_busy_times(shell, teams):
    step, _ = profile(shell, teams, "killed", status=128 + signal.SIGKILL)
    busy = busy_times(step, "omp:killed")
    assert busy[2] >= 0.3 > max(busy[:2] + busy[3:])
    assert step["ended"][0]["inside"] == ["omp:killed"]


def test_a_forked_child_counts_only_its_own(shell, teams):
    step = profile_unharmed(shell, teams, "forks")
    assert calls_by_path(step) == {"omp:plain": 1, "omp:alone": 1}


def test_with_regions_off_the_runtime_is_left_alone(shell, teams):
    step = profile_unharmed(shell, teams, "kinds", spec="-regions")
    assert (step["regions"], step["openmp"]) == ([], None)


def test_without_mpis_time_there_is_no_hybrid_figure(shell, teams):
    efficiency = profile_unharmed(shell, teams, "kinds", spec="-mpi")["openmp"]["efficiency"]
    assert efficiency["hybrid"] is None and 0 < efficiency["parallel"] < 1


# Names


def test_cxx_names(shell, programs, compiler):
    cxx = {"gcc": "g++", "clang": "clang++"}[compiler]
    step = profile_unharmed(shell, programs.build("openmp/solver.cpp", "-fopenmp", compiler=cxx))
    assert calls_by_path(step) == {"omp:physics::Solver<double>::step": 1}


def test_fortran_names(shell, programs):
    program = programs.build("openmp/waves.f90", "-fopenmp", compiler="gfortran")
    assert calls_by_path(profile_unharmed(shell, program)) == {"omp:waves::advance": 1}


def test_a_stripped_program_is_named_by_offset(shell, programs):
    program = programs.build("openmp/solver.cpp", "-fopenmp", compiler="g++")
    symbols = shell.run("nm", program).stdout.splitlines()
    (offset,) = (int(line.split()[0], 16) for line in symbols if "_omp_fn" in line)
    shell.run("strip", program, "-o", "bare")
    assert calls_by_path(profile_unharmed(shell, "./bare")) == {f"omp:bare+{offset:#x}": 1}


def test_libraries_that_are_stripped_unloaded_and_deleted(shell, programs, compiler):
    for name in ("first", "other"):
        library = programs.build("openmp/kernel.c", f"-DNAME={name}", *SHARED, compiler=compiler)
        shell.run("strip", library, "-o", f"{name}.so")
    runtime = {"gcc": "libgomp.so.1", "clang": "libomp.so.5"}[compiler]
    script = f"""
import _ctypes, ctypes, os
ctypes.CDLL({runtime!r})
for name in ("first", "other"):
    library = ctypes.CDLL(f"./{{name}}.so")
    assert library[name]() == 2
    _ctypes.dlclose(library._handle)
    os.remove(f"{{name}}.so")
"""
    step, _ = profile(shell, sys.executable, "-c", script)
    assert calls_by_path(step) == {"omp:first": 1, "omp:other": 1}


def test_a_library_that_was_replaced_does_not_lend_its_names(shell, programs):
    for name in ("first", "other"):
        shutil.copy(
            programs.build("openmp/kernel.c", f"-DNAME={name}", *SHARED), shell.folder / name
        )
    script = "import ctypes, os; k = ctypes.CDLL('./first'); os.rename('other', 'first'); k.first()"
    (path,) = calls_by_path(profile(shell, sys.executable, "-c", script)[0])
    assert path.startswith("omp:first+0x")


def test_two_copies_of_libgomp_as_wheels_bring(shell, programs):
    system = shell.run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()
    kernel = programs.build("openmp/kernel.c", "-DNAME=other", *SHARED)
    for source, name in ((system, "libgomq.so.1"), (kernel, "other.so")):
        with open(source, "rb") as file:
            (shell.folder / name).write_bytes(file.read().replace(b"libgomp.so.1", b"libgomq.so.1"))
    first = programs.build("openmp/kernel.c", "-DNAME=first", *SHARED)
    script = f"from ctypes import CDLL; CDLL('{first}').first(); CDLL('./other.so').other()"
    step, _ = profile(shell, "env", "LD_LIBRARY_PATH=.", sys.executable, "-c", script)
    assert calls_by_path(step) == {"omp:first": 1, "omp:other": 1}


def test_gccs_code_on_llvms_runtime_counts_once(shell, programs):
    program = programs.build("openmp/solver.cpp", "-fopenmp", compiler="g++")
    step = profile_unharmed(shell, program, env={"LD_PRELOAD": "libomp.so.5"})
    assert calls_by_path(step) == {"omp:physics::Solver<double>::step": 1}


@pytest.mark.parametrize("way", ["variable", "linked"])
def test_another_ompt_tool_comes_first(shell, programs, way):
    tool = programs.build("openmp/other_tool.c", "-shared", "-fPIC")
    link = ("-Wl,--no-as-needed", tool) if way == "linked" else ()
    program = programs.build("openmp/solver.cpp", *link, "-fopenmp", compiler="clang++")
    env = {} if link else {"OMP_TOOL_LIBRARIES": str(tool)}
    assert "the other tool runs" in shell.run(program, env=env).stdout
    step = profile_unharmed(shell, program, env=env)
    assert step["regions"] == [] and "OpenMP has been given another tool" in step["warnings"][0]


# With MPI, and in each report


@pytest.fixture(scope="module")
def hybrid(programs, tmp_path_factory):
    flags = ("-DWITH_MPI", "-fopenmp", *WITH_JOBPROF)
    program = programs.build("openmp/teams.c", *flags, compiler="mpicc.openmpi")
    shell = Shell(tmp_path_factory.mktemp("hybrid"), local_environment() | PASSIVE)
    OPEN_MPI.profile(shell, 2, program, "hybrid")
    return shell


@pytest.mark.alone
def test_hybrid_efficiencies(hybrid):
    step = hybrid.step("out")
    efficiency = step["openmp"]["efficiency"]
    assert step["openmp"]["threads"] == 4
    assert efficiency["mpi"] == step["efficiency"]["parallel"] == pytest.approx(0.75, abs=0.06)
    assert efficiency["load_balance"] == pytest.approx(10 / 16, abs=0.06)
    assert efficiency["hybrid"] == pytest.approx(efficiency["mpi"] * efficiency["parallel"])
    useful = sum(busy_times(step, "omp:hybrid"))
    window = max(rank["window_s"] for rank in step["per_rank"])
    assert efficiency["hybrid"] == pytest.approx(useful / 8 / window, abs=0.02)
    assert_multiplies(efficiency)
    last = by_path(step["openmp"]["regions"])["omp:hybrid"]["threads"][3]
    assert (last["ranks"], last["calls"]) == (2, 2)
    assert 0.6 <= last["busy_s"]["min"] < 1.2 <= last["busy_s"]["max"]


def test_text_and_csv(hybrid):
    text = hybrid.run("jobprof", "report", "out").stdout
    assert "  OpenMP      4 threads: " in text and "  Hybrid      parallel " in text
    table = text.partition("OpenMP regions (busy time per thread)")[2].splitlines()
    assert table[1].split()[:2] + table[1].split()[-2:-1] == ["omp:hybrid", "4", "3"]
    lines = hybrid.run("jobprof", "report", "--table=openmp_threads", "out").stdout.splitlines()
    sums = [float(row["busy_sum_s"]) for row in csv.DictReader(lines) if "hybrid" in row["path"]]
    assert sums == pytest.approx(busy_times(hybrid.step("out"), "omp:hybrid"))


def test_filters_and_merges(hybrid, tmp_path):
    whole = hybrid.step("out")["openmp"]
    assert hybrid.step("out", "--ranks=1")["openmp"]["regions"] is None
    assert hybrid.step("out", "--region=omp:hybrid")["openmp"]["regions"] == whole["regions"][:1]
    copy = shutil.copytree(hybrid.folder / "out", tmp_path / "copy")
    hybrid.run(*OPEN_MPI.launch(2, "jobprof", "merge", copy))
    assert hybrid.step(copy)["openmp"] == whole


def test_the_page_draws_each_thread(hybrid, browser):
    browser.open(hybrid.folder / "out/report.html")
    heights = browser.run(
        "return [...document.querySelectorAll('#threads .columns i')]"
        ".map(bar => parseFloat(bar.style.height))"
    )
    busy = busy_times(hybrid.step("out"), "omp:hybrid")
    assert heights == pytest.approx([100 * time / max(busy) for time in busy], abs=0.01)
    assert "Hybrid parallel efficiency" in browser.text("#efficiency")
