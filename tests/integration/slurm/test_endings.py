"""However a job ends, and whatever runs beside it, its profile is kept and is exact."""

import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import batch, by_name, by_path, files_in, submit, wait_for_job, wait_until

FOUR_TASKS = ("-N2", "--ntasks-per-node=2")


@pytest.fixture
def stuck(public_build):
    return public_build("slurm/stuck.c", annotated=True, compiler="mpicc.openmpi")


def wait_until_stuck(member):
    """Returns the ranks' pids, once each is where it stays."""

    def pids():
        found = [path.read_text() for path in sorted(member.folder.glob("stuck-?"))]
        return len(found) == 4 and all(found) and [int(pid) for pid in found]

    return wait_until(pids, "the ranks")


def has_ended(pid):
    try:
        return not Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return True


def check_stuck_profile(member, path, culprit_inside=("solve", "checkpoint")):
    step = member.step(path)
    assert (step["complete"], step["missing_ranks"]) == (False, [])
    mpi = by_name(step["mpi"])
    assert (mpi["MPI_Allreduce"]["calls"], mpi["MPI_Allreduce"]["bytes_sent"]) == (400, 1600)
    assert (mpi["MPI_Barrier"]["calls"], by_path(step["regions"])["solve"]["calls"]) == (3, 4)
    inside = {rank: tuple(end["inside"]) for end in step["ended"] for rank in end["ranks"]}
    assert inside == dict.fromkeys([0, 1, 3], ("solve", "MPI_Barrier")) | {2: culprit_inside}
    return step


def check_opening(member, folder):
    second_node = member.run("sinfo", "-hNo", "%N").stdout.split()[1]
    opening = " ".join(member.run("jobprof", "report", folder).stdout.split("\n", 1)[1].split())
    # A rank can end in another way than its peers, if it notices their end before its own signal.
    if len({end["how"] for end in member.step(folder)["ended"]}) > 1:
        assert re.match(rf"Ended .*rank 2 \({second_node}\) in checkpoint.*INCOMPLETE", opening)
        return
    assert re.match(
        r"Ended killed by SIG\w+: ranks 0-1,3 in MPI_Barrier for [\d.]+ \w+, under solve; "
        rf"rank 2 \({second_node}\) in checkpoint for [\d.]+ \w+, under solve "
        r"Finding.* Elapsed .*INCOMPLETE",
        opening,
    )


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("asked", [True, False])
@pytest.mark.parametrize(
    "cancel", ["{}", "{}.0", pytest.param("--full --signal=KILL {}", marks=pytest.mark.full)]
)
def test_scancel(site, member, stuck, cancel, asked):
    site.automatic()
    job = submit(member, f"srun {stuck}", *FOUR_TASKS, *["--profile"] * asked)
    wait_until_stuck(member)
    member.run("scancel", *cancel.format(job).split())
    output = wait_for_job(member, job)
    assert asked or "jobprof" not in output
    check_stuck_profile(member, f"jobprof-{job}")
    check_opening(member, f"jobprof-{job}")


@pytest.mark.full
def test_the_time_limit(site, member, stuck):
    site.automatic("min_seconds: 10")
    job = submit(member, f"srun nice {stuck}", *FOUR_TASKS, "--time=1")
    for pid in wait_until_stuck(member):
        os.kill(pid, signal.SIGSTOP)  # they would spin for a minute
    assert "DUE TO TIME LIMIT" in wait_for_job(member, job)
    assert files_in(member.folder / f"jobprof-{job}") == {"profile.h5"}
    step = check_stuck_profile(member, f"jobprof-{job}/profile.h5")
    assert all(ending["inside_s"] > 50 for ending in step["ended"])


@pytest.mark.slow(but=3)
@pytest.mark.parametrize("launcher", ["srun -K", "mpirun.openmpi -n 4"])
@pytest.mark.parametrize(
    ("ending", "how"),
    [
        ("kill", "killed by SIGKILL"),  # as the OOM killer does
        ("segfault", "killed by SIGSEGV"),
        ("_exit", "exit 3 without MPI_Finalize"),
        ("abort", None),
    ],
)
def test_a_rank_that_dies(site, member, stuck, launcher, ending, how):
    # By default mpirun waits a second between its signals to the ranks that are left.
    script = f"ulimit -c 0; OMPI_MCA_odls_base_sigkill_timeout=0 {launcher} {stuck} {ending}"
    job = submit(member, script, *FOUR_TASKS, "--profile")
    pids = wait_until_stuck(member)
    member.run("touch", "go")
    wait_until(lambda: all(map(has_ended, pids)), "the ranks to end")
    try:
        wait_until(lambda: not member.run("squeue", "-h", "-j", job).stdout, "the job", 5)
    except AssertionError:  # Open MPI 4's mpirun can deadlock on its way out
        member.run("scancel", job, check=False)
    wait_for_job(member, job)
    inside = ("solve", "checkpoint") + ("MPI_Abort",) * (ending == "abort")
    step = check_stuck_profile(member, f"jobprof-{job}", inside)
    (culprit,) = [end for end in step["ended"] if end["ranks"] == [2]]
    assert how in (None, culprit["how"])


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[1])


def test_journals_outlive_whoever_was_to_seal_them(site, member, stuck):
    command = ("jobprof", "run", "-o", "out", "mpirun.openmpi", "--oversubscribe", "-n", 4, stuck)
    with member.start(*command) as run:
        pids = wait_until_stuck(member)
        mpirun = parent_of(pids[0])
        run.kill()
        run.wait()
        assert "nothing to recover" in member.run("jobprof", "recover").stderr
        for pid in (mpirun, *pids):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, pids)), "the ranks to end")
    member.run("srun", "--profile", "true")
    # The step waits only a second for the recovery.
    wait_until(lambda: len(list(member.folder.glob("out/*/rank-*.h5"))) == 4, "the recovery")
    step = check_stuck_profile(member, "out")
    assert "nobody saw a process end" in str(step["warnings"])
    assert max(ending["inside_s"] for ending in step["ended"]) < 0.001


def commands(member, path):
    steps = member.report(path)["steps"]
    assert all(step["complete"] for step in steps)
    assert len({step["id"] for step in steps}) == len(steps)
    return sorted(step["command"].split(" ", 1)[1] for step in steps)


@pytest.fixture(params=[pytest.param("yes", marks=pytest.mark.full), "no"])
def fixed_output(request, member):
    (member.folder / "job.yaml").write_text(f"output: out\nkeep_rank_files: {request.param}")
    yield "--jobprof=job.yaml"
    assert request.param == "yes" or sorted(os.listdir(member.folder / "out")) == [
        "profile.h5",
        "report.html",
    ]


@pytest.mark.slow
def test_an_array_in_one_folder(member, fixed_output):
    script = 'srun echo "$SLURM_ARRAY_TASK_ID" a; srun echo "$SLURM_ARRAY_TASK_ID" b'
    batch(member, script, "--array=1-8", fixed_output)
    assert commands(member, "out/profile.h5") == [f"{n} {x}" for n in range(1, 9) for x in "ab"]


def test_an_array_with_its_ids_in_the_folders_name(member):
    (member.folder / "job.yaml").write_text("output: '%A/%a'")
    job = submit(member, 'srun echo "$SLURM_ARRAY_TASK_ID"', "--array=3,5", "--jobprof=job.yaml")
    wait_for_job(member, job)
    assert [commands(member, f"{job}/{n}/profile.h5") for n in (3, 5)] == [["3"], ["5"]]


@pytest.mark.slow
def test_a_requeued_job(member, fixed_output):
    script = 'srun echo "run ${SLURM_RESTART_COUNT:-0}"; [ -e up ] || { touch up; sleep 600; }'
    job = submit(member, script, "-N2", fixed_output)
    wait_until((member.folder / "up").exists, "the first run")
    member.run("scontrol", "requeue", job)
    wait_until(lambda: "PD" in member.run("squeue", "-h", "-j", job).stdout, "the requeue")
    time.sleep(1)  # a credential of the same second counts as revoked
    member.run("scontrol", "update", f"job={job}", "StartTime=now")
    wait_for_job(member, job)
    assert commands(member, "out/profile.h5") == ["run 0", "run 1"]


@pytest.mark.slow
def test_steps_at_the_same_time(member, fixed_output):
    script = "for n in $(seq 8); do srun -N2 --overlap echo $n & jobprof run echo r$n & done; wait"
    batch(member, script, "-N2", fixed_output)
    assert commands(member, "out/profile.h5") == [f"{r}{n}" for r in ("", "r") for n in range(1, 9)]


@pytest.mark.alone
@pytest.mark.slow
def test_many_runs_into_one_folder(member, fixed_output):
    script = "for n in $(seq 10 39); do jobprof run --profile job.yaml echo $n & done; wait"
    result = member.run("sh", "-c", script)
    assert commands(member, "out/profile.h5") == [str(n) for n in range(10, 40)]
    assert result.stderr.count("jobprof: ") == result.stderr.count("jobprof: job") == 30


@pytest.mark.slow
def test_a_heterogeneous_job(member, public_build, fixed_output):
    program = public_build("slurm/sum.c", compiler="mpicc.mpich")
    first, second = member.run("sinfo", "-hNo", "%N").stdout.split()
    script = "srun --het-group=1 echo 1; srun --het-group=0 echo 0\n"
    # With PMIx and several components, srun may hang before Slurm 24.05.4, plugin or not.
    script += f"srun --mpi=pmi2 {program} a : {program} b"
    job = submit(member, script, fixed_output, "-n2", "-w", first, ":", "-n1", "-w", second)
    wait_for_job(member, job)
    assert commands(member, "out/profile.h5") == ["0", "1", "a"]
    report = member.report("out/profile.h5")
    assert [(step["ranks"], step["job_id"]) for step in report["steps"]] == [
        (n, job) for n in (1, 2, 3)
    ]
    assert by_name(report["steps"][2]["mpi"])["MPI_Allreduce"]["calls"] == 9


def test_a_heterogeneous_step_is_one_step_with_each_ranks_own_ending(member, public_build):
    static = public_build("process/hello.c", "-static")
    first, second = member.run("sinfo", "-hNo", "%N").stdout.split()
    # Without PMIx, for the same reason.
    components = f"--mpi=none -n2 -w {first} true : --profile -n2 -w {second} {static}"
    result = member.run("srun", *components.split(), check=False)
    (folder,) = member.folder.glob("jobprof-*")
    assert [rank["exit_code"] for rank in member.step(folder)["per_rank"]] == [0, 0, 7, 7]
    assert result.stderr.count("jobprof: job") == 1
