"""An accept's result, in words."""

from collections.abc import Iterator, Sequence

from audition.model.run import Candidate, Run
from audition.present import questions
from audition.present.words import counted
from audition.service.commits.accept import Accepted

_NAMED = 3


def headline(name: str, accepted: Accepted) -> str:
    suite = accepted.suite
    skipped = f" ({suite.skipped:,} skipped)" if suite.skipped else ""
    others = f"; {counted(suite.ran, 'other test')} ended no worse{skipped}" if suite.ran else ""
    not_run = f"; {suite.not_run:,} not run" if suite.not_run else ""
    done = f"Committed {name} as {accepted.commit[:7]}" if accepted.commit else f"Applied {name}"
    return f"{done}: {counted(accepted.tests, 'test')} passed{others}{not_run}."


def differences(run: Run, candidate: Candidate) -> list[str]:
    """Where nobody asked for a change of behaviour, one that was found is said again at the accept."""
    return [f"{candidate.id} {questions.difference(found)}." for found in questions.unasked_differences(run, candidate)]


def caveats(accepted: Accepted) -> Iterator[str]:
    """Whatever was not run, did not count or was not committed."""
    suite = accepted.suite
    if accepted.unreached:
        yield f"No test ran {_some([target.name for target in accepted.unreached])}."
    if suite.not_run:
        yield f"{counted(suite.not_run, 'test')} did not run in the time. Raise `confirm_seconds` to run them all."
    if suite.already_failing:
        yield f"Failing before this change too: {_some(suite.already_failing)}."
    if suite.flaky:
        yield f"Failed once, but not when the suite was run again: {_some(suite.flaky)}."
    if suite.excluded:
        yield f"Excluded, and not run: {_some(suite.excluded)}."
    for path in accepted.whole_files:
        yield f"{path} was new to git, so the whole file went into the commit."
    if accepted.uncommitted_tests:
        yield f"Its tests in {_some(accepted.uncommitted_tests)} are not committed yet, so nobody else can run them."


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
