"""One editor's open files and settings, and the work that is going on for it."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from lsprotocol import types

from audition import settings
from audition.folders import config_file
from audition.lsp.advice import explain
from audition.lsp.background import Background, Job, Work
from audition.lsp.client import Client
from audition.lsp.documents import Document, label_of, path_of
from audition.lsp.names import Name
from audition.lsp.reloading import Reloader
from audition.lsp.state import EditorState, Subject
from audition.model.run import Run
from audition.present.elapsed import Doing
from audition.python.locate import Function
from audition.sampling.sampler import Sampler
from audition.service.checkout import Checkout
from audition.service.commits.early import EarlyConfirmations
from audition.service.warm_pool import WarmPool
from audition.settings import Settings, SettingsFor

_KEEP_WARM_SECONDS = 300  # how long the embedded model and the test processes wait for another run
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
        self.background = Background(self.start, announce)
        self.confirmations = EarlyConfirmations()
        self._saves: dict[Path, asyncio.Future[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._samplers: dict[str, Sampler] = {}
        self._warm_pool = WarmPool(_KEEP_WARM_SECONDS)
        self.reloader = Reloader(self.editor_state, self.documents, self.checkout, announce)
        self.start(self.reloader.keep_looking())

    def document(self, uri: str) -> Document | None:
        path = path_of(uri)
        return self.documents.get(path) if path else None

    def buffers(self) -> dict[Path, str]:
        return {document.path: document.text for document in self.documents.values()}

    def function_of(self, state: Subject) -> Function | None:
        """As its open file has it now."""
        document = self.documents.get(state.path)
        return document.functions.get(state.name) if document else None

    def edited_since(self, state: Subject) -> str | None:
        return state.edited_since(self.documents.get(state.path))

    def is_current(self, state: Subject, run: Run) -> bool:
        return state.shows(run) and not self.edited_since(state)

    def name_range(self, function: Function) -> types.Range:
        line, before, name = label_of(function)
        return types.Range(*(types.Position(line, self.client.column(text)) for text in (before, before + name)))

    async def checkout(self, path: Path) -> Checkout:
        checkout = await Checkout.open(path, self.buffers, self._warm_pool)
        for notice in checkout.notices:
            self.client.tell(notice)
        return checkout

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

    async def sampler(self, chosen: Settings, wanted_by: Subject) -> Sampler:
        """Kept between runs, so that the embedded model stays loaded."""
        key = repr((chosen, chosen.api_key and chosen.api_key.value))
        # After a change of settings, free the old model unless another run may still be using it.
        if key not in self._samplers and all(state is wanted_by or state.is_review for state in self.editor_state.busy):
            await self._close_samplers()
        return self._samplers.setdefault(key, Sampler(chosen, keep_loaded=_KEEP_WARM_SECONDS))

    def start(self, job: Work) -> asyncio.Task[None]:
        """Commands return at once: pygls cannot cancel one that is running, so the session owns the task."""
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def work(
        self,
        state: Subject,
        job: Callable[[], Work],
        doing: str = "Starting",
        changes_files: bool = False,
        sparing: Job | None = None,
    ) -> None:
        """Start what the user has asked for. All work in the background stops for it, but for `sparing`."""

        async def after_the_background() -> None:
            await self.background.until_stopped()
            await job()

        def ended(task: asyncio.Task[None]) -> None:
            if state.task is task:
                state.task = None
                self.announce()

        task = state.task = self.start(after_the_background())
        task.add_done_callback(ended)
        state.doing, state.is_changing_files = Doing(), changes_files
        state.doing.become(doing)
        self._keep_time(task)
        self.background.give_way_to(task, sparing)

    async def end_work_on(self, state: Subject) -> None:
        """Cancel it, unless it is changing the user's files, and wait until it has ended."""
        while state.task and not state.task.done():
            if not (state.is_changing_files or state.task.cancelling()):
                state.task.cancel()
            await asyncio.wait([state.task])

    @contextlib.asynccontextmanager
    async def progress(self, state: Subject, title: str) -> AsyncIterator[Callable[[str], None]]:
        """Yields the function that says what is going on, in the progress bar and on the lens."""
        async with self.client.working(title) as report:

            def say(text: str) -> None:
                if state.doing.become(text):
                    report(text)
                    self.announce()

            yield say

    def offer(
        self, message: str, buttons: Sequence[types.Command], kind: types.MessageType = types.MessageType.Info
    ) -> None:
        """A message that can be ignored. Only the extension gets the buttons: other editors would block on them."""

        async def ask() -> None:
            if (chosen := await self.client.confirm(message, [button.title for button in buttons], kind)) is not None:
                self.carry_out(buttons[chosen])

        if buttons and self.client.is_extension:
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
        self.start(self.reloader.soon())

    def note_close(self, document: Document) -> None:
        del self.documents[document.path]
        self.editor_state.records.pop(document.path, None)
        if save := self._saves.pop(document.path, None):
            save.cancel()
        self.start(self.reloader.soon())  # its unsaved text is gone

    async def close(self) -> None:
        self.background.close()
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

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            if (message := explain(error)) is None:
                _log.error("A command failed", exc_info=error)
            message = message or f"Audition met a bug ({error!r}). Its log has the details."
            self.client.tell(message, types.MessageType.Error)
