"""When to read the disk again: for a file that is opened, after a burst of events, and when a look finds a change."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from audition.errors import Refusal
from audition.lsp import stored
from audition.lsp.documents import Document
from audition.lsp.state import EditorState, Subject
from audition.repo import snapshot
from audition.repo.git import Repository
from audition.service.checkout import Checkout
from audition.testing.cache import stamps

_BURST_SECONDS = 0.2  # a checkout or a "save all" changes many files at once
_LOOK_SECONDS = 2
_LOOK_SHARE = 0.05  # of the time, at most, which makes the looks rarer in a large repository


class Reloader:
    def __init__(
        self,
        editor_state: EditorState,
        documents: Mapping[Path, Document],
        open_checkout: Callable[[Path], Awaitable[Checkout]],
        announce: Callable[[], None],
    ) -> None:
        self._state, self._documents, self._open, self._announce = editor_state, documents, open_checkout, announce
        self._reading = asyncio.Lock()  # one at a time, so that an older reading never replaces a newer one
        self._is_due = False

    async def now(self, only: Path | None = None) -> None:
        """Read the kept runs, reviews and records, and see whether they still hold."""
        async with self._reading:
            by_folder: dict[Path, Checkout] = {}
            for path in [only] if only else list(self._documents):
                with contextlib.suppress(Refusal, OSError):  # a file outside any repository simply has no results
                    checkout = by_folder[path.parent] = by_folder.get(path.parent) or await self._open(path)
                    if document := self._documents.get(path):
                        self._state.reviews.setdefault(checkout.root, Subject(document.uri, checkout.root))
                        await stored.load(self._state, checkout, document)
            by_root = {checkout.root: checkout for checkout in by_folder.values()}
            for root, review in list(self._state.reviews.items()):
                if root in by_root or (review.run and not only):
                    with contextlib.suppress(Refusal, OSError):
                        await stored.load_review(review, by_root.get(root) or await self._open(root))
        self._announce()

    async def soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            await asyncio.sleep(_BURST_SECONDS)
            self._is_due = False
            await self.now()

    async def keep_looking(self) -> None:
        """Editors report neither a commit nor an edit to a data file, and some report no closed file at all."""
        last: list[object] = []
        while True:
            began = time.monotonic()
            found = await self._look()
            pause = max(_LOOK_SECONDS, (time.monotonic() - began) / _LOOK_SHARE)
            if found != last:
                last = found
                await self.now()
            await asyncio.sleep(pause)

    async def _look(self) -> list[object]:
        """What it gives changes with any file on which a review or a record that is shown rests."""
        found: list[object] = []
        if used := {path for records in self._state.records.values() for path in records.used}:
            found.append(await asyncio.to_thread(stamps, used))
        for root, review in list(self._state.reviews.items()):
            if review.run and not review.task:
                with contextlib.suppress(Refusal, OSError):  # the repository is gone, which is a change too
                    repo = await Repository.containing(root)
                    found.append((await repo.resolve("HEAD"), await snapshot.stamps(repo)))
        return found
