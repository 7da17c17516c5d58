"""Open files. pygls's own copy splits lines at form feeds, so these are kept by full sync instead."""

import dataclasses
import difflib
import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from lsprotocol import types
from pygls.uris import to_fs_path

from audition.errors import Refusal
from audition.platform.files import real_path
from audition.python.editing import Edited
from audition.python.locate import Function, Module, read_module
from audition.python.text import split_lines

_DEFINITION = re.compile(r"\s*(?:async\s+)?def\s+(\w+)")


class Label(NamedTuple):
    """Where a function's name is."""

    line: int
    before: str  # what precedes it on that line
    name: str


@dataclass
class Document:
    uri: str  # as the editor spells it
    path: Path  # resolved, which is how files are told apart
    text: str
    version: int
    earlier: Module | None = None  # of the last text that is known to parse

    def changed_to(self, text: str, version: int) -> Self:
        return dataclasses.replace(self, text=text, version=version, earlier=vars(self).get("located") or self.earlier)

    def parsed(self) -> Module:
        """Raises Refusal, with the syntax error, if the text does not parse."""
        return read_module(self.path.name, self.text)

    @functools.cached_property
    def located(self) -> Module | None:
        """None while the text does not parse."""
        try:
            return self.parsed()
        except Refusal:
            return None

    @functools.cached_property
    def functions(self) -> dict[str, Function]:
        """While one function is half typed, those above and below it keep their lenses, so the text does not jump."""
        return self.located.functions if self.located else self._edited.untouched() if self._edited else {}

    def within(self, first: int, last: int) -> list[Function]:
        """The functions that these lines touch."""
        return [function for function in self.functions.values() if function.start <= last and first < function.end]

    @functools.cached_property
    def classes_of_stubs(self) -> dict[int, list[Function]]:
        """The stubs of each class that has several, by the class's first line."""
        found: dict[int, list[Function]] = {}
        for function in self.functions.values():
            if function.owners and function.wants_a_body:
                line = function.module.starts[function.owners[-1]]
                if (shift := self._shift(line)) is not None:
                    found.setdefault(line + shift, []).append(function)
        return {line: stubs for line, stubs in found.items() if len(stubs) > 1}

    def edit_to(self, text: str) -> types.TextDocumentEdit:
        """Whole lines only, since editors count columns in different units."""
        old, new = split_lines(self.text), split_lines(text)
        edits = [
            types.TextEdit(types.Range(types.Position(start, 0), types.Position(end, 0)), "".join(new[first:last]))
            for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes()
            if kind != "equal"
        ]
        document = types.OptionalVersionedTextDocumentIdentifier(uri=self.uri, version=self.version)
        return types.TextDocumentEdit(document, list(edits))

    def _shift(self, line: int) -> int | None:
        """How far a line has moved since the text last parsed. None if it has been edited since."""
        return 0 if self.located or not self._edited else self._edited.shift(line, line + 1)

    @functools.cached_property
    def _edited(self) -> Edited | None:
        return Edited(self.earlier, self.text) if self.earlier else None


def label_of(function: Function) -> Label:
    below = function.syntax.lineno - 1 - (function.definition.parsed_at or 0)
    found = _DEFINITION.match(line := function.text.split("\n")[below])
    return Label(function.start + below, *((line[: found.start(1)], found[1]) if found else ("", line)))


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return real_path(Path(path)) if path else None
