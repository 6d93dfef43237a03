"""`jobprof merge`, alone and under a launcher."""

import shutil

import h5py
import pytest
from harness import by_name, by_path
from merges import remove_merges, tables


@pytest.fixture
def ranks(five_ranks_copy):
    """A profile's folder with nothing merged."""
    remove_merges(five_ranks_copy)
    return five_ranks_copy


def test_trees_that_differ_are_merged_by_path(shell, five_ranks):
    step = shell.step(five_ranks)
    regions = by_path(step["regions"])
    assert {path: region["calls"] for path, region in regions.items()} == {
        "main": 5,
        "main/even": 3,
        "main/even/exchange": 3,
        "main/odd": 2,
        "main/odd/exchange": 2,
        **{f"main/part {part}": 5 - part for part in range(5)},
    }
    only_rank_4 = regions["main/part 4"]["time_s"]
    assert (only_rank_4["min"], only_rank_4["max_rank"]) == (0, 4)
    assert only_rank_4["mean"] == pytest.approx(only_rank_4["sum"] / 5)
    assert by_name(step["mpi"])["MPI_Sendrecv"]["bytes_sent"] == 8 * 15
    assert step["metadata"] == {"set by": "rank 0"}


def test_rank_files_alone_rebuild_everything(shell, five_ranks):
    step = shell.folder / "moved/step-0"
    step.mkdir(parents=True)
    for path in five_ranks.glob("*/rank-*.h5"):
        shutil.copy(path, step)
    result = shell.run("jobprof", "merge", "moved/")
    assert "1 step and 5 ranks, with 0 missing" in result.stderr
    assert tables(step.parent) == tables(five_ranks)
    assert shell.report(step / "step.h5") == shell.report(five_ranks)


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("processes", [2, 3, 7])
@pytest.mark.parametrize("launcher", ["mpirun.openmpi", "srun"])
def test_a_parallel_merge_equals_the_serial_one(request, five_ranks, ranks, launcher, processes):
    shell = request.getfixturevalue("slurm" if launcher == "srun" else "shell")
    nodes = ["-N2"] if launcher == "srun" else []
    result = shell.run(launcher, *nodes, "-n", processes, "jobprof", "merge", ranks.name)
    assert result.stderr.count(f"merged by {processes} processes") == 1
    assert tables(ranks) == tables(five_ranks)


def test_a_parallel_merge_of_several_steps_with_gaps(shell, ranks):
    shell.run("jobprof", "run", "-o", ranks, "true")
    remove_merges(ranks)
    (ranks / "step-0/rank-0.h5").unlink()
    (ranks / "step-0/rank-4.h5").write_text("junk")
    serial = shutil.copytree(ranks, shell.folder / "serial")
    shell.run("jobprof", "merge", serial)
    result = shell.run("mpirun.openmpi", "-n", 3, "jobprof", "merge", ranks)
    assert result.stderr.count("rank-4.h5") == 1
    assert tables(ranks) == tables(serial)


@pytest.mark.slow
def test_a_parallel_merge_that_fails_ends_every_process(shell):
    result = shell.run("mpirun.openmpi", "-n", 2, "jobprof", "merge", "absent", check=False)
    assert result.returncode == 1
    assert result.stderr.count("jobprof: absent: No such file") == 1


@pytest.mark.parametrize(
    ("part", "advice"), [("step-0", "the folder above it"), ("profile.h5", "the job's folder")]
)
def test_a_part_of_a_profile_is_not_merged_alone(shell, five_ranks_copy, part, advice):
    result = shell.run("jobprof", "merge", five_ranks_copy / part, check=False)
    assert (result.returncode, f"name {advice}" in result.stderr) == (1, True)


@pytest.mark.parametrize("launcher", ["mpiexec.mpich", "srun --mpi=pmi2", "srun --mpi=none"])
def test_another_mpis_launcher_is_refused(slurm, ranks, launcher):
    result = slurm.run(*launcher.split(), "-n", 2, "jobprof", "merge", ranks, check=False)
    assert result.returncode != 0
    assert "built with Open MPI" in result.stderr
    assert not (ranks / "profile.h5").exists()


def spoil(shell, path, how):
    if how == "missing":
        path.unlink()
    elif how == "truncated":
        path.write_bytes(path.read_bytes()[:3000])
    elif how == "empty":
        path.write_bytes(b"")
    elif how == "not ours":
        h5py.File(path, "w").close()
    elif how == "another run's":
        shell.run("jobprof", "run", "-o", "other", "true")
        shutil.copy(shell.folder / "other/step-0/rank-0.h5", path)
    elif how == "another rank's":
        shutil.copy(path.with_name("rank-1.h5"), path)
    else:
        with h5py.File(path, "r+") as file:
            file.attrs["version"] = 99


@pytest.mark.parametrize(
    ("how", "complaint"),
    [
        ("missing", None),
        ("truncated", "damaged or cut short"),
        ("empty", "not an HDF5 file"),
        ("not ours", "not one of jobprof's"),
        ("another run's", "belongs to another run"),
        ("another rank's", "is a copy of rank-1.h5"),
        ("newer", "format version 99"),
    ],
)
def test_a_bad_rank_file_is_named_and_left_out(shell, ranks, how, complaint):
    spoil(shell, ranks / "step-0/rank-0.h5", how)
    result = shell.run("jobprof", "merge", ranks)
    step = shell.step(ranks / "profile.h5")
    assert "4 ranks, with 1 missing" in result.stderr
    assert (step["complete"], step["missing_ranks"]) == (False, [0])
    assert by_name(step["mpi"])["MPI_Sendrecv"]["calls"] == 4
    if complaint:
        for lines in (result.stderr.splitlines(), step["warnings"]):
            assert any("rank-0.h5: " in line and complaint in line for line in lines)


def test_a_foreign_file_is_outvoted_where_the_folders_owner_is_not_recorded(shell, ranks):
    (ranks / "step-0/.launch").unlink()
    spoil(shell, ranks / "step-0/rank-0.h5", "another run's")
    assert shell.step(ranks)["missing_ranks"] == [0]


def test_an_extra_copy_is_not_counted(shell, ranks):
    shutil.copy(ranks / "step-0/rank-2.h5", ranks / "step-0/rank-2 (copy).h5")
    assert "is a copy of rank-2.h5" in shell.run("jobprof", "merge", ranks).stderr
    assert by_name(shell.step(ranks)["mpi"])["MPI_Sendrecv"]["calls"] == 5


@pytest.mark.parametrize("also_lost", [[], ["profile.h5"], ["step-0/step.h5"]])
def test_a_more_complete_step_is_never_replaced(shell, five_ranks, five_ranks_copy, also_lost):
    for name in ("step-0/rank-3.h5", *also_lost):
        (five_ranks_copy / name).unlink()
    assert "only 4 of the 5 ranks" in shell.run("jobprof", "merge", five_ranks_copy).stderr
    assert tables(five_ranks_copy) == tables(five_ranks)


def test_steps_whose_folders_are_gone_stay(shell, five_ranks, five_ranks_copy):
    shutil.rmtree(five_ranks_copy / "step-0")
    shell.run("jobprof", "merge", five_ranks_copy)
    assert tables(five_ranks_copy) == tables(five_ranks)


@pytest.mark.parametrize("how", ["missing", "truncated"])
def test_a_late_or_mended_rank_is_picked_up_by_a_report(shell, five_ranks, ranks, how):
    spoil(shell, ranks / "step-0/rank-2.h5", how)
    assert shell.step(ranks)["missing_ranks"] == [2]
    shutil.copy(five_ranks / "step-0/rank-2.h5", ranks / "step-0")
    assert shell.report(ranks) == shell.report(five_ranks)


def test_a_newer_profile_is_not_overwritten(shell, five_ranks_copy):
    path = five_ranks_copy / "profile.h5"
    spoil(shell, path, "newer")
    before = path.read_bytes()
    assert shell.run("jobprof", "merge", five_ranks_copy, check=False).returncode == 1
    assert path.read_bytes() == before


def test_a_failed_write_is_a_failure_and_leaves_no_part(shell, ranks):
    before = set(ranks.rglob("*"))
    result = shell.run("sh", "-c", 'ulimit -f 4; jobprof merge "$0"', ranks, check=False)
    assert result.returncode == 1
    assert "profile.h5: File too large" in result.stderr
    assert set(ranks.rglob("*")) == before


def test_a_step_that_cannot_be_merged_is_a_failure(shell, five_ranks_copy):
    spoil(shell, five_ranks_copy / "step-0/step.h5", "newer")
    result = shell.run("jobprof", "merge", five_ranks_copy, check=False)
    assert result.returncode == 1
    assert "step.h5: has format version 99" in result.stderr


def test_a_step_with_no_readable_rank_is_named_in_the_report(shell, ranks):
    shell.run("jobprof", "run", "-o", ranks, "true")
    remove_merges(ranks)
    (ranks / "step-1/rank-0.h5").unlink()
    assert "step-1" in shell.run("jobprof", "report", ranks).stderr
