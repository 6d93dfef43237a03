"""`region` as a decorator. Each wrapper is the same kind of function as the one that it wraps."""

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from jobprof._native import Strand, region

Function = Callable[..., Any]


@types.coroutine
def _run(strand: Strand, steps: Any) -> Generator[Any, Any, Any]:
    """Stands in for a generator or an awaitable, and is in the strand only while that runs."""
    advance, argument = steps.send, None
    while True:
        try:
            with strand:
                # In a list, so that no name here keeps the item alive.
                item = [advance(argument)]
        except StopIteration as stop:
            return stop.value
        finally:
            argument = None
        try:
            advance, argument = steps.send, (yield item.pop())
        except GeneratorExit:
            with strand:
                steps.close()
            raise
        except BaseException as error:
            advance, argument = steps.throw, error


def _wrap_function(function: Function, name: str) -> Function:
    own = region(name)

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        with own:
            return function(*arguments, **keywords)

    return wrapper


def _wrap_generator(function: Function, name: str) -> Function:
    def wrapper(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        return (yield from _run(Strand(name), function(*arguments, **keywords)))

    return types.coroutine(wrapper) if _can_be_awaited(function) else wrapper


def _can_be_awaited(function: Function) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and bool(code.co_flags & inspect.CO_ITERABLE_COROUTINE)


def _wrap_coroutine(function: Function, name: str) -> Function:
    async def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return await _run(Strand(name), function(*arguments, **keywords).__await__())

    return wrapper


def _wrap_async_generator(function: Function, name: str) -> Function:
    async def wrapper(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        strand, items = Strand(name), function(*arguments, **keywords)
        step = _first_step(items)
        while True:
            try:
                item = [await _run(strand, step)]
            except StopAsyncIteration:
                return
            try:
                step = items.asend((yield item.pop()))
            except GeneratorExit:
                await _run(strand, items.aclose())
                raise
            except BaseException as error:
                step = items.athrow(error)

    return wrapper


def _first_step(items: AsyncGenerator[Any, Any]) -> Any:
    """Keeps the generator from the event loop, which would close it outside its strand."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return items.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def decorate(function: Any, name: str | None = None) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__, name))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"a region takes a name or decorates a function, not {function!r}")
    if name is None:
        name = getattr(function, "__qualname__", type(function).__name__)
        name = str(name).rpartition("<locals>.")[2]
    wrap = _wrap_function
    if inspect.isgeneratorfunction(function):
        wrap = _wrap_generator
    elif inspect.iscoroutinefunction(function):
        wrap = _wrap_coroutine
    elif inspect.isasyncgenfunction(function):
        wrap = _wrap_async_generator
    return functools.wraps(function)(wrap(function, name))


def without_name(function: Any) -> Any:
    """For `@region` and `@region()`."""
    return decorate if function is None else decorate(function)
