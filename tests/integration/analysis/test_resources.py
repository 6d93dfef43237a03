"""What a real job was given, and the findings on it: memory, GPUs, cores, and its executable."""

import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from gpus import MIB, device, kernel, operation, play
from harness import PREFIX, ROOT, Shell, batch, local_environment
from mpis import run_profiled
from troubles import CPUS, build_troubles, finding, rows, rules, undisturbed


@pytest.fixture(scope="module")
def troubles(programs):
    return build_troubles(programs)


def together(*jobs):
    """For programs that do not mind sharing CPUs."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


@pytest.mark.full
def test_memory_under_slurms_limit(shell, troubles):
    # The usual nodes have 1 MiB, and only a restart changes that.
    cluster = shell.folder / "cluster"
    script = (ROOT / "jobscripts/cluster").read_text()
    cluster.write_text(script.replace("CPUs=8", "CPUs=8 RealMemory=1000"))
    fill = f"{troubles} fill_memory"
    jobs = f"""
        srun --profile --jobprof-dir=near --mem=100 {fill} 93
        srun --profile --jobprof-dir=far --mem=400 {fill} 93
        sbatch --wait --profile=task --jobprof-dir=both -N1 -n2 --mem-per-cpu=50 \\
            --wrap 'mpirun.openmpi -n 2 {fill} 47'
    """
    options = ("--prefix", PREFIX, "--set", "SelectTypeParameters=CR_CPU_Memory")
    shell.run("bash", cluster, "run", *options, "sh", "-ec", jobs)
    near, far, both = map(shell.step, ("near", "far", "both"))
    assert "of the 100 MiB that Slurm allows" in finding(near, "memory")["evidence"]
    assert "memory" not in rules(far)
    assert "the 2 ranks there add up" in finding(both, "memory")["evidence"]


def test_memory_under_jobprof_run(tmp_path, troubles):
    def run(name, limit):
        job = {"SLURM_JOB_ID": "7", "SLURM_CPUS_ON_NODE": "1", "SLURM_MEM_PER_NODE": str(limit)}
        shell = Shell(tmp_path, local_environment() | job | {"SLURM_JOB_ACCOUNT": "physics"})
        launcher = ("env", "-u", "SLURM_JOB_ID", "mpirun.openmpi", "-n", 1)
        shell.run("jobprof", "run", "-o", name, "--", *launcher, troubles, "fill_memory", 93)
        return shell.step(name)

    near, far = together(lambda: run("near", 100), lambda: run("far", 400))
    assert re.search(r"--mem=1[123]\dM", finding(near, "memory")["next_step"])
    assert "memory" not in rules(far)
    assert rows(tmp_path / "far", "launch", far["id"])[0]["account"] == "physics"


@pytest.mark.alone
def test_gpus(tmp_path, player):
    long, second = 60_000_000, 1_000_000  # in microseconds; busy time is cut to the run's

    def job(name, *work, gpus=1, host="sleep"):
        (tmp_path / name).mkdir()
        shell = Shell(tmp_path / name, local_environment())

        def run(_):
            shutil.rmtree(shell.folder / "out", ignore_errors=True)
            script = [device(0), device(1), *work, (host, 1100), ("settle",)]
            start = time.monotonic()
            play(shell, player, script, env={"SLURM_GPUS_ON_NODE": str(gpus)})
            return time.monotonic() - start

        def judged():
            launch_s, _ = undisturbed(run, lambda seconds, _: seconds < 2)
            step = shell.step("out")
            assert 1.1 <= step["elapsed_s"] <= launch_s
            return step

        return judged

    copy = operation("copy", "host to device", 0, second, size=1024 * MIB)
    busy, idle, unused, moving = together(
        job("busy", kernel("k", 0, long), copy),
        job("idle", kernel("k", 0, second // 10), host="compute"),
        job("unused", kernel("k", 0, long), gpus=2),
        job("moving", copy, kernel("k", second, second + second // 10)),
    )
    assert (rules(busy), busy["healthy"]) == ([], True)
    assert rules(unused) == ["gpu_idle"]
    # A host that lacks a CPU is the cause of its GPU's idling.
    if "cpu_wait" not in rules(idle):
        assert rules(idle) == ["gpu_idle"]
        assert "busy for 100 ms" in idle["findings"][0]["evidence"]
    assert unused["findings"][0]["title"] == "1 of the 2 allocated GPUs ran nothing"
    assert rules(moving)[0] == "gpu_transfers"
    assert finding(moving, "gpu_transfers")["stake_s"] == pytest.approx(1)
    assert "1.00 GiB in 1 operation, at 1.07 GB/s" in moving["advice"][0]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (("my tools/my app", "nothing"), "my app"),
        (("env", "A=1", "my tools/my app", "nothing"), "my app"),
        (("./wrapper.sh", "my tools/my app", "nothing"), "my app"),
        (("./wrapper.sh", "true"), "wrapper.sh"),
        (("/usr/bin/python3", "-u", "my tools/x y.py", "input"), "x y.py"),
        (("timeout", "60", "sleep", "0"), "sleep"),
    ],
)
def test_the_executable(slurm, troubles, command, expected):
    (slurm.folder / "my tools").mkdir()
    shutil.copy(troubles, slurm.folder / "my tools/my app")
    (slurm.folder / "my tools/x y.py").touch()
    (slurm.folder / "wrapper.sh").write_text('#!/bin/sh\n"$@"\nexit\n')
    (slurm.folder / "wrapper.sh").chmod(0o755)
    slurm.run("srun", "--profile", "--jobprof-dir=out", *command)
    assert rows(slurm.folder / "out", "digest")[0]["executable"] == expected


def cores_by_step(slurm, folder):
    steps = slurm.report(folder)["steps"]
    return [rows(folder, "digest", step["id"])[0]["cores"] for step in steps]


def test_srun_has_the_steps_cores_and_the_account(slurm, troubles):
    def digest(out, *options):
        slurm.run("srun", "--profile", f"--jobprof-dir={out}", *options, troubles, "nothing")
        return rows(slurm.folder / out, "digest")[0]

    one = digest("one", "-n1", "-c4", "-A", "physics")
    (launch,) = rows(slurm.folder / "one", "launch")
    assert (launch["account"], one["executable"], one["cores"]) == ("physics", "troubles", 4)
    assert digest("four", "-N2", "-n4", "--ntasks-per-node=2")["cores"] == 4


def test_mpirun_in_a_script_has_the_jobs_cores_on_each_node(slurm, troubles):
    script = f"mpirun.openmpi -n 2 --map-by node {troubles} nothing"
    options = ("-N2", "--ntasks-per-node=3", "-A", "physics", "--profile=task")
    folder, _ = batch(slurm, script, *options)
    step = slurm.step(folder)["id"]
    assert [rank["node_cpus"] for rank in rows(folder, "ranks", step)] == [3, 3]
    assert cores_by_step(slurm, folder) == [6]
    assert rows(folder, "launch", step)[0]["account"] == "physics"


@pytest.mark.full
def test_mpiruns_at_the_same_time_share_the_cores(slurm):
    meet = "touch $0-here; until [ -e a-here ] && [ -e b-here ]; do sleep 0.05; done; sleep 3"
    launch = f"mpirun.openmpi -n 2 sh -c '{meet}'"
    script = f"{launch} a & {launch} b; wait; mpirun.openmpi -n 2 true"
    folder, _ = batch(slurm, script, "-N1", "-n4", "--profile=task")
    assert cores_by_step(slurm, folder) == [2, 2, 4]


def test_outside_slurm_no_core_is_allocated_and_memory_is_the_machines(shell, troubles):
    run_profiled(shell, "mpirun.openmpi", "-n", 2, troubles, "nothing")
    folder = shell.folder / "out"
    for rank in rows(folder, "ranks"):
        assert (rank["node_cpus"], rank["node_usable_cpus"]) == (-1, len(CPUS))
        assert rank["node_memory_source"] in ("cgroup", "node")
        assert (
            0 < rank["node_memory_bytes"] <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        )
    assert rows(folder, "digest")[0]["cores"] == 2
