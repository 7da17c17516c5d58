"""One function by itself, which compiles in a fraction of the time that its module takes."""

import ast
import itertools

from audition.python.locate import Function, Module
from audition.python.nodes import FunctionNode, accessor
from audition.python.text import end_line, first_line, parse, with_lf


def isolated(module: Module, function: Function, text: str) -> str | None:
    """A module that holds `text` at the function's line numbers, and little else.

    It keeps only what affects how the function compiles: the `class` lines around it and `__future__` imports.
    None if the function stands under an `if` or the like.
    """
    chain: tuple[ast.Module | ast.ClassDef, ...] = (module.tree, *function.classes)
    if not all(inner in outer.body for outer, inner in zip(chain, (*function.classes, function.node), strict=True)):
        return None
    futures = filter(_is_future, module.tree.body[:20])
    spans = (
        *(range(first_line(node), end_line(node)) for node in futures),
        *(range(owner.lineno - 1, first_line(owner.body[0])) for owner in function.classes),
    )
    lines = ["\n"] * function.start
    for number in itertools.chain(*spans):
        lines[number] = with_lf(module.lines[number])
    return "".join(lines) + text


def replacement_in(text: str, module: Module, function: Function) -> str | None:
    """If `text` is the module with this one function rewritten and nothing else changed: that function, isolated."""
    above, below = "".join(module.lines[: function.start]), "".join(module.lines[function.end :])
    if not (text.startswith(above) and text.endswith(below) and len(text) > len(above) + len(below)):
        return None
    source = isolated(module, function, with_lf(text[len(above) : len(text) - len(below)]).removesuffix("\n") + "\n")
    try:
        body = [node for node in parse(source or "").body if not _is_future(node)]
    except SyntaxError:
        return None
    for _ in function.classes:
        body = body[0].body if len(body) == 1 and isinstance(body[0], ast.ClassDef) else []
    match body:
        case [ast.FunctionDef() | ast.AsyncFunctionDef() as node] if _is_in_place_of(node, function):
            return source
    return None


def _is_in_place_of(node: FunctionNode, function: Function) -> bool:
    old = function.node
    return (node.name, node.col_offset, accessor(node)) == (old.name, old.col_offset, accessor(old))


def _is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"
