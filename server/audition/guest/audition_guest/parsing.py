"""`ast.parse`, made safe to call among the project's objects."""

from __future__ import annotations

import ast
import gc


def parse(source: str | bytes, path: str = "<unknown>") -> ast.Module:
    """Python 3.11 raises SystemError if a finalizer parses while a tree is being built, as printing a traceback does.

    So the collector, which runs finalizers, is paused.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return ast.parse(source, path)
    finally:
        if was_enabled:
            gc.enable()
