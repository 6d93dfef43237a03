"""The limits that a user sets for a program bind that program, and do not kill jobprof."""

import pytest
from harness import profiles

SHOW = "cat /proc/$$/limits; grep SigIgn /proc/$$/status"


@pytest.fixture
def busy(public_build):
    return public_build("names/busy.c")


def under(limit, *command):
    return ("bash", "-c", f'ulimit {limit}; exec "$@"', "bash", *command)


def run(*command, spec="default"):
    return ("jobprof", "run", "--profile", spec, "-o", "p", "--", *command)


def assert_is_sampled(report):
    assert "keep_busy" in report and "busy.c" in report


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("limit", ["-s 64", "-S -s 64", "-n 16", "-t 1", "-v 1000000", "-d 500000"])
def test_a_sampled_run_is_saved_and_shown(ordinary, busy, limit):
    assert "jobprof: job " in ordinary.run(*under(limit, *run(busy, spec="sample"))).stderr
    assert (ordinary.folder / "p/report.html").exists()
    assert_is_sampled(ordinary.run(*under(limit, "jobprof", "report", "p")).stdout)


@pytest.mark.parametrize("limit", ["-d 2500", "-f 0", "-n 5", "-u 1"])
def test_soft_limits_are_the_programs_alone(ordinary, limit):
    said = ordinary.run(*under(f"-S {limit}", *run("true"))).stderr
    assert "jobprof: job " in said and "cannot" not in said
    assert (ordinary.folder / "p/report.html").exists()


@pytest.mark.parametrize("which", ["-S", ""])
def test_the_program_gets_exactly_the_limits_that_were_set(ordinary, which):
    limit = f"{which} -s 100 -n 30 -t 50 -v 500000 -d 400000 -f 10000 -u 5000"
    bare = ordinary.run(*under(limit, "sh", "-c", SHOW)).stdout
    assert "102400" in bare
    assert ordinary.run(*under(limit, *run("sh", "-c", SHOW))).stdout == bare


def test_where_no_file_may_be_written_the_program_runs_and_the_user_is_told(ordinary):
    result = ordinary.run(*under("-f 0", *run("echo", "ran")))
    assert result.stdout == "ran\n"
    assert "File too large" in result.stderr


def test_where_no_process_may_be_started_the_program_runs_and_the_user_is_told(ordinary):
    result = ordinary.run(*under("-u 1", *run("echo", "ran")))
    assert result.stdout == "ran\n"
    assert "not profiling" in result.stderr


def test_a_helper_that_is_killed_is_not_silent(shell, programs):
    library = programs.build("names/die_at_rename.c", "-D_GNU_SOURCE", "-shared", "-fPIC")
    result = shell.run(*run("true"), env={"LD_PRELOAD": str(library)})
    assert "was killed (CPU time limit exceeded)" in result.stderr
    assert "`jobprof recover`" in result.stderr
    shell.run("jobprof", "recover")
    assert shell.step("p")["complete"]


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("limit", ["-s 256", "-S -f 0", "-f 1000"])
def test_srun_saves_a_sampled_run(user, busy, limit):
    said = user.run(*under(limit, "srun", "--profile=sample", "-n2", busy)).stderr
    assert "jobprof: job " in said
    report = user.run("jobprof", "report", *profiles(user)).stdout
    assert "-f 0" in limit or "keep_busy" in report
