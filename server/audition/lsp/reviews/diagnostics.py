"""A review in the editor's list of problems, which is all that tells of a review on save in a file with no lens."""

from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types

from audition.lsp.reviews.state import ReviewState
from audition.model.review import ReviewedFunction
from audition.present import reviews
from audition.present.escape import one_line
from audition.present.reviews import Item


def at_a_function(function: ReviewedFunction, name: types.Range) -> Iterator[types.Diagnostic]:
    """`name` is where the open file has the function's name now."""
    if function.is_unexplained:
        yield _warning(reviews.about_function(function), name)
    for statement in function.untested:
        place = _whole_line(name.start.line + statement.line - function.line)
        yield types.Diagnostic(place, "No test runs this change.", types.DiagnosticSeverity.Hint, source="audition")


def elsewhere(state: ReviewState, open_files: set[Path]) -> Iterator[tuple[Path, types.Diagnostic]]:
    """The differences in closed files, and whatever else needs a decision. An edit makes their lines uncertain."""
    closed = (functions for path, functions in state.functions.items() if path not in open_files)
    items = [reviews.about_function(f) for functions in closed for f in functions.values() if f.is_unexplained]
    for item in (*items, *_other_decisions(state)):
        if (path := state.root / item.path) not in state.edited:
            yield path, _warning(item, _whole_line(max(item.line - 1, 0)))


def _other_decisions(state: ReviewState) -> Iterator[Item]:
    """A review that failed, tests that fail or were silenced, and what could not be checked."""
    if state.task or state.sources:
        return
    if state.failure:
        yield state.failure
    if (run := state.run) and run.has_change:
        for item in reviews.decisions(run.candidates[0]):
            if not item.difference:
                yield item if (state.root / item.path).is_file() else Item(item.title, run.path)


def _warning(item: Item, place: types.Range) -> types.Diagnostic:
    return types.Diagnostic(place, one_line(item.sentence, 400), types.DiagnosticSeverity.Warning, source="audition")


def _whole_line(line: int) -> types.Range:
    return types.Range(types.Position(line, 0), types.Position(line + 1, 0))
