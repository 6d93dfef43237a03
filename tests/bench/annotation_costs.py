"""What annotations cost in Python and when nothing records, and what OpenMP's regions do."""

import statistics
import sys
import sysconfig
from pathlib import Path

from common import HERE, OURS, PREFIX, Figures, Rows, build, least, results

RUNS = 15
RUNTIMES = {"libgomp": "gcc", "libomp": "clang"}

ANNOTATION_ROWS: Rows = {
    "with region / (2 x empty + floor)": ("", 1),
    "the same, with the object kept": ("", 1),
    "Python's begin_region and end_region": ("x floor", 7),
    "the decorator, added to a call": ("x floor", None),
    "an iteration of jobprof.loop": ("x floor", None),
    "off: region by name": ("x floor", 0.25),
    "off: JOBPROF_SCOPE": ("x floor", 0.25),
    "off: CALI_MARK_BEGIN and _END": ("x floor", 0.25),
    "on: CALI_MARK_BEGIN and _END": ("x floor", None),
    **{
        f"{runtime} region of {threads}, added": ("x floor", 3 * threads)
        for runtime in RUNTIMES
        for threads in (1, 2)
    },
}


def python_costs() -> Figures:
    module = build("empty_context", "cc", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}")
    Path(module).rename("empty_context.so")
    path = f"PYTHONPATH=.:{PREFIX}/lib/jobprof/python"
    command = [*OURS.outside, "env", path, sys.executable, str(HERE / "python_regions.py")]
    best = least([results(*command) for _ in range(3)])
    allowed = 2 * best["empty"] + best["floor"]
    return {
        "with region / (2 x empty + floor)": best["with"] / allowed,
        "the same, with the object kept": best["kept"] / allowed,
        "Python's begin_region and end_region": best["pair"] / best["floor"],
        "the decorator, added to a call": (best["decorated"] - best["plain"]) / best["floor"],
        "an iteration of jobprof.loop": best["iteration"] / best["floor"],
    }


def c_costs() -> Figures:
    program = build(
        "idle_annotations", "cc", f"-I{PREFIX}/include/jobprof/compat", "-ljobprof-caliper"
    )
    off = least([results(program) for _ in range(3)])
    on = least([results(*OURS.outside, program) for _ in range(3)])
    return {
        "off: region by name": off["name"] / off["floor"],
        "off: JOBPROF_SCOPE": off["scope"] / off["floor"],
        "off: CALI_MARK_BEGIN and _END": off["caliper"] / off["floor"],
        "on: CALI_MARK_BEGIN and _END": on["caliper"] / on["floor"],
    }


def added_to_parallel_region(program: str, threads: int) -> float:
    """A region's own time depends on where its threads land, so the middle difference counts."""
    command = ["env", f"OMP_NUM_THREADS={threads}", "OMP_PROC_BIND=true", program]
    pairs = [(results(*OURS.outside, *command), results(*command)) for _ in range(RUNS)]
    added = statistics.median(ours["parallel"] - bare["parallel"] for ours, bare in pairs)
    return added / min(ours["floor"] for ours, _ in pairs)


def annotation_costs() -> Figures:
    figures = python_costs() | c_costs()
    for runtime, compiler in RUNTIMES.items():
        program = build("parallel_regions", compiler, "-fopenmp")
        for threads in (1, 2):
            figures[f"{runtime} region of {threads}, added"] = added_to_parallel_region(
                program, threads
            )
        Path(program).unlink()
    return figures
