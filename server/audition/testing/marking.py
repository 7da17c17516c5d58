"""A candidate's tests first run with a mark on each statement of its changed functions, and on each way of a branch."""

import ast
import dataclasses
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

from audition.guest.audition_guest.branches import Way, branches
from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.causes import Point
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
    node: ast.stmt
    ways: tuple[tuple[ast.expr, Way], ...]  # of its own branches, and not those of the statements inside it


class Mark(Value, frozen=True):
    """A statement, or one way of a branch in it."""

    statement: Statement
    branch: tuple[ast.expr, Way] | None = None

    @property
    def line(self) -> int:
        return self.point.line

    @property
    def point(self) -> Point:
        node, way = (self.branch[0], self.branch[1].value) if self.branch else (self.statement.node, "")
        return Point(self.statement.position[0], node.lineno, node.col_offset, way)


def marks_of(statements: Iterable[Statement]) -> list[Mark]:
    """In the order in which they are numbered."""
    return [Mark(statement, branch) for statement in statements for branch in (None, *statement.ways)]


def positions_of(statements: Iterable[Statement]) -> tuple[Position, ...]:
    return tuple(mark.statement.position for mark in marks_of(statements))


def marks_set(report: Report) -> set[int]:
    """By their numbers, in any test."""
    found = {place for end in report.finished.values() for place in end.marks}
    return found | {place for place, mark in enumerate(report.marks) if mark}  # those that no test was told of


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
        marks = marks_of(self.statements)
        for end in filter(None, map(self.report.finished.get, self.tests)):
            for function in {marks[place].statement.function for place in end.marks}:
                found.setdefault(function, []).append(end.test)
        return found

    def unrun(self) -> list[Statement]:
        ran, marks = marks_set(self.report), enumerate(marks_of(self.statements))
        return [mark.statement for place, mark in marks if not mark.branch and place not in ran]


async def first_run(
    run: Callable[[Version, Job], Awaitable[Report]], version: Version, job: Job, marked: Sequence[Statement]
) -> Report:
    """The one instrumented pass of a candidate's tests, in a run and in a review. The judge's retries are plain."""
    marks = positions_of(marked)
    return await run(dataclasses.replace(version, marks=marks), dataclasses.replace(job, marks_by_test=True))


def statements_of(functions: Sequence[Target], revision: Revision) -> list[Statement]:
    found: list[Statement] = []
    for target in functions:
        module = read_module(target.path, decode(revision.files[target.path] or b"", target.path))
        if function := module.functions.get(target.name):
            found += statements_in(target, module, function)
    return found


def statements_in(target: Target, module: Module, function: Function) -> Iterator[Statement]:
    decorators = " ".join(map(ast.unparse, function.node.decorator_list))
    if "jit" in decorators or "vectorize" in decorators:  # compilers such as Numba reject the marks
        return
    parts = [part for part in ast.walk(function.node) if isinstance(part, ast.stmt)]
    holders = [part for part in parts if isinstance(part, FunctionNode | ast.ClassDef)]
    docstrings = [holder.body[0] for holder in holders if len(statements(holder)) < len(holder.body)]
    for node in sorted(parts[1:], key=lambda part: (part.lineno, part.col_offset)):
        if node not in docstrings:
            first_line = split_at(module.lines[node.lineno - 1], node.col_offset)[1].strip()
            ways = tuple((part.node, way) for part, its_ways in branches(node) for way in its_ways)
            yield Statement(target, (module.path, node.lineno, node.col_offset), first_line, node, ways)
