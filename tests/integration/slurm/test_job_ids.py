"""A job's id in place of a path: the index, and where else a profile is looked for."""

import os
import re
import shutil

import pytest
from harness import generate, submit, wait_for_job, wait_until
from job_index import INDEX, use_home, wait_for_entries
from sites import stalled


@pytest.fixture
def index(shell):
    (shell.folder / "slurm.conf").write_text("# ours\nClusterName = Here # and no other\n")
    shell.environment["SLURM_CONF"] = str(shell.folder / "slurm.conf")
    return use_home(shell)


def run_as_job(shell, job, folder, word, cluster="here"):
    job = {"SLURM_JOB_ID": str(job), "SLURM_CLUSTER_NAME": cluster}
    shell.run("jobprof", "run", "-o", folder, "echo", word, env=job)


def words_of(shell, name):
    """The last word of each step's command."""
    return [step["command"].split()[-1] for step in shell.report(name)["steps"]]


def notes_on(shell, name):
    return shell.run("jobprof", "report", name).stderr


def refusal(shell, name):
    result = shell.run("jobprof", "report", name, check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    return result.stderr


def test_a_run_is_found_by_the_id_in_its_summary(shell, index):
    summary = shell.run("jobprof", "run", "-o", "a b/out", "true").stderr
    wait_for_entries(index, 1)
    job = re.search(r"job (run-[\d-]+),", summary)[1]
    assert shell.report(job) == shell.report("a b/out")
    assert (notes_on(shell, job), index.stat().st_mode & 0o777) == ("", 0o700)
    assert shell.report(f"{job}.0")["steps"] == shell.report(job)["steps"]
    assert 'no step "1"; it has 0' in refusal(shell, f"{job}.1")


@pytest.mark.parametrize("launch", ["", "mpirun.openmpi -n 2"])
def test_a_merge_takes_each_folder_of_a_job_and_speaks_once(shell, index, launch):
    for folder in "abc":
        run_as_job(shell, 7, folder, folder)
        (shell.folder / folder / "profile.h5").unlink()
    wait_for_entries(index, 3)
    shutil.rmtree(shell.folder / "c")
    told = shell.run(*launch.split(), "jobprof", "merge", 7).stderr
    assert told.count("moved or removed") == 1
    assert all((shell.folder / folder / "profile.h5").exists() for folder in "ab")
    result = shell.run("jobprof", "merge", "7.0", check=False)
    assert (result.returncode, 'leave ".0" out' in result.stderr) == (1, True)


def test_several_folders_of_a_job_and_several_jobs_in_a_folder(shell, index):
    for job, folder, word in ((7, "a", "one"), (8, "a", "other"), (7, "b", "two")):
        run_as_job(shell, job, folder, word)
    wait_for_entries(index, 3)
    assert (words_of(shell, 7), words_of(shell, 8)) == (["one", "two"], ["other"])
    shutil.rmtree(shell.folder / "a")
    assert words_of(shell, 7) == ["two"]
    assert f"also had steps in {shell.folder}/a, which has been moved" in notes_on(shell, 7)
    assert f"was in {shell.folder}/a, which has been moved or removed" in refusal(shell, 8)
    generate(shell, "a", 1, job=9)
    assert "none of job 8" in refusal(shell, 8)
    (shell.folder / "b").rename(shell.folder / "jobprof-7")
    shutil.rmtree(shell.folder / "a")
    assert words_of(shell, 7) == ["two"]


def test_an_id_that_came_round_again(shell, index):
    run_as_job(shell, 7, "old", "old")
    (entry,) = wait_for_entries(index, 1)
    os.utime(entry, (1e9, 1e9), follow_symlinks=False)
    run_as_job(shell, 7, "new", "new")
    wait_for_entries(index, 2)
    assert words_of(shell, 7) == ["new"]
    assert f"an older profile with the id 7 is in {shell.folder}/old" in notes_on(shell, 7)


def test_clusters_that_share_a_home(shell, index):
    run_as_job(shell, 7, "a", "ours")
    run_as_job(shell, 7, "b", "theirs", cluster="there")
    run_as_job(shell, 8, "c", "theirs", cluster="there")
    wait_for_entries(index, 3)
    assert words_of(shell, 7) == ["ours"]
    assert f"job 7 of the cluster there is in {shell.folder}/b" in notes_on(shell, 7)
    assert "job 8 of the cluster there, not of here" in notes_on(shell, 8)
    shell.environment["SLURM_CLUSTER_NAME"] = "there"
    assert words_of(shell, 7) == ["theirs"]


def test_a_path_that_looks_like_an_id(shell, index):
    run_as_job(shell, 7, "out", "job")
    wait_for_entries(index, 1)
    (shell.folder / "7").mkdir()
    assert words_of(shell, 7) == ["job"]
    assert "holds no profile" in refusal(shell, "./7")
    generate(shell, "7", 1, command="path")
    assert words_of(shell, 7) == ["path"]


def test_the_usual_folders_need_no_index(shell, index):
    central = shell.folder / "central [x]"
    (shell.folder / "site.yaml").write_text(
        f"defaults: {{output: '{central}/%u/%x-%j'}}\n"
        f"automatic: {{settings: {{output: '{shell.folder}/%A/%a'}}}}\n"
    )
    plugin = f"optional /lib/spank_jobprof.so site={shell.folder}/site.yaml\n"
    (shell.folder / "plugstack.conf").write_text(plugin)
    generate(shell, "jobprof-5", 1, job=5, command="here")
    generate(shell, central / "ada/model-6", 1, job=6, command="central")
    generate(shell, "20/3", 1, job=24, command="task")
    assert [words_of(shell, job) for job in (5, "5.0", 6, "20_3")] == [
        ["here"],
        ["here"],
        ["central"],
        ["task"],
    ]
    for cause in ("not profiled", "min_seconds", "no step of it has ended", "made room for newer"):
        assert cause in refusal(shell, 16)
    assert not index.exists()


@pytest.mark.parametrize("trouble", ["absent", "read-only", "file", "unset", "off"])
def test_a_home_that_cannot_hold_an_index_is_no_news(ordinary, trouble):
    home = use_home(ordinary).parents[3]
    home.rmdir()
    if trouble == "file":
        home.touch()
    elif trouble != "absent":
        ordinary.run("mkdir", "-m", "500" if trouble == "read-only" else "700", home)
    how = {"unset": ("-u", "HOME"), "off": (f"HOME={home}", f"{INDEX}=")}.get(trouble)
    start = ("env", *(how or (f"HOME={home}",)))
    said = ordinary.run(*start, "jobprof", "run", "-o", "out", "true").stderr
    assert said.startswith("jobprof: job run-") and said.count("jobprof: ") == 1
    assert not list(ordinary.folder.rglob(".local")) and home.exists() == (trouble != "absent")


def test_a_stalled_home_holds_up_nothing(shell):
    with stalled(shell.folder / "nfs") as home:
        shell.environment.pop(INDEX)
        said = shell.run("jobprof", "run", "-o", "out", "true", env={"HOME": str(home)}).stderr
    assert said.count("jobprof: ") == 1 and (shell.folder / "out/profile.h5").exists()


def test_a_batch_job_while_it_runs_and_afterwards(slurm):
    index = use_home(slurm)
    steps = "for n in 0 1 2; do srun -n1 echo $n; done; touch ran"
    job = submit(
        slurm, f"{steps}; until [ -e go ]; do sleep 0.1; done", "--jobprof-dir=out", "--profile"
    )
    wait_until((slurm.folder / "ran").exists, "the steps")
    wait_for_entries(index, 1, has_ended=0)
    assert "still running" in notes_on(slurm, job)
    assert words_of(slurm, f"{job}.1") == ["1"]
    (slurm.folder / "go").touch()
    wait_for_job(slurm, job)
    wait_for_entries(index, 1)
    wait_until(lambda: len(os.listdir(index)) == 1, "the first entry to go")
    assert (words_of(slurm, job), notes_on(slurm, job)) == (["0", "1", "2"], "")


def test_the_tasks_of_an_array(slurm):
    index = use_home(slurm)
    options = ("--array=3-4", "--profile", "--jobprof-dir=out")
    job = submit(slurm, "srun -n1 echo $SLURM_ARRAY_TASK_ID", *options)
    wait_for_job(slurm, job)
    wait_for_entries(index, 2)
    assert [words_of(slurm, f"{job}_{task}") for task in ("3", "4", "3.0", "4.0")] == [
        [word] for word in "3434"
    ]
    assert f"an array, and this is its task {job}_4" in notes_on(slurm, job)
    assert re.search(rf"of its array, there are {job}_\d, {job}_\d$", refusal(slurm, f"{job}_5"))


def test_an_automatic_heterogeneous_job_that_exports_nothing(member, site):
    site.automatic("settings: {output: out}")
    first, second = member.run("sinfo", "-hNo", "%N").stdout.split()
    components = ("--export=NONE", "-n1", "-w", first, ":", "-n1", "-w", second)
    job = submit(member, "true", *components)
    assert wait_for_job(member, job) == ""
    index = site.cluster.folder / f"index/jobs-{member.account.pw_uid}"
    wait_until(lambda: list(index.glob(f"id={job};*")), "the entry")
    for name in (job, f"{job}+1", int(job) + 1, f"{job}.batch"):
        assert member.step(name)["job_id"] == job
