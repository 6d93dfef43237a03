"""Steps too large to be held in memory: merged in shares, read from their files, or put off."""

import os
import pty
import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import h5py
import pytest
from harness import (
    PREFIX,
    TOOLS,
    Shell,
    by_name,
    files_in,
    generate,
    local_environment,
    submit,
    wait_for_job,
    wait_until,
)
from merges import remove_merges, tables
from sites import needs_root

RANKS = 70
SHAPE = {"per_node": 16, "io": 3, "own": 2}


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """Ranks whose trees differ, merged by one process. Tests change only copies of it."""
    shell = Shell(tmp_path_factory.mktemp("large"), local_environment())
    folder = generate(shell, "profile", RANKS, **SHAPE)
    shell.run("jobprof", "merge", "-j1", folder)
    return folder


@pytest.fixture
def ranks(merged, tmp_path):
    folder = shutil.copytree(merged, tmp_path / "profile")
    remove_merges(folder)
    return folder


@pytest.fixture(scope="session")
def slow_files(public_build):
    """A library under which each rank file takes 20 ms to open, as on a busy file system."""
    return public_build("slurm/slow_files.c", "-shared", "-fPIC", "-ldl")


def paths_of(tree):
    paths = []
    for row in tree:
        paths.append((*(paths[row["parent"]] if row["parent"] >= 0 else ()), row["name"]))
    return paths


def test_each_ranks_rows_are_those_of_its_file(merged):
    with h5py.File(merged / "profile.h5") as file:
        step = {name: table[()] for name, table in file["step-0"].items()}
    step_paths = paths_of(step["tree"])
    for rank in range(RANKS):
        with h5py.File(merged / f"step-0/rank-{rank}.h5") as file:
            own = {name: table[()] for name, table in file[f"rank-{rank}"].items()}
        for name in ("peers", "timeline", "threads", "communicators"):
            rows = step[name][step[name]["rank"] == rank]
            for column in own[name].dtype.names:
                assert rows[column].tolist() == own[name][column].tolist()
        rows = step["rank_trees"][step["rank_trees"]["rank"] == rank]
        assert [step_paths[node] for node in rows["node"]] == paths_of(own["tree"])
        for column in set(rows.dtype.names) - {"rank", "node", "checksum"}:
            assert rows[column].tolist() == own["tree"][column].tolist()


def test_the_checksum_is_as_the_manual_says(merged):
    with h5py.File(merged / "profile.h5") as file:
        rows = file["step-0/communicators"][()]
    for place, row in enumerate(rows):
        data = row.tobytes()[:-8]
        checksum = place + 1
        for (word,) in struct.iter_unpack("<Q", data + bytes(-len(data) % 8)):
            checksum = (checksum ^ word) * 0x9E3779B97F4A7C15 % 2**64
            checksum = (checksum << 32 | checksum >> 32) % 2**64
        assert row["checksum"] == checksum


@pytest.mark.parametrize("launch", ["-j2", "-j7", "mpirun.openmpi -n 3", "srun -N2 -n5"])
def test_any_number_of_processes_gives_the_same_file(request, merged, ranks, launch):
    shell = request.getfixturevalue("slurm" if "srun" in launch else "shell")
    merge = ("jobprof", "merge", ranks)
    result = shell.run(*((*merge, launch) if launch[0] == "-" else (*launch.split(), *merge)))
    assert f"merged by {launch[-1]} processes" in result.stderr
    assert tables(ranks) == tables(merged)
    assert {path.name for path in ranks.rglob(".*")} == {".launch"}


@pytest.fixture(scope="module")
def copy_counter(public_build):
    """A library under which each process says how many bytes it copied between files."""
    return public_build("slurm/count_copies.c", "-shared", "-fPIC")


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("keeps", ["true", "false"])
@pytest.mark.parametrize("launch", ["-j3", "mpirun.openmpi -n 3"])
def test_the_processes_share_the_copy_into_the_job_file(shell, copy_counter, launch, keeps):
    """Without keep_rank_files, the step's file has no lasting name."""
    folder = generate(
        shell, "many", 40, rows=3000, per_node=10, files="node", keep=keeps, sites="false"
    )
    alone = shutil.copytree(folder, shell.folder / "alone")
    shell.run("jobprof", "merge", "-j1", alone, env={"LD_PRELOAD": str(copy_counter), "FAIL": "1"})
    merge = ("env", f"LD_PRELOAD={copy_counter}", "jobprof", "merge", folder)
    told = shell.run(*((*merge, launch) if launch[0] == "-" else (*launch.split(), *merge))).stderr
    copied = Counter()
    for pid, size in re.findall(r"process (\d+) copied (\d+)", told):
        copied[pid] += int(size)
    assert sum(copied.values()) == 40 * 3000 * 96
    assert len(copied) == 3 and max(copied.values()) < 40 * 3000 * 96 / 2
    # A launcher's other processes may be on other nodes, which the leader's sync does not reach.
    assert len(set(re.findall(r"process (\d+) synced", told))) == (0 if launch[0] == "-" else 2)
    assert tables(folder) == tables(alone)
    assert (folder / "step-0/step.h5").exists() == (keeps == "true")
    assert {path.name for path in folder.rglob(".*")} == {".launch"}


def test_processes_under_mpi_write_through_parallel_hdf5(shell, ranks):
    helper = PREFIX / "lib/jobprof/jobprof-merge-mpi"
    if "H5Pset_fapl_mpio" not in shell.run("nm", "-D", helper).stdout:
        pytest.skip("jobprof was built without parallel HDF5")
    helper = shutil.copy(helper, shell.folder / "app")  # under its own name, it is never profiled
    shell.run("jobprof", "run", "-o", "own", "mpirun.openmpi", "-n", 2, helper, ranks, "quiet")
    write = by_name(shell.step("own")["mpi"])["MPI_File_write_at"]
    with h5py.File(ranks / "profile.h5") as file:
        assert write["bytes_sent"] >= file["step-0/rank_trees"].nbytes
    assert write["time_s"]["min"] > 0


@pytest.mark.parametrize("processes", [1, 3])
def test_node_files_merge_like_rank_files(shell, merged, processes):
    folder = generate(shell, "nodes", RANKS, files="node", **SHAPE)
    shell.run("jobprof", "merge", "-j", processes, folder)
    assert tables(folder, but=["merge"]) == tables(merged, but=["merge"])


def test_ranks_that_were_dealt_out_to_nodes_in_turn_come_in_order(shell):
    first = generate(shell, "first", RANKS, files="cyclic", **SHAPE)
    second = shutil.copytree(first, shell.folder / "second")
    shell.run("jobprof", "merge", "-j1", first)
    shell.run("mpirun.openmpi", "-n", 2, "jobprof", "merge", second)
    assert tables(first) == tables(second)
    with h5py.File(first / "profile.h5") as file:
        assert file["step-0/timeline"]["rank"].tolist() == list(range(RANKS))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "launch"), [("rank", "-j3"), ("bundled", "-j1"), ("node", "mpirun.openmpi -n 3")]
)
def test_countless_names_keep_the_costliest_and_all_totals(shell, files, launch):
    """The 250 costliest of each rank make 20,000. No process of three has too many by itself."""
    count, each = 80, 300
    shape = {"rows": 10, "sites": "false", "io": 1, "own": each, "per_node": 8}
    alone = generate(shell, "alone", count, **shape)
    shell.run("jobprof", "merge", "-j1", alone)
    folder = generate(shell, "profile", count, files=files, **shape)
    merge = ("jobprof", "merge", folder)
    shell.run(*((*merge, launch) if launch[0] == "-" else (*launch.split(), *merge)))
    assert tables(folder, but=["merge"]) == tables(alone, but=["merge"])

    with h5py.File(folder / "profile.h5") as file:
        step = {name: table[()] for name, table in file["step-0"].items()}
    sites, imports, uses = step["call_sites"], step["imports"], step["site_uses"]
    of_rank_s = each * (each + 1) / 2e3
    for rows in (sites, imports):
        assert len(rows) == 20001
        assert (rows["line"] > 60).sum() == count * (each - 60)
    assert sites["time_sum_s"].sum() == pytest.approx(count * of_rank_s)
    assert imports["time_ns"].sum() == pytest.approx(count * of_rank_s * 1e9)
    [others] = sites[sites["function"] == b"(other sites)"]
    assert others["ranks"] == count and others["time_min_s"] > 1
    lines = sites["line"][uses["site"]]
    assert uses["time_s"][lines > 0] == pytest.approx(lines[lines > 0] / 1e3)
    assert len(step["samples"]) == 20000
    assert step["files"]["read_ns"].sum() == step["io_total"]["read_ns"].sum()


def test_bad_files_are_named_and_their_ranks_count_for_nothing(shell, ranks):
    (ranks / "step-0/rank-0.h5").unlink()
    os.truncate(ranks / "step-0/rank-40.h5", 9000)
    shutil.copy(
        generate(shell, "other", 1, job=2) / "step-0/rank-0.h5", ranks / "step-0/rank-69.h5"
    )
    alone = shutil.copytree(ranks, shell.folder / "alone")
    shell.run("jobprof", "merge", "-j1", alone)
    result = shell.run("jobprof", "merge", "-j4", ranks)
    assert re.findall(r"rank-\d+", result.stderr) == ["rank-40", "rank-69"]
    assert tables(ranks) == tables(alone)
    step = shell.step(ranks)
    assert step["missing_ranks"] == [0, 40, 69]
    assert step["regions"][0]["time_s"]["min"] == pytest.approx(81)
    assert step["regions"][0]["time_s"]["mean"] == pytest.approx(81)


def test_a_rank_that_is_in_two_files_is_named(shell, merged):
    folder = generate(shell, "nodes", RANKS, files="node", **SHAPE)
    shutil.copy(merged / "step-0/rank-3.h5", folder / "step-0")
    result = shell.run("jobprof", "merge", folder, check=False)
    assert (result.returncode, "two of them hold rank 3, from" in result.stderr) == (1, True)


def test_a_digest_of_another_release_is_computed_again(shell, merged):
    path = shutil.copy(merged / "profile.h5", shell.folder)
    with h5py.File(path, "r+") as file:
        file["step-0"].attrs["digest_revision"] = 10**6
        del file["step-0/digest"]
        file["step-0/digest"] = [1, 2, 3]
    assert shell.run("jobprof", "report", path).stdout == (
        shell.run("jobprof", "report", merged / "profile.h5").stdout
    )


def damage(path, table):
    with h5py.File(path) as file:
        dataset = file[table]
        offset = dataset.id.get_offset() or dataset.id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(offset + 1000)
        file.write(b"\x55")


def test_damage_is_found_by_the_report_that_reads_it(shell, merged):
    folder = shutil.copytree(merged, shell.folder / "profile")
    damage(folder / "profile.h5", "step-0/threads")
    assert "Elapsed" in shell.run("jobprof", "report", folder).stdout
    result = shell.run("jobprof", "report", "--format", "json", folder, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "damaged: in the table threads of step 0" in result.stderr
    shell.run("jobprof", "merge", folder)
    assert tables(folder) == tables(merged)


def test_a_merge_mends_damage_from_the_steps_own_file_or_says_that_it_cannot(shell, merged):
    folder = shutil.copytree(merged, shell.folder / "profile", ignore=lambda *_: ["rank-3.h5"])
    damage(folder / "profile.h5", "step-0/rank_trees")
    shell.run("jobprof", "merge", folder)
    assert tables(folder) == tables(merged)

    damage(folder / "profile.h5", "step-0/rank_trees")
    shutil.rmtree(folder / "step-0")
    result = shell.run("jobprof", "merge", folder, check=False)
    assert result.returncode == 1
    assert "the table rank_trees of step 0 is damaged, and no other file" in result.stderr
    assert f"{RANKS} ranks" in shell.run("jobprof", "report", folder).stdout


def test_damage_in_an_old_step_does_not_keep_a_new_one_out(shell):
    folder = generate(shell, "profile", 400, rows=10, files="node")
    shell.run("jobprof", "merge", folder)
    sound = tables(folder)
    damage(folder / "profile.h5", "step-0/ranks")
    told = shell.run("jobprof", "run", "-o", folder, "true").stderr
    assert "profile.h5: damaged; rebuilding it" in told
    assert len(shell.report(folder / "profile.h5")["steps"]) == 2
    assert sound.items() <= tables(folder).items()


def test_a_large_step_outlives_its_folder_and_a_new_step(shell, merged):
    folder = shutil.copytree(merged, shell.folder / "profile")
    shutil.rmtree(folder / "step-0")
    generate(shell, folder, RANKS, step=1)
    assert [step["id"] for step in shell.report(folder)["steps"]] == ["0", "1"]
    assert tables(merged).items() <= tables(folder).items()


def test_a_folder_that_cannot_be_written_is_still_reported(ordinary, merged):
    folder = shutil.copytree(merged, ordinary.folder / "profile")
    remove_merges(folder)
    scratch = ordinary.folder / "scratch"
    ordinary.run("mkdir", scratch)
    before = files_in(folder)
    for path in (folder, folder / "step-0"):
        path.chmod(0o555)
    text = ordinary.run("jobprof", "report", folder, env={"TMPDIR": str(scratch)})
    for path in (folder, folder / "step-0"):
        path.chmod(0o755)
    assert f"{RANKS} ranks on 5 nodes" in text.stdout
    assert (text.stderr, files_in(folder), list(scratch.iterdir())) == ("", before, [])


@pytest.mark.slow
@pytest.mark.parametrize("launch", ["", "mpirun.openmpi -n 2"])
def test_a_write_that_fails_leaves_no_part(shell, ranks, launch):
    before = set(ranks.rglob("*"))
    # Open MPI's own files in shared memory must not meet the limit.
    script = 'ulimit -f 1000; OMPI_MCA_btl=self,tcp exec jobprof merge "$0"'
    result = shell.run(*launch.split(), "sh", "-c", script, ranks, check=False)
    assert result.returncode == 1
    assert "step.h5: File too large" in result.stderr
    assert set(ranks.rglob("*")) == before


@pytest.mark.slow
@needs_root
@pytest.mark.parametrize("launch", ["", "mpirun.openmpi -n 2"])
@pytest.mark.parametrize("room", [0.5, 1.5])
def test_a_disk_that_fills_up_is_a_failure(shell, merged, ranks, launch, room):
    """There is room for half of step.h5, or for that and half of profile.h5."""
    size = sum(path.stat().st_blocks * 512 for path in ranks.rglob("*"))
    size += int(room * (merged / "profile.h5").stat().st_size)
    disk = shell.folder / "disk"
    disk.mkdir()
    if shell.run(
        "mount", "-t", "tmpfs", "-o", f"size={size}", "none", disk, check=False
    ).returncode:
        pytest.skip("cannot mount here")
    try:
        folder = shutil.copytree(ranks, disk / "profile")
        result = shell.run(*launch.split(), "jobprof", "merge", folder, check=False)
        assert result.returncode == 1
        assert "cannot write" in result.stderr
        assert files_in(folder) - files_in(ranks) == ({"step-0/step.h5"} if room > 1 else set())
        assert {path.name for path in folder.rglob(".*")} == {".launch"}
    finally:
        shell.run("umount", disk)


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def test_a_process_that_is_killed_fails_the_merge(shell, ranks, slow_files):
    with shell.start(
        "jobprof", "merge", "-j2", ranks, env={"LD_PRELOAD": str(slow_files)}
    ) as merge:
        found = wait_until(lambda: children_of(merge.pid), "a second process")
        os.kill(int(found[0]), 9)
        _, err = merge.communicate()
    assert merge.returncode == 1
    assert "one of the merging processes was killed" in err
    assert not (ranks / "profile.h5").exists()


def test_progress_is_shown_on_a_terminal_and_then_erased(shell, ranks, slow_files):
    ours, theirs = pty.openpty()
    environment = shell.environment | {"LD_PRELOAD": str(slow_files)}
    subprocess.run(["jobprof", "merge", "-j1", ranks], env=environment, stderr=theirs, check=True)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert re.search(rf"jobprof: merging step-0: \d+% of {RANKS} files, \d+ s to go\r", shown)
    assert re.search(r"\r +\rjobprof: \S+ holds 1 step", shown)


def test_progress_goes_elsewhere_only_if_asked_for(shell, ranks):
    assert "merging" not in shell.run("jobprof", "merge", ranks).stderr
    assert shell.run("jobprof", "merge", "--progress", ranks).stderr.count("merging") == 10


@pytest.mark.parametrize("count", ["0", "-1", "many", "99999"])
def test_a_wrong_number_of_processes(shell, ranks, count):
    result = shell.run("jobprof", "merge", "--processes", count, ranks, check=False)
    assert (result.returncode, "takes a number from 1" in result.stderr) == (2, True)


@pytest.mark.slow
def test_a_step_too_large_for_the_deadline_is_left_to_the_first_report(shell, slow_files):
    folder = generate(shell, "big run", 1000, rows=10, step="big")
    slow = {"LD_PRELOAD": str(slow_files)}
    told = shell.run("jobprof", "run", "-o", folder, "true", env=slow).stderr
    assert "step-big is saved but not merged: its 1,000 files need about" in told
    assert f"sbatch {PREFIX}/share/jobprof/merge.sbatch '{folder}'\n" in told
    assert [step["id"] for step in shell.report(folder / "profile.h5")["steps"]] == ["0"]

    (command,) = re.findall(r"the first report merges it: +(.*)", told)
    assert "1,000 ranks on 16 nodes" in shell.run("sh", "-c", command).stdout
    assert len(shell.report(folder / "profile.h5")["steps"]) == 2


def test_the_dependent_job(slurm, merged, ranks):
    first = submit(slurm, "true")
    script = PREFIX / "share/jobprof/merge.sbatch"
    job = slurm.run("sbatch", "--parsable", f"--dependency=afterany:{first}", script, ranks).stdout
    output = wait_for_job(slurm, job.strip())
    assert "merged by 4 processes" in output
    assert f"{RANKS} ranks on 5 nodes" in output
    assert tables(ranks) == tables(merged)


def test_the_dependent_job_where_slurm_cannot_start_our_mpi(slurm, merged, ranks):
    script = PREFIX / "share/jobprof/merge.sbatch"
    job = slurm.run("sbatch", "--parsable", script, ranks, env={"SLURM_MPI_TYPE": "none"}).stdout
    output = wait_for_job(slurm, job.strip())
    assert "cannot start" in output
    assert f"{RANKS} ranks on 5 nodes" in output
    assert tables(ranks) == tables(merged)


@pytest.mark.full
def test_the_trials_of_many_large_steps_fit_into_the_deadline(shell, slow_files):
    for step in range(11):
        folder = generate(shell, "big", 700, rows=10, step=f"big{step}")
    told = shell.run("jobprof", "run", "-o", folder, "true", env={"LD_PRELOAD": str(slow_files)})
    assert told.stderr.count("is saved but not merged") == 11
    assert (told.stderr.count("merge.sbatch"), "gave up" in told.stderr) == (1, False)
    assert [step["id"] for step in shell.report(folder / "profile.h5")["steps"]] == ["0"]


@pytest.mark.full
def test_the_plugin_puts_a_large_step_off_and_a_dependent_job_merges_it(site, member, public):
    site.plug("deadline=2")
    tool = shutil.copy(TOOLS / "generate_ranks", public)
    script = f"{tool} jobprof-$SLURM_JOB_ID 10000 rows=10 step=big job=$SLURM_JOB_ID; srun true"
    first = submit(member, script, "--jobprof=default")
    merger = site.plugin.parents[2] / "share/jobprof/merge.sbatch"
    job = member.run("sbatch", "--parsable", f"--dependency=afterany:{first}", merger, first).stdout
    told = wait_for_job(member, first)
    assert "step-big is saved but not merged" in told
    assert "gave up" not in told
    assert "10,000 ranks on 157 nodes" in wait_for_job(member, job.strip())


def test_what_a_killed_merge_left_long_ago_is_removed(shell, ranks):
    for folder, name in ((ranks, "profile"), (ranks / "step-0", "step")):
        (folder / f".{name}.h5.new.tmp").touch()
        (folder / f".{name}.h5.old.tmp").touch()
        os.utime(folder / f".{name}.h5.old.tmp", (1, 1))
    shell.run("jobprof", "merge", ranks)
    assert [path.suffixes[-2] for path in ranks.rglob("*.tmp")] == [".new", ".new"]


@pytest.mark.full
def test_no_process_holds_ranks_times_regions(shell):
    folder = generate(shell, "many", 8000, files="node")
    # 80 MiB of data is far less than the 150 MiB of rank_trees.
    shell.run("sh", "-c", 'ulimit -d 81920; jobprof merge -j1 "$0"', folder)
    with h5py.File(folder / "profile.h5") as file:
        assert file["step-0/rank_trees"].shape == (8000 * 200,)
    shutil.rmtree(folder)
