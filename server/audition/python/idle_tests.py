"""Whether a test is written so that its assertions cannot fail. In any doubt, they can."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from audition.python.changes.canonical import canonical
from audition.python.nodes import FunctionNode, last_name, statements

_ASSERTS = re.compile(r"assert|fail$")
_MAY_ASSERT = re.compile(r"(^|_)(check|verify|expect|snapshot|should|raises|warns)($|_)|assert", re.I)
_ON_REFLEXIVITY = re.compile(r"eq|reflex|nan|hash|compar|ident|self", re.I)
_ANY_ERROR = {"Exception", "BaseException"}
_ONLY_TELLS = {"print", "str", "repr", "debug", "info", "warning", "error", "exception", "skip", "skipTest", "xfail"}
_SWALLOWED = "catches the failure of its own assertions"
_ALWAYS_TRUE = "asserts only what is always true"
_UNASSERTED = "compares, but has no `assert`"
_UNREACHED = "returns before its assertions"
_EMPTY = "asserts nothing, and lets no error out"

Found = Iterator[str | None]  # for each thing that is meant to be able to fail: why it cannot, or None


def why_idle(test: FunctionNode, helpers: Collection[str]) -> str | None:
    """`helpers` are the functions of its file, any of which may assert."""
    body = statements(test)
    if found := list(_Reader(helpers, bool(_ON_REFLEXIVITY.search(test.name))).block(body, None)):
        return None if None in found else found[0]
    # With no assertion, it may still show that nothing is raised, if only by a fixture.
    has_fixtures = test.decorator_list or any(parameter.arg != "self" for parameter in test.args.args)
    return None if has_fixtures or any(map(_can_raise, body)) else _EMPTY


class _Reader:
    def __init__(self, helpers: Collection[str], may_test_equality: bool) -> None:
        self._helpers, self._may_test_equality = helpers, may_test_equality

    def block(self, block: Sequence[ast.stmt], void: str | None) -> Found:
        """`void` is why nothing in it can fail."""
        for statement in block:
            yield from self._statement(statement, void)
            if isinstance(statement, ast.Return):
                void = void or _UNREACHED

    def _statement(self, statement: ast.stmt, void: str | None) -> Found:
        match statement:
            case ast.Try(body, handlers, orelse, finalbody):
                is_swallowed = any(_swallows(handler, "AssertionError") for handler in handlers)
                yield from self._guarded(body, is_swallowed, void)
                for rest in (*(handler.body for handler in handlers), orelse, finalbody):
                    yield from self.block(rest, void)
            case ast.With(items, body) if any(_suppresses(item.context_expr, "AssertionError") for item in items):
                yield from self._guarded(body, True, void)
            case ast.Assert(ast.Constant(True)):
                pass  # a common way to say that getting here is the test
            case ast.Assert(test):
                yield void or (_ALWAYS_TRUE if self._is_always_true(test) else None)
            case ast.Expr(ast.Compare()) | ast.Return(ast.Compare()):
                yield _UNASSERTED
            case ast.Raise():
                yield void
            case _:
                yield from self._any_other(statement, void)

    def _guarded(self, block: Sequence[ast.stmt], is_swallowed: bool, void: str | None) -> Found:
        """`pytest.fail`, and a `pytest.raises` that is not met, raise what `except Exception` does not catch."""
        calls = (node.func for statement in block for node in ast.walk(statement) if isinstance(node, ast.Call))
        escapes = any(re.fullmatch(r"(pytest\.)?(fail|raises|warns)", ast.unparse(callee)) for callee in calls)
        return self.block(block, void or (_SWALLOWED if is_swallowed and not escapes else None))

    def _any_other(self, node: ast.AST, void: str | None) -> Found:
        if isinstance(node, ast.Call):
            yield from self._call(last_name(node.func), node.args, void)
        for _, content in ast.iter_fields(node):
            parts = content if isinstance(content, list) else [content]
            if parts and isinstance(parts[0], ast.stmt):
                # A function that is defined here may be called from anywhere.
                yield from self.block(parts, None if isinstance(node, FunctionNode) else void)
            else:
                for part in parts:
                    yield from self._any_other(part, void) if isinstance(part, ast.AST) else ()

    def _call(self, name: str, arguments: Sequence[ast.expr], void: str | None) -> Found:
        match name, arguments:
            case "assertTrue", [ast.Constant(True), *_]:
                pass
            case "assertTrue", [test, *_] if self._is_always_true(test):
                yield _ALWAYS_TRUE
            case "assertEqual", [left, right, *_] if self._is_always_true(ast.Compare(left, [ast.Eq()], [right])):
                yield _ALWAYS_TRUE
            case _ if _ASSERTS.match(name):
                yield void
            case _ if not void and (name in self._helpers or _MAY_ASSERT.search(name)):
                yield None  # a guess may clear a test, and never condemn one

    def _is_always_true(self, test: ast.expr) -> bool:
        match test:
            case ast.Constant(value):
                return bool(value)
            case ast.Tuple([_, *_]) | ast.Lambda() | ast.GeneratorExp():
                return True
            case ast.BoolOp(ast.Or(), values):
                return any(map(self._is_always_true, values)) or _has_opposites(values)
            case ast.Compare(ast.Call(ast.Name("len")), [ast.GtE()], [ast.Constant(0)]):
                return True
            case ast.Compare(ast.Constant() | ast.Name() as left, [ast.Eq()], [right]):
                return canonical(left) == canonical(right) and not self._may_test_equality
        return False


def _can_raise(statement: ast.stmt) -> bool:
    match statement:
        case ast.Try(_, handlers, [], []) if any(_swallows(handler) for handler in handlers):
            return False
        case ast.With([item]) if _suppresses(item.context_expr):
            return False
        case ast.Expr(ast.Call(ast.Attribute(attr="assertTrue"), [ast.Constant(True)])):
            return False
        case ast.Pass() | ast.Assert(ast.Constant(True)) | ast.Expr(ast.Constant()):
            return False
    return True


def _swallows(handler: ast.ExceptHandler, *also: str) -> bool:
    """Whether it catches any error, or one of those, and neither keeps it nor fails."""
    caught = map(last_name, getattr(handler.type, "elts", [handler.type])) if handler.type else _ANY_ERROR
    parts = [part for statement in handler.body for part in ast.walk(statement)]
    acts = any(isinstance(part, ast.Raise | ast.Assert | ast.Assign | ast.AugAssign) for part in parts)
    calls = {last_name(part) for part in parts if isinstance(part, ast.Call)}
    return not {*_ANY_ERROR, *also}.isdisjoint(caught) and not acts and calls <= _ONLY_TELLS


def _suppresses(manager: ast.expr, *also: str) -> bool:
    caught = manager.args if isinstance(manager, ast.Call) and last_name(manager) == "suppress" else ()
    return not {*_ANY_ERROR, *also}.isdisjoint(map(last_name, caught))


def _has_opposites(values: Sequence[ast.expr]) -> bool:
    """`x is None or x is not None`"""
    tests = {(canonical(v.left, *v.comparators), type(v.ops[0])) for v in values if isinstance(v, ast.Compare)}
    return any((sides, ast.IsNot) in tests for sides, operator in tests if operator is ast.Is)
