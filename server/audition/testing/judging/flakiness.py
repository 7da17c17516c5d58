"""Compare a verdict with earlier ones for the same code. Code that both passed and failed stays flaky on a retry."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from audition.model import Value
from audition.model.checks import Outcome, Verdict
from audition.model.code import Revision
from audition.model.problems import Code, Problem
from audition.testing.cache import ResultCache, stamps
from audition.testing.selecting.plan import Plan

_DECISIVE = (Verdict.PASSED, Verdict.FAILED, Verdict.FLAKY)  # a timeout or a crash may be the machine's doing


class _Earlier(Value, frozen=True):
    verdict: Verdict
    check: str | None
    time: int  # nanoseconds


def against_earlier(
    cache: ResultCache, plan: Plan, revision: Revision, outcome: Outcome, outside: Iterable[str]
) -> Outcome:
    """`outside` are the files beyond the project that its tests read."""
    # What a shared service holds cannot be compared, so a new verdict there may well have a good reason.
    if outcome.verdict not in _DECISIVE or plan.uses_service:
        return outcome
    key = f"verdict/{cache.key(revision.files, plan.selection.tests, plan.selection.excluded)}"
    earlier = cache.store.recall(key, _Earlier)
    if earlier and earlier.verdict is not outcome.verdict:
        last_change = max(stamps((*plan.outside, *outside, *cache.project.outside_inputs)).values())
        if last_change <= earlier.time:
            problem = Problem(Code.PASSED_AND_FAILED, outcome.check or earlier.check or "")
            outcome = replace(outcome, verdict=Verdict.FLAKY, problem=problem)
    cache.store.remember(key, _Earlier(outcome.verdict, outcome.check, time.time_ns()))
    return outcome
