"""How an object could be built from plainer values. That is how it is varied, made smaller, and written in a test."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import datetime
import decimal
import fractions
import functools
import inspect
import pathlib
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .normal_forms import alike, normal_form

_CLOCK = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())), type(iter("")), type(iter(range(0))))


@dataclasses.dataclass(frozen=True)
class ConstructorCall:
    maker: Callable[..., Any]
    args: tuple[Any, ...] = ()
    named: dict[str, Any] = dataclasses.field(default_factory=dict)
    state: dict[str, Any] = dataclasses.field(default_factory=dict)  # attributes that are set afterwards

    def make(self) -> Any:
        made = self.maker(*self.args, **self.named)
        for name, value in self.state.items():
            object.__setattr__(made, name, value)
        return made

    @property
    def parts(self) -> dict[Any, Any]:
        """What may be changed. Several attributes may have to fit each other, in ways that nothing here can know."""
        if self.state:
            return self.state if len(self.state) == 1 else {}
        return {key: part for key, part in (*enumerate(self.args), *self.named.items()) if key != "dtype"}

    def with_part(self, key: int | str, value: Any) -> Any:
        if isinstance(key, int):
            return dataclasses.replace(self, args=(*self.args[:key], value, *self.args[key + 1 :])).make()
        if self.state:
            return dataclasses.replace(self, state={key: value}).make()
        return dataclasses.replace(self, named={**self.named, key: value}).make()


def constructor_call_for(value: Any) -> ConstructorCall | None:
    """Each guess is tried, and kept only if it builds the like of the value."""
    with contextlib.suppress(Exception):
        wanted = normal_form(value)
        for guess in _guesses(value):
            with contextlib.suppress(Exception):
                if type(made := guess.make()) is type(value) and alike(normal_form(made), wanted):
                    return guess
    return None


def _guesses(value: Any) -> Iterator[ConstructorCall]:
    kind = type(value)
    if kind.__module__.partition(".")[0] in ("numpy", "pandas"):
        yield from _tables(value)
    elif isinstance(value, (datetime.date, datetime.time)):
        fields = [getattr(value, name) for name in _CLOCK if hasattr(value, name)]
        while len(fields) > 3 and not fields[-1]:
            fields.pop()
        zone = getattr(value, "tzinfo", None)
        yield ConstructorCall(kind, tuple(fields), {"tzinfo": zone} if zone else {})
    elif isinstance(value, datetime.timedelta):
        amounts = {name: getattr(value, name) for name in ("days", "seconds", "microseconds")}
        yield ConstructorCall(kind, (), {name: amount for name, amount in amounts.items() if amount} or {"seconds": 0})
    elif isinstance(value, (decimal.Decimal, pathlib.PurePath, uuid.UUID)):
        yield ConstructorCall(pathlib.Path if isinstance(value, pathlib.Path) else kind, (str(value),))
    elif isinstance(value, fractions.Fraction):
        yield ConstructorCall(kind, (value.numerator, value.denominator))
    elif kind is range:
        yield from (
            ConstructorCall(range, ends) for ends in ((value.stop,), (value.start, value.stop), value.__reduce__()[1])
        )
    elif kind in _ITERATORS:
        _, (source,), *position = value.__reduce__()
        yield ConstructorCall(iter, (source[position[0] or 0 if position else 0 :],))
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        yield ConstructorCall(kind, (), value._asdict())
    elif isinstance(value, collections.defaultdict):
        yield ConstructorCall(kind, (value.default_factory, dict(value)))
    else:
        if isinstance(value, (Mapping, list, tuple, set, frozenset, collections.deque, bytearray)):
            yield ConstructorCall(kind, (dict(value) if isinstance(value, Mapping) else list(value),))
        if not callable(value) or kind.__module__ != "builtins":
            yield from _constructions(value)


def _tables(value: Any) -> Iterator[ConstructorCall]:
    kind = type(value)
    if kind.__name__ == "DataFrame":  # by rows, so that the columns stay equally long
        rows, columns = list(value.itertuples(index=False, name=None)), list(value.columns)
        yield ConstructorCall(kind, ([dict(zip(columns, row)) for row in rows],))
        yield ConstructorCall(kind, (rows,), {"columns": columns, "index": list(value.index)})
    elif kind.__name__ == "Series":
        yield ConstructorCall(kind, (value.tolist(),))
        yield ConstructorCall(kind, (value.tolist(),), {"index": list(value.index)})
    elif kind.__name__ == "ndarray":
        array = sys.modules["numpy"].array
        is_usual = array(value.tolist()).dtype == value.dtype
        yield ConstructorCall(array, (value.tolist(),), {} if is_usual else {"dtype": str(value.dtype)})
    else:
        yield ConstructorCall(kind, (value.item() if hasattr(value, "item") else str(value),))


def _constructions(value: Any) -> Iterator[ConstructorCall]:
    """Most constructors keep each argument in an attribute of the same name."""
    own = dict(getattr(value, "__dict__", {}))
    own.update({name: getattr(value, name) for name in _slots(type(value)) if hasattr(value, name)})
    kind: Any = type(value)
    named = {}
    for name, parameter in _parameters(kind).items():
        for attribute in (name, f"_{name}"):
            if attribute in own and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                if own[attribute] is not parameter.default:
                    named[name] = own[attribute]
                break
    yield ConstructorCall(kind, (), named)
    fresh = kind(**named)
    changed = {
        name: part for name, part in own.items() if not alike(normal_form(part), normal_form(getattr(fresh, name, ...)))
    }
    yield ConstructorCall(kind, (), named, changed)


def _slots(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name in vars(base).get("__slots__", ()) if not name.startswith("__")]


@functools.cache
def _parameters(kind: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters
