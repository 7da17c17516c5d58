"""Search for differences in all of a lineup's subjects, which take turns on one set of processes."""

import asyncio
import contextlib
import dataclasses
import json
import math
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence

from audition.behaviour.search.nearby import Nearby
from audition.guest.audition_guest.behaviour.messages import WrittenCall
from audition.model.code import Target
from audition.model.progress import Meter
from audition.model.samples import Activity
from audition.platform.tasks import together
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.lineup import Lineup, SearchPlan
from audition.service.comparing.nearby_code import nearby_code
from audition.service.comparing.subject_search import Shared, SubjectSearch
from audition.service.comparing.versions import Versions
from audition.service.comparing.watcher import Watcher
from audition.service.comparing.workers import Workers
from audition.testing.running.runner import Runner
from audition.testing.running.version import Version

_AT_ONCE = 2  # turns. While the versions run one subject's inputs, Audition makes and judges another's
_RECORDINGS = 4

Varied = Mapping[Target, Sequence[str]]  # the subjects to search, each with the tests whose code is varied


async def search(
    runner: Runner,
    lineup: Lineup,
    versions: Versions,
    plan: SearchPlan,
    evidence: Mapping[Target, Evidence],
    varied: Varied,
    on_activity: Callable[[Activity], None],
) -> None:
    """Each subject's `evidence` gains what is found. Starting the processes costs nothing of the budget."""
    may_invent = plan.no_search is None
    doing = "Searching for differences" if may_invent else "Running the tests step by step"
    on_activity(Activity(doing))
    marked = await asyncio.to_thread(versions.marked)
    async with started(runner, lineup, versions, marked, plan, varied) as shared:
        searches = [SubjectSearch(shared, subject, tests, evidence[subject]) for subject, tests in varied.items()]
        lanes = 1 if runner.takes_turns else min(_AT_ONCE, runner.scratches.size)
        # The first turns set the tests up in each process, which in a large project could take the whole budget.
        async with together() as group:
            for first in searches[:lanes]:
                group.create_task(first.take_turn(deadline=math.inf))
        with plan.budget.spending(plan.share) as deadline:

            async def take_turns(until: Callable[[], bool] = lambda: False) -> None:
                turns = _Turns(searches, deadline, lanes, doing, on_activity)
                async with together() as group:
                    for _ in range(lanes):
                        group.create_task(turns.take(until))

            if plan.suggestions and may_invent:
                await plan.suggestions.beside(shared, searches, take_turns, deadline, on_activity)
            await take_turns()


@contextlib.asynccontextmanager
async def started(
    runner: Runner, lineup: Lineup, versions: Versions, to_run: Sequence[Version], plan: SearchPlan, varied: Varied
) -> AsyncIterator[Shared]:
    """With a process for each version `to_run`, and all that the search takes its first inputs from."""
    may_invent = plan.no_search is None
    nearby = await nearby_code(runner, lineup, versions, varied, may_invent)
    workers = await asyncio.to_thread(_workers, runner, lineup, versions, to_run, plan, varied, nearby)
    async with contextlib.aclosing(workers):
        async with together() as group:
            to_record = varied if may_invent and not plan.is_only_for_tries else {}
            recording = group.create_task(_calls_as_code(runner, lineup, versions, to_record))
            ready = await workers.describe()
        yield Shared(lineup, versions, plan, workers, ready, recording.result(), runner.project.settings, nearby)


class _Turns:
    """The searches' turns, until each is over."""

    def __init__(
        self,
        searches: Sequence[SubjectSearch],
        deadline: float,
        lanes: int,
        doing: str,
        on_activity: Callable[[Activity], None],
    ) -> None:
        self._searches, self._waiting = searches, [each for each in searches if not each.is_over]
        self._deadline, self._lanes, self._on_activity = deadline, lanes, on_activity
        self._inputs = Meter(doing, "inputs")
        self._begun = Meter(doing, "functions begun")
        self._done = Meter(doing, "functions done")

    async def take(self, until: Callable[[], bool]) -> None:
        """Each search gets its first turn in any case."""
        while self._waiting:
            chosen = min(self._waiting, key=lambda each: each.place_in_line)
            if chosen.has_begun and until():
                return
            self._waiting.remove(chosen)
            await chosen.take_turn(self._deadline)
            if not chosen.is_over:
                self._waiting.append(chosen)
            if self._waiting and time.monotonic() < self._deadline:
                self._on_activity(self._progress())

    def _progress(self) -> Activity:
        searches = self._searches
        lanes = min(self._lanes, sum(not each.is_over for each in searches))
        needed = sum(each.seconds_to_go for each in searches) / lanes
        seconds_left = max(min(needed, self._deadline - time.monotonic()), 0)
        if len(searches) == 1:
            inputs = searches[0].inputs
            return self._inputs.at(inputs, inputs + searches[0].inputs_to_go, seconds_left)
        if (begun := sum(each.has_begun for each in searches)) < len(searches):
            return self._begun.at(begun, len(searches), seconds_left)
        return self._done.at(sum(each.is_over for each in searches), len(searches), seconds_left)


def _workers(
    runner: Runner,
    lineup: Lineup,
    versions: Versions,
    to_run: Sequence[Version],
    plan: SearchPlan,
    varied: Varied,
    nearby: Mapping[Target, Nearby],
) -> Workers:
    reached = versions.paths_of(subject for subject in varied if lineup.subjects[subject])
    modules = tuple(dict.fromkeys((*lineup.job.modules, *reached)))
    unreached = [path for path in versions.paths_of(varied) if path not in modules]
    tests = _all_tests({subject: (*varied[subject], *nearby[subject].to_build_on) for subject in varied})
    job = dataclasses.replace(lineup.job, tests=tests, files=(), doctests=(), examples={}, modules=modules)
    may_invent = plan.no_search is None
    return Workers(runner, to_run, job, may_invent, lineup.may_fail, unreached, lineup.every_step_reaches)


async def _calls_as_code(runner: Runner, lineup: Lineup, versions: Versions, varied: Varied) -> list[WrittenCall]:
    """The tests' calls of the subjects, with their arguments written as code.

    A recording is brief, and leaves out a call from within another compared function. So those that it missed get
    another, by themselves. A private one does not: what it takes and gives may have changed with its callers.
    """
    found: list[WrittenCall] = []
    wanted = {subject: tests for subject, tests in varied.items() if tests or not lineup.is_apart}
    for _ in range(_RECORDINGS):
        if not wanted:
            break
        job = dataclasses.replace(lineup.job, tests=_all_tests(wanted)) if lineup.is_apart else lineup.job
        answer = await Watcher(runner, versions, (), job, lineup.timeout).calls_as_code(lineup.recorded_on)
        calls = [json.loads(line) for line in answer.split(b"\n")[:-1] if line.startswith(b"{")]
        found += calls
        recorded = {call["function"] for call in calls}
        missed = [subject for subject in wanted if str(subject) not in recorded and not subject.is_private]
        if not lineup.is_apart or missed == list(versions.compared.targets):
            break
        wanted, versions = {subject: wanted[subject] for subject in missed}, versions.only(missed)
    return found


def _all_tests(varied: Varied) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test for tests in varied.values() for test in tests))
