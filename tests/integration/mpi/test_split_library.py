"""From release 6, Open MPI's functions and the variables behind its handles lie in two libraries.
These tests need no such release; the other tests of MPI run on it where it is the system's."""

import pytest
from mpis import run_profiled, step_table, totals


@pytest.mark.parametrize("flag", ["-fPIC", "-no-pie"], ids=["in place", "copied to the program"])
def test_it_is_known_as_open_mpi(shell, programs, flag):
    def build(*flags, name=None):
        return programs.build("mpi/split_library.c", *flags, name=name)

    variables = build("-shared", "-fPIC", "-DVARIABLES", name="libopen_mpi.so")
    functions = build("-shared", "-fPIC", "-DFUNCTIONS", variables, name="libmpi.so")
    run_profiled(shell, build(flag, functions, variables))
    step = shell.step("out")
    assert (totals(step)["MPI_Send"], step["warnings"]) == ((1, 24, 0), [])
    assert [(row["peer"], row["bytes"]) for row in step_table(shell, "peers")] == [(0, 24)]
    names = {row["name"] for row in step_table(shell, "communicators")}
    assert names == {"MPI_COMM_WORLD", "MPI_COMM_SELF"}
