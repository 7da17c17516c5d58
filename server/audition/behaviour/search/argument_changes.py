"""Ways to change what a trial's calls are given. Each gives the new steps, or None if it has nothing to change."""

import ast
import builtins
import functools
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from audition.behaviour import steps as program
from audition.behaviour.search.hints import Hints
from audition.behaviour.search.places import NOT_LITERAL, Converted, Place, Places, written
from audition.behaviour.search.values import Values
from audition.behaviour.search.vocabulary import Vocabulary
from audition.behaviour.steps import Steps
from audition.python.nodes import last_name

_BUILT_IN = frozenset(dir(builtins))


class _Picked(NamedTuple):
    step: int
    place: Place
    nearby: Any  # a literal from elsewhere in the trial


@dataclass(frozen=True)
class ArgumentChanges:
    places: Places
    hints: Hints
    vocabulary: Vocabulary
    values: Values
    chance: random.Random
    tries_unusual: bool
    changed: list[str] = field(default_factory=list)  # the places that were picked, until someone clears this
    worth: dict[str, float] = field(default_factory=dict)  # by place, how often a change there still reached the code

    def other_value(self, steps: Steps) -> Steps | None:
        if not (picked := self._pick(steps, lambda place: place.is_literal)):
            return None
        place = picked.place
        name = self.vocabulary.choices.in_place_of(place.value) if isinstance(place.value, str) else None
        if name and self.chance.random() < 0.9:
            return self._with(steps, picked.step, place, repr(name))
        is_borrowed = isinstance(place.value, str) and self.chance.random() < 0.1
        value = (
            self.vocabulary.text_like(place.value, self.chance)
            if is_borrowed
            else self.values.varied(place.value, place.where, picked.nearby)
        )
        if self.chance.random() < 0.7:
            return self._with(steps, picked.step, place, written(value))
        # A name or a key means something only where it recurs.
        return self.places.with_equals_replaced(steps, place, written(value))

    def other_type(self, steps: Steps) -> Steps | None:
        if not (picked := self._pick(steps, _may_get_another_type)):
            return None
        codes = ["None", *_as_other_types(picked.place.code, picked.place.value)]
        aimed = [code for code in codes if any(name.startswith(code[:4]) for name in self.hints.names)]
        return self._with(steps, picked.step, picked.place, self.chance.choice(codes + 2 * aimed))

    def other_expression(self, steps: Steps) -> Steps | None:
        """What another test gives there, or another of the trial's variables, or one item more or less."""
        known = self.vocabulary.expressions
        if not (picked := self._pick(steps, lambda place: place.where in known or place.value is NOT_LITERAL)):
            return None
        place, chance = picked.place, self.chance
        codes = chance.choices(known[place.where], k=2) if place.where in known else []
        if place.value is NOT_LITERAL:
            earlier = (step for step in steps[: picked.step] if not program.is_import(step))
            variables = sorted(name for step in earlier for name in program.names_in(step).bound)
            codes += chance.sample(variables, min(len(variables), 1))
            codes += [written(self.values.invented(place.where))] * self.tries_unusual
        match program.parsed(place.code) if place.code.startswith("[") else None:
            case ast.Expr(ast.List([_, *_] as items)):
                items = [*items, chance.choice(items)]
                codes.append(ast.unparse(ast.List(chance.sample(items, chance.randint(1, len(items))))))
        return self._with(steps, picked.step, place, chance.choice(codes)) if codes else None

    def other_options(self, steps: Steps) -> Steps | None:
        """Give a call an option that it lacks, or take an argument away."""
        calls = [(at, index, callee) for at, step in enumerate(steps) for index, callee in enumerate(_callees_in(step))]
        calls = [call for call in calls if call[2] in self.places.signatures or call[2] in self.vocabulary.keywords]
        if not calls:
            return None
        number, index, callee = self.chance.choices(
            calls, [1 + 3 * (call[2] in self.places.callees) for call in calls]
        )[0]
        statement, signature = program.freshly_parsed(steps[number]), self.places.signatures.get(callee)
        call, names = _calls_in(statement)[index], self._options_of(callee)
        given = {
            *(keyword.arg for keyword in call.keywords),
            *(signature["in_order"][: len(call.args)] if signature else ()),
        }
        names = [name for name in names if name not in given for _ in range(1 + 7 * (name in self.hints.names))]
        if signature and signature["takes_more"] and call.args and self.chance.random() < 0.4:
            call.args.append(self.chance.choice(call.args))
        elif names and self.chance.random() < 0.85:
            name = self.chance.choice(names)
            call.keywords.append(ast.keyword(name, ast.Name(self.argument_for(f"{callee}:{name}", steps))))
        elif call.keywords:
            call.keywords.pop(self.chance.randrange(len(call.keywords)))
        elif call.args:
            call.args.pop()
        return (*steps[:number], program.unparsed(statement, like=steps[number]), *steps[number + 1 :])

    def other_index(self, steps: Steps) -> Steps | None:
        picked = self._pick(steps, lambda place: place.where == "[]:index" and not isinstance(place.value, str))
        return picked and self._with(steps, picked.step, picked.place, self.index())

    def argument_for(self, where: str, steps: Steps) -> str:
        if where in self.vocabulary.expressions and self.chance.random() < 0.4:
            return self.chance.choice(self.vocabulary.expressions[where])
        literals = [place.value for _, place in self.places.of_trial(steps) if place.is_literal]
        return written(self.values.invented(where, self.chance.choice(literals or [None])))

    def position(self, length: int) -> int:
        """In a sequence of that length, or just outside it."""
        return self.chance.choice(
            (0, 1, -1, length - 1, length, length + 1, -length - 1, self.chance.randint(-length, length))
        )

    def index(self, length: int = 8) -> str:
        """A position or a slice."""
        start, end = (self.chance.choice(("", self.position(length), self.position(length))) for _ in range(2))
        step = self.chance.choice(("", "", "", ":2", ":-1"))
        return f"{start}:{end}{step}" if self.chance.random() < 0.5 else str(self.position(length))

    def _options_of(self, callee: str) -> list[str]:
        names = list(self.vocabulary.keywords.get(callee, ()))
        if signature := self.places.signatures.get(callee):
            names += signature["options"]
            others = ("a", self.chance.choice(self.hints.texts)) * (signature["takes_any_name"] and self.tries_unusual)
            names += filter(str.isidentifier, others)
        return names

    def _pick(self, steps: Steps, is_wanted: Callable[[Place], bool]) -> _Picked | None:
        """A place that leads into a compared function is likelier, and one that the differing code names."""
        everything = self.places.of_trial(steps)
        if not (found := [(number, place) for number, place in everything if is_wanted(place)]):
            return None
        weights = [
            self._weight(place.where) * self.worth.get(place.where, 1) * (1 + (number == len(steps) - 1))
            for number, place in found
        ]
        number, place = self.chance.choices(found, weights)[0]
        self.changed.append(place.where)
        others = [other.value for at, other in everything if other.is_literal and (at != number or other is not place)]
        return _Picked(number, place, self.chance.choice(others or [None]))

    def _weight(self, where: str) -> float:
        callee, _, parameter = where.partition(":")
        if callee in _BUILT_IN and callee not in self.places.callees:
            return 0.5
        return 1 + 2 * (callee in self.places.callees) + 2 * (parameter.rstrip("[]") in self.hints.names)

    def _with(self, steps: Steps, number: int, place: Place, code: str) -> Steps:
        return (*steps[:number], self.places.replaced(steps[number], place, code), *steps[number + 1 :])


def _may_get_another_type(place: Place) -> bool:
    """Converting a result that is only kept, or given to a built-in function, would test nothing but Python."""
    taker = place.where.partition(":")[0]
    is_only_kept = taker in _BUILT_IN or (taker.startswith("=") and taker[1:].isidentifier())
    return (place.is_literal or not is_only_kept) and not place.where.startswith("[]:index")


def _as_other_types(code: str, value: Any) -> list[str]:
    match value:
        case bool() | None:
            return ["0", "1"]
        case int() | float() if abs(value) < 1e300:
            as_other = repr(int(value) if isinstance(value, float) else float(value))
            unbounded = ["float('nan')", "float('inf')"]
            return [
                as_other,
                as_other,
                repr(value + 0.5),
                repr(code),
                f"Decimal({code!r})",
                "True",
                "False",
                *unbounded,
            ]
        case str():
            as_number = [value.lstrip("0") or "0"] * (value.isascii() and value.isdecimal())
            return [repr(value.encode(errors="replace")), f"Path({code})", f"[{code}]", "1", *as_number]
        case bytes():
            return [repr(value.decode("latin-1")), f"bytearray({code})"]
        case dict():
            return [written(list(value.items())), f"iter({written(list(value.items()))})"]
        case list() | set():
            return [
                f"iter({code})",
                f"iter({code})",
                written(tuple(value)),
                f"set({code})",
                *map(written, list(value)[:1]),
            ]
        case tuple() if not isinstance(value, Converted):
            return [f"iter({code})", written(list(value))]
    return [f"iter({code})", f"list({code})", f"dict({code})", f"Path({code})"]


@functools.lru_cache(maxsize=4096)
def _callees_in(step: str) -> list[str]:
    return [last_name(call) for call in _calls_in(program.parsed(step))]


def _calls_in(statement: ast.stmt) -> list[ast.Call]:
    return [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
