"""Check the replies for some targets, reading each as it arrives."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from audition.model.code import FileEdit
from audition.model.run import Candidate, Origin, Run
from audition.service.checking.changes import Change
from audition.service.checking.check import check
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Progress, Publish
from audition.service.checking.session import Session
from audition.service.runs.candidates import ReplyReader, candidate_of
from audition.service.runs.spec import RunSpec
from audition.service.workspace import open_workspace


async def check_replies(
    spec: RunSpec,
    publish: Publish,
    lineage: Lineage,
    then: Callable[["Replies"], Awaitable[None]] | None = None,
    run: Run | None = None,
) -> Run:
    """The parent's replies, those that `spec` gives, and any that `then` adds. `run` is as it starts.

    The base is the checkout, as the user sees it.
    """
    origins = [candidate.origin for candidate in lineage.parent.candidates] if lineage.parent else []
    with Progress(run or spec.new_run(), lineage, publish, spec.checkout.store) as progress:
        async with open_workspace(spec.checkout, spec.path, spec.settings, keep_warm=True) as workspace:
            await workspace.require_visible(spec.parsed)
            async with check(workspace, await workspace.revision(spec.parsed), progress, spec) as session:
                replies = Replies(spec, session)
                if isinstance(spec.source, Sequence) and spec.source:
                    await session.runner.first_start()  # reading them would hold that up
                    origins += map(Origin, spec.source)
                for origin in origins:
                    await replies.add(origin)
                if then:
                    await then(replies)
    return progress.run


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
