"""Why candidates did not pass, once for all those that share a cause."""

from collections import Counter
from collections.abc import Iterable

from audition.errors import first_sentence
from audition.model.checks import Ending
from audition.model.problems import Code
from audition.model.run import Candidate, Run
from audition.model.test_id import TestId
from audition.present import problems, words
from audition.present.escape import one_line, quoted


def by_cause(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    """The commonest cause first, and those that got no verdict last."""
    folded: dict[tuple[object, ...], list[Candidate]] = {}
    for candidate in candidates:
        folded.setdefault(_cause(candidate), []).append(candidate)
    return sorted(folded.values(), key=lambda same: (not same[0].is_judged, not same[0].edits, -len(same)))


def verdict(candidate: Candidate) -> str:
    if candidate.is_lost:
        return "no reply"
    if candidate.outcome is None:
        return "checking"
    return "cancelled" if words.was_cancelled(candidate) else candidate.outcome.verdict


def reason(candidate: Candidate, limit: int = 120) -> str:
    problem = candidate.outcome.problem if candidate.outcome else None
    if problem is None or problem.code is Code.CANCELLED:
        return ""
    if problem.code is Code.TEST_FAILED and problem.detail:
        test, message = TestId.of(problem.subject).within_file, problem.detail.removeprefix("AssertionError: ")
        return f"{quoted(test, limit // 2)}: {quoted(message, limit)}"
    return one_line(problems.short_reason(candidate.outcome), 3 * limit)


def failed_by_all(run: Run) -> list[str]:
    """The tests that every candidate which was tested has failed."""
    tested = [c.outcome for c in run.candidates if c.outcome and c.outcome.total]
    failed = [{r.test for r in outcome.failures if r.ending is not Ending.MISSING} for outcome in tested]
    return [r.test for outcome in tested[:1] for r in outcome.failures if all(r.test in tests for tests in failed)]


def common_cause(run: Run) -> str | None:
    """A few words on what stopped the most candidates, for a run in which none passed."""
    if run.passing or not (judged := [candidate for candidate in run.candidates if candidate.is_judged]):
        return None
    failing = (
        dict.fromkeys(TestId.of(r.test).function for r in c.outcome.failures if r.ending is Ending.FAILED)
        for c in judged
        if c.outcome
    )
    test, count = max(Counter(test for tests in failing for test in tests).items(), key=lambda p: p[1], default=("", 0))
    same = by_cause(judged)[0] if count else max(by_cause(judged), key=len)
    number = max(count, len(same))
    who = judged[0].id if len(judged) == 1 else f"all {number}" if number == len(judged) else str(number)
    if count >= len(same):
        return f"{who} {'fails' if number == 1 else 'fail'} {quoted(TestId.of(test).name or test, 40)}"
    return f"{who} {verdict(same[0])}: {one_line(first_sentence(problems.short_reason(same[0].outcome))[:-1], 60)}"


def _cause(candidate: Candidate) -> tuple[object, ...]:
    """A test's cases count as one. A revision that the user asked for is never folded away."""
    if not (candidate.outcome and (problem := candidate.outcome.problem)):
        return (None,)
    what = first_sentence(problem.detail) if problem.code is Code.QUOTED else TestId.of(problem.subject).function
    return candidate.outcome.verdict, problem.code, what, candidate.origin.words
