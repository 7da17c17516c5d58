"""When the next request for a model may leave."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Callable

from audition.errors import first_sentence
from audition.model.samples import Activity
from audition.sampling.faults import Final, RateLimit

HEAD_START_SECONDS = 3.0  # a rejection comes sooner than this, whereas a reply's first word may take minutes
SHORTEST_WAIT = 1.0
LONGEST_GUESSED_WAIT = 60.0  # most limits are by the minute
PATIENCE_SECONDS = 300.0  # of rate limits with no reply in between


class Pace:
    """Requests leave one by one until the server has taken one, and again for a while after a rate limit.

    So a rejected field or a rate limit costs one request, and not one for each sample.
    """

    def __init__(self, head_start: float | None = None) -> None:
        self._head_start = head_start or HEAD_START_SECONDS
        self._has_taken_one = False
        self._ahead: asyncio.Event | None = None  # of the request that the others wait for
        self._resume_at = -math.inf
        self._limited_since: float | None = None
        self._wait: Activity | None = None

    @property
    def wait(self) -> Activity | None:
        """Why no request may leave now, if that is so."""
        return self._wait if _now() < self._resume_at else None

    @contextlib.asynccontextmanager
    async def turn(self, on_wait: Callable[[], None]) -> AsyncIterator[Callable[[], None]]:
        """Wait until a request may leave, and give a function to call once the server has accepted it.

        A request that has not been rejected within the head start counts as accepted.
        """
        while self._ahead or self.wait:
            on_wait()
            await (self._ahead.wait() if self._ahead else asyncio.sleep(self._resume_at - _now()))
        accepted = asyncio.Event()
        if not self._has_taken_one or self._was_limited_lately():
            self._ahead = accepted

        def let_others_go() -> None:
            if self._ahead is accepted:
                self._ahead = None
                accepted.set()

        def taken() -> None:
            self._has_taken_one = True
            let_others_go()

        timer = asyncio.get_running_loop().call_later(self._head_start, taken)
        try:
            yield taken
        finally:
            timer.cancel()
            let_others_go()

    def note_reply(self) -> None:
        self._limited_since = None

    def hold(self, limit: RateLimit) -> None:
        """Keep every request back for as long as the server asks. Raises Final if that is too long."""
        now = _now()
        if self._limited_since is None or not self._was_limited_lately():
            self._limited_since = now
        waited = now - self._limited_since
        guess = min(max(waited, SHORTEST_WAIT), LONGEST_GUESSED_WAIT)  # so each wait doubles the total
        # A server that keeps naming tiny waits is not believed for ever.
        seconds = max(limit.wait, guess / 4) if limit.wait else guess
        if waited + seconds > PATIENCE_SECONDS:
            self._limited_since, self._resume_at = None, max(self._resume_at, now)
            why = f"It asks for a wait of {_duration(limit.wait)}" if limit.wait > waited else "Waiting did not help"
            raise Final(f"{limit} {why}. Try again later, or lower `max_tokens`, which some quotas count in full.")
        if now + seconds > self._resume_at:
            # Requests that left together are refused together, and the user needs to hear of that only once.
            if not self.wait or now + seconds > self._resume_at + SHORTEST_WAIT:
                as_asked = ", as it asks" if seconds == limit.wait else ""
                self._wait = Activity(f"{first_sentence(str(limit))} Waiting {_duration(seconds)}{as_asked}")
            self._resume_at = now + seconds

    def _was_limited_lately(self) -> bool:
        return _now() < self._resume_at + LONGEST_GUESSED_WAIT


def _now() -> float:
    return asyncio.get_running_loop().time()


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds <= 120 else f"{math.ceil(seconds / 60):,} min"
