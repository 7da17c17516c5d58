"""Make a function's new text from the user's version and the reply's, as far as the scope allows."""

import ast
import functools
import itertools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from audition.errors import InvalidReply
from audition.python import layout
from audition.python.changes.inline_tests import examples_in
from audition.python.comments import comments_in
from audition.python.definitions import Definition, text_of
from audition.python.locate import Function, Module
from audition.python.nodes import FunctionNode, last_name, statements
from audition.python.replies.omissions import leaves_code_out
from audition.python.replies.parameters import renamed_parameters, same_parameters, with_users_names
from audition.python.text import first_line, indent_of, parse_statement, split_lines

LEAVES_CODE_OUT = "the reply leaves code out: `...` or a comment stands in for it"
BAD_INDENTATION = "the reply's indentation cannot be carried into the file"
# These say what kind of member a function is, and a reply that shows it outside its class tends to omit them.
_MEMBER_KINDS = {"staticmethod", "classmethod", "property", "cached_property", "setter", "deleter"}
_dump = functools.lru_cache(maxsize=64)(ast.dump)  # every reply is held against the same nodes of the user's
Part = Literal["signature", "decorators", "doctests"]


class ReplyFunction(NamedTuple):
    """The reply's version of a function."""

    definition: Definition
    node: FunctionNode

    @property
    def lines(self) -> Sequence[str]:
        return self.definition.numbered_lines


class Rewrite(NamedTuple):
    text: str | None  # None if the reply's body cannot stand under the user's signature
    left_out: tuple[Part, ...] = ()  # what the reply changed, and the text lacks


def restates(version: ReplyFunction, function: Function) -> bool:
    """Whether the two differ at most in comments, layout, annotations and docstring."""
    same_header = same_parameters(version.node, function.syntax, {}) and not _changes_decorators(version, function)
    return same_header and _are_alike(statements(version.node), statements(function.syntax))


def with_new_body(module: Module, function: Function, version: ReplyFunction) -> Rewrite:
    """The reply's body under the user's own header."""
    renamed = renamed_parameters(version.node, function.syntax)
    left_out: list[Part] = []
    body = with_users_names(_body(module, function, version), version.node, renamed)
    if body is None or not same_parameters(version.node, function.syntax, renamed):
        left_out.append("signature")
    if _changes_decorators(version, function):
        left_out.append("decorators")
    return Rewrite(body and _unless_restated(layout.header(module, function) + body, function), tuple(left_out))


def with_new_header_and_body(module: Module, function: Function, version: ReplyFunction) -> Rewrite:
    """The reply's function. Each part that it does not change keeps the user's bytes and comments."""
    indent, unit = indent_of(function.text), layout.indent_unit(module, function)
    theirs, ours = ast.get_docstring(version.node) or "", ast.get_docstring(function.syntax) or ""
    # A prompt may show only a docstring's first line, and a reply that repeats that line means no change.
    is_new = not " ".join(ours.split()).startswith(" ".join(theirs.split()))
    loses_doctests = is_new and examples_in(theirs)[: len(examples_in(ours))] != examples_in(ours)
    if is_new and not loses_doctests:
        docstring = _moved_docstring(layout.docstring(version.lines, version.node, unit), indent + unit)
    else:
        docstring = layout.docstring(function.definition.numbered_lines, function.syntax, unit)
    heading = _decorators(function, version, unit) + _signature(function, version, unit)
    text = _unless_restated(heading + docstring + _body(module, function, version), function)
    return Rewrite(text, ("doctests",) if loses_doctests else ())


def with_comments_of(old: str, new: str) -> str:
    """`new`, with those comments of `old` that it lacks added to its last line."""
    lost = [comment.string for comment in comments_in(old) if comment.string not in new]
    return "  ".join((new.removesuffix("\n"), *lost)) + "\n"


def _body(module: Module, function: Function, version: ReplyFunction) -> str:
    if leaves_code_out(text_of(version.definition.code + version.definition.below), version.node, function):
        raise InvalidReply(LEAVES_CODE_OUT)
    unit = layout.indent_unit(module, function)
    body = layout.body(version.lines, version.node, indent_of(function.text) + unit, unit)
    if (ast.get_docstring(version.node) is None) != (ast.get_docstring(function.syntax) is None):
        body = body.lstrip("\n")
    moved = parse_statement(f"def _():\n{body}")
    if not isinstance(moved, FunctionNode) or not _are_alike(moved.body, statements(version.node)):
        raise InvalidReply(BAD_INDENTATION)
    return body


def _unless_restated(text: str, function: Function) -> str:
    """The user's own text, if the new one is the same program and adds no comment."""
    adds_comment = any(comment.string not in function.text for comment in comments_in(text))
    return text if adds_comment or not _are_alike([parse_statement(text)], [function.syntax]) else function.text


def _changes_decorators(version: ReplyFunction, function: Function) -> bool:
    """Giving none is no change: the embedded model's reply is made to start at `def`, so it cannot have any."""
    theirs = version.node.decorator_list
    return bool(theirs) and not _are_alike(theirs, function.syntax.decorator_list)


def _decorators(function: Function, version: ReplyFunction, unit: str) -> str:
    ours, theirs = _decorator_texts(function.definition, function.syntax), _decorator_texts(*version)
    if not theirs:
        return "".join(text for node, text in ours if last_name(node) in _MEMBER_KINDS)
    known = {ast.dump(node): text for node, text in ours}
    indent = indent_of(function.text)
    return "".join(known.get(ast.dump(node)) or layout.reindent(text, indent, unit) for node, text in theirs)


def _decorator_texts(found: Definition, node: FunctionNode) -> list[tuple[ast.expr, str]]:
    starts = [*(decorator.lineno - 1 for decorator in node.decorator_list), node.lineno - 1]
    texts = (text_of(found.numbered_lines[start:end]) for start, end in itertools.pairwise(starts))
    return list(zip(node.decorator_list, texts, strict=True))


def _signature(function: Function, version: ReplyFunction, unit: str) -> str:
    ours, theirs = _def_lines(function.definition, function.syntax), _def_lines(*version)
    new_annotations = _annotations(version.node).items() - _annotations(function.syntax).items()
    if same_parameters(version.node, function.syntax, {}) and not new_annotations:
        return ours
    return with_comments_of(ours, layout.reindent(theirs, indent_of(function.text), unit))


def _def_lines(found: Definition, node: FunctionNode) -> str:
    return "".join(split_lines(layout.heading_of(found))[node.lineno - 1 - first_line(node) :])


def _annotations(node: FunctionNode) -> dict[str, str]:
    parts = {part.arg: part.annotation for part in ast.walk(node.args) if isinstance(part, ast.arg)}
    return {name: ast.dump(part) for name, part in (parts | {"return": node.returns}).items() if part}


def _moved_docstring(text: str, indent: str) -> str:
    """Unlike other strings, a docstring moves whole, since its readers ignore its margin."""
    return re.sub(rf"(?m)^{indent_of(text.lstrip(chr(10)))}(?=.)", indent, text)


def _are_alike(ones: Sequence[ast.AST], others: Sequence[ast.AST]) -> bool:
    return len(ones) == len(others) and all(_dump(one) == _dump(other) for one, other in zip(ones, others, strict=True))
