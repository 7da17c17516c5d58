"""Add tests to the end of a test file. All that it holds already stays, byte for byte."""

import ast
import itertools
import re
import textwrap
from collections.abc import Sequence

from audition.errors import Refusal
from audition.model.agreement import Check
from audition.python.locate import read_module
from audition.python.names import bindings
from audition.python.text import decode, encode, indent_of, parse


def with_tests(content: bytes, path: str, name: str, checks: Sequence[Check]) -> bytes:
    """`name` is the function that they test."""
    module = read_module(path, decode(content, path))
    present = {ast.unparse(node) for node in dict(bindings(module.tree)).values() if node.col_offset == 0}
    blocks = [node for node in module.tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    unit = (indent_of(module.lines[blocks[0].body[-1].lineno - 1]) if blocks else "") or "    "
    stem = f"test_{name.strip('_')}_example"
    names = (f"{stem}_{number}" for number in itertools.count(1) if f"{stem}_{number}" not in module.text)
    parts = []
    if not module.tree.body:
        present = {line for check in checks for line in check.imports}
        parts.append(_imports(present))
    # In a file that has code, an import goes inside the test, where it cannot change what another test's name means.
    parts += [_test(next(names), check, present, unit) for check in checks]
    newline = (re.findall(r"\r\n|\r|\n", module.text) or ["\n"])[-1]
    ends = len(re.findall(r"\r\n|\r|\n", module.text[len(module.text.rstrip("\r\n")) :]))
    gap = "\n" * (3 - ends) if module.text else ""
    added = (gap + "\n\n".join(filter(None, parts))).replace("\n", newline)
    read_module(path, module.text + added)
    try:
        return content + encode(added, like=content).removeprefix(encode("", like=content))
    except UnicodeEncodeError as error:
        raise Refusal(f"The encoding of {path}, {error.encoding}, cannot hold the test. Save it as UTF-8.") from None


def _test(name: str, check: Check, present: set[str], unit: str) -> str:
    imports = _imports(set(check.imports) - present)
    body = re.sub(r"(?m)^    ", unit, _tidied(check.body))
    fixture = "capsys" if re.search(r"(?m)^assert capsys\.", body) else ""
    return f"def {name}({fixture}):\n" + textwrap.indent(f"{imports}\n{body}".lstrip("\n"), unit)


def _imports(lines: set[str]) -> str:
    return "".join(map(_tidied, sorted(lines, key=lambda line: (line.startswith("from "), line))))


def _tidied(code: str) -> str:
    """Through a syntax tree, so that no text can reach outside the test."""
    try:
        return ast.unparse(parse(code)) + "\n"
    except SyntaxError as error:
        raise Refusal(f"`{code}` cannot be written as a test: {error.msg}. Write the test yourself.") from None
