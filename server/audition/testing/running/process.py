"""A guest process that has collected some tests, and waits to be asked for more."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from audition.guest.audition_guest.messages import ANSWER, END, FORK, FORK_A_WORKER, RUN_HERE, Job
from audition.model.scratch import Scratch
from audition.platform import launch
from audition.platform.pipes import PipedChild, started_with_pipes
from audition.platform.sandbox import Sandbox
from audition.platform.waiting import seconds_waited_under
from audition.testing.running.collected import Collected
from audition.testing.running.project import Project
from audition.testing.running.version import Version

Overdue = Callable[[], bool]
# Versions whose sets are ordered alike can be compared, whichever process each one runs in.
_HASH_SEED = 1
_SETTLING_SECONDS = 0.25


class Process:
    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.collected: Collected | None = None  # None unless it is waiting to fork
        self.ended: launch.Exit | None = None
        self.starting_seconds = 0.0
        self._has_worker_in_fork = self._owes_a_reply = False
        self._held = contextlib.AsyncExitStack()
        self._guest: PipedChild

    async def start(self, project: Project, version: Version, job: Job, may_fork: bool, overdue: Overdue) -> None:
        """The channel must hold the job. Afterwards the process waits, unless it has `ended`.

        One that may not fork must be a worker, and has by then given its first answer.
        """
        mode = "warm" if may_fork else "worker"
        scratch, since = self.scratch, time.monotonic()
        space = "private" if project.sandbox is Sandbox.BUBBLEWRAP else "shared"
        confinement = project.confinement(scratch, version.revision.files)
        (scratch.tree / project.folder).mkdir(parents=True, exist_ok=True)
        started = started_with_pipes(
            lambda requests, replies: (*project.guest_command, mode, str(requests), str(replies), space),
            scratch.tree / project.folder,
            project.variables(scratch, version.hash_seed or _HASH_SEED),
            confinement,
        )
        self._guest = await self._held.enter_async_context(started)
        if await self._reply(overdue) == ["ready"]:
            self.collected = Collected.read(project, scratch, version, job, confinement)
        self.starting_seconds = time.monotonic() - since

    @property
    def is_alive(self) -> bool:
        return not self._guest.child.ended.done()

    def seconds_waited(self) -> float:
        """For a core, by it and by its forks."""
        return seconds_waited_under(self._guest.child.pid)

    async def run_here(self, overdue: Overdue) -> launch.Exit:
        """Have it run the job that it was started for, and end."""
        if not self.ended:
            self.collected = None
            self._guest.ask(RUN_HERE)
            child = self._guest.child
            limit = await child.wait(child.ended, overdue)
            self.ended = launch.Exit(child.ended.result(), child.take_output(), limit)
        return self.ended

    async def run_in_a_fork(self, overdue: Overdue) -> launch.Exit:
        """Have it run the channel's job."""
        self._guest.child.take_output()
        self._guest.ask(FORK)
        return await self._end_of_fork(await self._reply(overdue))

    async def start_worker(self, in_a_fork: bool, overdue: Overdue) -> launch.Exit | None:
        """None once the worker has given its first answer. Otherwise, how it ended."""
        self._has_worker_in_fork = in_a_fork
        if in_a_fork:
            self._guest.child.take_output()
        else:
            self.collected = None
        return await self._answer(FORK_A_WORKER if in_a_fork else RUN_HERE, overdue)

    async def ask_worker(self, overdue: Overdue) -> launch.Exit | None:
        return await self._answer(ANSWER, overdue)

    async def end_worker(self) -> None:
        """A process whose worker was a fork goes on waiting."""
        if self._has_worker_in_fork and not self.ended:
            self._guest.ask(END)
            await self._end_of_fork(await self._reply(launch.after(5)))
        else:
            await self.close()

    async def settle(self) -> None:
        """After a cancel, give a fork a moment to end by itself. Then the process can go on waiting."""
        if self._owes_a_reply and (reply := await self._reply(launch.after(_SETTLING_SECONDS))) != ["done"]:
            await self._end_of_fork(reply)
        if self._has_worker_in_fork:
            await self.end_worker()

    async def close(self) -> None:
        self.collected = None
        await self._held.aclose()

    async def _answer(self, request: bytes, overdue: Overdue) -> launch.Exit | None:
        self._guest.ask(request)
        reply = await self._reply(overdue)
        return None if reply == ["done"] else await self._end_of_fork(reply)

    async def _end_of_fork(self, reply: list[str]) -> launch.Exit:
        self._has_worker_in_fork = False
        if self.ended:
            return self.ended
        code, state = int(reply[0]), reply[1]
        if state != "clean":  # the next fork would find what this one left
            await self.close()
        elif code > 1:
            await asyncio.sleep(0.02)  # its last output comes by another pipe
        return launch.Exit(code, self._guest.child.take_output())

    async def _reply(self, overdue: Overdue) -> list[str]:
        """Empty if the process has ended, or was stopped for passing a limit."""
        child, line = self._guest.child, asyncio.ensure_future(self._guest.replies.readline())
        self._owes_a_reply = True
        try:
            limit = await child.wait(line, overdue)
            self._owes_a_reply = False
            if words := [] if limit else line.result().decode().split():
                return words
        finally:
            line.cancel()
        self.collected = None
        limit = limit or await child.wait(child.ended, overdue)
        self.ended = launch.Exit(child.ended.result(), child.take_output(), limit)
        return []
