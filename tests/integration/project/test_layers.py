"""Who may include whom. docs/architecture.md has the rules in words."""

import os
import re
from pathlib import Path

from harness import ROOT

# Each folder of aggregator/ may include those before it.
ORDER = ["util", "model", "config", "store", "spool", "symbols", "roofs", "analysis", "seal"]
ORDER += ["merge", "plot", "report", "live", "launch", "export", "doctor", "caliper", "cli"]
# What each part of libprof/ may include, besides itself, journal/ and the public headers.
SOURCES = ("mpi", "pmix", "annotations", "openmp", "sampling", "gpu")
IN_RANKS = {
    "": ("core/", "libc/", "containers/", *(f"{source}/" for source in SOURCES)),
    "journal": (),
    "core": ("libc/version.h",),
    "libc": ("core/loader/elf_object.h",),
    "containers": ("core/", "libc/version.h"),
    "include": (),
    **dict.fromkeys(SOURCES, ("core/",)),
    **dict.fromkeys(("api", "caliper", "python"), ("annotations/recorder.h", "libc/version.h")),
    # Modules are loaded apart, so of core/ they can use only what they compile themselves.
    "sampling/translator": ("sampling/counter_host.h",),
    **dict.fromkeys(
        ("gpu/cuda", "gpu/rocm", "gpu/opencl"),
        ("gpu/host.h", "gpu/drain.h", "core/map.h", "core/memory.h", "core/loader/elf_object.h"),
    ),
}
# These are in the library, not the module.
EXCEPTIONS = {
    (f"libprof/gpu/{name}.{end}", "libprof/core")
    for name in ("rocm/enlist", "cuda/clients")
    for end in "ch"
}
LIBRARIES = {
    r"hdf5\.h": ("aggregator/store/",),
    r"yaml\.h": ("aggregator/config/",),
    r"mpi\.h": (
        "aggregator/launch/parallel_main.c",
        "aggregator/store/parallel.",
        "libprof/include/",
    ),
    r"elfutils/.*|gelf\.h|libelf\.h|dwarf\.h": ("aggregator/symbols/",),
    r"cairo.*": ("aggregator/plot/cairo/",),
    r"Zydis/.*": ("libprof/sampling/translator/",),
    r"slurm/.*": ("spank/",),
    r"jansson\.h|zlib\.h": ("aggregator/",),
}


def includes():
    """Each file, what it names, and the project's file that this is, if any."""
    for part in ("aggregator", "libprof", "spank"):
        for path in (ROOT / part).rglob("*.[ch]"):
            for name in re.findall(r'^#\s*include ["<](.*)[">]', path.read_text(), re.MULTILINE):
                bases = (
                    path.parent,
                    ROOT / part,
                    ROOT / "libprof",
                    ROOT / "spank",
                    ROOT / "aggregator",
                )
                found = next((base / name for base in bases if (base / name).is_file()), None)
                yield os.path.relpath(path, ROOT), name, found and os.path.relpath(found, ROOT)


def is_allowed(source, target):
    (part, *folders, _), (other, *others, _) = Path(source).parts, Path(target).parts
    if target.startswith("libprof/journal/"):
        return True
    if part == "aggregator":
        return other == "spank" or (
            part == other and ORDER.index(others[0]) <= ORDER.index(folders[0])
        )
    if part == "spank" or part != other:
        return part == other
    if (source, str(Path(target).parent)) in EXCEPTIONS:
        return True
    own = max(
        (key for key in IN_RANKS if "/".join([*folders, ""]).startswith(f"{key}/")),
        key=len,
        default="",
    )
    assert own or not folders, f"{source} is in a folder that has no rule"
    allowed = ("include/", *IN_RANKS[own], *([f"{own}/"] if own else []))
    return target.removeprefix("libprof/").startswith(allowed)


def test_the_layers():
    own = [(source, target) for source, _, target in includes() if target]
    assert len(own) > 1000
    assert [pair for pair in own if not is_allowed(*pair)] == []


def test_the_rules_refuse_something():
    for source, target in (
        ("aggregator/model/a.c", "aggregator/report/b.h"),
        ("aggregator/seal/a.c", "libprof/core/b.h"),
        ("libprof/mpi/a.c", "libprof/gpu/b.h"),
        ("libprof/core/a.c", "aggregator/util/b.h"),
        ("libprof/gpu/cuda/a.c", "libprof/core/process.h"),
        ("spank/a.c", "aggregator/util/b.h"),
    ):
        assert not is_allowed(source, target)


def test_each_library_is_used_in_one_place():
    for pattern, places in LIBRARIES.items():
        users = {source for source, name, _ in includes() if re.fullmatch(pattern, name)}
        assert users and not {user for user in users if not user.startswith(places)}, pattern
