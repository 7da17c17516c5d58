"""The tests that a change adds, edits or silences, each run on the other side's code."""

from collections.abc import Awaitable, Collection, Sequence

from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.checks import Ending
from audition.model.code import Revision
from audition.model.test_id import TestId, missing_from
from audition.testing.judging.verdict import has_broken
from audition.testing.reviewing.former_tests import AsTheyWere, FormerTests, missing_name
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version


class ChangedTests(Value, frozen=True):
    on_base: Report | None  # the new tests' run on the base's code
    showing: Sequence[str]  # those that pass with the change, and fail there
    fit_base: bool  # the change's test files can all be imported with the base's code
    former: AsTheyWere


def new_tests(former: FormerTests) -> list[str]:
    """Those that the change adds or edits."""
    added = set(missing_from(former.run.tests, former.base.collected or ()))
    return [test for test in former.run.tests if test in added or former.edits.is_edited(TestId.of(test))]


async def changed_tests(former: FormerTests, new: Sequence[str], gained_names: Collection[str]) -> ChangedTests:
    """`gained_names` are those that only the candidate's source defines."""
    trees, report = former.trees, former.run.report
    if not trees.edits_tests:
        return ChangedTests(None, (), True, await former.run_as_they_were(()))
    on_base = await run_these(former.runner, trees.base_with_new_tests, new, former.run.tests)
    showing = [test for test in new if report.ended(test) is Ending.PASSED and has_broken(test, on_base)]
    # One that fails on the base for want of a new name says nothing of behaviour.
    ends = [on_base.finished[test] for test in showing if test in on_base.finished]
    telling = [end.test for end in ends if missing_name(end.message) not in gained_names]
    fit_base = all(map(report.import_error, on_base.errors))
    return ChangedTests(on_base, showing, fit_base, await former.run_as_they_were(telling))


def run_these(runner: Runner, revision: Revision, tests: Sequence[str], known: tuple[str, ...]) -> Awaitable[Report]:
    """Every test file is imported, so the report also tells whether these tests fit this code."""
    return survey(runner, Version(revision), Job(tests=tuple(tests), known=known, collect_all=True))
