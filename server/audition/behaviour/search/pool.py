"""The trials that are varied: the seeds, and whatever took a new path through the compared code."""

import itertools
import random
import re
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from audition.behaviour.search.entry import Entry
from audition.behaviour.search.handles import Handle, handles_in
from audition.model.agreement import Trial

_KEPT_PER_PATH = 40
_MOST_FAVOUR = 20  # a few quick trials among many slow ones are drawn up to this many times as often
_LEAST_MEASURED = 0.001  # seconds. The processor's clock moves in ticks, so a time of 0 may be luck
_FEATURE = re.compile(r"\w+(?=[(=])")  # the name of something called, or of an option


class Known(NamedTuple):
    trial: Trial
    handles: list[Handle]
    seconds: float
    works: bool  # no step raises


class Pool:
    def __init__(self, chance: random.Random) -> None:
        self.seeds: list[Known] = []
        self._chance = chance
        self._features: set[str] = set()  # that a trial has used without an error
        self._by_path: dict[tuple[str, ...], list[Known]] = {}
        self._by_test: dict[str, list[Known]] = {}  # those that run in it
        self._affected: list[Known] = []  # those on which the versions differ
        self._working: list[Known] = []  # those in which no step raises

    def offer(self, entry: Entry, is_seed: bool = False) -> None:
        """Keep a trial that took a new path, or works with a new feature. Now and then another, so changes add up."""
        if not entry.can_be_varied:
            return
        alike = self._by_path.setdefault(entry.path, [])
        is_sampled = len(alike) < _KEPT_PER_PATH and self._chance.random() < 0.15 and not entry.raises
        features = set() if entry.raises else set(_FEATURE.findall("\n".join(entry.trial.steps))) - self._features
        self._features |= features
        # A regression is mostly the side effect of a meant change, so it lies near the inputs that show that change.
        is_affected = entry.differs and not entry.raises and len(self._affected) < _KEPT_PER_PATH * len(self._by_path)
        if is_seed or not alike or is_sampled or features or is_affected:
            known = Known(
                entry.trial,
                handles_in(entry.outcome_to_copy),
                max(seen["seconds"] for seen in entry.first),
                not entry.raises,
            )
            alike.append(known)
            if is_seed:
                self.seeds.append(known)
            if entry.trial.in_test:
                self._by_test.setdefault(entry.trial.home, []).append(known)
            if known.works:
                self._working.append(known)
            if is_affected:
                self._affected.append(known)

    def simplest(self, count: int) -> list[Known]:
        """The simplest trials, from different paths, since most tests of a validator may be of what it refuses."""
        ranked = (sorted(alike, key=_simplicity) for alike in self._by_path.values())
        rows = (sorted(filter(None, row), key=_simplicity) for row in itertools.zip_longest(*ranked))
        firsts = [known for row in itertools.islice(rows, count) for known in row][: count // 2]
        return firsts + self.seeds[:: len(self.seeds) // (count - len(firsts)) + 1]

    def draws(self, count: int) -> Iterator[Known]:
        """Up to `count` trials to vary. A slow trial is drawn less often, so that each gets about the same time."""
        paths = list(self._by_path.values())
        times = [known.seconds for known in self.seeds]
        usual = statistics.median_low(times)
        quick = min(usual, max(min(times), usual / _MOST_FAVOUR, _LEAST_MEASURED))
        for _ in range(count):
            sources = self.seeds, self._working, self._affected, self._chance.choice(paths)
            source = self._chance.choice([source for source in sources if source])
            if (known := self._chance.choice(source)).seconds * self._chance.random() <= quick:
                yield known

    def draw_from(self, test: str) -> Known:
        in_test = self._by_test[test]
        working = [known for known in in_test if known.works]
        return self._chance.choice(self._chance.choice((in_test, working or in_test)))


def _simplicity(known: Known) -> tuple[bool, int, float]:
    return not known.works, len(known.trial.steps), known.seconds
