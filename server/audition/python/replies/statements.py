"""The statements of a reply, and their text as it would stand in a file."""

import ast
import re
from collections.abc import Sequence

from audition.errors import InvalidReply
from audition.python import layout
from audition.python.changes.canonical import canonical
from audition.python.changes.inline_tests import examples_in
from audition.python.comments import comments_in
from audition.python.definitions import Definition
from audition.python.names import bound_by, own_statements
from audition.python.nodes import FunctionNode, last_name
from audition.python.reader import read_fragment
from audition.python.replies.functions import BAD_INDENTATION, LEAVES_CODE_OUT
from audition.python.replies.omissions import is_omission, is_placeholder, leaves_code_out
from audition.python.text import indent_of, parse_statement

_FILE_COMMENT = re.compile(r"#!|.*coding[:=]")  # on a file's first lines these would change how it is read
_PYTEST_NAMES = {"pytestmark", "pytest_plugins", "__test__", "load_tests"}


def each_statement(block: Sequence[Definition]) -> list[Definition]:
    """Without the comments between them, and each by itself: a line may also hold a call that shows it in use."""
    found: list[Definition] = []
    for member in block:
        if member.nodes:
            found += read_fragment(layout.unfolded(member, "    ")) if len(member.nodes) > 1 else [member]
    return found


def class_body(owner: Definition) -> list[Definition]:
    return each_statement(owner.members or read_fragment(layout.unfolded(owner, "    ")))


def as_addition(statement: Definition, known: str, indent: str, unit: str) -> str:
    """Its text with the comments just above it, less those in the text `known`."""
    comments = "".join(f"{indent}{comment}\n" for comment in new_comments_above(statement, known))
    return comments + _moved(statement, indent, unit)


def in_place_of(old: Definition, statement: Definition, unit: str) -> str:
    """Its text at the other's indentation. An assignment keeps the user's comment beside it."""
    text = _moved(statement, indent_of(old.body[0]), unit)
    if hasattr(old.node, "body") or hasattr(statement.node, "body"):
        return text
    users, its_own = (layout.comment_after(found.numbered_lines, found.node) for found in (old, statement))
    return text.removesuffix("\n").removesuffix(its_own) + users + "\n" if users.strip() else text


def _moved(statement: Definition, indent: str, unit: str) -> str:
    node, text = statement.node, layout.reindent(statement.text, indent, unit)
    if canonical(parse_statement(text)) != canonical(node):
        raise InvalidReply(BAD_INDENTATION)
    if isinstance(node, FunctionNode) and not is_placeholder(node) and leaves_code_out(text, node, None):
        raise InvalidReply(LEAVES_CODE_OUT)
    if isinstance(node, ast.Assign | ast.AnnAssign) and any(is_omission(c.string) for c in comments_in(text)):
        raise InvalidReply(LEAVES_CODE_OUT)
    return text


def new_comments_above(statement: Definition, known: str) -> list[str]:
    """The comment lines that touch it from above, less those in `known` and those that mark an omission."""
    comments = [line.strip() for line in statement.above if indent_of(line) == indent_of(statement.body[0])]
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
    return is_test(node) or any(examples_in(ast.get_docstring(part) or "") for part in definitions)
