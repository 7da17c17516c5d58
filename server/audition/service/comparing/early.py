"""While the model is still writing, watch the tests on the versions that have passed so far."""

import asyncio
from collections.abc import Callable

from audition.behaviour.groups import distinct_programs
from audition.model.checks import Verdict
from audition.model.run import Candidate, Run
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.watcher import WatchedRun, Watcher
from audition.testing.checker import Checker


class EarlyWatch:
    """It takes one worktree at most, and only while no verdict is due, so a new reply is still checked at once."""

    def __init__(self, checker: Checker, current_run: Callable[[], Run]) -> None:
        self.done: list[WatchedRun] = []
        self._checker, self._run = checker, current_run
        self._watched: set[str] = set()
        self._turn = asyncio.Lock()

    async def catch_up(self) -> None:
        # A fault is not told from here. The comparison makes any run that is missing, and tells of it then.
        with Evidence(None, lambda _: None).gathering():
            async with self._turn:
                while self._is_idle() and (candidate := self._next()):
                    await self._watch(candidate)

    def _is_idle(self) -> bool:
        run, runner = self._run(), self._checker.planner.runner
        has_room = runner.scratches.size > 1 and not runner.takes_turns
        return has_room and run.awaited > 0 and all(candidate.outcome for candidate in run.candidates)

    def _next(self) -> Candidate | None:
        return next((own for own in distinct_programs(self._run()) if own.id not in self._watched), None)

    async def _watch(self, candidate: Candidate) -> None:
        run = self._run()
        self._watched.add(candidate.id)
        watcher = await Watcher.of_candidates(self._checker, run, [candidate], self.done)
        await self._keep(watcher, len(watcher.versions.revisions) - 1)
        # A current function that fails may hang, and would hold the worktree for long.
        if run.current and run.current.verdict is Verdict.PASSED and self._is_idle():
            await self._keep(watcher, 0)

    async def _keep(self, watcher: Watcher, place: int) -> None:
        if (watched := await watcher.first_run(place)) not in self.done:
            self.done.append(watched)
