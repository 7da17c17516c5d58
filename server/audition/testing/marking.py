"""A candidate's tests first run with a mark on each statement of its changed functions."""

import ast
import dataclasses
from collections.abc import Awaitable, Callable, Iterator, Sequence

from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.code import Revision, Target
from audition.python.locate import Function, Module, read_module
from audition.python.nodes import FunctionNode, statements
from audition.python.text import decode, split_at
from audition.testing.running.report import Report
from audition.testing.running.version import Position, Version


class Statement(Value, frozen=True):
    function: Target
    position: Position
    first_line: str


class MarkedRun(Value, frozen=True):
    """A run of some tests on a candidate, with the changed statements that each of them ran."""

    report: Report
    statements: Sequence[Statement] = ()
    is_late: bool = False  # `probe_seconds` ended before the tests did, or too many of them hung

    @property
    def tests(self) -> tuple[str, ...]:
        return self.report.collected or ()

    @property
    def not_run(self) -> list[str]:
        """The tests that the change may reach, and that did not run."""
        return [test for test in self.tests if test not in self.report.finished and test not in self.report.recalled]

    def reaching(self) -> dict[Target, list[str]]:
        found: dict[Target, list[str]] = {}
        for end in filter(None, map(self.report.finished.get, self.tests)):
            for function in {self.statements[place].function for place in end.marks}:
                found.setdefault(function, []).append(end.test)
        return found

    def unrun(self) -> list[Statement]:
        ran = {place for end in self.report.finished.values() for place in end.marks}
        ran.update(place for place, mark in enumerate(self.report.marks) if mark)  # after the last test had ended
        return [statement for place, statement in enumerate(self.statements) if place not in ran]


async def first_run(
    run: Callable[[Version, Job], Awaitable[Report]], version: Version, job: Job, marked: Sequence[Statement]
) -> Report:
    """The one instrumented pass of a candidate's tests, in a run and in a review. The judge's retries are plain."""
    marks = tuple(statement.position for statement in marked)
    return await run(dataclasses.replace(version, marks=marks), dataclasses.replace(job, marks_by_test=True))


def statements_of(functions: Sequence[Target], revision: Revision) -> list[Statement]:
    found: list[Statement] = []
    for path in dict.fromkeys(target.path for target in functions):
        module = read_module(path, decode(revision.files[path] or b"", path))
        for target in functions:
            if target.path == path and (function := module.functions.get(target.name)):
                found += statements_in(target, module, function)
    return found


def statements_in(target: Target, module: Module, function: Function) -> Iterator[Statement]:
    decorators = " ".join(map(ast.unparse, function.node.decorator_list))
    if "jit" in decorators or "vectorize" in decorators:  # compilers such as Numba reject the marks
        return
    parts = [part for part in ast.walk(function.node) if isinstance(part, ast.stmt)]
    holders = [part for part in parts if isinstance(part, FunctionNode | ast.ClassDef)]
    docstrings = [holder.body[0] for holder in holders if len(statements(holder)) < len(holder.body)]
    for line, column in sorted((part.lineno, part.col_offset) for part in parts[1:] if part not in docstrings):
        yield Statement(target, (module.path, line, column), split_at(module.lines[line - 1], column)[1].strip())
