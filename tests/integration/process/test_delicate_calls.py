"""Calls on files and sleeps in programs that leave a wrapper little freedom."""

import csv
from pathlib import Path

import pytest
from harness import profile_unharmed

FLAGS = ("-D_GNU_SOURCE", "-pthread", "-ldl", "-lm")
IN_A_SCRIPT = ("sh", "-c", '"$@"; exit $?', "sh")
as_task_and_child = pytest.mark.parametrize("wrapper", [(), IN_A_SCRIPT], ids=["task", "child"])


@pytest.fixture
def delicate(programs):
    return programs.build("process/delicate.c", *FLAGS, "-Wl,-z,now")


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("spec", ["default", "trace"])
@as_task_and_child
def test_a_jump_out_of_a_call_leaves_no_lock_and_no_descriptor(shell, delicate, wrapper, spec):
    profile_unharmed(shell, *wrapper, delicate, "jumps", spec=spec)


@pytest.mark.slow
def test_a_thread_gets_the_descriptors_that_it_chooses(shell, delicate):
    profile_unharmed(shell, delicate, "redirects")


@pytest.mark.slow
@as_task_and_child
def test_files_on_a_small_signal_stack(shell, delicate, wrapper):
    profile_unharmed(shell, *wrapper, delicate, "small_stack")


@pytest.mark.slow(but=1)
@as_task_and_child
@pytest.mark.parametrize("case", ["filter_by_prctl", "filter_by_seccomp", "mild_filter"])
def test_a_program_that_confines_itself(shell, delicate, wrapper, case):
    step = profile_unharmed(shell, *wrapper, delicate, case)
    assert any("seccomp" in warning for warning in step["warnings"]) == (case != "mild_filter")


@pytest.mark.slow
def test_a_program_that_takes_the_address_of_dlopen(shell, programs):
    flags = ("-fno-pie", "-no-pie", "-Wl,--hash-style=sysv")
    profile_unharmed(shell, programs.build("process/delicate.c", *FLAGS, *flags), "takes_dlopen")


@pytest.mark.slow
def test_thread_sanitizer_finds_no_race_of_ours(shell, programs):
    program = programs.build("process/delicate.c", *FLAGS, "-fsanitize=thread")
    command = ("setarch", "-R", program, "threads")
    if shell.run(*command, check=False).returncode:
        pytest.skip("ThreadSanitizer does not run here")
    profile_unharmed(shell, *command)


def table(shell, name):
    text = shell.run("jobprof", "report", "p", "--table", name).stdout
    return list(csv.DictReader(text.splitlines()))


@pytest.mark.slow
def test_children_that_no_fork_handler_sees_have_their_own_journals(shell, delicate):
    assert profile_unharmed(shell, delicate, "raw_forks")["warnings"] == []
    (system,) = table(shell, "file_systems")
    assert (system["opens"], system["bytes_written"]) == ("8001", "8001")
    script = '"$0" raw_forks >/dev/null; ls "$JOBPROF_SPOOL"'
    listing = shell.run("jobprof", "run", "-o", "q", "--", "sh", "-c", script, delicate).stdout
    assert listing.count(".journal") >= 5


@pytest.mark.slow
def test_children_that_trap_floating_point_exceptions(shell, delicate):
    profile_unharmed(shell, delicate, "trapping_children")


@pytest.mark.slow
def test_a_link_that_is_read_over_its_own_name(shell, delicate):
    profile_unharmed(shell, delicate, "link_in_place")
    names = {Path(row["path"]).name for row in table(shell, "files")}
    assert "link" in names and not any("elsewhere" in name for name in names)
