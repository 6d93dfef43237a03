"""What the default profile adds to whole applications on two ranks, in paired runs."""

import re
import shutil
import statistics
import time
from pathlib import Path

from common import JOBPROF, MPIRUN, ROOT, Figures, Rows, run
from sampling_costs import MELT, prepare_water

PAIRS = 9
NAMES = ("LAMMPS", "GROMACS", "hpcc")
TARGETS = {"LAMMPS": 1.0, "hpcc": 3.0}

APPLICATION_ROWS: Rows = {
    f"{name}, whole run: {figure}": ("% added", TARGETS.get(name) if figure == "median" else None)
    for name in NAMES
    for figure in ("median", "lower quartile", "upper quartile")
}


def seconds_of(*command: str) -> float:
    shutil.rmtree("whole", ignore_errors=True)
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def overhead(name: str, *program: str) -> Figures:
    """Until the profile and its page are written. Which of a pair goes first alternates."""
    bare = ("env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", *MPIRUN, "-n", "2", *program)
    commands = [bare, (JOBPROF, "run", "-o", "whole", "--", *bare)]
    pairs = []
    for turn in range(PAIRS):
        order = -1 if turn % 2 else 1
        pairs.append([seconds_of(*command) for command in commands[::order]][::order])
    print(f"{name} takes {statistics.median(without for without, _ in pairs):.1f} s")
    lower, median, upper = statistics.quantiles([100 * (b / a - 1) for a, b in pairs])
    rows = (row for row in APPLICATION_ROWS if row.startswith(name))
    return dict(zip(rows, (median, lower, upper), strict=True))


def application_costs() -> Figures:
    Path("in.melt").write_text(re.sub(r"(?m)^run.*", "run 4000", MELT.read_text()))
    prepare_water(steps=1500)
    hpcc = (ROOT / "tests/apps/hpccinf.txt").read_text()
    Path("hpccinf.txt").write_text(hpcc.replace("200 N", "2000 N"))
    gromacs = ("gmx_mpi", "mdrun", "-nobackup", "-npme", "0", "-dlb", "no", "-notunepme")
    return (
        overhead("LAMMPS", "lmp", "-in", "in.melt", "-log", "none")
        | overhead("GROMACS", *gromacs)
        | overhead("hpcc", "hpcc")
    )
