"""The function under test, and the versions of its file that get run."""

import ast
import contextlib
import functools
from dataclasses import dataclass

from audition.model.code import Target
from audition.python import layout
from audition.python.isolate import isolated
from audition.python.locate import Function, FunctionNode, Module, read_module, statements
from audition.python.text import encode, parse, split_at, split_lines, with_lf
from audition.testing.running.job import Swap, Version


@dataclass(frozen=True)
class Subject:
    module: Module
    function: Function
    content: bytes  # the file as saved, which shows its encoding
    on_trial: bool = False  # the function itself is to be judged, so its own faults excuse nothing

    @property
    def target(self) -> Target:
        return Target(self.module.path, self.function.name)

    def version(self, text: str, marks: tuple[tuple[int, int], ...] = ()) -> Version:
        return Version(encode(text, like=self.content), marks, self._swap(text))

    def statements_in(self, text: str) -> dict[tuple[int, int], str]:
        """The position and first line of each statement that the function has in this text of its file."""
        swap = self._swap(text)
        module = read_module(self.module.path, swap.source if swap else text)
        node = (module.around(self.function.start) if swap else None) or module.functions[self.function.name]
        if any(
            word in ast.unparse(decorator) for decorator in node.node.decorator_list for word in ("jit", "vectorize")
        ):
            return {}  # compilers such as Numba reject the marks
        parts = [part for part in ast.walk(node.node) if isinstance(part, ast.stmt)]
        holders = [part for part in parts if isinstance(part, FunctionNode | ast.ClassDef)]
        docstrings = [holder.body[0] for holder in holders if len(statements(holder)) < len(holder.body)]
        places = sorted((part.lineno, part.col_offset) for part in parts[1:] if part not in docstrings)
        return {(line, column): split_at(module.lines[line - 1], column)[1].strip() for line, column in places}

    @functools.cached_property
    def _around(self) -> tuple[str, str, str]:
        lines, function = self.module.lines, self.function
        return "".join(lines[: function.start]), layout.header(self.module, function), "".join(lines[function.end :])

    def _swap(self, text: str) -> Swap | None:
        above, header, below = self._around
        middle = with_lf(text[len(above) : len(text) - len(below)]).removesuffix("\n") + "\n"
        if not (text.startswith(above) and text.endswith(below) and middle.startswith(header)):
            return None
        with contextlib.suppress(SyntaxError):
            if source := isolated(self.module, self.function, middle):
                scope: ast.AST = parse(source)
                for _ in self.function.classes:
                    scope = getattr(scope, "body")[-1]  # noqa: B009
                if sum(not isinstance(node, ast.ImportFrom) for node in getattr(scope, "body")) == 1:  # noqa: B009
                    return Swap(source, len(split_lines(middle)) - (self.function.end - self.function.start))
        return None
