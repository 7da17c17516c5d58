"""The edge values that a tester would try in each place, one at a time. Chance would take far longer to cover them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from audition.behaviour.search.hints import Hints
from audition.behaviour.search.places import Places, written
from audition.behaviour.search.pool import Known
from audition.behaviour.search.texts import AWKWARD
from audition.model.agreement import Trial
from audition.model.turns import in_turns

_PLACES, _CONSTANTS, _NEAR_ITEMS = 3, 8, 4
_ON_BLANKS = {"strip", "lstrip", "rstrip", "split", "isspace"}
_AIMED: tuple[tuple[set[str], Callable[[str], str]], ...] = (
    (_ON_BLANKS, lambda text: f" {text} "),
    (_ON_BLANKS, lambda _: " "),
    ({"lower", "upper", "casefold", "capitalize"}, str.swapcase),
)


def edge_cases(seeds: Sequence[Known], places: Places, hints: Hints) -> Iterator[Trial]:
    return in_turns(trials for known in seeds for trials in _by_place(known.trial, places, hints))


def _by_place(trial: Trial, places: Places, hints: Hints) -> Iterator[list[Trial]]:
    literals = [(number, place) for number, place in places.of_trial(trial.steps) if place.is_literal]
    literals.sort(key=lambda found: found[1].where.partition(":")[0] not in places.callees)
    for number, place in literals[:_PLACES]:
        values = (*_aimed(place.value, hints), *_edges(place.value, hints))
        steps = (places.replaced(trial.steps[number], place, written(value)) for value in values)
        yield [replace(trial, steps=(*trial.steps[:number], step, *trial.steps[number + 1 :])) for step in steps]


def _aimed(value: Any, hints: Hints) -> Iterator[Any]:
    """Texts that part the methods which only some versions call. They come first, since a slow view gets few trials."""
    for methods, change in _AIMED:
        if hints.names & methods and (changed := _with_every_text(value, change)) != value:
            yield changed


def _with_every_text(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case str():
            return change(value)
        case list():
            return [_with_every_text(item, change) for item in value]
        case dict():
            return {key: _with_every_text(part, change) for key, part in value.items()}
    return value


def _edges(value: Any, hints: Hints) -> Iterator[Any]:
    match value:
        case str():
            texts = list(dict.fromkeys(hints.texts))[:_CONSTANTS]
            pieces = (*AWKWARD, *texts)
            yield from ("", value.upper(), value.lower(), value[:-1], value * 2)
            yield from in_turns(([value + piece for piece in pieces], texts))
            yield from (piece + value for piece in pieces[:6])
            yield from (value[:-1] + character for character in "09azAZ")
        case bool():
            yield not value
        case int() | float() if abs(value) < 1e300:
            named = list(dict.fromkeys(hints.numbers))[:_CONSTANTS]
            yield from map(type(value), (0, 1, -1, -value, *(number + step for number in named for step in (0, 1, -1))))
        case list([first, *_]):
            yield from ([], [first], [first, first], [*value, first], value[::-1], [None, *value])
            # Items that are all but the same, which is where removing repeats and sorting go wrong.
            yield from ([first, edge, *value[1:]] for edge in islice(_edges(first, hints), _NEAR_ITEMS))
        case dict():
            yield from ({}, *({key: part for key, part in value.items() if key != left} for left in list(value)[:4]))
            fields = [[{**value, key: edge} for edge in _edges(value[key], hints)] for key in list(value)[:4]]
            yield from in_turns(fields)
