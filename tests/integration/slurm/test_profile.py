"""What `srun --profile` leaves and prints, for real programs and for those with known answers."""

import getpass
import re
import signal
import socket
from pathlib import Path

import pytest
from harness import batch, by_name, files_in, profiles, submit, wait_for_job, wait_until

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
# Per rank, as Caliper counts them.
MELT_CALLS = {
    "MPI_Send": 1017,
    "MPI_Irecv": 1017,
    "MPI_Wait": 1017,
    "MPI_Allreduce": 90,
    "MPI_Bcast": 64,
    "MPI_Sendrecv": 39,
    "MPI_Barrier": 5,
    "MPI_Reduce": 3,
    "MPI_Scan": 1,
}
TWO_RANKS = {"profile.h5", "report.html", "step-0/step.h5", "step-0/rank-0.h5", "step-0/rank-1.h5"}


def only_step(slurm):
    (folder,) = profiles(slurm)
    return slurm.step(folder / "profile.h5")


def test_lammps(slurm):
    result = slurm.run("srun", "-N2", "-n2", "--profile", "lmp", "-in", MELT)

    (folder,) = profiles(slurm)
    assert files_in(folder) == TWO_RANKS
    assert "Total wall time" in result.stdout.splitlines()[-1]
    assert "jobprof" not in result.stdout
    summary = result.stderr[result.stderr.index("jobprof: job") :].splitlines()
    assert 7 <= len(summary) <= 13
    assert summary[-1].endswith(f"jobprof report {folder}")

    report = slurm.report(folder)
    (step,) = report["steps"]
    assert folder.name == f"jobprof-{report['job']['id']}"
    assert report["job"]["user"] == getpass.getuser()
    assert (step["ranks"], step["nodes"], step["complete"], step["warnings"]) == (2, 2, True, [])
    calls = by_name(step["mpi"])
    assert {name: calls[name]["calls"] / 2 for name in MELT_CALLS} == MELT_CALLS
    assert calls["MPI_Send"]["bytes_sent"] == calls["MPI_Irecv"]["bytes_received"] > 0
    assert by_name(step["pmix"])["PMIx_Init"]["calls"] >= 2
    text = slurm.run("jobprof", "report", folder).stdout
    assert ["MPI_Send", "2,034"] in [line.split()[:2] for line in text.splitlines()]


def test_efficiency_of_a_known_imbalance(slurm, programs):
    program = programs.build("slurm/imbalance.c", compiler="mpicc.openmpi")
    result = slurm.run("srun", "-N2", "-n4", "--ntasks-per-node=2", "--profile", program)

    # 0.625 where sleeps end on time; a busy machine moves the program's own figure with ours.
    slept = [float(line) for line in result.stdout.split()]
    step = only_step(slurm)
    efficiency = step["efficiency"]
    assert efficiency["load_balance"] == pytest.approx(sum(slept) / 4 / max(slept), abs=0.05)
    assert efficiency["load_balance"] == pytest.approx(0.625, abs=0.1)
    assert efficiency["parallel"] == pytest.approx(
        efficiency["load_balance"] * efficiency["communication"]
    )
    assert step["slowest_rank"] == 3
    assert by_name(step["mpi"])["MPI_Barrier"]["time_s"]["max_rank"] == 0
    assert f"rank 3 on {step['per_rank'][3]['node']}:" in result.stderr


def test_mpich_under_pmi2(slurm, programs):
    program = programs.build("slurm/sum.c", compiler="mpicc.mpich")
    result = slurm.run("srun", "--mpi=pmi2", "-N2", "-n3", "--profile", program)
    step = only_step(slurm)
    assert result.stdout == "3 ranks, sum 3\n"
    assert (step["id"], step["ranks"], step["complete"]) == ("0", 3, True)
    assert by_name(step["mpi"])["MPI_Allreduce"]["calls"] == 9
    assert step["per_rank"][0]["mpi_library"].startswith("MPICH Version: ")


def test_tasks_without_mpi_are_ranks(slurm):
    result = slurm.run("srun", "-N2", "-n2", "--profile", "printenv", "SLURMD_NODENAME")
    step = only_step(slurm)
    assert (step["ranks"], step["complete"], step["mpi"]) == (2, True, [])
    assert {rank["node"] for rank in step["per_rank"]} == set(result.stdout.split())
    for rank in step["per_rank"]:
        assert (rank["host"], rank["exit_code"]) == (socket.gethostname(), 0)
        assert rank["peak_memory_bytes"] > 0


def test_static_program(slurm, programs):
    program = programs.build("slurm/plain.c", "-static")
    result = slurm.run("srun", "-n2", "--profile", program, check=False)
    step = only_step(slurm)
    assert (result.returncode, result.stdout) == (3, "plain\nplain\n")
    assert "not instrumented" in step["warnings"][0]
    for rank in step["per_rank"]:
        assert (rank["instrumented"], rank["exit_code"], rank["mpi_s"]) == (False, 3, None)


@pytest.mark.parametrize("script", ['exec "$0"', 'date >/dev/null; "$0"; ls >/dev/null'])
def test_wrapper_script(slurm, programs, script):
    program = programs.build("slurm/sum.c", compiler="mpicc.openmpi")
    slurm.run("srun", "-N2", "-n2", "--profile", "sh", "-c", script, program)
    step = only_step(slurm)
    assert files_in(profiles(slurm)[0]) == TWO_RANKS
    assert by_name(step["mpi"])["MPI_Allreduce"]["calls"] == 6
    assert [rank["command"] for rank in step["per_rank"]] == [str(program)] * 2


@pytest.mark.parametrize(
    ("command", "how"),
    [
        (["sh", "-c", "exit 7"], "exit 7"),
        (["sh", "-c", "kill -KILL $$"], "killed by SIGKILL"),
        (["sh", "-c", "kill -TERM $$"], "killed by SIGTERM"),
        (["./absent"], "exit 2"),
    ],
)
def test_exit_status_is_the_same_and_is_reported(slurm, command, how):
    plain = slurm.run("srun", *command, check=False)
    profiled = slurm.run("srun", "--profile", *command, check=False)
    assert profiled.returncode == plain.returncode != 0
    assert [(ending["ranks"], ending["how"]) for ending in only_step(slurm)["ended"]] == [
        ([0], how)
    ]


def test_standard_input_reaches_the_task(slurm):
    assert slurm.run("sh", "-c", "echo hello | srun --profile cat").stdout == "hello\n"


WAITING_TASK = 'echo "$SLURM_JOB_ID" > "up-$SLURM_PROCID"; exec sleep 100'


def wait_for_two_tasks(slurm):
    def job_ids():
        ids = [word for path in slurm.folder.glob("up-*") for word in path.read_text().split()]
        return len(ids) == 2 and ids

    return wait_until(job_ids, "the tasks to start")[0]


@pytest.mark.parametrize("target", ["job", "step", "srun"])
def test_cancelled_srun_leaves_a_profile(slurm, target):
    with slurm.start("srun", "-N2", "--profile", "sh", "-c", WAITING_TASK) as srun:
        job = wait_for_two_tasks(slurm)
        if target == "srun":
            srun.send_signal(signal.SIGTERM)
        else:
            slurm.run("scancel", job if target == "job" else f"{job}.0")
        _, err = srun.communicate(timeout=60)
    assert srun.returncode != 0
    assert "INCOMPLETE" in err
    step = only_step(slurm)
    assert (step["complete"], step["missing_ranks"]) == (False, [])
    assert all(rank["signal"] in (signal.SIGTERM, signal.SIGKILL) for rank in step["per_rank"])


def test_cancelled_batch_job_leaves_a_profile(slurm):
    job = submit(slurm, f"srun sh -c '{WAITING_TASK}'", "-N2", "--profile")
    wait_for_two_tasks(slurm)
    slurm.run("scancel", job)
    output = wait_for_job(slurm, job)
    step = slurm.step(f"jobprof-{job}/profile.h5")
    assert output.count("jobprof: job") == 1
    assert re.search(r"Ended +killed by SIG\w+: ranks 0-1", output)
    assert (step["id"], step["complete"], step["missing_ranks"]) == ("0", False, [])


def test_jobs_that_share_a_folder_keep_their_steps(slurm):
    command = ("srun", "-N2", "--profile", "--jobprof-dir=shared", "echo")
    slurm.run(*command, "first")
    with slurm.start(*command, "second") as other:
        slurm.run(*command, "third")
        other.communicate(timeout=60)
    steps = slurm.report("shared")["steps"]
    assert sorted(step["command"].split()[-1] for step in steps) == ["first", "second", "third"]
    assert len({step["job_id"] for step in steps}) == 3
    assert all(step["complete"] and step["ranks"] == 2 for step in steps)


def test_each_task_of_an_array_has_its_own_folder(slurm):
    batch(slurm, 'srun echo "$SLURM_ARRAY_TASK_ID"', "--array=1-2", "--profile")
    commands = [slurm.step(folder / "profile.h5")["command"] for folder in profiles(slurm)]
    assert sorted(command.split()[-1] for command in commands) == ["1", "2"]


def test_spool_is_private_and_removed(slurm):
    show = 'stat -c "%n %a" "$JOBPROF_SPOOL"'
    lines = slurm.run("srun", "-N2", "--profile", "sh", "-c", show).stdout.splitlines()
    assert len(set(lines)) == 2
    for spool, mode in map(str.split, lines):
        assert mode == "700"
        assert not Path(spool).exists()


def test_files_follow_the_umask(slurm):
    slurm.run("srun", "--profile", "true", umask=0o027)
    (folder,) = profiles(slurm)
    for path in (folder, *folder.rglob("*")):
        assert path.stat().st_mode & 0o777 == (0o750 if path.is_dir() else 0o640), path


@pytest.mark.full
def test_a_large_step_writes_one_file_for_each_node(slurm):
    slurm.run("srun", "-N2", "-n1026", "-O", "--mpi=none", "--profile", "true", timeout=300)
    (folder,) = profiles(slurm)
    step = only_step(slurm)
    node_files = {f"step-0/node-{rank['node']}.h5" for rank in step["per_rank"]}
    assert len(node_files) == 2
    assert files_in(folder) == {"profile.h5", "report.html", "step-0/step.h5"} | node_files
    assert (step["ranks"], step["complete"]) == (1026, True)
    slurm.run("srun", "-n3", "jobprof", "merge", folder)
    assert only_step(slurm) == step
