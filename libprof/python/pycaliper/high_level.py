"""The decorator."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jobprof

from pycaliper import _native

Function = TypeVar("Function", bound=Callable[..., Any])

_KINDS = {
    "region": (_native.begin_region, _native.end_region),
    "phase": (_native.begin_phase, _native.end_phase),
    "comm_region": (_native.begin_comm_region, _native.end_comm_region),
}
_IS_SUSPENDABLE = (
    inspect.isgeneratorfunction,
    inspect.iscoroutinefunction,
    inspect.isasyncgenfunction,
)


def annotate_function(
    name: str | None = None, annotation_type: str = "region"
) -> Callable[[Function], Function]:
    """Makes each call a region, by default under the function's name. An exception ends it too.

    `annotation_type` is "region", "phase" or "comm_region".
    """

    def decorate(function: Function) -> Function:
        if annotation_type not in _KINDS:
            raise ValueError(f"Invalid annotation type {annotation_type}")
        label = name or function.__name__
        if any(test(function) for test in _IS_SUSPENDABLE):
            _native.init()
            return jobprof.region(label)(function)
        begin, end = _KINDS[annotation_type]

        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            begin(label)
            try:
                return function(*arguments, **keywords)
            finally:
                end(label)

        return cast(Function, wrapper)

    return decorate
