"""Which of the tests that came up in a control run do not count, and why."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace

from audition.guest.audition_guest.messages import Job
from audition.model.checks import Ending
from audition.model.problems import Code, Problem
from audition.testing.judging.judge import Judge
from audition.testing.running.report import BROKEN, Report
from audition.testing.selecting.question import Question

UnderControl = Callable[[Job], Awaitable[Report]]


def never_counting(
    question: Question, probed: Report, baseline: Report, retried: Collection[str]
) -> dict[str, Problem]:
    """Skips, expected failures, doctests that the project itself does not keep true, and files that do not import."""
    is_working_code = not (question.is_recheck or any(parsed.function.is_stub for parsed in question.targets))
    doctests = {doctest.test for doctest in question.every_test.doctests if is_working_code}
    aside = {}
    for test, end in baseline.finished.items():
        if question.must_pass(test):
            continue
        if end.expected_to_fail or (end.ending == Ending.XFAILED and not end.through_change):
            aside[test] = Problem(Code.EXPECTED_TO_FAIL, test)
        elif end.ending == Ending.SKIPPED and not end.through_change:
            aside[test] = Problem(Code.SKIPS_ANYWAY, test, end.message)
        elif test in doctests and end.ending in BROKEN:
            aside[test] = Problem(Code.DOCTEST_ALREADY_FAILS, test)
    errors = {path: error for path, error in probed.errors.items() if path not in retried} | baseline.errors
    for path, error in errors.items():
        is_tied = path not in probed.errors or probed.errors[path].marked or question.must_pass(path)
        is_in_changed_code = any(f"{changed}:" in error.detail for changed in question.control.files)
        if path and not (is_tied or is_in_changed_code or question.wants_a_new_name(error.message)):
            aside[path] = Problem(Code.CANNOT_BE_IMPORTED, path, error.message)
    return aside


async def failing_unrelated(
    under_control: UnderControl, suspects: Sequence[str], baseline: Report, job: Job, prerequisites: Collection[str]
) -> dict[str, Problem]:
    """Tests that fail with the control and without it, and never reach it in a process of their own."""
    undecided = [test for test in suspects if baseline.ended(test) in BROKEN]
    while undecided:
        alone = await under_control(replace(job, tests=(*prerequisites, *undecided), files=()))
        tied = {test for test, end in alone.finished.items() if end.hit or end.marked}
        if alone.imported or (alone.hits and not tied):
            return {}
        if tied.isdisjoint(undecided):
            break
        # Whichever came first may have filled a cache for the rest, so try those again without it.
        undecided = [test for test in undecided if test not in tied]
    return {test: Problem(Code.FAILS_UNRELATED, test, baseline.finished[test].message) for test in undecided}


async def failing_by_chance(judge: Judge, suspects: Sequence[str], baseline: Report) -> dict[str, Problem]:
    """The `judge` has the control as its candidate. Damage that is carried from there shows every time."""
    probed = judge.first
    if probed.imported:  # every test may have met the damage
        return {}
    doubted = [test for test in suspects if probed.ended(test) in BROKEN and baseline.ended(test) is Ending.PASSED]
    damaged = (await judge.rule(doubted)).worse
    return {test: Problem(Code.FAILS_BY_CHANCE, test) for test in doubted if test not in damaged}
