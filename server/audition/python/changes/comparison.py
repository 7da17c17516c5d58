"""The two sides of one file's edit, compared by syntax. Comments and formatting make no difference."""

import functools
from collections.abc import Sequence

from audition.model.code import FileEdit
from audition.python.changes.imports import ImportedName
from audition.python.changes.matching import Matches, match, moved, shares_its_name
from audition.python.changes.mentions import root_name
from audition.python.definitions import Definition, Kind
from audition.python.locate import Module, module_if_python

ImportIn = tuple[Definition, ImportedName]


def compare(edit: FileEdit) -> "FileComparison | None":
    """None unless both sides can be read as Python."""
    before, after = module_if_python(edit.path, edit.before), module_if_python(edit.path, edit.after)
    return _compared(edit, before, after) if before and after else None


@functools.lru_cache(maxsize=16)  # each candidate's edit is asked about in several ways
def _compared(edit: FileEdit, before: Module, after: Module) -> "FileComparison":
    return FileComparison(edit, before, after)


class FileComparison:
    def __init__(self, edit: FileEdit, before: Module, after: Module) -> None:
        self.path, self.before, self.after = edit.path, before, after
        self.new: list[Definition] = []  # of any kind but imports, and without their members
        self.edited: list[Definition] = []  # existing code outside functions that is changed or gone
        self.new_imports: list[ImportIn] = []
        self.lost_imports: list[ImportIn] = []
        self.former: Matches = {}  # from after to before
        self.is_rearranged = False  # statements are in another order, or under another header
        self._compare(before.members, after.members)

        old, new = _functions(before), _functions(after)
        kept = set(self.former.values())
        # A function is still the same one if it was put under an `if`, or taken out of one.
        self.former |= match([f for f in new if f not in self.former], [f for f in old if f not in kept], related=False)
        kept = set(self.former.values())
        self.changed = [f for f in new if f in self.former and not f.same_syntax(self.former[f])]
        self.added = [f for f in new if f not in self.former]
        self.removed = [f for f in old if f not in kept]
        self.is_extended = bool(self.new or self.new_imports) or edit.before is None
        self.is_rewritten = (
            bool(self.edited or self.lost_imports) or self.is_rearranged or edit.after is None or self._alters_names()
        )

    @property
    def differs(self) -> bool:
        return bool(self.changed or self.removed) or self.is_extended or self.is_rewritten

    def _compare(self, before: Sequence[Definition], after: Sequence[Definition]) -> None:
        old_imports, new_imports = _imports(before), _imports(after)
        self.new_imports += ((found, name) for name, found in new_imports.items() if name not in old_imports)
        self.lost_imports += ((found, name) for name, found in old_imports.items() if name not in new_imports)
        common = [name for name in old_imports if name in new_imports]
        self.is_rearranged |= _modules(common) != _modules([name for name in new_imports if name in old_imports])

        before, after = ([found for found in side if found.nodes] for side in (before, after))
        matches = match(after, before)
        self.former |= matches
        self.is_rearranged |= _is_reordered(before, after, matches)
        kept = set(matches.values())
        self.edited += (old for old in before if old not in kept and old.kind not in (Kind.FUNCTION, Kind.IMPORT))
        for new in after:
            old = matches.get(new)
            if new.kind is Kind.IMPORT:
                continue
            if old is None:
                self.new.append(new)
                self.new_imports += ((part, name) for part in new.walk() for name in part.imported)
            elif old is new:
                self.former |= {part: part for part in new.walk()}
            elif old.members and new.members:
                self.is_rearranged |= not old.same_header(new)
                self._compare(old.members, new.members)
            elif new.kind is not Kind.FUNCTION and not old.same_syntax(new):
                self.edited += (old, new)

    def _alters_names(self) -> bool:
        """Whether something new gives an existing name another value, or acts on anything that is not itself new."""
        if not self.new and not self.new_imports:
            return False
        existing = {
            (found.owner, name) for found in self.before.walk() if found.binds_by_itself for name in found.bound
        }
        meanings = {(name.bound, name.meaning) for found in self.before.walk() for name in found.imported}
        for found, name in self.new_imports:
            rebinds = (found.owner, name.bound) in existing and (name.bound, name.meaning) not in meanings
            if rebinds or (name.name == "*" and existing):
                return True
        parts = [
            part for new in self.new for part in new.walk() if part.kind is not Kind.IMPORT and part.binds_by_itself
        ]
        defined = {name for part in parts for name in part.bound}
        for part in parts:
            if any((part.owner, name) in existing for name in part.bound) and not shares_its_name(part):
                return True
            if existing and part.kind is Kind.OTHER and {root_name(node) for node in part.nodes} - defined - {None}:
                return True
        return False


def _is_reordered(before: Sequence[Definition], after: Sequence[Definition], matches: Matches) -> bool:
    """Imports are compared by name instead, unless one has passed another kind of statement."""
    if not moved(before, after, matches):
        return False
    kept = set(matches.values())
    old = [None if found.kind is Kind.IMPORT else found for found in before if found in kept]
    return old != [None if found.kind is Kind.IMPORT else matches[found] for found in after if found in matches]


def _functions(module: Module) -> list[Definition]:
    return [function.definition for function in module.functions.values()]


def _imports(members: Sequence[Definition]) -> dict[ImportedName, Definition]:
    return {name: found for found in members for name in found.imported}


def _modules(names: Sequence[ImportedName]) -> list[str]:
    return list(dict.fromkeys(name.module for name in names))
