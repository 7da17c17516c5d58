"""A guest process that collects some tests, and then answers one request after another."""

import asyncio
import contextlib

from audition.guest.audition_guest.messages import Job
from audition.model.scratch import Scratch
from audition.platform import launch
from audition.platform.files import overwrite
from audition.platform.pipes import PipedChild, started_with_pipes
from audition.testing.running import channel
from audition.testing.running.project import Project
from audition.testing.running.version import Version


class WorkerEnded(Exception):
    """The worker died or did not answer in time. The exception's text is the limit, or the end of its output."""


class Worker:
    def __init__(
        self, project: Project, scratch: Scratch, version: Version, job: Job, held: contextlib.AsyncExitStack
    ) -> None:
        """The process ends when `held` is closed."""
        self._project, self._scratch, self._version, self._job, self._held = project, scratch, version, job, held
        self._guest: PipedChild

    async def start(self, given: bytes, seconds: float) -> bytes:
        """Start the process, and return its first answer."""
        project, scratch = self._project, self._scratch
        channel.write_job(project, scratch, self._version, self._job, given)
        started = started_with_pipes(
            lambda requests, replies: (*project.guest_command, "worker", str(requests), str(replies)),
            scratch.tree / project.folder,
            project.variables(scratch, self._version.is_repeatable),
            project.confinement(scratch, self._version.revision.files),
        )
        self._guest = await self._held.enter_async_context(started)
        return await self._answer(seconds)

    async def ask(self, request: bytes, seconds: float) -> bytes:
        overwrite(self._scratch.spare / "given", request)
        self._guest.ask()
        return await self._answer(seconds)

    async def _answer(self, seconds: float) -> bytes:
        child, line = self._guest.child, asyncio.ensure_future(self._guest.replies.readline())
        try:
            limit = await child.wait(line, launch.after(seconds))
            if limit or not line.result():
                await child.stop()
                output = channel.fit_to_show(self._project, self._scratch, child.take_output()).strip()
                raise WorkerEnded(f"it ran out of {limit.value}" if limit else output)
        finally:
            line.cancel()
        return (self._scratch.spare / "answer").read_bytes()
