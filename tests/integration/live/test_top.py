"""`jobprof top` and `jobprof report` on running jobs, and what they and the report say of hangs."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import time

import pytest
from harness import WITH_JOBPROF, Shell, by_name, calls_by_path, submit, wait_for_job, wait_until
from live import FOUR_TASKS, top, wait_until_ready
from sites import needs_root

SKIPPED = "rank 2 has not entered the 41st collective on MPI_COMM_WORLD"
HANGS = {
    "skip": ("skipped_collective", [2], SKIPPED),
    "leave": ("skipped_collective", [2], SKIPPED),
    "slow": ("slow_rank", [2], 'It is outside MPI, in "mesh"'),
    "cycle": (
        "deadlock",
        [0, 1, 2],
        "rank 0 waits in MPI_Recv (tag 7) for rank 1; rank 1 waits in MPI_Recv (tag 7) for rank 2; "
        "rank 2 waits in MPI_Recv (tag 7) for rank 0",
    ),
    "mismatch": ("mismatched_collective", [1], "MPI_Barrier on rank 1"),
}


def text_of(shell, *arguments):
    return " ".join(shell.run("jobprof", *arguments).stdout.split())


def settled_hang(shell, job):
    def step_if_settled():
        (step,) = top(shell, job)["steps"]
        return all((rank["inside_s"] or 0) > 2.1 for rank in step["per_rank"]) and step

    time.sleep(2)
    return wait_until(step_if_settled, "the ranks to settle")["hang"]


@pytest.mark.slow(but=1)
@pytest.mark.parametrize(
    "way",
    [
        "skip",
        "slow",
        "cycle",
        *(pytest.param(w, marks=pytest.mark.full) for w in ("leave", "mismatch")),
    ],
)
def test_hangs_are_told_apart_live_and_once_killed(member, waits, way):
    kind, awaited, words = HANGS[way]
    job = submit(member, f"srun {waits} {way}", *FOUR_TASKS, "--profile")
    wait_until_ready(member)
    live = settled_hang(member, job)
    screen = text_of(member, "top", job)
    member.run("scancel", job)
    wait_for_job(member, job)
    for hang in (live, member.step(f"jobprof-{job}")["hang"]):
        assert (hang["kind"], hang["awaited_ranks"]) == (kind, awaited)
        assert hang["stuck"] == (way != "slow")
        assert words in hang["text"]
    for text in (screen, text_of(member, "report", job)):
        assert words in text
        assert ("Stuck" in text) == (way != "slow")


@pytest.mark.slow
def test_looking_at_an_automatic_profile_does_not_disturb_it(site, member, waits):
    site.automatic("min_seconds: 0")
    job = submit(member, f"srun {waits} slow", *FOUR_TASKS)
    wait_until_ready(member)
    settled_hang(member, job)
    (step,) = top(member, job)["steps"]
    assert (step["ranks"], step["nodes"], step["id"]) == (4, 2, "0")
    assert step["groups"][0]["ranks"] == [2]
    for rank in step["per_rank"]:
        is_slow = rank["rank"] == 2
        assert rank["inside"] == ("mesh" if is_slow else "MPI_Allreduce")
        assert rank["regions"] == ("solve > mesh" if is_slow else "solve")
        assert rank["compute_share"] + rank["mpi_share"] == pytest.approx(1)
        assert rank["resident_bytes"] > 1 << 20
    shares = [rank["mpi_share"] for rank in step["per_rank"]]
    assert shares[2] < min(shares[:2] + shares[3:]) - 0.4

    so_far = member.step(job)
    assert (so_far["complete"], so_far["missing_ranks"]) == (False, [])
    assert by_name(so_far["mpi"])["MPI_Allreduce"]["calls"] == 4 * 40 + 3
    assert "still running" in member.run("jobprof", "report", job).stderr

    member.run("touch", "go")
    assert wait_for_job(member, job) == ""
    whole = member.step(job)
    assert (whole["complete"], whole["hang"]) == (True, None)
    assert by_name(whole["mpi"])["MPI_Allreduce"]["calls"] == 4 * 41
    assert not list(member.folder.rglob("checkpoint-*"))


@pytest.mark.slow
def test_a_wait_for_ranks_whose_whole_node_has_ended(member, public_build):
    # Open MPI 5 aborts a rank whose peer has gone.
    waits = public_build("live/waits.c", annotated=True, compiler="mpicc.mpich")
    job = submit(member, f"srun --mpi=pmi2 --wait=0 {waits} exit", *FOUR_TASKS, "--profile")
    wait_until_ready(member)
    hang = settled_hang(member, f"{job}.0")
    assert (hang["kind"], hang["awaited_ranks"]) == ("ended_rank", [2])
    step = member.step(job)
    assert step["hang"]["kind"] == "ended_rank"
    assert (step["findings"], "still running" in step["verdict"]) == ([], True)


@pytest.mark.slow
def test_ranks_of_an_mpirun_in_a_script(member, waits):
    job = submit(member, f"mpirun.openmpi -n 4 {waits} slow", *FOUR_TASKS, "--profile")
    wait_until_ready(member)
    assert settled_hang(member, job)["awaited_ranks"] == [2]
    assert member.step(job)["ranks"] == 4
    member.run("touch", "go")
    wait_for_job(member, job)
    assert member.step(job)["complete"]
    assert not list(member.folder.rglob("checkpoint-*"))


def refusal(shell, job):
    result = shell.run("jobprof", "top", "--once", job, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def test_jobs_that_cannot_be_looked_at(member):
    assert "Slurm knows no job 987654" in refusal(member, 987654)
    assert "no `jobprof run` of yours" in refusal(member, "nowhere")
    assert "is pending (JobHeldUser)" in refusal(member, submit(member, "true", "--hold"))
    plain = submit(member, "touch up; until [ -e go ]; do sleep 0.1; done")
    wait_until((member.folder / "up").exists, "the job")
    assert "no step of it is being profiled" in refusal(member, plain)
    member.run("touch", "go")
    wait_for_job(member, plain)
    assert "has ended (COMPLETED)" in refusal(member, plain)


@needs_root
def test_the_job_of_another_user(member, tmp_path):
    root = Shell(tmp_path, member.environment)
    job = submit(root, "sleep 60", "--profile")
    try:
        assert "belongs to root" in refusal(member, job)
    finally:
        root.run("scancel", job)


@pytest.mark.parametrize(
    "arguments", [(), ("1", "2"), ("--format", "xml", "1"), ("--interval", "0s", "1")]
)
def test_wrong_calls(shell, arguments):
    assert shell.run("jobprof", "top", *arguments, check=False).returncode == 2


def read_until(terminal, pattern, seen=""):
    while not re.search(pattern, seen, re.DOTALL):
        assert select.select([terminal], [], [], 30)[0], f"no {pattern} in {seen!r}"
        seen += os.read(terminal, 65536).decode()
    return seen


@pytest.mark.parametrize("ending", ["q", "the job"])
def test_a_terminal_is_refreshed_and_put_back(member, waits, ending):
    job = submit(member, f"srun {waits} idle", *FOUR_TASKS, "--profile")
    wait_until_ready(member)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    usual = termios.tcgetattr(theirs)
    command = f"exec jobprof top --interval 100ms {job} >&0"
    with member.start("sh", "-c", command, stdin=theirs) as process:
        seen = read_until(ours, "(q quits.*){3}")
        os.write(ours, b"q") if ending == "q" else member.run("touch", "go")
        read_until(ours, r"\x1b\[\?1049l", seen)
        assert process.wait(30) == 0
        assert ("has ended" in process.stderr.read()) == (ending != "q")
    assert termios.tcgetattr(theirs) == usual
    screen = seen.split("\x1b[H\x1b[J")[2].splitlines()
    assert "solve > mesh" in "".join(screen)
    assert max(map(len, screen)) <= 80
    wait_until(lambda: "jobprof-top" not in member.run("squeue", "-s").stdout, "the probes to end")
    for descriptor in (ours, theirs):
        os.close(descriptor)


@pytest.mark.slow
def test_the_folder_of_a_jobprof_run(shell, programs):
    program = programs.build("live/waits.c", *WITH_JOBPROF, compiler="mpicc.openmpi")
    command = ("jobprof", "run", "-o", "out", "mpirun.openmpi", "-n", 4, program, "slow")
    with shell.start(*command) as run:
        try:
            wait_until_ready(shell)
            assert settled_hang(shell, "out")["kind"] == "slow_rank"
            assert calls_by_path(shell.step("out"))["solve"] == 4
        finally:
            (shell.folder / "go").touch()
        run.communicate(timeout=60)
    assert shell.step("out")["complete"]
    assert sorted(os.listdir(shell.folder / "out"))[-2:] == ["report.html", "step-0"]


def test_a_name_cannot_command_the_terminal(shell):
    script = (
        "import jobprof, os, time\n"
        "with jobprof.region('a\\x1b[2J\\n%s \\u00e9'):\n"
        "    open('ready', 'w')\n"
        "    while not os.path.exists('go'): time.sleep(0.02)\n"
    )
    with shell.start("jobprof", "run", "-o", "out", "python3", "-c", script):
        try:
            wait_until((shell.folder / "ready").exists, "the region")
            assert "\x1b" not in shell.run("jobprof", "top", "out").stdout
            assert top(shell, "out")["steps"][0]["per_rank"][0]["inside"] == "a\x1b[2J\n%s \u00e9"
        finally:
            (shell.folder / "go").touch()


def test_reading_neither_blocks_nor_tears_busy_writers(shell, programs):
    program = programs.build("live/busy.c", *WITH_JOBPROF, "-pthread")
    with shell.start("jobprof", "run", "-o", "out", program) as run:
        try:
            wait_until((shell.folder / "ready").exists, "the threads")
            counts = []
            for _ in range(25):
                step = shell.step("out")
                calls = calls_by_path(step)
                outer, inner = calls.get("outer", 0), calls.get("outer/inner", 0)
                counts.append((outer, inner))
                assert all(re.fullmatch(r"outer(/inner)?|new \d+", path) for path in calls)
                assert "damaged" not in str(step["warnings"])
                assert all(
                    0 <= r["time_s"]["max"] < 3.1 * step["elapsed_s"] for r in step["regions"]
                )
                (rank,) = top(shell, "out")["steps"][0]["per_rank"]
                assert rank["inside"] is None or re.fullmatch(
                    r"outer|inner|new \d+", rank["inside"]
                )
        finally:
            (shell.folder / "go").touch()
        turns = int(run.communicate(timeout=60)[0])
    # A reading takes time, but lies between the one before it and the one after it.
    for before, (outer, inner), after in zip(counts, counts[1:], counts[2:], strict=False):
        assert 2 * before[0] - 6 <= inner <= 2 * after[0]
        assert before[0] <= outer
    assert counts[-1][0] > counts[0][0]
    calls = calls_by_path(shell.step("out"))
    assert (calls["outer"], calls["outer/inner"]) == (turns, 2 * turns)
    assert run.returncode == 0
