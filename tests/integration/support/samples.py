"""Profiles that the tests of tables and call trees share. Tests change only copies of them."""

import os
import re

import h5py
from gpus import MIB, device, kernel, operation, play, region
from harness import ROOT, WITH_JOBPROF, generate, made_once
from hostile import HOSTILE_NAMES
from mpis import MPICH
from waits import run_planted

AWKWARD_NAMES = ["=1+1", "a/b", "a\\", "\\xff", "'=2", "-3", "@x", "", 'x,"y";=4', *HOSTILE_NAMES]


def gpu_work(shell, programs):
    """Two ranks, of which the second is killed while it waits for its device."""
    flags = ("-D_GNU_SOURCE", f"-I{ROOT}/libprof", "-pthread", *WITH_JOBPROF, "-ldl")
    player = programs.build("gpu/player.c", *flags, compiler="mpicc.mpich")
    axpy = "_ZN4blas4axpyIfEEvPT_i"
    start = [device(0), device(1), ("init",)]
    first = region(
        "solve",
        *(kernel(axpy, 0, 100), kernel(axpy, 100, 400, stream=8)),
        operation("copy", "host to device", 500, 750, size=MIB),
        *(("call", "cudaMemcpy"), ("return",), ("wait", "cudaMemcpy"), ("return",)),
    )
    second = [
        kernel(axpy, 0, 50, device=1),
        operation("memset", "memset", 50, 70, device=1, size=4096),
        *(("settle",), ("begin", "output"), ("barrier",), ("wait", "cudaDeviceSynchronize")),
    ]
    ending = [("settle",), ("barrier",), ("barrier",)]
    play(shell, player, [*start, *first, *ending], [*start, *second, ("die",)], check=False)


def late_rank(shell, programs):
    """Two traced ranks, of which the second is late in each scene's chemistry."""
    run_planted(shell, programs, MPICH, "allreduce:5:10000", "recv:5:10000", spec="trace")


def awkward_names(shell, programs):
    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    shell.run("jobprof", "run", "-o", "out", "--", names, *AWKWARD_NAMES)


def two_steps(shell, _):
    """The first is large enough to stay in its file, and lacks ranks 0, 17 and 59."""
    folder = generate(shell, "out", 60)
    for rank in (0, 17, 59):
        (folder / f"step-0/rank-{rank}.h5").unlink()
    generate(shell, "out", 3, step=1, rows=10, command="./other")
    shell.run("jobprof", "report", "out")


def teams(shell, programs):
    program = programs.build("openmp/teams.c", "-fopenmp", *WITH_JOBPROF, compiler="gcc")
    shell.run("jobprof", "run", "-o", "out", "--", "mpiexec.mpich", "-n", 2, program, "nesting")


def loops_program(programs):
    return programs.build("process/loops.c", "-pthread", *WITH_JOBPROF)


def loop_shapes(shell, programs):
    launch = ("mpiexec.mpich", "-n", 3, loops_program(programs), "shapes")
    shell.run("jobprof", "run", "-o", "out", "--", *launch)


def sample(make, programs):
    """Returns the folder of the profile that one of the functions above makes."""
    return made_once(programs.folder / make.__name__, lambda shell: make(shell, programs)) / "out"


def unescaped(text, also=""):
    """The bytes of a name that is spelt with \\xNN, and with a \\ before each of `also`."""
    pattern = rb"\\x([0-9a-f]{2})" + (rb"|\\([%s])" % re.escape(also.encode()) if also else b"")
    return os.fsdecode(
        re.sub(pattern, lambda m: bytes.fromhex(m[1].decode()) if m[1] else m[2], text.encode())
    )


def stored(path, step, table):
    """A table of a merged file as dictionaries, with None for a real that is NaN."""

    def plain(value):
        value = value.tolist()
        return os.fsdecode(value) if isinstance(value, bytes) else None if value != value else value

    with h5py.File(path) as file:
        rows = file[f"step-{step}"][table][()] if table in file[f"step-{step}"] else []
        return [{name: plain(row[name]) for name in row.dtype.names} for row in rows]


def stored_tree(path, step):
    """The rows of a step's tree, each with its path."""
    tree = stored(path, step, "tree")
    for row in tree:
        row["path"] = [*(tree[row["parent"]]["path"] if row["parent"] >= 0 else ()), row["name"]]
    return tree
