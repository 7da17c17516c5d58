"""Add tests to the end of a test file, or of the class whose set-up they need. All else stays, byte for byte."""

import ast
import io
import itertools
import re
import textwrap
import tokenize
from collections.abc import Sequence

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.agreement import Check
from audition.python.locate import Module, read_module
from audition.python.names import Import, bindings
from audition.python.nodes import FunctionNode
from audition.python.splice import apply_edits
from audition.python.test_names import name_for
from audition.python.text import decode, encode, end_line, first_line, indent_of, parse

_OWN_CLASS = "ExampleTests"


def with_tests(content: bytes, path: str, name: str, checks: Sequence[Check]) -> bytes:
    """`name` is the function that they test. One that the file already has is not added again."""
    module = read_module(path, decode(content, path))
    checks = [named(check, name, path, [content]) for check in checks]
    present_tests = {function.syntax.name for function in module.functions.values()}
    if not (checks := [check for check in checks if check.name not in present_tests]):
        return content
    if len(checks) > 1:  # each is named anew, in the file that has those before it
        return with_tests(with_tests(content, path, name, checks[:1]), path, name, checks[1:])
    (check,) = checks
    present = {ast.unparse(node) for node in dict(bindings(module.tree)).values() if node.col_offset == 0}
    blocks = [node for node in module.tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    unit = (indent_of(module.lines[blocks[0].body[-1].lineno - 1]) if blocks else "") or "    "
    owner = _class_of(check.like, module) if check.like else None
    if check.case_module and not owner:
        return _in_own_class(content, module, name, check, unit)
    # In a file that has code, an import goes inside the test, where it cannot change what another test's name means.
    imports = "" if module.tree.body else _imports(set(check.imports))
    test = _test(check, set(check.imports) if imports else present, unit)
    if module.text.count('"') >= module.text.count("'"):
        test = _with_double_quotes(test)
    return _in_class(content, module, owner, test) if owner else _appended(content, module, [imports, test])


def named(check: Check, function: str, path: str, contents: Sequence[bytes]) -> Check:
    """With a name that is new to these versions of its file, or with that of the same test, if one has it already."""
    steps, name = _steps(parse(_tidied(check.body)).body), check.name or name_for(function, _tidied(check.body))
    modules = [read_module(path, decode(content, path)) for content in contents]
    tests = [function.syntax for module in modules for function in module.functions.values()]
    for free in itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2))):
        if all(_steps(test.body) == steps for test in tests if test.name == free):
            break
    return replace(check, name=free)


def _in_own_class(content: bytes, module: Module, name: str, check: Check, unit: str) -> bytes:
    """unittest runs no bare function."""
    if _OWN_CLASS not in dict(bindings(module.tree)):
        is_imported = f"import {check.case_module}" in (ast.unparse(node) for node in module.tree.body)
        parts = [] if is_imported else [f"import {check.case_module}\n"]
        docstring = f'{unit}"""Results that were chosen among several versions."""\n'
        content = _appended(
            content, module, [*parts, f"class {_OWN_CLASS}({check.case_module}.TestCase):\n{docstring}"]
        )
    return with_tests(content, module.path, name, [in_class(check, _OWN_CLASS)])


def in_class(check: Check, name: str) -> Check:
    """As a method of that class, with no other test's decorators or fixtures."""
    return replace(check, like=f"{name}.new", header="")


def _appended(content: bytes, module: Module, parts: Sequence[str]) -> bytes:
    newline = (re.findall(r"\r\n|\r|\n", module.text) or ["\n"])[-1]
    ends = len(re.findall(r"\r\n|\r|\n", module.text[len(module.text.rstrip("\r\n")) :]))
    gap = "\n" * (3 - ends) if module.text else ""
    added = (gap + "\n\n".join(filter(None, parts))).replace("\n", newline)
    return content + _encoded(added, module.text + added, content, module.path).removeprefix(encode("", like=content))


def imports_for(body: str, content: bytes, path: str) -> list[str]:
    """The file's own statements that import the names in this test's body, so that it can stand in another file."""
    words = {*re.findall(r"\w+", body), "*"}
    found = bindings(read_module(path, decode(content, path)).tree)
    return [ast.unparse(node) for name, node in found if name in words and isinstance(node, Import)]


def _steps(body: Sequence[ast.stmt]) -> list[str]:
    return [ast.dump(statement) for statement in body if not isinstance(statement, Import)]


def _class_of(test: str, module: Module) -> ast.ClassDef | None:
    scope: ast.Module | ast.ClassDef = module.tree
    for name in test.split(".")[:-1]:
        if not isinstance(owner := dict(bindings(scope)).get(name), ast.ClassDef):
            raise Refusal(f"The test needs the class {name}, which {module.path} does not define. Write it yourself.")
        scope = owner
    return scope if isinstance(scope, ast.ClassDef) else None


def _in_class(content: bytes, module: Module, owner: ast.ClassDef, test: str) -> bytes:
    end, indent = end_line(owner), indent_of(module.lines[first_line(owner.body[0])])
    text = apply_edits(module.lines, [(end, end, "\n" + textwrap.indent(test, indent))])
    return _encoded(text, text, content, module.path)


def _encoded(part: str, whole: str, like: bytes, path: str) -> bytes:
    read_module(path, whole)
    try:
        return encode(part, like)
    except UnicodeEncodeError as error:
        raise Refusal(f"The encoding of {path}, {error.encoding}, cannot hold the test. Save it as UTF-8.") from None


def _test(check: Check, present: set[str], unit: str) -> str:
    imports = _imports({line for line in check.imports if line not in present and not line.endswith("*")})
    body = re.sub(r"(?m)^(    )+", lambda found: unit * (len(found[0]) // 4), _tidied(check.body))
    is_method = "." in (check.like or "")
    header = parse(check.header or f"def test({'self' if is_method else ''}): ...").body[0]
    assert isinstance(header, FunctionNode)
    fixtures = [given.arg for given in header.args.args]
    if not check.case_module:  # which has ways of its own to capture these
        fixtures += [name for name in ("capsys", "caplog") if f"{name}." in body and name not in fixtures]
    above = "".join(f"@{ast.unparse(decorator)}\n" for decorator in header.decorator_list)
    kind = "async def" if isinstance(header, ast.AsyncFunctionDef) else "def"
    body = f"{imports}\n{body}".lstrip("\n")
    return f"{above}{kind} {check.name}({', '.join(fixtures)}):\n" + textwrap.indent(body, unit)


def _with_double_quotes(code: str) -> str:
    """`ast.unparse` writes single quotes. A text that holds either kind stays as it is."""
    lines = code.split("\n")
    within_f_strings = 0  # there, an older Python cannot read the quotes that stand around it
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        kind = tokenize.tok_name[token.type]
        within_f_strings += (kind == "FSTRING_START") - (kind == "FSTRING_END")
        if kind == "STRING" and not within_f_strings and re.fullmatch(r"b?'[^'\"\n]*'", token.string):
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + token.string.replace("'", '"') + lines[row - 1][end:]
    return "\n".join(lines)


def _imports(lines: set[str]) -> str:
    return "".join(map(_tidied, sorted(lines, key=lambda line: (line.startswith("from "), line))))


def _tidied(code: str) -> str:
    """The code, parsed and written out again, so that odd indentation or an open string cannot escape the test."""
    try:
        return ast.unparse(parse(code)) + "\n"
    except SyntaxError as error:
        raise Refusal(f"`{code}` cannot be written as a test: {error.msg}. Write the test yourself.") from None
