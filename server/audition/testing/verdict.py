"""Name the ending of one candidate's tests. `passed` needs positive proof of every part."""

import signal
from collections.abc import Iterator

from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.platform.launch import Limit
from audition.testing.finding.plan import Plan
from audition.testing.running.report import Finished, Report
from audition.testing.surroundings import blames_surroundings, surroundings_advice


def judge(plan: Plan, report: Report) -> Outcome:
    results = tuple(_results(plan, report))
    verdict, check, reason = _verdict(plan, report, results)
    is_explained = verdict is Verdict.PASSED or any(result.detail for result in results)
    return Outcome(
        verdict, check, reason, results, "" if is_explained else report.exit.output[-6_000:], (), report.seconds
    )


def _results(plan: Plan, report: Report) -> Iterator[CaseResult]:
    selection, expected = plan.selection, set(plan.selection.tests)
    for path, event in report.uncollected.items():
        holds_tests = any(test.startswith((f"{path}::", f"{path}/")) for test in expected)
        counts = holds_tests or path in selection.files or not (event.skipped or path in selection.set_aside)
        if counts and not plan.is_excluded(path) and (holds_tests or selection.files):
            yield CaseResult(
                path or "collection", Ending.SKIPPED if event.skipped else Ending.FAILED, event.message, event.detail
            )
    # In a file that could not be imported before, tests show up only now.
    known = set(plan.job.known)
    newcomers = (test for test in report.collected or () if test not in known and not plan.is_excluded(test))
    for test in (*selection.tests, *newcomers):
        if (end := report.finished.get(test)) is None:
            yield CaseResult(test, Ending.INTERRUPTED if test == report.running else Ending.MISSING)
        elif test in expected or not _opts_out(end):
            before = plan.baseline.finished.get(test)
            if end.ending is Ending.PASSED and before and end.skipped_parts > before.skipped_parts:
                yield CaseResult(test, Ending.SKIPPED, "a subtest that ran before is now skipped")
            else:
                yield CaseResult(test, end.ending, end.message, end.detail)


def _opts_out(end: Finished) -> bool:
    return end.expected_to_fail or (end.ending is Ending.SKIPPED and not end.through_target)


def _verdict(plan: Plan, report: Report, results: tuple[CaseResult, ...]) -> tuple[Verdict, str | None, str | None]:
    failures = [result for result in results if result.ending is not Ending.PASSED]
    where = report.running or "pytest"
    if report.exit.limit is Limit.TIME:
        return Verdict.TIMEOUT, where, f"{where} was still running after {report.seconds:.0f} s"
    if report.exit.limit is Limit.DISK:
        return Verdict.CRASHED, where, f"{where} wrote more than the `scratch_mb` setting allows"
    if report.exit.output.startswith("bwrap: "):
        return Verdict.ERROR, "sandbox", f"the sandbox could not start: {report.last_words}"
    if report.running or report.status != report.exit.code:
        return Verdict.CRASHED, where, f"{where} {_death(report.exit.code)}"
    if report.collected is None:
        return Verdict.FAILED, "collection", f"pytest could not start: {report.last_words}"
    if failures:
        return _failure(report, failures)
    if not results:
        return Verdict.FAILED, "collection", "no test ran"
    if not report.intact:
        return Verdict.FAILED, "pytest", "the function's file was rewritten while its tests ran"
    if (
        report.status
        and not report.errors
        and not _ended_so_before(plan, report)
        and all(end.ending is not Ending.FAILED for end in report.finished.values())
    ):
        return (
            Verdict.FAILED,
            "pytest",
            f"its tests passed, but pytest ended with status {report.status}: {report.last_words}",
        )
    return Verdict.PASSED, None, None


def _failure(report: Report, failures: list[CaseResult]) -> tuple[Verdict, str, str]:
    ends = [report.finished.get(failure.test) for failure in failures]
    own = [failure for failure, end in zip(failures, ends, strict=True) if not (end and blames_surroundings(end))]
    first = (own or failures)[0]
    if not own:
        return (
            Verdict.ERROR,
            first.test,
            f"{first.test} cannot work here: {first.message}. {surroundings_advice(first.message)}".strip(),
        )
    if report.status == 0 and all(end and end.retried for end in ends):
        return Verdict.FLAKY, first.test, f"{first.test} failed, and passed when it was run again"
    said = {
        Ending.SKIPPED: "was skipped",
        Ending.XFAILED: "gave up as an expected failure",
        Ending.MISSING: "never ran",
    }.get(first.ending, "failed")
    return Verdict.FAILED, first.test, f"{first.test} {said}" + (f": {first.message}" if first.message else "")


def _ended_so_before(plan: Plan, report: Report) -> bool:
    """A plugin can fail a whole session for its own reasons, such as finding unused snapshots in a partial run."""
    all_passed = all(end.ending is not Ending.FAILED for end in plan.baseline.finished.values())
    return all_passed and not plan.baseline.errors and plan.baseline.status == report.status


def _death(code: int) -> str:
    if code - 128 in list(signal.Signals):
        return f"was killed by {signal.Signals(code - 128).name}"
    return f"ended its process early, with exit code {code}"
