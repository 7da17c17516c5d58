"""Note which of the target's statements run, in any process, by marking them as the module is compiled."""

from __future__ import annotations

import ast
import builtins
import mmap
import os
from importlib.machinery import SourceFileLoader
from types import CodeType

from . import channel

_NAME = "__audition_marks__"
imports = 0  # how often this process has loaded the target's module


def install(target: str) -> None:
    with open(os.path.join(channel.FOLDER, "marks"), "r+b") as file:
        setattr(builtins, _NAME, mmap.mmap(file.fileno(), 0))
    from_cache = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        global imports
        is_target = os.path.basename(self.path) == os.path.basename(target) and os.path.realpath(self.path) == target
        if not is_target or type(self) is not SourceFileLoader:  # a subclass rewrites the code in its own way
            return from_cache(self, fullname)
        imports += 1
        return compiled(self.get_data(self.path), target)  # never through bytecode, which may be another candidate's

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def compiled(source: str | bytes, path: str) -> CodeType:
    numbers = {tuple(position): number for number, position in enumerate(channel.read("marks.json")["positions"])}
    if not numbers:
        return compile(source, path, "exec", dont_inherit=True)
    tree = ast.parse(source, path)
    first, last = min(numbers)[0], max(numbers)[0]
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            block = getattr(node, field, None)
            if isinstance(block, list):
                pending += [
                    part
                    for part in block
                    if getattr(part, "lineno", first) <= last and getattr(part, "end_lineno", last) >= first
                ]
                block[:] = [part for statement in block for part in _marked(statement, numbers)]
    return compile(tree, path, "exec", dont_inherit=True)


def _marked(statement: ast.AST, numbers: dict[tuple[int, ...], int]) -> list[ast.AST]:
    number = numbers.get((statement.lineno, statement.col_offset)) if isinstance(statement, ast.stmt) else None
    if number is None:
        return [statement]
    mark = ast.parse(f"{_NAME}[{number}] = 1").body[0]
    for part in ast.walk(mark):
        ast.copy_location(part, statement)
    return [mark, statement]
