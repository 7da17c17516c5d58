"""The code in a bug report or a request, as pieces that can each be run. It is seldom fenced, or whole."""

import ast
import contextlib
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import TypeGuard

from audition.python.calls import MAX_CODE
from audition.python.names import Import, bound_by
from audition.python.nodes import FunctionNode, last_name
from audition.python.text import compiling, indent_of, is_too_deep, with_lf

_MOST_PIECES, _MOST_STATEMENTS = 8, 100
_LONGEST_STATEMENT = 60  # lines
_SELF = ("self", "cls")
_PROMPT = re.compile(r"^\s*(>>> ?|\.\.\. |In \[\d+\]: ?| *\.\.\.: ?)")
_FRAME = re.compile(r'\s*File ".*", line \d+')
_OPENING = re.compile(r"\s*(@|(async |class |def |with |for |from |import |assert )|[\w.,\[\]'\" ]+=|[\w.]*[(\[{])")


def pieces_in(text: str) -> list[str]:
    """One for each statement that does something, with the earlier ones that it needs."""
    lines = list(_without_inner_frames(with_lf(text).expandtabs(4).split("\n")))
    statements = [inner for statement in _statements_in(lines) for inner in _as_run(statement)]
    statements += (found for code in re.findall(r"(?<!`)`([^`\n]+)`(?!`)", text) for found in _parsed(code))
    del statements[_MOST_STATEMENTS:]
    pieces = (_with_what_it_needs(statements, at) for at in range(len(statements)) if _is_an_action(statements, at))
    return [piece for piece in dict.fromkeys(pieces) if len(piece) <= MAX_CODE][:_MOST_PIECES]


def _without_inner_frames(lines: Sequence[str]) -> Iterator[str]:
    """Of a traceback, only the first frame's line is the reporter's own call."""
    frames, is_after_a_frame = 0, False
    for line in lines:
        if _FRAME.match(line):
            frames, is_after_a_frame = frames + 1, True
            continue
        if not is_after_a_frame:
            frames = frames if line.startswith(" ") else 0
            yield _PROMPT.sub("", line)
        elif frames == 1:
            yield line.strip()
        is_after_a_frame = False


def _statements_in(lines: Sequence[str]) -> Iterator[ast.stmt]:
    start = 0
    while start < len(lines):
        length, found = 1, list[ast.stmt]()
        if _OPENING.match(lines[start]):
            length, found = next(_readings(lines[start : start + _LONGEST_STATEMENT]), (1, []))
        yield from found
        start += length


def _readings(lines: Sequence[str]) -> Iterator[tuple[int, list[ast.stmt]]]:
    """Each number of first lines that is code, and after which no deeper line follows."""
    margin = len(indent_of(lines[0]))
    for end in range(1, len(lines) + 1):
        following = next((line for line in lines[end:] if line.strip()), "")
        is_whole = len(indent_of(following)) <= margin or not lines[0].rstrip().endswith(":")
        if is_whole and (found := _parsed(textwrap.dedent("\n".join(lines[:end])))):
            yield end, found


def _parsed(code: str) -> list[ast.stmt]:
    # Not `parse`, which would start the project's own Python for each piece of prose.
    with contextlib.suppress(SyntaxError), compiling():
        return [statement for statement in ast.parse(code).body if not is_too_deep(statement)]
    return []


def _as_run(statement: ast.stmt) -> Iterator[ast.stmt]:
    """A test that comes with a report is never called, so its set-up and its body stand for it."""
    members = statement.body if isinstance(statement, ast.ClassDef) else [statement]
    functions = [member for member in members if isinstance(member, FunctionNode)]
    if any(function.name.startswith("test") for function in functions):
        steps = [step for each in functions if each.name.startswith(("setUp", "test")) for step in each.body]
        stored = {node.attr for step in steps for node in ast.walk(step) if _is_stored_on_self(node)}
        yield from (_AsVariables(stored).visit(step) for step in steps)
    elif not (isinstance(statement, ast.ImportFrom) and statement.level):  # that names the reporter's own package
        yield statement


def _is_stored_on_self(node: ast.AST) -> TypeGuard[ast.Attribute]:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and last_name(node.value) in _SELF


class _AsVariables(ast.NodeTransformer):
    def __init__(self, attributes: Collection[str]) -> None:
        self._attributes = attributes

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_stored = last_name(node.value) in _SELF and node.attr in self._attributes
        return ast.Name(node.attr, node.ctx) if is_stored else self.generic_visit(node)


def _is_an_action(statements: Sequence[ast.stmt], at: int) -> bool:
    statement = statements[at]
    if not isinstance(statement, ast.Expr | ast.Assign | ast.Assert | ast.With | ast.For):
        return False
    is_used_later = any(bound_by(statement) & _names_in(later) for later in statements[at + 1 :])
    return not is_used_later and any(isinstance(node, ast.Call) for node in ast.walk(statement))


def _with_what_it_needs(statements: Sequence[ast.stmt], at: int) -> str:
    """A class that names a needed one stays too, since it may add to that one, as a foreign key does."""
    defined = {name for each in statements[:at] if not isinstance(each, Import) for name in bound_by(each)}
    needed, kept = _names_in(statements[at]), [statements[at]]
    for earlier in reversed(statements[:at]):
        is_a_step = not bound_by(earlier) and needed & _names_in(earlier) & defined
        adds_to_one = isinstance(earlier, ast.ClassDef) and needed & _names_in(earlier) & defined
        if bound_by(earlier) & needed or is_a_step or adds_to_one:
            needed |= _names_in(earlier)
            kept.append(earlier)
    return "\n".join(map(ast.unparse, reversed(kept)))


def _names_in(statement: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
