"""A trial together with what each version showed when it was run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from audition.behaviour.differences import kind_of
from audition.behaviour.literals import error_in_words, shown
from audition.behaviour.search.witnesses import Source
from audition.behaviour.steps import is_expression
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK, HANGS, Outcome, Seen, View
from audition.model.agreement import Trial

if TYPE_CHECKING:
    from audition.behaviour.search.causes import Inquiry

LONG_SECONDS = 5.0  # of the processor's time, for a trial whose own time is not known
_LONGEST_STEP, _LONGEST_OUTCOME = 80, 500  # characters


@dataclass(eq=False)
class Entry:
    trial: Trial
    source: Source
    seconds: float = LONG_SECONDS
    is_invented: bool = True
    runs: list[Sequence[Seen | None]] = field(default_factory=list)  # each holds what every version saw
    was_stopped: bool = False  # in some version, it crashed Python, waited or broke a limit
    needs_fresh_process: bool = False  # it is to show what its own steps leave in memory, and not earlier trials
    keeps_its_seed: bool = False  # in repeats, which otherwise each get another
    inquiries: Mapping[int, "Inquiry"] = field(default_factory=dict)  # by candidate, into the cause of its difference

    @property
    def first(self) -> list[Seen]:
        """What was seen in the first run, by the versions that saw anything."""
        return list(filter(None, self.runs[0])) if self.runs else []

    @property
    def reaches(self) -> bool:
        return any(seen["reaching"] for seen in self.first)

    @property
    def path(self) -> tuple[str, ...]:
        """Which of the compared statements ran, in each version."""
        return tuple(seen["marks"] for seen in self.first)

    @property
    def kinds_of_outcome(self) -> frozenset[str]:
        return frozenset(kind_of(view) for views in self._reached for view in views)

    @property
    def differs(self) -> bool:
        return any(seen["outcome"] != self.first[0]["outcome"] for seen in self.first[1:])

    @property
    def shows_something(self) -> bool:
        """Whether the compared code gave a result, or the steps left anything to look at."""
        left = (subject for seen in self.first for subject in seen["outcome"] if not subject.isdecimal())
        return self.reaches and (any(view is not None for views in self._reached for view in views) or any(left))

    @property
    def hangs(self) -> bool:
        return any(HANGS in seen["outcome"].values() for seen in self.first)

    @property
    def is_stopped_in_some(self) -> bool:
        """And yet another version gave a result."""
        return self.was_stopped and self.reaches and not self.hangs

    @property
    def works(self) -> bool:
        """Whether the compared code returned, in some version."""
        return any(not kind_of(view).startswith(("raises", "hangs")) for views in self._reached for view in views)

    @property
    def only_hangs(self) -> bool:
        return self.reaches and all(view == HANGS for views in self._reached for view in views)

    @property
    def crash(self) -> View:
        """The error, if the compared code did nothing but die of the same accidents in every version."""
        errors = [view for views in self._reached for view in views if kind_of(view).startswith("raises")]
        are_alike = len({tuple(map(kind_of, views)) for views in self._reached}) == 1
        return errors[0] if errors and are_alike and not self.works and not any(error[3] for error in errors) else None

    @property
    def _reached(self) -> list[list[View]]:
        """For each version, what the steps gave that ran the compared code."""
        return [[seen["outcome"][str(step)] for step in seen["reaching"]] for seen in self.first]

    @property
    def can_be_varied(self) -> bool:
        return self.reaches and len(self.first) > 1 and not self.hangs

    @property
    def raises(self) -> bool:
        return _raises(self.first[-1]["outcome"])

    @property
    def outcome_to_copy(self) -> Outcome:
        """Where new trials take keys and data from: the first version, unless it alone is broken.

        A value may hold in one process only, like a key that is drawn at import. Only the first version has a twin,
        which shows that to be noise.
        """
        first, last = self.first[0]["outcome"], self.first[-1]["outcome"]
        return last if _raises(first) and not _raises(last) else first

    @property
    def results(self) -> list[View]:
        """What each step gave, version after version."""
        return [view for seen in self.first for subject, view in seen["outcome"].items() if subject.isdecimal()]

    @property
    def ends_in_bool(self) -> bool:
        last = str(len(self.trial.steps) - 1)
        return any(isinstance(seen["outcome"].get(last), bool) for seen in self.first)

    @property
    def has_what_it_needs(self) -> bool:
        """Whether running it elsewhere, with other names and fixtures, would be of no use."""
        return bool(self.first) and (
            not self.raises or (self.reaches and not (self.crash or self._fails_before_it_reaches))
        )

    @property
    def _fails_before_it_reaches(self) -> bool:
        seen = self.first[-1]
        earlier = (seen["outcome"][str(step)] for step in range(min(seen["reaching"], default=0)))
        return any(kind_of(view).startswith("raises") for view in earlier)

    @property
    def outcomes_in_words(self) -> list[str | None]:
        """For each version, what its last step gives; or its first error, from which the rest most likely follows."""
        return [seen and _in_words(self.trial.steps, seen["outcome"]) for seen in self.runs[0]]

    @property
    def like_the_first(self) -> list[bool]:
        """For each version, whether it gives and leaves just what the first does. False where that shows nothing."""
        first = self.runs[0][0]
        is_telling = first is not None and self.reaches and not self._fails_before_it_reaches
        return [bool(is_telling and first and seen and seen["outcome"] == first["outcome"]) for seen in self.runs[0]]

    @property
    def why_not_compared(self) -> str | None:
        if not all(self.runs[0]):
            return "it crashed, waited too long, or read a changed file as data"
        if self.only_hangs:
            return "it ends in no version"
        if self.crash:
            return f"every version raises {error_in_words(self.crash)}"
        if self.reaches:
            return None
        errors = [view for view in self.first[0]["outcome"].values() if kind_of(view).startswith("raises")]
        return f"it {kind_of(errors[0])} before it reaches the change" if errors else "it never reaches the change"


def _in_words(steps: Sequence[str], outcome: Outcome) -> str:
    taken = [(step, outcome[str(at)]) for at, step in enumerate(steps) if str(at) in outcome and step != END_OF_BLOCK]
    for at, (step, view) in enumerate(taken, 1):
        if kind_of(view).startswith("raises"):
            where = f" in `{step.splitlines()[0][:_LONGEST_STEP]}`" if at < len(taken) else ""
            return f"raises {error_in_words(view)}{where}"
    step, view = taken[-1]
    return shown(view)[:_LONGEST_OUTCOME] if is_expression(step) or view is not None else "no error"


def _raises(outcome: Outcome) -> bool:
    return any(kind_of(view).startswith("raises") for subject, view in outcome.items() if subject.isdecimal())
