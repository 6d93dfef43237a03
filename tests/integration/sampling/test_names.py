"""How sampled addresses get their names, and when they must not."""

import os
import re
import shutil

import pytest
from call_paths import (
    OPTIMISED,
    about,
    build_paths,
    functions,
    line_of,
    rows_by_path,
    sample,
    settings,
)

IN_HEAVY = ("heavy", line_of("paths.c", "in heavy"))


def install(program, folder):
    """An old copy that is too large to be kept."""
    copy = shutil.copy(program, folder / "app")
    os.truncate(copy, 5 << 20)
    os.utime(copy, (0, 1e9))
    return copy


def hottest(step):
    return step["functions"][0]["name"], step["functions"][0]["line"]


def offset_of(shell, program, name):
    symbols = shell.run("nm", program).stdout
    return hex(int(re.search(rf"(\w+) t {name}\n", symbols)[1], 16))


@pytest.mark.alone
def test_cxx(shell, programs):
    step = sample(shell, programs.build("sampling/names.cpp", *OPTIMISED, compiler="c++"))
    assert functions(step)["physics::Solver<double>::step"]["total_s"]["sum"] == about(0.1)


@pytest.mark.slow
@pytest.mark.alone
def test_fortran_and_its_mpi_bindings(shell, programs):
    program = programs.build("sampling/names.f90", "-fno-inline", compiler="mpifort.openmpi")
    rows = rows_by_path(sample(shell, "mpirun.openmpi", "-n", 2, program))
    assert rows["main;waves;outside;physics::advance"][0]["total_s"]["max"] == about(0.4)
    assert rows["main;waves;outside;MPI_Barrier"][0]["line"] == line_of("names.f90", "waits here")


@pytest.mark.slow(but=2)
@pytest.mark.parametrize(
    "flags", ["-gdwarf-4", "-gsplit-dwarf", "-gz", "-flto", "-no-pie", "-Wl,--build-id=none"]
)
def test_ways_of_building(shell, programs, flags):
    step = sample(shell, build_paths(programs, flags), "heavy", "light")
    assert hottest(step) == IN_HEAVY
    assert rows_by_path(step)["main;light;inlined"][0]["inlined"]


def test_symbols_alone_and_stripped_code(shell, programs):
    program = build_paths(programs)
    shell.run("strip", "--strip-debug", "-o", "symbols", program)
    assert hottest(sample(shell, "./symbols", "heavy")) == ("heavy", None)
    shell.run("strip", "-o", "bare", program)
    step = sample(shell, "./bare", "heavy", folder="q")
    assert hottest(step) == (f"bare+{offset_of(shell, program, 'heavy')}", None)
    assert step["warnings"] == []


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("place", ["beside", ".debug", "by build id", "by checksum", "stale"])
def test_separate_debug_files(shell, programs, place):
    program = build_paths(programs, *(["-Wl,--build-id=none"] if place == "by checksum" else []))
    debug = shell.folder / (".debug/app.debug" if place == ".debug" else "app.debug")
    debug.parent.mkdir(exist_ok=True)
    shell.run("objcopy", "--only-keep-debug", program, debug)
    shell.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program, "app")
    if place == "by build id":
        digits = re.search(r"Build ID: (\w+)", shell.run("readelf", "-n", "app").stdout)[1]
        (shell.folder / "store/.build-id" / digits[:2]).mkdir(parents=True)
        debug.rename(shell.folder / "store/.build-id" / digits[:2] / f"{digits[2:]}.debug")
    elif place == "stale":
        shell.run("objcopy", "--only-keep-debug", build_paths(programs, "-no-pie"), debug)
    step = sample(
        shell, "./app", "heavy", spec=settings(shell, debug_folder=shell.folder / "store")
    )
    by_offset = (f"app+{offset_of(shell, program, 'heavy')}", None)
    assert hottest(step) == (by_offset if place == "stale" else IN_HEAVY)


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
@pytest.mark.parametrize(
    ("afterwards", "cause"), [("cp $1 app", "it has changed since"), ("rm app", "it was deleted")]
)
def test_a_binary_that_has_changed_is_not_used(shell, programs, flags, afterwards, cause):
    program = build_paths(programs, *flags)
    install(program, shell.folder)
    other = build_paths(programs, "-Dheavy=other", *flags)
    step = sample(shell, "sh", "-c", f"./app heavy; {afterwards}", "sh", other)
    assert hottest(step) == (f"app+{offset_of(shell, program, 'heavy')}", None)
    (warning,) = step["warnings"]
    assert f"{shell.folder}/app is shown by offsets, not names: {cause}" in warning


def test_a_fresh_binary_is_kept(shell, programs):
    script = 'cp "$0" app; ./app heavy; cp /bin/true app'
    step = sample(shell, "sh", "-c", script, build_paths(programs))
    assert (hottest(step), step["warnings"]) == (IN_HEAVY, [])


def test_damaged_debug_information_costs_only_the_lines(shell, programs):
    (shell.folder / "noise").write_bytes(bytes(range(256)) * 40)
    sections = (f"--update-section=.debug_{name}=noise" for name in ("info", "line"))
    shell.run("objcopy", *sections, build_paths(programs), "app")
    assert hottest(sample(shell, "./app", "heavy")) == ("heavy", None)


def test_a_binary_is_read_as_often_for_many_ranks_as_for_one(shell, programs):
    program = install(build_paths(programs), shell.folder)
    launch = ("mpirun.openmpi", "-n", 4, program, "light")
    trace = (
        "strace",
        "-f",
        "-o",
        "calls",
        "-e",
        "trace=openat",
        "-e",
        "signal=none",
        "-P",
        program,
    )
    shell.run(*trace, "jobprof", "run", "--profile", "sample", "-o", "p", "--", *launch)
    assert functions(shell.step("p"))["inlined"]["self_s"]["sum"] == pytest.approx(0.4, rel=0.25)
    opened = re.findall(r"O_RDONLY\|O_NONBLOCK\|O_CLOEXEC\)", (shell.folder / "calls").read_text())
    assert len(opened) <= 2 + 4  # for names and for lines; and each exec looks at its program
