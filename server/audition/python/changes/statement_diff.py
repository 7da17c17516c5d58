"""Which statements several versions of a function have in common."""

import ast
import difflib
from collections.abc import Iterator, Sequence

from audition.python.changes.canonical import canonical

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def in_common(versions: Sequence[Sequence[ast.stmt]]) -> list[tuple[ast.stmt, ...]]:
    """Each as every version has it. A statement that holds others goes by its header alone."""
    first, *others = ([header(statement) for statement in statements] for statements in versions)
    rows = {place: [statement] for place, statement in enumerate(versions[0])}
    for headers, statements in zip(others, versions[1:], strict=True):
        for old, new, size in difflib.SequenceMatcher(None, first, headers, autojunk=False).get_matching_blocks():
            for offset in range(size):
                rows[old + offset].append(statements[new + offset])
    return [tuple(row) for row in rows.values() if len(row) == len(versions)]


def kept_from(function: ast.AST, statements: Sequence[ast.stmt]) -> set[ast.stmt]:
    """Those of a later version's statements that the function has too."""
    return {later for _, later in in_common([statements_inside(function), statements])}


def statements_inside(function: ast.AST) -> list[ast.stmt]:
    """At any depth, in the order of the text."""
    found = (part for part in ast.walk(function) if isinstance(part, ast.stmt) and part is not function)
    return sorted(found, key=lambda part: (part.lineno, part.col_offset))


def header(node: ast.AST) -> str:
    """All that it says itself, without the statements inside it."""
    parts: list[ast.AST | str] = [type(node).__name__]
    for field, content in ast.iter_fields(node):
        if field not in _BLOCKS:
            items = content if isinstance(content, list) else [content]
            parts += (field, *(item if isinstance(item, ast.AST) else str(item) for item in items))
    return canonical(*parts)


def clauses(function: ast.AST) -> dict[ast.stmt, str]:
    """For each statement inside the function, what the clause that holds it says. Empty for the outermost ones."""
    found: dict[ast.stmt, str] = {}
    for holder in ast.walk(function):
        for field, statements in blocks_of(holder):
            found |= dict.fromkeys(statements, "" if holder is function else f"{header(holder)} {field}")
    return found


def blocks_of(holder: ast.AST) -> Iterator[tuple[str, list[ast.stmt]]]:
    for field in _BLOCKS:
        if isinstance(block := getattr(holder, field, None), list) and block and isinstance(block[0], ast.stmt):
            yield field, block
