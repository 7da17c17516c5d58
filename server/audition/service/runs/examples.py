"""Propose examples, where no test can judge a function: the model gives inputs, and the candidates give outputs."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model import Value
from audition.model.agreement import Answer, Check, Finding
from audition.model.code import Change, Target
from audition.model.run import Request, Run
from audition.model.samples import Activity, Prompt, Reply
from audition.platform.tasks import together
from audition.python.calls import calls_in
from audition.repo.transaction import FileEdit
from audition.sampling.prompt import build_prompt, inputs_prompt
from audition.service.bench import open_bench
from audition.service.checkout import Checkout
from audition.service.runs import user_tests
from audition.service.runs.audition import Order, auditioning, brief_for, candidate_from, new_run, require_visible
from audition.service.runs.progress import Progress
from audition.settings import Settings
from audition.testing import behaviour

_INPUT_REPLIES = 2
_MAX_CALLS = 8


class Example(Value, frozen=True):
    """One call with one of its results. Where the candidates differ, several examples share a call."""

    call: str
    result: str
    candidates: int  # how many gave this result
    current: bool  # whether the current function did
    check: Check


class Proposal(Value, frozen=True):
    target: Target
    function: str  # its text at the time
    request: Request
    provider: str
    prompt: Prompt
    replies: tuple[Reply, ...]
    examples: tuple[Example, ...]  # by call, the commonest result first


async def propose(order: Order, on_activity: Callable[[Activity], None], on_notice: Callable[[str], None]) -> Proposal:
    """Nothing is written, and no example counts until a person approves it. `order.source` must be a model."""
    checkout, settings, sampler = order.checkout, order.settings, order.source
    assert not isinstance(sampler, Sequence)
    subject = checkout.subject(order.target)

    async def draw(prompt: Prompt, count: int) -> list[Reply]:
        async with contextlib.aclosing(sampler.sample(prompt, count, on_activity, on_notice)) as replies:
            return [reply async for reply in replies]

    async with open_bench(checkout, order.target.path, settings) as bench:
        await require_visible(bench, order.target)
        brief = brief_for(bench, subject, order.request, None)
        prompt = await asyncio.to_thread(build_prompt, brief, settings)
        on_activity(Activity("Asking for inputs and candidates"))
        async with together() as group:
            inputs = group.create_task(draw(inputs_prompt(brief, settings), _INPUT_REPLIES))
            replies = await draw(prompt, settings.samples)
        name = subject.function.node.name
        calls = calls_in("\n".join(reply.text for reply in inputs.result()), name)[:_MAX_CALLS]
        changes = [change for reply in replies if (change := candidate_from(subject, "", reply).change)]
        programs = changes if subject.function.is_stub else [*changes, Change(subject.function.text)]
        if not (calls and programs):
            why = next((f": {reply.error}" for reply in (*inputs.result(), *replies) if reply.error), "")
            raise _no_examples(name, f"the model gave no usable {'candidate' if calls else 'call'}{why}")
        on_activity(Activity("Running the candidates"))
        seen = await behaviour.evaluate(await bench.runner(bench.snapshot.tree), subject, programs, calls)
    examples = tuple(example for finding in seen.findings for example in _examples(finding, len(changes)))
    if not examples:
        raise _no_examples(name, seen.obstacle or "no call gave a result that a test can state")
    proposal = Proposal(
        order.target, subject.function.text, order.request, settings.provider, prompt, tuple(replies), examples
    )
    checkout.store.remember(f"examples/{order.target}", proposal)
    return proposal


def latest(checkout: Checkout, target: Target) -> Proposal:
    if proposal := checkout.store.recall(f"examples/{target}", Proposal):
        return proposal
    raise Refusal(f"No examples have been proposed for {target}. Run `audition examples {target}` first.")


def edit_for(checkout: Checkout, proposal: Proposal, approved: Sequence[Example]) -> FileEdit:
    """A test file with a test for each approved example; `before` is empty if it is new. Nothing is written."""
    if not checkout.holds(proposal.target, proposal.function):
        raise Refusal(f"{proposal.target} has changed since these examples were proposed. Propose them again.")
    if not approved:
        raise Refusal("No example was approved, so nothing was changed.")
    calls = [example.call for example in approved]
    if twice := next((call for call in calls if calls.count(call) > 1), None):
        raise Refusal(f"{twice} can have only one result. Approve one of them.")
    return user_tests.adding(checkout, proposal.target, (), [example.check for example in approved])


async def check(
    checkout: Checkout,
    proposal: Proposal,
    approved: Sequence[Example],
    edit: FileEdit,
    settings: Settings,
    publish: Callable[[Run], None],
) -> Run:
    """A run of the candidates that gave the outputs. It sees `edit` whether or not that has been applied."""
    order = Order(user_tests.seeing(checkout, edit), proposal.target, proposal.request, settings, proposal.replies)
    subject = order.checkout.subject(proposal.target)
    run = new_run(order, subject, tuple(Answer("example", example.call, example.result) for example in approved))
    progress = Progress(replace(run, provider=proposal.provider, prompt=proposal.prompt), publish)
    async with auditioning(order, subject, progress) as audition:
        for reply in proposal.replies:
            audition.hear(reply)
    return progress.run


def _examples(finding: Finding, candidates: int) -> list[Example]:
    """The current function, if it ran, has the place after the candidates."""
    found = [
        Example(finding.call, r.shown, sum(p < candidates for p in r.programs), candidates in r.programs, r.check)
        for r in finding.results
        if r.check
    ]
    return sorted(found, key=lambda example: -example.candidates)


def _no_examples(name: str, why: str) -> Refusal:
    return Refusal(f"No examples for {name}: {why}. Try again, or give one with --example '{name}(...) == ...'.")
