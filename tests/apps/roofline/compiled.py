"""Compiles a kernel, as a JIT compiler would, and runs it twice. Prints the FLOPs of both runs."""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import jobprof

SOURCE = """void relax(double *x, long count, long rounds) {
    while (rounds--)
        for (long i = 0; i < count; i++) x[i] = 0.5 * x[i] + 1;
}"""
COUNT, ROUNDS = 4096, 20000

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "kernel.c").write_text(SOURCE)
    build = ["cc", "-O1", "-g", "-shared", "-fPIC", "kernel.c", "-o", "kernel.so"]
    subprocess.run(build, cwd=folder, check=True)
    relax = ctypes.CDLL(f"{folder}/kernel.so").relax

numbers = (ctypes.c_double * COUNT)()
sum(range(1000000))
with jobprof.region("solve"):
    relax(numbers, ctypes.c_long(COUNT), ctypes.c_long(ROUNDS))
    if "pause" in sys.argv:
        jobprof.pause()
    relax(numbers, ctypes.c_long(COUNT), ctypes.c_long(ROUNDS))
    jobprof.resume()
print(2 * 2 * COUNT * ROUNDS)
