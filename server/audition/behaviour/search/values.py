"""New literal values from known ones. A value keeps its type, unless an annotation or another test offers one."""

import contextlib
import math
import random
from collections.abc import Iterable
from typing import Any

from audition.behaviour.search.hints import Hints
from audition.behaviour.search.texts import Texts, rearranged

_ANY = (None, True, False, 0, 1, 2, -1, 1.5, "", "a", "ab")
_ANY_ITEM: tuple[Any, ...] = (None, None, math.nan, [], {}, *_ANY)
_KEPT_PER_PLACE = 200
_CONTAINERS = (list, tuple, set, dict)


class Values:
    def __init__(
        self, known: Iterable[tuple[str, Any]], hints: Hints, chance: random.Random, tries_unusual: bool
    ) -> None:
        """`known` holds each literal with its place. Without `tries_unusual`, values stay near to the tests'."""
        self._hints, self._random, self._tries_unusual = hints, chance, tries_unusual
        self._texts = Texts(hints, chance, tries_unusual)
        self._known: dict[str, list[Any]] = {}
        self._by_parameter: dict[str, list[Any]] = {}
        self._nearby: Any = None  # another value in the trial, which this one may be meant to hold or to lie in
        offered = ((where, value) for where, values in hints.offered.items() for value in values)
        for where, value in (*known, *offered):
            self._learn(value, where)
            self._by_parameter.setdefault(where.partition(":")[2], []).append(value)

    def varied(self, value: Any, where: str, nearby: Any = None) -> Any:
        self._nearby = nearby
        if type(value) is type(nearby) is str and self._chance(0.12):  # two texts that are all but the same
            return self._text(nearby, where)
        return (
            nearby
            if type(value) is type(nearby) is not type(None) and self._chance(0.12)
            else self._value(value, where)
        )

    def invented(self, where: str, nearby: Any = None) -> Any:
        """For a place where the trial gives nothing yet."""
        pick = self._random.choice
        if (known := [value for value in self._known.get(where, ()) if value is not None]) and self._chance(0.85):
            return self.varied(pick(known), where, nearby) if self._chance(0.6) else pick(known)
        namesakes = [self._by_parameter.get(where.partition(":")[2]) or _ANY] * 2
        return pick(
            pick(
                [
                    _ANY,
                    _ANY_ITEM if self._tries_unusual else _ANY,
                    self._hints.numbers,
                    self._hints.texts,
                    [nearby],
                    *namesakes,
                ]
            )
        )

    def _learn(self, value: Any, where: str, depth: int = 0) -> None:
        if len(known := self._known.setdefault(where, [])) < _KEPT_PER_PLACE:
            known.append(value)
            if type(value) in _CONTAINERS and depth < 4:
                for part in _in_order(value):
                    self._learn(part, f"{where}[]", depth + 1)
                for key, part in value.items() if type(value) is dict else ():
                    self._learn(part, f"{where}.{key}", depth + 1)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _value(self, value: Any, where: str) -> Any:
        kind, known = type(value), self._known.get(where, [])
        if known and self._chance(0.6 if value is None else 0.1):
            return self._random.choice(known)
        if self._nearby and self._chance(0.15) and (related := self._related(value)) is not None:
            return related
        is_item = "[]" in where[1:] or "." in where
        if (value is None and self._tries_unusual) or (
            is_item and len(set(map(type, known))) > 2 and self._chance(0.3)
        ):
            return self.invented(where) if value is None else self._random.choice(_ANY)
        if is_item and self._chance(0.1 if self._hints.minds_none else 0.03 * self._tries_unusual):
            return self._random.choice(_ANY_ITEM) if self._tries_unusual else None
        if kind is bool:
            return not value
        if kind in (int, float):
            return kind(self._number(value, where)) if math.isfinite(value if kind is float else 0) else 1.5
        if kind in (str, bytes):
            return self._text(value, where)
        if (
            kind is tuple
            and value
            and all(len(other) == len(value) for other in known if type(other) is tuple)
            and self._chance(0.85)
        ):
            return tuple(self._one_item(list(value), where))
        if kind in (list, tuple, set):
            with contextlib.suppress(TypeError):  # a set cannot hold it
                return kind(self._items(_in_order(value), where))
        return self._mapping(value, where) if kind is dict else value

    def _related(self, value: Any) -> Any:
        nearby = self._nearby
        if type(nearby) in _CONTAINERS or (type(nearby) is str and type(value) is int):
            nearby = self._random.choice([len(nearby), len(nearby) - 1, *_in_order(nearby)[:8]])
        if type(nearby) is not type(value):
            return None
        if type(value) is not str:
            return nearby
        start, end = sorted(self._random.randint(0, len(nearby)) for _ in range(2))
        return self._random.choice((nearby[start:end], value[:start] + nearby + value[start:]))

    def _number(self, number: float, where: str) -> float:
        pick, between = self._random.choice, self._random.randint
        known = [abs(n) for n in self._known.get(where, ())[:30] if type(n) in (int, float) and abs(n) < 1e12]
        reach, named, number = int(max([*known, 10])), pick(self._hints.numbers), number if abs(number) < 1e300 else 1
        choices = [
            number + pick((-2, -1, 1, 2)),
            pick((0, 1, -1)),
            between(0, 4),
            between(0, 12),
            between(0, min(2 * reach, 120)),
            between(0, 2 * reach),
            between(2, 13) ** between(1, 2) * between(1, 13),
            pick((number * 2, number / 2, number * 10, number + 10)),
            named + pick((-1, 0, 0, 1)),
            pick((-number, -between(1, 12), -between(1, 2 * reach))),
        ]
        if isinstance(number, float):
            choices += [between(-3, 9) + 0.5, round(number + self._random.uniform(-1, 1), between(1, 3))]
            choices += [pick((1, named, 10 ** between(-3, 6))) * pick((0.9995, 0.99999, 1.0001))] * self._tries_unusual
        if self._tries_unusual and self._chance(0.08):  # where rounding and the width of a float show
            edge = pick((10 ** between(1, 24), 2 ** pick((8, 10, 16, 31, 32, 53, 64)), named * pick((named, 1000))))
            return (edge + pick((-1, 0, 1))) * pick((1, 1, -1))
        return pick(choices)

    def _text(self, text: Any, where: str) -> Any:
        known = [other for other in self._known.get(where, ()) if type(other) is type(text)]
        if isinstance(text, str):
            return self._texts.varied(text, known, lambda number: self._number(number, ""))
        as_texts = [other.decode("latin-1") for other in known]
        varied = self._texts.varied(text.decode("latin-1"), as_texts, lambda number: self._number(number, ""))
        return varied.encode("latin-1", "replace")

    def _items(self, items: list[Any], where: str) -> list[Any]:
        if items and self._chance(0.35):
            return self._one_item(items, where)
        pool = [*items, *self._known.get(f"{where}[]", ())] or [1, 2, "a"]

        def item() -> Any:
            like = self._random.choice(pool)
            return self._value(like, f"{where}[]") if self._chance(0.5) else like

        changed = rearranged(items, item, self._random)
        if self._chance(0.1):
            with contextlib.suppress(TypeError):
                changed.sort(reverse=self._chance(0.3))
        return changed

    def _one_item(self, items: list[Any], where: str) -> list[Any]:
        at = self._random.randrange(len(items))
        return [*items[:at], self._value(items[at], f"{where}[]"), *items[at + 1 :]]

    def _mapping(self, mapping: dict[Any, Any], where: str) -> dict[Any, Any]:
        others = [known for known in self._known.get(where, ()) if type(known) is dict]
        is_record = (
            len(others) > 1 and all(other.keys() == others[0].keys() for other in others) and not self._tries_unusual
        )
        if mapping and (is_record or self._chance(0.55)):
            key = self._random.choice(list(mapping))
            return {**mapping, key: self._value(mapping[key], f"{where}.{key}")}
        if self._tries_unusual and self._chance(0.2):  # a field that the code asks for, and no test gives
            key = self._random.choice(self._hints.texts)
            return {**mapping, key: self.invented(f"{where}.{key}")}
        values = [*mapping.values(), *(value for other in others[:20] for value in other.values())] or [1]
        keys = (key for key in self._items(list(mapping), where) if _can_be_a_key(key))
        return {key: mapping[key] if key in mapping else self._random.choice(values) for key in keys}


def _can_be_a_key(value: Any) -> bool:
    return all(map(_can_be_a_key, value)) if type(value) is tuple else type(value) not in (list, set, dict)


def _in_order(items: Any) -> list[Any]:
    """A set's own order differs from one process to the next."""
    return sorted(items, key=repr) if isinstance(items, set) else list(items)
