"""The queue of work that nobody has asked for yet. It stops for whatever the user asks, and starts again after that."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

Work = Coroutine[Any, Any, None]


class Kind(Enum):
    SEARCH = auto()
    SUITE = auto()
    MAP = auto()


# The lowest goes first. The search and the suite share the cores, since either may change what the user is reading.
_PRIORITY = {Kind.SEARCH: 0, Kind.SUITE: 0, Kind.MAP: 1}


@dataclass(frozen=True, eq=False)
class Job:
    kind: Kind
    begin: Callable[[], Work]
    about: object = None  # by which `find` knows it
    is_wanted: Callable[[], bool] = lambda: True  # while it is not, it stays in the queue


class Background:
    def __init__(self, start: Callable[[Work], asyncio.Task[None]], on_change: Callable[[], None]) -> None:
        self._start, self._on_change = start, on_change
        self._queue: dict[object, Job] = {}
        self._running: dict[Job, asyncio.Task[None]] = {}
        self._asked_for: dict[asyncio.Task[None], Job | None] = {}  # the user's work, with any job that it waits for
        self._is_closed = False

    def add(self, job: Job, key: object = None) -> None:
        """It replaces the unfinished job of its kind that has the same key."""
        self._queue[job.kind, key] = job
        self.update()

    def find(self, kind: Kind, about: object) -> Job | None:
        """An unfinished job."""
        return next((job for job in self._queue.values() if (job.kind, job.about) == (kind, about)), None)

    def give_way_to(self, task: asyncio.Task[None], sparing: Job | None = None) -> None:
        def ended(_: object) -> None:
            del self._asked_for[task]
            self.update()

        self._asked_for[task] = sparing
        task.add_done_callback(ended)
        self.update()

    async def until_stopped(self) -> None:
        """A job that is told to stop first stores what it has found, and gives its test processes back."""
        if stopping := [task for task in self._running.values() if task.cancelling()]:
            await asyncio.wait(stopping)

    async def until_ended(self, job: Job | None) -> None:
        if job and job in self._running:
            await asyncio.wait([self._running[job]])

    def drop(self, job: Job | None) -> None:
        self._queue = {key: queued for key, queued in self._queue.items() if queued is not job}
        self.update()

    def close(self) -> None:
        self._is_closed = True
        self.update()

    def update(self) -> None:
        """Stop the jobs that are no longer due, and once those have ended, start the ones that are."""
        due = self._due()
        for job, task in self._running.items():
            if job not in due and not task.cancelling():  # a second cancel would cut its tidying short
                task.cancel()
        if not any(task.cancelling() for task in self._running.values()):
            for job in due - self._running.keys():
                self._run(job)

    def _due(self) -> set[Job]:
        wanted = [job for job in self._queue.values() if job.is_wanted() and not self._is_closed]
        if self._asked_for:
            return {job for job in wanted if job in self._asked_for.values()}
        first = min((_PRIORITY[job.kind] for job in wanted), default=0)
        one_of_each_kind = {job.kind: job for job in reversed(wanted) if _PRIORITY[job.kind] == first}
        return set(one_of_each_kind.values())

    def _run(self, job: Job) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            del self._running[job]
            self.drop(None if task.cancelled() else job)
            self._on_change()

        self._running[job] = self._start(job.begin())
        self._running[job].add_done_callback(ended)
