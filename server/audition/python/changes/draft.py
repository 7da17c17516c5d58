"""A module that is being edited, definition by definition. Every line that no edit touches keeps its bytes."""

import ast
import copy
from collections.abc import Collection, Sequence

from audition.python import layout
from audition.python.changes.rows import TextRow, as_new, importing, insert, joined, place, remove, rewritten
from audition.python.definitions import Definition, Kind, Lines
from audition.python.locate import Module, parse_module
from audition.python.reader import read_fragment
from audition.python.text import compiling, is_too_deep, split_lines


class Draft:
    """A block is that of a class or a clause, or for None the module's. Statements that share a line are one too."""

    def __init__(self, module: Module, unit: str) -> None:
        self.module, self.unit = module, unit
        self._rows: dict[Definition | None, list[TextRow]] = {}  # of each block that has been edited
        self._headers: dict[Definition, Lines] = {}
        self._unfolded: dict[Definition, tuple[Definition, ...]] = {}

    @property
    def is_changed(self) -> bool:
        return bool(self._rows)

    def text(self) -> str:
        """Raises SyntaxError if it does not compile."""
        if not self.is_changed:
            return self.module.text
        text = joined(self._lines(None), self.module.has_last_newline)
        known = {(found.owner, found.text) for found in self.module.walk() if _is_taken_as_it_is(found)}
        new = _without_known(parse_module(self.module.path, text).members, known)
        with compiling():  # which finds more than parsing does, such as an `await` in a plain function
            compile(ast.Module(new, []), self.module.path, "exec", dont_inherit=True)
        return text

    def statements(self, block: Definition | None = None) -> list[Definition]:
        """Those that the block had at the start, each by itself even if they share a line."""
        found: list[Definition] = []
        for member in self._members(block):
            if member.nodes:
                found += self._members(member) if len(member.nodes) > 1 else [member]
        return found

    def rewrite(self, old: Definition, text: str) -> None:
        """The comments around it stay."""
        _, row = self._row_of(old)
        row.lines = old.above + rewritten(old.body, split_lines(text)) + old.below

    def rewrite_header(self, owner: Definition, text: str) -> None:
        self._open(owner)
        self._headers[owner] = rewritten(owner.code, split_lines(text))

    def remove(self, old: Definition) -> None:
        """The comments around it stay."""
        rows, row = self._row_of(old)
        row.lines = old.above + old.below
        if not row.lines:
            remove(rows, row, was_first=False)

    def add(self, text: str, block: Definition | None, before: Definition | None) -> None:
        """Above one of the block's `statements`, or else at its end."""
        if before and (outer := self._block_of(before)) is not block:  # it shares its line
            block, before = (block, outer) if before is self._members(outer)[0] else (outer, before)
        rows = self._open(block)
        stops = (at for at, row in enumerate(rows) if row.definition is before or row.definition.kind is Kind.END)
        place(rows, _new_row(text), next(stops, len(rows)))

    def add_after(self, text: str, above: Definition) -> None:
        rows, row = self._row_of(above)
        place(rows, _new_row(text), rows.index(row) + 1)

    def add_to_opening(self, text: str) -> None:
        """A docstring, or an import: that goes where a sorter would put it, as far as the leading imports allow."""
        row = _new_row(text)
        insert(self._open(None), row, [row.definition])

    def remove_imports(self, names: Collection[str]) -> None:
        if not names:
            return
        for statement in self.statements():
            kept = [name for name in statement.imported if name.bound not in names]
            if kept != list(statement.imported):
                if kept:
                    self.rewrite(statement, joined(importing(statement, kept), last_newline=True))
                else:
                    self.remove(statement)

    def _members(self, block: Definition | None) -> tuple[Definition, ...]:
        if block is None or block.members:
            return (block or self.module).members
        if block not in self._unfolded:
            self._unfolded[block] = read_fragment(layout.unfolded(block, self.unit))
        return self._unfolded[block]

    def _block_of(self, found: Definition) -> Definition | None:
        if around := self.module.outer.get(found):
            return around[-1]
        return next((block for block, parts in self._unfolded.items() if found in parts), None)

    def _row_of(self, found: Definition) -> tuple[list[TextRow], TextRow]:
        rows = self._open(self._block_of(found))
        return rows, next(row for row in rows if row.definition is found)

    def _open(self, block: Definition | None) -> list[TextRow]:
        if block not in self._rows:
            members = self._members(block)
            self._rows[block] = [TextRow(member, member.blank, member.lines) for member in members]
            if block:
                self._open(self._block_of(block))
                self._headers[block] = block.code
            if block and not block.members:
                self._rows[block] = [TextRow(member, (), as_new(member.lines)) for member in members]
                self._headers[block] = as_new(split_lines(layout.heading_of(block)))
        return self._rows[block]

    def _lines(self, block: Definition | None) -> list[str]:
        lines: list[str] = []
        for row in self._rows[block]:
            found = row.definition
            lines += row.blank
            if found in self._rows:
                lines += (*found.above, *self._headers[found], *self._lines(found), *found.below)
            else:
                lines += row.lines
        return lines


def _is_taken_as_it_is(found: Definition) -> bool:
    """Python compiles a deeper statement from its text than from its tree, and the reply is not to blame for one."""
    return found.defines or any(map(is_too_deep, found.nodes))


def _without_known(block: Sequence[Definition], known: Collection[tuple[str, str]]) -> list[ast.stmt]:
    """The block's statements, less those whose owner and text are known."""
    nodes: list[ast.stmt] = []
    for found in (found for found in block if (found.owner, found.text) not in known):
        if found.members and isinstance(found.node, ast.ClassDef):
            nodes.append(owner := copy.copy(found.node))
            owner.body = _without_known(found.members, known) or [ast.copy_location(ast.Pass(), owner)]
        else:
            nodes += found.nodes
    return nodes


def _new_row(text: str) -> TextRow:
    new = next(found for found in read_fragment(text) if found.nodes)
    return TextRow(new, (), as_new(split_lines(text)), after=new)
