"""Keep other threads from closing an SQLite connection while we read it, which would crash Python.

aiosqlite, for one, closes each connection in a thread of its own, at any time after its test has ended.
"""

from __future__ import annotations

import ctypes
import gc
import threading
from typing import Any

no_closing = threading.RLock()


def hook(sqlite: Any) -> None:
    """The class is built in and refuses new attributes, and a subclass would miss the connections that exist."""
    (members,) = gc.get_referents(vars(sqlite.Connection))
    close = members["close"]

    def close_between_reads(self: Any) -> None:
        with no_closing:
            close(self)

    members["close"] = close_between_reads
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(sqlite.Connection))
