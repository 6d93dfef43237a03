"""`jobprof site`: the arithmetic of core-hours, and what it meets in users' folders."""

import csv
import io
import json
import math
import os
import random
import shutil
import time

import h5py
import pytest
from harness import Shell, batch, generate, local_environment
from hostile import HOSTILE_NAMES, assert_fit_for_a_terminal, corrupt
from made_profiles import edit, lone_copy, merged, write_table

HOUR, DAY = 3600, 86400
START = 1_800_000_000  # 2027-01-15 08:00 UTC, as in generated steps
LOSSES = ("imbalance", "communication", "startup", "idle")
PARTS = ("computing", "lost", "unmeasured")

# Ten hours on four cores: one of start-up, eight in the window, and one that was not measured.
TEN_HOURS = {
    "cores": 4,
    "elapsed_s": 10 * HOUR,
    "init_s": HOUR,
    "window_s": 8 * HOUR,
    "max_compute_s": 6 * HOUR,
    "mean_compute_s": 5 * HOUR,
    "cpu_s": 40 * HOUR,
    "split_program_mean_s": 5 * HOUR,
    "split_communication_mean_s": 4 * HOUR,
    "split_unexplained_mean_s": HOUR,
}


def split(**hours):
    """The digest's columns for a mean rank with those hours, and none in any other part."""
    parts = {"program": 0, "communication": 0, "unexplained": 0} | hours
    return {f"split_{part}_mean_s": time * HOUR for part, time in parts.items()}


SERIAL = {"uses_mpi": 0, "parallel": math.nan, "init_s": math.nan}
MEASURED = ("program", "kernel", "helpers", "file_io", "cpu_wait", "blocked", "suspended")
UNSPLIT = dict.fromkeys(MEASURED, math.nan)
FORMAT_5 = split(**UNSPLIT, communication=4, unexplained=6) | {"split.measured_ranks": 0}
NO_MPI = SERIAL | FORMAT_5 | split(**UNSPLIT, communication=math.nan, unexplained=10)


@pytest.fixture(scope="module")
def pattern(tmp_path_factory):
    return merged(Shell(tmp_path_factory.mktemp("pattern"), local_environment()), "job", 4)


@pytest.fixture
def add(pattern, tmp_path):
    """Adds a step of TEN_HOURS under "top", in a job of its own unless `launch` names one."""

    def add(name, launch=None, findings=None, **digest):
        path = lone_copy(pattern, tmp_path / "top" / name)
        edit(
            path, "launch", **{"launch_id": name.encode(), "job_id": name.encode()} | (launch or {})
        )
        edit(path, "digest", **TEN_HOURS | digest)
        rows = [
            dict.fromkeys(("title", "evidence", "next_step"), b"")
            | {"rule": rule, "stake_s": float(stake), "share": stake / (10 * HOUR)}
            | {"is_risk": int(rule == b"memory")}
            for rule, stake in findings or []
        ]
        with h5py.File(path, "r+") as file:
            write_table(file["step-0"], "digest_findings", rows)
        return path

    return add


def view(shell, *options, top="top"):
    result = shell.run("jobprof", "site", "--format=json", *options, top, env={"TZ": "UTC"})
    assert result.stderr == ""
    return json.loads(result.stdout)


def text(shell, *options):
    shown = shell.run("jobprof", "site", *options, "top").stdout
    assert_fit_for_a_terminal(shown)
    return shown


def hours(row, *names):
    return [row[f"{name}_core_hours"] for name in names]


def left_out(found):
    paths = {row["path"]: row["reason"] for row in found["left_out"]["paths"]}
    for reason in ("unmerged", "newer", "damaged", "unreadable"):
        assert found["left_out"][reason] == list(paths.values()).count(reason)
    return paths


@pytest.mark.parametrize(
    ("launch", "digest", "parts", "losses"),
    [
        ({}, {}, [20, 16, 4], [4, 8, 4, 0]),
        # Ranks that sleep in MPI are not idle on top of that.
        ({}, {"cpu_s": 24 * HOUR}, [20, 16, 4], [4, 8, 4, 0]),
        ({}, {"cores": 40}, [100 / 3, 360, 20 / 3], [40, 80, 40, 200]),
        ({}, {"cpu_s": math.nan}, [20, 16, 4], [4, 8, 4, 0]),
        ({}, FORMAT_5, [20, 16, 4], [4, 8, 4, 0]),
        ({}, FORMAT_5 | {"cores": 40}, [100 / 3, 360, 20 / 3], [40, 80, 40, 200]),
        ({}, FORMAT_5 | {"complete": 0, "cpu_s": 0}, [20, 16, 4], [4, 8, 4, None]),
        ({"ranks": 8}, {"cores": 8, "complete": 0}, [20, 16, 44], [4, 8, 4, 0]),
        ({}, NO_MPI | {"cpu_s": 10 * HOUR}, [None, 30, 10], [None, None, None, 30]),
        ({}, NO_MPI | {"cpu_s": math.nan}, [None, None, 40], [None] * 4),
        (
            {"ranks": 1, "step_id": b"batch"},
            NO_MPI | {"ranks": 1, "cpu_s": 0},
            [None, None, 40],
            [None] * 4,
        ),
    ],
)
def test_what_is_lost(shell, add, launch, digest, parts, losses):
    add("a", launch, **digest)
    total = view(shell)["total"]
    assert hours(total, *PARTS) == pytest.approx(parts)
    assert hours(total, *LOSSES) == pytest.approx(losses)
    assert total["incomplete_jobs"] == (digest.get("complete") == 0)
    assert ("Lost        not measured" in text(shell)) == (parts[1] is None)


@pytest.mark.parametrize(
    ("digest", "parts", "uses", "mostly"),
    [
        (split(program=1, blocked=9), [4, 36, 0], {"blocked": 36, "idle": 36}, "blocked or asleep"),
        (split(program=1, kernel=6, file_io=3), [4, 36, 0], {"file_io": 12}, "OS kernel"),
        (split(program=5, cpu_wait=5), [20, 20, 0], {"cpu_wait": 20}, "waiting for a CPU"),
        (split(program=1, helpers=9), [40, 0, 0], {"helpers": 36}, "-"),
        (split(program=1, gpu_wait=9) | {"cpu_s": 4 * HOUR}, [40, 0, 0], {"gpu_wait": 36}, "-"),
        (split(program=2, suspended=8), [8, 0, 0], {"suspended": 32}, "-"),
        # The mean rank ends after four of the ten hours.
        (split(program=4), [16, 24, 0], {"unused": 24}, "idle cores"),
        (split(helpers=10) | {"cpu_s": 10 * HOUR}, [10, 30, 0], {"unused": 30}, "idle cores"),
        (split(program=1, blocked=9) | {"split.launched_s": 9 * HOUR}, [4, 0, 36], {}, "-"),
    ],
)
def test_the_hours_follow_the_time_split(shell, add, digest, parts, uses, mostly):
    add("a", **SERIAL | digest)
    total = view(shell)["total"]
    assert hours(total, *PARTS) == pytest.approx(parts)
    assert total["core_hours"] == pytest.approx(sum(parts))
    assert hours(total, *uses) == pytest.approx(list(uses.values()))
    assert text(shell, "--by=user").endswith(f"  {mostly}\n")


def test_no_hour_is_counted_twice_whatever_the_figures(shell, add):
    chance = random.Random(7)
    for job in range(40):
        digest = {key: chance.uniform(0, 2 * value) for key, value in TEN_HOURS.items()}
        odd = chance.choice([key for key in TEN_HOURS if key not in ("cores", "elapsed_s")])
        digest |= {f"split_{part}_mean_s": chance.uniform(0, 2 * HOUR) for part in MEASURED[1:]}
        digest |= {odd: chance.choice([math.nan, math.inf, -1, 0]), "cores": chance.randint(1, 99)}
        launch = {"user": b"u%d" % (job % 7), "account": b"a%d" % (job % 3), "ranks": 4 + job % 2}
        add(f"{job % 5}/{job}", launch, executable=b"x%d" % (job % 4), **digest)
    found = view(shell)
    for table, count in {"users": 7, "accounts": 3, "executables": 4, "jobs": 40}.items():
        rows = found[table]
        lost = [row["lost_core_hours"] for row in rows]
        assert len(rows) == count and lost == sorted(lost, reverse=True)
        for column in ("jobs", "core_hours", "lost_core_hours", "unmeasured_core_hours"):
            assert sum(row[column] for row in rows) == pytest.approx(found["total"][column])
        for row in rows:
            parts, losses = ([part or 0 for part in hours(row, *n)] for n in (PARTS, LOSSES))
            assert min(parts + losses) >= 0
            assert (sum(parts), sum(losses)) == pytest.approx((row["core_hours"], parts[1]))
    alone = shell.run("taskset", "-c", min(os.sched_getaffinity(0)), "jobprof", "site", "top")
    assert alone.stdout == text(shell)


@pytest.mark.parametrize("ranks", [3, 100])
def test_it_agrees_with_the_report(shell, ranks):
    options = {"user": "bob", "account": "bio", "command": "a/b c", "blocked": 0.25}
    folder = merged(shell, "top/new", ranks, rows=100, **options)
    step = shell.step(folder)
    (job,) = view(shell)["jobs"]
    names = [job[key] for key in ("job", "user", "account", "executable", "path")]
    assert names == ["1", "bob", "bio", "b", "top/new"]
    assert job["core_hours"] == pytest.approx(job["cores"] * step["elapsed_s"] / HOUR)
    in_window = job["cores"] * 63 / HOUR
    waiting = sum(hours(job, "imbalance", "communication"))
    assert waiting == pytest.approx(in_window * (1 - step["efficiency"]["parallel"]))
    for part in ("program", "blocked"):
        reported_s = step["time_split"][f"{part}_s"]["sum"]
        assert hours(job, part) == pytest.approx([reported_s / HOUR]) and reported_s > 0
    lone_copy(folder, shell.folder / "lone/job")
    (lone,) = view(shell, top="lone")["jobs"]
    assert hours(lone, *PARTS) == pytest.approx(hours(job, *PARTS))


def test_a_script_does_not_count_its_steps_again(shell, add):
    job = {"job_id": b"7"}
    add("script", job | {"ranks": 1, "step_id": b"batch"}, ranks=1, **NO_MPI)
    for name, hour in {"a": 1, "b": 2, "c": 6}.items():
        add(name, job, start_unix_s=START + hour * HOUR, elapsed_s=2 * HOUR, cores=1)
    (row,) = view(shell)["jobs"]
    assert (row["steps"], row["core_hours"]) == (4, pytest.approx(4 * (10 - 5) + 3 * 2))


def test_tasks_side_by_side_all_count(shell, add):
    for name in "abc":
        add(name, {"job_id": b"7", "ranks": 1}, ranks=1, cores=1, **NO_MPI)
    assert view(shell)["total"]["core_hours"] == pytest.approx(30)


def test_an_id_that_comes_round_again_is_another_job(shell, add):
    add("a", {"job_id": b"7"})
    add("b", {"job_id": b"7"}, start_unix_s=START + 90 * DAY)
    add("c", {"job_id": b"7", "user": b"bob"})
    assert view(shell)["total"]["jobs"] == 3


def test_findings_are_counted_by_job_and_are_no_loss(shell, add):
    add("a", findings=[(b"rare", 9 * HOUR), (b"common", HOUR), (b"common", 2 * HOUR)])
    add("b", {"job_id": b"a"}, findings=[(b"common", HOUR)])
    add("c", {"user": b"bob"}, findings=[(b"common", 99 * HOUR)])
    found = view(shell)
    assert found["findings"] == [
        {"finding": "common", "jobs": 2, "steps": 3, "stake_core_hours": 52, "is_risk": False},
        {"finding": "rare", "jobs": 1, "steps": 1, "stake_core_hours": 36, "is_risk": False},
    ]
    assert [(row["user"], row["top_finding"]) for row in found["users"]] == [
        ("ada", "rare"),
        ("bob", "common"),
    ]
    assert found["total"]["lost_core_hours"] == pytest.approx(3 * 16)
    shown = " ".join(text(shell, "--by=finding").split())
    assert shown.endswith("common 2 100.0% 52.0 rare 1 50.0% 36.0")


def test_a_risk_never_hides_a_loss(shell, add):
    add("a", findings=[(b"memory", 10 * HOUR), (b"collectives", HOUR), (b"slow_node", 2 * HOUR)])
    add("b", {"user": b"bob"}, findings=[(b"memory", 10 * HOUR)])
    found = view(shell)
    assert [row["top_finding"] for row in found["users"]] == ["slow_node", "memory"]
    assert [row["finding"] for row in found["findings"] if row["is_risk"] is True] == ["memory"]
    assert "memory (a risk, not a loss)" in text(shell)
    output = shell.run("jobprof", "site", "--format=csv", "--by=finding", "top").stdout
    assert output.splitlines()[1] == "memory,2,2,80,1"


def test_tables_and_formats(shell, add):
    add("unknown", {"user": b"cy"}, cores=4000, cpu_s=math.nan, **NO_MPI)
    add("small", {"account": b""})
    add("large", {"user": b"bob"}, cores=400, cpu_s=4000 * HOUR)
    found = view(shell)
    assert [row["user"] for row in found["users"]] == ["bob", "ada", "cy"]
    few = view(shell, "--by=job,account", "--top=1")
    assert "users" not in few and few["jobs"] == found["jobs"][:1]
    lines = [" ".join(line.split()) for line in text(shell, "--by=user", "--by=job").splitlines()]
    assert "bob 1 4,000 1,600 40.0% 10.0% communication" in lines
    assert "cy 1 40,000 n/a n/a 100.0% n/a" in lines
    assert lines[lines.index("jobprof report top/large") - 1].startswith("large bob: model 400 ")
    assert "and 2 more" in text(shell, "--top=1") and "(none)" in text(shell)
    for by in ("user", "account", "executable", "job"):
        output = shell.run("jobprof", "site", "--format=csv", "--by", by, "top").stdout
        for row, same in zip(csv.DictReader(io.StringIO(output)), found[f"{by}s"], strict=True):
            assert list(row) == list(same)
            for column, value in same.items():
                assert row[column] == "" if value is None else type(value)(row[column]) == value


def test_periods(shell, add):
    add("early", start_unix_s=START - DAY)
    add("late")

    def jobs(*options):
        return sorted(row["job"] for row in view(shell, *options)["jobs"])

    assert jobs("--since=2027-01-15") == jobs("--since=2027-01-15T08:00") == ["late"]
    assert jobs("--until=2027-01-15 08:00:00") == ["early"]
    assert jobs("--since=2027-01-15T08:01") == []
    shutil.rmtree(shell.folder / "top")
    add("week", start_unix_s=time.time() - 7 * DAY)
    add("year", start_unix_s=time.time() - 365 * DAY)
    assert (jobs("--since=30d"), jobs("--until=2w")) == (["week"], ["year"])


def test_copies_count_once_and_the_fullest_wins(shell):
    whole = generate(shell, "top/whole", 4, rows=10)
    part = shutil.copytree(whole, shell.folder / "top/part")
    (part / "step-0/rank-3.h5").unlink()
    for folder in (whole, part):
        shell.run("jobprof", "merge", folder)
    lone_copy(whole, shell.folder / "top/z/backup")
    found = view(shell)
    (job,) = found["jobs"]
    assert (job["path"], job["incomplete_jobs"], found["copied_steps"]) == ("top/whole", 0, 2)


def state_of(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")}


def test_jobs_that_were_not_finished(shell):
    running = merged(shell, "top/running")
    (running / "profile.h5").unlink()
    generate(shell, "top/running", 2, rows=10, step=1)
    displaced = merged(shell, "top/step-like-name", job=2)
    (displaced / "profile.h5").rename(displaced / ".displaced-1234.h5")
    shutil.rmtree(displaced / "step-0")
    (generate(shell, "top/moved", 1, job=3) / "step-0/.launch").unlink()
    merged(shell, "top/shared", job=4)
    merged(shell, "top/shared", job=5)
    before = state_of(shell.folder)
    found = view(shell)
    assert state_of(shell.folder) == before
    assert sorted((row["job"], row["path"], row["steps"]) for row in found["jobs"]) == [
        ("1", "top/running", 1),
        ("2", "top/step-like-name", 1),
        ("4", "top/shared", 1),
        ("5", "top/shared", 1),
    ]
    assert left_out(found) == dict.fromkeys(["top/running/step-1", "top/moved/step-0"], "unmerged")
    assert found["copied_steps"] == 0


def test_bad_files_are_named_and_cost_nothing_else(shell, add):
    add("deep/" * 40 + "good")
    add("text").write_text("no profile")
    os.truncate(add("short"), 3000)
    add("endless", elapsed_s=math.inf)
    add("vast", cores=1 << 62)
    with h5py.File(add("newer"), "r+") as file:
        file.attrs["version"] = 99
    with h5py.File(add("foreign"), "w") as file:
        file["data"] = [1]
    add("fifo").unlink()
    os.mkfifo(shell.folder / "top/fifo/profile.h5")
    (shell.folder / "top/fifo/step-0").mkdir()
    os.mkfifo(shell.folder / "top/fifo/step-0/.launch")
    found = view(shell)
    assert (found["total"]["jobs"], found["total"]["core_hours"]) == (1, 40)
    reasons = dict.fromkeys(["text", "short", "endless", "vast"], "damaged")
    reasons |= {"newer": "newer", "foreign": "unreadable", "fifo": "unreadable"}
    expected = {f"top/{name}/profile.h5": reason for name, reason in reasons.items()}
    assert left_out(found) == expected | {"top/fifo/step-0": "unmerged"}
    summary = "Left out: 2 unreadable, 4 damaged, 1 newer, 1 unmerged"
    assert summary in text(shell, "--by=user") and "/proc" not in text(shell, "--by=user")
    assert summary in shell.run("jobprof", "site", "--format=csv", "top").stderr


def test_no_link_is_followed(shell, add):
    outside = shutil.move(add("outside").parent, shell.folder / "outside") / "profile.h5"
    os.mkfifo(shell.folder / "fifo")
    add("good")
    (shell.folder / "top/folder").symlink_to(outside.parent)
    (shell.folder / "top/loop").symlink_to(".")
    link = add("file")
    link.unlink()
    link.symlink_to(outside)
    for name, target in {"external": outside, "stalling": shell.folder / "fifo"}.items():
        with h5py.File(add(name), "r+") as file:
            del file["step-0/launch"]
            file["step-0/launch"] = h5py.ExternalLink(str(target), "step-0/launch")
    found = view(shell)
    assert [row["job"] for row in found["jobs"]] == ["good"]
    assert left_out(found) == {
        "top/file/profile.h5": "unreadable",
        "top/external/profile.h5": "damaged",
        "top/stalling/profile.h5": "damaged",
    }


def test_a_file_that_ends_its_reader_costs_only_itself(shell, add):
    for name in "acde":
        add(name)
    with h5py.File(add("b"), "r+") as file:
        row = file["step-0"].pop("digest")[()]
        vast = file["step-0"].create_dataset("digest", (10**7,), row.dtype, chunks=(1000,))
        vast[:1000] = row[0]
    limited = ("prlimit", f"--data={100 << 20}", "jobprof", "site", "--format=json", "top")
    result = shell.run(*limited)
    found = json.loads(result.stdout)
    (bad,) = found["left_out"]["paths"]
    assert (found["total"]["jobs"], bad["path"], result.stderr) == (4, "top/b/profile.h5", "")
    assert "too much memory" in bad["message"]


def test_a_corrupt_copy_is_named_or_unharmed(shell, pattern):
    lone_copy(pattern, shell.folder / "top/good")
    expected = view(shell)["total"]
    original = (pattern / "profile.h5").read_bytes()
    for seed in range(150):
        lone_copy(pattern, shell.folder / f"top/z{seed}").write_bytes(corrupt(original, seed))
    found = view(shell)
    assert found["total"] == expected
    assert found["copied_steps"] + len(left_out(found)) == 150 and left_out(found)


def test_what_may_not_be_read(ordinary, pattern):
    lone_copy(pattern, ordinary.folder / "top/open")
    lone_copy(pattern, ordinary.folder / "top/file").chmod(0)
    (ordinary.folder / "top/closed").mkdir(0)
    found = view(ordinary)
    assert found["total"]["jobs"] == 1
    assert left_out(found) == {"top/closed": "unreadable", "top/file/profile.h5": "unreadable"}


def test_names_stay_text(shell, add):
    for index, name in enumerate(map(os.fsencode, [*HOSTILE_NAMES, "=1+1"])):
        launch = {"user": name, "account": name, "job_id": name}
        add(f"{index}\x1b[2J", launch, [(name, 1)], executable=name)
    add("\x1b[2J").write_text("")
    assert "\\x1b[2J" in text(shell, "--top=20")
    assert len(view(shell)["users"]) == len(HOSTILE_NAMES) + 1
    for by in ("job", "finding"):
        result = shell.run("jobprof", "site", "--format=csv", "--by", by, "top")
        assert "\n'=1+1," in result.stdout and "\x1b" not in result.stdout + result.stderr


@pytest.mark.full
def test_a_batch_job(slurm, programs):
    program = programs.build("slurm/imbalance.c", compiler="mpicc.openmpi")
    folder, _ = batch(slurm, f"srun --mpi=pmix -n 4 {program}", "--profile=task", "-n", 4)
    found = view(slurm, top=".")
    (job,) = found["jobs"]
    assert (job["steps"], left_out(found)) == (len(slurm.report(folder)["steps"]), {})
    assert job["executable"] == "imbalance" and job["imbalance_core_hours"] > 0


def test_no_folder_and_an_empty_one(shell):
    result = shell.run("jobprof", "site", "top", check=False)
    assert (result.returncode, result.stderr) == (1, "jobprof: top: No such file or directory\n")
    (shell.folder / "top").mkdir()
    assert text(shell) == "0 jobs under top\n"
    assert view(shell)["total"]["lost_core_hours"] is None


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("", "name one folder"),
        ("a b", "name one folder"),
        ("a --by group", '"group" is not user, account, executable, job or finding'),
        ("a --by user,", '"" is not user'),
        ("a --top -1", "a number from 1 up"),
        ("a --format html", "text, json or csv"),
        ("a --format csv --by user,job", "one table"),
        ("a --since 30", "such as 30d"),
        ("a --since 6m", "such as 30d"),
        ("a --since 2026-02-30", "not a date"),
        ("a --since 1d --until 2d", "not after"),
    ],
)
def test_a_wrong_call_exits_with_2(shell, call, complaint):
    result = shell.run("jobprof", "site", *call.split(), check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert complaint in result.stderr


def test_help(shell):
    assert "\n  site " in shell.run("jobprof", "--help").stdout
    assert_fit_for_a_terminal(shell.run("jobprof", "site", "--help").stdout)
