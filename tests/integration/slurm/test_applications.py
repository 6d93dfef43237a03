"""Debian's GROMACS, HPC Challenge and Quantum ESPRESSO under srun --profile.

LAMMPS is in slurm/test_profile.py.
"""

import re
import shutil

import pytest
from harness import APPS, by_name, calls_by_path, profiles
from hostile import assert_fit_for_a_terminal

pytestmark = [pytest.mark.full, pytest.mark.alone]

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
SRUN = ("srun", "-N2", "-n2", "--kill-on-bad-exit")

WATER = """\
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""

SILICON = """\
&control
  calculation = 'scf', pseudo_dir = '/usr/share/espresso/pseudo', outdir = 'scratch'
/
&system
  ibrav = 2, celldm(1) = 10.2, nat = 2, ntyp = 1, ecutwfc = 15
/
&electrons
/
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
2 2 2 1 1 1
"""


def needs(program):
    missing = not shutil.which(program)
    return pytest.mark.skipif(missing, reason=f"no {program}: jobscripts/install-packages full")


def plain(slurm, *command):
    return slurm.run(*SRUN, *command, env=ONE_THREAD).stdout


def profiled(slurm, *command):
    """Returns the program's output and its MPI calls, after the checks that hold for any."""
    result = slurm.run(*SRUN, "--profile", *command, env=ONE_THREAD)
    job = re.search(r"^jobprof: job (\d+), step 0: ", result.stderr, re.MULTILINE)[1]
    assert_fit_for_a_terminal(slurm.run("jobprof", "report", job).stdout)
    step = slurm.step(job)
    assert (step["ranks"], step["nodes"], step["complete"], step["ended"]) == (2, 2, True, [])
    assert step["warnings"] == []
    return result.stdout, by_name(step["mpi"])


def total(calls, field, *names):
    return sum(calls[name][field] for name in names if name in calls)


def assert_all_that_was_sent_arrived(calls):
    messages = ("MPI_Send", "MPI_Isend", "MPI_Issend", "MPI_Recv", "MPI_Irecv", "MPI_Sendrecv")
    # Not broadcasts: pw.x makes many on communicators of one rank, where nobody receives.
    for names in (messages, ["MPI_Alltoall"], ["MPI_Allreduce"]):
        assert total(calls, "bytes_sent", *names) == total(calls, "bytes_received", *names) > 0


@needs("gmx_mpi")
def test_gromacs(slurm):
    steps = 50
    (slurm.folder / "topol.top").write_text(WATER)
    (slurm.folder / "grompp.mdp").write_text(f"nsteps = {steps}\ncoulombtype = PME\n")
    # Whole copies of the solvent's own box, so that no molecules overlap.
    slurm.run("gmx", "solvate", "-cs", "-box", 2 * 1.86206, "-o", "conf.gro", "-p")
    slurm.run("gmx", "grompp", "-maxwarn", 1)
    mdrun = ("gmx_mpi", "mdrun", "-reprod", "-npme", 0, "-dlb", "no", "-c")

    plain(slurm, *mdrun, "plain.gro")
    _, calls = profiled(slurm, *mdrun, "profiled.gro")
    # The library is stripped, and exports this function.
    kernel = calls_by_path(slurm.step(profiles(slurm)[0]))[
        "omp:nonbonded_verlet_t::dispatchNonbondedKernel"
    ]
    assert kernel >= (steps + 1) * 2 and kernel % (steps + 1) == 0
    assert (slurm.folder / "profiled.gro").read_text() == (slurm.folder / "plain.gro").read_text()
    # Forces are computed once more than there are steps, each time with a transpose of the PME
    # grid there and one back, on each rank.
    assert calls["MPI_Alltoall"]["calls"] == (steps + 1) * 2 * 2
    assert_all_that_was_sent_arrived(calls)


@needs("hpcc")
def test_hpcc(slurm):
    shutil.copy(APPS / "hpccinf.txt", slurm.folder)
    _, calls = profiled(slurm, "hpcc")
    output = (slurm.folder / "hpccoutf.txt").read_text()
    results = dict(re.findall(r"^(\w+)=(\S+)$", output, re.MULTILINE))
    assert (results["Success"], results["CommWorldProcs"]) == ("1", "2")
    assert results["MPIRandomAccess_Errors"] == "0"
    assert float(results["MPIFFT_maxErr"]) < 1e-12
    # Each receive that was posted is matched by a send, or cancelled.
    sends = total(calls, "calls", "MPI_Send", "MPI_Isend", "MPI_Issend", "MPI_Cancel")
    assert sends == total(calls, "calls", "MPI_Recv", "MPI_Irecv")
    assert_all_that_was_sent_arrived(calls)


@needs("pw.x")
def test_quantum_espresso(slurm):
    def energies(output):
        return re.findall(r"total energy += +(\S+) Ry", output)

    (slurm.folder / "si.in").write_text(SILICON)
    expected = energies(plain(slurm, "pw.x", "-in", "si.in"))
    output, calls = profiled(slurm, "pw.x", "-in", "si.in")
    assert energies(output) == expected
    assert float(expected[-1]) == pytest.approx(-15.8, abs=0.1)
    # Its timers count the FFTs of densities and wave functions. Each is one transpose on each rank,
    # and a run of any size makes one call besides.
    transforms = sum(map(int, re.findall(r"\bfft[sw]? +:.*\( *(\d+) calls\)", output)))
    assert calls["MPI_Alltoall"]["calls"] == 2 * (transforms + 1)
    assert_all_that_was_sent_arrived(calls)
