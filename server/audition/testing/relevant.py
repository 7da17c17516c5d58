"""Run one plan's tests on each version, and make sure that a failure is the version's own."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from audition.guest.audition_guest.messages import Job
from audition.model.checks import Ending, Verdict
from audition.testing.finding.plan import Plan
from audition.testing.finding.prerequisites import leaves_tests_out, with_prerequisites
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout, Version
from audition.testing.verdict import judge

_LEAST_SECONDS = 30  # a stub fails fast, so its time says little about a working function's
_WAITING_SECONDS = 2
_WATCHED_RETRIES = 2


class RelevantTests:
    def __init__(self, runner: Runner, plan: Plan) -> None:
        self.runner, self.plan = runner, plan
        self.job = plan.job  # grows when a test turns out to have prerequisites
        usual = 0 if plan.baseline.exit.limit else plan.baseline.seconds
        self.timeout = Timeout(runner.project.settings.timeout or max(_LEAST_SECONDS, 5 * usual))
        # The tests that are known to need no more set-up than the job gives them.
        self._self_contained = _passed(plan.baseline)
        self._first_runs: set[asyncio.Future[None]] = set()
        self._retrying = asyncio.Lock()

    def up_to_the_last_relevant(self) -> list[str]:
        """The job's tests, less the watched ones that come after all others, and so can set nothing up for them."""
        places = {test: place for place, test in enumerate(self.job.known)}
        tests, watched = self.job.tests or (), set(self.plan.watched)
        last = max((places.get(test, len(places)) for test in tests if test not in watched), default=len(places))
        return [test for test in tests if test not in watched or places.get(test, 0) < last]

    async def run(self, version: Version, on_result: OnResult | None = None) -> Report:
        async def run_job(job: Job) -> Report:
            return await self.runner.tests(version, job, self.timeout, on_result=on_result)

        job = self.job
        self._first_runs.add(done := asyncio.get_running_loop().create_future())
        try:
            report = await run_job(job)
            self._self_contained |= _passed(report)
        finally:
            self._first_runs.discard(done)
            done.set_result(None)
        if leaves_tests_out(job, self.plan.durations) and self._may_lack_set_up(report):
            report = await self._with_set_up(run_job, job, report)
        for _ in range(_WATCHED_RETRIES):  # harm to a watched test shows every time, and its own flakiness does not
            failing = self._failing(report)
            if not failing or not set(failing) <= set(self.plan.watched):
                break
            report = await run_job(self.job)
        return report

    async def _with_set_up(self, run_job: Callable[[Job], Awaitable[Report]], job: Job, report: Report) -> Report:
        """Run the failing tests again after the tests that precede them.

        That is slow, so first wait a moment: if another version passes them as they are, they lack no set-up.
        """
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WAITING_SECONDS):
                while self._first_runs and self._may_lack_set_up(report):
                    await asyncio.wait(self._first_runs, return_when=asyncio.FIRST_COMPLETED)
        if not self._may_lack_set_up(report):
            return report
        async with self._retrying:
            if self.job != job:
                report = await run_job(self.job)
            if not self._may_lack_set_up(report):
                return report
            failing = self._failing(report)
            if better := await with_prerequisites(run_job, self.job, report, failing, self.plan.durations):
                self.job, report = better
            self._self_contained |= {*failing, *_passed(report)}
            return report

    def _may_lack_set_up(self, report: Report) -> bool:
        """True if every test that failed is one that no version has yet been seen to pass."""
        failing = self._failing(report)
        return bool(failing) and self._self_contained.isdisjoint(failing)

    def _failing(self, report: Report) -> list[str]:
        outcome = judge(self.plan, report)
        return [result.test for result in outcome.failures] if outcome.verdict is Verdict.FAILED else []


def _passed(report: Report) -> set[str]:
    return {test for test in report.finished if report.ended(test) is Ending.PASSED}
