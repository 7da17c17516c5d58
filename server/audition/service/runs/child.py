"""A child run: an earlier run's candidates, checked again. The earlier run and its figures stay as they were."""

import contextlib
from collections.abc import AsyncIterator, Callable

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.agreement import Answer
from audition.model.run import Run, State
from audition.service.checkout import Checkout
from audition.service.runs.audition import Audition, Order, auditioning, new_run
from audition.service.runs.progress import Progress


def child_of(run: Run, order: Order, publish: Callable[[Run], None], *answers: Answer) -> Progress:
    require_current(order.checkout, run)
    fresh = new_run(order, order.checkout.subject(run.target), (*run.answers, *answers))
    return Progress(replace(fresh, parent=run.id, n=run.n, provider=run.provider, prompt=run.prompt), publish)


@contextlib.asynccontextmanager
async def checking_again(run: Run, order: Order, child: Progress) -> AsyncIterator[Audition]:
    async with auditioning(order, order.checkout.subject(run.target), child) as audition:
        for candidate in run.candidates:
            audition.hear(candidate.reply, candidate.parent, candidate.words)
        yield audition


def require_current(checkout: Checkout, run: Run) -> None:
    if run.state is not State.DONE:
        raise Refusal(f"Run {run.id} did not finish. Generate again.")
    if checkout.subject(run.target).function.text != run.function:
        raise Refusal(f"Run {run.id} is out of date: {run.target} has changed since. Generate again.")
