"""Note the values that the marked code compares, so that the search can put one in the other's place."""

from __future__ import annotations

import builtins
import contextlib
import enum
import itertools
import re
from collections.abc import Iterator
from typing import Any

from ..instrumenting import OPERAND
from ..marks import PASS_ON
from . import kinds
from .atoms import ATOMS, view_of_atom
from .messages import Comparison, Noted
from .writing import SourceWriter

_TIMES_EACH = 8  # that one operand is noted in a trial
_TIMES_IN_ALL = 5_000  # after which a long loop runs at full speed again
_MOST_COMPARISONS = 200
_ITEMS, _LONGEST_TEXT, _LONGEST_PATTERN = 12, 300, 3_000
_CONTAINERS: tuple[Any, ...] = (list, tuple, dict, set, frozenset, type({}.keys()))
_BUILT_INS = vars(builtins)


@contextlib.contextmanager
def noted() -> Iterator[list[Comparison]]:
    """Nothing is noted that holds a secret, since it would end up in a witness."""
    comparisons: list[Comparison] = []
    latest: dict[tuple[int, int], Noted] = {}
    times: dict[tuple[int, int, bool], int] = {}
    counter = itertools.count()

    def note(operand: tuple[Any, tuple[int, int, bool]]) -> Any:
        value, place = operand
        times[place] = so_far = times.get(place, 0) + 1
        if so_far <= _TIMES_EACH:
            mark, number, is_second = place
            second = latest[mark, number] = _described(value)
            first = latest.get((mark, number - 1)) if is_second else None
            if first and second and len(comparisons) < _MOST_COMPARISONS:
                comparisons.append((mark, number, first, second))
        elif next(counter) > _TIMES_IN_ALL:
            _BUILT_INS[OPERAND] = PASS_ON
        return value

    _BUILT_INS[OPERAND] = note
    try:
        yield comparisons
    finally:
        _BUILT_INS[OPERAND] = PASS_ON


def _described(value: Any, is_item: bool = False) -> Noted:
    """It runs none of the project's code, so other types than these are left out."""
    kind = type(value)
    if kind in ATOMS and kind is not bytes and kind is not complex:
        is_plain = not (kind is str and len(value) > _LONGEST_TEXT) and view_of_atom(value) == value
        return ["atom", value] if is_plain else None
    if kind is re.Pattern and type(value.pattern) is str and len(value.pattern) <= _LONGEST_PATTERN:
        return ["pattern", value.pattern] if view_of_atom(value.pattern) == value.pattern else None
    if kind is bytes or issubclass(kind, enum.Enum) or kinds.is_told_by_repr(kind):
        writer = SourceWriter({}, may_build=False)
        code = writer.value(value)
        return ["code", code, sorted(writer.imports)] if writer.is_exact else None
    if not is_item and (plain := next((base for base in _CONTAINERS if issubclass(kind, base)), None)):
        items = (_described(item, is_item=True) for item in itertools.islice(plain.__iter__(value), _ITEMS))
        return ["items", [item for item in items if item]]
    return None
