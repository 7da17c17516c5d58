"""When to keep varying one test. Moving to another can cost far more than a trial: its set-up, and cold caches."""

import statistics
from collections import defaultdict, deque
from collections.abc import Iterable

from audition.behaviour.search.entry import Entry
from audition.model.agreement import Trial

_DEAR_SECONDS = 0.02  # a move that takes less is no reason to stay
_TIMES_THE_MOVE = 4  # a stay takes about this many times as long as the move did
_TRIALS_TO_MEASURE = 4  # what one costs is known only some batches after it was chosen
_MOST_TRIALS = 100


class Stay:
    def __init__(self) -> None:
        self.test: str | None = None  # that the next trial should run in
        self._chosen = 0  # trials in this stay
        self._last_run = ""
        self._after_a_move: dict[str, float] = {}  # by test, the seconds that such a trial last took
        self._within_a_stay: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=5))

    def measure(self, entries: Iterable[Entry]) -> None:
        """They must be in the order in which they ran."""
        for entry in entries:
            if entry.trial.in_test and entry.first:
                test, seconds = entry.trial.home, max(seen["seconds"] for seen in entry.first)
                if test == self._last_run:
                    self._within_a_stay[test].append(seconds)
                else:
                    self._after_a_move[test] = seconds
                self._last_run = test

    def seconds_of_a_trial(self) -> float | None:
        """In this stay, if that is known."""
        times = self._within_a_stay[self.test] if self.test else None
        return statistics.median_low(times) if times else None

    def count(self, trial: Trial) -> None:
        """Note a trial that was chosen, which may begin a stay or end it."""
        if self.test is None:
            if not trial.in_test or self._after_a_move.get(trial.home, 0) < _DEAR_SECONDS:
                return
            self.test, self._chosen = trial.home, 0
        self._chosen += 1
        if self._chosen >= self._length(self.test):
            self.test = None

    def _length(self, test: str) -> float:
        if not (seconds := self.seconds_of_a_trial()):
            return _TRIALS_TO_MEASURE
        move = self._after_a_move[test] - seconds
        return min(_TIMES_THE_MOVE * move / seconds, _MOST_TRIALS)
