"""Jobs of more steps than a process should hold in memory, or keep open."""

import shutil
import signal

import h5py
import pytest
from harness import Shell, generate, local_environment
from merges import remove_merges, tables

STEPS = 56
LAST = f"step-{STEPS - 1}"


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """The first 32 steps are tiny, and the others by turns small and large."""
    shell = Shell(tmp_path_factory.mktemp("steps"), local_environment())
    for step in range(STEPS):
        ranks, rows = (1, 10) if step < 32 else (3, 2000 if step % 2 else 200)
        folder = generate(shell, "profile", ranks, rows=rows, step=step, files="node")
    shell.run("jobprof", "merge", folder)
    return folder


@pytest.fixture
def steps(merged, tmp_path):
    folder = shutil.copytree(merged, tmp_path / "profile")
    (folder / "profile.h5").unlink()
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("is_merged", [pytest.param(True, marks=pytest.mark.full), False])
def test_steps_do_not_keep_their_files_open(shell, merged, steps, is_merged):
    if not is_merged:
        remove_merges(steps)
    report = ("jobprof", "report", "--table=rank_regions", "--ranks=2")
    result = shell.run("prlimit", "--nofile=12", *report, steps)
    assert "open files" not in result.stderr
    assert result.stdout == shell.run(*report, merged).stdout
    assert tables(steps) == tables(merged)


@pytest.mark.full
@pytest.mark.parametrize("change", ["removed", "replaced"])
def test_a_steps_file_that_changes_meanwhile_is_looked_for_again(
    shell, merged, steps, stop, change
):
    with stop("/.profile.h5.", "jobprof", "report", "--table=peers", steps) as report:
        if change == "removed":  # as by another job, which has gathered it
            shutil.copy(merged / "profile.h5", steps)
            shutil.rmtree(steps / LAST)
        else:
            shutil.copy(merged / LAST / "step.h5", steps / "new")
            (steps / "new").rename(steps / LAST / "step.h5")
        report.send_signal(signal.SIGCONT)
        out, err = report.communicate()
    assert (report.returncode, err) == (0, "")
    assert out == shell.run("jobprof", "report", "--table=peers", merged).stdout
    assert tables(steps) == tables(merged)


@pytest.mark.full
def test_a_job_whose_steps_cannot_be_gathered_in_time_leaves_no_part(shell, public_build):
    slow_files = public_build("slurm/slow_files.c", "-shared", "-fPIC", "-ldl")
    for step in range(100):
        folder = generate(shell, "profile", 10, rows=10, step=f"s{step}")
    told = shell.run("jobprof", "run", "-o", folder, "true", env={"LD_PRELOAD": str(slow_files)})
    assert "gathering them takes more than the 20 s" in told.stderr
    assert "gave up" not in told.stderr
    assert {path.name for path in folder.rglob(".*")} == {".launch"}
    shell.run("jobprof", "report", folder)
    with h5py.File(folder / "profile.h5") as file:
        assert len(file) == 101
