"""Everything that a candidate must get through for its quick verdict."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from audition.model.checks import Outcome, Verdict
from audition.model.code import Target
from audition.model.problems import Blocked, Code, Problem
from audition.model.run import Candidate
from audition.platform.tasks import together
from audition.python.changes.impact import as_change
from audition.testing import flakiness, marking, same_module
from audition.testing.commands import CheckCommand
from audition.testing.finding.planner import Planner
from audition.testing.relevant import RelevantTests
from audition.testing.running.deadline import OnResult
from audition.testing.running.version import Version
from audition.testing.verdict import judge, rejected

T = TypeVar("T")


@dataclass
class Checker:
    planner: Planner
    command_folder: str  # where the project's `checks` run
    _shared: dict[object, asyncio.Future[Any]] = field(default_factory=dict)

    async def prepare(self) -> RelevantTests:
        """Find the targets' tests, and see how the current code fares in them and in the project's checks."""
        async with together() as group:
            group.create_task(self.commands())
            tests = group.create_task(self.tests_for(None))
        return tests.result()

    async def commands(self) -> list[CheckCommand]:
        runner, base = self.planner.runner, self.planner.base
        return await self._once("commands", lambda: CheckCommand.measure_all(runner, base, self.command_folder))

    async def check(self, candidate: Candidate, on_result: OnResult | None = None) -> Outcome:
        try:
            relevant = await self.tests_for(candidate)
        except Blocked as refusal:  # in the search for this candidate's own tests, which must not end the others'
            if refusal.problem.code is Code.SUITE_DID_NOT_START:
                return Outcome(Verdict.FAILED, Problem(Code.PYTEST_DID_NOT_START, "collection", refusal.problem.detail))
            return Outcome(Verdict.ERROR, refusal.problem)
        planner, revision = self.planner, self.planner.base.after(candidate.edits)
        watched = marking.statements_of(planner.functions_changed_by(candidate), revision)
        version = Version(revision, tuple(statement.position for statement in watched))
        # Texts with the same syntax trees share their tests, unless a test looks at the text itself.
        report = await self._once(candidate.program, lambda: relevant.run(version, on_result))
        if report.source_read:
            report = await self._once(candidate.edits, lambda: relevant.run(version, on_result))
        outcome = marking.with_untested(judge(relevant.plan, report), watched, report.marks)
        if outcome.verdict is Verdict.PASSED:
            outcome = await self._with_same_module_tests(outcome, candidate, relevant)
        for command in await self.commands():
            if outcome.verdict is Verdict.PASSED:
                outcome = await command.applied_to(outcome, planner.runner, revision)
        return flakiness.against_earlier(planner.cache, relevant.plan, revision, outcome, report.outside)

    async def tests_for(self, candidate: Candidate | None) -> RelevantTests:
        """The candidate's relevant tests. With None, the tests for any candidate that changes only the targets."""
        planner = self.planner

        async def find() -> RelevantTests:
            return RelevantTests(planner.runner, await planner.plan(question))

        if candidate and planner.goes_beyond_targets(candidate):
            question = planner.about(candidate, (await self.tests_for(None)).plan if planner.targets else None)
            return await self._once(planner.key(question), find)
        question = planner.about_targets
        return await self._once("the targets' tests", find)

    async def _with_same_module_tests(self, outcome: Outcome, candidate: Candidate, relevant: RelevantTests) -> Outcome:
        if (surroundings := _outside_the_bodies(candidate, self.planner.target_names)) is None:
            return outcome
        base, references = self.planner.base, self.planner.references
        current, version = Version(base.before(candidate.edits)), Version(base.after(candidate.edits))
        files = await asyncio.to_thread(references.tests_of_modules, [edit.path for edit in candidate.edits])
        may_close_a_cycle = any(map(references.is_own_module, candidate.impact.imports))
        broken = await self._once(
            ("same module", surroundings),
            lambda: same_module.first_broken(relevant, files, current, version, may_close_a_cycle),
        )
        if broken is None:
            return outcome
        return rejected(
            outcome, Verdict.FAILED, Problem(Code.BREAKS_OTHER_TEST, broken.test, broken.message), broken.detail
        )

    async def _once(self, key: object, work: Callable[[], Awaitable[T]]) -> T:
        """The first caller does the work, and any other waits for its result."""
        if key not in self._shared:
            promise = self._shared[key] = asyncio.get_running_loop().create_future()
            try:
                promise.set_result(await work())
            except Blocked as refusal:
                promise.set_exception(refusal)
            finally:
                promise.cancel()  # any other failure ends the whole run
        result: T = await asyncio.shield(self._shared[key])
        return result


def _outside_the_bodies(candidate: Candidate, targets: Sequence[Target]) -> object | None:
    """The part of a candidate that can affect tests which never call the targets, or None if there is no such part.

    Candidates with equal parts share one run of those tests.
    """
    if len(candidate.edits) == len(targets) == 1 and (change := as_change(candidate.edits[0], targets[0].name)):
        support = change.imports, change.helpers, change.methods
        return support if any(support) else None
    return None if candidate.unchanged else candidate.program
