"""Rewrite a module's tree so that it sets marks, and shows what it compares, as it runs.

The project's own operations stay where they were: each value is asked for its truth once, in its own frame, and no name
is bound. So tracebacks, scopes and warnings are as without the marks.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence

from .branches import Part, Role, branches, operands
from .parsing import parse

# The built-in names that rewritten code uses.
LOG, PRESUME, RETRACT = "__audition_marks__", "__audition_presume__", "__audition_retract__"
OPERAND = "__audition_operand__"
_ORIGINAL = "original"  # in a template, stands for the expression that is wrapped


def instrument(tree: ast.Module, numbers: Mapping[tuple[int, int], Sequence[int]]) -> None:
    """`numbers` has, by each statement's line and column, its own mark and then one for each way of its branches."""
    for block in list(_blocks(tree, first=min(numbers)[0], last=max(numbers)[0])):
        block[:] = [part for statement in block for part in _marked(statement, numbers)]


def _blocks(tree: ast.Module, first: int, last: int) -> Iterator[list[ast.stmt]]:
    """The lists of statements that may have some between those lines, the inner before the outer."""
    found, pending = [], list[ast.AST]([tree])
    while pending:
        node = pending.pop()
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            block = getattr(node, field, None)
            if isinstance(block, list) and block:
                pending += [
                    part
                    for part in block
                    if getattr(part, "lineno", first) <= last and getattr(part, "end_lineno", last) >= first
                ]
                if isinstance(block[0], ast.stmt):
                    found.append(block)
    return reversed(found)


def _marked(statement: ast.stmt, numbers: Mapping[tuple[int, int], Sequence[int]]) -> list[ast.stmt]:
    if not (marks := numbers.get((statement.lineno, statement.col_offset))):
        return [statement]
    taken, its_branches = 1, branches(statement)
    for number, operand in enumerate(operands(statement)):
        noted = f"{OPERAND}(({_ORIGINAL}, {(marks[0], number, bool(operand.operation))}))"
        _put(operand.holder, operand.node, [_expression(noted, operand.node)])
    for part, ways in its_branches:
        if len(of_its_ways := marks[taken : taken + len(ways)]) == len(ways):
            _mark_branch(part, *of_its_ways)
        taken += len(ways)
    return [_statement(f"{LOG}[{marks[0]}] = 1", like=statement), statement]


def _mark_branch(part: Part, first: int, second: int = 0) -> None:
    """Where code that stops early cannot be given a mark, that way is presumed, and retracted if the code goes on."""
    holder = part.holder
    if part.role is Role.CONDITION:
        _replace(part, f"not {_setting(first)} if {_ORIGINAL} else {_setting(second)}")
    elif part.role is Role.DEFERRED:
        _replace(part, f"{_setting(first)} or {_ORIGINAL}")
    elif isinstance(holder, (ast.For, ast.AsyncFor)):
        _replace(part, f"{PRESUME}({first}, {_ORIGINAL})")
        holder.body.insert(0, _statement(f"{RETRACT}({first})", like=holder.body[0]))
    elif isinstance(holder, ast.BoolOp) and isinstance(holder.op, ast.Or):
        _replace(part, f"{PRESUME}({first}, {_ORIGINAL})", f"{RETRACT}({first}) or {_setting(second)}")
    else:
        _replace(part, f"{PRESUME}({second}, {_ORIGINAL})", f"not ({RETRACT}({second}) or {_setting(first)})")


def _setting(number: int) -> str:
    """Code that sets the mark, and gives None."""
    return f"{LOG}.__setitem__({number}, 1)"


def _replace(part: Part, *templates: str) -> None:
    _put(part.holder, part.node, [_expression(template, part.node) for template in templates])


def _expression(template: str, original: ast.expr) -> ast.expr:
    statement = _statement(template, like=original)
    assert isinstance(statement, ast.Expr)
    for holder in list(ast.walk(statement)):
        for child in list(ast.iter_child_nodes(holder)):
            if isinstance(child, ast.Name) and child.id == _ORIGINAL:
                _put(holder, child, [original])
    return statement.value


def _statement(code: str, like: ast.AST) -> ast.stmt:
    statement = parse(code).body[0]
    for part in ast.walk(statement):
        ast.copy_location(part, like)
    return statement


def _put(holder: ast.AST, old: ast.expr, new: list[ast.expr]) -> None:
    for field, content in ast.iter_fields(holder):
        if content is old:
            setattr(holder, field, new[0])
        elif isinstance(content, list) and old in content:
            place = content.index(old)
            content[place : place + 1] = new
