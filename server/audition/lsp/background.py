"""While the user reads a run's results, the whole suite is already running, and the search for differences goes on."""

import asyncio
from typing import NamedTuple

from audition.lsp.idle import IdleWork, Start
from audition.service.commits.early import EarlyConfirmations


class _SuiteRun(NamedTuple):
    run: str
    candidate: str
    task: asyncio.Task[None]


class Background:
    """There is at most one such suite run and one such search, however many functions have results."""

    def __init__(self, start: Start) -> None:
        self.confirmations = EarlyConfirmations()
        self.idle = IdleWork(start)
        self._latest: _SuiteRun | None = None
        self._search: tuple[str, asyncio.Task[None]] | None = None

    def replace_with(self, run: str, candidate: str, task: asyncio.Task[None]) -> None:
        self._cancel_suite()
        self._latest = _SuiteRun(run, candidate, task)
        self.idle.give_way_to(task)

    def look_with(self, run: str, task: asyncio.Task[None]) -> None:
        self._stop_looking()
        self._search = run, task
        self.idle.give_way_to(task)

    def cancel(self) -> None:
        """Make way for work that the user asked for."""
        self._cancel_suite()
        self._stop_looking()

    def cancel_for(self, run: str) -> None:
        if self._latest and self._latest.run == run:
            self._cancel_suite()
        if self._search and self._search[0] == run:
            self._stop_looking()

    async def finish_looking(self) -> None:
        """Stop the search, and wait until it has stored what it found."""
        self._stop_looking()
        if self._search:
            await asyncio.wait([self._search[1]])

    async def settle(self, run: str, candidate: str) -> None:
        """Wait for the suite if it is running with this candidate, and otherwise stop it."""
        if latest := self._latest:
            if (latest.run, latest.candidate) != (run, candidate):
                self.cancel()
            await asyncio.wait([latest.task])

    def _cancel_suite(self) -> None:
        if self._latest and self._latest.task is not asyncio.current_task():
            self._latest.task.cancel()

    def _stop_looking(self) -> None:
        if self._search:
            self._search[1].cancel()
