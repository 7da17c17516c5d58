"""The objects that some code can get at during one test, and whether any of them could carry state to another test.

Nothing is presumed harmless. An object must be unchangeable, or else be gone once the test has ended.
"""

from __future__ import annotations

import datetime
import dis
import functools
import gc
import re
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

_STATELESS_MODULES = {
    *("abc", "bisect", "builtins", "collections", "copy", "datetime", "functools", "heapq", "itertools", "json"),
    *("math", "operator", "re", "string", "textwrap", "typing", "unicodedata"),
}
_ACTING_BUILTINS = {"__import__", "delattr", "eval", "exec", "globals", "input", "print", "setattr", "vars"}
# By these, code can get at an attribute that it does not name, or change what a stateless class accepts.
_REFLECTIVE_NAMES = {"__delattr__", "__dict__", "__getattribute__", "__setattr__", "attrgetter", "getattr", "register"}
_ACTING_INSTRUCTIONS = {"DELETE_ATTR", "DELETE_GLOBAL", "STORE_GLOBAL"}
_ATOMS = {
    *(type(None), type(...), type(NotImplemented), bool, int, float, complex, str, bytes, range, re.Pattern),
    *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta),
}
_NAMESPACES = (type, types.ModuleType, types.FunctionType)  # what counts in these are the attributes that code names
_UNCHANGEABLE = {
    *(object, tuple, frozenset, property, classmethod, staticmethod, types.BuiltinFunctionType, types.MethodType),
    *(types.CodeType, types.MemberDescriptorType),
    types.CellType,  # since `nonlocal` is refused
}
_MOST_PARTS = 200_000  # for one test


class MayBeShared(Exception):
    """The text says what."""


class Touched:
    def __init__(self, inside: str) -> None:
        """`inside` starts the path of each of the project's files."""
        self.names: set[str] = set()  # all that the code mentions
        self._inside, self._parts_left = inside, _MOST_PARTS
        self._stored: set[str] = set()
        self._objects: dict[int, Any] = {}
        self._code: dict[int, types.CodeType] = {}

    def add_code(self, frame: types.FrameType) -> None:
        """A library's code needs no look: it is reached through some value, and only a stateless one is let by."""
        if id(code := frame.f_code) in self._code or not self._is_the_projects(frame.f_globals):
            return
        self._code[id(code)] = code
        self.names.update(code.co_names, (part for part in code.co_consts if type(part) is str))
        variables, attributes = _loaded_and_stored(code)
        self._stored |= attributes
        self.add(frame.f_globals.get(name, frame.f_builtins.get(name)) for name in variables)

    def add(self, values: Iterable[object]) -> list[object]:
        """With all that they hold. The result is equal for values that are built alike."""
        description, places, left = list[object](), dict[int, int](), list[Any](values)
        while left:
            self._parts_left -= 1
            if self._parts_left < 0:
                raise MayBeShared("too many objects")
            if type(value := left.pop()) in _ATOMS:
                description.append(value)
            elif id(value) in places:
                description.append([places[id(value)]])
            else:
                places[id(value)], self._objects[id(value)] = len(places), value
                left += (parts := self._parts_of(value))
                description.append([value.__name__ if _is_namespace(value) else type(value).__name__, len(parts)])
        return description

    def require_none_to_last(self) -> None:
        """Call this after the test's teardown."""
        looked_at = set[int]()
        while keys := [key for key, value in self._objects.items() if key not in looked_at and _is_namespace(value)]:
            looked_at.update(keys)
            for key in keys:
                self.add(self._named_attributes(self._objects[key]))
        gc.collect()
        for value in self._lasting():
            if type(value) not in _UNCHANGEABLE and not _is_namespace(value):
                raise MayBeShared(f"a {type(value).__name__} outlives its test")

    def _parts_of(self, value: Any) -> list[object]:
        kind = type(value)
        if kind is types.BuiltinFunctionType:
            if not _is_stateless(value.__module__ or "builtins") or value.__qualname__ in _ACTING_BUILTINS:
                raise MayBeShared(value.__qualname__)
            return [value.__self__]  # its module, or its object
        if not _is_namespace(value):
            return [kind, *gc.get_referents(value), *(value if kind is dict else ())]  # its referents may lack its keys
        module = _module_of(value)
        if _is_stateless(module):
            return []
        if not self._is_the_projects(getattr(sys.modules.get(module), "__dict__", {})):
            raise MayBeShared(module)
        if kind is types.FunctionType:
            return [value.__closure__, value.__defaults__, *(value.__kwdefaults__ or {}).values()]
        return [kind, *value.__bases__] if issubclass(kind, type) else []

    def _named_attributes(self, namespace: Any) -> list[object]:
        is_class, is_stateless = issubclass(type(namespace), type), _is_stateless(_module_of(namespace))
        attributes = vars(namespace)
        if not (is_class and is_stateless) and not self._stored.isdisjoint(attributes):
            raise MayBeShared(f"an attribute of {namespace.__name__} is set")
        if is_stateless:
            return []
        # An operator calls a method without naming it.
        return [value for name, value in attributes.items() if name in self.names or (is_class and callable(value))]

    def _lasting(self) -> Iterator[Any]:
        """Those that something else holds, as their counts of references show, and all that those hold in turn."""
        objects = self._objects
        parts = {key: [id(part) for part in gc.get_referents(objects[key]) if id(part) in objects] for key in objects}
        other_holders = {key: sys.getrefcount(objects[key]) - 2 for key in objects}  # less ours, and the argument
        for held in parts.values():
            for key in held:
                other_holders[key] -= 1
        left = [key for key, count in other_holders.items() if count > 0]
        while left:
            if (key := left.pop()) in parts:
                left += parts.pop(key)
                yield objects[key]

    def _is_the_projects(self, variables: dict[str, Any]) -> bool:
        """By a module's variables."""
        file = variables.get("__file__") or ""
        return file.startswith(self._inside) and file.endswith(".py")


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _loaded_and_stored(code: types.CodeType) -> tuple[set[str], set[str]]:
    """The module's variables that it reads, and the attributes that it sets."""
    if reflective := _REFLECTIVE_NAMES.intersection(code.co_names):
        raise MayBeShared(f"{min(reflective)}, in {code.co_name}")
    loaded, stored = set(), set()
    for step in dis.get_instructions(code):
        is_nonlocal = step.opname in ("STORE_DEREF", "DELETE_DEREF") and step.argval in code.co_freevars
        is_import = step.opname == "IMPORT_NAME" and not _is_stateless(step.argval)
        if is_nonlocal or is_import or step.opname in _ACTING_INSTRUCTIONS:
            raise MayBeShared(f"{step.argval}, in {code.co_name}")
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            loaded.add(step.argval)
        elif step.opname == "STORE_ATTR":
            stored.add(step.argval)
    return loaded, stored


def _is_namespace(value: object) -> bool:
    return issubclass(type(value), _NAMESPACES)  # `isinstance` would ask the object for its class


def _module_of(namespace: Any) -> str:
    if type(namespace) is types.FunctionType:  # whose `__module__` a decorator may have copied
        return str(namespace.__globals__.get("__name__"))
    return str(namespace.__module__ if issubclass(type(namespace), type) else namespace.__name__)


def _is_stateless(module: str) -> bool:
    return module.lstrip("_").partition(".")[0] in _STATELESS_MODULES
