"""Merged profiles with figures of a test's choosing."""

import shutil

import h5py
import numpy
from harness import generate


def merged(shell, folder, ranks=2, **options):
    """Adds a generated step to a folder, merges it, and returns the folder."""
    path = generate(shell, folder, ranks, **({"rows": 10} | options))
    shell.run("jobprof", "merge", path)
    return path


def write_table(group, name, rows):
    """Replaces a table with a list of dicts, whose values are bytes, ints and floats."""

    def type_of(column):
        values = [row[column] for row in rows]
        if isinstance(values[0], bytes):
            return h5py.string_dtype("utf-8", max(1, *map(len, values)))
        return "i8" if isinstance(values[0], int) else "f8"

    group.pop(name, None)
    if rows:
        types = [(column, type_of(column)) for column in rows[0]]
        group[name] = numpy.array([tuple(row.values()) for row in rows], dtype=types)


def edit(path, table, where=None, step="0", **values):
    """Sets columns of a table's rows, or of those whose name is `where`."""
    with h5py.File(path, "r+") as file:
        group = file[f"step-{step}"]
        stored = group[table][()]
        rows = [dict(zip(stored.dtype.names, row, strict=True)) for row in stored.tolist()]
        chosen = [row for row in rows if where is None or row["name"] == where]
        assert chosen
        for row in chosen:
            for key, value in values.items():
                column = key if key in row else f"efficiency.{key}"
                row[column] = type(row[column])(value)
        write_table(group, table, rows)


def lone_copy(folder, to):
    """Copies only a folder's profile.h5, as automatic profiles leave it, and returns that file."""
    to.mkdir(parents=True)
    return shutil.copy(folder / "profile.h5", to / "profile.h5")
