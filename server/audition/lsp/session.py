"""One editor's open files and settings, and the work that is going on for it."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from lsprotocol import types

from audition import settings
from audition.errors import Refusal, explain
from audition.folders import config_file
from audition.lsp import stored
from audition.lsp.board import Board, Slot
from audition.lsp.documents import Document, path_of
from audition.lsp.editor import Editor
from audition.python.text import decode
from audition.repo.transaction import FileEdit
from audition.sampling.sampler import Sampler
from audition.service.checkout import Checkout
from audition.service.room import Keeper
from audition.settings import Settings

_KEEP_WARM_SECONDS = 300  # the embedded model, and the test processes
_BURST_SECONDS = 0.2  # a checkout or a "save all" changes many files at once
_EDIT_SECONDS = 10
_log = logging.getLogger(__name__)


class Session:
    def __init__(self, editor: Editor, announce: Callable[[], None]) -> None:
        """`announce` is called whenever what the editor shows may have changed."""
        self.editor, self.announce = editor, announce
        self.documents: dict[Path, Document] = {}
        self.board = Board()
        self.pushed: dict[str, object] = {}  # the settings from `didChangeConfiguration`
        self.committing = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._samplers: dict[str, Sampler] = {}
        self._keeper = Keeper(_KEEP_WARM_SECONDS)
        self._reloading = asyncio.Lock()
        self._is_reload_due = False

    def document(self, uri: str) -> Document | None:
        path = path_of(uri)
        return self.documents.get(path) if path else None

    async def checkout(self, path: Path) -> Checkout:
        buffers = {document.path: document.text for document in self.documents.values()}
        checkout = await Checkout.open(path, buffers, self._keeper)
        for notice in checkout.notices:
            self.editor.tell(notice)
        return checkout

    async def settings(self, checkout: Checkout, document: Document) -> tuple[Settings, tuple[str, ...]]:
        """Asked for anew each time, and for this file, since each folder of a workspace may have its own."""
        theirs = {**self.pushed, **await self.editor.settings_for(document.uri)}
        # Most editors mix a repository's own files into these. The extension does not.
        barred = [] if self.editor.is_extension else [name for name in theirs if name in settings.USER_ONLY]
        allowed = {**self.editor.options, **{name: value for name, value in theirs.items() if name not in barred}}
        allowed.pop("lenses", None)
        chosen, warnings = settings.load(checkout.settings_file(checkout.relative(document.path)), editor=allowed)
        advice = f"which a repository can write. Set it in the initialization options, or in {config_file()}."
        return chosen, (*warnings, *(f"Ignored `{name}` in the workspace settings, {advice}" for name in barred))

    async def sampler(self, chosen: Settings) -> Sampler:
        """Kept between runs, so that the embedded model stays loaded."""
        key = repr((chosen, chosen.api_key and chosen.api_key.value))
        busy = [slot for slots in self.board.slots.values() for slot in slots.values() if slot.task]
        if key not in self._samplers and len(busy) <= 1:  # or a changed setting would load the model twice
            await self._close_samplers()
        return self._samplers.setdefault(key, Sampler(chosen, keep_loaded=_KEEP_WARM_SECONDS))

    async def edit(self, checkout: Checkout, edit: FileEdit, label: str) -> None:
        """Change an open buffer, as one step to undo, and wait until it has been seen to change."""
        path = edit.path
        file, text = checkout.root / path, decode(edit.after, path)
        document = self.documents.get(file)
        if document is None or document.text != decode(edit.before, path):
            raise Refusal(f"{path} was changed or closed meanwhile, so it was left as it is. Try again.")
        asked = types.ApplyWorkspaceEditParams(document.edit_to(text), label)
        # A yes proves nothing: it comes before the change, and some editors give it for an edit that they skipped.
        if (await self.editor.workspace_apply_edit_async(asked)).applied:
            new_lines = set(text.splitlines()) - set(document.text.splitlines())
            for _ in range(_EDIT_SECONDS * 50):
                now = self.documents.get(file, document)
                if now is not document and new_lines <= set(now.text.splitlines()):  # the user may be typing too
                    return
                await asyncio.sleep(0.02)
        raise Refusal(f"The editor did not apply the edit to {path}. Try again.")

    def start(self, job: Coroutine[Any, Any, None], slot: Slot | None = None, doing: str = "Starting") -> None:
        """Commands return at once: pygls cannot cancel one that is running, so the session owns the task."""
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._finished(task, slot))
        if slot:
            slot.task, slot.doing = task, doing
            self.announce()

    async def reload(self, only: Document | None = None) -> None:
        async with self._reloading:  # or an older reading could finish last
            checkouts: dict[Path, Checkout] = {}
            for path in [only.path] if only else list(self.documents):
                with contextlib.suppress(Refusal, OSError):  # a file outside any repository simply has no results
                    if path.parent not in checkouts:
                        checkouts[path.parent] = await self.checkout(path)
                    if document := self.documents.get(path):
                        await stored.load(self.board, checkouts[path.parent], document)
        self.announce()

    def reload_soon(self) -> None:
        async def after_the_burst() -> None:
            await asyncio.sleep(_BURST_SECONDS)
            self._is_reload_due = False
            await self.reload()

        if not self._is_reload_due:
            self._is_reload_due = True
            self.start(after_the_burst())

    async def close(self) -> None:
        while tasks := list(self._tasks):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        await self._keeper.aclose()
        await self._close_samplers()

    async def _close_samplers(self) -> None:
        samplers, self._samplers = self._samplers, {}
        for sampler in samplers.values():
            await sampler.close()

    def _finished(self, task: asyncio.Task[None], slot: Slot | None) -> None:
        self._tasks.discard(task)
        if slot and slot.task is task:
            slot.task = None
            self.announce()
        if not task.cancelled() and (error := task.exception()):
            if (message := explain(error)) is None:
                _log.error("A command failed", exc_info=error)
            message = message or f"Audition met a bug ({error!r}). Its log has the details."
            self.editor.tell(message, types.MessageType.Error)
