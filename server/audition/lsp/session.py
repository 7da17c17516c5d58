"""One editor's connection: its open files and settings, the work going on for it, and the ways to tell it things."""

import asyncio
import contextlib
import logging
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from audition import __version__, settings
from audition.errors import Refusal, explain
from audition.folders import cache_folder
from audition.lsp.board import Board, Key, Work
from audition.lsp.documents import Document
from audition.present.escape import unlinked
from audition.sampling.sampler import Sampler
from audition.settings import Settings
from audition.store import write_whole
from audition.workflow.checkout import Checkout

_KEEP_MODEL_SECONDS = 300
_REFRESH_SECONDS = 0.1
_log = logging.getLogger(__name__)


class Session(LanguageServer):
    def __init__(self) -> None:
        super().__init__("audition", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.documents: dict[Path, Document] = {}
        self.board = Board()
        self.editor_settings: dict[str, object] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._samplers: dict[str, Sampler] = {}
        self._refresh: asyncio.TimerHandle | None = None

    def document(self, uri: str) -> Document | None:
        path = path_of(uri)
        return self.documents.get(path) if path else None

    async def checkout(self, path: Path) -> Checkout:
        checkout = await Checkout.open(path, {document.path: document.text for document in self.documents.values()})
        for notice in checkout.notices:
            self.tell(notice)
        return checkout

    def settings(self, checkout: Checkout, path: str) -> tuple[Settings, tuple[str, ...]]:
        return settings.load(checkout.settings_file(path), editor=self.editor_settings)

    def sampler(self, chosen: Settings) -> Sampler:
        """Kept between runs, so that the embedded model stays loaded."""
        key = repr((chosen, chosen.api_key and chosen.api_key.value))
        if key not in self._samplers:
            self._samplers[key] = Sampler(chosen, keep_loaded=_KEEP_MODEL_SECONDS)
        return self._samplers[key]

    def start(self, job: Coroutine[Any, Any, None], key: Key | None = None, label: str | None = None) -> None:
        """Commands return at once: pygls cannot cancel one that is running, so the session owns the task."""
        task = asyncio.create_task(job)
        self._tasks.add(task)
        if key:
            self.board.work[key] = Work(task, label)
        task.add_done_callback(lambda _: self._finished(task, key))
        self.refresh()

    async def reload(self) -> None:
        for document in list(self.documents.values()):
            await self.load(document)

    async def load(self, document: Document) -> None:
        with contextlib.suppress(Refusal, OSError):  # a file outside any repository simply has no results
            await self.board.load(await self.checkout(document.path), document)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for sampler in self._samplers.values():
            await sampler.close()

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.window_show_message(types.ShowMessageParams(kind, unlinked(message)))

    async def show(self, name: str, text: str) -> None:
        """Open a text in the editor, by way of a file in the cache."""
        file = cache_folder("views") / name
        write_whole(file, text.encode(errors="replace"))
        window = self.client_capabilities.window
        if window and window.show_document and window.show_document.support:
            await self.window_show_document_async(types.ShowDocumentParams(file.as_uri(), take_focus=True))
        else:
            self.tell(f"Open {file}")

    def refresh(self) -> None:
        """Ask for new lenses, once for any burst of changes."""
        workspace = self.client_capabilities.workspace
        if workspace and workspace.code_lens and workspace.code_lens.refresh_support and self._refresh is None:
            self._refresh = asyncio.get_running_loop().call_later(_REFRESH_SECONDS, self._send_refresh)

    @contextlib.asynccontextmanager
    async def working(self, title: str) -> AsyncIterator[Callable[[str], None]]:
        """Show progress for the current task, which the editor's Cancel button then cancels."""
        window, bar, token, task = (
            self.client_capabilities.window,
            self.work_done_progress,
            uuid.uuid4().hex,
            asyncio.current_task(),
        )
        if window and window.work_done_progress:
            with contextlib.suppress(JsonRpcException):
                await bar.create_async(token)
        if token not in bar.tokens or task is None:
            yield lambda _: None
            return
        bar.tokens[token].add_done_callback(lambda _: task.cancel())
        bar.begin(token, types.WorkDoneProgressBegin(title=title, cancellable=True))
        try:
            yield lambda message: bar.report(token, types.WorkDoneProgressReport(message=unlinked(message)))
        finally:
            bar.end(token, types.WorkDoneProgressEnd())

    def _send_refresh(self) -> None:
        self._refresh = None
        self.workspace_code_lens_refresh(None)

    def _finished(self, task: asyncio.Task[None], key: Key | None) -> None:
        self._tasks.discard(task)
        if key and key in self.board.work and self.board.work[key].task is task:
            del self.board.work[key]
        if not task.cancelled() and (error := task.exception()):
            if (message := explain(error)) is None:
                _log.error("A command failed", exc_info=error)
            self.tell(message or f"Audition met a bug ({error!r}). Its log has the details.", types.MessageType.Error)
        self.refresh()


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).resolve() if path else None
