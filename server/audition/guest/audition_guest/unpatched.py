"""The standard library as it was when Python started.

Tests patch `os`, `open` and the clocks, or forbid them. Our hooks run in the middle of those tests, and must neither
set off such a guard nor be misled by a fake.
"""

from __future__ import annotations

import io
import time
from importlib.util import find_spec, module_from_spec
from types import SimpleNamespace

__all__ = ["clock", "exists", "open_file", "os", "path"]

TYPE_CHECKING = False  # every Python process under the tests imports this, so it leaves `typing` alone
if TYPE_CHECKING:
    import os
    from os import path
else:
    os = SimpleNamespace(**vars(__import__("os")))
    # A second copy of the module, since its functions call each other through names that a test can patch.
    path = module_from_spec(find_spec("posixpath"))
    path.__spec__.loader.exec_module(path)
    path.os, path.islink = os, lambda name: _is_link(name)

clock, open_file = time.monotonic, io.open


def exists(name: str) -> bool:
    return os.access(name, os.F_OK)


def _is_link(name: str) -> bool:
    """Python 3.9's `realpath` asks this."""
    try:
        return bool(os.readlink(name))
    except OSError:
        return False
