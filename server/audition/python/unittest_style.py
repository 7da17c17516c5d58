"""A test that was written for pytest, as the body of a method of unittest's TestCase."""

import ast
import textwrap

from msgspec.structs import replace

from audition.model.agreement import Check
from audition.python.text import parse

_FOR_PYTEST_AND_UNITTEST = {
    "capsys.readouterr().out": "printed.getvalue()",
    "capsys.readouterr().err": "printed.getvalue()",
    "caplog.text": "' '.join(logs.output)",
    "caught.typename": "type(caught.exception).__name__",
    "caught.type": "type(caught.exception)",
    "caught.value": "caught.exception",
}
_METHODS = {
    ast.Eq: "assertEqual",
    ast.NotEq: "assertNotEqual",
    ast.Is: "assertIs",
    ast.IsNot: "assertIsNot",
    ast.In: "assertIn",
    ast.NotIn: "assertNotIn",
    ast.LtE: "assertLessEqual",
}


def for_unittest(check: Check, case_module: str) -> Check:
    """`case_module` has the TestCase to use, if the test needs a class of its own."""
    rewriter = _Rewriter()
    body = ast.unparse(rewriter.visit(parse(check.body)))
    imports = {*check.imports, *rewriter.imports} - {"import pytest"}
    if "capsys.readouterr()" in check.body:
        stream = "stderr" if "capsys.readouterr().err" in check.body else "stdout"
        body = f"with contextlib.redirect_{stream}(io.StringIO()) as printed:\n{textwrap.indent(body, '    ')}"
        imports |= {"import contextlib", "import io"}
    return replace(check, body=body, imports=tuple(sorted(imports)), case_module=case_module)


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.imports: set[str] = set()

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        other = _FOR_PYTEST_AND_UNITTEST.get(ast.unparse(node))
        return ast.parse(other, mode="eval").body if other else self.generic_visit(node)

    def visit_With(self, node: ast.With) -> ast.AST:
        if not ast.unparse(node.items[0]).startswith("caplog."):
            return self.generic_visit(node)
        self.imports.add("import logging")
        (block,) = parse("with self.assertLogs(level='DEBUG') as logs: logging.debug('assertLogs needs a line')").body
        assert isinstance(block, ast.With)
        block.body += node.body
        return self.generic_visit(block)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) != "pytest.raises":
            return self.generic_visit(node)
        patterns = [keyword.value for keyword in node.keywords]
        return _on_self("assertRaisesRegex" if patterns else "assertRaises", *node.args, *patterns)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt | list[ast.stmt]:
        self.generic_visit(node)
        match node.test:
            case ast.Compare(left, [ast.Eq()], [ast.Call(func, [value])]) if ast.unparse(func) == "pytest.approx":
                return parse("\n".join(self._roughly_equal(left, value))).body
            case ast.Compare(left, [ast.Is()], [ast.Constant(None)]):
                return ast.Expr(_on_self("assertIsNone", left))
            case ast.Call(ast.Name("isinstance"), arguments):
                return ast.Expr(_on_self("assertIsInstance", *arguments))
            case ast.Compare(left, [operator], [right]) if type(operator) in _METHODS:
                return ast.Expr(_on_self(_METHODS[type(operator)], left, right))
            case ast.UnaryOp(ast.Not(), operand):
                return ast.Expr(_on_self("assertFalse", operand))
        return ast.Expr(_on_self("assertTrue", node.test))

    def _roughly_equal(self, found: ast.expr, expected: ast.expr) -> list[str]:
        """unittest has no such comparison for collections, so each member gets a line."""
        match expected:
            case ast.List(members) | ast.Tuple(members):
                places = {str(place): member for place, member in enumerate(members)}
            case ast.Dict(keys, members):
                places = {ast.unparse(key): member for key, member in zip(keys, members, strict=True) if key}
            case _:
                return [self._near(ast.unparse(found), expected)]
        lines = [self._near(f"result[{place}]", member) for place, member in places.items()]
        return [f"result = {ast.unparse(found)}", f"self.assertEqual(len(result), {len(places)})", *lines]

    def _near(self, found: str, expected: ast.expr) -> str:
        match expected:
            case ast.Constant(float(number)) | ast.UnaryOp(operand=ast.Constant(float(number))):
                return f"self.assertAlmostEqual({found}, {ast.unparse(expected)}, delta={max(number, 1) * 1e-9:.0e})"
            case ast.Call(args=[ast.Constant("nan")]):
                self.imports.add("import math")
                return f"self.assertTrue(math.isnan({found}))"
        return f"self.assertEqual({found}, {ast.unparse(expected)})"


def _on_self(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("self"), method), list(arguments), [])
