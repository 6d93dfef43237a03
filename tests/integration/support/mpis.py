"""The MPI installations that tests run on: Debian's two, and newer ones from conda-forge."""

import fcntl
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import pytest
from harness import ROOT, Shell, local_environment

DOWNLOADS = ROOT / "build/downloads"
COMPILERS = {".c": "mpicc", ".cpp": "mpicxx", ".F90": "mpifort"}

# conda-forge's wrappers would ask for its own compilers. Transports stay inside this machine.
ENVIRONMENT = {
    **{f"{prefix}_CC": "gcc" for prefix in ("OMPI", "MPICH")},
    **{f"{prefix}_CXX": "g++" for prefix in ("OMPI", "MPICH")},
    **{f"{prefix}_FC": "gfortran" for prefix in ("OMPI", "MPICH")},
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "UCX_NET_DEVICES": "lo",
    "UCX_LOG_LEVEL": "error",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
}


def download(name, *commands):
    """Returns DOWNLOADS/name, which the commands make unless an earlier run finished doing so."""
    folder = DOWNLOADS / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    if not shutil.which(commands[0][0]):
        pytest.skip(f"{name} is installed with {commands[0][0]}, which is not on PATH")
    DOWNLOADS.mkdir(parents=True, exist_ok=True)
    # Groups of tests run side by side, and share the downloads and the installers' caches.
    with open(DOWNLOADS / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            for command in commands:
                Shell(DOWNLOADS, local_environment()).run(*command, timeout=900)
            complete.touch()
    return folder


def from_conda(name, *packages):
    return download(
        name, ("micromamba", "create", "-y", "-p", DOWNLOADS / name, "-c", "conda-forge", *packages)
    )


@dataclass(frozen=True)
class Mpi:
    name: str
    family: str  # "openmpi" or "mpich", which is also the suffix of Debian's commands
    package: str = ""  # on conda-forge
    standard_abi: bool = False
    lacks: set[str] = field(default_factory=set)

    def tool(self, name):
        if not self.package:
            return f"{name}.{self.family}"
        suffix = "_abi" if self.standard_abi and name != "mpiexec" else ""
        return from_conda(self.package.replace("=", ""), self.package) / "bin" / (name + suffix)

    def build(self, programs, source, *flags, name=None):
        """Builds a program of tests/apps/mpi."""
        compiler = self.tool(COMPILERS[Path(source).suffix])
        if self.package:
            flags += (f"-Wl,-rpath,{compiler.parents[1]}/lib",)
        return programs.build(
            f"mpi/{source}", "-D_GNU_SOURCE", *flags, compiler=compiler, env=ENVIRONMENT, name=name
        )

    def launch(self, ranks, *command):
        return (self.tool("mpiexec"), "-n", ranks, *command)

    def profile(self, shell, ranks, *command, env=None, **options):
        """Runs a command on some ranks, and leaves its profile in the folder "out"."""
        return run_profiled(shell, *self.launch(ranks, *command), env=env, **options)


def run_profiled(shell, *command, env=None, **options):
    env = ENVIRONMENT | (env or {})
    return shell.run("jobprof", "run", "-o", "out", "--", *command, env=env, **options)


OPEN_MPI = Mpi("openmpi", "openmpi", lacks={"large counts", "MPI 4"})
MPICH = Mpi("mpich", "mpich")
OPEN_MPI_5 = Mpi("openmpi5", "openmpi", "openmpi=5", lacks={"large counts"})
MPICH_5 = Mpi("mpich5", "mpich", "mpich=5", lacks={"Fortran modules"})
STANDARD_ABI = Mpi("abi", "mpich", "mpich=5", standard_abi=True, lacks={"Fortran"})
EVERY_MPI = (OPEN_MPI, MPICH, OPEN_MPI_5, MPICH_5, STANDARD_ABI)


def on(*mpis, having=None):
    """Runs a test with each of these as `mpi`, or with every one."""
    cases = [
        pytest.param(mpi, id=mpi.name, marks=[pytest.mark.full] if mpi.package else [])
        for mpi in mpis or EVERY_MPI
        if having not in mpi.lacks
    ]
    return pytest.mark.parametrize("mpi", cases)


def table(path, name):
    """The rows of a table in an HDF5 file, as dictionaries."""
    with h5py.File(path) as file:
        rows = file[name][()]
    values = ([v.decode() if isinstance(v, bytes) else v for v in row] for row in rows.tolist())
    return [dict(zip(rows.dtype.names, row, strict=True)) for row in values]


def step_table(shell, name):
    """A table of the only step in the folder "out"."""
    return table(shell.folder / "out/profile.h5", f"step-0/{name}")


def totals(step):
    """Calls, bytes sent and bytes received, by the name of the MPI call."""
    return {c["name"]: (c["calls"], c["bytes_sent"], c["bytes_received"]) for c in step["mpi"]}


def check_ring(shell, result, ranks=2, step=None):
    """Checks a run of tests/apps/mpi/ring.* on two ranks, of which `ranks` were profiled."""
    assert result.stdout.startswith("sum 8\n")
    each = {
        "MPI_Irecv": (1, 0, 12),
        "MPI_Send": (1, 12, 0),
        "MPI_Waitall": (1, 0, 0),
        "MPI_Allreduce": (1, 8, 8),
        "MPI_Allgather": (1, 4, 8),
        "MPI_Init": (1, 0, 0),
        "MPI_Finalize": (1, 0, 0),
    }
    # Bindings are free to choose the large-count form of a call, or MPI_Init_thread.
    found = totals(step or shell.step("out"))
    found = {name.removesuffix("_c").removesuffix("_thread"): row for name, row in found.items()}
    assert found == {name: tuple(ranks * n for n in row) for name, row in each.items()}
