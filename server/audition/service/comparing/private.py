"""A private function matters only by what it does to its callers, which may make up for a change in it."""

import dataclasses
import re

from msgspec.structs import replace

from audition.model.agreement import Finding, Observation
from audition.model.code import Target
from audition.service.comparing.limits import Gap
from audition.service.comparing.lineup import CALLERS, Lineup, SearchPlan


def needs_its_callers(function: Target, seen: Observation, lineup: Lineup, plan: SearchPlan) -> bool:
    """Whether some difference was seen only by calling the function itself. The user may ask for just that."""
    is_asked_for = any(_names(code, function) for code in plan.tries)
    return function in lineup.callers and bool(_direct(function, seen)) and not is_asked_for


def of_its_callers(function: Target, lineup: Lineup) -> Lineup:
    """The calls from within them are not compared, so theirs stand for the function's."""
    tests = lineup.subjects[function]
    return replace(
        lineup,
        functions=[*lineup.callers[function], function],
        subjects={CALLERS: tests},
        job=dataclasses.replace(lineup.job, tests=tuple(tests), modules=(function.path,)),
        is_apart=False,
        callers={},
    )


def as_its_callers_see_it(function: Target, seen: Observation, outside: Observation, plan: SearchPlan) -> Observation:
    """A direct call stops counting only if the callers were compared as far as the function itself was."""
    direct = _direct(function, seen)
    public = [finding for finding in (*seen.findings, *outside.findings) if not _names(finding.call, function)]
    seen = replace(seen, findings=tuple(public), in_tests={**outside.in_tests, **seen.in_tests})
    reached_less = sum(map(len, outside.unreached.values())) > sum(map(len, seen.unreached.values()))
    if outside.obstacle or reached_less or not outside.calls or not set(outside.gaps) <= {plan.no_search}:
        return replace(seen, findings=(*public, *direct))
    if public:
        return seen
    outcomes = " or ".join(f"`{result.shown}`" for result in direct[0].results)
    return replace(seen, gaps=(Gap.UNSEEN_BY_CALLERS.format(direct[0].call, outcomes), *seen.gaps))


def _direct(function: Target, seen: Observation) -> list[Finding]:
    return [finding for finding in seen.findings if _names(finding.call, function)]


def _names(code: str, function: Target) -> bool:
    return bool(re.search(rf"\b{re.escape(function.plain_name)}\b", code))
