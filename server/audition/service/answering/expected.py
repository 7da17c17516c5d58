"""The test for the answer "none is right": of the result that the user typed, or against every one that was shown."""

import ast
import builtins
import contextlib
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.agreement import Check, Disagreement
from audition.model.code import Target
from audition.python.names import bindings, free_names
from audition.python.nodes import last_name
from audition.python.text import compiling, indent_of, is_too_deep, parse
from audition.service.checkout import Checkout

_RAISES = re.compile(r"raises?\s+")


def none_of(checkout: Checkout, target: Target, question: Disagreement, expected: str | None) -> Check:
    """A test with the call's own set-up. It ends by asserting `expected`, or else by denying each result shown."""
    *set_up, last = question.call.split("\n")
    code, frame = last.lstrip(), next(iter(question.checks.values()))
    imports = {line for check in question.checks.values() for line in check.imports} - {"import pytest"}
    if expected and (expected := expected.strip()):
        module = dict(bindings(checkout.module(target.path).tree))
        value = _typed_value(_RAISES.sub("", expected, count=1) if _RAISES.match(expected) else expected)
        is_error = _RAISES.match(expected) or _is_exception(last_name(value), module)
        ending = _raising(code, value) if is_error else _equality(code, value)
        known = {"pytest", *re.findall(r"\w+", " ".join((question.call, *imports)))}
        if frame.file and checkout.content_if_any(frame.file):
            known.update(name for name, _ in bindings(checkout.module(frame.file).tree))
        imports.update(_imports(checkout, target, module, free_names(ast.Expr(value)) - known))
    else:
        denials = dict.fromkeys(_denial(question.checks.get(group), code) for group in question.results)
        ending = "\n".join((f"result = {code}", *filter(None, denials))) if any(denials) else code
    body = "\n".join((*set_up, textwrap.indent(ending, indent_of(last))))
    if "pytest." in body:
        imports.add("import pytest")
    return replace(frame, body=body, imports=tuple(sorted(imports)))


def _is_exception(name: str, module: dict[str, ast.stmt]) -> bool:
    """Such a name by itself means that the call raises it, and not that it returns the class."""
    if isinstance(defined := module.get(name), ast.ClassDef):
        others = {other: node for other, node in module.items() if other != name}
        return any(_is_exception(last_name(base), others) for base in defined.bases)
    if isinstance(builtin := getattr(builtins, name, None), type):
        return issubclass(builtin, BaseException)
    return name.endswith(("Error", "Exception"))


def _raising(code: str, error: ast.expr) -> str:
    match error:
        case ast.Call(kind, [ast.Constant(str(message))], []):
            return f"with pytest.raises({ast.unparse(kind)}, match={re.escape(message)!r}):\n    {code}"
        case ast.Call(kind, [], []) | (ast.Name() | ast.Attribute() | ast.Tuple() as kind):
            return f"with pytest.raises({ast.unparse(kind)}):\n    {code}"
    raise Refusal(f"`{ast.unparse(error)}` does not name an exception. Write `ValueError`, or `ValueError('words')`.")


def _equality(code: str, value: ast.expr) -> str:
    is_none = isinstance(value, ast.Constant) and value.value is None
    return ast.unparse(ast.Assert(ast.Compare(_expression(code), [ast.Is() if is_none else ast.Eq()], [value])))


def _imports(checkout: Checkout, target: Target, module: dict[str, ast.stmt], names: set[str]) -> Iterator[str]:
    """A test with an unknown name in it would fail whatever the function did."""
    for name in sorted(names):
        if name in module:
            yield f"from {_module_name(checkout, target.path)} import {name}"
        elif name in sys.stdlib_module_names:
            yield f"import {name}"
        elif not hasattr(builtins, name):
            raise Refusal(
                f"Neither the test nor {target.path} knows the name `{name}`. If it is text, put it in quotes."
            )


def _module_name(checkout: Checkout, path: str) -> str:
    file = PurePosixPath(path)
    parts = [] if file.stem == "__init__" else [file.stem]
    for folder in file.parents:
        if not folder.name or checkout.content_if_any(f"{folder}/__init__.py") is None:
            break
        parts.insert(0, folder.name)
    return ".".join(parts)


def _denial(check: Check | None, code: str) -> str:
    """An assertion that `result` is not what the check holds it to. Empty for an error, which returning denies."""
    body = check.body if check else ""
    if "with pytest.raises(" in body:
        return ""
    last = body.rpartition("\n")[2].strip()
    for subject in (code, f"({code})", f"repr({code})", "result"):
        for operator, opposite in (("==", "!="), ("is", "is not")):
            if last.startswith(start := f"assert {subject} {operator} "):
                result = "repr(result)" if subject == f"repr({code})" else "result"
                return f"assert {result} {opposite} {last.removeprefix(start)}"
    raise Refusal(f"Say what {code} should give instead, as a Python expression or `raises Name`.")


def _typed_value(text: str) -> ast.expr:
    """The parser takes `yield`, `await x` and `*x` for expressions, but in a test they would break it or its file."""
    value = _expression(text)
    try:
        with compiling():
            compile(ast.Expression(value), "<expected>", "eval")
    except SyntaxError as error:
        raise Refusal(f"`{text}` cannot be an expected result: {error.msg}. Write a value such as `1.5`.") from None
    return value


def _expression(text: str) -> ast.expr:
    with contextlib.suppress(SyntaxError):
        match parse(text.strip()).body:
            case [ast.Expr(value)] if not is_too_deep(value):
                return value
    raise Refusal(f"`{text}` is not a Python expression. Write a value such as `1.5` or `'text'`, or `ValueError`.")
