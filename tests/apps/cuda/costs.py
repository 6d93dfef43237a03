"""Prints what jobprof costs a CUDA program, beside no tool and bare CUPTI. It needs a GPU.

usage: costs.py LIBCUPTI [ROUNDS [TORCH_ROUNDS]], with jobprof and nvcc on PATH
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent


def build(folder: Path, cupti: Path) -> None:
    subprocess.run(
        ["nvcc", "-O2", "-arch=native", HERE / "cost.cu", "-o", folder / "cost"], check=True
    )
    shared = ["-shared", "-Xcompiler=-fPIC", "-cudart=none", f"-I{cupti.parents[1]}/include"]
    link = [f"-Xlinker={cupti},-rpath,{cupti.parent}", "-o", folder / "floor.so"]
    subprocess.run(["nvcc", HERE / "floor.c", *shared, *link], check=True)


def compare(folder: Path, cupti: Path, rounds: int, *program: str | Path) -> None:
    """The tools take turns. Each figure is the median of the rounds, with their range."""
    floor = ["env", f"CUDA_INJECTION64_PATH={folder}/floor.so"]
    tools = {
        "no tool": [],
        "CUPTI's records": floor,
        "and its callbacks": [*floor, "FLOOR_CALLBACKS=1"],
        "jobprof": ["jobprof", "run", "--"],
        "jobprof, trace": ["jobprof", "run", "--profile=trace", "--"],
    }
    environment = os.environ | {"JOBPROF_CUPTI": str(cupti), "SLURM_JOBPROF_INDEX": ""}
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for tool, prefix in tools.items():
            result = subprocess.run(
                [*prefix, *program], cwd=folder, env=environment, capture_output=True, text=True
            )
            if result.returncode:
                sys.exit(f"{tool}: {result.stderr}")
            for line in result.stdout.split():
                name, value = line.split("=")
                figures[name][tool].append(float(value))
    for name, by_tool in figures.items():
        print(name)
        for tool, values in by_tool.items():
            median = statistics.median(values)
            print(f"  {tool:18} {median:9.2f}  ({min(values):.2f} to {max(values):.2f})")


def main(library: str, rounds: str = "5", torch_rounds: str = "3") -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, cupti = Path(name), Path(library).absolute()
        build(folder, cupti)
        compare(folder, cupti, int(rounds), folder / "cost")
        steps = (sys.executable, HERE / "frameworks.py", "time_steps")
        compare(folder, cupti, int(torch_rounds), *steps)


if __name__ == "__main__":
    main(*sys.argv[1:])
