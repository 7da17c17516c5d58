"""`audition serve`: which message goes where."""

import contextlib
import functools
import gc
import logging
import threading
from argparse import Namespace
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.io_ import run_async

from audition.lsp import extension, stdio
from audition.lsp.client import ACTION_KIND, Client
from audition.lsp.names import Name

if TYPE_CHECKING:
    from audition.lsp.features import Features


async def serve(_: Namespace) -> int:
    logging.basicConfig(level=logging.ERROR)  # pygls logs each late cancel as a warning, and every message as info
    reader, writer = stdio.take_over()
    client = Client()
    client.protocol.set_writer(writer)
    routes = _Routes(client)
    try:
        with contextlib.suppress(EOFError):
            await run_async(threading.Event(), reader, client.protocol, error_handler=client.report_server_error)
    except SystemExit as leaving:  # how pygls answers `exit`
        return 1 if leaving.code else 0
    finally:
        await routes.close()
    return 0


class _Routes:
    """`initialize` is answered at once: the rest of Audition is imported only when a later message needs it."""

    def __init__(self, client: Client) -> None:
        self._client = client
        on = client.feature
        on(types.INITIALIZE)(lambda params: client.greeted(params))
        on(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(lambda params: self._features.configured(params))
        on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda params: self._features.files_changed(params))
        on(types.TEXT_DOCUMENT_DID_OPEN)(lambda params: self._features.opened(params))
        on(types.TEXT_DOCUMENT_DID_CHANGE)(lambda params: self._features.changed(params))
        on(types.TEXT_DOCUMENT_DID_SAVE)(lambda params: self._features.saved(params))
        on(types.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._features.closed(params))
        on(types.TEXT_DOCUMENT_CODE_LENS)(lambda params: self._features.lenses(params))
        on(types.TEXT_DOCUMENT_HOVER)(lambda params: self._features.hover(params))
        kinds = types.CodeActionOptions(code_action_kinds=[ACTION_KIND])
        on(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(lambda params: self._features.actions(params))
        on(extension.RUNS)(lambda _: self._features.runs())
        on(extension.PAGE)(lambda asked: self._features.panel(asked.uri, asked.function, asked.review))
        for name in Name:
            self._route(name)

        @on(types.SHUTDOWN)
        async def shutdown(_: None) -> None:
            await self.close()

    async def close(self) -> None:
        if "_features" in vars(self):
            await self._features.session.close()

    def _route(self, name: Name) -> None:
        self._client.command(name.value)(lambda *arguments: self._features.execute(name, arguments))

    @functools.cached_property
    def _features(self) -> "Features":
        from audition.lsp.features import Features

        # Without this, each full garbage collection walks every imported class, and delays a reply.
        gc.freeze()
        return Features(self._client)
