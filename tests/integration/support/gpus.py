"""GPU work with no GPU: PoCL, and scripts for tests/apps/gpu/player.c, whose times are exact."""

import pytest
from harness import ROOT, WITH_JOBPROF, Shell, local_environment
from mpis import ENVIRONMENT

POCL = {
    "OCL_ICD_VENDORS": "pocl.icd",
    "POCL_CACHE_DIR": str(ROOT / "build/pocl-cache"),
    "POCL_MAX_PTHREAD_COUNT": "2",
}


def kernels(step):
    """The counts of launches, by region."""
    return {"/".join(row["region"]): row["calls"] for row in step["gpu"] if row["kind"] == "kernel"}


US = 1000  # in nanoseconds
MIB = 1 << 20


def exactly(microseconds):
    return pytest.approx(microseconds / 1e6, abs=1e-9)


def device(index, name=None, model="G100", backend="cuda"):
    return ("device", index, backend, name or f"GPU-{index}", model)


def operation(kind, name, begin_us, end_us, device=0, stream=7, size=0):
    return (kind, name, device, stream, 10**9 + begin_us * US, 10**9 + end_us * US, size)


def kernel(name, begin_us, end_us, **where):
    return operation("kernel", name, begin_us, end_us, **where)


def region(name, *commands):
    return [("begin", name), *commands, ("end", name)]


def in_turn(rank, *commands):
    """Three ranks settle one by one, as none waits long for another that has lost its CPU."""
    return [*[("barrier",)] * (1 + rank), *commands, ("settle",), *[("barrier",)] * (2 - rank)]


def write_scripts(shell, scripts):
    """Busy time is cut to the length of the run, so each rank outlasts its operations."""
    for rank, script in enumerate(scripts):
        lines = ("\t".join(map(str, command)) + "\n" for command in [("sleep", 20), *script])
        (shell.folder / f"script.{rank}").write_text("".join(lines), errors="surrogateescape")


def play(shell, player, *scripts, env=None, check=True):
    """Runs a rank for each script, and leaves the profile in "out". Returns the summary."""
    write_scripts(shell, scripts)
    launcher = ("mpiexec.mpich", "-n", len(scripts)) if len(scripts) > 1 else ()
    command = ("jobprof", "run", "-o", "out", "--", *launcher, player)
    node = {"SLURMD_NODENAME": "n1"}  # the length of its name changes the table of devices
    return shell.run(*command, env=ENVIRONMENT | node | (env or {}), check=check).stderr


def table_in(text, title):
    """The lines of a table, without its headings, with single spaces between their words."""
    lines = text.split(f"\n{title} ")[1].split("\n\n")[0].splitlines()[1:]
    return [" ".join(line.split()) for line in lines]


@pytest.fixture(scope="module")
def player(programs):
    flags = ("-D_GNU_SOURCE", f"-I{ROOT}/libprof", "-pthread", *WITH_JOBPROF, "-ldl")
    return programs.build("gpu/player.c", *flags, compiler="mpicc.mpich")


@pytest.fixture(scope="module")
def three_ranks(player, tmp_path_factory):
    """Ranks 0 and 1 overlap on one device, rank 2 has another, and a third idles.

    In microseconds, the first device runs kernels over 0-600 and 700-900, and is busy over 0-1000.
    The second runs a kernel for 400. Before MPI_Init, the first runs one for 50.
    """
    axpy = "_ZN4blas4axpyIfEEvPT_i"
    work = [
        [
            *region("solve", kernel(axpy, 0, 100), kernel(axpy, 100, 400, stream=8), ("launch",)),
            kernel("reduce", 700, 900),
            operation("copy", "host to device", 500, 750, size=MIB),
            *region("solve", ("wait", "cudaDeviceSynchronize"), ("sleep", 10), ("return",)),
        ],
        [
            *region("solve", ("call", "cudaLaunchKernel"), kernel(axpy, 100, 600), ("return",)),
            operation("copy", "host to device", 250, 1000, size=3 * MIB),
            operation("memset", "memset", 0, 250, size=4096),
        ],
        region("output", kernel(axpy, 0, 400, device=1)),
    ]
    scripts = [
        [
            *(device(index) for index in range(3)),
            *([kernel("warm_up", -100, -50)] if rank == 0 else []),
            ("init",),
            *region("main", *own, ("sleep", 5)),
            *in_turn(rank),
            ("finalize",),
        ]
        for rank, own in enumerate(work)
    ]
    shell = Shell(tmp_path_factory.mktemp("three-ranks"), local_environment())
    shell.summary = play(shell, player, *scripts)
    return shell


AXPY = "void blas::axpy<float>(float*, int)"
