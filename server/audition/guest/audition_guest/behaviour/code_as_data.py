"""Count how often a changed file is read as data, as by a linter that is pointed at its own folder.

Each version then gets another input, so what such a call gives cannot be compared.
"""

from __future__ import annotations

import sys
import traceback
from typing import Any

from .. import channel, unpatched
from ..reads import files_read

_IMPORTERS_AND_QUOTERS = ("<frozen importlib", "/linecache.py")

reads = 0


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    global reads
    if event == "open" and any(map(_is_changed_code, files_read(event, arguments))):
        callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        reads += not any(reader in file for file in callers for reader in _IMPORTERS_AND_QUOTERS)


def _is_changed_code(name: str) -> bool:
    return name.endswith(".py") and unpatched.path.abspath(name) in channel.changed
