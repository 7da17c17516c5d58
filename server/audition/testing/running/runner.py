"""Run pytest, or any command, in a scratch worktree that holds one version of the target's file.

Tests take the fastest of three ways that is safe: a fork after collection, a fork before pytest starts, a cold process.
"""

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

from audition.model.scratch import Scratch
from audition.platform import launch
from audition.testing.running import channel
from audition.testing.running.forkserver import ForkServer, Mode
from audition.testing.running.job import Job, Patience, Version
from audition.testing.running.project import Project
from audition.testing.running.report import Report

_STARTING = Patience(60, renewed=True)


class Scratches(Protocol):
    size: int
    shared: Path

    def lease(self, tree: str, spared: str) -> AbstractAsyncContextManager[Scratch]: ...


class Runner:
    def __init__(self, project: Project, tree: str, scratches: Scratches, cold: bool) -> None:
        self.project, self.tree, self.scratches = project, tree, scratches
        can_fork = not cold and sys.platform == "linux" and project.interpreter.implementation == "cpython"
        slowest_first: list[Mode] = ["fresh", "warm"]
        self._modes = set(slowest_first[: ("cold", "fresh", "warm").index(project.settings.runner)] if can_fork else ())
        self._servers: dict[tuple[Scratch, Mode], ForkServer] = {}
        self._collected: tuple[Version, Job] | None = None
        self._starting: list[asyncio.Task[None]] = []

    @property
    def outside(self) -> set[str]:
        """The files beyond the project that the waiting processes have read."""
        return {path for server in self._servers.values() for path in server.outside}

    def warm_up(self, current: Version, job: Job) -> None:
        """Collect these tests on every core. Only for a target that is not called while its tests are imported."""
        if "warm" in self._modes and self._collected is None and not job.files:
            self._collected = current, job
            self._starting = [asyncio.create_task(self._warm_one()) for _ in range(self.scratches.size)]

    async def tests(
        self,
        version: Version,
        job: Job,
        patience: Patience,
        given: bytes = b"",
        on_result: Callable[[int, int], None] | None = None,
    ) -> Report:
        """A job's task finds `given` in the channel's file of that name, and may leave an `answer` beside it."""

        async def attempt(mode: Mode | None) -> Report | None:
            async with self._lease() as scratch:
                if mode and not (server := await self._server(scratch, mode)):
                    return None
                channel.furnish(self.project, scratch, version, job, given)
                started, overdue = time.monotonic(), channel.overdue(scratch, patience, on_result)
                if mode and server:
                    ended = await server.run(overdue)
                else:
                    ended = await self._launch(scratch, self.project.guest_command, self.project.folder, overdue)
                return channel.report(self.project, scratch, version, ended, time.monotonic() - started)

        if (
            self._suits_warm(version, job)
            and (report := await attempt("warm"))
            and not (report.unfit or report.source_read)
        ):
            return report
        report = (None if job.probe else await attempt("fresh")) or await attempt(None)
        assert report
        return report

    async def command(self, version: Version, command: Sequence[str], folder: str, seconds: float) -> launch.Exit:
        async with self._lease() as scratch:
            channel.furnish(self.project, scratch, version)
            return channel.without_scratch_paths(
                scratch, await self._launch(scratch, command, folder, launch.after(seconds))
            )

    async def close(self) -> None:
        for task in self._starting:
            task.cancel()
        await asyncio.gather(*self._starting, return_exceptions=True)
        await asyncio.gather(*(server.close() for server in self._servers.values()))
        self._servers.clear()

    def _lease(self) -> AbstractAsyncContextManager[Scratch]:
        return self.scratches.lease(self.tree, self.project.target)

    def _suits_warm(self, version: Version, job: Job) -> bool:
        if self._collected is None or version.swap is None or job.tests is None or job.files:
            return False
        return set(job.tests) <= set(self._collected[1].tests or ())

    async def _warm_one(self) -> None:
        async with self._lease() as scratch:
            await self._server(scratch, "warm")

    async def _server(self, scratch: Scratch, mode: Mode) -> ForkServer | None:
        if mode not in self._modes:
            return None
        if server := self._servers.get((scratch, mode)):
            if server.is_usable:
                return server
            await server.close()
        if mode == "warm" and self._collected:
            channel.furnish(self.project, scratch, *self._collected)
        else:
            channel.announce(self.project, scratch)
        server = self._servers[scratch, mode] = ForkServer()
        with contextlib.suppress(FileNotFoundError):  # the tree lacks pytest's folder, which a cold run reports
            await server.start(self.project, scratch, mode, channel.overdue(scratch, _STARTING, None))
        if not server.is_usable:
            self._modes.discard(mode)
            await server.close()
            return None
        return server

    async def _launch(
        self, scratch: Scratch, command: Sequence[str], folder: str, overdue: Callable[[], bool]
    ) -> launch.Exit:
        (scratch.tree / folder).mkdir(parents=True, exist_ok=True)
        variables, confinement = self.project.variables(scratch), self.project.confinement(scratch)
        return await launch.run(command, scratch.tree / folder, variables, confinement, overdue)
