"""Requests that Slurm's releases hand on in different ways. Each must mean the same in all."""

import re

import pytest
from harness import Cluster, OrdinaryShell, batch, profiles, wait_for_job, wait_until


def step_kinds(member, folder):
    return [step["id"].split("-")[0] for step in member.report(folder / "profile.h5")["steps"]]


def test_slurms_own_option_in_a_script_profiles_the_script(site, member):
    folder, output = batch(member, "#SBATCH --profile=task\ntrue")
    assert step_kinds(member, folder) == ["batch"]
    assert "Elapsed" in output


@pytest.mark.parametrize("has_site", [False, True])
def test_it_profiles_the_scripts_mpirun_and_srun(site, member, has_site):
    if not has_site:
        (site.cluster.folder / "plugstack.conf").write_text(f"optional {site.plugin}\n")
    script = "#SBATCH --profile=all\nmkdir sub; cd sub; mpirun.openmpi -n 2 true; srun true"
    folder, _ = batch(member, script, "-N2")
    first, _ = member.report(folder / "profile.h5")["steps"]
    assert (first["id"][:6], first["ranks"], first["complete"]) == ("mpirun", 2, True)


def test_none_opts_out(site, member):
    site.automatic()
    _, output = batch(member, "#SBATCH --profile=none\nenv; srun env")
    assert "SLURM_JOB_ID" in output and "preload.so" not in output
    assert not profiles(member)


def test_a_site_that_forbids_that_says_so(site, member):
    site.automatic("allow_opt_out: false")
    (member.folder / "job.sh").write_text("#!/bin/sh\n#SBATCH --profile=none\ntrue")
    result = member.run("sbatch", "--parsable", "job.sh")
    told = result.stderr + wait_for_job(member, result.stdout.strip())
    assert told == "jobprof: this site does not let jobs opt out of profiling\n"
    assert profiles(member)


@pytest.mark.parametrize(
    ("line", "option", "folder"),
    [
        ("--profile=none", "--profile=regions", "jobprof-*"),
        ("--profile=task", "--jobprof=none", None),
        ("--profile=task", "--jobprof-dir=mine", "mine"),
        ("--profile=none", "--jobprof-dir=mine", None),
        ("--profile=energy", "--quiet", None),
    ],
)
def test_with_the_command_line(site, member, line, option, folder):
    (member.folder / "job.sh").write_text(f"#!/bin/sh\n#SBATCH {line}\ntrue")
    member.run("sbatch", option, "job.sh")
    wait_until(lambda: not member.run("squeue", "-h").stdout, "the job")
    found = list(member.folder.glob("*/profile.h5"))
    assert [path.parent.match(folder or "none") for path in found] == [True] * bool(folder)


@pytest.mark.parametrize(
    ("line", "in_parents", "in_its_own"),
    [
        ("", True, False),
        ("#SBATCH --profile=none", False, False),
        ("#SBATCH --profile=all", False, True),
    ],
)
def test_a_job_that_a_profiled_one_submits(site, member, line, in_parents, in_its_own):
    (member.folder / "child.sh").write_text(f"#!/bin/sh\n{line}\ntrue")
    script = "#SBATCH --profile=task\nsbatch --parsable child.sh >child"
    batch(member, script, "--jobprof-dir=parent")
    child = (member.folder / "child").read_text().strip()
    wait_for_job(member, child)
    jobs = {step["job_id"] for step in member.report("parent")["steps"]}
    assert (child in jobs, (member.folder / f"jobprof-{child}").exists()) == (
        in_parents,
        in_its_own,
    )


@pytest.mark.parametrize("spec", ["--profile=-gpu", "--profile=none"])
def test_an_environment_from_a_file(site, member, spec):
    site.automatic()
    kept = {name: member.environment[name] for name in ("PATH", "SLURM_CONF")}
    (member.folder / "variables").write_text("".join(f"{k}={v}\0" for k, v in kept.items()))
    script = "#SBATCH --export-file=variables\nsrun true; env"
    folder, output = batch(member, script, spec)
    assert "SLURM_SPANK_SLURM_JOBPROF" not in output
    if spec == "--profile=none":
        assert not profiles(member)
    else:
        assert (folder / "report.html").exists()
        assert member.step(folder.name.split("-")[1])["features"] == ["mpi", "regions", "io"]


def test_an_asynchronous_step_is_merged(site, member, public_prefix):
    if not re.search(r"--async\b", member.run("srun", "--help").stdout):
        pytest.skip("srun has --async from Slurm 26.05")
    needs = ("--set", "PrologFlags=Contain", "--set", "SlurmctldParameters=enable_stepmgr")
    with Cluster("--prefix", public_prefix, *needs) as cluster:
        user = OrdinaryShell(member.folder, cluster.environment)
        script = "srun --async --mpi=none --profile --jobprof-dir=out true && swait"
        folder, output = batch(user, script, "-N2")
        step = user.step("out/profile.h5")
        assert (step["nodes"], step["complete"]) == (2, True)
        assert "Elapsed" in output
        assert user.step(folder.name.split("-")[1]) == step
