"""Run an attempt in this process, with its test's fixtures if it needs them, and answer it.

Where a test's set-up and tear-down take longer than a fork does, the process stays in the test's body for as long as
the attempts are of that test, and forks for each. Every one then finds the fixtures as they were made.
"""

from __future__ import annotations

import json
import sys
import traceback
from collections.abc import Callable, Coroutine
from enum import Enum
from time import process_time
from typing import Any, TypeVar

from ..secret_values import hidden
from ..unpatched import os
from . import chance, in_test, slow_hashes, trials
from .limits import Guard, wait_for
from .messages import Attempt, Reply
from .outside import OpenFiles, Usage
from .project import Project, Test
from .queue import Queue
from .steps import changes_shared_state

T = TypeVar("T")
_FORK_SECONDS = 0.015  # about twice what a fork of a Django site costs, with the pages that it then copies
_MOST_FORKS = 200  # on one set-up, so that this process too is replaced in the end
_encode = json.JSONEncoder(check_circular=False).encode


class _Answered(Enum):
    BY_FORKS = 0


class Attempts:
    def __init__(self, project: Project, queue: Queue) -> None:
        self.has_spoiled_memory = False  # a trial changed something that no tear-down will put back
        self.has_fixtures_outside = False  # some set-up or tear-down used a file, a process or a connection
        self.first_set_up_seconds = 0.0
        self._project, self._queue, self._guard = project, queue, Guard()
        self._folder, self._open_files = os.getcwd(), OpenFiles()
        self._tests_set_up: set[str] = set()
        self._last_tear_down: dict[str, Usage] = {}  # by its test, which has just run a trial
        self._is_single_use = False
        slow_hashes.remember()

    def can_be_forked(self) -> bool:
        uses_a_service = self._queue.batch["tears_down"]
        return not uses_a_service and self._open_files.can_be_forked()

    def set_up_once(self, attempt: Attempt, test: Test) -> None:
        async def nothing(given: dict[str, Any], set_up: Usage) -> None:
            pass

        if test.id not in self._tests_set_up:
            self._fix_entropy({**attempt, "steps": ()})
            self._in_test(test, nothing)
        self._last_tear_down = {}

    def run(self, attempt: Attempt) -> None:
        async def body(given: dict[str, Any], set_up: Usage) -> Reply | _Answered:
            if test and self._is_worth_forking(attempt, test, set_up):
                self._fork_for_each(test, given)
                return _Answered.BY_FORKS
            return await self._trial(attempt, given)

        test = self._project.test_around(attempt)
        chance.move_addresses(attempt["seed"])  # of what the fixtures make, such as an ORM's classes
        self._fix_entropy(attempt)
        self._answer(lambda: self._in_test(test, body) if test else in_test.finished(self._trial(attempt, {})))
        os.chdir(self._folder)
        # What was interrupted may go on in another thread, or hold a lock.
        is_unfit = (self._guard.hung or self._guard.was_stopped) and len(sys._current_frames()) > 1
        if is_unfit or self._is_single_use:
            self._queue.leave()

    def _in_test(self, test: Test, body: Callable[[dict[str, Any], Usage], Coroutine[Any, Any, T | None]]) -> T | None:
        """`body` is given the test's arguments, and what its set-up used."""
        start = Usage.so_far(self._guard)

        async def measured(given: dict[str, Any]) -> T | None:
            nonlocal start
            set_up = self._used_by_fixtures_since(start)
            self.first_set_up_seconds = self.first_set_up_seconds or set_up.seconds
            try:
                return await body(given, set_up)
            finally:
                start = Usage.so_far(self._guard)

        result = in_test.run(self._project.session, test.item, test.function, measured)
        self._last_tear_down = {test.id: self._used_by_fixtures_since(start)}
        self._tests_set_up.add(test.id)
        return result

    def _used_by_fixtures_since(self, start: Usage) -> Usage:
        used = Usage.so_far(self._guard).since(start)
        self.has_fixtures_outside |= used.touches > 0
        return used

    def _is_worth_forking(self, attempt: Attempt, test: Test, set_up: Usage) -> bool:
        """The test must have just run. That filled the caches, and set up its class, which is no cost of its own."""
        if not (self._may_share_fixtures(attempt, test) and (tear_down := self._last_tear_down.get(test.id))):
            return False
        # Fixtures that use anything outside the process may be what cleans it between trials.
        is_inside = set_up.stayed_inside and tear_down.stayed_inside
        return is_inside and set_up.seconds + tear_down.seconds > _FORK_SECONDS and self.can_be_forked()

    def _may_share_fixtures(self, attempt: Attempt, test: Test) -> bool:
        """A repeat needs fixtures of its own, or what they take from the clock or from chance would look steady."""
        return self._is_first_run(attempt) and attempt["is_invented"] and self._project.test_around(attempt) is test

    def _fork_for_each(self, test: Test, given: dict[str, Any]) -> None:
        for _ in range(_MOST_FORKS):
            if not ((attempt := self._queue.next()) and self._may_share_fixtures(attempt, test)):
                return
            if self._queue.fork():
                self._run_in_own_fork(attempt, given)
                return

    def _run_in_own_fork(self, attempt: Attempt, given: dict[str, Any]) -> None:
        """Returns only if the trial left something outside its process, for the test's tear-down to remove."""
        self._is_single_use, start = True, Usage.so_far(self._guard)
        self._answer(lambda: in_test.finished(self._trial(attempt, given)))
        if Usage.so_far(self._guard).since(start).stayed_inside:
            self._queue.leave()

    async def _trial(self, attempt: Attempt, given: dict[str, Any]) -> Reply:
        if (scope := self._project.scope_for(attempt, self._queue.batch, given)) is None:
            return None
        if attempt["is_invented"]:  # a test that changes a setting puts it back, but a variation of it may not
            self.has_spoiled_memory |= changes_shared_state(attempt["steps"], given)
        self._fix_entropy(attempt)
        self._queue.allow(2 * wait_for(attempt["seconds"]))  # the guard cannot interrupt code that is written in C
        try:
            return await trials.run(attempt, scope, self._queue.batch, self._guard)
        finally:
            self._queue.allow_set_up()

    def _fix_entropy(self, attempt: Attempt) -> None:
        """Only for a first run. Repeats, and the twin above all, are there to show what varies."""
        chance.fix_entropy("\n".join((attempt["home"], *attempt["steps"])) if self._is_first_run(attempt) else None)

    def _is_first_run(self, attempt: Attempt) -> bool:
        return attempt["seed"] == 0 and not self._queue.batch["is_isolated"]

    def _answer(self, run: Callable[[], Reply | _Answered]) -> None:
        started = process_time()
        try:
            if (seen := run()) is _Answered.BY_FORKS:
                return
            if seen:
                seen["seconds"] = process_time() - started
            line = _encode(seen)
        except (MemoryError, RecursionError):
            line = "false"
        except Exception:  # a fault of ours, since a step's own exceptions are results
            line = _encode({"fault": hidden(traceback.format_exc())})
        self._queue.answer(line)
