"""A guest process that has done the slow part of starting, and forks for each job."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from typing import Literal, Self

from audition.model.scratch import Scratch
from audition.platform import launch
from audition.platform.sandbox import Sandbox
from audition.testing.running import channel
from audition.testing.running.project import Project

Mode = Literal["warm", "fresh"]  # forked after collection, or before pytest starts


class ForkServer:
    def __init__(self) -> None:
        self.is_usable = False
        self.outside: set[str] = set()  # what it read before any fork, beyond the project's own files
        self._held = contextlib.AsyncExitStack()
        self._child: launch.Child
        self._requests: int
        self._replies = asyncio.StreamReader()

    async def start(self, project: Project, scratch: Scratch, mode: Mode, overdue: Callable[[], bool]) -> Self:
        """Afterwards `is_usable` tells whether the guest found forking safe."""
        (theirs_in, self._requests), (replies, theirs_out) = os.pipe(), os.pipe()
        self._held.callback(os.close, self._requests)
        pipe = self._held.enter_context(os.fdopen(replies, "rb", 0))
        try:
            space = "private" if project.sandbox is Sandbox.BUBBLEWRAP else "shared"
            command = (*project.guest_command, mode, str(theirs_in), str(theirs_out), space)
            started = launch.started(
                command,
                scratch.tree / project.folder,
                project.variables(scratch),
                project.confinement(scratch),
                (theirs_in, theirs_out),
            )
            self._child = await self._held.enter_async_context(started)
        finally:
            os.close(theirs_in)
            os.close(theirs_out)
        protocol = asyncio.StreamReaderProtocol(self._replies)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
        self._held.callback(transport.close)
        reply, _ = await self._reply(overdue)
        # If collection left files behind, only the first fork would find them.
        self.is_usable = reply == ["ready"] and (mode == "fresh" or scratch.is_untouched())
        self.outside = {
            path
            for path in channel.files_read(scratch)
            if os.path.isabs(path) and not path.startswith(f"{scratch.tree}/")
        }
        return self

    async def run(self, overdue: Callable[[], bool]) -> launch.Exit:
        self.is_usable = False  # until it has answered: a cancel leaves a fork running
        self._child.take_output()
        with contextlib.suppress(BrokenPipeError):
            os.write(self._requests, b".")
        reply, limit = await self._reply(overdue)
        self.is_usable = len(reply) == 1
        if not self.is_usable:
            await self._child.stop()
        elif int(reply[0]) > 1:
            await asyncio.sleep(0.02)  # its last words come by another pipe
        return launch.Exit(int(reply[0]) if reply else self._child.ended.result(), self._child.take_output(), limit)

    async def close(self) -> None:
        self.is_usable = False
        await self._held.aclose()

    async def _reply(self, overdue: Callable[[], bool]) -> tuple[list[str], launch.Limit | None]:
        line = asyncio.ensure_future(self._replies.readline())
        try:
            limit = await self._child.wait(line, overdue)
            return [] if limit else line.result().decode().split(), limit
        finally:
            line.cancel()
