"""What a record may ask of a new check. Records come from other people, so that is very little."""

import ast

from audition.model.run import Request
from audition.python.text import parse
from audition.storage.record.statement import Statement
from audition.testing.selecting.question import doctest_id

_PLAIN_DATA = (
    *(ast.Expression, ast.Compare, ast.cmpop, ast.BoolOp, ast.boolop, ast.UnaryOp, ast.unaryop, ast.Call, ast.keyword),
    *(ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Load, ast.BinOp, ast.Add, ast.Sub, ast.Div),
)
_HARMLESS_NAMES = {"abs", "dict", "float", "len", "list", "round", "set", "sorted", "str", "tuple"}


def request_from(record: Statement) -> Request:
    """Its excluded and named tests, and those of its examples that are plain data around a call of its functions."""
    checks, functions = record.predicate.checks, record.predicate.functions
    own_names = {part for function in functions for part in function.name.split(".")}
    doctests = {doctest_id(function.target) for function in functions} & {*checks.set_aside}
    examples = tuple(example for example in checks.examples if _is_plain(example, own_names))
    excluded = (*checks.excluded, *(checks.suite.excluded if checks.suite else ()), *sorted(doctests))
    return Request(
        examples=examples, excluded=tuple(dict.fromkeys(excluded)), from_record=True, must_pass=checks.must_pass
    )


def _is_plain(example: str, own_names: set[str]) -> bool:
    def allowed(node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return node.id in own_names | _HARMLESS_NAMES
        return node.attr in own_names if isinstance(node, ast.Attribute) else isinstance(node, _PLAIN_DATA)

    try:
        body = parse(example).body
    except SyntaxError:
        return False
    return len(body) == 1 and isinstance(body[0], ast.Expr) and all(map(allowed, ast.walk(body[0].value)))
