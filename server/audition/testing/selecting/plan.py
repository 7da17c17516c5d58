"""How the candidates that change the same functions are to be tested, and what a pass takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from audition.guest.audition_guest.messages import Finished, Job
from audition.model.checks import CaseResult, Ending, Outcome, Selection, Verdict
from audition.model.problems import RUNNER, Code, Problem, obstacle_in
from audition.model.test_id import TestId
from audition.platform.launch import Limit
from audition.testing.judging.ladder import Ladder
from audition.testing.judging.verdict import (
    Rejection,
    failure_among,
    is_worse,
    outcome_of,
    process_failure,
    result_of,
    rewritten_file,
)
from audition.testing.running.report import BROKEN, Report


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

    @property
    def ladder(self) -> Ladder:
        return Ladder(self.job, self.durations)

    @property
    def current(self) -> Outcome:
        return self.outcome(self.baseline)

    def outcome(self, report: Report) -> Outcome:
        """`passed` needs positive proof of every part."""
        worse = (test for test in self.watched if test in report.finished and is_worse(test, report, self.baseline))
        results = (*self.results(report), *(result_of(test, report) for test in worse))
        failed = [result for result in self.results(report) if result.ending is Ending.FAILED]
        if failed and (report.out_of_time or report.exit.limit is Limit.TIME):
            # How far the other tests then got depends on the machine, and must not change the verdict.
            reached = [result for result in results if result.ending is not Ending.MISSING]
            return outcome_of(reached, failure_among(failed, report), report)
        rejection = process_failure(report) or failure_among(results, report) or self._session_failure(report, results)
        return outcome_of(results, rejection, report)

    def results(self, report: Report) -> Iterator[CaseResult]:
        """Those of the relevant tests, and of their files that could not be collected."""
        selection, expected = self.selection, set(self.selection.tests)
        for path, event in report.uncollected.items():
            holds_tests = any(TestId.of(test).lies_in(path) for test in expected)
            is_in_counted_file = any(map(TestId.of(path).lies_in, selection.files)) and path not in selection.set_aside
            counts = holds_tests or path in selection.files or (is_in_counted_file and not event.skipped)
            if counts and not self.is_excluded(path):
                ending = Ending.SKIPPED if event.skipped else Ending.FAILED
                yield CaseResult(path or "collection", ending, event.message, event.detail)
        for test in (*selection.tests, *self._newly_collected(report)):
            end, before = report.finished.get(test), self.baseline.finished.get(test)
            if end and before and end.ending == Ending.PASSED and end.skipped_parts > before.skipped_parts:
                yield CaseResult(test, Ending.SKIPPED, "a subtest that ran before is now skipped")
            elif test in expected or not (end and _opts_out(end)):
                yield result_of(test, report)

    def is_our_own(self, test: str) -> bool:
        """Whether Audition made this test, from an example or a doctest that the project does not collect."""
        return test in self.job.own

    def is_excluded(self, test: str) -> bool:
        return matches_any(test, self.selection.excluded)

    def _newly_collected(self, report: Report) -> list[str]:
        """Tests that show up only now: their file did not import before, or their parameters come from the change."""
        known, files = set(self.job.known), self.selection.files
        functions = {TestId.of(test).function for test in self.selection.tests}
        new = (TestId.of(test) for test in report.collected or () if test not in known and not self.is_excluded(test))
        return [test.text for test in new if test.function in functions or any(map(test.lies_in, files))]

    def _session_failure(self, report: Report, results: Sequence[CaseResult]) -> Rejection | None:
        if not results:
            return Verdict.FAILED, Problem(Code.NO_TEST_RAN, "collection")
        if rewritten := rewritten_file(report):
            return rewritten
        # A plugin can fail a session merely for being partial, as by finding unused snapshots. So its objection counts
        # here only if it had none to the current code. An accept, which runs the whole suite, decides the rest.
        if report.status and self.baseline.status == 0 and not (report.errors or report.broken):
            return Verdict.FAILED, Problem(Code.PYTEST_ENDED_BADLY, RUNNER, report.last_words)
        return None


def _opts_out(end: Finished) -> bool:
    is_excused = end.expected_to_fail or (end.ending == Ending.SKIPPED and not end.through_change)
    return is_excused and end.ending not in BROKEN


def matches_any(test: str, patterns: Iterable[str]) -> bool:
    return any(map(TestId.of(test).matches, patterns))
