"""Kokkos and Intel's ITT, with no annotations of ours: real libraries, which load a module."""

import re
from pathlib import Path

import pytest
from harness import calls_by_path, profile_unharmed
from mpis import from_conda

HEADERS = Path("/usr/include/trilinos")


@pytest.fixture
def kernels(programs):
    if not (HEADERS / "Kokkos_Core.hpp").exists():
        pytest.skip("libtrilinos-kokkos-dev is not installed")
    flags = (f"-isystem{HEADERS}", "-ltrilinos_kokkoscore")
    return programs.build("kokkos/kernels.cpp", *flags, compiler="g++")


@pytest.fixture
def other_tool(programs):
    return str(programs.build("kokkos/other_tool.c", "-shared", "-fPIC"))


def test_kernels_and_regions_with_no_fence_added(shell, kernels, other_tool):
    step = profile_unharmed(shell, kernels)
    inside = {path: calls for path, calls in calls_by_path(step).items() if "solve" in path}
    assert inside == {
        "solve": 1,
        "solve/fill": 3,
        "solve/section": 3,
        "solve/section/Norm2": 3,
        "solve/prefix": 1,
        "solve/physics::Push": 1,
        "solve/physics::Push/physics::Tag": 1,
        "solve/Kokkos::deep_copy": 1,
        "solve/done": 1,
        **{f"solve/{label}": 1 for label in ("5point", "3d_x", "L2norm", "2D/x", "N2")},
    }
    assert step["warnings"] == []

    def fences(**env):
        return int(re.search(r"fences (\d+)", shell.run(kernels, env=env).stdout)[1])

    assert fences(KOKKOS_PROFILE_LIBRARY=other_tool) > fences(), "the program can see fences"


@pytest.mark.parametrize("way", ["variable", "flag"])
def test_the_users_kokkos_tool_comes_first(shell, kernels, other_tool, way):
    words = (f"--kokkos-tools-library={other_tool}",) if way == "flag" else ()
    env = {} if words else {"KOKKOS_PROFILE_LIBRARY": other_tool}
    assert "the other tool saw prefix" in shell.run(kernels, *words, env=env).stdout
    step = profile_unharmed(shell, kernels, *words, env=env)
    assert step["regions"] == [] and "Kokkos has been given another tool" in step["warnings"][0]


def test_kokkos_can_be_left_alone(shell, kernels):
    for options in ({"env": {"KOKKOS_TOOLS_LIBS": ""}}, {"spec": "-regions"}):
        step = profile_unharmed(shell, kernels, **options)
        assert (step["regions"], step["warnings"]) == ([], [])


def test_no_variable_is_set_for_them(shell):
    listing = shell.run("jobprof", "run", "--", "env").stdout
    assert "KOKKOS" not in listing and "ITTNOTIFY" not in listing


@pytest.fixture
def tasks(programs):
    folder = from_conda("ittapi", "--no-deps", "ittapi=3.23.0")
    (library,) = folder.glob("lib*/libittnotify.a")
    return programs.build("itt/tasks.c", f"-I{folder}/include", library, "-ldl", "-pthread")


@pytest.mark.full
def test_itt_tasks_and_pauses(shell, tasks):
    step = profile_unharmed(shell, tasks)
    assert calls_by_path(step) == {
        "app:main": 1,
        "app:main/app:step": 3,
        "app:main/app:step/io:write": 3,
        "app:main/app:request": 2,
    }
    assert step["regions"][0]["time_s"]["sum"] < step["elapsed_s"] - 0.2
    assert step["warnings"] == []


@pytest.mark.full
def test_the_users_itt_collector_comes_first(shell, tasks, other_tool):
    step = profile_unharmed(shell, tasks, env={"INTEL_LIBITTNOTIFY64": other_tool})
    assert step["regions"] == [] and "ITT has been given another collector" in step["warnings"][0]
