"""Which of the changed statements and branches go with a difference.

A witness passes through much code that has no part in it. What matters is seldom run by inputs that show nothing.
"""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

from audition.behaviour.differences import differ
from audition.behaviour.harm import turn_of
from audition.behaviour.partings import partings
from audition.behaviour.search.entry import Entry
from audition.guest.audition_guest.behaviour.messages import Seen
from audition.guest.audition_guest.behaviour.subjects import is_aside
from audition.model.causes import Point, TestTrace, Turn, Way

Mark = tuple[int, int]  # a version, and a bit of its marks
_ABOUT_AS_OFTEN = 0.9


class Ways:
    """For versions of which the first is the base."""

    def __init__(self, changed: Sequence[Mapping[int, Point]]) -> None:
        """`changed` holds, for each version, where each bit stands that some other version lacks."""
        self.in_tests: dict[tuple[str, int], TestTrace] = {}  # by test and version
        self._changed, self._masks = changed, [sum(bits) for bits in changed]
        self._ran = [Counter[Mark]() for _ in changed]  # by candidate, how many steps ran each mark
        self._differed = [Counter[Mark]() for _ in changed]

    def add(self, entry: Entry) -> None:
        for version, base, seen in self._pairs(entry):
            outcome, steps = seen["outcome"], len(seen["marks_by_step"])
            unlike = (step for step in range(steps) if outcome.get(str(step)) != base["outcome"].get(str(step)))
            last = next(unlike, steps)
            by_step = self.by_step(entry, version, min(last, steps))
            self._ran[version].update(mark for marks in by_step for mark in marks)
            if by_step and outcome != base["outcome"]:
                self._differed[version].update(by_step[-1])

    def add_test(self, entry: Entry) -> None:
        """The entry holds a test's own steps."""
        for version, base, seen in self._pairs(entry):
            steps = range(len(seen["marks_by_step"]))
            marks = [mark for step in steps for mark in self._of_step(base, seen, version, step)]
            old, new, turns = base["outcome"], seen["outcome"], set[Turn]()
            # A test that passes through a cost or a log line says nothing about it.
            for subject in itertools.filterfalse(is_aside, {**old, **new}):
                if subject not in old or subject not in new or differ([old[subject]], [new[subject]]):
                    alone = [[{subject: side[subject]} if subject in side else {}] for side in (old, new)]
                    turns.update(turn_of(parting, 0, 1) for parting in partings(alone, has_base=True))
            known = self.in_tests.get((entry.trial.home, version), TestTrace())
            self.in_tests[entry.trial.home, version] = known | TestTrace(frozenset(turns), self.placed(marks))

    def by_step(self, entry: Entry, version: int, last: int) -> list[list[Mark]]:
        """The marks of each step that ran any, up to and with the last."""
        base, seen = entry.runs[0][0], entry.runs[0][version]
        if not (base and seen):
            return []
        return list(filter(None, (self._of_step(base, seen, version, step) for step in range(last + 1))))

    def telling(self, marks: Sequence[Mark], version: int) -> list[Mark]:
        """Those after which this version most often differs."""
        shares = {mark: self._differed[version][mark] / max(self._ran[version][mark], 1) for mark in marks}
        return [mark for mark, share in shares.items() if share >= _ABOUT_AS_OFTEN * max(shares.values())]

    def placed(self, marks: Sequence[Mark]) -> Way:
        old, new = [mark for mark in marks if not mark[0]], [mark for mark in marks if mark[0]]
        return Way(frozenset(map(self.point_of, old)), frozenset(map(self.point_of, new)))

    def point_of(self, mark: Mark) -> Point:
        version, bit = mark
        return self._changed[version][bit]

    def _pairs(self, entry: Entry) -> list[tuple[int, Seen, Seen]]:
        if not (self._changed and entry.runs and (base := entry.runs[0][0])):
            return []
        others = list(enumerate(entry.runs[0][: len(self._changed)]))[1:]
        return [(version, base, seen) for version, seen in others if seen]

    def _of_step(self, base: Seen, seen: Seen, version: int, step: int) -> list[Mark]:
        marks = []
        for place, by_step in ((0, base["marks_by_step"]), (version, seen["marks_by_step"])):
            if step < len(by_step) and (ran := int(by_step[step], 16) & self._masks[place]):
                marks += [(place, bit) for bit in self._changed[place] if ran & bit]
        return marks
