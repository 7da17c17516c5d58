"""An accept's result, in words."""

from collections.abc import Iterator

from audition.model.run import Candidate, Run
from audition.present import questions, reviews
from audition.present.words import counted, some
from audition.service.commits.accept import Accepted


def headline(name: str, accepted: Accepted) -> str:
    suite = accepted.suite
    skipped = f" ({suite.skipped:,} skipped)" if suite.skipped else ""
    others = f"; {counted(suite.ran, 'other test')} ended no worse{skipped}" if suite.ran else ""
    not_run = f"; {suite.not_run:,} not run" if suite.not_run else ""
    done = f"Committed {name} as {accepted.commit[:7]}" if accepted.commit else f"Applied {name}"
    return f"{done}: {counted(accepted.tests, 'test')} passed{others}{not_run}."


def differences(run: Run, candidate: Candidate) -> list[str]:
    """Where nobody asked for a change of behaviour, one that was found is said again at the accept."""
    if candidate.review:
        return [f"{item.title}." for item in reviews.decisions(candidate)]
    return [f"{candidate.id} {questions.difference(found)}." for found in questions.unasked_differences(run, candidate)]


def caveats(accepted: Accepted) -> Iterator[str]:
    """Whatever was not run, did not count or was not committed."""
    suite = accepted.suite
    if accepted.unreached:
        yield f"No test ran {some([target.name for target in accepted.unreached])}."
    if suite.not_run:
        yield f"{counted(suite.not_run, 'test')} did not run in the time. Raise `confirm_seconds` to run them all."
    if suite.already_failing:
        yield f"Failing before this change too: {some(suite.already_failing)}."
    if suite.flaky:
        yield f"Failed once, but not when the suite was run again: {some(suite.flaky)}."
    if suite.excluded:
        yield f"Excluded, and not run: {some(suite.excluded)}."
    for path in accepted.whole_files:
        yield f"{path} was new to git, so the whole file went into the commit."
    if accepted.uncommitted_tests:
        yield f"Its tests in {some(accepted.uncommitted_tests)} are not committed yet, so nobody else can run them."
