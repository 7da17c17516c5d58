"""Records as words: for a reviewer, for the terminal and for a lens."""

from collections import Counter
from collections.abc import Iterator, Sequence

from audition.model.checks import Verdict
from audition.present.escape import markdown_code, markdown_text
from audition.present.words import counted
from audition.service.records.status import Evidence, Standing
from audition.service.records.verify import Status, Verification
from audition.storage.record.statement import Attempt, Statement

MEANINGS = {
    Status.VERIFIED: "the record names this function and this tree",
    Status.REBASED: "the same function text, in another tree",
    Status.CHANGED: "the function is not the text that was checked",
    Status.FAILED: "the checks do not pass",
    Status.MISSING: "this clone lacks the record; try `audition sync`",
    Status.NONE: "the commit has no Audition trailer",
}


def tests(record: Statement) -> str:
    checks = record.predicate.checks
    caveats = ((len(checks.excluded), "excluded"), (checks.unprobed, "not probed"))
    return ", ".join((f"{checks.passed}/{len(checks.tests)} tests", *(f"{n} {what}" for n, what in caveats if n)))


def standing(evidence: Evidence) -> str:
    match evidence.standing:
        case Standing.CURRENT:
            return f"✓ {tests(evidence.note.record)} · {evidence.note.commit[:7]}"
        case Standing.STALE:
            own = {test.partition("::")[0] for test in evidence.note.record.predicate.checks.tests} - {
                evidence.target.path
            }
            return "tests changed" if own.intersection(evidence.changed) else "code changed since checked"
        case Standing.EDITED:
            return "edited since checked"
        case Standing.FAILING:
            return f"✗ {tests(evidence.note.record)}"


def facts(record: Statement) -> Iterator[tuple[str, str]]:
    """A record as labelled lines."""
    predicate, checks = record.predicate, record.predicate.checks
    environment, generation = checks.environment, predicate.generation
    yield "Function", f"{record.target} (sha256:{predicate.function.sha256[:12]})"
    yield (
        "Recorded",
        f"{predicate.event} at {predicate.created[:19].replace('T', ' ')} UTC, by Audition {predicate.audition}",
    )
    yield "Result", f"{checks.verdict}: {tests(record)}, from {checks.collected} collected"
    if checks.rejected_by:
        yield "Rejected by", checks.rejected_by
    yield "Ran with", f"{environment.python} on {environment.platform}, sandbox {environment.sandbox}"
    for label, items in (
        ("Other checks", environment.checks),
        ("Excluded", checks.excluded),
        ("Uncommitted", tuple(checks.uncommitted)),
    ):
        if items:
            yield label, ", ".join(items)
    if generation:
        models = dict.fromkeys(attempt.model for attempt in predicate.candidates if attempt.model)
        yield "Model", ", ".join(models) or "none: the replies came from a file"
        yield "Candidates", _tally(predicate.candidates)
    for attempt in predicate.candidates:
        if attempt.rejected_by:
            yield f"  {attempt.id}", f"{attempt.verdict} at {attempt.rejected_by}"
    if (choice := predicate.choice) and choice.inputs_compared:
        groups = "; ".join(f"{name}: {', '.join(members)}" for name, members in choice.groups.items())
        yield "Groups", f"{groups} (on {counted(choice.inputs_compared, 'input')})"
    for earlier in predicate.earlier_runs:
        yield "Earlier run", f"{earlier.generation.run}: {_tally(earlier.candidates)}"
    for action in predicate.person:
        yield "A person", f"{action.did}: {action.what}"


def record_markdown(record: Statement) -> str:
    return "  \n".join(f"**{markdown_text(label.strip())}** {markdown_code(text)}" for label, text in facts(record))


def review_markdown(verified: Sequence[Verification]) -> str:
    """A summary for a pull request."""
    rows = []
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
                cells = (markdown_code(record.target, in_table=True), tests(record) + uncommitted, tried)
            note = markdown_code(finding.reason, in_table=True) if finding.reason else MEANINGS[finding.status]
            rows.append(f"| `{commit.commit[:7]}` | {' | '.join(cells)} | **{finding.status}**: {note} |")
    if not rows:
        return "### Audition\n\nNo commit here carries a record.\n"
    head = ("| commit | function | checks | candidates | status |", "|---|---|---|---|---|")
    return "\n".join(("### Audition", "", *head, *rows, ""))


def _tally(attempts: Sequence[Attempt]) -> str:
    counts = Counter(attempt.verdict for attempt in attempts)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]) or "none"
