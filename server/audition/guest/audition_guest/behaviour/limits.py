"""Keep a hang, a huge value or a side effect from costing more than the trial that caused it."""

from __future__ import annotations

import contextlib
import mmap
import re
import resource
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from .. import channel, unpatched
from ..unpatched import os
from .effects import WRITING
from .masks import SCRATCH, TEMP

_MORE_MEMORY = 1024 * 2**20
_LIKELY_DESCRIPTORS = 64
_LEAST_WAIT = 1.0  # seconds by the clock, for code that sleeps or waits for a lock
_OUTSIDE = frozenset(
    (
        *("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
        *("socket.gethostbyname", "socket.gethostbyaddr", "subprocess.Popen", "os.system", "os.exec", "os.fork"),
        *("os.forkpty", "os.posix_spawn", "os.kill", "os.killpg"),
    )
)
# By event, how many of its first arguments are paths that it changes.
_ON_PATHS = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.chown", "os.truncate", "os.utime"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
    "shutil.rmtree": 1,
}
_WATCHED = _OUTSIDE | _ON_PATHS.keys() | {"open", "sqlite3.connect", "mmap.__new__"}
_IN_MEMORY = re.compile(r":memory:|mode=memory")


class Stopped(BaseException):
    """Not an Exception, so that the code being tried seldom catches it."""


class Guard:
    """Stops a trial that breaks a limit. Its hooks cannot be removed, so make one only in a fork."""

    def __init__(self) -> None:
        self.hung = self.was_stopped = False
        self.touches = 0  # how often the process has reached beyond its own memory, in a trial or not
        self._is_active = self._is_invented = False
        self._modules = 0
        self._inherited = set(filter(_is_open, range(_LIKELY_DESCRIPTORS)))  # such as the runner's captured output
        signal.signal(signal.SIGPROF, self._out_of_time)
        signal.signal(signal.SIGALRM, self._stop)
        sys.addaudithook(self._audit)
        with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
            most = int(sizes.read().split()[0]) * mmap.PAGESIZE + _MORE_MEMORY
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))

    @contextlib.contextmanager
    def limited(self, seconds: float, is_invented: bool) -> Iterator[None]:
        """`seconds` are the processor's, so a busy machine changes nothing."""
        self.hung = self.was_stopped = False
        self._is_active, self._is_invented, self._modules = True, is_invented, len(sys.modules)
        signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
        signal.setitimer(signal.ITIMER_REAL, wait_for(seconds))
        try:
            with contextlib.suppress(Stopped):
                try:
                    yield
                finally:
                    self._is_active = False
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _out_of_time(self, *_: object) -> None:
        # A late import takes long, and one that is interrupted would leave half a module behind.
        is_importing, self._modules = len(sys.modules) != self._modules, len(sys.modules)
        if self._is_active and not is_importing:
            self.hung = True
            raise Stopped

    def _stop(self, *_: object) -> None:
        if self._is_active:
            self.was_stopped = True
            raise Stopped

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _WATCHED:
            return
        if _reaches_outside(event, arguments):
            self.touches += 1
        if self._is_active and self._is_invented and self._is_forbidden(event, arguments):
            self._stop()

    def _is_forbidden(self, event: str, arguments: tuple[Any, ...]) -> bool:
        if event != "open":
            return event in _OUTSIDE or not all(map(_is_disposable, arguments[: _ON_PATHS.get(event, 0)]))
        file, _, flags = arguments
        if isinstance(file, int):
            return file in self._inherited
        # `tempfile` opens its folder, and leaves it to another `open` to make the file.
        return bool(flags & WRITING) and not (_is_folder(file) or _is_disposable(file))


def _reaches_outside(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        file, _, flags = arguments
        return bool(flags & WRITING) and not (
            type(file) is str and file.startswith(("/dev/null", f"{channel.FOLDER}/"))
        )
    return event != "sqlite3.connect" or not (type(arguments[0]) is str and _IN_MEMORY.search(arguments[0]))


@contextlib.contextmanager
def stopped_after(seconds: float) -> Iterator[None]:
    """Raises Stopped in the block after that long by the clock. Only the main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        raise Stopped

    handler, timer = signal.signal(signal.SIGALRM, stop), signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:  # the project may have a timer of its own, as pytest-timeout does
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, *timer)


def wait_for(seconds: float) -> float:
    """How long a trial with that much of the processor's time may take by the clock."""
    return _LEAST_WAIT + 4 * seconds


def _is_open(descriptor: int) -> bool:
    return unpatched.exists(f"/dev/fd/{descriptor}")


def _is_folder(name: object) -> bool:
    return isinstance(name, (str, bytes, os.PathLike)) and unpatched.exists(f"{os.fsdecode(name)}/.")


def _is_disposable(name: object) -> bool:
    if not isinstance(name, (str, bytes, os.PathLike)):  # a descriptor, which is open already
        return True
    path = unpatched.path.realpath(os.fsdecode(name))
    return path.startswith((f"{TEMP}/", f"{SCRATCH}/", f"{channel.FOLDER}/", "/dev/null"))
