"""Log the files that get opened for reading, since a result holds only while they stay the same."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any

from . import channel

SOURCE_READ = "?source"  # logged when the target's file is read as text, or imported by a loader that is not ours
_STANDARD = os.path.dirname(os.__file__) + os.sep
# These read source only to import it for us, to list doctests or to print a traceback.
_HARMLESS = ("/audition_guest/marks.py", "/doctest.py", "/traceback.py", "warnings.py", "/_pytest/_code/")


def install(target: str) -> None:
    temp = os.environ.get("TMPDIR", os.devnull) + os.sep
    unlogged = (channel.FOLDER + os.sep, temp, "/proc/", "/sys/", "/dev/")
    seen: set[str] = set()
    absolute = os.path.abspath

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], (str, os.PathLike)) or arguments[2] & os.O_WRONLY:
            return
        try:
            path = absolute(arguments[0])
        except OSError:  # the test removed its own working folder
            return
        if path == target and not _is_harmless(sys._getframe(1)):
            path = SOURCE_READ
        if (
            isinstance(path, str)
            and path not in seen
            and not ((path + os.sep).startswith(unlogged) or _is_standard(path))
        ):
            seen.add(path)
            channel.append("loaded", path)

    sys.addaudithook(audit)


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
