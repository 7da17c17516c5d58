"""An answer adds only a test, so the review that follows it need not compare the same code again."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.behaviour.groups import without_failed
from audition.model.run import Run, State
from audition.model.test_id import TestId
from audition.service.checking.attempt import Attempt
from audition.service.checking.progress import Progress


def reuse_comparison(earlier: Run, attempts: Sequence[Attempt], progress: Progress) -> bool:
    """Keep the earlier comparison, if it was finished and of the same code. Gives whether it was."""

    def code(run: Run) -> list[object]:
        edits = ([edit for edit in c.edits if edit.path not in c.impact.test_files] for c in run.candidates)
        return [run.baseline and run.baseline.commit, *edits]

    if earlier.state is not State.DONE or code(earlier) != code(progress.run):
        return False
    passed, passing = ({candidate.id for candidate in run.passing} for run in (earlier, progress.run))
    if passed and not passing <= passed:  # one that failed beside a passing one was never compared
        return False
    for attempt in attempts:
        found, fresh = earlier.candidate(attempt.id).review, attempt.functions
        kept = [function for function in (found.functions if found else ()) if function.target in fresh]
        # The tests that showed a difference may have been edited or removed since, so they must show it again.
        showed = {test for function in kept for test in function.shown_by}
        attempt.fixed += (test for test in attempt.tested.passing if TestId.of(test).function in showed)
        for function in kept:
            latest = fresh[function.target]
            fresh[function.target] = replace(
                function, shown_by=(), caught_by=latest.caught_by, untested=latest.untested
            )
        attempt.update_functions(list(fresh.values()))
    progress.update(agreement=without_failed(replace(progress.run, agreement=earlier.agreement)))
    return True
