"""Testing and comparing, as `check` calls them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from audition.guest.audition_guest.messages import Job
from audition.model.checks import Verdict
from audition.model.code import Revision
from audition.model.samples import Activity
from audition.service.checking.attempt import Attempt
from audition.service.checking.changes import Change
from audition.service.checking.progress import Progress
from audition.service.checking.spec import CheckSpec
from audition.service.checking.tested import Tested
from audition.service.checking.testing import CrossFailure, ReviewTests
from audition.service.comparing import tested as comparing
from audition.service.workspace import Workspace
from audition.testing.checker import Checker
from audition.testing.finding.plan import Plan
from audition.testing.running.deadline import OnResult
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout


@dataclass
class Tester:
    workspace: Workspace
    runner: Runner
    checker: Checker | None
    spec: CheckSpec
    progress: Progress
    attempts: list[Attempt] = field(default_factory=list)
    cross_failures: Sequence[CrossFailure] = ()

    @classmethod
    async def open(cls, workspace: Workspace, base: Revision, spec: CheckSpec, progress: Progress) -> Self:
        if spec.targets:
            checker = await workspace.checker(spec.targets, spec.run.request)
            return cls(workspace, checker.planner.runner, checker, spec, progress)
        runner = await workspace.processes.runner(workspace.project)
        return cls(workspace, runner, None, spec, progress)

    async def plan(self) -> Plan | None:
        return (await self.checker.prepare()).plan if self.checker else None

    async def test(self, change: Change, on_result: OnResult | None = None) -> Tested:
        if self.checker:
            return Tested(change, await self.checker.check(change.candidate, on_result))
        self.attempts.append(Attempt(change.id, change, change.trees, self.progress))
        return Tested(change, None, change.candidate.review)

    async def against_each_other(self, all_tested: Sequence[Tested]) -> list[Tested]:
        if not (baseline := self.spec.run.baseline):
            return list(all_tested)
        tests = ReviewTests(self.workspace, self.runner, self.attempts, baseline.request)
        self.progress.doing(Activity("Running the tests"))
        await tests.test_each()
        self.cross_failures = await tests.try_on_each_other()
        self.progress.update(activity=None)
        return [_as_value(attempt) for attempt in self.attempts]


def _as_value(attempt: Attempt) -> Tested:
    old = attempt.tested
    facts = old.passing, old.new_tests, old.showing, old.on_base, old.stopped_short
    tested = Tested(attempt.change, attempt.candidate.outcome, attempt.review, attempt.reaching, *facts)
    tested.run = old.run
    return tested


async def for_comparing(tester: Tester, tested: Sequence[Tested]) -> list[comparing.Tested]:
    found = []
    for attempt in tester.attempts:
        old, failed = attempt.tested, [each for each in tester.cross_failures if each.failed_by == attempt.id]
        facts = attempt.review, attempt.reaching, old.showing, old.new_tests_fit_base, old.old_tests_fit
        job = Job(known=old.run.tests)
        found.append(
            comparing.Tested(attempt.change, job, Timeout(0), old.passing, *facts, attempt.unfit_tests, failed)
        )
    for each in tested:
        if tester.checker and each.outcome and each.outcome.verdict is Verdict.PASSED:
            relevant = await tester.checker.tests_for(each.change.candidate)
            job = replace(relevant.job, tests=tuple(relevant.up_to_the_last_relevant()))
            passing = [result.test for result in each.outcome.results]
            found.append(comparing.Tested(each.change, job, relevant.timeout, passing))
    return found
