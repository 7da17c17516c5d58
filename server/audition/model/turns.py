"""Share a budget of time or space among several lists."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def in_turns(lists: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each list, then the second of each, so that none goes without when the end is cut off."""
    return (item for row in zip_longest(*lists) for item in row if item is not None)
