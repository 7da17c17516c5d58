"""Problems and failures, in words."""

import shlex

from audition.errors import Refusal, describe_os_error
from audition.model.checks import Outcome
from audition.model.problems import Blocked, Code, Obstacle, Problem, obstacle_in
from audition.model.test_id import TestId
from audition.present.words import some

_NAMED = 5

# `{and_detail}` is the detail after a colon, or nothing. `{advice}` is what to do if the detail shows an obstacle.
_WORDS = {
    Code.QUOTED: "{detail}",
    Code.TEST_FAILED: "{subject} failed{and_detail}",
    Code.TEST_SKIPPED: "{subject} was skipped{and_detail}",
    Code.TEST_XFAILED: "{subject} gave up as an expected failure{and_detail}",
    Code.TEST_NEVER_RAN: "{subject} never ran",
    Code.TEST_CANNOT_WORK_HERE: "{subject} cannot work here: {detail}. {advice}",
    Code.PASSED_ON_RETRY: "{subject} failed, and passed when it was run again",
    Code.PASSED_AND_FAILED: "{subject} has both passed and failed on this same code",
    Code.BREAKS_OTHER_TEST: "what it changes outside the function breaks {subject}{and_detail}",
    Code.TIMED_OUT: "{subject} was still running after {detail} s",
    Code.WROTE_TOO_MUCH: "{subject} wrote more than the `scratch_mb` setting allows",
    Code.USED_TOO_MUCH_MEMORY: "{subject} used more than the `memory_mb` setting allows",
    Code.KILLED: "{subject} was killed by {detail}",
    Code.EXITED_EARLY: "{subject} ended its process early, with exit code {detail}",
    Code.SANDBOX_FAILED: "the sandbox could not start: {detail}",
    Code.PYTEST_DID_NOT_START: "the tests could not start: {detail}",
    Code.PYTEST_ENDED_BADLY: "its tests passed, but the runner itself failed: {detail}",
    Code.NO_TEST_RAN: "no test ran",
    Code.FILE_REWRITTEN: "a changed file was rewritten while its tests ran",
    Code.COMMAND_FAILED: "`{subject}` failed{and_detail}",
    Code.COMMAND_HIT_LIMIT: "`{subject}` passed its {detail} limit",
    Code.CANCELLED: "the run was cancelled before its checks ended",
    Code.EXPECTED_TO_FAIL: "it is marked as an expected failure",
    Code.SKIPS_ANYWAY: "it skips for the current code too{and_detail}",
    Code.DOCTEST_ALREADY_FAILS: "the current function fails it too, and the project does not run it",
    Code.CANNOT_BE_IMPORTED: "it cannot be collected: {detail}",
    Code.FAILS_UNRELATED: "it fails without reaching the code: {detail}",
    Code.FAILS_BY_CHANCE: "it fails now and then, without reaching the code",
    Code.EXCLUDED: "it was excluded",
    Code.NO_TEST_CAN_JUDGE: "No test can judge {subject}: {cause}. {advice}",
    Code.REACHES_BUT_DOES_NOT_COUNT: "{subject} reaches it, but {cause}",
    Code.PASSES_UNDER_CONTROL: "{subject} calls it, but passes even when it raises an error",
    Code.OTHER_TESTS_ARE_BROKEN: "none reaches it, and {subject} fails for another reason: {detail}",
    Code.PROBING_RAN_OUT: "none of the {subject} tried reaches it, and `probe_seconds` left out {detail}",
    Code.NO_TEST_CALLS_IT: "none of the {subject} tests calls it",
    Code.NO_TESTS_FOUND: "the suite has no tests",
    Code.SUITE_DID_NOT_START: "The tests could not start: {detail}. {advice}",
    Code.RELEVANT_TEST_CANNOT_WORK_HERE: "{subject} cannot work here, whatever the code does: {detail}. {advice}",
    Code.NOTHING_JUDGED: "{subject} could not be judged: {cause}",
    Code.DID_NOT_PASS: "{subject} did not pass: {cause}. Only a candidate that passed can be accepted.",
    Code.OVERRULED: "{subject} does not pass the project's whole suite: {cause}. Nothing was changed.",
    Code.FAILED_AS_REFORMATTED: "{subject}, as the hook or formatter left it, does not pass its tests: {cause}.",
    Code.NEEDS_UNCOMMITTED_FILES: "{subject} passes only with uncommitted changes in {names}{without_them}.",
    Code.NEEDS_SUBMODULE_COMMIT: (
        "{subject} passes only with {names}, which a clone would lack. Commit that in the submodule, and then here."
    ),
    Code.NEEDS_IGNORED_FILES: (
        "{subject} needs {names}, which git ignores, so a clone would lack it. "
        "Commit it with `git add -f`; or, if every checkout makes its own, name it in the `copy` setting."
    ),
    Code.NEEDS_SECRET_FILES: (
        "{subject} needs {names}, which is untracked and seems to hold a secret. "
        "Take the secret out; or, if it may be shared, stage the file and accept again."
    ),
    Code.UNDER_FORMER_SETTINGS: (
        "{cause}. The change edits Audition's settings, and is reviewed under those of its base. "
        "If it needs the new ones, commit them first."
    ),
    Code.NO_CHANGE: "it changes nothing",
    Code.SYNTAX_ERROR: "{detail}",
    Code.UNREADABLE_FILES: "No function in {names} was compared, since it could not be read as Python{and_detail}.",
    Code.DEPENDENCIES_CHANGED: (
        "The dependencies changed in {names}, but both sides ran on the packages that are installed now."
    ),
    Code.NOT_REBUILT: "Nothing was compiled, so both sides ran on your last build, whatever {names} now holds.",
    Code.BINARY_FILES: "Binary, so only the tests could judge the change: {names}.",
    Code.FILES_LEFT_OUT: (
        "The tests saw the change to {names}, but Audition reads no link, submodule, filtered file or file over 10 MB."
    ),
    Code.MODULE_CODE_CHANGED: (
        "Code outside any function changed in {names}. That was compared only as far as the tests use it."
    ),
    Code.CALLERS_NOT_COMPARED: "What it changes outside functions was not compared: {detail}.",
    Code.OUT_OF_REACH: "{subject} other tests use nothing that it changes, so only an accept runs them.",
    Code.OTHER_PROJECT: "Only the tests in {subject} were run, and the change also touches {names}.",
    Code.DATA_CHANGED: "The change to {names} was compared only as far as the tests use it.",
    Code.UNREAD_FILES: "No test reads {names}, and Audition compares only Python code.",
    Code.OTHER_SUITE: (
        "Only the tests in {subject} were run, and {names} has tests of its own. "
        "Review that part by itself: stage it, and give --staged."
    ),
    Code.SUITE_CUT_SHORT: (
        "{detail} of the tests did not run, since `probe_seconds` ended first, or others hung. Raise it, or unset it."
    ),
    Code.TESTS_CANNOT_WORK_HERE: (
        "{names} cannot run here, with or without the change: {detail}. {advice} "
        "To go on without that, give the run or review --exclude-test, or deselect it in the `pytest_args` setting."
    ),
    Code.TESTS_LACK_FILES: (
        "{names} cannot run here, with or without the change: {detail}. Scratch lacks {subject}. "
        "Name it in the `copy` setting, or leave that out with --exclude-test or the `pytest_args` setting."
    ),
    Code.TESTS_TOO_SLOW: (
        "{names} ran out of time, with and without the change. "
        "Raise `timeout`, or leave that out with --exclude-test or the `pytest_args` setting."
    ),
    Code.RECORDED_TESTS_DID_NOT_RUN: "its record names tests that could not be run: {names}",
    Code.TRAILER_DISAGREES: "the trailer names another function than its record does",
    Code.RECORD_IS_NO_PASS: "its record is not of a pass",
}
_ADVICE = {
    Obstacle.USERS_DATABASE: (
        "Let Django create the test database. On PostgreSQL, `TEST.TEMPLATE` can start it as a copy of yours."
    ),
    Obstacle.SERVICE_UNREACHABLE: (
        "If the tests need a local service, start it and set `network = true` in your own config.toml."
    ),
    Obstacle.CHILD_ESCAPES: (
        "Start that Python without `-I`, `-E` or `env -i`, or use bubblewrap: `audition doctor` says how."
    ),
    Obstacle.WRITE_DENIED: (
        "In the sandbox, tests can write only in the project and in their temp folder. "
        "If they need a service or its credentials, set `network = true` in your own config.toml."
    ),
    Obstacle.PORT_TAKEN: "If the tests need a fixed port, set `jobs = 1`.",
    Obstacle.DISK_FULL: "The disk is full: free some space.",
}


def said(problem: Problem) -> str:
    """What happened. It names no flag, so it suits the terminal and the editor alike."""
    cause = said(problem.cause).rstrip(".") if problem.cause else "it is still being checked"
    return (
        _WORDS[problem.code]
        .format(
            subject=problem.subject,
            detail=problem.detail,
            and_detail=f": {problem.detail}" if problem.detail else "",
            names=some(problem.names, _NAMED),
            without_them=f": without them, {problem.detail} does not pass" if problem.detail else "",
            cause=cause,
            advice=advice(_innermost(problem).detail),
        )
        .replace(".  ", ". ")  # where there is no advice
        .strip()
    )


def reason(outcome: Outcome | None) -> str | None:
    return said(outcome.problem) if outcome and outcome.problem else None


def short_reason(outcome: Outcome | None) -> str:
    """For a narrow column: without the test's file, or the words that every failure has."""
    if not (outcome and (problem := outcome.problem)):
        return ""
    test = TestId.of(problem.subject).within_file
    if problem.code is Code.TEST_FAILED and problem.detail:
        return f"{test}: {problem.detail.removeprefix('AssertionError: ')}"
    return said(Problem(problem.code, test, problem.detail, problem.names, problem.cause))


def advice(error: str) -> str:
    """What to do if this error comes from the machine or the sandbox; otherwise nothing."""
    return _ADVICE[obstacle] if (obstacle := obstacle_in(error)) else ""


def refusal(error: Refusal, in_terminal: bool = True) -> str:
    if not isinstance(error, Blocked):
        return str(error)
    return " ".join(filter(None, (said(error.problem), _next_step(error.problem) if in_terminal else "")))


def explain(error: BaseException, in_terminal: bool = True) -> str | None:
    """One plain message for a failure of the user's set-up or machine; None for a bug in Audition."""
    if isinstance(error, BaseExceptionGroup):
        return explain(error.exceptions[0], in_terminal)
    if isinstance(error, Refusal):
        return refusal(error, in_terminal)
    if isinstance(error, ModuleNotFoundError) and not (error.name or "audition").startswith("audition"):
        return (
            f"This needs `{error.name}`, which is not installed. Install all of Audition: `pip install .` in its clone."
        )
    return describe_os_error(error) if isinstance(error, OSError) else None


def _next_step(problem: Problem) -> str:
    """What to do about the problem, in terms of commands and flags."""
    match problem.code:
        case Code.NO_TEST_CAN_JUDGE:
            example = problem.subject.partition(",")[0]
            return f"Write a test that calls it, or give one with --example '{example}(...) == ...'."
        case Code.SUITE_DID_NOT_START:
            return f"Check that `{problem.subject}` works in the project."
        case Code.RELEVANT_TEST_CANNOT_WORK_HERE:
            return "Or leave it out with --exclude-test."
        case Code.NEEDS_UNCOMMITTED_FILES:
            return f"Commit them first, or include them: {' '.join(f'--with {shlex.quote(p)}' for p in problem.names)}"
        case Code.OVERRULED if problem.cause and problem.cause.code is not Code.PYTEST_ENDED_BADLY:
            return f"That check counts from now on: `audition retry {problem.detail}` puts every candidate to it."
    return ""


def _innermost(problem: Problem) -> Problem:
    return _innermost(problem.cause) if problem.cause else problem
