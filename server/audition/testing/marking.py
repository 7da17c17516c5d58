"""Prepare a candidate's files for a run: which statements to watch, and how a warm process can take them."""

import ast
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Swap
from audition.model.checks import Outcome
from audition.model.code import Revision, Target
from audition.python import layout
from audition.python.isolate import isolated
from audition.python.locate import Function, FunctionNode, Module, read_module, statements
from audition.python.text import decode, parse, split_at, split_lines, with_lf
from audition.testing.parsed_target import ParsedTarget
from audition.testing.running.version import Position


@dataclass(frozen=True)
class Statement:
    function: Target
    position: Position
    first_line: str


def swap_for(targets: Sequence[ParsedTarget], revision: Revision) -> Swap | None:
    """None unless there is one target, and the revision differs from it in that function's body alone."""
    if len(targets) != 1 or list(revision.files) != [path := targets[0].module.path]:
        return None
    module, function, text = targets[0].module, targets[0].function, decode(revision.files[path] or b"", path)
    above, below = "".join(module.lines[: function.start]), "".join(module.lines[function.end :])
    middle = with_lf(text[len(above) : len(text) - len(below)]).removesuffix("\n") + "\n"
    if not (text.startswith(above) and text.endswith(below) and middle.startswith(layout.header(module, function))):
        return None
    with contextlib.suppress(SyntaxError):
        if (source := isolated(module, function, middle)) and _holds_one_definition(source, len(function.classes)):
            lines_added = len(split_lines(middle)) - (function.end - function.start)
            return Swap(path, function.node.name, function.start + 1, source, lines_added)
    return None


def statements_of(functions: Sequence[Target], revision: Revision, swap: Swap | None) -> list[Statement]:
    """With a swap, only that one function is parsed, which is much quicker than its file."""
    if swap:
        alone = read_module(swap.path, swap.source)
        return list(_statements(functions[0], alone, next(iter(alone.functions.values()))))
    found: list[Statement] = []
    for target in functions:
        module = read_module(target.path, decode(revision.files[target.path] or b"", target.path))
        if function := module.functions.get(target.name):
            found += _statements(target, module, function)
    return found


def with_untested(outcome: Outcome, watched: Sequence[Statement], marks: bytes) -> Outcome:
    if not any(marks):  # a loader of the project's own compiled the code, without our marks
        return outcome
    seen = list(zip(watched, marks, strict=False))
    reached = {statement.function for statement, ran in seen if ran}
    return replace(
        outcome,
        untested=tuple(statement.first_line for statement, ran in seen if not ran),
        unreached=tuple(
            dict.fromkeys(statement.function for statement, _ in seen if statement.function not in reached)
        ),
    )


def _holds_one_definition(source: str, depth: int) -> bool:
    body = parse(source).body
    for _ in range(depth):
        body = getattr(body[-1], "body", [])
    return sum(not isinstance(node, ast.ImportFrom) for node in body) == 1


def _statements(target: Target, module: Module, function: Function) -> Iterator[Statement]:
    decorators = " ".join(map(ast.unparse, function.node.decorator_list))
    if "jit" in decorators or "vectorize" in decorators:  # compilers such as Numba reject the marks
        return
    parts = [part for part in ast.walk(function.node) if isinstance(part, ast.stmt)]
    holders = [part for part in parts if isinstance(part, FunctionNode | ast.ClassDef)]
    docstrings = [holder.body[0] for holder in holders if len(statements(holder)) < len(holder.body)]
    for line, column in sorted((part.lineno, part.col_offset) for part in parts[1:] if part not in docstrings):
        yield Statement(target, (target.path, line, column), split_at(module.lines[line - 1], column)[1].strip())
