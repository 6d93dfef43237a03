"""How fast `jobprof export` is, and how much memory it takes."""

import re
import shutil
import subprocess
from pathlib import Path

from common import JOBPROF, Figures, Rows, build, run

SMALL, LARGE = 1_000_000, 10_000_000
REPEATS = 3
KINDS, FORMATS = ("regions", "kernels"), ("perfetto", "chrome")

EXPORT_ROWS: Rows = {
    **{f"exporting {kind} to {name}": ("ns/event", 500) for kind in KINDS for name in FORMATS},
    "memory to export 1M events": ("MiB", None),
    "memory to export 10M events": ("MiB", None),
}


def record(kind: str, events: int) -> str:
    folder = f"export-{kind}-{events}"
    Path("export.yaml").write_text("profile: [trace]\nlimits: {trace: 1GiB}\n")
    program = build("export_events")
    run(JOBPROF, "run", "--profile", "export.yaml", "-o", folder, "--", program, kind, str(events))
    return folder


def export(folder: str, format_name: str) -> tuple[float, float]:
    """Returns the least CPU seconds, writing the file included, and the peak memory in MiB."""
    command = [JOBPROF, "export", "--format", format_name, "-o", "export.out", folder]
    runs = []
    for _ in range(REPEATS):
        Path("export.out").unlink(missing_ok=True)
        # Started from here, it would inherit this process's peak.
        done = subprocess.run([build("usage"), *command], capture_output=True, text=True)
        found = re.fullmatch(r"(\S+) (\d+)\n", done.stdout)
        if not found or not done.stderr.startswith("jobprof: wrote"):
            raise RuntimeError(f"the export failed or is incomplete: {done.stderr}")
        runs.append((float(found[1]), int(found[2]) / 1024))
    return min(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def export_costs() -> Figures:
    """Figures for a trace of regions, and for one of launches with a kernel and an arrow each."""
    figures: Figures = {}
    peaks = {SMALL: 0.0, LARGE: 0.0}
    for kind in KINDS:
        for events in peaks:
            folder = record(kind, events)
            for name in FORMATS:
                seconds, peak = export(folder, name)
                peaks[events] = max(peaks[events], peak)
                figures[f"exporting {kind} to {name}"] = 1e9 * seconds / events
            shutil.rmtree(folder)
    Path("export.out").unlink()
    return figures | {
        "memory to export 1M events": peaks[SMALL],
        "memory to export 10M events": peaks[LARGE],
    }
