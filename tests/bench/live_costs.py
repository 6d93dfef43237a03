"""What the watcher and `jobprof top` cost. It runs itself on the private cluster."""

import subprocess
import sys
import time
from pathlib import Path

from common import JOBPROF, PREFIX, ROOT, Figures, Rows, least_times, results, run

WARM_UP_S, WATCHED_S = 15, 60

LIVE_ROWS: Rows = {
    "the watcher of 16 ranks": ("% core", 0.1),
    "its resident memory": ("MiB", None),
    "top --once, against a bare srun": ("x", 5),
    "report of a running job, likewise": ("x", None),
}


def watcher_of(job: str) -> Path:
    """The one of step 0."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"/spool-{job}.0." in (process / "cmdline").read_text():
                return process
        except OSError:
            continue
    raise RuntimeError(f"job {job} has no watcher")


def cpu_seconds(process: Path) -> float:
    return int((process / "schedstat").read_text().split()[0]) / 1e9


def measure() -> None:
    waits = ["--overcommit", "-N1", "-n16", "--profile", "./waits", "idle"]
    with subprocess.Popen(["srun", *waits], stderr=subprocess.DEVNULL):
        try:
            time.sleep(WARM_UP_S)
            job = run("squeue", "-ho", "%i").strip()
            watcher = watcher_of(job)
            before_s = cpu_seconds(watcher)
            time.sleep(WATCHED_S)
            print("RESULT share", 100 * (cpu_seconds(watcher) - before_s) / WATCHED_S)
            status = (watcher / "status").read_text()
            print("RESULT memory", int(status.split("VmRSS:")[1].split()[0]) / 1024)
            commands = {
                "bare": ["srun", f"--jobid={job}", "--overlap", "-N1", "-n1", "true"],
                "top": [JOBPROF, "top", "--once", job],
                "report": [JOBPROF, "report", job],
            }
            best = least_times(commands, pause=0)
            print("RESULT top", best["top"] / best["bare"])
            print("RESULT report", best["report"] / best["bare"])
        finally:
            Path("go").touch()


def live_costs() -> Figures:
    linked = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-ljobprof"]
    run("mpicc.openmpi", "-O2", str(ROOT / "tests/apps/live/waits.c"), "-o", "waits", *linked)
    cluster = [str(ROOT / "jobscripts/cluster"), "run", "--prefix", str(PREFIX), "--"]
    return dict(zip(LIVE_ROWS, results(*cluster, sys.executable, __file__).values(), strict=True))


if __name__ == "__main__":
    measure()
