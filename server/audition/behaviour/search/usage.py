"""How the whole test folder uses a name.

A large suite takes longer to parse than a search lasts. So a use is found as text, and only its test is parsed.
"""

import ast
import contextlib
import functools
import posixpath
import random
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from audition.python.nodes import last_name
from audition.python.text import indent_of, is_code, parse, parse_statement

_IMPORT = re.compile(r"^(?:import .*|from \S+ import (?:\([^)]*\)|.*))", re.M)
_DEFINED = re.compile(r"^(?:(?:class|def|async def) (\w+)|(\w+) = )", re.M)
_FUNCTION = ("def ", "async def ")


class File:
    def __init__(self, path: str, text: str, hide: Callable[[str], str]) -> None:
        self._hide = hide
        self.path, self.folder, self.text = path, posixpath.dirname(path), text
        self._blocks: dict[int, Block | None] = {}  # by their first line

    @functools.cached_property
    def imports(self) -> dict[str, str]:
        """By name, a statement that imports that name alone."""
        found = {}
        for text in _IMPORT.findall(self.text):
            with contextlib.suppress(SyntaxError):  # it is a line of some long text
                node = parse(text).body[0]
                assert isinstance(node, ast.Import | ast.ImportFrom)
                for alias in list(node.names):
                    node.names = [alias]
                    found[alias.asname or alias.name.partition(".")[0]] = ast.unparse(node)
        return found

    @functools.cached_property
    def names(self) -> frozenset[str]:
        """All that it imports or defines."""
        return frozenset((*self.imports, *(name for names in _DEFINED.findall(self.text) for name in names if name)))

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset)

    def function_around(self, line: int) -> "Block | None":
        """Or, outside any function, the outermost statement."""
        depth = len(indent_of(self._lines[line]))
        for above in range(line, -1, -1):
            text = self._lines[above]
            if above == line or (_begins_a_statement(text) and len(indent_of(text)) < depth):
                depth = len(indent_of(text))
                if not depth or text.startswith(_FUNCTION, depth):
                    return self.statement_at(above)
        return None

    def statement_at(self, first: int) -> "Block | None":
        if first not in self._blocks:
            lines, depth = self._lines, len(indent_of(self._lines[first]))
            later = range(first + 1, len(lines))
            ends = (at for at in later if _begins_a_statement(lines[at]) and len(indent_of(lines[at])) <= depth)
            try:
                text = self._hide("\n".join(lines[first : next(ends, None)]))
                self._blocks[first] = Block(self, parse_statement(text))
            except (SyntaxError, IndexError):  # a long text was taken for code, or the reverse
                self._blocks[first] = None
        return self._blocks[first]

    @functools.cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")


@dataclass(eq=False)
class Block:
    """A test, a helper or a class. Its tree is shared, so nobody may change it."""

    file: File
    syntax: ast.stmt

    @functools.cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.syntax) for child in ast.iter_child_nodes(node)}

    @functools.cached_property
    def variables(self) -> dict[str, ast.expr | None]:
        """Each with the first value that is assigned to it, if any is."""
        found: dict[str, ast.expr | None] = {}
        for node, parent in self.parents.items():
            match node:
                case ast.Name(name, ast.Store()) if isinstance(parent, ast.Assign):
                    found.setdefault(name, parent.value)
                case ast.Name(name, ast.Store()) | ast.arg(name) | ast.ClassDef(name) | ast.FunctionDef(name):
                    found.setdefault(name, None)
        return found


class Usage:
    def __init__(self, texts: Mapping[str, str], hide: Callable[[str], str]) -> None:
        """`texts` are the tests' files by path, with the helpers and models beside them. `hide` masks secrets."""
        self.files = {path: File(path, text, hide) for path, text in texts.items()}
        self._found: dict[str, dict[File, list[int]]] = {}

    def call_of(self, name: str, near: str, chance: random.Random) -> tuple[Block, ast.Call] | None:
        """One of the calls of that name, most likely from the file at `near` or from its folder."""
        return self._call(f"{name}(", near, chance)

    def call_with(self, keyword: str, near: str, chance: random.Random) -> tuple[Block, ast.Call] | None:
        return self._call(f"{keyword}=", near, chance)

    def subclass_of(self, name: str, near: str, chance: random.Random) -> tuple[Block, ast.ClassDef] | None:
        if not (drawn := self._draw(f"{name}):", near, chance)):
            return None
        block = drawn[0].statement_at(drawn[1])
        return (block, block.syntax) if block and isinstance(block.syntax, ast.ClassDef) else None

    def _call(self, text: str, near: str, chance: random.Random) -> tuple[Block, ast.Call] | None:
        drawn = self._draw(text, near, chance)
        if not (drawn and (block := drawn[0].function_around(drawn[1]))):
            return None
        calls = [node for node in block.parents if isinstance(node, ast.Call) and text in _texts_of(node)]
        return (block, chance.choice(calls)) if calls else None

    def _draw(self, text: str, near: str, chance: random.Random) -> tuple[File, int] | None:
        """A file and a line. The file is drawn first, so that one with many alike does not crowd out the others."""
        if text not in self._found:
            self._found[text] = {
                file: offsets for file in self.files.values() if (offsets := list(_offsets_of(text, file.text)))
            }
        files, folder = list(self._found[text]), posixpath.dirname(near)
        circles = [file for file in files if file.path == near], [f for f in files if f.folder == folder], files
        if not files:
            return None
        file = chance.choice(chance.choice(circles) or files)
        return file, file.line_at(chance.choice(self._found[text][file]))


def _begins_a_statement(line: str) -> bool:
    return is_code(line) and not line.lstrip().startswith((")", "]", "}"))


def _texts_of(call: ast.Call) -> list[str]:
    return [f"{last_name(call)}(", *(f"{keyword.arg}=" for keyword in call.keywords)]


def _offsets_of(wanted: str, text: str) -> Iterator[int]:
    """Where it stands at the start of a word. A pattern that begins with a word's boundary is many times slower."""
    at = text.find(wanted)
    while at > 0:
        if not (text[at - 1].isalnum() or text[at - 1] == "_"):
            yield at
        at = text.find(wanted, at + 1)
