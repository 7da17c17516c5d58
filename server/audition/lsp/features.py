"""The answers to the editor's messages. None of them waits for anything."""

import asyncio
import json
from collections import Counter
from urllib.parse import quote

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import diagnostics, extension, reviewing
from audition.lsp.advice import explain
from audition.lsp.call import Call
from audition.lsp.client import ACTION_KIND, Client, as_settings
from audition.lsp.commands import COMMANDS
from audition.lsp.documents import Document, path_of
from audition.lsp.names import Name
from audition.lsp.offers import DifferenceOffers, Offers, ReviewOffers, generate_all
from audition.lsp.pages import View, command_for
from audition.lsp.rows import rows
from audition.lsp.session import Session
from audition.lsp.state import Subject
from audition.present import records
from audition.present.formats import markdown
from audition.present.formats.html import html
from audition.python.locate import Function

_BURST_SECONDS = 0.1
# VS Code redraws only once it has been left alone for a moment, so a steady stream of news would freeze the lenses.
_BUSY_SECONDS = 0.8


class Features:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.session = Session(client, self._announce_soon, self.execute)
        self._timer: asyncio.TimerHandle | None = None
        self._announced = 0.0  # when, by the loop's clock
        self._are_lenses_stale = False
        self._published: dict[str, list[types.Diagnostic]] = {}  # by URI

    def configured(self, params: types.DidChangeConfigurationParams) -> None:
        self.session.pushed_settings = as_settings(as_settings(params.settings).get("audition"))
        self._announce_soon()

    def opened(self, params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        if path := path_of(item.uri):
            document = Document(item.uri, path, item.text.removeprefix("\ufeff"), item.version)
            self.session.documents[path] = document
            for state in self.session.editor_state.functions.get(path, {}).values():
                state.uri = item.uri
            self.session.start(self.session.reloader.now(path))

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if (document := self.session.document(params.text_document.uri)) and params.content_changes:
            text = params.content_changes[-1].text.removeprefix("\ufeff")
            self.session.documents[document.path] = document.changed_to(text, params.text_document.version)
            if review := self.session.editor_state.review_of(document.path):
                review.note_typing(document.path, text)
            # After an edit, the editor asks for this file's lenses by itself. A review's are in other files too.
            self._announce_soon(lenses=bool(review and review.functions))

    def saved(self, params: types.DidSaveTextDocumentParams) -> None:
        if document := self.session.document(params.text_document.uri):
            self.session.note_save(document)
            if self.session.reviews_on_save:
                argument = self._review_of(document).argument(uri=document.uri)
                self.session.start(reviewing.after_a_save(Call.of(self.session, Name.REVIEW, (argument,))))

    def files_changed(self, _: types.DidChangeWatchedFilesParams) -> None:
        self.session.start(self.session.reloader.soon())

    def closed(self, params: types.DidCloseTextDocumentParams) -> None:
        if document := self.session.document(params.text_document.uri):
            self.session.note_close(document)
            self._announce_soon(lenses=False)

    def lenses(self, params: types.CodeLensParams) -> list[types.CodeLens]:
        document = self.session.document(params.text_document.uri)
        if document is None or document.path.suffix == ".pyi":
            return []
        setting = self.session.pushed_settings.get("lenses") or self.client.options.get("lenses")
        classes = document.classes_of_stubs if setting != "results" else {}
        placed = [(line, self._class_lens(document, stubs)) for line, stubs in classes.items()]
        review = self._review_of(document)
        for function in document.functions.values():
            commands = (
                *ReviewOffers(review, document, function).lenses(),
                *self._offers(document, function).lenses(setting),
            )
            placed += [(function.start, command) for command in commands]
        placed += DifferenceOffers(review, document).lenses()
        lenses, earlier = [], Counter[int]()
        for line, command in placed:
            # Neovim sorts a line's lenses by their column, and shuffles those that share one.
            at = types.Position(line, earlier[line])
            lenses.append(types.CodeLens(types.Range(at, at), command))
            earlier[line] += 1
        return lenses

    def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        document, wanted = self.session.document(params.text_document.uri), params.context.only
        if document is None or (wanted and not ACTION_KIND.startswith(tuple(wanted))):
            return []
        first, end = params.range.start.line, params.range.end
        # A selection of whole lines ends at the start of the next one.
        last = end.line - 1 if end.character == 0 and end.line > first else end.line
        functions = document.within(first, last)
        commands = list(DifferenceOffers(self._review_of(document), document).actions(first, last))
        if functions:
            review = ReviewOffers(self._review_of(document), document, functions[0])
            commands += (*self._offers(document, functions[0]).actions(), *review.actions())
        if len(functions) > 1:
            commands.insert(0, generate_all(document, functions, "function"))
        elif stubs := document.classes_of_stubs.get(first):
            commands.insert(0, generate_all(document, stubs, "stub"))
        return [types.CodeAction(command.title, kind=ACTION_KIND, command=command) for command in commands]

    def hover(self, params: types.HoverParams) -> types.Hover | None:
        document, at = self.session.document(params.text_document.uri), params.position
        function = next(iter(document.within(at.line, at.line)), None) if document else None
        if not (document and function):
            return None
        name, view = self.session.name_range(function), View.of_function(self.session, document, function)
        if at.line != name.start.line or at.character > name.end.character:  # the parameters have hovers of their own
            return None
        review = ReviewOffers(self._review_of(document), document, function)
        parts = [review.hover(_link if self.client.is_extension else None)]
        if (view.run or view.failure) and self.client.is_extension:
            whole = _link(view.state.command(Name.SHOW_RUN, ""))
            parts += [markdown.hover(view.page(), lambda step: _link(command_for(step, view.state)), whole)]
        elif view.run or view.failure:
            parts += [markdown.hover(view.page())]
        elif evidence := view.evidence:
            parts += [f"{records.standing(evidence)}\n\n{records.record_markdown(evidence.note.record)}"]
        text = "\n\n---\n\n".join(filter(None, parts))
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), name) if text else None

    def runs(self) -> list[extension.Row]:
        return rows(self.session)

    def panel(self, uri: str, function: str | None, is_review: bool) -> extension.Panel | None:
        """None once there is nothing left of what it was opened for."""
        try:
            name = Name.SHOW_REVIEW if is_review else Name.SHOW_RUN
            call = Call.of(self.session, name, ({"uri": uri, "function": function},))
        except Refusal:
            return None
        view = View.of(call)
        if is_review and not (view.run or view.failure or view.state.task):
            return None
        text, actions = html(view.page())
        return extension.Panel(call.state.name or "Review", text, [command_for(step, view.state) for step in actions])

    def execute(self, name: Name, arguments: tuple[object, ...]) -> None:
        try:
            COMMANDS[name](Call.of(self.session, name, arguments))
        except Exception as error:
            if (message := explain(error)) is None:
                raise
            self.client.tell(message, types.MessageType.Warning)

    def _offers(self, document: Document, function: Function) -> Offers:
        return Offers(View.of_function(self.session, document, function), function)

    def _review_of(self, document: Document) -> Subject:
        return self.session.editor_state.review_of(document.path) or Subject(document.uri, document.path)

    def _class_lens(self, document: Document, stubs: list[Function]) -> types.Command:
        if any(self.session.editor_state.holder(document, stub.name).is_busy for stub in stubs):
            return types.Command(title="Working…", command="")  # removing the lens would make the text jump
        return generate_all(document, stubs, "stub")

    def _announce_soon(self, lenses: bool = True) -> None:
        """Tell the editor to redraw, once for a whole burst of changes."""
        self._are_lenses_stale |= lenses
        loop = asyncio.get_running_loop()
        pause = _BUSY_SECONDS if self.session.editor_state.busy else 0
        due = max(loop.time() + _BURST_SECONDS, self._announced + pause)
        if self._timer is None or due < self._timer.when():
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_at(due, self._announce)

    def _announce(self) -> None:
        self.session.background.update()  # a job is wanted only while its run is shown, and is true of the code
        if self._are_lenses_stale and self.client.supports("workspace.code_lens.refresh_support"):
            self.client.workspace_code_lens_refresh(None)
        self._timer, self._are_lenses_stale, self._announced = None, False, asyncio.get_running_loop().time()
        if self.client.is_extension:
            self.client.protocol.notify(extension.CHANGED, {})
        wanted = diagnostics.by_uri(self.session)
        for uri in wanted.keys() | self._published.keys():
            if (found := wanted.get(uri, [])) != self._published.get(uri, []):
                self.client.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found))
        self._published = wanted


def _link(command: types.Command) -> str:
    return f"command:{command.command}?{quote(json.dumps(command.arguments), safe='')}"
