"""A spool that is deleted in mid-job, as systemd-logind's RemoveIPC does it."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import WITH_JOBPROF, Shell, calls_by_path, profiles, wait_until
from sites import needs_root

PUT_BACK = "was put back"


def holder_of(spool):
    """The pid of the watcher, once it has all of the spool's files open."""

    def files(folder):
        return {(status.st_dev, status.st_ino) for status in map(os.stat, folder.iterdir())}

    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_watcher = (process / "comm").read_text() == "jobprof-watch\n"
            if is_watcher and files(spool) <= files(process / "fd"):
                return int(process.name)
        except OSError:
            continue
    return None


def empty(site, waits=True):
    """Returns the watchers' pids."""
    spools = site.spools()
    watchers = [wait_until(lambda s=spool: holder_of(s), "the watcher") for spool in spools]
    for home in list(site.spool.iterdir()):
        shutil.rmtree(home, ignore_errors=True)
    if waits:
        wait_until(lambda: all((s / "manifest").exists() for s in spools), "the spools")
    return watchers


@pytest.fixture
def waiter(public_build):
    return public_build("spool/limits.c", annotated=True)


def start(member, *command, lines=1):
    job = member.start(*command, stdin=subprocess.PIPE)
    for _ in range(lines):
        assert job.stdout.readline() == "started\n"
    return job


def go_on(job, lines=1):
    job.stdin.write("\n")
    job.stdin.flush()
    for _ in range(lines):
        assert job.stdout.readline() == "recorded\n"


@pytest.mark.parametrize("spec", ["default", "trace"])
def test_ranks_go_on_recording_through_two_removals(site, member, waiter, spec):
    with start(member, "srun", "-N2", "-n4", f"--profile={spec}", waiter, "waits", lines=4) as job:
        empty(site)
        go_on(job, lines=4)
        empty(site, waits=False)  # just as the step ends
        job.communicate("\n", timeout=60)
    assert job.returncode == 0
    step = member.step(*profiles(member))
    assert sum(calls_by_path(step).values()) == 4 * 5001
    assert step["complete"]
    (warning,) = step["warnings"]
    assert PUT_BACK in warning
    assert site.spools() == []


@needs_root
def test_systemds_own_removal(ordinary, waiter):
    """It runs logind's function, in namespaces where there is nothing else to remove."""
    libraries = sorted(Path("/usr/lib").glob("*/systemd/libsystemd-shared-*.so"))
    if not libraries:
        pytest.skip("systemd is not installed")
    user = ordinary.account
    remove = (
        f"import ctypes; ctypes.CDLL('{libraries[0]}').clean_ipc_internal({user.pw_uid}, -1, 1)"
    )
    script = f"""
        mount -t tmpfs none /dev/shm
        [ ! -d /dev/mqueue ] || mount -t mqueue none /dev/mqueue
        as_user="setpriv --reuid {user.pw_uid} --regid {user.pw_gid} --clear-groups"
        {{
            until ls /dev/shm/*/*/*.series >/dev/null 2>&1; do sleep 0.05; done
            /usr/bin/python3 -c "$1"
        }} | $as_user jobprof run -o p -- {waiter} waits
    """
    root = Shell(ordinary.folder, ordinary.environment)
    root.run("unshare", "--mount", "--ipc", "sh", "-ec", script, "sh", remove)
    step = ordinary.step("p")
    assert sum(calls_by_path(step).values()) == 5001
    assert PUT_BACK in step["warnings"][0]


def test_children_from_before_and_after(site, member, public_build):
    family = public_build("spool/family.c", annotated=True)
    script = '"$0" plain 200 >/dev/null; echo started; read -r _; "$0" plain 300 >/dev/null'
    with start(member, "srun", "--profile", "bash", "-c", script, family) as job:
        empty(site)
        job.communicate("\n", timeout=60)
    assert calls_by_path(member.step(*profiles(member)))["child"] == 500


def test_a_script_that_empties_the_spool_itself_before_all_else(site, member, waiter):
    wait = 'until [ -e "$JOBPROF_SPOOL/manifest" ]; do sleep 0.01; done'
    # rm fails if a file of the starting step appears in the spool just as it has emptied that.
    script = f'rm -r {site.spool}/*; {wait} && "$0" waits'
    member.run("srun", "--profile", "sh", "-c", script, waiter)
    assert sum(calls_by_path(member.step(*profiles(member))).values()) == 5001


@pytest.mark.slow
@needs_root
def test_removals_among_many_children_fail_no_rm_and_count_none_twice(shell, programs):
    family = programs.build("spool/family.c", *WITH_JOBPROF)
    script = """
        "$0" plain 1000 && sleep 0.5
        "$0" plain 1000 2 &
        for i in 1 2 3; do sleep 0.1; rm -rf /dev/shm/* 2>/dev/null; done
        wait; sleep 0.5
        rm -r /dev/shm/*"""
    private = ("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "sh")
    shell.run(*private, "jobprof", "run", "-o", "p", "--", "sh", "-c", script, family)
    assert 1000 <= calls_by_path(shell.step("p"))["child"] <= 2000


@pytest.mark.slow
def test_a_batch_job_is_still_gathered(site, member, waiter):
    (member.folder / "job.sh").write_text(
        f"#!/bin/sh\nsrun {waiter} waits\nwhile [ ! -e go ]; do touch here; sleep 0.05; done\n"
        f"srun {waiter} waits\n"
    )
    with member.start("sbatch", "--wait", "--profile=all", "job.sh") as job:
        wait_until((member.folder / "here").exists, "the first step")
        empty(site)
        (member.folder / "go").touch()
        job.communicate(timeout=60)
    (folder,) = profiles(member)
    steps = member.report(folder / "profile.h5")["steps"]
    assert [sum(calls_by_path(step).values()) for step in steps if step["regions"]] == [5001, 5001]


def test_a_watcher_that_is_killed_afterwards_leaves_its_last_copy(site, member, waiter):
    with start(member, "srun", "--profile", waiter, "waits") as job:
        (watcher,) = empty(site)
        go_on(job)
        (journal,) = site.spools()[0].glob("*.journal")
        wait_until(lambda: b"region 4999" in journal.read_bytes(), "a copy")
        time.sleep(0.1)  # for its header
        os.kill(watcher, signal.SIGKILL)
        job.communicate("\n", timeout=60)
    step = member.step(*profiles(member))
    assert sum(calls_by_path(step).values()) == 5001
    assert "the last moments' records were dropped" in step["warnings"][0]


@needs_root
@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({}, "by default"),
        ({"logind.conf": "#RemoveIPC=yes"}, "by default"),
        ({"logind.conf": "#RemoveIPC=no"}, None),
        ({"logind.conf": " RemoveIPC = No \r"}, None),
        ({"logind.conf": "RemoveIPC=yes", "logind.conf.d/hpc.conf": "RemoveIPC=0"}, None),
        (
            {"logind.conf.d/a.conf": "RemoveIPC=no", "logind.conf.d/b.conf": "RemoveIPC=true"},
            "in /etc/systemd/logind.conf.d/b.conf",
        ),
        (None, None),
    ],
)
def test_doctor_reads_loginds_setting(shell, files, verdict):
    for name, line in (files or {}).items():
        path = shell.folder / "etc/systemd" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"[Login]\n{line}\n")
    (shell.folder / "etc/systemd").mkdir(parents=True, exist_ok=True)
    (shell.folder / "run" / ("" if files is None else "systemd/seats")).mkdir(parents=True)
    script = "mount --bind etc/systemd /etc/systemd && mount -n --bind run /run && jobprof doctor"
    output = shell.run("unshare", "-m", "sh", "-c", script, check=False).stdout
    assert "the spool /dev/shm" in output
    assert ("RemoveIPC is on" in output) == bool(verdict)
    assert not verdict or f"RemoveIPC is on {verdict}." in output
