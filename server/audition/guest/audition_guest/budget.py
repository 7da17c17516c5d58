"""Run the whole suite for an accept: the required tests always, and the others while their time lasts."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import pytest

from . import channel
from .messages import Budget, OutOfTime, lies_in
from .unpatched import clock


class Schedule:
    def __init__(self, budget: Budget, id_of: Callable[[pytest.Item], str]) -> None:
        self._budget, self._id_of = budget, id_of
        self._required, self._near = set(budget.required), set(budget.near_files or ())
        self._left = budget.seconds

    def ordered(self, items: list[pytest.Item]) -> list[pytest.Item]:
        if self._budget.near_files is None:
            return items
        return sorted(items, key=lambda item: not (self._is_required(item) or self._file_of(item) in self._near))

    def seconds_left(self, item: pytest.Item) -> float | None:
        return None if self._is_required(item) else max(self._left, 0)

    def run(self, session: pytest.Session) -> None:
        queue = self._due(session.items)
        item = next(queue, None)
        while item and not (session.shouldfail or session.shouldstop):
            following, started = next(queue, None), clock()
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if not self._is_required(item):
                self._left -= clock() - started
            item = following
        if session.shouldfail:  # as pytest's own loop ends
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)

    def _due(self, items: list[pytest.Item]) -> Iterator[pytest.Item]:
        is_reported = False
        for item in items:
            if self._left > 0 or self._is_required(item):
                yield item
            elif not is_reported:
                is_reported = True
                channel.emit(OutOfTime())

    def _is_required(self, item: pytest.Item) -> bool:
        return self._id_of(item) in self._required or lies_in(self._id_of(item), self._budget.required_files)

    def _file_of(self, item: pytest.Item) -> str:
        return self._id_of(item).partition("::")[0]
