"""ConfigManager: a config string chooses what is recorded and reported."""

import contextlib
import itertools
import os
import sys
from collections.abc import Mapping

from pycaliper import _native


def _config_names() -> list[str]:
    names = (_native.config_name(index) for index in itertools.count())
    return [name for name in itertools.takewhile(bool, names) if name]


class ConfigManager:
    """An error stays, and after one no more configs are added."""

    def __init__(self, configs: str = "", /) -> None:
        self._manager = _native.manager_create()
        self.add(configs)

    def add(self, configs: str, /) -> None:
        _native.manager_add(self._manager, configs)

    def load(self, path: str | os.PathLike[str], /) -> None:
        """JSON specs are refused: this and the next two set the error."""
        _native.manager_load(self._manager, os.fspath(path))

    def add_config_spec(self, spec: str | Mapping[str, object], /) -> None:
        _native.manager_add_config_spec(self._manager, str(spec))

    def add_option_spec(self, spec: str | Mapping[str, object], /) -> None:
        _native.manager_add_option_spec(self._manager, str(spec))

    def set_default_parameter(self, key: str, value: str, /) -> None:
        """Sets an option for the configs that are added later."""
        _native.manager_set_default(self._manager, None, key, value)

    def set_default_parameter_for_config(self, config: str, key: str, value: str, /) -> None:
        _native.manager_set_default(self._manager, config, key, value)

    def error(self) -> bool:
        return _native.manager_error(self._manager) is not None

    def error_msg(self) -> str:
        return _native.manager_error(self._manager) or ""

    def __repr__(self) -> str:
        return self.error_msg()

    def check(self, configs: str, /) -> None:
        """Raises RuntimeError with the error that adding would give."""
        if (message := _native.manager_check(self._manager, configs)) is not None:
            raise RuntimeError(message)

    def start(self) -> None:
        _native.manager_start(self._manager)

    def stop(self) -> None:
        _native.manager_stop(self._manager)

    def flush(self) -> None:
        """Writes the output. In an MPI job every rank calls it, and the last one writes for all."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(AttributeError, OSError, ValueError):  # it is None, or closed
                stream.flush()
        _native.manager_flush(self._manager)

    def available_config_specs(self) -> list[str]:
        return _config_names()

    def get_documentation_for_spec(self, name: str, /) -> str:
        return _native.config_documentation(name)

    @staticmethod
    def get_config_docstrings() -> list[str]:
        return [_native.config_documentation(name) for name in _config_names()]
