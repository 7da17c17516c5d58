"""Name the ending of a test, and of the process that ran it."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Finished
from audition.model.checks import CaseResult, Ending, Outcome, Verdict
from audition.model.problems import RUNNER, Code, Problem, obstacle_in
from audition.platform.launch import Limit
from audition.platform.system import signal_behind
from audition.testing.running.report import BROKEN, Report

KEPT_OUTPUT_CHARACTERS = 6_000

Rejection = tuple[Verdict, Problem]

_CODES = {Ending.SKIPPED: Code.TEST_SKIPPED, Ending.XFAILED: Code.TEST_XFAILED, Ending.MISSING: Code.TEST_NEVER_RAN}


def outcome_of(results: Sequence[CaseResult], rejection: Rejection | None, report: Report) -> Outcome:
    verdict, problem = rejection or (Verdict.PASSED, None)
    is_explained = rejection is None or any(result.detail for result in results)
    output = "" if is_explained else report.exit.output[-KEPT_OUTPUT_CHARACTERS:]
    return Outcome(verdict, problem, tuple(results), output, seconds=report.seconds)


def rejected(outcome: Outcome, verdict: Verdict, problem: Problem, output: str) -> Outcome:
    """For a candidate that passed its relevant tests, and then failed something else."""
    return replace(outcome, verdict=verdict, problem=problem, output=output[-KEPT_OUTPUT_CHARACTERS:])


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
    return after.ended(test) in BROKEN and not has_broken(test, before)


def has_broken(test: str, report: Report) -> bool:
    """Whether it failed, hung or ended its process, or its file could not be imported."""
    return report.ended(test) in BROKEN or report.import_error(test) is not None


def stopped_by_the_sandbox(results: Iterable[CaseResult]) -> Problem | None:
    """For tests that do no better on the base. Outside the sandbox, the change might be what fails them."""
    lines = {result.test: line for result in results if (line := result.obstacle)}
    tests = tuple(lines)
    return Problem(Code.TESTS_CANNOT_WORK_HERE, tests[0], lines[tests[0]], tests) if tests else None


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


def rewritten_file(report: Report) -> Rejection | None:
    """Once a test has rewritten a changed file, the tests after it may have judged other bytes."""
    return None if report.intact else (Verdict.FAILED, Problem(Code.FILE_REWRITTEN, RUNNER))
