"""Give one input to every program, and see which of them behave alike."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from .copies import Case, thaw
from .limits import Guard
from .normal_forms import ATOMS, alike, normal_form
from .programs import CallResult, Programs

Partition = tuple[int, ...]  # for each program, the place of the first one that it matches
_LEAST_FUEL = 3_000
_LEAST_SECONDS = 0.03
_FIRST_SECONDS = 0.5  # for the tests' own inputs, from which the limits for the others are taken


class Behaviour(NamedTuple):
    ending: CallResult
    after: Case  # the arguments, as the call left them
    result: Any  # a normal form, as is the next
    effects: Any


class Trials:
    def __init__(self, programs: Programs, guard: Guard) -> None:
        self.programs, self._guard = programs, guard
        self._fuel, self._seconds = [_LEAST_FUEL] * len(programs), _LEAST_SECONDS

    def run(self, frozen: bytes, is_known: bool = False) -> list[Behaviour] | None:
        """None if any program could not be watched to its end."""
        seconds = _FIRST_SECONDS if is_known else self._seconds
        started, places = time.process_time(), range(len(self.programs))
        seen = self._guard.attempt(lambda: [self._one(place, frozen, is_known) for place in places], seconds)
        if seen and is_known:
            self._seconds = max(self._seconds, 4 * (time.process_time() - started))
        return seen

    def unguarded(self, frozen: bytes) -> list[Behaviour]:
        """For use inside an attempt."""
        return [self._one(place, frozen, is_known=False) for place in range(len(self.programs))]

    def _one(self, place: int, frozen: bytes, is_known: bool) -> Behaviour:
        case, programs = thaw(frozen), self.programs
        programs.fuel = sys.maxsize if is_known else self._fuel[place]
        ending = programs.call(place, case)
        if is_known:
            self._fuel[place] = max(self._fuel[place], 3 * (sys.maxsize - programs.fuel))
        return behaviour(ending, case)


def behaviour(ending: CallResult, after: Case) -> Behaviour:
    if ending.error is not None:
        return Behaviour(ending, after, ("raises", type(ending.error).__qualname__), None)
    # Printing is taken as a function's purpose only where it returns nothing.
    printed = ending.printed if ending.value is None else ""
    changeable = {name: normal_form(value) for name, value in after.items() if type(value) not in ATOMS}
    return Behaviour(ending, after, normal_form(ending.value, is_result=True), (changeable, printed))


def partition(forms: Sequence[Any]) -> Partition:
    """The members of a class all match each other, which a tolerance does not give by itself."""
    classes: list[list[int]] = []
    firsts = []
    for place, own in enumerate(forms):
        for members in classes:
            if own == forms[members[0]] or all(alike(own, forms[member]) for member in members):
                break
        else:
            classes.append(members := [])
        members.append(place)
        firsts.append(members[0])
    return tuple(firsts)
