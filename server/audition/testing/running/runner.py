"""Run a job's tests, or any command, on one version of the project in a scratch worktree.

A job takes the fastest way that is safe: a fork of a waiting process, with the version's function bodies swapped in;
a new process, which then waits for more; or a cold process, which ends with the job.
"""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from pathlib import Path
from typing import Protocol

from audition.guest.audition_guest.messages import Job
from audition.model.code import Revision
from audition.model.scratch import Scratch
from audition.platform import launch
from audition.platform.system import waiting_for_lock
from audition.testing.running import channel
from audition.testing.running.deadline import Deadline, OnResult
from audition.testing.running.forking import ForkRules, Revisions, Wanted
from audition.testing.running.process import Process
from audition.testing.running.project import Project
from audition.testing.running.report import Report
from audition.testing.running.seats import CheckOut, Occupant, Seat, Seats
from audition.testing.running.version import Timeout, Version

_WARMING_UP_SECONDS = 60
_FIRST_START_SECONDS = 0.5
_LAUNCH_SECONDS = 0.02  # from having a worktree to having a process in it


class Scratches(Protocol):
    size: int
    shared: Path

    @property
    def area(self) -> Path: ...
    def lease(self, tree: str, spared: Collection[str]) -> AbstractAsyncContextManager[Scratch]: ...
    def reserve(self) -> AbstractContextManager[CheckOut]: ...
    async def python_files(self, revision: Revision, is_wanted: Callable[[str], bool]) -> dict[str, bytes]: ...


class Runner:
    def __init__(self, project: Project, scratches: Scratches, revisions: Revisions | None = None) -> None:
        """Without `revisions`, by which one version is turned into another, every job runs cold."""
        self.project, self.scratches = project, scratches
        self.takes_turns = project.settings.network  # the tests share a service, so only one process may run them
        self.seats, self.rules = Seats(scratches.reserve), ForkRules(project, revisions)
        self._is_worth_warming = True
        self._warming: set[asyncio.Task[None]] = set()
        self._cores, self._turn = asyncio.Semaphore(scratches.size), asyncio.Lock()
        self._has_started = asyncio.Event()

    async def first_start(self) -> None:
        """Wait until the first process has started, so that other work does not compete with its launch."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._has_started.wait(), _FIRST_START_SECONDS)

    def warm_up(self, version: Version, job: Job) -> None:
        """See that each core comes to have a process which has collected these tests."""
        if self.rules.allow(version, job) and self._is_worth_warming and not self.takes_turns:
            for _ in range(self.scratches.size):
                self._warming.add(task := asyncio.create_task(self._warm_one(Wanted(version, job))))
                task.add_done_callback(self._warming.discard)

    async def tests(
        self, version: Version, job: Job, timeout: Timeout, given: bytes = b"", on_result: OnResult | None = None
    ) -> Report:
        """A job's task finds `given` in the channel's file of that name, and may leave an `answer` beside it."""
        if not self.rules.allow(version, job):
            return await self._run_cold(version, job, timeout, given, on_result)
        wanted = Wanted(version, job, given)
        while True:
            async with self.seat_for(wanted) as seat:
                waiting, started = seat.collected, time.monotonic()
                process = await self.process_in(seat, wanted, timeout.seconds)
                collected, scratch = seat.collected, process.scratch
                run = process.run_in_a_fork if collected else process.run_here
                ended = await run(Deadline(scratch, timeout, on_result, process.seconds_waited).has_passed)
                report = channel.read_report(self.project, scratch, version, ended, time.monotonic() - started)
                if collected is None:
                    return report
                report.loaded, report.outside = report.loaded | collected.loaded, report.outside | collected.outside
                if self.rules.trust(report, wanted, collected, seat.swaps) or collected is not waiting:
                    return report

    async def command(
        self, revision: Revision, command: Sequence[str], folder: str, seconds: float, kept_bytes: int
    ) -> launch.Exit:
        version = Version(revision, watch=False)
        async with self._core(), self.scratches.lease(revision.base, revision.files) as scratch:
            channel.write_version(self.project, scratch, version)
            ended = await self._launch(scratch, version, command, folder, launch.after(seconds), kept_bytes)
            return dataclasses.replace(ended, output=channel.fit_to_show(self.project, scratch, ended.output))

    @contextlib.asynccontextmanager
    async def seat_for(self, wanted: Wanted, worker: Occupant | None = None) -> AsyncIterator[Seat]:
        async with self._core(), self.seats.taken(self.rules.fit_for(wanted), worker) as seat:
            yield seat

    async def process_in(self, seat: Seat, wanted: Wanted, seconds: float) -> Process:
        """The seat's process, or else a new one, with the job in its channel. It may be silent for `seconds`."""
        project, version, job = self.project, wanted.version, wanted.job
        scratch = await seat.check_out(version.revision.base, version.revision.files)
        self._note_launch()
        if not (seat.process and seat.collected and seat.process.scratch is scratch):
            await seat.end_process()
            channel.write_job(project, scratch, version, job, wanted.given)
            seat.process, overdue = Process(scratch), Deadline(scratch, Timeout(seconds, renewed=True)).has_passed
            await seat.process.start(project, version, job, self.rules.allow(version, job), overdue)
        if seat.collected:
            channel.write_job(project, scratch, version, job, wanted.given, seat.swaps)
        return seat.process

    async def close(self) -> None:
        for task in self._warming:
            task.cancel()
        await asyncio.gather(*self._warming, return_exceptions=True)
        await self.seats.keep_only([])

    @contextlib.asynccontextmanager
    async def _core(self) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as held:
            if self.takes_turns:  # with each other, and then with any other run in this repository
                await held.enter_async_context(self._turn)
                await held.enter_async_context(waiting_for_lock(self.scratches.area / "service.turn"))
            await held.enter_async_context(self._cores)
            yield

    def _note_launch(self) -> None:
        if not self._has_started.is_set():
            asyncio.get_running_loop().call_later(_LAUNCH_SECONDS, self._has_started.set)

    async def _warm_one(self, wanted: Wanted) -> None:
        async with self._core(), self.seats.one_more(self.rules.fit_for(wanted), self.scratches.size) as seat:
            if seat and self._is_worth_warming:  # which an earlier one may have shown by now
                await self.process_in(seat, wanted, _WARMING_UP_SECONDS)
                self._is_worth_warming = seat.collected is not None

    async def _run_cold(
        self, version: Version, job: Job, timeout: Timeout, given: bytes, on_result: OnResult | None
    ) -> Report:
        project, revision = self.project, version.revision
        async with self._core(), self.scratches.lease(revision.base, revision.files) as scratch:
            channel.write_job(project, scratch, version, job, given)
            started, overdue = time.monotonic(), Deadline(scratch, timeout, on_result).has_passed
            ended = await self._launch(scratch, version, project.guest_command, project.folder, overdue)
            return channel.read_report(project, scratch, version, ended, time.monotonic() - started)

    async def _launch(
        self,
        scratch: Scratch,
        version: Version,
        command: Sequence[str],
        folder: str,
        overdue: Callable[[], bool],
        kept_bytes: int = launch.KEPT_OUTPUT_BYTES,
    ) -> launch.Exit:
        self._note_launch()
        (scratch.tree / folder).mkdir(parents=True, exist_ok=True)
        confinement = self.project.confinement(scratch, version.revision.files)
        variables = self.project.variables(scratch, version.hash_seed)
        return await launch.run(command, scratch.tree / folder, variables, confinement, overdue, kept_bytes)
