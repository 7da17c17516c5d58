"""Smaller inputs, which are easier to judge."""

from __future__ import annotations

import contextlib
import datetime
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .constructor_calls import constructor_call_for
from .copies import Case
from .normal_forms import alike, normal_form


def effort(case: Case, defaults: Case) -> float:
    """Roughly how much there is to read in the call."""
    return sum(2 + size(value) for name, value in case.items() if not is_default(name, case, defaults))


def steps_from(case: Case, defaults: Case) -> Iterator[Case]:
    """The boldest first."""
    given = {name: value for name, value in case.items() if not is_default(name, case, defaults)}
    yield from ({**case, name: defaults[name]} for name in given if name in defaults)
    yield from ({**case, **step} for step in _simpler_values(given))
    # Values that must stay equal can only shrink together.
    atoms = [part for value in given.values() for part in (value if type(value) in (list, tuple) else [value])]
    for old, count in Counter(atom for atom in atoms if type(atom) in (int, float, str)).items():
        for new in simpler(old) if count > 1 else ():
            yield {**case, **{name: _replaced(value, old, new) for name, value in given.items()}}


def is_default(name: str, case: Case, defaults: Case) -> bool:
    if name not in defaults or type(case[name]) is not type(defaults[name]):
        return False
    return alike(normal_form(case[name]), normal_form(defaults[name]))


def _replaced(value: Any, old: Any, new: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_replaced(part, old, new) for part in value)
    return new if type(value) is type(old) and value == old else value


def size(value: Any, depth: int = 0) -> float:
    kind = type(value)
    if kind in (int, float):
        digits = len(repr(value)) / 2 if kind is float else 0
        return 1 + math.log10(1 + abs(value)) + digits + (value < 0) if abs(value) < 1e300 else 300
    if kind in (str, bytes):
        return 1 + len(value)
    if depth > 4 or value is None or isinstance(value, (bool, datetime.date)):
        return 1
    if kind in (list, tuple, set, frozenset, dict):
        return 1 + sum(2 + size(part, depth + 1) for part in (value.values() if kind is dict else value))
    constructor_call = constructor_call_for(value)
    return (
        20
        if constructor_call is None
        else 3
        + size([*constructor_call.args, *constructor_call.named.values(), *constructor_call.state.values()], depth + 1)
    )


def simpler(value: Any, depth: int = 0) -> Iterator[Any]:
    kind = type(value)
    if kind in (int, float) and abs(value) < 1e300:
        near = (0, 1, 2, 3, -1, -value, int(value / 10), int(value / 2), int(value), value - math.copysign(1, value))
        steps = (*near, round(value, 1), round(value, 2), value % 1 and 0.5)
        yield from (step for step in dict.fromkeys(map(kind, steps)) if size(step) < size(value))
    elif kind in (str, bytes):
        if kind is str and len(words := value.split(" ")) > 2:
            yield from map(" ".join, _shorter(words))
        yield from _shorter(value)
    elif depth > 4 or isinstance(value, datetime.date):  # an earlier year is no easier to judge
        return
    elif kind in (list, tuple, set, frozenset):
        items = sorted(value, key=repr) if kind in (set, frozenset) else list(value)
        yield from map(kind, _shorter(items) if kind is not tuple or len(items) > 3 else ())
        for at, item in enumerate(items):
            yield from (kind([*items[:at], step, *items[at + 1 :]]) for step in simpler(item, depth + 1))
    elif kind is dict:
        yield from map(dict, _shorter(list(value.items())))
        yield from _simpler_values(value, depth + 1)
    elif constructor_call := constructor_call_for(value):
        for key, part in constructor_call.parts.items():
            for step in simpler(part, depth + 1):
                with contextlib.suppress(Exception):
                    yield constructor_call.with_part(key, step)


def _simpler_values(mapping: dict[Any, Any], depth: int = 0) -> Iterator[dict[Any, Any]]:
    for key, part in mapping.items():
        yield from ({**mapping, key: step} for step in simpler(part, depth))


def _shorter(items: Any) -> Iterator[Any]:
    width = (len(items) + 1) // 2
    while width:
        yield from (items[:start] + items[start + width :] for start in range(0, len(items), width))
        width //= 2
