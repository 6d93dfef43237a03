"""The always-on waiting of real programs, against the exact one of the same traced run."""

import re
import shutil
from pathlib import Path

import pytest
from mpis import ENVIRONMENT, OPEN_MPI

pytestmark = [pytest.mark.full, pytest.mark.alone]

SHARE_OF_RUN = 0.03
# Ranks that lose their CPUs are in MPI most of the time, and the error grows with that time.
SHARE_OF_MPI = 0.15
MELT = Path("/usr/share/lammps/examples/melt/in.melt")
CAVITY = Path("/usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity")
SETTINGS = ENVIRONMENT | {"OMP_NUM_THREADS": "1", "WM_PROJECT_DIR": "/usr/share/openfoam"}

WATER = """\
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""

DECOMPOSITION = """\
FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }
numberOfSubdomains 2;
method simple;
coeffs { n (2 1 1); }
"""


def needs(*paths):
    missing = not all(shutil.which(path) or Path(path).exists() for path in paths)
    return pytest.mark.skipif(missing, reason=f"no {paths[0]}: jobscripts/install-packages full")


def assert_sample_agrees_with_trace(shell, *command):
    (shell.folder / "job.yaml").write_text("profile: [trace]\nlimits: {trace: 64MiB}\n")
    launch = OPEN_MPI.launch(2, *command)
    shell.run("jobprof", "run", "--profile", "job.yaml", "-o", "out", "--", *launch, env=SETTINGS)
    waits = shell.step("out")["waits"]
    assert waits["method"] == "exact"
    exact_s, transfer_s = waits["wait_s"]["mean"], waits["transfer_s"]["mean"]
    run_s = exact_s / waits["wait_share"]
    allowed_s = max(SHARE_OF_RUN * run_s, SHARE_OF_MPI * (exact_s + transfer_s))
    assert waits["sampled_wait_s"]["mean"] == pytest.approx(exact_s, abs=allowed_s)
    return waits["wait_share"]


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), flags=re.MULTILINE)
    assert count == 1
    path.write_text(text)


@needs("lmp", MELT)
@pytest.mark.parametrize("is_even", [True, False], ids=["even", "uneven"])
def test_lammps(shell, is_even):
    script = Path(shutil.copy(MELT, shell.folder))
    edit(script, r"^run\s+250", "run 1000")
    if not is_even:
        edit(script, r"^fix\s+1 ", "balance 1.0 z 0.3\nfix 1 ")
        edit(script, r"^lattice", "processors * 1 2\nlattice")
    share = assert_sample_agrees_with_trace(shell, "lmp", "-in", script, "-log", "none")
    assert is_even or share > SHARE_OF_RUN


@needs("gmx_mpi")
def test_gromacs(shell):
    (shell.folder / "topol.top").write_text(WATER)
    (shell.folder / "grompp.mdp").write_text("nsteps = 300\ncoulombtype = PME\n")
    shell.run("gmx", "solvate", "-cs", "-box", 2 * 1.86206, "-o", "conf.gro", "-p")
    shell.run("gmx", "grompp", "-maxwarn", 1)
    assert_sample_agrees_with_trace(shell, "gmx_mpi", "mdrun", "-npme", 0, "-pin", "off")


@needs("icoFoam", CAVITY)
def test_openfoam(shell):
    shutil.copytree(CAVITY, shell.folder, dirs_exist_ok=True)
    system = shell.folder / "system"
    (system / "decomposeParDict").write_text(DECOMPOSITION)
    edit(system / "blockMeshDict", r"\(20 20 1\)", "(100 100 1)")
    edit(system / "controlDict", r"^deltaT .*", "deltaT 0.001;")
    edit(system / "controlDict", r"^endTime .*", "endTime 0.04;")
    shell.run("blockMesh", env=SETTINGS)
    shell.run("decomposePar", env=SETTINGS)
    assert_sample_agrees_with_trace(shell, "icoFoam", "-parallel")
