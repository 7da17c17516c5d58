"""Jobs that run only while nothing else does. One that is interrupted starts again once that other work is over."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

Start = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
Job = Callable[[], Coroutine[Any, Any, None]]


class IdleWork:
    def __init__(self, start: Start) -> None:
        self._start = start
        self._waiting: dict[object, Job] = {}
        self._other_work: set[asyncio.Task[None]] = set()
        self._running: asyncio.Task[None] | None = None
        self._is_stopped = False

    def add(self, key: object, job: Job) -> None:
        """It replaces an unfinished job with that key."""
        self._waiting[key] = job
        self._start_the_next()

    def give_way_to(self, task: asyncio.Task[None]) -> None:
        self._other_work.add(task)
        task.add_done_callback(self._other_work_ended)
        self._interrupt()

    def stop(self) -> None:
        """Start no further job. Whoever started the one that is running ends it."""
        self._is_stopped = True

    def _interrupt(self) -> None:
        if self._running and not self._running.cancelling():  # a second cancel would cut its tidying short
            self._running.cancel()

    def _other_work_ended(self, task: asyncio.Task[None]) -> None:
        self._other_work.discard(task)
        self._start_the_next()

    def _start_the_next(self) -> None:
        if self._waiting and not (self._running or self._other_work or self._is_stopped):
            key, job = next(iter(self._waiting.items()))
            self._running = self._start(job())
            self._running.add_done_callback(lambda task: self._ended(key, job, task))

    def _ended(self, key: object, job: Job, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and self._waiting[key] is job:
            del self._waiting[key]
        self._running = None
        self._start_the_next()
