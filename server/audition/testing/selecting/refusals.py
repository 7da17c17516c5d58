"""The ways in which a search for relevant tests can end without a plan."""

import difflib
from collections.abc import Mapping, Sequence

from audition.errors import Refusal
from audition.model.problems import Blocked, Code, NoTests, Problem
from audition.model.test_id import TestId
from audition.testing.judging.verdict import blames_surroundings
from audition.testing.running.report import Report
from audition.testing.selecting.question import Question


def require_a_start(probed: Report, command: str) -> None:
    if probed.collected is None and not probed.errors[""].marked:
        said = "it timed out before any test ran" if probed.exit.limit else probed.last_words
        raise Blocked(Problem(Code.SUITE_DID_NOT_START, command, said))


def require_known(question: Question, known: Sequence[str], may_be_unknown: bool) -> None:
    """A test that the user named must exist, unless it may lie in a file that cannot be imported yet."""
    request = question.request
    for pattern in (
        () if may_be_unknown or request.from_record or question.is_wide else (*request.excluded, *request.must_pass)
    ):
        if not any(TestId.of(test).matches(pattern) for test in known):
            nearest = difflib.get_close_matches(pattern, known, n=1, cutoff=0)
            raise Refusal(f"There is no test {pattern}." + "".join(f" Did you mean {test}?" for test in nearest))


def require_sound_set_up(question: Question, tests: Sequence[str], baseline: Report) -> None:
    for test, example in question.every_test.examples.items():
        if test not in tests and not question.is_excluded(test):
            ended = baseline.finished.get(test)
            why = (
                f"fails before it reaches {question.name}: {ended.message}" if ended else f"never calls {question.name}"
            )
            raise Refusal(f"The example `{example}` {why}. Correct it and try again.")
    for end in (baseline.finished[test] for test in tests if test in baseline.finished):
        if blames_surroundings(end):
            raise Blocked(Problem(Code.RELEVANT_TEST_CANNOT_WORK_HERE, end.test, end.message))


def nothing_judges(
    question: Question, probed: Report, aside: Mapping[str, Problem], reached: Sequence[str] = ()
) -> NoTests:
    broken = [(path, error.message) for path, error in probed.errors.items()]
    broken += [(test, probed.finished[test].message) for test in probed.broken]
    tried, unprobed = len(probed.finished), len(probed.collected or ()) - len(probed.finished)
    if left_out := [test for test in reached if test in aside or question.is_excluded(test)]:
        why = aside.get(left_out[0], Problem(Code.EXCLUDED, left_out[0]))
        cause = Problem(Code.REACHES_BUT_DOES_NOT_COUNT, left_out[0], cause=why)
    elif reached:
        cause = Problem(Code.PASSES_UNDER_CONTROL, reached[0])
    elif broken:
        cause = Problem(Code.OTHER_TESTS_ARE_BROKEN, *broken[0])
    elif unprobed > 0:
        cause = Problem(Code.PROBING_RAN_OUT, str(tried), str(unprobed))
    else:
        cause = Problem(Code.NO_TEST_CALLS_IT, str(tried)) if tried else Problem(Code.NO_TESTS_FOUND)
    return NoTests(Problem(Code.NO_TEST_CAN_JUDGE, question.name, cause=cause))
