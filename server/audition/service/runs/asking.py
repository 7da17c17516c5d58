"""Ask a model for candidates. Only a request that has a model imports this, since building prompts is slow to load."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable

from msgspec.structs import replace

from audition.behaviour.ranking import most_promising
from audition.errors import Refusal
from audition.model.run import Candidate, Origin
from audition.model.samples import Activity, Prompt, Reply
from audition.platform.tasks import together
from audition.sampling.context.observed import Observed
from audition.sampling.context.sections import PromptInputs
from audition.sampling.prompt import build_prompt, revision_prompt
from audition.service.runs import prompts
from audition.service.runs.observing import observe
from audition.service.runs.replies import Replies

_QUIET_SECONDS = 1  # that the prompt may wait for the relevant tests before the user is told
_PATIENT_SECONDS = 30  # after which it goes with a guess at them
_REPAIRED = 2  # how many candidates a repair round sends back


async def sample(replies: Replies) -> None:
    settings, inputs = replies.spec.settings, await _inputs(replies)
    prompt = await asyncio.to_thread(build_prompt, inputs, settings)
    replies.session.progress.update(prompt=prompt)
    await _draw(replies, prompt, settings.samples, Origin)
    for _ in range(settings.repair):
        await _repair(replies)


async def revise(replies: Replies, parent: Candidate, words: str | None, count: int, agent: str | None = None) -> None:
    spec, progress = replies.spec, replies.session.progress
    attempt = prompts.as_attempt(parent, spec.targets)
    prompt = await asyncio.to_thread(revision_prompt, await _inputs(replies), spec.settings, attempt, words)
    # A record names every file that was sent, and a revision may quote tests that the first prompt did not.
    first = progress.run.prompt or replace(prompt, messages=prompt.messages[:1])
    progress.update(prompt=replace(first, context=first.context | prompt.context))
    await _draw(replies, prompt, count, lambda reply: Origin(reply, parent.id, words, agent))


async def _repair(replies: Replies) -> None:
    """While nothing passes, send the most promising candidates back with their failures.

    A reply that ran out of tokens is not sent back, and makes later rounds one smaller: under the same limit, another
    request would most likely be cut off too, and those are the dearest replies of all.
    """
    await replies.session.tested()
    progress = replies.session.progress
    run = progress.run
    whole = tuple(candidate for candidate in run.candidates if not candidate.origin.reply.truncated)
    count = max(run.n - (len(run.candidates) - len(whole)), 0)
    parents = [] if run.passing else most_promising(replace(run, candidates=whole))[: min(_REPAIRED, count)]
    try:
        async with together() as group:
            for place, parent in enumerate(parents):
                group.create_task(revise(replies, parent, None, len(range(place, count, len(parents)))))
    except Refusal as refusal:  # the first round's results still stand
        progress.notice(f"The repair round stopped: {refusal}")


async def _inputs(replies: Replies) -> PromptInputs:
    session, observed = replies.session, Observed()
    if not (await asyncio.wait([session.plan], timeout=_QUIET_SECONDS))[0]:
        session.progress.doing(Activity("Finding the tests that reach it, for the prompt"))
        await asyncio.wait([session.plan], timeout=_PATIENT_SECONDS)
    if session.plan.done() and (plan := session.plan.result()):
        checker, only_types = session.checker, session.workspace.has_private_data
        observed = await checker.once("observed", lambda: observe(checker.planner, plan, only_types))
    else:
        session.progress.notice(
            f"The relevant tests were not known after {_PATIENT_SECONDS} s, so the prompt's were guessed by name."
        )
    return prompts.inputs_for(replies.spec, session.workspace, observed)


async def _draw(replies: Replies, prompt: Prompt, count: int, origin_of: Callable[[Reply], Origin]) -> None:
    progress = replies.session.progress
    arriving: AsyncGenerator[Reply, None] = replies.spec.sampler.sample(prompt, count, progress.doing, progress.notice)
    progress.await_replies(count)
    try:
        async with contextlib.aclosing(arriving):
            async for reply in arriving:
                count -= 1
                progress.await_replies(-1)
                await replies.add(origin_of(reply))
    finally:
        progress.await_replies(-count)
