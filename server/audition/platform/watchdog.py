"""Follow one command's processes with `ps`, where the kernel neither caps their memory nor hands over their orphans.

The supervisor imports this, so it uses the standard library alone.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Collection, Iterable
from typing import NamedTuple

OVER_MEMORY = "Audition ended a process that used more than the `memory_mb` setting allows.\n"
_PS = ("/bin/ps", "-A", *(f"-o{column}=" for column in ("pid", "ppid", "pgid", "rss", "lstart")))
_ROW = re.compile(r"^ *(\d+) +(\d+) +(\d+) +(\d+) +(.*?) *$", re.M)


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    kilobytes: int  # resident
    started: str

    @property
    def identity(self) -> tuple[int, str]:
        """A number alone may since have been given to a stranger."""
        return self.pid, self.started


class Watchdog:
    """It signals only descendants of this process. An orphan that left the group before it was ever seen escapes it."""

    def __init__(self, group: int, memory_bytes: int) -> None:
        """`group` is the one that the command leads. With 0 bytes, memory has no limit."""
        self._group, self._memory_bytes = group, memory_bytes
        self._known: set[tuple[int, str]] = set()
        self._has_warned = False

    def look(self) -> None:
        """Like Linux's limit, the one on memory applies to each process by itself."""
        if over := [found for found in self._own() if 0 < self._memory_bytes < found.kilobytes * 1024]:
            _signal(over, signal.SIGKILL)
            print(f"\n{OVER_MEMORY}", end="", file=sys.stderr, flush=True)

    def end_all(self) -> None:
        # They are stopped first, since a child that one of them is just starting can be found only through it.
        stopped: dict[int, Process] = {}
        try:
            while running := {found.pid: found for found in self._own() if found.pid not in stopped}:
                stopped |= running
                _signal(running.values(), signal.SIGSTOP)
        finally:
            _signal(stopped.values(), signal.SIGKILL)

    def _own(self) -> set[Process]:
        try:
            found = descendants(listed(), os.getpid(), self._group, self._known)
        except OSError as error:  # on macOS, `ps` cannot start inside another program's sandbox
            if not self._has_warned:
                print(f"Memory is not capped, since `ps` failed: {error}", file=sys.stderr, flush=True)
            self._has_warned = True
            return set()
        self._known = {process.identity for process in found}
        return found


def listed() -> list[Process]:
    with subprocess.Popen(_PS, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, env={}) as ps:
        rows = _ROW.findall(ps.communicate()[0])
    if ps.returncode:
        raise OSError(f"it exited with {ps.returncode}")
    found = (Process(int(pid), int(parent), int(group), int(size), since) for pid, parent, group, size, since in rows)
    return [process for process in found if process.pid != ps.pid]


def descendants(
    processes: Collection[Process], ancestor: int, group: int, known: Collection[tuple[int, str]]
) -> set[Process]:
    """An orphan no longer names its ancestor, so it counts if it is in the command's group or was `known` before."""
    found = {each for each in processes if each.parent == ancestor or each.group == group or each.identity in known}
    while True:
        parents = {process.pid for process in found}
        if not (children := {process for process in processes if process.parent in parents} - found):
            return found
        found |= children


def _signal(processes: Iterable[Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, number)
