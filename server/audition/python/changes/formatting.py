"""The part of a formatter's work that falls in what an edit touched."""

from collections.abc import Sequence

from audition.python.changes.matching import Matches, match
from audition.python.changes.rows import TextRow, as_new, rewritten
from audition.python.definitions import Definition, Kind, Lines, text_of

Block = Sequence[Definition]


def formatted_where_touched(before: Block, after: Block, formatted: Block) -> Lines:
    old_of, tidy_of = match(after, before), match(after, formatted)
    rows = []
    for new in after:
        old, tidy = old_of.get(new), tidy_of.get(new)
        lines = _definition(old, new, tidy) if tidy else new.lines
        rows.append(TextRow(new, new.blank, lines, tidy, is_placed=old is None))
    if _import_lines(before) != _import_lines(after):
        rows = _with_formatted_imports(rows, formatted, tidy_of)
    # The blank lines around a new definition came with the edit, so they are the formatter's to set.
    for upper, row in zip((None, *rows), rows, strict=False):
        if row.after and (row.is_placed or (upper and upper.is_placed)):
            row.blank = rewritten(row.blank, row.after.blank)
    return tuple(line for row in rows for line in row.blank + row.lines)


def _definition(old: Definition | None, new: Definition, tidy: Definition) -> Lines:
    if old is None:
        return rewritten(new.lines, tidy.lines)
    if old.lines == new.lines:
        return new.lines

    def if_touched(old_lines: Lines, new_lines: Lines, tidy_lines: Lines) -> Lines:
        return new_lines if text_of(old_lines) == text_of(new_lines) else rewritten(new_lines, tidy_lines)

    if not (old.members and new.members):
        body = if_touched(old.body, new.body, tidy.body)
    elif tidy.members and tidy.member_indent == new.member_indent:
        members = formatted_where_touched(old.members, new.members, tidy.members)
        body = if_touched(old.code, new.code, tidy.code) + members
    else:  # one member cannot take another indentation than the others
        body = new.body
    return if_touched(old.above, new.above, tidy.above) + body + if_touched(old.below, new.below, tidy.below)


def _import_lines(block: Block) -> list[str]:
    return [found.text for found in block if found.imported]


def _import_block(block: Block) -> set[Definition]:
    """The imports, and the comment that opens the file if it touches one: a sorter may move it with that import."""
    found = {member for member in block if member.imported}
    if len(block) > 1 and block[0].kind is Kind.COMMENT and block[1].imported and not block[1].blank:
        found.add(block[0])
    return found


def _with_formatted_imports(rows: list[TextRow], formatted: Block, tidy_of: Matches) -> list[TextRow]:
    ours, theirs = _import_block([row.definition for row in rows]), _import_block(formatted)
    theirs |= {tidy_of[found] for found in ours if found in tidy_of}
    row_of = {row.after: row for row in rows}
    result = [row for row in rows if row.definition not in ours and row.after not in theirs]
    at = 0
    for tidy in formatted:
        if tidy in theirs:
            known = row_of.get(tidy)
            lines = rewritten(known.definition.lines, tidy.lines) if known else as_new(tidy.lines)
            result.insert(at, TextRow(tidy, known.blank if known else (), lines, tidy, is_placed=True))
            at += 1
        elif tidy in row_of:
            at = result.index(row_of[tidy]) + 1
    return result
