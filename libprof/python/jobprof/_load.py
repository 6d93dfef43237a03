"""A profile's tables as pandas DataFrames, by way of `jobprof report --format csv`."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping, Sequence

# Every annotated program imports this module, so all else is imported when it is needed.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess

    import pandas

# Cells of these stay text, although a region may be called "1" or "NA".
_TEXT_COLUMNS = """
    account backend command cpus ended evidence features host how id inside job_id job_name key kind
    mangled_name missing_ranks model mpi_library name next_step node path region rule
    selected_ranks slowest_node source step text title user value verdict
"""
_TEXT_IN_SOME = {"endings": "ranks", "gpu_devices": "ranks", "threads": "peer tag communicator"}


def _command() -> str:
    """That of this installation, or for a wheel the one on PATH."""
    own = os.path.join(os.path.dirname(__file__), *[os.pardir] * 4, "bin", "jobprof")
    is_installed = __file__.endswith("/lib/jobprof/python/jobprof/_load.py")
    return own if is_installed and os.access(own, os.X_OK) else "jobprof"


def _report(*arguments: str) -> subprocess.CompletedProcess[str]:
    import subprocess

    try:
        return subprocess.run(
            [_command(), "report", "--format=csv", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except FileNotFoundError:
        raise FileNotFoundError("jobprof.load needs the jobprof command on PATH") from None


def _parse(table: str, text: str) -> pandas.DataFrame:
    import pandas

    textual = {*_TEXT_COLUMNS.split(), *_TEXT_IN_SOME.get(table, "").split()}
    columns = text.partition("\n")[0].split(",")
    frame = pandas.read_csv(
        io.StringIO(text),
        dtype={
            column: str if column in textual else float
            for column in columns
            if column in textual or column.endswith("_s")
        },
        keep_default_na=False,
        na_values={column: [""] for column in columns if column not in textual},
    )
    for column in textual.intersection(columns):
        frame[column] = frame[column].str.removeprefix("'")  # it guards spreadsheets
    return frame


class Profile(Mapping[str, "pandas.DataFrame"]):
    """The tables by name: `profile["regions"]` or `profile.regions`. Each is read on first use."""

    def __init__(self, path: str, options: Sequence[str] = ()) -> None:
        self._arguments = [*options, "--", path]
        self._tables = {"steps": self._read("steps")}
        listing = _report(*self._arguments).stderr.partition("--table: ")[2].partition(";")[0]
        self._names = listing.split(", ")

    def _read(self, table: str) -> pandas.DataFrame:
        import warnings

        result = _report(f"--table={table}", *self._arguments)
        message = result.stderr.strip().removeprefix("jobprof: ")
        if result.returncode:
            raise (ValueError if result.returncode == 2 else OSError)(message)
        if message:
            warnings.warn(message, stacklevel=3)
        return _parse(table, result.stdout)

    def __getitem__(self, table: str) -> pandas.DataFrame:
        if table not in self._names:
            raise KeyError(f"{table!r} is not one of the tables: {', '.join(self._names)}")
        if table not in self._tables:
            self._tables[table] = self._read(table)
        return self._tables[table]

    def __getattr__(self, table: str) -> pandas.DataFrame:
        if table.startswith("_") or table not in self._names:
            raise AttributeError(f"a profile has no table {table!r}")
        return self[table]

    def __contains__(self, table: object) -> bool:
        return table in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._names]

    def __repr__(self) -> str:
        return f"<jobprof.Profile {self._arguments[-1]!r}: {', '.join(self._names)}>"


def load(
    path: str | int | os.PathLike[str],
    *,
    step: str | int | None = None,
    ranks: str | int | None = None,
    region: str | None = None,
) -> Profile:
    """Opens a profile's folder, its profile.h5 or a job's id. The filters are the report's.

    Raises OSError if it cannot be read, and ValueError for a filter of the wrong form.
    """
    try:
        import pandas  # noqa: F401
    except ImportError as error:
        raise ImportError("jobprof.load needs pandas: pip install pandas") from error
    filters = {"step": step, "ranks": ranks, "region": region}
    options = [f"--{name}={value}" for name, value in filters.items() if value is not None]
    name = str(path) if isinstance(path, int) else os.fspath(path)
    # Tables are read later, perhaps from another folder.
    return Profile(os.path.abspath(name) if os.path.exists(name) else name, options)
