"""Tell the user how far an accept has got."""

from collections.abc import Callable

from audition.model.samples import Activity
from audition.testing.running.deadline import OnResult

OnProgress = Callable[[Activity], object]


def unwatched(activity: Activity) -> None:
    """For a caller that shows no progress."""


def counting(on_progress: OnProgress, text: str, expected: int) -> OnResult:
    """Announce a run of tests, and then count them as they end."""
    on_progress(Activity(text))

    def on_result(passed: int, ended: int) -> None:
        if ended:
            total = max(expected, ended)
            on_progress(Activity(f"{text}: {ended:,} of {total:,} tests", ended / total))

    return on_result
