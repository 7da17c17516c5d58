"""Run the tests for a review: the suite on each candidate, and each one's new tests on the others."""

import asyncio
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.model.checks import Ending, Outcome, Selection, Verdict
from audition.model.problems import Code, Problem
from audition.model.review import Behaviour, Cause, ReviewedFunction, ReviewRequest, UntestedStatement
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.python.text import split_lines
from audition.service.checking.attempt import Attempt
from audition.service.checking.examined.files import account_for_files
from audition.service.checking.functions import function_in
from audition.service.workspace import Workspace
from audition.testing import marking
from audition.testing.commands import CheckCommand
from audition.testing.finding.references import References
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.marking import Statement
from audition.testing.reviewing.change_tests import run_these, tested
from audition.testing.reviewing.ignored_files import newly_needed
from audition.testing.reviewing.suite import MarkedRun, collect, narrowed_to, run_marked
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.verdict import problem_of, rejected

# A test that fails with one of these was written for other names or signatures, which says nothing of behaviour.
OTHER_INTERFACE = re.compile(r"(Attribute|Name|Import|ModuleNotFound|Type)Error\b")


@dataclass(frozen=True)
class CrossFailure:
    """One candidate's new test, which another ran and failed."""

    test: str
    owner: str
    failed_by: str
    message: str


@dataclass(frozen=True)
class ReviewTests:
    workspace: Workspace
    runner: Runner
    attempts: Sequence[Attempt]
    request: ReviewRequest

    async def test_each(self) -> None:
        base = self.attempts[0].trees.base
        async with together() as group:
            collected = functools.cache(lambda: group.create_task(collect(self.runner, base)))
            commands = group.create_task(CheckCommand.measure_all(self.runner, base, self.workspace.command_folder))
            for attempt in self.attempts:
                must_be_whole = self._is_a_gate or bool(self.request.sources)
                narrowed = await narrowed_to(self.workspace.maps, attempt.trees, must_be_whole)
                if narrowed.tests is None or attempt.trees.edits_tests:
                    collected()  # start it now, so that it runs while the suite does
                # One at a time, since a suite's time limit runs from when it is asked for.
                run = await self._run_suite(attempt, narrowed)
                # Collecting a large suite is slow, and with the same tests the base has nothing to add.
                has_same_tests = run.report.recalled and not (
                    attempt.trees.edits_tests or narrowed.files or run.report.errors
                )
                await self._judge(attempt, run, run.report if has_same_tests else await collected(), await commands)
        for attempt in self.attempts:
            self._hold_to_mended_tests(attempt)

    async def try_on_each_other(self) -> list[CrossFailure]:
        pairs = list(itertools.permutations([attempt for attempt in self.attempts if attempt.candidate.passed], 2))
        async with together() as group:
            tasks = [group.create_task(self._try(owner, other)) for owner, other in pairs if owner.trees.test_edits]
        return [failure for task in tasks for failure in task.result()]

    @property
    def _is_a_gate(self) -> bool:
        """Then no accept will follow, so the suite runs as it would for one: whole, and in one process."""
        return self.request.strict or self.request.staged or self.request.base is not None

    def _hold_to_mended_tests(self, attempt: Attempt) -> None:
        """A test that fails on the base, and that any attempt turns green, counts for all."""
        outcome = attempt.candidate.outcome
        missed = [
            end for end in attempt.tested.left_red if any(other.tested.mends(end.test) for other in self.attempts)
        ]
        if outcome and missed:
            tests = {end.test for end in missed}
            results = (*missed, *(result for result in outcome.results if result.test not in tests))
            verdict = Verdict.FAILED if outcome.verdict is Verdict.PASSED else outcome.verdict
            problem = outcome.problem or problem_of(missed[0])
            attempt.progress.judge(attempt.id, replace(outcome, verdict=verdict, problem=problem, results=results))
            attempt.update(already_failing=tuple(test for test in attempt.review.already_failing if test not in tests))

    async def _run_suite(self, attempt: Attempt, narrowed: Narrowed) -> MarkedRun:
        workspace, after = self.workspace, attempt.change.after
        running = [f.target for f in attempt.review.functions if f.line and f.cause is not Cause.WORDING]
        located = ((target, after[target.path], after[target.path].functions[target.name]) for target in running)
        statements = [statement for each in located for statement in marking.statements_in(*each)]
        references = References(workspace.project.target, workspace.snapshot.paths, workspace.checkout.text)
        may_lack_time = workspace.project.settings.probe_seconds and not narrowed.is_few
        near = await asyncio.to_thread(references.likeliest_tests, running) if may_lack_time else ()
        likely = dict.fromkeys((*(edit.path for edit in attempt.trees.test_edits), *near))
        lanes = 1 if self._is_a_gate else max(1, min(self.runner.scratches.size, references.test_files))
        return await run_marked(self.runner, attempt.trees.candidate, statements, narrowed, list(likely), lanes)

    async def _judge(self, attempt: Attempt, run: MarkedRun, base: Report, commands: Sequence[CheckCommand]) -> None:
        change, progress = attempt.change, attempt.progress
        excluded = progress.run.request.excluded
        attempt.tested = result = await tested(
            self.runner,
            attempt.trees,
            run,
            base,
            change.lost_names,
            change.gained_names,
            excluded,
            bool(self.workspace.left_out),
        )
        attempt.reaching, outcome = run.reaching(), result.outcome
        for command in commands:
            if outcome.verdict is Verdict.PASSED:
                outcome = await command.applied_to(outcome, self.runner, attempt.trees.candidate)
        is_for_clones = self.request.staged or self.request.sources
        ignored = self.workspace.extras.ignored if is_for_clones and outcome.verdict is Verdict.PASSED else ()
        if needed := await newly_needed(self.runner, attempt.trees, run, base, ignored):
            outcome = rejected(
                outcome, Verdict.FAILED, Problem(Code.NEEDS_IGNORED_FILES, "The change", names=needed), ""
            )
        unrun = run.unrun()
        functions = tuple(_with_tests(attempt, function, unrun) for function in attempt.review.functions)
        attempt.update(
            functions=functions,
            test_changes=tuple(result.test_changes),
            already_failing=tuple(result.failures.already_failing),
            flaky=tuple(result.failures.flaky),
            failing_on_base=tuple(result.on_base.broken if result.on_base else ()),
        )
        progress.judge(attempt.id, _with_untested(outcome, functions, attempt))
        account_for_files(attempt, self.workspace)
        earlier = progress.run.selection or Selection(())
        relevant = (*earlier.tests, *itertools.chain(*attempt.reaching.values()), *result.new_tests)
        counts = max(earlier.collected, len(run.tests)), max(earlier.unprobed, len(run.not_run) * run.is_late)
        progress.update(selection=Selection(tuple(dict.fromkeys(relevant)), (), *counts, excluded))

    async def _try(self, owner: Attempt, other: Attempt) -> list[CrossFailure]:
        tests = [test for test in owner.tested.new_tests if owner.tested.run.report.ended(test) is Ending.PASSED]
        revision = other.trees.with_old_test_files.after(owner.trees.test_edits)
        report = await run_these(self.runner, revision, tests, owner.tested.run.tests)
        if not all(map(owner.tested.run.report.import_error, report.errors)):
            other.unfit_tests.add(owner.id)
        if tests:
            passed = sum(report.ended(test) is Ending.PASSED for test in tests)
            other.update(on_others_tests={**other.review.on_others_tests, owner.id: (passed, len(tests))})
        failed = (report.finished[test] for test in tests if report.ended(test) in BROKEN)
        return [
            CrossFailure(end.test, owner.id, other.id, end.message)
            for end in failed
            if not OTHER_INTERFACE.match(end.message)
        ]


def _with_tests(attempt: Attempt, function: ReviewedFunction, unrun: Sequence[Statement]) -> ReviewedFunction:
    tests, failing = attempt.reaching.get(function.target, ()), attempt.tested.failures.counting
    caught_by = dict.fromkeys(TestId.of(test).function for test in failing if test in tests)
    return replace(function, caught_by=tuple(caught_by), untested=tuple(_changed(attempt, function, unrun)))


def _changed(
    attempt: Attempt, function: ReviewedFunction, statements: Sequence[Statement]
) -> Iterator[UntestedStatement]:
    old = function_in(attempt.change.before, function.former_target)
    old_lines = (
        {line.strip() for line in split_lines(old.text)} if old and function.behaviour is not Behaviour.NEW else ()
    )
    for statement in statements:
        if statement.function == function.target and statement.first_line not in old_lines:
            yield UntestedStatement(statement.position[1], statement.first_line)


def _with_untested(outcome: Outcome, functions: Sequence[ReviewedFunction], attempt: Attempt) -> Outcome:
    changed = (function.target for function in functions if function.line and function.cause is Cause.CODE)
    return replace(
        outcome,
        untested=tuple(statement.text for function in functions for statement in function.untested),
        unreached=tuple(target for target in changed if target not in attempt.reaching),
    )
