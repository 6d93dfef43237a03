"""The values of attributes, as the library takes them."""

import operator

from pycaliper import _native
from pycaliper.types import AttrType

Value = int | float | str | bytes


def typed(value: Value) -> tuple[AttrType, bytes]:
    """NumPy's numbers count as Python's."""
    if isinstance(value, bytes):
        return AttrType.CALI_TYPE_STRING, value
    if isinstance(value, str):
        return AttrType.CALI_TYPE_STRING, value.encode(errors="backslashreplace")
    if hasattr(value, "__index__"):
        return AttrType.CALI_TYPE_INT, b"%d" % operator.index(value)
    if hasattr(value, "__float__"):
        return AttrType.CALI_TYPE_DOUBLE, b"%.15g" % float(value)
    raise TypeError(f"an attribute's value is an int, a float or a str, not {value!r}")


def begin(name: str, kind: AttrType, value: bytes | None, properties: int = 0) -> None:
    """These three go by an attribute's name. The first two make it if there is none."""
    if (attribute := _native.create_attribute(name, kind, properties)) is not None:
        _native.begin(attribute, value)


def assign(name: str, kind: AttrType, value: bytes, properties: int = 0) -> None:
    if (attribute := _native.create_attribute(name, kind, properties)) is not None:
        _native.set(attribute, value)


def end(name: str) -> None:
    if (attribute := _native.find_attribute(name)) is not None:
        _native.end(attribute)
