"""Regions, and attributes by name and by object."""

from pycaliper import _native, _values
from pycaliper._native import (
    begin_comm_region,
    begin_phase,
    begin_region,
    end_comm_region,
    end_phase,
    end_region,
)
from pycaliper._values import Value, typed
from pycaliper.types import AttrProperties, AttrType

__all__ = [
    "Attribute",
    "begin_byname",
    "begin_comm_region",
    "begin_phase",
    "begin_region",
    "end_byname",
    "end_comm_region",
    "end_phase",
    "end_region",
    "set_byname",
    "set_global_byname",
]


def begin_byname(attribute: str, value: Value | None = None, /) -> None:
    """Opens a region only if the attribute is nested, as "region", "loop" and "phase" are."""
    if value is None:
        _values.begin(attribute, AttrType.CALI_TYPE_BOOL, None)
    else:
        _values.begin(attribute, *typed(value))


def set_byname(attribute: str, value: Value, /) -> None:
    """Replaces a nested attribute's region. Any other's value becomes metadata."""
    _values.assign(attribute, *typed(value))


def end_byname(attribute: str, /) -> None:
    _values.end(attribute)


def set_global_byname(attribute: str, value: Value, /) -> None:
    """Stores a fact about the run."""
    kind, text = typed(value)
    _native.create_attribute(attribute, kind, AttrProperties.CALI_ATTR_GLOBAL)
    _native.set_global(attribute, text)


class Attribute:
    """An attribute. One that exists already keeps its type and properties."""

    def __init__(self, name: str, type: AttrType, /, opt: int = 0) -> None:
        attribute = _native.create_attribute(name, type, opt)
        if attribute is None:
            raise RuntimeError(f"Failed to create attribute {name!r}")
        self._id = attribute

    @staticmethod
    def find_attribute(name: str, /) -> "Attribute":
        if _native.find_attribute(name) is None:
            raise RuntimeError(f"Invalid attribute: there is none called {name!r}")
        return Attribute(name, AttrType.CALI_TYPE_INV)

    @property
    def name(self) -> str:
        return _native.describe_attribute(self._id)[0]

    @property
    def type(self) -> AttrType:
        return AttrType(_native.describe_attribute(self._id)[1])

    @property
    def properties(self) -> AttrProperties:
        return AttrProperties(_native.describe_attribute(self._id)[2])

    def begin(self, value: Value | None = None, /) -> None:
        _native.begin(self._id, None if value is None else typed(value)[1])

    def set(self, value: Value, /) -> None:
        _native.set(self._id, typed(value)[1])

    def end(self) -> None:
        _native.end(self._id)
