"""Name the ending of one candidate's tests. `passed` needs positive proof of every part."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Finished
from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.model.problems import RUNNER, Code, Problem, obstacle_in
from audition.model.test_id import TestId
from audition.platform.launch import Limit
from audition.platform.system import signal_behind
from audition.testing.finding.plan import Plan
from audition.testing.running.report import BROKEN, Report

KEPT_OUTPUT_CHARACTERS = 6_000

Rejection = tuple[Verdict, Problem]

_CODES = {Ending.SKIPPED: Code.TEST_SKIPPED, Ending.XFAILED: Code.TEST_XFAILED, Ending.MISSING: Code.TEST_NEVER_RAN}


def judge(plan: Plan, report: Report) -> Outcome:
    worse = (test for test in plan.watched if test in report.finished and is_worse(test, report, plan.baseline))
    results = (*relevant_results(plan, report), *(result_of(test, report) for test in worse))
    rejection = process_failure(report) or failure_among(results, report) or _session_failure(plan, report, results)
    return outcome_of(results, rejection, report)


def outcome_of(results: Sequence[CaseResult], rejection: Rejection | None, report: Report) -> Outcome:
    verdict, problem = rejection or (Verdict.PASSED, None)
    is_explained = rejection is None or any(result.detail for result in results)
    output = "" if is_explained else report.exit.output[-KEPT_OUTPUT_CHARACTERS:]
    return Outcome(verdict, problem, tuple(results), output, seconds=report.seconds)


def rejected(outcome: Outcome, verdict: Verdict, problem: Problem, output: str) -> Outcome:
    """For a candidate that passed its relevant tests, and then failed something else."""
    return replace(outcome, verdict=verdict, problem=problem, output=output[-KEPT_OUTPUT_CHARACTERS:])


def relevant_results(plan: Plan, report: Report) -> Iterator[CaseResult]:
    selection, expected = plan.selection, set(plan.selection.tests)
    for path, event in report.uncollected.items():
        holds_tests = any(TestId.of(test).lies_in(path) for test in expected)
        is_in_counted_file = any(map(TestId.of(path).lies_in, selection.files)) and path not in selection.set_aside
        counts = holds_tests or path in selection.files or (is_in_counted_file and not event.skipped)
        if counts and not plan.is_excluded(path):
            ending = Ending.SKIPPED if event.skipped else Ending.FAILED
            yield CaseResult(path or "collection", ending, event.message, event.detail)
    for test in (*selection.tests, *_newly_collected(plan, report)):
        end, before = report.finished.get(test), plan.baseline.finished.get(test)
        if end and before and end.ending == Ending.PASSED and end.skipped_parts > before.skipped_parts:
            yield CaseResult(test, Ending.SKIPPED, "a subtest that ran before is now skipped")
        elif test in expected or not (end and _opts_out(end)):
            yield result_of(test, report)


def result_of(test: str, report: Report) -> CaseResult:
    if end := report.finished.get(test):
        return CaseResult(test, Ending(end.ending), end.message, end.detail)
    if error := report.errors.get(test):
        return CaseResult(test or "collection", Ending.FAILED, error.message, error.detail)
    return CaseResult(test, Ending.INTERRUPTED if report.running and report.running.test == test else Ending.MISSING)


def is_worse(test: str, after: Report, before: Report) -> bool:
    """Whether this test, or this file's import, ends worse in one run than in another."""
    if test in after.errors:
        return before.import_error(test) is None
    if before.ended(test) is Ending.PASSED:
        return after.ended(test) is not Ending.PASSED
    was_broken = before.ended(test) in BROKEN or before.import_error(test) is not None
    return after.ended(test) in BROKEN and not was_broken


def is_assertion(message: str) -> bool:
    return message.startswith(("assert", "AssertionError", "Failed"))


def blames_surroundings(end: Finished) -> bool:
    # If the error came up through a changed file, the candidate asked for the forbidden thing itself.
    is_its_own = end.through_change or is_assertion(end.message)
    return end.ending == Ending.FAILED and not is_its_own and bool(obstacle_in(end.message))


def process_failure(report: Report) -> Rejection | None:
    where = report.running.test if report.running else RUNNER
    if report.exit.limit is Limit.TIME:
        return Verdict.TIMEOUT, Problem(Code.TIMED_OUT, where, f"{report.seconds:.0f}")
    if report.exit.limit is Limit.DISK:
        return Verdict.CRASHED, Problem(Code.WROTE_TOO_MUCH, where)
    if report.exit.limit is Limit.MEMORY:
        return Verdict.CRASHED, Problem(Code.USED_TOO_MUCH_MEMORY, where)
    if report.exit.sandbox_failed:
        return Verdict.ERROR, Problem(Code.SANDBOX_FAILED, "sandbox", report.last_words)
    if report.running or report.status != report.exit.code:
        if name := signal_behind(report.exit.code):
            return Verdict.CRASHED, Problem(Code.KILLED, where, name)
        return Verdict.CRASHED, Problem(Code.EXITED_EARLY, where, str(report.exit.code))
    if report.collected is None:
        return Verdict.FAILED, Problem(Code.PYTEST_DID_NOT_START, "collection", report.last_words)
    return None


def failure_among(results: Sequence[CaseResult], report: Report) -> Rejection | None:
    if not (failures := [result for result in results if result.ending is not Ending.PASSED]):
        return None
    ends = [report.finished.get(failure.test) for failure in failures]
    own = [failure for failure, end in zip(failures, ends, strict=True) if not (end and blames_surroundings(end))]
    first = (own or failures)[0]
    if not own:
        return Verdict.ERROR, Problem(Code.TEST_CANNOT_WORK_HERE, first.test, first.message)
    if report.status == 0 and all(end and end.retried for end in ends):
        return Verdict.FLAKY, Problem(Code.PASSED_ON_RETRY, first.test)
    return Verdict.FAILED, problem_of(first)


def problem_of(result: CaseResult) -> Problem:
    return Problem(_CODES.get(result.ending, Code.TEST_FAILED), result.test, result.message)


def _newly_collected(plan: Plan, report: Report) -> list[str]:
    """Tests that show up only now: their file did not import before, or their parameters come from the change."""
    known, functions = set(plan.job.known), {TestId.of(test).function for test in plan.selection.tests}
    new = (TestId.of(test) for test in report.collected or () if test not in known and not plan.is_excluded(test))
    return [test.text for test in new if test.function in functions or any(map(test.lies_in, plan.selection.files))]


def _opts_out(end: Finished) -> bool:
    is_excused = end.expected_to_fail or (end.ending == Ending.SKIPPED and not end.through_change)
    return is_excused and end.ending not in BROKEN


def rewritten_file(report: Report) -> Rejection | None:
    """Once a test has rewritten a changed file, the tests after it may have judged other bytes."""
    return None if report.intact else (Verdict.FAILED, Problem(Code.FILE_REWRITTEN, RUNNER))


def _session_failure(plan: Plan, report: Report, results: Sequence[CaseResult]) -> Rejection | None:
    if not results:
        return Verdict.FAILED, Problem(Code.NO_TEST_RAN, "collection")
    if rewritten := rewritten_file(report):
        return rewritten
    # A plugin can fail a session merely for being partial, as by finding unused snapshots. So its objection counts here
    # only if it had none to the current code. An accept, which runs the whole suite, decides the rest.
    if report.status and plan.baseline.status == 0 and not (report.errors or report.broken):
        return Verdict.FAILED, Problem(Code.PYTEST_ENDED_BADLY, RUNNER, report.last_words)
    return None
