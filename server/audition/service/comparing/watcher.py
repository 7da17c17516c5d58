"""Run the relevant tests on each version, watching the calls that they make."""

import asyncio
import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from audition.behaviour import watching
from audition.behaviour.call_log import GuestFault, Log
from audition.behaviour.compared import Compared
from audition.behaviour.own_calls import OwnCalls
from audition.behaviour.repeats import OTHER_HASH_SEED, RUNS_AGAINST_LUCK, USUAL_RUNS
from audition.guest.audition_guest.behaviour.messages import Watch
from audition.guest.audition_guest.messages import Job
from audition.model.checks import Ending
from audition.model.progress import Meter
from audition.model.samples import Activity
from audition.platform import launch
from audition.platform.tasks import together
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.limits import Gap, Obstacle
from audition.service.comparing.versions import Versions
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout, Version
from audition.testing.running.worker import WorkerEnded

WATCHING_SLOWS = 4  # watched tests may take this many times as long as unwatched ones
_SLOW_SECONDS = 4.0  # for one version's watched run. Below this, repeating all at once costs less than two tries
# The repeats after which the logs are compared anew. That takes longer with each, so those against luck go together.
_ROUNDS = (*([repeat] for repeat in range(1, USUAL_RUNS)), range(USUAL_RUNS, RUNS_AGAINST_LUCK))


Watched = dict[object, Report]  # first runs that have been made already, by `watch_key`


def watch_key(version: Version, job: Job) -> object:
    """Runs with the same key make the same calls."""
    return version.revision.base, frozenset(version.revision.files.items()), frozenset(job.tests or ()), job.files


def watch_job(
    job: Job, seed: int = 0, as_code: bool = False, only: list[str] | None = None, judging: Sequence[str] = ()
) -> tuple[Job, bytes]:
    """The job of running those tests watched, and what it is given."""
    watch = Watch(seed=seed, as_code=as_code, only=only, judging=list(judging))
    return dataclasses.replace(job, task=watching.TASK), json.dumps(watch).encode()


@dataclass(frozen=True)
class Watcher:
    runner: Runner
    versions: Versions
    passing: Sequence[Sequence[str]]  # for the last few versions, the tests that each passes unwatched
    job: Job
    timeout: Timeout
    done: Watched = field(default_factory=dict)
    on_activity: Callable[[Activity], None] = lambda activity: None

    async def own_calls(self, parts: Sequence[Compared]) -> tuple[list[OwnCalls], list[Report]]:
        """The calls for each part of what is compared, and each version's first run.

        Noise shows only in a repeat, so the tests are run again for as long as the versions seem to differ.
        """
        reports = await self._watch_all(0, None)
        logs = list(map(log_of, reports))
        found = [await asyncio.to_thread(OwnCalls, part, logs) for part in parts]
        for own in found if any(report.seconds > _SLOW_SECONDS for report in reports) else ():
            own.repeat_only_the_first()
        await self._repeat(found, reports)
        anew = {
            own: await asyncio.to_thread(OwnCalls, part, logs)
            for own, part in zip(found, parts, strict=True)
            if own.needs_all_repeated
        }
        await self._repeat(list(anew.values()), reports)
        return [anew.get(own, own) for own in found], reports

    async def calls_as_code(self, place: int) -> bytes:
        job, given = watch_job(self.job, as_code=True)
        answer = (await self.runner.tests(self.versions.watched(place), job, self.timeout, given)).answer
        if fault := Log.read(answer).fault:
            raise GuestFault(fault)
        return answer

    def note_disturbed(self, evidence: Evidence, reports: Sequence[Report], tests: Sequence[str]) -> None:
        """Note the first of these tests that passes only unwatched, and any that its process did not live to finish."""
        disturbed = []
        for passed, report in zip(map(set, reversed(self.passing)), reversed(reports), strict=False):
            disturbed += [
                (test, report) for test in tests if test in passed and report.ended(test) is not Ending.PASSED
            ]
        disturbed += [(test, reports[-1]) for test in tests if all(_died_before(report, test) for report in reports)]
        for test, report in disturbed[:1]:
            evidence.gaps.append(Gap.DISTURBED.format(test, _why_not_passed(report, test)))
        if dead := next((report for test, report in disturbed if _died_before(report, test)), None):
            evidence.obstacle = Obstacle.PROCESS_ENDED.format(_why_it_ended(dead))

    async def _repeat(self, found: Sequence[OwnCalls], firsts: Sequence[Report]) -> None:
        for repeats in _ROUNDS:
            is_against_luck = repeats[0] >= USUAL_RUNS
            due = [calls for calls in found if calls.to_repeat and (calls.may_be_luck or not is_against_luck)]
            if due:
                tests = list({test: None for calls in due for test in calls.to_repeat})
                logs = [await self._logs_of_a_repeat(repeat, tests, firsts) for repeat in repeats]
                for calls in due:
                    await asyncio.to_thread(calls.add_repeats, logs)

    async def _logs_of_a_repeat(self, repeat: int, tests: list[str], firsts: Sequence[Report]) -> list[Log]:
        reports = await self._watch_all(repeat, tests)
        for report, first in zip(reports, firsts, strict=True):
            if report.status is None and first.status is not None:  # its differences would pass for noise
                raise WorkerEnded(_why_it_ended(report))
        return list(map(log_of, reports))

    async def _watch_all(self, repeat: int, only: list[str] | None) -> list[Report]:
        places = range(len(self.versions.revisions))
        doing = "Repeating the tests that seem to differ" if repeat else "Comparing the tests' own calls"
        meter, ended_in = Meter(doing, "tests"), dict.fromkeys(places, 0)

        def count(place: int, passed: int, ended: int, total: int) -> None:
            ended_in[place] = ended
            self.on_activity(meter.at(sum(ended_in.values()) // len(places), total))

        self.on_activity(Activity(doing))
        async with together() as group:
            runs = [group.create_task(self._watch(at, repeat, only, functools.partial(count, at))) for at in places]
        return [task.result() for task in runs]

    async def _watch(self, place: int, repeat: int, only: list[str] | None, on_result: OnResult) -> Report:
        version = self.versions.watched(place)
        if not repeat and (report := self.done.get(watch_key(version, self.job))):
            return report
        # Forks of one process share some noise, such as the time of an import. A repeat in another shows that up.
        if repeat == USUAL_RUNS - 1:
            version = dataclasses.replace(version, hash_seed=OTHER_HASH_SEED)
        job, given = watch_job(self.job, repeat, only=only)
        return await self.runner.tests(version, job, self.timeout, given, on_result)


def log_of(report: Report) -> Log:
    return Log.read(report.answer, report.broken)


def _died_before(report: Report, test: str) -> bool:
    return report.status is None and test not in report.finished


def _why_not_passed(report: Report, test: str) -> str:
    return report.finished[test].message if test in report.finished else _why_it_ended(report)


def _why_it_ended(report: Report) -> str:
    is_late = report.exit.limit is launch.Limit.TIME
    return f"it was stopped after {report.seconds:.0f} s" if is_late else report.last_words
