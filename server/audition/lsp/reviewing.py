"""The command that reviews a repository's changes, which a save may give too."""

import dataclasses

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import showing
from audition.lsp.advice import explain
from audition.lsp.call import Call
from audition.lsp.names import Name
from audition.lsp.state import Failure, Subject
from audition.lsp.watching import watching
from audition.model.review import ReviewRequest
from audition.model.run import Request, Run, State, checked_intent
from audition.present import reviews
from audition.present.page import Look
from audition.present.pages import page_of
from audition.service.reviews import review as service


def review(call: Call) -> None:
    async def job(call: Call) -> None:
        run = await _review(call, is_asked_for=True)
        report(call, run)
        if call.argument.sources and run.has_change and call.session.client.is_extension:  # no lens leads to its panel
            showing.page(call)

    async def replace_the_last() -> None:
        whole = await _on_its_repository(call)
        await whole.session.end_work_on(whole.state)
        whole.session.work(whole.state, lambda: job(whole), "Reviewing")

    call.session.start(replace_the_last())


async def after_a_save(call: Call) -> None:
    """It leaves its findings to the lenses and diagnostics, and speaks only if it fails."""
    text, call = call.document.text, await _on_its_repository(call)
    session, state = call.session, call.state

    async def job() -> None:
        last = state.failure
        try:
            await _review(call, is_asked_for=False)
        except (Refusal, OSError) as error:
            message = f"Could not review: {explain(error)}"
            state.failure = Failure(call.path, text, message, call.repeated(Name.REVIEW, "Review again"))
            if not (last and last.message == message):  # each save would say it again
                session.client.tell(message, types.MessageType.Warning)

    if state.is_changing_files:  # the save may be its own, and leave the review true
        await session.end_work_on(state)
    if not (state.edited or state.task):
        await call.read_the_files()
    if not state.run or state.run.state is State.CANCELLED or state.sources or state.edited or state.failure:
        await session.end_work_on(state)
        session.work(state, job, "Reviewing")


def report(call: Call, run: Run, prefix: str = "") -> None:
    if not run.has_change:
        call.session.client.tell(reviews.conclusion(run))
        return
    page = page_of(run)
    kind = types.MessageType.Info if page.look is Look.PASSED else types.MessageType.Warning
    call.session.offer(f"{prefix}{page.status} {page.advice}.", [call.state.command(Name.SHOW_RUN, "Show")], kind)


async def _on_its_repository(call: Call) -> Call:
    """Only git knows the root: the file may lie in a repository within one that has a review."""
    root = (await call.session.checkout(call.path)).root
    state = call.session.editor_state.reviews.setdefault(root, Subject(call.argument.uri, root))
    state.uri = call.argument.uri
    return dataclasses.replace(call, state=state)


async def _review(call: Call, is_asked_for: bool) -> Run:
    settings_for = await call.session.settings_under(call.state.uri)
    checkout = await call.session.checkout(call.path)
    sources = ReviewRequest(call.argument.sources, str(checkout.root), call.argument.base)
    request = Request(intent=checked_intent(call.argument.intent))
    async with watching(call, is_asked_for) as publish:
        return await service.review(service.ReviewSpec(checkout.refreshed(), sources, request, settings_for), publish)
