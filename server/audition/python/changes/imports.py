"""Import statements, name by name."""

import ast
import re
import sys
from collections.abc import Collection, Iterable
from typing import NamedTuple

from audition.python.names import Import
from audition.python.text import indent_of, parse, split_at, split_lines


class ImportedName(NamedTuple):
    source: str  # what follows `from`, with its dots; empty for a plain `import`
    name: str
    alias: str = ""

    @property
    def module(self) -> str:
        return self.source or self.name

    @property
    def bound(self) -> str:
        """The name that the importing module gets."""
        return self.alias or self.name.partition(".")[0]

    @property
    def written(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name

    @property
    def statement(self) -> str:
        return f"from {self.source} import {self.written}" if self.source else f"import {self.written}"

    @property
    def meaning(self) -> tuple[str, str]:
        """Equal for imports that bind the same thing, such as `import os` and `import os.path`."""
        # Only the module's last part, since `.units` and `shop.units` are one module.
        return self.source.rpartition(".")[2], self.name if self.alias else self.bound

    @property
    def order(self) -> tuple[int, bool, str]:
        """Where a sorter puts its statement. The first item is the section, which blank lines set apart."""
        top = self.module.partition(".")[0]
        section = 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3
        return section, bool(self.source), self.module.lower()


def imported_names(node: Import) -> tuple[ImportedName, ...]:
    source = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
    return tuple(ImportedName(source, alias.name, alias.asname or "") for alias in node.names)


def absolute(source: str, importer: str) -> str:
    """The module that follows `from` in the file `importer`. Leading dots become its folders."""
    dots = len(source) - len(source.lstrip("."))
    folders = importer.split("/")[:-dots] if dots else []
    return ".".join((*folders, *filter(None, source.split("."))))


def is_imported(path: str, modules: Collection[str]) -> bool:
    """Whether one of these modules may be this file, whichever folder is on Python's path."""
    dotted = "." + path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return path.endswith(".py") and any(dotted.endswith(f".{module}") for module in modules)


def source_file(name: ImportedName, importer: str, paths: Collection[str]) -> str | None:
    """The one of `paths` that a `from` import reads, as far as names tell."""
    top = name.source.partition(".")[0]
    if not name.source or (top in sys.stdlib_module_names and f"{top}.py" not in paths):
        return None
    module = absolute(name.source, importer)
    return min((path for path in paths if is_imported(path, [module])), key=len, default=None)


def with_names(statement: str, add: Iterable[ImportedName], remove: Collection[ImportedName]) -> str:
    """The statement with these names added and removed, in its own layout and with its comments. One must remain."""
    for name in add:
        statement = _with(statement, name)
    while span := next((span for span in _spans(statement) if span.name in remove), None):
        statement = _without(statement, span)
    return statement


class _Span(NamedTuple):
    name: ImportedName
    start: int
    end: int


def _spans(statement: str) -> list[_Span]:
    code = statement.lstrip()
    node, lines = parse(code).body[0], split_lines(code)
    assert isinstance(node, Import)

    def offset(line: int, column: int) -> int:
        above = len(statement) - len(code) + sum(map(len, lines[: line - 1]))
        return above + len(split_at(lines[line - 1], column)[0])

    return [
        _Span(name, offset(alias.lineno, alias.col_offset), offset(alias.end_lineno or 0, alias.end_col_offset or 0))
        for name, alias in zip(imported_names(node), node.names, strict=True)
    ]


def _name_order(name: ImportedName) -> tuple[int, str]:
    """Constants, then classes, then the rest, as isort and ruff have it."""
    return 0 if name.name.isupper() and len(name.name) > 1 else 1 if name.name[0].isupper() else 2, name.written.lower()


def _line_around(statement: str, span: _Span) -> tuple[int, int]:
    start = statement.rfind("\n", 0, span.start) + 1
    return start, statement.find("\n", span.end) + 1 or len(statement)


def _with(statement: str, name: ImportedName) -> str:
    spans = _spans(statement)
    following = next((span for span in spans if _name_order(span.name) > _name_order(name)), None)
    beside = following or spans[-1]
    start, end = _line_around(statement, beside)
    if not statement[start : beside.start].strip() and re.fullmatch(r",\s*(#.*\s*)?", statement[beside.end : end]):
        at, text = start if following else end, f"{indent_of(statement[start:end])}{name.written},\n"
    elif following:
        at, text = following.start, f"{name.written}, "
    else:
        at, text = beside.end, f", {name.written}"
    return statement[:at] + text + statement[at:]


def _without(statement: str, span: _Span) -> str:
    head, rest = statement[: span.start], statement[span.end :]
    if comma := re.match(r"((?:\s|\\|#.*\n)*),[ \t]*", rest):
        rest = (comma[1] if "#" in comma[1] else "") + rest[comma.end() :]
    elif (comma := re.search(r",[\s\\]*\Z", head)) and "#" not in head[: comma.start()].rpartition("\n")[2]:
        head = head[: comma.start()]
    above, _, start_of_line = head.rpartition("\n")
    if above and not start_of_line.strip() and rest.startswith("\n"):
        return above + rest
    return (head.rstrip(" ") if rest.startswith("\n") else head) + rest
