"""The extension's side view: each review's and each run's page, as a tree."""

from collections.abc import Iterator

from audition.lsp import pages
from audition.lsp.call import argument_for
from audition.lsp.candidates import is_acceptable
from audition.lsp.extension import Row
from audition.lsp.names import Name
from audition.lsp.reviews.pages import page_of
from audition.lsp.reviews.state import ReviewState
from audition.lsp.session import Session
from audition.lsp.state import FunctionState
from audition.model.checks import Ending
from audition.model.run import Candidate, Run
from audition.model.test_id import TestId
from audition.present import failures, page, questions, words
from audition.present.escape import one_line
from audition.present.page import Look, Page, Verb
from audition.present.run_page import run_page

_MAX_TESTS = 30
_MAX_LISTED = 50


def rows(session: Session) -> list[Row]:
    """Reviews first, then the newest run. A closed file's runs stay, since a diff may have taken its tab."""
    current = []
    for path, states in session.editor_state.functions.items():
        document = session.documents.get(path)
        for state in states.values():
            if state.run and (state.is_busy or document is None or state.run_for(document)):
                current.append((state, state.run))
    reviews = (_review(own, own.run) for own in session.editor_state.reviews.values() if own.run and own.run.has_change)
    return [*reviews, *(_run(*pair) for pair in sorted(current, key=lambda pair: pair[1].started, reverse=True))]


def _run(state: FunctionState, run: Run) -> Row:
    shown, argument = run_page(run, state.around, in_terminal=False), argument_for(state)
    said, look = (str(state.doing), Look.BUSY) if state.is_busy else (shown.status, shown.look)
    if state.failure and not state.task:
        said, look = state.failure.summary, Look.FAILED
    names = ", ".join(target.name for target in run.targets)
    # The row's Generate button uses its argument too.
    root = _row(run.id, names, said, look, Name.SHOW_RUN, argument | {"run": run.id} | pages.same_request(run))
    root.role, root.expanded = "running" if state.is_busy else "run", True
    root.children += _decisions(root, shown, Name.SHOW_RUN, argument)
    for section in shown.sections:
        if section.is_table:
            root.children += [_candidates(state, run, row) for row in section.rows if row.members]
        else:
            others = _row(f"{run.id}/{section.title}", section.title, str(len(section.rows)))
            for place, row in enumerate(section.rows):
                back = argument | {"run": row.steps[0].run}
                others.children.append(_row(f"{others.id}/{place}", row.text, "", row.look, Name.RETURN_TO_RUN, back))
            root.children.append(others)
    return root


def _review(state: ReviewState, run: Run) -> Row:
    shown = page_of(state, run).shortened(_MAX_LISTED, _MAX_LISTED)
    whole: dict[str, object] = {"uri": state.uri, "run": run.id, "base": run.baseline and run.baseline.request.base}
    root = _row(run.id, "Review", shown.status, shown.look, Name.SHOW_REVIEW, whole)
    root.role = "reviewing" if state.task else "review"
    # The row is about the whole review, so its tick cannot say which of several changes it would commit.
    if len(run.candidates) == 1 and any(step.verb is Verb.ACCEPT for step in shown.steps):
        root.role = "clearReview"
    root.expanded = True
    root.children += _decisions(root, shown, Name.SHOW_REVIEW, whole)
    for section in () if state.task else shown.sections:
        parent = _row(f"{run.id}/{section.title}", section.title, f"{len(section.rows):,}")
        for number, row in enumerate(section.rows):
            there = {"uri": (state.root / row.place.path).as_uri(), "line": row.place.line - 1}
            argument = there if row.place.line else whole
            parent.children.append(
                _row(f"{parent.id}/{number}", row.text, str(row.place), row.look, Name.SHOW_REVIEW, argument)
            )
        root.children.append(parent)
    return root


def _decisions(root: Row, shown: Page, name: Name, argument: dict[str, object]) -> Iterator[Row]:
    for place, row in enumerate(shown.problems):
        yield _row(f"{root.id}/!{place}", row.text, "", row.look, name, argument)
    for place, own in enumerate(shown.leading):
        yield _row(f"{root.id}/?{place}", own.title, questions.inline(own.call), Look.QUESTION, name, argument)


def _candidates(state: FunctionState, run: Run, row: page.Row) -> Row:
    """Those that passed are listed, and those that failed alike are folded."""
    members = [_candidate(state, run, run.candidate(own.name), own.look) for own in row.members]
    if len(members) == 1:
        members[0].description = _plain(" · ".join(filter(None, (row.label, row.score, row.text))))
        return members[0]
    parent = _row(f"{members[0].id}/{row.label}", f"{row.label} ({len(members)})", row.text, row.look)
    parent.expanded, parent.children = row.look in (Look.PASSED, Look.BUSY), members
    return parent


def _candidate(state: FunctionState, run: Run, candidate: Candidate, look: Look) -> Row:
    argument = argument_for(state, run=run.id, candidate=candidate.id)
    said = " · ".join(filter(None, (words.tally(candidate), failures.reason(candidate))))
    row = _row(f"{run.id}/{candidate.id}", candidate.id, said, look, Name.SHOW_DIFF, argument)
    row.role = "acceptable" if is_acceptable(candidate) else "unacceptable"
    results = sorted(candidate.outcome.results if candidate.outcome else (), key=lambda r: r.ending is Ending.PASSED)
    for place, result in enumerate(results[:_MAX_TESTS]):
        name, test = f"{row.id}/{place}", TestId.of(result.test).within_file
        if result.ending is Ending.PASSED:
            row.children.append(_row(name, test, "", Look.PASSED))
        else:
            why = result.message or result.ending
            row.children.append(_row(name, test, why, Look.FAILED, Name.SHOW_OUTPUT, argument))
    if len(results) > _MAX_TESTS:
        row.children.append(_row(f"{row.id}/more", f"{len(results) - _MAX_TESTS:,} more", ""))
    return row


def _row(
    name: str,
    label: str,
    description: str,
    look: Look = Look.PLAIN,
    command: Name | None = None,
    argument: dict[str, object] | None = None,
) -> Row:
    return Row(name, _plain(label), _plain(description), look, command=command, argument=argument)


def _plain(text: str) -> str:
    return one_line(text.replace("`", ""))
