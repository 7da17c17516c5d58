"""The three-way merge of one block: a module, a class's body, or a clause's."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from audition.python.changes.conflict import Conflict
from audition.python.changes.imports import ImportedName
from audition.python.changes.matching import Matches, differences, match, moved, shares_its_name
from audition.python.changes.rows import TextRow, as_new, importing, insert, remove, rewritten, three_way
from audition.python.definitions import Definition, Kind, Lines, text_of

Block = Sequence[Definition]


@dataclass(frozen=True)
class Merge:
    path: str
    replace: bool
    whole: frozenset[Definition] = frozenset()  # of the edit's result: they count as changed in any case

    def block(self, before: Block, after: Block, onto: Block) -> Lines:
        return _BlockMerge(self, before, after, onto).lines()

    def is_forced(self, new: Definition) -> bool:
        return bool(self.whole) and not self.whole.isdisjoint(new.walk())

    def definition(self, old: Definition | None, new: Definition, ours: Definition) -> Lines:
        """`ours` is the version in the file that is being changed."""
        if old and old.lines == new.lines and not self.is_forced(new):
            return ours.lines
        above = three_way(old.above if old else (), new.above, ours.above)
        below = three_way(old.below if old else (), new.below, ours.below)
        return above + self._body(old, new, ours) + below

    def _body(self, old: Definition | None, new: Definition, ours: Definition) -> Lines:
        forced = self.is_forced(new)
        if ours.text == new.text or (old and old.text == new.text and not forced):
            return ours.body
        if old and ours.text == old.text:
            return rewritten(ours.body, new.body)
        is_cosmetic = old is not None and not forced and old.same_syntax(new)
        if new.members and ours.members and _can_merge_members(old, new, ours):
            return self._header(old, new, ours) + self.block(old.members if old else (), new.members, ours.members)
        if is_cosmetic or (ours.same_syntax(new) and not self.replace):
            return ours.body
        if old and old.members and new.members:
            raise Conflict(self.path, self.first_change(old, new) or new.name, "no place")
        return self._overwritten(ours.body, new.body, new.name)

    def _header(self, old: Definition | None, new: Definition, ours: Definition) -> Lines:
        if old and (old.same_header(new) or text_of(ours.code) == text_of(old.code)):
            return three_way(old.code, new.code, ours.code)
        return ours.code if ours.same_header(new) else self._overwritten(ours.code, new.code, new.name)

    def _overwritten(self, ours: Lines, new: Lines, name: str) -> Lines:
        if not self.replace:
            raise Conflict(self.path, name, "edited")
        return rewritten(ours, new)

    def first_change(self, old: Definition, new: Definition) -> str | None:
        """The name of something in `new` that must be carried, since it is more than a comment or a removal."""
        if forced := next((part for part in new.walk() if part in self.whole), None):
            return forced.name
        for one, other in differences([old], [new]):
            if other and other.nodes and not (one and one.same_syntax(other)):
                return other.name
        return None


def _can_merge_members(old: Definition | None, new: Definition, ours: Definition) -> bool:
    if new.member_indent != ours.member_indent:
        return False
    if old:
        return bool(old.members) and old.member_indent == new.member_indent
    # Two new classes that share only their name are two classes.
    return new.kind is not Kind.CLASS or bool(match(new.members, ours.members, related=False))


class _BlockMerge:
    def __init__(self, merge: Merge, before: Block, after: Block, onto: Block) -> None:
        self.merge, self.before, self.after, self.onto = merge, before, after, onto
        self.old_of: Matches = match(after, before)
        self.ours_of_old: Matches = match(before, onto)
        self.ours_of = {new: self.ours_of_old[old] for new, old in self.old_of.items() if old in self.ours_of_old}
        known = set(self.ours_of_old.values())
        unknown = [ours for ours in onto if ours not in known]
        self.ours_of |= match([new for new in after if new not in self.ours_of], unknown, related=False)
        known.update(self.ours_of.values())
        self.unknown = [ours for ours in onto if ours not in known]  # neither side of the edit has these
        new_of = {ours: new for new, ours in self.ours_of.items()}
        self.row_of = {ours: TextRow(ours, ours.blank, ours.lines, new_of.get(ours)) for ours in onto}
        self.rows = list(self.row_of.values())
        self.names = self._imported_names()

    def lines(self) -> Lines:
        self._change_in_place()
        self._remove()
        self._add_and_move()
        self._set_blank_lines()
        return tuple(line for row in self.rows for line in row.blank + row.lines)

    def _imported_names(self) -> dict[Definition, list[ImportedName]]:
        """The names that each of the file's import statements ends up with, and each that the edit adds to it."""
        before, after, onto = (
            {name for found in side for name in found.imported} for side in (self.before, self.after, self.onto)
        )
        old_of_ours = {ours: old for old, ours in self.ours_of_old.items()}
        names: dict[Definition, list[ImportedName]] = {}
        for ours in (ours for ours in self.onto if ours.imported):
            old, new = old_of_ours.get(ours), self.row_of[ours].after
            left = set(old.imported if old else ()) - set(new.imported if new else ())  # perhaps for another statement
            names[ours] = [name for name in ours.imported if name not in left and (name in after or name not in before)]
        missing = ((onto & after) | (after - before)) - {name for kept in names.values() for name in kept}
        for new in (new for new in self.after if new.imported):
            names.setdefault(self.ours_of.get(new, new), []).extend(name for name in new.imported if name in missing)
            missing -= set(new.imported)
        return names

    def _change_in_place(self) -> None:
        for ours, row in self.row_of.items():
            new = row.after
            if self.names.get(ours):
                row.lines = self._import(self.old_of.get(new) if new else None, new, ours)
            elif new and new.kind is Kind.COMMENT:
                row.lines = three_way(self.old_of.get(new, new).code, new.code, ours.code)
            elif new and not ours.imported:
                row.lines = self.merge.definition(self.old_of.get(new), new, ours)

    def _import(self, old: Definition | None, new: Definition | None, ours: Definition) -> Lines:
        names = self.names[ours]
        self._require_free(ours, [name for name in names if name not in ours.imported])
        if old and new and ours.text == old.text and set(names) == set(new.imported):
            code = three_way(old.code, new.code, ours.code)
        else:
            code = importing(ours, names)
        if not (old and new):
            return ours.above + code + ours.below
        return three_way(old.above, new.above, ours.above) + code + three_way(old.below, new.below, ours.below)

    def _remove(self) -> None:
        old_of_ours = {ours: old for old, ours in self.ours_of_old.items()}
        for ours in reversed(self.onto):
            old, row = old_of_ours.get(ours), self.row_of[ours]
            if self.names[ours] if ours.imported else (row.after or not old):
                continue
            if not self.merge.replace and _has_own_work(ours, old):
                if ours.kind is Kind.COMMENT:
                    continue
                raise Conflict(self.merge.path, ours.name, "edited")
            remove(self.rows, row, was_first=old is not None and old is self.before[0])

    def _add_and_move(self) -> None:
        to_move = moved(self.before, self.after, self.old_of)
        if self._is_in_order():
            to_move = set()
        moving = {row.after: row for row in self.rows if row.after in to_move}
        for row in reversed(moving.values()):
            remove(self.rows, row, was_first=False)
        for new in self.after:
            if new in moving:
                insert(self.rows, moving[new], self.after)
            elif new not in self.ours_of and (lines := self._added(new)):
                insert(self.rows, TextRow(new, (), as_new(lines), new), self.after)

    def _is_in_order(self) -> bool:
        present = [row.after for row in self.rows if row.after]
        return present == sorted(present, key={new: index for index, new in enumerate(self.after)}.__getitem__)

    def _added(self, new: Definition) -> Lines:
        """The lines to add for a definition that the file lacks; none if the edit is not the reason for that."""
        old = self.old_of.get(new)
        if new.imported:
            names = self.names[new]
            self._require_free(new, names)
            if not names or set(names) == set(new.imported):
                return new.lines if names else ()
            return importing(new, names)
        if old:
            name = self.merge.first_change(old, new)
            if name is None:
                return ()
            if old.members and new.members:
                raise Conflict(self.merge.path, name, "no place")
            if not self.merge.replace:
                raise Conflict(self.merge.path, name, "edited")
        if not shares_its_name(new) and (clashing := self._clashing(new)):
            if clashing.kind is Kind.COMPOUND:
                raise Conflict(self.merge.path, new.name, "no place")
            if not self.merge.replace:
                raise Conflict(self.merge.path, new.name, "edited")
        return new.lines

    def _clashing(self, new: Definition) -> Definition | None:
        """Something of the file's own that binds the same name, so that one of the two would hide the other."""
        if new.kind not in (Kind.FUNCTION, Kind.CLASS, Kind.ASSIGNMENT) or new.bound == {"_"}:
            return None
        if any(new.bound & other.bound for other in self.after if other is not new):
            return None  # the edit itself binds the name several times
        clashing = (ours for ours in self.unknown if ours.bound & new.bound and self.row_of[ours] in self.rows)
        return next((ours for ours in clashing if not shares_its_name(ours)), None)

    def _require_free(self, statement: Definition, names: Sequence[ImportedName]) -> None:
        """A new import must not bind a name to which the file has given a meaning of its own."""
        if not names or self.merge.replace:
            return
        known = {name for found in (*self.before, *self.after) for name in found.imported}
        our_imports = [name for ours in self.onto for name in ours.imported if name not in known]
        defined = {
            name for ours in self.unknown if not ours.imported and ours.kind is not Kind.COMPOUND for name in ours.bound
        }
        for name in (name for name in names if name.name != "*"):
            if name.bound in defined or any(o.bound == name.bound and o.meaning != name.meaning for o in our_imports):
                raise Conflict(self.merge.path, statement.owner + name.bound, "edited")

    def _set_blank_lines(self) -> None:
        """Between rows that are neighbours in the edit's result too, the blank lines are the edit's."""
        above_in_after = {lower: upper for upper, lower in itertools.pairwise((None, *self.after))}
        for upper, row in itertools.pairwise((None, *self.rows)):
            new = row.after if row else None
            if not row or not new or (upper and not upper.after) or above_in_after[new] is not (upper and upper.after):
                continue
            old, ours = self.old_of.get(new), self.ours_of.get(new)
            if old and ours and as_new(old.blank) == as_new(ours.blank):
                row.blank = rewritten(ours.blank, new.blank)
            elif upper and (row.is_placed or (upper.after in self.old_of and upper.is_placed and new.lines)):
                row.blank = rewritten(row.blank, new.blank)


def _has_own_work(ours: Definition, old: Definition | None) -> bool:
    """Whether removing a definition would take something with it that the edit has not seen."""
    if old and text_of(ours.lines) == text_of(old.lines):
        return False
    return "#" in "".join(ours.lines) if ours.imported else True
