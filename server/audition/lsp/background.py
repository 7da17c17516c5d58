"""While the user reads a run's results, the whole suite is already being run with the recommended candidate."""

import asyncio

from audition.service.commits.early import EarlyConfirmations


class Background:
    def __init__(self) -> None:
        self.confirmations = EarlyConfirmations()
        self._running: tuple[str, str, asyncio.Task[None]] | None = None

    def replace_with(self, run: str, candidate: str, task: asyncio.Task[None]) -> None:
        self.cancel()
        self._running = run, candidate, task

    def cancel(self) -> None:
        """Anything that the user asks for comes first."""
        if self._running and self._running[2] is not asyncio.current_task():
            self._running[2].cancel()

    async def settle(self, run: str, candidate: str) -> None:
        """Wait for it if it is about this candidate, and otherwise end it."""
        if self._running:
            if self._running[:2] != (run, candidate):
                self.cancel()
            await asyncio.wait([self._running[2]])
