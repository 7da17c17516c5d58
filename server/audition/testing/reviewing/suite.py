"""Run the suite on a change, and compare whatever fails with its result on the base."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from audition.guest.audition_guest.messages import Budget, Job, Probe
from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.model.code import Revision, Target
from audition.model.problems import Blocked, Code, Problem, obstacle_in
from audition.model.test_id import TestId
from audition.testing.finding.plan import matches_any
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.mapping.storing import MapStore
from audition.testing.marking import Statement
from audition.testing.reviewing.trees import ReviewedTrees
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import DID_NOT_FINISH, UNLIMITED_SECONDS, survey
from audition.testing.running.version import Version
from audition.testing.verdict import failure_among, is_assertion, is_worse, outcome_of, result_of, rewritten_file

_WORTH_SAVING_SECONDS = 10
_MOST_HANGS = 2  # each costs a whole time limit, and a change can make every test hang


@dataclass(frozen=True)
class MarkedRun:
    """The suite's run on a candidate, with the changed statements that each test ran."""

    report: Report
    statements: Sequence[Statement]
    is_late: bool  # `probe_seconds` ended before the suite did, or too many tests hung

    @property
    def tests(self) -> tuple[str, ...]:
        return self.report.collected or ()

    @property
    def not_run(self) -> list[str]:
        """The tests that the change may reach, and that did not run."""
        return [test for test in self.tests if test not in self.report.finished and test not in self.report.recalled]

    def reaching(self) -> dict[Target, list[str]]:
        found: dict[Target, list[str]] = {}
        for end in filter(None, map(self.report.finished.get, self.tests)):
            for function in {self.statements[place].function for place in end.marks}:
                found.setdefault(function, []).append(end.test)
        return found

    def unrun(self) -> list[Statement]:
        ran = {place for end in self.report.finished.values() for place in end.marks}
        return [statement for place, statement in enumerate(self.statements) if place not in ran]


@dataclass(frozen=True)
class Failures:
    counting: list[str] = field(default_factory=list)
    already_failing: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)


async def narrowed_to(maps: MapStore, trees: ReviewedTrees, must_be_whole: bool) -> Narrowed:
    """A short suite runs whole. So does any suite for a change that could keep a test file from being imported."""
    narrowed = await Narrowed.to(maps, trees.candidate, since=trees.base)
    narrowed.widen_unless_it_saves(_WORTH_SAVING_SECONDS)
    if must_be_whole or not (narrowed.only_adds and narrowed.likely_files):
        narrowed.tests = None
    return narrowed


async def run_marked(
    runner: Runner,
    candidate: Revision,
    statements: Sequence[Statement],
    narrowed: Narrowed,
    likely: Sequence[str],
    lanes: int,
) -> MarkedRun:
    """To its end, and in the project's order. Only under `probe_seconds` do the `likely` files go first."""
    limit, started = runner.project.settings.probe_seconds, time.monotonic()
    seconds = limit or UNLIMITED_SECONDS
    version = Version(candidate, tuple(statement.position for statement in statements))
    probe = Probe((*likely, *narrowed.likely_files) if limit else (), seconds, seconds)
    report = await narrowed.survey(runner, version, Job(marks_by_test=True), probe, lanes, _MOST_HANGS)
    await narrowed.save()
    for test in report.recalled:  # what the map remembers is no result of this change
        del report.finished[test]
    has_hung = any(end.message == DID_NOT_FINISH for end in report.finished.values())
    return MarkedRun(report, statements, has_hung or time.monotonic() > started + seconds)


async def collect(runner: Runner, revision: Revision) -> Report:
    return await survey(runner, Version(revision), Job(budget=Budget(0)))


async def failures_in(
    runner: Runner, trees: ReviewedTrees, run: MarkedRun, base: Report, new: Collection[str], excluded: Sequence[str]
) -> Failures:
    """`base` has only collected its tests. A failure counts if its test is `new`, or ends better on the base."""
    report = run.report
    if report.collected is None and base.collected is None:
        raise Blocked(Problem(Code.SUITE_DID_NOT_START, runner.project.command_line, report.last_words))
    errors = [path for path in report.errors if not matches_any(path, excluded)]
    failing = [
        test for test in (*report.broken, *([] if run.is_late else run.not_run)) if not matches_any(test, excluded)
    ]
    worse, flaky = list[str](), list[str]()
    if failing:
        # Whole files, since a test may need those before it.
        files = {TestId.of(test).file for test in failing}
        job = Job(tests=tuple(test for test in run.tests if TestId.of(test).file in files), known=run.tests)
        worse, flaky = await _worse(runner, trees, job, report, failing, new)
    if flaky:  # or else they need the state that another file's tests leave
        ran = [test for test in run.tests[: max(map(run.tests.index, flaky)) + 1] if test in report.finished]
        job = Job(tests=(*ran, *flaky), known=run.tests, collect_all=True)
        in_order, flaky = await _worse(runner, trees, job, report, flaky, new)
        worse += in_order
    counting = [*(path for path in errors if is_worse(path, report, base)), *worse]
    return Failures(counting, [test for test in (*errors, *failing) if test not in (*counting, *flaky)], flaky)


def stopped_short(run: MarkedRun, failures: Failures, excluded: Sequence[str], lacks_files: bool) -> list[CaseResult]:
    """The tests and test files that broke off before they judged anything, or that skipped for want of something."""
    report = run.report
    failed = [result_of(test, report) for test in (*failures.counting, *failures.already_failing)]
    skipped = [result_of(test, report) for test in run.tests if report.ended(test) is Ending.SKIPPED]
    skipped += [
        CaseResult(path, Ending.SKIPPED, skip.message) for path, skip in report.uncollected.items() if skip.skipped
    ]
    skipped = [end for end in skipped if not matches_any(end.test, excluded)]
    return [
        *(end for end in failed if not is_assertion(end.message) or obstacle_in(end.detail)),
        *(end for end in skipped if lacks_files or report.service_used or obstacle_in(end.message)),
    ]


def outcome_with(run: MarkedRun, failures: Failures) -> Outcome:
    report = run.report
    passed = (test for test in run.tests if report.ended(test) is Ending.PASSED)
    results = [result_of(test, report) for test in (*failures.counting, *passed)]
    nothing = None if results else (Verdict.FAILED, Problem(Code.NO_TEST_RAN, "collection"))
    return outcome_of(results, failure_among(results, report) or nothing or rewritten_file(report), report)


async def _worse(
    runner: Runner, trees: ReviewedTrees, job: Job, first: Report, failing: Sequence[str], new: Collection[str]
) -> tuple[list[str], list[str]]:
    """The tests that fail again though they do not on the base, and the tests that fail only the first time."""
    is_all_new = all(test in new for test in failing)
    before = None if is_all_new else await survey(runner, Version(trees.base, watch=False), job)
    suspects = [test for test in failing if test in new or not before or before.ended(test) not in BROKEN]
    hung = tuple(test for test in suspects if first.ended(test) is Ending.INTERRUPTED)
    if len(hung) == len(suspects):  # waiting for them again would show nothing new
        return suspects, []
    rest = Job(tests=job.tests, known=job.known, collect_all=job.collect_all, done=hung)
    again = await survey(runner, Version(trees.candidate, watch=False), rest)
    passing = [test for test in suspects if again.ended(test) is Ending.PASSED]
    return [test for test in suspects if test not in passing], passing
