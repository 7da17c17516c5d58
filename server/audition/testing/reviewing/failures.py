"""Which of the suite's failures count against a reviewed change."""

import functools
from collections.abc import Callable, Collection, Sequence

from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.model.problems import Code, Problem
from audition.testing.cache import ResultCache
from audition.testing.judging.judge import Judge, Rigour, Ruling
from audition.testing.judging.ladder import Ladder
from audition.testing.judging.verdict import failure_among, is_assertion, outcome_of, result_of, rewritten_file
from audition.testing.marking import MarkedRun
from audition.testing.reviewing.suite import MOST_HANGS, Suite, SuiteRun
from audition.testing.running.report import Report
from audition.testing.running.survey import survey
from audition.testing.selecting.plan import matches_any


async def ruling_on(
    suite: Suite,
    run: SuiteRun,
    new_tests: Collection[str],
    excluded: Sequence[str],
    cache: ResultCache,
    on_failure: Callable[[Outcome], object],
) -> Ruling:
    """The `cache` is the base's. It keeps which tests fail there in their place, which takes the whole suite to see."""
    marked, report = run.marked, run.marked.report
    failing = (*report.errors, *report.broken, *([] if marked.is_late else marked.not_run))
    if not (doubted := [test for test in failing if not matches_any(test, excluded)]):
        return Ruling()
    allowed = [(test, seconds) for test, seconds in run.ladder.durations if not matches_any(test, excluded)]
    key = cache.key("failing in place", excluded)
    seen = cache.recall(key, dict[str, str]) or {}
    judge = Judge(
        functools.partial(survey, suite.runner, most_hangs=MOST_HANGS),
        suite.trees.base,
        suite.trees.candidate,
        report,
        Ladder(run.ladder.job, allowed, run.ladder.seconds),
        Rigour.FINAL,
        set(new_tests),
        seen,
    )
    ruling = await judge.rule(doubted, lambda worse: on_failure(outcome_with(marked, worse)))
    if ruling.on_base_in_place and not suite.runner.takes_turns:  # what a service holds may differ next time
        cache.remember(key, seen | ruling.on_base_in_place, report.outside)
    return ruling


def outcome_with(run: MarkedRun, worse: Sequence[str], passing_in_place: Sequence[str] = ()) -> Outcome:
    report = run.report
    passed = (test for test in run.tests if report.ended(test) is Ending.PASSED)
    results = [result_of(test, report) for test in (*worse, *passed)]
    results += (CaseResult(test, Ending.PASSED) for test in passing_in_place if test in report.finished)
    nothing = None if results else (Verdict.FAILED, Problem(Code.NO_TEST_RAN, "collection"))
    return outcome_of(results, failure_among(results, report) or nothing or rewritten_file(report), report)


def stopped_short(report: Report, ruling: Ruling, excluded: Sequence[str], lacks_files: bool) -> list[CaseResult]:
    """The tests and test files that broke off before they judged anything, or that skipped for want of something.

    With `lacks_files`, scratch lacks some of the checkout's.
    """
    failed = [result_of(test, report) for test in (*ruling.worse, *ruling.as_on_base)]
    skipped = [result_of(test, report) for test in report.skipped]
    skipped += [
        CaseResult(path, Ending.SKIPPED, skip.message) for path, skip in report.uncollected.items() if skip.skipped
    ]
    skipped = [end for end in skipped if not matches_any(end.test, excluded)]
    return [
        *(end for end in failed if end.obstacle or not is_assertion(end.message)),
        *(end for end in skipped if end.obstacle or lacks_files or report.service_used),
    ]
