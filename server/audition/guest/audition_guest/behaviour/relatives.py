"""What else could stand where a test names a class or a function: one that callers use in the same way."""

from __future__ import annotations

import functools
import re
import sys
import unittest
from collections.abc import Collection, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

from . import kinds
from .messages import Relative

_DOTTED_NAME = re.compile(r"(?<![\w.])[^\W\d][\w.]*")
_MAX_RELATIVES = 60


def relatives(source: str, names: Mapping[str, Any], compared: Collection[str]) -> dict[str, list[Relative]]:
    """For each name in `source`, as it is written there. Those that have code from a `compared` module come first."""
    found = {}
    for written in set(_DOTTED_NAME.findall(source)):
        code, holder, value = _resolved(written, names)
        others = sorted(_like(value), key=lambda other: not _has_code_from(other, compared))
        named = (_named(other, code.rpartition(".")[0], holder, names) for other in others)
        if usable := list(filter(None, named))[:_MAX_RELATIVES]:
            found[code] = usable
    return found


def _resolved(written: str, names: Mapping[str, Any]) -> tuple[str, Mapping[str, Any], object]:
    """Follow a dotted name through modules only. Gives that much, where its last part was found, and the value."""
    parts = written.split(".")
    for count, part in enumerate(parts, 1):
        value = names.get(part)
        if type(value) is not ModuleType:
            return ".".join(parts[:count]), names, value
        names = vars(value)
    return written, names, None


def _like(value: Any) -> Collection[Any]:
    if type(value) is FunctionType:
        return _with_the_same_parameters(value)
    if issubclass(type(value), type) and not issubclass(value, (BaseException, unittest.TestCase)):
        return _family(value)
    return ()


def _with_the_same_parameters(function: FunctionType) -> list[FunctionType]:
    module = sys.modules.get(function.__module__)
    if not (module and kinds.is_own_module(module) and _required(function)):
        return []
    others = (other for other in vars(module).values() if type(other) is FunctionType and other is not function)
    return [other for other in others if _required(other) == _required(function)]


def _required(function: FunctionType) -> tuple[str, ...]:
    while type(wrapped := vars(function).get("__wrapped__")) is FunctionType:
        function = wrapped
    code = function.__code__
    return code.co_varnames[: code.co_argcount - len(function.__defaults__ or ())]


@functools.cache
def _family(kind: Any) -> list[type]:
    """Its subclasses, and then the other classes below those of its bases that the project defines."""
    if not kinds.own_classes(kind):
        return []
    bases = [base for base in kind.__bases__ if kinds.own_classes(base)]
    found = {id(other): other for top in (kind, *bases) for other in _below(top) if other is not kind}
    return list(found.values())


def _below(kind: type) -> Iterator[type]:
    subclasses: list[type] = type.__subclasses__(kind)
    for subclass in subclasses:
        yield subclass
        yield from _below(subclass)


def _has_code_from(value: Any, modules: Collection[str]) -> bool:
    parts = (value,) if type(value) is FunctionType else value.__mro__
    return any(part.__module__ in modules for part in parts)


def _named(value: Any, prefix: str, holder: Mapping[str, Any], names: Mapping[str, Any]) -> Relative | None:
    """None if a test cannot name it, or has that name for something else."""
    name = value.__name__
    if not kinds.is_public(name):
        return None
    if holder.get(name) is value:
        return (f"{prefix}.{name}" if prefix else name), ""
    module = sys.modules.get(value.__module__)
    if name in names or not (module and kinds.is_own_module(module)) or vars(module).get(name) is not value:
        return None
    home = kinds.home_of(value.__module__, name)
    return (name, f"from {home} import {name}") if home else None
