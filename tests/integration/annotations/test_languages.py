"""jobprof's own guards and Fortran module, its CMake package, and regions of worker threads."""

import pytest
from harness import APPS, PREFIX, WITH_JOBPROF, by_path, calls_by_path, profile_unharmed

STRICT = ("-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror")
GUARDS = {
    "main": 1,
    "main/body": 5,
    "main/body/returns_early": 5,
    "main/body/returns_early/late": 3,
    "main/returns_early": 1,
    "main/returns_early/late": 1,
}
MARKED = {"main": 1, "main/steps": 1, "main/steps/solve": 3}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_guards_in_c(shell, programs, compiler):
    program = programs.build("process/guards.c", *STRICT, *WITH_JOBPROF, compiler=compiler)
    step = profile_unharmed(shell, program)
    assert (calls_by_path(step), step["warnings"]) == (GUARDS, [])


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ("regions: {exclude: body}", {"main": 1, "main/returns_early": 6}),
        ("limits: {region_depth: 2}", {"main": 1, "main/returns_early": 1, "main/body": 5}),
    ],
)
def test_a_guard_that_is_left_out_ends_nothing_else(shell, programs, settings, kept):
    (shell.folder / "job.yaml").write_text(settings)
    program = programs.build("process/guards.c", *STRICT, *WITH_JOBPROF, compiler="gcc")
    step = profile_unharmed(shell, program, spec="job.yaml")
    assert kept.items() <= calls_by_path(step).items()
    assert not any("unbalanced" in warning for warning in step["warnings"])


@pytest.mark.parametrize(("compiler", "standard"), [("g++", "c++98"), ("clang++", "c++20")])
def test_guards_in_cxx(shell, programs, compiler, standard):
    flags = (f"-std={standard}", *STRICT, "-Wno-long-long", *WITH_JOBPROF)
    step = profile_unharmed(shell, programs.build("process/guards.cpp", *flags, compiler=compiler))
    inside = ("odd", "even", "odd/fail", "even/fail")
    assert calls_by_path(step) == {
        "main": 1,
        "main/steps": 1,
        "main/steps/caught": 4,
        "main/empty": 1,
        **{f"main/steps/{path}": 2 for path in inside},
    }
    (loop,) = step["loops"]
    assert [part["first_index"] for part in loop["series"]] == [10, 11, 12, 13]
    assert step["warnings"] == []


@pytest.mark.parametrize("module", [(), (PREFIX / "include/jobprof.f90",)], ids=["mod", "source"])
def test_fortran(shell, module):
    source, flags = APPS / "process/marked.f90", ("-std=f2008", "-Wall", "-Werror")
    shell.run("gfortran", *flags, *module, source, "-o", "marked", *WITH_JOBPROF[len(module) :])
    step = profile_unharmed(shell, "./marked")
    assert (calls_by_path(step), step["warnings"]) == (MARKED, [])
    assert [part["first_index"] for part in step["loops"][0]["series"]] == [1, 2, 3, 4]
    assert step["metadata"] == {
        "mesh": "solve",
        "cells": "4096",
        "bytes": "5000000000",
        "dt": "0.25",
        "tolerance": "1e-09",
    }


def test_the_cmake_package_of_a_moved_installation(shell, public_prefix):
    shell.run("cmake", "-S", APPS / "process", "-B", "b", f"-DCMAKE_PREFIX_PATH={public_prefix}")
    shell.run("cmake", "--build", "b")
    assert calls_by_path(profile_unharmed(shell, "b/guards")) == GUARDS
    assert calls_by_path(profile_unharmed(shell, "b/marked")) == MARKED


@pytest.mark.parametrize("start", [(), ("env", "LD_PRELOAD=")], ids=["preloaded", "loaded late"])
def test_workers_lie_under_the_region_that_started_them(shell, programs, start):
    program = programs.build("process/workers.c", "-pthread", *WITH_JOBPROF)
    step = profile_unharmed(shell, *start, program)
    assert calls_by_path(step) == {
        "outside": 2,
        "first": 1,
        "first/work": 4,
        "first/delegate": 2,
        "first/delegate/leaf": 4,
        "first/grandchild": 1,
        "second": 1,
        "second/work": 3,
        "tick": 1,
        "tick/tick": 299,
    }
    second = by_path(step["regions"])["second"]
    assert second["self_s"]["sum"] == pytest.approx(second["time_s"]["sum"], abs=1e-8)
    assert step["warnings"] == []


def test_a_step_that_opts_out_does_not_load_the_library_itself(shell, programs):
    program = programs.build("process/guards.c", *STRICT, *WITH_JOBPROF, compiler="gcc")
    shell.run("jobprof", "run", "-o", "p", "--", "jobprof", "run", "--profile=none", "--", program)
    assert not any(step["regions"] for step in shell.report("p")["steps"])
