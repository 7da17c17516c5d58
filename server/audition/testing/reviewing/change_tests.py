"""All that the tests say about one change."""

from collections.abc import Awaitable, Collection, Sequence
from dataclasses import dataclass

from audition.guest.audition_guest.messages import Job
from audition.model.checks import Ending, Outcome
from audition.model.code import Revision
from audition.model.review import TestChange
from audition.model.test_id import TestId, missing_from
from audition.platform.tasks import together
from audition.python.changes.test_edits import TestEdits
from audition.testing.reviewing.former_tests import FormerTests
from audition.testing.reviewing.suite import Failures, MarkedRun, failures_in, outcome_with
from audition.testing.reviewing.trees import ReviewedTrees
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version


@dataclass(frozen=True)
class Tested:
    run: MarkedRun
    outcome: Outcome
    failures: Failures
    test_changes: Sequence[TestChange]
    new_tests: Sequence[str]  # the tests that the change adds or edits
    on_base: Report | None  # their run on the base's code
    showing: Sequence[str]  # the new tests that pass with the change, and fail on the base's code
    new_tests_fit_base: bool  # the change's test files can all be imported with the base's code
    old_tests_fit: bool  # the base's test files can all be imported with the change's code

    @property
    def passing(self) -> list[str]:
        return [result.test for result in self.outcome.results if result.ending is Ending.PASSED]


async def tested(
    runner: Runner,
    trees: ReviewedTrees,
    run: MarkedRun,
    base: Report,
    lost_names: Collection[str],
    excluded: Sequence[str],
) -> Tested:
    """`run` is the suite's on the candidate, and `base` has only collected its tests."""
    edits, added = TestEdits(trees.test_edits), set(missing_from(run.tests, base.collected or ()))
    new = [test for test in run.tests if test in added or edits.is_edited(TestId.of(test))]
    async with together() as group:
        failures = group.create_task(failures_in(runner, trees, run, base, set(new), excluded))
        on_base = await run_these(runner, trees.base_with_new_tests, new, run.tests) if trees.test_edits else None
        passing = (test for test in new if run.report.ended(test) is Ending.PASSED)
        showing = [
            test for test in passing if on_base and (on_base.ended(test) in BROKEN or on_base.import_error(test))
        ]
        test_changes, old_tests_fit = await FormerTests(runner, trees, edits, base, run, lost_names).changes(showing)
    fit_base = not on_base or all(map(run.report.import_error, on_base.errors))
    outcome = outcome_with(run, failures.result())
    return Tested(run, outcome, failures.result(), test_changes, new, on_base, showing, fit_base, old_tests_fit)


def run_these(runner: Runner, revision: Revision, tests: Sequence[str], known: tuple[str, ...]) -> Awaitable[Report]:
    """Every test file is imported, so the report also tells whether these tests fit this code."""
    return survey(runner, Version(revision, watch=False), Job(tests=tuple(tests), known=known, collect_all=True))
