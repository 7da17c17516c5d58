"""Test a reviewed change with all of the suite that it may reach."""

import asyncio
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Job
from audition.model.checks import Ending, Outcome, Selection, Verdict
from audition.model.problems import Blocked, Code, Problem
from audition.model.review import Behaviour, Reason, ReviewedFunction, UntestedStatement
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.python.changes import statement_diff
from audition.python.changes.test_edits import TestEdits
from audition.service.checking.changes import Change
from audition.service.checking.examined.tests import tests_not_checked
from audition.service.checking.functions import function_in
from audition.service.checking.idle_tests import idle_among
from audition.service.checking.progress import Progress
from audition.service.checking.tested import Tested
from audition.service.workspace import Workspace
from audition.testing import marking
from audition.testing.checker import Checker
from audition.testing.confirming.progress import counting
from audition.testing.judging.commands import with_checks
from audition.testing.judging.ignored_files import InAClone
from audition.testing.judging.verdict import rejected, result_of
from audition.testing.marking import MarkedRun, Statement
from audition.testing.reviewing.change_tests import changed_tests, new_tests
from audition.testing.reviewing.failures import outcome_with, ruling_on, stopped_short
from audition.testing.reviewing.former_tests import FormerTests
from audition.testing.reviewing.suite import Suite, collect, edited_bodies
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import usual_timeout


@dataclass(frozen=True)
class SuiteTester:
    workspace: Workspace
    checker: Checker
    progress: Progress
    _one_suite_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)  # a time limit runs from the asking

    @property
    def runner(self) -> Runner:
        return self.checker.planner.runner

    async def test(self, change: Change) -> Tested:
        """Failing tests are published as soon as they are confirmed."""
        planner, trees, baseline = self.checker.planner, change.trees, self.progress.run.baseline
        assert baseline
        request, bodies = baseline.request, edited_bodies(change.candidate.edits, trees)
        is_a_gate = request.strict or request.staged or request.base is not None
        has_rivals = self.progress.run.n > 1
        suite = Suite(self.runner, planner.maps, planner.references, trees, bodies, is_a_gate, has_rivals)
        async with together() as group:
            commands = group.create_task(self.checker.commands())
            if bodies is None:  # start it now, so that it runs while the suite does
                group.create_task(self._bases_tests())
            tested = await self._judged(change, suite)
        outcome = await with_checks(tested.outcome, commands.result(), self.runner, trees.candidate)
        if outcome.verdict is Verdict.PASSED and (request.staged or request.sources):
            outcome = await self._in_a_clone(tested, outcome)
        assert tested.review
        review = replace(tested.review, unchecked=tuple(tests_not_checked(tested, self.workspace)))
        return dataclasses.replace(tested, outcome=outcome, review=review)

    async def _judged(self, change: Change, suite: Suite) -> Tested:
        trees, excluded = change.trees, self.progress.run.request.excluded
        on_failure = functools.partial(self.progress.judge, change.id)
        async with self._one_suite_at_a_time:
            ran = await suite.run(_statements_of(change), counting(self.progress.doing, "Running the tests"))
        run, report = ran.marked, ran.marked.report
        base = report if ran.has_the_bases_tests else await self._bases_tests()
        if report.collected is None and base.collected is None:
            raise Blocked(Problem(Code.SUITE_DID_NOT_START, self.runner.project.command_line, report.last_words))
        edits = TestEdits(trees.test_edits, trees.inline_tests)
        former = FormerTests(self.runner, trees, edits, base, run, change.lost_names)
        new = new_tests(former)
        async with together() as group:
            judging = group.create_task(ruling_on(suite, ran, new, excluded, self.checker.planner.cache, on_failure))
            changed = await changed_tests(former, new, change.gained_names)
        ruling, reaching = judging.result(), run.reaching()
        if ruling.passing_in_place and not ran.was_whole:  # so what those tests run has not been seen
            return await self._judged(change, replace(suite, must_be_whole=True))
        if ran.is_a_first_look and not ruling.worse:
            return await self._judged(change, replace(suite, has_had_a_first_look=True))

        assert change.candidate.review
        functions = tuple(_with_tests(change, run, ruling.worse))
        review = replace(
            change.candidate.review,
            functions=functions,
            test_changes=tuple(changed.former.changes),
            already_failing=ruling.as_on_base,
            newly_failing=tuple(t for t in ruling.worse if report.ended(t) is Ending.FAILED and t not in new),
            flaky=ruling.flaky,
            idle_tests=tuple(idle_among([t for t in new if report.ended(t) is Ending.PASSED], change, excluded)),
            failing_on_base=tuple(changed.on_base.broken if changed.on_base else ()),
        )
        outcome = replace(
            outcome_with(run, ruling.worse, ruling.passing_in_place),
            untested=tuple(statement.text for function in functions for statement in function.untested),
            unreached=tuple(
                f.target for f in functions if f.line and f.reason is Reason.CODE and f.target not in reaching
            ),
        )
        relevant = tuple(dict.fromkeys(itertools.chain(*reaching.values(), new)))
        return Tested(
            change,
            outcome,
            run,
            Selection(relevant, (), len(run.tests), len(run.not_run) if run.is_late else 0, excluded),
            Job(tests=relevant, known=run.tests),
            usual_timeout(self.runner),
            reaching,
            review,
            new,
            changed.on_base,
            changed.showing,
            changed.fit_base,
            changed.former.fit,
            left_red=[*(result_of(test, report) for test in ruling.as_on_base), *changed.former.left_red],
            stopped_short=stopped_short(report, ruling, excluded, lacks_files=bool(self.workspace.left_out)),
        )

    async def _bases_tests(self) -> Report:
        """Only collected."""
        return await self.checker.once("the base's tests", lambda: collect(self.runner, self.checker.planner.base))

    async def _in_a_clone(self, tested: Tested, outcome: Outcome) -> Outcome:
        if not (ignored := tested.run.report.loaded & self.workspace.extras.ignored):
            return outcome
        change, job = tested.change, Job(tests=tuple(tested.passing), known=tested.run.tests)
        sides = change.trees.base, change.trees.candidate, change.candidate.edits
        loaded_by_base = (await self._bases_tests()).loaded
        in_a_clone = InAClone(self.runner, *sides, job, tested.passing, loaded_by_base, self.workspace.checkout.text)
        if needed := await in_a_clone.newly_needed(ignored):
            return rejected(outcome, Verdict.FAILED, Problem(Code.NEEDS_IGNORED_FILES, "The change", names=needed), "")
        return outcome


def _statements_of(change: Change) -> list[Statement]:
    running = (f.target for f in change.functions if f.line and f.reason is not Reason.WORDING)
    located = ((target, change.after[target.path]) for target in running)
    return [
        statement
        for target, module in located
        for statement in marking.statements_in(target, module, module.functions[target.name])
    ]


def _with_tests(change: Change, run: MarkedRun, failing: Sequence[str]) -> Iterator[ReviewedFunction]:
    """Each function, with the failing tests that run it, and its changed statements that no test runs."""
    reaching, unrun = run.reaching(), run.unrun()
    for function in change.functions:
        caught_by = (TestId.of(test).function for test in failing if test in reaching.get(function.target, ()))
        old = function_in(change.before, function.former_target) if function.behaviour is not Behaviour.NEW else None
        statements = [statement.node for statement in run.statements if statement.function == function.target]
        changed = set(statements) - statement_diff.kept_from(old.syntax, statements) if old else set(statements)
        untested = (UntestedStatement(each.position[1], each.first_line) for each in unrun if each.node in changed)
        yield replace(function, caught_by=tuple(dict.fromkeys(caught_by)), untested=tuple(untested))
