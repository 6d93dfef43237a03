"""Ways in which profilers break processes, each under `srun --profile` for a user who is not root.

A program's output and exit status must match an unprofiled run, and the profile must be right or
say what it lacks.
"""

import ctypes.util
import os
import platform
import re
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import h5py
import pytest
from harness import Cluster, by_path, files_in
from mpis import DOWNLOADS, download, from_conda

STARTED_UNSEEN = "a program that the rank started was not instrumented"
WAYS_TO_START = 14  # in starts.c
IN_A_SCRIPT = ("sh", "-c", '"$@"; exit $?', "sh")


@pytest.fixture
def build(public_build):
    return lambda source, *flags, **options: public_build(f"process/{source}", *flags, **options)


@pytest.fixture
def habits(build):
    return build("habits.c", annotated=True)


@pytest.fixture
def unusual(build, user):
    """Builds a program of a kind that cannot load the library. Each says hello and returns 7."""

    def unusual(kind):
        if kind == "32-bit":
            if platform.machine() != "x86_64" or not os.path.exists("/lib/ld-linux.so.2"):
                pytest.skip("32-bit programs need x86-64 and the package libc6-i386")
            program = build("hello32.c", "-m32", "-nostdlib", "-fPIE", "-pie")
            try:
                user.run(program, check=False)
            except OSError:
                pytest.skip("this kernel runs no 32-bit programs")
            return program
        if kind == "musl":
            if not shutil.which("musl-gcc"):
                pytest.skip("musl programs need the package musl-tools")
            return build("hello.c", compiler="musl-gcc")
        if kind == "setuid":
            if os.getuid() != 0:
                pytest.skip("only root can make a program that is setuid to another user")
            program = build("hello.c", name="setuid")
            os.chown(program, 1, -1)
            program.chmod(0o4755)
            if "from user 1\n" not in user.run(program, check=False).stdout:
                pytest.skip("setuid has no effect here")
            return program
        return build("hello.c", f"-{kind}")

    return unusual


@pytest.fixture
def namespaces(user):
    if user.run("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/tmp", check=False).returncode:
        pytest.skip("hiding the installation needs user and mount namespaces")


def steady(stderr):
    """srun's own messages race with the task's, and name whichever node was free."""
    lines = re.sub(r"(?m)^srun: error: \S+: task", "srun: error: task", stderr).splitlines(True)
    return "".join(sorted(lines, key=lambda line: line.startswith("srun: ")))


def profile(user, *command, same=lambda text: text, **options):
    """Runs srun with and without --profile, which must make no difference that `same` keeps.
    Returns the step's report and the profiled run."""
    srun = ("srun", "--quiet")
    bare = user.run(*srun, *command, check=False, **options)
    run = user.run(*srun, "--profile", "--jobprof-dir=p", *command, check=False, **options)
    assert same(run.stdout) == same(bare.stdout)
    assert same(steady(run.stderr.partition("jobprof: job ")[0])) == same(steady(bare.stderr))
    assert run.returncode == bare.returncode
    return user.step("p"), run


def calls(step):
    return {path: region["calls"] for path, region in by_path(step["regions"]).items()}


def assert_whole(step, expected):
    assert (calls(step), step["complete"], step["warnings"]) == (expected, True, [])


def assert_unseen(step, name, times=1):
    ending = f'(first: "{name}")' + (f"; {times} times" if times > 1 else "")
    (warning,) = step["warnings"]
    assert STARTED_UNSEEN in warning
    assert warning.endswith(ending)


def script(folder, name, text):
    path = folder / name
    path.write_text(text)
    path.chmod(0o755)
    return path


NUMBERED = {str(i): 1 for i in range(2000)}  # the regions of `habits tidies`

# Another HDF5

WRITE_WITH_H5PY = """
import h5py
with h5py.File("own.h5", "w") as file:
    file["squares"] = [n * n for n in range(20)]
    print(h5py.__file__, h5py.version.hdf5_version, file["squares"][-1])
"""


def test_the_systems_h5py(user):
    step, run = profile(user, sys.executable, "-c", WRITE_WITH_H5PY)
    assert run.stdout.endswith(" 361\n")
    assert_whole(step, {})


@pytest.mark.full
def test_an_h5py_wheel(user, public):
    folder = DOWNLOADS / "h5py"
    install = (folder / "bin/pip", "install", "--only-binary=:all:", "--target", folder / "wheels")
    download("h5py", (sys.executable, "-m", "venv", folder), (*install, "h5py"))
    wheels = shutil.copytree(folder / "wheels", public / "wheels")
    step, run = profile(
        user, sys.executable, "-c", WRITE_WITH_H5PY, env={"PYTHONPATH": str(wheels)}
    )
    module, version, square = run.stdout.split()
    assert (module, square) == (f"{wheels}/h5py/__init__.py", "361")
    assert version != h5py.version.hdf5_version
    assert_whole(step, {})


@pytest.mark.full
def test_a_c_program_on_another_hdf5(user, public, build):
    folder = from_conda("hdf5", "hdf5=1.14.6=nompi*")
    libraries = shutil.copytree(folder / "lib", public / "hdf5", symlinks=True)
    flags = (f"-I{folder}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lhdf5")
    program = build("own_hdf5.c", *flags, annotated=True)
    step, run = profile(user, program)
    assert run.stdout == "1.14.6\n"
    assert_whole(step, {"write": 1})


def test_the_users_library_path_does_not_reach_jobprofs_own_commands(user, public_prefix, build):
    """An environment module may put an HDF5 there that has our name for it, and is not ours."""
    needed = user.run("readelf", "-d", public_prefix / "bin/jobprof").stdout
    name = re.search(r"libhdf5[^]]*", needed)[0]
    library = build("early_getenv.c", "-shared", "-fPIC", name=name)
    step, _ = profile(user, "true", env={"LD_LIBRARY_PATH": str(library.parent)})
    assert_whole(step, {})


# Children


@pytest.mark.slow
def test_forks_and_a_thousand_commands_count_nothing_twice_and_leave_no_files(user, habits):
    task = ("sh", "-c", '"$0" forks; ls "${JOBPROF_SPOOL:-.}" >"spool-$SLURM_PROCID"', habits)
    step, _ = profile(user, "-N2", *task)
    assert_whole(step, {"main": 2, "main/before": 10, "main/after": 2, "child": 12})
    assert files_in(user.folder / "p/step-0") == {"rank-0.h5", "rank-1.h5", "step.h5"}
    # On a busy machine, a few of the commands live long enough to make a journal.
    assert len((user.folder / "spool-0").read_text().split()) < 64


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(user, public_prefix, method):
    text = f"""
import ctypes, multiprocessing
api = ctypes.CDLL("{public_prefix}/lib/libjobprof.so")
def work(n):
    api.jobprof_begin(b"work")
    api.jobprof_end(b"work")
    return n * n
if __name__ == "__main__":
    work(0)
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        print(sum(pool.map(work, range(20))))
"""
    step, run = profile(user, sys.executable, script(user.folder, "pool.py", text))
    assert run.stdout == "2470\n"
    assert_whole(step, {"work": 21})
    assert files_in(user.folder / "p/step-0") == {"rank-0.h5", "step.h5"}


def test_exec_closed_descriptors_a_cleared_environment_and_chdir_lose_nothing(user, habits):
    step, _ = profile(user, habits, "execs")
    assert_whole(step, {"first": 1} | NUMBERED)
    assert step["per_rank"][0]["command"] == f"{habits} tidies"


def test_a_program_started_with_a_cleared_environment_is_named(user, habits):
    step, _ = profile(user, *IN_A_SCRIPT, "env", "-i", habits, "tidies")
    assert_unseen(step, "habits")


def test_a_program_and_its_library_may_use_libcs_names(user, build):
    library = build("libc_names_library.c", "-shared", "-fPIC", "-w")
    step, run = profile(user, build("libc_names.c", "-w", library, annotated=True))
    assert run.stdout == "the valve opens\nwet and windy, 3, 13\nthe valve closes\n"
    assert_whole(step, {"main": 1})


# Prologs, other preloads and containers

PROLOG = "#!/bin/bash\necho export {0}=$(basename /a/set)\necho print {0} ran\n"


@contextmanager
def own_cluster(user, prefix, *options, before="", after=""):
    """Moves the user to a new cluster, with other plugins before or after jobprof's."""
    with Cluster("--prefix", prefix, *options) as cluster:
        stack = cluster.folder / "plugstack.conf"
        stack.write_text(f"{before}\n{stack.read_text()}{after}\n")
        user.environment = cluster.environment | {"PATH": user.environment["PATH"]}
        yield


@pytest.mark.slow
def test_the_sites_and_the_users_task_prologs(ordinary, public, public_prefix, habits):
    site, own = (script(public, name, PROLOG.format(name)) for name in ("SITE", "OWN"))
    task = ("sh", "-c", 'echo $SITE $OWN; exec "$0" tidies', habits)
    with own_cluster(ordinary, public_prefix, "--set", f"TaskProlog={site}"):
        step, run = profile(ordinary, f"--task-prolog={own}", f"--task-epilog={own}", *task)
    assert run.stdout.startswith("SITE ran\nOWN ran\nset set\n")
    assert_whole(step, NUMBERED)


def test_a_task_prolog_that_replaces_the_preload_is_reported(user, habits):
    prolog = script(user.folder, "prolog", "#!/bin/sh\necho export LD_PRELOAD=libm.so.6\n")
    step, _ = profile(user, f"--task-prolog={prolog}", "true")
    assert "not instrumented" in step["warnings"][0]


def test_an_annotated_program_then_loads_the_library_itself(user, habits):
    prolog = script(user.folder, "prolog", "#!/bin/sh\necho export LD_PRELOAD=libm.so.6\n")
    assert_whole(profile(user, f"--task-prolog={prolog}", habits, "tidies")[0], NUMBERED)


def test_the_users_own_preload_is_kept(user, build, habits):
    library = build("early_getenv.c", "-shared", "-fPIC")
    step, run = profile(user, f"--export=ALL,SHOW=loaded,LD_PRELOAD={library}", habits, "tidies")
    assert run.stdout.startswith("loaded\n")
    assert_whole(step, NUMBERED)


def test_another_plugins_preload_is_kept(ordinary, public_prefix, build):
    plugin = build("preloading_plugin.c", "-shared", "-fPIC")
    with own_cluster(ordinary, public_prefix, after=f"optional {plugin}"):
        result = ordinary.run("srun", "--profile", "printenv", "LD_PRELOAD")
    assert result.stdout == f"libm.so.6:{public_prefix}/lib/jobprof/preload.so\n"


@pytest.mark.parametrize("order", ["{tool}:$LD_PRELOAD", "$LD_PRELOAD:{tool}"])
def test_another_tool_still_sees_exec(user, build, order):
    preload = order.format(tool=build("exec_tool.c", "-shared", "-fPIC"))
    python = (sys.executable, "-c", "import os; os.execv('/bin/true', ['true'])")
    step, run = profile(user, "sh", "-c", f'LD_PRELOAD={preload} "$@"', "sh", *python)
    assert run.stdout == "the tool saw /bin/true\n"
    assert_whole(step, {})


@pytest.mark.usefixtures("namespaces")
def test_a_script_that_enters_a_container_without_the_library(user, public_prefix):
    inside = f"mount -t tmpfs none {public_prefix} && printenv LD_PRELOAD; exit 3"
    preload = "--export=ALL,LD_PRELOAD=libm.so.6"
    step, run = profile(user, preload, "unshare", "-rm", "sh", "-c", inside)
    assert (run.stdout, run.returncode) == ("libm.so.6\n", 3)
    assert_unseen(step, "printenv")


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("call", ["system(command)", "pclose(c_void_p(popen(command, b'w')))"])
def test_a_program_loses_sight_of_the_library_and_runs_a_shell(user, public_prefix, call):
    text = f"""
from ctypes import CDLL, c_void_p
libc = CDLL(None)
system, popen, pclose = libc.system, libc.popen, libc.pclose
popen.restype = c_void_p
assert libc.mount(b"none", b"{public_prefix}", b"tmpfs", 0, None) == 0
for command in (b"printenv LD_PRELOAD", b"printenv KEPT"):
    {call}
"""
    task = ("unshare", "-rm", sys.executable, "-c", text)
    step, run = profile(user, *task, env={"KEPT": "kept"})
    assert run.stdout == "kept\n"
    assert_unseen(step, "sh", times=2)


@pytest.mark.usefixtures("namespaces")
def test_a_plugin_that_hides_the_library_from_the_task(ordinary, public_prefix, build):
    plugin = build("hiding_plugin.c", "-shared", "-fPIC")
    with own_cluster(ordinary, public_prefix, before=f"required {plugin} {public_prefix}"):
        step, run = profile(ordinary, "ls", "-A", public_prefix)
    assert (run.stdout, run.returncode) == ("", 0)
    assert "not instrumented" in step["warnings"][0]


# Programs that cannot load the library

KINDS = ["static", "static-pie", "setuid", "32-bit", "musl"]


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("kind", KINDS)
def test_a_task_that_cannot_load_the_library(user, unusual, kind):
    step, run = profile(user, unusual(kind))
    assert (run.stdout[:5], run.returncode) == ("hello", 7)
    assert "not instrumented" in step["warnings"][0]
    assert set(step["efficiency"].values()) == {None}


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("kind", KINDS)
def test_a_script_starts_a_program_that_cannot_load_the_library(user, unusual, habits, kind):
    program = unusual(kind)
    step, run = profile(user, "bash", "-c", '"$0"; "$1" tidies; "$0"; exit $?', program, habits)
    assert (run.stdout.count("hello"), run.returncode) == (2, 7)
    assert calls(step) == NUMBERED
    assert_unseen(step, program.name, times=2)


def test_mpirun_starts_such_a_program(user, unusual):
    launch = ("mpiexec.mpich", "-launcher", "fork", "-hosts", "localhost", "-n", 2)
    run = user.run("srun", "--profile", *launch, unusual("32-bit"), check=False)
    assert (run.stdout, run.returncode) == ("hello from 32 bits\n" * 2, 7)
    assert "ld.so" not in run.stderr
    assert "no rank was recorded" in run.stderr


def start_in_every_way(user, build, program):
    # What execvp passes over comes first on PATH.
    decoys = user.folder / "decoys"
    decoys.mkdir()
    shutil.copyfile("/bin/true", decoys / program.name)
    path = f"/nonexistent::{decoys}:{program.parent}:{user.environment['PATH']}"
    starts = build("starts.c", "-Wl,-z,now")
    return profile(user, starts, program.parent, program.name, env={"PATH": path})


@pytest.mark.parametrize("kind", ["32-bit", "musl"])
def test_every_way_to_start_such_a_program(user, build, unusual, kind):
    step, run = start_in_every_way(user, build, unusual(kind))
    assert run.stdout.count("status 0x700") == WAYS_TO_START
    assert_unseen(step, unusual(kind).name, times=WAYS_TO_START)


def test_every_way_to_start_a_script_for_such_an_interpreter(user, build, public, unusual):
    inner = script(public, "inner", f"#! {unusual('32-bit')} -x\n")
    step, run = start_in_every_way(user, build, script(public, "outer", f"#!{inner}"))
    assert run.stdout.count("status 0x700") == WAYS_TO_START
    assert_unseen(step, "outer", times=WAYS_TO_START)


def test_every_way_to_start_an_ordinary_program_keeps_the_library(user, build, public, habits):
    program = script(public, "ordinary", f'#!/bin/sh\necho "$@"; exec {habits} tidies >/dev/null\n')
    step, run = start_in_every_way(user, build, program)
    assert run.stdout.count("argument\n") == WAYS_TO_START
    assert_whole(step, dict.fromkeys(NUMBERED, WAYS_TO_START))


@pytest.mark.parametrize("kind", ["fifo", "missing", "loop", "cut-off"])
def test_every_way_to_fail_to_start_is_unchanged(user, build, public, kind):
    program = public / kind
    if kind == "fifo":
        os.mkfifo(program, 0o755)
    elif kind == "loop":
        script(public, kind, f"#!{program}\n")
    elif kind == "cut-off":
        program.write_bytes(Path("/bin/true").read_bytes()[:100])
        program.chmod(0o755)
    step, run = start_in_every_way(user, build, program)
    assert run.stdout.count("status") == WAYS_TO_START
    assert_whole(step, {})


def test_such_a_program_gets_the_rest_of_the_preload(user, build, unusual):
    # Its loader complains of the user's own item, with jobprof or without.
    preload = "--export=ALL,LD_PRELOAD=" + str(build("early_getenv.c", "-shared", "-fPIC"))
    _, run = profile(user, preload, *IN_A_SCRIPT, unusual("32-bit"))
    assert "early_getenv' from LD_PRELOAD cannot be preloaded" in run.stderr


def test_a_loader_that_is_run_as_a_program_keeps_the_library(user, habits):
    listing = user.run("readelf", "--string-dump=.interp", habits).stdout
    step, _ = profile(user, *IN_A_SCRIPT, listing.split()[-1], habits, "tidies")
    assert_whole(step, NUMBERED)


# Sanitizers and allocators


@pytest.mark.slow(but=1)
@pytest.mark.parametrize(
    "wrapper",
    [(), IN_A_SCRIPT, (*IN_A_SCRIPT, "env", "ASAN_OPTIONS=detect_leaks=0")],
    ids=["directly", "script", "own-options"],
)
def test_address_sanitizer_programs_start(user, build, wrapper):
    program = build("habits.c", "-fsanitize=address", annotated=True)
    step, _ = profile(user, *wrapper, program, "execs")
    assert_whole(step, {"first": 1} | NUMBERED)


@pytest.mark.parametrize("flags", [(), ("-static-libasan",)], ids=["shared", "static"])
def test_address_sanitizer_still_finds_errors(user, build, flags):
    program = build("habits.c", "-fsanitize=address", *flags, annotated=True)
    step, run = profile(
        user, program, "overflows", same=lambda text: [x for x in text.split("\n") if "SUMM" in x]
    )
    assert "SUMMARY: AddressSanitizer: heap-buffer-overflow" in run.stderr
    assert (calls(step), step["per_rank"][0]["exit_code"]) == ({"before": 1}, 1)


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
def test_another_allocator(user, build, habits, allocator):
    library = ctypes.util.find_library(allocator)
    if not library:
        pytest.skip(f"lib{allocator} is not installed")
    threads = build("regions.c", "-pthread", annotated=True)
    task = f'grep -qF {allocator} /proc/self/maps && "$0" threads && "$1" execs'
    step, run = profile(
        user, f"--export=ALL,LD_PRELOAD={library}", "bash", "-c", task, threads, habits
    )
    assert run.returncode == 0
    assert_whole(step, {"work": 250 * 8 * 100, "first": 1} | NUMBERED)


# Signals

SIGNALS = [signal.SIGTERM, signal.SIGUSR1, signal.SIGSEGV, signal.SIGABRT]


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
def test_a_program_handles_a_signal_and_goes_on(user, build, number):
    step, run = profile(user, build("signals.c", annotated=True), number.value)
    assert run.stdout.endswith("went on\n")
    assert_whole(step, {"main": 1, "main/handler": 1})


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
def test_a_handler_resets_its_signal_and_raises_it_again(user, build, number):
    # With or without jobprof, srun often drops the output of a task that a signal kills.
    task = ("sh", "-c", 'exec "$@" >>output 2>&1', "sh", build("signals.c", annotated=True))
    step, run = profile(user, *task, number.value, "dies")
    bare, profiled = (user.folder / "output").read_text().splitlines()
    assert profiled == bare
    assert run.returncode == 128 + number
    assert calls(step) == {"main": 1, "main/handler": 1}
    (ended,) = step["ended"]
    assert (ended["how"], ended["inside"]) == (f"killed by {number.name}", ["main"])


# Unbalanced regions


def test_stray_ends_exceptions_and_openmp_threads_stop_no_recording(user, build):
    step, _ = profile(user, build("unbalanced.cpp", "-fopenmp", annotated=True, compiler="c++"))
    tried = {"try": 1, "try/thrown out of": 1}
    team = {"parallel/omp:main": 1, "parallel/omp:main/work": 400, "omp:main": 0}
    assert calls(step) == tried | team | {"parallel": 1, "after": 1}
    stray, unclosed = step["warnings"]
    assert stray.endswith('was ignored (first: "stray"); 4 times')
    assert unclosed.endswith('(first: "thrown out of")')
    assert step["complete"]
