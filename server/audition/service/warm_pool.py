"""What can outlast one run: scratch worktrees, and the test processes that wait in them."""

import asyncio
import contextlib

from msgspec.structs import replace

from audition.model.code import Revision
from audition.repo.git import Repository
from audition.repo.scratch import ScratchPool, open_pool
from audition.testing.cache import Stamps, stamps
from audition.testing.running.project import Project
from audition.testing.running.runner import Runner

_CODE_OR_PROSE = (".py", ".md", ".rst")


class TestProcesses:
    """One pool of scratch worktrees, and the runner whose processes wait in them."""

    def __init__(self) -> None:
        self.pool: ScratchPool
        self._held = contextlib.AsyncExitStack()
        self._runner: Runner | None = None
        self._purpose: object = None
        self._stamps: Stamps = {}

    async def open(self, repo: Repository, head: str | None, size: int, limit_mb: int) -> None:
        self.pool = await self._held.enter_async_context(open_pool(repo, head, size, limit_mb))

    async def runner(self, project: Project, base: Revision, purpose: object) -> Runner:
        """The last runner if it was for the same work and nothing that it imported has changed; otherwise a new one."""
        purpose = project.conditions, replace(project.settings, api_key=None), purpose
        if self._runner and not (purpose == self._purpose and await self._has_nothing_outdated(self._runner, base)):
            await self._runner.close()
            self._runner = None
        self._runner, self._purpose = self._runner or Runner(project, self.pool, forks_for=base), purpose
        self._runner.forks_for = base
        return self._runner

    async def _has_nothing_outdated(self, runner: Runner, base: Revision) -> bool:
        """A new or removed file may change what an import finds, and data may have been read where no trace sees."""
        earlier, repo = runner.forks_for, self.pool.repo
        if not earlier or earlier.files != base.files or stamps(self._stamps) != self._stamps:
            return False
        if earlier.base == base.base:
            return True
        cells, loaded = await repo.fields("diff-tree", "-r", "--name-status", earlier.base, base.base), runner.loaded
        changes = zip(cells[::2], cells[1::2], strict=True)
        return all(status == "M" and path.endswith(_CODE_OR_PROSE) and path not in loaded for status, path in changes)

    def note_imports(self) -> None:
        if self._runner:
            self._stamps = stamps((*self._runner.outside, *self._runner.project.outside_inputs))

    async def close(self) -> None:
        try:
            if self._runner:
                await self._runner.close()
        finally:
            await self._held.aclose()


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
        processes.note_imports()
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
