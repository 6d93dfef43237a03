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
    "tracing a message, added to each of its 3 calls": ("x floor", 6),
    "tracing MPI_Allreduce, added": ("x floor", 6),
    "a traced exchange in the rank file": ("bytes", 10),
}


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(name: str, spec: str) -> Figures:
    program = build(name, "mpicc.openmpi")
    before = children_cpu_s()
    figures = results(
        JOBPROF, "run", "--profile", spec, "-o", "traced", "--", *MPIRUN, "-n", "1", program
    )
    figures["cpu_s"] = children_cpu_s() - before
    figures["file_bytes"] = sum(path.stat().st_size for path in Path("traced").glob("*/rank-*"))
    shutil.rmtree("traced")
    return figures


def added_by_tracing(name: str) -> tuple[Figures, Figures, float]:
    """Runs with and without the trace take turns, and the least of each figure counts. Returns
    what the trace adds to each figure, the figures with it, and the floor."""
    Path("roomy.yaml").write_text("{profile: trace, limits: {trace: 256MiB}}")
    pairs = [(run_once(name, "roomy.yaml"), run_once(name, "default")) for _ in range(RUNS)]
    on, off = least([pair[0] for pair in pairs]), least([pair[1] for pair in pairs])
    return {key: on[key] - off[key] for key in on}, on, min(on["floor"], off["floor"])


def exchange_costs() -> Figures:
    added, on, floor = added_by_tracing("trace_messages")
    event_bytes = 16 * 4 / 3  # three exchanges take four calls
    return {
        "tracing a message, added to each of its 3 calls": added["message"] / 3 / floor,
        "tracing MPI_Allreduce, added": added["collective"] / floor,
        "a traced exchange in the rank file": added["file_bytes"] / on["exchanges"] - event_bytes,
    }


def trace_costs() -> Figures:
    added, on, floor = added_by_tracing("trace_calls")
    return {
        "tracing a region, added": added["region"] / floor,
        "tracing MPI_Send, added": added["send"] / floor,
        "a traced event in the spool": added["spooled_bytes"] / on["events"],
        "a traced event in the rank file": added["file_bytes"] / on["events"],
        "recording and sealing an event, added": 1e9 * added["cpu_s"] / on["events"],
        **exchange_costs(),
    }
