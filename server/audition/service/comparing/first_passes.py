"""Let the run that gives a candidate its verdict also record its calls, which saves running its tests twice."""

import asyncio
import dataclasses
from collections.abc import Sequence

from audition.model.checks import Verdict
from audition.model.code import Revision, Target
from audition.model.run import Candidate
from audition.service.comparing.versions import Versions, functions_touched
from audition.service.comparing.watcher import WATCHING_SLOWS, Watched, watch_job, watch_key
from audition.testing import marking
from audition.testing.marking import Statement
from audition.testing.relevant import RelevantTests
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import Report
from audition.testing.running.version import Timeout, Version

_LEAST_SECONDS = 2  # for one watched test. A verdict must not wait long for what is only a saving


class FirstPasses:
    def __init__(self, base: Revision, targets: Sequence[Target], cores: int) -> None:
        self.watched: Watched = {}  # for the comparison, which makes any run that it does not find here
        self._base, self._targets = base, targets
        self._is_too_slow = False
        self._seconds_saved = 0.0  # less those wasted, since a failure is run again unwatched
        self._cores = asyncio.Semaphore(cores)  # so that each choice is made with the earlier results in hand

    async def of_candidate(
        self, candidate: Candidate, tests: RelevantTests, statements: Sequence[Statement], on_result: OnResult | None
    ) -> Report | None:
        """A report that gives a pass as surely as an unwatched one would. With None, the tests must run unwatched."""
        # Which tests count is known beforehand only if every test file could be imported.
        if tests.plan.selection.files or not candidate.impact.stays_within(self._targets):
            return None
        if tests.plan.runs_at_import:  # each run then costs a start, which only an unwatched one leaves to the search
            return None
        async with self._cores:
            if self._is_too_slow or self._seconds_saved < 0:
                return None
            return await self._watch(candidate, tests, statements, on_result)

    async def _watch(
        self, candidate: Candidate, tests: RelevantTests, statements: Sequence[Statement], on_result: OnResult | None
    ) -> Report | None:
        versions = Versions.of(
            [self._base, self._base.after(candidate.edits)], functions_touched(self._targets, [candidate]), True
        )
        version = versions.watched(1)
        if any(function.is_stub for function in versions.compared.functions(1).values()):  # it is not watched
            return None
        marks = version.marks[: len(marking.marks_of(statements))]  # the targets' come first
        report = await self._run(dataclasses.replace(version, marks=marks), tests, on_result)
        if report.broken or tests.plan.outcome(report).verdict is not Verdict.PASSED:
            self._seconds_saved -= report.seconds
            return None
        self._seconds_saved += -report.seconds if report.by_chance else report.seconds
        self._keep(version, tests, report)
        return None if report.is_altered or report.source_read else report

    async def of_base(self, tests: RelevantTests) -> None:
        """The comparison will need this run too, and would otherwise make it with the other cores idle."""
        version = Versions.of([self._base], self._targets, True).watched(0)
        self._keep(version, tests, await self._run(version, tests, None))

    async def _run(self, version: Version, tests: RelevantTests, on_result: OnResult | None) -> Report:
        slowest = max((end.seconds for end in tests.plan.baseline.finished.values()), default=0)
        seconds = min(_LEAST_SECONDS + WATCHING_SLOWS * slowest, tests.timeout.seconds)
        job, given = watch_job(dataclasses.replace(tests.job, marks_by_test=True), judging=tests.plan.selection.tests)
        report = await tests.runner.tests(version, job, Timeout(seconds, renewed=True), given, on_result)
        self._is_too_slow |= report.exit.limit is not None or report.seconds > tests.timeout.seconds
        return report

    def _keep(self, version: Version, tests: RelevantTests, report: Report) -> None:
        if report.status is not None and not (report.broken or report.by_chance):
            self.watched[watch_key(version, tests.up_to_the_last_relevant())] = report
