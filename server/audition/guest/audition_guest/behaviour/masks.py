"""Hide what differs between any two processes: their folders, and the addresses of their objects."""

from __future__ import annotations

import re

from .. import channel
from ..unpatched import os
from .messages import MASK

SCRATCH = channel.place()["scratch"] if channel.FOLDER else os.getcwd()
TEMP = os.environ.get("TMPDIR", "/tmp")
ADDRESS = f"{MASK}address\u203a"
_PROJECT, _BESIDE = f"{MASK}project\u203a", channel.FOLDER.rpartition("/")[0] or SCRATCH
_TEMPORARY = re.compile(rf"{re.escape(TEMP)}(/pytest-of-[^/]+/pytest-\d+/[\w-]+|/[\w.-]*[a-z0-9_]{{8}})?")
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{9,16}\b|(?<=id=')\d{12,}")
# One address in each region that objects live in: the interpreter's own data, the small objects, and the C heap.
_ANCHORS = (id(None), id(object()), id(bytes(4096)))


def masked(text: str) -> str:
    if "/" in text:
        text = _TEMPORARY.sub(f"{MASK}temp\u203a", text.replace(SCRATCH, _PROJECT).replace(_BESIDE, f"{_PROJECT}/.."))
    return _ADDRESS.sub(ADDRESS, text) if "0x" in text or "id='" in text else text


def is_address(number: int) -> bool:
    return number > 2**40 and number % 8 == 0 and any(abs(number - anchor) < 2**33 for anchor in _ANCHORS)
