"""An accept's result, in words."""

from collections.abc import Iterator

import msgspec

from audition.model.checks import SuiteRun
from audition.model.run import Candidate, Run
from audition.present import questions, reviews
from audition.present.problems import said
from audition.present.words import counted, some
from audition.service.commits.accept import Accepted


def document(accepted: Accepted) -> dict[str, object]:
    """As JSON, whose fields may be added to, and never removed or renamed."""
    return {
        "commit": accepted.commit,
        "replaced": str(accepted.kept),
        "suite": msgspec.to_builtins(accepted.suite),
        "uncommitted_tests": accepted.uncommitted_tests,
    }


def headline(name: str, accepted: Accepted) -> str:
    done = f"Committed {name} as {accepted.commit[:7]}" if accepted.commit else f"Applied {name}"
    passed = f"{counted(accepted.tests, 'test')} passed"
    return f"{done}: {'; '.join((passed, *_other_tests(accepted.suite)))}."


def confirmed_early(suite: SuiteRun) -> str:
    """It is short, since it shares a line of the hover, and a second line would push a row out of sight."""
    return f"With it, {'; '.join(_other_tests(suite)) or 'the whole suite ended no worse'}."


def _other_tests(suite: SuiteRun) -> Iterator[str]:
    if suite.ran:
        skipped = f" ({suite.skipped:,} skipped)" if suite.skipped else ""
        yield f"{counted(suite.ran, 'other test')} ended no worse{skipped}"
    if suite.not_run:
        yield f"{suite.not_run:,} not run"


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
    yield from map(said, accepted.not_rebuilt)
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
