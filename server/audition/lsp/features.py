"""The answers to the editor's messages. None of them waits for anything."""

import asyncio
import json
from collections.abc import Iterator
from urllib.parse import quote

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import extension
from audition.lsp.advice import explain
from audition.lsp.call import Call, argument_for
from audition.lsp.client import ACTION_KIND, Client, as_settings
from audition.lsp.commands import ABOUT_THE_FUNCTION, COMMANDS
from audition.lsp.documents import Document, label_of, path_of
from audition.lsp.names import Name
from audition.lsp.offers import Offers, generate_all
from audition.lsp.pages import FunctionView, command_for
from audition.lsp.reviews import commands as reviewing
from audition.lsp.reviews import diagnostics as review_diagnostics
from audition.lsp.reviews import pages as review_pages
from audition.lsp.reviews.call import Argument, ReviewCall
from audition.lsp.reviews.offers import ReviewOffers
from audition.lsp.rows import rows
from audition.lsp.session import Session
from audition.present import records
from audition.present.formats import markdown
from audition.present.formats.html import html
from audition.present.page import Step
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
            if review := self.session.editor_state.review_of(path):
                review.note_open(path, document.text)
            self.session.start(self.session.reload(document))

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if (document := self.session.document(params.text_document.uri)) and params.content_changes:
            text = params.content_changes[-1].text.removeprefix("\ufeff")
            self.session.documents[document.path] = document.changed_to(text, params.text_document.version)
            if review := self.session.editor_state.review_of(document.path):
                review.note_text(document.path, text)
            # After an edit, the editor asks for this file's lenses by itself. A review's are in other files too.
            self._announce_soon(lenses=bool(review and review.functions))

    def saved(self, params: types.DidSaveTextDocumentParams) -> None:
        if document := self.session.document(params.text_document.uri):
            self.session.note_save(document)
            self._review_on_save(document)

    def files_changed(self, params: types.DidChangeWatchedFilesParams) -> None:
        for path in filter(None, (path_of(change.uri) for change in params.changes)):
            self.session.note_change_on_disk(path)
        self.session.reload_soon()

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
        placed = [(types.Position(line, 0), self._class_lens(document, stubs)) for line, stubs in classes.items()]
        review = self.session.editor_state.review_of(document.path)
        for function in document.functions.values():
            commands = (
                *ReviewOffers(review, document, function).lenses(),
                *self._offers(document, function).lenses(setting),
            )
            # Neovim sorts a line's lenses by their column, and shuffles those that share one.
            placed += [(types.Position(function.start, column), command) for column, command in enumerate(commands)]
        return [types.CodeLens(types.Range(at, at), command) for at, command in placed]

    def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        document, wanted = self.session.document(params.text_document.uri), params.context.only
        if document is None or (wanted and not ACTION_KIND.startswith(tuple(wanted))):
            return []
        first, end = params.range.start.line, params.range.end
        # A selection of whole lines ends at the start of the next one.
        functions = document.within(first, end.line - (end.character == 0 and end.line > first))
        commands: list[types.Command] = []
        if functions:
            review = self._review_offers(document, functions[0])
            commands += (*review.answers(), *self._offers(document, functions[0]).actions(), *review.actions())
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
        name, view = self._name_range(function), FunctionView.of(self.session.editor_state, document, function)
        if at.line != name.start.line or at.character > name.end.character:  # the parameters have hovers of their own
            return None
        parts = [self._review_offers(document, function).hover(_link if self.client.is_extension else None)]
        if (view.run or view.failure) and self.client.is_extension:
            whole = _link(Name.SHOW_RUN.titled("", argument_for(view.state)))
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
        argument = ({"uri": uri, "function": function},)
        try:
            if is_review:
                review = ReviewCall.of(self.session, argument)
                text, actions = html(review.page())
                return extension.Panel("Review", text, [review_pages.command_for(own, review.state) for own in actions])
            call = Call.of(self.session, argument)
        except Refusal:
            return None
        view = FunctionView.of(self.session.editor_state, call.document, call.function)
        text, actions = html(view.page())
        commands = [command_for(step, view.state) for step in actions if isinstance(step, Step)]
        return extension.Panel(call.function.name, text, commands)

    def execute(self, name: Name, arguments: tuple[object, ...]) -> None:
        try:
            if name in reviewing.COMMANDS:
                reviewing.COMMANDS[name](ReviewCall.of(self.session, arguments))
            else:
                call = Call.of(self.session, arguments)
                COMMANDS[name](call if name in ABOUT_THE_FUNCTION else call.for_results())
        except Exception as error:
            if (message := explain(error)) is None:
                raise
            self.client.tell(message, types.MessageType.Warning)

    def _offers(self, document: Document, function: Function) -> Offers:
        return Offers(FunctionView.of(self.session.editor_state, document, function), self.client.is_extension)

    def _review_offers(self, document: Document, function: Function) -> ReviewOffers:
        return ReviewOffers(self.session.editor_state.review_of(document.path), document, function)

    def _review_on_save(self, document: Document) -> None:
        review = self.session.editor_state.review_of(document.path)
        last = review.run.baseline if review and review.run else None
        if self.session.reviews_on_save and not (review and last and not review.edited):
            argument = Argument(document.uri, base=last.request.base if last else None)
            reviewing.review(ReviewCall(self.session, document.path, argument), is_asked_for=False)

    def _class_lens(self, document: Document, stubs: list[Function]) -> types.Command:
        if any(self.session.editor_state.is_working_on(document, stub.name) for stub in stubs):
            return types.Command(title="Working…", command="")  # removing the lens would make the text jump
        return generate_all(document, stubs, "stub")

    def _name_range(self, function: Function) -> types.Range:
        line, before, name = label_of(function)
        return types.Range(*(types.Position(line, self.client.column(text)) for text in (before, before + name)))

    def _announce_soon(self, lenses: bool = True) -> None:
        """Tell the editor to redraw, once for a whole burst of changes."""
        self._are_lenses_stale |= lenses
        loop = asyncio.get_running_loop()
        due = max(loop.time() + _BURST_SECONDS, self._announced + _BUSY_SECONDS * self.session.editor_state.has_work)
        if self._timer is None or due < self._timer.when():
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_at(due, self._announce)

    def _announce(self) -> None:
        if self._are_lenses_stale and self.client.supports("workspace.code_lens.refresh_support"):
            self.client.workspace_code_lens_refresh(None)
        self._timer, self._are_lenses_stale, self._announced = None, False, asyncio.get_running_loop().time()
        if self.client.is_extension:
            self.client.protocol.notify(extension.CHANGED, {})
        documents = self.session.documents
        wanted = {document.uri: list(self._diagnostics(document)) for document in documents.values()}
        for review in self.session.editor_state.reviews.values():
            for path, diagnostic in review_diagnostics.elsewhere(review, set(documents)):
                wanted.setdefault(documents[path].uri if path in documents else path.as_uri(), []).append(diagnostic)
        for uri in wanted.keys() | self._published.keys():
            if (diagnostics := wanted.get(uri, [])) != self._published.get(uri, []):
                self.client.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))
        self._published = wanted

    def _diagnostics(self, document: Document) -> Iterator[types.Diagnostic]:
        if (review := self.session.editor_state.review_of(document.path)) and document.path in review.functions:
            for function in document.functions.values():
                if reviewed := self._review_offers(document, function).reviewed:
                    yield from review_diagnostics.at_a_function(reviewed, self._name_range(function))
        if self.client.is_extension:  # it has lenses and a side view, which the rest would only repeat
            return
        records = self.session.editor_state.records.get(document.path)
        if document.path not in self.session.editor_state.functions and not (records and records.index.notes):
            return  # nothing to show, so the file need not be parsed
        for function in document.functions.values():
            if summary := self._offers(document, function).summary():
                severity = types.DiagnosticSeverity.Information
                yield types.Diagnostic(self._name_range(function), summary, severity, source="audition")


def _link(command: types.Command) -> str:
    return f"command:{command.command}?{quote(json.dumps(command.arguments), safe='')}"
