"""Show a run as it goes, and afterwards whichever run is the function's latest."""

import contextlib
from collections.abc import AsyncIterator

from lsprotocol import types

from audition.lsp import confirming, looking, mapping, stored
from audition.lsp.call import Call
from audition.model import digest
from audition.model.problems import Code, NoTests
from audition.model.run import Run
from audition.present import words
from audition.service.checking.progress import Publish
from audition.service.runs.circumstances import Circumstances, circumstances_of


@contextlib.asynccontextmanager
async def watching(call: Call) -> AsyncIterator[Publish]:
    """Yields the callback to which the service publishes each new state of the run."""
    session, state, seen = call.session, call.state, list[Run]()
    session.background.cancel()
    state.failure, checkout = None, await session.checkout(call.document.path)
    async with session.client.working(f"Auditioning {state.name}") as report:

        def publish(run: Run) -> None:
            seen[:], state.run, state.around = [run], run, Circumstances()
            if state.doing.become(words.activity(run)):
                report(state.doing.text)
            session.announce()

        try:
            yield publish
        except NoTests as refusal:
            if refusal.problem.cause and refusal.problem.cause.code is Code.PROBING_RAN_OUT:
                mapping.when_idle(call, checkout.root)
            raise
        finally:
            for run in seen:  # if it came to nothing, an earlier one returns
                checkout.store.mark_seen(run)
                state.run = stored.run_to_show(checkout.store, run.target, digest(run.originals[0].text))
                if state.run:
                    state.around = await circumstances_of(checkout.refreshed(), state.run)
    (ended,) = seen
    session.client.log(f"{ended.id}, {words.title(ended)}: {words.pass_count(ended)}; {words.source(ended)}")
    lost = {candidate.origin.reply.error for candidate in ended.candidates}  # the results say those already
    for notice in (notice for notice in ended.notices if notice not in lost):
        session.client.tell(notice, types.MessageType.Warning)
    if ended.selection and ended.selection.unprobed:
        mapping.when_idle(call, checkout.root)
    if state.run:
        confirming.in_background(call, state.run)
        looking.in_background(call, state.run)
