"""Progress on stderr: a bar on a terminal, and otherwise a line for each task."""

import contextlib
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column
from rich.text import Text

from audition.evaluation.results import TaskResult
from audition.model.samples import Activity
from audition.present.escape import one_line, plain
from audition.present.lines import Lines
from audition.present.terminal import warn


class Display:
    def __init__(self, bar: Progress) -> None:
        self._bar, self._row = bar, bar.add_task("Starting", total=None, count="")
        self._told: set[str] = set()
        self._lines = Lines()

    def doing(self, activity: Activity) -> None:
        self._bar.update(self._row, description=one_line(activity.text))
        if self._bar.disable:
            self._lines.show_activity(activity)

    def notice(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._bar.console.print(Text(plain(text), "yellow"), soft_wrap=True)

    def advance(self, done: int, total: int, latest: TaskResult | None) -> None:
        said = one_line(f"{latest.task}: {latest.right} of {len(latest.samples)} samples right") if latest else ""
        if latest is None and not self._bar.tasks[0].total:  # so that resumed work does not count as speed
            self._bar.reset(self._row, total=total, completed=done)
        self._bar.update(self._row, completed=done, description=said, count=f"{done}/{total}")
        if latest and self._bar.disable:
            warn(f"[{done}/{total}] {said}")


@contextlib.contextmanager
def watching() -> Iterator[Display]:
    console = Console(stderr=True)
    columns = (
        SpinnerColumn(),
        BarColumn(20),
        TextColumn("{task.fields[count]}"),
        TimeElapsedColumn(),
        TimeRemainingColumn(compact=True),
        TextColumn("{task.description}", "dim", markup=False, table_column=Column(no_wrap=True, ratio=1)),
    )
    bar = Progress(*columns, console=console, transient=True, expand=True, disable=not console.is_terminal)
    bar.speed_estimate_period = 600  # one task can take minutes
    with bar:
        yield Display(bar)
