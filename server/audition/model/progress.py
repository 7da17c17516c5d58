"""How far some work has got, and about how long is left."""

import math
import time

from audition.model.samples import Activity

_LEAST_SECONDS = 1  # of work, before its pace says anything about the rest


class Meter:
    """Make one when the work begins. `unit` is a plural, such as "tests"."""

    def __init__(self, doing: str, unit: str) -> None:
        self._doing, self._unit, self._began = doing, unit, time.monotonic()
        self._first: tuple[float, int] | None = None  # when something was first done, and how much

    def at(self, done: int, total: int, seconds_left: float | None = None) -> Activity:
        """Without `seconds_left`, the rest is expected to go at the pace since the start-up."""
        total, now = max(total, done, 1), time.monotonic()
        if done:
            since, done_then = self._first = self._first or (now, done)
            if seconds_left is None and done > done_then and now - since >= _LEAST_SECONDS:
                seconds_left = (now - since) * (total - done) / (done - done_then)
        text = f"{self._doing}: {done:,} of {total:,} {self._unit}"
        if seconds_left and now - self._began >= _LEAST_SECONDS:
            text += f", about {_roughly(seconds_left)} left"
        return Activity(text, done / total)


def _roughly(seconds: float) -> str:
    if seconds > 90:
        return f"{round(seconds / 60):,} min"
    step = 5 if seconds > 10 else 1
    return f"{step * math.ceil(seconds / step)} s"
