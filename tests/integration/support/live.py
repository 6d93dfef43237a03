"""What the tests of running jobs share."""

import os
import signal
from pathlib import Path

from harness import wait_until

FOUR_TASKS = ("-N2", "--ntasks-per-node=2")


def wait_until_ready(shell):
    """Returns the pids of the ranks of waits.c."""

    def pids():
        found = [path.read_text() for path in sorted(shell.folder.glob("ready-?"))]
        return len(found) == 4 and all(found) and [int(pid) for pid in found]

    return wait_until(pids, "the ranks")


def top(shell, job):
    return shell.json("jobprof", "top", "--format", "json", job)


def read_of(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def parent_of(pid):
    return int(read_of(pid, "stat").rsplit(")")[1].split()[1])


def watchers(spool_parent):
    """The pids of those that hold the lock of a spool under that folder."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        if read_of(process.name, "comm") == "jobprof-watch\n":
            try:
                files = [os.readlink(link) for link in process.glob("fd/*")]
            except OSError:
                continue
            if any(file.startswith(f"{spool_parent}/") for file in files):
                found.add(int(process.name))
    return sorted(found)


def kill(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
