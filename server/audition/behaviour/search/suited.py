"""A value that suits what a function does with a parameter. It is a guess, for code that declares nothing."""

import ast
from collections.abc import Iterator

from audition.python.nodes import FunctionNode

_ONLY_OF_TEXTS = set(dir(str)) - set(dir(list)) - set(dir(dict))
_BY_BUILT_IN = {"range": "2", "abs": "2", "round": "1.5", "divmod": "2", "sum": "[2, 3]"}


def suited_value(function: FunctionNode, expression: str) -> str | None:
    """As code. None if no use of the expression tells its type."""
    keys = dict.fromkeys(key for node in ast.walk(function) if (key := _key_read_from(node, expression)))
    if keys:
        fields = (f"{key!r}: {suited_value(function, read) or 2}" for key, read in keys)
        return f"{{{', '.join(fields)}}}"
    return next((value for node in ast.walk(function) for value in _suited_to(node, expression, function)), None)


def _key_read_from(node: ast.AST, expression: str) -> tuple[str, str] | None:
    """The key, and the code that reads it."""
    match node:
        case ast.Subscript(holder, ast.Constant(str(key))) | ast.Call(
            ast.Attribute(holder, "get"), [ast.Constant(str(key)), *_]
        ) if ast.unparse(holder) == expression:
            return key, ast.unparse(node)
    return None


def _suited_to(node: ast.AST, expression: str, function: FunctionNode) -> Iterator[str]:
    def is_it(part: ast.AST) -> bool:
        return ast.unparse(part) == expression

    match node:
        case ast.Compare(used, [ast.In() | ast.NotIn()], [ast.Tuple([ast.Constant(value), *_])]) if is_it(used):
            yield repr(value)
        case (
            ast.Compare(used, _, [ast.Constant(int() | float() | str() as value)])
            | ast.BinOp(used, _, ast.Constant(int() | float() as value))
            | ast.BinOp(ast.Constant(int() | float() as value), _, used)
        ) if is_it(used):
            yield repr(value)
        case ast.BinOp(left, ast.Sub() | ast.Div() | ast.FloorDiv() | ast.Pow(), right) if is_it(left) or is_it(right):
            yield "2"
        case ast.Attribute(used, name) if is_it(used) and name in _ONLY_OF_TEXTS:
            yield "'ab cd'"
        case ast.Call(ast.Name(name), [used, *_]) if name in _BY_BUILT_IN and is_it(used):
            yield _BY_BUILT_IN[name]
        case ast.Call(used, [_], []) | ast.keyword("key", used) if is_it(used):
            yield "lambda item: item"
        case ast.For(ast.Name(item), used) | ast.comprehension(ast.Name(item), used) if is_it(used):
            if item != expression and (value := suited_value(function, item)):
                yield f"[{value}]"
