"""What the `sample` feature costs, and how right its answers are."""

import bisect
import json
import re
import shutil
import statistics
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from common import JOBPROF, MPIRUN, Figures, Rows, build, least, results, run

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
SAMPLED = [JOBPROF, "run", "--profile", "sample", "-o", "sampled", "--"]
TOP = 10

SAMPLING_ROWS: Rows = {
    "sampling LAMMPS, added": ("%", 1),
    "its partial call paths": ("%", 0.5),
    "its memory, added": ("MiB", None),
    "the same for ten times as long": ("x", 1.02),
    "naming and merging its samples, added": ("ms", None),
    "error of a 3:1 split": ("points", 3),
    "GROMACS's top 10 that perf's lacks": ("", 1),
    "their largest difference in share": ("points", 2),
    "sampled: OpenMP region, added": ("ns", None),
    "sampled: OpenCL launch, added": ("us", None),
    "sampled: preloaded true": ("x bare", None),
}


def take_step() -> Any:
    (step,) = json.loads(run(JOBPROF, "report", "--format", "json", "sampled"))["steps"]
    shutil.rmtree("sampled")
    return step


def sampled_results(*command: str) -> Figures:
    figures = results(*SAMPLED, *command)
    shutil.rmtree("sampled")
    return figures


def melt(steps: int, spec: str) -> Any:
    Path("in.melt").write_text(re.sub(r"(?m)^run.*", f"run {steps}", MELT.read_text()))
    command = [JOBPROF, "run", "--profile", spec, "-o", "sampled", "--", *MPIRUN, "-n", "2"]
    run(*command, "lmp", "-in", "in.melt", "-log", "none")
    written_s = Path("sampled/report.html").stat().st_mtime
    step = take_step()
    step["memory"] = statistics.mean(rank["peak_memory_bytes"] for rank in step["per_rank"])
    step["after_s"] = written_s - max(rank["end_unix_s"] for rank in step["per_rank"])
    return step


def lammps() -> Figures:
    library = re.findall(r"=> (\S*/liblammps\S*)", run("ldd", str(shutil.which("lmp"))))[0]
    program = build("sampled_lammps", "mpicc.openmpi")
    ratio = sampled_results(*MPIRUN, "-n", "1", program, library, str(MELT))["ratio"]
    plain, short, long = melt(1500, "default"), melt(1500, "sample"), melt(15000, "sample")
    sampling = long["sampling"]
    return {
        "sampling LAMMPS, added": 100 * (ratio - 1),
        "its partial call paths": 100 * sampling["partial_samples"] / sampling["samples"],
        "its memory, added": (short["memory"] - plain["memory"]) / 2**20,
        "the same for ten times as long": long["memory"] / short["memory"],
        "naming and merging its samples, added": 1000 * (long["after_s"] - plain["after_s"]),
    }


def split() -> Figures:
    run(*SAMPLED, build("known_split"))
    seconds = {row["name"]: row["self_s"]["sum"] for row in take_step()["functions"]}
    share = seconds["three_parts"] / (seconds["three_parts"] + seconds["one_part"])
    return {"error of a 3:1 split": abs(100 * share - 75)}


@cache
def function_starts(path: str) -> list[int]:
    """readelf's view of them. perf gives a stripped library's addresses one by one."""
    frames = run("readelf", "--debug-dump=frames,no-follow-links", path)
    return sorted(int(start, 16) for start in re.findall(r" FDE .* pc=(\w+)\.\.", frames))


def shares_by_perf() -> Counter[str]:
    libraries = map(Path, re.findall(r"=> (/\S+)", run("ldd", str(shutil.which("gmx")))))
    links = {library.resolve().name: library for library in libraries}
    table = ("--stdio", "--comms", "gmx", "--fields", "sample,dso,sym", "--field-separator", "|")
    listing = run("perf", "report", "-i", "perf.data", *table)
    counts: Counter[str] = Counter()
    for count, file, name in re.findall(r"(?m)^ *(\d+) *\|(\S+) *\|\[\.\] (.*?) *$", listing):
        if name.startswith("0x") and file in links:
            starts = function_starts(str(links[file]))
            start = starts[bisect.bisect(starts, int(name, 16)) - 1]
            name = f"{links[file].name}+{start:#x}"
        counts[name] += int(count)
    return counts


def prepare_water(steps: int) -> None:
    includes = "".join(f'#include "oplsaa.ff/{name}.itp"\n' for name in ("forcefield", "spce"))
    Path("topol.top").write_text(f"{includes}[ system ]\nwater\n[ molecules ]\n")
    Path("grompp.mdp").write_text(f"nsteps = {steps}\ncoulombtype = PME\n")
    run("gmx", "solvate", "-cs", "-box", str(2 * 1.86206), "-o", "conf.gro", "-p")
    run("gmx", "grompp", "-maxwarn", "1")


def gromacs() -> Figures:
    if not shutil.which("gmx") or not shutil.which("perf"):
        return {}
    prepare_water(steps=2000)
    record = ("perf", "record", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "997")
    run(*record, *SAMPLED, "gmx", "mdrun", "-nt", "1")
    step, theirs = take_step(), shares_by_perf()
    ours = {
        row["name"]: row["self_s"]["sum"] / step["sampling"]["cpu_s"]
        for row in step["functions"][:TOP]
    }
    differences = (abs(share - theirs[name] / theirs.total()) for name, share in ours.items())
    return {
        "GROMACS's top 10 that perf's lacks": len(ours.keys() - dict(theirs.most_common(TOP))),
        "their largest difference in share": 100 * max(differences),
    }


def calls() -> Figures:
    def added(name: str, *command: str) -> float:
        sampled = least([sampled_results(*command) for _ in range(5)])
        plain = least([results(JOBPROF, "run", "--", *command) for _ in range(5)])
        return sampled[name] - plain[name]

    region = ("env", "OMP_NUM_THREADS=1", build("parallel_regions", "gcc", "-fopenmp"))
    launch = ("env", "POCL_DEVICES=basic", build("opencl_launch", "cc", "-lOpenCL"))
    spawn = sampled_results(build("spawn"))
    figures = {
        "sampled: OpenMP region, added": added("parallel", *region),
        "sampled: OpenCL launch, added": added("launch", *launch) / 1000,
        "sampled: preloaded true": spawn["true"] / spawn["true_bare"],
    }
    Path(region[-1]).unlink()
    return figures


def sampling_costs() -> Figures:
    return lammps() | split() | gromacs() | calls()
