"""What the integration tests share: running commands, the cluster, and reading reports."""

import fcntl
import functools
import hashlib
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PREFIX = Path(os.environ.get("JOBPROF_PREFIX", ROOT / "build/prefix"))
TOOLS = Path(os.environ.get("JOBPROF_TEST_TOOLS", ROOT / "build/tests/tools"))
APPS = ROOT / "tests/apps"
WITH_JOBPROF = (f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-ljobprof")
CALIPER = PREFIX / "lib/jobprof/caliper"
WITH_CALIPER = (
    f"-I{CALIPER}/include",
    f"-L{CALIPER}/lib",
    f"-Wl,-rpath,{CALIPER}/lib",
    "-lcaliper",
)

# MPICH's mpiexec fails if its input ends just after its ranks have. This one never does.
SILENT_INPUT, _ = os.pipe()


def local_environment():
    """This process's environment, fit for mpirun on a small machine and free of any job."""
    inherited = ("SLURM_", "SBATCH_", "SALLOC_", "SRUN_", "JOBPROF_", "PMI", "OMPI_", "CALI_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(inherited)}
    return environment | {
        "PATH": f"{PREFIX}/bin:{environment['PATH']}",
        "PYTHONPATH": f"{PREFIX}/lib/jobprof/python",
        # No index of jobs in the real home. A cluster names one of its own.
        "SLURM_JOBPROF_INDEX": "",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "PRTE_MCA_if_include": "lo",
        # Looking for fabrics, displays and GPUs would be most of each launch's time.
        "OMPI_MCA_pml": "ob1",
        "HWLOC_PLUGINS_PATH": "/nonexistent",
        "HWLOC_COMPONENTS": "-linuxio",  # each slurmstepd's PMIx would read all PCI devices
    }


class WithoutPmix:
    """A Slurm that lacks PMIx cannot start Open MPI's ranks, so its tests use MPICH if they can."""

    applies = False  # to the running test
    needs_open_mpi = (
        r"mpirun\.(openmpi|sbatch)|--mpi=pmix|\blmp |/demo$"
        r"|merge\.sbatch|srun jobprof merge"  # the parallel merge is built with it
        r"|/stuck abort"  # MPICH 5's MPI_Abort returns under PMI-2
    )

    @staticmethod
    @functools.cache
    def is_installed():
        plugins = {path.name for path in Path("/usr/lib").glob("*/slurm-wlm/mpi_*.so")}
        return "mpi_pmi2.so" in plugins and "mpi_pmix.so" not in plugins

    @classmethod
    def compiler(cls, name):
        return "mpicc.mpich" if cls.applies and name == "mpicc.openmpi" else name

    @classmethod
    def check(cls, command):
        if cls.applies and re.search(cls.needs_open_mpi, command):
            pytest.skip("it needs Open MPI, and this Slurm has no PMIx plugin")


class Shell:
    """Runs commands in one folder with one environment."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = environment

    def start(self, *command, env=None, **options):
        WithoutPmix.check(" ".join(map(str, command)))
        stdin = SILENT_INPUT if "mpiexec.mpich" in command else subprocess.DEVNULL
        options = {"cwd": self.folder, "stdin": stdin} | options
        return subprocess.Popen(
            [str(word) for word in command],
            env=self.environment | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="surrogateescape",
            start_new_session=True,
            **options,
        )

    def run(self, *command, check=True, timeout=120, **options):
        """Runs a command to its end. With `check`, a status other than 0 fails the test."""
        with self.start(*command, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        assert not check or process.returncode == 0, f"{command}: {process.returncode}\n{out}{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def json(self, *command):
        return json.loads(self.run(*command).stdout)

    def report(self, path, *options):
        """The JSON report on a folder, a file or a job."""
        return self.json("jobprof", "report", "--format", "json", path, *options)

    def step(self, path, *options):
        """The report on a profile's only step."""
        (step,) = self.report(path, *options)["steps"]
        return step


class OrdinaryShell(Shell):
    """As Shell, for a user whom file permissions bind: the caller, or nobody in place of root."""

    account = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")

    def start(self, *command, env=None, **options):
        name = self.account.pw_name
        env = {"HOME": str(self.folder), "USER": name, "LOGNAME": name} | (env or {})
        if os.getuid() == 0:
            options |= {"user": name, "group": self.account.pw_gid, "extra_groups": []}
        return super().start(*command, env=env, **options)


@functools.cache
def hasty_controller():
    """A folder for PATH, with a slurmctld that starts batch jobs at once."""
    folder = tempfile.TemporaryDirectory(prefix="jobprof-test.")
    flags = ("-D_GNU_SOURCE", "-shared", "-fPIC")
    library = Programs(Path(folder.name)).build("slurm/hasty.c", *flags)
    if real := shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin:/sbin"):
        script = Path(folder.name, "slurmctld")
        script.write_text(f'#!/bin/sh\nLD_PRELOAD={library} exec {real} "$@"\n')
        script.chmod(0o755)
    return folder


class Cluster:
    """A private cluster, for as long as the `with` block lasts."""

    def __init__(self, *options):
        self.options = options

    def __enter__(self):
        script = ROOT / "jobscripts/cluster"
        start = 'exports=$("$0" start "$@") && eval "$exports" && env -0'
        shell = Shell("/", local_environment())
        shell.environment["PATH"] = f"{hasty_controller().name}:{shell.environment['PATH']}"
        listing = shell.run("bash", "-c", start, script, "--prefix", PREFIX, *self.options).stdout
        self.environment = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
        # Allowed to oversubscribe, Open MPI 5 would put every rank on the first node.
        oversubscribe = (
            "OMPI_MCA_rmaps_base_oversubscribe",
            "PRTE_MCA_rmaps_default_mapping_policy",
        )
        for name in ("PWD", "OLDPWD", *oversubscribe):
            self.environment.pop(name, None)
        self.folder = Path(self.environment["JOBPROF_CLUSTER"])
        return self

    def __exit__(self, *exception):
        Shell("/", self.environment).run(ROOT / "jobscripts/cluster", "stop")


def made_once(folder, make):
    """Returns a folder that `make` has filled. One shard makes it, and the others wait."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.fstat(lock.fileno()).st_size == 0:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(Shell(folder, local_environment()))
            lock.write("made")
    return folder


class Programs:
    """Builds the programs in tests/apps, each way at most once. Tests change only copies."""

    def __init__(self, folder):
        self.folder = folder

    def build(self, source, *flags, compiler="cc", env=None, name=None):
        name = name or Path(source).stem
        command = (WithoutPmix.compiler(compiler), "-O1", "-g", APPS / source, *flags)
        key = hashlib.sha1(repr((name, *map(str, command))).encode()).hexdigest()[:8]
        program = self.folder / key / name
        made_once(program.parent, lambda shell: shell.run(*command, "-o", program, env=env))
        return program


def generate(shell, folder, ranks, **options):
    """Writes the unmerged files of a made-up step; tests/tools/generate_ranks.c has the options."""
    words = (f"{name}={value}" for name, value in options.items())
    shell.run(TOOLS / "generate_ranks", folder, ranks, *words)
    return shell.folder / folder


def by_name(calls):
    """A report's list of MPI or PMIx calls, by name."""
    return {call["name"]: call for call in calls}


def by_path(regions):
    """A report's regions, by paths such as "main/solve"."""
    return {"/".join(region["path"]): region for region in regions}


def calls_by_path(step):
    return {path: region["calls"] for path, region in by_path(step["regions"]).items()}


def profile_unharmed(shell, *command, spec="default", **options):
    """Runs a command with and without jobprof, which must make no difference to it."""
    bare = shell.run(*command, check=False, **options)
    shutil.rmtree(shell.folder / "p", ignore_errors=True)
    run = ("jobprof", "run", "--profile", spec, "-o", "p", "--")
    profiled = shell.run(*run, *command, check=False, **options)
    assert profiled.stdout == bare.stdout
    assert profiled.stderr.partition("jobprof: job ")[0] == bare.stderr
    assert profiled.returncode == (
        128 - bare.returncode if bare.returncode < 0 else bare.returncode
    )
    return shell.step("p")


def wait_until(condition, what, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


def submit(shell, script, *options):
    """Submits a batch script, given without its first line, and returns the job's id."""
    WithoutPmix.check(script)
    path = shell.folder / "job.sh"
    path.write_text(f"#!/bin/bash\n{script}\n")
    return shell.run("sbatch", "--parsable", *options, path).stdout.strip()


def wait_for_job(shell, job):
    """Returns a batch job's output, once Slurm has finished with it."""

    def output():
        return "".join(path.read_text() for path in sorted(shell.folder.glob(f"slurm-{job}[._]*")))

    try:
        wait_until(lambda: not shell.run("squeue", "-h", "-j", job).stdout, f"job {job}", 120, 0.15)
    except AssertionError as error:
        state = shell.run("sh", "-c", "squeue; squeue --steps; sinfo -N", check=False).stdout
        raise AssertionError(f"{error}\n{state}{output()}") from None
    return output()


def batch(shell, script, *options):
    """Runs a batch script to its end. Returns its default profile folder and its output."""
    job = submit(shell, script, *options)
    return shell.folder / f"jobprof-{job}", wait_for_job(shell, job)


def profiles(shell):
    """The profile folders with default names in the shell's folder."""
    return sorted(shell.folder.glob("jobprof-*"))


def files_in(folder):
    """The visible files under a folder, as relative paths."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)) for path in paths if not path.name.startswith(".")}
