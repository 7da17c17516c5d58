"""The attempts that are still to run. A process and its forks share one queue, and any of them may take the next.

Only the youngest fork works at a time. Each of the others waits for its child to end, and then goes on from there.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import gc
import marshal
import math
import mmap
import select
import signal
import tempfile
from typing import Any, NoReturn, cast

from .. import unpatched
from ..forking import fork
from ..unpatched import os
from .messages import Attempt, Batch

_LOOKING_SECONDS = 0.2
_SET_UP_SECONDS = 120  # for a test's fixtures, which may build a database
# An invented number may be used as a descriptor, so ours get numbers that the search is unlikely to think of.
_UNLIKELY_DESCRIPTOR = 211  # below 256, which is all that macOS allows by default


class _Shared(ctypes.Structure):
    _fields_ = (
        ("batches", ctypes.c_int),  # how many have been posted
        ("answered", ctypes.c_int),  # of the last one's attempts
        ("answered_in_all", ctypes.c_int),
        ("is_open", ctypes.c_bool),  # the poster waits for answers
        ("is_closed", ctypes.c_bool),  # no batch will follow
        ("is_abandoned", ctypes.c_bool),  # and nothing need be torn down
        ("has_left", ctypes.c_bool),  # the last process to end did so on purpose
        ("working", ctypes.c_int),  # the youngest fork's id
        ("deadline", ctypes.c_double),  # no attempt starts after this
        ("stuck_at", ctypes.c_double),  # the working process is killed if it has not moved this on by then
    )


class Queue:
    def __init__(self) -> None:
        self.batch: Batch
        self._shared = _Shared.from_buffer(mmap.mmap(-1, ctypes.sizeof(_Shared)))
        self.batches = 0  # the number of that batch
        self._first_process = 0
        self._clock = unpatched.clock  # freezegun replaces a module's variables, but not an object's
        # Answers go to a file, since waking the poster for each would take longer than most attempts do.
        self._posted, self._answers = _new_file(), _new_file()
        self._woken, self._wake = map(_moved, os.pipe())
        self._heard, self._tell = map(_moved, os.pipe())

    # For the process that posts the batches.

    def start(self) -> bool:
        """Fork the first process that takes attempts. True in that process."""
        self._first_process = fork()
        is_child = self._first_process == 0
        for descriptor in (self._wake, self._heard) if is_child else (self._tell,):
            os.close(descriptor)
        if is_child:
            self._shared.working = os.getpid()
        return is_child

    def run(self, batch: Batch) -> tuple[list[str], bool]:
        """The answers, and whether the first process is still there. If it died, its attempt is answered "false"."""
        shared = self._shared
        _overwrite(self._posted, marshal.dumps(cast(Any, batch)))
        _overwrite(self._answers, b"")
        # The first attempt of all also makes the fixtures that a whole session shares, so the time starts after it.
        shared.deadline = self._clock() + batch["seconds"] if shared.batches else math.inf
        shared.batches, shared.answered = shared.batches + 1, 0
        shared.is_open = True
        is_alive = self._wake_and_wait()
        lines = _content(self._answers).decode().split("\n")[:-1]
        if not (is_alive or shared.has_left):
            lines.append("false")
        return lines, is_alive

    def close(self) -> None:
        """Let the processes tear down what they have set up."""
        self._shared.is_closed = True
        self._wake_and_wait()

    def abandon(self) -> None:
        """The processes are waiting for a batch, if any is left. They end as they wake."""
        self._shared.is_abandoned = True
        os.write(self._wake, b".")
        for descriptor in (self._wake, self._woken, self._heard, self._posted, self._answers):
            os.close(descriptor)
        if self._first_process:
            os.waitpid(self._first_process, 0)

    def _wake_and_wait(self) -> bool:
        """False if the first process ended without saying that the batch is done."""
        self.allow_set_up()
        os.write(self._wake, b".")
        while not select.select([self._heard], [], [], _LOOKING_SECONDS)[0]:
            if os.waitpid(self._first_process, os.WNOHANG)[0]:  # a child of a test's may keep the pipe open
                self._first_process = 0
                return False
            if self._clock() > self._shared.stuck_at:
                self.allow_set_up()
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._shared.working or self._first_process, signal.SIGKILL)
        return bool(os.read(self._heard, 1))

    # For the processes that take the attempts.

    @property
    def answered_in_all(self) -> int:
        return int(self._shared.answered_in_all)

    def next(self) -> Attempt | None:
        """Waits for an attempt, which stays the next until it is answered. None once the queue is closed."""
        shared = self._shared
        while not shared.is_closed:
            if shared.is_open:
                if self.batches != shared.batches:
                    self.batches, self.batch = shared.batches, marshal.loads(_content(self._posted))
                is_late = shared.answered and self._clock() > shared.deadline
                if shared.answered < len(self.batch["attempts"]) and not is_late:
                    self.allow_set_up()
                    attempt: Attempt = self.batch["attempts"][shared.answered]
                    return attempt
                shared.is_open = False
                os.write(self._tell, b".")
            if not os.read(self._woken, 1) or shared.is_abandoned:
                self.leave()
        return None

    def answer(self, line: str) -> None:
        os.write(self._answers, f"{line}\n".encode())
        self._shared.answered += 1
        self._shared.answered_in_all += 1
        if self._shared.deadline == math.inf:
            self._shared.deadline = self._clock() + self.batch["seconds"]

    def allow(self, seconds: float) -> None:
        """This process counts as stuck unless it is heard of again within that time."""
        self._shared.stuck_at = self._clock() + seconds

    def allow_set_up(self) -> None:
        self.allow(_SET_UP_SECONDS)

    def fork(self) -> bool:
        """True in the new fork, which must end with `leave`. False here, once it has ended."""
        shared = self._shared
        gc.freeze()  # or a collection in the fork would copy every page
        if (child := fork()) == 0:
            shared.working = os.getpid()
            return True
        os.waitpid(child, 0)
        shared.working = os.getpid()
        if shared.is_abandoned:
            os._exit(0)
        self.allow_set_up()
        if not shared.has_left and shared.is_open:  # it crashed or was stuck
            self.answer("false")
        shared.has_left = False
        return False

    def leave(self) -> NoReturn:
        self._shared.has_left = True
        os._exit(0)


def _new_file() -> int:
    with tempfile.TemporaryFile() as file:
        return _moved(os.dup(file.fileno()))


def _moved(descriptor: int) -> int:
    copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _UNLIKELY_DESCRIPTOR)
    os.close(descriptor)
    return copy


def _overwrite(descriptor: int, content: bytes) -> None:
    os.ftruncate(descriptor, 0)
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.write(descriptor, content)


def _content(descriptor: int) -> bytes:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0)
