"""One function by itself, which compiles in a fraction of the time that its module takes."""

import ast
import itertools

from audition.python.locate import Function, Module
from audition.python.text import end_line, first_line, with_lf


def isolated(module: Module, function: Function, text: str) -> str | None:
    """A module that holds `text` at the function's line numbers, and little else.

    It keeps only what affects how the function compiles: the `class` lines around it and `__future__` imports.
    None if the function stands under an `if` or the like.
    """
    chain: tuple[ast.Module | ast.ClassDef, ...] = (module.tree, *function.classes)
    if not all(inner in outer.body for outer, inner in zip(chain, (*function.classes, function.node), strict=True)):
        return None
    futures = (
        node for node in module.tree.body[:20] if isinstance(node, ast.ImportFrom) and node.module == "__future__"
    )
    spans = (
        *(range(first_line(node), end_line(node)) for node in futures),
        *(range(owner.lineno - 1, first_line(owner.body[0])) for owner in function.classes),
    )
    lines = ["\n"] * function.start
    for number in itertools.chain(*spans):
        lines[number] = with_lf(module.lines[number])
    return "".join(lines) + text
