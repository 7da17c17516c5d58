"""Name a test for what it checks: `test_price_of_minus_1_is_0`, `test_parse_of_empty_text_raises_value_error`."""

import ast
import re

from audition.python.nodes import last_name
from audition.python.text import parse

_ARGUMENTS = 3
_WORDS_OF_A_VALUE = 4
_LONGEST = 72  # characters
_CONTAINERS = {ast.List: "list", ast.Tuple: "tuple", ast.Set: "set", ast.Dict: "dict"}
_RELATIONS = {ast.Eq: "is", ast.Is: "is", ast.NotEq: "is not", ast.IsNot: "is not", ast.LtE: "is at most"}


def name_for(function: str, body: str) -> str:
    """`body` is written as for pytest, and tests the function of that name."""
    tree = parse(body)
    nodes = sorted((node for node in ast.walk(tree) if hasattr(node, "lineno")), key=_position)
    values = {
        node.targets[0].id: node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    calls = [node for node in nodes if isinstance(node, ast.Call) and last_name(node.func) == function]
    given = _arguments(calls[-1], values) if calls else []
    verdicts = [verdict for node in nodes if (verdict := _verdict(node, calls[-1] if calls else None))]
    outcome = next((verdict for verdict in verdicts if verdict.startswith("raises")), verdicts[-1] if verdicts else "")
    while True:
        arguments = f"of {' and '.join(given)}" if given else ""
        name = "_".join(_words(f"test {function} {arguments} {outcome or 'does not raise'}"))
        if len(name) <= _LONGEST or not given:
            return name
        given.pop()


def _position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _arguments(call: ast.Call, values: dict[str, ast.expr]) -> list[str]:
    """Only values say what is special about the call. A fixture or an object is the same in many tests."""
    named = [("", argument) for argument in call.args] + [(given.arg or "", given.value) for given in call.keywords]
    said = [(name, _value(values.get(getattr(value, "id", ""), value))) for name, value in named]
    return [f"{name} {words}" for name, words in said if words][:_ARGUMENTS]


def _verdict(node: ast.AST, call: ast.Call | None) -> str:
    match node:
        case ast.With([ast.withitem(ast.Call(function, [error, *_]))]) if last_name(function) == "raises":
            return f"raises {last_name(error)}"
        case ast.Assert(ast.Compare(part, [ast.In() | ast.NotIn() as operator], [whole])):
            verb = "has" if isinstance(operator, ast.In) else "lacks"
            return f"{_subject(whole, call)} {verb} {_value(part) or 'a value'}"
        case ast.Assert(ast.Compare(found, [operator], [expected])) if type(operator) in _RELATIONS:
            return f"{_subject(found, call)} {_RELATIONS[type(operator)]} {_value(expected) or 'as chosen'}"
        case ast.Assert(ast.Call(ast.Name("isinstance"), [_, kind])):
            return f"is {last_name(kind)}"
        case ast.Assert():
            return "is as chosen"
    return ""


def _subject(found: ast.expr, call: ast.Call | None) -> str:
    """What the assertion looks at, unless that is the function's own result."""
    match found:
        case ast.Call(ast.Name("len"), [counted]):
            return f"number of {_subject(counted, call) or 'items'}"
        case ast.Call(ast.Name("list"), [listed]):
            return _subject(listed, call)
    while isinstance(found, ast.Subscript):
        found = found.value
    name = last_name(found.func if isinstance(found, ast.Call) else found)
    return "" if found is call or name == "result" else name


def _value(node: ast.expr) -> str:
    match node:
        case ast.UnaryOp(ast.USub(), operand):
            return f"minus {_value(operand)}"
        case ast.Constant(str() | bytes() as text):
            words = _words(text if isinstance(text, str) else text.decode("ascii", "replace"))
            is_short = 0 < len(words) <= _WORDS_OF_A_VALUE and len(text) <= _LONGEST // 3
            return " ".join(words) if is_short else "text" if text else "empty text"
        case ast.Constant(value):
            return str(value)[:12]
        case ast.List(members) | ast.Tuple(members) | ast.Set(members) | ast.Dict(values=members):
            kind = _CONTAINERS[type(node)]
            if not members:
                return f"empty {kind}"
            words = _words(" ".join(map(_value, members)))
            return " ".join(words) if 0 < len(words) <= _WORDS_OF_A_VALUE and kind != "dict" else kind
        case ast.Call(function, [value, *_]) if last_name(function) in ("approx", "float"):
            return _value(value)
    return ""


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
