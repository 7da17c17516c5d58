"""Run one plan's tests on each version, and make sure that a failure is the version's own."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Awaitable, Collection, Sequence
from typing import Protocol, TypeVar

from audition.guest.audition_guest.messages import Job
from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.model.code import Revision
from audition.model.test_id import TestId
from audition.testing.judging.judge import Judge
from audition.testing.judging.ladder import Ladder
from audition.testing.judging.verdict import result_of
from audition.testing.marking import MarkedRun, Statement, first_run
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Timeout, Version
from audition.testing.selecting.plan import Plan

MaybeReport = TypeVar("MaybeReport", Report, Report | None)
_LEAST_SECONDS = 30  # a stub fails fast, so its time says little about a working function's
_WAITING_SECONDS = 2
# A test that the current code passes hangs once it has had so many seconds, and so many times the slowest test's.
_HANG_SECONDS, _HANG_FACTOR = 5, 10


class _RunJob(Protocol):
    async def __call__(self, job: Job, is_cold: bool = False) -> Report: ...


class RelevantTests:
    def __init__(self, runner: Runner, plan: Plan, base: Revision) -> None:
        self.runner, self.plan, self._base = runner, plan, base
        self.job = plan.job  # grows when a test turns out to have prerequisites
        usual = 0 if plan.baseline.exit.limit else plan.baseline.seconds
        self.timeout = Timeout(runner.project.settings.timeout or max(_LEAST_SECONDS, 5 * usual))
        self._fairly_run = set(plan.baseline.passed)  # the tests that are known to need no more than the job gives
        self._fails_in_forks = False
        self._first_runs: set[asyncio.Future[None]] = set()
        self._retrying = asyncio.Lock()

    def up_to_the_last_relevant(self) -> Job:
        """The job, less the watched tests that come after all others, and so can set nothing up for them."""
        places = {test: place for place, test in enumerate(self.job.known)}
        tests, watched = self.job.tests or (), set(self.plan.watched)
        last = max((places.get(test, len(places)) for test in tests if test not in watched), default=len(places))
        needed = tuple(test for test in tests if test not in watched or places.get(test, 0) < last)
        return dataclasses.replace(self.job, tests=needed)

    async def run(
        self,
        version: Version,
        statements: Sequence[Statement] = (),
        on_result: OnResult | None = None,
        is_quick: bool = False,
    ) -> tuple[Outcome, MarkedRun]:
        """A quick verdict does not wait for a test that hangs, nor for the rest once the version has broken one."""
        timeout = self._with_limits_for_tests() if is_quick else self.timeout
        # While the current code fails some, it matters which of them a failing version mends.
        decisive = self.plan.selection.tests if is_quick and self.plan.current.verdict is Verdict.PASSED else ()

        async def run_job(job: Job, is_cold: bool = False) -> Report:
            is_cold = is_cold or version.is_cold or self._fails_in_forks
            return await first_run(run_marked, dataclasses.replace(version, is_cold=is_cold), job, statements)

        async def run_marked(marked: Version, job: Job) -> Report:
            return await self.runner.tests(
                marked, dataclasses.replace(job, decisive=decisive), timeout, on_result=on_result
            )

        job = self.job
        report = await self.first(run_job(job))
        if await self._no_version_passes(report):
            async with self._retrying:
                if self.job != job or self._fails_in_forks:
                    report = await run_job(self.job)
                report = await self._given_every_chance(run_job, report, self.runner.rules.allow(version, job))
        plan, failing = self.plan, self._failing(report)
        if failing and set(failing) <= set(plan.watched):
            plan = dataclasses.replace(plan, watched=await self._worse(version.revision, self.job, report, failing))
        return plan.outcome(report), MarkedRun(report, statements)

    async def first(self, running: Awaitable[MaybeReport]) -> MaybeReport:
        """A version's first run. Another whose tests fail may wait to see whether this one passes them."""
        self._first_runs.add(done := asyncio.get_running_loop().create_future())
        try:
            if report := await running:
                self._fairly_run.update(report.passed)
            return report
        finally:
            self._first_runs.discard(done)
            done.set_result(None)

    async def first_other_to_break(
        self, candidate: Revision, files: Collection[str], import_all: bool
    ) -> CaseResult | None:
        """An import, a helper or a decorator can break tests in these `files` that never call the functions.

        `import_all` imports every test file, in the project's order: a cycle shows only if entered at certain points.
        """
        plan = self.plan
        tests = [test for test in plan.unrelated if TestId.of(test).file in files and not plan.is_excluded(test)]
        if not (tests or import_all):
            return None
        job = dataclasses.replace(plan.job, tests=tuple(tests), files=(), collect_all=import_all)
        report = await self._survey(Version(candidate), job)
        errors = [path for path in report.errors if path not in plan.selection.set_aside and not plan.is_excluded(path)]
        doubted = [*errors, *(test for test in tests if report.ended(test) is not Ending.PASSED)]
        return next((result_of(test, report) for test in await self._worse(candidate, job, report, doubted)), None)

    def _with_limits_for_tests(self) -> Timeout:
        if self.runner.project.settings.timeout:
            return self.timeout
        # By the slowest, since whichever test comes first pays for the fixtures that they share.
        slowest = max((end.seconds for end in self.plan.baseline.finished.values()), default=0)
        limits = dict.fromkeys(self.plan.baseline.passed, _HANG_SECONDS + _HANG_FACTOR * slowest)
        return dataclasses.replace(self.timeout, for_tests=limits)

    async def _worse(self, candidate: Revision, job: Job, report: Report, doubted: Sequence[str]) -> tuple[str, ...]:
        ladder = Ladder(job, self.plan.durations, seconds=0)  # the rest of the suite is left to an accept
        return (await Judge(self._survey, self._base, candidate, report, ladder).rule(doubted)).worse

    async def _survey(self, version: Version, job: Job) -> Report:
        return await survey(self.runner, version, job, Timeout(self.timeout.seconds, renewed=True))

    async def _no_version_passes(self, report: Report) -> bool:
        """Whether every test that failed is one that no version has passed. The others get a moment to finish."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WAITING_SECONDS):
                while self._first_runs and self._in_doubt(report):
                    await asyncio.wait(self._first_runs, return_when=asyncio.FIRST_COMPLETED)
        return bool(self._in_doubt(report))

    async def _given_every_chance(self, run_job: _RunJob, report: Report, is_forked: bool) -> Report:
        """A test may lack what earlier tests set up, or may look at code that a waiting process has instrumented."""
        if not (failing := self._in_doubt(report)):
            return report
        if better := await Ladder(self.job, self.plan.durations).with_set_up(run_job, report, failing):
            self.job, report = better
        if is_forked and (still_failing := set(failing).difference(report.passed)):
            cold = await run_job(self.job, is_cold=True)
            mended = still_failing.intersection(cold.passed)
            if mended and mended.isdisjoint((await run_job(self.job)).passed):  # or else they are merely flaky
                self._fails_in_forks, report = True, cold
        self._fairly_run.update(failing, report.passed)
        return report

    def _in_doubt(self, report: Report) -> list[str]:
        failing = self._failing(report)
        return failing if self._fairly_run.isdisjoint(failing) else []

    def _failing(self, report: Report) -> list[str]:
        """None of a run that timed out, which would only do so again."""
        outcome = self.plan.outcome(report)
        is_failed = outcome.verdict is Verdict.FAILED and not report.exit.limit
        return [result.test for result in outcome.failures] if is_failed else []
