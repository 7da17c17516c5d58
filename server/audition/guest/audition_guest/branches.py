"""Where a statement can go more than one way. Audition and the guest both number the marks by this."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

_NOT_RUN = ("annotation", "returns", "type_params", "pattern")  # fields that are no ordinary code


class Role(Enum):
    """What an expression is to the code around it."""

    CONDITION = 1  # only its truth is used
    OPERAND = 2  # of `and` or `or`. Its truth decides, and it may be the result as well
    LOOPED_OVER = 3  # by a `for` statement
    DEFERRED = 4  # a lambda's body or a comprehension's item, which may never be evaluated


class Way(Enum):
    TRUE = "true"
    FALSE = "false"
    EMPTY = "empty"
    EVALUATED = "evaluated"


WAYS = {
    Role.CONDITION: (Way.TRUE, Way.FALSE),
    Role.OPERAND: (Way.TRUE, Way.FALSE),
    Role.LOOPED_OVER: (Way.EMPTY,),
    Role.DEFERRED: (Way.EVALUATED,),
}


class Part(NamedTuple):
    node: ast.expr
    holder: ast.AST
    role: Role | None


def branches(statement: ast.stmt) -> list[tuple[Part, tuple[Way, ...]]]:
    """In the order of their marks. A constant goes one way only, and so should an assertion."""
    if isinstance(statement, ast.Assert):
        return []
    return [(part, WAYS[part.role]) for part in parts(statement) if part.role and _may_branch(part)]


def _may_branch(part: Part) -> bool:
    if part.role is Role.DEFERRED:
        return not isinstance(part.node, ast.Starred)
    if part.role is Role.LOOPED_OVER:
        return True
    return not (isinstance(part.node, ast.Constant) or _is_compound(part.node))


def _is_compound(node: ast.expr) -> bool:
    """Its operands are marked in its place. Wrapping it would make Python ask an operand for its truth twice."""
    while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        node = node.operand
    return isinstance(node, ast.BoolOp)


def parts(statement: ast.stmt) -> Iterator[Part]:
    """Its expressions, without those of the statements inside it."""
    pending: list[tuple[ast.AST, ast.AST, Role | None]] = [(statement, statement, None)]
    while pending:
        node, holder, role = pending.pop()
        if isinstance(node, ast.expr):
            yield Part(node, holder, role)
        pending += reversed([(child, node, _role(child, field, node, role)) for field, child in _children(node)])


def _children(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for field, content in ast.iter_fields(node):
        if field not in _NOT_RUN:
            for child in content if isinstance(content, list) else [content]:
                if isinstance(child, ast.AST) and not isinstance(child, ast.stmt):
                    yield field, child


def _role(child: ast.AST, field: str, holder: ast.AST, holders_role: Role | None) -> Role | None:
    if field in ("test", "ifs", "guard"):
        return Role.CONDITION
    if isinstance(holder, ast.BoolOp):
        if holders_role is Role.CONDITION:
            return Role.CONDITION
        return None if child is holder.values[-1] else Role.OPERAND
    if isinstance(holder, ast.UnaryOp) and holders_role is Role.CONDITION and _is_compound(holder):
        return Role.CONDITION
    if field == "iter" and isinstance(holder, ast.stmt):
        return Role.LOOPED_OVER
    is_item = field == "elt" or (field == "key" and isinstance(holder, ast.DictComp))
    return Role.DEFERRED if is_item or (field == "body" and isinstance(holder, ast.Lambda)) else None
