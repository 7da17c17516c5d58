"""Which of a candidate's statements to watch, and what their marks then say."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.model.checks import Outcome
from audition.model.code import Revision, Target
from audition.python.locate import Function, FunctionNode, Module, read_module, statements
from audition.python.text import decode, split_at
from audition.testing.running.version import Position


@dataclass(frozen=True)
class Statement:
    function: Target
    position: Position
    first_line: str


def statements_of(functions: Sequence[Target], revision: Revision) -> list[Statement]:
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
