"""How plausible an input is: which of its traits no test's input has, and what the docstring says about those."""

import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from audition.behaviour.search.argument_types import ArgumentTypes, Fit
from audition.behaviour.search.bounds import bounds
from audition.behaviour.search.call_sites import CallSites
from audition.behaviour.search.hints import Hints
from audition.behaviour.search.places import NOT_LITERAL, Converted, Places
from audition.behaviour.steps import Steps

Trait = tuple[str, str]  # where in the input, and what
RULED_OUT = 100
_SIZED = (str, bytes, list, tuple)
_ALLOWS = {
    "no items": r"empty|\[\]",
    "empty": r"empty|\[\]|''|\"\"",
    **dict.fromkeys(("negative", "negative item"), r"negative|(?<![\w)])-\d"),
    "zero": r"\bzero|\b0\b(?!\.)|non-?negative",
    "upper": r"upper|capital|\bcase\b",
    "lower": r"lower|\bcase\b",
    "letter": r"letter|\bwords?\b|\bnames?\b",
    "digit": r"digit|number",
    "space": r"space|\bwords\b|sentence",
}
_FORBIDS = {
    **dict.fromkeys(("empty", "no items"), r"non-?\s?empty|(not|never)( be)? empty|at least (one|two|\d)"),
    **dict.fromkeys(("negative", "negative item"), r"non-?\s?negative|(positive|natural|whole)(?![^.]*negative)"),
    "single": r"at least (two|three|[2-9])\b",
    "zero": r"non-?zero|(positive|natural)(?![^.]*(negative|zero))",
    "upper": r"lower-?\s?case(?![^.]*upper)",
    "unsorted": r"(?<!un)sorted|ascending|increasing",
    "repeats": r"distinct|unique",
}
_MALFORMED = ("unequal lengths", "ragged", "unbalanced")
_IMPLAUSIBILITY = {
    0: ("repeats",),
    0.5: ("one", "single", "over 9", "over 99", "over 999"),
    0.75: ("no items",),
    1: ("zero", "unsorted", "upper", "lower", "fraction", "space"),
    1.5: ("negative item",),
    2: ("empty", "negative", "past the end"),
    3: (*_MALFORMED, "letter", "digit", "loose space"),
}
_ORDERS = ("less", "equal", "greater")  # of two numbers. However many pairs are in a new order, that counts as 1
_TYPE = "type "
_OTHER = 3  # such as a mark that no test has
_CODE_SIGNS = 4  # text that repeats so few digits or marks is a code, such as bits or brackets


class Distance(NamedTuple):
    """How far a trial is from the tests' own."""

    implausibility: float
    has_other_types: bool  # it gives a value of a type that the tests never give there
    has_larger_numbers: bool
    is_guessed: bool  # nothing says that callers give values of its types


class Given(NamedTuple):
    step: int
    where: str
    value: Any


class Plausibility:
    def __init__(
        self,
        hints: Hints,
        seeds: Iterable[Steps],
        places: Places,
        types: ArgumentTypes,
        call_sites: CallSites,
        is_predicate: bool,
    ) -> None:
        """A function that `is_predicate` only says yes or no, so a malformed input is what it is there to tell."""
        self._places, self._types, docstring = places, types, hints.docstring
        self._call_sites, self._traits_of_calls = call_sites, functools.cache(self._of_call_sites)
        given = [self._literals(steps) for steps in seeds]
        traits = [trait for literals in given for trait in _of_trial(literals)]
        offered = (trait for where, values in hints.offered.items() for value in values for trait in _of(value, where))
        defaults = (
            trait
            for callee, signature in places.signatures.items()
            for name, default in signature["options"].items()
            for trait in _of(default, f"{callee}:{name}")
        )
        # An annotation or a default allows a type, and says nothing of which texts or numbers are meant.
        self._seen = {*traits, *(trait for trait in (*offered, *defaults) if trait[1].startswith((_TYPE, "fraction")))}
        self._seen.update(_of_listed(hints, places))
        letters: dict[str, list[str]] = {}
        for where, what in traits:
            letters.setdefault(where, []).extend(what * (len(what) == 1))
        self._codes = {
            where
            for where, used in letters.items()
            if 1 < len(set(used) - {" "}) <= min(_CODE_SIGNS, len(used) / 2) and not any(map(str.isalpha, used))
        }
        values = [(where, value) for literals in given for _, where, value in literals]
        self._bounds = {
            where: [bound for bound in stated if all(bound.holds(value) for at, value in values if at == where)]
            for where in {where for where, _ in values}
            if (stated := list(bounds(docstring, where.partition(":")[2] or where[1:])))
        }
        text = docstring.lower()
        self._implausibility = {
            trait: implausibility for implausibility, named in _IMPLAUSIBILITY.items() for trait in named
        }
        self._signed = hints.signed
        self._implausibility.update(dict.fromkeys(_MALFORMED, 1) if is_predicate else {})
        self._implausibility.update({trait: 0 for trait, words in _ALLOWS.items() if re.search(words, text)})
        self._implausibility.update({trait: RULED_OUT for trait, words in _FORBIDS.items() if re.search(words, text)})
        self._implausibility.update(dict.fromkeys(re.findall(r"['\"`](.)['\"`]", docstring), 0))

    def allow(self, steps: Steps) -> None:
        """For steps that are no invention: another test's, or our own that only read what the others left behind."""
        self._types.allow(steps)
        self._seen.update(_of_trial(self._literals(steps)))

    def distance(self, steps: Steps) -> Distance:
        """The implausibility is 0 for a trial that is just like the tests' own."""
        literals = self._literals(steps)
        new = set(_of_trial(literals)) - self._seen
        is_allowed = all(bound.holds(value) for _, where, value in literals for bound in self._bounds.get(where, ()))
        has_a_stray_object = self._types.gives_a_stray_object(steps)
        implausibility = sum(self._of(*trait) for trait in new if trait[1] not in _ORDERS)
        implausibility += any(what in _ORDERS for _, what in new)
        return Distance(
            implausibility if is_allowed and not has_a_stray_object else RULED_OUT,
            not self._types.is_any_type_meant and (has_a_stray_object or any(map(self._is_another_type, new))),
            any(what.startswith("over ") for _, what in new),
            self._types.fit(steps) is not Fit.KNOWN,
        )

    def _is_another_type(self, trait: Trait) -> bool:
        """Against a current function, every call in the project counts, and not only those that reach the change."""
        where, what = trait
        if not (what.startswith(_TYPE) and self._places.compared.has_current):
            return what.startswith(_TYPE)
        known = self._traits_of_calls(where.partition(":")[0])
        if self._places.is_a_parameter(where) or any(at == where for at, _ in (*self._seen, *known)):
            return trait not in known
        return all(what != given for _, given in known)

    def _of_call_sites(self, callee: str) -> set[Trait]:
        traits = (trait for call in self._call_sites.as_steps(callee) for trait in _of_trial(self._literals((call,))))
        return {trait for trait in traits if trait[0].startswith(f"{callee}:")}

    def _literals(self, steps: Steps) -> list[Given]:
        """A variable's value counts in each call that is given it."""
        variables, found = dict[str, Any](), []
        for number, place in ((number, place) for number, step in enumerate(steps) for place in self._places.of(step)):
            value = variables.get(place.code, place.value)
            if place.where.startswith("="):
                variables[place.where[1:]] = value
            if value is not NOT_LITERAL:
                found.append(Given(number, place.where, value))
        passed = {f"={place.code}" for step in steps for place in self._places.of(step) if ":" in place.where}
        return [given for given in found if given.where not in passed]

    def _of(self, where: str, what: str) -> float:
        if len(what) == 1 and where in self._codes:
            return self._implausibility.get(what, RULED_OUT)
        negative = self._implausibility["negative"]
        if what in ("negative", "-") and negative < RULED_OUT and where.partition(":")[2] in self._signed:
            return min(negative, 1)
        return self._implausibility.get(what, 0 if len(what) == 1 and (what.isalnum() or what == " ") else _OTHER)


def _of_listed(hints: Hints, places: Places) -> Iterator[Trait]:
    """A `Literal` names the very values that are meant."""
    for where, values in hints.offered.items():
        callee, _, parameter = where.partition(":")
        if "Literal" in places.signatures[callee]["declared"].get(parameter, {"types": ()})["types"]:
            yield from (trait for value in values for trait in _of(value, where))


def _of_trial(literals: Sequence[Given]) -> Iterator[Trait]:
    by_call: dict[tuple[int, str], dict[str, Any]] = {}
    for step, where, value in sorted(literals, key=lambda given: given.where):
        yield from _of(value, where)
        by_call.setdefault((step, where.partition(":")[0]), {})[where] = value
    for (_, callee), given in by_call.items():
        yield from _between(given, callee)


def _between(parts: dict[Any, Any], where: str) -> Iterator[Trait]:
    for (first, a), (second, b) in itertools.combinations(itertools.islice(parts.items(), 8), 2):
        pair = f"{where} {first} {second}"
        if type(a) in (int, float) and type(b) in (int, float):
            if a and b:  # a zero is a trait already, and its place in the order comes with it
                yield pair, "less" if a < b else "greater" if a > b else "equal"
        elif isinstance(a, _SIZED) and type(a) is type(b):
            yield from [(pair, "unequal lengths")] * (len(a) != len(b))
        elif isinstance(a, _SIZED) and type(b) is int:
            yield from [(pair, "past the end")] * (b > len(a))


def _of(value: Any, where: str, depth: int = 0) -> Iterator[Trait]:
    kind = type(value)
    yield where, _TYPE + (value.name if kind is Converted else "int" if kind is float else kind.__name__)
    if kind in (int, float):
        if value <= 0 or value == 1:
            yield where, ("negative item" if depth else "negative") if value < 0 else "one" if value else "zero"
        yield from [(where, "fraction" if math.isfinite(value) else "unbounded")] if kind is float else ()
        yield from ((where, f"over {limit}") for limit in (9, 99, 999, 10**9) if abs(value) > limit)
    elif kind is str:
        yield from ((where, what) for what in _of_text(value))
    elif depth > 4:
        return
    elif kind is tuple and 0 < len(value) <= 4 and depth < 3:  # more often a record than a sequence
        yield where, "other length" if len(value) != 2 else "pair"
        yield from _between(dict(enumerate(value)), where)
        for part in value:
            yield from _of(part, f"{where}[]", depth + 1)
    elif kind in (list, tuple, set, dict):
        yield from ((where, what) for what in _of_items(list(value)))
        for part in value:
            yield from _of(part, f"{where}[]", depth + 1)
        for part in value.values() if kind is dict else ():
            yield from _of(part, f"{where}{{}}", depth + 1)


def _of_text(text: str) -> Iterator[str]:
    if not text:
        yield "empty"
    yield from text  # each character is a trait of its own
    for character in set(text):
        if character.isalnum():
            yield from ["digit"] if character.isdigit() else ["letter", "upper" if character.isupper() else "lower"]
        elif character == " ":
            yield "space"
    if "  " in text or text != text.strip(" "):
        yield "loose space"
    if any(not _balanced(text, *pair) for pair in ("()", "[]", "{}", "<>") if pair[0] in text or pair[1] in text):
        yield "unbalanced"


def _balanced(text: str, opening: str, closing: str) -> bool:
    depths = list(itertools.accumulate((character == opening) - (character == closing) for character in text))
    return min(depths) >= 0 and depths[-1] == 0


def _of_items(items: list[Any]) -> Iterator[str]:
    kinds = set(map(type, items))
    if len(items) < 2:
        yield "single" if items else "no items"
    elif kinds <= {int, float} or kinds == {str}:
        yield from ["unsorted"] * (items != sorted(items)) + ["repeats"] * (len(set(items)) < len(items))
    elif kinds <= {list, tuple, dict} and len(set(map(len, items))) > 1:
        yield "ragged"
