"""Confirm a change in cold processes. Records rest on this alone."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Budget, Job
from audition.model.checks import Ending, Outcome, Selection, SuiteRun, Verdict
from audition.model.code import Revision
from audition.model.problems import Code, Problem
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.testing.confirming.other_tests import OtherTests
from audition.testing.confirming.progress import OnProgress
from audition.testing.confirming.proposed import ProposedCommit
from audition.testing.confirming.suite import run_suite
from audition.testing.judging.verdict import (
    failure_among,
    outcome_of,
    rejected,
    rewritten_file,
)
from audition.testing.relevant import RelevantTests
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version
from audition.testing.selecting.plan import Plan


@dataclass(frozen=True)
class Confirmation:
    outcome: Outcome
    selection: Selection
    traced: Report  # the relevant tests alone: what they read, and which functions they ran
    suite: SuiteRun | None = None  # None where there is no commit, and so only the relevant tests ran
    failed_uncommitted: bool = False  # what rejected it is a test that the commit does not hold
    uses_service: bool = False

    @property
    def passed(self) -> bool:
        return self.outcome.verdict is Verdict.PASSED


async def confirm_relevant(runner: Runner, plan: Plan, revision: Revision) -> Confirmation:
    plan = dataclasses.replace(plan, watched=())  # the whole suite judges those
    outcome, run = await RelevantTests(runner, plan, revision).run(Version(revision, trace=True))
    report = run.report
    # A test that stopped early has not shown all that it uses.
    traced = report if outcome.verdict is Verdict.PASSED else dataclasses.replace(report, ran=None)
    return Confirmation(outcome, plan.selection, traced, uses_service=plan.uses_service)


async def confirm_commit(runner: Runner, plan: Plan, proposed: ProposedCommit, on_progress: OnProgress) -> Confirmation:
    """The whole suite judges every test that the commit holds. A second process judges those that it lacks."""
    async with together() as group:
        running = group.create_task(run_suite(runner, _split(plan, proposed.overlay)[0], proposed, on_progress))
        alone = group.create_task(confirm_relevant(runner, plan, proposed.with_tests))
        expected = group.create_task(_expected(runner, plan, proposed))
    whole, traced = running.result(), alone.result().traced
    suite = whole.report
    if proposed.review:
        plan, traced = await _as_reviewed(runner, plan, proposed.with_tests, alone.result(), suite)
    committed, uncommitted = _split(plan, proposed.overlay)

    # State left by earlier tests can make a test skip that passes by itself. Like any test that is not relevant, it is
    # then held against the parent, where the same may happen.
    skipping = {
        own.test: own
        for own in committed.results(traced)
        if own.ending is Ending.PASSED and suite.ended(own.test) is Ending.SKIPPED
    }
    results = tuple(skipping.get(own.test, own) for own in committed.results(suite))
    outcome = outcome_of(results, failure_among(results, suite) or rewritten_file(suite), suite)
    if outcome.problem:
        return Confirmation(outcome, plan.selection, traced)
    if uncommitted.selection.tests or uncommitted.selection.files:
        beside = uncommitted.outcome(traced)
        outcome = replace(beside, results=(*results, *beside.results))
        if outcome.problem:
            return Confirmation(outcome, plan.selection, traced, failed_uncommitted=True)

    relevant = {result.test for result in results} - skipping.keys()
    # The committed form of a relevant test that the user has edited is judged among the others, but is not one more.
    counted_twice = {result.test for result in outcome.results if result.test in suite.finished} - relevant
    others = OtherTests(runner, proposed, whole.job, whole.patience, suite, relevant, on_progress)
    outcome, account = await others.judged(outcome, expected.result())
    if not (outcome.results or outcome.problem):
        outcome = rejected(outcome, Verdict.FAILED, Problem(Code.NO_TEST_RAN, "collection"), suite.exit.output)
    account = replace(account, ran=account.ran - len(counted_twice))
    unprobed = min(plan.selection.unprobed, account.not_run)  # a test that the suite ran is no longer unprobed
    return Confirmation(outcome, replace(plan.selection, unprobed=unprobed), traced, account)


async def _as_reviewed(
    runner: Runner, plan: Plan, revision: Revision, alone: Confirmation, suite: Report
) -> tuple[Plan, Report]:
    """The plan with only those relevant tests that pass, and their traced run.

    A review asks of each test only that it ends no worse than on the base, so the rest are judged among the others.
    Where no test that passes depends on the change, the record rests on all that pass.
    """
    results = alone.outcome.results
    passing = [end.test for end in results if end.ending is Ending.PASSED and suite.ended(end.test) not in BROKEN]
    if alone.passed and len(passing) == len(results):
        return plan, alone.traced
    job = plan.job
    if not passing:
        passing = [test for test in suite.finished if suite.ended(test) is Ending.PASSED]
        job = Job(known=job.known, done=tuple(test for test in suite.collected or () if test not in passing))
    selection = replace(plan.selection, tests=tuple(passing), files=())
    plan = dataclasses.replace(plan, selection=selection, job=job, watched=())
    return plan, (await confirm_relevant(runner, plan, revision)).traced


def _split(plan: Plan, overlay: Collection[str]) -> tuple[Plan, Plan]:
    """The plan for the tests that the commit holds; and that for uncommitted tests, examples and our doctests."""

    def part(is_committed: bool) -> Plan:
        def belongs(test: str) -> bool:
            return is_committed == (TestId.of(test).file not in overlay and not plan.is_our_own(test))

        selection = plan.selection
        tests, files = tuple(filter(belongs, selection.tests)), tuple(filter(belongs, selection.files))
        return dataclasses.replace(plan, selection=replace(selection, tests=tests, files=files), watched=())

    return part(True), part(False)


async def _expected(runner: Runner, plan: Plan, proposed: ProposedCommit) -> list[str]:
    """The parent's tests, which the commit must still have unless it changes their files. They are only collected."""
    job = Job(known=plan.job.known, budget=Budget(0))
    parent = await survey(runner, Version(proposed.parent, watch=False), job)
    return [test for test in parent.collected or () if TestId.of(test).file not in proposed.changed_files]


async def run_among_relevant(runner: Runner, plan: Plan, revision: Revision, test: str) -> Report:
    """Run one more test, or test file, among the relevant ones: as a quick verdict would if it counted."""
    job = dataclasses.replace(plan.job, tests=(*(plan.job.tests or ()), test))
    return await survey(runner, Version(revision), job)
