"""The answers to the editor's messages. None of them waits for anything."""

import asyncio
import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types

from audition.errors import explain
from audition.lsp import accepting, extension
from audition.lsp.call import Call, argument_for
from audition.lsp.commands import COMMANDS
from audition.lsp.documents import Document, label_of, path_of
from audition.lsp.editor import ACTION_KIND, Editor, as_settings
from audition.lsp.names import Name
from audition.lsp.offers import Offers
from audition.lsp.rows import rows
from audition.lsp.session import Session
from audition.present import records
from audition.present.hover import Links, hover
from audition.python.locate import Function

_BURST_SECONDS = 0.1


class Features:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.session = Session(editor, self._announce_soon)
        self._timer: asyncio.TimerHandle | None = None
        self._are_lenses_stale = False
        self._published: dict[Path, list[types.Diagnostic]] = {}

    def configured(self, params: types.DidChangeConfigurationParams) -> None:
        self.session.pushed = as_settings(as_settings(params.settings).get("audition"))
        self._announce_soon()

    def opened(self, params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        if path := path_of(item.uri):
            document = Document(item.uri, path, item.text.removeprefix("\ufeff"), item.version)
            self.session.documents[path] = document
            for slot in self.session.board.slots.get(path, {}).values():
                slot.uri = item.uri
            self.session.start(self.session.reload(document))

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if (document := self.session.document(params.text_document.uri)) and params.content_changes:
            text = params.content_changes[-1].text.removeprefix("\ufeff")
            self.session.documents[document.path] = document.changed_to(text, params.text_document.version)
            self._announce_soon(lenses=False)  # after an edit, the editor asks for those by itself

    def saved(self, params: types.DidSaveTextDocumentParams) -> None:
        if document := self.session.document(params.text_document.uri):
            accepting.saved(self.session, document)
            self.session.reload_soon()

    def closed(self, params: types.DidCloseTextDocumentParams) -> None:
        if document := self.session.document(params.text_document.uri):
            del self.session.documents[document.path]
            self.session.board.records.pop(document.path, None)
            for slot in self.session.board.slots.get(document.path, {}).values():
                slot.unsaved = None
            self._publish(document, [])

    def lenses(self, params: types.CodeLensParams) -> list[types.CodeLens]:
        document = self.session.document(params.text_document.uri)
        if document is None or document.path.suffix == ".pyi":
            return []
        setting = self.session.pushed.get("lenses") or self.editor.options.get("lenses")
        return [
            types.CodeLens(types.Range(types.Position(function.start, 0), types.Position(function.start, 0)), command)
            for function in document.functions.values()
            for command in self._offers(document, function).lenses(setting)
        ]

    def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        document, wanted = self.session.document(params.text_document.uri), params.context.only
        if document is None or (wanted and not ACTION_KIND.startswith(tuple(wanted))):
            return []
        function = document.within(params.range.start.line, params.range.end.line)
        commands = self._offers(document, function).actions() if function else ()
        return [types.CodeAction(command.title, kind=ACTION_KIND, command=command) for command in commands]

    def hover(self, params: types.HoverParams) -> types.Hover | None:
        document, at = self.session.document(params.text_document.uri), params.position
        function = document.within(at.line, at.line) if document else None
        if not (document and function):
            return None
        name, offers = self._name_range(function), self._offers(document, function)
        if at.line != name.start.line or at.character > name.end.character:  # the parameters have hovers of their own
            return None
        if run := offers.run:
            text = hover(run, _links(argument_for(offers.slot, run=run.id)) if self.editor.is_extension else None)
        elif evidence := offers.evidence:
            text = f"{records.standing(evidence)}\n\n{records.record_markdown(evidence.note.record)}"
        else:
            return None
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), name)

    def runs(self) -> list[extension.Row]:
        return rows(self.session)

    def execute(self, name: Name, arguments: tuple[object, ...]) -> None:
        try:
            COMMANDS[name](Call.of(self.session, arguments))
        except Exception as error:
            if (message := explain(error)) is None:
                raise
            self.editor.tell(message, types.MessageType.Warning)

    def _offers(self, document: Document, function: Function) -> Offers:
        board = self.session.board
        return Offers(function, board.peek(document, function.name), board.evidence_for(document, function))

    def _name_range(self, function: Function) -> types.Range:
        line, before, name = label_of(function)
        return types.Range(*(types.Position(line, self.editor.column(text)) for text in (before, before + name)))

    def _announce_soon(self, lenses: bool = True) -> None:
        """Once for any burst of changes."""
        self._are_lenses_stale |= lenses
        self._timer = self._timer or asyncio.get_running_loop().call_later(_BURST_SECONDS, self._announce)

    def _announce(self) -> None:
        if self._are_lenses_stale and self.editor.supports("workspace.code_lens.refresh_support"):
            self.editor.workspace_code_lens_refresh(None)
        self._timer, self._are_lenses_stale = None, False
        if self.editor.is_extension:  # it has lenses and a side view, and a diagnostic would only repeat them
            self.editor.protocol.notify(extension.CHANGED, {})
            return
        for document in self.session.documents.values():
            self._publish(document, list(self._diagnostics(document)))

    def _diagnostics(self, document: Document) -> Iterator[types.Diagnostic]:
        board = self.session.board
        known = board.records.get(document.path)
        if document.path not in board.slots and not (known and known.ledger.notes):
            return  # and the file need not be parsed
        for function in document.functions.values():
            if summary := self._offers(document, function).summary():
                severity = types.DiagnosticSeverity.Information
                yield types.Diagnostic(self._name_range(function), summary, severity, source="audition")

    def _publish(self, document: Document, diagnostics: list[types.Diagnostic]) -> None:
        if diagnostics != self._published.get(document.path, []):
            self._published[document.path] = diagnostics
            self.editor.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, diagnostics))


def _links(argument: dict[str, object]) -> Links:
    def to(name: Name, candidate: str) -> str:
        return f"command:{name}?{quote(json.dumps([{**argument, 'candidate': candidate}]), safe='')}"

    return Links(lambda candidate: to(Name.SHOW_DIFF, candidate), lambda candidate: to(Name.SHOW_OUTPUT, candidate))
