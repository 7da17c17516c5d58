"""Compare the passing candidates: first on the tests' own calls, and then on whatever else the search can think of."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Callable, Sequence

from audition.behaviour.groups import distinct_programs
from audition.behaviour.search.seeds import tests_to_vary
from audition.model.agreement import Observation
from audition.model.checks import Verdict
from audition.model.run import Run
from audition.platform.tasks import together
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.limits import MAX_SEARCHED, Gap, may_invent, why_no_search
from audition.service.comparing.searching import Search
from audition.service.comparing.suggestions import Suggestions
from audition.service.comparing.watcher import WatchedRun, Watcher
from audition.service.comparing.workers import Workers
from audition.service.runs.spec import RunSpec
from audition.testing.checker import Checker


async def compare(
    spec: RunSpec,
    checker: Checker,
    run: Run,
    tell: Callable[[Observation], None],
    seed: int = 0,
    done_early: Sequence[WatchedRun] = (),
) -> None:
    """`tell` gets all that has been seen, each time that grows. A fault of ours is told too, and ends the search."""
    candidates, runner, seconds = distinct_programs(run), checker.planner.runner, spec.settings.compare_seconds
    if not spec.compare or len(candidates) + (not run.stub) < 2:
        tell(Observation())
        return
    evidence = Evidence(why_no_search(runner, seconds), tell)
    limit, inherited = evidence.limits.append, spec.witnesses * may_invent(runner)
    with evidence.gathering():
        watcher = await Watcher.of_candidates(checker, run, candidates, done_early)
        compared = watcher.versions.compared
        async with contextlib.aclosing(Suggestions(spec, candidates, evidence.may_invent, limit)) as suggestions:
            (own,), reports = await watcher.own_calls([compared])
            evidence.own = own
            watcher.note_disturbed(evidence, reports, watcher.job.tests or ())
            evidence.tell()
            # An object's state may show only through its methods, which cannot be called in the middle of a test.
            first = [*(trial.home for trial in inherited if "::" in trial.home), *own.unsettled]
            needs_any = evidence.may_invent or run.request.tries  # code to try may use a test's fixtures
            tests = tests_to_vary(first, own.tests if needs_any else own.tests_with_objects)
            if tests or evidence.may_invent or run.request.tries or inherited:
                seconds *= len(compared.shared)
                search = Search(compared, evidence, seconds, run.request.tries, inherited, suggestions.take, seed=seed)
                await _search(search, watcher, tests, bool(run.current and run.current.verdict is not Verdict.PASSED))


async def _search(search: Search, watcher: Watcher, tests: Sequence[str], current_fails: bool) -> None:
    """A current function that fails its tests may not even get through import."""
    evidence = search.evidence
    if len(watcher.versions.revisions) > MAX_SEARCHED:
        evidence.no_search = evidence.no_search or Gap.TOO_MANY
        return
    marked = await asyncio.to_thread(watcher.versions.marked)
    job = dataclasses.replace(watcher.job, tests=tuple(tests), files=(), doctests=(), examples={})
    async with contextlib.aclosing(
        Workers(watcher.runner, marked, job, evidence.may_invent, [0] * current_fails)
    ) as workers:
        async with together() as group:
            recorded = group.create_task(watcher.calls_as_code(current_fails)) if evidence.may_invent else None
            ready = await workers.describe()
        await search.run(workers, ready, recorded.result() if recorded else b"")
