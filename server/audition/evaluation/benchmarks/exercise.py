"""What every format of task file is read into, and the task that is made of it."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from audition.errors import Refusal
from audition.evaluation import standalone
from audition.evaluation.task import LeftOut, Stage, Task, share_of
from audition.model.code import Target
from audition.python.text import parse


@dataclass(frozen=True)
class Checks:
    """A test in the shape of HumanEval's `check(candidate)`."""

    candidate: str  # the name by which the statements call the function
    statements: tuple[ast.stmt, ...]
    around: tuple[ast.stmt, ...] = ()  # the imports and helpers that they need


@dataclass(frozen=True)
class FurtherInputs:
    """EvalPlus's additions to a task. They are too many for a prompt, so they are kept in a file beside the test."""

    call: str  # the statement that tries them
    files: Mapping[str, str]


@dataclass(frozen=True)
class Exercise:
    id: str
    function: str
    stub: str  # the module that a model is shown
    reference: str
    prompt: str  # as harnesses give it to a model
    opening: str | None  # the part of it that begins the function; None if a completion is a program of its own
    checks: Checks
    further: FurtherInputs | None = None

    def as_task(self, hold_out: float, seed: int) -> Task | LeftOut:
        shown, whole = self._stage(), None
        if hold_out and self.further:
            shown, whole = self._stage(with_further=False), shown
        elif hold_out:
            cases = {ast.unparse(statement) for statement in self.checks.statements if self._is_case(statement)}
            if len(cases) < 2:
                return LeftOut(self.id, "its `check` has too few assertions to hold any out")
            shown, whole = self._stage(without=share_of(cases, hold_out, f"{seed} {self.id}")), shown
        opening, has_further = self.opening or "", self.further is not None
        return Task(
            self.id, self._target, self.reference, shown, whole, opening=opening, has_further_inputs=has_further
        )

    @property
    def _target(self) -> Target:
        return Target(standalone.MODULE, self.function)

    def _is_case(self, statement: ast.stmt) -> bool:
        parts = list(ast.walk(statement))
        calls = any(isinstance(part, ast.Name) and part.id == self.checks.candidate for part in parts)
        asserts = any(isinstance(part, ast.Assert) for part in parts)
        return calls and asserts and not isinstance(statement, ast.FunctionDef)

    def _stage(self, without: Collection[str] = (), with_further: bool = True) -> Stage:
        """The checks as a pytest function, which is the form that a prompt quotes."""
        test = parse(f"def test_check():\n    {self.checks.candidate} = _solution.{self.function}").body[0]
        assert isinstance(test, ast.FunctionDef)
        test.body += [statement for statement in self.checks.statements if ast.unparse(statement) not in without]
        if self.further and with_further:
            test.body += parse(self.further.call).body
        code = "\n\n".join(map(ast.unparse, (*self.checks.around, test)))
        files = standalone.files(self.stub, code, self.further.files if self.further else {})
        # The examples in these docstrings are prose, and often not valid doctests.
        return Stage(files, (f"{self._target} (doctest)",))


def parse_field(text: str, field: str, where: str) -> ast.Module:
    try:
        return parse(text)
    except SyntaxError as error:
        line = f", on that text's line {error.lineno}" if error.lineno else ""
        raise Refusal(f"{where} has a syntax error in its `{field}`{line}: {error.msg}. Correct it.") from None
