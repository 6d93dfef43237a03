"""How fast `jobprof export` is, and how much memory it takes. Run it in a folder of its own."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from common import JOBPROF, Figures, build, run

SMALL, LARGE = 1_000_000, 10_000_000
REPEATS = 3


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
        done = subprocess.run([build("export_usage"), *command], capture_output=True, text=True)
        found = re.fullmatch(r"(\S+) (\d+)\n", done.stdout)
        if not found or not done.stderr.startswith("jobprof: wrote"):
            raise RuntimeError(f"the export failed or is incomplete: {done.stderr}")
        runs.append((float(found[1]), int(found[2]) / 1024))
    return min(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def export_costs() -> Figures:
    """Figures for a trace of regions, and for one of launches with a kernel and an arrow each."""
    figures: Figures = {}
    for kind in ("regions", "kernels"):
        for size, events in (("1M", SMALL), ("10M", LARGE)):
            folder = record(kind, events)
            for name in ("perfetto", "chrome"):
                seconds, peak = export(folder, name)
                figures[f"{kind}_{name}_peak_mib_{size}"] = peak
                if events == LARGE:
                    written = Path("export.out").stat().st_size
                    figures[f"{kind}_{name}_events_per_s"] = events / seconds
                    figures[f"{kind}_{name}_bytes_per_event"] = written / events
            shutil.rmtree(folder)
    Path("export.out").unlink()
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for figure, value in export_costs().items():
            print(f"{figure:40}{value:14,.1f}")
