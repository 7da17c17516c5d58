"""Show a run as it goes, and afterwards whichever run is the latest."""

import contextlib
from collections.abc import AsyncIterator

from lsprotocol import types

from audition.lsp import ahead, stored
from audition.lsp.call import Call
from audition.model.problems import Code, NoTests
from audition.model.run import Run
from audition.present import words
from audition.present.pages import activity
from audition.service.checking.progress import Publish


@contextlib.asynccontextmanager
async def watching(call: Call, is_asked_for: bool = True) -> AsyncIterator[Publish]:
    """Yields the callback to which the service publishes each new state of the run."""
    session, state, seen = call.session, call.state, list[Run]()
    earlier, buffers, state.failure = state.run, session.buffers(), None
    checkout = await session.checkout(call.path)
    async with session.progress(state, "Reviewing" if state.is_review else f"Auditioning {state.name}") as say:

        def publish(run: Run) -> None:
            # The last review's lenses stay until this one has its own, so that the text does not jump.
            if run.candidates or not state.is_review:
                is_new, seen[:] = not state.shows(run), [run]
                state.show(run)
                if is_new and state.is_review:
                    state.note_reading(set(), buffers, session.buffers())
            say(activity(run))
            session.announce()

        try:
            yield publish
        except BaseException as error:
            cause = error.problem.cause if isinstance(error, NoTests) else None
            if cause and cause.code is Code.PROBING_RAN_OUT:
                ahead.map_the_rest(call, checkout.root)
            raise
        finally:
            for run in seen:
                if is_asked_for:
                    checkout.store.mark_seen(run)
                await stored.show_the_latest(state, checkout, run, earlier)
    (ended,) = seen
    if not state.is_review:
        session.client.log(f"{ended.id}, {words.title(ended)}: {words.pass_count(ended)}; {words.source(ended)}")
    lost = {candidate.origin.reply.error for candidate in ended.candidates}  # the results say those already
    for notice in ended.notices:
        if is_asked_for and notice not in lost:
            session.client.tell(notice, types.MessageType.Warning)
    if ended.selection and ended.selection.unprobed:
        ahead.map_the_rest(call, checkout.root)
    if state.run:
        ahead.confirm(call, state.run, is_quiet=not is_asked_for)
        ahead.search(call, state.run, is_quiet=not is_asked_for)
