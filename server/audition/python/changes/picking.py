"""Some tests from a working file, with what they need, and no other edit in that file."""

import ast
import contextlib
from collections.abc import Collection, Sequence

from audition.model.code import FileEdit
from audition.python.changes.conflict import Conflict
from audition.python.changes.contents import encoded, read
from audition.python.changes.imports import ImportedName, absolute, imported_names
from audition.python.changes.matching import match, match_all
from audition.python.changes.needs import Needs
from audition.python.changes.rows import TextRow, as_new, importing_with_comments, insert, remove, rewritten
from audition.python.definitions import Definition, Kind, Lines
from audition.python.locate import Module, module_if_python
from audition.python.names import Import

Block = Sequence[Definition]


def with_only(edit: FileEdit, names: Collection[str]) -> bytes:
    """`edit.before` with the named tests as `edit.after` has them, and what they need.

    For a conftest.py the names are those of fixtures. Raises Conflict if a version cannot be read, or cannot hold them.
    """
    before, after = read(edit.path, edit.before), read(edit.path, edit.after)
    old_of = match_all(after.members, before.members)
    new = {found for found in after.walk() if found not in old_of}
    needs = Needs(
        after, names, new, changed={now for now, old in old_of.items() if now.function and not now.same_syntax(old)}
    )
    if not needs.whole and not needs.opened:
        return edit.before or b""
    picker = _Picker(edit.path, needs)
    if before.text:
        lines, original, like = picker.merged(after.members, before.members), before, edit.before
    else:
        lines, original, like = picker.new_file(after), after, edit.after
    if _without_blanks(lines) == _without_blanks(after.lines):
        return edit.after or b""
    return encoded(lines, original, like, original.has_last_newline)


def tests_only(edit: FileEdit, names: Collection[str] | None) -> bytes:
    """As `with_only`, but the whole file where there are no names, or no part of it can be taken."""
    if names is not None and edit.path.endswith(".py"):
        with contextlib.suppress(Conflict):
            return with_only(edit, names)
    return edit.after or b""


def without_edits(edit: FileEdit) -> bytes | None:
    """The edit's result with all that it adds, but with each older function and constant as it was."""
    try:
        before, after = read(edit.path, edit.before), read(edit.path, edit.after)
    except Conflict:
        return edit.after
    old_of = match_all(after.members, before.members)

    def lines_of(new: Definition) -> Lines:
        if new.kind in (Kind.FUNCTION, Kind.ASSIGNMENT) and new in old_of:
            return old_of[new].lines
        inside = (line for member in new.members for line in (*member.blank, *lines_of(member)))
        return (*new.above, *new.code, *inside, *new.below)

    lines = [line for member in after.members for line in (*member.blank, *lines_of(member))]
    return edit.after and encoded(lines, after, edit.after, after.has_last_newline)


def needed_fixtures(content: bytes, path: str, names: Collection[str]) -> set[str]:
    """The fixtures that these tests ask for, directly or through this file's fixtures, wherever they are defined."""
    return Needs(read(path, content), names).fixtures


def imported_modules(content: bytes, path: str) -> set[str]:
    """Every module that the file may import. `from a import b` gives `a` and `a.b`, since `b` can be a module."""
    modules: set[str] = set()
    if (module := module_if_python(path, content)) is None:
        return modules
    for node in ast.walk(module.syntax):
        for name in imported_names(node) if isinstance(node, Import) else ():
            package = absolute(name.source, path)
            modules.add(package)
            modules.add(package if name.name == "*" else f"{package}.{name.name}".lstrip("."))
    return modules - {""}


def _without_blanks(lines: Lines) -> Lines:
    return as_new(line for line in lines if line.strip())


class _Picker:
    def __init__(self, path: str, needs: Needs) -> None:
        self.path, self.needs = path, needs

    def new_file(self, working: Module) -> Lines:
        """A new file keeps its opening comment and its docstring, which may hold its encoding and its licence."""
        first = working.members[0]
        opening = [found for found in working.members if found.kind is Kind.DOCSTRING]
        return self._picked(working.members, also=[*opening, first] if first.kind is Kind.COMMENT else opening)

    def merged(self, working: Block, committed: Block) -> Lines:
        ours_of = match(working, committed)
        new_of = {ours: new for new, ours in ours_of.items()}
        row_of = {ours: TextRow(ours, ours.blank, ours.lines, new_of.get(ours)) for ours in committed}
        rows = list(row_of.values())
        imported = {name for ours in committed for name in ours.imported}
        still_imported = {name for new in working for name in new.imported}
        for ours, row in row_of.items():
            new = row.after
            if ours.imported:
                added = [name for name in self.needs.imports(new) if name not in imported] if new else []
                gone = [name for name in ours.imported if name not in still_imported]
                kept = [
                    name for name in ours.imported if name not in gone or not self.needs.wants(name.bound, ours.owner)
                ]
                row.lines = importing_with_comments(ours, kept + added)
            elif new:
                row.lines = self._updated(new, ours)
            elif ours.kind is not Kind.CLAUSE and ours.bound and self._wants_all_of(ours):
                row.lines = ()  # the working file gets the name elsewhere, and this would hide it
            if ours.lines and not row.lines:
                remove(rows, row, was_first=ours is committed[0])
        for new in (new for new in working if new not in ours_of):
            if lines := self._added(new, imported):
                insert(rows, TextRow(new, (), as_new(lines), new), working)
        return tuple(line for row in rows for line in row.blank + row.lines)

    def _wants_all_of(self, found: Definition) -> bool:
        return all(self.needs.wants(name, found.owner) for name in found.bound)

    def _updated(self, new: Definition, ours: Definition) -> Lines:
        if new in self.needs.whole:
            if not ours.same_syntax(new):
                return rewritten(ours.lines, new.lines)
            return ours.above + rewritten(ours.body, new.body) + ours.below if new in self.needs.named else ours.lines
        if new not in self.needs.opened:
            return ours.lines
        if not ours.members:
            return rewritten(ours.lines, self._added(new))
        if ours.member_indent != new.member_indent:
            raise Conflict(self.path, new.name, "no place")
        header = ours.code if ours.same_header(new) else rewritten(ours.code, new.code)
        return ours.above + header + self.merged(new.members, ours.members)

    def _added(self, new: Definition, imported: Collection[ImportedName] = ()) -> Lines:
        if new.imported:
            return importing_with_comments(new, [name for name in self.needs.imports(new) if name not in imported])
        if new in self.needs.whole:
            return new.lines
        if new in self.needs.opened:
            return new.above + new.code + (self._picked(new.members) or (new.member_indent + "pass",))
        return ()

    def _picked(self, block: Block, also: Block = ()) -> Lines:
        """The needed members of a block that is not committed."""
        rows = [TextRow(found, found.blank, found.lines if found in also else self._added(found)) for found in block]
        for row in reversed(rows[:]):
            if row.definition.lines and not row.lines:
                remove(rows, row, was_first=False)
        return tuple(line for row in rows for line in row.blank + row.lines)
