"""Show a run as it goes, and keep it if it comes to something."""

import contextlib
from collections.abc import AsyncIterator

from lsprotocol import types

from audition.lsp import confirming, looking, stored
from audition.lsp.call import Call
from audition.lsp.state import has_results
from audition.model.run import Run
from audition.present import words
from audition.service.runs.progress import Publish


@contextlib.asynccontextmanager
async def watching(call: Call) -> AsyncIterator[Publish]:
    """Yields the callback to which the service publishes each new state of the run."""
    session, state = call.session, call.state
    earlier = state.run
    session.background.cancel()
    async with session.client.working(f"Auditioning {state.name}") as report:

        def publish(run: Run) -> None:
            state.run = run
            if (doing := words.activity(run)) != state.doing:
                state.doing = doing
                report(doing)
            session.announce()

        try:
            yield publish
        finally:
            if not (state.run and has_results(state.run)):
                state.run = earlier
    if run := state.run:
        state.new_tests = await stored.new_tests(await session.checkout(call.document.path), run)
        session.client.log(f"{run.id}, {words.title(run)}: {words.pass_count(run)}; {words.source(run)}")
        for notice in run.notices:
            session.client.tell(notice, types.MessageType.Warning)
        confirming.in_background(call, run)
        looking.in_background(call, run)
