"""Whether a process holds or uses anything beyond its own memory, which is all that a fork copies."""

from __future__ import annotations

import contextlib
import fcntl
import resource
import stat
from collections.abc import Iterator
from time import process_time
from typing import NamedTuple

from .. import channel, unpatched
from ..unpatched import os
from .limits import Guard


class Usage(NamedTuple):
    seconds: float  # of the processor's time
    touches: int  # how often Python wrote a file, started a process or opened a connection
    waits: int  # how often the process waited. That shows a talk with a server, even by a driver that is written in C

    @classmethod
    def so_far(cls, guard: Guard) -> Usage:
        return cls(process_time(), guard.touches, resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw)

    def since(self, earlier: Usage) -> Usage:
        return Usage(self.seconds - earlier.seconds, self.touches - earlier.touches, self.waits - earlier.waits)

    @property
    def stayed_inside(self) -> bool:
        return not (self.touches or self.waits)


class _File(NamedTuple):
    identity: tuple[int, int]
    is_only_output: bool  # a terminal or a log, which nothing reads back
    holds_state: bool  # a socket, or a file such as a database's


class OpenFiles:
    def __init__(self) -> None:
        """Those that are open by now include the runner's captured output, and our own pipes."""
        self._inherited = {file.identity for file in _open_files() if not file.holds_state}

    def can_be_forked(self) -> bool:
        """Only Linux can say."""
        if not unpatched.exists("/proc/self/task") or len(os.listdir("/proc/self/task")) > 1 or _has_children():
            return False
        return all(file.is_only_output or file.identity in self._inherited for file in _open_files())


def _open_files() -> Iterator[_File]:
    if not unpatched.exists("/proc/self/fd"):
        return
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # the listing's own descriptor is closed by now
            about, flags = os.fstat(int(name)), fcntl.fcntl(int(name), fcntl.F_GETFL)
            if os.readlink(f"/proc/self/fd/{name}") == f"{channel.FOLDER}/marks":
                continue
            is_log = flags & os.O_APPEND and not flags & os.O_RDWR
            is_database = stat.S_ISREG(about.st_mode) and about.st_nlink and flags & os.O_RDWR
            yield _File(
                identity=(about.st_dev, about.st_ino),
                is_only_output=bool(is_log or stat.S_ISCHR(about.st_mode)),
                holds_state=bool(is_database or stat.S_ISSOCK(about.st_mode)),
            )


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
