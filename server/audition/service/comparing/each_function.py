"""Compare the functions of a wide change one by one. They share the watched run of the tests, and the processes."""

import asyncio
import contextlib
import functools
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from audition.behaviour.own_calls import Log
from audition.behaviour.search.explorer import Pairs
from audition.behaviour.search.seeds import tests_to_vary
from audition.guest.audition_guest.behaviour.messages import Ready
from audition.guest.audition_guest.messages import Job
from audition.model.agreement import Observation, Trial
from audition.model.code import Target
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.limits import MAX_SEARCHED, Limit, may_invent, why_not_invented
from audition.service.comparing.searching import Search
from audition.service.comparing.versions import Versions
from audition.service.comparing.watcher import WATCHING_SLOWS, Watcher
from audition.service.comparing.workers import Workers
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout

_AT_ONCE = 2  # searches. While the versions run one search's inputs, Audition makes and judges the other's
_ALWAYS_SEARCHED = 50  # functions. Any more share the time that those leave over
_TEST_SECONDS = 60


@dataclass
class EachFunction:
    runner: Runner
    versions: Versions
    reaching: Mapping[Target, Sequence[str]]  # the tests that run each function
    known: tuple[str, ...]  # every test's id
    tell: Callable[[Target, Observation], None]  # all that has been seen of a function, each time that grows
    on_limit: Callable[[str], None]  # for what holds of them all
    tries: Sequence[str] = ()
    passing: Sequence[Sequence[str]] = ()  # for the last few versions, the tests that each is known to pass
    may_fail: Sequence[int] = ()  # the versions that may not even get through import
    _evidence: dict[Target, Evidence] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._seconds = self.runner.project.settings.compare_seconds
        self._may_invent = self._seconds > 0 and may_invent(self.runner)
        for target in self.versions.compared.targets:
            self._evidence[target] = Evidence(self._may_invent, functools.partial(self.tell, target), is_part=True)

    async def watch(self) -> list[Report]:
        """Compare the tests' own calls. Gives each version's run of those tests, if there was one."""
        compared, reports = self.versions.compared, list[Report]()
        shared = Evidence(False, lambda _: None)
        with shared.gathering():
            if tests := self._tests_of(compared.targets):
                parts = list(map(compared.only, compared.targets))
                found, reports = await self._watcher(self.versions, tests).own_calls(parts, self.on_limit)
                logs = [Log.read(report.answer).calls for report in reports]
                unsettled = {test for own in found for test in own.unsettled}
                for target, own in zip(compared.targets, found, strict=True):
                    alike = (test for test in self.reaching.get(target, ()) if test not in unsettled)
                    self._evidence[target].own = own
                    self._evidence[target].calls_through = sum(min(len(log.get(t, ())) for log in logs) for t in alike)
        for evidence in self._evidence.values():
            evidence.fault = shared.fault
            if evidence.own and evidence.own.parted:
                evidence.tell()
        return reports

    async def search(
        self, targets: Sequence[Target], inherited: Sequence[Trial] = (), goal: Pairs = frozenset()
    ) -> None:
        """Search the targets in order, so the riskiest should come first. `tell` hears of each, searched or not."""
        wanted = [target for target in targets if self._has_seeds(target)]
        if self._seconds and not self._may_invent:
            self.on_limit(why_not_invented(self.runner))
        if len(self.versions.revisions) > MAX_SEARCHED:
            self.on_limit(Limit.TOO_MANY.format(MAX_SEARCHED))
            wanted = []
        for target in (target for target in targets if target not in wanted):
            self._evidence[target].tell()
        lanes = 1 if self.runner.takes_turns else min(_AT_ONCE, self.runner.scratches.size)
        deadline, waiting = time.monotonic() + _ALWAYS_SEARCHED * self._seconds / lanes, deque(wanted)

        async def search_next(workers: Workers) -> bool:
            """Gives whether the processes can be used again."""
            is_late = (
                len(wanted) - len(waiting) >= _ALWAYS_SEARCHED and self._may_invent and time.monotonic() > deadline
            )
            evidence = self._evidence[target := waiting.popleft()]
            with evidence.gathering():
                if is_late:
                    evidence.limits.append(Limit.OUT_OF_TIME.value)
                else:
                    compared = self.versions.compared.only(target)
                    await self._run(
                        Search(compared, evidence, self._seconds, self.tries, inherited, goal=goal), workers
                    )
            return not evidence.fault

        async def lane() -> None:
            while waiting:
                async with contextlib.aclosing(self._workers(wanted)) as workers:
                    while waiting and await search_next(workers):
                        pass

        async with together() as group:
            for _ in range(lanes):
                group.create_task(lane())

    def untried(self) -> dict[str, str | None]:
        """For each of the user's inputs: why no function was compared on it, or None if one was."""
        found: dict[str, str | None] = {}
        for code, why in (each for evidence in self._evidence.values() for each in evidence.tries.items()):
            found[code] = found.get(code, why) and why
        return found

    async def _run(self, search: Search, workers: Workers) -> None:
        (target,) = search.compared.targets
        async with together() as group:
            recorded = group.create_task(self._calls_as_code(target))
            ready = await workers.describe()
        workers.focus = await asyncio.to_thread(self.versions.focus_on, target)
        tests = [*self._varied(target), *(trial.home for trial in search.inherited)]
        await search.run(workers, _narrowed(ready, tests, target.path), recorded.result())

    async def _calls_as_code(self, target: Target) -> bytes:
        """What a private helper takes and gives may change with its callers, so their calls of it are left out."""
        if not (self._may_invent and (tests := self._varied(target))):
            return b""
        versions = self.versions if target.is_private else self.versions.only(target)
        return await self._watcher(versions, tests).calls_as_code(0)

    def _has_seeds(self, target: Target) -> bool:
        return bool(self._varied(target) or self.tries or (self._may_invent and self._has_examples(target)))

    def _has_examples(self, target: Target) -> bool:
        return ">>>" in self.versions.compared.shared[str(target)].text

    def _varied(self, target: Target) -> list[str]:
        """An object's state may show only through its methods, so some tests are run in steps even with no search."""
        own = self._evidence[target].own
        if self._may_invent or self.tries:  # code to try may use a test's fixtures
            return tests_to_vary(own.unsettled if own else (), self.reaching.get(target, ()))
        return tests_to_vary(own.unsettled, own.tests_with_objects) if own else []

    def _workers(self, targets: Sequence[Target]) -> Workers:
        tests = tuple(dict.fromkeys(test for target in targets for test in self._varied(target)))
        modules = self.versions.paths_of(target for target in targets if self.reaching.get(target))
        optional = [path for path in self.versions.paths_of(targets) if path not in modules]
        job = Job(tests=tests, known=self.known, modules=modules)
        return Workers(self.runner, self.versions.marked(), job, self._may_invent, self.may_fail, optional)

    def _watcher(self, versions: Versions, tests: Sequence[str]) -> Watcher:
        seconds = WATCHING_SLOWS * (self.runner.project.settings.timeout or _TEST_SECONDS)
        wanted = set(tests)
        passing = [[test for test in own if test in wanted] for own in self.passing]
        job = Job(tests=tuple(tests), known=self.known)
        return Watcher(self.runner, versions, passing, job, Timeout(seconds, renewed=True))

    def _tests_of(self, targets: Sequence[Target]) -> list[str]:
        return list(dict.fromkeys(test for target in targets for test in self.reaching.get(target, ())))


def _narrowed(ready: Ready, tests: Sequence[str], path: str) -> Ready:
    """Keep only one function's tests. Its module comes first, so that code which fits several modules runs there."""
    own = {test: ready["tests"][test] for test in tests if test in ready["tests"]}
    files = dict.fromkeys(TestId.of(test).file for test in own)
    return Ready(
        tests=own,
        imports={name: ready["imports"][name] for name in (path, *ready["imports"]) if name in ready["imports"]},
        signatures=ready["signatures"],
        test_files={file: ready["test_files"][file] for file in files if file in ready["test_files"]},
    )
