"""What the tests of rooflines share: counted runs, and the kernels whose counts are known."""

import functools
import tempfile
from collections import namedtuple
from pathlib import Path

import pytest
from harness import APPS, PREFIX, WITH_JOBPROF

needs_counter = pytest.mark.skipif(
    not (PREFIX / "lib/jobprof/counter.so").exists(), reason="counting needs x86-64 and Zydis 4"
)
VECTOR = ("-O3", "-march=native")
SCALAR = ("-O2", "-fno-tree-vectorize")
Known = namedtuple("Known", "flops bytes seconds checksum")


def needs_cpu(flag):
    has_it = flag in Path("/proc/cpuinfo").read_text().split()
    return pytest.mark.skipif(not has_it, reason=f"this CPU lacks {flag}")


@functools.cache
def shared_cache():
    """So that the roofs are measured once, and are not kept in the real home."""
    return tempfile.TemporaryDirectory(prefix="jobprof-test.")


def job_file(shell, exact, text="", cache=None):
    keys = f"{{exact: {str(exact).lower()}, cache: {cache or shared_cache().name}}}"
    (shell.folder / "job.yaml").write_text(f"profile: [roofline]\nroofline: {keys}\n{text}\n")
    return "job.yaml"


def count(shell, *command, exact=True, folder="p", text="", **options):
    run = ("jobprof", "run", "--profile", job_file(shell, exact, text), "-o", folder, "--")
    return shell.run(*run, *command, **options)


def build_kernels(programs, *flags, **options):
    return programs.build("roofline/kernels.c", *flags, *WITH_JOBPROF, **options)


def known(output):
    """What kernels.c says of each kernel, summed over ranks."""
    kernels = {}
    for name, *figures, checksum in map(str.split, output.splitlines()):
        before = kernels.get(name, (0, 0, 0))
        kernels[name] = Known(
            *(float(a) + b for a, b in zip(figures, before, strict=False)), checksum
        )
    return kernels


def roofline(shell, *options, folder="p"):
    return shell.step(folder, *options)["roofline"]


def loop_at(found, comment):
    """The loop on the line of kernels.c that ends with that comment."""
    lines = (APPS / "roofline/kernels.c").read_text().splitlines()
    (line,) = (n for n, text in enumerate(lines, 1) if text.endswith(f"/* {comment} */"))
    (loop,) = (loop for loop in found["loops"] if loop["name"].endswith(f" kernels.c:{line}"))
    return loop
