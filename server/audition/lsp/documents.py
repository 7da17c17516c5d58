"""Open files. pygls's own copy splits lines at form feeds, so these are kept by full sync instead."""

import dataclasses
import difflib
import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from lsprotocol import types
from pygls.uris import to_fs_path

from audition.errors import Refusal
from audition.python.locate import Function, Module, read_module
from audition.python.text import first_line, split_lines

_DEFINITION = re.compile(r"\s*(?:async\s+)?def\s+(\w+)")


class Label(NamedTuple):
    """Where a function's name is."""

    line: int
    before: str  # what precedes it on that line
    name: str


@dataclass
class Document:
    uri: str  # as the client spells it
    path: Path  # resolved, which is how files are told apart
    text: str
    version: int
    earlier: Module | None = None  # the last text that is known to parse

    def changed_to(self, text: str, version: int) -> Self:
        return dataclasses.replace(self, text=text, version=version, earlier=vars(self).get("module") or self.earlier)

    def parsed(self) -> Module:
        return read_module(self.path.name, self.text)

    @functools.cached_property
    def module(self) -> Module | None:
        """None while the text does not parse."""
        try:
            module, self.earlier = self.parsed(), None
        except Refusal:
            return None
        return module

    @functools.cached_property
    def functions(self) -> dict[str, Function]:
        """While one function is half typed, those above and below it keep their lenses, so the text does not jump."""
        if self.module or not self.earlier:
            return self.module.functions if self.module else {}
        old, new = self.earlier.lines, split_lines(self.text)
        same_above, same_below = _alike(old, new), _alike(old[::-1], new[::-1])
        found = {}
        for name, function in self.earlier.functions.items():
            if function.end <= same_above:
                found[name] = function
            elif function.start >= len(old) - same_below:
                shift = len(new) - len(old)
                found[name] = dataclasses.replace(function, start=function.start + shift, end=function.end + shift)
        return found

    def within(self, first: int, last: int) -> list[Function]:
        """The functions that these lines touch."""
        return [function for function in self.functions.values() if function.start <= last and first < function.end]

    @functools.cached_property
    def classes_of_stubs(self) -> dict[int, list[Function]]:
        """By a class's first line, its stubs, where it has several."""
        found: dict[int, list[Function]] = {}
        for function in self.module.functions.values() if self.module else ():
            if function.classes and function.wants_a_body:
                found.setdefault(first_line(function.classes[-1]), []).append(function)
        return {line: stubs for line, stubs in found.items() if len(stubs) > 1}

    def edit_to(self, text: str) -> types.TextDocumentEdit:
        """Whole lines only, since clients count columns in different units."""
        old, new = split_lines(self.text), split_lines(text)
        edits = [
            types.TextEdit(types.Range(types.Position(start, 0), types.Position(end, 0)), "".join(new[first:last]))
            for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes()
            if kind != "equal"
        ]
        document = types.OptionalVersionedTextDocumentIdentifier(uri=self.uri, version=self.version)
        return types.TextDocumentEdit(document, list(edits))


def label_of(function: Function) -> Label:
    below = function.node.lineno - 1 - first_line(function.node)
    found = _DEFINITION.match(line := function.text.split("\n")[below])
    return Label(function.start + below, *((line[: found.start(1)], found[1]) if found else ("", line)))


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(os.path.realpath(path)) if path else None


def _alike(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines they begin with in common."""
    differing = (place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
