"""Ask the kernel whether a tree was written to. On a large tree, asking git after every candidate costs far more."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterable
from pathlib import Path

from audition.platform import system

# Modified, attributes changed, closed after writing, moved in or out, created, deleted.
_EVENTS = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_HEADER = struct.Struct("iIII")


class Watch:
    """Where inotify is missing or out of room, the tree always counts as touched."""

    def __init__(self, root: Path, folders: Iterable[str], overlooked: Iterable[str]) -> None:
        """Watch `root` and these folders in it. Changes to bytecode and to the `overlooked` paths do not count."""
        self._descriptor, self._touched = -1, True
        self._overlooked: set[tuple[int, bytes]] = set()  # as events name them: a folder's number, and a name in it
        self._numbers: dict[str, int] = {}
        if not system.IS_LINUX:
            return
        libc = ctypes.CDLL(None)
        self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._numbers = {
            name: libc.inotify_add_watch(self._descriptor, os.fsencode(f"{root}/{name}"), _EVENTS)
            for name in ("", *folders)
        }
        self.start_afresh(overlooked)

    def start_afresh(self, overlooked: Iterable[str]) -> None:
        """Forget what has happened so far. That is far quicker than closing a watch, for which the kernel waits."""
        self._touched = min(self._numbers.values(), default=-1) < 0
        with contextlib.suppress(BlockingIOError):  # no more events are waiting
            while not self._touched:
                os.read(self._descriptor, 2**16)
        places = map(os.path.split, overlooked)
        self._overlooked = {(self._numbers[at], os.fsencode(name)) for at, name in places if at in self._numbers}

    def is_untouched(self) -> bool:
        with contextlib.suppress(BlockingIOError):  # no more events are waiting
            while not self._touched:
                events, at = os.read(self._descriptor, 2**16), 0
                while at < len(events):
                    folder, _, _, length = _HEADER.unpack_from(events, at)
                    at += _HEADER.size + length
                    name = events[at - length : at].rstrip(b"\0")
                    self._touched |= name != b"__pycache__" and (folder, name) not in self._overlooked
        return not self._touched

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor, self._touched, self._numbers = -1, True, {}
