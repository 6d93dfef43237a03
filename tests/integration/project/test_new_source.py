"""docs/contributing.md's recipe: a source is one folder on each side, and a line in each list.

The build makes such a product from tests/example_source, whose source counts sched_yield.
"""

import csv
import io
import shutil
import sys

import h5py
import pytest
from harness import PREFIX, TOOLS, WITH_JOBPROF, Shell, local_environment

BUILT = TOOLS.parent / "example_source"
SUMS = {"": 3, "child": 300, "outer": 6, "outer/inner": 30}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    copy = shutil.copytree(PREFIX, tmp_path_factory.mktemp("example") / "prefix", symlinks=True)
    shutil.copy(BUILT / "jobprof", copy / "bin")
    shutil.copy(BUILT / "preload.so", copy / "lib/jobprof")
    return copy


def profiled(folder, prefix, programs, *arguments, spec="default"):
    environment = local_environment()
    environment["PATH"] = f"{prefix}/bin:{environment['PATH']}"
    environment["PYTHONPATH"] = f"{prefix}/lib/jobprof/python"
    shell = Shell(folder, environment)
    program = programs.build("process/yields.c", *WITH_JOBPROF)
    launch = ("mpirun.openmpi", "-n", 3, program, *arguments)
    shell.run("jobprof", "run", "--profile", spec, "-o", "p", "--", *launch)
    return shell


@pytest.fixture(scope="module")
def small(tmp_path_factory, prefix, programs):
    return profiled(tmp_path_factory.mktemp("small"), prefix, programs)


def table(shell, name, *options):
    command = ("jobprof", "report", "p", "--format", "csv", "--table", name, *options)
    return list(csv.DictReader(io.StringIO(shell.run(*command).stdout)))


def sums(shell, *options):
    return {row["path"]: int(row["calls"]) for row in table(shell, "yields", *options)}


def by_rank(shell, *options):
    rows = table(shell, "rank_yields", *options)
    return {(int(row["rank"]), row["path"]): int(row["calls"]) for row in rows}


def test_it_is_stored_and_merged(small):
    with h5py.File(small.folder / "p/profile.h5") as profile:
        (step,) = profile.values()
        assert step["yields"]["calls"].sum() == step["rank_yields"]["calls"].sum() == 339
    assert sums(small) == SUMS
    assert by_rank(small) == {
        (rank, path): calls
        for rank in range(3)
        for path, calls in {"": 1, "child": 100, "outer": rank + 1, "outer/inner": 10}.items()
    }


def test_it_is_in_every_format(small, browser):
    rows = small.step("p")["yields"]
    assert {"/".join(row["path"] or []): row["calls"] for row in rows} == SUMS
    text = small.run("jobprof", "report", "p").stdout.partition("\nYields")[2]
    assert ["child", "300"] in [line.split() for line in text.splitlines()]
    script = "import jobprof; c = jobprof.load('p')['yields'].calls; print(c.dtype, c.sum())"
    dtype, total = small.run(sys.executable, "-c", script).stdout.split()
    assert (dtype.lower(), total) == ("int64", "339")
    browser.open(small.folder / "p/report.html")
    assert "child 300" in browser.text("#table-yields")


def test_it_follows_the_filters(small):
    assert sums(small, "--region", "inner") == {"outer/inner": 30}
    assert by_rank(small, "--ranks", "2", "--region", "outer") == {
        (2, "outer"): 3,
        (2, "outer/inner"): 10,
    }
    assert small.step("p", "--ranks", "2")["yields"] is None
    assert "only for all ranks" in small.run("jobprof", "report", "p", "--ranks", "2").stdout


def test_a_step_that_stays_in_its_file_and_is_merged_in_parallel(tmp_path, prefix, programs):
    shell = profiled(tmp_path, prefix, programs, 3000)
    many = {f"many/r{i}": 3 for i in range(3000)}
    for _ in range(2):
        assert sums(shell) == SUMS | many
        assert by_rank(shell, "--ranks", "0,2", "--region", "many/r299?") == {
            (rank, f"many/r299{i}"): 1 for rank in (0, 2) for i in range(10)
        }
        shell.run("jobprof", "merge", "--processes", 3, "p")


def test_its_totals_survive_the_folding_of_names(tmp_path, prefix, programs):
    counts = sums(profiled(tmp_path, prefix, programs, 25000))
    assert counts["many/(other regions)"] > 0
    assert sum(counts.values()) == 339 + 3 * 25000


def test_a_jobprof_without_it_reads_the_rest(small, shell):
    step = shell.step(small.folder / "p/profile.h5")
    assert "yields" not in step and step["complete"]
