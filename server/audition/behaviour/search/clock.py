"""Tell outcomes that differ only because the versions read the clock a moment apart.

Repeats would show such a difference to be noise, but most of an application's trials have one.
"""

import re
import time
from collections.abc import Iterator

from audition.behaviour.search.entry import Entry
from audition.guest.audition_guest.behaviour.messages import View

_MOMENT = 5  # seconds
_HOUR = 3600
_SHORTEST_TOKEN = 20
# The minute, the second and its fraction, as in `datetime(2024, 5, 1, 14, 30, 9, 123456)` and in `14:30:09.123456`.
_READING = re.compile(
    r"(?P<hour>datetime\((?:\d+, ){4}|(?<![\d:])\d\d:)(?P<minute>\d\d?)(?::|, )(?P<second>\d\d?)(?:(?:\.|, )\d{1,9})?"
)
_UP_TO_THE_HOUR = "\\g<hour>\0"


class Clock:
    """A time counts as a reading if it lies between this object's making and now, give or take whole hours."""

    def __init__(self) -> None:
        self._began = int(time.time())

    def explains(self, entry: Entry) -> bool:
        """Whether readings are all that differs between the versions in their first run."""
        return all(entry.runs[0]) and next(self._unexplained_in(entry), None) is None

    def may_explain(self, entry: Entry) -> bool:
        """A token that is signed together with the time differs whenever a second ends between the two readings."""
        return all(
            isinstance(one, str) and isinstance(other, str) and len(one) == len(other) >= _SHORTEST_TOKEN
            for one, other in self._unexplained_in(entry)
        )

    def _unexplained_in(self, entry: Entry) -> Iterator[tuple[View, View]]:
        for other in entry.first[1:]:
            yield from self._unexplained(entry.first[0]["outcome"], other["outcome"])

    def _unexplained(self, one: View, other: View) -> Iterator[tuple[View, View]]:
        if one == other:
            return
        match one, other:
            case dict(), dict() if one.keys() == other.keys():
                for key in one:
                    yield from self._unexplained(one[key], other[key])
            case list(), list() if len(one) == len(other):
                for ours, theirs in zip(one, other, strict=True):
                    yield from self._unexplained(ours, theirs)
            case float(), float() if self._are_a_moment_apart(one - self._began, other - self._began):
                pass
            case str(), str() if self._differ_only_in_readings(one, other):
                pass
            case _:
                yield one, other

    def _differ_only_in_readings(self, one: str, other: str) -> bool:
        if _READING.sub(_UP_TO_THE_HOUR, one) != _READING.sub(_UP_TO_THE_HOUR, other):
            return False
        return all(
            ours[0] == theirs[0] or self._are_a_moment_apart(self._since_beginning(ours), self._since_beginning(theirs))
            for ours, theirs in zip(_READING.finditer(one), _READING.finditer(other), strict=False)
        )

    def _since_beginning(self, reading: re.Match[str]) -> int:
        return (60 * int(reading["minute"]) + int(reading["second"]) - self._began) % _HOUR

    def _are_a_moment_apart(self, one: float, other: float) -> bool:
        """Both are in seconds since the beginning."""
        return min(one, other) >= 0 and max(one, other) <= time.time() - self._began and abs(one - other) < _MOMENT
