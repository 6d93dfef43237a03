"""Fixtures for the integration tests: an installed jobprof, a private cluster, built programs."""

import os
import shutil
import signal
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from call_paths import stress  # noqa: F401
from cudas import WHEELS, Cupti, Stage
from gpus import player, three_ranks  # noqa: F401
from harness import (
    PREFIX,
    WITH_JOBPROF,
    Cluster,
    OrdinaryShell,
    Programs,
    Shell,
    WithoutPmix,
    local_environment,
    wait_until,
)
from pythons import jit_python  # noqa: F401
from sites import Site

pytest_plugins = ["shards", "skips"]

ABOUT_THE_CLUSTER = ("test_cluster.py", "test_jobscripts.py")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")
    parser.addoption("--full", action="store_true", help="run all tests")


def pytest_configure():
    # nohup and a script's `&` ignore these, which children would inherit. A handler they don't.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    for item in items:
        shares_one = {"cluster", "moved_cluster", "site_cluster"} & set(item.fixturenames)
        if shares_one:
            item.add_marker(pytest.mark.waiting)
        if shares_one or hasattr(item.module, "Cluster") or item.path.name in ABOUT_THE_CLUSTER:
            item.add_marker(pytest.mark.cluster)
    if config.getoption("--full"):
        return
    left_out = {item for item in items if item.get_closest_marker("full")}
    if not config.getoption("--slow"):
        left_out |= slow_cases([item for item in items if item not in left_out])
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def slow_cases(items):
    """`slow(but=N)` spares N of a test's cases, evenly spread from the first to the last."""
    tests = defaultdict(list)
    for item in items:
        if mark := item.get_closest_marker("slow"):
            tests[item.function, mark.kwargs.get("but", 0)].append(item)
    slow = set()
    for (_, but), cases in tests.items():
        spared = {cases[n * (len(cases) - 1) // max(1, but - 1)] for n in range(but)}
        slow |= set(cases) - spared
    return slow


@pytest.hookimpl(tryfirst=True)  # before its fixtures build anything
def pytest_runtest_setup(item):
    WithoutPmix.applies = bool(item.get_closest_marker("cluster")) and WithoutPmix.is_installed()


@pytest.fixture(scope="session")
def programs(request, tmp_path_factory):
    """Shards share these. So do the two groups of tests/run, which names a folder for them."""
    top = tmp_path_factory.getbasetemp()
    top = top.parent if hasattr(request.config, "workerinput") else top
    return Programs(Path(os.environ.get("JOBPROF_TEST_PROGRAMS", top / "programs")))


@pytest.fixture
def shell(tmp_path):
    """Runs commands in the test's own folder, with no Slurm."""
    return Shell(tmp_path, local_environment())


@pytest.fixture
def stop(shell, programs):
    """Starts a command, and returns when it has stopped before opening a path that holds `part`."""
    library = programs.build("slurm/stop_at_open.c", "-D_GNU_SOURCE", "-shared", "-fPIC", "-ldl")

    def start(part, *command):
        process = shell.start(*command, env={"LD_PRELOAD": str(library), "STOP_AT": part})
        stat = Path(f"/proc/{process.pid}/stat")
        wait_until(lambda: stat.read_text().rsplit(")", 1)[1].split()[0] == "T", "it to stop")
        return process

    return start


@pytest.fixture(scope="session")
def cluster():
    # Slurm's default, under which a cancelled srun waits for as long as sealing may take.
    with Cluster("--set", "KillWait=30") as started:
        yield started


@pytest.fixture
def slurm(cluster, tmp_path):
    """As `shell`, on the private cluster."""
    shell = Shell(tmp_path, cluster.environment)
    yield shell
    shell.run("scancel", "--partition=debug", check=False)


@pytest.fixture(scope="session")
def public_prefix():
    """A copy of the installation, in a folder that every user can reach."""
    with tempfile.TemporaryDirectory(prefix="jobprof-test.", dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield shutil.copytree(PREFIX, Path(folder) / "moved", symlinks=True)


@pytest.fixture(scope="session")
def public(public_prefix):
    """A folder that every user can read."""
    with tempfile.TemporaryDirectory(dir=public_prefix.parent) as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def public_build(public, public_prefix):
    """Builds a program of tests/apps where every user can run it."""
    programs = Programs(public)
    api = (f"-I{public_prefix}/include", f"-L{public_prefix}/lib", "-ljobprof")
    api += (f"-Wl,-rpath,{public_prefix}/lib",)

    def build(source, *flags, annotated=False, **options):
        flags += api if annotated else ()
        return programs.build(source, "-D_GNU_SOURCE", *flags, **options)

    return build


@pytest.fixture
def ordinary(public_prefix):
    """As `shell`, for a user who is not root, with the installation in `public_prefix`."""
    environment = local_environment()
    environment["PATH"] = f"{public_prefix}/bin:/usr/local/bin:/usr/bin:/bin"
    environment.pop("TMPDIR", None)
    with tempfile.TemporaryDirectory(dir=public_prefix.parent) as folder:
        os.chown(folder, OrdinaryShell.account.pw_uid, -1)
        yield OrdinaryShell(Path(folder), environment)


@pytest.fixture(scope="session")
def moved_cluster(public_prefix):
    with Cluster("--prefix", public_prefix) as started:
        yield started


@pytest.fixture
def user(ordinary, moved_cluster):
    """As `ordinary`, on a cluster."""
    ordinary.environment = moved_cluster.environment | {"PATH": ordinary.environment["PATH"]}
    return ordinary


@pytest.fixture(scope="session")
def site_cluster(public_prefix):
    # Heterogeneous jobs are started only by the backfill scheduler.
    quickly = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1"
    with Cluster("--prefix", public_prefix, "--set", quickly) as started:
        yield started


@pytest.fixture
def site(site_cluster, public_prefix):
    """An empty site file, but for a spool that no other test shares."""
    with tempfile.TemporaryDirectory(prefix="jobprof-test.", dir="/dev/shm") as spool:
        os.chmod(spool, 0o1777)
        yield Site(site_cluster, public_prefix, Path(spool))


@pytest.fixture
def member(ordinary, site):
    """As `user`, on the cluster of `site`. No test may leave a node drained."""
    ordinary.environment = site.cluster.environment | {"PATH": ordinary.environment["PATH"]}
    yield ordinary
    ordinary.run("scancel", "--me", check=False)
    wait_until(lambda: not ordinary.run("squeue", "-h").stdout, "the jobs to end")
    assert ordinary.run("sinfo", "-h", "--list-reasons").stdout == ""


@pytest.fixture(scope="session")
def five_ranks(programs, tmp_path_factory):
    """The profile of five ranks whose call trees differ. Tests change only copies of it."""
    program = programs.build("slurm/branches.c", *WITH_JOBPROF, compiler="mpicc.openmpi")
    shell = Shell(tmp_path_factory.mktemp("five-ranks"), local_environment())
    shell.run("jobprof", "run", "-o", "profile", "--", "mpirun.openmpi", "-n", 5, program)
    return shell.folder / "profile"


@pytest.fixture
def five_ranks_copy(five_ranks, tmp_path):
    return shutil.copytree(five_ranks, tmp_path / "profile")


@pytest.fixture(scope="session")
def cuda(programs):
    """Stand-ins for NVIDIA's driver and the build's CUPTI."""
    return Stage(programs, Cupti.of_build())


@pytest.fixture(
    scope="session", params=["built", *(pytest.param(r, marks=pytest.mark.full) for r in WHEELS)]
)
def each_cuda(request, programs):
    """As `cuda`, for each release of CUPTI. The module stays the one that was installed."""
    if request.param == "built":
        return request.getfixturevalue("cuda")
    return Stage(programs, Cupti.of_release(request.param))


@pytest.fixture(scope="session")
def chromium():
    from browser import Browser  # so that other tests need no Selenium

    if not shutil.which("chromium"):
        pytest.skip("no chromium: jobscripts/install-packages test")
    with Browser() as started:
        yield started


@pytest.fixture
def browser(chromium):
    """No page may log anything, be it an error or what its policy refused."""
    yield chromium
    assert chromium.console() == []


@pytest.fixture
def waits(public_build):
    return public_build("live/waits.c", annotated=True, compiler="mpicc.openmpi")
