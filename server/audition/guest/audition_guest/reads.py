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

_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec"}
source_reads = 0  # how often this process has read a changed file as text
read_as_text: set[str] = set()  # the project's source files that were read, and not merely imported
_logged: set[str] = set()
_is_on = True


def install(scratch: str) -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        global source_reads
        if event in _STARTS_A_PROGRAM:
            _log(channel.CHILD_STARTED)
        if event not in ("open", "sqlite3.connect") or not _is_on:
            return
        for name in files_read(event, arguments):
            if (path := path_worth_logging(name)) is None:
                continue
            # There is no caller when Python itself opens the script that it was started with.
            if path.endswith(".py") and path.startswith(scratch) and not _is_harmless(sys._getframe().f_back):
                read_as_text.add(path)
                if path in channel.changed:
                    source_reads += 1
                    _log(channel.SOURCE_READ)
            _log(path)

    sys.addaudithook(audit)


def forget_notes() -> None:
    """For a fork, whose log must say what it does itself. Audition knows which files were read before."""
    _logged.difference_update((channel.SOURCE_READ, channel.CHILD_STARTED))


def stop() -> None:
    global _is_on
    _is_on = False


def _log(line: str) -> None:
    if _is_on and line not in _logged:
        _logged.add(line)
        channel.append("loaded", line)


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
