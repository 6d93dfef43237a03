"""`min_seconds` judges a whole job; and a job's end does not depend on what lies in /dev/shm."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import Shell, files_in, profiles, submit, wait_for_job, wait_until
from sites import needs_root


@pytest.fixture(params=["on the node", pytest.param("on a login host", marks=needs_root)])
def client(request, member):
    """Runs srun or salloc. In a mount namespace of its own, it does not count as on the node."""
    if request.param == "on the node":
        return member.run
    account = member.account
    root = Shell(member.folder, member.environment | {"HOME": str(member.folder)})
    become = (f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups")
    return lambda *command: root.run("unshare", "--mount", "setpriv", *become, *command)


def held(member):
    """Those of this test. The tests' spool is in /dev/shm, so they lie in /tmp."""
    manifests = Path("/tmp").glob(f"jobprof-{member.account.pw_uid}/held-*/manifest")
    return [path.parent for path in manifests if member.folder.name in path.read_text()]


def is_clean(site, member):
    return not held(member) and not list(site.spool.glob("*/*"))


@pytest.mark.slow
def test_a_node_that_ends_at_once_is_part_of_a_long_job(site, member, client):
    site.automatic("min_seconds: 1")
    client("srun", "-N2", "sh", "-c", "sleep $((SLURM_PROCID * 15))e-1")
    (folder,) = profiles(member)
    assert os.listdir(folder) == ["profile.h5"]
    step = member.step(folder / "profile.h5")
    assert (step["missing_ranks"], step["complete"]) == ([], True)
    assert step["efficiency"]["load_balance"] == pytest.approx(0.5, abs=0.15)
    assert is_clean(site, member)


SIX_STEPS = "for n in 1 2 3 4 5 6; do srun sleep .35; done"


def assert_six_steps(site, member):
    (folder,) = profiles(member)
    assert os.listdir(folder) == ["profile.h5"]
    steps = member.report(folder / "profile.h5")["steps"]
    assert [(step["id"], step["nodes"]) for step in steps] == [(str(n), 2) for n in range(6)]
    assert is_clean(site, member)


def test_a_batch_job_of_short_steps_is_kept_whole(site, member):
    site.automatic("min_seconds: 2")
    assert wait_for_job(member, submit(member, SIX_STEPS, "-N2")) == ""
    assert_six_steps(site, member)


@pytest.mark.full
def test_an_allocation_of_short_steps_is_kept_whole(site, member, client):
    site.automatic("min_seconds: 2")
    client("salloc", "-N2", "sh", "-c", SIX_STEPS)
    assert_six_steps(site, member)


@pytest.mark.parametrize(
    "command", ["srun true", "srun -N2 --export=NONE /bin/true", "salloc -N2 srun true"]
)
def test_a_short_job_leaves_nothing(site, member, client, command):
    member.run("mkdir", "mine")
    site.automatic("min_seconds: 1h, settings: {output: mine/new/%j}")
    client(*command.split())
    assert [path.name for path in member.folder.rglob("*")] == ["mine"]
    assert is_clean(site, member)


@pytest.mark.parametrize("script", ["true", "srun true; mpirun.openmpi -n 2 true"])
def test_a_short_batch_job_writes_nothing_from_its_own_node(site, member, script):
    member.run("mkdir", "out")
    os.utime(member.folder / "out", (0, 0))
    site.automatic("min_seconds: 1h, settings: {output: out/%j}")
    wait_for_job(member, submit(member, script, "-n2"))
    assert (member.folder / "out").stat().st_mtime == 0
    assert is_clean(site, member)


def test_a_short_job_takes_only_its_own_steps_from_a_shared_folder(site, member, client):
    site.automatic("min_seconds: 0.2, settings: {output: all, keep_rank_files: true}")
    client("srun", "-N2", "sleep", "0.3")
    before = files_in(member.folder / "all")
    site.automatic("min_seconds: 1h, settings: {output: all, keep_rank_files: true}")
    client("srun", "-N2", "true")
    assert files_in(member.folder / "all") == before >= {"profile.h5"}


@pytest.mark.full
def test_time_in_the_queue_does_not_count(site, member):
    site.automatic("min_seconds: 2")
    submit(member, "sleep 2.2", "-N2", "--exclusive", "--profile=none")
    wait_until(lambda: member.run("squeue", "-h", "--states=running").stdout, "the other job")
    assert "queued and waiting" in member.run("srun", "-N2", "true").stderr
    assert not profiles(member)


WAIT = "touch up; until [ -e go ]; do sleep .05; done"


def start_and_wait(member, script, *options):
    job = submit(member, f"{script}; {WAIT}", *options)
    wait_until((member.folder / "up").exists, "the script")
    return job


def test_a_step_from_outside_does_not_judge_the_job(site, member):
    site.automatic("min_seconds: 1h")
    job = start_and_wait(member, "true")
    member.run("srun", f"--jobid={job}", "--overlap", "true")
    assert member.step(profiles(member)[0])["id"] == "0"
    assert list(site.spool.glob(f"*/job-{job}.*")), "the job's end still needs its notes"


@pytest.mark.slow
def test_a_checkpoint_saves_the_steps_that_were_held(site, member):
    site.automatic("min_seconds: 3, settings: {watch: {checkpoint: 1s}}")
    start_and_wait(member, "srun true")
    assert held(member)
    wait_until(lambda: list(member.folder.glob("jobprof-*/step-0/node-*.h5")), "the first step")


def test_steps_are_recovered_if_nobody_sees_the_end(site, member):
    site.automatic("min_seconds: 1h")
    with member.start("salloc", "sh", "-c", f"srun true; {WAIT}") as salloc:
        wait_until((member.folder / "up").exists, "the step")
        member.run("jobprof", "recover")
        assert len(held(member)) == 1
        os.killpg(salloc.pid, signal.SIGKILL)
        member.run("touch", "go")
    member.run("jobprof", "recover")
    assert member.step(profiles(member)[0])["complete"]
    assert not held(member)


def empty_as_remove_ipc_does(site):
    for home in site.spool.iterdir():
        shutil.rmtree(home)


def test_held_steps_outlast_an_emptied_dev_shm(site, member):
    site.automatic("min_seconds: 1h")
    job = start_and_wait(member, "srun true")
    assert held(member)
    empty_as_remove_ipc_does(site)
    site.automatic("min_seconds: 0.1")  # in place of an hour's wait
    member.run("touch", "go")
    wait_for_job(member, job)
    assert member.report(f"jobprof-{job}/profile.h5")["steps"][0]["id"] == "0"


@pytest.mark.parametrize("also_tmp", [False, True])
def test_a_job_is_gathered_when_its_notes_are_gone(site, member, also_tmp):
    job = start_and_wait(member, "srun true; srun --jobprof-dir=other true", "--jobprof-dir=out")
    empty_as_remove_ipc_does(site)
    for note in Path("/tmp").glob(f"jobprof-{member.account.pw_uid}/job-{job}.*"):
        if also_tmp and member.folder.name in note.read_text():
            note.unlink()
    member.run("touch", "go")
    wait_for_job(member, job)
    assert (member.folder / "out/profile.h5").exists()
    assert (member.folder / "other/profile.h5").exists() != also_tmp
