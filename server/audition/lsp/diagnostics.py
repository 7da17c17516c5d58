"""What goes into the editor's list of problems, which is all that tells of a review on save in a file with no lens."""

from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types

from audition.lsp.documents import Document
from audition.lsp.offers import DifferenceOffers, Offers, ReviewOffers
from audition.lsp.pages import View
from audition.lsp.session import Session
from audition.lsp.state import Subject
from audition.present import flaws, reviews
from audition.present.escape import one_line
from audition.present.reviews import Item

_Severity = types.DiagnosticSeverity


def by_uri(session: Session) -> dict[str, list[types.Diagnostic]]:
    documents = session.documents
    found = {document.uri: list(_in_an_open_file(session, document)) for document in documents.values()}
    for review in session.editor_state.reviews.values():
        for path, item in _by_line(session, review):
            uri = documents[path].uri if path in documents else path.as_uri()
            found.setdefault(uri, []).append(_diagnostic(item.sentence, _whole_line(max(item.line - 1, 0))))
    return found


def _in_an_open_file(session: Session, document: Document) -> Iterator[types.Diagnostic]:
    """These follow their functions. A file that has nothing to show is not parsed."""
    editor_state, path = session.editor_state, document.path
    if review := editor_state.review_of(path):
        offers = DifferenceOffers(review, document)
        for line, item in offers.placed():
            yield _diagnostic(item.sentence, _whole_line(line))
        for line, flaw in offers.flaws():
            yield _diagnostic(flaws.sentence(flaw), _whole_line(line), _Severity.Information)
    if review and path in review.functions:
        for function in document.functions.values():
            if reviewed := ReviewOffers(review, document, function).reviewed:
                name = session.name_range(function)
                for statement in reviewed.untested:
                    place = _whole_line(name.start.line + statement.line - reviewed.line)
                    yield _diagnostic("No test runs this change.", place, _Severity.Hint)
    records = editor_state.records.get(path)
    has_results = path in editor_state.functions or (records and records.index.notes)
    if has_results and not session.client.is_extension:  # which has lenses and a side view for the same
        for function in document.functions.values():
            if summary := Offers(View.of_function(session, document, function), function).summary():
                yield _diagnostic(summary, session.name_range(function), _Severity.Information)


def _by_line(session: Session, review: Subject) -> Iterator[tuple[Path, Item]]:
    """The differences in closed files, and whatever else needs a decision. An edit makes their lines uncertain."""
    items = [item for item in review.undecided_differences() if review.path / item.path not in session.documents]
    if (run := review.run) and run.has_change and not (review.task or review.sources):
        for item in reviews.decisions(run, run.candidates[0]):
            if not item.difference:
                items.append(item if (review.path / item.path).is_file() else Item(item.title, run.path))
    yield from ((path, item) for item in items if (path := review.path / item.path) not in review.edited)
    if (failure := review.failure) and session.buffers().get(failure.path, failure.text) == failure.text:
        yield failure.path, Item(failure.message)


def _diagnostic(text: str, place: types.Range, severity: _Severity = _Severity.Warning) -> types.Diagnostic:
    return types.Diagnostic(place, one_line(text, 400), severity, source="audition")


def _whole_line(line: int) -> types.Range:
    return types.Range(types.Position(line, 0), types.Position(line + 1, 0))
