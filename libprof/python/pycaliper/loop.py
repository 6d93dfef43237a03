"""A loop, whose iterations are timed one by one."""

from pycaliper import _native, _values
from pycaliper.types import CALI_ATTR_ASVALUE, CALI_TYPE_INT, CALI_TYPE_STRING


class Loop:
    """It begins when it is made."""

    def __init__(self, name: str, /) -> None:
        counter = _native.create_attribute(f"iteration#{name}", CALI_TYPE_INT, CALI_ATTR_ASVALUE)
        self._name, self._counter, self._is_open = name, counter, True
        _values.begin("loop", CALI_TYPE_STRING, _values.typed(name)[1])

    def start_iteration(self, index: int, /) -> None:
        if self._counter is not None:
            _native.begin(self._counter, b"%d" % index)

    def end_iteration(self) -> None:
        if self._counter is not None:
            _native.end(self._counter)

    def end(self) -> None:
        if self._is_open:
            _native.end_loop(self._name)
        self._is_open = False
