"""The tests that live in a source file: its doctests, and any test functions beside its code."""

import ast
import re
from collections.abc import Iterator

from audition.model.code import FileEdit
from audition.python.changes.comparison import compare
from audition.python.changes.fixtures import is_test
from audition.python.changes.reverting import with_former
from audition.python.definitions import Definition
from audition.python.locate import Module, module_if_python
from audition.python.nodes import FunctionNode
from audition.python.text import encode, end_line, first_line, split_at

_Documented = ast.Module | ast.ClassDef | FunctionNode
_EXAMPLES = re.compile(r"^[ \t]*>>>.*(?:\n(?![ \t]*>>>).*\S.*)*", re.M)  # each runs to the next prompt or blank line


def examples_in(text: str) -> list[list[str]]:
    """A text's doctests, apart from the prose around them and their indentation."""
    return [[line.strip() for line in example.split("\n")] for example in _EXAMPLES.findall(text)]


def edited_inline_tests(edit: FileEdit) -> set[str]:
    """The qualified names of those that are new, edited or gone. A module's own doctests have the empty name."""
    if not (file := compare(edit)):
        return set()
    old, new = _docstrings(file.before), _docstrings(file.after)
    doctests = {
        name for name in old.keys() | new.keys() if examples_in(old.get(name, "")) != examples_in(new.get(name, ""))
    }
    return doctests | {found.name for found in (*file.changed, *file.added, *file.removed) if _is_a_test(found)}


def with_tests_from(path: str, donor: bytes | None, content: bytes | None) -> bytes | None:
    """`content`, with its inline tests as `donor` has them. A doctest needs its function or class to be there."""
    edit = FileEdit(path, donor, content)
    if not (donor and content and (file := compare(edit)) and (edited := edited_inline_tests(edit))):
        return content
    if functions := [found.name for found in file.before.walk() if found.name in edited and _is_a_test(found)]:
        content = with_former(edit, functions) or content
    wanted, module = _docstrings(file.before), module_if_python(path, content)
    assert module
    lines = list(module.lines)
    holders = [(name, node) for name, node in _documented(module.tree) if name in edited and node.body]
    for name, node in sorted(holders, key=lambda pair: pair[1].body[0].lineno, reverse=True):
        _set_docstring(lines, node, wanted.get(name, ""))
    return encode("".join(lines), like=content)


def _is_a_test(found: Definition) -> bool:
    """Source may well have a `test_connection`."""
    return found.function is not None and is_test(found) and "assert" in found.text


def _documented(scope: ast.AST, name: str = "") -> Iterator[tuple[str, _Documented]]:
    if isinstance(scope, _Documented):
        yield name, scope
    if not isinstance(scope, FunctionNode):  # doctest does not look inside functions
        for node in (node for node in ast.iter_child_nodes(scope) if not isinstance(node, ast.expr)):
            is_named = isinstance(node, ast.ClassDef | FunctionNode)
            yield from _documented(node, f"{name}.{getattr(node, 'name', '')}".lstrip(".") if is_named else name)


def _docstrings(module: Module) -> dict[str, str]:
    if ">>>" not in module.text:
        return {}
    return {name: text for name, node in _documented(module.syntax) if (text := ast.get_docstring(node, clean=False))}


def _set_docstring(lines: list[str], node: _Documented, text: str) -> None:
    first = node.body[0]
    start = first_line(first)
    before, rest = split_at(lines[start], first.col_offset)
    if ast.get_docstring(node, clean=False) is not None:
        after = split_at(lines[end_line(first) - 1], first.end_col_offset or 0)[1]
        lines[start : end_line(first)] = [before + ascii(text) + after]
    elif before.strip():  # the body shares its header's line
        lines[start] = f"{before}{text!a}; {rest}"
    else:
        lines.insert(start, f"{before}{text!a}\n")
