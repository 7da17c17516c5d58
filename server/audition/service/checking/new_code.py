"""Say what the recommended candidate's pass is worth. It comes last, so that no verdict waits for it."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.behaviour.ranking import recommend
from audition.model.agreement import Tried
from audition.model.review import Behaviour
from audition.model.run import Candidate, Run
from audition.service.checking.progress import Progress
from audition.service.checking.tested import Tested
from audition.service.comparing.budget import Budget
from audition.service.comparing.limits import Limit, Obstacle, why_no_search
from audition.service.comparing.lineup import SearchPlan
from audition.testing.running.runner import Runner

_MOST_SHARE = 1 / 3


def share_for_new_code(run: Run) -> float:
    """Of the budget, which the comparison must leave."""
    listed = sum(len(candidate.review.functions) for candidate in run.passing if candidate.review)
    return min(sum(len(candidate.new_functions) for candidate in run.passing) / (listed or 1), _MOST_SHARE)


async def add_strength(runner: Runner, all_tested: Sequence[Tested], budget: Budget, progress: Progress) -> None:
    run = progress.run
    if run.is_of_one_change:
        due = run.candidates
    elif run.baseline and run.baseline.request.strict:  # any of them could make it clear
        due = run.passing
    else:
        due = (run.candidate(best),) if (best := recommend(run, among=run.passing)) else ()
    by_id = {tested.change.id: tested for tested in all_tested}
    for candidate in filter(_has_new_behaviour, due):
        if tested := by_id.get(candidate.id):
            await _add_to(candidate, tested, runner, budget, progress)


async def _add_to(candidate: Candidate, tested: Tested, runner: Runner, budget: Budget, progress: Progress) -> None:
    run, lineage = progress.run, progress.lineage
    # A later search of the same versions adds only to their comparison, and a change that fails has no pass to weigh.
    is_only_for_tries, no_search = bool(lineage.seed) or not candidate.passed, why_no_search(runner)
    plan = SearchPlan(budget, no_search, tries=_not_compared(run, candidate), is_only_for_tries=is_only_for_tries)
    if not plan.tries and (is_only_for_tries or (no_search and not candidate.review)):
        return
    # Slow to import, and a review that only finds the same behaviour never needs it.
    from audition.service.new_code.strength import strength_of
    from audition.service.new_code.subjects import Subjects

    strength, tried = await strength_of(runner, Subjects(tested, candidate), plan, progress.doing)
    if not is_only_for_tries or Obstacle.is_ours(strength.gap):
        progress.change(candidate.id, strength=strength)
    _show_tries(progress, candidate, [each for each in tried if not each.why_not])


def _has_new_behaviour(candidate: Candidate) -> bool:
    functions = candidate.review.functions if candidate.review else None
    return functions is None or any(f.behaviour in (Behaviour.NEW, Behaviour.DIFFERS) for f in functions)


def _not_compared(run: Run, candidate: Candidate) -> list[str]:
    """The user's code that showed nothing of the changed functions, and may be meant for the new ones."""
    compared = {each.call for each in candidate.tried if not each.why_not}
    return [code for code in run.request.tries if candidate.new_functions and code not in compared]


def _show_tries(progress: Progress, candidate: Candidate, tried: Sequence[Tried]) -> None:
    by_call = {each.call: each for each in (*candidate.tried, *tried)}
    outdated = {
        Limit.NOT_TRIED.format(each.call, each.why_not) for each in candidate.tried if by_call[each.call] != each
    }
    progress.change(candidate.id, tried=tuple(by_call.values()))
    if agreement := progress.run.agreement:
        progress.update(agreement=replace(agreement, limits=tuple(x for x in agreement.limits if x not in outdated)))
