"""Work out how an imported file can be turned into another version of it, by swapping the bodies of functions."""

import functools
from collections.abc import Sequence

from audition.errors import Refusal
from audition.guest.audition_guest.messages import Swap
from audition.python import layout
from audition.python.locate import Function, Module, read_module
from audition.python.text import decode, split_lines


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
        [(was.syntax.name, was.start + 1, now.start + 1) for was, now in swapped],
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
    swapped = {function.definition for function in functions}
    futures = (top for top in module.members if any(getattr(node, "module", "") == "__future__" for node in top.nodes))
    lines = ["\n"] * len(module.lines)
    for top in {*futures, *map(module.top_of, swapped)}:
        lines[module.starts[top] : module.starts[top] + len(top.body)] = split_lines(top.text)
    for owner in {owner for found in swapped for owner in module.outer[found][-1:]}:
        for other in (member for member in owner.members if member.function and member not in swapped):
            lines[module.starts[other] : module.starts[other] + len(other.body)] = ["\n"] * len(other.body)
    return "".join(lines).rstrip("\n") + "\n"
