"""The statements that are not meant to run, and the ways that a condition plainly cannot take."""

import ast
import itertools
from collections.abc import Iterator, Mapping

from audition.python.changes.canonical import canonical
from audition.python.changes.statement_diff import blocks_of
from audition.python.nodes import last_name

Outcome = tuple[ast.expr, bool]  # of a condition
_LEAVING = ast.Return | ast.Raise | ast.Continue | ast.Break
# For each operator, the orders of its operands in which it holds.
_HOLDS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "=", ast.NotEq: "<>", ast.GtE: ">=", ast.Gt: ">"}
_REVERSED = str.maketrans("<>", "><")


def dead_ends(function: ast.AST) -> Iterator[ast.stmt | Outcome]:
    following = {
        statement: after
        for holder in ast.walk(function)
        for _, block in blocks_of(holder)
        for statement, after in itertools.pairwise(block)
    }
    for node in ast.walk(function):
        if isinstance(node, ast.If):
            yield from _in_chain(node, following)
        elif isinstance(node, ast.stmt) and _is_never_meant(node):
            yield node
        elif isinstance(node, ast.While) and _is_endless(node) and node in following:
            yield following[node]


def _is_never_meant(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assert(ast.Constant(holds)):
            return not holds
        case ast.Raise(ast.expr() as error):
            return last_name(error) == "AssertionError"
        case ast.Expr(ast.Call() as call) | ast.Return(ast.Call() as call):
            return last_name(call) == "assert_never"
    return False


def _is_endless(loop: ast.While) -> bool:
    is_always = isinstance(loop.test, ast.Constant) and bool(loop.test.value)
    return is_always and not any(isinstance(part, ast.Break) for part in ast.walk(loop))


def _in_chain(first: ast.If, following: Mapping[ast.stmt, ast.stmt]) -> Iterator[ast.stmt | Outcome]:
    """Of an `if` and the ones that run only when it is false, the last cannot be false if they leave no case over."""
    if _is_never_meant(first.body[0]):
        yield first.test, True
    covered: dict[tuple[str, str], set[str]] = {}
    link: ast.stmt | None = first
    while isinstance(link, ast.If):
        operands, orders = _orders_in_which_true(link.test)
        covered.setdefault(operands, set()).update(orders)
        otherwise = link.orelse[0] if link.orelse else None
        if otherwise is None and isinstance(link.body[-1], _LEAVING):
            otherwise = following.get(link)
        if len(covered[operands]) == len("<=>") or (otherwise and _is_never_meant(otherwise)):
            yield link.test, False
            if otherwise:
                yield otherwise
            return
        link = otherwise


def _orders_in_which_true(test: ast.expr) -> tuple[tuple[str, str], set[str]]:
    """Any other condition than a comparison counts as one with False."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            operands, orders = _orders_in_which_true(operand)
            return operands, set("<=>") - orders
        case ast.Compare(left, [operator], [right]) if type(operator) in _HOLDS:
            one, other, holds = canonical(left), canonical(right), _HOLDS[type(operator)]
            return ((one, other), set(holds)) if one < other else ((other, one), set(holds.translate(_REVERSED)))
    return (canonical(test), ""), set("<>")
