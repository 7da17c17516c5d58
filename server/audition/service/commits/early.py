"""An editor starts the suite for the recommended candidate while the user is still reading."""

from collections.abc import Iterable

from audition.testing.cache import Stamps, stamps
from audition.testing.confirming.confirm import Confirmation


class EarlyConfirmations:
    """Holds the last confirmation in memory, for an accept with the same trees, tests, settings and outside files."""

    def __init__(self) -> None:
        self._last: tuple[object, Confirmation, Stamps] | None = None

    def remember(self, key: object, confirmation: Confirmation, outside: Iterable[str]) -> None:
        self._last = key, confirmation, stamps(outside)

    def recall(self, key: object) -> Confirmation | None:
        is_valid = self._last and self._last[0] == key and stamps(self._last[2]) == self._last[2]
        return self._last[1] if self._last and is_valid else None
