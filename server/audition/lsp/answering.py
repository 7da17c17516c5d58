"""The commands that turn what the user vouches for into tests: an answer to the question, and approved examples."""

from collections.abc import Sequence

from audition.errors import Refusal
from audition.lsp.call import Call
from audition.lsp.session import Session
from audition.lsp.watching import watching
from audition.model.run import Run
from audition.model.samples import Activity
from audition.present import questions
from audition.repo.transaction import FileEdit
from audition.service.checkout import Checkout
from audition.service.runs import answer as answers
from audition.service.runs import examples, user_tests


def answer(call: Call) -> None:
    session, run = call.session, call.run

    async def job(choice: answers.Choice) -> None:
        checkout = await session.checkout(call.document.path)
        settings, _ = await session.settings(checkout, call.document)
        if edit := answers.edit_for(checkout, run, choice):
            await _add_tests(session, checkout, edit)
        async with watching(call) as publish:
            await answers.rerun(checkout, run, choice, edit, settings, publish)

    async def ask() -> None:
        if choice := await _choice(call, run):
            call.require_idle()
            session.start(job(choice), call.slot)

    call.require_idle()
    session.start(ask())


def propose(call: Call) -> None:
    session, slot = call.session, call.slot

    def doing(activity: Activity) -> None:
        slot.doing = activity.text
        session.announce()

    async def job() -> None:
        slot.proposal, slot.approved = await examples.propose(await call.order(), doing, session.editor.tell), ()
        if session.editor.is_extension:
            session.start(_review(call))
        else:
            session.editor.tell(f"Examples for {slot.name} are ready. Approve the right ones from its code actions.")

    call.require_idle()
    session.start(job(), slot)


def approve(call: Call) -> None:
    call.require_idle()
    if call.argument.examples:
        _approve(call, call.argument.examples)
    else:
        call.session.start(_review(call))


async def _choice(call: Call, run: Run) -> answers.Choice | None:
    editor, argument = call.session.editor, call.argument
    if (question := questions.asked(run)) is None:
        raise Refusal(f"No input was found on which the passing candidates for {run.target.name} differ.")
    if (pick := argument.answer) is None:
        options = questions.options(run)
        titles = [option.title.removeprefix("Answer: ") for option in options]
        if not (chosen := await editor.choose("Which is right? Your answer becomes a test.", titles)):
            return None
        pick = options[chosen[0]].choice.pick
    if pick == answers.NEITHER and argument.expected is None and editor.is_extension:
        typed = await editor.ask(f"What should {question.call} give? A value, `raises Name`, or nothing.")
        return None if typed is None else answers.Choice(pick, typed.strip() or None)
    return answers.Choice(pick, argument.expected)


async def _review(call: Call) -> None:
    if not (offered := call.slot.examples_for(call.function)):
        raise Refusal(f"{call.function.name} has no examples to approve. Choose “Propose examples” first.")
    titles = [questions.example(example) for example in offered.values()]
    title = "The results come from the candidates. Choose only those that you know are right."
    if chosen := await call.session.editor.choose(title, titles, many=True):
        call.require_idle()
        _approve(call, [list(offered)[place] for place in chosen])


def _approve(call: Call, places: Sequence[int]) -> None:
    session, slot = call.session, call.slot
    proposal, offered = slot.proposal, slot.examples_for(call.function)
    if proposal is None or not offered.keys() >= set(places):
        raise Refusal(f"Those examples for {slot.name} are out of date. Propose examples again.")
    chosen = [offered[place] for place in places]

    async def job() -> None:
        checkout = await session.checkout(call.document.path)
        settings, _ = await session.settings(checkout, call.document)
        edit = examples.edit_for(checkout, proposal, chosen)
        await _add_tests(session, checkout, edit)
        slot.approved, slot.untested = (*slot.approved, *chosen), None
        async with watching(call) as publish:
            await examples.check(checkout, proposal, slot.approved, edit, settings, publish)

    session.start(job(), slot)


async def _add_tests(session: Session, checkout: Checkout, edit: FileEdit) -> None:
    """An open file is changed through its buffer, and saved only if that saves nothing else of the user's."""
    if document := session.documents.get(checkout.root / edit.path):
        await session.edit(checkout, edit, "Add tests")
        if edit.path not in checkout.unsaved:
            await session.editor.save(document.uri)
    else:
        user_tests.write(checkout, edit)
    session.editor.tell(f"Added to the tests in {edit.path}.")
