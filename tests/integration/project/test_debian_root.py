"""The scripts that run other tests on other systems."""

import os
from pathlib import Path

import pytest
from harness import ROOT
from sites import needs_root

SCRIPT = ROOT / "jobscripts/debian-root"
ROOTS = Path(os.environ.get("JOBPROF_ROOTS", ROOT / "build/debian"))


@pytest.mark.parametrize("suite", ["", "../trixie", "/"])
def test_a_suite_is_a_name(shell, suite):
    run = shell.run(SCRIPT, "run", suite, "true", check=False, env={"JOBPROF_ROOTS": "."})
    assert (run.returncode, run.stderr.split()[0]) == (2, "usage:")


@needs_root
def test_a_missing_root_is_named_with_how_to_make_it(shell):
    env = {"JOBPROF_ROOTS": str(shell.folder)}
    run = shell.run(SCRIPT, "run", "sid", "true", check=False, env=env)
    assert run.returncode == 1
    assert f"no root in {shell.folder}/sid; run: jobscripts/debian-root make sid" in run.stderr


@needs_root
@pytest.mark.skipif(not (ROOTS / "trixie").exists(), reason="jobscripts/debian-root make trixie")
def test_a_command_in_a_root_has_no_way_out_and_leaves_nothing_running(shell):
    """The sleep holds the output open, so `run` would wait for it if it lived on."""
    script = """sleep 600 & . /etc/os-release; echo $VERSION_CODENAME; ls -A /tmp
                [ $(readlink /proc/self/ns/net) != $0 ] || echo on the outer network
                awk '$2 == "00000000"' /proc/net/route; exit 7"""
    env = {"JOBPROF_ROOTS": str(ROOTS)}
    network = os.readlink("/proc/self/ns/net")
    run = shell.run(SCRIPT, "run", "trixie", "sh", "-c", script, network, check=False, env=env)
    assert (run.returncode, run.stdout, run.stderr) == (7, "trixie\n", "")


def test_the_guest_needs_a_command(shell):
    run = shell.run(ROOT / "jobscripts/guest", "--cgroup-v1", check=False)
    assert (run.returncode, run.stderr.split()[:2]) == (1, ["guest:", "usage:"])
