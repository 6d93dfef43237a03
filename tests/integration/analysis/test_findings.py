"""Findings: for each rule a program that triggers it and one that must not, and what they go by.

A busy machine gives a program troubles of its own, and jobprof is right to find those. So a run
counts only once its raw times show that it went as planned. No check of a finding is retried.
"""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from gpus import device, kernel, operation, play
from harness import PREFIX, ROOT, WITH_JOBPROF, Shell, batch, by_name, generate, local_environment
from hostile import assert_fit_for_a_terminal
from mpis import run_profiled, table

pytestmark = pytest.mark.alone

MIB = 1 << 20
CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="two ranks would outnumber the CPUs")


@pytest.fixture(scope="module")
def troubles(programs):
    flags = ("-D_GNU_SOURCE", *WITH_JOBPROF)
    return programs.build("findings/troubles.c", *flags, compiler="mpicc.openmpi")


def rules(step):
    """A busy machine can make any start slow."""
    return [f["rule"] for f in step["findings"] if f["rule"] != "slow_startup"]


def finding(step, rule):
    found = [f for f in step["findings"] if f["rule"] == rule]
    assert len(found) == 1, (step["verdict"], step["advice"])
    return found[0]


def undisturbed(run, went_as_planned):
    """Stretches a run until the machine's delays no longer matter. Both get the factor."""
    for stretch in (1, 1, 3, 9):
        step = run(stretch)
        if went_as_planned(step, stretch):
            return step
    assert os.getloadavg()[0] > len(CPUS), f"not as planned, on a quiet machine: {step['per_rank']}"
    return pytest.skip("the machine is too busy for a run to go as planned")


def window_s(step):
    return max(rank["window_s"] for rank in step["per_rank"])


def starts_promptly(step):
    return step["elapsed_s"] - window_s(step) < 0.7 * window_s(step)


def sleeps(*computes_s, window=None):
    """The plan of a program whose ranks sleep for so long."""

    def went_as_planned(step, stretch):
        times = [rank["window_s"] - rank["mpi_s"] for rank in step["per_rank"]] + [window_s(step)]
        planned = [stretch * seconds for seconds in (*computes_s, window or max(computes_s))]
        return starts_promptly(step) and times == pytest.approx(planned, abs=0.05 * stretch)

    return went_as_planned


def stays_in(*names, least_calls_per_s=0):
    """The plan of a program whose ranks all do little but make these calls."""

    def went_as_planned(step, _):
        calls = [by_name(step["mpi"])[name] for name in names]
        return (
            starts_promptly(step)
            and sum(call["time_s"]["min"] for call in calls) > 0.4 * window_s(step)
            and calls[0]["calls"] / step["ranks"] > least_calls_per_s * window_s(step)
        )

    return went_as_planned


def mpirun(shell, ranks, *command, plan=lambda *_: True):
    def run(stretch):
        shutil.rmtree(shell.folder / "out", ignore_errors=True)
        launch = ("mpirun.openmpi", "-n", ranks, *command)
        shell.summary = run_profiled(shell, *launch, env={"STRETCH": str(stretch)}).stderr
        return shell.step("out")

    return undisturbed(run, plan)


def srun(shell, *words, out="out", plan=lambda *_: True):
    def run(stretch):
        shutil.rmtree(shell.folder / out, ignore_errors=True)
        env = {"STRETCH": str(stretch)}
        shell.run("srun", "--profile", f"--jobprof-dir={out}", *words, env=env)
        return shell.step(out)

    return undisturbed(run, plan)


def rows(folder, name, step="0"):
    return table(folder / "profile.h5", f"step-{step}/{name}")


def together(*jobs):
    """The programs mostly sleep, so several run at once."""
    with ThreadPoolExecutor(3) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


@pytest.fixture(scope="module")
def runs(troubles, tmp_path_factory):
    """A shell for each mode that sleeps, with its profile in "out" and the report in `ran`."""

    def job(mode, plan, ranks=2):
        shell = Shell(tmp_path_factory.mktemp(mode), local_environment())

        def run():
            shell.ran = mpirun(shell, ranks, troubles, mode, plan=plan)
            return mode, shell

        return run

    in_turns = sleeps(0.6, 0.6, window=1.2)
    jobs = (
        job("last_rank_is_slow", sleeps(0.2, 1.6)),
        job("turns_at_a_collective", in_turns),
        job("turns_at_a_message", in_turns),
        job("one_write", sleeps(1.2, 1.2)),
        job("master_only_waits", sleeps(0, 1.2, 1.2), ranks=3),
        job("nothing", lambda *_: True),
    )
    return dict(together(*jobs))


@needs_two_cpus
def test_a_healthy_job_is_told_so(shell, troubles):
    def plan(step, stretch):
        is_quick = step["startup"]["init_s"] < max(1, 0.1 * step["elapsed_s"])
        return is_quick and sleeps(1.2, 1.2)(step, stretch)

    step = mpirun(shell, 2, troubles, "balanced", plan=plan)
    assert (step["findings"], step["advice"], step["healthy"]) == ([], [], True)
    assert step["verdict"].startswith("Healthy")
    line = f"  Findings    {step['verdict']}"
    assert shell.run("jobprof", "report", "out").stdout.splitlines()[1] == line
    assert shell.summary.splitlines()[1] == line


def test_imbalance_names_its_region_and_ranks_and_is_booked_once(runs):
    step = runs["last_rank_is_slow"].ran
    found = finding(step, "load_imbalance")
    assert found["title"] == 'Load imbalance in "solve": the others wait for rank 1'
    assert found["stake_s"] == pytest.approx(0.7 / 1.6 * window_s(step), rel=0.15)
    assert found["share"] == pytest.approx(found["stake_s"] / step["elapsed_s"])
    assert rules(step) == ["load_imbalance"]
    assert (step["healthy"], len(step["advice"])) == (False, len(step["findings"]))
    assert "{title}. {evidence} {next_step}".format(**found) in step["advice"]


def test_reports_open_with_the_findings(runs):
    shell = runs["last_rank_is_slow"]
    top = shell.ran["findings"][0]
    text = shell.run("jobprof", "report", "out").stdout
    assert_fit_for_a_terminal(text)
    opening = " ".join(text.split("\n", 1)[1].split())
    assert opening.startswith(f"Finding 1 {top['title']} at stake ")
    assert f"of the run evidence {top['evidence']} next step {top['next_step']} " in opening
    summary = shell.summary.splitlines()
    assert summary[1].startswith(f"  Finding     {top['title']} (")
    assert len(summary) <= 12


def test_a_master_that_only_waits_is_no_imbalance(runs):
    assert rules(runs["master_only_waits"].ran) == []


@needs_two_cpus
@pytest.mark.parametrize(
    ("mode", "rule", "call"),
    [
        ("turns_at_a_collective", "collectives", "MPI_Allreduce"),
        ("turns_at_a_message", "point_to_point", "MPI_Sendrecv_replace"),
    ],
)
def test_waits_that_no_one_rank_causes(runs, mode, rule, call):
    step = runs[mode].ran
    assert rules(step) == [rule]
    assert finding(step, rule)["title"].endswith(call)
    assert 'chiefly in "meet"' in finding(step, rule)["evidence"]
    assert finding(step, rule)["stake_s"] > 0.4


def test_slow_start(shell, troubles):
    def plan(step, stretch):
        early, late = rows(shell.folder / "out", "ranks")
        is_clear = early["init_pmix_s"] > 2.5 * stretch and late["init_s"] < 0.6 * stretch
        return is_clear and step["elapsed_s"] < early["init_pmix_s"] + stretch

    step = mpirun(shell, 2, troubles, "late_start", plan=plan)
    found = finding(step, "slow_startup")
    assert re.search(r"Rank 1 on \S+ waits only .*, so it came late", found["evidence"])
    assert found["stake_s"] == step["startup"]["pmix_s"]


def test_a_quick_start(shell, troubles):
    step = mpirun(shell, 2, troubles, "balanced", plan=lambda s, _: s["startup"]["init_s"] < 1)
    assert "slow_startup" not in [found["rule"] for found in step["findings"]]


def test_tiny_messages(shell, troubles):
    plan = stays_in("MPI_Isend", "MPI_Irecv", "MPI_Waitall", least_calls_per_s=10_000)
    step = mpirun(shell, 2, troubles, "tiny_messages", plan=plan)
    assert "under 256 bytes" in finding(step, "tiny_messages")["evidence"]
    assert "point_to_point" not in rules(step)
    assert "tiny_messages" not in rules(mpirun(shell, 2, troubles, "packed_messages"))


def test_mpi_io(shell, troubles, runs):
    step = mpirun(shell, 2, troubles, "many_writes", plan=stays_in("MPI_File_write_at"))
    found = finding(step, "mpi_io")
    assert "MPI_File_write_at takes" in found["evidence"]
    assert "1 MiB or more" in found["next_step"]
    assert "mpi_io" not in rules(runs["one_write"].ran)


@needs_two_cpus
def test_pinned_ranks(shell, troubles):
    def plan(step, stretch):
        return step["elapsed_s"] < 10 * stretch

    step = mpirun(shell, 4, "taskset", "-c", CPUS[0], troubles, "spin", plan=plan)
    found = finding(step, "pinned_ranks")
    assert found["title"] == "4 ranks are pinned to one CPU, and take turns"
    assert f"ranks 0-3 may run only on CPU {CPUS[0]}," in found["evidence"]
    assert rules(step) == ["pinned_ranks"]


def test_ranks_that_are_not_pinned(runs):
    assert not [mode for mode, shell in runs.items() if "pinned_ranks" in rules(shell.ran)]


@pytest.mark.full
def test_ranks_on_all_the_cpus_there_are_are_not_pinned(shell, troubles):
    command = ("jobprof", "run", "-o", "out", "--", "mpirun.openmpi", "--bind-to", "none")
    shell.run("taskset", "-c", CPUS[0], *command, "-n", 2, troubles, "spin")
    assert "pinned_ranks" not in rules(shell.step("out"))


def test_a_slow_node_and_idle_cores(slurm, troubles):
    layout = ("-N2", "-n4", "--ntasks-per-node=2", troubles)
    half, last = sleeps(0.2, 0.2, 1.6, 1.6), sleeps(0.2, 0.2, 0.2, 1.6)
    alone = ("-n1", "-c4", "-A", "physics", troubles)
    slow_node, slow_rank, idle = together(
        lambda: srun(slurm, *layout, "second_half_is_slow", out="node", plan=half),
        lambda: srun(slurm, *layout, "last_rank_is_slow", out="rank", plan=last),
        lambda: srun(slurm, *alone, "balanced", out="idle", plan=sleeps(1.2)),
    )
    node = slow_node["per_rank"][3]["node"]
    assert f"--exclude={node}." in finding(slow_node, "slow_node")["next_step"]
    assert not {"load_imbalance", "idle_cores"} & set(rules(slow_node))
    assert "load_imbalance" in rules(slow_rank)
    assert not {"slow_node", "idle_cores"} & set(rules(slow_rank))

    assert finding(idle, "idle_cores")["title"] == "3 of the 4 allocated cores are idle"
    (launch,), (digest,) = (rows(slurm.folder / "idle", name) for name in ("launch", "digest"))
    assert (launch["account"], digest["executable"], digest["cores"]) == ("physics", "troubles", 4)
    assert rows(slurm.folder / "node", "digest")[0]["cores"] == 4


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


def test_gpus(tmp_path, programs):
    flags = ("-D_GNU_SOURCE", f"-I{ROOT}/libprof", "-pthread", *WITH_JOBPROF, "-ldl")
    player = programs.build("gpu/player.c", *flags, compiler="mpicc.mpich")
    long, second = 60_000_000, 1_000_000  # in microseconds; busy time is cut to the run's

    def job(name, *work, gpus=1):
        (tmp_path / name).mkdir()
        shell = Shell(tmp_path / name, local_environment())

        def run(_):
            shutil.rmtree(shell.folder / "out", ignore_errors=True)
            script = [device(0), device(1), *work, ("sleep", 1100), ("settle",)]
            play(shell, player, script, env={"SLURM_GPUS_ON_NODE": str(gpus)})
            return shell.step("out")

        return lambda: undisturbed(run, lambda step, _: step["elapsed_s"] < 2)

    copy = operation("copy", "host to device", 0, second, size=1024 * MIB)
    busy, idle, unused, moving = together(
        job("busy", kernel("k", 0, long), copy),
        job("idle", kernel("k", 0, second // 10)),
        job("unused", kernel("k", 0, long), gpus=2),
        job("moving", copy, kernel("k", second, second + second // 10)),
    )
    assert (rules(busy), busy["healthy"]) == ([], True)
    assert rules(idle) == rules(unused) == ["gpu_idle"]
    assert "busy for 100 ms" in idle["findings"][0]["evidence"]
    assert unused["findings"][0]["title"] == "1 of the 2 allocated GPUs ran nothing"
    assert rules(moving)[0] == "gpu_transfers"
    assert finding(moving, "gpu_transfers")["stake_s"] == pytest.approx(1)
    assert "1.00 GiB in 1 operation, at 1.07 GB/s" in moving["advice"][0]


@pytest.mark.parametrize(
    ("command", "reason"), [("true", "Too short"), ("kill -9 $$", "cut off"), ("exit 3", "failed")]
)
def test_what_cannot_be_judged_is_not_healthy(shell, command, reason):
    shell.run("jobprof", "run", "-o", "out", "sh", "-c", command, check=False)
    step = shell.step("out")
    assert (step["healthy"], step["findings"]) == (False, [])
    assert reason in step["verdict"] or step["elapsed_s"] >= 1


def test_a_large_step_keeps_its_findings_in_the_digest(shell):
    generate(shell, "out", 160, rows=20, per_node=8, files="node")
    shell.run("jobprof", "merge", "out")
    step = shell.step("out/profile.h5")
    assert rules(step) == ["slow_node"]
    assert re.search(r"--exclude=(n0003,n0013|n0013,n0003)\.", step["advice"][0])
    assert "2 nodes are slow" in shell.run("jobprof", "report", "out/profile.h5").stdout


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
    srun(slurm, *command)
    assert rows(slurm.folder / "out", "digest")[0]["executable"] == expected


def cores_by_step(slurm, folder):
    steps = slurm.report(folder)["steps"]
    return [rows(folder, "digest", step["id"])[0]["cores"] for step in steps]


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


def test_outside_slurm_no_core_is_allocated_and_memory_is_the_machines(runs):
    folder = runs["nothing"].folder / "out"
    for rank in rows(folder, "ranks"):
        assert (rank["node_cpus"], rank["node_usable_cpus"]) == (-1, len(CPUS))
        assert rank["node_memory_source"] in ("cgroup", "node")
        assert (
            0 < rank["node_memory_bytes"] <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        )
    assert rows(folder, "digest")[0]["cores"] == 2
