"""Decide which process runs each attempt. A new one is clean, but one that has run other attempts is far quicker.

The first child runs the tests' own code, which makes the session's fixtures and fills the project's caches. Invented
trials run in a fork of it, which is replaced every few batches, so that what one leaves in memory cannot go on hiding
a difference. A fork copies only memory. Where fixtures use anything else, the first child runs every attempt, and is
replaced itself if that is cheap.
"""

from __future__ import annotations

import sys
from typing import NoReturn

from .. import channel
from ..unpatched import clock, os
from .attempts import Attempts
from .messages import Attempt, Batch
from .project import Project
from .queue import Queue

_CHEAP_SECONDS = 0.25  # for a process's first set-up
# A process is replaced after both of these. They are counts, so that every version does so at the same attempt.
_BATCHES_IN_A_LIFE, _ATTEMPTS_IN_A_LIFE = 4, 48


class Forks:
    """Runs attempts in a child process. Once that has died or left, a new one takes its place."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._queue: Queue | None = None

    def run(self, batch: Batch) -> list[str]:
        """For each attempt, what was seen, as JSON."""
        attempts, deadline = batch["attempts"], clock() + batch["seconds"]
        lines: list[str] = []
        while len(lines) < len(attempts) and (clock() < deadline or not lines):
            self._queue = self._queue or self._start()
            rest: Batch = {**batch, "attempts": attempts[len(lines) :], "seconds": deadline - clock()}
            answers, is_alive = self._queue.run(rest)
            lines += answers
            if is_alive:
                break
            self.abandon()
        return (lines + ["null"] * len(attempts))[: len(attempts)]

    def close(self) -> None:
        """End the child as its test runner would."""
        if self._queue:
            self._queue.close()
        self.abandon()

    def abandon(self) -> None:
        if self._queue:
            self._queue.abandon()
        self._queue = None

    def _start(self) -> Queue:
        queue = Queue()
        if queue.start():
            try:
                sys.dont_write_bytecode = True  # a late import must not look like a side effect
                for descriptor in channel.pipes:
                    os.close(descriptor)
                _Child(self._project, queue).serve()
            finally:
                os._exit(0)
        return queue


class _Child:
    def __init__(self, project: Project, queue: Queue) -> None:
        self._project, self._queue, self._attempts = project, queue, Attempts(project, queue)
        self._is_first_child = self._may_fork = self._is_new = True
        self._first_invented: tuple[int, int] | None = None  # how many batches and attempts there had been by then

    def serve(self) -> NoReturn:
        while (attempt := self._queue.next()) and not self._is_too_old():
            if self._should_fork_for(attempt):
                if not self._queue.fork():
                    continue
                self._is_first_child, self._may_fork, self._first_invented = False, False, None
            self._is_new = False
            if attempt["is_invented"] and self._first_invented is None:
                self._first_invented = self._queue.batches, self._queue.answered_in_all
            is_isolated = self._queue.batch["is_isolated"]
            self._attempts.run(attempt)
            if self._attempts.has_spoiled_memory or (is_isolated and self._is_cheap_to_replace()):
                break
        self._project.session.tear_down()
        self._queue.leave()

    def _should_fork_for(self, attempt: Attempt) -> bool:
        test = self._project.test_around(attempt)
        if not (self._may_fork and test and attempt["is_invented"]):
            return False
        if self._is_new and self._queue.batch["is_isolated"]:
            return False
        self._is_new = False
        if self._is_all_in_memory():
            self._attempts.set_up_once(attempt, test)  # or each fork would make the session's fixtures again
        self._may_fork = self._is_all_in_memory()
        return self._may_fork

    def _is_all_in_memory(self) -> bool:
        return not self._attempts.has_fixtures_outside and self._attempts.can_be_forked()

    def _is_too_old(self) -> bool:
        if self._is_new or not self._is_cheap_to_replace():
            return False
        if self._queue.batch["is_isolated"]:
            return True
        if self._first_invented is None:
            return False
        batches, attempts = self._first_invented
        has_had_its_batches = self._queue.batches - batches >= _BATCHES_IN_A_LIFE
        return has_had_its_batches and self._queue.answered_in_all - attempts >= _ATTEMPTS_IN_A_LIFE

    def _is_cheap_to_replace(self) -> bool:
        return not self._is_first_child or self._attempts.first_set_up_seconds < _CHEAP_SECONDS
