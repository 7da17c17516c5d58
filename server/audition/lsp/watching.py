"""Show a run as it goes, and keep it if it comes to something."""

import contextlib
from collections.abc import AsyncIterator

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import stored
from audition.lsp.call import Call
from audition.lsp.state import has_results
from audition.model.problems import Blocked, Code
from audition.model.run import Run
from audition.present import problems, words
from audition.service.commits.accept import confirm_ahead
from audition.service.runs.progress import Publish


@contextlib.asynccontextmanager
async def watching(call: Call) -> AsyncIterator[Publish]:
    """Gives the function that the service publishes its run to."""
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
        _confirm_in_background(call, run)


def _confirm_in_background(call: Call, run: Run) -> None:
    session = call.session

    async def job() -> None:
        checkout, settings = await call.checkout_and_settings()
        try:
            await confirm_ahead(checkout, run, settings, session.background.confirmations)
        except Refusal as refusal:  # an accept will say the same, if the user asks for one
            session.client.log(f"Not confirmed ahead of an accept: {problems.refusal(refusal, in_terminal=False)}")
            if isinstance(refusal, Blocked) and refusal.problem.code is Code.OVERRULED and call.state.run is run:
                call.state.run = corrected = checkout.store.load(run.id)
                session.client.tell(problems.said(refusal.problem), types.MessageType.Warning)
                session.announce()
                _confirm_in_background(call, corrected)

    if run.recommended:
        session.background.replace_with(run.id, run.recommended, session.start(job()))
