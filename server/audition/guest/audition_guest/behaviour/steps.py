"""A trial's steps, compiled."""

from __future__ import annotations

import ast
import functools
import inspect
import re
from collections.abc import Collection, Sequence
from types import CodeType
from typing import NamedTuple

from ..parsing import parse
from .messages import END_OF_BLOCK

ENTERED = "__entered__"  # the variable that holds what a context manager gave
TRIAL = "<trial>"  # stands for the file of a step
_NAME = re.compile(r"(?<![\w.])(?:self\.)?[^\W\d]\w*")


class Step(NamedTuple):
    code: CodeType
    names: tuple[str, ...]
    is_expression: bool = False
    opens_block: str = ""  # "async" or "with". Then `code` gives the context manager
    binding: CodeType | None = None  # and this binds what that gives
    assigns: str = ""  # what stands before ` = `

    @property
    def waits(self) -> bool:
        return bool(self.code.co_flags & inspect.CO_COROUTINE)


@functools.lru_cache(maxsize=4096)
def compiled(text: str) -> Step | None:
    """None for the end of a block. Raises SyntaxError or ValueError."""
    if text == END_OF_BLOCK:
        return None
    names = tuple(dict.fromkeys(_NAME.findall(text)))
    if _opens_block(text):
        item = parse(f"{text.removeprefix('async ')} pass").body[0].items[0]  # type: ignore[attr-defined]
        binding = _code(f"{ast.unparse(item.optional_vars)} = {ENTERED}", "exec") if item.optional_vars else None
        manager = _code(ast.unparse(item.context_expr), "eval")
        return Step(manager, names, opens_block=text.partition(" ")[0], binding=binding)
    try:
        return Step(_code(text, "eval"), names, is_expression=True)
    except SyntaxError:
        return Step(_code(text, "exec"), names, assigns=text.partition(" = ")[0])


def changes_shared_state(steps: Sequence[str], given: Collection[str]) -> bool:
    """Whether a step sets a part of something that is neither the trial's own nor given to it, such as a module."""
    if not any(map(_may_set_a_part, steps)):
        return False
    nodes = [node for step in steps for node in _nodes_in(step)]
    changed = {_root_of(part) for part in map(_changed_by, nodes) if part}
    return not changed <= {*given, *map(_bound_by, nodes)}


@functools.lru_cache(maxsize=4096)
def _may_set_a_part(text: str) -> bool:
    """Parsing every step would take longer than most trials do."""
    return re.search(r"(\.\w+|\])(,.*)? \S*= |\bdel |attr\(", text) is not None


def _nodes_in(text: str) -> list[ast.AST]:
    try:
        return list(ast.walk(parse(f"{text} pass" if _opens_block(text) else text)))
    except (SyntaxError, ValueError):  # so the trial will not run
        return []


def _changed_by(node: ast.AST) -> ast.expr | None:
    if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
        return node.value
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in ("setattr", "delattr"):
        return next(iter(node.args), None)
    return None


def _root_of(node: ast.expr) -> str:
    """The variable that `a.b[0].c()` starts from."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _bound_by(node: ast.AST) -> str:
    """An import does not count, since what it gives is shared."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
        return node.name
    return node.arg if isinstance(node, ast.arg) else ""


def _opens_block(text: str) -> bool:
    return text.startswith(("with ", "async with ")) and text.endswith(":")


def _code(source: str, mode: str) -> CodeType:
    code: CodeType = compile(source, TRIAL, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code
