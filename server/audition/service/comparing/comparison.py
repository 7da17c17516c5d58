"""Compare the passing candidates: first on the tests' own calls, and then on whatever else the search can think of."""

import asyncio
import contextlib
import dataclasses
import logging
import random
import time
from collections.abc import Callable, Sequence

from audition.behaviour.groups import distinct_programs
from audition.behaviour.search.explorer import Explorer
from audition.behaviour.search.seeds import Seeds, tests_to_vary
from audition.behaviour.search.witnesses import Source
from audition.model.agreement import Observation, Trial
from audition.model.checks import Verdict
from audition.model.run import Candidate, Run
from audition.platform.tasks import together
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.limits import Limit, may_invent, why_not_invented
from audition.service.comparing.suggestions import Suggestions
from audition.service.comparing.versions import Versions, functions_in
from audition.service.comparing.watcher import Watcher
from audition.service.comparing.workers import Workers
from audition.service.runs.spec import RunSpec
from audition.testing.checker import Checker

MAX_SEARCHED = 16  # versions, each of which needs a process and a worktree at the same time
_TELL_SECONDS = 0.5


async def compare(
    spec: RunSpec, checker: Checker, run: Run, tell: Callable[[Observation], None], seed: int = 0
) -> None:
    """`tell` gets all that has been seen, each time that grows. A fault of ours is told too, and ends the search."""
    candidates = distinct_programs(run)
    if not spec.compare or len(candidates) + (not run.stub) < 2:
        tell(Observation())
        return
    evidence = Evidence(spec.settings.compare_seconds > 0 and may_invent(checker.planner.runner))
    try:
        await _Comparison(spec, checker, run, evidence, tell, random.Random(seed)).make(candidates)
        tell(evidence.observation())
    except Exception as error:  # no verdict rests on the comparison, so the run must not be lost with it
        logging.getLogger(__name__).debug("The comparison failed", exc_info=True)
        cause = (str(error).strip().splitlines() or [""])[-1][:300]
        evidence.fault = Limit.FAULT.format(f"{type(error).__name__}: {cause}")
        try:
            tell(evidence.observation())
        except Exception:  # the fault lies in wording what was found
            tell(Observation(obstacle=evidence.fault))


@dataclasses.dataclass(frozen=True)
class _Comparison:
    spec: RunSpec
    checker: Checker
    run: Run
    evidence: Evidence
    tell: Callable[[Observation], None]
    chance: random.Random

    async def make(self, candidates: Sequence[Candidate]) -> None:
        evidence, planner, limit = self.evidence, self.checker.planner, self.evidence.limits.append
        functions = functions_in(self.spec.targets, [candidate.impact for candidate in candidates])
        edits = [candidate.edits for candidate in candidates]
        versions = await asyncio.to_thread(Versions.of, planner.base, edits, functions, not self.run.stub)
        watcher = await Watcher.of(self.checker, versions, candidates)
        if self.spec.settings.compare_seconds and not evidence.may_invent:
            limit(why_not_invented(planner.runner))
        async with contextlib.aclosing(Suggestions(self.spec, candidates, evidence.may_invent, limit)) as suggestions:
            evidence.own = own = await watcher.own_calls(limit)
            self.tell(evidence.observation())
            # An object's state may show only through its methods, which cannot be called in the middle of a test.
            first = [*(trial.home for trial in self._inherited if "::" in trial.home), *own.unsettled]
            tests = tests_to_vary(first, own.tests if evidence.may_invent else own.tests_with_objects)
            if not (tests or evidence.may_invent or self.run.request.tries or self._inherited):
                return
            if len(versions.revisions) > MAX_SEARCHED:
                limit(Limit.TOO_MANY.format(MAX_SEARCHED))
            else:
                await self._run_trials(watcher, tests, suggestions)

    @property
    def _inherited(self) -> tuple[Trial, ...]:
        return self.spec.witnesses * may_invent(self.checker.planner.runner)

    async def _run_trials(self, watcher: Watcher, tests: Sequence[str], suggestions: Suggestions) -> None:
        evidence, versions, current = self.evidence, watcher.versions, self.run.current
        marked = await asyncio.to_thread(list, map(versions.marked, range(len(versions.revisions))))
        job = dataclasses.replace(watcher.job, tests=tuple(tests), files=(), doctests=(), examples={})
        failing = [0] * bool(current and current.verdict is not Verdict.PASSED)  # it may not even get through import
        workers = Workers(self.checker.planner.runner, marked, job, evidence.may_invent, failing)
        async with contextlib.aclosing(workers):
            async with together() as group:
                recorded = group.create_task(watcher.calls_as_code(len(failing))) if evidence.may_invent else None
                ready = await workers.describe()
            seeds = await asyncio.to_thread(Seeds, versions.compared, ready, evidence.may_invent)
            explorer = Explorer(versions.compared, workers, seeds, evidence.may_invent, self.chance)
            evidence.explorer, evidence.imports = explorer, ready["imports"]
            await explorer.start(recorded.result() if recorded else b"")
            await self._try_the_users(explorer, seeds)
            await explorer.try_these(self._inherited, Source.EARLIER)
            await explorer.read_effects()
            if evidence.may_invent:
                await self._explore(explorer, seeds, suggestions, len(versions.compared.shared))

    async def _try_the_users(self, explorer: Explorer, seeds: Seeds) -> None:
        codes = {seeds.of_code(code): code for code in self.run.request.tries}
        for entry in await explorer.try_these(codes, Source.USER):
            if why := entry.why_not_compared:
                self.evidence.limits.append(Limit.NOT_TRIED.format(codes[entry.trial], why))
            self.evidence.users_inputs += not why

    async def _explore(self, explorer: Explorer, seeds: Seeds, suggestions: Suggestions, functions: int) -> None:
        told_at = 0.0

        def between_batches() -> list[Trial]:
            nonlocal told_at
            if time.monotonic() > told_at + _TELL_SECONDS:
                told_at = time.monotonic()
                self.tell(self.evidence.observation())
            return list(map(seeds.of_code, suggestions.take()))

        if not explorer.can_vary:
            self.evidence.limits.append(Limit.NOTHING_TO_VARY.value)
        await explorer.explore(self.spec.settings.compare_seconds * functions, between_batches)
