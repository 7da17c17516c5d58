"""The commands that turn what the user vouches for into tests: an answer to the question, and approved examples."""

import asyncio
from collections.abc import Sequence

from audition.errors import Refusal
from audition.lsp import reviewing, showing
from audition.lsp.buffers import Buffers, Saving
from audition.lsp.call import Call
from audition.lsp.failing import kept_if_it_fails
from audition.lsp.names import Name
from audition.lsp.pages import View
from audition.lsp.watching import watching
from audition.model.run import Run
from audition.present import questions
from audition.present.page import Comparison
from audition.service.answering import answer as service
from audition.service.answering import examples
from audition.service.answering.questions import NEITHER, Choice, Question, first_open, question_in
from audition.service.answering.user_tests import Answered
from audition.service.checkout import Checkout

_REDRAW_SECONDS = 0.3  # for the page that was just opened, since Neovim draws nothing more once it is asking


def answer(call: Call) -> None:
    session, run = call.session, call.settled_run()
    question = _question(call, run)

    async def job(choice: Choice) -> None:
        checkout, settings_for = await session.checkout(call.path), await call.settings_for()
        buffers = _for_tests(call, checkout)
        async with watching(call) as publish:
            answered = await service.answer(checkout, run, question, choice, settings_for, buffers, publish)
        _tell(call, answered)

    async def ask() -> None:
        if choice := await _choice(call, run, question):
            await call.read_the_files()
            call.settled_run(same_as=run)
            session.work(call.state, lambda: job(choice), "Adding a test", changes_files=True)

    session.start(ask())


def propose(call: Call) -> None:
    session, state = call.session, call.state

    async def job() -> None:
        with kept_if_it_fails(call, Name.PROPOSE_EXAMPLES):
            async with session.progress(state, "Proposing examples") as say:
                proposal = await examples.propose(await call.spec(), lambda doing: say(doing.text), session.client.tell)
            state.proposal, state.approved = proposal, ()
            if session.client.is_extension:
                session.start(_review(call))
            else:
                session.client.tell(f"Examples for {state.name} are ready. Approve the right ones by code action.")

    call.require_idle()
    session.work(state, job)


def approve(call: Call) -> None:
    call.require_idle()
    if call.argument.examples:
        _approve(call, call.argument.examples)
    else:
        call.session.start(_review(call))


def _question(call: Call, run: Run) -> Question:
    name, function = call.argument.difference, call.reviewed_target
    if function and not name and not (name := first_open(run, function)):
        raise Refusal(f"{function.name} has no open difference, so no question to answer.")
    return question_in(run, name)


async def _choice(call: Call, run: Run, question: Question) -> Choice | None:
    client, expected = call.session.client, call.argument.expected
    asked = f"What should {questions.inline(question.difference.call, 120)} give?"
    # Each run has its own question, so an answer that may have been meant for another run is asked for again.
    pick = call.argument.answer if call.names_its_run else None
    if pick is None:
        same = (shown for shown in View.of(call).results(run).comparisons if shown.id == question.id)
        if not (titles := next(filter(None, map(_titles, same)), None)):
            raise Refusal(f"{question.id} needs no answer. To give one anyway, use `audition answer`.")
        showing.page(call)  # a list of answers has no room for the call
        await asyncio.sleep(_REDRAW_SECONDS)
        chosen = await client.choose(asked, list(titles.values()))
        pick, expected = list(titles)[chosen[0]] if chosen else None, None
    if pick == NEITHER and expected is None and client.is_extension:
        return await _typed_result(call, question, f"{asked} A value, an exception, or nothing for any other.")
    return Choice.of(pick, expected) if pick else None


def _titles(shown: Comparison) -> dict[str | None, str]:
    """Of each answer, for a list in which neither the outcomes nor who gave them are in sight."""
    titles = {step.answer: step.title for step in shown.answers}
    for side in shown.sides:
        if side.choose:
            remark = side.who or ("the current function" if side.is_current else side.result.brief(48))
            titles[side.choose.answer] += f" ({remark})"
    return titles


async def _typed_result(call: Call, question: Question, prompt: str) -> Choice | None:
    """The result that the user expects, where none was right. What they typed stays until it makes a test."""
    checkout = await call.session.checkout(call.path)
    typed: str | None = ""
    while (typed := await call.session.client.ask(prompt, typed or "")) is not None:
        choice = Choice(NEITHER, typed.strip() or None)
        try:
            service.as_test(checkout, question, choice)
        except Refusal as refusal:
            prompt = str(refusal)
        else:
            return choice
    return None


async def _review(call: Call) -> None:
    if not (offered := call.state.examples_for(call.function)):
        raise Refusal(f"{call.function.name} has no examples to approve. Choose “Propose examples” first.")
    proposal = call.state.proposal
    titles = [questions.example(example) for example in offered.values()]
    title = "The results come from the candidates. Choose only those that you know are right."
    if chosen := await call.session.client.choose(title, titles, many=True):
        call.require_idle()
        if call.state.proposal is not proposal:
            raise Refusal("Other examples were proposed meanwhile, so none was added. Choose from those.")
        _approve(call, [list(offered)[place] for place in chosen])


def _approve(call: Call, places: Sequence[int]) -> None:
    session, state = call.session, call.state
    proposal, offered = state.proposal, state.examples_for(call.function)
    if proposal is None or not offered.keys() >= set(places):
        raise Refusal(f"Those examples for {state.name} are out of date. Propose examples again.")
    chosen = [offered[place] for place in places]

    async def job() -> None:
        checkout, settings = await call.checkout_and_settings()
        async with watching(call) as publish:
            buffers = _for_tests(call, checkout)
            _tell(call, await examples.approve(checkout, proposal, chosen, settings, buffers, publish, state.approved))
            state.approved, state.untested = (*state.approved, *chosen), None

    session.work(state, job, changes_files=True)


def _for_tests(call: Call, checkout: Checkout) -> Buffers:
    return Buffers(call.session, checkout, "Add tests", Saving.IF_NOTHING_ELSE_IS_UNSAVED)


def _tell(call: Call, answered: Answered) -> None:
    if call.state.is_review:
        reviewing.report(call, answered.run, f"Added a test to {answered.test_file}. " if answered.test_file else "")
    elif answered.test_file:
        call.session.client.tell(f"Added to the tests in {answered.test_file}.")
