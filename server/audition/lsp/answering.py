"""The commands that turn what the user vouches for into tests: an answer to the question, and approved examples."""

from collections.abc import Sequence

from audition.errors import Refusal
from audition.lsp import asking, showing
from audition.lsp.buffers import Buffers, Saving
from audition.lsp.call import Call
from audition.lsp.failing import kept_if_it_fails
from audition.lsp.names import Name
from audition.lsp.watching import watching
from audition.model.run import Run
from audition.model.samples import Activity
from audition.present import questions
from audition.present.comparisons import comparisons
from audition.service.answering import answer as answers
from audition.service.answering import examples
from audition.service.answering.user_tests import Answered
from audition.service.checkout import Checkout


def answer(call: Call) -> None:
    session, run = call.session, call.run

    async def job(choice: answers.Choice) -> None:
        checkout, settings = await call.checkout_and_settings()
        async with watching(call) as publish:
            _tell(call, await answers.answer(checkout, run, choice, settings, _for_tests(call, checkout), publish))

    async def ask() -> None:
        if choice := await _choice(call, run):
            call.require_idle()
            call.require_showing(run)
            session.start(job(choice), call.state)

    call.require_idle()
    session.start(ask())


def propose(call: Call) -> None:
    session, state = call.session, call.state

    def doing(activity: Activity) -> None:
        state.doing.become(activity.text)
        session.announce()

    async def job() -> None:
        with kept_if_it_fails(call, Name.PROPOSE_EXAMPLES):
            state.proposal, state.approved = await examples.propose(await call.spec(), doing, session.client.tell), ()
            if session.client.is_extension:
                session.start(_review(call))
            else:
                session.client.tell(f"Examples for {state.name} are ready. Approve the right ones by code action.")

    call.require_idle()
    session.start(job(), state)


def approve(call: Call) -> None:
    call.require_idle()
    if call.argument.examples:
        _approve(call, call.argument.examples)
    else:
        call.session.start(_review(call))


async def _choice(call: Call, run: Run) -> answers.Choice | None:
    client, argument = call.session.client, call.argument
    if (question := questions.asked(run)) is None:
        raise Refusal(f"No input was found on which the passing candidates for {run.target.name} differ.")
    # Each run has its own question, so an answer that may have been meant for another run is asked for again.
    pick = argument.answer if call.names_its_run else None
    if pick and argument.expected is not None:
        return answers.Choice(pick, argument.expected)
    if pick is None:
        showing.run(call)  # a list of answers has no room for the call
        shown = comparisons(run)[0]
        titles = [f"{side.choose.title} ({side.who or 'the current function'})" for side in shown.sides if side.choose]
        titles += [step.title for step in shown.other_answers]
        pick = await asking.which(client, question.call, shown.answers, titles)
    checkout, target = await call.session.checkout(call.document.path), answers.subject_of(question, run.targets)
    return await asking.completed(client, checkout, target, question, pick)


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

    session.start(job(), state)


def _for_tests(call: Call, checkout: Checkout) -> Buffers:
    return Buffers(call.session, checkout, "Add tests", Saving.IF_NOTHING_ELSE_IS_UNSAVED)


def _tell(call: Call, answered: Answered) -> None:
    if answered.test_file:
        call.session.client.tell(f"Added to the tests in {answered.test_file}.")
