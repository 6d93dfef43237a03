"""Undoing and comparing merges."""

import h5py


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
