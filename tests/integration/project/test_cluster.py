"""jobscripts/cluster, as an ordinary user runs it."""

import os
import re
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from harness import ROOT, WithoutPmix, profiles, wait_until

pytestmark = pytest.mark.waiting

# As /proc/net/tcp and tcp6 spell 127.x.x.x, ::ffff:127.x.x.x and ::1.
LOOPBACK_ENDINGS = ("7F", "00000000000000000000000001000000")
LISTENING = "0A"


@pytest.fixture
def script(ordinary):
    return shutil.copy(ROOT / "jobscripts/cluster", ordinary.folder)


def processes_of(folder):
    """The daemons, and all that they and the user's command started, know the cluster's folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        for source in ("cmdline", "environ"):
            with suppress(OSError):
                if os.fsencode(folder) in (process / source).read_bytes():
                    found.append(process)
    return set(found)


def listening_addresses(processes):
    sockets = set()
    for process in processes:
        with suppress(OSError):
            sockets |= {os.readlink(descriptor) for descriptor in (process / "fd").iterdir()}
    tables = Path("/proc/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [r[1].split(":")[0] for r in rows if r[3] == LISTENING and f"socket:[{r[9]}]" in sockets]


def assert_gone(folder):
    wait_until(lambda: not processes_of(folder), "the cluster's processes to end", 10)
    assert not Path(folder).exists()


def test_run_profiles_a_job_and_returns_its_status(ordinary, script, public_prefix):
    command = 'echo "$JOBPROF_CLUSTER"; read line; srun -N2 --profile true; exit "$line"'
    feed = ("sh", "-c", 'echo 9 | "$@"', "sh")
    result = ordinary.run(
        *feed, script, "run", "--prefix", public_prefix, "sh", "-c", command, check=False
    )
    assert result.returncode == 9, result.stderr
    assert ordinary.step(profiles(ordinary)[0])["nodes"] == 2
    assert_gone(result.stdout.strip())


@pytest.mark.slow
def test_start_listens_on_loopback_and_stop_ends_running_jobs(ordinary, script, public_prefix):
    exports = ordinary.run(script, "start", "--prefix", public_prefix).stdout

    def inside(command):
        return ordinary.run("bash", "-c", f"{exports}\n{command}").stdout.strip()

    folder = inside('echo "$JOBPROF_CLUSTER"')
    try:
        inside("sbatch -N2 --wrap='srun sh -c \"touch up; exec sleep 100\"'")
        wait_until((ordinary.folder / "up").exists, "the job to start")
        addresses = listening_addresses(processes_of(folder))
    finally:
        inside(f"{script} stop")
    assert len(addresses) >= 3
    assert all(address.endswith(LOOPBACK_ENDINGS) for address in addresses), addresses
    assert_gone(folder)


@pytest.mark.skipif(WithoutPmix.is_installed(), reason="this Slurm has no PMIx plugin")
def test_a_fence_holds_across_the_nodes(slurm, programs):
    flags = slurm.run("pkg-config", "--cflags", "--libs", "pmix").stdout.split()
    assert slurm.run("srun", "-N2", programs.build("slurm/fence.c", *flags)).stdout == "held\n"


@pytest.mark.parametrize(
    ("kill", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interrupted_run_stops_everything(ordinary, script, public_prefix, kill, number):
    command = ("sh", "-c", 'echo "$JOBPROF_CLUSTER"; exec sleep 100')
    with ordinary.start(
        *(script, "run", "--prefix", public_prefix, *command),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        folder = process.stdout.readline().strip()
        assert folder
        kill(process.pid, number)
        process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert_gone(folder)


def test_a_cluster_that_cannot_start_says_why_and_leaves_nothing(ordinary, script, public_prefix):
    options = ("--prefix", public_prefix, "--set", "NoSuchSetting=1")
    result = ordinary.run(script, "start", *options, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "NoSuchSetting" in result.stderr
    assert_gone(re.search(r"/tmp/jobprof-cluster\.\w+", result.stderr)[0])


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["start", "--prefix", "."], 1, "no plugin under ."),
        (["stop", "."], 1, "no cluster in"),
        (["start", "--frobnicate"], 2, "usage:"),
        ([], 2, "usage:"),
    ],
)
def test_wrong_calls(ordinary, script, arguments, status, complaint):
    result = ordinary.run(script, *arguments, check=False)
    assert result.returncode == status
    assert complaint in result.stderr
