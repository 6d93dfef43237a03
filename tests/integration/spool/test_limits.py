"""Programs under limits of their own: they run as they do bare, and the report is true."""

import pytest
from harness import WITH_JOBPROF, calls_by_path
from harness import profile_unharmed as profile


@pytest.fixture
def limits(programs):
    return programs.build("spool/limits.c", *WITH_JOBPROF)


def under(limit, *command):
    return ("bash", "-c", f'ulimit {limit}; exec "$@"', "bash", *command)


@pytest.mark.slow(but=1)
@pytest.mark.parametrize(
    ("stack", "layout"),
    [(8192, ()), ("unlimited", ()), (1 << 20, ("setarch", "-R")), (8192, ("setarch", "-L"))],
    ids=["usual", "no stack limit", "not randomised", "upwards"],
)
def test_mlockall_under_the_usual_limit(ordinary, public_build, stack, layout):
    program = public_build("spool/limits.c", annotated=True)
    command = under(f"-l 8192 -s {stack}", *layout, program, "locks")
    if ordinary.run(*command, check=False).stdout != "mlockall: 0\nthen 2 MiB: 1\n":
        pytest.skip("these limits cannot be set here")
    step = profile(ordinary, *command)
    assert sum(calls_by_path(step).values()) == 7001
    assert not [warning for warning in step["warnings"] if "limit" in warning or "full" in warning]


@pytest.mark.parametrize("spec", ["default", "trace"])
def test_a_malloc_of_nearly_all_the_address_space(shell, limits, spec):
    assert shell.run(*under("-v 500000", limits, "allocates")).stdout.endswith(": 1\n")
    step = profile(shell, *under("-v 500000", limits, "allocates"), spec=spec)
    assert calls_by_path(step) == {"region 0": 1}


def test_many_names_stop_at_their_share_of_a_limit_and_lose_no_call(shell, limits):
    assert shell.run(*under("-v 32000", limits, "floods")).stdout.endswith(": 1\n")
    step = profile(shell, *under("-v 32000", limits, "floods"))
    assert sum(calls_by_path(step).values()) == 100001
    assert any("too many region names" in warning for warning in step["warnings"])


def test_threads_past_its_share_of_a_limit_go_unrecorded_and_the_report_says_so(shell, limits):
    step = profile(shell, *under("-v 32000", limits, "threads"))
    assert step["per_rank"][0]["exit_code"] == 0
    assert 10 < calls_by_path(step)["region 0"] < 61
    assert any("too little memory" in warning for warning in step["warnings"])


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("limit", ["-v 30000", "-v 6000", "-d 1000", "-f 0", "-f 4"])
def test_the_time_of_a_program_under_a_tight_limit(shell, limit):
    step = profile(shell, *under(limit, "sh", "-c", "sleep 0.3; exit 3"))
    assert step["elapsed_s"] >= 0.3
    assert step["per_rank"][0]["exit_code"] == 3
    cause = "limit on the size of files" if "-f" in limit else "limit on memory"
    assert any(cause in warning for warning in step["warnings"]) == (limit != "-v 30000")


def test_a_limit_of_no_bytes_under_mpirun(shell):
    step = profile(shell, "mpirun.openmpi", "-n", 2, *under("-f 0", "sleep", "0.3"))
    assert step["elapsed_s"] >= 0.3
    assert [rank["exit_code"] for rank in step["per_rank"]] == [0, 0]
    assert any("ulimit -f" in warning for warning in step["warnings"])


def test_a_kernel_that_cannot_populate_a_mapping(shell, limits):
    """As before Linux 5.14."""
    refuse = ("strace", "-fo", "/dev/null", "-e", "inject=madvise:error=EINVAL", "-e", "madvise")
    step = profile(shell, *refuse, limits, "waits")
    assert sum(calls_by_path(step).values()) == 5001
