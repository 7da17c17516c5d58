"""A block that is being rebuilt: where a definition goes in it, and which blank lines stand around it."""

import ast
import difflib
import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from audition.python.changes.imports import ImportedName, with_names
from audition.python.changes.mentions import mentioned
from audition.python.definitions import Definition, Kind, Lines, text_of
from audition.python.text import split_lines

_ENDINGS = "\r\n"


@dataclass(eq=False)
class TextRow:
    """Lines that the file already had keep their endings. New lines have none until `joined` gives them one."""

    definition: Definition
    blank: Lines
    lines: Lines
    after: Definition | None = None  # the same definition in the edit's result
    is_placed: bool = False  # it is new here, or has been moved


def as_new(lines: Iterable[str]) -> Lines:
    return tuple(line.rstrip(_ENDINGS) for line in lines)


def rewritten(old: Lines, new: Sequence[str]) -> Lines:
    """`new`, in which the last line, and those that `old` has too, keep their endings."""
    result = list(as_new(new))
    endings = set(map(_ending, old))
    if len(endings) == 1:
        return tuple(line + "".join(endings) for line in result)
    for i, j, size in difflib.SequenceMatcher(None, as_new(old), result, autojunk=False).get_matching_blocks():
        result[j : j + size] = old[i : i + size]
    if old and result and not _ending(result[-1]):
        result[-1] += _ending(old[-1])
    return tuple(result)


def importing(statement: Definition, names: Collection[ImportedName]) -> Lines:
    """An import's code with just these names."""
    added = [name for name in names if name not in statement.imported]
    code = with_names(statement.text, added, set(statement.imported) - set(names))
    return statement.code if code == statement.text else rewritten(statement.code, split_lines(code))


def importing_with_comments(statement: Definition, names: Collection[ImportedName]) -> Lines:
    """The same with the comments around it; or nothing, for no names."""
    return statement.above + importing(statement, names) + statement.below if names else ()


def joined(lines: Sequence[str], last_newline: bool) -> str:
    """Each new line ends like the line above it."""
    result = list(lines)
    ending = next(filter(None, map(_ending, lines)), "\n")
    for number in [number for number, line in enumerate(lines) if not line or line[-1] not in _ENDINGS]:
        result[number] += _ending(result[number - 1]) if number else ending
        if result[number].endswith("\r") and result[number + 1 : number + 2] == ["\n"]:
            result[number] += "\n"  # or the blank line below would become part of its ending
    if result and not last_newline:
        result[-1] = result[-1].rstrip(_ENDINGS)
    return "".join(result)


def _ending(line: str) -> str:
    return line[len(line.rstrip(_ENDINGS)) :]


def remove(rows: list[TextRow], row: TextRow, was_first: bool) -> None:
    """Take a row out, with the blank lines that `insert` would have brought with it."""
    at = rows.index(row)
    del rows[at]
    previous, following = _around(rows, at)
    if following and _owns_blank_below(previous, row, following, was_first):
        following.blank = row.blank


def insert(rows: list[TextRow], row: TextRow, siblings: Sequence[Definition]) -> None:
    """Put a row among the neighbours that it has in `siblings`, its block in the edit's result."""
    new = row.after
    assert new is not None
    index = siblings.index(new)
    position = {other.after: at for at, other in enumerate(rows) if other.definition.kind is not Kind.END}
    above = next((position[other] for other in reversed(siblings[:index]) if other in position), None)
    below = next((position[other] for other in siblings[index + 1 :] if other in position), None)
    at = _position(rows, new, above, below)
    previous, following = _around(rows, at)
    blank_below = as_new(siblings[index + 1].blank) if index + 1 < len(siblings) else ()
    if following and _owns_blank_below(previous, row, following, above is None):
        row.blank, following.blank = following.blank, _between(row, following, blank_below)
    else:
        row.blank = _between(previous, row, as_new(new.blank) if index else blank_below) if previous else ()
    row.is_placed = True
    rows.insert(at, row)


def place(rows: list[TextRow], row: TextRow, at: int) -> None:
    """Put a row at this index, with the usual blank lines on each side."""
    previous, following = _around(rows, at)
    if previous and previous.definition.nodes:
        row.blank = _usual_gap(previous, row)
    elif following:
        row.blank, following.blank = following.blank, ()
    elif previous:
        row.blank = _usual_gap(previous, row) or ("",)
    if following:
        following.blank = max(following.blank, _usual_gap(row, following), key=len)
    rows.insert(at, row)


def _usual_gap(upper: TextRow, lower: TextRow) -> Lines:
    stands_apart = {upper.definition.kind, lower.definition.kind} & {Kind.COMPOUND, Kind.DOCSTRING}
    return _between(upper, lower, ()) or (("",) if stands_apart else ())


def _around(rows: Sequence[TextRow], at: int) -> tuple[TextRow | None, TextRow | None]:
    has_following = at < len(rows) and rows[at].definition.kind is not Kind.END
    return rows[at - 1] if at else None, rows[at] if has_following else None


def _section(row: TextRow | None) -> int | None:
    return row.definition.imported[0].order[0] if row and row.definition.imported else None


def _owns_blank_below(previous: TextRow | None, row: TextRow, following: TextRow, is_first: bool) -> bool:
    """Whether the blank lines that come and go with a row are those below it. Usually they are those above."""
    if _section(row) is not None and _section(previous) is not None:
        return _section(previous) != _section(row) == _section(following)
    if _section(row) is not None and previous is not None:
        return _section(following) is not None or (is_first and not following.blank)
    return previous is None or is_first


def _between(upper: TextRow, lower: TextRow, in_the_edit: Lines) -> Lines:
    """The blank lines between a row that is being placed and its neighbour."""
    if _section(upper) is not None and _section(lower) is not None:
        return () if _section(upper) == _section(lower) else ("",)
    usual = max(_usual_blank_lines(upper.definition), _usual_blank_lines(lower.definition))
    if _section(upper) is not None or _section(lower) is not None:
        return ("",) * (usual or 1)
    return in_the_edit or ("",) * usual


def _usual_blank_lines(definition: Definition) -> int:
    if not definition.defines:
        return 0
    return 1 if definition.nodes[0].col_offset else 2


def _position(rows: Sequence[TextRow], new: Definition, above: int | None, below: int | None) -> int:
    """Between the two neighbours stand only rows that the edit knows nothing of; any place among those would do."""
    end = sum(row.definition.kind is not Kind.END for row in rows)
    first, last = 0 if above is None else above + 1, end if below is None else below
    if last < first:  # the neighbours are in another order here
        return last if new.bound & mentioned(*rows[last].definition.nodes) else first
    if new.kind is Kind.CLAUSE or (new.kind is Kind.COMMENT and above is None):
        return first
    opening = itertools.takewhile(lambda at: _opens_a_block(rows[at].definition), range(first, last))
    earlier = [at for at in opening if _goes_before(rows[at].definition, new, opens_file=at == 0)]
    first = earlier[-1] + 1 if earlier else first
    if new.kind in (Kind.IMPORT, Kind.DOCSTRING):
        return first
    if above is None:
        return last
    # Do not split a run of statements that has no blank lines in it, if this one needs some.
    return next((at for at in range(first, last) if len(rows[at].blank) >= len(new.blank)), last)


def _opens_a_block(definition: Definition) -> bool:
    match definition.nodes:
        case [ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant(str())), _, *_]:  # others share its line
            return True
    return definition.kind in (Kind.COMMENT, Kind.DOCSTRING, Kind.IMPORT)


def _goes_before(present: Definition, new: Definition, opens_file: bool) -> bool:
    if present.kind is Kind.COMMENT:
        return opens_file
    if present.imported and new.imported:
        return present.imported[0].order <= new.imported[0].order
    return new.kind is not Kind.DOCSTRING


def three_way(before: Lines, after: Lines, onto: Lines) -> Lines:
    """For comments and blank lines: the edit's version, unless `onto` has one of its own."""
    return rewritten(onto, after) if text_of(onto) == text_of(before) != text_of(after) else onto
