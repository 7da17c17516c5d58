"""An accept's result, in words."""

from collections.abc import Iterator

import msgspec

from audition.model.checks import SuiteRun
from audition.model.run import Candidate, Run, State
from audition.present import questions, reviews
from audition.present.differences import outcomes, who_waived
from audition.present.problems import said
from audition.present.words import counted, some
from audition.service.commits.accept import Accepted

_LISTED = 100  # in JSON
_NAMED = 10  # in a sentence


def document(accepted: Accepted) -> dict[str, object]:
    """As JSON, whose fields may be added to, and never removed or renamed."""
    return {
        "commit": accepted.commit,
        "run": accepted.run.id,
        "candidate": accepted.candidate.id,
        "replaced": str(accepted.kept),
        "suite": msgspec.to_builtins(accepted.suite),
        "uncommitted_tests": accepted.uncommitted_tests,
        "new_files": accepted.new_files[:_LISTED],
        "left_untracked": accepted.left_untracked[:_LISTED],
        "undecided": _undecided(accepted.run, accepted.candidate)[:_LISTED],
    }


def headline(name: str, accepted: Accepted) -> str:
    done = f"Committed {name} as {accepted.commit[:7]}" if accepted.commit else f"Applied {name}"
    if undecided := _undecided(accepted.run, accepted.candidate):
        done += f", with {counted(len(undecided), 'thing')} undecided"
    passed = f"{counted(accepted.tests, 'test')} passed"
    return f"{done}: {'; '.join((passed, *_other_tests(accepted.suite)))}."


def starting(run: Run, candidate: Candidate) -> str:
    if candidate.review:
        return f"Accepting {candidate.id} ({candidate.review.source}) of review {run.id}"
    return f"Accepting {candidate.id} of run {run.id}"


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
        return [f"Undecided: {sentence}" for sentence in _undecided(run, candidate)]
    return [f"{candidate.id} {questions.difference(found)}." for found in questions.unasked_differences(run, candidate)]


def _undecided(run: Run, candidate: Candidate) -> list[str]:
    """All that keeps a review of this candidate from being clear."""
    if not candidate.review:
        return []
    sentences = [f"{item.sentence.rstrip('.')}." for item in reviews.decisions(run, candidate)]
    if run.state is not State.DONE:
        sentences.append("The review did not finish, so its comparison may have missed a difference.")
    elif not sentences and candidate.id not in {clear.id for clear in run.clear}:
        sentences.append(f"The review is not clear: see `audition show {run.id}`.")
    return sentences


def caveats(accepted: Accepted) -> Iterator[str]:
    """Whatever was not run, did not count or was not committed."""
    suite = accepted.suite
    if accepted.unreached:
        yield f"No test ran {some([target.name for target in accepted.unreached])}."
    yield from map(said, accepted.not_rebuilt)
    if (environment := accepted.run.environment) and environment.folder != ".":
        yield f"The suite is that of {environment.folder}. No test outside that folder was run."
    if suite.not_run:
        yield f"{counted(suite.not_run, 'test')} did not run: `confirm_seconds` or the runner ended the suite first."
    if suite.already_failing:
        yield f"Failing before this change too: {some(suite.already_failing)}."
    if suite.flaky:
        yield f"Failed once, but not when the suite was run again: {some(suite.flaky)}."
    if suite.excluded:
        yield f"Excluded, and not run: {some(suite.excluded)}."
    for found in accepted.run.differences_of(accepted.candidate):
        if found.is_waived:
            yield f"Waived by {who_waived(accepted.run, found)}: {outcomes(found)}."
    for path in accepted.whole_files:
        yield f"{path} was new to git, so the whole file went into the commit."
    if new_files := [path for path in accepted.new_files if path not in accepted.whole_files]:
        yield f"New in the commit: {some(new_files, _LISTED)}."
    if accepted.left_untracked:
        yield (
            f"Untracked, and left out of the commit: {some(accepted.left_untracked, _NAMED)}. "
            "To have an accept take such a file, stage it first, or give --with PATH."
        )
    if accepted.unneeded_edits:
        yield f"Edits that the change does not need stay uncommitted in {some(accepted.unneeded_edits)}."
    if accepted.uncommitted_tests:
        yield f"Its tests in {some(accepted.uncommitted_tests)} are not committed yet, so nobody else can run them."
