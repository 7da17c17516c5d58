"""Whether a search still reaches anything new. It counts inputs, so a slow machine stops where a quick one does."""

import functools
import operator

from audition.behaviour.goals import Goals
from audition.behaviour.search.entry import Entry

# Of the real changes that a search of 5 s found, all but 3 in 80 showed within 400 inputs of the last thing new.
_PATIENCE = 400
_PATIENCE_WHILE_UNREACHED = 1_200


class Plateau:
    def __init__(self, goals: Goals) -> None:
        self.goals = goals
        self.quiet_inputs = 0  # that ran the compared code, since one did anything new
        self._ran: dict[tuple[int, str], int] = {}  # by version and kind of outcome, the marks of all that ran

    @property
    def patience(self) -> int:
        """After this many quiet inputs, more are unlikely to show anything."""
        return _PATIENCE_WHILE_UNREACHED if any(self.goals.unreached) else _PATIENCE

    def add(self, entry: Entry, came_nearer: bool) -> None:
        """It is new if it set a mark for the first time, or for the first time with that kind of outcome.

        Whole paths would not do: a loop or a second call combines the known ones without end.
        """
        if not entry.reaches:
            return
        self.quiet_inputs = 0 if came_nearer and any(self.goals.unreached) else self.quiet_inputs + 1
        by_step = (seen["marks_by_step"] if seen else () for seen in entry.runs[0][: len(self.goals.wanted)])
        path = tuple(functools.reduce(operator.or_, (int(marks, 16) for marks in each), 0) for each in by_step)
        if all(entry.runs[0]) and not (entry.hangs or entry.crash):
            self.goals.add(path)
        kinds = entry.kinds_of_outcome
        for version, marks in enumerate(map(operator.and_, path, self.goals.within)):
            for kind in kinds:
                if marks & ~(known := self._ran.get((version, kind), 0)):
                    self._ran[version, kind] = known | marks
                    self.quiet_inputs = 0
