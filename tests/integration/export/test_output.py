"""`jobprof export`: its command line, and where it writes."""

import os
import pty
import resource
import shutil
import signal
import stat

import pytest
from harness import WITH_JOBPROF, Shell, local_environment, wait_until
from timelines import read_chrome, read_perfetto

PERFETTO = ("jobprof", "export", "--format", "perfetto")


@pytest.fixture(scope="module")
def original(programs, tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("traced"), local_environment())
    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    shell.run("jobprof", "run", "--profile", "trace", "-o", "p", "--", names, "a", "b" * 1000)
    return shell.folder / "p"


@pytest.fixture
def traced(original, shell):
    shutil.copytree(original, shell.folder / "p")
    return shell


def failure(shell, *command, **options):
    result = shell.run(*command, check=False, **options)
    assert result.returncode == 1 and "wrote" not in result.stderr, result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("-o x p", "name a format with --format: perfetto, chrome, hatchet, folded, pprof or otf2"),
        ("--format prefetto -o x p", 'did you mean "perfetto"?'),
        ("--format paraver -o x p", "use perfetto, chrome, hatchet, folded, pprof or otf2"),
        ("--format chrome p", "name the file to write with -o"),
        ("--format chrome -o x", "name one profile"),
        ("--format chrome -o x p q", "name one profile"),
        ("--format chrome -o x --ranks 3-1 p", '--ranks: the range "3-1" runs backwards'),
        ("--format chrome -o x --from soon p", '--from: "soon" is not a time'),
        ("--format chrome -o x --to 1e30 p", '--to: "1e30" is too large'),
        ("--format chrome -o x --from 1min --to 60 p", "--to 60 is not after --from 1min"),
        ("--format chrome -o x --mean p", "--mean is for hatchet"),
        ("--format hatchet -o x --from 0 p", "--from and --to are for timelines"),
        ("--format hatchet -o x --to 1s p", "--from and --to are for timelines"),
        ("--format hatchet -o x --mean --ranks 0 p", "takes no --ranks"),
        ("--format hatchet -o x.cali p", "end the name in .json"),
    ],
)
def test_wrong_calls(shell, arguments, complaint):
    result = shell.run("jobprof", "export", *arguments.split(), check=False)
    assert result.returncode == 2 and complaint in result.stderr
    assert not list(shell.folder.iterdir())


def test_pipes_descriptors_and_links(traced):
    folder, command = traced.folder, " ".join(PERFETTO)
    (folder / "old").touch(0o600)
    (folder / "link").symlink_to("old")
    script = f"""mkfifo fifo; cat fifo > from-fifo & {command} -o fifo p; wait
        {command} -o - p | cat > piped; {command} -o link p; {command} -o {"n" * 255} p
        printf kept > appended; {command} -o /dev/stdout p >> appended"""
    traced.run("bash", "-ec", script)

    data = (folder / "piped").read_bytes()
    assert len(read_perfetto(data).slices) == 2
    assert {(folder / name).read_bytes() for name in ("from-fifo", "old", "n" * 255)} == {data}
    assert (folder / "appended").read_bytes() == b"kept" + data
    assert (folder / "link").is_symlink() and (folder / "fifo").is_fifo()
    assert stat.S_IMODE((folder / "old").stat().st_mode) == 0o600


def test_a_terminal_gets_only_text(traced):
    master, slave = pty.openpty()
    redirected = ("sh", "-c", f'"$@" > {os.ttyname(slave)}', "sh")
    assert "is a terminal" in failure(traced, *redirected, *PERFETTO, "-o", "-", "p")
    traced.run(*redirected, "jobprof", "export", "--format", "chrome", "-o", "-", "p")
    shown = b""
    while not shown.endswith(b"]}\r\n"):
        shown += os.read(master, 4096)
    assert len(read_chrome(shown).slices) == 2
    os.close(master)
    os.close(slave)


def test_a_failed_write_leaves_the_old_file(traced):
    (traced.folder / "out").write_text("old")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))}
    assert "File too large; make room" in failure(traced, *PERFETTO, "-o", "out", "p", **limit)
    assert "No space left" in failure(
        traced, "sh", "-c", '"$@" -o - p > /dev/full', "sh", *PERFETTO
    )
    assert "absent/out: No such file" in failure(traced, *PERFETTO, "-o", "absent/out", "p")
    assert "Is a directory" in failure(traced, *PERFETTO, "-o", "p", "p")
    assert (traced.folder / "out").read_text() == "old"
    assert sorted(path.name for path in traced.folder.iterdir()) == ["out", "p"]


def test_permissions(ordinary, original):
    shutil.copytree(original, ordinary.folder / "p")
    ordinary.run("sh", "-c", "mkdir -m 555 closed; echo old > kept; chmod 444 kept")
    for target in ("closed/out", "kept"):
        assert "Permission denied" in failure(ordinary, *PERFETTO, "-o", target, "p")


def test_the_profile_is_never_overwritten(traced):
    folder = traced.folder
    (folder / "link").symlink_to("p/step-0/rank-0.h5")
    shutil.copy(folder / "p/step-0/rank-0.h5", folder / "lone")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for target in ("p/profile.h5", "p/step-0/step.h5", "p/step-0/rank-7.h5", "link"):
        assert "a file of a profile" in failure(traced, *PERFETTO, "-o", target, "p")
    assert "a file of a profile" in failure(traced, *PERFETTO, "-o", "./lone", "lone")
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_an_interrupted_export_leaves_nothing(traced):
    # It names the bad file on a stderr that is full, and so waits with its output open.
    (traced.folder / "p/step-0/rank-1.h5").touch()
    script = 'mkfifo said; exec 2<> said; dd if=/dev/zero of=said oflag=nonblock 2>&-; exec "$@"'
    with traced.start("sh", "-c", script, "sh", *PERFETTO, "-o", "out", "p/profile.h5") as process:
        try:
            wait_until(lambda: list(traced.folder.glob(".*.tmp")), "the temporary file")
        finally:
            process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert sorted(path.name for path in traced.folder.iterdir()) == ["p", "said"]
