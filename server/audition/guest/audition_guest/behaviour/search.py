"""Look for small, plausible inputs on which the programs part ways."""

from __future__ import annotations

import functools
import itertools
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from .copies import Case, freeze, thaw
from .limits import Guard
from .normal_forms import alike, normal_form
from .shrinking import effort, steps_from
from .traits import RULED_OUT, Plausibility
from .trials import Behaviour, Partition, Trials, partition
from .variation import Variation

T = TypeVar("T")
_INPUTS = 200
_SECONDS = 0.1  # of the processor's time, for each of exploring and shrinking
_LEAST_INPUTS = 30
_MOST_SECONDS = 2.0  # by the clock, for functions that are slow or that wait
_REPEATS = 6
_SHRINKS = (120, 40, 30, 20, 20)  # inputs to try for each finding, by its rank
_ODD = 2  # an input with this much implausibility is asked about last
_MOST_IMPLAUSIBILITY = 3


class Witness(NamedTuple):
    """An input that parts the programs."""

    frozen: bytes
    sides: Partition
    implausibility: float
    raises: bool
    by_effects: bool  # the results alone would part them less
    effort: float
    unstable: frozenset[int]

    @property
    def cost(self) -> tuple[float, ...]:
        return self.raises, self.implausibility, self.effort


class WitnessSearch:
    def __init__(self, trials: Trials, guard: Guard, plausibility: Plausibility, has_current: bool) -> None:
        self._trials, self._guard, self._plausibility = trials, guard, plausibility
        self._programs, self._has_current = trials.programs, has_current
        self._tried: set[bytes] = set()
        self._best: dict[tuple[Partition, bool], Witness] = {}
        self._shows_something = False
        self._returned = 0

    @property
    def inputs(self) -> int:
        """How many gave a value. None count if nothing ever showed: such a function works by some other means."""
        return self._returned if self._shows_something or self._best else 0

    def explore(self, examples: Sequence[Case], variation: Variation) -> None:
        in_time = self._timer()
        pool = [case for case in examples if in_time() and self._try(case, is_known=True)]
        for case in pool[:3]:
            for step in itertools.takewhile(lambda _: in_time(), self._simpler(case, 12)):
                self._try(step)
        for _ in range(3 * _INPUTS if pool and pool[0] else 0):
            if len(self._tried) >= _INPUTS or not in_time():
                break
            reached = len(self._programs.reached), len(self._best)
            varied = self._safely(functools.partial(variation.of, variation.random.choice(pool)))
            if varied and self._try(varied):
                is_new = reached != (len(self._programs.reached), len(self._best))
                if is_new or (variation.random.random() < 0.2 and self._implausibility(varied) < 1):
                    pool += [varied] * (1 + is_new)

    def shrink(self) -> None:
        in_time = self._timer()
        for witness, tries in zip(self.witnesses(), _SHRINKS):
            key, limit, before = (witness.sides, witness.by_effects), len(self._tried) + tries, None
            while self._best[key] is not before:
                before = self._best[key]
                for step in self._simpler(thaw(before.frozen), 200):
                    if self._best[key] is not before or len(self._tried) >= limit or not in_time():
                        break
                    self._try(step)

    def witnesses(self) -> list[Witness]:
        """The most worth asking about first, and none that only repeats what those before it show."""

        def rank(witness: Witness) -> tuple[float, ...]:
            voters = witness.sides[self._has_current :]
            parted = sum(a != b for a, b in itertools.combinations(voters, 2))
            is_odd = witness.implausibility >= _ODD
            return (
                not parted,
                witness.raises and is_odd,
                witness.by_effects,
                witness.raises,
                is_odd,
                -parted,
                *witness.cost,
            )

        kept = []
        shown: set[tuple[int, int]] = set()
        for witness in sorted(self._best.values(), key=rank):
            places = itertools.combinations(range(len(witness.sides)), 2)
            if pairs := {(a, b) for a, b in places if witness.sides[a] != witness.sides[b]} - shown:
                kept.append(witness)
                shown |= pairs
        return kept

    def _try(self, case: Case, is_known: bool = False) -> bool:
        """Whether it was a new input for which some program returned."""
        frozen = self._safely(lambda: freeze(case, self._programs.named))
        if (
            frozen is None
            or frozen in self._tried
            or (implausibility := self._implausibility(case)) > _MOST_IMPLAUSIBILITY
        ):
            return False
        self._tried.add(frozen)
        seen = self._trials.run(frozen, is_known)
        return bool(seen and self._safely(lambda: self._note(frozen, implausibility, seen)))

    def _note(self, frozen: bytes, implausibility: float, seen: list[Behaviour]) -> bool:
        errors = [each.ending.error is not None for each in seen]
        if any(errors) and not self._is_meant_for(seen, implausibility):
            return False
        by_result, whole = partition([each.result for each in seen]), partition([each[2:] for each in seen])
        for sides, by_effects in {whole: True, by_result: False}.items():
            if any(sides):
                earlier = self._best.get((sides, by_effects))
                witness = Witness(
                    frozen,
                    sides,
                    implausibility,
                    any(errors),
                    by_effects,
                    effort(thaw(frozen), self._programs.defaults),
                    frozenset(),
                )
                if earlier is None or witness.cost < earlier.cost:
                    unstable = self._unstable(frozen, seen, 1 if earlier else _REPEATS)
                    if len(unstable) == len(seen):
                        return False
                    sides = partition([(place,) if place in unstable else side for place, side in enumerate(sides)])
                    self._best[sides, by_effects] = witness._replace(sides=sides, unstable=unstable)
        if all(errors):
            return False
        self._returned += 1
        self._shows_something = self._shows_something or _shows_something(seen[0], thaw(frozen))
        return True

    def _is_meant_for(self, seen: list[Behaviour], implausibility: float) -> bool:
        """How versions break on an input that nobody had in mind is no question worth asking."""
        foreseen = [not each.ending.is_accident for each in seen]
        if self._has_current and foreseen[0]:
            return True
        return implausibility < _MOST_IMPLAUSIBILITY and (
            sum(foreseen) > 1 or any(each.ending.error is None for each in seen)
        )

    def _unstable(self, frozen: bytes, seen: list[Behaviour], repeats: int) -> frozenset[int]:
        again = (self._trials.unguarded(frozen) for _ in range(repeats))
        return frozenset(p for rerun in again for p, each in enumerate(rerun) if not alike(each[2:], seen[p][2:]))

    def _implausibility(self, case: Case) -> float:
        implausibility = self._safely(lambda: self._plausibility.implausibility(case))
        return RULED_OUT if implausibility is None else implausibility

    def _simpler(self, case: Case, most: int) -> Iterable[Case]:
        return self._safely(lambda: list(itertools.islice(steps_from(case, self._programs.defaults), most))) or ()

    def _safely(self, work: Callable[[], T]) -> T | None:
        """Even building or copying an input runs the project's code."""
        return self._guard.attempt(work, 0.5)

    def _timer(self) -> Callable[[], bool]:
        used, deadline = time.process_time() + _SECONDS, time.monotonic() + _MOST_SECONDS
        least = len(self._tried) + _LEAST_INPUTS

        def in_time() -> bool:
            has_had_its_share = len(self._tried) >= least and time.process_time() > used
            return self._guard.may_go_on and time.monotonic() < deadline and not has_had_its_share

        return in_time


def _shows_something(seen: Behaviour, before: Case) -> bool:
    if seen.effects is None:
        return False
    arguments, printed = seen.effects
    return (
        seen.result is not None
        or printed
        or any(not alike(normal_form(before[n]), after) for n, after in arguments.items())
    )
