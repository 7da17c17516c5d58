"""Records as words: for a reviewer, for the terminal and for a lens."""

from collections import Counter
from collections.abc import Iterator, Sequence

from audition.model.checks import Verdict
from audition.model.test_id import TestId
from audition.present.escape import markdown_code, markdown_text
from audition.present.problems import said
from audition.present.questions import inline
from audition.present.words import counted
from audition.service.records.status import Evidence, Standing
from audition.service.records.verify import Status, Verification
from audition.storage.record.statement import RecordedAttempt, Statement

MEANINGS = {
    Status.VERIFIED: "the record names this function and this tree",
    Status.REBASED: "the same function text, in another tree",
    Status.CHANGED: "the function is not the text that was checked",
    Status.FAILED: "the checks do not pass",
    Status.MISSING: "this clone lacks the record; try `audition sync`",
    Status.NONE: "the commit has no Audition trailer",
}


def about(record: Statement) -> str:
    """The functions that the record vouches for, or its files if it names no function."""
    return ", ".join(str(function.target) for function in record.predicate.functions) or ", ".join(
        record.predicate.files
    )


def tests(record: Statement) -> str:
    checks = record.predicate.checks
    caveats = ((len(checks.excluded), "excluded"), (checks.unprobed, "not probed"))
    if checks.suite:
        caveats = (caveats[0], (checks.suite.not_run, "not run"))
    return ", ".join((f"{checks.passed}/{len(checks.tests)} tests", *(f"{n} {what}" for n, what in caveats if n)))


def standing(evidence: Evidence) -> str:
    match evidence.standing:
        case Standing.CURRENT:
            return f"✓ {tests(evidence.note.record)} · {evidence.note.commit[:7]}"
        case Standing.STALE if evidence.is_as_accepted:
            return f"✓ {tests(evidence.note.record)} · {evidence.note.commit[:7]}, without your other edits"
        case Standing.STALE:
            test_files = {TestId.of(test).file for test in evidence.note.record.predicate.checks.tests} - {
                evidence.target.path
            }
            return "tests changed" if test_files.intersection(evidence.changed) else "code changed since checked"
        case Standing.EDITED:
            return "edited since checked"
        case Standing.FAILING:
            return f"✗ {tests(evidence.note.record)}"


def facts(record: Statement) -> Iterator[tuple[str, str]]:
    """A record as labelled lines."""
    predicate, checks = record.predicate, record.predicate.checks
    environment, generation = checks.environment, predicate.generation
    for function in predicate.functions:
        yield (
            "Function",
            f"{function.target} (sha256:{function.sha256[:12]}){'' if function.tested else ', which no test ran'}",
        )
    if len(predicate.files) > 1 or not predicate.functions:
        yield "Files", ", ".join(predicate.files)
    yield (
        "Recorded",
        f"{predicate.event} at {predicate.created[:19].replace('T', ' ')} UTC, by Audition {predicate.audition}",
    )
    yield "Result", f"{checks.verdict}: {tests(record)}, from {checks.collected} collected"
    if suite := checks.suite:
        yield (
            "Whole suite",
            f"{counted(suite.ran, 'other test')} ended no worse than on the parent; {suite.not_run:,} not run",
        )
    if checks.rejected_by:
        yield "Rejected by", checks.rejected_by
    yield "Ran with", f"{environment.python} on {environment.platform}, sandbox {environment.sandbox}"
    for label, items in (
        ("Other checks", environment.checks),
        ("Excluded", tuple(dict.fromkeys((*checks.excluded, *(suite.excluded if suite else ()))))),
        ("Already red", suite.already_failing if suite else ()),
        ("Flaky", suite.flaky if suite else ()),
        ("Uncommitted", tuple(checks.uncommitted)),
    ):
        if items:
            yield label, ", ".join(items)
    if generation:
        models = dict.fromkeys(attempt.model for attempt in predicate.candidates if attempt.model)
        if sources := [f"{attempt.id} {attempt.source}" for attempt in predicate.candidates if attempt.source]:
            yield "Reviewed", ", ".join(sources)
        else:
            yield "Model", ", ".join(models) or "none: the replies came from a file"
        yield "Candidates", _tally(predicate.candidates)
    for attempt in predicate.candidates:
        if attempt.rejected_by:
            said_of_it = "its request failed" if _is_lost(attempt) else f"{attempt.verdict} at {attempt.rejected_by}"
            yield f"  {attempt.id}", said_of_it
    if (choice := predicate.choice) and choice.inputs_compared:
        groups = "; ".join(f"{name}: {', '.join(members)}" for name, members in choice.groups.items())
        yield "Groups", f"{groups} (on {counted(choice.inputs_compared, 'input')})"
    for found in predicate.differences:
        shown = f", as {found.shown_by[0]} shows" if found.shown_by else ""
        cause = f"{found.cause}: " if found.cause else ""
        label = "Waived" if found.waived else "Differs"
        yield label, f"{cause}{inline(found.call)} gives {found.after}, not {found.before}{shown}"
    if strength := predicate.strength:
        yield (
            "Mutants",
            f"{strength.tried:,} tried: the tests noticed {strength.noticed:,}, and missed {strength.missed:,}",
        )
        for flaw in strength.flaws:
            waived = ", waived" if flaw.waived else ""
            yield f"  {flaw.kind.capitalize()}", f"{flaw.function}: {flaw.mutant or flaw.code}{waived}"
    for changed in predicate.test_changes:
        yield f"Test {changed.change}", f"{changed.test}, which as it was: {changed.as_it_was}"
    for earlier in predicate.earlier_runs:
        yield "Earlier run", f"{earlier.generation.run}: {_tally(earlier.candidates)}"
    for action in predicate.person:
        yield "A person", f"{action.did}: {action.what}"
    for done in predicate.agents:
        yield "An agent", f"{done.agent} {done.did}: {done.what}"


def record_markdown(record: Statement) -> str:
    return "  \n".join(f"**{markdown_text(label.strip())}** {markdown_code(text)}" for label, text in facts(record))


def review_markdown(verified: Sequence[Verification], lacking: Sequence[str]) -> str:
    """A summary for a pull request. The `lacking` commits should have had a record."""
    rows = [
        f"| `{commit[:7]}` | | | | **{Status.NONE}**: it changes Python code, and has no record |" for commit in lacking
    ]
    for commit in verified:
        for finding in commit.findings:
            record = finding.record
            cells = ("", "", "")
            if record:
                runs = len(record.predicate.earlier_runs)
                tried = _tally(record.predicate.candidates) + (
                    f", after {counted(runs, 'earlier run')}" if runs else ""
                )
                uncommitted = ", some uncommitted" if record.predicate.checks.uncommitted else ""
                cells = (markdown_code(about(record), in_table=True), tests(record) + uncommitted, tried)
            note = markdown_code(said(finding.problem), in_table=True) if finding.problem else MEANINGS[finding.status]
            rows.append(f"| `{commit.commit[:7]}` | {' | '.join(cells)} | **{finding.status}**: {note} |")
    if not rows:
        return "### Audition\n\nNo commit here carries a record.\n"
    head = ("| commit | function | checks | candidates | status |", "|---|---|---|---|---|")
    return "\n".join(("### Audition", "", *head, *rows, ""))


def _tally(attempts: Sequence[RecordedAttempt]) -> str:
    counts = Counter(attempt.verdict for attempt in attempts if not _is_lost(attempt))
    parts = [f"{counts[verdict.value]} {verdict}" for verdict in Verdict if counts[verdict.value]]
    if lost := len(attempts) - counts.total():
        parts.append(f"{counted(lost, 'request')} failed")
    return ", ".join(parts) or "none"


def _is_lost(attempt: RecordedAttempt) -> bool:
    return attempt.verdict == Verdict.ERROR.value and attempt.rejected_by == "model"
