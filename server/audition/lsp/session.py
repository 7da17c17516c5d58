"""One editor's open files and settings, and the work that is going on for it."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from msgspec.structs import replace

from audition import settings
from audition.errors import Refusal
from audition.folders import config_file
from audition.lsp import stored
from audition.lsp.advice import explain
from audition.lsp.background import Background
from audition.lsp.client import Client
from audition.lsp.documents import Document, path_of
from audition.lsp.names import Name
from audition.lsp.state import EditorState, FunctionState
from audition.lsp.work import Work
from audition.present.elapsed import Doing
from audition.python.text import decode
from audition.sampling.sampler import Sampler
from audition.service.checkout import Checkout
from audition.service.warm_pool import WarmPool
from audition.settings import Settings, SettingsFor

_KEEP_WARM_SECONDS = 300  # how long the embedded model and the test processes wait for another run
# Results are shown after a short search for differences, which then goes on for several times `compare_seconds`.
_FIRST_LOOK_SECONDS, _READING_FACTOR = 1, 6
_BURST_SECONDS = 0.2  # a checkout or a "save all" changes many files at once
_log = logging.getLogger(__name__)


class Session:
    def __init__(
        self, client: Client, announce: Callable[[], None], execute: Callable[[Name, tuple[object, ...]], None]
    ) -> None:
        """`announce` is called whenever what the editor shows may have changed."""
        self.client, self.announce, self._execute = client, announce, execute
        self.documents: dict[Path, Document] = {}
        self.editor_state = EditorState()
        self.pushed_settings: dict[str, object] = {}  # from `didChangeConfiguration`
        self.background = Background(self.start)
        self._saves: dict[Path, asyncio.Future[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._samplers: dict[str, Sampler] = {}
        self._warm_pool = WarmPool(_KEEP_WARM_SECONDS)
        self._reloading = asyncio.Lock()
        self._is_reload_due = False

    def document(self, uri: str) -> Document | None:
        path = path_of(uri)
        return self.documents.get(path) if path else None

    def buffers(self) -> dict[Path, str]:
        return {document.path: document.text for document in self.documents.values()}

    async def checkout(self, path: Path) -> Checkout:
        checkout = await Checkout.open(path, self.buffers, self._warm_pool)
        for notice in checkout.notices:
            self.client.tell(notice)
        return checkout

    async def settings(
        self, checkout: Checkout, document: Document, while_reading: bool = False
    ) -> tuple[Settings, tuple[str, ...]]:
        chosen, warnings = (await self.settings_under(document.uri))(
            checkout.settings_file(checkout.relative(document.path))
        )
        seconds = chosen.compare_seconds
        seconds = _READING_FACTOR * seconds if while_reading else min(seconds, _FIRST_LOOK_SECONDS)
        return replace(chosen, compare_seconds=seconds), warnings

    async def settings_under(self, uri: str) -> SettingsFor:
        """The editor is asked anew each time, and about `uri`, since each folder of a workspace may have its own."""
        theirs = {**self.pushed_settings, **await self.client.settings_for(uri)}
        # Most editors let a repository's own files add to these, so the sensitive ones cannot be trusted.
        # The extension reads those from the user's own settings alone.
        barred = [] if self.client.is_extension else [name for name in theirs if name in settings.USER_ONLY]
        allowed = {**self.client.options, **{name: value for name, value in theirs.items() if name not in barred}}
        allowed = {name: value for name, value in allowed.items() if name not in ("lenses", "review_on_save")}
        advice = f"which a repository can write. Set it in the initialization options, or in {config_file()}."

        def settings_for(project: settings.SettingsFile | None) -> tuple[Settings, tuple[str, ...]]:
            chosen, warnings = settings.load(project, editor=allowed)
            return chosen, (*warnings, *(f"Ignored `{name}` in the workspace settings, {advice}" for name in barred))

        return settings_for

    @property
    def reviews_on_save(self) -> bool:
        """It runs the project's code unasked, so settings that a repository can write have no say."""
        trusted = self.client.options | (self.pushed_settings if self.client.is_extension else {})
        return trusted.get("review_on_save") is True

    async def sampler(self, chosen: Settings, wanted_by: FunctionState) -> Sampler:
        """Kept between runs, so that the embedded model stays loaded."""
        key = repr((chosen, chosen.api_key and chosen.api_key.value))
        # After a change of settings, free the old model unless another run may still be using it.
        if key not in self._samplers and all(state is wanted_by for state in self.editor_state.busy):
            await self._close_samplers()
        return self._samplers.setdefault(key, Sampler(chosen, keep_loaded=_KEEP_WARM_SECONDS))

    def start(
        self, job: Coroutine[Any, Any, None], state: Work | None = None, doing: str = "Starting"
    ) -> asyncio.Task[None]:
        """Commands return at once: pygls cannot cancel one that is running, so the session owns the task."""
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._finished(task, state))
        if state:
            state.task, state.doing = task, Doing()
            state.doing.become(doing)
            self._keep_time(task)
            self.background.idle.give_way_to(task)
        return task

    def offer(
        self, message: str, buttons: Sequence[types.Command], kind: types.MessageType = types.MessageType.Info
    ) -> None:
        """A message that can be ignored. Only the extension gets the buttons: other editors would block on them."""

        async def ask() -> None:
            if (chosen := await self.client.confirm(message, [button.title for button in buttons], kind)) is not None:
                self.carry_out(buttons[chosen])

        if self.client.is_extension:
            self.client.log(message, kind)
            self.start(ask())
        else:
            self.client.tell(message, kind)

    def carry_out(self, command: types.Command) -> None:
        """As if the editor had sent it."""
        self._execute(Name(command.command), tuple(command.arguments or ()))

    def next_save(self, document: Document) -> asyncio.Future[None]:
        """Ends when the file is next saved. It is cancelled if the file is closed instead."""
        return asyncio.shield(self._saves.setdefault(document.path, asyncio.get_running_loop().create_future()))

    def note_save(self, document: Document) -> None:
        if save := self._saves.pop(document.path, None):
            save.set_result(None)
        self.reload_soon()

    def note_close(self, document: Document) -> None:
        del self.documents[document.path]
        self.editor_state.records.pop(document.path, None)
        if save := self._saves.pop(document.path, None):
            save.cancel()
        self.note_change_on_disk(document.path)  # its unsaved text is gone

    def note_change_on_disk(self, path: Path) -> None:
        if (review := self.editor_state.review_of(path)) and path not in self.documents:
            try:
                review.note_text(path, decode(path.read_bytes(), path.name))
            except (Refusal, OSError):  # it was deleted, or is no longer text
                review.note_loss(path)
            self.announce()

    async def reload(self, only: Document | None = None) -> None:
        """Read the stored runs and records of the open files again."""
        async with self._reloading:  # one at a time, so that an older reading never replaces a newer one
            checkouts: dict[Path, Checkout] = {}
            for path in [only.path] if only else list(self.documents):
                with contextlib.suppress(Refusal, OSError):  # a file outside any repository simply has no results
                    if path.parent not in checkouts:
                        checkouts[path.parent] = await self.checkout(path)
                    if document := self.documents.get(path):
                        await stored.load(self.editor_state, checkouts[path.parent], document)
            for checkout in {checkout.root: checkout for checkout in checkouts.values()}.values():
                await stored.drop_committed_review(self.editor_state, checkout)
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
        self.background.idle.stop()
        while tasks := list(self._tasks):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        await self._warm_pool.aclose()
        await self._close_samplers()

    async def _close_samplers(self) -> None:
        samplers, self._samplers = self._samplers, {}
        for sampler in samplers.values():
            await sampler.close()

    def _keep_time(self, task: asyncio.Task[None]) -> None:
        """Redraw each second, since lenses say how long the work has stood at its present step."""
        if not task.done():
            self.announce()
            asyncio.get_running_loop().call_later(1, self._keep_time, task)

    def _finished(self, task: asyncio.Task[None], state: Work | None) -> None:
        self._tasks.discard(task)
        if state and state.task is task:
            state.task = None
            self.announce()
        if not task.cancelled() and (error := task.exception()):
            if (message := explain(error)) is None:
                _log.error("A command failed", exc_info=error)
            message = message or f"Audition met a bug ({error!r}). Its log has the details."
            self.client.tell(message, types.MessageType.Error)
