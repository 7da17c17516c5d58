"""When to give up on a request that has gone quiet."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from audition.model.samples import Effort
from audition.sampling.client.dialects.base import Stage

THINKING_SECONDS = 600.0  # of silence while a model may be loading, reading or thinking unseen; as in the official SDKs
LONG_THINKING_SECONDS = 1800.0  # the same, where the user asked for much thought
WRITING_SECONDS = 120.0  # of silence in the middle of an answer
TOTAL_SECONDS = 3600.0  # for one reply, even if it keeps coming; its time in the server's queue does not count


class Timeouts:
    """The timeouts of all requests to one server."""

    def __init__(self, effort: Effort | None) -> None:
        self._thinking_seconds = LONG_THINKING_SECONDS if effort in ("high", "xhigh", "max") else THINKING_SECONDS
        self._queued: set[tuple[asyncio.Timeout, asyncio.Timeout]] = set()

    @contextlib.asynccontextmanager
    async def for_request(self) -> AsyncIterator[Callable[[Stage], None]]:
        """Gives a function to call whenever the server sends something. Raises TimeoutError."""
        async with asyncio.timeout(TOTAL_SECONDS) as total, asyncio.timeout(self._thinking_seconds) as silence:

            def heard(stage: Stage) -> None:
                _restart(silence, WRITING_SECONDS if stage is Stage.WRITING else self._thinking_seconds)
                if stage is not Stage.QUEUED:
                    self._queued.discard((total, silence))
                    self._restart_queued()

            self._queued.add((total, silence))
            try:
                yield heard
            finally:
                self._queued.discard((total, silence))

    def _restart_queued(self) -> None:
        """Some servers answer one request at a time, so the silence of the others is no fault while one goes on."""
        for total, silence in self._queued:
            _restart(total, TOTAL_SECONDS)
            _restart(silence, self._thinking_seconds)


def _restart(timeout: asyncio.Timeout, seconds: float) -> None:
    if not timeout.expired():
        timeout.reschedule(asyncio.get_running_loop().time() + seconds)
