"""How the candidates that change the same functions are to be tested."""

from collections.abc import Iterable
from dataclasses import dataclass

from audition.guest.audition_guest.messages import Job
from audition.model.checks import Selection
from audition.model.problems import obstacle_in
from audition.model.test_id import TestId
from audition.testing.running.report import Report


@dataclass(frozen=True)
class Plan:
    selection: Selection
    job: Job  # runs the relevant tests, the watched ones, and their prerequisites
    baseline: Report  # the current code's results
    watched: tuple[str, ...] = ()  # these do not count, but must end no worse than they do for the current code
    unrelated: tuple[str, ...] = ()  # passed under the control, without touching it
    durations: tuple[tuple[str, float], ...] = ()  # every test that may run, in the project's order
    near_files: tuple[str, ...] = ()  # the test files that name the functions or their callers
    runs_at_import: bool = False
    uses_service: bool = False  # the tests share a server or a port with other processes
    outside: frozenset[str] = frozenset()  # the files beyond the project that were read in making this plan

    @property
    def may_be_cached(self) -> bool:
        """False if the plan rests on something that may differ next time, such as a service's state or a hang."""
        is_blocked = any(obstacle_in(problem.detail) for problem in self.selection.set_aside.values())
        return not (is_blocked or self.uses_service or self.baseline.exit.limit)

    def is_our_own(self, test: str) -> bool:
        """Whether Audition made this test, from an example or a doctest that the project does not collect."""
        return test in self.job.examples or any(test == doctest.test for doctest in self.job.doctests)

    def is_excluded(self, test: str) -> bool:
        return matches_any(test, self.selection.excluded)


def matches_any(test: str, patterns: Iterable[str]) -> bool:
    return any(map(TestId.of(test).matches, patterns))
