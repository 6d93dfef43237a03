"""Who may include and call whom. docs/architecture.md has the rules in words."""

import functools
import json
import os
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import ROOT, TOOLS

BUILD = TOOLS.parents[1]
PARTS = ("aggregator", "libprof", "spank")


def listed_in(path):
    return re.findall(r"^SOURCE\((\w+)\)", (ROOT / path).read_text(), re.MULTILINE)


# Each folder of aggregator/ may use those before it.
ORDER = ["util", "model", "config", "store", "crew", "spool", "symbols", "seal", "analysis", "view"]
ORDER += ["plot", "sources", "findings", "merge", "report", "diff", "top", "live", "launch", "site"]
ORDER += ["export", "doctor", "caliper", "cli"]
BUILT_ON = {"roofline": ["samples"], "sites": ["samples"], "waits": ["sites", "samples", "split"]}
# Besides the sources, these read records: MPI's and metadata are part of every profile, and a
# module's record says which file a binary is.
READ_RECORDS = {
    "seal": ("mpi/", "annotations/", "core/stacks/records.h"),
    "symbols": ("core/stacks/records.h",),
}

# What each part of libprof/ may use, besides itself, journal/ and the public headers.
RANK_SOURCES = listed_in("libprof/sources.def")
IN_RANKS = {
    "preload.": (
        "core/",
        "libc/",
        "containers/",
        "annotations/recorder.",
        "annotations/tools.",
        "imports/libraries.",
    ),
    "journal/": (),
    "core/": ("libc/version.", "sources.def"),
    "core/source.c": ("core/", "sources.def", *(f"{source}/" for source in RANK_SOURCES)),
    "libc/": ("core/loader/elf_object.",),
    "containers/": ("core/", "libc/version."),
    "include/": (),
    **{f"{source}/": ("core/",) for source in RANK_SOURCES},
    **dict.fromkeys(("api/", "caliper/", "python/"), ("annotations/recorder.h", "libc/version.")),
    # Modules are loaded apart, so of core/ they can use only what they compile themselves.
    "sampling/translator/": ("sampling/flops/records.h", "core/stacks/address_range.h"),
    **dict.fromkeys(
        ("gpu/cuda/", "gpu/rocm/", "gpu/opencl/"),
        ("gpu/host.h", "gpu/drain.", "core/map.", "core/memory.h", "core/loader/elf_object."),
    ),
    # These are in the library, not the module.
    **dict.fromkeys(("gpu/rocm/enlist.", "gpu/cuda/clients."), ("core/", "gpu/")),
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
    r"otf2/.*": ("aggregator/export/otf2/module/",),
    r"Zydis/.*": ("libprof/sampling/translator/",),
    r"slurm/.*": ("spank/",),
    r"jansson\.h|zlib\.h": ("aggregator/",),
}
MOST_FILES = 44


@functools.cache
def includes():
    """Each file, what it names, and the project's file that this is, if any."""
    found = []
    for part in PARTS:
        for path in (ROOT / part).rglob("*.[ch]"):
            bases = (path.parent, ROOT / part, ROOT / "libprof", ROOT / "spank", ROOT / PARTS[0])
            for name in re.findall(r'^#\s*include ["<](.*)[">]', path.read_text(), re.MULTILINE):
                own = [os.path.relpath(b / name, ROOT) for b in bases if (b / name).is_file()]
                found.append((os.path.relpath(path, ROOT), name, own[0] if own else None))
    return found


@functools.cache
def symbols_of(path):
    """The type, visibility, section and name of each global symbol of an object file. One that is
    needed weakly may be absent, and so ties nothing."""
    table = subprocess.run(["readelf", "-sW", path], check=True, capture_output=True, text=True)
    return re.findall(r"(\w+) +GLOBAL +(\w+) +(?:\[.*\] +)?(\w+) (\S+)$", table.stdout, re.M)


def calls_between(objects, types=("FUNC", "OBJECT", "TLS")):
    """Each file, a function or variable that it needs, and the files that define that. `objects`
    are pairs of a source file and its object file."""
    needs, definers = set(), defaultdict(set)
    for source, path in objects:
        for kind, visibility, section, name in symbols_of(path):
            # What a rank's libraries export are libc's names, and the ways in for other libraries.
            is_export = source.startswith("libprof/") and visibility == "DEFAULT"
            if section == "UND":
                needs.add((source, name))
            elif kind in types and not is_export:
                definers[name].add(source)
    return [(source, name, definers[name]) for source, name in sorted(needs) if name in definers]


def built():
    objects = []
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        source = os.path.relpath(Path(unit["file"]).resolve(), ROOT)
        path = Path(unit["directory"], re.search(r" -o (\S+)", unit["command"])[1])
        is_product = source.startswith(PARTS) and not path.is_relative_to(BUILD / "tests")
        if is_product and not source.startswith("libprof/libc/"):  # which stands in for libc
            objects.append((source, path))
    return objects


@functools.cache
def calls():
    return calls_between(built())


def is_allowed_in_ranks(source, target):
    own = max((key for key in IN_RANKS if source.startswith(key)), key=len, default=None)
    assert own, f"libprof/{source} is in a folder that has no rule"
    return target.startswith((own, "include/", *IN_RANKS[own]))


def is_allowed_in_aggregator(source, target):
    (folder, own, *_), (other, theirs, *_) = source.split("/"), target.split("/")
    if target == "sources/list.c":
        return True
    if folder == other == "sources":
        return own == "list.c" or theirs in (own, *BUILT_ON.get(own, ()))
    if (folder, other) == ("merge", "sources"):
        return False
    return ORDER.index(other) <= ORDER.index(folder)


def is_allowed(source, target):
    (part, source), (other, target) = source.split("/", 1), target.split("/", 1)
    if other == "libprof" and target.startswith("journal/"):
        return True
    if (part, other) == ("aggregator", "libprof"):
        if target.endswith("/records.h"):
            folder = source.split("/")[0]
            return folder == "sources" or target.startswith(READ_RECORDS.get(folder, ()))
        return target.startswith(("mpi/call_names.", "mpi/calls.def"))
    if part != other:
        return (part, other) == ("aggregator", "spank")
    if part == "libprof":
        return is_allowed_in_ranks(source, target)
    return part == "spank" or is_allowed_in_aggregator(source, target)


def forbidden(found):
    """Separate libraries may define one name, so any definition that is allowed will do."""
    return [
        f"{source} uses {name} of {min(targets)}"
        for source, name, targets in found
        if not any(is_allowed(source, target) for target in targets)
    ]


def cycles(pairs):
    """The groups of units that use each other. A unit is a .c file with its header."""
    uses = defaultdict(set)
    for source, target in pairs:
        uses[source.rsplit(".", 1)[0]].add(target.rsplit(".", 1)[0])
    reached = {}
    for unit in list(uses):
        seen, waiting = {unit}, [unit]
        while waiting:
            new = uses[waiting.pop()] - seen
            seen |= new
            waiting += new
        reached[unit] = seen
    groups = {
        tuple(sorted(other for other in seen if unit in reached.get(other, ())))
        for unit, seen in reached.items()
    }
    return sorted(group for group in groups if len(group) > 1)


def test_includes_keep_to_the_layers():
    own = [(source, name, {target}) for source, name, target in includes() if target]
    assert len(own) > 1000
    assert forbidden(own) == []


def test_calls_keep_to_the_layers():
    users = Counter(source.split("/")[0] for source, _, _ in calls())
    assert users["aggregator"] > 1000 and users["libprof"] > 300
    assert forbidden(calls()) == []


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("aggregator/model/a.c", "aggregator/report/b.h"),
        ("aggregator/seal/a.c", "libprof/core/b.h"),
        ("aggregator/seal/a.c", "libprof/gpu/records.h"),
        ("aggregator/seal/a.c", "aggregator/sources/gpu/b.h"),
        ("aggregator/merge/a.c", "aggregator/sources/gpu/b.h"),
        ("aggregator/sources/loops/a.c", "aggregator/sources/gpu/b.h"),
        ("aggregator/sources/samples/a.c", "aggregator/sources/roofline/b.h"),
        ("libprof/mpi/a.c", "libprof/gpu/b.h"),
        ("libprof/core/a.c", "libprof/mpi/records.h"),
        ("libprof/journal/a.h", "libprof/mpi/records.h"),
        ("libprof/preload.c", "libprof/mpi/b.h"),
        ("libprof/core/a.c", "aggregator/util/b.h"),
        ("libprof/gpu/cuda/a.c", "libprof/core/process.h"),
        ("spank/a.c", "aggregator/util/b.h"),
    ],
)
def test_the_rules_refuse(source, target):
    assert not is_allowed(source, target)


@pytest.mark.parametrize(
    ("low", "high"),
    [("libprof/core/a.c", "libprof/sampling/b.c"), ("aggregator/util/a.c", "aggregator/cli/b.c")],
)
def test_a_call_that_no_include_shows_is_refused(shell, low, high):
    texts = {
        low: "void up(void); void down(void) { up(); }",
        high: "void down(void); void up(void) { down(); }",
    }
    objects = []
    for source, text in texts.items():
        path = shell.folder / Path(source).name
        path.write_text(text)
        shell.run("cc", "-c", "-fvisibility=hidden", path)
        objects.append((source, path.with_suffix(".o")))
    found = calls_between(objects)
    assert forbidden(found) == [f"{low} uses up of {high}"]
    pairs = [(source, min(targets)) for source, _, targets in found]
    assert cycles(pairs) == [tuple(sorted((low[:-2], high[:-2])))]


def in_aggregator(pairs):
    return [(source, target) for source, target in pairs if source.startswith("aggregator/")]


def test_no_units_of_the_aggregator_include_each_other():
    assert cycles(in_aggregator((source, own) for source, _, own in includes() if own)) == []


def test_no_units_of_the_aggregator_call_each_other():
    """Variables are left out: a source's declaration names its parts, which name it in turn."""
    found = calls_between(built(), ["FUNC"])
    assert cycles(in_aggregator((a, b) for a, _, targets in found for b in targets)) == []


def test_each_library_is_used_in_one_place():
    for pattern, places in LIBRARIES.items():
        users = {source for source, name, _ in includes() if re.fullmatch(pattern, name)}
        assert users and not {user for user in users if not user.startswith(places)}, pattern


def test_no_two_types_of_record_share_a_number():
    headers = [*ROOT.glob("libprof/journal/*.h"), *ROOT.glob("libprof/**/records.h")]
    text = "".join(path.read_text() for path in headers)
    numbers = re.findall(r"^ +RECORD_\w+(?: = (\d+))?,?$", text, re.MULTILINE)
    assert len(numbers) >= 23 and all(number and int(number) < 256 for number in numbers)
    assert len(set(numbers)) == len(numbers)


def test_no_folder_is_crowded():
    paths = [path for part in (*PARTS, "tests/integration") for path in (ROOT / part).rglob("*")]
    sizes = Counter(path.parent for path in paths if path.is_file() and path.suffix != ".pyc")
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}
