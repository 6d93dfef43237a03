"""Caliper's Python interface, on jobprof."""

from collections.abc import Mapping

from pycaliper import (
    _native,
    annotation,
    config_manager,
    high_level,
    instrumentation,
    loop,
    types,
)
from pycaliper._native import init, is_initialized
from pycaliper.high_level import annotate_function

__all__ = [
    "annotate_function",
    "annotation",
    "config_manager",
    "config_preset",
    "high_level",
    "init",
    "instrumentation",
    "is_initialized",
    "loop",
    "types",
]
__version__ = _native.VERSION


def config_preset(variables: Mapping[str, str], /) -> None:
    """Gives defaults for Caliper's variables. Any but CALI_CONFIG is refused on stderr."""
    for key, value in variables.items():
        _native.preset(key, value)
