"""Keep other threads from closing an SQLite connection while we read it, which would crash Python.

aiosqlite, for one, closes each connection in a thread of its own, at any time after its test has ended.
"""

from __future__ import annotations

import ctypes
import gc
import threading
from collections.abc import Callable
from typing import Any

no_closing = threading.RLock()


def hook(sqlite: Any) -> None:
    close = sqlite.Connection.close

    def close_between_reads(self: Any) -> None:
        with no_closing:
            close(self)

    replace_method(sqlite.Connection, "close", close_between_reads)


def replace_method(kind: type, name: str, method: Callable[..., object]) -> None:
    """The class is built in and refuses new attributes, and a subclass would miss the objects that exist."""
    (members,) = gc.get_referents(vars(kind))
    members[name] = method
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
