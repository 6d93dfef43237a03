"""An attribute that gets its type from its first value."""

import struct

from pycaliper import _values
from pycaliper._values import Value, typed
from pycaliper.types import AttrType

_FORMATS = {
    (AttrType.CALI_TYPE_INT, 4): "i",
    (AttrType.CALI_TYPE_INT, 8): "q",
    (AttrType.CALI_TYPE_UINT, 4): "I",
    (AttrType.CALI_TYPE_UINT, 8): "Q",
    (AttrType.CALI_TYPE_DOUBLE, 8): "d",
    (AttrType.CALI_TYPE_BOOL, 1): "?",
}


def _typed(value: Value, data: str | bytes | None) -> tuple[AttrType, bytes]:
    """With `data`, the value is its type, and the data is what C would hold."""
    if data is None:
        return typed(value)
    kind, raw = AttrType(int(value)), typed(data)[1]
    if kind == AttrType.CALI_TYPE_STRING:
        return kind, raw
    layout = _FORMATS.get((kind, len(raw)))
    return kind, typed(struct.unpack(layout, raw)[0] if layout else raw.hex())[1]


class Annotation:
    """Its values are regions if `opt` has CALI_ATTR_NESTED."""

    def __init__(self, name: str, /, opt: int = 0) -> None:
        self._name, self._properties = name, opt

    def begin(self, value: Value | None = None, data: str | bytes | None = None, /) -> "Annotation":
        if value is None:
            _values.begin(self._name, AttrType.CALI_TYPE_BOOL, None, self._properties)
        else:
            _values.begin(self._name, *_typed(value, data), self._properties)
        return self

    def set(self, value: Value, data: str | bytes | None = None, /) -> "Annotation":
        _values.assign(self._name, *_typed(value, data), self._properties)
        return self

    def end(self) -> None:
        _values.end(self._name)
