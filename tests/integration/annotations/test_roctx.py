"""ROCTx ranges, against a stand-in for AMD's libraries."""

import pytest
from harness import APPS, by_path

LINKED = {
    "main": 1,
    "main/step": 3,
    "main/step/tick": 3,
    "main/first": 1,
    "main/first/second": 1,
    "main/(unnamed)": 1,
}


@pytest.fixture(scope="module")
def library(programs, tmp_path_factory):
    # libroctx64 gives its symbols a version, and librocprofiler-sdk-roctx does not.
    versions = tmp_path_factory.mktemp("roctx") / "versions"
    versions.write_text("ROCTX_4.1 { global: roctx*; local: *; };")

    def build(label, *flags):
        flags += (f"-Wl,--version-script={versions}",) if label == "old" else ()
        flags += ("-shared", "-fPIC", "-D_GNU_SOURCE", f'-DLABEL="{label}"')
        return programs.build("roctx/stand_in.c", *flags, "-ldl", name=f"lib{label}.so")

    return build


def profile(shell, *command, options=()):
    """Returns the counts and the warnings, having checked that the program saw no difference."""
    result = shell.run("jobprof", "run", *options, "-o", "p", "--", *command)
    assert result.stdout == shell.run(*command).stdout
    step = shell.step("p")
    return {path: r["calls"] for path, r in by_path(step["regions"]).items()}, step["warnings"]


@pytest.mark.parametrize(("label", "binding"), [("sdk", "lazy"), ("old", "lazy"), ("old", "now")])
def test_linked_calls_are_recorded_and_forwarded(shell, programs, library, label, binding):
    program = programs.build("roctx/linked.c", "-pthread", library(label), f"-Wl,-z,{binding}")
    assert f"ids 1 2\n{label} stop 1\n{label} stop 2\n" in shell.run(program).stdout
    assert profile(shell, program) == (LINKED, [])


def test_they_are_off_with_regions(shell, programs, library):
    program = programs.build("roctx/linked.c", "-pthread", library("sdk"), "-Wl,-z,lazy")
    assert profile(shell, program, options=["--profile=-regions"]) == ({}, [])


def test_a_library_that_forwards_to_another_counts_once(shell, programs, library):
    both = ("-Wl,--no-as-needed", library("old", "-DFORWARD"), library("sdk"))
    program = programs.build("roctx/linked.c", "-pthread", *both)
    assert "old mark tick\nsdk mark tick\n" in shell.run(program).stdout
    assert profile(shell, program) == (LINKED, [])


def test_libraries_are_caught_through_dlsym_and_keep_their_ids_apart(shell, programs, library):
    program = programs.build("roctx/loading.c", "-ldl")
    command = (program, library("sdk"), library("old", "-DWITHOUT_MARK"))
    output = shell.run(*command).stdout
    assert output.startswith("linked: 0\n")
    assert "can mark: 0\nold stop 1\nsdk stop 1\n" in output
    assert profile(shell, *command) == ({"pushed": 2, "a": 2, "a/pushed": 2, "a/b": 2}, [])


def test_a_fifth_copy_is_reported(shell, programs, library):
    copies = [shell.folder / f"libcopy{i}.so" for i in range(5)]
    for copy in copies:
        copy.write_bytes(library("sdk").read_bytes())
    calls, (warning,) = profile(shell, programs.build("roctx/loading.c", "-ldl"), *copies)
    assert calls["a/b/c/d"] == 2
    assert not any("e" in path.split("/") for path in calls)
    assert "ranges of a ROCTx library were not recorded" in warning
    assert "MPI" not in warning


def test_a_copy_inside_the_program_is_reported(shell, programs):
    program = programs.build("roctx/linked.c", APPS / "roctx/stand_in.c", "-pthread", "-rdynamic")
    calls, (warning,) = profile(shell, program)
    assert calls == {}
    assert "ranges of a ROCTx library were not recorded" in warning
