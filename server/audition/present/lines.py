"""Progress as plain lines on stderr."""

import time
from collections.abc import Callable, Iterator

from audition.model.review import Behaviour
from audition.model.run import Run
from audition.model.samples import WAITING, Activity
from audition.present import failures, words
from audition.present.escape import one_line
from audition.present.terminal import warn

_SECONDS_TO_FIRST_COUNT = 2  # of each step
_SECONDS_BETWEEN_COUNTS = 10


class Lines:
    """Progress for a pipe. Nothing is said twice, and a count that keeps rising gets a line only now and then."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._said: set[str] = set()
        self._clock = clock
        self._next_count_at = clock() + _SECONDS_TO_FIRST_COUNT

    def show_activity(self, activity: Activity) -> None:
        if activity.text in self._said:
            return
        is_count = activity.fraction is not None
        if is_count and self._clock() < self._next_count_at:
            return
        self._next_count_at = self._clock() + (_SECONDS_BETWEEN_COUNTS if is_count else _SECONDS_TO_FIRST_COUNT)
        self._say(activity.text)

    def show_run(self, run: Run) -> None:
        for line in _events(run):
            self._say(line)
        if run.activity or run.awaited:
            self.show_activity(run.activity or WAITING)

    def _say(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            warn(one_line(line, 2_000))


def _events(run: Run) -> Iterator[str]:
    yield from () if run.is_review else run.notices
    for candidate in run.candidates:
        if candidate.outcome and (candidate.outcome.total or not run.is_review):
            yield f"{candidate.id} {failures.verdict(candidate)} {words.score(candidate.outcome)}".strip()
        functions = candidate.review.functions if candidate.review else ()
        # The cause may yet prove to lie in another function.
        differing = (function for function in functions if function.behaviour is Behaviour.DIFFERS)
        yield from (f"{candidate.id} {function.target} seems to differ" for function in differing)
