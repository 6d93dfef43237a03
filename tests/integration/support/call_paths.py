"""What the tests of sampling share: running a sampled program, and reading its call paths."""

from collections import defaultdict

import pytest
from harness import APPS, WITH_JOBPROF

OPTIMISED = ("-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-pthread")


def build_paths(programs, *flags, **options):
    return programs.build("sampling/paths.c", *OPTIMISED, *flags, *WITH_JOBPROF, **options)


def build_native(programs):
    """A library whose function `native` takes 0.2 s."""
    flags = ("-shared", "-fPIC", "-DKERNEL=native")
    return programs.build("sampling/kernel.c", *OPTIMISED, *flags, name="native.so")


def settings(shell, text="", **sample):
    """Writes a job file that samples, and returns its name."""
    keys = ", ".join(f"{key}: {value}" for key, value in sample.items())
    (shell.folder / "job.yaml").write_text(f"profile: [sample]\nsample: {{{keys}}}\n{text}\n")
    return "job.yaml"


def sample(shell, *command, spec="sample", folder="p", **options):
    shell.run("jobprof", "run", "--profile", spec, "-o", folder, "--", *command, **options)
    return shell.step(folder)


def functions(step):
    return {function["name"]: function for function in reversed(step["functions"])}


def rows_by_path(step, tree="call_paths"):
    """The rows of a tree by paths such as "main;solve". Those of one differ in their lines."""
    paths, rows = [], defaultdict(list)
    for row in step["sampling"][tree]:
        above = "" if row["parent"] is None else f"{paths[row['parent']]};"
        paths.append(above + row["name"])
        rows[paths[-1]].append(row)
    return dict(rows)


def seconds_by_path(step, key="total_s", tree="call_paths"):
    rows = rows_by_path(step, tree).items()
    return {path: sum(row[key]["sum"] for row in some) for path, some in rows}


def about(seconds):
    """A stretch of CPU time gains or loses a few samples at its ends."""
    return pytest.approx(seconds, abs=0.025, rel=0.08)


def line_of(source, comment):
    lines = (APPS / "sampling" / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.rstrip(" */").endswith(f" {comment}"))
    return number


STRESSES = ["everything", "sleeps", "own_signals", "catches_all", "waits_for_all", "coroutine"]


@pytest.fixture(scope="module")
def stress(programs):
    return programs.build("sampling/stress.cpp", *OPTIMISED, "-ldl", compiler="c++")
