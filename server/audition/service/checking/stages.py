"""Testing and comparing, as `check` calls them."""

from dataclasses import dataclass, field, replace
from typing import Self

from audition.behaviour.groups import agree
from audition.model.agreement import Observation
from audition.model.checks import Outcome
from audition.model.code import Revision
from audition.model.samples import Activity
from audition.service.checking.attempt import Attempt
from audition.service.checking.causes import settle_causes
from audition.service.checking.changes import Change
from audition.service.checking.comparing import ReviewComparison
from audition.service.checking.examined.functions import account_for_functions
from audition.service.checking.intent import read_intent
from audition.service.checking.progress import Progress
from audition.service.checking.reuse import reuse_comparison
from audition.service.checking.spec import CheckSpec
from audition.service.checking.testing import ReviewTests
from audition.service.comparing.comparison import compare
from audition.service.workspace import Workspace
from audition.testing.checker import Checker
from audition.testing.finding.plan import Plan
from audition.testing.running.deadline import OnResult
from audition.testing.running.runner import Runner


@dataclass(frozen=True)
class Tested:
    change: Change
    outcome: Outcome | None


@dataclass
class Tester:
    workspace: Workspace
    runner: Runner
    checker: Checker | None
    spec: CheckSpec
    progress: Progress
    attempts: list[Attempt] = field(default_factory=list)

    @classmethod
    async def open(cls, workspace: Workspace, base: Revision, spec: CheckSpec, progress: Progress) -> Self:
        if spec.targets:
            checker = await workspace.checker(spec.targets, spec.run.request)
            return cls(workspace, checker.planner.runner, checker, spec, progress)
        runner = await workspace.processes.runner(workspace.project, base, spec.run.baseline)
        return cls(workspace, runner, None, spec, progress)

    async def plan(self) -> Plan | None:
        return (await self.checker.prepare()).plan if self.checker else None

    async def test(self, change: Change, on_result: OnResult | None = None) -> Tested:
        if self.checker:
            return Tested(change, await self.checker.check(change.candidate, on_result))
        self.attempts.append(Attempt(change.id, change, change.trees, self.progress))
        return Tested(change, None)

    async def rest(self) -> None:
        progress, attempts, runner, lineage = self.progress, self.attempts, self.runner, self.spec.lineage
        run = progress.run
        if self.checker and self.spec.model:

            def tell(seen: Observation) -> None:
                progress.update(agreement=agree(run, seen))

            if run.passing:
                model = replace(self.spec.model, witnesses=lineage.witnesses)
                await compare(model, self.checker, run, tell, lineage.seed)
            return
        assert run.baseline
        tests = ReviewTests(self.workspace, runner, attempts, run.baseline.request)
        progress.doing(Activity("Running the tests"))
        await tests.test_each()
        cross_failures = await tests.try_on_each_other()
        progress.update(activity=None)
        if not (lineage.parent and not lineage.seed and reuse_comparison(lineage.parent, attempts, progress)):
            comparison = ReviewComparison(runner, attempts, cross_failures)
            await comparison.compare()
            if len(progress.run.candidates) == 1:
                await settle_causes(attempts[0], comparison)
        for attempt in attempts:
            await read_intent(runner, attempt)
            account_for_functions(attempt)
