"""Work out how an imported file can be turned into another version of it, by swapping the bodies of functions."""

import ast
import functools
from collections.abc import Sequence

from audition.errors import Refusal
from audition.guest.audition_guest.messages import Swap
from audition.python import layout
from audition.python.locate import Function, Module, read_module
from audition.python.text import decode, end_line, first_line, with_lf


@functools.lru_cache(maxsize=64)  # each waiting process asks the same
def swap_between(
    path: str, old: bytes, new: bytes, old_lines: frozenset[int], new_lines: frozenset[int]
) -> Swap | None:
    """None unless the two differ in functions' bodies alone.

    The functions that hold those lines, on either side, are compiled again even if they are the same.
    """
    try:
        before, after = read_module(path, decode(old, path)), read_module(path, decode(new, path))
    except Refusal:  # importing it will show what is wrong
        return None
    if list(before.functions) != list(after.functions) or _between_functions(before) != _between_functions(after):
        return None
    swapped = []
    for was, now in zip(before.functions.values(), after.functions.values(), strict=True):
        if was.text != now.text and layout.header(before, was) != layout.header(after, now):
            return None
        if was.text != now.text or _holds_any(was, old_lines) or _holds_any(now, new_lines):
            swapped.append((was, now))
    return Swap(
        path,
        old != new,
        _alone(after, [now for _, now in swapped]),
        [(was.node.name, was.start + 1, now.start + 1) for was, now in swapped],
        [(was.end, (now.end - now.start) - (was.end - was.start)) for was, now in swapped],
    )


def _between_functions(module: Module) -> list[Sequence[str]]:
    functions = module.functions.values()
    starts, ends = [function.start for function in functions], [function.end for function in functions]
    return [module.lines[end:start] for end, start in zip([0, *ends], [*starts, len(module.lines)], strict=True)]


def _holds_any(function: Function, lines: frozenset[int]) -> bool:
    return any(function.start < line <= function.end for line in lines)


def _alone(module: Module, functions: Sequence[Function]) -> str:
    """The module with blank lines in place of the statements that do not bear on how these functions compile."""
    lines = ["\n"] * len(module.lines)
    for statement in module.tree.body:
        start, end = first_line(statement), end_line(statement)
        is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
        if is_future or any(start <= function.start < end for function in functions):
            lines[start:end] = module.lines[start:end]
    return with_lf("".join(lines)).rstrip("\n") + "\n"
