"""Profiles with figures of a test's choosing."""

import math
import shutil

import h5py
import numpy
from harness import generate


def merged(shell, folder, ranks=2, **options):
    """Adds a generated step to a folder, merges it, and returns the folder."""
    path = generate(shell, folder, ranks, **({"rows": 10} | options))
    shell.run("jobprof", "merge", path)
    return path


def read_table(group, name):
    stored = group[name][()]
    return [dict(zip(stored.dtype.names, row, strict=True)) for row in stored.tolist()]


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
        rows = read_table(group, table)
        chosen = [row for row in rows if where is None or row["name"] == where]
        assert chosen
        for row in chosen:
            for key, value in values.items():
                column = key if key in row else f"efficiency.{key}"
                row[column] = type(row[column])(value)
        write_table(group, table, rows)


def fill_table(group, name, rows):
    """Replaces a table's rows. A column that they leave out is 0, and a text has up to 64 bytes."""
    types = group.pop(name).dtype
    text = h5py.string_dtype("utf-8", 64)
    columns = [(key, text if types[key].kind == "S" else types[key]) for key in types.names]
    table = numpy.zeros(len(rows), columns)
    for at, row in enumerate(rows):
        for column, value in row.items():
            table[column][at] = value
    group[name] = table


def tree_of(seconds_by_path, calls, size):
    """A rank's tree. A region that holds an MPI call does nothing else."""
    tree = []
    for path, seconds in seconds_by_path.items():
        mpi_s = seconds if "MPI_" in path else 0.0
        for depth, name in enumerate(path.split("/")):
            is_call = name.startswith("MPI_")
            moved = calls * size if is_call and "Wait" not in name else 0
            row = {"parent": len(tree) - 1 if depth else -1, "name": name}
            row |= {"kind": "mpi" if is_call else "region", "calls": calls if is_call else 1}
            row |= {"bytes_sent": moved * ("Irecv" not in name)}
            row |= {"bytes_received": moved * (name not in ("MPI_Isend", "MPI_File_write_at"))}
            row |= dict.fromkeys(("shortest_s", "longest_s"), seconds / row["calls"])
            tree.append(row | {"time_s": seconds, "self_s": seconds, "mpi_s": mpi_s})
    return tree


def split_of(row, seconds, given):
    """A rank's columns of the time split. What no other part takes is the program's."""
    file_io_s = sum(time for key, time in seconds.items() if "MPI_File_" in key)
    split = {"split_file_io_s": file_io_s, "split_blocked_s": 0.0, "split_gpu_wait_s": math.nan}
    split["mpi_io_s"] = file_io_s
    split["split_communication_s"] = row["init_s"] + row["mpi_s"] - file_io_s
    split |= {key: value for key, value in given.items() if key.startswith("split_")}
    taken_s = numpy.nansum([time for key, time in split.items() if key.startswith("split_")])
    return {"split_program_s": max(row["elapsed_s"] - taken_s, 0.0)} | split


def timed(shell, folder, *ranks, **options):
    """Generates an unmerged step whose ranks spend the given times, and returns its folder.

    A rank is a dict of seconds by path, such as {"solve": 1.0, "meet/MPI_Barrier": 0.5}. Its key
    ".calls" says how often it makes each MPI call, and ".bytes" with how many bytes. Any other key
    that begins with a dot sets that column of `ranks`. Time outside MPI is on a CPU, but for
    what keys such as ".split_blocked_s" take of it.
    """
    path = generate(shell, folder, len(ranks), sites="false", **options)
    for number, given in enumerate(ranks):
        seconds = {key: value for key, value in given.items() if key[0] != "."}
        own = {key[1:]: value for key, value in given.items() if key[0] == "."}
        calls, size = own.pop("calls", 8), own.pop("bytes", 8)
        tree = tree_of(seconds, calls, size)
        moving = [at for at, row in enumerate(tree) if row["bytes_sent"] or row["bytes_received"]]
        size_class = 2 ** (size.bit_length() - 1)
        sizes = [{"node": at, "from_bytes": size_class, "messages": calls} for at in moving]
        with h5py.File(path / f"step-0/rank-{number}.h5", "r+") as file:
            group = file[f"rank-{number}"]
            (row,) = read_table(group, "ranks")
            row["window_s"] = row["user_cpu_s"] = sum(seconds.values())
            row["mpi_s"] = sum(time for key, time in seconds.items() if "MPI_" in key)
            row |= {"node_usable_cpus": 64, "init_s": 0.125, "init_pmix_s": 0.0} | own
            row["elapsed_s"] = row["init_s"] + row["window_s"]
            row["end_unix_s"] = row["start_unix_s"] + row["elapsed_s"]
            row |= split_of(row, seconds, own)
            tables = {"ranks": [row], "tree": tree, "sizes": sizes}
            emptied = ("peers", "threads", "timeline", "region_split", "split_timeline")
            for name, rows in (tables | dict.fromkeys(emptied, ())).items():
                fill_table(group, name, rows)
    return path


def lone_copy(folder, to):
    """Copies only a folder's profile.h5, as automatic profiles leave it, and returns that file."""
    to.mkdir(parents=True)
    return shutil.copy(folder / "profile.h5", to / "profile.h5")
