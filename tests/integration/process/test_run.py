"""`jobprof run`: the command behaves as it would alone, and leaves a profile."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import by_name, files_in, profiles

RUN = ("jobprof", "run", "-o", "out", "--")


@pytest.mark.parametrize(
    ("mpi", "launcher"), [("openmpi", "mpirun.openmpi"), ("mpich", "mpiexec.mpich")]
)
def test_a_launchers_ranks_are_the_step(shell, programs, mpi, launcher):
    program = programs.build("slurm/sum.c", compiler=f"mpicc.{mpi}")
    result = shell.run(*RUN, launcher, "-n", 3, program)
    assert result.stdout == "3 ranks, sum 3\n"
    assert "3 ranks on 1 node" in result.stderr
    assert files_in(shell.folder / "out") == {
        "profile.h5",
        "report.html",
        "step-0/step.h5",
        *(f"step-0/rank-{rank}.h5" for rank in range(3)),
    }
    assert by_name(shell.step("out")["mpi"])["MPI_Allreduce"]["calls"] == 9


def test_each_run_has_a_new_default_folder(shell):
    for _ in range(2):
        shell.run("jobprof", "run", "true")
    assert len(profiles(shell)) == 2
    for folder in profiles(shell):
        assert folder.name == f"jobprof-{shell.report(folder)['job']['id']}"


def test_runs_into_one_folder_become_its_steps(shell):
    for word in ("first", "second"):
        assert shell.run(*RUN, "echo", word).stderr.count("jobprof: job") == 1
    steps = shell.report("out/profile.h5")["steps"]
    assert [(s["id"], s["command"]) for s in steps] == [("0", "echo first"), ("1", "echo second")]


def test_runs_at_the_same_time_lose_no_step(shell):
    script = "for i in 1 2 3 4 5 6; do jobprof run -o out echo $i 2>err-$i & done; wait"
    shell.run("sh", "-c", script)
    commands = sorted(step["command"] for step in shell.report("out/profile.h5")["steps"])
    assert commands == [f"echo {i}" for i in range(1, 7)]
    for i in range(1, 7):
        lines = (shell.folder / f"err-{i}").read_text().splitlines()
        assert [line[-6:] for line in lines if line.startswith("jobprof: ")] == [f"echo {i}"]


def test_the_last_folder_named_is_used(shell):
    shell.run("jobprof", "run", "-o", "a", "--output=b/c/", "true")
    assert [path.name for path in shell.folder.iterdir()] == ["b"]
    assert shell.step("b/c")["complete"]


@pytest.mark.parametrize(
    ("options", "features"),
    [
        (["--profile", "-mpi", "--"], ["regions", "gpu", "io"]),
        (["--profile=-regions"], ["mpi", "gpu", "io"]),
        (["--profile", "--"], ["mpi", "regions", "gpu", "io"]),
    ],
)
def test_features(shell, options, features):
    result = shell.run("jobprof", "run", "-o", "out", *options, "echo", "-o", "--profile")
    assert result.stdout == "-o --profile\n"
    assert shell.step("out")["features"] == features


def test_none_only_runs_the_command(shell):
    result = shell.run("jobprof", "run", "--profile=none", "sh", "-c", 'echo "[$LD_PRELOAD]"')
    assert (result.stdout, result.stderr, profiles(shell)) == ("[]\n", "", [])


def test_a_bad_spec_runs_nothing(shell):
    result = shell.run("jobprof", "run", "--profile", "tarce", "touch", "ran", check=False)
    assert result.returncode == 2
    assert 'did you mean "trace"?' in result.stderr
    assert not list(shell.folder.iterdir())


@pytest.mark.parametrize(
    ("script", "status", "how"),
    [
        ("exit 1", 1, "exit 1"),
        ("exit 255", 255, "exit 255"),
        ("kill -KILL $$", 128 + signal.SIGKILL, "killed by SIGKILL"),
        ("ulimit -c 0; kill -SEGV $$", 128 + signal.SIGSEGV, "killed by SIGSEGV"),
    ],
)
def test_exit_status(shell, script, status, how):
    assert shell.run(*RUN, "sh", "-c", script, check=False).returncode == status
    assert [ending["how"] for ending in shell.step("out")["ended"]] == [how]


@pytest.mark.parametrize(("name", "status"), [("./absent", 127), ("./data", 126)])
def test_a_command_that_cannot_run(shell, name, status):
    (shell.folder / "data").touch()
    result = shell.run(*RUN, name, check=False)
    assert result.returncode == status
    assert result.stderr.startswith(f"jobprof: cannot run {name}: ")
    assert not (shell.folder / "out").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_passed_on(shell, number):
    script = (
        "import signal, sys, time\n"
        f"signal.signal({number:d}, lambda *_: sys.exit(42))\n"
        "print(flush=True)\n"
        "while True: time.sleep(0.05)"
    )
    with shell.start(*RUN, sys.executable, "-c", script) as process:
        process.stdout.readline()
        process.send_signal(number)
        process.communicate(timeout=60)
    assert process.returncode == 42
    assert shell.step("out")["per_rank"][0]["exit_code"] == 42


def test_the_command_inherits_what_it_would_alone(shell):
    show = "grep -E '^(Sig(Blk|Ign)|Umask)' /proc/self/status; ls /proc/self/fd"
    outputs = [
        shell.run("bash", "-c", f'trap "" HUP; umask 027; {prefix} sh -c "$0"', show).stdout
        for prefix in ("", "jobprof run --")
    ]
    assert outputs[0] == outputs[1]


def test_standard_input(shell):
    with shell.start(*RUN, "cat", stdin=subprocess.PIPE) as process:
        assert process.communicate("one\ntwo", timeout=60)[0] == "one\ntwo"


@pytest.mark.parametrize("redirection", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-", "2>/dev/full"])
def test_closed_or_full_streams(shell, redirection):
    script = f"jobprof run -o out sh -c 'exit 3' {redirection}"
    assert shell.run("sh", "-c", script, check=False).returncode == 3
    assert shell.step("out/profile.h5")["per_rank"][0]["exit_code"] == 3


def test_an_existing_preload_stays_first(shell):
    result = shell.run(*RUN, "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})
    assert result.stdout.startswith("libm.so.6:")


def test_a_folder_that_cannot_be_made_does_not_stop_the_command(shell):
    (shell.folder / "out").touch()
    result = shell.run(*RUN, "printenv", "JOBPROF_SPOOL")
    assert "is not a folder" in result.stderr
    (shell.folder / "out").unlink()
    shell.run("jobprof", "recover", check=False)
    assert not Path(result.stdout.strip()).exists()
    assert shell.step("out")["complete"]


def test_recover_leaves_a_running_step_alone(shell):
    script = 'echo "$JOBPROF_SPOOL"; read line'
    with shell.start(*RUN, "sh", "-c", script, stdin=subprocess.PIPE) as process:
        spool = Path(process.stdout.readline().strip())
        shell.run("jobprof", "recover", check=False)
        assert spool.exists()
        process.communicate("\n", timeout=60)
    assert not spool.exists()
    assert shell.step("out")["complete"]


def test_recover_during_sealing_does_no_harm(shell):
    """Both then seal one spool, and the first to finish takes the journals from the other."""
    loop = "while [ ! -e done ]; do jobprof recover 2>/dev/null; done"
    with shell.start("sh", "-c", loop) as recovering:
        try:
            results = [shell.run(*RUN, "mpiexec.mpich", "-n", 16, "true") for _ in range(10)]
        finally:
            (shell.folder / "done").touch()
            recovering.communicate(timeout=60)
    assert not any("damaged" in result.stderr for result in results)
    for path in shell.folder.glob("out/**/*.h5"):
        if not path.name.startswith("rank-"):
            path.unlink()
    assert [(s["ranks"], s["warnings"]) for s in shell.report("out")["steps"]] == [(16, [])] * 10


def test_a_spool_that_is_removed_with_no_watcher_to_keep_it_is_named(shell):
    (shell.folder / "job.yaml").write_text("watch: {series: false, checkpoint: 0s}")
    run = ("jobprof", "run", "--profile", "job.yaml", "--")
    result = shell.run(*run, "sh", "-c", 'rm -r "${JOBPROF_SPOOL:?}"; exit 3', check=False)
    assert (result.returncode, result.stderr.count("\n")) == (3, 1)
    assert "was removed during the run" in result.stderr


def test_it_refuses_to_be_a_rank(shell):
    result = shell.run("mpiexec.mpich", "-n", 2, *RUN, "true", check=False)
    assert result.returncode == 2
    assert "in front of the launcher" in result.stderr
