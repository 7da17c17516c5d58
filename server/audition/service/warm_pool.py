"""What can outlast one run: scratch worktrees, and the test processes that wait in them."""

import asyncio
import contextlib

from audition.repo.git import Repository
from audition.repo.revisions import Revisions
from audition.repo.scratch import ScratchPool, open_pool
from audition.service.checking.tested import Tested
from audition.testing.cache import stamps
from audition.testing.running.project import Project
from audition.testing.running.runner import Runner

_KEPT_FOR_EACH_CORE = 2  # a change with new tests or imports needs other processes than its base does


class TestProcesses:
    """One pool of scratch worktrees, and the runner whose processes wait in them."""

    def __init__(self) -> None:
        self.pool: ScratchPool
        self._revisions: Revisions
        self._held = contextlib.AsyncExitStack()
        self._runner: Runner | None = None
        self.last_tested: dict[tuple[str, str], Tested] = {}  # by run and candidate, for a `try` that goes on with it

    async def open(self, repo: Repository, head: str | None, limit_mb: int) -> None:
        self.pool = await self._held.enter_async_context(open_pool(repo, head, 1, limit_mb))
        self._revisions = Revisions(self.pool.repo)

    async def resize(self, size: int) -> None:
        if size != self.pool.size:
            await self._end_runner()
            self.pool.resize(size)

    async def runner(self, project: Project) -> Runner:
        """The last one, if tests still start in the same way, less any process whose libraries have changed."""
        if self._runner and _way_of_starting(self._runner.project) != _way_of_starting(project):
            await self._end_runner()
        runner = self._runner = self._runner or Runner(project, self.pool, self._revisions)
        runner.project = project
        read = {seat: seat.collected.stamps for seat in runner.seats.all if seat.collected}
        now = stamps({path for each in read.values() for path in each}).items()
        await runner.seats.keep_only([seat for seat, each in read.items() if each.items() <= now])
        return runner

    async def rest(self) -> None:
        """Between two requests, only the processes that were used last are worth their memory."""
        if self._runner:
            seats = self._runner.seats
            await seats.keep_only(seats.waiting[-_KEPT_FOR_EACH_CORE * self.pool.size :])
            self._revisions.forget()

    async def close(self) -> None:
        try:
            await self._end_runner()
        finally:
            await self._held.aclose()

    async def _end_runner(self) -> None:
        runner, self._runner, self.last_tested = self._runner, None, {}
        if runner:
            await runner.close()


def _way_of_starting(project: Project) -> object:
    limits = project.settings.runner, project.settings.scratch_mb
    paths = project.import_roots, project.installed_copy, project.private_files, project.not_in_scratch
    return project.conditions, limits, paths


class WarmPool:
    """Holds the last run's test processes for a while, so that an editor's next run finds them warm."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._idle: tuple[object, TestProcesses, asyncio.TimerHandle] | None = None
        self._closing: set[asyncio.Task[None]] = set()

    async def take(self, key: object) -> TestProcesses | None:
        if self._idle and self._idle[0] == key and self._idle[1].pool.folder.exists():  # a cache can be deleted
            return self._release()
        await self.aclose()  # which frees their worktrees for the new run
        return None

    def put(self, key: object, processes: TestProcesses) -> None:
        self._close_idle()
        self._idle = key, processes, asyncio.get_running_loop().call_later(self._seconds, self._close_idle)

    async def aclose(self) -> None:
        self._close_idle()
        if self._closing:
            await asyncio.wait(self._closing)

    def _release(self) -> TestProcesses:
        assert self._idle
        (_, processes, timer), self._idle = self._idle, None
        timer.cancel()
        return processes

    def _close_idle(self) -> None:
        if self._idle:
            self._closing.add(task := asyncio.create_task(self._release().close()))
            task.add_done_callback(self._closing.discard)
