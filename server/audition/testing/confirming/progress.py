"""Tell the user how far an accept has got."""

from collections.abc import Callable

from audition.model.progress import Meter
from audition.model.samples import Activity
from audition.testing.running.deadline import OnResult

OnProgress = Callable[[Activity], object]


def unwatched(activity: Activity) -> None:
    """For a caller that shows no progress."""


def counting(on_progress: OnProgress, text: str) -> OnResult:
    """Announce a run of tests, and then count them as they end."""
    on_progress(Activity(text))
    meter: Meter | None = None

    def on_result(passed: int, ended: int, total: int) -> None:
        nonlocal meter
        if total:  # the time that collection took says nothing of the tests' pace
            meter = meter or Meter(text, "tests")
            if ended:
                on_progress(meter.at(ended, total))

    return on_result
