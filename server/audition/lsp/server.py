"""`audition serve`: which message goes where."""

import contextlib
import functools
import logging
import threading
from argparse import Namespace

from lsprotocol import types
from pygls.io_ import StdoutWriter, run_async

from audition.lsp import accepting, commands, stdio
from audition.lsp.documents import Document, at_line
from audition.lsp.offers import Name, Offers
from audition.lsp.session import Session, path_of
from audition.present import records
from audition.present.hover import hover

_KIND = types.CodeActionKind.RefactorRewrite


async def serve(_: Namespace) -> int:
    logging.basicConfig(level=logging.WARNING)  # at INFO, pygls logs the body of every message
    reader, writer = stdio.take_over()
    session = Session()
    _register(session)
    session.protocol.set_writer(StdoutWriter(writer))
    try:
        with contextlib.suppress(EOFError, BrokenPipeError):
            await run_async(threading.Event(), reader, session.protocol, error_handler=session.report_server_error)
    except SystemExit as leaving:  # how pygls answers `exit`
        return 1 if leaving.code else 0
    finally:
        await session.close()
    return 0


def _register(session: Session) -> None:
    session.feature(types.INITIALIZE)(_initialize)
    session.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(_configured)
    session.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    session.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    session.feature(types.TEXT_DOCUMENT_DID_SAVE)(_saved)
    session.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    session.feature(types.TEXT_DOCUMENT_CODE_LENS)(_lenses)
    session.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    session.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=[_KIND]))(_actions)
    for name in Name:
        session.command(name.value)(functools.partial(commands.execute, session, name))


def _initialize(ls: Session, params: types.InitializeParams) -> None:
    if isinstance(params.initialization_options, dict):
        ls.editor_settings = params.initialization_options


def _configured(ls: Session, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict) and isinstance(own := params.settings.get("audition"), dict):
        ls.editor_settings = own


def _opened(ls: Session, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    if path := path_of(item.uri):
        ls.documents[path] = Document(item.uri, path, item.text.removeprefix("\ufeff"), item.version)
        ls.start(ls.load(ls.documents[path]))


def _changed(ls: Session, params: types.DidChangeTextDocumentParams) -> None:
    if (document := ls.document(params.text_document.uri)) and params.content_changes:
        text = params.content_changes[-1].text.removeprefix("\ufeff")
        ls.documents[document.path] = Document(document.uri, document.path, text, params.text_document.version)


def _saved(ls: Session, params: types.DidSaveTextDocumentParams) -> None:
    if document := ls.document(params.text_document.uri):
        accepting.saved(ls, document.path)
        ls.start(ls.reload())


def _closed(ls: Session, params: types.DidCloseTextDocumentParams) -> None:
    if document := ls.document(params.text_document.uri):
        del ls.documents[document.path]
        ls.board.forget(document.path)


def _lenses(ls: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = ls.document(params.text_document.uri)
    if document is None or document.module is None:
        return []
    return [
        types.CodeLens(at_line(function.start), command)
        for function in document.module.functions.values()
        for command in Offers(ls.board, document, function).lenses()
    ]


def _offers_at(ls: Session, uri: str, line: int) -> Offers | None:
    document = ls.document(uri)
    function = document.module.around(line) if document and document.module else None
    return Offers(ls.board, document, function) if document and function else None


def _actions(ls: Session, params: types.CodeActionParams) -> list[types.CodeAction]:
    offers = _offers_at(ls, params.text_document.uri, params.range.start.line)
    return (
        [types.CodeAction(command.title, kind=_KIND, command=command) for command in offers.actions()] if offers else []
    )


def _hover(ls: Session, params: types.HoverParams) -> types.Hover | None:
    offers = _offers_at(ls, params.text_document.uri, params.position.line)
    if offers is None or params.position.line != offers.function.node.lineno - 1:
        return None
    if run := ls.board.run_for(offers.document, offers.function):
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, hover(run)))
    if evidence := ls.board.evidence_for(offers.document, offers.function):
        text = f"{records.standing(evidence)}\n\n{records.record_markdown(evidence.note.record)}"
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))
    return None
