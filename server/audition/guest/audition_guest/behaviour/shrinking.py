"""Smaller inputs, which are easier to judge."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from .recipes import recipe_for


def size(value: Any, depth: int = 0) -> float:
    """Roughly the effort of reading it."""
    kind = type(value)
    if kind in (int, float):
        digits = len(repr(value)) / 2 if kind is float else 0
        return 1 + math.log10(1 + abs(value)) + digits + (value < 0) if abs(value) < 1e300 else 300
    if kind in (str, bytes):
        return 1 + len(value)
    if depth > 4 or value is None or kind is bool:
        return 1
    if kind in (list, tuple, set, frozenset, dict):
        return 1 + sum(2 + size(part, depth + 1) for part in (value.values() if kind is dict else value))
    recipe = recipe_for(value)
    return 20 if recipe is None else 3 + size([*recipe.args, *recipe.named.values(), *recipe.state.values()], depth + 1)


def simpler(value: Any, depth: int = 0) -> Iterator[Any]:
    """The boldest steps first."""
    kind = type(value)
    if kind in (int, float) and abs(value) < 1e300:
        near = (0, 1, 2, 3, -1, -value, int(value / 10), int(value / 2), int(value), value - math.copysign(1, value))
        steps = (*near, round(value, 1), round(value, 2), value % 1 and 0.5)
        yield from (step for step in dict.fromkeys(map(kind, steps)) if size(step) < size(value))
    elif kind in (str, bytes):
        if kind is str and len(words := value.split(" ")) > 2:
            yield from map(" ".join, _shorter(words))
        yield from _shorter(value)
    elif depth > 4:
        return
    elif kind in (list, tuple, set, frozenset):
        items = sorted(value, key=repr) if kind in (set, frozenset) else list(value)
        yield from map(kind, _shorter(items) if kind is not tuple or len(items) > 3 else ())
        for at, item in enumerate(items):
            yield from (kind([*items[:at], step, *items[at + 1 :]]) for step in simpler(item, depth + 1))
    elif kind is dict:
        yield from map(dict, _shorter(list(value.items())))
        yield from simpler_values(value, depth + 1)
    elif recipe := recipe_for(value):
        for key, part in recipe.parts.items():
            for step in simpler(part, depth + 1):
                with contextlib.suppress(Exception):
                    yield recipe.with_part(key, step)


def simpler_values(mapping: dict[Any, Any], depth: int = 0) -> Iterator[dict[Any, Any]]:
    for key, part in mapping.items():
        yield from ({**mapping, key: step} for step in simpler(part, depth))


def _shorter(items: Any) -> Iterator[Any]:
    width = (len(items) + 1) // 2
    while width:
        yield from (items[:start] + items[start + width :] for start in range(0, len(items), width))
        width //= 2
