"""Run the relevant tests on each version, watching the calls that they make."""

import asyncio
import dataclasses
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from audition.behaviour import watching
from audition.behaviour.compared import Compared
from audition.behaviour.own_calls import Log, OwnCalls
from audition.guest.audition_guest.behaviour.messages import Watch
from audition.guest.audition_guest.messages import Job
from audition.model.checks import Ending
from audition.platform.tasks import together
from audition.service.comparing.limits import Limit
from audition.service.comparing.versions import Versions
from audition.testing.parsed_target import ParsedTarget
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout

WATCHING_SLOWS = 4  # watched tests may take this many times as long as unwatched ones
_REPEATS, _REPEATS_BY_CHANCE = 2, 7


@dataclass(frozen=True)
class Watcher:
    runner: Runner
    versions: Versions
    passing: Sequence[Sequence[str]]  # for the last few versions, the tests that each passes unwatched
    job: Job
    timeout: Timeout
    targets: Sequence[ParsedTarget] = ()  # a run's own, which a warm process may be able to swap

    async def own_calls(
        self, parts: Sequence[Compared], on_limit: Callable[[str], None]
    ) -> tuple[list[OwnCalls], list[Report]]:
        """The calls for each part of what is compared, and each version's first run.

        Noise shows only in a repeat, so the tests are run again for as long as the versions seem to differ.
        """
        reports = await self._watch_all(0, None)
        for passed, report in zip(reversed(self.passing), reversed(reports), strict=False):
            if disturbed := [test for test in passed if report.ended(test) is not Ending.PASSED]:
                end = report.finished.get(disturbed[0])
                on_limit(Limit.DISTURBED.format(disturbed[0], end.message if end else report.last_words))
        logs = [Log.read(report.answer) for report in reports]
        found = [await asyncio.to_thread(OwnCalls, part, logs) for part in parts]
        if not all(log.is_whole for log in logs):
            on_limit(Limit.TOO_LARGE.value)
        if any(log.has_left_out for log in logs):
            on_limit(Limit.READS_CHANGED_FILE.value)
        for repeat in range(1, _REPEATS_BY_CHANCE + 1):
            if unsettled := [own for own in found if own.unsettled and (repeat <= _REPEATS or own.by_chance)]:
                tests = list({test: None for own in unsettled for test in own.unsettled})
                logs = [Log.read(report.answer) for report in await self._watch_all(repeat, tests)]
                for own in unsettled:
                    await asyncio.to_thread(own.add_repeats, logs)
        return found, reports

    async def calls_as_code(self, place: int) -> bytes:
        return (await self._watch(place, Watch(seed=0, as_code=True, only=None))).answer

    async def _watch_all(self, repeat: int, only: list[str] | None) -> list[Report]:
        watch, places = Watch(seed=repeat, as_code=False, only=only), range(len(self.versions.revisions))
        async with together() as group:
            watched = [group.create_task(self._watch(place, watch)) for place in places]
        return [task.result() for task in watched]

    async def _watch(self, place: int, watch: Watch) -> Report:
        # Forks of one process share some noise, such as the time of an import. One cold repeat shows that up.
        is_cold = watch["seed"] == _REPEATS
        version = await asyncio.to_thread(self.versions.watched, place, self.targets, is_cold)
        job = dataclasses.replace(self.job, task=watching.TASK)
        return await self.runner.tests(version, job, self.timeout, json.dumps(watch).encode())
