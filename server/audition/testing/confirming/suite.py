"""Run the whole suite: cold, as the project does, with nothing of ours but a reporter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from audition.guest.audition_guest.messages import Budget, Job
from audition.model.checks import Ending
from audition.model.code import Revision
from audition.testing.confirming.progress import OnProgress, counting
from audition.testing.confirming.proposed import ProposedCommit
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import DID_NOT_FINISH, TEST_SECONDS, UNLIMITED_SECONDS, survey
from audition.testing.running.version import Timeout, Version
from audition.testing.selecting.plan import Plan, matches_any

HANG_FACTOR = 4  # a test that was stopped counts as hung if the parent ends it this many times sooner


@dataclass(frozen=True)
class Patience:
    """How long one test may take, and after how many that took longer the rest are given up."""

    timeout: Timeout | None = None  # None for the `timeout` setting, or else the usual minute
    most_hangs: int = 10

    async def run(self, runner: Runner, revision: Revision, job: Job, on_result: OnResult | None = None) -> Report:
        return await survey(runner, Version(revision, watch=False), job, self.timeout, on_result, self.most_hangs)


_UNTIL_A_HANG = Patience(most_hangs=1)
_FOR_SLOW_TESTS = Patience(Timeout(30 * 60, renewed=True))


@dataclass(frozen=True)
class Suite:
    job: Job
    patience: Patience
    report: Report


async def run_suite(runner: Runner, plan: Plan, proposed: ProposedCommit, on_progress: OnProgress) -> Suite:
    job = _job_for(plan, runner.project.settings.confirm_seconds, proposed.excluded)
    text = "Running the whole suite" if proposed.is_for_clones else "Running the whole suite on your files"

    async def run(job: Job, patience: Patience) -> Suite:
        report = await patience.run(runner, proposed.commit, job, counting(on_progress, text))
        return Suite(job, patience, report)

    if runner.project.settings.timeout:
        suite = await run(job, Patience())
    elif _stopped_tests(plan.baseline):  # some are known to need more than a minute
        suite = await run(job, _FOR_SLOW_TESTS)
    else:
        suite = await run(job, _UNTIL_A_HANG)
        if await _was_only_slow(runner, suite, proposed.parent, on_progress):
            suite = await run(job, _FOR_SLOW_TESTS)

    report, budget = suite.report, job.budget
    assert budget
    failing = [test for test in plan.selection.tests if report.ended(test) is Ending.FAILED]
    if failing and (budget.near_files is not None or report.out_of_time):
        # The tests that set these up may have been put off or left out, which plain pytest would not have done.
        required = plan.ladder.adding_earlier(plan.job, failing).tests or ()
        suite = await run(replace(job, budget=replace(budget, required=required, near_files=None)), suite.patience)
    return suite


def _job_for(plan: Plan, seconds: float | None, excluded: Sequence[str]) -> Job:
    """With `seconds`, the relevant tests and their prerequisites still run, and the rest only while those last."""
    left_out = tuple(test for test in plan.job.known if matches_any(test, excluded)) if excluded else ()
    if seconds is None:
        return Job(known=plan.job.known, done=left_out, budget=Budget(UNLIMITED_SECONDS), may_be_parallel=True)
    required = set(plan.job.tests or ())
    # Plain pytest's order is the truth, so it is broken only where the time will not do for every test.
    will_fit = sum(duration for test, duration in plan.durations if test not in required) <= seconds
    budget = Budget(seconds, plan.job.tests or (), plan.selection.files, None if will_fit else plan.near_files)
    return Job(known=plan.job.known, done=left_out, budget=budget)


async def _was_only_slow(runner: Runner, suite: Suite, parent: Revision, on_progress: OnProgress) -> bool:
    """Whether a test was stopped that takes long without the change too."""
    if not (stopped := _stopped_tests(suite.report)):
        return False
    test, collected = stopped[0], suite.report.collected or ()
    so_far = tuple(other for other in collected if other in suite.report.finished)
    counter = counting(on_progress, f"{test} took over a minute. Timing it without the change")
    report = await _UNTIL_A_HANG.run(runner, parent, replace(suite.job, tests=so_far, collect_all=True), counter)
    end = report.finished.get(test)
    return end is None or bool(_stopped_tests(report)) or end.seconds * HANG_FACTOR > TEST_SECONDS


def _stopped_tests(report: Report) -> list[str]:
    ends = report.finished.values()
    return [end.test for end in ends if end.ending == Ending.INTERRUPTED and end.message == DID_NOT_FINISH]
