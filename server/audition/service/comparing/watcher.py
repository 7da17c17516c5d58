"""Run the relevant tests on each version, watching the calls that they make."""

import asyncio
import dataclasses
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from audition.behaviour import watching
from audition.behaviour.own_calls import Log, OwnCalls
from audition.guest.audition_guest.behaviour.messages import Watch
from audition.guest.audition_guest.messages import Job
from audition.model.checks import Ending
from audition.model.run import Candidate
from audition.platform.tasks import together
from audition.service.comparing.limits import Limit
from audition.service.comparing.versions import Versions
from audition.testing.checker import Checker
from audition.testing.finding.planner import Planner
from audition.testing.running.report import Report
from audition.testing.running.version import Timeout

_REPEATS, _REPEATS_BY_CHANCE = 2, 7
_WATCHING_SLOWS = 4  # times as long as the tests may take unwatched


@dataclass(frozen=True)
class Watcher:
    planner: Planner
    versions: Versions
    candidates: Sequence[Candidate]  # the last of the versions
    job: Job
    timeout: Timeout

    @classmethod
    async def of(cls, checker: Checker, versions: Versions, candidates: Sequence[Candidate]) -> Self:
        """A candidate that goes beyond the targets has relevant tests of its own, and every version runs them all."""
        relevant = [await checker.tests_for(candidate) for candidate in candidates]
        tests = tuple(dict.fromkeys(test for own in relevant for test in own.job.tests or ()))
        files = tuple(dict.fromkeys(file for own in relevant for file in own.job.files))
        modules = tuple(dict.fromkeys((*relevant[0].job.modules, *versions.paths)))
        job = dataclasses.replace(relevant[0].job, tests=tests, files=files, modules=modules)
        timeout = Timeout(_WATCHING_SLOWS * max(own.timeout.seconds for own in relevant))
        return cls(checker.planner, versions, candidates, job, timeout)

    async def own_calls(self, on_limit: Callable[[str], None]) -> OwnCalls:
        """Noise shows only in a repeat, so the tests are run again for as long as the versions seem to differ."""
        reports = await self._watch_all(0)
        for candidate, report in zip(self.candidates, reports[-len(self.candidates) :], strict=True):
            passed = [result.test for result in candidate.outcome.results] if candidate.outcome else []
            if disturbed := [test for test in passed if report.ended(test) is not Ending.PASSED]:
                end = report.finished.get(disturbed[0])
                on_limit(Limit.DISTURBED.format(disturbed[0], end.message if end else report.last_words))
        own = await asyncio.to_thread(OwnCalls, self.versions.compared, [Log.read(each.answer) for each in reports])
        for repeat in range(1, _REPEATS_BY_CHANCE + 1):
            if own.unsettled and (repeat <= _REPEATS or own.by_chance):
                logs = [Log.read(report.answer) for report in await self._watch_all(repeat)]
                await asyncio.to_thread(own.add_repeats, logs)
        if not own.is_whole:
            on_limit(Limit.TOO_LARGE.value)
        return own

    async def calls_as_code(self, place: int) -> bytes:
        return (await self._watch(place, Watch(seed=0, as_code=True))).answer

    async def _watch_all(self, repeat: int) -> list[Report]:
        async with together() as group:
            places = range(len(self.versions.revisions))
            watched = [group.create_task(self._watch(place, Watch(seed=repeat, as_code=False))) for place in places]
        return [task.result() for task in watched]

    async def _watch(self, place: int, watch: Watch) -> Report:
        # Forks of one process share some noise, such as the time of an import. One cold repeat shows that up.
        is_cold = watch["seed"] == _REPEATS
        version = await asyncio.to_thread(self.versions.watched, place, self.planner.targets, is_cold)
        job = dataclasses.replace(self.job, task=watching.TASK)
        return await self.planner.runner.tests(version, job, self.timeout, json.dumps(watch).encode())
