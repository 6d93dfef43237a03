"""How fast the exact analysis of a trace is, and how much memory it takes."""

import json
import shutil
from pathlib import Path

from common import JOBPROF, TOOLS, Figures, Rows, build, run

REPEATS = 3
RANKS, PER_NODE = 64, 16
EVENTS_OF_A_STEP = 6.25  # of one rank

EXACT_ROWS: Rows = {
    "exact waits, causes and critical path": ("ns/event", 1000),
    "the same, in events a second": ("million", None),
    "memory to analyse 1M events": ("MiB", None),
    "memory to analyse 6M events": ("x 1M", 1.1),
}


def analyse(events: int) -> tuple[float, float]:
    """Returns the least CPU seconds for an event of a whole merge, and its peak memory in MiB."""
    folder = Path("traced")
    steps = round(events / RANKS / EVENTS_OF_A_STEP)
    arguments = (folder, RANKS, steps, "stencil", PER_NODE)
    ranks = run(str(TOOLS / "simulate_ranks"), *map(str, arguments)).splitlines()
    events = sum(int(line.split()[1]) for line in ranks)
    runs = []
    for _ in range(REPEATS):
        for path in (*folder.glob("*.h*"), folder / "step-0/step.h5"):
            path.unlink(missing_ok=True)
        seconds, kib = run(build("usage"), JOBPROF, "merge", "-j1", str(folder)).split()[-2:]
        runs.append((float(seconds) / events, int(kib) / 1024))
    report = json.loads(run(JOBPROF, "report", "--format", "json", str(folder)))
    if report["steps"][0]["waits"]["method"] != "exact":
        raise RuntimeError("the traces were not analysed")
    shutil.rmtree(folder)
    return min(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def exact_costs() -> Figures:
    """Figures for a stencil on nodes whose clocks differ."""
    _, small_peak = analyse(1_000_000)
    seconds, large_peak = analyse(6_000_000)
    figures = (1e9 * seconds, 1e-6 / seconds, small_peak, large_peak / small_peak)
    return dict(zip(EXACT_ROWS, figures, strict=True))
