"""Put some functions back as they were, and leave the rest of a change in place."""

from collections.abc import Collection

from audition.model.code import FileEdit
from audition.python.changes.carry import carry
from audition.python.changes.conflict import Conflict
from audition.python.changes.contents import encoded, read
from audition.python.changes.mentions import attributes, mentioned
from audition.python.definitions import Kind


def with_former(edit: FileEdit, names: Collection[str]) -> bytes | None:
    """The edit's result, with these functions as it found them, and what it removed that they need. None if unclear."""
    try:
        before, after = read(edit.path, edit.before), read(edit.path, edit.after)
        bound = {name for member in after.members for name in member.bound}
        kinds = (Kind.ASSIGNMENT, Kind.CLASS)
        lost = [member for member in before.members if member.kind in kinds and member.bound.isdisjoint(bound)]
        removed = [old for name, old in before.functions.items() if name not in after.functions]
        needed = [old for name, old in before.functions.items() if name in names]
        used = set[str]()
        for function in needed:  # the list grows as the loop runs
            used |= mentioned(function.syntax) | attributes(function.syntax)
            needed += [old for old in removed if old.syntax.name in used and old not in needed]
        in_lost_class = {name for member in lost for name in member.bound}
        whole = [old.name for old in needed if old.name in names or old.name.partition(".")[0] not in in_lost_class]
        content = carry(FileEdit(edit.path, edit.before, edit.before), edit.after or b"", replace=True, whole=whole)
        reverted = read(edit.path, content)
        bound = {name for member in reverted.members for name in member.bound}
        # At the end of the file, since a function's body looks its names up only when it runs.
        restored = [line for member in lost if member.bound & used - bound for line in ("\n", *member.lines)]
        return encoded([*reverted.lines, *restored], reverted, content, True) if restored else content
    except Conflict:
        return None
