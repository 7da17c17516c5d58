"""Compare the functions of a wide change one by one. They share the watched run of the tests, and the processes."""

import asyncio
import contextlib
import functools
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from audition.behaviour.own_calls import OwnCalls
from audition.behaviour.search.explorer import Pairs
from audition.behaviour.search.seeds import tests_to_vary
from audition.guest.audition_guest.behaviour.messages import Ready
from audition.guest.audition_guest.messages import Job
from audition.model.agreement import Observation, Trial
from audition.model.code import Target
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.limits import MAX_SEARCHED, Gap, why_no_search
from audition.service.comparing.searching import Search
from audition.service.comparing.versions import Versions
from audition.service.comparing.watcher import WATCHING_SLOWS, Watcher, log_of
from audition.service.comparing.workers import Workers
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout

_AT_ONCE = 2  # searches. While the versions run one search's inputs, Audition makes and judges the other's
_ALWAYS_SEARCHED = 50  # functions. Any more share the time that those leave over
_BRIEF_SECONDS = 0.1  # of search, for each function that comes after that time
_ALL_BRIEF_SECONDS = 30  # for all of those together
_TEST_SECONDS = 60


@dataclass
class EachFunction:
    runner: Runner
    versions: Versions
    reaching: Mapping[Target, Sequence[str]]  # the tests that run each function
    known: tuple[str, ...]  # every test's id
    tell: Callable[[Target, Observation], None]  # all that has been seen of a function, each time that grows
    tries: Sequence[str] = ()
    passing: Sequence[Sequence[str]] = ()  # for the last few versions, the tests that each is known to pass
    may_fail: Sequence[int] = ()  # the versions that may not even get through import
    _evidence: dict[Target, Evidence] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._seconds = self.runner.project.settings.compare_seconds
        no_search = why_no_search(self.runner, self._seconds)
        self._may_invent = no_search is None
        for target in self.versions.compared.targets:
            self._evidence[target] = Evidence(no_search, functools.partial(self.tell, target), is_part=True)

    async def watch(self) -> list[Report]:
        """Compare the tests' own calls. Gives each version's run of those tests, if there was one."""
        compared, reports = self.versions.compared, list[Report]()
        shared = Evidence(None, lambda _: None)
        with shared.gathering():
            if tests := self._tests_of(compared.targets):
                watcher = self._watcher(self.versions, tests)
                found, reports = await watcher.own_calls(list(map(compared.only, compared.targets)))
                for target, calls in zip(compared.targets, found, strict=True):
                    self._evidence[target].own = calls
                    watcher.note_disturbed(self._evidence[target], reports, self.reaching.get(target, ()))
                await asyncio.to_thread(self._note_calls_through_others, found, reports)
        for evidence in self._evidence.values():
            evidence.obstacle = evidence.obstacle or shared.obstacle
            if evidence.own and evidence.own.parted:
                evidence.tell()
        return reports

    async def search(
        self, targets: Sequence[Target], inherited: Sequence[Trial] = (), goal: Pairs = frozenset()
    ) -> None:
        """Search the targets in order, so the riskiest should come first. `tell` hears of each, searched or not."""
        wanted = [target for target in targets if self._has_seeds(target)]
        is_too_many = len(self.versions.revisions) > MAX_SEARCHED
        if is_too_many:
            wanted = []
        for evidence in (self._evidence[target] for target in targets if target not in wanted):
            evidence.no_search = evidence.no_search or (Gap.TOO_MANY if is_too_many else Gap.NOTHING_TO_VARY)
            evidence.tell()
        lanes = 1 if self.runner.takes_turns else min(_AT_ONCE, self.runner.scratches.size)
        deadline, waiting = time.monotonic() + _ALWAYS_SEARCHED * self._seconds / lanes, deque(wanted)
        late_since: float | None = None

        async def search_next(workers: Workers) -> bool:
            """Gives whether the processes can be used again."""
            nonlocal late_since
            now, taken = time.monotonic(), len(wanted) - len(waiting)
            if late_since is None and self._may_invent and taken >= _ALWAYS_SEARCHED and now > deadline:
                late_since = now
            evidence = self._evidence[target := waiting.popleft()]
            compared, obstacle_before = self.versions.compared.only(target), evidence.obstacle
            search = Search(compared, evidence, self._seconds, self.tries, inherited, goal=goal)
            with evidence.gathering():
                if late_since is None:
                    await self._run(search, workers, with_recorded_calls=True)
                elif now < late_since + _ALL_BRIEF_SECONDS:
                    evidence.no_search = Gap.BRIEF_SEARCH
                    await self._run(replace(search, seconds=_BRIEF_SECONDS), workers, with_recorded_calls=False)
                else:
                    evidence.no_search = Gap.OUT_OF_TIME
            return evidence.obstacle == obstacle_before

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

    def _note_calls_through_others(self, found: Sequence[OwnCalls], reports: Sequence[Report]) -> None:
        """A function that no test calls, but through another changed one, is compared by the calls of that other."""
        logs, unsettled = list(map(log_of, reports)), {test for calls in found for test in calls.unsettled}
        for target, evidence in self._evidence.items():
            if evidence.own and not (evidence.own.count or evidence.own.crash or evidence.own.reads_changed_file):
                alike = [test for test in self.reaching.get(target, ()) if test not in unsettled]
                evidence.through = OwnCalls(self.versions.compared, [log.of_tests(alike) for log in logs])

    async def _run(self, search: Search, workers: Workers, with_recorded_calls: bool) -> None:
        """Recording the tests' calls as code takes a process of its own."""
        (target,) = search.compared.targets
        async with together() as group:
            recorded = group.create_task(self._calls_as_code(target)) if with_recorded_calls else None
            ready = await workers.describe()
        workers.focus = await asyncio.to_thread(self.versions.focus_on, target)
        tests = [*self._varied(target), *(trial.home for trial in search.inherited)]
        await search.run(workers, _narrowed(ready, tests, target.path), recorded.result() if recorded else b"")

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
