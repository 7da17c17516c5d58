"""Review an agent's work, and say what it should be sent back for: each finding once, and never for ever."""

import asyncio

from msgspec.structs import replace

from audition import settings
from audition.errors import Refusal
from audition.model.review import Review, ReviewRequest
from audition.model.run import Candidate, Request, Run
from audition.service.checkout import Checkout
from audition.service.reviews.review import ReviewSpec, review
from audition.service.stops import memory
from audition.service.stops.memory import Memory

_MOST_IN_A_ROW = 3
_SECONDS = 540  # agents give a hook 600


async def new_findings(checkout: Checkout, state: str, was_sent_back: bool) -> tuple[Run, Candidate] | None:
    """The review, and its change with only the findings that are new. None if the agent may stop."""
    known = memory.recall(checkout.repo)
    in_a_row = known.in_a_row * was_sent_back
    if in_a_row >= _MOST_IN_A_ROW:
        return None  # what is left is found when the agent next stops of its own accord
    run = await _reviewed(checkout)
    found = _findings(run.candidates[0]) if run.has_change else frozenset[str]()
    new = found - known.told
    # A finding that was mended is reported again if it returns, but not while the agent is being sent back:
    # two findings that cause each other would keep it going.
    told = found | known.told if new and was_sent_back else found
    # Kept before the agent hears of it, or a cache that fails could cause a loop.
    memory.keep(checkout.repo, Memory(state, told, in_a_row + bool(new)))
    return (run, _only(run.candidates[0], new)) if new else None


async def _reviewed(checkout: Checkout) -> Run:
    try:
        async with asyncio.timeout(_SECONDS):
            return await review(ReviewSpec(checkout, ReviewRequest(), Request(), settings.load), lambda _: None)
    except TimeoutError:
        raise Refusal("It took longer than an agent waits for a hook. Run `audition review` yourself.") from None


def _findings(change: Candidate) -> frozenset[str]:
    """Each by what it is about, since its words and its witness vary from one review to the next."""
    found, outcome = change.review or Review(""), change.outcome
    failing = [result.test for result in outcome.failures] if outcome else []
    failing += [outcome.problem.subject] if outcome and outcome.problem else []
    silenced = (f"silenced {own.test}" for own in found.test_changes if own.hides_a_failure)
    return frozenset((*failing, *silenced, *(str(function.target) for function in found.unexplained)))


def _only(change: Candidate, wanted: frozenset[str]) -> Candidate:
    assert change.review and change.outcome
    problem = change.outcome.problem
    outcome = replace(
        change.outcome,
        problem=problem if problem and problem.subject in wanted else None,
        results=tuple(result for result in change.outcome.results if result.test in wanted),
    )
    found = replace(
        change.review,
        functions=tuple(own for own in change.review.functions if str(own.target) in wanted),
        test_changes=tuple(own for own in change.review.test_changes if f"silenced {own.test}" in wanted),
    )
    return replace(change, outcome=outcome, review=found)
