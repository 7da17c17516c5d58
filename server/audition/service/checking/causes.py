"""Where one changed function calls another, find out whose change causes a difference.

A third version tells: the candidate, with that one function as it was. If it differs from the base in the same way,
the function's own change is not the cause.
"""

import asyncio
import re

from msgspec.structs import replace

from audition.behaviour.search.places import callee_of
from audition.model.agreement import Finding, Observation
from audition.model.code import Target
from audition.model.review import Behaviour, ReviewedFunction
from audition.service.checking.attempt import Attempt
from audition.service.checking.comparing import ReviewComparison, described
from audition.service.comparing.each_function import EachFunction
from audition.service.comparing.versions import Versions

_BASE, _REVERTED, _CANDIDATE = range(3)


async def settle_causes(attempt: Attempt, comparison: ReviewComparison) -> None:
    """For a review of one candidate."""
    differing = [function for function in attempt.compared if function.behaviour is Behaviour.DIFFERS]
    tests = {function.target: set(attempt.reaching.get(function.target, ())) for function in differing}
    sharing = {own: [other for other in tests if other != own and tests[own] & tests[other]] for own in tests}
    cleared = []
    for function in differing:
        seen = comparison.seen[function.target]
        if sharing[function.target] and seen.findings[0].beyond_focus:
            own = await _own_findings(attempt, function, seen, comparison.comparisons[function.target])
            if own:
                attempt.update_functions([described(function, replace(seen, findings=tuple(own)), _CANDIDATE, True)])
            elif own is not None:
                cleared.append(function)
    causes = tests.keys() - {function.target for function in cleared}
    # A difference must stay some function's, even where no one change alone accounts for it.
    for function in (function for function in cleared if causes.intersection(sharing[function.target])):
        direct = tuple(found for found in function.differences if _calls(attempt, function.target, found.call))
        if direct:
            attempt.update_functions([replace(function, differences=direct, is_indirect=True)])
        else:
            seen = replace(comparison.seen[function.target], findings=())
            attempt.update_functions([described(function, seen, _CANDIDATE, True)])


async def _own_findings(
    attempt: Attempt, function: ReviewedFunction, seen: Observation, first: EachFunction
) -> list[Finding] | None:
    """The differences that go away with its change. None if that cannot be told."""
    target, compared, (base, candidate) = function.target, first.versions.compared, first.versions.revisions
    if (reverted := attempt.without_change_to(function)) is None:
        return None
    revisions = [base, candidate.with_files({target.path: reverted.files[target.path]}), candidate]
    sources = list({path: None for modules in compared.modules for path in modules})
    versions = await asyncio.to_thread(
        Versions.of_wide_change, revisions, compared.targets, True, sources, compared.moved_from
    )
    found: dict[Target, Observation] = {}
    again = EachFunction(
        first.runner,
        versions,
        first.reaching,
        first.known,
        found.__setitem__,
        first.tries,
        (),
        [_BASE, _REVERTED],
    )
    witnesses = [finding.trial for finding in seen.findings if finding.trial]
    await again.search([target], witnesses, frozenset({(_BASE, _CANDIDATE), (_REVERTED, _CANDIDATE)}))
    differing = [finding for finding in found[target].findings if finding.parts(_BASE, _CANDIDATE)]
    if not any(finding.result_of(_REVERTED) for finding in differing):
        return None
    return [finding for finding in differing if finding.parts(_REVERTED, _CANDIDATE)]


def _calls(attempt: Attempt, target: Target, code: str) -> bool:
    name = callee_of(attempt.change.after[target.path].functions[target.name])
    return bool(re.search(rf"\b{re.escape(name)}\b", code.rpartition("\n")[2]))
