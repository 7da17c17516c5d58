"""The time that one request has for all its searches."""

import contextlib
import time
from collections.abc import Iterator

from audition.settings import Settings

USUAL_SECONDS = 30


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.is_chosen = settings.budget_seconds is not None  # then the user wants more than the usual search
        # A budget of 0 forbids the search. The tests' own code is still run step by step, within the usual time.
        self.seconds_left = settings.budget_seconds or USUAL_SECONDS

    @contextlib.contextmanager
    def spending(self, share: float = 1) -> Iterator[float]:
        """Yields the deadline for this share of what is left. What the block does not use stays for later ones."""
        began, had = time.monotonic(), self.seconds_left
        try:
            yield began + share * had
        finally:
            self.seconds_left = max(had - (time.monotonic() - began), 0)

    @contextlib.contextmanager
    def holding_back(self, share: float) -> Iterator[None]:
        """That share of what is left is kept for whatever comes after the block."""
        held = share * self.seconds_left
        self.seconds_left -= held
        try:
            yield
        finally:
            self.seconds_left += held
