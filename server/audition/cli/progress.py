"""Progress, on stderr: redrawn in place on a terminal, and otherwise a line for each thing that happens."""

import asyncio
import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from audition.cli import inputs
from audition.model.run import Run
from audition.present import words
from audition.present.lines import Lines
from audition.present.terminal import warn
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout

if TYPE_CHECKING:
    from audition.cli.live import Screen


@contextlib.contextmanager
def watching(checkout: Checkout, as_json: bool) -> Iterator[Publish]:
    """After a cancel, it says what was kept."""
    latest = list[Run]()
    try:
        with display(as_json) as shown:

            def publish(run: Run) -> None:
                latest[:] = [run]
                shown.show_run(run)

            yield publish
    except asyncio.CancelledError:
        for run in (run for run in latest if run.has_results and checkout.store.find(run.id)):
            inputs.mark_seen(checkout, run)
            count = "" if run.is_review else f" ({words.pass_count(run)})"
            warn(f"What was checked{count} can still be used: audition show {run.id}")
        raise


def display(as_json: bool) -> contextlib.AbstractContextManager["Screen | Lines"]:
    if sys.stderr.isatty() and not as_json:
        from audition.cli.live import live  # it takes rich, which is slow to import

        return live()
    return contextlib.nullcontext(Lines())
