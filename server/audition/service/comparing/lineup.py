"""What one comparison is about: some versions, the functions to compare in them, and what to search with."""

from collections.abc import Mapping, Sequence
from typing import Self

from audition.behaviour.differences import Pairs
from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.agreement import Coverage, Trial
from audition.model.code import Revision, Target
from audition.service.comparing.budget import Budget
from audition.service.comparing.limits import Gap
from audition.service.comparing.suggestions import Suggestions
from audition.service.comparing.watcher import WATCHING_SLOWS, Watched
from audition.settings import Settings
from audition.testing.running.version import Timeout

_TEST_SECONDS = 60
CALLERS = Target("", "<callers>")  # the subject that stands for all of a change that lies outside functions' bodies


class Lineup(Value, frozen=True):
    """A review's functions are compared apart, since each gets its own result.

    A model's candidates may divide their work among functions in any way, so theirs are compared together, by the
    calls that come from outside. The first function then stands for all.
    """

    revisions: Sequence[Revision]  # with `has_current`, the first is the code as it is
    has_current: bool
    functions: Sequence[Target]
    subjects: Mapping[Target, Sequence[str]]  # those that get a result, the riskiest first, with the tests to run
    job: Job  # runs all those tests
    timeout: Timeout
    is_apart: bool = False
    sources: Sequence[str] = ()  # if apart, the files in which versions may add, remove and move definitions
    moved_from: Mapping[Target, str] = {}
    passing: Sequence[Sequence[str]] = ()  # for the last few versions, the tests that each is known to pass
    may_fail: Sequence[int] = ()  # the versions that may not even get through import
    recorded_on: int = 0  # the version whose calls in the tests become the first inputs of the search
    every_step_reaches: bool = False  # they differ in a class, a binding or data, whose use leaves no mark
    callers: Mapping[Target, Sequence[Target]] = {}  # of the private functions, where all of them are known
    probes: Sequence[Trial] = ()  # that ask what no test need ask

    @classmethod
    def apart(
        cls,
        revisions: Sequence[Revision],
        subjects: Mapping[Target, Sequence[str]],
        known: Sequence[str],
        settings: Settings,
    ) -> Self:
        """For the code as it is and its successors. `known` holds every test's id."""
        tests = tuple(dict.fromkeys(test for tests in subjects.values() for test in tests))
        return cls(
            revisions,
            has_current=True,
            functions=list(subjects),
            subjects=subjects,
            job=Job(tests=tests, known=tuple(known)),
            timeout=Timeout(WATCHING_SLOWS * (settings.timeout or _TEST_SECONDS), renewed=True),
            is_apart=True,
            sources=list(dict.fromkeys(target.path for target in subjects)),
            may_fail=[0],
        )

    def witnesses_for(self, subject: Target, witnesses: Sequence[Trial]) -> list[Trial]:
        """Those that may reach it: a witness that came from a test runs where that test does."""
        if not self.is_apart:
            return [*witnesses, *self.probes]
        return [trial for trial in witnesses if trial.home == subject.path or trial.home in self.subjects[subject]]


class SearchPlan(Value, frozen=True):
    budget: Budget
    no_search: Gap | None  # why no input may be invented
    share: float = 1  # of what is left of the budget
    tries: Sequence[str] = ()  # the user's own code
    reported: Sequence[str] = ()  # the code in the intent. It is run as an invented input is
    witnesses: Sequence[Trial] = ()  # of an earlier search
    suggestions: Suggestions | None = None
    goal: Pairs = frozenset()  # the versions that one input is to part. With none, every two are to be parted
    seed: int = 0
    coverage: Sequence[Coverage] = ()  # of earlier searches, which this one adds to
    is_only_for_tries: bool = False  # all else has been compared before, so a function that they miss is left alone
    watched: Watched = {}
