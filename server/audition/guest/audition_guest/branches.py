"""Where a statement can go more than one way, and what it compares. Audition and the guest both number by this."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

_NOT_RUN = ("annotation", "returns", "type_params", "pattern")  # fields that are no ordinary code
PATTERN_METHODS = frozenset(("match", "fullmatch", "search", "findall", "finditer", "sub", "subn", "split"))
# These look for one value in another: for an argument in the object, or for the first argument in the second.
_SEARCHING_METHODS = PATTERN_METHODS | {
    *("startswith", "endswith", "removeprefix", "removesuffix", "strip", "lstrip", "rstrip"),
    *("find", "rfind", "index", "rindex", "count", "replace", "rsplit", "partition", "rpartition"),
    *("get", "pop", "setdefault"),
}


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


class Operand(NamedTuple):
    node: ast.expr
    holder: ast.AST
    operation: str  # by which it is held against the operand before it: an operator's class, or a method. Else empty


def operands(statement: ast.stmt) -> list[Operand]:
    """Of its comparisons, its look-ups, and its searches in texts."""
    return [operand for part in parts(statement) for operand in _operands_of(part.node)]


def _operands_of(node: ast.expr) -> Iterator[Operand]:
    if isinstance(node, ast.Compare) and not _is_warned_of(node):
        yield Operand(node.left, node, "")
        for operator, right in zip(node.ops, node.comparators):
            yield Operand(right, node, type(operator).__name__)
    elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load) and _may_be_a_key(node.slice):
        if not isinstance(node.value, ast.Constant):  # of which the compiler may have to warn
            yield from (Operand(node.value, node, ""), Operand(node.slice, node, "get"))
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _SEARCHING_METHODS:
        arguments = node.args[: 3 if node.func.attr in PATTERN_METHODS else 1]
        if arguments and not any(isinstance(argument, ast.Starred) for argument in arguments):
            yield Operand(node.func.value, node.func, "")
            yield from (Operand(argument, node, node.func.attr) for argument in arguments)


def _is_warned_of(comparison: ast.Compare) -> bool:
    """The compiler warns of `is` with a literal, but only while it can see the literal."""
    sides = (comparison.left, *comparison.comparators)
    literals = (side for side in sides if isinstance(side, (ast.Constant, ast.Tuple, ast.UnaryOp)))
    has_literal = any(type(getattr(side, "value", side)) not in (bool, type(None)) for side in literals)
    return has_literal and any(isinstance(operator, (ast.Is, ast.IsNot)) for operator in comparison.ops)


def _may_be_a_key(index: ast.expr) -> bool:
    if isinstance(index, ast.Constant):
        return isinstance(index.value, str)
    return not isinstance(index, (ast.Slice, ast.Tuple, ast.UnaryOp))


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
