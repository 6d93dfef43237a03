"""A site that profiles jobs which did not ask, and bounds those that did."""

import os
import pwd
import shutil

import pytest
from harness import batch, by_name, files_in, profiles, submit, wait_for_job
from sites import needs_root


@pytest.fixture
def mpi_sum(public_build):
    return public_build("slurm/sum.c", compiler="mpicc.openmpi")


def is_profiled(member, *options):
    before = profiles(member)
    result = member.run("srun", *options)
    return profiles(member) != before, result.stderr


def test_an_automatic_profile_is_silent_and_one_file(site, member, mpi_sum):
    site.automatic()
    result = member.run("srun", "-N2", "-n4", mpi_sum)
    assert (result.stdout, result.stderr) == ("4 ranks, sum 6\n", "")
    (folder,) = profiles(member)
    assert [path.name for path in folder.iterdir()] == ["profile.h5"]
    step = member.step(folder)
    assert (step["complete"], by_name(step["mpi"])["MPI_Allreduce"]["calls"]) == (True, 12)
    assert step["settings"]["profile"]["value"] == "mpi,regions,-gpu,io"
    assert step["settings"]["automatic.enabled"]["value"] == "true"
    assert not list(site.spool.glob("*/*"))


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("export", ["ALL", "NONE"])
def test_every_step_of_a_batch_job(site, member, mpi_sum, export):
    site.automatic()
    script = f". ./environment; srun --export=ALL {mpi_sum}; mpirun.openmpi -n 2 {mpi_sum}"
    kept = [k for k in member.environment if k.startswith(("SLURM_CONF", "OMPI_", "PRTE_", "PATH"))]
    exports = [f"export {name}='{member.environment[name]}'\n" for name in kept]
    exports.append(f"export HOME={member.folder}\n")
    (member.folder / "environment").write_text("".join(exports) + "unset SLURM_EXPORT_ENV\n")
    folder, output = batch(member, script, "-N2", f"--export={export}")
    assert output == "2 ranks, sum 1\n" * 2
    assert [path.name for path in folder.iterdir()] == ["profile.h5"]
    steps = member.report(folder / "profile.h5")["steps"]
    assert [(step["nodes"], step["complete"]) for step in steps] == [(2, True)] * 2
    assert not list(site.spool.glob("*/*"))


def test_the_steps_of_an_allocation(site, member):
    site.automatic()
    result = member.run("salloc", "-Q", "sh", "-c", "srun true; srun --profile true")
    (folder,) = profiles(member)
    assert files_in(folder) == {"profile.h5", "report.html", "step-1/rank-0.h5", "step-1/step.h5"}
    assert [step["id"] for step in member.report(folder / "profile.h5")["steps"]] == ["0", "1"]
    assert result.stderr.count("jobprof: ") == 1


def test_a_job_submitted_by_a_profiled_one_does_not_carry_the_library(site, member):
    site.automatic()
    output = member.run("srun", "salloc", "-Q", "env").stdout
    assert "SLURM_JOB_ID" in output
    assert "preload.so" not in output


def test_the_site_can_say_more(site, member):
    site.automatic(
        "settings: {summary: yes, keep_rank_files: yes, profile: gpu, output: all/%j, html: yes}"
    )
    assert "Elapsed" in member.run("srun", "true").stderr
    (folder,) = (member.folder / "all").iterdir()
    assert len(list(folder.glob("step-0/node-*.h5"))) == 1
    assert (folder / "report.html").exists()
    assert member.step(folder)["settings"]["profile"]["value"] == "mpi,regions,gpu,io"


@pytest.mark.slow(but=4)
@pytest.mark.parametrize(
    ("rule", "chosen", "left_out"),
    [
        ("include: {accounts: [phys*]}", "-A physics true", "true"),
        ("exclude: {accounts: [chem]}", "true", "-A chem true"),
        ("exclude: {executables: [hostname]}", "true", "/bin/hostname"),
        ("include: {executables: [hostname]}", "hostname", "true"),
        ("include: {tasks: 3-}", "-N2 -n3 true", "-n2 true"),
        ("exclude: {tasks: 1}", "-n2 true", "true"),
        ("", "true", "--profile=none true"),
        ("", "true", "jobprof --version"),
        ("min_seconds: 1s", "sleep 1.1", "-N2 true"),
    ],
)
def test_rules(site, member, rule, chosen, left_out):
    site.automatic(rule)
    assert is_profiled(member, *left_out.split()) == (False, "")
    assert not list(member.folder.iterdir())
    assert is_profiled(member, *chosen.split()) == (True, "")
    assert not site.spools()


@pytest.mark.parametrize(("key", "name"), [("users", None), ("partitions", "debug")])
def test_rules_on_users_and_partitions_and_those_who_ask(site, member, key, name):
    name = name or member.account.pw_name
    for rule, expected in [("include", True), ("exclude", False)]:
        site.automatic(f"{rule}: {{{key}: [other, {name}]}}")
        assert ("preload.so" in member.run("srun", "env").stdout) == expected
    assert is_profiled(member, "--profile", "true")[0]


@pytest.mark.slow(but=1)
@pytest.mark.parametrize(
    ("rule", "commands"),
    [
        ("include: {executables: [sum]}", ["sum", "sum"]),
        ("exclude: {executables: [sum]}", ["sleep"]),
        ("include: {tasks: 3}", ["sum"]),
        ("min_seconds: 2", ["sum", "sum", "sleep"]),
    ],
)
def test_rules_reach_each_mpirun_of_a_script(site, member, mpi_sum, rule, commands):
    site.automatic(rule)
    pause = 2.1 if "min_seconds" in rule else 0.2
    launches = [f"-n 3 {mpi_sum}", f"-n 4 {mpi_sum}", f"-n 4 sleep {pause}"]
    script = "\n".join(f"mpirun.openmpi {launch}" for launch in launches)
    folder, _ = batch(member, script, "-N2", "--ntasks-per-node=2")
    steps = member.report(folder / "profile.h5")["steps"]
    assert [os.path.basename(step["command"].split()[0]) for step in steps] == commands
    assert all(step["complete"] for step in steps)


def test_a_fraction_of_jobs_is_the_one_that_doctor_names(site, member):
    site.automatic("fraction: 50%")
    outcomes = set()
    while len(outcomes) < 2:
        job = member.run("srun", "-N2", "printenv", "SLURM_JOB_ID").stdout.split()[0]
        profiled = (member.folder / f"jobprof-{job}").exists()
        doctor = member.run("jobprof", "doctor", "--job-id", job, "true", check=False)
        assert ("would be profiled" in doctor.stdout) == profiled
        assert not profiled or member.step(f"jobprof-{job}")["complete"]
        outcomes.add(profiled)


def test_a_site_can_forbid_opting_out(site, member):
    site.automatic("allow_opt_out: false")
    told = "jobprof: this site does not let jobs opt out of profiling\n"
    assert is_profiled(member, "--profile=none", "true") == (True, told)


def test_locks_and_caps_are_told_and_hold(site, member):
    site.write("locked: {output: locked/%j}\ncaps: {profile: [regions]}")
    result = member.run("srun", "--profile=mpi", "--jobprof-dir=mine", "true")
    assert 'the site sets output to "locked/%j" (locked at' in result.stderr
    assert 'the site sets profile to "-mpi,regions,-gpu,-io"' in result.stderr
    (folder,) = member.folder.glob("*/*")
    assert (folder.parent.name, member.step(folder)["features"]) == ("locked", ["regions"])


def test_the_policy_is_the_one_in_force_when_a_step_starts(site, member):
    site.write("defaults: {output: before/%j}")
    (member.folder / "after.yaml").write_text(f"spool: {site.spool}\ndefaults: {{output: after}}")
    os.chmod(site.path, 0o666)
    try:
        batch(member, f"srun true; cp after.yaml {site.path}; srun true", "--profile")
    finally:
        os.chmod(site.path, 0o644)
    (before,) = member.folder.glob("before/*/profile.h5")
    assert (member.step(before)["id"], member.step("after/profile.h5")["id"]) == ("0", "1")


def test_the_kill_switch(site, member, public_prefix):
    site.automatic()
    command = public_prefix / "bin/jobprof"
    with member.start("srun", "sh", "-c", "echo up; until [ -e go ]; do sleep .05; done") as early:
        early.stdout.readline()
        site.kill_switch.touch()
        member.run("touch", "go")
        early.communicate(timeout=60)
    hidden = command.rename(command.with_name("hidden"))  # it must not need the helper
    try:
        plain, asked = member.run("srun", "env"), member.run("srun", "--profile", "env")
        _, output = batch(member, "srun env", "--profile")
    finally:
        hidden.rename(command)
    assert "preload.so" not in plain.stdout + asked.stdout + output
    assert plain.stderr == ""
    assert asked.stderr == "jobprof: not profiling: the site has turned jobprof off\n"
    (running_then,) = profiles(member)
    assert member.step(running_then)["complete"]
    site.kill_switch.unlink()
    assert is_profiled(member, "true") == (True, "")


def test_a_job_submitted_under_the_kill_switch_runs_after_it(site, member):
    site.kill_switch.touch()
    job = submit(member, "#SBATCH --jobprof=gone.yaml\nsrun echo ran", "--hold")
    site.kill_switch.unlink()
    member.run("scontrol", "release", job)
    assert (wait_for_job(member, job), profiles(member)) == ("ran\n", [])


def test_an_excluded_program_and_all_that_it_starts_lack_the_library(site, member):
    site.automatic("exclude: {executables: [nice]}")
    assert "preload.so" in batch(member, "env")[1]
    assert "preload.so" not in batch(member, "nice env")[1]


def test_jobprof_run_round_an_srun_with_a_locked_output(site, member):
    site.write("locked: {output: locked/%j}")
    assert member.run("jobprof", "run", "--profile", "quiet", "srun", "true").stderr == ""
    (folder,) = member.folder.glob("locked/*")
    assert member.step(folder)["complete"]


def test_the_spool_is_the_sites_or_else_the_usual_one(site, member):
    show = ("srun", "--profile", "printenv", "JOBPROF_SPOOL")
    assert member.run(*show).stdout.startswith(f"{site.spool}/jobprof-{member.account.pw_uid}/")
    site.path.write_text("spool: /absent")
    assert member.run(*show).stdout.startswith("/dev/shm/jobprof-")


@pytest.fixture
def central(site, public):
    """As docs/admin.md has it, with a group that the user is not in."""
    folder = public / "central"
    folder.mkdir()
    os.chown(folder, 0, pwd.getpwnam("daemon").pw_gid)
    folder.chmod(0o3773)
    site.automatic(rest=f"defaults: {{output: {folder}/%u/%j}}")
    yield folder
    shutil.rmtree(folder)


@needs_root
@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_a_central_folder_is_private_to_the_user_and_its_group(central, member, shell, umask):
    member.run("srun", "-N2", "--profile", "true", umask=umask)
    member.run("sbatch", "--wait", "--wrap=srun true", umask=umask)
    assert len(list(central.glob("nobody/*/profile.h5"))) == 2
    for path in central.rglob("*"):
        status = path.stat()
        assert status.st_mode & 0o7777 == (0o2750 if path.is_dir() else 0o640), path
        assert (status.st_uid, status.st_gid) == (member.account.pw_uid, central.stat().st_gid)

    def can_read(group):
        command = ("cat", *central.glob("nobody/*/profile.h5"))
        return not shell.run(
            *command, check=False, user=2, group=group, extra_groups=[], cwd="/"
        ).returncode

    assert can_read(central.stat().st_gid)
    assert not can_read(member.account.pw_gid)


@needs_root
@pytest.mark.parametrize("squatter", ["folder", "link"])
def test_a_users_folder_that_is_not_theirs_is_refused(site, central, member, squatter):
    theirs = central / ("nobody" if squatter == "folder" else "other")
    theirs.mkdir()
    theirs.chmod(0o777)
    os.chown(theirs, 2, -1)
    if squatter == "link":
        (central / "nobody").symlink_to(theirs)
    assert f"{central}/nobody is refused" in member.run("srun", "--profile", "true").stderr
    assert member.run("srun", "true").stderr == ""
    assert not list(theirs.iterdir())
    assert len(site.spools()) == 2

    (central / "nobody").rename(central / "moved")
    member.run("jobprof", "recover")
    assert [member.step(folder)["complete"] for folder in central.glob("nobody/*")] == [True] * 2


@needs_root
def test_roots_report_leaves_nothing_in_a_users_folder(site, member, shell):
    member.run("srun", "--jobprof-dir=out", "true")
    member.run("rm", "out/profile.h5", "out/report.html", "out/step-0/step.h5")
    assert shell.step(member.folder / "out")["complete"]
    assert files_in(member.folder / "out") == {"step-0/rank-0.h5"}
