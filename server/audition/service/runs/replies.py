"""Check candidates that a model writes: prompt for them, and read each reply as it arrives."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence

from audition.model.code import FileEdit, Revision
from audition.model.run import Candidate, Origin, Run
from audition.model.samples import Prompt, Reply
from audition.sampling.prompt import build_prompt
from audition.service.checking.changes import Change
from audition.service.checking.check import check
from audition.service.checking.progress import Publish
from audition.service.checking.session import Session
from audition.service.checking.spec import CheckSpec, Lineage
from audition.service.runs import prompts
from audition.service.runs.candidates import ReplyReader, candidate_of
from audition.service.runs.spec import RunSpec
from audition.service.workspace import Workspace

_WAIT_FOR_FAILURES = 5  # seconds that sampling waits for the current code's errors, which improve the prompt


async def check_replies(
    spec: RunSpec, run: Run, supply: Callable[["Replies"], Awaitable[None]], publish: Publish, lineage: Lineage
) -> Run:
    """`run` is as it starts. The base is the checkout, as the user sees it."""

    async def base_in(workspace: Workspace) -> Revision:
        await workspace.require_visible(spec.parsed)
        return await workspace.revision(spec.parsed)

    to_check = CheckSpec(spec.checkout, spec.settings, run, lineage, spec)
    return await check(to_check, base_in, lambda session: supply(Replies(spec, session)), publish)


class Replies:
    """The ways to add a candidate for some targets."""

    def __init__(self, spec: RunSpec, session: Session) -> None:
        self.session, self._spec, self._progress = session, spec, session.progress
        self._reader = ReplyReader(spec, session.workspace.snapshot.paths)

    async def add(self, origin: Origin) -> None:
        self._add(await self._reader.candidate(origin))
        await asyncio.sleep(0)  # reading one takes a while in a large file, and an editor may be waiting for an answer

    def add_edits(self, edits: Sequence[FileEdit]) -> None:
        """A candidate that no model wrote. It needs an edit for each target's file, from the checkout's content."""
        self._add(candidate_of(Origin(), edits, self._spec.targets))

    async def sample(self, count: int) -> None:
        await self._draw(await self._prompt(), count, Origin)

    async def revise(self, parent: Candidate, words: str | None, count: int, agent: str | None = None) -> None:
        prompt = prompts.for_revision(await self._prompt(), parent, self._spec.targets, words)
        await self._draw(prompt, count, lambda reply: Origin(reply, parent.id, words, agent))

    def _add(self, candidate: Candidate) -> None:
        candidate = self._progress.add(candidate)
        if candidate.edits:
            self.session.add(Change.of_reply(candidate, self.session.base))

    async def _prompt(self) -> Prompt:
        run, planning = self._progress.run, self.session.plan
        if run.prompt:
            return run.prompt
        if not run.stub or run.request.must_pass:
            await asyncio.wait([planning], timeout=_WAIT_FOR_FAILURES)
        inputs = prompts.inputs_for(self._spec, self.session.workspace, planning.result() if planning.done() else None)
        prompt = await asyncio.to_thread(build_prompt, inputs, self._spec.settings)
        self._progress.update(prompt=prompt)
        return prompt

    async def _draw(self, prompt: Prompt, count: int, origin_of: Callable[[Reply], Origin]) -> None:
        progress = self._progress
        replies: AsyncGenerator[Reply, None] = self._spec.sampler.sample(prompt, count, progress.doing, progress.notice)
        progress.await_replies(count)
        try:
            async with contextlib.aclosing(replies):
                async for reply in replies:
                    count -= 1
                    progress.await_replies(-1)
                    await self.add(origin_of(reply))
        finally:
            progress.await_replies(-count)
