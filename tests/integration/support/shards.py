"""A plugin for pytest: `-n auto` deals the files out to shards, which have spools of their own."""

import os
import shlex
import subprocess
import sys

import pytest
from harness import ROOT

WITH_OWN_SPOOL = ROOT / "tests/with-own-spool"
MOST_SHARDS = 12  # each has up to four clusters and a browser


def can_keep_spools_apart():
    return subprocess.run([WITH_OWN_SPOOL, "true"], capture_output=True).returncode == 0


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers():
    if not can_keep_spools_apart():
        print("Running one test at a time: shards need root or user namespaces.", file=sys.stderr)
        return 0
    # Most tests wait for half of their time or more, chiefly for Slurm.
    return min(2 * len(os.sched_getaffinity(0)), MOST_SHARDS)


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_setupnodes(specs):
    if not can_keep_spools_apart():
        raise pytest.UsageError("shards need root or user namespaces; use -n auto, or no -n")
    for spec in specs:
        spec.python = shlex.join([str(WITH_OWN_SPOOL), sys.executable])


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_make_scheduler(config, log):
    """A file's tests stay together, since they share runs and browsers."""
    from xdist.scheduler import LoadFileScheduling

    return LoadFileScheduling(config, log)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files of `full` tests go first, then those that wait. Quick ones fill the gaps at the end."""
    waiting = {item.path for item in items if item.get_closest_marker("waiting")}
    items.sort(key=lambda i: (not i.parent.get_closest_marker("full"), i.path not in waiting))
