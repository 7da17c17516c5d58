"""How a caller could build an object from plainer values, through its constructor alone."""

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

from . import kinds
from .views import Viewer

_CLOCK = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_ITERATORS: set[type] = {type(iter([])), type(iter(())), type(iter("")), type(iter(range(0)))}


@dataclasses.dataclass(frozen=True)
class ConstructorCall:
    maker: Callable[..., Any]
    args: tuple[Any, ...] = ()
    named: dict[str, Any] = dataclasses.field(default_factory=dict)


def constructor_call_for(value: Any, may_build: bool) -> ConstructorCall | None:
    """Each guess is tried, and kept only if it builds the like of the value, private state and all."""
    if not (may_build or kinds.is_told_by_repr(type(value))):
        return None
    viewer = Viewer(parts=2_000, private=True)
    wanted = viewer.of(value)
    with contextlib.suppress(Exception):  # a guess reads attributes and signatures, which any class may refuse
        for guess in () if viewer.is_cut else _guesses(value):
            with contextlib.suppress(Exception):
                made = guess.maker(*guess.args, **guess.named)
                if type(made) is type(value) and viewer.of(made) == wanted:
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
        if kinds.own_classes(kind) or dataclasses.is_dataclass(kind):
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
    stored, named = kinds.attributes(value), {}
    kind: Any = type(value)
    for name, parameter in _parameters(kind).items():
        attribute = next((attribute for attribute in (name, f"_{name}") if attribute in stored), None)
        is_starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if attribute and not is_starred and stored[attribute] is not parameter.default:
            named[name] = stored[attribute]
    yield ConstructorCall(kind, (), named)
    if kinds.own_classes(kind) and kinds.overrides(kind, "__str__"):  # such as a URL or a version
        yield ConstructorCall(kind, (str(value),))


@functools.cache
def _parameters(kind: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters
