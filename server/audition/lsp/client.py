"""The editor at the other end: the ways to tell it and ask it things, as far as it has them."""

import asyncio
import contextlib
import operator
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from audition import __version__
from audition.lsp import extension
from audition.present.escape import one_line, unlinked

ACTION_KIND = types.CodeActionKind.RefactorRewrite


class Client(LanguageServer):
    def __init__(self) -> None:
        super().__init__("audition", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.options: dict[str, object] = {}  # from `initializationOptions`
        self.is_extension = False

    def greeted(self, params: types.InitializeParams) -> None:
        self.options = as_settings(params.initialization_options)
        self.is_extension = as_settings(params.capabilities.experimental).get("audition") == extension.VERSION

    def supports(self, capability: str) -> bool:
        try:
            return bool(operator.attrgetter(capability)(self.client_capabilities))
        except AttributeError:  # the whole area is missing
            return False

    def column(self, before: str) -> int:
        """The column that follows this text, in the units that the editor counts."""
        return int(self.workspace.position_codec.client_num_units(before))

    async def settings_for(self, uri: str) -> dict[str, object]:
        if self.supports("workspace.configuration"):
            wanted = types.ConfigurationParams([types.ConfigurationItem(scope_uri=uri, section="audition")])
            return as_settings(next(iter(await self.workspace_configuration_async(wanted)), None))
        return {}

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.log(message, kind)
        self.window_show_message(types.ShowMessageParams(kind, unlinked(message)))

    def log(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.window_log_message(types.LogMessageParams(kind, unlinked(message)))

    async def confirm(self, message: str, buttons: Sequence[str], kind: types.MessageType) -> int | None:
        items = [types.MessageActionItem(button) for button in buttons]
        asked = types.ShowMessageRequestParams(kind, unlinked(message), items)
        chosen = await self.window_show_message_request_async(asked)
        return buttons.index(chosen.title) if chosen and chosen.title in buttons else None

    async def choose(self, title: str, items: Sequence[str], many: bool = False) -> list[int]:
        """The places of the chosen items. Only the extension can choose many."""
        if self.is_extension:
            asked = {"title": one_line(title), "items": items, "many": many}
            return list(await self.protocol.send_request_async(extension.CHOOSE, asked))
        chosen = await self.confirm(title, items, types.MessageType.Info)
        return [] if chosen is None else [chosen]

    async def ask(self, prompt: str, value: str = "") -> str | None:
        """A line of text, from the extension, which begins with `value`. None if the user backed out."""
        asked = {"prompt": unlinked(one_line(prompt)), "value": value}
        typed = await self.protocol.send_request_async(extension.ASK, asked)
        return typed if isinstance(typed, str) else None

    def open(self, file: Path) -> None:
        if self.supports("window.show_document.support"):
            self.window_show_document(types.ShowDocumentParams(file.as_uri(), take_focus=True))
        else:
            self.tell(f"Open {file}")

    async def save(self, uri: str) -> None:
        """LSP has no way to save, so other editors leave that to the user."""
        if self.is_extension:
            await self.protocol.send_request_async(extension.SAVE, {"uri": uri})

    @contextlib.asynccontextmanager
    async def working(self, title: str) -> AsyncIterator[Callable[[str], None]]:
        """Show progress for the current task, which the editor's Cancel button then cancels."""
        bar, token, task = self.work_done_progress, uuid.uuid4().hex, asyncio.current_task()
        if self.supports("window.work_done_progress"):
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


def as_settings(value: object) -> dict[str, object]:
    """Editors send null, or an empty list, where they have nothing to say."""
    return value if isinstance(value, dict) else {}
