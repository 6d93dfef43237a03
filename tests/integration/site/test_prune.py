"""`jobprof prune`."""

import os
import re
import shutil
import time

import h5py
import pytest
from harness import files_in

DAY = 86400


def age(folder, days):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - days * DAY,) * 2, follow_symlinks=False)


@pytest.fixture
def central(shell, five_ranks):
    """Profiles that are as many days old as their names say."""
    for name in ("ada/40", "ada/1", "bob/runs/31", "bob/20"):
        age(shutil.copytree(five_ranks, shell.folder / "all" / name), int(name.split("/")[-1]))
    return shell.folder / "all"


def left(central):
    return sorted(int(path.parent.name) for path in central.rglob("profile.h5"))


def test_by_age(shell, central):
    output = shell.run("jobprof", "prune", "--older-than", "30d", "all").stdout
    assert output.startswith("removed all/ada/40\nremoved all/bob/runs/31\nremoved 2 of 4 profiles")
    assert left(central) == [1, 20]
    assert not (central / "ada/40").exists()
    assert shell.step("all/bob/20")["complete"]


def test_by_size_oldest_first(shell, central, five_ranks):
    each = sum(path.stat().st_size for path in five_ranks.rglob("*") if path.is_file())
    shell.run("jobprof", "prune", "--max-size", f"{3 * each}B", "all")
    assert left(central) == [1, 20, 31]
    shell.run("jobprof", "prune", "--max-size", f"{2 * each - 1}B", "--older-than", "25d", "all")
    assert left(central) == [1]


def test_a_sparse_file_counts_for_what_it_takes(shell, central):
    os.truncate(central / "ada/1/step-0/rank-0.h5", 1 << 40)
    shell.run("jobprof", "prune", "--max-size", "1GiB", "all")
    assert left(central) == [1, 20, 31, 40]


def test_a_dry_run(shell, central):
    before = files_in(central)
    output = shell.run("jobprof", "prune", "-n", "--max-size", "0B", "all").stdout
    assert (output.count("would remove"), files_in(central)) == (5, before)


def test_a_profile_is_as_old_as_its_newest_file(shell, central):
    (central / "ada/40/step-0/rank-1.h5").touch()
    (central / "bob/runs/31/profile.h5").unlink()
    shell.run("jobprof", "prune", "--older-than", "30d", "all")
    assert left(central) == [1, 20, 40]
    assert not (central / "bob/runs/31").exists()


def test_only_jobprofs_files_go_and_no_link_is_followed(shell, central, five_ranks):
    outside = shutil.copytree(five_ranks, shell.folder / "outside")
    (central / "ada/link").symlink_to(outside)
    (central / "ada/40/step-1").symlink_to(outside / "step-0")
    (central / "ada/40/step-0/rank-9.h5").symlink_to(outside / "profile.h5")
    (central / "ada/40/notes.txt").write_text("mine")
    (central / "ada/other/step-0").mkdir(parents=True)
    (central / "ada/other/step-0/rank-0.h5").write_text("another tool's")
    h5py.File(central / "ada/other/profile.h5", "w").close()
    shell.run("jobprof", "prune", "--max-size", "0B", "all")
    assert files_in(outside) == files_in(five_ranks)
    assert files_in(central) == {
        *("ada/40/notes.txt", "ada/40/step-0/rank-9.h5"),
        *("ada/other/profile.h5", "ada/other/step-0/rank-0.h5"),
    }


def spoil(path, how):
    if how == "lost":
        path.unlink()
    elif how == "cut":
        os.truncate(path, 40)
    elif how in ("hdf5", "user block"):
        h5py.File(path, "w", userblock_size=0 if how == "hdf5" else 2048).close()
    elif how == "netcdf":
        path.write_bytes(b"CDF\x01" + bytes(28))
    else:
        path.write_bytes({"empty": b"", "zeros": bytes(5000), "noise": b"noise" * 999}[how])


@pytest.mark.parametrize(
    ("name", "how"),
    [
        *(("profile.h5", how) for how in ("empty", "zeros", "noise", "cut")),
        ("report.html", "zeros"),
        ("step-0/rank-1.h5", "noise"),
        ("step-0/.launch", "lost"),
        ("step-0/checkpoint-n1.h5", "noise"),
    ],
)
def test_a_damaged_profile_goes_whole(shell, central, name, how):
    spoil(central / "ada/40" / name, how)
    age(central / "ada/40", 40)
    output = shell.run("jobprof", "prune", "--older-than", "35d", "all").stdout
    assert output.startswith("removed all/ada/40\nremoved 1 of 4 profiles")
    assert not (central / "ada/40").exists()


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
@pytest.mark.parametrize(
    ("name", "how", "is_alone"),
    [
        *(("profile.h5", how, False) for how in ("hdf5", "user block", "netcdf")),
        *(("profile.h5", how, True) for how in ("zeros", "cut")),
    ],
)
def test_a_file_that_may_be_another_tools_stays_and_is_named(
    shell, central, name, how, is_alone, options
):
    folder = central / "ada/40"
    if is_alone:
        shutil.rmtree(folder / "step-0")
        (folder / "report.html").unlink()
    spoil(folder / name, how)
    age(folder, 40)
    result = shell.run("jobprof", "prune", *options, "--older-than", "35d", "all", check=False)
    assert result.returncode == 1
    assert result.stderr.startswith(f"jobprof: all/ada/40/{name} stays: it is damaged")
    assert "ada/40" not in result.stdout and " 0 of 4 profiles" in result.stdout
    assert options or os.listdir(folder) == [name]


def test_a_users_own_step_folders_stay(shell, central):
    own, empty = central / "ada/40/step-100", central / "ada/40/step-200"
    own.mkdir()
    empty.mkdir()
    (own / ".state.tmp").write_text("run with jobprof")
    spoil(own / "node-1.h5", "netcdf")
    spoil(own / "rank-0.h5", "user block")
    before = files_in(own)
    shell.run("jobprof", "prune", "--max-size", "0B", "all")
    assert sorted(os.listdir(own.parent)) == ["step-100", "step-200"]
    assert files_in(own) == before


def test_what_stays_is_in_the_total(shell, central):
    (central / "ada/other").mkdir()
    (central / "ada/other/profile.h5").write_bytes(b"noise" * (4 << 20))
    output = shell.run("jobprof", "prune", "--max-size", "0B", "all", check=False).stdout
    assert re.search(r"removed 4 of 5 profiles, .* of 2\d(\.\d+)? MiB$", output)


def test_what_cannot_be_removed_is_named(ordinary, five_ranks):
    shutil.copytree(five_ranks, ordinary.folder / "all/7").chmod(0o555)
    result = ordinary.run("jobprof", "prune", "--max-size", "0B", "all", check=False)
    (ordinary.folder / "all/7").chmod(0o755)
    assert (result.returncode, result.stderr) == (
        1,
        "jobprof: cannot remove all/7: Permission denied\n",
    )


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ("all", 2, "give --older-than, --max-size or both"),
        ("--older-than 30 all", 2, "needs a unit"),
        ("--older-than 6M all", 2, "could be months or minutes"),
        ("--max-size lots all", 2, "is not a size"),
        ("--older-than 1d absent", 1, "absent: No such file"),
    ],
)
def test_a_wrong_call_removes_nothing(shell, central, arguments, status, complaint):
    result = shell.run("jobprof", "prune", *arguments.split(), check=False)
    assert (result.returncode, left(central)) == (status, [1, 20, 31, 40])
    assert complaint in result.stderr
