"""An evaluation as one HTML page, which needs no script and no other file."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from audition.evaluation.document import Evaluation
from audition.evaluation.report import plots, tables, words
from audition.evaluation.results import Attempt, TaskResult
from audition.present.escape import plain

_LINE_KINDS = {"+": "added", "-": "removed", "@": "gap"}


class _DistinctText(NamedTuple):
    """One text, and all the attempts that produced it."""

    attempt: Attempt
    ids: list[str]
    lines: list[tuple[str, str]]  # kind and text


def page(evaluation: Evaluation) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    labelled = list(zip(words.labels(evaluation), evaluation.procedures, strict=True))
    tasks: dict[str, list[tuple[str, TaskResult]]] = {result.task: [] for result in evaluation.procedures[0].results}
    for label, measured in labelled:
        for result in measured.results:
            tasks.get(result.task, []).append((label, result))
    return environment.get_template("report.html.jinja").render(
        evaluation=evaluation,
        procedures=labelled,
        tasks=tasks,
        plots={draw.__name__: Markup(draw(evaluation)) for draw in (plots.curves, plots.by_task, plots.cost)},
        tables=tables,
        words=words,
        versions=_versions,
    )


def _versions(result: TaskResult) -> Iterator[_DistinctText]:
    """The selected one first, then the others that are right."""
    alike: dict[tuple[str, str | None], list[Attempt]] = {}
    for attempt in sorted(result.attempts, key=lambda attempt: (attempt.id != result.selected, not attempt.is_right)):
        alike.setdefault((attempt.source, attempt.rejected_by), []).append(attempt)
    for same in alike.values():
        yield _DistinctText(same[0], [attempt.id for attempt in same], _lines(result.reference, same[0]))


def _lines(reference: str, attempt: Attempt) -> list[tuple[str, str]]:
    if attempt.program is None:
        return [("", line) for line in attempt.source.rstrip().split("\n") if attempt.source]
    before, after = (text.rstrip().split("\n") for text in (reference, attempt.source))
    changed = list(difflib.unified_diff(before, after, n=2, lineterm=""))[3:]
    if not changed:
        return [("gap", "The same text as the original.")]
    return [(_LINE_KINDS.get(line[0], ""), "…" if line[0] == "@" else line) for line in changed]
