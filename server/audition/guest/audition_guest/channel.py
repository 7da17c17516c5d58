"""The folder through which Audition and the guest talk: a job comes in, and events go out as JSON lines."""

from __future__ import annotations

import json
import os
from typing import Any

FOLDER = os.environ.get("AUDITION_GUEST", "")
# Taken now, because tests patch these.
_open, _write, _close, _stat, _dumps = os.open, os.write, os.close, os.stat, json.dumps


def read(name: str) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(text(name))
    return content


def text(name: str) -> str:
    with open(os.path.join(FOLDER, name), encoding="utf-8", newline="") as file:
        return file.read()


def append(name: str, line: str) -> None:
    descriptor = _open(f"{FOLDER}/{name}", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        _write(descriptor, line.encode("utf-8", "replace") + b"\n")
    finally:
        _close(descriptor)


def emit(event: str, **fields: object) -> None:
    append("events", _dumps({"event": event, **fields}, ensure_ascii=False))


def hits() -> int:
    """A number that grows whenever the control's body runs, in any process."""
    return _stat(f"{FOLDER}/hits").st_size
