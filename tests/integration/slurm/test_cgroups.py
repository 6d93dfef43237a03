"""Under proctrack/cgroup, with real limits on memory. `jobscripts/debian-root guest` runs these."""

import os
import re
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from harness import PREFIX, Cluster, calls_by_path, submit, wait_for_job, wait_until
from sites import Site

VERSION = os.environ.get("JOBPROF_TEST_CGROUPS")
pytestmark = pytest.mark.skipif(
    not VERSION, reason="needs a kernel of its own: jobscripts/debian-root guest SUITE"
)
needs_v2 = pytest.mark.skipif(VERSION == "v1", reason="only cgroup v2 has a cgroup for each task")

# Stands in front of the command, to note where each helper runs and to let a test hold the sealer.
SPY = """#!/bin/sh
if [ "$1" = hook ]; then
    echo $$ >{notes}/$2.pid
    cat /proc/$$/cgroup >{notes}/$2.cgroup
    while [ -e {notes}/$2.hold ]; do sleep 0.2; done
fi
exec "$0.real" "$@"
"""


@pytest.fixture(scope="session")
def public_prefix():
    """Not under /tmp, of which each job here has its own."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        yield shutil.copytree(PREFIX, Path(folder) / "moved", symlinks=True)


@pytest.fixture(scope="module")
def notes(public):
    folder = public / "notes"
    folder.mkdir()
    folder.chmod(0o777)
    return folder


@pytest.fixture(scope="module")
def spied_prefix(public, public_prefix, notes):
    prefix = shutil.copytree(public_prefix, public / "spied", symlinks=True)
    command = prefix / "bin/jobprof"
    command.rename(prefix / "bin/jobprof.real")
    command.write_text(SPY.format(notes=notes))
    command.chmod(0o755)
    return prefix


@pytest.fixture(scope="module")
def limited_cluster(spied_prefix):
    options = ("--cgroups", "--private-tmp", "--in", "/var/tmp", "--set", "KillWait=30")
    with Cluster("--prefix", spied_prefix, *options) as started:
        yield started


@pytest.fixture
def site(limited_cluster, spied_prefix, notes, tmp_path_factory):
    spool = Path("/run") / tmp_path_factory.mktemp("spool").name
    spool.mkdir()
    spool.chmod(0o1777)
    for note in notes.iterdir():
        note.unlink()
    return Site(limited_cluster, spied_prefix, spool)


def cgroup_of(listing):
    """The cgroup that limits a process's memory, from its /proc/PID/cgroup."""
    return re.search(r"^(?:0:|\d+:memory):(/.+|/$)", listing, re.M)[1]


def can_wait_for_children(shell):
    return "--wait-for-children" in shell.run("srun", "--help").stdout


def read_when_written(path):
    return wait_until(lambda: path.exists() and path.read_text(), path.name)


def assert_sealed(site, folder):
    """By the node itself. Any command that reads the profile could make up for a killed sealer."""
    assert list(folder.glob("step-0/rank-0.h5")), "no rank was saved"
    assert site.spools() == []


def test_no_helper_of_slurmstepd_is_in_the_jobs_cgroup(member, notes):
    job = submit(member, "cat /proc/self/cgroup", "--profile")
    assert "/step_batch" in cgroup_of(wait_for_job(member, job))
    for phase in ("prepare", "seal", "job-end"):
        assert not re.search("/job_|/step_", cgroup_of((notes / f"{phase}.cgroup").read_text()))


@pytest.mark.parametrize("cancel", ["{}.0", "{}"])
def test_a_cancel_does_not_kill_the_sealing(site, member, notes, cancel):
    (notes / "seal.hold").touch()
    with member.start("srun", "--profile", "sh", "-c", "echo $SLURM_JOB_ID") as srun:
        job = srun.stdout.readline().strip()
        read_when_written(notes / "seal.cgroup")
        member.run("scancel", *cancel.format(job).split())
        time.sleep(3)  # nothing tells when the node has sent its signals
        (notes / "seal.hold").unlink()
        srun.communicate(timeout=60)
    wait_for_job(member, job)
    assert_sealed(site, member.folder / f"jobprof-{job}")


@pytest.mark.parametrize("memory_stays_full", [False, True])
def test_a_job_that_runs_out_of_memory(site, member, public_build, memory_stays_full):
    glutton = public_build("slurm/glutton.c", annotated=True)
    file = ["/dev/shm/feast"] * memory_stays_full
    run = member.run("srun", "--mem=64", "--profile", glutton, *file, check=False)
    assert "Out Of Memory" in run.stderr
    (folder,) = member.folder.glob("jobprof-*")
    assert_sealed(site, folder)
    step = member.step(folder)
    assert calls_by_path(step) == {f"{i:0190}": 1 for i in range(4000)} | {"feast": 1}
    assert [(end["how"], end["inside"]) for end in step["ended"]] == [
        ("killed by SIGKILL", ["feast"])
    ]


def test_waiting_for_children_does_not_wait_for_the_watcher(site, member):
    if not can_wait_for_children(member):
        pytest.skip("srun has no --wait-for-children before Slurm 25.05")
    script = "(sleep 3; echo child) & echo parent"
    srun = ("srun", "--wait-for-children", "-N1", "-n2", "--profile")
    run = member.run(*srun, "sh", "-c", script, timeout=60)
    assert run.stdout.split() == ["parent", "parent", "child", "child"]
    (folder,) = member.folder.glob("jobprof-*")
    assert_sealed(site, folder)


@needs_v2
def test_the_watcher_is_within_the_steps_limits_and_leaves_no_cgroup(member, notes):
    place = "task_special" if can_wait_for_children(member) else "task_0"
    script = "[ $SLURM_PROCID = 0 ] || { echo $$ >task; until [ -e end ]; do sleep 0.2; done; }"
    with member.start("srun", "-N1", "-n2", "--profile", "sh", "-c", script) as srun:
        try:
            task = Path("/proc", read_when_written(member.folder / "task").strip())
            watcher = Path("/proc", read_when_written(notes / "watch.pid").strip())
            wait_until(lambda: "jobprof-watch" in (watcher / "comm").read_text(), "the watcher")
            limits = Path(cgroup_of((task / "cgroup").read_text())).parent
            assert cgroup_of((watcher / "cgroup").read_text()) == f"{limits}/{place}"
            own, tasks = (
                re.findall(r"^(?:Uid|Gid|Groups|CapEff):.*", (p / "status").read_text(), re.M)
                for p in (watcher, task)
            )
            assert own == tasks
            assert (watcher / "ns/mnt").readlink() == (task / "ns/mnt").readlink()
            assert (task / "ns/mnt").readlink() != Path("/proc/self/ns/mnt").readlink()
            assert re.search(r"Max cpu time +unlimited", (watcher / "limits").read_text())
        finally:
            (member.folder / "end").touch()
        srun.communicate(timeout=60)
    wait_until(lambda: not watcher.exists(), "the watcher to end")
    wait_until(
        lambda: not Path(f"/sys/fs/cgroup{limits.parent}").exists(), "the step's cgroup to go"
    )
