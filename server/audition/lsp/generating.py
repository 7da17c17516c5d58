"""The commands that draw candidates: generate, and refine."""

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import answering
from audition.lsp.call import Call
from audition.lsp.watching import watching
from audition.python.comments import comment_instructions
from audition.service.runs import generate as generation
from audition.service.runs import refine as refinement
from audition.testing.finding.relevance import NoTests


def generate(call: Call) -> None:
    session, slot = call.session, call.slot

    async def job() -> None:
        slot.untested = None
        try:
            async with watching(call) as publish:
                await generation.generate(await call.order(), publish)
        except NoTests as refusal:
            slot.untested = call.function.text
            session.start(_offer_examples(call, str(refusal)))

    call.require_idle()
    session.start(job(), slot)


def refine(call: Call) -> None:
    session, run, name = call.session, call.run, call.candidate.id

    async def job(instruction: str) -> None:
        checkout = await session.checkout(call.document.path)
        settings, _ = await session.settings(checkout, call.document)
        async with watching(call) as publish:
            await refinement.refine(checkout, run, name, instruction, await session.sampler(settings), publish)

    async def ask() -> None:
        instruction = call.argument.instruction
        if instruction is None and session.editor.is_extension:
            instruction = await session.editor.ask(f"What should change in {name}?")
        elif instruction is None and not (instruction := _from_comments(call)):
            raise Refusal(f"Say what should change in a comment above {run.target.name}: `# audition: use no loop`.")
        if instruction:
            call.require_idle()
            session.start(job(instruction), call.slot)

    call.require_idle()
    session.start(ask())


def _from_comments(call: Call) -> str:
    """For editors that have no input box."""
    return " ".join(comment_instructions(call.document.parsed(), call.function))


async def _offer_examples(call: Call, why: str) -> None:
    cause = why.partition("Write a test that calls it")[0]  # the rest names a flag of the terminal's
    message = f"{cause}Write a test that calls it, or choose “Propose examples”."
    if await call.session.editor.offer(message, "Propose examples", types.MessageType.Warning):
        answering.propose(call)
