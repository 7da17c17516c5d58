"""Limits that a docstring puts on a number, such as `0 <= n < 100` or "size is at most 8"."""

import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_NUMBER = r"(-?\d+(?:\.\d+)?)(?![\w^]|\s*\*)"
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_PHRASES = {
    "<=": "at most|(?:less|smaller) than or equal to|no (?:more|greater|larger) than",
    ">=": "at least|(?:greater|larger) than or equal to|no (?:less|smaller) than",
    "<": "(?:less|smaller) than|below",
    ">": "(?:greater|larger) than|above",
}


class Bound(NamedTuple):
    compare: Callable[[Any, Any], Any]
    limit: float

    def holds(self, value: Any) -> bool:
        return type(value) not in (int, float) or bool(self.compare(value, self.limit))


def bounds(docstring: str, name: str) -> Iterator[Bound]:
    word = rf"(?<![\w(])`*{re.escape(name)}\b`*"
    for clause in re.split(r"\.\s|[;\n]", docstring):
        if name not in clause or not re.search(r"\d", clause):  # spares compiling the patterns
            continue
        if re.search(r"\b(if|when|unless|raises?|otherwise)\b", clause, re.I):  # a case to handle, and not a limit
            continue
        for sign, limit in re.findall(rf"{word}\s*([<>]=?)\s*{_NUMBER}", clause):
            yield Bound(_SIGNS[sign], float(limit))
        for limit, sign in re.findall(rf"{_NUMBER}\s*([<>]=?)\s*{word}", clause):
            yield Bound(_SIGNS[_FLIPPED[sign]], float(limit))
        for sign, phrase in _PHRASES.items():
            for limit in re.findall(rf"{word}(?: \w+)? (?:is|are|be) (?:{phrase}) {_NUMBER}", clause):
                yield Bound(_SIGNS[sign], float(limit))
