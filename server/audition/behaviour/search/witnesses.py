"""Which differences count, and which of those are most worth asking about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from audition.behaviour import steps as program
from audition.behaviour.differences import kind_of, parted_pairs
from audition.behaviour.partings import Parting
from audition.behaviour.search.plausibility import Distance
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import EFFECT, MESSAGE, Outcome, View
from audition.model.agreement import Trial

MOST_IMPLAUSIBILITY = 3  # where there is no current function
_ODD = 2  # a witness with this much implausibility is asked about last, and with no current function only mentioned
_MISUSE = ("raises TypeError", "raises AttributeError", "raises NameError")
_PRIVATE = re.compile(r"(?<![\w'\"])_(?!_)[A-Za-z]\w*")


class Source(IntEnum):
    """Where a trial came from. Whatever differs on one of the first three counts, however it differs."""

    USER = 0
    TESTS = 1
    EARLIER = 2  # a witness of the parent run, or one that a further step only makes visible
    SEARCH = 3


@dataclass(frozen=True)
class Witness:
    """A trial on which the versions part, cut after the step that shows it."""

    trial: Trial
    source: Source
    parting: Parting
    raising: frozenset[int]  # the earlier steps that raise in every version
    implausibility: float
    effort: float
    seconds: float
    beyond_focus: bool  # it ran other changed functions too, which may be the cause

    @property
    def is_by_step(self) -> bool:
        """Whether a step's result shows the difference, rather than a variable or an effect that is left behind."""
        return self.parting.subject.isdecimal()

    @property
    def key(self) -> tuple[object, ...]:
        """Of the witnesses that share this, only the best is kept."""
        endings = tuple(
            kind if kind.startswith(("raises", "hangs")) else "" for kind in map(kind_of, self.parting.views)
        )
        return (self.trial,) if self.source is Source.USER else (self.parting.sides, endings)

    @property
    def cost(self) -> tuple[float, float]:
        """It is better to see a difference in a result than in what is left behind, and by code than by description."""
        subject = self.parting.subject
        hidden = 0 if self.is_by_step else 200 if subject.endswith(">") else 20 if subject.startswith(EFFECT) else 8
        return self.implausibility, self.effort + hidden + 3 * len(self.parting.path) + 10 * self.trial.in_test

    @property
    def raises(self) -> bool:
        return any(not _returns(view) for view in self.parting.views)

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
    def is_convincing(self) -> bool:
        return self.implausibility < 1 and not self.raises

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
    is_wording = any(what == MESSAGE for _, what in parting.detail)
    errors = sum(1 if is_handled(view) else 3 for view in earlier if not _returns(view))
    return 2 * is_misuse + is_wording + errors + 2 * any(map(_PRIVATE.search, steps))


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
            witness.raises and is_odd,
            by_effects,
            witness.raises,
            is_odd,
            -parted,
            *witness.cost,
        )

    return sorted(witnesses, key=rank)


def _returns(view: View) -> bool:
    return not kind_of(view).startswith(("raises", "hangs"))


def is_handled(view: View) -> bool:
    """Whether the step returned, or raised on purpose."""
    return _returns(view) or (view[0] == "raises" and view[3] and view[1] != "NotImplementedError")
