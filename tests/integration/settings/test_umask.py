"""Outside a central folder, every file and folder of a profile follows its job's umask."""

import pytest
from harness import submit, wait_for_job, wait_until


def modes_in(folder):
    return {path.stat().st_mode & 0o777 for path in (folder, *folder.rglob("*"))}


def modes_of(umask):
    return {0o777 & ~umask, 0o666 & ~umask}


@pytest.mark.slow(but=4)
@pytest.mark.parametrize("umask", [0o077, 0o002], ids=oct)
@pytest.mark.parametrize(
    "command",
    [
        "srun -N2 --jobprof-dir=out true",
        "salloc --jobprof-dir=out srun true",
        "sbatch -N2 --jobprof-dir=out --wrap=true",
        "sbatch -N2 --jobprof-dir=out job.sh",
        "jobprof run -o out true",
    ],
)
def test_every_way_to_run(site, member, command, umask):
    (member.folder / "job.sh").write_text("#!/bin/sh\nsrun true; mpirun.openmpi -n 2 true")
    member.run(*command.split(), umask=umask)
    wait_until(lambda: not member.run("squeue", "-h").stdout, "the job")
    assert (member.folder / "out/report.html").exists()
    assert modes_in(member.folder / "out") == modes_of(umask)


@pytest.mark.parametrize("launch", ["srun true", "mpirun.openmpi -n 2 true", "/bin/true"])
def test_a_script_that_sets_its_own(site, member, launch):
    wait_for_job(member, submit(member, f"umask 077; {launch}", "-N2", "--jobprof-dir=out"))
    assert modes_in(member.folder / "out") == modes_of(0o077)


@pytest.mark.parametrize(("umask", "later"), [(0o077, 0o022), (0o007, 0o077)], ids=oct)
@pytest.mark.parametrize("command", ["report", "merge"])
def test_a_later_command_writes_as_the_job_would(shell, command, umask, later):
    shell.run("jobprof", "run", "-o", "out", "true", umask=umask)
    shell.run("rm", "out/profile.h5", "out/report.html", "out/step-0/step.h5")
    shell.run("jobprof", command, "out", umask=later)
    assert (shell.folder / "out/profile.h5").exists()
    assert modes_in(shell.folder / "out") == modes_of(umask)


def test_of_jobs_that_share_a_folder_the_strictest_holds(shell):
    shell.run("mkdir", "out")
    for umask in (0o077, 0o022):
        shell.run("jobprof", "run", "--profile", "quiet", "-o", "out", "true", umask=umask)
    assert (shell.folder / "out/profile.h5").stat().st_mode & 0o777 == 0o600


def test_a_checkpoint_and_a_recovery(site, member):
    (member.folder / "job.yaml").write_text("output: running\nwatch: {checkpoint: 1s}")
    member.run("mkdir", "-m", "555", "locked")
    member.run("srun", "--jobprof-dir=locked/out", "true", umask=0o027)
    member.run("chmod", "755", "locked")
    member.run("jobprof", "recover", umask=0)
    assert modes_in(member.folder / "locked/out") == modes_of(0o027)

    with member.start("srun", "--profile=job.yaml", "sleep", 600, umask=0o027) as srun:
        wait_until(lambda: list(member.folder.glob("running/*/checkpoint-*")), "a checkpoint")
        (checkpoint,) = member.folder.glob("running/*/checkpoint-*")
        assert checkpoint.stat().st_mode & 0o777 == 0o640
        srun.terminate()
