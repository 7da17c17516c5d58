"""Run pytest, or any command, in a scratch worktree that holds one version of the project.

Tests take the fastest of three ways that is safe: a fork after collection, a fork before pytest starts, a cold process.
"""

import asyncio
import contextlib
import dataclasses
import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

from audition.guest.audition_guest.messages import Job
from audition.model.code import Revision
from audition.model.scratch import Scratch
from audition.platform import launch
from audition.platform.system import IS_LINUX, waiting_for_lock
from audition.testing.running import channel
from audition.testing.running.deadline import Deadline, OnResult
from audition.testing.running.forkserver import ForkServer, Mode
from audition.testing.running.project import Project
from audition.testing.running.report import Report
from audition.testing.running.version import MARKS_IN_A_FORK, Timeout, Version
from audition.testing.running.worker import Worker

_STARTING = Timeout(60, renewed=True)
_FIRST_START_SECONDS = 0.5
_LAUNCH_SECONDS = 0.02  # from having a worktree to having a process in it, on each core
_MODES: dict[str, tuple[Mode, ...]] = {"cold": (), "fresh": ("fresh",), "warm": ("fresh", "warm")}


class Scratches(Protocol):
    size: int
    shared: Path

    @property
    def area(self) -> Path: ...

    def lease(self, tree: str, spared: Collection[str]) -> AbstractAsyncContextManager[Scratch]: ...

    def lease_at_once(self, tree: str, spared: Collection[str]) -> AbstractAsyncContextManager[Scratch]: ...


class Runner:
    def __init__(self, project: Project, scratches: Scratches, forks_for: Revision | None = None) -> None:
        """Only versions with the base and the changed paths of `forks_for` may run in a fork. All others run cold."""
        self.project, self.scratches, self.forks_for = project, scratches, forks_for
        self.takes_turns = project.settings.network  # the tests share a service, so only one process may run them
        can_fork = IS_LINUX and project.interpreter.implementation == "cpython"
        self._modes = set(_MODES[project.settings.runner] if can_fork and forks_for else ())
        self._servers: dict[tuple[Scratch, Mode], ForkServer] = {}
        self._collected: tuple[Version, Job] | None = None
        self._starting: list[asyncio.Task[None]] = []
        self._turn = asyncio.Lock()
        self._has_started = asyncio.Event()

    @property
    def outside(self) -> set[str]:
        """The files beyond the project that the waiting processes have read."""
        return {path for server in self._servers.values() for path in server.outside}

    @property
    def loaded(self) -> set[str]:
        """The project's own files that they have read, past any symbolic link."""
        files = ((scratch.tree, path) for (scratch, _), server in self._servers.items() for path in server.loaded)
        return {os.path.relpath((tree / path).resolve(), tree.resolve()) for tree, path in files}

    async def first_start(self) -> None:
        """Wait until the first process has started, so that other work does not compete with its launch."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._has_started.wait(), _FIRST_START_SECONDS)

    def warm_up(self, current: Version, job: Job) -> None:
        """Collect these tests on every core. Only for a target that is not called while its tests are imported."""
        if "warm" in self._modes and current.swap and not job.files and not self._suits_warm(current, job):
            self._collected = current, job
            count = 1 if self.takes_turns else self.scratches.size
            self._starting += [asyncio.create_task(self._warm_one(current)) for _ in range(count)]

    async def tests(
        self, version: Version, job: Job, timeout: Timeout, given: bytes = b"", on_result: OnResult | None = None
    ) -> Report:
        """A job's task finds `given` in the channel's file of that name, and may leave an `answer` beside it."""

        async def attempt(mode: Mode | None) -> Report | None:
            async with self._lease(version) as scratch:
                if mode and not (server := await self._server(scratch, mode, version)):
                    return None
                channel.write_job(self.project, scratch, version, job, given)
                started, overdue = time.monotonic(), Deadline(scratch, timeout, on_result).has_passed
                if mode and server:
                    ended = await server.run(overdue)
                else:
                    command, folder = self.project.guest_command, self.project.folder
                    ended = await self._launch(scratch, version, command, folder, overdue)
                report = channel.read_report(self.project, scratch, version, ended, time.monotonic() - started)
                if mode and server:
                    report.loaded, report.outside = report.loaded | server.loaded, report.outside | server.outside
                return report

        may_fork = self._may_fork(version) and not ((job.probe and job.tests is None) or version.is_repeatable)
        report = await attempt("warm") if may_fork and self._suits_warm(version, job) else None
        if report is None or report.unfit or report.source_read:
            report = (await attempt("fresh") if may_fork else None) or await attempt(None)
        assert report
        return report

    async def command(
        self, revision: Revision, command: Sequence[str], folder: str, seconds: float, kept_bytes: int
    ) -> launch.Exit:
        version = Version(revision, watch=False)
        async with self._lease(version) as scratch:
            channel.write_version(self.project, scratch, version)
            ended = await self._launch(scratch, version, command, folder, launch.after(seconds), kept_bytes)
            return dataclasses.replace(ended, output=channel.fit_to_show(self.project, scratch, ended.output))

    @contextlib.asynccontextmanager
    async def worker(self, version: Version, job: Job) -> AsyncIterator[Worker]:
        """A process of its own for this version, in a worktree of its own, for the length of the block."""
        async with self._lease(version, at_once=True) as scratch, contextlib.AsyncExitStack() as held:
            yield Worker(self.project, scratch, version, job, held)

    async def close(self) -> None:
        for task in self._starting:
            task.cancel()
        await asyncio.gather(*self._starting, return_exceptions=True)
        await asyncio.gather(*(server.close() for server in self._servers.values()))
        self._servers.clear()

    @contextlib.asynccontextmanager
    async def _lease(self, version: Version, at_once: bool = False) -> AsyncIterator[Scratch]:
        async with contextlib.AsyncExitStack() as held:
            if self.takes_turns:  # with each other, and then with any other run in this repository
                await held.enter_async_context(self._turn)
                await held.enter_async_context(waiting_for_lock(self.scratches.area / "service.turn"))
            lease = self.scratches.lease_at_once if at_once else self.scratches.lease
            scratch = await held.enter_async_context(lease(version.revision.base, version.revision.files))
            asyncio.get_running_loop().call_later(_LAUNCH_SECONDS, self._has_started.set)
            yield scratch

    def _may_fork(self, version: Version) -> bool:
        ours, theirs = self.forks_for, version.revision
        is_alike = ours is not None and (ours.base, ours.files.keys()) == (theirs.base, theirs.files.keys())
        return bool(self._modes) and is_alike and len(version.marks) <= MARKS_IN_A_FORK

    def _suits_warm(self, version: Version, job: Job) -> bool:
        if self._collected is None or version.swap is None or job.tests is None or job.files:
            return False
        collected = self._collected[1]
        return job.collect_all == collected.collect_all and set(job.tests) <= set(collected.tests or ())

    async def _warm_one(self, current: Version) -> None:
        async with self._lease(current) as scratch:
            await self._server(scratch, "warm", current)

    async def _server(self, scratch: Scratch, mode: Mode, version: Version) -> ForkServer | None:
        if mode not in self._modes:
            return None
        if server := self._servers.get((scratch, mode)):
            is_outdated = mode == "warm" and server.collected is not self._collected
            if server.is_usable and server.sees_the_same_files() and not is_outdated:
                return server
            await server.close()
        if mode == "warm" and self._collected:
            channel.write_job(self.project, scratch, *self._collected)
        else:
            channel.write_version(self.project, scratch, version)
        server = self._servers[scratch, mode] = ForkServer(self.project, scratch, tuple(version.revision.files))
        server.collected = self._collected
        with contextlib.suppress(FileNotFoundError):  # the tree lacks pytest's folder, which a cold run reports
            await server.start(mode, Deadline(scratch, _STARTING).has_passed)
        if not server.is_usable:
            self._modes.discard(mode)
            await server.close()
            return None
        return server

    async def _launch(
        self,
        scratch: Scratch,
        version: Version,
        command: Sequence[str],
        folder: str,
        overdue: Callable[[], bool],
        kept_bytes: int = launch.KEPT_OUTPUT_BYTES,
    ) -> launch.Exit:
        (scratch.tree / folder).mkdir(parents=True, exist_ok=True)
        confinement = self.project.confinement(scratch, version.revision.files)
        variables = self.project.variables(scratch, version.is_repeatable)
        return await launch.run(command, scratch.tree / folder, variables, confinement, overdue, kept_bytes)
