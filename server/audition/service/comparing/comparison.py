"""Compare the passing candidates: first on the tests' own calls, and then on whatever else the search can think of."""

import asyncio
import contextlib
import dataclasses
import itertools
import json
import logging
import random
import time
from collections.abc import Callable, Sequence

from audition.behaviour import watching
from audition.behaviour.groups import distinct_programs
from audition.behaviour.own_calls import Log, OwnCalls
from audition.behaviour.search.explorer import Explorer
from audition.behaviour.search.seeds import Seeds, tests_to_vary
from audition.behaviour.search.witnesses import Source
from audition.guest.audition_guest.behaviour.messages import NOTHING_READY, Watch
from audition.guest.audition_guest.messages import Job
from audition.model.agreement import Finding, Observation, Trial
from audition.model.checks import Ending, Verdict
from audition.model.run import Candidate, Run
from audition.platform.tasks import together
from audition.service.comparing.limits import Limit, may_invent, why_not_invented
from audition.service.comparing.suggestions import Suggestions
from audition.service.comparing.versions import Versions, functions_in
from audition.service.comparing.workers import Workers
from audition.service.runs.spec import RunSpec
from audition.testing.checker import Checker
from audition.testing.running.report import Report
from audition.testing.running.version import Timeout

MAX_SEARCHED = 16  # versions, each of which needs a process and a worktree at the same time
_REPEATS, _REPEATS_BY_CHANCE = 2, 7
_WATCHING_SLOWS = 4  # times as long as the tests may take unwatched
_TELL_SECONDS = 0.5


async def compare(
    spec: RunSpec, checker: Checker, run: Run, tell: Callable[[Observation], None], seed: int = 0
) -> None:
    """`tell` gets all that has been seen, each time that grows. A fault of ours is told too, and ends the comparison."""
    candidates = distinct_programs(run)
    if not spec.compare or len(candidates) + (not run.stub) < 2:
        tell(Observation())
        return
    comparison = _Comparison(spec, checker, run, candidates, tell, seed)
    try:
        await comparison.make()
    except Exception as error:
        logging.getLogger(__name__).debug("The comparison failed", exc_info=True)
        cause = (str(error).strip().splitlines() or [""])[-1][:300]
        comparison.fault = Limit.FAULT.format(f"{type(error).__name__}: {cause}")
    comparison.tell()


class _Comparison:
    def __init__(
        self,
        spec: RunSpec,
        checker: Checker,
        run: Run,
        candidates: Sequence[Candidate],
        tell: Callable[[Observation], None],
        seed: int,
    ) -> None:
        self._spec, self._checker, self._run, self._candidates = spec, checker, run, candidates
        self._tell, self._seed = tell, seed
        self._runner = checker.planner.runner
        self._inherited = spec.witnesses * may_invent(self._runner)
        self.fault: str | None = None
        self._limits: list[str] = []
        self._own: OwnCalls | None = None
        self._explorer: Explorer | None = None
        self._ready = NOTHING_READY
        self._told_at, self._tried = 0.0, 0

    async def make(self) -> None:
        functions = functions_in(self._spec.targets, [candidate.impact for candidate in self._candidates])
        edits = [candidate.edits for candidate in self._candidates]
        self._versions = await asyncio.to_thread(
            Versions.of, self._checker.planner.base, edits, functions, not self._run.stub
        )
        self._job, self._timeout = await self._tests_of_all()
        self._seconds = self._spec.settings.compare_seconds * len(self._versions.compared.shared)
        self._may_invent = self._seconds > 0 and may_invent(self._runner)
        if self._seconds > 0 and not self._may_invent:
            self.limit(why_not_invented(self._runner))
        async with contextlib.aclosing(
            Suggestions(self._spec, self._candidates, self._may_invent, self.limit)
        ) as suggestions:
            self._own = own = await self._compare_own_calls()
            self.tell()
            first = [*(trial.home for trial in self._inherited if "::" in trial.home), *own.unsettled]
            wanted = [*first, *(own.tests if self._may_invent else own.tests_with_objects)]
            if len(self._versions.revisions) > MAX_SEARCHED:
                self.limit(Limit.TOO_MANY.format(MAX_SEARCHED))
            elif wanted or self._may_invent or self._run.request.tries or self._inherited:
                await self._search(tests_to_vary(first, wanted), suggestions)

    def limit(self, text: str) -> None:
        self._limits.append(text)

    def tell(self) -> None:
        own, explorer, self._told_at = self._own, self._explorer, time.monotonic()
        findings, mentioned = explorer.findings() if explorer else ([], [])
        for found in own.findings(self._ready["imports"], may_test=not self._may_invent) if own else ():
            findings += [found] * _parts_more(found, findings)
        calls, more = own.count if own else 0, explorer.inputs if explorer else 0
        asides = (
            Limit.FAR_FETCHED.format(f.call, ", ".join(r.shown for r in f.results))
            for f in mentioned
            if _parts_more(f, findings)
        )
        limits = (*dict.fromkeys(self._limits), *itertools.islice(asides, 1))
        shows_something = bool(self._tried or (own and own.shows_something))
        # After a fault, a difference that was seen still stands, but nothing can be called alike.
        if (calls or more) and (findings or (shows_something and not self.fault)):
            self._tell(Observation(calls + more, calls, tuple(findings), None, (*limits, *filter(None, [self.fault]))))
        else:
            self._tell(
                Observation(
                    obstacle=self.fault or (Limit.NOTHING_SHOWS if calls else Limit.NO_CALLS).value, limits=limits
                )
            )

    async def _tests_of_all(self) -> tuple[Job, Timeout]:
        """A candidate that goes beyond the targets has relevant tests of its own."""
        relevant = [await self._checker.tests_for(candidate) for candidate in self._candidates]
        tests = tuple(dict.fromkeys(test for own in relevant for test in own.job.tests or ()))
        files = tuple(dict.fromkeys(file for own in relevant for file in own.job.files))
        modules = tuple(dict.fromkeys((*relevant[0].job.modules, *self._versions.paths)))
        job = dataclasses.replace(relevant[0].job, tests=tests, files=files, modules=modules)
        return job, Timeout(_WATCHING_SLOWS * max(own.timeout.seconds for own in relevant))

    async def _compare_own_calls(self) -> OwnCalls:
        """Noise shows only in a repeat. The later ones are cold, since forks of one process share some of it."""
        reports = await self._watch_all(0)
        for candidate, report in zip(self._candidates, reports[-len(self._candidates) :], strict=True):
            passed = [result.test for result in candidate.outcome.results] if candidate.outcome else []
            if disturbed := [test for test in passed if report.ended(test) is not Ending.PASSED]:
                self.limit(Limit.DISTURBED.format(disturbed[0]))
        own = await asyncio.to_thread(OwnCalls, self._versions.compared, [Log.read(r.answer) for r in reports])
        for repeat in range(1, _REPEATS_BY_CHANCE + 1):
            if own.unsettled and (repeat <= _REPEATS or own.by_chance):
                logs = [Log.read(report.answer) for report in await self._watch_all(repeat)]
                await asyncio.to_thread(own.add_repeats, logs)
        if not own.is_whole:
            self.limit(Limit.TOO_LARGE.value)
        return own

    async def _watch_all(self, repeat: int) -> list[Report]:
        async with together() as group:
            places = range(len(self._versions.revisions))
            watched = [group.create_task(self._watch(place, Watch(seed=repeat, as_code=False))) for place in places]
        return [task.result() for task in watched]

    async def _watch(self, place: int, watch: Watch) -> Report:
        version = await asyncio.to_thread(
            self._versions.watched, place, self._checker.planner.targets, watch["seed"] == _REPEATS
        )
        job = dataclasses.replace(self._job, task=watching.TASK)
        return await self._runner.tests(version, job, self._timeout, json.dumps(watch).encode())

    async def _search(self, tests: Sequence[str], suggestions: Suggestions) -> None:
        compared, current = self._versions.compared, self._run.current
        marked = await asyncio.to_thread(
            lambda: [self._versions.marked(place) for place in range(len(compared.modules))]
        )
        job = dataclasses.replace(self._job, tests=tuple(tests), files=(), doctests=(), examples={})
        may_fail = [0] * bool(current and current.verdict is not Verdict.PASSED)
        async with contextlib.aclosing(Workers(self._runner, marked, job, self._may_invent, may_fail)) as workers:
            async with together() as group:
                recording = self._watch(len(may_fail), Watch(seed=0, as_code=True)) if self._may_invent else None
                recorded = group.create_task(recording) if recording else None
                self._ready = await workers.describe()
            seeds = await asyncio.to_thread(Seeds, compared, self._ready, self._may_invent)
            self._explorer = explorer = Explorer(compared, workers, seeds, self._may_invent, random.Random(self._seed))
            await explorer.start(recorded.result().answer if recorded else b"")
            await self._try_the_users(explorer, seeds)
            await explorer.try_these(self._inherited, Source.EARLIER)
            if not self._may_invent:
                await explorer.read_effects()
                return
            if not explorer.can_vary:
                self.limit(Limit.NOTHING_TO_VARY.value)

            def between_batches() -> list[Trial]:
                if time.monotonic() > self._told_at + _TELL_SECONDS:
                    self.tell()
                return list(map(seeds.of_code, suggestions.take()))

            await explorer.explore(self._seconds, between_batches)

    async def _try_the_users(self, explorer: Explorer, seeds: Seeds) -> None:
        codes = {seeds.of_code(code): code for code in self._run.request.tries}
        for entry in await explorer.try_these(codes, Source.USER):
            if why := entry.why_not_compared:
                self.limit(Limit.NOT_TRIED.format(codes[entry.trial], why))
            self._tried += not why


def _parts_more(finding: Finding, others: Sequence[Finding]) -> bool:
    places = [place for result in finding.results for place in result.programs]
    pairs = ((one, other) for one in places for other in places if finding.parts(one, other))
    return any(not any(earlier.parts(*pair) for earlier in others) for pair in pairs)
