"""Where one changed function calls another, find out whose change causes a difference.

A third version tells: the candidate, with that one function as it was. If it differs from the base in the same way,
the function's own change is not the cause.
"""

import re
import time
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from audition.behaviour.search.places import callee_of
from audition.model.agreement import Observation
from audition.model.code import Target
from audition.model.progress import Meter
from audition.model.review import ReviewedFunction
from audition.model.samples import Activity
from audition.service.checking.changes import Change
from audition.service.checking.tested import Tested
from audition.service.comparing.described import described
from audition.service.comparing.limits import Gap
from audition.service.comparing.lineup import Lineup, SearchPlan
from audition.service.comparing.lineups import comparable
from audition.service.comparing.side_by_side import side_by_side
from audition.testing.running.runner import Runner

_BASE, _REVERTED, _CANDIDATE = range(3)
_SECONDS_OVER_BUDGET = 8
_GOAL = frozenset({(_BASE, _CANDIDATE), (_REVERTED, _CANDIDATE)})


async def with_causes(
    runner: Runner,
    tested: Tested,
    lineup: Lineup,
    plan: SearchPlan,
    seen: Mapping[Target, Observation],
    on_activity: Callable[[Activity], None],
) -> dict[Target, ReviewedFunction]:
    """For a review of one candidate: the functions whose results change once the causes are known."""
    differing = {f.target: f for f in comparable(tested) if f.target in seen and seen[f.target].findings}
    tests = {target: set(lineup.subjects[target]) for target in differing}
    sharing = {one: {other for other in tests if other != one and tests[one] & tests[other]} for one in tests}
    in_doubt = [target for target in differing if sharing[target] and seen[target].findings[0].beyond_focus]
    settled: dict[Target, ReviewedFunction] = {}
    cleared: dict[Target, Observation] = {}
    meter = Meter("Finding the causes", "functions")
    deadline = time.monotonic() + plan.budget.seconds_left + _SECONDS_OVER_BUDGET
    for done, target in enumerate(in_doubt):
        if time.monotonic() > deadline:  # the rest keep their differences, which then need a decision
            break
        on_activity(meter.at(done, len(in_doubt)))
        witnesses = [finding.trial for finding in seen[target].findings if finding.trial]
        its_plan = replace(plan, share=1 / (len(in_doubt) - done), witnesses=witnesses, goal=_GOAL)
        with plan.budget.spending():  # on starting the processes too, or many causes would take many times the budget
            again = await _by_its_own_change(runner, tested.change, differing[target], lineup, its_plan)
        if again is None:
            continue
        gaps = tuple(dict.fromkeys((*seen[target].gaps, *again.gaps)))
        its_own = replace(
            seen[target], findings=again.findings, gaps=gaps, obstacle=seen[target].obstacle or again.obstacle
        )
        if again.findings:
            settled[target] = described(differing[target], its_own, _CANDIDATE, True)
        else:
            cleared[target] = its_own
    for target, its_own in cleared.items():
        # A difference must stay some function's, even where no one change alone accounts for it.
        if sharing[target] <= cleared.keys():
            continue
        function = described(differing[target], seen[target], 1, True)
        if Gap.CUT_SHORT in its_own.gaps:  # there was no time to see whether it has a difference of its own too
            settled[target] = replace(function, is_indirect=True, gaps=(Gap.CUT_SHORT.value,))
        elif direct := tuple(found for found in function.differences if _calls(tested.change, target, found.call)):
            settled[target] = replace(function, differences=direct, is_indirect=True)
        else:
            settled[target] = described(function, its_own, _CANDIDATE, True)
    return settled


async def _by_its_own_change(
    runner: Runner, change: Change, function: ReviewedFunction, lineup: Lineup, plan: SearchPlan
) -> Observation | None:
    """With only the differences that go away with the function's change. None if that cannot be told."""
    target, (base, candidate) = function.target, lineup.revisions
    if (reverted := change.without_change_to(function)) is None:
        return None
    tests = lineup.subjects[target]
    if not plan.budget.seconds_left:  # then only the known witnesses are tried
        tests = [test for test in tests if any(trial.home == test for trial in plan.witnesses)]
    three = replace(
        lineup,
        revisions=[base, candidate.with_files({target.path: reverted.files[target.path]}), candidate],
        subjects={target: tests},
        may_fail=[_BASE, _REVERTED],
    )
    seen = (await side_by_side(runner, three, plan, with_own_calls=False)).by_subject[target]
    differing = [finding for finding in seen.findings if finding.parts(_BASE, _CANDIDATE)]
    if not any(finding.result_of(_REVERTED) for finding in differing):
        return None
    return replace(seen, findings=tuple(finding for finding in differing if finding.parts(_REVERTED, _CANDIDATE)))


def _calls(change: Change, target: Target, code: str) -> bool:
    name = callee_of(change.after[target.path].functions[target.name])
    return bool(re.search(rf"\b{re.escape(name)}\b", code.rpartition("\n")[2]))
