"""The plugin for a user who is not root, from an installation that has been moved."""

import os
from pathlib import Path

import pytest
from harness import batch, profiles


def test_a_moved_installation_uses_its_own_parts(user, public_prefix):
    result = user.run("srun", "--profile", "printenv", "LD_PRELOAD")
    assert result.stdout == f"{public_prefix}/lib/jobprof/preload.so\n"
    assert user.step(profiles(user)[0])["per_rank"][0]["instrumented"]


@pytest.mark.skipif(os.getuid() != 0, reason="Slurm runs another user's job only as root")
def test_every_file_is_the_users(user):
    script = 'srun bash -c \'stat -c "owner %U" "$JOBPROF_SPOOL"/{,*}\''
    folder, output = batch(user, script, "-N2", "--profile")
    assert {line for line in output.splitlines() if line.startswith("owner")} == {"owner nobody"}
    assert user.report(folder / "profile.h5")["job"]["user"] == "nobody"
    for path in (folder, *folder.rglob("*")):
        assert (path.stat().st_uid, path.stat().st_gid) == (
            user.account.pw_uid,
            user.account.pw_gid,
        )


@pytest.mark.skipif(os.getuid() != 0, reason="Slurm runs another user's job only as root")
def test_root_writes_nothing_for_the_user(user):
    roots = user.folder / "roots"
    roots.mkdir(mode=0o775)
    result = user.run("srun", f"--jobprof-dir={roots}", "printenv", "JOBPROF_SPOOL")
    user.run("rm", "-r", result.stdout.strip())
    assert "Permission denied" in result.stderr
    assert not list(roots.iterdir())


def test_journals_are_recovered_once_the_folder_can_be_written(user):
    user.run("mkdir", "-m", "555", "locked")
    task = ("sh", "-c", 'echo "$JOBPROF_SPOOL"; exit 5')
    result = user.run("srun", "-N2", "--jobprof-dir=locked/out", *task, check=False)
    spools = [Path(line) for line in result.stdout.split()]
    assert result.returncode == 5
    assert "warning: cannot write in" in result.stderr
    assert "jobprof recover" in result.stderr
    assert [spool.exists() for spool in spools] == [True, True]

    assert user.run("jobprof", "recover", check=False).returncode == 1
    user.run("chmod", "755", "locked")
    # The user may have other spools on this machine that still cannot be written out.
    recovery = user.run("srun", "-N2", "jobprof", "recover", check=False)
    assert f"{user.folder}/locked/out/step-0" in recovery.stderr
    assert not any(spool.exists() for spool in spools)
    step = user.step("locked/out")
    assert (step["nodes"], step["complete"], step["warnings"]) == (2, True, [])
    assert [rank["exit_code"] for rank in step["per_rank"]] == [5, 5]


def test_jobs_run_when_the_command_is_missing(user, public_prefix):
    command = public_prefix / "bin/jobprof"
    hidden = command.rename(command.with_name("hidden"))
    try:
        result = user.run("srun", "--profile", "echo", "ran")
        _, output = batch(user, "srun echo ran")
    finally:
        hidden.rename(command)
    assert result.stdout == "ran\n"
    assert "jobprof: cannot run" in result.stderr
    assert output == "ran\n"
    assert "drain" not in user.run("sinfo", "-h", "-o", "%T").stdout
