"""What the tests of call sites share: building their programs, and reading the sites of a step."""

import re
from collections import Counter

from harness import APPS

SOURCES = APPS / "sites"


def build(programs, mpi, source, *flags, **options):
    return mpi.build(programs, f"../sites/{source}", *flags, **options)


def plain_name(call):
    """Bindings are free to choose the large-count form of a call, or MPI_Init_thread."""
    return call.removesuffix("_c").removesuffix("_thread")


def mpi_sites(step):
    return [site for site in step["call_sites"] if site["kind"] == "mpi"]


def calls_by(step, *keys):
    counts = Counter()
    for site in mpi_sites(step):
        counts[(plain_name(site["call"]), *(site[key] for key in keys))] += site["calls"]
    return dict(counts)


def promised(source):
    """The calls by call, file and line that a program's comments promise, and their functions."""
    calls, functions = {}, {}
    for number, line in enumerate((SOURCES / source).read_text().splitlines(), 1):
        for count, call, function in re.findall(r" (\d+) (MPI_\w+)(?: in ([^ ,]+))?", line):
            calls[plain_name(call), str(SOURCES / source), number] = int(count)
            functions[number] = function
    return calls, functions


def seconds_by_costly_path(step):
    """By paths such as "main;solve"."""
    paths, seconds = [], Counter()
    for row in step["costly_paths"]:
        paths.append(("" if row["parent"] is None else f"{paths[row['parent']]};") + row["name"])
        seconds[paths[-1]] += row["total_s"]["sum"]
    return seconds
