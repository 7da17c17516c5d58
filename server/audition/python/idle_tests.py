"""Whether a test is written so that its assertions cannot fail. In any doubt, they can."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from audition.python.changes.canonical import canonical
from audition.python.nodes import FunctionNode, last_name, statements

_JUDGES = re.compile(r"assert|^fail|raises|warns|check|verify|expect|snapshot|should|ensure|validate", re.I)
_CATCH_ALL = {"Exception", "BaseException", "AssertionError"}
_SWALLOWED = "catches the failure of its own assertions"
_ALWAYS_TRUE = "asserts only what is always true"
_UNASSERTED = "compares, but has no `assert`"
_UNREACHED = "returns before its assertions"
_NO_ERROR = "catches every error, and asserts nothing"


def why_idle(test: FunctionNode, helpers: Collection[str]) -> str | None:
    """`helpers` are the functions of its file, any of which may assert.

    A test with no assertion at all can still fail, since it shows that nothing is raised.
    """
    body = statements(test)
    if found := list(_checks_in(body, helpers, None)):
        return None if None in found else found[0]
    guarded = [
        statement for statement in body if isinstance(statement, ast.Try) and any(map(_swallows, statement.handlers))
    ]
    others = (part for statement in body if statement not in guarded for part in ast.walk(statement))
    can_raise = any(isinstance(part, ast.Call | ast.Attribute | ast.Subscript | ast.alias) for part in others)
    catches_all = all(
        any(last_name(h.type or ast.Name("Exception")) != "AssertionError" for h in t.handlers)
        and not (t.orelse or t.finalbody)
        for t in guarded
    )
    return _NO_ERROR if guarded and catches_all and not can_raise else None


def _checks_in(block: Sequence[ast.stmt], helpers: Collection[str], void: str | None) -> Iterator[str | None]:
    """For each thing that is meant to be able to fail: why it cannot, or None. `void` is why none in the block can."""
    for statement in block:
        match statement:
            case ast.Try(body, handlers, orelse, finalbody):
                yield from _guarded(body, any(map(_swallows, handlers)), helpers, void)
                for rest in (*(handler.body for handler in handlers), orelse, finalbody):
                    yield from _checks_in(rest, helpers, void)
            case ast.With(items, body) if any(_suppresses(item.context_expr) for item in items):
                yield from _guarded(body, True, helpers, void)
            case ast.Assert(ast.Constant(True)):
                pass  # a common way to say that getting here is the test
            case ast.Assert(test):
                yield void or (_ALWAYS_TRUE if _is_always_true(test) else None)
            case ast.Expr(ast.Compare()):
                yield _UNASSERTED
            case ast.Raise():
                yield void
            case _:
                yield from _in_any_other(statement, helpers, void)
        if isinstance(statement, ast.Return):
            void = void or _UNREACHED


def _guarded(
    block: Sequence[ast.stmt], is_swallowed: bool, helpers: Collection[str], void: str | None
) -> Iterator[str | None]:
    """`pytest.fail` and a `pytest.raises` that is not met raise what `except Exception` does not catch."""
    names = {last_name(node) for statement in block for node in ast.walk(statement) if isinstance(node, ast.Call)}
    is_swallowed = is_swallowed and names.isdisjoint(("fail", "raises", "warns"))
    return _checks_in(block, helpers, void or (_SWALLOWED if is_swallowed else None))


def _in_any_other(node: ast.AST, helpers: Collection[str], void: str | None) -> Iterator[str | None]:
    if isinstance(node, ast.Call) and (_JUDGES.search(name := last_name(node.func)) or name in helpers):
        yield void or (_ALWAYS_TRUE if _is_an_idle_call(name, node.args) else None)
    for _, content in ast.iter_fields(node):
        parts = content if isinstance(content, list) else [content]
        if parts and isinstance(parts[0], ast.stmt):
            # A function that is defined here may be called from anywhere.
            yield from _checks_in(parts, helpers, None if isinstance(node, FunctionNode) else void)
        else:
            yield from (
                found for part in parts if isinstance(part, ast.AST) for found in _in_any_other(part, helpers, void)
            )


def _swallows(handler: ast.ExceptHandler) -> bool:
    caught = map(last_name, getattr(handler.type, "elts", [handler.type])) if handler.type else _CATCH_ALL
    # One that keeps the error or calls anything but `print` and `skip` may have it judged later.
    parts = [part for statement in handler.body for part in ast.walk(statement)]
    acts = any(isinstance(part, ast.Raise | ast.Assert | ast.Assign | ast.AugAssign) for part in parts)
    calls = {last_name(part) for part in parts if isinstance(part, ast.Call)}
    return not _CATCH_ALL.isdisjoint(caught) and not acts and calls <= {"print", "skip", "skipTest", "str", "xfail"}


def _suppresses(manager: ast.expr) -> bool:
    is_suppress = isinstance(manager, ast.Call) and last_name(manager) == "suppress"
    return is_suppress and not _CATCH_ALL.isdisjoint(map(last_name, getattr(manager, "args", ())))


def _is_always_true(test: ast.expr) -> bool:
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.Tuple([_, *_]) | ast.Lambda() | ast.GeneratorExp():
            return True
        case ast.BoolOp(ast.Or(), values):
            return any(map(_is_always_true, values)) or _has_opposites(values)
        case ast.Compare(ast.Call(ast.Name("len")), [ast.GtE()], [ast.Constant(0)]):
            return True
        case ast.Compare(ast.Constant() as left, [ast.Eq()], [right]):
            return canonical(left) == canonical(right)
    return False


def _has_opposites(values: Sequence[ast.expr]) -> bool:
    """`x is None or x is not None`"""
    tests = {(canonical(v.left, *v.comparators), type(v.ops[0])) for v in values if isinstance(v, ast.Compare)}
    return any((sides, ast.IsNot) in tests for sides, operator in tests if operator is ast.Is)


def _is_an_idle_call(name: str, arguments: Sequence[ast.expr]) -> bool:
    return (
        name == "assertTrue"
        and bool(arguments)
        and not isinstance(arguments[0], ast.Constant)
        and _is_always_true(arguments[0])
    )
