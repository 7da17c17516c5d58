"""Progress, on stderr: redrawn in place on a terminal, and otherwise a line for each thing that happens."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from audition.cli import inputs
from audition.model.run import Run
from audition.model.samples import WAITING, Activity
from audition.present import failures, words
from audition.present.escape import one_line
from audition.present.terminal import warn
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout

_SECONDS_BETWEEN_COUNTS = 10


@contextlib.contextmanager
def watching(checkout: Checkout, as_json: bool) -> Iterator[Publish]:
    """After a cancel, it says what was kept."""
    latest = list[Run]()
    try:
        with _display(as_json) as show:

            def publish(run: Run) -> None:
                latest[:] = [run]
                show(run)

            yield publish
    except asyncio.CancelledError:
        for run in (run for run in latest if run.has_results and checkout.store.find(run.id)):
            inputs.mark_seen(checkout, run)
            count = "" if run.baseline else f" ({words.pass_count(run)})"
            warn(f"What was checked{count} can still be used: audition show {run.id}")
        raise


def following(as_json: bool) -> contextlib.AbstractContextManager[Callable[[Activity], None]]:
    """For an accept. Piped, each step gets a line, and a count that keeps rising gets one now and then."""
    if sys.stderr.isatty() and not as_json:
        from audition.cli.live import live_activity

        return live_activity()
    told, told_at = "", time.monotonic()

    def tell(activity: Activity) -> None:
        nonlocal told, told_at
        is_due = activity.fraction is None or time.monotonic() - told_at >= _SECONDS_BETWEEN_COUNTS
        if is_due and activity.text != told:
            told, told_at = activity.text, time.monotonic()
            warn(one_line(activity.text))

    return contextlib.nullcontext(tell)


def _display(as_json: bool) -> contextlib.AbstractContextManager[Publish]:
    if sys.stderr.isatty() and not as_json:
        from audition.cli.live import live

        return live()
    told: set[str] = set()

    def tell(run: Run) -> None:
        for line in _events(run):
            if line not in told:
                told.add(line)
                warn(one_line(line, 2_000))

    return contextlib.nullcontext(tell)


def _events(run: Run) -> Iterator[str]:
    yield from () if run.baseline else run.notices
    if run.activity or run.awaited:
        yield (run.activity or WAITING).text
    for candidate in run.candidates:
        if candidate.outcome and (candidate.outcome.total or not run.baseline):
            yield f"{candidate.id} {failures.verdict(candidate)} {words.score(candidate.outcome)}".strip()
        functions = candidate.review.functions if candidate.review else ()
        # The cause may yet prove to lie in another function.
        yield from (f"{candidate.id} {own.target} seems to differ" for own in functions if own.differences)
