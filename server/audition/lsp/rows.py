"""The extension's side view: runs, their groups, their candidates, and each one's tests."""

from collections.abc import Iterator

from audition.lsp.call import argument_for
from audition.lsp.extension import Look, Row
from audition.lsp.names import Name
from audition.lsp.offers import same_request
from audition.lsp.reviews.rows import review_row
from audition.lsp.session import Session
from audition.lsp.state import FunctionState
from audition.model.checks import Ending, Verdict
from audition.model.run import Candidate, Run
from audition.model.test_id import TestId
from audition.present import problems, questions, words
from audition.present.escape import one_line

_MAX_TESTS = 30


def rows(session: Session) -> list[Row]:
    """Reviews first, then the newest run. A closed file's runs stay, since a diff may have taken its tab."""
    current = []
    for path, states in session.editor_state.functions.items():
        document = session.documents.get(path)
        for state in states.values():
            if state.run and (state.is_busy or document is None or state.run_for(document)):
                current.append((state, state.run))
    reviews = (
        review_row(own, own.run) for own in session.editor_state.reviews.values() if own.run and own.run.has_change
    )
    return [*reviews, *(_run(*pair) for pair in sorted(current, key=lambda pair: pair[1].started, reverse=True))]


def _run(state: FunctionState, run: Run) -> Row:
    said = one_line(state.doing) if state.is_busy else words.pass_count(run)
    row = Row(
        run.id,
        ", ".join(target.name for target in run.targets),
        f"{said} · {run.target.path}",
        "busy" if state.is_busy else "run",
        role="running" if state.is_busy else "run",
        expanded=True,
        command=Name.SHOW_RUN,
        argument=argument_for(state, **same_request(run)),  # the row's Generate button uses it too
    )
    if question := questions.asked(run):
        argument = argument_for(state, run=run.id)
        row.children.append(
            Row(
                f"{run.id}/?",
                "Decide",
                questions.inline(question.call),
                "question",
                command=Name.ANSWER,
                argument=argument,
            )
        )
    groups = run.agreement.groups if run.agreement and run.agreement.inputs else {}
    for name, members in groups.items():
        result = f" → {one_line(question.results[name], 60)}" if question and name in question.results else ""
        group = Row(f"{run.id}/{name}", f"Group {name}", words.counted(len(members), "candidate") + result, "group")
        group.expanded, group.children = True, [_candidate(state, run, run.candidate(member)) for member in members]
        row.children.append(group)
    grouped = {member for members in groups.values() for member in members}
    row.children += [_candidate(state, run, candidate) for candidate in run.candidates if candidate.id not in grouped]
    return row


def _candidate(state: FunctionState, run: Run, candidate: Candidate) -> Row:
    outcome, argument = candidate.outcome, argument_for(state, run=run.id, candidate=candidate.id)
    verdict = "" if candidate.passed else outcome.verdict if outcome else "checking"
    said = (words.tally(candidate) or verdict, *words.remarks(run, candidate), problems.short_reason(outcome))
    return Row(
        f"{run.id}/{candidate.id}",
        candidate.id,
        one_line(" · ".join(filter(None, said))),
        _look(run, candidate),
        role="acceptable" if candidate.passed and not candidate.unchanged else "unacceptable",
        command=Name.SHOW_DIFF,
        argument=argument,
        children=list(_tests(f"{run.id}/{candidate.id}", candidate, argument)),
    )


def _look(run: Run, candidate: Candidate) -> Look:
    if candidate.outcome is None:
        return "busy"
    if candidate.passed:
        return "recommended" if candidate.id == run.recommended else "passed"
    return "other" if candidate.outcome.verdict in (Verdict.INVALID, Verdict.ERROR) else "failed"


def _tests(parent: str, candidate: Candidate, argument: dict[str, object]) -> Iterator[Row]:
    results = sorted(candidate.outcome.results if candidate.outcome else (), key=lambda r: r.ending is Ending.PASSED)
    for place, result in enumerate(results[:_MAX_TESTS]):
        row = Row(f"{parent}/{place}", one_line(TestId.of(result.test).within_file), "", "passed")
        if result.ending is not Ending.PASSED:
            row.look, row.description = "failed", one_line(result.message or result.ending)
            row.command, row.argument = Name.SHOW_OUTPUT, argument
        yield row
    if len(results) > _MAX_TESTS:
        yield Row(f"{parent}/more", f"{len(results) - _MAX_TESTS:,} more", "", "group")
