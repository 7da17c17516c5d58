"""Everything that a candidate must get through for its quick verdict."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import replace

from audition.model import Value
from audition.model.checks import Outcome, Verdict
from audition.model.code import Target
from audition.model.problems import Blocked, Code, Problem
from audition.model.run import Candidate
from audition.platform.tasks import together
from audition.python.changes.impact import as_change
from audition.testing import marking
from audition.testing.judging import flakiness
from audition.testing.judging.commands import CheckCommand, with_checks
from audition.testing.judging.verdict import rejected
from audition.testing.marking import MarkedRun, Statement
from audition.testing.relevant import RelevantTests
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import Report
from audition.testing.running.version import Version
from audition.testing.selecting.planner import Planner

T = TypeVar("T")
# Runs a candidate's tests in a way that serves some other end too. It gives a report only for a sure pass.
FirstPass = Callable[[Candidate, RelevantTests, Sequence[Statement], OnResult | None], Awaitable[Report | None]]


class Checked(Value, frozen=True):
    outcome: Outcome
    run: MarkedRun
    relevant: RelevantTests | None = None  # None if its tests could not be found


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
        return await self.once("commands", lambda: CheckCommand.measure_all(runner, base, self.command_folder))

    async def check(
        self, candidate: Candidate, on_result: OnResult | None = None, first_pass: FirstPass | None = None
    ) -> Checked:
        try:
            relevant = await self.tests_for(candidate)
        except Blocked as refusal:  # in the search for this candidate's own tests, which must not end the others'
            if refusal.problem.code is Code.SUITE_DID_NOT_START:
                problem = Problem(Code.PYTEST_DID_NOT_START, "collection", refusal.problem.detail)
                return Checked(Outcome(Verdict.FAILED, problem), MarkedRun(Report.of_nothing()))
            return Checked(Outcome(Verdict.ERROR, refusal.problem), MarkedRun(Report.of_nothing()))
        planner, revision = self.planner, self.planner.base.after(candidate.edits)

        async def run_tests() -> tuple[Outcome, MarkedRun]:
            statements = marking.statements_of(planner.functions_changed_by(candidate), revision)
            if first_pass and (report := await relevant.first(first_pass(candidate, relevant, statements, on_result))):
                return relevant.plan.outcome(report), MarkedRun(report, statements)
            return await relevant.run(Version(revision), statements, on_result, is_quick=True)

        # Texts with the same syntax trees share their tests, unless a test looks at the text itself.
        outcome, run = await self.once(candidate.program, lambda: self.once(candidate.edits, run_tests))
        if run.report.source_read:
            outcome, run = await self.once(candidate.edits, run_tests)
        outcome = _with_untested(outcome, run)
        if outcome.verdict is Verdict.PASSED:
            outcome = await self._with_same_module_tests(outcome, candidate, relevant)
        outcome = await with_checks(outcome, await self.commands(), planner.runner, revision)
        outcome = flakiness.against_earlier(planner.cache, relevant.plan, revision, outcome, run.report.outside)
        return Checked(outcome, run, relevant)

    async def tests_for(self, candidate: Candidate | None) -> RelevantTests:
        """The candidate's relevant tests. With None, the tests for any candidate that changes only the targets."""
        planner = self.planner

        async def find() -> RelevantTests:
            return RelevantTests(planner.runner, await planner.plan(question), question.current.revision)

        if candidate and planner.goes_beyond_targets(candidate):
            question = planner.about(candidate, (await self.tests_for(None)).plan if planner.targets else None)
            return await self.once(planner.key(question), find)
        question = planner.about_targets
        return await self.once("the targets' tests", find)

    async def _with_same_module_tests(self, outcome: Outcome, candidate: Candidate, relevant: RelevantTests) -> Outcome:
        if (surroundings := _outside_the_bodies(candidate, self.planner.target_names)) is None:
            return outcome
        revision, references = self.planner.base.after(candidate.edits), self.planner.references
        files = await asyncio.to_thread(references.tests_of_modules, [edit.path for edit in candidate.edits])
        may_close_a_cycle = any(map(references.is_own_module, candidate.impact.imports))
        broken = await self.once(
            ("same module", surroundings),
            lambda: relevant.first_other_to_break(revision, files, may_close_a_cycle),
        )
        if broken is None:
            return outcome
        return rejected(
            outcome, Verdict.FAILED, Problem(Code.BREAKS_OTHER_TEST, broken.test, broken.message), broken.detail
        )

    async def once(self, key: object, work: Callable[[], Awaitable[T]]) -> T:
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


def _with_untested(outcome: Outcome, run: MarkedRun) -> Outcome:
    unrun = run.unrun()
    if len(unrun) == len(run.statements):  # a loader of the project's own compiled the code, without our marks
        return outcome
    reached = {statement.function for statement in run.statements if statement not in unrun}
    unreached = dict.fromkeys(statement.function for statement in unrun if statement.function not in reached)
    return replace(outcome, untested=tuple(statement.first_line for statement in unrun), unreached=tuple(unreached))


def _outside_the_bodies(candidate: Candidate, targets: Sequence[Target]) -> object | None:
    """The part of a candidate that can affect tests which never call the targets, or None if there is no such part.

    Candidates with equal parts share one run of those tests.
    """
    if len(candidate.edits) == len(targets) == 1 and (change := as_change(candidate.edits[0], targets[0].name)):
        support = change.imports, change.helpers, change.methods
        return support if any(support) else None
    return None if candidate.unchanged else candidate.program
