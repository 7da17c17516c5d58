"""Whether a search still reaches anything new. It counts inputs, so a slow machine stops where a quick one does."""

import functools
import operator
from collections.abc import Collection, Sequence

from audition.behaviour.differences import kind_of
from audition.behaviour.goals import Goals
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.witnesses import Source, is_handled
from audition.guest.audition_guest.behaviour.messages import Seen

# Of the real changes that a search of 5 s found, all but 3 in 80 showed within 400 inputs of the last thing new.
_PATIENCE = 400
_PATIENCE_WHILE_UNREACHED = 1_200
_ANY_KIND = ""


class Plateau:
    def __init__(self, goals: Goals) -> None:
        self.goals = goals
        self.quiet_inputs = 0  # that ran the compared code, since one did anything new
        self._ran: dict[tuple[int, str], int] = {}  # by version and kind of outcome, the marks of all that ran

    @property
    def patience(self) -> int:
        """After this many quiet inputs, more are unlikely to show anything."""
        return _PATIENCE_WHILE_UNREACHED if any(self.goals.unreached) else _PATIENCE

    def would_gain_from(self, entry: Entry) -> bool:
        """Whether it set a mark that no compared input has."""
        marks = zip(map(_marks_in, entry.runs[0]), self.goals.within, self.goals.reached, strict=False)
        return any(its_own & within & ~reached for its_own, within, reached in marks)

    def add(self, entry: Entry, came_nearer: bool) -> None:
        """It is new if it set a mark for the first time, or a goal's for the first time with that kind of outcome.

        Whole paths would not do: a loop or a second call combines the known ones without end.
        """
        if not entry.reaches:
            return
        self.quiet_inputs = 0 if came_nearer and any(self.goals.unreached) else self.quiet_inputs + 1
        versions = entry.runs[0][: len(self.goals.wanted)]
        if all(versions) and not entry.hangs:
            crashing = _crashing_steps(entry.first) | _steps_after_a_missing_name(entry)
            self.goals.add(tuple(_marks_in(seen, without=crashing) for seen in versions), entry.trial.steps)
        kinds = entry.kinds_of_outcome
        for version, marks in enumerate(map(operator.and_, map(_marks_in, versions), self.goals.within)):
            self._note(version, _ANY_KIND, marks)
            for kind in kinds:
                self._note(version, kind, marks & self.goals.wanted[version])

    def _note(self, version: int, kind: str, marks: int) -> None:
        if marks & ~(known := self._ran.get((version, kind), 0)):
            self._ran[version, kind] = known | marks
            self.quiet_inputs = 0


def _crashing_steps(versions: Sequence[Seen]) -> set[int]:
    """A step that dies of an accident in every version shows nothing of the code that it ran."""
    steps = range(min(len(seen["marks_by_step"]) for seen in versions))
    return {step for step in steps if not any(is_handled(seen["outcome"][str(step)]) for seen in versions)}


def _steps_after_a_missing_name(entry: Entry) -> set[int]:
    """No difference in such a step of an invented input counts, so neither may the code that it runs."""
    steps = range(len(entry.trial.steps)) if entry.source is Source.SEARCH else range(0)
    for step in steps:
        if any(kind_of(seen["outcome"].get(str(step))) == "raises NameError" for seen in entry.first):
            return set(steps[step + 1 :])
    return set()


def _marks_in(seen: Seen | None, without: Collection[int] = ()) -> int:
    by_step = enumerate(seen["marks_by_step"] if seen else ())
    return functools.reduce(operator.or_, (int(marks, 16) for step, marks in by_step if step not in without), 0)
