"""The mistakes that are tried. Each is one that people make, and that a test of the function's purpose would notice."""

import ast
import copy
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from audition.python.nodes import last_name

_BLOCKS = ("body", "orelse", "finalbody", "cases")
_BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_OPPOSITES = {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In}
_OPPOSITES |= {ast.Is: ast.IsNot, ast.IsNot: ast.Is}
_OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult, ast.FloorDiv: ast.Div}
_OPERATORS |= {ast.BitOr: ast.BitAnd, ast.BitAnd: ast.BitOr, ast.LShift: ast.RShift, ast.RShift: ast.LShift}
_CONFUSED = {"min": "max", "max": "min", "any": "all", "all": "any", "sorted": "list", "reversed": "iter"}
_CONFUSED |= {"floor": "ceil", "ceil": "floor", "startswith": "endswith", "endswith": "startswith"}
_FORGOTTEN_AROUND = {"abs", "round", "min", "max", "escape", "quote", "deepcopy"}
_FORGOTTEN_AFTER = {"strip", "lstrip", "rstrip", "lower", "upper", "casefold", "copy", "replace", "distinct"}
_FORGOTTEN_AFTER |= {"filter", "exclude", "order_by", "removeprefix", "removesuffix", "quantize"}
# Nobody wants a test of these.
_ONLY_TELLS = re.compile(r"(^|\.)_*(log|logger|logging|warnings|metrics)\.\w+$|(^|\.)(warn|sleep)$", re.I)
_TUNING = {"timeout", "stacklevel", "maxsize", "help", "encoding", "indent", "verbose_name", "help_text"}


class Sort(IntEnum):
    """Of the mistakes that one test would notice, the first by this order speaks for all."""

    FORGOTTEN = 0
    CONDITION = 1
    BOUNDARY = 2
    OPERATOR = 3
    VALUE = 4


class Mistake(NamedTuple):
    statement: ast.stmt  # whose own line has it, and not one around that
    old: ast.expr | ast.stmt
    new: ast.expr | ast.stmt
    sort: Sort


def mistakes_in(statement: ast.stmt) -> list[Mistake]:
    """In what it says itself, and not in the statements inside it."""
    if _only_tells(statement) or isinstance(
        statement, ast.Raise | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ):
        return []
    found = [Mistake(statement, statement, new, sort) for new, sort in _of_statement(statement)]
    for node, holder in _parts(statement):
        found += (Mistake(statement, node, new, sort) for new, sort in _of_expression(node, holder))
    match statement:
        case ast.Return(ast.expr() as value) if not (found or isinstance(value, ast.Constant)):
            found.append(Mistake(statement, value, ast.Constant(None), Sort.VALUE))
    return found


def _only_tells(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(callee)):
            return bool(_ONLY_TELLS.search(ast.unparse(callee)))
        case ast.If(_, body, orelse):
            return all(map(_only_tells, (*body, *orelse)))
    return isinstance(statement, ast.Assert)


def _parts(holder: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    """Each expression with the node that holds it. Python before 3.12 does not say where an f-string's parts stand."""
    for field, content in ast.iter_fields(holder):
        is_a_block = field in _BLOCKS and isinstance(content, list)
        for part in () if is_a_block or field == "annotation" else content if isinstance(content, list) else [content]:
            if isinstance(part, ast.expr):
                yield part, holder
            is_tuning = isinstance(part, ast.keyword) and part.arg in _TUNING
            if isinstance(part, ast.AST) and not (isinstance(part, ast.JoinedStr) or is_tuning):
                yield from _parts(part)


def _of_statement(statement: ast.stmt) -> Iterator[tuple[ast.stmt, Sort]]:
    match statement:
        case ast.AugAssign(target, _, value):
            yield ast.Pass(), Sort.FORGOTTEN
            yield ast.Assign([target], value, lineno=statement.lineno), Sort.OPERATOR
        case ast.Expr(ast.Call() | ast.Await()) | ast.Delete() | ast.Assign([ast.Attribute() | ast.Subscript()]):
            yield ast.Pass(), Sort.FORGOTTEN
        case ast.Assign([ast.Name(name)], value) if any(last_name(part) == name for part in ast.walk(value)):
            yield ast.Pass(), Sort.FORGOTTEN
        case ast.Break():
            yield ast.Continue(), Sort.OPERATOR
        case ast.Continue():
            yield ast.Break(), Sort.OPERATOR


def _of_expression(node: ast.expr, holder: ast.AST) -> Iterator[tuple[ast.expr, Sort]]:
    is_a_condition = getattr(holder, "test", None) is node or node in getattr(holder, "ifs", ())
    if is_a_condition and not isinstance(node, ast.Constant):
        yield ast.Constant(False), Sort.CONDITION
        if not isinstance(holder, ast.While):
            yield ast.Constant(True), Sort.CONDITION
    if isinstance(holder, ast.ExceptHandler):
        fewer = _each_left_out(node, "elts") if isinstance(node, ast.Tuple) else [ast.Tuple([])]
        yield from ((new, Sort.FORGOTTEN) for new in fewer)
    match node:
        case ast.Compare():
            yield from _of_comparison(node, is_a_condition or isinstance(holder, ast.BoolOp))
        case ast.BoolOp():
            yield from ((new, Sort.FORGOTTEN) for new in _each_left_out(node, "values"))
        case ast.UnaryOp(ast.Not() | ast.USub(), operand) if not (is_a_condition or isinstance(operand, ast.Constant)):
            yield operand, Sort.OPERATOR
        case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(1)):
            yield left, Sort.BOUNDARY
        case ast.BinOp(_, operator) if type(operator) in _OPERATORS:
            yield _with(node, op=_OPERATORS[type(operator)]()), Sort.OPERATOR
        case ast.Call():
            yield from _of_call(node)
        case ast.Constant(bool(value)) if not is_a_condition:
            yield ast.Constant(not value), Sort.VALUE
        case ast.Constant(int(value) | float(value)) if not isinstance(value, bool):
            yield ast.Constant(value + 1 if isinstance(value, int) else value * 2 or 1.0), Sort.VALUE


def _of_comparison(node: ast.Compare, is_a_condition: bool) -> Iterator[tuple[ast.expr, Sort]]:
    for place, operator in enumerate(type(each) for each in node.ops):
        # A condition is tried as always true and as never true, which says more than its opposite.
        if other := _BOUNDARIES.get(operator) or (not is_a_condition and _OPPOSITES.get(operator)):
            ops = [*node.ops[:place], other(), *node.ops[place + 1 :]]
            yield _with(node, ops=ops), Sort.BOUNDARY if operator in _BOUNDARIES else Sort.OPERATOR
    match node:
        case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Tuple(items) | ast.List(items) | ast.Set(items) as listed]):
            if len(items) > 1:
                yield _with(node, comparators=[_with(listed, elts=items[:-1])]), Sort.FORGOTTEN


def _of_call(call: ast.Call) -> Iterator[tuple[ast.expr, Sort]]:
    name, callee = last_name(call.func), call.func
    if name in _FORGOTTEN_AROUND and not any(isinstance(argument, ast.Starred) for argument in call.args):
        is_a_choice = name in ("min", "max")
        kept = (call.args if len(call.args) == 2 else []) if is_a_choice else call.args[:1]
        yield from ((argument, Sort.FORGOTTEN) for argument in kept if not isinstance(argument, ast.Constant))
    if name in _FORGOTTEN_AFTER and isinstance(callee, ast.Attribute) and last_name(callee.value) != "copy":
        yield callee.value, Sort.FORGOTTEN
    if name in _CONFUSED and not (call.keywords and name == "sorted") and (call.args or call.keywords):
        other = _with(callee, attr=_CONFUSED[name]) if isinstance(callee, ast.Attribute) else ast.Name(_CONFUSED[name])
        yield _with(call, func=other), Sort.OPERATOR
    for keyword in call.keywords:
        if keyword.arg not in _TUNING and not isinstance(keyword.value, ast.Constant | ast.JoinedStr):
            yield _with(call, keywords=[other for other in call.keywords if other is not keyword]), Sort.FORGOTTEN


def _each_left_out(node: ast.expr, field: str) -> Iterator[ast.expr]:
    parts = getattr(node, field)
    for place in range(len(parts)):
        rest = [*parts[:place], *parts[place + 1 :]]
        yield rest[0] if len(rest) == 1 else _with(node, **{field: rest})


def _with(node: ast.expr, **fields: Any) -> ast.expr:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
