"""Testing and comparing, as `check` calls them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from audition.behaviour.groups import agree
from audition.model.agreement import Agreement, Trial
from audition.model.code import Revision
from audition.model.review import ReviewedFunction
from audition.model.run import Run
from audition.model.samples import Activity
from audition.service.checking.attempt import Attempt
from audition.service.checking.causes import settle_causes
from audition.service.checking.changes import Change
from audition.service.checking.comparing import ReviewComparison
from audition.service.checking.progress import Progress
from audition.service.checking.spec import CheckSpec
from audition.service.checking.tested import Tested
from audition.service.checking.testing import CrossFailure, ReviewTests
from audition.service.comparing import comparison
from audition.service.runs.spec import RunSpec
from audition.service.workspace import Workspace
from audition.testing.checker import Checker
from audition.testing.finding.plan import Plan
from audition.testing.running.deadline import OnResult
from audition.testing.running.runner import Runner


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


@dataclass(frozen=True)
class Comparison:
    agreement: Agreement | None
    functions: Mapping[str, Sequence[ReviewedFunction]] = field(default_factory=dict)
    fixed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    activity: Activity | None = None


async def compare(
    tester: Tester,
    run: Run,
    tested: Sequence[Tested],
    tell: Callable[[Comparison], None],
    *,
    witnesses: tuple[Trial, ...],
    model: RunSpec | None,
    seed: int,
) -> Comparison:
    progress, attempts = tester.progress, tester.attempts
    if tester.checker and model:
        if run.passing:
            model = replace(model, witnesses=witnesses)
            await comparison.compare(model, tester.checker, run, lambda seen: tell(Comparison(agree(run, seen))), seed)
    else:
        compared = ReviewComparison(tester.runner, attempts, tester.cross_failures)
        await compared.compare()
        if len(run.candidates) == 1:
            await settle_causes(attempts[0], compared)
    return Comparison(progress.run.agreement, fixed={attempt.id: attempt.fixed for attempt in attempts})
