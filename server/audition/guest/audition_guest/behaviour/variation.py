"""New inputs from known ones. A value keeps its type, unless an annotation or another test offers one."""

from __future__ import annotations

import contextlib
import enum
import itertools
import math
import random
import re
import typing
from collections.abc import Iterable, Iterator
from typing import Any

from .constructor_calls import constructor_call_for
from .copies import Case
from .normal_forms import ATOMS

_SAMPLES: dict[Any, Any] = {type(None): None, bool: True, int: 2, float: 1.5, str: "ab", bytes: b"ab"}
_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789")
_LONGEST_CONSTANT = 30


class Variation:
    def __init__(self, examples: Iterable[Case], constants: Iterable[Any], offered: dict[str, list[Any]]) -> None:
        """`offered` holds more values for some of the parameters."""
        self.random = random.Random(0)
        self._known: dict[str, list[Any]] = {}  # by place in the input
        self._nearby: Any = None  # another argument, which this one may be meant to hold or to lie in
        for case in examples:
            for name, value in case.items():
                self._learn(value, name)
        for name, values in offered.items():
            for value in values:
                self._learn(value, name)
        constants = list(constants)
        self._minds_none = any(constant is None for constant in constants)
        self._numbers = sorted({c for c in constants if type(c) in (int, float) and abs(c) < 1e15}) or [1]
        self._texts = sorted({c for c in constants if type(c) is str and 0 < len(c) <= _LONGEST_CONSTANT}) or ["a"]

    def of(self, case: Case) -> Case:
        case = dict(case)
        for _ in range(self.random.choice((1, 1, 2, 3))):
            name, other = (self.random.choice(list(case)) for _ in range(2))
            self._nearby = case[other] if name != other else None
            if type(case[name]) is type(self._nearby) and self._chance(0.15):
                case[name] = case[other]
            else:
                case[name] = self._value(case[name], name)
        return case

    def _learn(self, value: Any, where: str, depth: int = 0) -> None:
        if len(known := self._known.setdefault(where, [])) < 200:
            known.append(value)
            if type(value) in (list, tuple, set, frozenset, dict) and depth < 4:
                for part in _in_order(value):
                    self._learn(part, f"{where}[]", depth + 1)
                for key, part in value.items() if type(value) is dict else ():
                    self._learn(part, f"{where}.{key}", depth + 1)
            elif type(value) not in ATOMS and depth < 4 and (constructor_call := constructor_call_for(value)):
                for key, part in constructor_call.parts.items():
                    self._learn(part, f"{where}.{key}", depth + 1)

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _value(self, value: Any, where: str) -> Any:
        kind, known = type(value), self._known.get(where)
        if known and self._chance(0.6 if value is None else 0.12):
            return self.random.choice(known)
        if self._nearby and self._chance(0.2) and (related := self._related(value)) is not None:
            return related
        if "[]" in where and len(set(map(type, known or ()))) > 2 and self._chance(0.3):  # it holds anything
            return self.random.choice(list(_SAMPLES.values()))
        if self._minds_none and where.endswith("[]") and self._chance(0.05):
            return None
        if kind is bool:
            return not value
        if kind in (int, float):
            return kind(self._number(value, where))
        if kind is str:
            return self._text(value, where)
        if kind is bytes:
            return self._text(value.decode("latin-1"), where).encode("latin-1", "replace")
        if kind is tuple and value and all(len(other) == len(value) for other in known or () if type(other) is tuple):
            return tuple(self._one_item(list(value), where))
        if kind in (list, tuple, set, frozenset):
            return kind(self._items(_in_order(value), where))
        if kind is dict:
            return self._mapping(value, where)
        if isinstance(value, enum.Enum):
            return self.random.choice(list(type(value)))
        if (constructor_call := constructor_call_for(value)) and constructor_call.parts:
            key, part = self.random.choice(list(constructor_call.parts.items()))
            return constructor_call.with_part(key, self._value(part, f"{where}.{key}"))
        return value

    def _related(self, value: Any) -> Any:
        nearby = self._nearby
        if type(nearby) in (list, tuple, set, dict):
            nearby = self.random.choice([len(nearby), *_in_order(nearby)])
        if type(nearby) is not type(value):
            return None
        if type(value) is not str:
            return nearby
        start, end = sorted(self.random.randint(0, len(nearby)) for _ in range(2))
        return self.random.choice((nearby[start:end], value[:start] + nearby + value[start:]))

    def _number(self, number: float, where: str) -> float:
        pick, between = self.random.choice, self.random.randint
        known = [abs(n) for n in self._known.get(where, ()) if type(n) in (int, float) and math.isfinite(n)]
        reach = int(max([*known, 10]))
        choices = [
            number + pick((-2, -1, 1, 2)),
            between(0, 4),
            between(0, 12),
            between(0, min(2 * reach, 120)),
            between(0, 2 * reach),
            between(2, 13) * between(2, 13),
            between(2, 13) ** between(2, 3),
            pick((number * 2, number / 2, number * 10, number + 10)),
            pick(self._numbers) + pick((-1, 0, 0, 1)),
            pick((-number, -between(1, 12), -between(1, 2 * reach))),
        ]
        if isinstance(number, float):
            choices += [between(-3, 9) + 0.5, round(number + self.random.uniform(-1, 1), between(1, 3))]
        return pick(choices)

    def _text(self, text: str, where: str) -> str:
        pick = self.random.choice
        others = [known for known in self._known.get(where, ()) if type(known) is str and known] or [text or "a"]
        numerals = list(re.finditer(r"\d{1,15}", text))
        if numerals and self._chance(0.3):
            found = pick(numerals)
            numeral = str(abs(int(self._number(int(found[0]), "")))).zfill(len(found[0]) * found[0].startswith("0"))
            return text[: found.start()] + numeral + text[found.end() :]
        if self._chance(0.1):
            return pick((text.swapcase(), text.title(), text + text[::-1], text + pick(others), pick(self._texts)))
        if " " in "".join(others) and self._chance(0.4):
            words = [*" ".join(others).split(), *self._texts[:10]]
            return " ".join(self._rearranged(text.split(), lambda: pick(words)))

        def piece() -> str:
            like = pick(pick(others))
            kin = next((letters for letters in _ALPHABETS if like in letters), like)
            constant = pick(self._texts)
            return pick((like, like, like, pick(kin), pick(kin), like.swapcase(), pick(constant), constant, " "))

        return "".join(self._rearranged(list(text), piece))

    def _items(self, items: list[Any], where: str) -> list[Any]:
        if items and self._chance(0.35):
            return self._one_item(items, where)
        pool = [*items, *self._known.get(f"{where}[]", ())]
        if not pool:
            return items

        def item() -> Any:
            like = self.random.choice(pool)
            return self._value(like, f"{where}[]") if self._chance(0.5) else like

        changed = self._rearranged(items, item)
        if self._chance(0.1):
            with contextlib.suppress(TypeError):
                changed.sort(reverse=self._chance(0.3))
        return changed

    def _one_item(self, items: list[Any], where: str) -> list[Any]:
        at = self.random.randrange(len(items))
        return [*items[:at], self._value(items[at], f"{where}[]"), *items[at + 1 :]]

    def _rearranged(self, items: list[Any], new: typing.Callable[[], Any]) -> list[Any]:
        start, end = sorted(self.random.randint(0, len(items)) for _ in range(2))
        before, after = items[:start], items[start + 1 :]
        way = self.random.randrange(9) if items else 0
        if way < 2:
            return [new() for _ in range(self.random.randint(1, 6))]
        if way < 5:
            return [*before, new(), *(after if way == 2 else items[start:])]
        if way == 5:
            return [*items[: start + 1], *items[start:]]
        if way == 6:
            return self.random.sample(items, len(items))
        return items[start:end] if way == 7 else before + after

    def _mapping(self, mapping: dict[Any, Any], where: str) -> dict[Any, Any]:
        keys = [known.keys() for known in self._known.get(where, ()) if type(known) is dict]
        is_record = len(keys) > 1 and all(other == keys[0] for other in keys)
        if mapping and (is_record or self._chance(0.5)):
            key = self.random.choice(list(mapping))
            return {**mapping, key: self._value(mapping[key], f"{where}.{key}")}
        values = [
            *mapping.values(),
            *(v for known in self._known.get(where, ()) if type(known) is dict for v in known.values()),
        ]
        new_keys = self._items(list(mapping), where)
        return {key: mapping[key] if key in mapping else self.random.choice(values) for key in new_keys}


def _in_order(items: Any) -> list[Any]:
    """A set's own order differs from one process to the next."""
    return sorted(items, key=repr) if isinstance(items, (set, frozenset)) else list(items)


def allowed_by(annotation: Any, depth: int = 0) -> Iterator[Any]:
    """A few values of that type."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        yield from arguments
    elif origin is typing.Union or type(annotation).__name__ == "UnionType":
        yield from itertools.chain.from_iterable(allowed_by(member, depth) for member in arguments)
    elif origin in (list, set) and arguments and depth < 2:
        with contextlib.suppress(TypeError):
            yield from [origin(items)] if (items := list(allowed_by(arguments[0], depth + 1))) else ()
    elif annotation is Any or annotation is object:
        yield from _SAMPLES.values()
    elif isinstance(annotation, enum.EnumMeta):
        yield from annotation
    elif isinstance(annotation, type) and annotation in _SAMPLES:
        yield _SAMPLES[annotation]
