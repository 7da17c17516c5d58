"""All that the tests say about one change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.causes import Hunk
from audition.model.checks import CaseResult, Ending, Outcome, Selection
from audition.model.code import Target
from audition.model.review import Review
from audition.python.changes.hunks import hunks_between
from audition.service.checking.changes import Change
from audition.testing.marking import MarkedRun
from audition.testing.running.report import Report
from audition.testing.running.version import Timeout


class CrossFailure(Value, frozen=True):
    """One candidate's new test, which another ran and failed."""

    test: str
    owner: str
    failed_by: str
    message: str


class Callers(Value, frozen=True):
    """Where to watch the part of a change that lies outside functions' bodies, or in private ones."""

    tests: Sequence[str] = ()  # that use it. Their own code is run step by step
    watched: Sequence[Target] = ()  # the functions nearest to it, whose calls in those tests are compared too
    contents: Mapping[str, bytes] = {}  # of those functions' files
    in_place_of_others: Sequence[Target] = ()  # the new functions that run where other code did, such as overrides
    leaves_no_mark: bool = False  # some of it is in no function, so nothing tells which steps use it
    of_private: Mapping[Target, Sequence[Target]] = {}  # the functions through which alone each private one is used


@dataclass(frozen=True)
class Tested:
    change: Change
    outcome: Outcome
    run: MarkedRun
    selection: Selection
    job: Job  # runs its relevant tests again
    timeout: Timeout
    reaching: Mapping[Target, Sequence[str]] = field(default_factory=dict)  # the tests that run each function
    # A model's reply changes no test, so only a review has the rest.
    review: Review | None = None
    new_tests: Sequence[str] = ()  # those that the change adds or edits
    on_base: Report | None = None  # their run on the base's code
    showing: Sequence[str] = ()  # the new tests that pass with the change, and fail on the base's code
    new_tests_fit_base: bool = True  # the change's test files can all be imported with the base's code
    old_tests_fit: bool = True  # the base's test files can all be imported with the change's code
    left_red: Sequence[CaseResult] = ()  # the base's tests and test files that fail on both sides, as they were
    stopped_short: Sequence[CaseResult] = ()  # those that never got to judge anything, whichever side is at fault
    cross_failures: Sequence[CrossFailure] = ()  # the other candidates' new tests that it fails
    unfit_tests: frozenset[str] = frozenset()  # the candidates whose test files cannot be imported with it
    callers: Callers = field(default_factory=Callers)

    @property
    def hunks(self) -> list[Hunk]:
        """The changed lines, outside the tests."""
        change = self.change
        return hunks_between(change.base, change.trees.candidate.before(change.test_edits))

    @property
    def passing(self) -> list[str]:
        return [result.test for result in self.outcome.results if result.ending is Ending.PASSED]
