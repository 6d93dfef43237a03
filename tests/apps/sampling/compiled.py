"""Compiles two kernels to one file in turn, and deletes each before it runs."""

import _ctypes
import ctypes
import subprocess
import sys
from pathlib import Path


def build(name):
    source = Path(__file__).with_name("kernel.c")
    flags = ("-O2", "-g", "-fopenmp", "-shared", "-fPIC", f"-DKERNEL={name}", *sys.argv[2:])
    subprocess.run([sys.argv[1], *flags, source, "-o", "kernel.so"], check=True)
    library = ctypes.CDLL("./kernel.so")
    Path("kernel.so").unlink()
    return library


def run(name):
    library = build(name)
    getattr(library, name)()  # calls the kernel
    _ctypes.dlclose(library._handle)


# The runtime's threads outlive the kernels.
ctypes.CDLL("libgomp.so.1" if sys.argv[1] == "gcc" else "libomp.so.5")
run("first")
run("second")
