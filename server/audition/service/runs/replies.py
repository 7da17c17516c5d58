"""Check the replies for some targets, reading each as it arrives."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from audition.model.code import FileEdit, Revision
from audition.model.run import Candidate, Origin, Run
from audition.service.checking.changes import Change
from audition.service.checking.check import check
from audition.service.checking.progress import Publish
from audition.service.checking.session import Session
from audition.service.checking.spec import CheckSpec, Lineage
from audition.service.runs.candidates import ReplyReader, candidate_of
from audition.service.runs.spec import RunSpec
from audition.service.workspace import Workspace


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
        self.spec, self.session = spec, session
        self._reader = ReplyReader(spec, session.workspace.snapshot.paths)

    async def add(self, origin: Origin) -> None:
        self._add(await self._reader.candidate(origin))
        await asyncio.sleep(0)  # reading one takes a while in a large file, and an editor may be waiting for an answer

    def add_edits(self, edits: Sequence[FileEdit]) -> None:
        """A candidate that no model wrote. It needs an edit for each target's file, from the checkout's content."""
        self._add(candidate_of(Origin(), edits, self.spec.targets))

    def _add(self, candidate: Candidate) -> None:
        candidate = self.session.progress.add(candidate)
        if candidate.edits:
            self.session.add(Change.of_reply(candidate, self.session.base))
