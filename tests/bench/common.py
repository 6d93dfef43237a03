"""What the benchmarks share: the tools that they compare, and building and running programs."""

import os
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PREFIX = Path(os.environ.get("JOBPROF_PREFIX", ROOT / "build/prefix"))
TOOLS = ROOT / "build/tests/tools"
JOBPROF = str(PREFIX / "bin/jobprof")
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--mca", "pml", "ob1"]
MPIRUN += ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
# No index of jobs in the real home.
os.environ["SLURM_JOBPROF_INDEX"] = ""

Figures = dict[str, float]
# Each row's unit, and the most that it should be if it has a target.
Rows = dict[str, tuple[str, float | None]]


@dataclass
class Tool:
    name: str
    outside: list[str] = field(default_factory=list)  # goes before the launcher
    inside: list[str] = field(default_factory=list)  # goes before the program


NO_TOOL = Tool("none")
OURS = Tool("jobprof", outside=[JOBPROF, "run", "--"])


def run(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=900).stdout


def results(*command: str) -> Figures:
    found = re.findall(r"^RESULT (\w+) (\S+)$", run(*command), re.MULTILINE)
    return {name: float(value) for name, value in found}


def least(runs: list[Figures]) -> Figures:
    return {name: min(figures[name] for figures in runs) for name in runs[0]}


def least_times(commands: dict[str, list[str]], pause: float) -> Figures:
    """A step's own time varies, so the kinds take turns."""
    best = dict.fromkeys(commands, float("inf"))
    for _ in range(25):
        for name, command in commands.items():
            time.sleep(pause)  # until the last job's nodes are free again
            start = time.perf_counter()
            run(*command)
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def build(source: str, compiler: str = "cc", *extra: str) -> str:
    program = f"./{source}"
    flags = ["-O2", "-D_GNU_SOURCE", f"-I{ROOT}/libprof", f"-I{PREFIX}/include", f"-L{PREFIX}/lib"]
    libraries = [f"-Wl,-rpath,{PREFIX}/lib", "-Wl,--as-needed", "-ljobprof", "-ldl"]
    if not Path(program).exists():
        run(compiler, *flags, str(HERE / f"{source}.c"), "-o", program, *libraries, *extra)
    return program
