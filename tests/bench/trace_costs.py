"""What the `trace` feature adds to a call that is recorded anyway, in time and in bytes."""

import resource
import shutil
from pathlib import Path

from common import JOBPROF, MPIRUN, Figures, build, least, results

RUNS = 7

# Each row's unit, and its target if it has one.
TRACE_ROWS: dict[str, tuple[str, float | None]] = {
    "tracing a region, added": ("x floor", 0.5),
    "tracing MPI_Send, added": ("x floor", 0.5),
    "a traced event in the spool": ("bytes", 16.5),
    "a traced event in the rank file": ("bytes", 16.5),
    "recording and sealing an event, added": ("ns CPU", None),
}


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(spec: str) -> Figures:
    program = build("trace_calls", "mpicc.openmpi")
    before = children_cpu_s()
    figures = results(
        JOBPROF, "run", "--profile", spec, "-o", "traced", "--", *MPIRUN, "-n", "1", program
    )
    figures["cpu_s"] = children_cpu_s() - before
    figures["file_bytes"] = sum(path.stat().st_size for path in Path("traced").glob("*/rank-*"))
    shutil.rmtree("traced")
    return figures


def trace_costs() -> Figures:
    """Runs with and without the trace take turns, and the least of each figure counts."""
    Path("roomy.yaml").write_text("{profile: trace, limits: {trace: 256MiB}}")
    pairs = [(run_once("roomy.yaml"), run_once("default")) for _ in range(RUNS)]
    on, off = least([pair[0] for pair in pairs]), least([pair[1] for pair in pairs])
    floor = min(on["floor"], off["floor"])
    added = {name: on[name] - off[name] for name in on}
    return {
        "tracing a region, added": added["region"] / floor,
        "tracing MPI_Send, added": added["send"] / floor,
        "a traced event in the spool": added["spooled_bytes"] / on["events"],
        "a traced event in the rank file": added["file_bytes"] / on["events"],
        "recording and sealing an event, added": 1e9 * added["cpu_s"] / on["events"],
    }
