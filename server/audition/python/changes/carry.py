"""Make an edit in another version of its file, definition by definition. All other lines keep their bytes."""

from collections.abc import Collection, Sequence

from audition.model.code import FileEdit
from audition.python.changes.conflict import Conflict
from audition.python.changes.contents import encoded, read
from audition.python.changes.formatting import formatted_where_touched
from audition.python.changes.matching import Pair, differences, match_all
from audition.python.changes.merging import Merge
from audition.python.changes.needed_imports import around_imports, lacking_imports
from audition.python.changes.rows import joined
from audition.python.definitions import Definition, Kind, text_of
from audition.python.locate import Function, Module, is_python, module_if_python
from audition.python.text import encode

__all__ = ["Conflict", "carry", "counterpart", "differing", "own_formatting"]


def carry(edit: FileEdit, onto: bytes | None, *, replace: bool = False, whole: Collection[str] = ()) -> bytes | None:
    """`onto` with the change that `edit` made, and no other. Raises Conflict if that would overwrite work of its own.

    With `replace`, the edit's version of what it changed wins, and is added if `onto` lacks it, with the imports that
    it needs. The functions named in `whole` count as changed even if the edit left them alone.
    """
    path = edit.path
    if onto in (edit.before, edit.after):
        return edit.after
    if edit.before == edit.after and not whole:
        return onto
    if not is_python(path) or (None in (edit.after, onto) and not replace):
        raise Conflict(path, "", "edited")
    if edit.after is None:
        return None
    before, after, ours = read(path, edit.before), read(path, edit.after), read(path, onto)
    forced = _functions(after, whole)
    lines = Merge(path, replace, frozenset(forced)).block(before.members, after.members, ours.members)
    changes_last_newline = before.has_last_newline != after.has_last_newline and bool(before.text)
    result = encoded(lines, ours, onto, (after if changes_last_newline else ours).has_last_newline)
    if not replace:
        return result
    changed = (new for old, new in _touched(before, after, ()) if new and not (old and old.same_syntax(new)))
    carried = [*changed, *forced]
    if lacking := lacking_imports(carried, after, read(path, result)):
        without, complete = (encode(joined(side, True), like=edit.after) for side in around_imports(after, lacking))
        return carry(FileEdit(path, without, complete), result)
    return result


def differing(edit: FileEdit, one: bytes | None, other: bytes | None, whole: Collection[str] = ()) -> set[str]:
    """The names of the definitions that `edit` touches, and whose text differs between `one` and `other`.

    Where the edit can only be taken whole (the file is removed, or cannot be read as Python), the name is its path.
    """
    if one == other or (edit.before == edit.after and not whole):
        return set()
    before, after, first, second = (module_if_python(edit.path, side) for side in (edit.before, edit.after, one, other))
    if not (before and after and first and second) or edit.after is None:
        return {edit.path}
    touched = _touched(before, after, _functions(after, whole))
    texts = [_texts(touched, before, after, version) for version in (first, second)]
    return {name for (name, text), (_, other_text) in zip(*texts, strict=True) if text != other_text}


def counterpart(edit: FileEdit, name: str, other: bytes | None) -> Function | None:
    """The function in `other` that is the one called `name` in the edit's result. Raises Conflict if unreadable."""
    if other is None or edit.after is None:
        return None
    after, version = read(edit.path, edit.after), read(edit.path, other)
    if name not in after.functions:
        return None
    function = after.functions[name].definition
    before = module_if_python(edit.path, edit.before) or after
    old = match_all(after.members, before.members).get(function)
    (found,) = _counterparts([(old, function)], before, after, version)
    return version.functions[found.name] if found else None


def own_formatting(edit: FileEdit, formatted: bytes) -> bytes:
    """The edit's result, with those of a formatter's changes to it that fall in what the edit touched.

    If it touched an import, that is all the imports. If the file is new or is not Python, it is the whole file.
    """
    if edit.before is None or formatted == edit.after:
        return formatted
    before, after = module_if_python(edit.path, edit.before), module_if_python(edit.path, edit.after)
    if not before or not after:
        return formatted
    tidy = read(edit.path, formatted)
    lines = formatted_where_touched(before.members, after.members, tidy.members)
    touches_the_end = before.lines[-1:] != after.lines[-1:]
    return encoded(lines, after, edit.after, (tidy if touches_the_end else after).has_last_newline)


def _functions(module: Module, names: Collection[str]) -> list[Definition]:
    return [found for found in module.walk() if found.kind is Kind.FUNCTION and found.name in names]


def _touched(before: Module, after: Module, forced: Sequence[Definition]) -> list[Pair]:
    """Each statement whose code the edit changes, adds or removes, at any depth."""
    pairs: list[Pair] = []
    for old, new in differences(before.members, after.members):
        if old and new:
            is_opened = bool(new.members) and not old.members  # as from `class A: ...` to a class with a body
            pairs += [(old, new)] if text_of(old.code) != text_of(new.code) else []
            pairs += [(None, part) for member in new.members for part in member.walk()] if is_opened else []
        elif new:
            pairs += ((None, part) for part in new.walk())
        elif old:
            pairs += ((part, None) for part in old.walk())
    if unchanged := [function for function in forced if all(function is not new for _, new in pairs)]:
        old_of = match_all(after.members, before.members)
        pairs += ((old_of.get(function), function) for function in unchanged)
    return [pair for pair in pairs if any(side and side.nodes for side in pair)]


def _counterparts(pairs: Sequence[Pair], before: Module, after: Module, version: Module) -> list[Definition | None]:
    of_old, of_new = match_all(before.members, version.members), match_all(after.members, version.members)
    known = set(of_old.values())
    of_new = {new: ours for new, ours in of_new.items() if ours not in known}
    return [(of_old.get(old) if old else None) or (of_new.get(new) if new else None) for old, new in pairs]


def _texts(pairs: Sequence[Pair], before: Module, after: Module, version: Module) -> list[tuple[str, str | None]]:
    """For each pair its name, and the text in `version` that carrying the edit could replace."""
    imported = {(found.owner, name) for found in version.walk() for name in found.imported}
    texts: list[tuple[str, str | None]] = []
    for (old, new), ours in zip(pairs, _counterparts(pairs, before, after, version), strict=True):
        either = new or old
        assert either is not None
        if either.imported:
            for name in sorted(set(old.imported if old else ()) ^ set(new.imported if new else ())):
                texts.append((either.owner + name.bound, name.statement if (either.owner, name) in imported else None))
        elif ours is None:
            texts.append((either.name, None))
        elif new is None:
            texts.append((either.name, text_of(ours.lines)))
        else:
            texts.append((either.name, text_of(ours.code if new.members and (not old or old.members) else ours.body)))
    return texts
