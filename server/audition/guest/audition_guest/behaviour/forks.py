"""Run attempts in a child process, so that one which kills or blocks it costs only itself."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from .. import channel, unpatched
from ..forking import fork
from ..secret_values import hidden
from ..unpatched import clock
from .limits import Guard, wait_for
from .messages import Attempt, Batch, Reply

RunAttempt = Callable[[Attempt, Batch, Guard], Reply]
_SET_UP_SECONDS = 120  # for a test's fixtures, which may build a database
_QUICK_SECONDS = 0.25
_LOOKING_SECONDS = 0.2
# An invented number may be used as a descriptor, so ours get numbers that the search is unlikely to think of.
_UNLIKELY_DESCRIPTOR = 211  # below 256, which is all that macOS allows by default


class Fork:
    """The child lives on from one batch to the next. Once it has died or become unfit, a new one takes its place."""

    def __init__(self, run_attempt: RunAttempt, tear_down: Callable[[], None]) -> None:
        self.is_quick_to_start = True
        self._tear_down = tear_down
        self._run_attempt, self._process = run_attempt, 0
        self._connection: Any = None
        # Results go to a file, since waking this process for each would take longer than most attempts do.
        with tempfile.TemporaryFile() as file:
            self._results = open(_unlikely_copy(file.fileno()), "r+b", buffering=0)  # noqa: SIM115

    def run(self, attempts: list[Attempt], batch: Batch) -> list[str]:
        """For each attempt, what was seen, as JSON."""
        lines: list[str] = []
        deadline = clock() + batch["seconds"]
        while len(lines) < len(attempts) and (clock() < deadline or not lines):
            is_new, count = not self._process, len(lines)
            if is_new:
                self._start()
            self._results.seek(0)
            self._results.truncate()
            ending = self._ask(attempts[len(lines) :], {**batch, "attempts": []}, deadline - clock(), is_new)
            self._results.seek(0)
            lines += self._results.readall().decode().split("\n")[:-1]
            if ending is None:
                lines.append("false")
            if is_new and (first := json.loads(lines[count] if len(lines) > count else "null")):
                self.is_quick_to_start = first.get("seconds", 0) < _QUICK_SECONDS
            if ending == "done":
                break
            self.kill()
        return (lines + ["null"] * len(attempts))[: len(attempts)]

    def close(self) -> None:
        if self._process:
            with contextlib.suppress(EOFError, OSError):
                self._connection.send(None)
                self._connection.poll(_SET_UP_SECONDS)
        self.kill()

    def kill(self) -> None:
        if self._process:
            os.kill(self._process, signal.SIGKILL)
            os.waitpid(self._process, 0)
            self._connection.close()
            self._process = 0

    def _ask(self, attempts: list[Attempt], batch: Batch, seconds: float, is_new: bool) -> str | None:
        """The child's answer: "done" or "unfit". None if an attempt killed it, or never ended."""
        longest = max(wait_for(each["seconds"]) + _SET_UP_SECONDS * each["in_test"] for each in attempts)
        size, since = 0, clock()
        with contextlib.suppress(EOFError, OSError):
            self._connection.send((attempts, batch, seconds, is_new))
            while clock() < since + longest + _LOOKING_SECONDS:
                if self._connection.poll(_LOOKING_SECONDS):
                    return str(self._connection.recv())
                if size != (size := os.fstat(self._results.fileno()).st_size):
                    since = clock()
        return None

    def _start(self) -> None:
        one, other = Pipe()
        with one, other:
            self._connection, theirs = (Connection(_unlikely_copy(end.fileno())) for end in (one, other))
        if (process := fork()) == 0:
            self._serve(theirs)
        theirs.close()
        self._process = process

    def _serve(self, connection: Any) -> NoReturn:
        try:
            sys.dont_write_bytecode = True  # a late import must not look like a side effect
            for descriptor in channel.pipes:
                os.close(descriptor)
            guard = Guard()
            while request := connection.recv():
                connection.send(self._run_all(guard, *request))
            self._tear_down()
            connection.send("done")
        finally:
            unpatched.os._exit(0)

    def _run_all(self, guard: Guard, attempts: list[Attempt], batch: Batch, seconds: float, is_new: bool) -> str:
        deadline, folder, encode = clock() + seconds, os.getcwd(), json.JSONEncoder(check_circular=False).encode
        for number, attempt in enumerate(attempts):
            try:
                line = encode(self._run_attempt(attempt, batch, guard))
            except (MemoryError, RecursionError):
                line = "false"
            except Exception:  # a fault of ours, since a step's own exceptions are results
                line = encode({"fault": hidden(traceback.format_exc())})
            self._results.write(f"{line}\n".encode())
            unpatched.os.chdir(folder)
            if (guard.hung or guard.was_stopped) and len(sys._current_frames()) > 1:
                return "unfit"  # what was interrupted may go on in another thread, or hold a lock
            if is_new and number == 0:  # the fixtures that a whole session shares have now been made
                deadline = clock() + seconds
            if clock() > deadline:
                break
        return "done"


def _unlikely_copy(descriptor: int) -> int:
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _UNLIKELY_DESCRIPTOR)
