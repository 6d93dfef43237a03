"""Releases of CUPTI, the stand-ins built on each, and the scripts that tests/apps/cuda plays."""

import re
import shutil
import signal
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import PREFIX, ROOT, WITH_JOBPROF
from mpis import download, table

MODULE = PREFIX / "lib/jobprof/cuda.so"
VARIABLE = "CUDA_INJECTION64_PATH"
KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)

needs_module = pytest.mark.skipif(not MODULE.exists(), reason="built without CUPTI's headers")

# Numbers that are the same in every release.
KERNEL, COPY, PEER_COPY, MEMSET = 10, 1, 22, 2
CONTEXT_CREATED, CONTEXT_ENDING, NODE_CREATED = "notify 3 1", "notify 3 2", "notify 3 13"
FATAL_ERROR = "notify 6 1"
UNTIMED, RUNNING = 0, -1

# The module is loaded in the middle of the program's first call, and sees only its end.
START = f"init enter-unseen cudaFree {CONTEXT_CREATED} leave 0"

WHEELS = {
    "12.1": ("cupti-cu12==12.1.105", "runtime-cu12==12.1.105", "nvcc-cu12==12.1.105"),
    "12.9": ("cupti-cu12==12.9.79", "runtime-cu12==12.9.79", "nvcc-cu12==12.9.86"),
    "13.1": ("cupti==13.1.115", "runtime==13.1.80", "crt==13.1.115"),
}


@dataclass(frozen=True)
class Cupti:
    includes: tuple[Path, ...]
    library: Path

    @classmethod
    def of_build(cls):
        if not (ROOT / "build/CMakeCache.txt").exists():
            pytest.skip("there is no build/ to say where CUPTI is")
        cache = (ROOT / "build/CMakeCache.txt").read_text()
        includes = [
            Path(re.search(f"{n}_INCLUDE_DIR:PATH=(.*)", cache)[1]) for n in ("CUPTI", "CUDA")
        ]
        toolkit = (includes[0] / "cupti.h").resolve().parents[1]
        libraries = sorted(toolkit.glob("lib*/**/libcupti.so.1[23]"))
        if not libraries:
            pytest.skip(f"there is no libcupti beside {includes[0]}")
        cupti = cls(tuple(includes), libraries[0])
        if cupti.version() >= 130200:
            pytest.skip("CUPTI 13.2 and later answer nothing without a driver")
        return cupti

    @classmethod
    def of_release(cls, release):
        name = f"cupti-{release}"
        install = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile")
        wheels = (f"nvidia-cuda-{wheel}" for wheel in WHEELS[release])
        folder = download(name, (*install, "--only-binary=:all:", "--target", name, *wheels))
        (library,) = folder.glob("nvidia/*/lib/libcupti.so.*")
        return cls(tuple(sorted(folder.glob("nvidia/*/include"))), library)

    def header(self, name):
        return next(path for at in self.includes if (path := at / name).exists()).read_text()

    def version(self):
        return int(re.search(r"define CUPTI_API_VERSION (\d+)", self.header("cupti_version.h"))[1])

    def newest_records(self):
        """Flags that name the structs which this release writes."""
        text = self.header("cupti_activity.h")
        kinds = {"KERNEL": "Kernel", "COPY": "Memcpy", "PEER": "MemcpyPtoP", "MEMSET": "Memset"}
        for macro, kind in kinds.items():
            newest = max(map(int, re.findall(rf"}} CUpti_Activity{kind}(\d+);", text)))
            yield f"-D{macro}_RECORD=CUpti_Activity{kind}{newest}"


class Stage:
    """The program, the driver and the stand-in, for one release of CUPTI."""

    def __init__(self, programs, cupti):
        self.programs = programs
        self.cupti = cupti
        self.flags = ("-D_GNU_SOURCE", "-pthread", *(f"-isystem{at}" for at in cupti.includes))
        self.driver = self.library("driver.c", "libcuda.so.1")
        self.program = self.executable("play.c")
        self.stand_in = self.stand_in_with()

    def executable(self, source):
        link = (self.driver, f"-Wl,-rpath,{self.driver.parent}", *WITH_JOBPROF)
        return self.programs.build(f"cuda/{source}", *self.flags, *link)

    def library(self, source, name, *flags):
        shared = ("-shared", "-fPIC", f"-Wl,-soname,{name}")
        return self.programs.build(f"cuda/{source}", *self.flags, *shared, *flags, name=name)

    def stand_in_with(self, *flags):
        real = self.cupti.library
        link = (real, f"-Wl,--disable-new-dtags,-rpath,{real.parent}")
        records = self.cupti.newest_records()
        return self.library("stand_in.c", "libstand-in.so", *records, *flags, *link)

    def install(self, path):
        """Puts the stand-in where a CUPTI might be."""
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(self.stand_in, path)


def script(folder, *parts):
    path = folder / f"script-{len(list(folder.glob('script-*')))}"
    path.write_text("\n".join(parts))
    return path


def call(name, *inside, result=0):
    return f"enter {name} {' '.join(inside)} leave {result}"


def region(name, *inside):
    return f"begin {name} {' '.join(inside)} end {name}"


def work(kind, name="-", direction=0, size=0, ns=1000, device=0, stream=7):
    return f"work {kind} {name} {direction} {size} {ns} {device} {stream}"


def launch(name, **facts):
    return call("cudaLaunchKernel", call("cuLaunchKernel", work(KERNEL, name, **facts)))


def play(shell, stage, *parts, env=None, spec="default", status=(0,), program=None):
    for name in (VARIABLE, "CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"):
        shell.environment.pop(name, None)
    shutil.rmtree(shell.folder / "p", ignore_errors=True)
    command = (program or stage.program, script(shell.folder, *parts))
    env = {"JOBPROF_CUPTI": str(stage.stand_in)} | (env or {})
    run = ("jobprof", "run", "--profile", spec, "-o", "p", "--")
    result = shell.run(*run, *command, env=env, check=False)
    assert result.returncode in status, result.stderr
    return Rank(shell.folder / "p", result)


class Rank:
    """What the file of a profile's only rank says."""

    GAPS = {
        "dropped": "was dropped",
        "unfinished": "had not been reported",
        "untimed": "without its times",
        "no origin": "was not seen",
        "off": "had to step aside",
        "taken": "another tool holds the variable",
    }

    def __init__(self, folder, result):
        (self.file,) = folder.glob("step-*/rank-0.h5")
        self.result = result
        self.tree = self.table("tree")
        self.warnings = {row["text"]: row["count"] for row in self.table("warnings")}

    @property
    def states(self):
        """What the stand-in said of itself."""
        lines = self.result.stdout.splitlines()
        return [dict(pair.split("=") for pair in line.split()) for line in lines]

    def table(self, name):
        try:
            return table(self.file, f"rank-0/{name}")
        except KeyError:
            return []

    def path(self, node):
        row = self.tree[node]
        return f"{self.path(row['parent'])}/{row['name']}" if row["parent"] >= 0 else row["name"]

    def counts(self, *kinds):
        """Calls by path, for some kinds of row."""
        rows = enumerate(self.tree)
        return {self.path(at): row["calls"] for at, row in rows if row["kind"] in kinds}

    @property
    def kernels(self):
        return self.counts("kernel")

    @property
    def streams(self):
        rows = self.table("gpu_streams")
        return {(self.path(row["node"]), row["device"], row["stream"]): row for row in rows}

    @property
    def seconds(self):
        """Device time by path."""
        found = Counter()
        for (path, _, _), row in self.streams.items():
            found[path] += row["time_s"]
        return found

    @property
    def gaps(self):
        """The warnings' counts, by a short name if they have one."""
        found = Counter()
        for text, count in self.warnings.items():
            found[next((k for k, words in self.GAPS.items() if words in text), text)] += count
        return dict(found)

    @property
    def cause(self):
        """Why the module stepped aside."""
        (text,) = (text for text in self.warnings if self.GAPS["off"] in text)
        return re.search(r'first: "(.*)"', text)[1]
