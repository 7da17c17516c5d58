"""How the project's functions, classes and methods can be called, which shows the options that no test gives."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Collection, Iterator
from types import FunctionType, ModuleType
from typing import Any

from ..secret_values import hidden
from . import kinds
from .messages import Signature

_MAX_CLASSES = 150


def signatures(compared: Collection[ModuleType], names: Collection[str]) -> dict[str, Signature]:
    """By name, and each method by `Class.name` too. Of the other modules, whatever has one of `names` comes first."""
    modules = [
        module for module in list(sys.modules.values()) if type(module) is ModuleType and kinds.is_own_module(module)
    ]
    members = [(module in compared, name, value) for module in modules for name, value in list(vars(module).items())]
    members.sort(key=lambda member: (member[0], member[1] in names))  # so that the likeliest are written last
    classes = [
        (name, value) for _, name, value in members if issubclass(type(value), type) and kinds.own_classes(value)
    ]
    found: dict[str, Signature] = {}
    for name, kind in classes[-_MAX_CLASSES:]:
        for method, signature in _methods(kind):
            found[f"{kind.__name__}.{method}"] = found[name if method == "__init__" else method] = signature
    functions = ((name, _function_in(value)) for is_compared, name, value in members if is_compared or name in names)
    return found | {name: _of(function, 0) for name, function in functions if function}


def _methods(kind: type) -> Iterator[tuple[str, Signature]]:
    members: dict[str, list[Any]] = {}
    for base in kinds.own_classes(kind):
        for name, defined in vars(base).items():
            members.setdefault(name, []).append(defined)
    for name, (member, *inherited) in members.items():
        if str(name).isidentifier() and (function := _function_in(member)):
            signature = _of(function, 0 if isinstance(member, staticmethod) else 1)
            for above in filter(None, map(_function_in, inherited if signature["takes_any_name"] else ())):
                signature["options"] = {**_of(above, 1)["options"], **signature["options"]}  # which it passes on
            yield name, signature


def _function_in(value: Any) -> FunctionType | None:
    value = value.__func__ if type(value) in {staticmethod, classmethod} else value
    while type(value).__name__ in ("function", "_lru_cache_wrapper") and "__wrapped__" in vars(value):
        value = value.__wrapped__
    return value if type(value) is FunctionType else None


def _of(function: FunctionType, skipped: int) -> Signature:
    code = function.__code__
    in_order = code.co_varnames[: code.co_argcount]
    defaults = {
        **dict(zip(reversed(in_order), reversed(function.__defaults__ or ()))),
        **(function.__kwdefaults__ or {}),
    }
    return Signature(
        in_order=list(in_order[skipped:]),
        options={name: value if _can_be_told(value) else None for name, value in defaults.items()},
        takes_more=bool(code.co_flags & inspect.CO_VARARGS),
        takes_any_name=bool(code.co_flags & inspect.CO_VARKEYWORDS),
    )


def _can_be_told(default: object) -> bool:
    return type(default) in {bool, int, float, str} and hidden(str(default)) == str(default)
