"""Refine: send one candidate back to the model with the user's own words."""

from collections.abc import Callable

from audition.errors import Refusal
from audition.model.run import Run
from audition.sampling.sampler import Sampler
from audition.service.checkout import Checkout
from audition.service.runs.audition import Order
from audition.service.runs.child import checking_again, child_of


async def refine(
    checkout: Checkout,
    run: Run,
    name: str,
    words: str,
    sampler: Sampler,
    publish: Callable[[Run], None],
    count: int = 1,
) -> Run:
    """A child run that holds the same candidates, and then `count` revisions of the one called `name`.

    The others are checked again while the model writes, since the project may have changed since their verdicts.
    """
    parent = run.candidate(name)
    if not words.strip():
        raise Refusal(f"Say what should change in {name}.")
    if parent.reply.error:
        raise Refusal(f"{name} holds no reply to refine: {parent.reply.error}")
    order = Order(checkout, run.target, run.request, sampler.settings, sampler)
    child = child_of(run, order, publish)
    async with checking_again(run, order, child) as audition:
        await audition.revise(parent, words.strip(), count)
    return child.run
