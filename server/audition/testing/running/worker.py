"""A version of the project that answers one request after another, in a process that keeps its tests' set-up."""

import asyncio
import time

from audition.guest.audition_guest.messages import Job
from audition.platform import launch
from audition.platform.files import overwrite
from audition.testing.running import channel
from audition.testing.running.forking import Wanted
from audition.testing.running.process import Process
from audition.testing.running.runner import Runner
from audition.testing.running.seats import Seat
from audition.testing.running.version import Version

_STARTING_SECONDS = 120
_ANSWERING_SECONDS = 600  # the worker keeps its own time, so this is only for one that is itself stuck


class WorkerEnded(Exception):
    """The worker died or did not answer in time. The exception's text is the limit, or the end of its output."""


class Worker:
    """It starts when it is first asked, and again whenever it has ended or another has needed its seat.

    So several versions can take turns as forks of one process, until their set-ups have cost as much as a process of
    their own would have.
    """

    def __init__(self, runner: Runner, version: Version, job: Job, given: bytes) -> None:
        self.greeting: bytes | None = None  # its first answer, which it gives unasked
        self.is_dear = False
        self._runner, self._wanted = runner, Wanted(version, job, given)
        self._seconds_starting = 0.0
        self._asking = asyncio.Lock()

    async def ask(self, request: bytes | None) -> bytes | None:
        """With None, it only starts. Where tests share a service, it ends again before another process runs."""
        async with self._asking:
            while True:
                async with self._runner.seat_for(self._wanted, self) as seat:
                    collected = seat.collected
                    answer, ended, process = await self._ask_in(seat, request)
                    if not ended:
                        return answer
                    if not (collected and channel.says_unfit(process.scratch)):
                        failure = self._failure(process, ended)
                        break
                    self._wanted.unfit.append(collected)
        raise failure

    async def aclose(self) -> None:
        await self._runner.seats.release(self)

    async def _ask_in(self, seat: Seat, request: bytes | None) -> tuple[bytes | None, launch.Exit | None, Process]:
        since, is_new = time.monotonic(), seat.occupant is not self
        ended, answer = await self._start(seat) if is_new else None, None
        process = seat.process
        assert process
        if request and not ended:
            overwrite(process.scratch.spare / "given", request)
            ended = await process.ask_worker(launch.after(_ANSWERING_SECONDS))
            answer = (process.scratch.spare / "answer").read_bytes()
        if is_new:  # its first request counts too, since that sets the tests up
            self._seconds_starting += time.monotonic() - since
            self.is_dear = not seat.collected or self._seconds_starting > process.starting_seconds
        seat.occupant = None if ended else self
        if self._runner.takes_turns:
            await seat.end_worker()
        return answer, ended, process

    async def _start(self, seat: Seat) -> launch.Exit | None:
        process = await self._runner.process_in(seat, self._wanted, _STARTING_SECONDS)
        ended = process.ended
        if process.collected:
            ended = await process.start_worker(process.collected.can_fork, launch.after(_STARTING_SECONDS))
        if not ended:
            self.greeting = (process.scratch.spare / "answer").read_bytes()
        return ended

    def _failure(self, process: Process, ended: launch.Exit) -> WorkerEnded:
        if ended.limit:
            return WorkerEnded(f"it ran out of {ended.limit.value}")
        return WorkerEnded(channel.fit_to_show(self._runner.project, process.scratch, ended.output).strip())
