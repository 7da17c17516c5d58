"""Where there are too many tests or calls to use them all, take some from everywhere."""

from collections.abc import Sequence
from typing import TypeVar

from audition.model.test_id import TestId

T = TypeVar("T")
_MAX_TESTS = 120


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most that many, taken evenly from the first to the last."""
    return list(items) if len(items) <= most else [items[place * len(items) // most] for place in range(most)]


def tests_to_vary(first: Sequence[str], others: Sequence[str]) -> list[str]:
    """Some of `first`, and then of as many different test functions as there is room for."""
    by_function: dict[str, list[str]] = {}
    for test in filter(None, others):
        by_function.setdefault(TestId.of(test).function, []).append(test)
    functions = spread(list(by_function.values()), _MAX_TESTS)
    chosen = (test for cases in functions for test in spread(cases, _MAX_TESTS // len(functions)))
    return list(dict.fromkeys((*spread(list(filter(None, first)), _MAX_TESTS // 4), *chosen)))
