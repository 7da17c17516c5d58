"""Open files. pygls's own copy splits lines at form feeds, so these are kept by full sync instead."""

import difflib
import functools
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from audition.errors import Refusal
from audition.source.locate import Function, Module, read_module
from audition.source.text import split_lines


@dataclass(frozen=True)
class Document:
    uri: str  # as the client spells it
    path: Path  # resolved, which is how files are told apart
    text: str
    version: int

    @functools.cached_property
    def module(self) -> Module | None:
        """None while the text does not parse."""
        try:
            return self.parsed()
        except Refusal:
            return None

    def parsed(self) -> Module:
        return read_module(self.path.name, self.text)

    def function(self, name: str) -> Function | None:
        return self.module.functions.get(name) if self.module else None

    def edit_to(self, text: str) -> types.WorkspaceEdit:
        """Whole lines only, since clients count columns in different units."""
        old, new = split_lines(self.text), split_lines(text)
        edits = [
            types.TextEdit(types.Range(types.Position(start, 0), types.Position(end, 0)), "".join(new[first:last]))
            for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes()
            if kind != "equal"
        ]
        document = types.OptionalVersionedTextDocumentIdentifier(uri=self.uri, version=self.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, list(edits))])


def at_line(line: int) -> types.Range:
    return types.Range(types.Position(line, 0), types.Position(line, 0))
