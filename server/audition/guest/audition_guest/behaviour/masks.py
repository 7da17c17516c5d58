"""Hide secrets, and what differs between any two processes: their folders, addresses and line numbers."""

from __future__ import annotations

import functools
import logging
import re
from typing import Any

from .. import channel
from ..secret_values import hidden
from ..unpatched import os
from .messages import MASK

SCRATCH = channel.place()["scratch"] if channel.FOLDER else os.getcwd()
TEMP = os.environ.get("TMPDIR", "/tmp")
ADDRESS = f"{MASK}address\u203a"
_PROJECT, _BESIDE = f"{MASK}project\u203a", channel.FOLDER.rpartition("/")[0] or SCRATCH
_TEMPORARY = re.compile(rf"{re.escape(TEMP)}(/pytest-of-[^/]+/pytest-\d+/[\w-]+|/[\w.-]*[a-z0-9_]{{8}})?")
# A mock's `repr` has `id='1234'`, and `reprlib` may leave only the end of an address, as in `<Mock id...1234'>`.
# A thread's ends in `stopped 1234)>`.
_ADDRESS = re.compile(
    r"\b0x[0-9a-fA-F]{9,16}\b|(?<=id=')\d{12,}|(?<=\.\.\.)x?[0-9a-f]{6,15}(?='?>)"
    r"|(?:(?<=started )|(?<=stopped )|(?<=daemon ))\d{9,}(?=\)>)"
)
_LINE = f"{MASK}line\u203a"
_FRAMES = re.compile(r'^(?:[ |]*File ".*", line .*\n(?:[ |]{4}.*\n)*)+', re.M)
# One address in each region that objects live in: the interpreter's own data, the small objects, and the C heap.
_ANCHORS = (id(None), id(object()), id(bytes(4096)))
_REGION = 2**33
# What `id` gives, or a thread's number, in a text or as a key. Looking for its first digits keeps the search quick.
_FIRST_DIGITS = {str(anchor + step)[:3] for anchor in _ANCHORS for step in (-_REGION, _REGION) if anchor > 2**40}
_IN_DECIMAL = re.compile(rf"(?:{'|'.join(_FIRST_DIGITS)})(?<![\d.]\d{{3}})\d{{11,12}}(?!\d)")


@functools.lru_cache(maxsize=256)  # most calls of a function see the same keys and texts
def masked(text: str) -> str:
    return hidden(without_noise(text))


def without_noise(text: str) -> str:
    if "/" in text:
        text = _TEMPORARY.sub(f"{MASK}temp\u203a", text.replace(SCRATCH, _PROJECT).replace(_BESIDE, f"{_PROJECT}/.."))
    if ".py" in text and channel.changed:
        text = _place_in_changed_file().sub(rf"\1\2{_LINE}", text)
    if len(text) > 13 and _FIRST_DIGITS:
        text = _IN_DECIMAL.sub(lambda found: ADDRESS if is_address(int(found[0])) else found[0], text)
    may_hold_address = "0x" in text or "id='" in text or "..." in text or ")>" in text
    return _ADDRESS.sub(_masked_if_address, text) if may_hold_address else text


def without_frames(text: str) -> str:
    """A printed traceback quotes the source, which any change alters. Its last line, the error, stays."""
    return _FRAMES.sub(f"{MASK}frames\u203a\n", text) if 'File "' in text else text


@functools.cache  # first asked in a fork, which knows its job's files
def _place_in_changed_file() -> re.Pattern[str]:
    """As in a log's line or a traceback. The versions differ in their lines and helpers, but only in those files.

    The name may be followed by a quote in any escaping, or by a tag.
    """
    names = "|".join(map(re.escape, sorted(channel.changed_names)))
    return re.compile(rf"\b({names})(:|[^\s,]{{0,12}}, line )\d+(, in [\w<>]+)?")


def hide_lines_in_logs() -> None:
    """A log's format can put the line's number anywhere, so a record from a changed file is made without it."""
    make = logging.getLogRecordFactory()

    def make_without_line(*arguments: Any, **named: Any) -> logging.LogRecord:
        record = make(*arguments, **named)
        if record.pathname in channel.changed:
            record.lineno = 0
        return record

    logging.setLogRecordFactory(make_without_line)


def _masked_if_address(found: re.Match[str]) -> str:
    """A long number in hex may well be a result, such as a checksum. Masking that would hide a difference in it."""
    is_in_repr = not found[0].startswith("0x") or found.string.endswith(" at ", 0, found.start())
    return ADDRESS if is_in_repr or is_address(int(found[0], 16)) else found[0]


def is_address(number: int) -> bool:
    return number > 2**40 and number % 8 == 0 and any(abs(number - anchor) < _REGION for anchor in _ANCHORS)
