"""What the `roofline` feature costs, how right its windows are, and its roofs beside likwid's."""

import json
import re
import shutil
import statistics
import time
from pathlib import Path
from typing import Any

from common import JOBPROF, MPIRUN, PREFIX, ROOT, Figures, Rows, run
from sampling_costs import MELT

KERNELS = ("triad", "small_triad", "stencil", "dgemm")
ROUNDS = 5

ROOFLINE_ROWS: Rows = {
    "LAMMPS, counted in windows": ("x bare", 1.1),
    "LAMMPS, counted exactly": ("x bare", 1.5),
    "its whole run, in windows": ("x bare", 1.1),
    "its whole run, exactly": ("x bare", 1.5),
    "windows: LAMMPS's intensity, error": ("%", 2),
    "windows: LAMMPS's rate, error": ("%", 10),
    "windows: kernels' intensity, worst": ("%", 2),
    "windows: kernels' rate, worst": ("%", 10),
    "windows: rate of tiny calls, error": ("%", None),
    "compute roofs, most below likwid": ("%", 10),
    "memory roofs, most below likwid": ("%", 10),
    "measuring the roofs": ("s", 5),
}


def counted(is_exact: bool) -> list[str]:
    keys = f"{{exact: {str(is_exact).lower()}, cache: {Path.cwd()}}}"
    Path(f"{is_exact}.yaml").write_text(f"profile: [roofline]\nroofline: {keys}\n")
    shutil.rmtree("counted", ignore_errors=True)
    return [JOBPROF, "run", "--profile", f"{is_exact}.yaml", "-o", "counted", "--"]


def report(*options: str) -> Any:
    (step,) = json.loads(run(JOBPROF, "report", "--format", "json", "counted", *options))["steps"]
    return step


def error(found: float, true: float) -> float:
    return 100 * abs(found / true - 1)


def lammps() -> Figures:
    Path("in.melt").write_text(re.sub(r"(?m)^run.*", "run 2500", MELT.read_text()))
    timed = ["bash", "-c", 'TIMEFORMAT="Whole %R"; { time lmp -in in.melt -log none; } 2>&1']
    loops: dict[str, list[float]] = {"bare": [], "windows": [], "exact": []}
    wholes: dict[str, list[float]] = {way: [] for way in loops}
    points: dict[str, list[Any]] = {way: [] for way in loops}
    for _ in range(ROUNDS):
        for way in loops:
            tool = [] if way == "bare" else counted(way == "exact")
            output = run(*tool, *MPIRUN, "-n", "1", *timed)
            loops[way].append(float(re.findall(r"Loop time of (\S+)", output)[0]))
            wholes[way].append(float(re.findall(r"Whole (\S+)", output)[0]))
            if tool:
                points[way].append(report()["roofline"]["overview"])

    def slowdown(times: dict[str, list[float]], way: str) -> float:
        return statistics.median(a / b for a, b in zip(times[way], times["bare"], strict=True))

    exact = points["exact"][0]
    true_rate = exact["flops"] / statistics.median(loops["bare"]) / 1e9
    windows = {
        key: statistics.median(p[key] for p in points["windows"]) for key in ("ai", "gflops")
    }
    return {
        "LAMMPS, counted in windows": slowdown(loops, "windows"),
        "LAMMPS, counted exactly": slowdown(loops, "exact"),
        "its whole run, in windows": slowdown(wholes, "windows"),
        "its whole run, exactly": slowdown(wholes, "exact"),
        "windows: LAMMPS's intensity, error": error(windows["ai"], exact["ai"]),
        "windows: LAMMPS's rate, error": error(windows["gflops"], true_rate),
    }


def window_errors(program: str, kernel: str) -> tuple[float, float]:
    """Against the counts of an exact run, and the rate of bare ones."""
    command = ["env", "OPENBLAS_NUM_THREADS=1", program]

    def point() -> Any:
        return report("--region", kernel)["roofline"]["overview"]

    run(*counted(True), *command, "0", kernel)
    true_intensity = point()["ai"]
    ratios, intensities = [], []
    for _ in range(3):
        _, flops, _, seconds, _ = run(*command, "1", kernel).split()
        run(*counted(False), *command, "2", kernel)
        ratios.append(point()["gflops"] * 1e9 / (float(flops) / float(seconds)))
        intensities.append(point()["ai"])
    return error(statistics.median(intensities), true_intensity), error(
        statistics.median(ratios), 1
    )


def kernels() -> Figures:
    source = str(ROOT / "tests/apps/roofline/kernels.c")
    linked = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-ljobprof"]
    run("cc", "-O3", "-march=native", "-DWITH_BLAS", source, "-o", "vector", *linked, "-lopenblas")
    run("cc", "-O2", "-fno-tree-vectorize", source, "-o", "scalar", *linked)
    errors = [window_errors("./vector", kernel) for kernel in KERNELS]
    errors += [window_errors("./scalar", kernel) for kernel in KERNELS[:-1]]
    print("errors of the kernels' rates, vector and then scalar:", *(f"{r:.1f}" for _, r in errors))
    return {
        "windows: kernels' intensity, worst": max(intensity for intensity, _ in errors),
        "windows: kernels' rate, worst": max(rate for _, rate in errors),
        "windows: rate of tiny calls, error": window_errors("./vector", "calls")[1],
    }


def likwid(test: str, kibibytes: int, figure: str) -> float:
    output = run("likwid-bench", "-t", test, "-w", f"N:{kibibytes * 1024}B:1", "-s", "0.3")
    return float(re.findall(rf"{figure}/s:\s*(\S+)", output)[0]) * 1e6


def cache_kibibytes(index: int) -> int:
    size = Path(f"/sys/devices/system/cpu/cpu0/cache/index{index}/size")
    return int(size.read_text().strip("K\n"))


def roofs() -> Figures:
    began = time.monotonic()
    ours = json.loads(run(JOBPROF, "roofs", "--cores", "1", "--cache", ".", "--format", "json"))
    figures = {"measuring the roofs": time.monotonic() - began}
    if not shutil.which("likwid-bench") or ours["kernels"] not in ("AVX2", "AVX-512"):
        return figures
    wide = "avx" if ours["kernels"] == "AVX2" else "avx512"
    l1, l2 = cache_kibibytes(0), cache_kibibytes(2)
    compute = {
        f"{precision} {roof}": likwid(f"peakflops{mark}{suffix}", l1 // 2, "MFlops")
        for precision, mark in (("SP", "_sp"), ("DP", ""))
        for roof, suffix in (
            ("scalar add", ""),
            ("vector add", f"_{wide}"),
            ("vector FMA", f"_{wide}_fma"),
        )
    }
    memory = {
        level: max(likwid(f"{test}_{wide}", size, "MByte") for test in ("load", "copy", "daxpy"))
        for level, size in (("L1", l1 // 2), ("L2", l2 // 2), ("L3", 4 * l2), ("DRAM", 1 << 19))
    }
    for name, theirs in (("compute", compute), ("memory", memory)):
        shares = {roof: ours["roofs"][roof] / rate for roof, rate in theirs.items()}
        print(f"{name} roofs over likwid's:", *(f"{k} {v:.2f};" for k, v in shares.items()))
        figures[f"{name} roofs, most below likwid"] = 100 * max(1 - min(shares.values()), 0)
    return figures


def roofline_costs() -> Figures:
    return roofs() | kernels() | lammps()
