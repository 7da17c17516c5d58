"""While the user reads a run's results, the whole suite is already being run with the recommended candidate."""

import asyncio
from typing import NamedTuple

from audition.service.commits.early import EarlyConfirmations


class _SuiteRun(NamedTuple):
    run: str
    candidate: str
    task: asyncio.Task[None]


class Background:
    """There is at most one such suite run, however many functions have results."""

    def __init__(self) -> None:
        self.confirmations = EarlyConfirmations()
        self._latest: _SuiteRun | None = None

    def replace_with(self, run: str, candidate: str, task: asyncio.Task[None]) -> None:
        self.cancel()
        self._latest = _SuiteRun(run, candidate, task)

    def cancel(self) -> None:
        """Make way for work that the user asked for."""
        if self._latest and self._latest.task is not asyncio.current_task():
            self._latest.task.cancel()

    def cancel_for(self, run: str) -> None:
        if self._latest and self._latest.run == run:
            self.cancel()

    async def settle(self, run: str, candidate: str) -> None:
        """Wait for the suite if it is running with this candidate, and otherwise stop it."""
        if latest := self._latest:
            if (latest.run, latest.candidate) != (run, candidate):
                self.cancel()
            await asyncio.wait([latest.task])
