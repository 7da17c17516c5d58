"""Everything that one version of a function must get through."""

import ast
import asyncio
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from audition.checking.control import with_control, with_stub
from audition.checking.gates import Gate, Rejection
from audition.checking.references import References
from audition.checking.relevance import Plan, Search
from audition.checking.report import Report
from audition.checking.runner import Job, Patience, Runner, Version
from audition.checking.verdict import judge
from audition.errors import Refusal
from audition.model import digest
from audition.model.checks import Ending, Outcome, Verdict
from audition.model.code import Change, Target
from audition.model.run import Request
from audition.process.tasks import together
from audition.source.locate import Function, FunctionNode, Module, read_module, statements
from audition.source.splice import adds_support, splice
from audition.source.text import encode, split_at

_LEAST_SECONDS = 30  # a stub fails fast, so its time says little about a working function's


@dataclass(frozen=True)
class Subject:
    """The function under test, in its file."""

    module: Module
    function: Function
    content: bytes  # the file as saved, which shows its encoding
    on_trial: bool = False  # the function itself is to be judged, so its own faults excuse nothing

    @property
    def target(self) -> Target:
        return Target(self.module.path, self.function.name)

    def version(self, text: str, marks: tuple[tuple[int, int], ...] = ()) -> Version:
        return Version(encode(text, like=self.content), marks)


@dataclass
class Checker:
    runner: Runner
    subject: Subject
    references: References
    plan: Plan
    gates: list[Gate]
    loaded: set[str] = field(default_factory=set)  # the files that the checks have read, if the runner tracks them

    @classmethod
    async def prepare(
        cls, runner: Runner, subject: Subject, references: References, request: Request, home: str
    ) -> Self:
        """Find the relevant tests, and see how the current function fares. `home` is where the project's checks run."""
        module, function, settings = subject.module, subject.function, runner.project.settings
        docstring = ast.get_docstring(function.node, clean=False) or ""
        everything = Job(
            qualified_name=".".join(node.name for node in (*function.classes, function.node)),
            doctest=(f"{module.path}::{function.name} (doctest)", docstring) if ">>>" in docstring else None,
            examples={f"example::{text}": text for text in map(_expression, request.examples)},
            first=await asyncio.to_thread(references.likeliest_tests, function),
            budget=settings.probe_seconds,
        )
        control, current = subject.version(with_control(module, function)), subject.version(module.text)
        binding = function.is_stub or subject.on_trial
        search = Search(runner, everything, control, current, function.name, binding, request)
        before = subject.version(with_stub(module, function)) if subject.on_trial else current
        async with together() as group:
            plan = group.create_task(search.plan())
            gates = [group.create_task(Gate.measure(runner, before, command, home)) for command in settings.checks]
        return cls(runner, subject, references, plan.result(), [gate.result() for gate in gates])

    @property
    def current(self) -> Outcome:
        """c0's results, as the search for relevant tests saw them."""
        outcome = judge(self.plan, self.plan.baseline)
        relevant = tuple(result for result in outcome.results if result.test not in self.plan.selection.set_aside)
        return replace(outcome, results=relevant)

    @functools.cached_property
    def conditions(self) -> str:
        """A digest of all that a verdict depends on, apart from the candidate."""
        subject, job = self.subject, replace(self.plan.job, known=())
        return digest(
            repr((self.runner.tree, self.runner.project.conditions, subject.module.text, subject.target, job))
        )

    @property
    def patience(self) -> Patience:
        usual = 0 if self.plan.baseline.exit.limit else self.plan.baseline.seconds
        return Patience(self.runner.project.settings.timeout or max(_LEAST_SECONDS, 5 * usual))

    async def check(self, change: Change, watch: bool = True) -> Outcome:
        """With `watch`, statements are marked as they run; without it, the code runs exactly as written."""
        module, function = self.subject.module, self.subject.function
        text = splice(module, function, change)
        watched = list(_watchable(read_module(module.path, text), function.name)) if watch else []
        report = await self._run(text, self.plan.job, self.patience, tuple(position for position, _ in watched))
        outcome = judge(self.plan, report)
        if any(report.marks):
            untested = tuple(line for (_, line), ran in zip(watched, report.marks, strict=False) if not ran)
            outcome = replace(outcome, untested=untested)
        if outcome.verdict is not Verdict.PASSED:
            return outcome
        rejection = await self._harm_to_neighbours(text) if adds_support(module, function, text, change) else None
        for gate in self.gates:
            rejection = rejection or await gate.objection(self.runner, self.subject.version(text))
        if rejection:
            return replace(
                outcome,
                verdict=rejection.verdict,
                check=rejection.check,
                reason=rejection.reason,
                output=rejection.output,
            )
        return outcome

    async def _run(self, text: str, job: Job, patience: Patience, marks: tuple[tuple[int, int], ...] = ()) -> Report:
        report = await self.runner.tests(self.subject.version(text, marks), job, patience)
        self.loaded |= report.loaded
        return report

    async def _harm_to_neighbours(self, text: str) -> Rejection | None:
        """An import or a helper can break tests that never call the function."""
        files = await asyncio.to_thread(self.references.tests_of_module)
        tests = tuple(
            test
            for test in self.plan.bystanders
            if test.partition("::")[0] in files and not self.plan.is_excluded(test)
        )
        if not tests:
            return None
        job, patience = replace(self.plan.job, tests=tests, files=()), Patience(self.patience.seconds, renewed=True)
        after = await self._run(text, job, patience)
        if all(_passed(test, after) for test in tests):
            return None
        before = await self._run(self.subject.module.text, job, patience)  # they may need tests that are not here
        for test in tests:
            if _passed(test, before) and not _passed(test, after):
                end = after.finished.get(test) or next(iter(after.errors.values()), None)
                said = f": {end.message}" if end else ""
                reason = f"what it adds outside the function breaks {test}{said}"
                return Rejection(Verdict.FAILED, test, reason, end.detail if end else after.exit.output[-6_000:])
        return None


def _passed(test: str, report: Report) -> bool:
    return test in report.finished and report.finished[test].ending is Ending.PASSED


def _expression(example: str) -> str:
    try:
        ast.parse(example.strip(), mode="eval")
    except (SyntaxError, ValueError):
        raise Refusal(f"The example `{example}` is not a Python expression. Write it like `f(1) == 2`.") from None
    return example.strip()


def _watchable(module: Module, name: str) -> Iterator[tuple[tuple[int, int], str]]:
    """The position and first line of each statement in the function."""
    node = module.functions[name].node
    if any("jit" in (text := ast.unparse(decorator)) or "vectorize" in text for decorator in node.decorator_list):
        return  # compilers such as Numba reject the marks
    holders = [part for part in ast.walk(node) if isinstance(part, FunctionNode | ast.ClassDef)]
    docstrings = {id(holder.body[0]) for holder in holders if len(statements(holder)) < len(holder.body)}
    found = [
        part
        for part in ast.walk(node)
        if isinstance(part, ast.stmt) and part is not node and id(part) not in docstrings
    ]
    for part in sorted(found, key=lambda part: (part.lineno, part.col_offset)):
        yield (part.lineno, part.col_offset), split_at(module.lines[part.lineno - 1], part.col_offset)[1].strip()
