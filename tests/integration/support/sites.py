"""A site for tests to be the administrator of, and the misfortunes of its file systems."""

import ctypes
import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import wait_until

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as two users, or mount")


class Site:
    """The site file and plugstack.conf of a running cluster. Both are read anew for each step."""

    def __init__(self, cluster, prefix, spool):
        self.cluster = cluster
        self.plugin = prefix / "lib/jobprof/spank_jobprof.so"
        self.path = cluster.folder / "site.yaml"
        self.kill_switch = cluster.folder / "site.yaml.off"
        self.spool = spool
        self.kill_switch.unlink(missing_ok=True)
        self.write("")
        self.plug()

    def write(self, text):
        self.path.write_text(f"spool: {self.spool}\n{text}\n")

    def automatic(self, keys="", rest=""):
        """Unless either names an output, profiles go where those that are asked for do."""
        if "output" not in keys + rest:
            rest += "\ndefaults: {output: jobprof-%j}"
        self.automatic_without_output(keys, rest)

    def automatic_without_output(self, keys="", rest=""):
        self.write(f"automatic: {{enabled: true, {keys}}}\n{rest}")

    def plug(self, arguments="", plugin=None):
        line = f"optional {plugin or self.plugin} site={self.path} {arguments}\n"
        (self.cluster.folder / "plugstack.conf").write_text(line)

    def spools(self):
        return sorted(self.spool.glob("jobprof-*/spool-*"))

    def node_logs(self):
        logs = self.cluster.folder.glob("node-*/slurmd.log")
        return "".join(log.read_text(errors="replace") for log in logs)

    @contextmanager
    def traced(self, *options):
        """Runs strace on both slurmds and all that they start. Gives the folder of its logs."""
        pids = [path.read_text().strip() for path in self.cluster.folder.glob("slurmd-*.pid")]
        with tempfile.TemporaryDirectory() as folder:
            command = ["strace", "-ff", "-s", "300", "-o", f"{folder}/pid", "-p", ",".join(pids)]
            with subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL) as strace:
                try:
                    wait_until(lambda: strace.poll() or all(map(is_traced, pids)), "strace")
                    if strace.returncode:
                        pytest.skip("strace cannot attach to a process here")
                    yield Path(folder)
                finally:
                    strace.send_signal(signal.SIGINT)


def is_traced(pid):
    return not re.search(r"TracerPid:\s+0", Path(f"/proc/{pid}/status").read_text())


@contextmanager
def mounted(folder, kind, options, flags=0):
    libc = ctypes.CDLL(None, use_errno=True)
    folder.mkdir(exist_ok=True)
    if libc.mount(b"none", bytes(folder), kind.encode(), flags, options.encode()) != 0:
        pytest.skip(f"cannot mount {kind} here: {os.strerror(ctypes.get_errno())}")
    try:
        yield folder
    finally:
        libc.umount2(bytes(folder), 2)  # MNT_DETACH


def full(folder):
    return mounted(folder, "tmpfs", "size=4k,mode=1777")


def read_only(folder):
    return mounted(folder, "tmpfs", "mode=1777", flags=1)


@contextmanager
def stalled(folder):
    """A FUSE file system whose server never answers, as that of a network file system may not."""
    try:
        device = os.open("/dev/fuse", os.O_RDWR)
    except OSError as error:
        pytest.skip(f"no FUSE here: {error}")
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    try:
        with mounted(folder, "fuse", options):
            yield folder
    finally:
        os.close(device)
