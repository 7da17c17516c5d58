"""Work that is going on, redrawn in place on a terminal."""

import contextlib
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from audition.cli import drawing
from audition.model.run import Run
from audition.model.samples import Activity
from audition.present import differences, pages, reviews
from audition.present.elapsed import Doing
from audition.present.escape import one_line

_FINDINGS = 6


class Screen:
    """What has been found so far, above what is going on."""

    def __init__(self) -> None:
        self._run: Run | None = None
        self._fraction: float | None = None
        self._spinner, self._doing = Spinner("dots"), Doing()

    def show_activity(self, activity: Activity) -> None:
        self._doing.become(activity.text)
        self._fraction = activity.fraction

    def show_run(self, run: Run) -> None:
        self._run = run
        self.show_activity(Activity(pages.activity(run), run.activity.fraction if run.activity else None))

    def draw(self) -> RenderableType:
        """It is called several times a second, so the time keeps counting while nothing else happens."""
        run, fraction = self._run, self._fraction
        parts: list[RenderableType] = []
        if run:
            parts += _review(run) if run.is_review else _run(run)
        self._spinner.update(text=Text(one_line(str(self._doing))))
        parts.append(self._spinner)
        if fraction is not None:
            parts.append(ProgressBar(1, fraction, width=60))
        return Group(*parts)


@contextlib.contextmanager
def live() -> Iterator[Screen]:
    screen = Screen()
    with Live(console=Console(stderr=True), transient=True, refresh_per_second=8, get_renderable=screen.draw):
        yield screen


def _run(run: Run) -> Iterator[RenderableType]:
    page = pages.page_of(run, in_terminal=True)
    yield drawing.heading(page)
    yield from (Text(one_line(notice), "yellow") for notice in run.notices)
    yield from map(drawing.section, page.sections)
    yield from map(drawing.comparison, page.comparisons[:1])


def _review(run: Run) -> Iterator[RenderableType]:
    if run.candidates:
        yield Text(one_line(reviews.heading(run)), "bold")
    failed, found = list[str](), list[str]()
    for candidate in run.candidates:
        if not candidate.passed:
            failed += (item.title for item in reviews.decisions(run, candidate)[:1])
        found += (
            f"{differences.place(difference)} {differences.outcomes(difference)}"
            for difference in run.differences_of(candidate)
        )
    yield from (Text(one_line(line), "yellow", no_wrap=True) for line in [*failed, *found][-_FINDINGS:])
