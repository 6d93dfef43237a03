"""Calls on files as a rank records them, against strace, fio and programs with known counts."""

import csv
import io
import json
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from glibcs import on_x86, own_glibc_flags
from harness import WITH_JOBPROF, profile_unharmed
from sites import needs_root

FIGURES = ("opens", "reads", "writes", "syncs", "bytes_read", "bytes_written", "failed_lookups")
FORTIFIED = ("-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64")
IN_A_SCRIPT = ("sh", "-c", '"$@"; exit $?', "sh")
as_task_and_child = pytest.mark.parametrize("wrapper", [(), IN_A_SCRIPT], ids=["task", "child"])


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"it needs {program}")


@pytest.fixture
def calls(programs):
    return programs.build("io/calls.c", "-D_GNU_SOURCE")


@pytest.fixture
def hazards(programs):
    return programs.build("io/hazards.c", "-D_GNU_SOURCE", "-pthread", "-ldl")


def table(shell, name):
    text = shell.run("jobprof", "report", "p", "--table", name).stdout
    rows = csv.DictReader(io.StringIO(text))
    return [{key: int(v) if v.isdigit() else v for key, v in row.items()} for row in rows]


def own_files(shell):
    """The rows of the files in the shell's folder, by their relative paths."""
    folder = f"{shell.folder.resolve()}/"
    rows = table(shell, "files")
    return {row["path"].removeprefix(folder): row for row in rows if row["path"].startswith(folder)}


def profile(shell, *command, **options):
    shell.run("jobprof", "run", "-o", "p", "--", *command, **options)
    return own_files(shell)


def count_traced(counts, call, arguments, result):
    paths = re.findall(r"\d<([^>]*)>", arguments)
    moves = []
    if call in ("sendfile", "copy_file_range"):
        ways = ("write", "read") if call == "sendfile" else ("read", "write")
        moves = zip(ways, paths, strict=True)
    elif way := re.fullmatch(r"p?(read|write)(64|v|v2)?", call):
        moves = [(way[1], paths[0])]
    elif call in ("fsync", "fdatasync"):
        counts[paths[0]]["syncs"] += 1
    elif call in ("open", "openat", "creat") and "<" in result:
        counts[re.search("<(.*)>", result)[1]]["opens"] += 1
    for way, path in moves:
        counts[path][f"{way}s"] += 1
        counts[path]["bytes_read" if way == "read" else "bytes_written"] += max(0, int(result))


def check_against_strace(shell, *command):
    """Compares every file in `data` that the command opens."""
    data = shell.folder.resolve() / "data"
    shell.run("strace", "-ff", "-y", "-s0", "-etrace=%desc", "-o", "trace", *command)
    counts = defaultdict(Counter)
    for trace in shell.folder.glob("trace.*"):
        for line in re.findall(r"^(\w+)\((.*)\) += (\S+)", trace.read_text(), re.MULTILINE):
            count_traced(counts, *line)
    shutil.rmtree(data)
    files = profile(shell, *command)
    traced = {Path(path): figures for path, figures in counts.items()}
    expected = {f"data/{path.name}": traced[path] for path in traced if path.parent == data}
    assert sum(figures["bytes_written"] for figures in expected.values()) > 10000
    seen = {path: +Counter({key: files[path][key] for key in FIGURES[:-1]}) for path in expected}
    assert seen == {path: +figures for path, figures in expected.items()}
    return files


@needs("strace")
class TestAgainstStrace:
    @pytest.mark.slow(but=1)
    @as_task_and_child
    @pytest.mark.parametrize("flags", [FORTIFIED, ()], ids=["fortified", "plain"])
    def test_posix(self, shell, programs, wrapper, flags):
        program = programs.build("io/calls.c", "-D_GNU_SOURCE", *flags)
        files = check_against_strace(shell, *wrapper, program, "posix")
        assert files["data/none"]["failed_lookups"] == 8

    @pytest.mark.slow(but=1)
    @as_task_and_child
    def test_stdio(self, shell, calls, wrapper):
        check_against_strace(shell, *wrapper, calls, "streams")

    @pytest.mark.slow
    def test_cpp_streams(self, shell, programs):
        check_against_strace(shell, programs.build("io/streams.cpp", compiler="c++"))

    @pytest.mark.slow
    @needs("gfortran")
    def test_fortran_units(self, shell, programs):
        check_against_strace(shell, programs.build("io/units.f90", compiler="gfortran"))

    @pytest.mark.slow
    def test_python_with_its_imports_and_workers(self, shell):
        script = """if 1:
            import asyncio, email.message, multiprocessing, os, pathlib, shutil, subprocess
            os.mkdir("data")
            with open("data/text", "w") as file:
                file.writelines(f"{i}\\n" for i in range(50000))
                subprocess.run(["echo", "more"], stdout=file)
            write = lambda: pathlib.Path("data/workers").write_bytes(bytes(70000))
            worker = multiprocessing.get_context("fork").Process(target=write)
            worker.start(), worker.join()
            shutil.copyfile("data/text", "data/copy")"""
        check_against_strace(shell, sys.executable, "-c", script)

    @pytest.mark.slow
    def test_a_script_and_its_tools(self, shell):
        script = """mkdir data; seq 30000 >data/a; sort -r <data/a >data/b; echo x >>data/b
                    cp data/a data/c; gzip -c data/b >data/d; while read x; do :; done <data/d"""
        check_against_strace(shell, "bash", "-c", script)

    @pytest.mark.full
    @on_x86
    @pytest.mark.parametrize("case", ["posix", "streams"])
    @pytest.mark.parametrize("version", ["2.28", "2.39"])
    def test_other_glibcs(self, shell, programs, version, case):
        program = programs.build("io/calls.c", *own_glibc_flags(version), *FORTIFIED)
        check_against_strace(shell, program, case)


@pytest.mark.slow
@needs("fio")
@pytest.mark.parametrize("engine, how", [("psync", "--thread"), ("vsync", "--fsync=50")])
def test_against_fio(shell, engine, how):
    job = ("--name=data", "--numjobs=2", "--size=2m", "--bs=4k", "--rw=randrw", "--overwrite=1")
    shell.run("fio", *job, "--create_only=1")
    files = profile(
        shell, "fio", *job, f"--ioengine={engine}", how, "--output=out", "--output-format=json"
    )
    for number, own in enumerate(json.loads((shell.folder / "out").read_text())["jobs"]):
        row = files[f"data.{number}.0"]
        assert (row["reads"], row["bytes_read"], row["writes"], row["bytes_written"]) == tuple(
            own[way][key] for way in ("read", "write") for key in ("total_ios", "io_bytes")
        )
        assert row["syncs"] == own["sync"]["lat_ns"]["N"]
        assert row["sequential_writes"] < row["writes"] / 10


def test_how_files_are_used(shell, calls):
    files = profile(shell, calls, "patterns")
    assert (files["in_order"]["sequential_writes"], files["in_order"]["writes_from_4k"]) == (50, 50)
    assert (files["jumping"]["sequential_writes"], files["jumping"]["writes_from_0"]) == (1, 50)
    assert (files["synced"]["synced_writes"], files["in_order"]["synced_writes"]) == (2, 0)
    assert files["mapped"]["mapped_bytes"] == 8192


@as_task_and_child
def test_pipes_sockets_devices_and_proc_are_not_files(shell, calls, wrapper):
    profile(shell, *wrapper, calls, "no_files")
    (system,) = table(shell, "file_systems")
    assert (system["opens"], system["reads"], system["writes"]) == (0, 0, 0)
    mount = shell.run("findmnt", "-nfro", "TARGET,FSTYPE", "-T", ".").stdout.split()
    assert [system["mount"], system["type"]] == mount


@pytest.mark.parametrize("count", [5000, pytest.param(300000, marks=pytest.mark.full)])
def test_many_files_take_little_memory_and_lose_no_total(shell, calls, count):
    script = '"$0" many "$1"; du -k "$JOBPROF_SPOOL"/*.journal | sort -n | tail -n 1'
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        shell.folder = Path(folder)
        largest = shell.run("jobprof", "run", "-o", "p", "--", "sh", "-c", script, calls, count)
        files = own_files(shell)
    assert int(largest.stdout.split()[0]) <= 512
    assert (files["costly"]["writes"], files["late"]["bytes_written"]) == (2000, 7)
    assert (files["log"]["opens"], files["log"]["writes"]) == (1, count // 1000)
    rest = [row for path, row in files.items() if path.startswith("run7/")]
    assert [sum(row[key] for row in rest) for key in ("opens", "bytes_written")] == [
        count,
        3 * count,
    ]
    assert files["run7/out-*.dat"]["opens"] > count - 200


@pytest.mark.slow
def test_a_sum_of_children_stays_small_whatever_their_files(shell, calls):
    script = '"$0" busy_children 400; cat "$JOBPROF_SPOOL"/children-* | wc -c'
    size = shell.run("jobprof", "run", "-o", "p", "--", "sh", "-c", script, calls).stdout
    assert 0 < int(size) < 300 << 10
    assert sum(row["bytes_written"] for row in own_files(shell).values()) == 400 * 30 * 5


@needs_root
@pytest.mark.parametrize("runs", [200, pytest.param(4500, marks=pytest.mark.full)])
def test_short_children_need_no_journals(shell, runs):
    (shell.folder / "text").write_text("a line\n")
    mount = 'mount -t tmpfs -o size=5m none /dev/shm && exec jobprof run -o p -- sh -c "$0"'
    loop = f'for i in $(seq {runs}); do cat text >/dev/null; done; ls "$JOBPROF_SPOOL"'
    listing = shell.run("unshare", "-m", "sh", "-c", mount, loop).stdout
    assert "children-" not in listing or runs > 1000  # on a busy machine some outlive their budget
    row = own_files(shell)["text"]
    assert (row["opens"], row["bytes_read"]) == (runs, 7 * runs)
    assert shell.step("p")["warnings"] == []


def test_a_static_program_is_not_judged_by_a_command_that_it_runs(shell, programs):
    program = programs.build("io/calls.c", "-D_GNU_SOURCE", "-static")
    shell.run("jobprof", "run", "-o", "p", "--", program, "runs_a_command")
    step = shell.step("p")
    assert any("not instrumented" in warning for warning in step["warnings"])
    assert step["elapsed_s"] >= 0.2


@as_task_and_child
def test_errors_are_the_programs_own(shell, hazards, wrapper):
    profile_unharmed(shell, *wrapper, hazards, "errors")
    assert own_files(shell)["file"]["bytes_written"] == 1


def test_calls_in_signal_handlers(shell, hazards):
    files = profile(shell, hazards, "signals")
    assert files["shared"]["writes"] == (shell.folder / "shared").stat().st_size > 30000
    (system,) = table(shell, "file_systems")
    assert system["bytes_written"] == sum(
        (shell.folder / name).stat().st_size for name in ("shared", "in_handler")
    )
    assert system["failed_lookups"] == 30000


@pytest.mark.slow(but=1)
@as_task_and_child
def test_threads_that_share_a_file(shell, hazards, wrapper):
    row = profile(shell, *wrapper, hazards, "threads")["shared"]
    assert (row["writes"], row["bytes_written"]) == (22000, 44000)


def test_a_cancelled_thread_is_in_no_call(shell, hazards):
    step = profile_unharmed(shell, hazards, "cancels")
    assert own_files(shell)["shared"]["bytes_written"] == 5
    assert step["open_file_calls"] == []


@pytest.mark.slow
@pytest.mark.parametrize("then, calls_open", [(":", ["open"]), ("wait; cat /etc/passwd", [])])
def test_a_short_child_that_is_killed_in_a_call(shell, then, calls_open):
    script = f"""mkfifo fifo; cat fifo &
                 until grep -q '(cat) S' /proc/$!/stat; do sleep 0.05; done
                 sleep 2.1; kill -9 $!; {then}; kill -9 $$"""
    shell.run("jobprof", "run", "-o", "p", "--", "sh", "-c", script, check=False)
    assert [call["call"] for call in shell.step("p")["open_file_calls"]] == calls_open


@as_task_and_child
def test_the_child_of_a_vfork_does_not_mislead_its_parent(shell, hazards, wrapper):
    files = profile(shell, *wrapper, hazards, "vforks")
    assert (files["own"]["opens"], files["own"]["bytes_written"]) == (21, 21)
    assert (files["own"]["failed_lookups"], files["childs"]["bytes_written"]) == (0, 400)


def test_stdio_that_another_tool_has_taken_is_left_to_it(shell, hazards):
    step = profile_unharmed(shell, *IN_A_SCRIPT, hazards, "takes_stdio")
    assert any("stdio" in warning for warning in step["warnings"])


def test_descriptors_that_are_closed_past_the_wrappers(shell, hazards):
    files = profile(shell, hazards, "closes_unseen")
    assert (files["old"]["bytes_written"], files["new"]["bytes_written"]) == (3, 20)


@pytest.mark.parametrize(
    "version",
    [None, *(pytest.param(v, marks=[pytest.mark.full, on_x86]) for v in ("2.17", "2.28"))],
)
def test_namesakes_and_functions_that_libc_lacks(shell, programs, version):
    flags = own_glibc_flags(version) if version else ()
    library = programs.build("io/namesakes.c", *flags, "-DLIBRARY", "-shared", "-fPIC", name="n.so")
    program = programs.build("io/namesakes.c", *flags, library)
    assert shell.run("jobprof", "run", "-o", "p", program).stdout == "2 -7 21\n2.5 16\n-1\n"


@pytest.mark.slow
@pytest.mark.parametrize("sanitizer", ["address", "undefined"])
def test_under_a_sanitizer(shell, programs, sanitizer):
    program = programs.build("io/calls.c", "-D_GNU_SOURCE", f"-fsanitize={sanitizer}")
    assert profile(shell, program, "patterns")["in_order"]["writes"] == 50


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_mpi_io_counts_for_its_file_and_mpis_own_files_do_not(shell, programs, mpi):
    program = programs.build("io/mpi_files.c", *WITH_JOBPROF, compiler=f"mpicc.{mpi}")
    launcher = "mpirun.openmpi" if mpi == "openmpi" else "mpiexec.mpich"
    files = profile(shell, launcher, "-n", 2, program)
    assert (files["shared"]["ranks"], files["shared"]["bytes_written"]) == (2, 20000)
    assert float(files["shared"]["mpi_io_s"]) == pytest.approx(
        float(files["shared"]["time_sum_s"]), abs=1e-7
    )
    assert (files["log"]["bytes_written"], files["log"]["mpi_io_s"]) == (14, 0)
    regions = {row["path"]: row for row in table(shell, "region_io")}
    assert regions["log"]["bytes_written"] == 14
    assert regions["checkpoint"]["bytes_written"] >= 20000
    assert not [row["path"] for row in table(shell, "files") if "mca-params" in row["path"]]
