"""Note which of a candidate's statements run, in any process, by marking them as the module is compiled."""

from __future__ import annotations

import ast
import builtins
import mmap
from importlib.machinery import SourceFileLoader
from types import CodeType

from . import channel, unpatched
from .after_import import after_import
from .parsing import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAME = "__audition_marks__"
plainly_imported: set[str] = set()  # the files that Python's own loader has imported, rewriting nothing


def install() -> None:
    open_log()
    from_cache = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        if type(self) is not SourceFileLoader:  # a subclass rewrites the code in its own way
            return from_cache(self, fullname)
        plainly_imported.add(self.path)
        may_be_changed = self.path.rpartition("/")[2] in channel.changed_names
        if may_be_changed and (path := unpatched.path.realpath(self.path)) in channel.changed:
            return compiled(self.get_data(self.path), path)  # never through bytecode, which may be another candidate's
        return from_cache(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    after_import("_pytest.assertion.rewrite", lambda module: _keep_from_pytest(module.AssertionRewritingHook))


def open_log() -> None:
    with unpatched.open_file(f"{channel.FOLDER}/marks", "r+b") as file:
        setattr(builtins, _NAME, mmap.mmap(file.fileno(), 0))


def _keep_from_pytest(hook: Any) -> None:
    """pytest compiles some source itself, without marks: a file like `ab_test.py`, or the package of a plugin."""
    should_rewrite = hook._should_rewrite

    def unless_marked(self: object, name: str, file: str, state: object) -> bool:
        if not should_rewrite(self, name, file, state):
            return False
        path = unpatched.path.realpath(file)
        return path not in channel.changed or not any(marked == path for marked, _, _ in channel.read("marks.json"))

    hook._should_rewrite = unless_marked


def take() -> int:
    """A number that stands for the statements that have run since the last time; 0 if none has."""
    return int.from_bytes(_cleared(), "little")


def take_places() -> tuple[int, ...]:
    return tuple(place for place, ran in enumerate(_cleared()) if ran)


def seen() -> bytes:
    """A byte for each statement, up to the last that has run."""
    ran: bytes = getattr(builtins, _NAME)[:].rstrip(b"\0")
    return ran


def restore(ran: bytes) -> None:
    getattr(builtins, _NAME)[: len(ran)] = ran


def _cleared() -> bytes:
    restore(bytes(len(ran := seen())))
    return ran


def compiled(source: str | bytes, path: str) -> CodeType:
    positions = enumerate(channel.read("marks.json"))
    numbers = {(line, column): number for number, (file, line, column) in positions if file == path}
    if not numbers:
        return compile(source, path, "exec", dont_inherit=True)
    tree = parse(source, path)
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


def _marked(statement: ast.AST, numbers: dict[tuple[int, int], int]) -> list[ast.AST]:
    number = numbers.get((statement.lineno, statement.col_offset)) if isinstance(statement, ast.stmt) else None
    if number is None:
        return [statement]
    mark = parse(f"{_NAME}[{number}] = 1").body[0]
    for part in ast.walk(mark):
        ast.copy_location(part, statement)
    return [mark, statement]
