"""The extension's side view: each review's and each run's page, as a tree."""

from lsprotocol import types

from audition.lsp import pages
from audition.lsp.candidates import is_acceptable
from audition.lsp.extension import Row
from audition.lsp.names import Name
from audition.lsp.pages import View
from audition.lsp.session import Session
from audition.lsp.state import Subject
from audition.model.checks import Ending
from audition.model.run import Candidate, Run
from audition.model.test_id import TestId
from audition.present import failures, page, questions, words
from audition.present.escape import one_line
from audition.present.page import Look, Page, Verb

_MAX_TESTS = 30
_MAX_LISTED = 50


def rows(session: Session) -> list[Row]:
    """Reviews first, then the newest run. A closed file's runs stay, since a diff may have taken its tab."""
    views = (View(session, state, session.function_of(state)) for state in session.editor_state.subjects if state.run)
    shown = [(view, run) for view in views if (run := view.state.run) and _is_listed(view, run)]
    shown.sort(key=lambda pair: (pair[0].state.is_review, pair[1].started), reverse=True)
    return [_run(*pair) for pair in shown]


def _is_listed(view: View, run: Run) -> bool:
    return run.has_change if run.is_review else view.state.is_busy or view.run is not None


def _run(view: View, run: Run) -> Row:
    state, now, results = view.state, view.page(), view.results(run)
    if run.is_review:
        results = results.shortened(_MAX_LISTED, _MAX_LISTED)
    # The row's Generate button uses its argument too.
    whole = state.command(Name.SHOW_RUN, "", run=run.id, **({} if run.is_review else pages.same_request(run)))
    root = _row(run.id, ", ".join(target.name for target in run.targets) or "Review", now.status, now.look, whole)
    root.role, root.expanded = _role(state, run, now), True
    for place, row in enumerate(results.problems):
        root.children.append(_row(f"{run.id}/!{place}", row.text, "", row.look, whole))
    for place, asked in enumerate(results.leading):
        call = questions.inline(asked.call)
        root.children.append(_row(f"{run.id}/?{place}", asked.heading, call, Look.QUESTION, whole))
    # Until a review has ended, its sections would call every function that is waiting uncompared.
    for section in () if run.is_review and state.task else results.sections:
        if section.is_table:
            root.children += [_candidates(state, run, row) for row in section.rows if row.members]
        else:
            root.children.append(_section(state, f"{run.id}/{section.title}", section, whole))
    return root


def _role(state: Subject, run: Run, shown: Page) -> str:
    if not state.is_review:
        return "running" if state.is_busy else "run"
    if state.task:
        return "reviewing"
    # The row is about the whole review, so its tick cannot say which of several changes it would commit.
    can_commit = len(run.candidates) == 1 and any(step.verb is Verb.ACCEPT for step in shown.steps)
    return "clearReview" if can_commit else "review"


def _section(state: Subject, name: str, section: page.Section, whole: types.Command) -> Row:
    parent = _row(name, section.title, f"{len(section.rows):,}")
    for number, row in enumerate(section.rows):
        action = row.place if row.place.line else next(iter(row.steps), None)
        click = pages.command_for(action, state) if action else whole
        parent.children.append(_row(f"{name}/{number}", row.text, str(row.place), row.look, click))
    return parent


def _candidates(state: Subject, run: Run, row: page.Row) -> Row:
    """Those that passed are listed, and those that failed alike are folded."""
    members = [_candidate(state, run, run.candidate(member.name), member.look) for member in row.members]
    if len(members) == 1:
        members[0].description = _plain(" · ".join(filter(None, (row.label, row.score, row.text))))
        return members[0]
    parent = _row(f"{members[0].id}/{row.label}", f"{row.label} ({len(members)})", row.text, row.look)
    parent.expanded, parent.children = row.look in (Look.PASSED, Look.BUSY), members
    return parent


def _candidate(state: Subject, run: Run, candidate: Candidate, look: Look) -> Row:
    diff = state.command(Name.SHOW_DIFF, "", run=run.id, candidate=candidate.id)
    output = state.command(Name.SHOW_OUTPUT, "", run=run.id, candidate=candidate.id)
    said = " · ".join(filter(None, (words.tally(candidate), failures.reason(candidate))))
    row = _row(f"{run.id}/{candidate.id}", candidate.id, said, look, diff)
    if not state.is_review:  # the menus of these roles act on a function
        row.role = "acceptable" if is_acceptable(candidate) else "unacceptable"
    results = sorted(candidate.outcome.results if candidate.outcome else (), key=lambda r: r.ending is Ending.PASSED)
    for place, result in enumerate(results[:_MAX_TESTS]):
        name, test = f"{row.id}/{place}", TestId.of(result.test).within_file
        if result.ending is Ending.PASSED:
            row.children.append(_row(name, test, "", Look.PASSED))
        else:
            why = result.message or result.ending
            row.children.append(_row(name, test, why, Look.FAILED, output))
    if len(results) > _MAX_TESTS:
        row.children.append(_row(f"{row.id}/more", f"{len(results) - _MAX_TESTS:,} more", ""))
    return row


def _row(name: str, label: str, description: str, look: Look = Look.PLAIN, click: types.Command | None = None) -> Row:
    row = Row(name, _plain(label), _plain(description), look)
    if click and click.arguments:
        row.command, row.argument = click.command, click.arguments[0]
    return row


def _plain(text: str) -> str:
    return one_line(text.replace("`", ""))
