"""A run, a review or an accept while it goes on, redrawn in place on a terminal."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from audition.cli import drawing
from audition.model.run import Run
from audition.model.samples import Activity
from audition.present import reviews, words
from audition.present.elapsed import Doing
from audition.present.escape import one_line
from audition.present.run_page import run_page
from audition.service.checking.progress import Publish
from audition.service.runs.circumstances import Circumstances

_FINDINGS = 6


@contextlib.contextmanager
def live() -> Iterator[Publish]:
    spinner, doing, latest = Spinner("dots"), Doing(), list[Run]()

    def draw() -> RenderableType:
        """It is called several times a second, so the time keeps counting while nothing else happens."""
        spinner.update(text=Text(one_line(str(doing))))
        parts = [part for run in latest for part in (_review(run) if run.baseline else _run(run))]
        fractions = [run.activity.fraction for run in latest if run.activity and run.activity.fraction is not None]
        return Group(*parts, spinner, *(ProgressBar(1, fraction, width=60) for fraction in fractions))

    def show(run: Run) -> None:
        latest[:] = [run]
        doing.become(reviews.activity(run) if run.baseline else words.activity(run))

    with Live(console=Console(stderr=True), transient=True, refresh_per_second=8, get_renderable=draw):
        yield show


@contextlib.contextmanager
def live_activity() -> Iterator[Callable[[Activity], None]]:
    spinner, doing, latest = Spinner("dots"), Doing(), Activity("")

    def draw() -> RenderableType:
        spinner.update(text=Text(one_line(str(doing))))
        return spinner if latest.fraction is None else Group(spinner, ProgressBar(1, latest.fraction, width=60))

    def show(activity: Activity) -> None:
        nonlocal latest
        latest = activity
        doing.become(activity.text)

    with Live(console=Console(stderr=True), transient=True, refresh_per_second=8, get_renderable=draw):
        yield show


def _run(run: Run) -> Iterator[RenderableType]:
    page = run_page(run, Circumstances(), in_terminal=True)
    yield drawing.heading(page)
    yield from (Text(one_line(notice), "yellow") for notice in run.notices)
    yield from map(drawing.section, page.sections)
    yield from map(drawing.comparison, page.comparisons[:1])


def _review(run: Run) -> Iterator[RenderableType]:
    if run.candidates:
        yield Text(one_line(reviews.heading(run)), "bold")
    functions = (function for own in run.candidates if own.review for function in own.review.functions)
    found = [f"{own.target}: {reviews.outcomes(own.differences[0])}" for own in functions if own.differences]
    failed = [item.title for own in run.candidates if not own.passed for item in reviews.decisions(own)[:1]]
    yield from (Text(one_line(line), "yellow", no_wrap=True) for line in [*failed, *found][-_FINDINGS:])
