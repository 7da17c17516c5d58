"""Everything that one version of a function must get through."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from msgspec.structs import replace

from audition.model.checks import Outcome, Verdict
from audition.model.code import Change
from audition.model.run import Request
from audition.platform.tasks import together
from audition.python.extract import program_digest
from audition.python.splice import adds_support, splice
from audition.testing import neighbours
from audition.testing.finding.control import with_stub
from audition.testing.finding.plan import Plan
from audition.testing.finding.references import References
from audition.testing.finding.relevance import Search
from audition.testing.gates import Gate, Rejection
from audition.testing.memory import Memory, stamps
from audition.testing.running.job import Patience, Version
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.subject import Subject
from audition.testing.verdict import judge

T = TypeVar("T")
_LEAST_SECONDS = 30  # a stub fails fast, so its time says little about a working function's
_WORTH_KEEPING_SECONDS = 1  # quicker checks just run again, which is also how a flaky test comes to light


@dataclass
class Checker:
    runner: Runner
    subject: Subject
    references: References
    memory: Memory
    plan: Plan
    gates: list[Gate]
    confirming: bool  # nothing is taken from memory, and the code runs exactly as written
    loaded: set[str] = field(default_factory=set)  # the project's files that the tests have read
    _outside: set[str] = field(default_factory=set)
    _shared: dict[object, asyncio.Future[Any]] = field(default_factory=dict)

    @classmethod
    async def prepare(
        cls,
        runner: Runner,
        subject: Subject,
        references: References,
        memory: Memory,
        request: Request,
        home: str,
        confirming: bool,
    ) -> Self:
        """Find the relevant tests, and see how the current function fares. `home` is where the project's checks run."""
        module, settings = subject.module, runner.project.settings
        current = subject.version(module.text)

        async def find_plan() -> Plan:
            key = memory.key(module.text, subject.target, request.examples, request.excluded)
            if confirming or (plan := memory.recall(key, Plan)) is None:
                plan = await Search(runner, subject, references, request, thorough=confirming).plan()
                if not confirming and plan.is_lasting:
                    memory.remember(key, plan, plan.outside)
            if not plan.runs_at_import:
                runner.warm_up(current, plan.job)
            return plan

        before = subject.version(with_stub(module, subject.function)) if subject.on_trial else current
        async with together() as group:
            plan = group.create_task(find_plan())
            gates = [group.create_task(Gate.measure(runner, before, command, home)) for command in settings.checks]
        return cls(runner, subject, references, memory, plan.result(), [gate.result() for gate in gates], confirming)

    @functools.cached_property
    def current(self) -> Outcome:
        """c0's results, as the search for relevant tests saw them."""
        return judge(self.plan, self.plan.baseline)

    @functools.cached_property
    def conditions(self) -> str:
        """A digest of all that is known to bear on a verdict, apart from the candidate."""
        selection = self.plan.selection
        return self.memory.key(
            self.subject.module.text, self.subject.target, sorted(selection.tests), selection.excluded
        )

    @property
    def patience(self) -> Patience:
        usual = 0 if self.plan.baseline.exit.limit else self.plan.baseline.seconds
        return Patience(self.runner.project.settings.timeout or max(_LEAST_SECONDS, 5 * usual))

    async def check(self, change: Change, on_result: Callable[[int, int], None] | None = None) -> Outcome:
        """While slow tests run, `on_result` hears how many have passed, of how many so far."""
        module, function = self.subject.module, self.subject.function
        text = splice(module, function, change)
        watched = {} if self.confirming else self.subject.statements_in(text)
        version = self.subject.version(text, tuple(watched))
        # Texts with one syntax tree share their tests, unless a test looks at the text itself.
        report = await self._once(program_digest(change), lambda: self._tests(version, on_result))
        if report.source_read:
            report = await self._once(change, lambda: self._tests(version, on_result))
        self.loaded |= report.loaded
        self._outside |= report.outside
        outcome = judge(self.plan, report)
        if any(report.marks):
            untested = (line for line, ran in zip(watched.values(), report.marks, strict=False) if not ran)
            outcome = replace(outcome, untested=tuple(untested))
        if outcome.verdict is not Verdict.PASSED:
            return outcome
        rejection = None
        if adds_support(module, function, text, change):
            # These tests never call the function, so only what stands around it matters to them.
            rejection = await self._once(replace(change, function=""), lambda: self._harm_to_neighbours(version))
        for gate in self.gates:
            rejection = rejection or await gate.objection(self.runner, version)
        return rejection.of(outcome) if rejection else outcome

    def surroundings_changed_since(self, nanoseconds: int) -> bool:
        """Whether any file that the tests read, beyond the project's own, has changed since that time."""
        read = stamps((*self.plan.outside, *self._outside, *self.runner.project.import_folders))
        return max(read.values()) > nanoseconds

    async def _tests(self, version: Version, on_result: Callable[[int, int], None] | None) -> Report:
        key = self.memory.key(self.conditions, version.content)
        if not self.confirming and (report := self.memory.recall(key, Report)):
            return report
        report = await self.runner.tests(version, self.plan.job, self.patience, on_result=on_result)
        is_decisive = judge(self.plan, report).verdict in (Verdict.PASSED, Verdict.FAILED)
        if not self.confirming and is_decisive and report.test_seconds > _WORTH_KEEPING_SECONDS:
            self.memory.remember(key, report, report.outside | self.plan.outside)
        return report

    async def _harm_to_neighbours(self, candidate: Version) -> Rejection | None:
        files = await asyncio.to_thread(self.references.tests_of_module)
        current = self.subject.version(self.subject.module.text)
        return await neighbours.harm(self.runner, self.plan, files, current, candidate, self.patience.seconds)

    async def _once(self, key: object, work: Callable[[], Awaitable[T]]) -> T:
        """The first caller does the work, and any other waits for its result."""
        if key in self._shared:
            result: T = await asyncio.shield(self._shared[key])
            return result
        promise = self._shared[key] = asyncio.get_running_loop().create_future()
        try:
            promise.set_result(result := await work())
        finally:
            promise.cancel()
        return result
