"""What kind of thing a value or an exception is, found without running any of its code.

So here and in `views`, a class is looked up in a set. A tuple would compare it by `==`, which a metaclass may define.
"""

from __future__ import annotations

import dis
import functools
import inspect
import io
import sys
from collections.abc import Callable
from traceback import walk_tb
from types import FunctionType, MemberDescriptorType, TracebackType
from typing import TypeVar

from .masks import SCRATCH
from .messages import ANY_NAME

# No container is among these, since its `repr` would run that of whatever it holds.
_VALUE_MODULES = frozenset(
    ("array", "datetime", "decimal", "fractions", "ipaddress", "pathlib", "re", "uuid", "zoneinfo")
)
_BUILT_IN_VALUES = {range, slice, bytearray, type(...), type(NotImplemented)}
_STANDARD_MODULES = getattr(sys, "stdlib_module_names", {"builtins", "json", *_VALUE_MODULES})  # Python 3.9 has no list
_RAISE = dis.opmap["RAISE_VARARGS"]
T = TypeVar("T")


def once_per_class(function: Callable[[type], T]) -> Callable[[type], T]:
    return functools.cache(function)  # whose own type says that a class cannot be hashed


@once_per_class
def own_classes(kind: type) -> tuple[type, ...]:
    """The class's bases, itself included, that the project defines."""
    return tuple(
        base for base in kind.__mro__ if is_projects(getattr(sys.modules.get(base.__module__), "__file__", ""))
    )


@once_per_class
def is_told_by_repr(kind: type) -> bool:
    """Whether `repr` shows all of such a value, as for a date, a Decimal or a path."""
    is_standard = str(kind.__module__).partition(".")[0] in _VALUE_MODULES or kind in _BUILT_IN_VALUES
    is_standard |= any(base.__module__ == "uuid" for base in kind.__mro__)  # as a database driver's own is
    is_dtype = any((base.__module__, base.__name__) == ("numpy", "dtype") for base in kind.__mro__)
    return (is_standard or is_dtype) and overrides(kind, "__repr__")


@once_per_class
def is_array(kind: type) -> bool:
    """NumPy's and pandas' arrays, scalars and tables. A `dtype` or a `GroupBy` has `ndim` too, and is none of those."""
    is_theirs = str(kind.__module__).partition(".")[0] in ("numpy", "pandas")
    return is_theirs and hasattr(kind, "ndim") and (hasattr(kind, "tolist") or kind.__name__ == "DataFrame")


def is_plain_iterator(kind: type) -> bool:
    """One that has nothing to show but its items, unlike a file or an object of the project's."""
    return hasattr(kind, "__next__") and not (issubclass(kind, io.IOBase) or own_classes(kind))


def is_xml(kind: type) -> bool:
    return kind.__module__ in ("xml.etree.ElementTree", "lxml.etree") and kind.__name__.endswith("Element")


def is_container(kind: type) -> bool:
    return hasattr(kind, "__len__") and (hasattr(kind, "__iter__") or hasattr(kind, "__getitem__"))


def defines(kind: type, name: str) -> bool:
    """Unlike `hasattr`, this sets off no descriptor."""
    return name in _members(kind)


@once_per_class
def _members(kind: type) -> frozenset[str]:
    return frozenset(name for base in kind.__mro__ for name in vars(base))


def is_public(name: object) -> bool:
    """A namespace may hold any key, even an empty one or one that is no text."""
    return type(name) is str and not name.startswith("_")


def overrides(kind: type, name: str) -> bool:
    return any(name in vars(base) for base in kind.__mro__[:-1])


def attributes(value: object) -> dict[str, object]:
    """The attributes that the object has stored. No property runs, and no proxy is set off."""
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        found = {}
    for name, slot in _slots(type(value)):
        try:
            found[name] = slot.__get__(value)  # type: ignore[attr-defined]
        except AttributeError:
            continue
    return {name: part for name, part in found.items() if type(name) is str}


@once_per_class
def _slots(kind: type) -> list[tuple[str, object]]:
    """The class's slots; or the fields of an XML element, which is written in C and has no other way to show them."""
    if is_xml(kind):
        return [(name, getattr(kind, name)) for name in ("tag", "attrib", "text", "tail") if hasattr(kind, name)]
    members = (item for base in kind.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
    slots = ((name, member) for name, member in members if type(member).__name__ == "member_descriptor")
    # A subclass that is written in C may hide a slot and lack its memory. Reading it would then crash Python.
    return [(name, slot) for name, slot in slots if inspect.getattr_static(kind, name) is slot]


@once_per_class
def properties(kind: type) -> tuple[str, ...]:
    """The public properties that the project defines."""
    members = _own_members(kind)
    found = (name for name, member in members if "property" in type(member).__name__.lower() and is_public(name))
    return tuple(dict.fromkeys(found))


@once_per_class
def suppliers(kind: type) -> dict[str, type]:
    """For each public attribute that the project gives its objects without storing it, the class that holds it."""
    found = (
        name
        for name, member in _own_members(kind)
        if name == ANY_NAME or (is_public(name) and type(member) not in {FunctionType, MemberDescriptorType})
    )
    return {name: next(base for base in kind.__mro__ if name in vars(base)) for name in sorted(set(found))}


def _own_members(kind: type) -> list[tuple[str, object]]:
    return [item for base in own_classes(kind) for item in vars(base).items()]


def _is_raised_by_project(error: BaseException) -> bool:
    """Whether a `raise` or an `assert` in the project's code raised the error."""
    last: TracebackType | None = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None:
        return False
    code = last.tb_frame.f_code
    return is_projects(code.co_filename) and code.co_code[last.tb_lasti] == _RAISE


def is_on_purpose(error: BaseException) -> bool:
    """A framework's own exception, such as a 404, is meant even where one of its helpers raises it."""
    is_standard = type(error).__module__.partition(".")[0] in _STANDARD_MODULES
    return not is_standard or isinstance(error, SystemExit) or _is_raised_by_project(error)


def ran_projects_code(error: BaseException) -> bool:
    return any(is_projects(frame.f_code.co_filename) for frame, _ in walk_tb(error.__traceback__))


def import_of(kind: type) -> tuple[str, str]:
    """The name and the import of the nearest class that a test can name."""
    for base in kind.__mro__:
        if base.__module__ == "builtins":
            return base.__name__, ""
        if (home := home_of(base.__module__, base.__name__)) and getattr(sys.modules[home], base.__name__) is base:
            return base.__name__, f"from {home} import {base.__name__}"
    raise AssertionError("every class derives from a built-in one")


def home_of(module: str, name: str) -> str | None:
    """The outermost package that offers what the module calls `name`, which is where its users would import it from."""
    packages, missing = module.split("."), object()
    found = getattr(sys.modules.get(module), name, missing)
    if found is missing or not all(map(str.isidentifier, packages)):
        return None
    homes = (".".join(packages[:length]) for length in range(1, len(packages) + 1))
    return next(
        home for home in homes if home == module or vars(sys.modules.get(home, sys)).get(name, missing) is found
    )


def is_own_module(module: object) -> bool:
    return is_projects(vars(module).get("__file__"))


def is_projects(file: object) -> bool:
    return isinstance(file, str) and file.startswith(f"{SCRATCH}/") and "-packages/" not in file
