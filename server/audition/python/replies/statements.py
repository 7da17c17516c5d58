"""One statement of a reply, and its text as it would stand in a file."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from audition.errors import InvalidReply
from audition.python import layout
from audition.python.comments import comments_in
from audition.python.locate import Module
from audition.python.names import own_statements
from audition.python.nodes import FunctionNode, last_name
from audition.python.replies.blocks import ParsedBlock
from audition.python.replies.effects import bound_by
from audition.python.replies.functions import LEAVES_CODE_OUT, doctests_in
from audition.python.replies.omissions import is_omission, is_placeholder, leaves_code_out
from audition.python.text import Edit, end_line, first_line, indent_of, parse_statement, split_at, with_lf

_FILE_COMMENT = re.compile(r"#!|.*coding[:=]")  # on a file's first lines these would change how it is read
_PYTEST_NAMES = {"pytestmark", "pytest_plugins", "__test__", "load_tests"}


@dataclass(frozen=True, eq=False)
class ReplyStatement:
    code: ParsedBlock
    node: ast.stmt

    @cached_property
    def binds(self) -> set[str]:
        return bound_by(self.node)

    def text(self, indent: str, unit: str) -> str:
        """On lines of its own, with the comment beside it."""
        lines, node = self.code.lines, self.node
        if layout.starts_its_line(lines, node) and not is_followed(lines, node):
            text = layout.reindent("".join(lines[first_line(node) : end_line(node)]), indent, unit)
        else:  # the line holds other statements too, such as a call that shows the function in use
            text = f"{indent}{ast.unparse(node)}\n"
        if ast.dump(parse_statement(text)) != ast.dump(node):
            raise InvalidReply("the reply's indentation cannot be carried into the file")
        if isinstance(node, FunctionNode) and not is_placeholder(node) and leaves_code_out(text, node, None):
            raise InvalidReply(LEAVES_CODE_OUT)
        if isinstance(node, ast.Assign | ast.AnnAssign) and any(is_omission(c.string) for c in comments_in(text)):
            raise InvalidReply(LEAVES_CODE_OUT)
        return text

    def as_addition(self, module: Module, indent: str, unit: str) -> str:
        """With the comments just above it too."""
        comments = new_comments_above(self.code.lines, self.node, module.text)
        return "".join(f"{indent}{comment}\n" for comment in comments) + self.text(indent, unit)

    def replacing(self, old: ast.stmt, module: Module, unit: str) -> Edit:
        """Put it in the place of `old`, whose comment and neighbours on the same line stay."""
        start, end = first_line(old), end_line(old)
        text = self.text(indent_of(module.lines[start]), unit)
        if hasattr(old, "body") or hasattr(self.node, "body"):
            return start, end, text
        before = split_at(module.lines[start], old.col_offset)[0]
        after = with_lf(split_at(module.lines[end - 1], old.end_col_offset or 0)[1]).removesuffix("\n")
        if after.strip():
            own = layout.comment_after(self.code.lines, self.node)
            text = text.removesuffix("\n").removesuffix(own) + after + "\n"
        return start, end, before + text.lstrip(" \t")


def new_comments_above(lines: Sequence[str], node: ast.stmt, known: str) -> list[str]:
    """The comment lines that touch a statement from above, less those in `known` and those that mark an omission."""
    start = end = first_line(node)
    while start and lines[start - 1].lstrip().startswith("#") and indent_of(lines[start - 1]) == indent_of(lines[end]):
        start -= 1
    comments = [line.strip() for line in lines[start:end]]
    if any(quotes in comment for comment in comments for quotes in ('"""', "'''")):  # the end of a string
        return []
    return [text for text in comments if not (text in known or is_omission(text) or _FILE_COMMENT.match(text))]


def same_value(theirs: ast.stmt, ours: ast.stmt) -> bool:
    """Whether an assignment only repeats the user's. An annotation that just one of them has makes no difference."""
    if not isinstance(theirs, ast.Assign | ast.AnnAssign) or not isinstance(ours, ast.Assign | ast.AnnAssign):
        return ast.dump(theirs) == ast.dump(ours)
    if isinstance(theirs, ast.AnnAssign) and isinstance(ours, ast.AnnAssign):
        return ast.dump(theirs) == ast.dump(ours)
    one, other = ([*getattr(node, "targets", ()), getattr(node, "target", None), node.value] for node in (theirs, ours))
    return [ast.dump(part) for part in one if part] == [ast.dump(part) for part in other if part]


def is_test(node: ast.stmt) -> bool:
    """Whether pytest would collect it, or take a fixture or a setting from it."""
    if isinstance(node, ast.ClassDef):
        has_tests = node.name.startswith("Test") and any(map(is_test, own_statements(node)))
        return has_tests or any(last_name(base).endswith("TestCase") for base in node.bases)
    if isinstance(node, FunctionNode):
        is_fixture = any(last_name(decorator) == "fixture" for decorator in node.decorator_list)
        return is_fixture or node.name in _PYTEST_NAMES or re.match(r"test($|[_A-Z\d])", node.name) is not None
    return not _PYTEST_NAMES.isdisjoint(bound_by(node)) or any(map(is_test, own_statements(node)))


def holds_tests(node: ast.stmt) -> bool:
    """Whether removing it would remove a test or a doctest."""
    definitions = (part for part in ast.walk(node) if isinstance(part, FunctionNode | ast.ClassDef))
    return is_test(node) or any(doctests_in(ast.get_docstring(part) or "") for part in definitions)


def is_followed(lines: Sequence[str], node: ast.stmt) -> bool:
    """By another statement on the same line."""
    return split_at(lines[end_line(node) - 1], node.end_col_offset or 0)[1].lstrip().startswith(";")
