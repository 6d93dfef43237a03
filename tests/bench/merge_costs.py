"""How a merge and a report scale with the ranks."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from common import JOBPROF, MPIRUN, TOOLS, Figures, Rows, build, run

REPEATS = 7
# The files of 100,000 ranks, their spill, step.h5 and profile.h5.
BYTES_NEEDED = 10 << 30

MERGE_ROWS: Rows = {
    "bare loop over 1,000 rank files": ("ms", None),
    "merging them on one core": ("x loop", 1.5),
    "the same with their bundles": ("x loop", 0.5),
    "10,000 files, two processes": ("x one", round(1 / 1.7, 3)),
    "the same under mpirun": ("x one", round(1 / 1.7, 3)),
    "10,000 files, one process": ("s", None),
    "100,000 files": ("x 10,000", 11),
    "memory to merge 100,000 files": ("MiB", 256),
    "the same, most of two processes": ("MiB", 256),
    "100,000 ranks in node files": ("s", 10),
    "memory to merge those": ("MiB", 256),
    "text report of 100 ranks": ("ms", None),
    "text report of 100,000 ranks": ("x 100", 2),
}


def generate(folder: Path, ranks: int, *options: str) -> Path:
    parts = len(os.sched_getaffinity(0))
    command = [str(TOOLS / "generate_ranks"), str(folder), str(ranks), *options]
    for process in [subprocess.Popen([*command, f"part={i}/{parts}"]) for i in range(parts)]:
        if process.wait():
            raise RuntimeError("the rank files could not be generated")
    return folder


def seconds(*command: str) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def merge(folder: Path, *command: str) -> tuple[float, float]:
    """Merges anew. Returns the seconds, and the peak memory of the largest process in MiB."""
    for path in (*folder.glob("*.h*"), folder / "step-0/step.h5"):
        path.unlink(missing_ok=True)
    usage = build("usage")
    start = time.perf_counter()
    peak_kib = run(usage, *command, str(folder)).split()[-1]
    return time.perf_counter() - start, int(peak_kib) / 1024


def alone(processes: int) -> list[str]:
    return [JOBPROF, "merge", f"--processes={processes}"]


def against_bare_loop(place: Path) -> Figures:
    folder = generate(place / "1000", 1000)
    bundled = generate(place / "bundled", 1000, "files=bundled")
    bare, merges, of_bundles = [], [], []
    for _ in range(REPEATS):
        bare.append(seconds(str(TOOLS / "read_ranks"), str(folder / "step-0"), "1000"))
        merges.append(merge(folder, *alone(1))[0])
        of_bundles.append(merge(bundled, *alone(1))[0])
    shutil.rmtree(folder)
    return {
        "bare loop over 1,000 rank files": 1e3 * min(bare),
        "merging them on one core": min(merges) / min(bare),
        "the same with their bundles": min(of_bundles) / min(bare),
    }


def two_against_one(place: Path) -> Figures:
    folder = generate(place / "10000", 10_000)
    by_mpi = ["/usr/bin/env", *MPIRUN, "-n", "2", JOBPROF, "merge"]
    runs = [[merge(folder, *way)[0] for way in (alone(1), alone(2), by_mpi)] for _ in range(3)]
    one, two, under_mpi = (min(times) for times in zip(*runs, strict=True))
    shutil.rmtree(folder)
    return {
        "10,000 files, one process": one,
        "10,000 files, two processes": two / one,
        "the same under mpirun": under_mpi / one,
    }


def at_100000(place: Path, seconds_of_10000: float) -> Figures:
    small, large = generate(place / "100", 100), generate(place / "100000", 100_000)
    merge(small, *alone(1))
    merges = [merge(large, *alone(1)) for _ in range(2)]
    peak_of_two = merge(large, *alone(2))[1]
    runs = [[seconds(JOBPROF, "report", str(at)) for at in (small, large)] for _ in range(30)]
    of_small, of_large = (min(times) for times in zip(*runs, strict=True))
    shutil.rmtree(large)
    generate(large, 100_000, "files=node")
    of_nodes = [merge(large, *alone(1)) for _ in range(3)]
    return {
        "100,000 files": min(merges)[0] / seconds_of_10000,
        "memory to merge 100,000 files": max(peak for _, peak in merges),
        "the same, most of two processes": peak_of_two,
        "100,000 ranks in node files": min(of_nodes)[0],
        "memory to merge those": max(peak for _, peak in of_nodes),
        "text report of 100 ranks": 1e3 * of_small,
        "text report of 100,000 ranks": of_large / of_small,
    }


def merge_costs() -> Figures:
    """The files lie in memory where they fit, so that no disk's speed is in the ratios."""
    fits = shutil.disk_usage("/dev/shm").free > BYTES_NEEDED
    with tempfile.TemporaryDirectory(dir="/dev/shm" if fits else ".") as name:
        place = Path(name)
        figures = against_bare_loop(place) | two_against_one(place)
        return figures | at_100000(place, figures["10,000 files, one process"])
