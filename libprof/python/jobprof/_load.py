"""A profile's tables as pandas DataFrames, by way of `jobprof report --format json --table`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence

# Every annotated program imports this module, so all else is imported when it is needed.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, TypeVar

    import pandas

    _T = TypeVar("_T")

# For each type of column that the command names. Int64 holds any integer beside a null.
_DTYPES = {"text": "str", "boolean": "bool", "integer": "Int64", "real": "float64"}
_MOST_IN_A_FLOAT = 2**53
_CHUNK_BYTES = 4 << 20


def _command() -> str:
    """That of this installation, or for a wheel the one on PATH."""
    own = os.path.join(os.path.dirname(__file__), *[os.pardir] * 4, "bin", "jobprof")
    is_installed = __file__.endswith("/lib/jobprof/python/jobprof/_load.py")
    return own if is_installed and os.access(own, os.X_OK) else "jobprof"


def _report(arguments: Sequence[str], parse: Callable[[IO[bytes]], _T]) -> _T:
    """Parses the command's output as it comes. What it says on stderr becomes a warning."""
    import subprocess
    import tempfile
    import warnings

    with tempfile.TemporaryFile() as said:
        try:
            process = subprocess.Popen(
                [_command(), "report", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=said,
            )
        except FileNotFoundError:
            raise FileNotFoundError("jobprof.load needs the jobprof command on PATH") from None
        fault = None
        with process:
            assert process.stdout
            try:
                result = parse(process.stdout)
            except ValueError as error:  # a command that fails leaves its output unfinished
                fault = error
        said.seek(0)
        message = said.read().decode(errors="replace").strip().removeprefix("jobprof: ")
    if process.returncode or fault:
        kind = ValueError if process.returncode == 2 else OSError
        raise kind(message or f"cannot read what jobprof report wrote: {fault}")
    if message:
        warnings.warn(message, stacklevel=4)
    return result


def _plain_integers(cells: pandas.Series, null_is: str | None) -> pandas.Series:
    """In NumPy's types where those lose nothing, since json, math and `if` refuse pandas's own."""
    if not cells.hasnans:
        return cells.astype("int64")
    if null_is:
        return cells.astype(object).mask(cells.isna(), null_is)
    return cells if (cells.abs() > _MOST_IN_A_FLOAT).any() else cells.astype("float64")


def _parse_table(output: IO[bytes]) -> pandas.DataFrame:
    """The first line has the columns and each further one a row, so few rows are held as lists."""
    import json

    import pandas

    columns = json.loads(output.readline() + b"]}")["columns"]

    def frame(rows: list[list[object]]) -> pandas.DataFrame:
        # By way of objects, since floats would round a large integer beside a null.
        cells = pandas.DataFrame(rows, columns=[c["name"] for c in columns], dtype=object)
        return cells.astype({c["name"]: _DTYPES[c["type"]] for c in columns})

    frames = []
    while lines := output.readlines(_CHUNK_BYTES):
        text = b"".join(lines).removesuffix(b"]}\n").removesuffix(b",\n")
        if rows := json.loads(b"[" + text + b"]"):
            frames.append(frame(rows))
    table = pandas.concat(frames, ignore_index=True) if frames else frame([])
    for column in columns:
        if column["type"] == "integer":
            table[column["name"]] = _plain_integers(table[column["name"]], column.get("null_is"))
    return table


class Profile(Mapping[str, "pandas.DataFrame"]):
    """The tables by name: `profile["regions"]` or `profile.regions`. Each is read on first use."""

    def __init__(self, path: str, options: Sequence[str] = ()) -> None:
        import json

        self._arguments = [*options, "--", path]
        self._names = [table["name"] for table in _report(["--list-tables"], json.load)]
        self._tables = {"steps": self._read("steps")}

    def _read(self, table: str) -> pandas.DataFrame:
        return _report(["--format=json", f"--table={table}", *self._arguments], _parse_table)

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
