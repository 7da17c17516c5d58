"""The commands of a review. Each returns at once, or raises a Refusal."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import asking, extension, showing
from audition.lsp.advice import explain
from audition.lsp.buffers import Buffers, Saving
from audition.lsp.names import Name
from audition.lsp.reviews import accepting
from audition.lsp.reviews.call import Argument, ReviewCall
from audition.lsp.reviews.state import ReviewState
from audition.model.review import ReviewRequest
from audition.model.run import Request, Run, State
from audition.present import diff, questions, review_page, reviews
from audition.present.comparisons import comparisons
from audition.present.reviews import Item
from audition.service.answering import review_answer as answering
from audition.service.answering.answer import NEITHER, Choice
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.reviews import review as reviewing


def review(call: ReviewCall, is_asked_for: bool = True) -> None:
    """One that a save began leaves its findings to the lenses and diagnostics, and speaks only if it fails."""
    session = call.session

    async def job(checkout: Checkout, state: ReviewState) -> None:
        settings_for = await session.settings_under(state.uri)
        sources = ReviewRequest(call.argument.sources, str(checkout.root), call.argument.base)
        state.begin(session.buffers(), sources.sources)
        last_failure, state.failure = state.failure, None
        try:
            async with _watching(call, state) as publish:
                spec = reviewing.ReviewSpec(checkout.refreshed(), sources, Request(), settings_for)
                run = await reviewing.review(spec, publish)
        except (Refusal, OSError) as error:
            if is_asked_for:
                raise
            state.failure = Item(f"Could not review: {explain(error)}", checkout.relative(call.path))
            if not (last_failure and last_failure.title == state.failure.title):  # each save would say it again
                session.client.tell(state.failure.title, types.MessageType.Warning)
        else:
            if is_asked_for:
                checkout.store.mark_seen(run)
                _report(call, run)
            if sources.sources and run.has_change and session.client.is_extension:  # no lens leads to its panel
                _show(ReviewCall(session, call.path, Argument(call.argument.uri)))

    async def replace_the_last() -> None:
        checkout = await session.checkout(call.path)
        state = session.editor_state.reviews.setdefault(checkout.root, ReviewState(checkout.root, call.argument.uri))
        while state.task and not state.task.done():
            if not state.is_changing_files:
                state.task.cancel()
            await asyncio.wait([state.task])
        session.background.cancel()
        session.start(job(checkout, state), state, "Reviewing")

    session.start(replace_the_last())


def _cancel(call: ReviewCall) -> None:
    if task := call.state.task:
        task.cancel()


def _close(call: ReviewCall) -> None:
    _cancel(call)
    del call.session.editor_state.reviews[call.state.root]
    call.session.announce()


def _show(call: ReviewCall) -> None:
    client, run, argument = call.session.client, call.run, call.argument
    if argument.candidate:
        shown = run.candidate(argument.candidate)
        name, parts = f"{run.id}-{shown.id}.diff", (diff.annotated(shown), diff.test_output(shown))
        showing.show(client, showing.text_view(name, *parts))
    elif not client.is_extension:
        output = "\n\n".join(filter(None, map(diff.test_output, run.candidates)))
        showing.as_document(
            client, run.id, call.page(), "Answer or commit with the code actions on a function.", output
        )
    elif argument.line is None:
        client.protocol.notify(extension.SHOW, extension.PageView(argument.uri, argument.function, review=True))
    else:
        client.protocol.notify(extension.SHOW, extension.HoverView(argument.uri, argument.line, 0))


def _answer(call: ReviewCall) -> None:
    session, state, run = call.session, call.state, call.settled_run()

    async def job(choice: Choice) -> None:
        checkout = await session.checkout(call.path)
        settings_for = await session.settings_under(state.uri)
        buffers = Buffers(session, checkout, "Add a test", Saving.IF_NOTHING_ELSE_IS_UNSAVED)
        with state.changing_files():
            try:
                async with _watching(call, state) as publish:
                    answered = await answering.answer(
                        checkout, run, choice, settings_for, buffers, publish, call.target
                    )
            except BaseException:
                state.show(run)  # the review with the test is of files that were never written
                raise
        checkout.store.mark_seen(answered.run)
        _report(call, answered.run, f"Added a test to {answered.test_file}. " if answered.test_file else "")

    async def ask() -> None:
        # Each review has its own questions, so an answer that may have been meant for another is asked for again.
        pick, expected = call.argument.answer if call.names_its_run else None, call.argument.expected
        if pick is None or (pick == NEITHER and expected is None and session.client.is_extension):
            if question := questions.asked(run):
                target, steps = answering.function_asked_about(run, question), list(comparisons(run)[0].answers)
                titles = [step.title for step in steps]
            else:
                _, function = answering.first_open(run, call.target)
                target, question, steps = function.target, function.differences[0], review_page.answers(run, function)
                titles = [review_page.with_its_outcome(step, function) for step in steps]
            if pick is None:
                _show(call)
                pick = await asking.which(session.client, question.call, steps, titles)
            checkout = await session.checkout(call.path)
            choice = await asking.completed(session.client, checkout, target, question, pick)
        else:
            choice = Choice(pick, expected)
        if choice:
            call.require_showing(run)
            session.start(job(choice), state, "Adding a test")

    session.start(ask())


@contextlib.asynccontextmanager
async def _watching(call: ReviewCall, state: ReviewState) -> AsyncIterator[Publish]:
    session, earlier = call.session, state.run
    async with session.client.working("Reviewing") as report:

        def publish(run: Run) -> None:
            if run.candidates:  # until then the last review's lenses stay, so that the text does not jump
                state.show(run)
            if state.doing.become(reviews.activity(run)):
                report(state.doing.text)
            session.announce()

        try:
            yield publish
        except BaseException:
            if state.run is earlier or (state.run and state.run.state is State.RUNNING):
                state.show(None)  # it no longer speaks of the files as they are
            raise


def _report(call: ReviewCall, run: Run, prefix: str = "") -> None:
    client = call.session.client
    for notice in run.notices:
        client.tell(notice, types.MessageType.Warning)
    if not run.has_change:
        client.tell(reviews.conclusion(run))
        return
    show = Name.SHOW_REVIEW.titled("Show", {"uri": call.argument.uri})
    kind = types.MessageType.Info if run.clear and not questions.asked(run) else types.MessageType.Warning
    page = review_page.review_page(run, in_terminal=False)
    call.session.offer(f"{prefix}{page.status} {page.advice}.", [show], kind)


COMMANDS: dict[Name, Callable[[ReviewCall], None]] = {
    Name.REVIEW: review,
    Name.SHOW_REVIEW: _show,
    Name.ANSWER_REVIEW: _answer,
    Name.ACCEPT_REVIEW: accepting.accept,
    Name.CANCEL_REVIEW: _cancel,
    Name.CLOSE_REVIEW: _close,
}
