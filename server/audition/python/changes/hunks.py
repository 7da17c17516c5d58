"""Cut an edit into the smallest pieces that can each be put back, and put some of them back."""

import ast
import difflib
import functools
from collections.abc import Iterator, Sequence

from audition.model.causes import Hunk
from audition.model.code import FileEdit, Revision, Target
from audition.python.changes.canonical import canonical
from audition.python.changes.conflict import Conflict
from audition.python.changes.contents import encoded, read
from audition.python.changes.reverting import with_former
from audition.python.comments import without_comments
from audition.python.locate import Function, Module, is_python, module_if_python
from audition.python.nodes import FunctionNode, outside_the_body, statements
from audition.python.text import is_code, parse_statement, split_lines, with_lf

_Span = tuple[int, int, int, int]  # old lines from and to, and the new ones in their place


def hunks_between(base: Revision, candidate: Revision) -> list[Hunk]:
    """Those of Python files come first. Comments, layout and functions' docstrings give none."""
    edits = (FileEdit(path, base.files.get(path), content) for path, content in candidate.files.items())
    changed = sorted((edit for edit in edits if edit.before != edit.after), key=lambda edit: not is_python(edit.path))
    return [hunk for edit in changed for hunk in _hunks_in(edit)]


@functools.lru_cache(maxsize=256)  # the search asks, and so does whatever words its findings
def _hunks_in(edit: FileEdit) -> list[Hunk]:
    before, after = (module_if_python(edit.path, content) for content in (edit.before, edit.after))
    if not (before and after):
        return [_whole_file(edit)]
    hunks = list(_outside_functions(before, after))
    for name, function in after.functions.items():
        lines = tuple(split_lines(function.text))
        if (former := before.functions.get(name)) is None:
            hunks.append(Hunk(edit.path, function.start, function.end, 0, (), lines, Target(edit.path, name)))
        elif former.text != function.text:
            hunks += _within(former, function)
    return sorted(hunks, key=lambda hunk: hunk.start)


def without(candidate: Revision, base: Revision, hunks: Sequence[Hunk]) -> Revision | None:
    """The candidate with these hunks put back. None if what is left is no Python."""
    for path in dict.fromkeys(hunk.path for hunk in hunks):
        edit = FileEdit(path, base.files.get(path), candidate.files[path])
        if (rest := _put_back(edit, [hunk for hunk in hunks if hunk.path == path])) is None:
            return None
        candidate = candidate.after([rest])
    return candidate


def _put_back(edit: FileEdit, hunks: Sequence[Hunk]) -> FileEdit | None:
    before, after = (module_if_python(edit.path, content) for content in (edit.before, edit.after))
    if not (before and after):
        return FileEdit(edit.path, edit.before, edit.before)
    try:
        content = _with_lines(after, edit.after, _restored(after.lines, hunks, 0))
        names = [hunk.function.name for hunk in hunks if hunk.function and hunk.function.name in before.functions]
        if not names:
            return FileEdit(edit.path, edit.before, content)
        # The old lines may need an import or a helper that the edit removed, and `with_former` brings those back.
        functions, lines = read(edit.path, content).functions, list(before.lines)
        for former in sorted({before.functions[name] for name in names}, key=lambda function: -function.start):
            lines[former.start : former.end] = split_lines(functions[former.name].text)
        whole = with_former(FileEdit(edit.path, _with_lines(before, edit.before, lines), content), names)
    except (Conflict, KeyError):  # the latter, if the old lines end the function or give it another name
        return None
    return FileEdit(edit.path, edit.before, whole or content)


def _with_lines(module: Module, like: bytes | None, lines: Sequence[str]) -> bytes:
    return encoded(lines, module, like, module.has_last_newline)


def _restored(lines: Sequence[str], hunks: Sequence[Hunk], first: int) -> list[str]:
    """`first` is the index that the first of the lines has in its file."""
    restored = list(lines)
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end), reverse=True):
        restored[hunk.start - first : hunk.end - first] = hunk.old
    return restored


def _whole_file(edit: FileEdit) -> Hunk:
    """Data has no parts that are known to stand alone."""
    old, new = (split_lines(with_lf((text or b"").decode(errors="replace"))) for text in (edit.before, edit.after))
    same = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
    start = min(len(old), len(new)) if same is None else same
    return Hunk(edit.path, start, len(new), start, tuple(old[start:]), tuple(new[start:]))


def _spans(old: Sequence[object], new: Sequence[object]) -> Iterator[_Span]:
    """Where as many lines come as go, each is taken for an edit of its counterpart."""
    for how, was, was_end, now, now_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if how == "replace" and was_end - was == now_end - now:
            yield from ((was + at, was + at + 1, now + at, now + at + 1) for at in range(now_end - now))
        elif how != "equal":
            yield was, was_end, now, now_end


def _within(former: Function, function: Function) -> Iterator[Hunk]:
    """A piece without which the function would not parse is joined to the next."""
    old, new = split_lines(former.text), split_lines(function.text)
    target, code = Target(function.module.path, function.name), _code(function.syntax)
    pending, spans, bare = None, list(_spans(old, new)), tuple(without_comments(new))
    for was, was_end, now, now_end in spans:
        was, now = pending or (was, now)
        start, end = function.start + now, function.start + now_end
        removed, added = tuple(old[was:was_end]), tuple(new[now:now_end])
        hunk = Hunk(target.path, start, end, former.start + was, removed, added, target, bare[now:now_end])
        without = _parsed(_restored(new, [hunk], function.start))
        pending = None if without else (was, now)
        is_last = (was_end, now_end) == (spans[-1][1], spans[-1][3])
        if (without and _code(without) != code) or (is_last and not without):
            yield hunk


def _parsed(lines: Sequence[str]) -> FunctionNode | None:
    try:
        node = parse_statement("".join(lines))
    except (SyntaxError, ValueError):
        return None
    return node if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else None


def _code(node: FunctionNode) -> str:
    return canonical(type(node).__name__, *outside_the_body(node), *statements(node))


def _outside_functions(before: Module, after: Module) -> Iterator[Hunk]:
    """A function that was removed counts among these lines."""
    old, new = (_rows(module, after) for module in (before, after))
    for was, was_end, now, now_end in _spans(*([row for _, row in rows[:-1]] for rows in (old, new))):
        removed = tuple(row for _, row in old[was:was_end] if isinstance(row, str))
        runs: list[list[tuple[int, str]]] = [[]]  # of added lines, between the functions
        for index, row in new[now:now_end]:
            if isinstance(row, str):
                runs[-1].append((index, row))
            else:
                runs.append([])
        for run in [run for run in runs if any(is_code(line) for _, line in run)] or [[]]:
            if run or any(map(is_code, removed)):
                start = run[0][0] if run else new[now][0]
                yield Hunk(after.path, start, start + len(run), old[was][0], removed, tuple(line for _, line in run))
            removed = ()


def _rows(module: Module, after: Module) -> list[tuple[int, str | Target]]:
    """Each line with its index, but one row for each function that the candidate has. A last row marks the end."""
    starts = {f.start: f for name, f in module.functions.items() if name in after.functions}
    rows, index = list[tuple[int, str | Target]](), 0
    while index < len(module.lines):
        function = starts.get(index)
        rows.append((index, Target("", function.name) if function else module.lines[index].rstrip("\r\n") + "\n"))
        index = function.end if function else index + 1
    return [*rows, (index, "")]
