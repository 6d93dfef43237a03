"""Diff and export take a job's id for the same steps as a report does."""

import json
import shutil

import pytest
from harness import WITH_JOBPROF, Shell, local_environment
from job_index import use_home, wait_for_entries


@pytest.fixture(scope="module")
def jobs(programs, tmp_path_factory):
    """Job 7 has steps in "a" and "b". Job 8, which is the task 6_2, shares "a" with it."""
    shell = Shell(tmp_path_factory.mktemp("jobs"), local_environment())
    index = use_home(shell)
    program = programs.build("slurm/names.c", *WITH_JOBPROF)
    task = {"SLURM_ARRAY_JOB_ID": "6", "SLURM_ARRAY_TASK_ID": "2"}
    for job, folder, region in (("7", "a", "one"), ("8", "a", "other"), ("7", "b", "two")):
        env = {"SLURM_JOB_ID": job} | (task if job == "8" else {})
        shell.run("jobprof", "run", "--profile=trace", "-o", folder, program, region, env=env)
    wait_for_entries(index, 3)
    return shell


def exported(shell, form, *words):
    output = shell.run("jobprof", "export", "--format", form, "-o", "-", *words).stdout
    json.loads(output)
    return [name for name in ("one", "other", "two") if f'"{name}"' in output]


@pytest.mark.parametrize("form", ["hatchet", "chrome"])
def test_an_export_has_all_of_a_jobs_steps_and_no_others(jobs, form):
    assert exported(jobs, form, 7) == ["one", "two"]
    assert exported(jobs, form, 8) == exported(jobs, form, "6_2") == ["other"]
    assert exported(jobs, form, "a") == ["one", "other"]
    for step in jobs.report(7)["steps"]:
        own = step["regions"][0]["path"]
        assert exported(jobs, form, f"7.{step['id']}") == own
        assert exported(jobs, form, "--step", step["id"], 7) == own


def test_a_step_without_its_folder(jobs, shell):
    (shell.folder / "jobprof-7").mkdir()
    shutil.copy(jobs.folder / "a/profile.h5", shell.folder / "jobprof-7")
    assert exported(shell, "hatchet", "7.run") == ["one"]


def test_a_diff_of_jobs_that_share_a_folder(jobs):
    words = ("jobprof", "diff", "--format=json", "--fail-above=100%", "--noise=1h", "6_2", "7")
    found = json.loads(jobs.run(*words, check=False).stdout)
    (pair,), (lone,) = found["steps"], found["b"]["unpaired"]
    assert [run["command"].split()[-1] for run in (pair["a"], pair["b"], lone)] == [
        "other",
        "one",
        "two",
    ]
    assert (found["a"]["unpaired"], found["check"]["verdict"]) == ([], "undecided")
