"""Arguments as bytes, so that each call gets a copy of its own."""

from __future__ import annotations

import functools
import importlib
import io
import marshal
import pickle
from types import CellType, FunctionType, ModuleType
from typing import Any

Case = dict[str, Any]  # one input: a value for each parameter
thaw = pickle.loads
_CONTAINERS: tuple[Any, ...] = (dict, list)
_HOOKS = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")


def sentinels(names: dict[str, Any]) -> dict[int, tuple[str, str]]:
    """A module's stateless objects, which code compares by identity: the module and name of each, by its id."""
    return {id(value): (names["__name__"], name) for name, value in list(names.items()) if _is_sentinel(value)}


def freeze(case: Case, named: dict[int, tuple[str, str]]) -> bytes:
    stream = io.BytesIO()
    pickler = _Pickler(stream, 4)
    pickler.named = named
    pickler.dump(case)
    return stream.getvalue()


class _Pickler(pickle.Pickler):
    named: dict[int, tuple[str, str]]

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self.named:
            return _member, self.named[id(value)]
        if type(value) is object:
            raise pickle.PicklingError("a copy of a sentinel is not that sentinel")
        if isinstance(value, ModuleType):
            return importlib.import_module, (value.__name__,)
        if isinstance(value, FunctionType) and "<" in value.__qualname__:  # a lambda, or a local function
            cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
            home = value.__globals__["__name__"]
            return _function, (marshal.dumps(value.__code__), home, value.__qualname__, value.__defaults__, cells)
        base = next((base for base in _CONTAINERS if isinstance(value, base)), None)
        if base and _pickles_as(type(value), base):
            items = dict(dict.items(value)) if base is dict else list(list.__iter__(value))
            return base.__new__, (type(value),), (items, value.__reduce_ex__(4)[2]), None, None, _refill
        return NotImplemented


def _pickles_as(kind: type, base: type) -> bool:
    own = kind.__mro__[: kind.__mro__.index(base)]
    return not any(hook in vars(part) for part in own for hook in _HOOKS)


def _refill(container: Any, content: tuple[Any, Any]) -> None:
    """Pickle would add the items through the subclass's own methods, before the attributes that those need exist."""
    items, state = content
    (dict.update if isinstance(container, dict) else list.extend)(container, items)
    for attributes in state if isinstance(state, tuple) else (state,):
        for name, value in (attributes or {}).items():
            object.__setattr__(container, name, value)


def _is_sentinel(value: object) -> bool:
    kind = type(value)
    is_plain = kind.__eq__ is object.__eq__ and kind.__module__ not in ("builtins", "functools")
    return kind is object or (is_plain and not callable(value) and not getattr(value, "__dict__", None))


def _member(module: str, name: str) -> object:
    return getattr(importlib.import_module(module), name)


def _function(code: bytes, module: str, name: str, defaults: Any, cells: tuple[object, ...]) -> FunctionType:
    names = vars(importlib.import_module(module))
    function = FunctionType(_code(code), names, None, defaults, tuple(map(CellType, cells)))
    function.__qualname__ = name
    return function


_code = functools.lru_cache(maxsize=None)(marshal.loads)
