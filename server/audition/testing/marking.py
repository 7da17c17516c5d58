"""Prepare a candidate's files for a run: which statements to watch, and how a warm process can take them."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Swap
from audition.model.checks import Outcome
from audition.model.code import Revision, Target
from audition.python import layout
from audition.python.isolate import replacement_in
from audition.python.locate import Function, FunctionNode, Module, read_module, statements
from audition.python.text import decode, split_at, split_lines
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
    module, function = targets[0].module, targets[0].function
    source = replacement_in(decode(revision.files[path] or b"", path), module, function)
    lines = split_lines(source or "")[function.start :]
    if source is None or not "".join(lines).startswith(layout.header(module, function)):
        return None
    return Swap(path, function.node.name, function.start + 1, source, len(lines) - (function.end - function.start))


def statements_of(functions: Sequence[Target], revision: Revision, swap: Swap | None) -> list[Statement]:
    """With a swap, only that one function is parsed, which is much quicker than its file."""
    if swap:
        alone = read_module(swap.path, swap.source)
        return list(statements_in(functions[0], alone, next(iter(alone.functions.values()))))
    found: list[Statement] = []
    for path in dict.fromkeys(target.path for target in functions):
        module = read_module(path, decode(revision.files[path] or b"", path))
        for target in functions:
            if target.path == path and (function := module.functions.get(target.name)):
                found += statements_in(target, module, function)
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


def statements_in(target: Target, module: Module, function: Function) -> Iterator[Statement]:
    decorators = " ".join(map(ast.unparse, function.node.decorator_list))
    if "jit" in decorators or "vectorize" in decorators:  # compilers such as Numba reject the marks
        return
    parts = [part for part in ast.walk(function.node) if isinstance(part, ast.stmt)]
    holders = [part for part in parts if isinstance(part, FunctionNode | ast.ClassDef)]
    docstrings = [holder.body[0] for holder in holders if len(statements(holder)) < len(holder.body)]
    for line, column in sorted((part.lineno, part.col_offset) for part in parts[1:] if part not in docstrings):
        yield Statement(target, (module.path, line, column), split_at(module.lines[line - 1], column)[1].strip())
