"""Which differences count, and which of those are most worth asking about."""

import builtins
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from audition.behaviour import steps as program
from audition.behaviour.differences import kind_of, parted_pairs
from audition.behaviour.harm import Harm, harms_of, is_crash, turn_of
from audition.behaviour.partings import Parting
from audition.behaviour.search.plausibility import Distance
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import EFFECT, MESSAGE, Outcome, View
from audition.model.agreement import Trial
from audition.model.causes import Hunks
from audition.python.calls import does_not_fit

MOST_IMPLAUSIBILITY = 3  # where there is no current function
_ODD = 2  # a witness with this much implausibility is asked about last, and with no current function only mentioned
_DETAIL = 1.25  # a witness that shows only a detail is as poor as one with this much more implausibility
_MISUSE = ("raises TypeError", "raises AttributeError", "raises NameError")
_LOST = ("raises AttributeError", "raises NameError", "raises ImportError", "raises ModuleNotFoundError")
_PRIVATE = re.compile(r"(?<![\w'\"])_(?!_)[A-Za-z]\w*")


class Source(IntEnum):
    """Where a trial came from. Whatever differs on one of the first three counts, however it differs."""

    USER = 0
    TESTS = 1
    EARLIER = 2  # a witness of the parent run, or one that a further step only makes visible
    SEARCH = 3


class Route(NamedTuple):
    """How one candidate comes to its outcome."""

    version: int
    causes: tuple[Hunks, ...]
    marks: Sequence[tuple[int, int]]  # the changed statements and branches on the way, as in `ways.py`
    earlier: frozenset[tuple[int, int]] = frozenset()  # those that the steps before that one took


class Key(NamedTuple):
    """Of the witnesses that share one, only the best is kept."""

    outcomes: object
    version: int = 0
    causes: tuple[Hunks, ...] = ()
    mark: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class Witness:
    """A trial on which the versions part, cut after the step that shows it."""

    trial: Trial
    source: Source
    parting: Parting
    raising: frozenset[int]  # the earlier steps that raise in every version
    implausibility: float
    effort: float
    seconds: float
    has_other_types: bool
    routes: Sequence[Route]

    @property
    def is_by_step(self) -> bool:
        """Whether a step's result shows the difference, rather than a variable or an effect that is left behind."""
        return self.parting.subject.isdecimal()

    @functools.cached_property
    def keys(self) -> set[Key]:
        """Where causes are sought, each has a witness of its own, and so has each changed branch that leads to it."""
        if self.source is Source.USER:
            outcomes: object = self.trial, self.parting.subject
        else:
            views = () if self.parting.is_of_an_effect else self.parting.views
            errors = tuple("" if _returns(view) else kind_of(view) for view in views)
            outcomes = self.parting.sides, self.parting.topic, errors, self.harms
        keys = set[Key]()
        for version, causes, marks, _ in (route for route in self.routes if route.causes):
            change = outcomes, turn_of(self.parting, 0, version)
            keys |= {Key(change, version, causes, mark) for mark in marks} or {Key(change, version, causes)}
        return keys or {Key(outcomes)}

    @functools.cached_property
    def harms(self) -> tuple[Harm, ...]:
        return harms_of(self.parting)

    @property
    def cost(self) -> tuple[float, float]:
        """It is better to see a difference in a result than in what is left behind, and by code than by description."""
        subject = self.parting.subject
        hidden = 0 if self.is_by_step else 200 if subject.endswith(">") else 20 if subject.startswith(EFFECT) else 8
        if len({route.version for route in self.routes}) < len(self.routes):  # it shows several changes at once
            hidden += 30
        doubt = self.implausibility + (_DETAIL if self.parting.is_in_a_detail else 0)
        return doubt, self.effort + hidden + 3 * self.parting.obscurity + 10 * self.trial.in_test

    @property
    def raises(self) -> bool:
        return any(not _returns(view) for view in self.parting.views)

    @property
    def is_second_hand(self) -> bool:
        """Whether the step's own code breaks on a result, as `len(f())` may. The result itself would say more."""
        crashes = (view for view in self.parting.views if is_crash(view) and kind_of(view) != "hangs")
        has_worked = any(map(_returns, self.parting.views))
        return any(not (view[5] or (has_worked and _has_lost_a_name(view)) or is_misfit(view)) for view in crashes)

    @property
    def is_far_fetched(self) -> bool:
        # An `assert` is a version's own word that the input lies outside its task. It does not speak for two others
        # that both answer, and differently.
        views, sides = self.parting.views, self.parting.sides
        answers = {side for view, side in zip(views, sides, strict=True) if side is not None and _returns(view)}
        is_rejected = "raises AssertionError" in map(kind_of, views) and len(answers) < 2
        objection = 1.5 if is_rejected else 0.5 * self.raises
        return self.source is Source.SEARCH and self.implausibility + objection >= _ODD

    @property
    def shown_steps(self) -> Steps:
        return self.trial.steps if self.is_by_step else (*self.trial.steps, *program.showing(self.parting.subject))


def counts(parting: Parting, earlier: Sequence[View], distance: Distance, has_current: bool) -> bool:
    """How versions break on an input that nobody had in mind is no question worth asking."""
    views = [view for view, side in zip(parting.views, parting.sides, strict=True) if side is not None]
    if any(kind_of(view) == "hangs" for view in views) and (distance.has_larger_numbers or distance.has_other_types):
        return False  # it may only be slow
    if any(kind_of(view) == "raises NameError" for view in earlier):
        return False
    handled = list(map(is_handled, views))
    if (distance.has_other_types or distance.is_guessed) and not any(map(_returns, views)):
        return False  # these are only two ways to refuse it
    if distance.implausibility >= 1 and not (parting.subject.isdecimal() or all(map(is_handled, earlier[-1:]))):
        return False  # this is only what an odd input left behind when it crashed
    if distance.is_guessed and not all(is_handled(view) or kind_of(view) not in _MISUSE for view in views):
        return False  # the guess was wrong
    if has_current and parting.sides[0] is not None:
        return handled[0] or (any(handled) and not distance.has_other_types)
    if distance.implausibility > MOST_IMPLAUSIBILITY or not all(map(is_handled, earlier)):
        return False
    if all(map(_returns, views)):
        return True
    is_meant = sum(handled) > 1 or any(map(_returns, views))
    return is_meant and not distance.has_other_types and distance.implausibility < MOST_IMPLAUSIBILITY


def oddity(steps: Steps, parting: Parting, earlier: Sequence[View]) -> float:
    """What makes a witness less plausible, beyond its values."""
    is_misuse = any(kind_of(view) in _MISUSE and not is_handled(view) for view in parting.views)
    errors = sum(1 if is_handled(view) else 3 for view in earlier if not _returns(view))
    return 2 * is_misuse + errors + 2 * uses_a_private_name(steps)


def uses_a_private_name(steps: Steps) -> bool:
    return any(map(_PRIVATE.search, steps))


def steps_before(parting: Parting, outcome: Outcome) -> list[View]:
    count = int(parting.subject) if parting.subject.isdecimal() else sum(map(str.isdecimal, outcome))
    return [outcome[str(number)] for number in range(count)]


def in_order(witnesses: Sequence[Witness], has_current: bool) -> list[Witness]:
    """The most worth asking about first: those that the user gave, and then those that part the most candidates."""

    def rank(witness: Witness) -> tuple[float, ...]:
        parted = len(parted_pairs(witness.parting.sides[has_current:]))
        is_odd = witness.implausibility >= _ODD
        by_effects = not witness.is_by_step
        return (
            witness.source is not Source.USER,
            all(harm.is_minor for harm in witness.harms),
            witness.raises and is_odd,
            not any(map(_returns, witness.parting.views[has_current:])),
            by_effects,
            witness.raises,
            is_odd,
            -parted,
            *witness.cost,
        )

    return sorted(witnesses, key=rank)


def _returns(view: View) -> bool:
    return not kind_of(view).startswith(("raises", "hangs"))


def _has_lost_a_name(view: View) -> bool:
    """No change can take an attribute from a built-in type, so that error tells only of another result."""
    owner = re.match(r"'(\w+)' object has no attribute", str(view[2].get(MESSAGE)))
    return kind_of(view) in _LOST and not (owner and (owner[1] == "NoneType" or hasattr(builtins, owner[1])))


def is_misfit(view: View) -> bool:
    """Whether a call's arguments did not fit the signature."""
    return kind_of(view) == "raises TypeError" and not view[3] and does_not_fit(str(view[2].get(MESSAGE)))


def is_handled(view: View) -> bool:
    """Whether the step returned, or raised on purpose."""
    return _returns(view) or (view[0] == "raises" and view[3] and view[1] != "NotImplementedError")
