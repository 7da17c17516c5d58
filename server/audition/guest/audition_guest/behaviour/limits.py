"""Keep a hang, a crash, a huge value or a side effect from costing more than the input that caused it."""

from __future__ import annotations

import contextlib
import gc
import mmap
import os
import resource
import select
import signal
import struct
import sys
import time
import warnings
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeVar

from .. import channel

T = TypeVar("T")
_SILENCE = 1.0  # seconds on one input, after which the worker is killed
_RESTARTS = 12
_MORE_MEMORY = 512 * 2**20
_EFFECTS = frozenset(
    (
        *("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo", "subprocess.Popen"),
        *("os.system", "os.exec", "os.fork", "os.posix_spawn", "os.kill", "os.killpg", "os.chdir", "os.putenv"),
        *("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.chmod", "os.chown", "os.link", "os.symlink"),
        *("os.truncate", "os.utime", "shutil.rmtree"),
    )
)
_WRITING = os.O_WRONLY | os.O_RDWR


class GaveUp(BaseException):
    """Not an Exception, so that the code being tried seldom catches it."""


class Guard:
    """Numbers each attempt where the parent can see it, so that a restart can pass over the one that was fatal."""

    def __init__(self, fatal: Collection[int], shared: mmap.mmap, is_last: bool) -> None:
        self._fatal, self._shared, self._is_last = fatal, shared, is_last
        self._number = 0
        self._active = self._spoilt = False

    @property
    def may_go_on(self) -> bool:
        """With no restart left, new inputs are tried only as far as they are known to be safe."""
        return not self._is_last or self._number < max(self._fatal)

    def attempt(self, work: Callable[[], T], seconds: float) -> T | None:
        """None if it failed in any way. The time is the processor's, so a busy machine changes nothing."""
        self._number += 1
        if self._number in self._fatal:
            return None
        struct.pack_into("Q", self._shared, 0, self._number)
        try:
            try:
                self._active, self._spoilt = True, False
                signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
                result = work()
            finally:
                self._active = False
                signal.setitimer(signal.ITIMER_PROF, 0)
        except BaseException:
            return None
        return None if self._spoilt else result

    def give_up(self, *_: object) -> None:
        if self._active:
            self._spoilt = True
            raise GaveUp

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        writes = event == "open" and arguments[2] & _WRITING and not _is_ours(str(arguments[0]))
        if writes or event in _EFFECTS:
            self.give_up()


def supervise(work: Callable[[Guard], None], seconds: float) -> None:
    """Do the work in a fork. Since it is seeded, it takes the same steps when it has to start again."""
    fatal: list[int] = []
    started = time.monotonic()
    with mmap.mmap(-1, 8) as shared, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while (spent := time.monotonic() - started) < seconds and len(fatal) < 2 * _RESTARTS:
            is_last = len(fatal) >= _RESTARTS or spent > seconds / 3
            reader, writer = os.pipe()
            if (worker := os.fork()) == 0:
                _work(work, Guard(fatal, shared, is_last), writer)
            os.close(writer)
            finished = _watch(reader, shared, started + seconds)
            os.close(reader)
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
            if finished:
                return
            fatal.append(struct.unpack("Q", shared)[0])


def _watch(reader: int, shared: mmap.mmap, deadline: float) -> bool:
    number = None
    while number != (number := shared[:]) and time.monotonic() < deadline:
        if select.select([reader], [], [], _SILENCE)[0]:
            return bool(os.read(reader, 1))
    return False


def _work(work: Callable[[Guard], None], guard: Guard, writer: int) -> NoReturn:
    try:
        gc.freeze()  # or a collection would copy every page of the parent
        sys.dont_write_bytecode = True  # a late import must not look like a side effect
        sys.setrecursionlimit(2 * sys.getrecursionlimit())  # each recursive call passes through one frame of ours
        signal.signal(signal.SIGPROF, guard.give_up)
        sys.addaudithook(guard.audit)
        with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
            most = int(sizes.read().split()[0]) * mmap.PAGESIZE + _MORE_MEMORY
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
        work(guard)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os.write(writer, b".")
        os._exit(0)


def _is_ours(path: str) -> bool:
    """Merely reading a file makes the guest write to its log of reads."""
    return bool(channel.FOLDER) and path.startswith(f"{channel.FOLDER}/")
