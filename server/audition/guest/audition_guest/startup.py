"""Set up any Python process that runs under the tests."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import channel, marks, redirect


def prepare() -> None:
    place = channel.read("place.json")
    redirect.install(place["checkout"], place["scratch"], place["installed_copy"])
    marks.install(os.path.join(place["scratch"], place["target"]))
    if place["track_files"]:
        _track_files(place["scratch"] + os.sep)


def _track_files(scratch: str) -> None:
    """Log each file of the project that gets opened for reading."""
    seen: set[str] = set()
    absolute = os.path.abspath

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)) and not arguments[2] & os.O_WRONLY:
            try:
                path = absolute(arguments[0])
            except OSError:  # the test removed its own working folder
                return
            if isinstance(path, str) and path.startswith(scratch) and path not in seen:
                seen.add(path)
                channel.append("loaded", path[len(scratch) :])

    sys.addaudithook(audit)
