"""Run the whole suite once: cold, in the project's order, with nothing of ours but a reporter."""

from collections.abc import Sequence
from dataclasses import replace

from audition.guest.audition_guest.messages import Budget, Job
from audition.model.checks import Ending
from audition.model.code import Revision
from audition.testing.finding.plan import Plan, matches_any
from audition.testing.finding.prerequisites import after_earlier_tests
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version

CONFIRM_SECONDS = 60


async def run_suite(runner: Runner, plan: Plan, commit: Revision, excluded: Sequence[str]) -> tuple[Job, Report]:
    """The relevant tests and their prerequisites always run. The rest run while `confirm_seconds` lasts."""
    settings = runner.project.settings
    seconds = settings.confirm_seconds if settings.confirm_seconds is not None else settings.probe_seconds
    seconds = CONFIRM_SECONDS if seconds is None else seconds
    required = set(plan.job.tests or ())
    # Plain pytest's order is the truth, so it is broken only where the time will not do for every test.
    will_fit = sum(own for test, own in plan.durations if test not in required) <= seconds
    budget = Budget(seconds, plan.job.tests or (), plan.selection.files, None if will_fit else plan.near_files)
    left_out = tuple(test for test in plan.job.known if matches_any(test, excluded)) if excluded else ()
    job = Job(known=plan.job.known, done=left_out, budget=budget)
    report = await survey(runner, Version(commit, watch=False), job)

    failing = [test for test in plan.selection.tests if report.ended(test) is Ending.FAILED]
    if failing and (not will_fit or len(report.finished) < len(report.collected or ())):
        # The tests that set these up may have been put off or left out, which plain pytest would not have done.
        required_too = after_earlier_tests(plan.job, failing, plan.durations).tests or ()
        job = replace(job, budget=replace(budget, required=required_too, near_files=None))
        report = await survey(runner, Version(commit, watch=False), job)
    return job, report
