"""Ask a model for candidates. Only a request that has a model imports this, since building prompts is slow to load."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable

from msgspec.structs import replace

from audition.behaviour.ranking import most_promising
from audition.errors import Refusal
from audition.model.run import Candidate, Origin
from audition.model.samples import Prompt, Reply
from audition.platform.tasks import together
from audition.sampling.prompt import build_prompt
from audition.service.runs import prompts
from audition.service.runs.replies import Replies

_WAIT_FOR_FAILURES = 5  # seconds that sampling waits for the current code's errors, which improve the prompt
_REPAIRED = 2  # how many candidates a repair round sends back


async def sample(replies: Replies) -> None:
    settings = replies.spec.settings
    await _draw(replies, await _prompt(replies), settings.samples, Origin)
    for _ in range(settings.repair):
        await _repair(replies)


async def revise(replies: Replies, parent: Candidate, words: str | None, count: int, agent: str | None = None) -> None:
    prompt = prompts.for_revision(await _prompt(replies), parent, replies.spec.targets, words)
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


async def _prompt(replies: Replies) -> Prompt:
    run, planning = replies.session.progress.run, replies.session.plan
    if run.prompt:
        return run.prompt
    if not run.stub or run.request.must_pass:
        await asyncio.wait([planning], timeout=_WAIT_FOR_FAILURES)
    inputs = prompts.inputs_for(replies.spec, replies.session.workspace, planning.result() if planning.done() else None)
    prompt = await asyncio.to_thread(build_prompt, inputs, replies.spec.settings)
    replies.session.progress.update(prompt=prompt)
    return prompt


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
