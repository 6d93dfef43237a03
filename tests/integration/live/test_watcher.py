"""Resource series and checkpoints, and the process on each node that keeps them."""

import csv
import os
import re
import shutil
import signal
import time

import pytest
from harness import (
    PREFIX,
    Cluster,
    Shell,
    batch,
    by_name,
    submit,
    wait_for_job,
    wait_until,
)
from live import FOUR_TASKS, kill, parent_of, read_of, wait_until_ready, watchers
from sites import Site
from timelines import export

MIB = 1 << 20


def later_mean(step, metric):
    """Without the first bins, which hold the program's start, and the last."""
    values = [v for v in step["series"]["metrics"][metric]["mean"][2:-1] if v is not None]
    return sum(values) / len(values)


def finding(step, rule):
    return next((found for found in step["findings"] if found["rule"] == rule), None)


@pytest.fixture(scope="module")
def leaky(programs, cluster, tmp_path_factory):
    """A static program that leaks on rank 1 alone, on a node with stand-ins for NVML and RAPL."""
    shell = Shell(tmp_path_factory.mktemp("leaky"), cluster.environment)
    program = programs.build("live/consumer.c", "-static")
    client = f'-DCLIENT_FILE="{shell.folder}/1/client"'
    nvml = programs.build("live/nvml.c", "-shared", "-fPIC", client)
    zones = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core"}
    for zone, name in zones.items():
        folder = shell.folder / "powercap" / zone
        folder.mkdir(parents=True)
        for file, text in {"name": name, "max_energy_range_uj": 500e6, "energy_uj": 0}.items():
            (folder / file).write_text(f"{text}\n")
    task = "r=$SLURM_PROCID ways=(steady leak); mkdir $r; cd $r; exec $0 8 ${ways[r]}"
    env = {"JOBPROF_NVML": str(nvml), "JOBPROF_POWERCAP": str(shell.folder / "powercap")}
    began = time.monotonic()
    with shell.start(
        "srun", "-N1", "-n2", "--profile", "bash", "-c", task, program, env=env
    ) as srun:
        while srun.poll() is None:  # 200 W, on a counter that wraps
            for zone in zones:
                folder = shell.folder / "powercap" / zone
                (folder / "new").write_text(f"{int((time.monotonic() - began) * 200e6 % 500e6)}\n")
                (folder / "new").replace(folder / "energy_uj")
            time.sleep(0.01)
    assert srun.returncode == 0
    (folder,) = shell.folder.glob("jobprof-*")
    return shell, folder


@pytest.mark.slow
@pytest.mark.alone
def test_series_of_a_static_program(leaky):
    shell, folder = leaky
    step = shell.step(folder)
    assert later_mean(step, "cpu_cores") == pytest.approx(0.2, rel=0.25)
    assert later_mean(step, "written_bytes_per_s") == pytest.approx(2e6, rel=0.15)
    assert later_mean(step, "voluntary_switches_per_s") > 20
    memory = step["series"]["metrics"]["resident_bytes"]
    assert (memory["min"][-4] < 8 * MIB, memory["max_rank"][-4]) == (True, 1)
    assert 130 * MIB < max(filter(None, memory["max"])) < 170 * MIB


@pytest.mark.slow
def test_series_of_gpus_and_energy(leaky):
    shell, folder = leaky
    step = shell.step(folder)
    assert later_mean(step, "gpu_use") == pytest.approx(0.75)
    assert later_mean(step, "gpu_memory_bytes") == 3 << 30
    assert later_mean(step, "node_watts") == pytest.approx(200, rel=0.15)


@pytest.mark.slow
@pytest.mark.alone
def test_steady_growth_is_a_finding_for_the_rank_that_leaks(leaky):
    shell, folder = leaky
    found = finding(shell.step(folder), "memory_growth")
    assert found["title"] == "Memory grows steadily on rank 1"
    assert 1.0 <= float(re.search(r"gains ([\d.]+) GiB", found["evidence"])[1]) <= 1.3


@pytest.mark.slow
@pytest.mark.alone
def test_the_table_has_each_ranks_bins(leaky):
    shell, folder = leaky
    table = shell.run("jobprof", "report", "--table", "series", folder).stdout
    rows = [row for row in csv.DictReader(table.splitlines()) if row["rank"] == "1"]
    assert [row["from_s"] for row in rows[1:]] == [row["to_s"] for row in rows[:-1]]
    written = sum(float(row["written_bytes"]) for row in rows)
    assert written == pytest.approx(2e6 * float(rows[-1]["to_s"]), rel=0.15)


def test_the_page_plots_them(leaky, browser):
    browser.open(leaky[1] / "report.html")
    for title in ("CPU use", "Resident memory", "GPU use", "Node power"):
        assert title in browser.text("#resources")
    assert browser.console() == []


def test_they_are_counters_on_the_timeline(shell):
    script = "import jobprof, time\nwith jobprof.region('a'): kept = b'x' * 2**26; time.sleep(1.7)"
    shell.run("jobprof", "run", "--profile", "trace", "-o", "p", "python3", "-c", script)
    (levels,) = (
        c
        for (_, name), c in export(shell, "p")[0].counters.items()
        if name == "Resident memory (B)"
    )
    assert 64 * MIB < max(value for _, value in levels) < 100 * MIB


def test_the_watcher_is_one_a_node_and_the_users_and_ends_with_the_step(site, member, waits):
    job = submit(member, f"srun {waits} idle; touch after; sleep 60", *FOUR_TASKS, "--profile")
    ranks = wait_until_ready(member)
    wait_until(lambda: len(watchers(site.spool)) == 3, "one on each node, and the script's")
    of_step = [pid for pid in watchers(site.spool) if "batch" not in read_of(pid, "cmdline")]
    assert len(of_step) == 2
    for pid in of_step:
        assert os.stat(f"/proc/{pid}").st_uid == member.account.pw_uid
        assert read_of(pid, "cgroup") in {read_of(rank, "cgroup") for rank in ranks}
    member.run("touch", "go")
    wait_until((member.folder / "after").exists, "the step")
    assert len(watchers(site.spool)) == 1
    member.run("scancel", job)
    wait_for_job(member, job)
    assert watchers(site.spool) == []


def test_its_death_costs_only_the_series(site, member, waits):
    job = submit(member, f"srun {waits} idle", *FOUR_TASKS, "--profile")
    wait_until_ready(member)
    kill(*watchers(site.spool))
    assert len(member.json("jobprof", "top", "--format=json", job)["steps"][0]["per_rank"]) == 4
    member.run("touch", "go")
    wait_for_job(member, job)
    step = member.step(job)
    assert (step["complete"], by_name(step["mpi"])["MPI_Allreduce"]["calls"]) == (True, 160)


def test_it_can_be_turned_off(site, member):
    (member.folder / "job.yaml").write_text("watch: {series: false, checkpoint: 0s}")
    with member.start("srun", "--jobprof=job.yaml", "sh", "-c", "echo up; sleep 1.2") as srun:
        srun.stdout.readline()
        assert watchers(site.spool) == []
    (folder,) = member.folder.glob("jobprof-*")
    assert member.step(folder)["series"] is None


def test_a_script_that_waits_for_its_children_does_not_wait_for_it(member):
    _, output = batch(member, "srun bash -c 'wait; pgrep -P $$ || echo alone'", "--profile")
    assert output.startswith("alone\n")


def test_a_lost_node_leaves_its_last_checkpoint(waits, tmp_path):
    spool = tmp_path / "spool"
    spool.mkdir()
    with Cluster() as cluster:
        shell = Shell(tmp_path, cluster.environment)
        Site(cluster, PREFIX, spool).write("defaults: {watch: {checkpoint: 1s}}")
        job = submit(shell, f"srun {waits} idle", *FOUR_TASKS, "--profile")
        ranks = wait_until_ready(shell)
        ready_s = time.time()
        node = shell.run("sinfo", "-hNo", "%N").stdout.split()[1]
        checkpoint = tmp_path / f"jobprof-{job}/step-0/checkpoint-{node}.h5"
        wait_until(
            lambda: checkpoint.exists() and checkpoint.stat().st_mtime > ready_s + 1, "a checkpoint"
        )

        (its_spool,) = {path.parent for path in spool.rglob(f"{ranks[2]}.journal")}
        slurmd = int((cluster.folder / f"node-{node}/slurmd.pid").read_text())
        doomed = (slurmd, parent_of(ranks[2]), *watchers(its_spool), *ranks[2:])
        for pid in doomed:
            os.kill(pid, signal.SIGSTOP)
        kill(*doomed)
        shutil.rmtree(its_spool)
        shell.run("scontrol", "update", f"nodename={node}", "state=down", "reason=lost")
        shell.run("scancel", job, check=False)
        wait_until(lambda: len(list(checkpoint.parent.glob("rank-*.h5"))) == 2, "the other node")

    step = shell.step(tmp_path / f"jobprof-{job}")
    assert (step["ranks"], step["missing_ranks"], step["complete"]) == (4, [], False)
    assert by_name(step["mpi"])["MPI_Allreduce"]["calls"] == 160
    assert [end["ranks"] for end in step["ended"] if "checkpoint" in end["how"]] == [[2, 3]]
