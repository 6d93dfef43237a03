"""Automatic profiles at a site that names no `output`."""

import os
import time

import pytest
from harness import Shell, batch, submit, wait_for_job, wait_until
from sites import needs_root


@pytest.fixture
def private(site, member):
    """The user's private folder. Their jobs start in an empty folder beside their home."""
    site.automatic_without_output()
    del member.environment["SLURM_JOBPROF_INDEX"]
    member.run("mkdir", "work")
    return member.folder / ".local/state/jobprof/profiles"


def run_job(member, *options, **more):
    result = member.run("srun", *options, "/usr/bin/printenv", "SLURM_JOB_ID", **more)
    assert result.stderr == ""
    return result.stdout.split()[0]


def jobs_in(private):
    return sorted(int(path.name.rsplit("-")[-1]) for path in private.glob("[!.]*"))


def size_of(private, job):
    (path,) = private.glob(f"*-{job}/profile.h5")
    return path.stat().st_size


def test_a_job_can_remove_its_working_folder(private, member):
    script = "cd work; export HOME=$PWD; srun true; cd ..; rmdir work && echo removed"
    (member.folder / "job.sh").write_text(f"#!/bin/sh\ncd ..; {script}")
    options = ("--parsable", "-N2", "--output=../slurm-%j.out", "../job.sh")
    job = member.run("sbatch", *options, cwd=member.folder / "work", umask=0).stdout.strip()
    assert wait_for_job(member, job) == "removed\n"
    (folder,) = private.glob(f"*-{job}")
    assert sorted(os.listdir(folder)) == [".jobprof-ended", "profile.h5"]
    assert private.stat().st_mode & 0o777 == 0o700
    assert member.step(job)["nodes"] == 2


@pytest.mark.parametrize("export", ["ALL", "NONE"])
def test_a_report_finds_it_by_the_jobs_id_even_without_the_index(private, member, export):
    job = run_job(member, "-N2", f"--export={export}", cwd=member.folder / "work")
    assert not os.listdir(member.folder / "work")
    wait_until(lambda: list(private.glob("../jobs/*")), "the index")
    assert member.step(job)["complete"]
    member.run("rm", "-r", private.with_name("jobs"))
    assert member.step(job)["complete"]


def test_doctor_names_it(private, member):
    job = run_job(member)
    (folder,) = private.glob(f"*-{job}")
    told = member.run("jobprof", "doctor", "--job-id", job, "true", check=False).stdout
    assert f"into {folder}\n" in told


def test_the_place_of_a_sites_index_takes_them_too(private, member, site):
    member.environment["SLURM_JOBPROF_INDEX"] = index = str(site.cluster.folder / "index")
    job = run_job(member)
    folder = member.step(job)["settings"]["output"]["value"]
    assert folder.startswith(f"{index}/profiles-{member.account.pw_uid}/")
    assert not private.exists()


def test_a_job_that_asks_and_a_site_that_says_where_are_not_affected(private, member, site):
    job = run_job(member, "--profile=quiet")
    assert (member.folder / f"jobprof-{job}/profile.h5").exists()
    site.automatic_without_output(rest="defaults: {output: mine}")
    run_job(member)
    assert (member.folder / "mine/profile.h5").exists()
    assert not private.exists()


def test_the_oldest_go_when_it_is_full(private, member, site):
    first = run_job(member)
    jobs, sizes = [int(first)], [size_of(private, first)]
    limit = int(3.5 * sizes[0])
    site.automatic_without_output(f"private_size: {limit}")
    for _ in range(5):
        jobs.append(int(run_job(member)))
        sizes.append(size_of(private, jobs[-1]))  # a job that is held up has more tables
        kept = len(jobs_in(private))
        assert jobs_in(private) == jobs[-kept:]
        assert sum(sizes[-kept:]) <= 0.9 * limit
        assert kept == len(jobs) or sum(sizes[-kept - 1 :]) > 0.89 * limit
    result = member.run("jobprof", "report", first, check=False)
    assert "removed, probably to keep your automatic profiles within" in result.stderr


def test_their_number_is_bounded_too_and_most_jobs_do_not_count_them(private, member):
    run_job(member)
    (folder,) = private.glob("[!.]*")
    for number in range(1, 1000):
        copy = private / f"other-{10**6 + number}"
        copy.mkdir()
        os.link(folder / "profile.h5", copy / "profile.h5")
        (copy / ".jobprof-ended").touch()
        os.chown(copy, member.account.pw_uid, -1)
    os.utime(folder / "profile.h5", (time.time() - 60,) * 2)
    run_job(member)
    assert len(jobs_in(private)) == 1001
    os.truncate(private / ".added", 100)  # as after so many jobs
    newest = run_job(member)
    assert len(jobs_in(private)) == 900 and int(newest) in jobs_in(private)


WAIT = "touch up; until [ -e go ]; do sleep .05; done"


def test_a_running_job_keeps_its_steps_even_once_they_were_gathered(private, member, site):
    site.automatic_without_output("private_size: 16KiB")
    job = submit(member, f"srun true; {WAIT}; srun true")
    wait_until((member.folder / "up").exists, "the first step")
    (folder,) = private.glob(f"*-{job}")
    member.report(folder)
    assert (folder / "profile.h5").exists()
    batch(member, "srun true")
    run_job(member)
    member.run("touch", "go")
    wait_for_job(member, job)
    assert [step["id"] for step in member.report(job)["steps"]] == ["0", "1"]
    newest = run_job(member)
    assert jobs_in(private) == [int(newest)]


def test_a_step_from_outside_joins_its_job_and_does_not_end_it(private, member, site):
    site.automatic_without_output("private_size: 16KiB")
    job = submit(member, f"srun true; {WAIT}; srun true")
    wait_until((member.folder / "up").exists, "the first step")
    member.run("srun", f"--jobid={job}", "--overlap", "true")
    assert jobs_in(private) == [int(job)]
    assert not list(private.glob("../jobs/*has_ended=1*"))
    run_job(member)
    member.run("touch", "go")
    wait_for_job(member, job)
    assert [step["id"] for step in member.report(job)["steps"]] == ["0", "1", "2"]


@pytest.mark.slow
def test_a_requeued_job_is_running_again(private, member, site):
    site.automatic_without_output("private_size: 16KiB")
    job = submit(member, f"[ -e first ] || {{ srun true; touch first; exec sleep 600; }}; {WAIT}")
    wait_until((member.folder / "first").exists, "the first run")
    member.run("scontrol", "requeue", job)
    wait_until(lambda: "PD" in member.run("squeue", "-h", "-j", job).stdout, "the requeue")
    assert list(private.glob("*/.jobprof-ended"))
    time.sleep(1)  # a credential of the same second counts as revoked
    member.run("scontrol", "update", f"job={job}", "StartTime=now")
    wait_until((member.folder / "up").exists, "the second run")
    run_job(member)
    assert int(job) in jobs_in(private)


def test_jobs_whose_end_was_not_seen_count_and_go_after_30_days(private, member, site):
    run_job(member)
    site.automatic_without_output("private_size: 16KiB")
    script = "srun true; scancel $SLURM_JOB_ID; kill -9 $PPID"
    member.run("salloc", "sh", "-c", f"echo $SLURM_JOB_ID >id; trap '' HUP; {script}", check=False)
    unseen = int((member.folder / "id").read_text())
    assert jobs_in(private) == [unseen]
    for days, stays in ((29, True), (31, False)):
        for path in private.rglob("*"):
            os.utime(path, (time.time() - days * 86400,) * 2)
        run_job(member)
        assert (unseen in jobs_in(private)) == stays


@needs_root
def test_a_short_job_leaves_no_folder(private, member, site):
    site.automatic_without_output("min_seconds: 600")
    # In a mount namespace of its own, srun is as on a login host, so the nodes write their files.
    user = (f"--reuid={member.account.pw_uid}", f"--regid={member.account.pw_gid}")
    root = Shell(member.folder, member.environment | {"HOME": str(member.folder)})
    root.run("unshare", "--mount", "setpriv", *user, "--clear-groups", "srun", "-N2", "true")
    assert not os.listdir(private)


def test_a_link_to_a_general_folder_harms_nothing_in_it(private, member, site):
    member.run("mkdir", "-p", "-m755", "general", private.parent)
    general = member.folder / "general"
    member.run("ln", "-s", general, private)
    for name in ("jobprof-1", "deep/er/run-2"):
        run_job(member, "--profile=quiet", f"--jobprof-dir=general/{name}")
    job = run_job(member)
    (folder,) = (path.parent for path in general.glob("*/.jobprof-ended"))
    assert folder.name.endswith(job) and folder.stat().st_mode & 0o777 == 0o700
    for name in ("kept", f"deep/{folder.name}"):
        member.run("cp", "-r", folder, general / name)
    others = {path for path in general.rglob("profile.h5") if path.parent != folder}
    for path in general.rglob("*"):
        os.utime(path, (time.time() - 40 * 86400,) * 2)
    site.automatic_without_output("private_size: 16KiB")
    run_job(member)
    assert not folder.exists()
    assert len(others) == 4 and all(path.exists() for path in others)
    assert general.stat().st_mode & 0o777 == 0o755


@needs_root
@pytest.mark.parametrize(
    ("owner", "mode", "complaint"),
    [(0, 0o770, None), (0, 0o750, "Permission denied"), (54321, 0o777, "is not this user's")],
)
def test_a_home_that_is_not_the_users(private, member, site, owner, mode, complaint):
    other = member.folder / "other"
    other.mkdir()
    other.chmod(mode)
    os.chown(other, owner, member.account.pw_gid)
    home = {"HOME": str(other)}
    told = member.run("jobprof", "doctor", env=home, check=False).stdout
    warnings = [line for line in told.splitlines() if "your private folder" in line]
    assert [complaint in line for line in warnings] == [True] * bool(complaint)
    assert not os.listdir(other)
    run_job(member, env=home)
    if complaint:
        assert not os.listdir(other)
        assert any(
            str(other) in line and complaint in line for line in site.node_logs().split("\n")
        )
        site.automatic()
        assert "private folder" not in member.run("jobprof", "doctor", env=home, check=False).stdout
    else:
        assert list(other.rglob("profile.h5"))
