"""SIGKILL at seeded random moments: nothing is unreadable, nothing is lost, and counts are exact.

JOBPROF_SOAK_KILLS sets the number of kills, and JOBPROF_SOAK_SEED the seed. Ranks and launchers are
killed after a random time; jobprof's own work is cut off by tests/apps/soak/tripwire.c.
"""

import os
import random
import shutil
import signal
import struct
import subprocess
import tempfile
import time
from collections import Counter, namedtuple
from contextlib import suppress
from pathlib import Path

import h5py
import pytest
from harness import Cluster, Shell, submit, wait_until

pytestmark = pytest.mark.waiting

NODES = 2
RANKS = 4
ENDLESS = 10**9
MOST_TRIES = 5
MOST_JOBS_IN_A_FOLDER = 8

Entry = namedtuple("Entry", "stop pid job regions_begun regions_entered calls_begun calls_done")
ENTRY = struct.Struct(f"{len(Entry._fields)}q")

# The calls that each piece of work can be cut off before, and how many of each it makes at least.
SEALING = {
    "rename */exits": 1,
    "rename */.launch": 1,
    "rename */step-*": 1,
    "write */.rank-*": 20,
    "rename */rank-*.h5": RANKS // NODES,
}
RESEALING = {call: count for call, count in SEALING.items() if "rank" in call}
CLEARING_SPOOL = {"[!w]* */jobprof-*/*spool-*": 6}
MERGING_STEP = {"write */.step.h5.*": 10, "rename */step.h5": 1}
WRITING_JOB = {"write */.profile.h5.*": 10, "link */profile.h5": 1, "remove */.profile.h5.*": 1}
REPLACING_JOB = {"rename */.displaced-*": 1, "link */profile.h5": 2, "remove */.displaced-*": 1}
REMOVING_RANKS = {"sync */step.h5": 1, "remove */rank-*.h5": RANKS}
REMOVING_STEP = {"sync */profile.h5": 1, "rename */.step-*.tmp": 1, "remove */.step-*.tmp*": 5}

# `keep` and `shared` are chosen at random unless the phase needs them one way.
Phase = namedtuple("Phase", "victim work calls launchers keep shared", defaults=(None, None))
SLURM = ("srun", "sbatch")
PHASES = [
    Phase("a rank", "running", None, (*SLURM, "run")),
    Phase("the job", "running", None, SLURM),
    Phase("the step", "running", None, SLURM),
    Phase("srun", "running", None, SLURM),
    Phase("run", "running", None, ("run",)),
    Phase("seal", "sealing", SEALING, SLURM),
    Phase("seal", "clearing the spool", CLEARING_SPOOL, SLURM),
    Phase("step-end", "merging the step", MERGING_STEP, ("sbatch",)),
    Phase("step-end", "replacing profile.h5", REPLACING_JOB, ("srun",), shared=True),
    Phase("step-end", "removing rank files", REMOVING_RANKS, ("sbatch",), keep=False),
    Phase("step-end", "removing the step", REMOVING_STEP, ("srun",), keep=False),
    Phase("job-end", "writing profile.h5", WRITING_JOB, ("sbatch",)),
    Phase("job-end", "removing the step", REMOVING_STEP, ("sbatch",), keep=False),
    Phase("run", "sealing", SEALING | CLEARING_SPOOL, ("run",)),
    Phase("run", "merging", MERGING_STEP | WRITING_JOB, ("run",)),
    Phase("recover", "sealing", RESEALING, ("srun",)),
    Phase("recover", "clearing the spool", CLEARING_SPOOL, ("srun",)),
    Phase("merge", "merging the step", MERGING_STEP, ("srun",), keep=True),
    Phase("merge", "replacing profile.h5", REPLACING_JOB, ("srun",), keep=True),
    Phase("report", "merging", MERGING_STEP | WRITING_JOB, ("srun",)),
]
# These commands have work to do only after an earlier kill, which is not counted.
PRELUDES = {"recover": ("seal", "write */.rank-*"), "report": ("step-end", "write */.*.h5.*")}
COMMANDS = ("recover", "merge", "report")

Rig = namedtuple("Rig", "environment spools wires serial mpi")


def install_tripwire(prefix, library, wires):
    """Puts a script in front of `jobprof`, since the plugin gives its helpers no environment."""
    command = prefix / "bin/jobprof"
    (prefix / "real").mkdir()
    real = command.rename(prefix / "real/jobprof")
    command.write_text(
        '#!/bin/sh\n[ "$1" = hook ] && name=$2 || name=$1\n'
        f'TRIPWIRE={wires}/$name LD_PRELOAD={library} exec {real} "$@"\n'
    )
    command.chmod(0o755)


@pytest.fixture
def rig(public, public_prefix, public_build):
    """A cluster with spools of its own, whose jobprof can be tripped."""
    with (
        tempfile.TemporaryDirectory(dir=public) as name,
        tempfile.TemporaryDirectory(prefix="jobprof-soak.", dir="/dev/shm") as spools,
    ):
        folder = Path(name)
        wires, site = folder / "wires", folder / "site.yaml"
        wires.mkdir()
        for path, mode in ((folder, 0o755), (wires, 0o777), (spools, 0o1777)):
            os.chmod(path, mode)
        site.write_text(f"spool: {spools}\n")
        prefix = shutil.copytree(public_prefix, folder / "prefix", symlinks=True)
        install_tripwire(prefix, public_build("soak/tripwire.c", "-shared", "-fPIC", "-ldl"), wires)
        serial = public_build("soak/ticker.c", annotated=True)
        mpi = public_build("soak/ticker.c", "-DWITH_MPI", annotated=True, compiler="mpicc.openmpi")
        with Cluster("--prefix", prefix, "--plugin-args", f"site={site}") as cluster:
            path = {"PATH": f"{prefix}/bin:/usr/local/bin:/usr/bin:/bin"}
            yield Rig(cluster.environment | path, Path(spools), wires, serial, mpi)


class Job:
    """One launch of the ticker, and the ledger in which its ranks count."""

    def __init__(self, shell, name, launcher, program, rounds, spec, folder):
        self.ledger = shell.folder / f"{name}.ledger"
        self.ledger.write_bytes(bytes(RANKS * ENTRY.size))
        self.ledger.chmod(0o666)
        self.launcher = launcher
        self.is_cut_off = False
        self.process = self.mpirun = None
        task = (program, self.ledger, rounds)
        request = (f"-N{NODES}", f"-n{RANKS}", f"--jobprof={spec}", f"--jobprof-dir={folder}")
        srun = ("srun", "--kill-on-bad-exit")
        if launcher == "sbatch":
            words = " ".join(map(str, (*srun, *task)))
            submit(shell, f"{words} &\necho $! >{self.ledger}.srun\nwait", *request)
        elif launcher == "srun":
            self.process = shell.start(*srun, *request, *task)
        else:
            mpirun = ("mpirun.openmpi", "--oversubscribe", "-n", RANKS)
            # By default it waits a second before it kills the ranks that are left.
            hasty = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}
            run = ("jobprof", "run", "--profile", spec, "-o", folder, "--")
            self.process = shell.start(*run, *mpirun, *task, env=hasty)

    def entries(self):
        return [Entry(*values) for values in ENTRY.iter_unpack(self.ledger.read_bytes())]

    def started(self):
        return [entry for entry in self.entries() if entry.pid]

    def launcher_pid(self):
        note = Path(f"{self.ledger}.srun")
        if self.process:
            return self.process.pid
        return int(wait_until(lambda: note.exists() and note.read_text(), "srun's pid"))

    def has_process(self, pid):
        try:
            return bytes(self.ledger) in Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return False

    def kill(self, pid):
        assert self.has_process(pid), "it ended before it was killed"
        os.kill(pid, signal.SIGKILL)

    def kill_rank(self, pid):
        if self.launcher == "run":
            parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]
            self.mpirun = os.pidfd_open(int(parent))
        self.kill(pid)

    def stop(self):
        with self.ledger.open("r+b") as file:
            file.write(b"\1")

    def wait(self):
        # Open MPI 4's mpirun can deadlock on its way out after a rank was killed.
        if self.mpirun:
            self.wait_for_ranks()
            with suppress(subprocess.TimeoutExpired):
                self.process.communicate(timeout=3)
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self.mpirun, signal.SIGKILL)
            os.close(self.mpirun)
        if self.process:
            self.process.communicate(timeout=120)
        self.wait_for_ranks()

    def wait_for_ranks(self):
        wait_until(lambda: not any(self.has_process(e.pid) for e in self.started()), "the ranks")

    def check(self, steps):
        found = [step for step in steps if str(self.ledger) in step["command"]]
        assert len(found) == 1, f"{self.ledger} is in the profile {len(found)} times"
        (step,) = found
        assert (step["ranks"], step["complete"]) == (RANKS, not self.is_cut_off), step["warnings"]
        recorded = {rank["rank"] for rank in step["per_rank"] if rank["instrumented"]}
        for rank, entry in enumerate(self.entries()):
            assert not entry.pid or rank in recorded, f"rank {rank} of {self.ledger} is lost"
            own = [region for region in step["regions"] if region["path"][0] == f"rank {rank}"]
            regions = sum(region["calls"] for region in own)
            calls = sum(call["calls"] for region in own for call in region["mpi"])
            assert entry.regions_entered <= regions <= entry.regions_begun
            assert entry.calls_done <= calls <= entry.calls_begun


class Soak:
    def __init__(self, shell, rig):
        self.shell = shell
        self.rig = rig
        self.random = None  # each round has its own, so that a retry changes no later one
        self.folders = {}  # the jobs in each
        self.shared_folder = None
        self.read_files = set()
        self.job_count = 0
        for keep in (True, False):
            (shell.folder / f"keep-{keep}.yaml").write_text(f"keep_rank_files: {keep}\n")

    def start(self, launcher, folder, keep, endless=False):
        self.job_count += 1
        program = self.rig.mpi if endless or launcher == "run" else self.rig.serial
        rounds = ENDLESS if endless else self.random.randint(1, 50)
        spec = f"keep-{keep}.yaml"
        job = Job(self.shell, f"job-{self.job_count}", launcher, program, rounds, spec, folder)
        self.folders.setdefault(folder, []).append(job)
        return job

    def settle(self, *jobs):
        for job in jobs:
            job.wait()
        wait_until(lambda: not self.shell.run("squeue", "-h").stdout, "the jobs to end")

    def choose_folder(self, shared, keep):
        """A new folder, or one that has the profile.h5 of earlier jobs."""
        new = self.shell.folder / f"profile-{len(self.folders)}"
        if not shared:
            return new
        if not 0 < len(self.folders.get(self.shared_folder, ())) < MOST_JOBS_IN_A_FOLDER:
            self.shared_folder = new
            self.settle(self.start("srun", new, keep))
        return self.shared_folder

    def arm(self, victim, call, count):
        (self.rig.wires / victim).write_text(f"{count} {call}")

    def disarm(self, victim):
        """Returns whether the victim was killed."""
        tripped = (self.rig.wires / f"{victim}.tripped").exists()
        (self.rig.wires / (f"{victim}.tripped" if tripped else victim)).unlink()
        return tripped

    def wait_for_start(self, job, condition):
        try:
            wait_until(lambda: condition(job.entries()), "the ranks to start", 15)
        except AssertionError as error:
            state = 'squeue; sinfo -N; tail -n 15 "$JOBPROF_CLUSTER"/node-*/slurmd.log'
            state = Shell("/", self.rig.environment).run("sh", "-c", state).stdout
            raise AssertionError(f"{error}\n{job.entries()}\n{state}") from None

    def kill_running(self, victim, job):
        if self.random.random() < 0.3:  # most likely in MPI_Init
            self.wait_for_start(job, lambda entries: any(entry.pid for entry in entries))
        else:
            self.wait_for_start(job, lambda entries: all(entry.calls_done for entry in entries))
        time.sleep(self.random.uniform(0, 0.1))
        entry = self.random.choice(job.started())
        job.is_cut_off = True
        if victim == "a rank":
            job.kill_rank(entry.pid)
        elif victim in ("the job", "the step"):
            target = entry.job if victim == "the job" else f"{entry.job}.0"
            self.shell.run("scancel", "--signal=KILL", target)
        else:
            job.kill(job.launcher_pid())
        # The ranks outlive `jobprof run`, and then nobody sees how they end.
        if victim == "run" and self.random.random() < 0.5:
            job.kill_rank(entry.pid)
        elif victim == "run":
            job.is_cut_off = False
            job.stop()

    def spools(self):
        return [path for path in self.rig.spools.glob("*/*") if path.is_dir()]

    def recover(self, by_next_step):
        """A spool is in use until its slurmstepd has gone, so one try may be too early."""

        def try_once():
            if by_next_step:
                self.shell.run("srun", f"-N{NODES}", "--jobprof-dir=next", "true")
                shutil.rmtree(self.shell.folder / "next")
            else:  # it fails if the user has hopeless spools from elsewhere
                self.shell.run("jobprof", "recover", check=False)
            return not self.spools()

        if self.spools():
            wait_until(try_once, f"the recovery of {self.spools()}", 20)

    def check_readable(self, folder):
        for path in folder.glob("**/*.h5"):
            status = path.stat()
            version = (path, status.st_ino, status.st_mtime_ns)
            if version not in self.read_files:
                self.read_files.add(version)
                with h5py.File(path) as file:
                    assert [table[:] for group in file.values() for table in group.values()], path

    def check(self, folder):
        self.check_readable(folder)
        self.recover(by_next_step=self.random.random() < 0.5)
        steps = self.shell.report(folder)["steps"]
        print("  left:", *sorted(str(path.relative_to(folder)) for path in folder.rglob("*")))
        for job in self.folders[folder]:
            job.check(steps)
        assert self.shell.report(folder / "profile.h5")["steps"] == steps
        self.check_readable(folder)

    def play(self, phase, seed):
        """One kill and its checks. Returns the circumstances, or None if the kill did not land."""
        self.random = random.Random(seed)
        keep, shared = (
            self.random.random() < 0.5 if need is None else need
            for need in (phase.keep, phase.shared)
        )
        launcher = self.random.choice(phase.launchers)
        folder = self.choose_folder(shared, keep)
        print(f"{seed}: {phase.victim}, {phase.work}: {launcher}, {keep=}, {shared=}, {folder}")
        if phase.calls:
            # Where rank files are not kept, only the end of a step within a job writes step.h5.
            has_step_file = keep or launcher == "sbatch"
            calls = [call for call in phase.calls if has_step_file or call not in MERGING_STEP]
            call = self.random.choice(calls)
            count = self.random.randint(1, phase.calls[call])
            print(f'  before "{call}" number {count}')
            self.arm(phase.victim, call, count)
        if prelude := PRELUDES.get(phase.victim):
            self.arm(*prelude, 1)

        jobs = [self.start(launcher, folder, keep, endless=not phase.calls)]
        if shared and phase.victim != "report":  # its end would leave nothing to merge
            jobs.append(self.start("srun", folder, keep))
        if not phase.calls:
            self.kill_running(phase.victim, jobs[0])
        self.settle(*jobs)
        if prelude:
            self.disarm(prelude[0])
        if phase.victim in COMMANDS:
            operands = () if phase.victim == "recover" else (folder,)
            self.shell.run("jobprof", phase.victim, *operands, check=False)
        landed = not phase.calls or self.disarm(phase.victim)
        self.check(folder)
        return {"kills": 1, "files not kept": not keep, "shared": shared} if landed else None


@pytest.mark.slow
def test_no_kill_loses_or_damages_a_profile(ordinary, rig, capsys):
    kills = int(os.environ.get("JOBPROF_SOAK_KILLS", len(PHASES)))
    seed = os.environ.get("JOBPROF_SOAK_SEED", "1")
    ordinary.environment = rig.environment
    soak = Soak(ordinary, rig)
    tallies = {(phase.victim, phase.work): Counter() for phase in PHASES}
    for kill in range(kills):
        phase = PHASES[kill % len(PHASES)]
        tally = tallies[phase.victim, phase.work]
        # A job that shares the folder may have done the victim's work for it.
        for attempt in range(MOST_TRIES):
            outcome = soak.play(phase, f"{seed}/{kill}/{attempt}")
            tally.update(outcome or {"missed": 1})
            if outcome:
                break

    columns = ("kills", "files not kept", "shared", "missed")
    with capsys.disabled():
        print(f"\n{f'seed {seed}, {soak.job_count} jobs':32}", *(f"{c:>14}" for c in columns))
        for phase, tally in tallies.items():
            print(f"{', '.join(phase):32}", *(f"{tally[column]:14}" for column in columns))
    assert all(tally["kills"] for tally in list(tallies.values())[:kills])
    assert sum(tally["kills"] for tally in tallies.values()) == kills
