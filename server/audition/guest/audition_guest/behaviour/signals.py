"""Which signals are sent. A signal is an object of a class such as Django's, blinker's or Celery's `Signal`.

One counts if the project sends it, or if one of the project's functions receives it. A library sends many more,
which change with any other way of asking it for the same thing.
"""

from __future__ import annotations

import functools
import inspect
import sys
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from . import kinds, notes
from .atoms import ATOMS
from .messages import View
from .subjects import SENT
from .views import Viewer

_SENDING = ("send", "asend", "emit")  # how the names of such methods begin
_classes: set[type] = set()
_names: dict[int, tuple[object, str, str]] = {}  # by a signal's id: itself, its module's name, and its name there
_modules_seen = 0


def hook_new_classes() -> None:
    global _modules_seen
    if _modules_seen == len(sys.modules):
        return
    _modules_seen = len(sys.modules)
    named = (kind for kind in object.__subclasses__() if kind.__name__.endswith("Signal"))
    for kind in named:
        if kind not in _classes and "connect" in vars(kind):
            _classes.add(kind)
            for name, method in list(vars(kind).items()):
                if name.startswith(_SENDING) and type(method) is FunctionType:
                    setattr(kind, name, _noting(method))
            _find_names(len(sys.modules), len(_classes))  # now, or each fork would have to


def _noting(send: Any) -> Any:
    @functools.wraps(send)
    def send_and_note(self: object, /, *arguments: Any, **named: Any) -> Any:
        answers = None
        try:
            return (answers := send(self, *arguments, **named))
        finally:
            _note(self, arguments, named, answers, sys._getframe(1))

    @functools.wraps(send)
    async def await_and_note(self: object, /, *arguments: Any, **named: Any) -> Any:
        answers, sender = None, sys._getframe(1)
        try:
            return (answers := await send(self, *arguments, **named))
        finally:
            _note(self, arguments, named, answers, sender)

    return await_and_note if inspect.iscoroutinefunction(send) else send_and_note


def _note(signal: object, arguments: tuple[Any, ...], named: dict[str, Any], answers: object, by: FrameType) -> None:
    # How many objects get built on the way, each of which may announce itself, is up to each version.
    if not notes.taking or by.f_code.co_name == "__init__":
        return
    if kinds.is_projects(by.f_code.co_filename) or _has_projects_receiver(answers):
        module, name = _name_of(signal)
        given = {**dict(zip(("sender", *map(str, range(1, len(arguments)))), arguments)), **named}
        subject = f"{SENT}{name} sent>"
        notes.imports[subject] = f"from {module} import {name}" if module else ""
        notes.add(subject, ["dict", "dict", {repr(key): _outline(given[key]) for key in sorted(given)}])


def _has_projects_receiver(answers: object) -> bool:
    """Sending gives each receiver, with what it returned."""
    pairs = answers if isinstance(answers, list) else []
    receivers = (pair[0] for pair in pairs if type(pair) is tuple and pair)
    functions = (receiver.__func__ if type(receiver) is MethodType else receiver for receiver in receivers)
    modules = (each.__module__ if type(each) is FunctionType else type(each).__module__ for each in functions)
    return any(kinds.is_own_module(sys.modules.get(module, sys)) for module in modules)


def _outline(value: object) -> View:
    """An object is seen by its class alone. A request or a model leads to the whole application."""
    kind = type(value)
    if kind in ATOMS or issubclass(kind, type) or kinds.is_told_by_repr(kind):
        return Viewer().of(value)
    if kind in {list, tuple, set, frozenset} and ATOMS.issuperset(map(type, value)):  # type: ignore[call-overload]
        return Viewer().of(value)
    return ["object", kind.__name__, {}]


def _name_of(signal: object) -> tuple[str, str]:
    """The module and the variable that hold it; or no module, and its class's name."""
    if id(signal) not in _names:
        _find_names(len(sys.modules), len(_classes))
    _, module, name = _names.get(id(signal), (signal, "", type(signal).__name__))
    return module, name


@functools.cache
def _find_names(*counts: int) -> None:
    """It looks again only once the `counts` of modules and classes have changed.

    A module is listed as its import ends, so the one that defines a signal comes before those that use it.
    """
    classes = tuple(_classes)
    for module_name, module in list(sys.modules.items()):
        variables = kinds.attributes(module) if issubclass(type(module), ModuleType) else {}
        for name, value in variables.items():
            if issubclass(type(value), classes):
                _names.setdefault(id(value), (value, module_name, name))
