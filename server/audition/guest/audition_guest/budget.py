"""Run the whole suite for an accept: the required tests always, and the others while their time lasts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import channel
from .messages import Budget, OutOfTime, file_of, lies_in
from .session import Session, in_turn
from .unpatched import clock


class Schedule:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._required, self._near = set(budget.required), set(budget.near_files or ())
        self._left = budget.seconds

    def can_wait(self, test: str) -> bool:
        """Whether the test goes after the others, because the time will not do for all."""
        return self._budget.near_files is not None and not (self._is_required(test) or file_of(test) in self._near)

    def seconds_left(self, test: str) -> float | None:
        return None if self._is_required(test) else max(self._left, 0)

    def run(self, session: Session) -> None:
        for item, following in in_turn(session, self._due(session)):
            started = clock()
            session.run(item, following)
            if not self._is_required(session.id_of(item)):
                self._left -= clock() - started

    def _due(self, session: Session) -> Iterator[Any]:
        is_reported = False
        for item in session.items:
            if self._left > 0 or self._is_required(session.id_of(item)):
                yield item
            elif not is_reported:
                is_reported = True
                channel.emit(OutOfTime())

    def _is_required(self, test: str) -> bool:
        return test in self._required or lies_in(test, self._budget.required_files)
