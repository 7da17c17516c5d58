"""Log the files that get opened for reading, since a result holds only while they stay the same."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from . import channel, unpatched
from .unpatched import os

_STANDARD = f"{unpatched.path.dirname(os.__file__)}/"
# These read source only to import it for us, to list doctests or to print a traceback.
_HARMLESS = ("/audition_guest/marks.py", "/doctest.py", "/traceback.py", "warnings.py", "/_pytest/_code/")
_UNLOGGED = (f"{channel.FOLDER}/", f"{os.environ.get('TMPDIR', os.devnull)}/", "/proc/", "/sys/", "/dev/")

source_reads = 0  # how often this process has read a changed file as text


def install(changed: set[str]) -> None:
    seen: set[str] = set()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        global source_reads
        for name in files_read(event, arguments) if event in ("open", "sqlite3.connect") else ():
            if (path := path_worth_logging(name)) is None:
                continue
            # There is no caller when Python itself opens the script that it was started with.
            if path in changed and not _is_harmless(sys._getframe().f_back):
                source_reads += 1
                log(channel.SOURCE_READ)
            log(path)

    def log(path: str) -> None:
        if path not in seen:
            seen.add(path)
            channel.append("loaded", path)

    sys.addaudithook(audit)


def path_worth_logging(name: str) -> str | None:
    try:
        path = unpatched.path.abspath(name)
    except OSError:  # the test removed its own working folder
        return None
    return None if f"{path}/".startswith(_UNLOGGED) or _is_standard(path) else path


def files_read(event: str, arguments: tuple[Any, ...]) -> tuple[str, ...]:
    if not isinstance(arguments[0], (str, bytes, os.PathLike)):
        return ()
    name = os.fsdecode(arguments[0])
    if event == "open":
        return () if arguments[2] & os.O_WRONLY else (name,)
    database = name.removeprefix("file:").partition("?")[0]
    return () if database in ("", ":memory:") else (database, f"{database}-wal")


def _is_standard(path: str) -> bool:
    return path.startswith(_STANDARD) and "-packages" not in path


def _is_harmless(frame: FrameType | None) -> bool:
    while frame:
        file = frame.f_code.co_filename
        if any(name in file for name in _HARMLESS):
            return True
        if not (_is_standard(file) or file.startswith("<frozen") or "/_pytest/" in file):
            return False
        frame = frame.f_back
    return False
