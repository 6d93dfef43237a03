"""A walk of the stack does no harm wherever a call is made, and still finds the path."""

import re
import shutil

import pytest
from call_paths import OPTIMISED, line_of
from call_sites import build, calls_by, seconds_by_costly_path
from harness import profile_unharmed
from mpis import ENVIRONMENT, MPICH


@pytest.fixture(scope="module")
def harm(programs):
    return programs.build("sites/harm.c", *OPTIMISED, "-Wl,-z,now", "-ldl")


PATHS = {
    "in_handler": "main;in_handler;.*handle;nap",
    "in_malloc": "main;in_malloc;malloc;nap",
    "on_small_stack": ".*coroutine;nap",
    "in_loader": "main;in_loader;.*in_constructor;nap",
    "beside_held_loader": "main;beside_held_loader;nap",
}


def seconds_in(step, pattern):
    paths = seconds_by_costly_path(step)
    return sum(seconds for path, seconds in paths.items() if re.fullmatch(pattern, path))


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("place", PATHS)
def test_a_sleep_in_a_delicate_place(shell, programs, harm, place):
    library = programs.build("sites/harm.c", *OPTIMISED, "-DLIBRARY", "-shared", "-fPIC")
    shutil.copy(library, shell.folder / "harm.so")
    step = profile_unharmed(shell, harm, place)
    assert seconds_in(step, PATHS[place]) >= 0.119, seconds_by_costly_path(step)


@pytest.mark.slow
def test_a_sleep_that_is_left_by_a_jump_does_not_stay_open(shell, harm):
    step = profile_unharmed(shell, harm, "left_by_jump")
    assert [site for site in step["call_sites"] if site["open_ranks"]] == []


@pytest.mark.slow
def test_a_sleep_that_never_returns_has_its_line(shell, harm):
    site = profile_unharmed(shell, harm, "until_killed")["call_sites"][0]
    line = line_of("../sites/harm.c", "for good")
    assert (site["function"], site["line"], site["open_ranks"]) == ("until_killed", line, 1)
    assert site["time_s"]["sum"] > 0.4


@pytest.mark.slow
def test_children_have_paths_of_their_own_also_in_a_sum(shell, harm):
    step = profile_unharmed(shell, harm, "in_children")
    assert not step["warnings"]
    assert seconds_in(step, "main;in_children;in_child;nap") > 120 * 0.119, seconds_by_costly_path(
        step
    )


@pytest.mark.slow
def test_no_binary_is_copied_into_the_spool(shell, programs):
    program = shutil.copy(build(programs, MPICH, "callers.c", "-pthread"), shell.folder / "fresh")
    listing = MPICH.profile(shell, 1, "sh", "-c", f'{program} && ls "$JOBPROF_SPOOL"').stdout
    assert ".journal" in listing and ".module" not in listing
    assert calls_by(shell.step("out"), "function")["MPI_Send", "work"] == 15000


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_valgrind_has_no_complaint_and_the_sites_are_there(shell, programs):
    program = build(programs, MPICH, "callers.F90", "-DF08", "-ffree-line-length-none")
    command = MPICH.launch(1, "valgrind", "-q", program)
    result = shell.run("jobprof", "run", "-o", "out", "--", *command, env=ENVIRONMENT)
    assert not re.search(r"preload\.so|libprof|sigprocmask", result.stderr), result.stderr
    assert calls_by(shell.step("out"), "function")["MPI_Send", "callers"] == 125
