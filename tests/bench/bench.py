"""Measures what jobprof costs. Each figure is stated against a baseline from the same run."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from annotation_costs import ANNOTATION_ROWS, annotation_costs
from application_costs import APPLICATION_ROWS, application_costs
from common import (
    MPIRUN,
    NO_TOOL,
    OURS,
    PREFIX,
    ROOT,
    Figures,
    Rows,
    Tool,
    build,
    least,
    least_times,
    results,
    run,
)
from exact_costs import EXACT_ROWS, exact_costs
from export_costs import EXPORT_ROWS, export_costs
from io_costs import IO_ROWS, io_costs
from live_costs import LIVE_ROWS, live_costs
from merge_costs import MERGE_ROWS, merge_costs
from roofline_costs import ROOFLINE_ROWS, roofline_costs
from sampling_costs import SAMPLING_ROWS, sampling_costs
from site_costs import SITE_ROWS, site_costs
from trace_costs import TRACE_ROWS, trace_costs

MELT = "/usr/share/lammps/examples/melt/in.melt"
RUNS = 15

ROWS: Rows = {
    "floor: two clock reads": ("ns", None),
    "MPI_Send to MPI_PROC_NULL, added": ("x floor", 1.15),
    "8-byte ping-pong, one way, added": ("x floor", 1.5),
    "the same with Irecv and Wait": ("x floor", None),
    "MPI_Test that finds nothing, added": ("x floor", 0.3),
    "MPI_Send and MPI_Recv to itself, added to each": ("x floor", None),
    "the same with Irecv, Isend and Waitall": ("x floor", None),
    "MPI_Allreduce of 8 bytes, added": ("x floor", None),
    "memory added to a rank": ("MiB", 1.0),
    "region by name": ("x floor", 1.2),
    "region, cycling 1,000 names": ("x floor", 1.75),
    "the same through one buffer": ("x floor", None),
    "region by handle": ("x floor", None),
    "preloaded true": ("x bare", 1.2),
    "a short child that records": ("x bare", None),
    "LAMMPS instructions added, 1 rank": ("%", 0.2),
    "LAMMPS instructions added, 2 ranks": ("%", 0.2),
    "--profile on a four-rank step, added": ("ms", 100),
    "the same, automatic and too short": ("ms", None),
    "a step after 1,000 others": ("x early", None),
    "OpenCL launch, bare": ("us", None),
    "OpenCL launch, added": ("us", 2),
    **APPLICATION_ROWS,
    **ANNOTATION_ROWS,
    **SAMPLING_ROWS,
    **ROOFLINE_ROWS,
    **IO_ROWS,
    **LIVE_ROWS,
    **TRACE_ROWS,
    **EXPORT_ROWS,
    **MERGE_ROWS,
    **EXACT_ROWS,
    **SITE_ROWS,
}


def mpi_calls(tool: Tool) -> Figures:
    program = build("mpi_calls", "mpicc.openmpi")
    library = re.findall(r"=> (\S*/libmpi\.so\S*)", run("ldd", program))[0]
    offsets = {name: at for at, name in re.findall(r"(\w+) T (\w+)", run("nm", "-D", library))}
    names = ("Send", "Recv", "Irecv", "Wait", "Test", "Isend", "Waitall", "Allreduce")
    arguments = [offsets[f"PMPI_{name}"] for name in names]

    def once(which: Tool) -> Figures:
        return results(*which.outside, *MPIRUN, "-n", "2", *which.inside, program, *arguments)

    pairs = [(once(tool), once(NO_TOOL)) for _ in range(RUNS)]
    floor = min(ours["floor"] for ours, _ in pairs)

    # A bare ping-pong's speed depends on where the two ranks land, so differences are taken within
    # a process, and then the middle one.
    def added(name: str) -> float:
        return statistics.median(ours[name] - ours[f"{name}_bare"] for ours, _ in pairs) / floor

    memory = statistics.median(ours["resident_kib"] - bare["resident_kib"] for ours, bare in pairs)
    return {
        "floor: two clock reads": floor,
        "MPI_Send to MPI_PROC_NULL, added": added("null"),
        "8-byte ping-pong, one way, added": added("pong"),
        "the same with Irecv and Wait": added("request"),
        "MPI_Test that finds nothing, added": added("poll"),
        "MPI_Send and MPI_Recv to itself, added to each": added("self") / 2,
        "the same with Irecv, Isend and Waitall": added("swap") / 3,
        "MPI_Allreduce of 8 bytes, added": added("reduce"),
        "memory added to a rank": memory / 1024,
    }


def regions(tool: Tool) -> Figures:
    if tool is not OURS and "caliper" not in " ".join(tool.inside):
        return {}
    best = least([results(*tool.outside, *tool.inside, build("regions")) for _ in range(3)])
    rows = {
        "one_name": "region by name",
        "many_names": "region, cycling 1,000 names",
        "one_buffer": "the same through one buffer",
        "handle": "region by handle",
    }
    return {row: best[name] / best["floor"] for name, row in rows.items() if name in best}


def opencl_launch(tool: Tool) -> Figures:
    if tool is not OURS:
        return {}
    # PoCL's basic device has no threads of its own, whose waking would drown the difference.
    command = ["env", "POCL_DEVICES=basic", *tool.outside, build("opencl_launch", "cc", "-lOpenCL")]
    best = least([results(*command) for _ in range(5)])
    return {
        "OpenCL launch, bare": best["launch_bare"] / 1000,
        "OpenCL launch, added": (best["launch"] - best["launch_bare"]) / 1000,
    }


def preloaded_true(tool: Tool) -> Figures:
    best = least([results(*tool.outside, *tool.inside, build("spawn")) for _ in range(3)])
    return {
        "preloaded true": best["true"] / best["true_bare"],
        "a short child that records": best["child"] / best["child_bare"],
    }


def instructions_by_object(tool: Tool, ranks: int) -> dict[str, int]:
    """Runs LAMMPS under callgrind, and returns the instructions run in each shared object."""
    callgrind = ["valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.%p"]
    callgrind += ["--compress-strings=no", "--compress-pos=no"]
    run(*tool.outside, *MPIRUN, "-n", str(ranks), *callgrind, "lmp", "-in", MELT, "-log", "none")
    totals = {"all": 0, "called by jobprof": 0}
    for path in Path().glob("callgrind.*"):
        place: dict[str, str] = {}
        for line in path.read_text(errors="replace").splitlines():
            if not line[:1].isdigit():
                key, _, value = line.partition("=")
                place[key] = value
                continue
            count, current = int(line.split()[1]), Path(place["ob"]).name
            callee = Path(place.pop("cob", "")).name
            # dl_iterate_phdr calls back into jobprof, so only its own instructions are added.
            if place.pop("calls", None) is None:
                totals["all"] += count
                totals[current] = totals.get(current, 0) + count
                if place["fn"].startswith("dl_iterate_phdr"):
                    totals["called by jobprof"] += count
            elif (
                current == "preload.so"
                and callee.startswith(("libc.", "ld-"))
                # The program's own calls of getenv pass through jobprof.
                and not place["cfn"].startswith(("dl_iterate_phdr", "getenv"))
            ):
                totals["called by jobprof"] += count
        path.unlink()
    return totals


def lammps(tool: Tool) -> Figures:
    if tool is not OURS:
        return {}
    alone, bare = instructions_by_object(tool, 1), instructions_by_object(NO_TOOL, 1)
    # Two ranks poll for as long as each waits, so totals differ from run to run. Count our own
    # instructions and those of libc under them, against LAMMPS's own.
    pair = instructions_by_object(tool, 2)
    theirs = sum(count for name, count in pair.items() if "lammps" in name)
    return {
        "LAMMPS instructions added, 1 rank": 100 * (alone["all"] / bare["all"] - 1),
        "LAMMPS instructions added, 2 ranks": 100
        * (pair["preload.so"] + pair["called by jobprof"])
        / theirs,
    }


def time_steps() -> None:
    """Runs on the cluster, whose site profiles long steps automatically."""
    step = ["srun", "-N2", "-n4"]
    switched_off = ["sh", "-c", 'touch site.yaml.off; "$@"; rm site.yaml.off', "sh"]
    switched_on = ["sh", "-c", 'touch other; "$@"; rm other', "sh"]
    best = least_times(
        {
            "bare": [*switched_off, *step, "./empty_mpi"],
            "asked": [*switched_on, *step, "--profile", "./empty_mpi"],
            "automatic": [*switched_on, *step, "./empty_mpi"],
        },
        pause=0.2,
    )
    for name in ("asked", "automatic"):
        print(f"RESULT {name} {1000 * (best[name] - best['bare'])}")
    print(run("salloc", sys.executable, __file__, "--time-steps"))


def time_late_steps() -> None:
    """Runs in an allocation, on two profiles of which one has a thousand steps already."""
    steps = {name: ["srun", f"--jobprof-dir={name}", "true"] for name in ("early", "late")}
    for _ in range(1000):
        run(*steps["late"])
    best = least_times(steps, pause=0)
    print(f"RESULT late {best['late'] / best['early']}")


def slurm_step(tool: Tool) -> Figures:
    if tool is not OURS:
        return {}
    build("empty_mpi", "mpicc.openmpi")
    site = Path("site.yaml").resolve()
    site.write_text("automatic: {enabled: true, min_seconds: 10}")
    cluster = [str(ROOT / "jobscripts/cluster"), "run", "--prefix", str(PREFIX)]
    cluster += ["--plugin-args", f"site={site}", "--"]
    measured = results(*cluster, sys.executable, __file__, "--time-steps")
    return {
        "--profile on a four-rank step, added": measured["asked"],
        "the same, automatic and too short": measured["automatic"],
        "a step after 1,000 others": measured["late"],
    }


BENCHMARKS: dict[str, Callable[[Tool], Figures]] = {
    "mpi": mpi_calls,
    "regions": regions,
    "true": preloaded_true,
    "lammps": lammps,
    "step": slurm_step,
    "opencl": opencl_launch,
    "applications": lambda tool: application_costs() if tool is OURS else {},
    "annotations": lambda tool: annotation_costs() if tool is OURS else {},
    "sample": lambda tool: sampling_costs() if tool is OURS else {},
    "roofline": lambda tool: roofline_costs() if tool is OURS else {},
    "io": lambda tool: io_costs() if tool is OURS else {},
    "live": lambda tool: live_costs() if tool is OURS else {},
    "trace": lambda tool: trace_costs() if tool is OURS else {},
    "merge": lambda tool: merge_costs() if tool is OURS else {},
    "exact": lambda tool: exact_costs() if tool is OURS else {},
    "site": lambda tool: site_costs() if tool is OURS else {},
    "export": lambda tool: export_costs() if tool is OURS else {},
}


def print_table(columns: dict[str, Figures]) -> None:
    print(f"{'':38}{'':9}{'target':>8}" + "".join(f"{name:>11}" for name in columns))
    for row, (unit, target) in ROWS.items():
        if row not in columns[OURS.name]:
            continue
        cells = [f"{c[row]:.3g}" if row in c else "-" for c in columns.values()]
        missed = target is not None and columns[OURS.name][row] > target
        line = f"{row:38}{unit:9}{target or '':>8}" + "".join(f"{cell:>11}" for cell in cells)
        print(line + ("   MISSED" if missed else ""))


def peer(text: str) -> Tool:
    name, _, library = text.partition("=")
    if not Path(library).is_file():
        raise argparse.ArgumentTypeError(f"expected NAME=LIBRARY, and {library!r} is no file")
    return Tool(name, inside=["env", f"LD_PRELOAD={Path(library).resolve()}"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="run only this")
    parser.add_argument(
        "--peer",
        action="append",
        type=peer,
        default=[],
        metavar="NAME=LIBRARY",
        help="also measure a tool that is preloaded; it is configured by your environment",
    )
    parser.add_argument("--time-steps", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time_steps:
        (time_late_steps if "SLURM_JOB_ID" in os.environ else time_steps)()
        return

    tools = [OURS, *options.peer]
    if shutil.which("eztrace"):
        tools.append(Tool("EZTrace", inside=["eztrace", "-t", "openmpi"]))
    columns: dict[str, Figures] = {tool.name: {} for tool in tools}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.only or BENCHMARKS:
            for tool in tools:
                try:
                    columns[tool.name] |= BENCHMARKS[name](tool)
                except subprocess.CalledProcessError as failure:
                    if tool is OURS:
                        sys.exit(f"{failure}\n{failure.stderr}")
                    print(f"{tool.name} fails in the {name} benchmark", file=sys.stderr)
    print_table(columns)


if __name__ == "__main__":
    main()
