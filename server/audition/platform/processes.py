"""Find a command's processes with `ps`, for systems that lack Linux's means of doing so.

The supervisor imports this, so it uses the standard library alone.
"""

import re
import subprocess
import sys
from collections.abc import Collection, Iterable
from typing import NamedTuple

_WITH_VARIABLES = "-E" if sys.platform == "darwin" else "e"
_ROW = re.compile(r"^ *(\d+) +(\d+) +(\d+) +(.*)", re.M)


class Process(NamedTuple):
    pid: int
    parent: int
    memory_bytes: int  # resident
    command: str


def listed(with_variables: bool = False) -> list[Process]:
    """Every process on the machine. `with_variables` adds to each command the variables that it was started with."""
    columns = [word for name in ("pid", "ppid", "rss", "command") for word in ("-o", f"{name}=")]
    command = ["/bin/ps", "-A", "-ww", *columns, *[_WITH_VARIABLES] * with_variables]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace", env={}) as ps:
        rows = _ROW.findall(ps.communicate()[0])
    if ps.returncode:
        raise OSError(f"ps could not list the processes, and exited with {ps.returncode}")
    found = (Process(int(pid), int(parent), int(kilobytes) * 1024, text) for pid, parent, kilobytes, text in rows)
    return [process for process in found if process.pid != ps.pid]


def descendants(processes: Collection[Process], ancestors: Iterable[int]) -> set[Process]:
    found: set[Process] = set()
    parents = set(ancestors)
    while children := {process for process in processes if process.parent in parents} - found:
        found |= children
        parents = {child.pid for child in children}
    return found
