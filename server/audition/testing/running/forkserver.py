"""A guest process that has done the slow part of starting, and forks for each job."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Literal

from audition.model.scratch import Scratch
from audition.platform import launch
from audition.platform.pipes import PipedChild, started_with_pipes
from audition.platform.sandbox import Sandbox
from audition.testing.running import channel
from audition.testing.running.project import Project

Mode = Literal["warm", "fresh"]  # forked after collection, or before pytest starts


class ForkServer:
    def __init__(self, project: Project, scratch: Scratch, changed: Sequence[str]) -> None:
        self.is_usable = False
        self.loaded: set[str] = set()  # the project's files that it read before any fork
        self.outside: set[str] = set()  # and all the others
        self.collected: object = None  # the version and job that the runner had it collect
        self._project, self._scratch, self._changed = project, scratch, changed
        self._inodes = self._current_inodes()
        self._held = contextlib.AsyncExitStack()
        self._guest: PipedChild

    async def start(self, mode: Mode, overdue: Callable[[], bool]) -> None:
        """Afterwards `is_usable` tells whether the guest found forking safe."""
        project, scratch = self._project, self._scratch
        space = "private" if project.sandbox is Sandbox.BUBBLEWRAP else "shared"
        started = started_with_pipes(
            lambda requests, replies: (*project.guest_command, mode, str(requests), str(replies), space),
            scratch.tree / project.folder,
            project.variables(scratch),
            project.confinement(scratch, self._changed),
        )
        self._guest = await self._held.enter_async_context(started)
        reply, _ = await self._reply(overdue)
        # If collection left files behind, only the first fork would find them.
        self.is_usable = reply == ["ready"] and (mode == "fresh" or scratch.is_untouched())
        self.loaded, self.outside = channel.inside_and_outside(scratch, channel.files_read(scratch))

    def sees_the_same_files(self) -> bool:
        """The sandbox mounts each changed file by its inode, so one that git has since replaced would show old text."""
        return self._inodes == self._current_inodes()

    async def run(self, overdue: Callable[[], bool]) -> launch.Exit:
        child = self._guest.child
        self.is_usable = False  # until it has answered: a cancel leaves a fork running
        child.take_output()
        self._guest.ask()
        reply, limit = await self._reply(overdue)
        self.is_usable = len(reply) == 1
        if not self.is_usable:
            await child.stop()
        elif int(reply[0]) > 1:
            await asyncio.sleep(0.02)  # its last output comes by another pipe
        return launch.Exit(int(reply[0]) if reply else child.ended.result(), child.take_output(), limit)

    async def close(self) -> None:
        self.is_usable = False
        await self._held.aclose()

    def _current_inodes(self) -> list[int | None]:
        files = (self._scratch.tree / path for path in self._changed)
        return [file.stat().st_ino if file.exists() else None for file in files]

    async def _reply(self, overdue: Callable[[], bool]) -> tuple[list[str], launch.Limit | None]:
        line = asyncio.ensure_future(self._guest.replies.readline())
        try:
            limit = await self._guest.child.wait(line, overdue)
            return [] if limit else line.result().decode().split(), limit
        finally:
            line.cancel()
