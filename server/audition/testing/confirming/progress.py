"""Tell the user how far an accept has got."""

from collections.abc import Callable

from audition.model.samples import Activity

OnProgress = Callable[[Activity], object]


def unwatched(activity: Activity) -> None:
    """For a caller that shows no progress."""
