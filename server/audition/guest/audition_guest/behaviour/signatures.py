"""How the project's functions, classes and methods can be called: their options, and the types that they declare."""

from __future__ import annotations

import contextlib
import inspect
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from ..secret_values import hidden
from . import kinds
from .declared import Annotations, constructor_parameters
from .messages import Signature

_MAX_CLASSES = 150


class _Callable(NamedTuple):
    signature: Signature
    annotations: Mapping[str, Any]  # by parameter, as they are written
    module: str


def signatures(compared: Collection[ModuleType], names: Collection[str], may_evaluate: bool) -> dict[str, Signature]:
    """By name, and each method by `Class.name` too. Of the other modules, whatever has one of `names` comes first.

    Annotations are code, so they are read only if `may_evaluate`.
    """
    modules = [
        module for module in list(sys.modules.values()) if type(module) is ModuleType and kinds.is_own_module(module)
    ]
    members = [(module in compared, name, value) for module in modules for name, value in list(vars(module).items())]
    members.sort(key=lambda member: (member[0], member[1] in names))  # so that the likeliest are written last
    classes = [
        (name, value) for _, name, value in members if issubclass(type(value), type) and kinds.own_classes(value)
    ]
    found: dict[str, _Callable] = {}
    for name, kind in _likeliest(classes, names):
        for method, called in _methods(kind, may_evaluate):
            found[f"{kind.__name__}.{method}"] = found[name if method == "__init__" else method] = called
    functions = ((name, _function_in(value)) for is_compared, name, value in members if is_compared or name in names)
    plain = {name: _of(function, 0) for name, function in functions if function}
    found |= plain
    if may_evaluate:
        _declare(found, Annotations(dict(classes)), names, {module.__name__ for module in compared})
    by_name = {name: called.signature for name, called in found.items()}
    for key, signature in list(by_name.items()):
        method = key.partition(".")[2]
        # A call does not say whose method it is, so it gets only the types on which all of that name agree.
        if method in by_name and method not in plain and (shared := by_name[method]) is not signature:
            theirs = found[key].annotations
            agreed = {
                name: each
                for name, each in shared["declared"].items()
                if theirs.get(name) == found[method].annotations[name]
            }
            by_name[method] = {**shared, "declared": agreed}
    return by_name


def _likeliest(classes: list[tuple[str, type]], names: Collection[str]) -> list[tuple[str, type]]:
    """The last of the classes. Some room goes to those whose methods the tests call, though they never name them."""
    if len(classes) <= _MAX_CLASSES:
        return classes
    kept, others = classes[-2 * _MAX_CLASSES // 3 :], {kind: name for name, kind in classes}
    for _, kind in kept:
        others.pop(kind, None)
    by_use = sorted(others, key=lambda kind: sum(kinds.is_public(name) and name in names for name in vars(kind)))
    return [*((others[kind], kind) for kind in by_use[-_MAX_CLASSES // 3 :]), *kept]


def _declare(
    found: Mapping[str, _Callable], annotations: Annotations, names: Collection[str], modules: Collection[str]
) -> None:
    """For the compared `modules`, for what the tests name, and for the classes whose objects those take."""
    due = [called for name, called in found.items() if name in names or called.module in modules]
    done = set()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for called in due:
            if id(called) in done:
                continue
            done.add(id(called))
            for parameter, annotation in called.annotations.items():
                with contextlib.suppress(Exception):  # any object may be an annotation. It then declares nothing
                    declared = called.signature["declared"][parameter] = annotations.declared(annotation, called.module)
                    words = (
                        word for sample in declared["samples"] for line in sample["imports"] for word in line.split()
                    )
                    due += (found[word] for word in words if word in found)


def _methods(kind: type, may_evaluate: bool) -> Iterator[tuple[str, _Callable]]:
    members: dict[str, list[Any]] = {}
    for base in kinds.own_classes(kind):
        for name, defined in vars(base).items():
            members.setdefault(name, []).append(defined)
    for name, (member, *inherited) in members.items():
        if str(name).isidentifier() and (function := _function_in(member)):
            called = _of(function, 0 if isinstance(member, staticmethod) else 1)
            signature = called.signature
            for above in filter(None, map(_function_in, inherited if signature["takes_any_name"] else ())):
                # It passes these on.
                signature["options"] = {**_of(above, 1).signature["options"], **signature["options"]}
            yield name, called
    if may_evaluate and "__init__" not in members and (constructor := _of_fields(kind)).annotations:
        yield "__init__", constructor


def _function_in(value: Any) -> FunctionType | None:
    value = value.__func__ if type(value) in {staticmethod, classmethod} else value
    while type(value).__name__ in ("function", "_lru_cache_wrapper") and "__wrapped__" in vars(value):
        value = value.__wrapped__
    return value if type(value) is FunctionType else None


def _of(function: FunctionType, skipped: int) -> _Callable:
    code = function.__code__
    in_order = code.co_varnames[: code.co_argcount]
    defaults = {
        **dict(zip(reversed(in_order), reversed(function.__defaults__ or ()))),
        **(function.__kwdefaults__ or {}),
    }
    signature = Signature(
        in_order=list(in_order[skipped:]),
        options={name: _told(value) for name, value in defaults.items()},
        takes_more=bool(code.co_flags & inspect.CO_VARARGS),
        takes_any_name=bool(code.co_flags & inspect.CO_VARKEYWORDS),
        declared={},
    )
    named = code.co_varnames[skipped : code.co_argcount + code.co_kwonlyargcount]
    annotations = {name: annotation for name, annotation in _annotations_of(function).items() if name in named}
    return _Callable(signature, annotations, function.__module__)


def _annotations_of(function: FunctionType) -> Mapping[str, Any]:
    if sys.version_info >= (3, 14):  # where reading them would run them, and one unknown name would lose all
        import annotationlib

        with contextlib.suppress(Exception):
            return annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
        return {}
    return function.__annotations__


def _of_fields(kind: type) -> _Callable:
    """For a class that a library gives its constructor, as a named tuple or a model."""
    parameters = constructor_parameters(kind)
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    signature = Signature(
        in_order=[each.name for each in named if each.kind is not each.KEYWORD_ONLY],
        options={each.name: _told(each.default) for each in named if each.default is not each.empty},
        takes_more=False,
        takes_any_name=False,
        declared={},
    )
    annotations = {each.name: each.annotation for each in named if each.annotation is not each.empty}
    return _Callable(signature, annotations, kind.__module__)


def _told(default: object) -> object:
    """None for a default that is no number or text, or that is a secret."""
    return default if type(default) in {bool, int, float, str} and hidden(str(default)) == str(default) else None
