"""What a value amounts to, and whether two amount to the same."""

from __future__ import annotations

import cmath
import enum
import itertools
import numbers
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

ITEMS = 40  # of an iterator, which may have no end
ATOMS = frozenset((type(None), bool, int, float, complex, str, bytes))
_MAX_PARTS = 5_000
_MAX_TEXT = 100_000
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()), range)


class Opaque(Exception):
    """The value is too large to compare, or has no content to compare by."""


class _Object:
    def __init__(self, value: object, parts: object) -> None:
        self.value, self.parts = value, parts


def normal_form(value: Any, is_result: bool = False) -> Any:
    """Only a result's iterators are read: how far an argument's has been consumed is not held against anyone."""
    if type(value) in ATOMS:
        if type(value) in (str, bytes) and len(value) > _MAX_TEXT:
            raise Opaque
        return value
    if type(value) is list and len(value) <= _MAX_PARTS and ATOMS.issuperset(map(type, value)):
        return value[:]
    return _nested_form(value, is_result)


def _nested_form(value: Any, is_result: bool) -> Any:
    left = _MAX_PARTS
    path: list[int] = []  # the containers that are being read, to notice a cycle

    def each(parts: Any) -> list[Any]:
        nonlocal left
        found = list(itertools.islice(parts, left + 1))
        if (left := left - len(found)) < 0:
            raise Opaque
        return found if ATOMS.issuperset(map(type, found)) else [of(part) for part in found]

    def key(part: Any) -> Any:
        return part if type(part) in ATOMS and part == part else repr(_plain(of(part)))

    def of(part: Any) -> Any:
        if type(part) in ATOMS:
            return part
        if id(part) in path:
            return "cycle", path.index(id(part))
        path.append(id(part))
        found = inside(part)
        path.pop()
        return found

    def inside(part: Any) -> Any:
        own = getattr(part, "__dict__", None)
        if isinstance(part, list) and not own:
            return each(part)
        if isinstance(part, tuple):
            return "tuple", each(part)
        if isinstance(part, (dict, MappingProxyType)) and not own:
            return dict(zip(map(key, part), each(part.values())))
        if isinstance(part, (set, frozenset)):
            return "set", dict.fromkeys(map(key, part), len(each(part)))
        if isinstance(part, enum.Enum):
            return "enum", repr(part)
        if (table := tabular(part)) is not None:
            return of(table[1]) if table[0] == "item()" else (type(part).__name__, of(table[1]))
        if isinstance(part, numbers.Number):
            return part
        if isinstance(part, _VIEWS):
            return each(part)
        if isinstance(part, Iterator):
            return each(itertools.islice(part, ITEMS)) if is_result else "iterator"
        if isinstance(part, (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType)):
            name = getattr(part, "__qualname__", part.__name__)
            if is_result and "<" in name:
                raise Opaque
            return "named", name
        return _Object(part, (type(part).__qualname__, each(_state(part))))

    return of(value)


def tabular(value: Any) -> tuple[str, Any] | None:
    """For NumPy's and pandas's values: the method call that gives plain ones, and what it gives."""
    library, kind = type(value).__module__.partition(".")[0], type(value).__name__
    if library not in ("numpy", "pandas") or not hasattr(value, "ndim"):
        return None
    if value.size > _MAX_PARTS:
        raise Opaque
    if kind == "DataFrame":
        return "to_dict('split')", value.to_dict("split")
    if kind == "Series":
        return "to_dict()", value.to_dict()
    return ("tolist()", value.tolist()) if value.ndim else ("item()", value.item())


def _state(value: object) -> list[object]:
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        raise Opaque from None
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]


def _plain(form: Any) -> Any:
    if isinstance(form, _Object):
        return _plain(form.parts)
    if isinstance(form, dict):
        return sorted(repr((key, _plain(part))) for key, part in form.items())
    return [_plain(part) for part in form] if isinstance(form, (list, tuple)) else form


def alike(one: Any, other: Any) -> bool:
    """For forms. 2 is like 2.0, NaN like NaN, and a float like one that differs only by rounding."""
    if one == other:
        return True
    if isinstance(one, (float, complex)) or isinstance(other, (float, complex)):
        if not (isinstance(one, numbers.Number) and isinstance(other, numbers.Number)):
            return False
        a, b = complex(one), complex(other)  # type: ignore[call-overload]
        return cmath.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) or (a != a and b != b)
    if type(one) is not type(other):
        return False
    if isinstance(one, (list, tuple)):
        return len(one) == len(other) and all(map(alike, one, other))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(alike(part, other[key]) for key, part in one.items())
    return isinstance(one, _Object) and (alike(one.parts, other.parts) or (one.value == other.value) is True)
