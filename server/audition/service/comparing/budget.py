"""The time that one request has for all its searches."""

import contextlib
import time
from collections.abc import Iterator

from audition.settings import Settings

USUAL_SECONDS = 25


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.is_chosen = settings.budget_seconds is not None  # then the user wants more than the usual search
        self._left = USUAL_SECONDS if settings.budget_seconds is None else settings.budget_seconds

    @contextlib.contextmanager
    def spending(self, share: float) -> Iterator[float]:
        """Yields the deadline for this share of what is left. What the block does not use stays for later ones."""
        began = time.monotonic()
        try:
            yield began + share * self._left
        finally:
            self._left = max(self._left - (time.monotonic() - began), 0)
