"""Undoing and comparing merges."""

import h5py
import numpy


def remove_merges(folder):
    for path in (folder / "profile.h5", *folder.glob("*/step.h5")):
        path.unlink(missing_ok=True)


def tables(folder, but=()):
    """The type and the bytes of every table in a profile.h5."""
    with h5py.File(folder / "profile.h5") as file:
        return {
            table.name: (table.dtype, table[()].tobytes())
            for step in file.values()
            for name, table in step.items()
            if name not in but
        }


def tables_of_ranks(file):
    """The tables of each rank in an open rank or node file, but for those of traces."""
    ranks = {}
    for group in file.values():
        if group.name.startswith("/batch-"):
            for name, table in group.items():
                parts = numpy.split(table[()], table.attrs["rank_rows"].cumsum()[:-1])
                for rank, rows in zip(group["ranks"]["rank"].tolist(), parts, strict=True):
                    ranks.setdefault(rank, {})[name] = rows
        elif file.attrs["kind"] == b"rank":
            tables = {name: group[name][()] for name in group if not name.startswith("trace_")}
            ranks[int(tables["ranks"]["rank"][0])] = tables
    return ranks
