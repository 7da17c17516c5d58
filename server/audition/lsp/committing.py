"""The part of an accept that a run and a review share: its progress, and the offer to commit other files too."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, nullcontext

from audition.lsp import consent
from audition.lsp.buffers import Buffers, Saving
from audition.lsp.session import Session
from audition.lsp.work import Work
from audition.model.problems import NeedsFiles
from audition.model.samples import Activity
from audition.present import problems
from audition.service.checkout import Checkout
from audition.service.commits import accept as service
from audition.service.commits.accept import Accepted
from audition.service.commits.prepare import Acceptance
from audition.settings import Settings


@dataclasses.dataclass(frozen=True)
class Committing:
    session: Session
    work: Work
    label: str  # of the progress bar, and of the step in the editor's undo history
    checkout_and_settings: Callable[[], Awaitable[tuple[Checkout, Settings]]]
    awaiting_save: Callable[[], AbstractContextManager[None]] = nullcontext

    async def accept(self, acceptance: Acceptance) -> Accepted | None:
        """If the commit would need other uncommitted files to pass, ask whether to take them too."""
        try:
            return await self._with_progress(acceptance)
        except NeedsFiles as needs:
            paths = needs.problem.names
            if set(paths) <= set(acceptance.include):
                raise
            question, button = problems.said(needs.problem), f"Commit {'it' if len(paths) == 1 else 'them'} too"
            if not await consent.agrees(self.session.client, question, button):
                raise asyncio.CancelledError from None
            return await self.accept(dataclasses.replace(acceptance, include=(*acceptance.include, *paths)))

    async def _with_progress(self, acceptance: Acceptance) -> Accepted | None:
        session = self.session
        checkout, settings = await self.checkout_and_settings()
        async with session.client.working(self.label) as report:

            def show(activity: Activity) -> None:
                if self.work.doing.become(activity.text):
                    report(activity.text)
                    session.announce()

            @contextlib.contextmanager
            def awaiting_save() -> Iterator[None]:
                show(Activity("Save to commit"))
                with self.awaiting_save():
                    yield
                show(Activity("Committing"))

            saving = Saving.WAIT if acceptance.commit else Saving.NEVER
            buffers = Buffers(session, checkout, self.label, saving, awaiting_save)
            return await service.accept(checkout, acceptance, settings, buffers, session.background.confirmations, show)
