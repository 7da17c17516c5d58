"""The commands that make candidates: generate, refine, and retry, which reads the same replies again."""

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import candidates
from audition.lsp.advice import explain
from audition.lsp.call import Call
from audition.lsp.failing import kept_if_it_fails
from audition.lsp.names import Name
from audition.lsp.watching import watching
from audition.model.code import Scope
from audition.model.problems import NoTests
from audition.present import run_page, steps, words
from audition.present.escape import one_line
from audition.python.comments import comment_instructions
from audition.service.runs import child as children
from audition.service.runs import generate as generation


def generate(call: Call) -> None:
    session, state = call.session, call.state

    async def job(scope: Scope | None) -> None:
        state.untested = None
        with kept_if_it_fails(call, Name.GENERATE, scope=scope, choose_scope=False):
            try:
                async with watching(call) as publish:
                    await generation.generate(await call.spec(scope), publish)
            except NoTests as refusal:
                if len(call.functions) > 1:
                    raise
                state.untested = call.function.text
                propose = state.command(Name.PROPOSE_EXAMPLES, "Propose examples")
                session.offer(explain(refusal) or "", [propose], types.MessageType.Warning)

    async def ask() -> None:
        if chosen := await session.client.choose("How much may a reply change?", list(words.SCOPES.values())):
            call.require_idle()
            session.work(state, lambda: job(list(words.SCOPES)[chosen[0]]))

    call.require_idle()
    if call.argument.choose_scope:
        session.start(ask())
    else:
        session.work(state, lambda: job(call.argument.scope))


def refine(call: Call) -> None:
    session, state, run = call.session, call.state, call.settled_run()
    if (named := call.named_candidate) is None:
        _ask_which_to_refine(call)
        return
    name = children.refinable(run, named.id).id  # any refusal comes before the user has typed

    async def job(instruction: str) -> None:
        with kept_if_it_fails(call, Name.REFINE, instruction, run=run.id, candidate=name):
            checkout, settings = await call.checkout_and_settings()
            async with watching(call) as publish:
                sampler = await session.sampler(settings, state)
                child = await children.refine(checkout, run, name, instruction, sampler, publish)
            if unmet := run_page.unmet_request(child):
                closest = steps.closest_to_passing(child)
                best = closest.id if closest and closest in child.requested_revisions else name
                again = state.command(Name.REFINE, f"Refine {best}…", run=child.id, candidate=best)
                session.offer(one_line(unmet.replace("`", ""), 200), [again], types.MessageType.Warning)
            else:
                state.words = ""

    async def ask() -> None:
        instruction = call.argument.instruction
        if instruction is None and session.client.is_extension:
            instruction = await session.client.ask(f"What should change in {name}?", state.words)
        elif instruction is None and not (instruction := _from_comments(call)):
            raise Refusal(f"Say what should change in a comment above {run.target.name}: `# audition: use no loop`.")
        if instruction:
            state.words = instruction
            call.settled_run(same_as=run)
            session.work(state, lambda: job(instruction))

    session.start(ask())


def _ask_which_to_refine(call: Call) -> None:
    run, name = call.run, call.argument.candidate
    # Where no reply could be used, the model can still be told what was wrong with one.
    replies = candidates.distinct(run) or [candidate for candidate in run.candidates if not candidate.is_lost]
    listed = [children.refinable(run, name)] if name else replies
    if not listed:
        raise Refusal(f"{call.state.name} has no reply to refine. Generate again.")
    titles = {candidate.id: f"Refine {candidate.id} ({words.result_of(candidate)})" for candidate in listed}
    call.session.start(call.ask_which(Name.REFINE, f"Which candidate for {words.title(run)}?", titles))


def retry(call: Call) -> None:
    run = call.settled_run()

    async def job() -> None:
        checkout, settings = await call.checkout_and_settings()
        async with watching(call) as publish:
            await children.retry(checkout, run, call.argument.scope, settings, publish)

    call.session.work(call.state, job)


def _from_comments(call: Call) -> str:
    """For editors that have no input box."""
    return " ".join(comment_instructions(call.document.parsed(), call.function))
